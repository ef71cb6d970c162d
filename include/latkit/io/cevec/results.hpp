// What the calls that inspect an eigenvector set return.
#pragma once

#include <latkit/core/report.hpp>
#include <latkit/io/cevec/detail/file_layout.hpp>
#include <latkit/io/cevec/detail/metadata.hpp>
#include <latkit/io/cevec/shape.hpp>
#include <latkit/io/index_state.hpp>
#include <latkit/lattice/block_grid.hpp>
#include <optional>
#include <string>
#include <vector>

namespace latkit::io {

/// What a set's small files say; the same on every rank. Members are local and throw nothing,
/// unless they say otherwise.
struct CevecInfo {
  /// The set's folder.
  std::string path;
  /// What each data file holds.
  CevecShape shape;
  /// The global lattice x, y, z, t, s, if the set records it or has only one file.
  std::optional<Coord<5>> dims;
  /// The CRC-32 of each data file; 0 where the writer left a placeholder.
  std::vector<std::uint32_t> crcs;
  /// All that are stored. They need not be as many as the coarse vectors.
  std::vector<double> eigenvalues;
  /// Whether the side index can be used.
  IndexState index = IndexState::absent;
  /// The metadata came from eigen-comp's .meta files.
  bool has_meta_files = false;
  /// What the user should know, such as a stale index or a missing checksum.
  std::vector<std::string> notices;

  /// The number of data files.
  int files() const { return static_cast<int>(crcs.size()); }
  /// Their sizes together.
  std::int64_t total_bytes() const { return files() * shape.file_bytes(); }

  /// The global lattice: `given`, checked against the set, or else the recorded one. Throws if they
  /// conflict or if there is neither. Of two lattices that both fit, only the caller can tell which
  /// is right.
  Coord<5> checked_dims(std::optional<Coord<5>> const& given) const {
    if (!given && !dims) {
      detail::fail(ErrorKind::usage, path, "the set does not record its global lattice, only ",
                   files(), " files of ", to_string(shape.file_extents), "; give its dims");
    }
    Coord<5> const result = given ? *given : *dims;
    if (dims && *dims != result) {
      detail::fail(ErrorKind::usage, path, "the set's lattice is ", to_string(*dims), ", not ",
                   to_string(result));
    }
    std::string const problem = detail::cevec::tiling_problem(shape, files(), result);
    if (!problem.empty()) detail::fail(ErrorKind::usage, path, problem);
    for (int axis = 0; axis < 4 && has_meta_files; ++axis) {
      if (shape.file_extents[axis] % 2 != 0 && result[axis] > shape.file_extents[axis]) {
        detail::fail(ErrorKind::format, path,
                     "eigen-comp takes parity within each file, so files of ",
                     to_string(shape.file_extents), " do not hold the lattice's odd sites");
      }
    }
    return result;
  }

  /// The set's blocks on the caller's `lattice`, whose fifth axis may be first or last. Throws if
  /// the lattice does not match the set.
  BlockGrid<5> block_grid(Lattice<5> const& lattice) const {
    detail::cevec::AxisMap const axes(lattice, path);
    checked_dims(axes.to_file(lattice.extents()));
    return {lattice, axes.to_lattice(shape.block)};
  }
};

/// The result of `verify_cevec`. Its members are local, and throw nothing.
struct CevecVerdict {
  /// What the set's small files say.
  CevecInfo info;
  /// One entry for each damaged file.
  std::vector<Error> damage;
  /// Rates and notices. Its `verified` is `no` if a file has only a placeholder for a checksum, and
  /// no index helps.
  Report report;
  /// From a deep check: the largest entry of (B^dagger B - 1) in any block's basis B.
  std::optional<double> orthonormality_error = {};
  /// From a deep check: the basis is orthonormal only in GPT's order of 2020.
  bool looks_like_legacy_order = false;

  /// Whether no damage was found.
  bool ok() const { return damage.empty(); }
};

}  // namespace latkit::io
