// What plans, loads and saves cost each rank, counted on 512 and on 4096 simulated ranks with two
// files for each. A rank's share of the lattice is the same in both, so nothing may grow but the
// lists that have an entry for each file.
#include <common/formula.hpp>
#include <cstdio>
#include <latkit/io/fields/detail/shares.hpp>
#include <latkit/latkit.hpp>

#include "simulated_mpi.hpp"

#ifndef LATKIT_DEVICE_PASS
// NOLINTBEGIN(misc-definitions-in-headers): lint includes this file in another
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (simulation::world.counting) {
    simulation::world.me().counts.allocated_bytes += static_cast<std::int64_t>(bytes);
  }
  if (void* const memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
// NOLINTEND(misc-definitions-in-headers)
#endif

namespace latkit::counting {

using Exec = Kokkos::DefaultExecutionSpace;
using simulation::Counts;
using simulation::world;

struct Step {
  /// The most of any rank but rank 0, which also reads and writes the metadata.
  Counts most;
  /// How many bytes it may allocate or reduce for each file of the set.
  std::int64_t for_each_file = 0;
};

struct Job {
  std::map<std::string, Step> steps;
  std::int64_t wrong = 0;
  io::MemoryStorage storage;

  void count(std::string const& name, std::int64_t for_each_file,
             std::function<void()> const& work) {
    Step& step = steps[name];
    step.for_each_file = for_each_file;
    world.me().counts = {};
    work();
    for (auto const field : {&Counts::messages, &Counts::message_bytes, &Counts::collectives,
                             &Counts::collective_bytes, &Counts::allocated_bytes}) {
      if (world.current > 0)
        step.most.*field = std::max(step.most.*field, world.me().counts.*field);
    }
  }

  void run(Coord<4> const& grid) {
    plan(grid * Coord<4>::filled(8), grid, "");
    // 65536 times the volume must change nothing at all.
    plan(grid * Coord<4>::filled(128), grid, ", huge boxes");

    Coord<4> const layout = grid * Coord<4>{1, 1, 1, 2};
    tools::FormulaSet const set{
        {2 * grid[0], 2 * grid[1], 2 * grid[2], 4 * grid[3], 1}, {2, 2, 2, 2, 1}, layout, 2, 2, 3};
    auto const lattice = [&](Coord<4> const& ranks) {
      return Lattice<5>(
          MPI_COMM_WORLD, set.dims,
          {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {ranks[0], ranks[1], ranks[2], ranks[3], 1}});
    };
    auto const system = tools::make_system(set, lattice(grid));
    count("save eigenvectors", 8, [&] {
      io::save_cevec(Exec(), "set", system, {.layout = layout, .buffer_bytes = 4096}, storage);
    });
    Lattice<5> const other = lattice(Coord<4>{grid[0] / 2, grid[1], grid[2], 2 * grid[3]});
    std::optional<io::CevecSystem<>> loaded;
    count("load eigenvectors", 20, [&] {
      loaded = io::load_cevec(Exec(), "set", other,
                              {.verify = io::Verify::crc, .buffer_bytes = 4096, .io_ranks = 64},
                              storage);
    });
    wrong += tools::apply_formula(tools::Action::compare, set, *loaded);

    Lattice<4> const space(MPI_COMM_WORLD, grid * Coord<4>{2, 2, 2, 4}, {.ranks = grid});
    count("field set plan", 24, [&] {
      using namespace detail::fieldset;
      PartGrid const parts{"fields", grid * Coord<4>{2, 1, 1, 1}};
      find_shares(space.comm(), parts, choose_owners(space.comm(), parts, space, 2), {space});
    });
  }

  void plan(Coord<4> const& dims, Coord<4> const& grid, std::string const& suffix) {
    Lattice<4> const from(MPI_COMM_WORLD, dims, {.ranks = grid});
    Lattice<4> const to(MPI_COMM_WORLD, dims,
                        {.ranks = Coord<4>{grid[0] / 2, grid[1], grid[2], 2 * grid[3]}});
    count("halo plan" + suffix, 0,
          [&] { HaloPlan const halo(Exec(), from, Parity::all, {2, 2, 2, 2}); });
    count("shift plan" + suffix, 0, [&] { ShiftPlan const shift(Exec(), from, 3, 1); });
    count("redistribution plan" + suffix, 0, [&] { redistribution_plan(Exec(), to, from); });
  }
};

bool run_and_compare() {
  // With four ranks or more along each axis, a rank has as many neighbours in both.
  Job small;
  Job large;
  simulation::run(512, [&] { small.run({4, 4, 4, 8}); });
  simulation::run(4096, [&] { large.run({8, 8, 8, 8}); });
  bool good = small.wrong + large.wrong == 0;
  std::printf("%-32s %6s %9s %9s %12s %9s %10s\n", "", "ranks", "messages", "bytes", "collectives",
              "bytes", "allocated");
  for (auto const& [name, step] : large.steps) {
    // Each step is held against the smallest job.
    Counts const& a = small.steps[name.substr(0, name.find(','))].most;
    Counts const& b = step.most;
    std::int64_t const room = step.for_each_file * (8192 - 1024);
    // A decomposition keeps the cuts of each axis.
    constexpr std::int64_t longer_cuts = 256;
    bool const holds = b.collectives > 0 && b.messages <= a.messages &&
                       b.message_bytes <= a.message_bytes && b.collectives <= a.collectives &&
                       b.collective_bytes <= a.collective_bytes + room &&
                       b.allocated_bytes <= a.allocated_bytes + room + longer_cuts;
    for (Counts const* const c : {&a, &b}) {
      std::printf("%-32s %6d %9ld %9ld %12ld %9ld %10ld%s\n", name.c_str(), c == &a ? 512 : 4096,
                  c->messages, c->message_bytes, c->collectives, c->collective_bytes,
                  c->allocated_bytes, holds ? "" : "  GROWS");
    }
    good &= holds;
  }
  return good;
}

}  // namespace latkit::counting

int main() {
  Kokkos::ScopeGuard const guard(Kokkos::InitializationSettings().set_num_threads(1));
  return latkit::counting::run_and_compare() ? 0 : 1;
}
