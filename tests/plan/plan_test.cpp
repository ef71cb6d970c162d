#include <latkit/plan/redistribute.hpp>

#include "support/events.hpp"
#include "support/fields.hpp"

namespace latkit::test {
namespace {

using Field3 = Field<double, 3>;

PlanOptions random_plan_options(Random& random) {
  return {random.between(0, 1) == 0 ? Transport::automatic : Transport::staged,
          random.between(0, 1) == 0 ? 100 : 1 << 30};
}

struct TwoLayouts {
  Lattice<3> rows{MPI_COMM_WORLD, {8, 12, 6}, {.ranks = {1, 0, 1}}};
  Lattice<3> columns{MPI_COMM_WORLD, {8, 12, 6}, {.ranks = {0, 1, 1}}};
};

TEST_SUITE("plan") {
  TEST_CASE("LATKIT_TRANSPORT decides what `automatic` is, and a misspelt one fails all ranks") {
    Lattice<1> const lattice(MPI_COMM_WORLD, {8});
    std::string const before = detail::transport_setting();
    auto const transport = [&](char const* setting, Transport asked) {
      setenv("LATKIT_TRANSPORT", setting, 1);
      return redistribution_plan(Exec(), lattice, lattice, Parity::all, {asked}).transport();
    };
    CHECK(transport("Staged", Transport::automatic) == Transport::staged);
    CHECK(transport("DIRECT", Transport::automatic) == Transport::direct);
    CHECK(transport("direct", Transport::staged) == Transport::staged);
    check_error(ErrorKind::usage, {"LATKIT_TRANSPORT", "stagde"},
                [&] { transport(world_rank() == 0 ? "stagde" : "", Transport::automatic); });
    setenv("LATKIT_TRANSPORT", before.c_str(), 1);
  }

  TEST_CASE("boxes move between any layouts, parities and rank orders") {
    Random random(7);
    ReversedWorld const reversed;
    for (int trial = 0; trial < 60; ++trial) {
      CAPTURE(trial);
      Coord<3> const board{random.between(0, 1), 1, random.between(0, 1)};
      Coord<3> from_extents;
      Coord<3> to_extents;
      Coord<3> origin;
      Box<3> box;
      for (int axis = 0; axis < 3; ++axis) {
        from_extents[axis] = random.between(1, 4) * (1 + board[axis]);
        to_extents[axis] =
            trial % 2 == 0 ? from_extents[axis] : random.between(1, 4) * (1 + board[axis]);
        int const most = std::min(from_extents[axis], to_extents[axis]);
        box.extents[axis] = trial % 2 == 0 ? most : random.between(1, most);
        box.origin[axis] = random.between(0, from_extents[axis] - box.extents[axis]);
        origin[axis] = random.between(0, to_extents[axis] - box.extents[axis]);
      }
      Lattice<3> const from_lattice(MPI_COMM_WORLD, from_extents,
                                    random_boxes(random, from_extents, board));
      Lattice<3> const to_lattice(trial % 3 == 0 ? reversed.handle() : MPI_COMM_WORLD, to_extents,
                                  random_boxes(random, to_extents, board));
      Coord<3> const shift = origin - box.origin;
      int const parity = random.between(0, 2);
      int const flip = (shift[0] * board[0] + shift[1] + shift[2] * board[2]) & 1;
      int const components = random.between(1, 3);
      Field3 const from("from", from_lattice, components, static_cast<Parity>(parity),
                        {0, trial % 4 / 3, 0});
      Field3 const to("to", to_lattice, components,
                      static_cast<Parity>(parity == 2 ? 2 : parity ^ flip));
      assign_labels(from);
      auto const plan = box_plan(Exec(), to_lattice, origin, from_lattice, box, from.parity(),
                                 random_plan_options(random));
      plan(Exec(), to, from);
      CHECK(count_differences(to, [&](Coord<3> const& p, int c) {
              return box.contains(p - shift) ? label(p - shift, c) : 0;
            }) == 0);

      auto const back = lane_field<double>(from_lattice, components, from.parity());
      plan.reversed()(Exec(), back, to);
      CHECK(count_differences(back, [&](Coord<3> const& p, int c) {
              return box.contains(p) ? label(p, c) : 0;
            }) == 0);
    }
  }

  TEST_CASE("a box plan's tables do not grow with the volume") {
    auto const table_bytes = [](int extent) {
      Lattice<2> const rows(MPI_COMM_WORLD, {extent, extent}, {.ranks = {1, 0}});
      Lattice<2> const columns(MPI_COMM_WORLD, {extent, extent}, {.ranks = {0, 1}});
      return redistribution_plan(Exec(), columns, rows).table_bytes();
    };
    CHECK(table_bytes(1 << 20) == table_bytes(8));
  }

  TEST_CASE("listed sites are gathered, scattered and copied") {
    Random random(8);
    Coord<3> const extents{6, 4, 3};
    for (int trial = 0; trial < 12; ++trial) {
      Lattice<3> const lattice(MPI_COMM_WORLD, extents, random_boxes(random, extents, {1, 1, 0}));
      Field3 const field("field", lattice, 2, Parity::odd);
      assign_labels(field);
      auto all = walk<3>({{}, extents}, {1, 1, 0}, Parity::odd);
      std::vector<Coord<3>> mine;
      for (int i = 0; i < std::ssize(all); ++i) {
        if (trial % 2 == 0)
          std::swap(all[i], all[random.between(i, static_cast<int>(all.size()) - 1)]);
        if (random.between(0, world_size() - 1) == world_rank()) mine.push_back(all[i]);
      }
      auto const plan =
          gather_plan(Exec(), lattice, Parity::odd, mine, random_plan_options(random));
      Kokkos::View<double**> const buffer("buffer", mine.size(), 2);
      plan(Exec(), buffer, field);
      auto const host = on_host(buffer);
      for (std::size_t i = 0; i < mine.size(); ++i) CHECK(host(i, 1) == label(mine[i], 1));
      Field3 const scattered("scattered", lattice, 2, Parity::odd);
      plan.reversed()(Exec(), scattered, buffer);
      CHECK(has_labels(scattered));

      Field<double, 1> const line("line", Lattice<1>(MPI_COMM_WORLD, {9}), 2);
      std::vector<Coord<3>> sources;
      for (auto const& p : points_of(line)) sources.push_back(all[p[0] / 2]);
      auto const spread = site_plan(Exec(), line.lattice(), Parity::all, points_of(line), lattice,
                                    Parity::odd, sources);
      spread(Exec(), line, field);
      CHECK(count_differences(
                line, [&](Coord<1> const& p, int c) { return label(all[p[0] / 2], c); }) == 0);
      check_error(ErrorKind::usage, {"read twice"}, [&] { spread.reversed(); });
    }
  }

  TEST_CASE("runs move rows between buffers") {
    Communicator const comm(MPI_COMM_WORLD);
    int const next = (comm.rank() + 1) % comm.size();
    CopyPlan<Exec> const plan(Exec(), comm, 5, 4,
                              {{next, 1, 0, 3}, {comm.rank(), 0, 4, 1}, {0, 0, 0, 0}});
    Kokkos::View<char**> const from("from", 4, 1);
    Kokkos::View<char**> const to("to", 5, 1);
    auto const host = Kokkos::create_mirror_view(from);
    for (int row = 0; row < 4; ++row) host(row, 0) = static_cast<char>(10 * comm.rank() + row + 1);
    Kokkos::deep_copy(from, host);
    plan(Exec(), to, from);
    std::array<int, 5> const expected{10 * next + 2, 10 * next + 3, 10 * next + 4, 0,
                                      10 * comm.rank() + 1};
    for (int row = 0; row < 5; ++row) CHECK(on_host(to)(row, 0) == expected[row]);
  }

  TEST_CASE("replays overlap on another instance, and dropping a handle waits") {
    TwoLayouts const two;
    Exec const exec = another_instance();
    for (Transport const transport : {Transport::automatic, Transport::staged}) {
      auto const plan = redistribution_plan(exec, two.columns, two.rows, Parity::all, {transport});
      CHECK(plan.transport() != Transport::automatic);
      Field3 const from("from", two.rows, 3);
      Field3 const first("first", two.columns, 3);
      Field3 const second("second", two.columns, 3);
      for (int round = 0; round < 4; ++round) {
        {
          assign_labels(from, round);
          auto const dropped = plan.begin(exec, first, from);
          exec.fence();
          assign_labels(from, round + 10);
          plan.begin(exec, second, from).wait();
        }
        exec.fence();
        CHECK(has_labels(first, round));
        CHECK(has_labels(second, round + 10));
      }
    }
  }

  TEST_CASE("a repeated replay of many fields allocates and uploads nothing, in three kernels") {
    TwoLayouts const two;
    for (int const count : {1, 2, 40}) {
      std::vector<Field3> from;
      std::vector<Field3> to;
      for (int i = 0; i < count; ++i) {
        assign_labels(from.emplace_back("from", two.rows, 2), i);
        to.emplace_back("to", two.columns, 2);
      }
      auto const plan = redistribution_plan(Exec(), two.columns, two.rows, Parity::all);
      plan(Exec(), to, from);
      Events const events = observe([&] { plan(Exec(), to, from); });
      CHECK(events.allocations.empty());
      CHECK(events.copies == staging_copies(1));
      CHECK(events.kernels.size() == (world_size() == 1 ? 1 : 3));
      for (int i = 0; i < count; ++i) CHECK(has_labels(to[i], i));
      std::ranges::reverse(to);
      // Another instance takes over the plan's buffers.
      Kokkos::fence();
      plan(another_instance(), to, from);
      Kokkos::fence();
      for (int i = 0; i < count; ++i) CHECK(has_labels(to[i], i));
    }
  }

  TEST_CASE("long lines travel in place, whatever the other end does") {
    int const ranks = world_size();
    Coord<3> const dims{4096, 2 * ranks, 2 * ranks};
    Lattice<3> const by_z(MPI_COMM_WORLD, dims, {.ranks = {1, 1, ranks}});
    Lattice<3> const by_y(MPI_COMM_WORLD, dims, {.ranks = {1, ranks, 1}});
    for (int const count : {1, 3}) {
      auto const plan = redistribution_plan(Exec(), by_y, by_z, Parity::all,
                                            {.max_message_bytes = count == 1 ? 1 << 30 : 100000});
      std::vector<Field3> from;
      std::vector<Field3> to;
      std::vector<Field3> padded;
      for (int i = 0; i < count; ++i) {
        assign_labels(from.emplace_back("from", by_z, 2), i);
        to.emplace_back("to", by_y, 2);
        padded.emplace_back("padded", by_y, 2, Parity::all, Coord<3>{1, 0, 0});
      }
      Events const events = observe([&] { plan(Exec(), to, from); });
      bool const is_packed = ranks > 1 && !detail::CpuForms<Exec>;
      CHECK(events.kernels.size() == (is_packed ? 3 : 1));
      for (int i = 0; i < count; ++i) CHECK(has_labels(to[i], i));
      // After `begin` the source may change, so the odd ranks pack.
      if (world_rank() % 2 == 0) {
        plan(Exec(), padded, from);
      } else {
        auto pending = plan.begin(Exec(), padded, from);
        for (Field3 const& field : from) assign_labels(field, 9);
        pending.wait();
      }
      for (Field3 const& field : from) assign_labels(field, 9);
      plan.reversed()(Exec(), from, padded);
      for (int i = 0; i < count; ++i) CHECK((has_labels(padded[i], i) && has_labels(from[i], i)));
    }
  }

  TEST_CASE("windows of runs make up the whole, in both directions") {
    Communicator const comm(MPI_COMM_WORLD);
    // Runs of 1 to 5 rows from each rank in turn. No source row is read twice.
    constexpr std::int64_t rows = 45;
    std::vector<CopyRun> runs;
    for (std::int64_t row = 0; row < rows; row += runs.back().length) {
      auto const i = static_cast<int>(runs.size());
      int const length = 1 + i % 5;
      runs.push_back({i % comm.size(), (comm.rank() + 1) * rows - row - length, row, length});
    }
    detail::Plan<Exec> plan(Exec(), comm, detail::Route<CopyRun>{}, {});
    auto const reverse = plan.reversed();
    using Rows = Kokkos::View<std::int64_t**>;
    Rows const source("source", comm.size() * rows, 1);
    auto const host = Kokkos::create_mirror_view(source);
    for (int row = 0; row < comm.size() * rows; ++row)
      host(row, 0) = 1000 * (comm.rank() + 1) + row;
    Kokkos::deep_copy(source, host);
    for (std::int64_t const size : {1, 4, 7, 50}) {
      // Runs in any other order are searched instead of bisected.
      if (size == 7) std::ranges::reverse(runs);
      auto const route = detail::negotiate<CopyRun>(comm, {}, [&] { return runs; });
      CHECK(route.ascends == (size < 7));
      Rows const window("window", size, 1);
      Rows const back("back", comm.size() * rows, 1);
      std::vector<std::int64_t> seen;
      for (std::int64_t first = 0; first < rows; first += size) {
        plan.run(plan.idle_replay(Exec(), route, {first, size}, 8), window, source);
        reverse->run(reverse->idle_replay(Exec(), route, {first, size}, 8), back, window);
        auto const values = on_host(window);
        for (std::int64_t row = 0; row < size; ++row) seen.push_back(values(row, 0));
      }
      auto const returned = on_host(back);
      for (CopyRun const& run : runs) {
        for (std::int64_t i = 0; i < run.length; ++i) {
          CHECK(seen[run.destination + i] == 1000 * (run.peer + 1) + run.source + i);
          // Every rank wants the same of this one, but for a shift of the rows.
          std::int64_t const row = (run.source + i) % rows;
          for (int rank = 0; rank < comm.size(); ++rank) {
            CHECK(returned(rank * rows + row, 0) ==
                  (run.peer == comm.rank() ? host(rank * rows + row, 0) : 0));
          }
        }
      }
    }
  }

  TEST_CASE("redistribute keeps a bounded cache of plans") {
    Lattice<3> const home(MPI_COMM_WORLD, {4, 6, 2}, {.cached_plans = 2});
    Field3 const from("from", home, 1);
    assign_labels(from);
    Random random(9);
    for (int trial = 1; trial <= 5; ++trial) {
      Field3 const to(
          "to", Lattice<3>(MPI_COMM_WORLD, {4, 6, 2}, random_boxes<3>(random, {4, 6, 2}, {})), 1);
      redistribute(Exec(), to, from);
      CHECK(has_labels(to));
      CHECK(observe([&] { redistribute(Exec(), to, from); }).allocations.empty());
      CHECK(home.plan_cache().size() == std::min(trial, 2));
    }
  }

  TEST_CASE("wrong plans are refused on all ranks, and wrong operands where they are") {
    TwoLayouts const two;
    Communicator const& comm = two.rows.comm();
    auto const refused = [&](std::string const& part, std::vector<CopyRun> const& runs) {
      check_error(ErrorKind::usage, {part}, [&] {
        CopyPlan<Exec>(Exec(), comm, 4, 4, comm.is_root() ? runs : std::vector<CopyRun>());
      });
    };
    refused("no rank", {{comm.size(), 0, 0, 1}});
    refused("leave the source", {{comm.size() - 1, 3, 0, 2}});
    refused("leave the destination", {{0, 0, -1, 2}});
    refused("written twice", {{0, 0, 0, 2}, {0, 2, 1, 1}});
    check_error(ErrorKind::usage, {"leaves the lattice"},
                [&] { box_plan(Exec(), two.rows, {1, 0, 0}, two.rows, {{}, {8, 1, 1}}); });
    std::vector<Coord<3>> const outside(comm.is_root(), {8, 0, 0});
    check_error(ErrorKind::usage, {"8.0.0"},
                [&] { gather_plan(Exec(), two.rows, Parity::all, outside); });

    Lattice<3> const board(MPI_COMM_WORLD, {8, 12, 6}, {.checkerboard = {1, 1, 1}});
    auto const plan = redistribution_plan(Exec(), board, board, Parity::odd);
    Field3 const odd("odd", board, 1, Parity::odd);
    Field3 const even("even", board, 1, Parity::even);
    Field3 const wide("wide", board, 2, Parity::odd);
    check_local_error(ErrorKind::usage, {"parity"}, [&] { plan(Exec(), even, odd); });
    check_local_error(ErrorKind::usage, {"components"}, [&] { plan(Exec(), wide, odd); });
    check_local_error(ErrorKind::usage, {"rows"},
                      [&] { plan(Exec(), Kokkos::View<double**>("short", 1, 1), odd); });
  }
}

}  // namespace
}  // namespace latkit::test
