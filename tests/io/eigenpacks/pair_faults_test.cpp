// A fault at every storage call of a save of Hadrons' two packs, and of their load.
#include <latkit/io/storage/faulty.hpp>

#include "support/eigenpacks.hpp"
#include "support/sets.hpp"

namespace latkit::test {
namespace {

using FaultyPacks = io::FaultyStorage<>;

struct TwoGenerations {
  tools::Scratch scratch;
  bool as_folders;
  std::string stem = scratch / "set.7";
  Random random{3};
  Lattice<5> lattice{MPI_COMM_WORLD, {2, 2, 2, 4, 1}, {.checkerboard = s_last}};
  BlockGrid<5> grid{lattice, {2, 2, 2, 2, 1}};
  std::array<io::CevecSystem<>, 2> systems{make(), make()};
  std::array<std::vector<Dense>, 2> modes{plain_modes(systems[0]), plain_modes(systems[1])};

  explicit TwoGenerations(bool folders) : as_folders(folders) {}

  io::CevecSystem<> make() { return random_system<Complex>(random, grid, {Parity::odd, 3, 1, 1}); }

  void save(int generation, FaultyPacks const& storage = FaultyPacks()) const {
    io::save_eigenvectors(Exec(), stem, systems[generation],
                          {.format = io::EigenFormat::hadrons_lc, .file_per_vector = as_folders},
                          storage);
  }

  /// Which of the two a load gives, or -1 for neither.
  int loaded(FaultyPacks const& storage = FaultyPacks()) const {
    auto const found = io::load_eigenvectors(Exec(), stem, lattice, {}, storage);
    for (int generation = 0; generation < 2; ++generation) {
      if (largest_distance(plain_modes(found), modes[generation]) < 1e-6) return generation;
    }
    return -1;
  }

  /// Without the drafts, as another program sees them.
  std::map<std::string, std::string> packs() const {
    auto files = snapshot(scratch.path());
    std::erase_if(
        files, [](auto const& file) { return file.first.find(".latkit-") != std::string::npos; });
    return files;
  }
};

/// Calls `attempt` with each fault at each of the calls that `counter` has seen, on two ranks.
void for_each_pack_fault(FaultyPacks const& counter, std::vector<io::Fault> const& faults,
                         std::function<void(FaultyPacks const&)> const& attempt) {
  for (int const victim : std::set{0, world_size() - 1}) {
    std::int64_t calls = counter.calls();
    Communicator(MPI_COMM_WORLD).broadcast(calls, victim);
    for (std::int64_t call = 0; call < calls; ++call) {
      for (io::Fault const fault : faults) {
        INFO("fault " << static_cast<int>(fault) << " at call " << call << " of rank " << victim);
        attempt(FaultyPacks::at_call(world_rank() == victim ? call : -1, fault));
      }
    }
  }
}

/// The message, which must be the same on all ranks, or nothing.
std::string failure_of(std::function<void()> const& call) {
  auto const error = detail::error_of(call);
  std::string const mine = error ? error->what() : "";
  std::string first = mine;
  Communicator(MPI_COMM_WORLD).broadcast(first);
  CHECK(mine == first);
  return first;
}

}  // namespace

TEST_SUITE_BEGIN("eigenpacks-faults");

TEST_CASE("a save of two packs that stops anywhere leaves the old pair or the new one") {
  for (bool const as_folders : {false, true}) {
    TwoGenerations const sets(as_folders);
    sets.save(0);
    auto const old_packs = sets.packs();
    FaultyPacks const counter;
    sets.save(1, counter);
    auto const new_packs = sets.packs();
    int half_way = 0;
    sets.save(0);
    for_each_pack_fault(counter, {io::Fault::error, io::Fault::crash},
                        [&](FaultyPacks const& storage) {
                          std::string const message = failure_of([&] { sets.save(1, storage); });
                          INFO(message);
                          auto const now = sets.packs();
                          auto const is_part_of = [&](auto const& whole) {
                            return std::ranges::includes(whole, now);
                          };
                          CHECK((is_part_of(old_packs) || is_part_of(new_packs)));
                          if (message.empty()) CHECK((now == new_packs));
                          if (now != old_packs) CHECK(sets.loaded() == 1);
                          half_way += now != old_packs && now != new_packs ? 1 : 0;
                          // The next save clears up after it.
                          if (snapshot(sets.scratch.path()) != old_packs) sets.save(0);
                          CHECK((snapshot(sets.scratch.path()) == old_packs));
                        });
    CHECK(half_way > 0);
  }
}

TEST_CASE("a pair of packs is replaced on each mimic of a cluster") {
  using enum io::ClusterMode;
  for (auto const mode : {local_locks, no_locks, page_write_back, stale_names, try_again}) {
    INFO("mode " << static_cast<int>(mode));
    TwoGenerations const sets(mode == no_locks);
    sets.save(0);
    sets.save(1, FaultyPacks::on_cluster(mode));
    CHECK(sets.loaded(FaultyPacks::on_cluster(mode)) == 1);
    CHECK((snapshot(sets.scratch.path()) == sets.packs()));
  }
}

TEST_CASE("a load of two packs that meets a fault fails on all ranks, or is right") {
  TwoGenerations const sets(false);
  sets.save(1);
  FaultyPacks const counter;
  CHECK(sets.loaded(counter) == 1);
  int failures = 0;
  for_each_pack_fault(counter, {io::Fault::error, io::Fault::partial, io::Fault::bit_flip},
                      [&](FaultyPacks const& storage) {
                        failures +=
                            failure_of([&] { CHECK(sets.loaded(storage) == 1); }).empty() ? 0 : 1;
                      });
  CHECK(failures > 0);
}

TEST_SUITE_END();

}  // namespace latkit::test
