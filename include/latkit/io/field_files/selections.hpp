// Qlattice's field selections: a .field with one integer on each site, the site's rank.
#pragma once

#include <latkit/io/field_files/reader.hpp>
#include <latkit/io/field_files/writer.hpp>

namespace latkit::io {

/// A selection with the ranks by which Qlattice thins it. These have nothing to do with MPI.
struct RankedSelection {
  /// The sites whose rank is not negative.
  Selection<4> selection;
  /// One for each of this rank's selected sites. If there are none, a save gives each the rank 0.
  std::vector<std::int64_t> ranks = {};
};

/// Reads a field selection. Collective; blocks. Throws as `load_field` does.
/// @tparam S, C The storage and checksum policies.
/// @tparam Host The execution space whose default instance does the work.
/// @param path The .field. Nothing in it shows that it is a selection.
/// @param lattice Has the file's extents, and gives each rank's box.
/// @param options The resources to use.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32,
          HostExecutionSpace Host = Kokkos::DefaultHostExecutionSpace>
RankedSelection load_selection(std::string const& path, Lattice<4> const& lattice,
                               FieldFileOptions const& options = {}, S const& storage = S()) {
  Field<std::int64_t, 4, Host> const field("latkit::selection_ranks", lattice, 1);
  load_field<S, C>(Host(), path, field, options, storage);
  auto const& ranks = field.view();
  RankedSelection result{Selection<4>::where(lattice, [&](Coord<4> const& point) {
    return ranks(lattice.local_box().index(point), 0) >= 0;
  })};
  for (std::int64_t const site : result.selection.local_sites())
    result.ranks.push_back(ranks(site, 0));
  return result;
}

/// Writes a field selection, with the rank -1 on the other sites. Collective; blocks. Throws if a
/// rank is missing or negative, and as `save_field` does.
/// @tparam S, C The storage and checksum policies.
/// @tparam Host The execution space whose default instance does the work.
/// @param path The .field.
/// @param ranked The sites, and their ranks.
/// @param options How to write. Their format is not used.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32,
          HostExecutionSpace Host = Kokkos::DefaultHostExecutionSpace>
Report save_selection(std::string const& path, RankedSelection const& ranked,
                      FieldFileWriterOptions options = {}, S const& storage = S()) {
  auto const& sites = ranked.selection.local_sites();
  Lattice<4> const& lattice = ranked.selection.lattice();
  Field<std::int64_t, 4, Host> const field("latkit::selection_ranks", lattice, 1);
  lattice.comm().collectively([&] {
    if ((!ranked.ranks.empty() && ranked.ranks.size() != sites.size()) ||
        std::ranges::any_of(ranked.ranks, [](std::int64_t rank) { return rank < 0; })) {
      detail::fail(ErrorKind::usage, path, "each selected site needs a rank of 0 or more");
    }
  });
  std::fill_n(field.view().data(), field.sites(), -1);
  for (std::size_t row = 0; row < sites.size(); ++row) {
    field.view()(sites[row], 0) = ranked.ranks.empty() ? 0 : ranked.ranks[row];
  }
  options.format = FieldFileFormat::qlat_field;
  return save_field<S, C>(Host(), path, field, options, {}, storage);
}

}  // namespace latkit::io
