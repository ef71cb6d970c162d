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

/// The template arguments say where `load_cevec` puts the basis and the coefficients; `void` is the
/// memory of the execution space.
template <class BasisSpace = void, class CoarseSpace = BasisSpace>
struct CevecLoadOptions {
  /// Only the first `nmax` basis vectors and coarse vectors. All eigenvalues are loaded, and
  /// all of an optimal basis.
  std::optional<int> nmax = {};
  Verify verify = Verify::automatic;
  /// A bound on each rank's working memory, raised if it is below a few copies of one block's
  /// share of one vector.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// `staged` goes through pinned buffers, as a GPU does, on any back end.
  Transport transport = Transport::automatic;
  ProgressCallback progress = {};
  /// Keep the 16-bit parts as they are stored. A destination that exists has its own form.
  bool keep_16bit = false;
  /// The set was written by GPT between April and September 2020, which permuted the 16-bit basis.
  bool legacy_order = false;
  /// For a load in the background.
  int threads = 1;
  /// At most this many ranks use the storage at once; 0 is all. Not for a call in the background.
  int io_ranks = 0;
};

/// Whose rule puts the files into folders. They differ for more than 32 files, unless those are a
/// multiple of 32; each program then opens only its own sets. latkit reads both.
enum class CevecFolders { gpt, qlattice };

/// For `save_cevec`.
struct CevecSaveOptions {
  /// Files along x, y, z and t. By default one for each rank where the blocks allow.
  std::optional<Coord<4>> layout = {};
  /// How many basis vectors, and coefficients of them, keep 32 bits. By default all do. The number
  /// of the others must be a multiple of 5, and of 10 for GPT.
  std::optional<int> nsingle = {};
  /// Append the gs[] keys. Without them metadata.txt is exactly GPT's.
  bool record_lattice = true;
  bool write_index = true;
  /// Without it a save still survives a killed job, but not a failed machine.
  bool sync = true;
  /// Replace a set that exists.
  bool overwrite = true;
  std::int64_t buffer_bytes = default_buffer_bytes;
  Transport transport = Transport::automatic;
  ProgressCallback progress = {};
  /// What to record of a basis that is given as fields; a BlockBasis knows its own.
  BasisKind kind = BasisKind::leading;
  /// For a save in the background.
  int threads = 1;
  /// At most this many ranks use the storage at once; 0 is all. Not for a call in the background.
  int io_ranks = 0;
  CevecFolders folders = CevecFolders::gpt;
};

/// For the calls that stream through a set without loading it.
struct CevecScanOptions {
  /// The global lattice x, y, z, t, s, for sets that do not record it.
  std::optional<Coord<5>> dims = {};
  std::int64_t buffer_bytes = default_buffer_bytes;
  ProgressCallback progress = {};
  /// `verify_cevec` also checks that each block's basis is orthonormal.
  bool deep = false;
  /// As for a load.
  bool legacy_order = false;
};

/// For `repartition_cevec`. All ranks pass the same ones.
struct CevecRepartitionOptions {
  /// The global lattice x, y, z, t, s, for sets that do not record it.
  std::optional<Coord<5>> dims = {};
  /// These and the rest are as for a save.
  bool record_lattice = true;
  bool write_index = true;
  bool sync = true;
  bool overwrite = true;
  std::int64_t buffer_bytes = default_buffer_bytes;
  ProgressCallback progress = {};
  CevecFolders folders = CevecFolders::gpt;
};

/// For `dump_cevec`. All ranks pass the same ones.
struct CevecDumpOptions {
  /// The global lattice x, y, z, t, s, for sets that do not record it.
  std::optional<Coord<5>> dims = {};
  std::optional<int> nmax = {};
  Verify verify = Verify::automatic;
  /// Replace arrays that exist.
  bool overwrite = true;
  std::int64_t buffer_bytes = default_buffer_bytes;
  ProgressCallback progress = {};
  /// As for a load.
  bool legacy_order = false;
};

}  // namespace latkit::io
