#include <latkit/core/hash.hpp>
#include <latkit/lattice/selected_field.hpp>
#include <set>

#include "support/fields.hpp"

namespace latkit::test {
namespace {

/// The global linear indices of this rank's selected sites.
std::vector<std::int64_t> global_indices(Selection<4> const& selection) {
  std::vector<std::int64_t> indices;
  indices.reserve(selection.local_size());
  for (std::int64_t row = 0; row < selection.local_size(); ++row) {
    indices.push_back(linear_index(selection.point(row), selection.lattice().extents()));
  }
  return indices;
}

bool is_picked(Coord<4> const& point) {
  return (point[0] + 3 * point[1] + 5 * point[2] + 7 * point[3]) % 6 == 0;
}

}  // namespace

TEST_SUITE("lattice") {
  TEST_CASE("a mask, a list and a predicate give the same selection, on any boxes") {
    Random random(41);
    Coord<4> const dims{4, 6, 2, 6};
    Coord<4> const board{1, 1, 1, 1};
    for (int trial = 0; trial < 5; ++trial) {
      Lattice<4> const lattice(MPI_COMM_WORLD, dims, random_boxes(random, dims, board));
      std::vector<Coord<4>> all;
      std::vector<Coord<4>> share;
      std::vector<std::int64_t> mine;
      for (Coord<4> const& point : walk(Box<4>{{}, dims}, board, Parity::all)) {
        if (!is_picked(point)) continue;
        all.insert(all.begin(), 2, point);
        if (random.between(0, world_size() - 1) == world_rank()) share.push_back(point);
        if (lattice.local_box().contains(point)) mine.push_back(linear_index(point, dims));
      }
      auto const selection = Selection<4>::where(lattice, is_picked);
      CHECK(global_indices(selection) == mine);
      CHECK(selection.global_size() == std::ssize(all) / 2);
      CHECK(Selection<4>::from_points(lattice, all) == selection);
      CHECK(Selection<4>::from_points(lattice, share) == selection);
      CHECK(Selection<4>::from_points(lattice, std::span(all).subspan(2)) != selection);
      // Every picked site is even.
      for (Parity const parity : {Parity::all, Parity::even}) {
        Field<double, 4> const mask("mask", lattice, 1, parity);
        assign(mask, [](Coord<4> const& point, int) { return is_picked(point) ? -0.5 : 0.0; });
        CHECK(Selection<4>::from_mask(Exec(), mask) == selection);
      }
    }
  }

  TEST_CASE("random sites are the same on every rank layout, distinct and uniform") {
    Random random(42);
    Coord<4> const dims{4, 3, 2, 200};
    auto const serial = global_indices(Selection<4>::random_per_slice({MPI_COMM_SELF, dims}, 6, 7));
    std::array<int, 24> hits{};
    CHECK(std::set(serial.begin(), serial.end()).size() == 1200);
    for (std::size_t i = 0; i < serial.size(); ++i) {
      CHECK(std::cmp_equal(serial[i] / 24, i / 6));
      ++hits[serial[i] % 24];
    }
    // 50 are expected of each, with a deviation of 6.
    CHECK(*std::min_element(hits.begin(), hits.end()) > 25);
    CHECK(*std::max_element(hits.begin(), hits.end()) < 75);
    // Users resume with the same seed, so the draw may never change.
    CHECK(detail::digest(serial) == 4955797855472796486U);
    Lattice<4> const lattice(MPI_COMM_WORLD, dims, random_boxes(random, dims, {}));
    std::vector<std::int64_t> mine = serial;
    std::erase_if(mine,
                  [&](auto site) { return !lattice.local_box().contains(point_at(site, dims)); });
    CHECK(global_indices(Selection<4>::random_per_slice(lattice, 6, 7)) == mine);
    CHECK(Selection<4>::random_per_slice(lattice, 6, 8) !=
          Selection<4>::random_per_slice(lattice, 6, 7));
    CHECK(Selection<4>::random_per_slice(lattice, 24, 7).global_size() == 4800);
    CHECK(Selection<4>::random_per_slice(lattice, 5, 7, 1).global_size() == 15);
    check_error(ErrorKind::usage, {"24 sites"},
                [&] { Selection<4>::random_per_slice(lattice, 25, 7); });
  }

  TEST_CASE("gather and scatter move just the selected sites") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {4, 6, 2, 5});
    auto const selection = Selection<4>::where(lattice, is_picked);
    Field<double, 4> const from("from", lattice, 3, Parity::all, {1, 0, 0, 2});
    Field<double, 4> const to("to", lattice, 3);
    SelectedField<double, 4> const selected("selected", selection, 3);
    assign_labels(from);
    assign_labels(to, 1);
    gather(Exec(), selected, from);
    auto const rows = on_host(selected.view());
    for (std::int64_t row = 0; row < selection.local_size(); ++row) {
      CHECK(rows(row, 2) == label(selection.point(row), 2));
    }
    scatter(Exec(), to, selected);
    CHECK(count_differences(to, [](Coord<4> const& point, int c) {
            return label(point, c, is_picked(point) ? 0 : 1);
          }) == 0);
    Field<double, 4> const narrow("narrow", lattice, 2);
    check_local_error(ErrorKind::usage, {"2 components"},
                      [&] { gather(Exec(), selected, narrow); });
    std::vector<Coord<4>> outside;
    if (world_rank() == world_size() - 1) outside.push_back({4, 0, 0, 0});
    check_error(ErrorKind::usage, {"4.0.0.0"},
                [&] { Selection<4>::from_points(lattice, outside); });
  }
}

}  // namespace latkit::test
