// The released names of eigen/.
#pragma once

#include "codec.hpp"
#include "plan.hpp"

namespace released {

using Grid5 = latkit::BlockGrid<5>;
using Basis = latkit::BlockBasis<Complex, 5, Memory>;
using Coarse = latkit::CoarseVectors<Complex, 5, Memory>;
using System = latkit::EigenSystem<Complex, 5, Memory, Memory>;
using Vectors = Kokkos::View<Complex***, Kokkos::LayoutRight, Memory>;
using PackedVectors = Kokkos::View<std::uint16_t***, Kokkos::LayoutRight, Memory>;
using CoarseVector = latkit::WrappedField<5, Memory, latkit::StridedAccessor<Complex>>;

// Bases and eigensystems.

static_assert(count_from_zero({latkit::BasisKind::leading, latkit::BasisKind::optimal}));

RELEASED_STRUCT(latkit::BasisOptions, (latkit::BasisKind, kind, latkit::BasisKind::leading),
                (int, packed, 0), (int, width, 0));

static_assert(same_as<latkit::BlockBasis<Complex, 5>, Basis> && std::copyable<Basis>);
static_assert(Basis::axes == 5 && same_as<Basis::value_type, Complex> &&
              same_as<Basis::memory_space, Memory> && same_as<Basis::View, Vectors> &&
              same_as<Basis::PackedView, PackedVectors>);

static_assert(requires(Basis const basis, Basis changing, Grid5 const grid, latkit::Parity parity,
                       latkit::BasisOptions const options) {
  Basis("label", grid, 100, 12);
  Basis("label", grid, 100, 12, parity, options);
  { basis.grid() } -> same_as<Grid5 const&>;
  { basis.parity() } -> same_as<latkit::Parity>;
  { basis.components() } -> same_as<int>;
  { basis.kind() } -> same_as<latkit::BasisKind>;
  { basis.size() } -> same_as<int>;
  { basis.packed_size() } -> same_as<int>;
  { basis.width() } -> same_as<int>;
  { changing.describe_set(latkit::BasisKind::optimal, 100) } -> same_as<void>;
  { basis.block_dimension() } -> same_as<int64_t>;
  { basis.view() } -> same_as<Vectors const&>;
  { basis.packed_view() } -> same_as<PackedVectors const&>;
  { latkit::gpt_reads_basis(100, 20) } -> same_as<bool>;
});

static_assert(same_as<latkit::CoarseVectors<Complex, 5>, Coarse> && std::copyable<Coarse>);
static_assert(Coarse::axes == 5 && same_as<Coarse::value_type, Complex> &&
              same_as<Coarse::memory_space, Memory> && same_as<Coarse::View, Vectors> &&
              same_as<Coarse::PackedView, PackedVectors> && same_as<Coarse::Vector, CoarseVector>);

static_assert(requires(Coarse const coarse, Grid5 const grid, codec::Fp16Row const row) {
  Coarse("label", grid, 500, 100);
  Coarse("label", grid, 500, 100, row);
  { coarse.lattice() } -> same_as<Lattice5 const&>;
  { coarse.size() } -> same_as<int>;
  { coarse.width() } -> same_as<int>;
  { coarse.view() } -> same_as<Vectors const&>;
  { coarse.is_packed() } -> same_as<bool>;
  { coarse.packed_row() } -> same_as<codec::Fp16Row const&>;
  { coarse.packed_view() } -> same_as<PackedVectors const&>;
  { coarse[0] } -> same_as<CoarseVector>;
  { coarse.fields(0, 10) } -> same_as<std::vector<CoarseVector>>;
});

static_assert(same_as<latkit::EigenSystem<Complex, 5>, System> && std::copyable<System>);
static_assert(same_as<latkit::EigenSystem<Complex, 5, Kokkos::HostSpace>,
                      latkit::EigenSystem<Complex, 5, Kokkos::HostSpace, Kokkos::HostSpace>>);

static_assert(requires(System const eigen) {
  System{eigen.basis, eigen.coarse, eigen.eigenvalues};
  System{.basis = eigen.basis, .coarse = eigen.coarse, .eigenvalues = eigen.eigenvalues};
  { eigen.basis } -> same_as<Basis const&>;
  { eigen.coarse } -> same_as<Coarse const&>;
  { eigen.eigenvalues } -> same_as<std::vector<double> const&>;
  { eigen.grid() } -> same_as<Grid5 const&>;
});

// Their algebra.

RELEASED_STRUCT(latkit::AlgebraOptions, (int64_t, buffer_bytes, 256 << 20),
                (latkit::Transport, transport, latkit::Transport::automatic));
RELEASED_STRUCT(latkit::DeflateOptions, (std::optional<int>, modes),
                (int64_t, buffer_bytes, 256 << 20),
                (latkit::Transport, transport, latkit::Transport::automatic));
RELEASED_STRUCT(latkit::OrthonormalizeReport, (int64_t, deficient_blocks, 0),
                (int64_t, dependent_vectors, 0));

static_assert(latkit::ComplexFields<Spinors, 5, Exec> &&
              latkit::ComplexFields<std::vector<Spinors>, 5, Exec> &&
              !latkit::ComplexFields<Spinors, 4, Exec>);
static_assert(latkit::SpectralFunction<std::function<double(double)>> &&
              latkit::SpectralFunction<std::function<DoubleComplex(double)>> &&
              !latkit::SpectralFunction<std::function<void(double)>>);

static_assert(requires(Exec const exec, Basis const basis, CoarseVector const coarse,
                       OwnField<Complex, 5> const fine, latkit::AlgebraOptions const options) {
  { latkit::project(exec, coarse, basis, fine) } -> same_as<void>;
  { latkit::project(exec, coarse, basis, fine, options) } -> same_as<void>;
  { latkit::promote(exec, fine, basis, coarse) } -> same_as<void>;
  { latkit::promote(exec, fine, basis, coarse, options) } -> same_as<void>;
  { latkit::set_vectors(exec, basis, 0, fine) } -> same_as<void>;
  { latkit::set_vectors(exec, basis, 0, fine, options) } -> same_as<void>;
  { latkit::orthonormalize(exec, basis) } -> same_as<latkit::OrthonormalizeReport>;
  { latkit::orthonormalize(exec, basis, options) } -> same_as<latkit::OrthonormalizeReport>;
});

static_assert(requires(Exec const exec, System const eigen, Spinors const field,
                       std::vector<Spinors> const fields, std::function<double(double)> const f,
                       latkit::DeflateOptions const options, latkit::AlgebraOptions const algebra) {
  { latkit::deflate(exec, field, eigen, field) } -> same_as<void>;
  { latkit::deflate(exec, fields, eigen, fields, options) } -> same_as<void>;
  { latkit::apply_spectral(exec, field, eigen, field, f) } -> same_as<void>;
  { latkit::apply_spectral(exec, fields, eigen, fields, f, options) } -> same_as<void>;
  { latkit::reconstruct(exec, field, eigen, 0) } -> same_as<void>;
  { latkit::reconstruct(exec, fields, eigen, 0, algebra) } -> same_as<void>;
});

// Compression.

using Source = latkit::VectorSource<Complex, 5>;
using Batch = std::span<Spinors const>;
using BatchReader = std::function<void(int, Batch)>;
using CompressedSystem = latkit::Compressed<Complex, 5, Memory>;

static_assert(same_as<Source, latkit::VectorSource<Complex, 5, Exec>> &&
              same_as<Source::Batch, Batch>);
static_assert(std::derived_from<CompressedSystem, System>);

RELEASED_STRUCT(Source, (int, count, 0), (int, components, 1),
                (latkit::Parity, parity, latkit::Parity::all), (BatchReader, read));
RELEASED_STRUCT(latkit::CompressOptions, (int, nbasis, 0),
                (latkit::BasisKind, kind, latkit::BasisKind::leading),
                (std::optional<int>, nsingle), (int, batch, 16), (std::optional<int>, search),
                (latkit::Transport, transport, latkit::Transport::automatic));
RELEASED_STRUCT(latkit::CompressReport, (std::vector<double>, errors), (int64_t, original_bytes, 0),
                (int64_t, memory_bytes, 0), (int64_t, file_bytes, 0),
                (int64_t, deficient_blocks, 0));

static_assert(requires(Exec const exec, Grid5 const grid, Source const source,
                       std::vector<Spinors> const fields, std::vector<double> const eigenvalues,
                       latkit::CompressOptions const options, System const eigen,
                       CompressedSystem const compressed) {
  { latkit::source_of(exec, fields) } -> same_as<Source>;
  { latkit::compress(exec, grid, source, eigenvalues, options) } -> same_as<CompressedSystem>;
  {
    latkit::compress<double>(exec, grid, source, eigenvalues, options)
  } -> same_as<latkit::Compressed<DoubleComplex, 5, Memory>>;
  { latkit::smallest_basis(exec, grid, source, 0.01) } -> same_as<latkit::CompressOptions>;
  {
    latkit::smallest_basis<double>(exec, grid, source, 0.01, options)
  } -> same_as<latkit::CompressOptions>;
  CompressedSystem{eigen, compressed.report};
  { compressed.report } -> same_as<latkit::CompressReport const&>;
  { compressed.report.saved_bytes() } -> same_as<int64_t>;
  { compressed.report.max_error() } -> same_as<double>;
});

}  // namespace released
