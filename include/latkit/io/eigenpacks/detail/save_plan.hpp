// Choosing the format of a save, and checking the set and the options against it.
#pragma once

#include <latkit/io/eigenpacks/detail/entry_points.hpp>
#include <latkit/io/eigenpacks/detail/head.hpp>

namespace latkit::detail::eigenpacks {

/// So that none is silently ignored.
inline void refuse_foreign_options(std::string const& path, io::EigenFormat format,
                                   io::EigenSaveOptions const& options) {
  auto const refuse_if = [&](bool is_given, char const* what) {
    if (is_given) fail(ErrorKind::usage, path, to_string(format), " has no ", what);
  };
  bool const is_hadrons = format == io::EigenFormat::hadrons_lc;
  refuse_if(format != io::EigenFormat::cevec && options.nsingle, "16-bit code, so no nsingle");
  refuse_if(is_hadrons && options.layout, "layout of files");
  refuse_if(!is_hadrons && options.file_per_vector, "form with a file for each vector");
  refuse_if(!is_hadrons && !options.text.empty(), "head for a text");
}

inline void check_for_hadrons(std::string const& path, SavePlan& plan,
                              io::EigenSaveOptions const& options) {
  SetOutline const& set = plan.set;
  if (!set.suits_hadrons() || plan.axes < 4) {
    fail(ErrorKind::usage, path,
         "Hadrons' packs need four or five axes, of which x, y, z and t count towards a parity; "
         "choose gpt-lc for such a set");
  }
  if (path.ends_with('/') && !options.file_per_vector) {
    fail(ErrorKind::usage, path, "is a folder, not the stem of two packs");
  }
  if (!options.text.empty() && options.text.find(head_end) == std::string::npos) {
    fail(ErrorKind::usage, path, "the text of a pack must be XML that ends in ", head_end);
  }
  if (!options.basis_eigenvalues.empty() && std::ssize(options.basis_eigenvalues) < set.nbasis) {
    fail(ErrorKind::usage, path, "there are ", options.basis_eigenvalues.size(),
         " eigenvalues for ", set.nbasis, " basis vectors");
  }
  if (set.parity != Parity::all && set.block[0] % 2 != 0) {
    plan.notices.push_back(
        concat(path, ": Hadrons cannot use this set: it needs blocks of an even extent in x"));
  }
}

inline void check_layout(std::string const& path, SetOutline const& set, Coord<4> const& layout) {
  for (std::size_t axis = 0; axis < 4; ++axis) {
    int const blocks = axis < set.extents.size() ? set.extents[axis] / set.block[axis] : 1;
    if (layout[static_cast<int>(axis)] < 1 || blocks % layout[static_cast<int>(axis)] != 0) {
      fail(ErrorKind::usage, path, "the layout ", to_string(layout), " cuts the blocks ",
           dotted(set.block), " of the lattice ", dotted(set.extents));
    }
  }
}

inline int stated_axes(std::string const& path, SetOutline const& set, int wanted) {
  auto const axes = static_cast<int>(set.extents.size());
  if (wanted == 0) return axes == 5 && set.extents[4] == 1 ? 4 : axes;
  if (wanted < 1 || wanted > axes ||
      !std::all_of(set.extents.begin() + wanted, set.extents.end(), [](int n) { return n == 1; })) {
    fail(ErrorKind::usage, path, "the lattice ", dotted(set.extents), " cannot be stated with ",
         wanted, " axes");
  }
  return wanted;
}

LATKIT_ENTRY_POINT SavePlan plan_save(std::string const& path, SetOutline const& set, int bits,
                                      io::EigenSaveOptions const& options) {
  using enum io::EigenFormat;
  for (int const given : {bits, options.bits != 0 ? options.bits : bits}) {
    if (given != 32 && given != 64) fail(ErrorKind::usage, path, "bits is 32 or 64, not ", given);
  }
  if (set.nbasis < 1) fail(ErrorKind::usage, path, "there are no basis vectors to save");
  SavePlan plan{.set = set, .bits = options.bits != 0 ? options.bits : bits};
  bool const suits_cevec = plan.bits == 32 && cevec::obstacle(set).empty();
  plan.format = options.format.value_or(suits_cevec ? cevec : gpt_lc);
  refuse_foreign_options(path, plan.format, options);
  if (plan.format == cevec) {
    cevec::require_holdable(path, set);
    if (plan.bits == 64 && options.bits != 32) {
      fail(ErrorKind::usage, path,
           "the format holds at most 32 bits; choose hadrons-lc or gpt-lc for double precision, or "
           "ask for 32 bits");
    }
    return plan;
  }
  if (set.vectors < 1) {
    fail(ErrorKind::usage, path, to_string(plan.format),
         " needs at least one eigenvector, since only their lattice shows the blocks");
  }
  plan.axes = stated_axes(path, set, options.axes);
  if (options.layout) check_layout(path, set, *options.layout);
  if (plan.format == hadrons_lc) check_for_hadrons(path, plan, options);
  return plan;
}

}  // namespace latkit::detail::eigenpacks
