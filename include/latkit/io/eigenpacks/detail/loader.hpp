// Loading a compressed set of any format into new memory.
#pragma once

#include <latkit/eigen/orthonormalize.hpp>
#include <latkit/io/cevec/detail/loader.hpp>
#include <latkit/io/eigenpacks/detail/entry_points.hpp>
#include <latkit/io/eigenpacks/detail/lattice_match.hpp>
#include <latkit/io/eigenpacks/detail/stage.hpp>

namespace latkit::detail::eigenpacks {

/// What to load of a set, and how. Collective use needs the same on all ranks.
struct LoadRequest {
  io::CevecLoadOptions<> options;
  /// So many basis vectors, in place of what `options.nmax` selects.
  std::optional<int> nbasis = {};
};

template <int N>
BlockGrid<N> block_grid_of(io::EigenSetInfo const& info, Lattice<N> const& lattice) {
  require_lattice(info.paths[0], info.extents, info.checkerboard, lattice);
  Coord<N> const order = axes_in_files(lattice);
  Coord<N> block = ones<N>;
  for (int axis = 0; axis < std::ssize(info.block); ++axis) block[order[axis]] = info.block[axis];
  return {lattice, block};
}

/// The squares of eigenvector j's coefficients: those up to number j in the real part, and the
/// others in the imaginary part.
template <class T>
struct WeighCoefficients {
  using Bounds = LightBounds;

  T const* coefficients;
  Divisor<std::int64_t> blocks;
  int width;

  KOKKOS_FUNCTION void operator()(std::int64_t row, Kokkos::complex<double>& sum) const {
    std::int64_t const vector = blocks.quotient(row);
    for (int i = 0; i < width; ++i) {
      double const square = squared_modulus(widen(coefficients[row * width + i]));
      (i <= vector ? sum.real() : sum.imag()) += square;
    }
  }
};

/// Field files do not record the kind of basis, but the coefficients show it. Collective.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
BasisKind kind_shown_by(Exec const& exec, CoarseVectors<T, N, Memory> const& coarse) {
  auto const blocks = static_cast<std::int64_t>(coarse.view().extent(1));
  auto const sum = sum_items<Kokkos::complex<double>>(
      "latkit::eigenpacks::weigh", exec, std::min(coarse.size(), coarse.width()) * blocks,
      WeighCoefficients<T>{coarse.view().data(), Divisor<std::int64_t>(blocks), coarse.width()});
  std::array<double, 2> weights{sum.real(), sum.imag()};
  coarse.lattice().comm().all_reduce(std::span<double>(weights), MPI_SUM);
  // Above the rounding of the 16-bit code.
  constexpr double negligible = 1e-8;
  return weights[1] <= negligible * weights[0] ? BasisKind::leading : BasisKind::optimal;
}

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory, class Vectors>
void read_records(Stage<Exec, T, N, Memory> const& stage, Records const& records,
                  Vectors const& vectors, Series const& series, Report& report) {
  for (int vector = 0; vector < vectors.size(); ++vector) {
    series.set(vector, vectors.size());
    auto const field = field_files::any_field<Direction::load>(stage.exec(), stage.field());
    add_report(report, field_files::read_record(*records.file, records.first + vector, field, {}));
    stage.give(vectors, vector);
    stage.exec().fence("latkit::eigenpacks: the next record takes the same memory");
  }
}

/// `series` is the one that the set's files were opened with.
template <class Real, MemorySpace BasisMemory, MemorySpace CoarseMemory, ExecutionSpace Exec, int N>
EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> load_packs(
    Exec const& exec, StoredSet const& set, Lattice<N> const& lattice, LoadRequest const& request,
    Series const& series, Report& report) {
  using T = Kokkos::complex<Real>;
  io::EigenSetInfo const& info = set.info;
  io::EigenShape const& shape = info.shape;
  lattice.comm().require_same(digest(request.options.nmax.value_or(-1)), "the options of a load");
  try {
    if (request.options.legacy_order) fail_usage("only cevec sets have a 2020 order");
    BlockGrid<N> const grid = block_grid_of(info, lattice);
    int const modes = cevec::first_vectors(info.paths[0], request.options.nmax, shape.vectors);
    EigenSystem<T, N, BasisMemory, CoarseMemory> system{
        {"latkit::eigenpacks::basis",
         grid,
         request.nbasis.value_or(shape.nbasis),
         shape.components,
         shape.parity,
         {.width = shape.nbasis}},
        {"latkit::eigenpacks::coarse", grid, modes, shape.nbasis},
        info.eigenvalues};
    add_notices(report.notices, info.notices);
    auto const fine = space_reaching<BasisMemory>(exec);
    auto const coarse = space_reaching<CoarseMemory>(exec);
    read_records(Stage<std::remove_const_t<decltype(fine)>, T, N, BasisMemory>::for_basis(
                     fine, grid, shape.parity, shape.components),
                 set.basis, system.basis, series, report);
    read_records(Stage<std::remove_const_t<decltype(coarse)>, T, N, CoarseMemory>::for_coarse(
                     coarse, grid, shape.nbasis),
                 set.coarse, system.coarse, series, report);
    // Hadrons saves the basis first, and then orthonormalises it twice over.
    for (int pass = 0; pass < 2 && info.format == io::EigenFormat::hadrons_lc; ++pass) {
      if (auto const blocks = orthonormalize(exec, system.basis).deficient_blocks; blocks > 0) {
        report.notices.push_back(concat(info.paths[0], ": the basis is linearly dependent in ",
                                        blocks, " blocks, where Hadrons would get other vectors"));
      }
    }
    system.basis.describe_set(kind_shown_by(coarse, system.coarse), shape.nbasis);
    if (shape.bits > 8 * static_cast<int>(sizeof(Real))) {
      report.notices.push_back(concat(info.paths[0], ": its 64 bits are rounded to 32"));
    }
    return system;
  } catch (Error const& error) {
    throw error.naming(info.paths[0]);
  }
}

template <class Real, MemorySpace BasisMemory, MemorySpace CoarseMemory, ExecutionSpace Exec>
EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory> load_cevec(
    Exec const& exec, Access const& access, std::string const& path, Lattice<5> const& lattice,
    LoadRequest const& request, Report& report) {
  io::CevecLoadOptions<> options = request.options;
  if (request.nbasis) options.nmax.reset();
  cevec::Loader loader(
      access.comm,
      cevec::make_context(exec, access.comm, access.crc, options.buffer_bytes, options.transport),
      access.storage, path, lattice, options);
  auto system = loader.allocate<Real, BasisMemory, CoarseMemory>(
      request.nbasis.value_or(loader.nbasis()),
      cevec::first_vectors(path, request.options.nmax, loader.neig()));
  loader.aim_at(exec, system);
  add_report(report, loader.run(system.eigenvalues));
  return system;
}

template <class Real, MemorySpace BasisMemory, MemorySpace CoarseMemory, ExecutionSpace Exec, int N>
EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> load(
    Exec const& exec, Access const& access, StoredSet const& set, Lattice<N> const& lattice,
    LoadRequest const& request, Series const& series, Report& report) {
  std::string const& path = set.info.paths[0];
  if (!set.cevec) {
    return load_packs<Real, BasisMemory, CoarseMemory>(exec, set, lattice, request, series, report);
  }
  if constexpr (N == 5) {
    return load_cevec<Real, BasisMemory, CoarseMemory>(exec, access, path, lattice, request,
                                                       report);
  } else {
    fail(ErrorKind::usage, path, "a cevec set needs a lattice of five axes, not ", N);
  }
}

}  // namespace latkit::detail::eigenpacks
