// Wraps a solver's own View, moves it to another rank layout, and gathers chosen sites. Then hands
// a spinor from Grid's layout to QUDA's, and to a layout that is written here.
#include <cstdio>
#include <latkit/latkit.hpp>

using Exec = Kokkos::DefaultExecutionSpace;

bool move_and_gather(int ranks) {
  Exec const exec;
  latkit::Lattice<3> const slabs(MPI_COMM_WORLD, {12, 10, 8}, {.ranks = {1, 1, ranks}});
  latkit::Lattice<3> const pencils(MPI_COMM_WORLD, {12, 10, 8}, {.ranks = {ranks, 1, 1}});

  // The solver stores z fastest. Each site gets its global index.
  auto const sites = slabs.local_sites();
  Kokkos::View<double**> const storage("solver", sites.size(), 1);
  auto const mine = latkit::wrap(slabs, storage, latkit::Parity::all,
                                 latkit::AxisOrder<3>(slabs, latkit::Parity::all, {2, 1, 0}));
  auto const element = mine.accessor();
  auto const extents = slabs.extents();
  Kokkos::parallel_for(
      "fill", sites.size(), KOKKOS_LAMBDA(std::int64_t site) {
        element(site, 0) = static_cast<double>(latkit::linear_index(sites.point(site), extents));
      });

  latkit::Field<double, 3> const moved("moved", pencils, 1);
  latkit::redistribute(exec, moved, mine);

  std::vector<latkit::Coord<3>> const probes{{0, 0, 0}, {11, 9, 7}};
  auto const plan = latkit::gather_plan(exec, pencils, latkit::Parity::all, probes);  // built once
  Kokkos::View<double**> const values("values", probes.size(), 1);
  auto pending = plan.begin(exec, values, moved);
  bool const same =
      latkit::fingerprint(exec, moved) == latkit::fingerprint(exec, mine);  // overlaps
  pending.wait();

  auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), values);
  if (slabs.comm().is_root()) std::printf("the last site holds %g\n", host(1, 0));
  return same && host(1, 0) == 12 * 10 * 8 - 1;
}

using ComplexFloat = Kokkos::complex<float>;

/// A layout of our own: t runs fastest, and each group of four sites is stored component by
/// component. Only `operator()` is required. With the other two, latkit finds each site just once.
struct GroupedAccessor {
  static constexpr int group = 4;

  ComplexFloat* data;
  int components;
  latkit::AxisOrder<4> rows;

  KOKKOS_FUNCTION std::int64_t offset(std::int64_t site) const {
    std::int64_t const row = rows(site);
    return row / group * group * components + row % group;
  }
  KOKKOS_FUNCTION ComplexFloat& at(std::int64_t site_offset, int component) const {
    return data[site_offset + component * group];
  }
  KOKKOS_FUNCTION ComplexFloat& operator()(std::int64_t site, int component) const {
    return at(offset(site), component);
  }
};
static_assert(latkit::TwoStepAccessor<GroupedAccessor>);

bool change_layouts(int ranks) {
  using latkit::GammaBasis;
  Exec const exec;
  latkit::Lattice<4> const lattice(MPI_COMM_WORLD, {4, 4, 4, 4 * ranks},
                                   {.checkerboard = {1, 1, 1, 1},
                                    .ranks = {1, 1, 1, ranks},
                                    .rank_order = latkit::RankOrder::last_axis_fastest});
  auto const odd = latkit::Parity::odd;

  // These stand for the solvers' own arrays.
  std::int64_t const elements = 12 * lattice.local_sites(odd).size();
  Kokkos::View<ComplexFloat*> const of_grid("Grid", elements);
  Kokkos::View<ComplexFloat*> const of_quda(
      "QUDA", latkit::quda_bytes<float>(lattice, 12, odd) / sizeof(ComplexFloat));
  Kokkos::View<ComplexFloat*> const ours("ours", elements);

  auto const grid = latkit::wrap_grid<Exec>(lattice, of_grid.data(), 12, odd,
                                            {.lanes = latkit::grid_lanes<4>(8)});
  auto const quda = latkit::wrap_quda<Exec>(lattice, of_quda.data(), 12, odd);
  auto const grouped = latkit::wrap<Exec>(
      lattice, 12, odd, GroupedAccessor{ours.data(), 12, {lattice, odd, {3, 0, 1, 2}}});

  latkit::set_gaussian(exec, grid, 1);
  latkit::convert_spinor(exec, quda, GammaBasis::ukqcd, grid, GammaBasis::degrand_rossi);
  latkit::convert_spinor(exec, grouped, GammaBasis::degrand_rossi, quda, GammaBasis::ukqcd);
  latkit::axpby(exec, grouped, 1, grouped, -1, grid);
  double const error = latkit::norm(exec, grouped) / latkit::norm(exec, grid);
  if (lattice.comm().is_root()) std::printf("three layouts agree to %.1e\n", error);
  return error < 1e-6;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  int ranks = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool good = false;
  try {
    good = move_and_gather(ranks);
    good &= change_layouts(ranks);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
