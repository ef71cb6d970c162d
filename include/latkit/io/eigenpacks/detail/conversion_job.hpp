// What the kinds of conversion share. Every lattice has five axes here, with extent 1 on those that
// the source lacks, so that the kernels are compiled once.
#pragma once

#include <latkit/io/eigenpacks/conversion.hpp>
#include <latkit/io/eigenpacks/detail/pack_names.hpp>
#include <latkit/io/eigenpacks/detail/saver.hpp>
#include <latkit/io/eigenpacks/detail/streaming.hpp>

namespace latkit::detail::eigenpacks {

inline Coord<5> on_five_axes(std::vector<int> const& entries, int rest) {
  Coord<5> point = Coord<5>::filled(rest);
  std::copy_n(entries.begin(), std::min<std::size_t>(5, entries.size()), point.values);
  return point;
}

/// A conversion in progress. Its result is filled in as the source becomes known, and the other
/// members go by that. All ranks make the same calls.
struct ConversionJob {
  Access access;
  std::string source;
  std::string destination;
  io::EigenConvertOptions options;
  Series series = {};
  /// What the output must not replace.
  std::vector<std::string> inputs = {};
  io::EigenConversion result = {};

  template <class... Parts>
  [[noreturn]] void refuse(Parts const&... cause) const {
    fail(ErrorKind::usage, source, cause...);
  }

  bool expands() const { return std::holds_alternative<io::FieldFileFormat>(options.to); }
  bool writes(io::EigenFormat format) const {
    return !expands() && std::get<io::EigenFormat>(options.to) == format;
  }
  int axes() const { return static_cast<int>(result.extents.size()); }
  io::FieldFileOptions const& resources() const { return options.input.file; }

  Found find_source() const {
    access.comm.require_same(
        digest(source, destination, options.to.index(), options.block, options.nbasis.value_or(-1),
               options.input.nmax.value_or(-1), options.dims, options.eigenvalue_file),
        "the paths or options of a conversion");
    io::FieldFileOptions const reading = for_reader(options.input, series);
    auto const pair = pair_named_by(source);
    if (!options.block.empty() && pair && pair->fine() == without_trailing_slashes(source)) {
      return {std::nullopt, access.open(source, reading)};
    }
    return find(access, source, reading);
  }

  /// The `recorded` ones, unless the options give others.
  std::vector<int> confirmed_extents(std::vector<int> const& recorded) const {
    std::vector<int> dims = options.dims;
    if (dims.size() == 4 && recorded.size() == 5) dims.push_back(recorded[4]);
    if (!dims.empty() && !are_same_extents(recorded, dims)) {
      refuse("its lattice is ", dotted(recorded), ", not ", dotted(dims));
    }
    return recorded;
  }

  std::vector<int> given_block() const {
    std::vector<int> block = options.block;
    if (block.size() == 4 && axes() == 5) block.push_back(result.extents[4]);
    while (std::ssize(block) > axes() && block.back() == 1) block.pop_back();
    if (std::ssize(block) != axes()) {
      refuse("blocks of ", dotted(options.block), " do not fit the ", axes(),
             " axes of its lattice, ", dotted(result.extents));
    }
    return block;
  }

  /// Also counts the bytes of the uncompressed vectors, which have `bits`.
  BlockGrid<5> make_grid(std::vector<int> const& checkerboard, int bits) {
    if (axes() > 5) refuse("its lattice has ", axes(), " axes, but a conversion takes at most 5");
    Coord<5> const extents = on_five_axes(result.extents, 1);
    Coord<5> const block = on_five_axes(result.block, 1);
    if (!divides(block, extents)) {
      refuse("blocks of ", dotted(result.block), " do not divide its lattice, ",
             dotted(result.extents));
    }
    Lattice<5> const lattice(access.comm.handle(), extents,
                             {.checkerboard = on_five_axes(checkerboard, 0), .granularity = block});
    io::EigenShape const& shape = result.shape;
    result.uncompressed_bytes =
        lattice.global_sites(shape.parity).size() * shape.components * shape.vectors * (bits / 4);
    return {lattice, block};
  }

  /// Those to write, given the source's `own` for its `stored` vectors.
  std::vector<double> choose_eigenvalues(std::vector<double> own, int stored) {
    int const kept = result.shape.vectors;
    if (!options.eigenvalue_file.empty()) {
      own = read_eigenvalues(access, options.eigenvalue_file, stored, kept);
      inputs.push_back(options.eigenvalue_file);
    }
    if (options.input.nmax && std::ssize(own) > kept) own.resize(kept);
    return own;
  }

  /// Each batch costs a pass over the basis, and so may take an eighth as much memory as that.
  int worthwhile_batch(int within_bound) const {
    int const beside_basis = std::min(CompressOptions().batch, result.shape.nbasis / 16);
    return std::clamp(std::max(within_bound, beside_basis), 1, std::max(1, result.shape.vectors));
  }

  /// `head` is that of the source, if it is a pack of Hadrons.
  io::EigenSaveOptions save_options(std::string const& head) const {
    return {.format = std::get<io::EigenFormat>(options.to),
            .layout = options.layout,
            .nsingle = options.nsingle,
            .folders = options.folders,
            .bits = result.shape.bits,
            .file_per_vector = options.file_per_vector,
            .text = writes(io::EigenFormat::hadrons_lc) ? head : "",
            .axes = axes(),
            .sync = options.sync,
            .overwrite = options.overwrite,
            .sources = inputs,
            .buffer_bytes = resources().buffer_bytes,
            .io_ranks = resources().io_ranks,
            .transport = resources().transport};
  }

  template <ExecutionSpace Exec, class T, MemorySpace Memory>
  void save(Exec const& exec, Feed<T, 5, Memory> const& feed, io::EigenSaveOptions const& saving) {
    SavePlan const plan = agreed_plan(destination, feed, saving);
    access.comm.collectively([&] {
      if (options.warn) std::ranges::for_each(plan.notices, options.warn);
    });
    io::SavedEigenvectors saved;
    if (plan.format != io::EigenFormat::cevec) {
      saved = save_as_packs(exec, access, destination, feed, plan, saving);
    } else if constexpr (std::same_as<T, Kokkos::complex<float>>) {
      saved = save_as_cevec(exec, access, destination, feed, saving);
    }
    if (feed.eigenvalues.empty() && feed.shape.vectors > 0 &&
        plan.format != io::EigenFormat::hadrons_lc) {
      saved.notices.push_back(concat(destination, ": has no eigenvalues, as the source has none"));
    }
    add_report(result.report, saved);
    result.paths = saved.paths;
  }
};

}  // namespace latkit::detail::eigenpacks
