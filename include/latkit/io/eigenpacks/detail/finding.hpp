// Finding out which kind of compressed set a path leads to, and checking that its parts fit.
#pragma once

#include <latkit/io/eigenpacks/detail/entry_points.hpp>
#include <latkit/io/eigenpacks/detail/head.hpp>
#include <latkit/io/eigenpacks/detail/pair_publication.hpp>
#include <set>

namespace latkit::detail::eigenpacks {

inline bool is_complex_lattice(io::FieldRecord const& record) {
  return record.kind == io::RecordKind::lattice && field_files::is_complex_type(record.type);
}

/// Why `coarse` cannot be coefficients in `nbasis` vectors like `fine`; empty if it can.
inline std::string misfit(io::FieldRecord const& fine, int nbasis, io::FieldRecord const& coarse) {
  if (!is_complex_lattice(fine) || !is_complex_lattice(coarse))
    return "they are not complex fields";
  if (coarse.parity != Parity::all) return "the coarse vectors are on half of their sites";
  bool divides = fine.extents.size() == coarse.extents.size();
  for (std::size_t axis = 0; divides && axis < fine.extents.size(); ++axis) {
    divides = fine.extents[axis] % coarse.extents[axis] == 0;
  }
  if (!divides) {
    return concat("the coarse lattice ", dotted(coarse.extents), " does not divide ",
                  dotted(fine.extents));
  }
  if (coarse.components() == nbasis) return "";
  return concat("the coarse vectors have ", coarse.components(), " coefficients, but there are ",
                nbasis, " basis vectors");
}

inline io::EigenSetInfo describe_packs(io::EigenFormat format, io::FieldRecord const& fine,
                                       io::FieldFileInfo const& coarse) {
  io::FieldRecord const& mode = coarse.vectors.each;
  io::EigenSetInfo info{
      .format = format,
      .extents = fine.extents,
      .block = fine.extents,
      .checkerboard = fine.checkerboard,
      .shape = {fine.parity, fine.components(), mode.components(), coarse.vectors.count,
                4 * std::max(bytes_of(fine.type), bytes_of(mode.type))},
      .eigenvalues = coarse.eigenvalues,
      .notices = coarse.notices};
  for (std::size_t axis = 0; axis < info.block.size(); ++axis)
    info.block[axis] /= mode.extents[axis];
  return info;
}

/// GPT's container, if its lattices are a basis and then coarse vectors.
inline std::optional<StoredSet> as_gpt_set(FilePointer const& file, std::string const& path) {
  io::FieldFileInfo const& found = info_of(file);
  int const nbasis = found.vectors.first_record;
  if (found.format != io::FieldFileFormat::gpt || found.vectors.count == 0 || nbasis == 0)
    return {};
  io::FieldRecord const& fine = found.records[0];
  if (!misfit(fine, nbasis, found.vectors.each).empty() ||
      !std::all_of(
          found.records.begin(), found.records.begin() + nbasis,
          [&](io::FieldRecord const& record) { return field_files::are_alike(record, fine); })) {
    return {};
  }
  StoredSet set{
      describe_packs(io::EigenFormat::gpt_lc, fine, found), {}, {file, 0}, {file, nbasis}};
  set.info.paths = {path};
  return set;
}

/// Throws if the heads show that the packs come from two saves.
inline void compare_heads(io::EigenSetInfo& info, std::string const& fine_head,
                          std::string const& coarse_head) {
  auto const fine = xml_value(fine_head, basis_tag);
  auto const coarse = xml_value(coarse_head, basis_tag);
  if (fine && coarse && *fine != *coarse) {
    fail(ErrorKind::corrupt, info.paths[1], "was saved with another basis than ", info.paths[0],
         " holds; the packs come from two saves");
  }
  if (fine.has_value() != coarse.has_value()) {
    info.notices.push_back(concat(info.paths[fine ? 0 : 1], ": latkit wrote this pack, but not ",
                                  info.paths[fine ? 1 : 0], "; they may not belong together"));
  }
}

inline StoredSet open_pair(Access const& access, std::vector<std::string> const& paths,
                           io::FieldFileOptions const& options) {
  std::vector<FilePointer> packs;
  for (std::string const& path : paths) {
    io::FieldFileInfo const& pack = info_of(packs.emplace_back(access.open(path, options)));
    if (pack.format != io::FieldFileFormat::hadrons || pack.vectors.count == 0) {
      fail(ErrorKind::usage, path, "is not an eigenpack of Hadrons");
    }
  }
  io::FieldFileInfo const& fine = info_of(packs[0]);
  io::FieldFileInfo const& coarse = info_of(packs[1]);
  if (std::string const cause = misfit(fine.vectors.each, fine.vectors.count, coarse.vectors.each);
      !cause.empty()) {
    fail(ErrorKind::corrupt, paths[1], "does not fit ", paths[0], ": ", cause);
  }
  io::EigenSetInfo info = describe_packs(io::EigenFormat::hadrons_lc, fine.vectors.each, coarse);
  info.paths = paths;
  info.basis_eigenvalues = fine.eigenvalues;
  info.text = without_additions(coarse.text);
  add_notices(info.notices, fine.notices);
  compare_heads(info, fine.text, coarse.text);
  if (auto const count =
          parse_number<std::size_t>(xml_value(coarse.text, count_tag).value_or(""))) {
    info.eigenvalues.resize(std::min(*count, info.eigenvalues.size()));
  }
  return {std::move(info), {}, {packs[0], 0}, {packs[1], 0}};
}

/// The trajectory numbers, with their dots, in the names that start with a pack's.
inline std::vector<std::string> trajectories_of(AnyStorage const& storage,
                                                std::string const& stem) {
  std::set<std::string> found;
  std::string const start = file_name(stem + "_coarse.");
  // A folder may let a reader pass without letting it list.
  error_of([&] {
    for (DirectoryEntry const& entry : storage.list(parent_path(stem + "_"))) {
      if (!entry.name.starts_with(start)) continue;
      std::string const rest = entry.name.substr(start.size());
      std::string const number = rest.substr(0, rest.find('.'));
      if (is_trajectory(number)) found.insert("." + number);
    }
  });
  return {found.begin(), found.end()};
}

inline constexpr char const* ambiguity_advice = "; name one of the packs";

/// Looks for pairs of packs. Its calls are collective.
class PairSearch {
 public:
  explicit PairSearch(Access const& access) : access_(access) {}

  void try_names(PackNames const& names) {
    std::vector<std::string> paths{names.fine(), names.coarse()};
    bool const has_coarse = is_pack(names.coarse(), names.are_folders);
    if (has_coarse && is_pack(names.fine(), names.are_folders)) return add(names, paths);
    if (has_coarse) missing_ = names.fine();
    access_.comm.on_root([&] {
      paths.clear();
      error_of([&] { paths = unfinished_packs(*access_.storage, names); });
    });
    access_.comm.broadcast(paths);
    if (!paths.empty()) add(names, paths);
  }

  /// STEM[.TRAJ][.bin]. Without a number, it stands for a pair with any.
  void try_stem(std::string const& path) {
    PackNames const given = split_endings(path);
    auto const try_forms = [&](std::string const& stem, std::string const& trajectory) {
      try_names({stem, trajectory, false});
      if (given.are_folders) try_names({stem, trajectory, true});
    };
    if (!given.trajectory.empty()) try_forms(given.stem, given.trajectory);
    std::string const whole = given.stem + given.trajectory;
    if (pairs_.empty()) try_forms(whole, "");
    if (!pairs_.empty()) return;
    std::vector<std::string> numbers;
    access_.comm.on_root([&] { numbers = trajectories_of(*access_.storage, whole); });
    access_.comm.broadcast(numbers);
    for (std::size_t i = 0; i < numbers.size() && pairs_.size() < 2; ++i)
      try_forms(whole, numbers[i]);
  }

  std::optional<StoredSet> open(std::string const& path,
                                io::FieldFileOptions const& options) const {
    if (pairs_.empty()) return std::nullopt;
    if (pairs_.size() > 1) {
      fail(ErrorKind::usage, path, "may mean ", pairs_[0].names.coarse(), " or ",
           pairs_[1].names.coarse(), ambiguity_advice);
    }
    auto const& [names, paths] = pairs_[0];
    StoredSet set = open_pair(access_, paths, options);
    if (paths[1] != names.coarse()) {
      set.info.notices.push_back(concat(names.coarse(), ": a save stopped before it had put this ",
                                        "pack in place, so it is read from ", paths[1]));
    }
    return set;
  }

  /// The fine pack of a coarse one that was found alone, or empty.
  std::string const& missing() const { return missing_; }

 private:
  struct Pair {
    PackNames names;
    std::vector<std::string> paths;
  };

  /// One in an archive does not exist for the storage, and a ruined one is no field file.
  bool is_pack(std::string const& path, bool is_folder) const {
    PathKind kind = PathKind::missing;
    access_.comm.on_root([&] { kind = access_.storage->kind(path); });
    access_.comm.broadcast(kind);
    if (kind == PathKind::missing) return access_.has_field_file(path);
    return (kind == PathKind::directory) == is_folder;
  }

  void add(PackNames const& names, std::vector<std::string> const& paths) {
    pairs_.push_back({names, paths});
  }

  Access const& access_;
  std::vector<Pair> pairs_;
  std::string missing_;
};

inline StoredSet describe_cevec(io::CevecInfo const& found) {
  auto const listed = [](Coord<5> const& point) {
    return std::vector<int>(point.values, point.values + 5);
  };
  return {{.paths = {found.path},
           .extents = found.dims ? listed(*found.dims) : std::vector<int>(),
           .block = listed(found.shape.block),
           .checkerboard = listed(cevec::file_checkerboard),
           .shape = {.nbasis = found.shape.nbasis, .vectors = found.shape.neig},
           .eigenvalues = found.eigenvalues,
           .notices = found.notices},
          found};
}

LATKIT_ENTRY_POINT Found find(Access const& access, std::string const& path,
                              io::FieldFileOptions const& options) {
  access.comm.require_same(digest(path), "the path of a set");
  if (path.empty()) fail_usage("the path of the set is empty");
  PairSearch search(access);
  auto const named = pair_named_by(path);
  if (named) search.try_names(*named);
  if (auto set = search.open(path, options)) return {std::move(set), nullptr};
  if (access.has_field_file(path)) {
    FilePointer const file = access.open(path, options);
    return {as_gpt_set(file, path), file};
  }
  try {
    return {describe_cevec(cevec::read_info(access.comm.handle(), access.storage, path)), nullptr};
  } catch (Error const& error) {
    if (error.kind() != ErrorKind::usage) throw;
    if (!named) search.try_stem(path);
    if (auto set = search.open(path, options)) return {std::move(set), nullptr};
    if (search.missing().empty()) throw;
  }
  fail(ErrorKind::corrupt, search.missing(), "is missing, and the coarse pack needs it");
}

LATKIT_ENTRY_POINT bool is_set(Access const& access, std::string const& path) {
  try {
    return find(access, path, {}).set.has_value();
  } catch (Error const& error) {
    // A stem of several pairs stands for sets, although no call will take it.
    if (error.cause().ends_with(ambiguity_advice)) return true;
    if (error.kind() != ErrorKind::usage && !error.is_unsupported()) throw;
    return false;
  }
}

LATKIT_ENTRY_POINT StoredSet find_set(Access const& access, std::string const& path,
                                      io::FieldFileOptions const& options) {
  Found found = find(access, path, options);
  if (found.set) return std::move(*found.set);
  if (auto const named = pair_named_by(path)) {
    bool const is_fine = without_trailing_slashes(path) == named->fine();
    fail(ErrorKind::usage, path,
         "is only half of a compressed set: ", is_fine ? named->coarse() : named->fine(),
         " is missing");
  }
  // Uncompressed vectors may have given their name to the packs that were made of them.
  PairSearch search(access);
  search.try_stem(path);
  if (auto set = search.open(path, options)) return std::move(*set);
  fail(ErrorKind::usage, path, "is a field file of the format ",
       to_string(info_of(found.file).format), ", and holds no compressed eigenvectors");
}

}  // namespace latkit::detail::eigenpacks
