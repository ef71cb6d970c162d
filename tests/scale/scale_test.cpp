// What must hold on many ranks, and the limit on those that use the storage at once.
#include <latkit/latkit.hpp>
#include <thread>

#include "support/fields.hpp"
#include "support/sets.hpp"

namespace latkit::test {

namespace {

/// The most ranks that were inside a storage call at one time. All run on one machine, and so have
/// one clock. A read or write of data lasts long enough for calls to meet.
std::int64_t most_at_once(std::function<void(io::FaultyStorage<> const&)> const& operation) {
  auto const now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  detail::ListsByRank times;
  operation(io::FaultyStorage<>([&](io::StorageCall const& call) {
    times[0].push_back(now());
    if (call.bytes > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    times[0].push_back(now());
    return io::Fault::none;
  }));
  Communicator const comm(MPI_COMM_WORLD);
  std::multimap<std::int64_t, int> changes;
  for (auto const& [rank, list] : detail::exchange_lists(comm, times)) {
    for (std::size_t i = 0; i < list.size(); ++i) changes.emplace(list[i], i % 2 == 0 ? 1 : -1);
  }
  std::int64_t inside = 0;
  std::int64_t most = 0;
  for (auto const& change : changes) most = std::max(most, inside += change.second);
  return comm.all_reduce(most, MPI_MAX);
}

}  // namespace

TEST_SUITE_BEGIN("scale");

TEST_CASE("a set of 128 files loads, on boxes that cut its blocks too") {
  FormulaSet const set{{8, 8, 8, 16, 2}, {2, 2, 2, 2, 2}, {2, 4, 4, 4}, 7, 2, 9};
  tools::Scratch const scratch;
  save_formula(scratch / "set", set, options_for(set));
  CHECK(holds_formula(scratch / "set", set));
  Random random(3);
  BlockGrid<5> const grid(
      Lattice<5>(MPI_COMM_WORLD, set.dims, random_boxes(random, set.dims, s_last)), set.block);
  std::vector<Field<Complex, 5>> basis;
  while (basis.size() < 3) basis.emplace_back("basis", grid.fine(), 12, Parity::odd);
  std::vector<double> eigenvalues;
  io::load_cevec_into(Exec(), scratch / "set", grid, basis, decltype(basis)(), eigenvalues,
                      {.io_ranks = 3});
  CHECK(apply_formula(Action::compare, set, grid, basis) == 0);
}

TEST_CASE("fields move to random boxes, and halos reach past the next rank") {
  Coord<4> const dims{6, 8, 4, 10};
  Lattice<4> const even(MPI_COMM_WORLD, dims);
  Field<double, 4> const field("field", even, 2, Parity::all, {3, 1, 2, 4});
  assign_labels(field);
  Random random(5);
  Field<double, 4> const moved("moved", {MPI_COMM_WORLD, dims, random_boxes(random, dims, {})}, 2);
  redistribute(Exec(), moved, field);
  CHECK(has_labels(moved));

  exchange_halo(Exec(), field);
  auto const rows = on_host(field.view());
  std::int64_t wrong = 0;
  for (std::int64_t row = 0; row < field.rows().size(); ++row) {
    Coord<4> const far = field.rows().point(row) + dims;
    wrong += rows(row, 1) != label(far - far / dims * dims, 1);
  }
  CHECK(wrong == 0);
}

TEST_CASE("a shape of 2 x 2^17 misses no site") {
  Lattice<2> const lattice(MPI_COMM_WORLD, {2, 1 << 17});
  Field<double, 2> const in("in", lattice, 1, Parity::all, {0, 1});
  Field<double, 2> const out("out", lattice, 1);
  assign_labels(in);
  exchange_halo(Exec(), in);
  Stencil<double, 2>({{0, 1}}, {1}).apply(Exec(), out, in);
  CHECK(count_differences(out, [](Coord<2> const& at, int c) {
          return label(Coord<2>{at[0], (at[1] + 1) % (1 << 17)}, c);
        }) == 0);
}

TEST_CASE("io_ranks bounds the ranks that use the storage at once, and changes no byte") {
  using Watched = io::FaultyStorage<>;
  tools::Scratch const scratch;
  Lattice<4> const lattice(MPI_COMM_WORLD, {4, 4, 4, 4});
  GaugeField<> const links("links", lattice);
  GaugeField<> const read("read", lattice);
  set_random_links(Exec(), links, 1);
  auto system = tools::make_system(small_set, lattice_for(small_set));
  auto const use_all_formats = [&](std::string const& folder, int limit, Watched const& storage) {
    auto const check_read = [&] {
      CHECK(fingerprint(read) == fingerprint(links));
      set_unit_links(Exec(), read);
    };
    io::save_cevec(Exec(), folder + "/set", system,
                   {.layout = small_set.layout, .sync = false, .io_ranks = limit}, storage);
    io::load_cevec_into(Exec(), folder + "/set", system, {.io_ranks = limit}, storage);
    io::save_gauge(Exec(), folder + "/u", links, {.sync = false, .io_ranks = limit}, storage);
    io::load_gauge(Exec(), folder + "/u", read, {.io_ranks = limit}, storage);
    check_read();
    io::save_npy(Exec(), folder + "/u.npy", links, {.sync = false, .io_ranks = limit}, storage);
    io::load_npy(Exec(), folder + "/u.npy", read, {.io_ranks = limit}, storage);
    check_read();
    io::FieldWriter(MPI_COMM_WORLD, folder + "/fields",
                    {.layout = {{2, 1, 2, 2}}, .sync = false, .io_ranks = limit}, storage)
        .write("u", links);
    io::FieldReader(MPI_COMM_WORLD, folder + "/fields", {.io_ranks = limit}, storage)
        .read("u", read);
    check_read();
  };
  // Without a limit the calls do meet, so this test can see them.
  CHECK(most_at_once([&](Watched const& storage) {
          use_all_formats(scratch / "all", 0, storage);
        }) >= std::min(2, world_size()));
  for (int const limit : {1, 3}) {
    std::string const folder = scratch / std::to_string(limit);
    CHECK(most_at_once([&](Watched const& storage) { use_all_formats(folder, limit, storage); }) <=
          limit);
    CHECK((snapshot(folder) == snapshot(scratch / "all")));
  }
  check_error(ErrorKind::usage, {"io_ranks"},
              [&] { io::load_npy(Exec(), scratch / "1/u.npy", read, {.io_ranks = -1}); });
  check_error(ErrorKind::usage, {"io_ranks"},
              [&] { io::FieldReader(MPI_COMM_WORLD, scratch / "1/fields", {.io_ranks = -1}); });
  check_error(ErrorKind::usage, {"io_ranks", "background"}, [&] {
    io::save_cevec_async(Exec(), scratch / "never", system, {.io_ranks = 1}).wait();
  });
}

TEST_SUITE_END();

}  // namespace latkit::test
