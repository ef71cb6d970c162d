// Where a caller's field lies: on which sites, and on which ranks.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/lattice/selection.hpp>
#include <numeric>

namespace latkit::detail::fieldset {

/// Which sites the rows of a caller's field stand for.
struct Placement {
  Lattice<4> lattice;
  std::optional<Selection<4>> selection = {};
  /// The field has a row for every site, of which only the selected ones move.
  bool rows_are_sites = true;
};

/// The rank in `comm` of each of the lattice's ranks.
inline std::vector<int> ranks_in(Communicator const& comm, Lattice<4> const& lattice) {
  std::vector<int> ranks(comm.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  if (comm.handle() == lattice.comm().handle()) return ranks;
  MPI_Group from = MPI_GROUP_NULL;
  MPI_Group to = MPI_GROUP_NULL;
  check_mpi(MPI_Comm_group(lattice.comm().handle(), &from));
  check_mpi(MPI_Comm_group(comm.handle(), &to));
  std::vector<int> translated(ranks.size());
  check_mpi(MPI_Group_translate_ranks(from, comm.size(), ranks.data(), to, translated.data()));
  check_mpi(MPI_Group_free(&from));
  check_mpi(MPI_Group_free(&to));
  return translated;
}

/// Equal on ranks that agree about which of them holds each site.
inline std::uint64_t boxes_digest(Communicator const& comm, Lattice<4> const& lattice) {
  return digest(lattice.extents(), cuts_text(lattice.decomposition()), ranks_in(comm, lattice));
}

}  // namespace latkit::detail::fieldset
