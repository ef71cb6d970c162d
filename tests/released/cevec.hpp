// The released names of io/cevec/.
#pragma once

#include "eigen.hpp"

namespace released {

using Loaded = io::LoadedCevec<Memory, Memory>;
using CoarseOnHost = io::CevecLoadOptions<Exec, Kokkos::HostSpace>;
using LoadedCoarseOnHost = io::LoadedCevec<Memory, Kokkos::HostSpace>;

// What a set holds.

static_assert(is_constant<int>(io::cevec_components, 12));
static_assert(is_constant<int>(io::cevec_max_files, 1 << 20));
static_assert(is_constant<int>(io::cevec_max_basis, 1 << 16));
static_assert(is_constant<int>(io::cevec_max_eigenvectors, 1 << 20));
static_assert(is_constant<int64_t>(io::cevec_max_block_volume, 1 << 24));

RELEASED_STRUCT(io::CevecShape, (Coord5, file_extents), (Coord5, block), (int, nbasis, 0),
                (int, nsingle, 0), (int, neig, 0), (int, group, 10),
                (latkit::BasisKind, kind, latkit::BasisKind::leading));
RELEASED_STRUCT(io::CevecInfo, (string, path), (io::CevecShape, shape),
                (std::optional<Coord5>, dims), (std::vector<std::uint32_t>, crcs),
                (std::vector<double>, eigenvalues), (io::IndexState, index, io::IndexState::absent),
                (bool, has_meta_files, false), (Strings, notices));

static_assert(requires(io::CevecShape const shape, latkit::ErrorKind kind) {
  { shape.fp32_vectors() } -> same_as<int>;
  { shape.fp16_vectors() } -> same_as<int>;
  { shape.file_blocks() } -> same_as<Coord5>;
  { shape.blocks() } -> same_as<int64_t>;
  { shape.block_sites() } -> same_as<int64_t>;
  { shape.record() } -> same_as<codec::Fp16Row>;
  { shape.block_bytes() } -> same_as<int64_t>;
  { shape.file_bytes() } -> same_as<int64_t>;
  { shape.check(kind, "path") } -> same_as<void>;
  { shape == io::CevecShape() } -> same_as<bool>;
});

static_assert(requires(io::CevecInfo const info, Lattice5 const lattice, MPI_Comm comm,
                       string const path, OwnReadableStorage const readable) {
  { info.files() } -> same_as<int>;
  { info.total_bytes() } -> same_as<int64_t>;
  { info.checked_dims(std::nullopt) } -> same_as<Coord5>;
  { info.block_grid(lattice) } -> same_as<Grid5>;
  { io::read_cevec_info(comm, path) } -> same_as<io::CevecInfo>;
  { io::read_cevec_info<OwnReadableStorage>(comm, path, readable) } -> same_as<io::CevecInfo>;
});

// Loading.

static_assert(count_from_zero({io::Verify::automatic, io::Verify::crc, io::Verify::none}));
static_assert(io::CevecFields<std::vector<Spinors>> && !io::CevecFields<std::vector<Scalars>>);
static_assert(same_as<io::CevecSystem<>, System> && std::derived_from<Loaded, System>);
static_assert(same_as<io::CevecSystem<Host>, latkit::EigenSystem<Complex, 5, Kokkos::HostSpace>>);
static_assert(same_as<io::CevecSystem<Exec, Host>,
                      latkit::EigenSystem<Complex, 5, Memory, Kokkos::HostSpace>>);
static_assert(same_as<io::CevecLoadOptions<>, io::CevecLoadOptions<void, void>>);
static_assert(same_as<io::CevecLoadOptions<Host>, io::CevecLoadOptions<Host, Host>>);

RELEASED_STRUCT(io::CevecLoadOptions<>, (std::optional<int>, nmax),
                (io::Verify, verify, io::Verify::automatic), (int64_t, buffer_bytes, 64 << 20),
                (latkit::Transport, transport, latkit::Transport::automatic),
                (latkit::ProgressCallback, progress), (bool, keep_16bit, false),
                (bool, legacy_order, false), (int, threads, 1), (int, io_ranks, 0));
RELEASED_STRUCT(io::CevecMemory, (int64_t, basis, 0), (int64_t, coarse, 0), (int64_t, working, 0));

static_assert(requires(Exec const exec, string const path, Lattice5 const lattice,
                       CoarseOnHost const options, OwnReadableStorage const readable,
                       Loaded const loaded, System const eigen, io::CevecInfo const info,
                       io::CevecMemory const memory) {
  { io::load_cevec(exec, path, lattice) } -> same_as<Loaded>;
  { io::load_cevec(exec, path, lattice, {.nmax = 500}) } -> same_as<Loaded>;
  {
    io::load_cevec<OwnReadableStorage, OwnChecksum>(exec, path, lattice, options, readable)
  } -> same_as<LoadedCoarseOnHost>;
  { io::load_cevec_async(exec, path, lattice) } -> same_as<io::Pending<Loaded>>;
  { io::load_cevec_async(exec, path, lattice, {.nmax = 500}) } -> same_as<io::Pending<Loaded>>;
  {
    io::load_cevec_async<OwnReadableStorage, OwnChecksum>(exec, path, lattice, options, readable)
  } -> same_as<io::Pending<LoadedCoarseOnHost>>;
  Loaded{eigen, loaded.report};
  { loaded.report } -> same_as<latkit::Report const&>;
  { io::cevec_load_memory(info, lattice) } -> same_as<io::CevecMemory>;
  { io::cevec_load_memory(info, lattice, options) } -> same_as<io::CevecMemory>;
  { memory.total() } -> same_as<int64_t>;
});

static_assert(requires(Exec const exec, string const path, System eigen, Grid5 const grid,
                       std::vector<Spinors> const basis, std::vector<CoarseVector> const coarse,
                       std::vector<double> eigenvalues, io::CevecLoadOptions<> const options,
                       OwnReadableStorage const readable) {
  { io::load_cevec_into(exec, path, eigen) } -> same_as<latkit::Report>;
  {
    io::load_cevec_into<OwnReadableStorage, OwnChecksum>(exec, path, eigen, options, readable)
  } -> same_as<latkit::Report>;
  { io::load_cevec_into(exec, path, grid, basis, coarse, eigenvalues) } -> same_as<latkit::Report>;
  {
    io::load_cevec_into<OwnReadableStorage, OwnChecksum>(exec, path, grid, basis, coarse,
                                                         eigenvalues, options, readable)
  } -> same_as<latkit::Report>;
});

// Saving.

RELEASED_STRUCT(io::CevecSaveOptions, (std::optional<Coord4>, layout),
                (std::optional<int>, nsingle), (bool, record_lattice, true),
                (bool, write_index, true), (bool, sync, true), (bool, overwrite, true),
                (int64_t, buffer_bytes, 64 << 20),
                (latkit::Transport, transport, latkit::Transport::automatic),
                (latkit::ProgressCallback, progress),
                (latkit::BasisKind, kind, latkit::BasisKind::leading), (int, threads, 1),
                (int, io_ranks, 0));

static_assert(requires(Exec const exec, string const path, Loaded const eigen, Grid5 const grid,
                       std::vector<Spinors> const basis, std::vector<CoarseVector> const coarse,
                       std::vector<double> const eigenvalues, io::CevecSaveOptions const options,
                       OwnStorage const storage) {
  { io::save_cevec(exec, path, eigen) } -> same_as<latkit::Report>;
  {
    io::save_cevec<OwnStorage, OwnChecksum>(exec, path, eigen, options, storage)
  } -> same_as<latkit::Report>;
  { io::save_cevec(exec, path, grid, basis, coarse, eigenvalues) } -> same_as<latkit::Report>;
  {
    io::save_cevec<OwnStorage, OwnChecksum>(exec, path, grid, basis, coarse, eigenvalues, options,
                                            storage)
  } -> same_as<latkit::Report>;
  { io::save_cevec_async(exec, path, eigen) } -> same_as<io::Pending<latkit::Report>>;
  {
    io::save_cevec_async<OwnStorage, OwnChecksum>(exec, path, eigen, options, storage)
  } -> same_as<io::Pending<latkit::Report>>;
});

// Verifying, indexing, repartitioning and dumping.

RELEASED_STRUCT(io::CevecScanOptions, (std::optional<Coord5>, dims),
                (int64_t, buffer_bytes, 64 << 20), (latkit::ProgressCallback, progress),
                (bool, deep, false), (bool, legacy_order, false));
RELEASED_STRUCT(io::CevecVerdict, (io::CevecInfo, info), (Errors, damage), (latkit::Report, report),
                (std::optional<double>, orthonormality_error),
                (bool, looks_like_legacy_order, false));
RELEASED_STRUCT(io::CevecRepartitionOptions, (std::optional<Coord5>, dims),
                (bool, record_lattice, true), (bool, write_index, true), (bool, sync, true),
                (bool, overwrite, true), (int64_t, buffer_bytes, 64 << 20),
                (latkit::ProgressCallback, progress));
RELEASED_STRUCT(io::CevecDumpOptions, (std::optional<Coord5>, dims), (std::optional<int>, nmax),
                (io::Verify, verify, io::Verify::automatic), (bool, overwrite, true),
                (int64_t, buffer_bytes, 64 << 20), (latkit::ProgressCallback, progress),
                (bool, legacy_order, false));

static_assert(requires(Exec const exec, MPI_Comm comm, string const path, Coord4 const layout,
                       io::CevecVerdict const verdict, io::CevecScanOptions const scanning,
                       io::CevecRepartitionOptions const repartitioning,
                       io::CevecDumpOptions const dumping, OwnStorage const storage,
                       OwnReadableStorage const readable) {
  { verdict.ok() } -> same_as<bool>;
  { io::verify_cevec(exec, comm, path) } -> same_as<io::CevecVerdict>;
  {
    io::verify_cevec<OwnReadableStorage, OwnChecksum>(exec, comm, path, scanning, readable)
  } -> same_as<io::CevecVerdict>;
  { io::index_cevec(exec, comm, path) } -> same_as<latkit::Report>;
  {
    io::index_cevec<OwnStorage, OwnChecksum>(exec, comm, path, scanning, storage)
  } -> same_as<latkit::Report>;
  { io::repartition_cevec(exec, comm, path, path, {2, 2, 2, 4}) } -> same_as<latkit::Report>;
  {
    io::repartition_cevec<OwnStorage, OwnChecksum>(exec, comm, path, path, layout, repartitioning,
                                                   storage)
  } -> same_as<latkit::Report>;
  { io::dump_cevec(exec, comm, path, path) } -> same_as<latkit::Report>;
  {
    io::dump_cevec<OwnReadableStorage, OwnChecksum, OwnStorage>(exec, comm, path, path, dumping,
                                                                readable, storage)
  } -> same_as<latkit::Report>;
});

}  // namespace released
