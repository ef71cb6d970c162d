// Options of the calls that read and write eigenvector sets. All ranks pass the same ones.
#pragma once

#include <cstdint>
#include <latkit/core/concepts.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/report.hpp>
#include <latkit/eigen/block_basis.hpp>
#include <latkit/io/buffer_bound.hpp>
#include <latkit/io/verify_mode.hpp>
#include <latkit/plan/transport.hpp>
#include <optional>

namespace latkit::io {

/// For `load_cevec`, `load_cevec_into` and `load_cevec_async`. All ranks pass the same ones.
/// @tparam BasisSpace where `load_cevec` puts the basis; `void` is the memory of the execution
///     space
/// @tparam CoarseSpace the same for the coarse vectors
template <class BasisSpace = void, class CoarseSpace = BasisSpace>
struct CevecLoadOptions {
  /// Only the first `nmax` basis vectors and coarse vectors. All eigenvalues are loaded, and
  /// all of an optimal basis.
  std::optional<int> nmax = {};
  /// How the data is checked. `none` skips the checksums.
  Verify verify = Verify::automatic;
  /// A bound on each rank's working memory, in bytes. It is raised if it is below a few copies of
  /// one block's share of one vector.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// `staged` goes through pinned buffers, as a GPU does, on any back end. `direct` counts as
  /// `automatic`.
  Transport transport = Transport::automatic;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
  /// Keep the 16-bit parts as they are stored. A destination that exists has its own form.
  bool keep_16bit = false;
  /// The set was written by GPT between April and September 2020, which permuted the 16-bit basis.
  bool legacy_order = false;
  /// How many threads `load_cevec_async` starts on each rank, from 1 to 1024. The calls that block
  /// ignore it, and use those of the execution space.
  int threads = 1;
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit. A call in
  /// the background refuses any other value.
  int io_ranks = 0;
};

/// Whose rule puts the files into folders. They differ for more than 32 files, unless those are a
/// multiple of 32; each program then opens only its own sets. latkit reads both.
enum class CevecFolders {
  gpt,      ///< that of GPT, the Grid Python Toolkit
  qlattice  ///< Qlattice's
};

/// For `save_cevec` and `save_cevec_async`. All ranks pass the same ones.
struct CevecSaveOptions {
  /// Files along x, y, z and t. By default one for each rank where the blocks allow.
  std::optional<Coord<4>> layout = {};
  /// How many basis vectors, and coefficients of them, keep 32 bits. By default all do. The number
  /// of the others must be a multiple of 5, and of 10 for GPT.
  std::optional<int> nsingle = {};
  /// Record the global lattice, in the gs[] keys. Without them metadata.txt is exactly GPT's.
  bool record_lattice = true;
  /// Write the side index, with which a partial load is checked without reading the rest.
  bool write_index = true;
  /// Wait until the output is on disk. Without it a save still survives a killed job, but not a
  /// failed machine.
  bool sync = true;
  /// Replace a set that exists, as is the default. Any other folder that is not empty is refused.
  bool overwrite = true;
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// As for a load.
  Transport transport = Transport::automatic;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
  /// What to record of a basis that is given as fields; a BlockBasis knows its own.
  BasisKind kind = BasisKind::leading;
  /// How many threads `save_cevec_async` starts on each rank, from 1 to 1024. `save_cevec` ignores
  /// it, and uses those of the execution space.
  int threads = 1;
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit. A call in
  /// the background refuses any other value.
  int io_ranks = 0;
  /// Which program must be able to open a set of more than 32 files.
  CevecFolders folders = CevecFolders::gpt;
};

/// For `verify_cevec` and `index_cevec`, which stream through a set without loading it. All ranks
/// pass the same ones.
struct CevecScanOptions {
  /// The global lattice x, y, z, t, s. It is not needed, but is checked against the set if given.
  std::optional<Coord<5>> dims = {};
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
  /// `verify_cevec` also checks that each block's basis is orthonormal.
  bool deep = false;
  /// For `deep`: as `CevecLoadOptions::legacy_order`.
  bool legacy_order = false;
};

/// For `repartition_cevec`. All ranks pass the same ones.
struct CevecRepartitionOptions {
  /// The global lattice x, y, z, t, s, for sets that do not record it.
  std::optional<Coord<5>> dims = {};
  /// As `CevecSaveOptions::record_lattice`.
  bool record_lattice = true;
  /// As `CevecSaveOptions::write_index`.
  bool write_index = true;
  /// Wait until the output is on disk. Without it a save still survives a killed job, but not a
  /// failed machine.
  bool sync = true;
  /// Replace a set at the destination, as is the default.
  bool overwrite = true;
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
  /// As `CevecSaveOptions::folders`.
  CevecFolders folders = CevecFolders::gpt;
};

/// For `dump_cevec`. All ranks pass the same ones.
struct CevecDumpOptions {
  /// The global lattice x, y, z, t, s, for sets that do not record it.
  std::optional<Coord<5>> dims = {};
  /// As `CevecLoadOptions::nmax`.
  std::optional<int> nmax = {};
  /// How the data is checked. `none` skips the checksums.
  Verify verify = Verify::automatic;
  /// Replace arrays that exist, as is the default.
  bool overwrite = true;
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
  /// As `CevecLoadOptions::legacy_order`.
  bool legacy_order = false;
};

}  // namespace latkit::io
