#include <latkit/core/detail/memory.hpp>
#include <latkit/core/detail/tiling.hpp>
#include <latkit/core/detail/workers.hpp>

#include "support/checks.hpp"

namespace latkit::test {
namespace {

TEST_SUITE("core") {
  TEST_CASE("an error on one rank is the same error on all") {
    Communicator const comm(MPI_COMM_WORLD);
    check_error(ErrorKind::corrupt, {"some/file: the cause"}, [&] {
      comm.collectively([&] {
        if (comm.rank() == comm.size() - 1)
          throw Error(ErrorKind::corrupt, "some/file", "the cause");
      });
    });
    check_error(ErrorKind::memory, {"memory"},
                [&] { comm.on_root([] { throw std::bad_alloc(); }); });
    std::vector<Error> const mine(comm.rank(),
                                  Error(ErrorKind::io, detail::concat(comm.rank()), "x"));
    auto const all = comm.all_gather(mine);
    CHECK(std::ssize(all) == comm.size() * (comm.size() - 1) / 2);
    CHECK(std::ranges::is_sorted(all, {}, &Error::path));
  }

  TEST_CASE("an impossible allocation is a memory error") {
    using View = Kokkos::View<double**, Kokkos::HostSpace>;
    check_local_error(ErrorKind::memory, {"huge"},
                      [] { detail::allocate<View>("huge", 1L << 40, 1L << 40); });
    check_local_error(ErrorKind::memory, {"huge"},
                      [] { detail::allocate<View>("huge", 1L << 28, 1L << 28); });
  }

  TEST_CASE("tiles are consecutive runs of their box") {
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
      Box<3> const box{{1, -2, 3},
                       {random.between(0, 5), random.between(1, 5), random.between(1, 5)}};
      int const limit = random.between(1, 40);
      detail::Tiling<3> const tiles(box, limit);
      std::int64_t next = 0;
      for (std::int64_t i = 0; i <= tiles.size(); ++i) {
        CHECK(tiles[i].volume() <= std::min<std::int64_t>(limit, tiles.max_volume()));
        for (std::int64_t k = 0; k < tiles[i].volume(); ++k)
          CHECK(box.index(tiles[i].point(k)) == next++);
      }
      CHECK(next == box.volume());
    }
  }

  TEST_CASE("workers take each item once and pass on exceptions") {
    detail::HostWorkers const workers{Exec()};
    detail::WorkQueue queue(1001, workers.count());
    std::vector<std::atomic<int>> taken(1001);
    workers.run("test", workers.count(), [&](int worker) {
      while (auto const item = queue.take(worker)) ++taken[*item];
    });
    CHECK(std::ranges::all_of(taken, [](auto const& count) { return count == 1; }));
    check_local_error(ErrorKind::io, {"worker"}, [&] {
      workers.run("test", workers.count(), [&](int worker) {
        if (worker == workers.count() - 1) throw Error(ErrorKind::io, "", "a worker failed");
      });
    });
  }
}

}  // namespace
}  // namespace latkit::test
