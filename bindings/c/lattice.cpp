// Lattices in the C interface.
#include "handles.hpp"

namespace latkit::c {
namespace {

template <int N>
Lattice<N> make_lattice(MPI_Comm comm, int const* extents, latkit_lattice_options const& given) {
  LatticeOptions<N> options{.checkerboard = coord_of<N>(given.checkerboard),
                            .ranks = coord_of<N>(given.ranks)};
  for (int axis = 0; axis < N; ++axis) {
    if (given.granularity[axis] != 0) options.granularity[axis] = given.granularity[axis];
  }
  if (given.position == nullptr) return {comm, coord_of<N>(extents), options};
  return Lattice<N>::from_position(comm, coord_of<N>(extents), coord_of<N>(given.position),
                                   options);
}

template <int N>
latkit_lattice_info describe_lattice(Lattice<N> const& lattice) {
  latkit_lattice_info info{.axes = N, .sites = lattice.local_box().volume()};
  copy_coord(lattice.extents(), info.extents);
  copy_coord(lattice.checkerboard(), info.checkerboard);
  copy_coord(lattice.rank_grid(), info.ranks);
  copy_coord(lattice.local_box().origin, info.origin);
  copy_coord(lattice.local_box().extents, info.local_extents);
  if (lattice.is_checkerboarded()) info.odd_sites = lattice.local_sites(Parity::odd).size();
  info.rank = lattice.comm().rank();
  return info;
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_lattice_create(MPI_Comm comm, int axes, int const* extents,
                                    latkit_lattice_options const* options,
                                    latkit_lattice** lattice) {
  return make_handle(lattice, [&]() -> std::variant<latkit::Lattice<4>, latkit::Lattice<5>> {
    auto const given = options != nullptr ? *options : latkit_lattice_options{};
    latkit::Communicator const ranks(comm);
    ranks.collectively([&] {
      required(extents, "extents");
      if (axes != 4 && axes != 5) refuse("a lattice has 4 or 5 axes, not ", axes);
    });
    ranks.require_same(2 * axes + (given.position != nullptr ? 1 : 0),
                       "the lattice's axes, or whether they give their positions");
    if (axes == 4) return make_lattice<4>(comm, extents, given);
    return make_lattice<5>(comm, extents, given);
  });
}

latkit_status latkit_lattice_describe(latkit_lattice const* lattice, latkit_lattice_info* info) {
  return host_call([&] {
    required(info, "info") = std::visit([](auto const& held) { return describe_lattice(held); },
                                        required(lattice, "the lattice").contents());
  });
}

void latkit_lattice_free(latkit_lattice* lattice) { free_handle(lattice); }
