// Kernel chains and the tuner. Variants that must lose sleep, so no test depends on speed.
#include <common/scratch.hpp>
#include <latkit/io/detail/tuning_text.hpp>
#include <latkit/io/storage/faulty.hpp>
#include <latkit/io/tuning_file.hpp>
#include <latkit/stencil/chain.hpp>
#include <latkit/stencil/for_each_site.hpp>
#include <latkit/stencil/tune_lattice.hpp>
#include <latkit/stencil/tune_launch.hpp>
#include <limits>
#include <thread>

#include "support/events.hpp"
#include "support/stencils.hpp"

namespace latkit::test {
namespace {

using Plane = Field<double, 4>;

struct DifferenceStage {
  int ahead;
  int behind;
  double keep = 0;

  KOKKOS_FUNCTION void operator()(Site<double, 4> to, Neighbours<double, 4> from) const {
    to[0] = from.along(ahead, 1)[0] - 2 * from.along(behind, -1)[0] + keep * to[0];
  }
};

void dawdle() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

/// Only the last rank is slow, and all must hear of it.
std::vector<Variant> variants_won_by(std::size_t winner, int& runs) {
  std::vector<Variant> variants;
  for (std::string const name : {"plain", "tiled #2 = 50% \xC3\xA9\n", " unrolled  x4"}) {
    bool const slow = variants.size() != winner && world_rank() == world_size() - 1;
    variants.push_back({name, [slow, &runs] {
                          ++runs;
                          if (slow) dawdle();
                        }});
  }
  return variants;
}

TunerOptions hasty(std::shared_ptr<TuningCache const> cache = {}) {
  return {.cache = std::move(cache), .race = {.rounds = 3, .seconds = 0}};
}

TunerOptions hasty_within(double max_seconds, std::shared_ptr<TuningCache const> cache = {}) {
  TunerOptions options = hasty(std::move(cache));
  options.max_seconds = max_seconds;
  return options;
}

/// A bound that is over before the first run is.
constexpr double one_instant = 1e-12;

}  // namespace

TEST_SUITE("tuning") {
  TEST_CASE("a chain gives the same for every blocking, and tuning keeps the data") {
    for (unsigned seed = 0; seed < 6; ++seed) {
      INFO("seed " << seed);
      Random random(seed);
      Coord<4> const extents{random.between(16, 20), random.between(16, 18), random.between(1, 5),
                             random.between(1, 7)};
      LatticeOptions<4> options{.ranks = {1, 1, 1, 1}, .periodic = {}};
      options.ranks[2 + seed % 2] = world_size();
      Lattice<4> const lattice(MPI_COMM_WORLD, extents, options);
      Plane const in("in", lattice, 1, Parity::all, {0, 0, 1, 1});
      Plane const out("out", lattice, 1);
      // Ghosts by the formula too, which spares an exchange.
      auto const host = Kokkos::create_mirror_view(in.view());
      for (std::int64_t row = 0; row < in.rows().size(); ++row) {
        host(row, 0) = noise<double>(in.rows().point(row), 0, 1);
      }
      Kokkos::deep_copy(in.view(), host);

      Chain chain(Exec(), lattice, 2);
      auto const middle = chain.scratch<double>("middle", 2, {1, 1, 0, 0});
      std::int64_t slices = 0;
      chain.add("outer axes", [&](Exec const& exec, ChainBlock<4> const& block) {
        for_each_site(exec, DifferenceStage{2, 3}, block[middle].component(1),
                      around(in, {0, 0, 1, 1}));
      });
      chain.add_on_whole_slices("inner axes", [&](Exec const& exec, ChainBlock<4> const& block) {
        slices += block.slices();
        CHECK(block.box().volume() == block.slices() * extents[0] * extents[1]);
        for_each_site(exec, DifferenceStage{0, 1, 1}, block[out],
                      around(block[middle].component(1), {1, 1, 0, 0}));
      });
      auto const first = [&](Coord<4> const& at) {
        if (at[0] >= extents[0] || at[1] < 0) return 0.0;
        return noise<double>(at + Coord<4>{0, 0, 1, 0}, 0, 1) -
               2 * noise<double>(at - Coord<4>{0, 0, 0, 1}, 0, 1);
      };
      int runs = 0;
      auto const is_right = [&] {
        return count_differences(out, [&](Coord<4> const& at, int) {
                 return runs * (first(at + Coord<4>{1}) - 2 * first(at - Coord<4>{0, 1}));
               }) == 0;
      };
      std::int64_t const own = lattice.local_box().volume() / (extents[0] * extents[1]);
      for (int const blocks : {1, 2, 5, 1000}) {
        chain.set_blocks(blocks);
        chain.run();
        CHECK(slices == ++runs * own);
        CHECK(is_right());
        if (blocks == 1) CHECK(chain.blocks() == std::min<std::int64_t>(1, own));
      }
      CHECK(chain.blocks() == own);
      CHECK(observe([&] { chain.run(); }).allocations.empty());
      ++runs;
      if (seed > 1) continue;
      Tuner tuner(Exec(), MPI_COMM_WORLD, hasty());
      Choice const choice = chain.tune(tuner, "test", {out});
      CHECK(choice.name == detail::concat(chain.block_slices(), " slices"));
      CHECK(tuner.notices().empty());
      CHECK(is_right());
    }
  }

  TEST_CASE("a chain refuses what it cannot do") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {8, 4, 2, 2}, {.ranks = {0, 1, 1, 1}});
    Chain chain(Exec(), lattice, 2);
    auto const foreign = Chain(Exec(), lattice, 2).scratch<double>("foreign");
    Chain<4>::Stage const stage = [&](Exec const&, ChainBlock<4> const& block) { block[foreign]; };
    if (world_size() > 1) {
      check_error(ErrorKind::usage, {"\"fft\" needs whole slices", "cut axis 0"},
                  [&] { chain.add_on_whole_slices("fft", stage); });
    }
    check_error(ErrorKind::usage, {"ghosts only on inner axes"},
                [&] { chain.scratch<double>("wide", 1, {0, 0, 1, 0}); });
    check_error(ErrorKind::usage, {"inner_axes"}, [&] { Chain(Exec(), lattice, 5); });
    check_error(ErrorKind::usage, {"at least one block"}, [&] { chain.set_blocks(0); });
    check_error(ErrorKind::usage, {"does not belong"}, [&] { chain.add("use", stage).run(); });
  }

  TEST_CASE("the fastest variant wins, unless it is wrong or fails") {
    Kokkos::View<double*> const data("data", 100);
    Kokkos::deep_copy(data, 3.0);
    bool saw_changes = false;
    auto const writing = [&](double value, bool slow) {
      return [&, value, slow] {
        saw_changes |= on_host(data)(7) != 3.0;
        Kokkos::deep_copy(data, value);
        if (slow) dawdle();
      };
    };
    bool const last = world_rank() == world_size() - 1;
    Variant const failing{"fails", [&] {
                            Kokkos::deep_copy(data, -1.0);
                            if (last) throw std::runtime_error("tile too large");
                          }};
    Tuner tuner(Exec(), MPI_COMM_WORLD, {.race = {.rounds = 2, .seconds = 0}});
    std::vector<Variant> const variants{
        {"reference", [&] { writing(1, true)(), dawdle(), dawdle(); }},
        {"wrong", writing(last ? 1.001 : 1, false)},
        {"nan", writing(std::nan(""), false)},
        failing,
        {"rounds otherwise", writing(1 + 1e-14, true)}};
    CHECK(tuner.choose("job", variants, {data}).name == "rounds otherwise");
    CHECK(mentions(tuner.notices(), "\"wrong\" is left out: its output differs"));
    CHECK(mentions(tuner.notices(), "\"nan\" is left out"));
    CHECK(mentions(tuner.notices(), "\"fails\" is left out: tile too large"));
    CHECK(tuner.choose("job", variants, {data}).source == Choice::Source::cached);
    check_error(ErrorKind::io, {"tile too large"},
                [&] { tuner.choose("other job", {failing, variants[0]}, {data}); });
    CHECK(!saw_changes);
    CHECK(on_host(data)(99) == 3.0);
    check_error(ErrorKind::usage, {"a name of its own"},
                [&] { tuner.choose("job", {failing, failing}, {}); });
    if (world_size() > 1) {
      check_error(ErrorKind::usage, {"disagree"},
                  [&] { tuner.choose(last ? "a" : "b", variants, {}); });
    }
  }

  TEST_CASE("results persist, and a stale or damaged cache is ignored with a notice") {
    tools::Scratch const scratch;
    std::string const path = scratch / "deep/latkit.tune";
    std::string const problem = "rhs # 100%\r\nproblem = other";
    // Only rank 0's cache counts, so ranks cannot disagree about what is in it.
    auto const cache = io::tuning_file(world_rank() == 0 ? path : scratch / "elsewhere");
    int runs = 0;
    auto const choose = [&](std::size_t winner, std::string const& notice, Choice::Source source) {
      INFO(notice);
      Tuner tuner(Exec(), MPI_COMM_WORLD, hasty(cache));
      runs = 0;
      Choice const choice = tuner.choose(problem, variants_won_by(winner, runs), {});
      CHECK(choice.source == source);
      CHECK((runs == 0) == (source == Choice::Source::cached));
      CHECK((notice.empty() ? tuner.notices().empty() : mentions(tuner.notices(), notice)));
      return choice.index;
    };
    CHECK(choose(1, "", Choice::Source::measured) == 1);
    CHECK(choose(2, "", Choice::Source::cached) == 1);
    std::string const good = read_all(path);
    auto const put = [&](std::string const& text) { on_root([&] { write_all(path, text); }); };

    Tuner off(Exec(), MPI_COMM_WORLD, {.cache = cache, .measure = false});
    CHECK(off.choose(problem, variants_won_by(2, runs), {}).index == 1);
    CHECK(off.choose("new", variants_won_by(2, runs), {}).source == Choice::Source::untuned);
    CHECK(read_all(path) == good);

    put("\xEF\xBB\xBF" +
        replaced(replaced(good, "\nchoice = ", "\n\n  CHOICE\t=  "), "\n", " \r\n"));
    CHECK(choose(2, "", Choice::Source::cached) == 1);
    put(replaced(good, "version = ", "version = 9"));
    CHECK(choose(2, "another version", Choice::Source::measured) == 2);
    CHECK(read_all(path).find("version = 9") != std::string::npos);
    put(replaced(good, "hardware = ", "hardware = H100 "));
    CHECK(choose(0, "other hardware", Choice::Source::measured) == 0);
    put(replaced(good, "choice = ", "choice = gone "));
    CHECK(choose(0, "other variants", Choice::Source::measured) == 0);
    std::string const cut = good.substr(0, good.find("seconds") - 4);
    put(cut);
    CHECK(choose(2, path + ": damaged entries are ignored; line ", Choice::Source::measured) == 2);
    CHECK(read_all(path + ".damaged") == cut);
    CHECK(choose(0, "", Choice::Source::cached) == 2);
    CHECK(!std::filesystem::exists(scratch / "elsewhere"));

    std::string const before = read_all(path);
    io::FaultyStorage<> const full([](io::StorageCall const& call) {
      return call.operation == io::StorageOperation::write ? io::Fault::disk_full : io::Fault::none;
    });
    Tuner unlucky(Exec(), MPI_COMM_WORLD, hasty(io::tuning_file(path, full)));
    CHECK(unlucky.choose("new", variants_won_by(1, runs), {}).index == 1);
    CHECK(mentions(unlucky.notices(), "No space left"));
    CHECK(read_all(path) == before);
  }

  TEST_CASE("a tuning that runs out of time is remembered, but not stored") {
    tools::Scratch const scratch;
    auto const cache = io::tuning_file(scratch / "latkit.tune");
    int runs = 0;
    auto const variants = variants_won_by(2, runs);
    Tuner rushed(Exec(), MPI_COMM_WORLD, hasty_within(one_instant, cache));
    Choice const first = rushed.choose("job", variants, {});
    CHECK(runs == 1);
    CHECK(first.index == 0);
    CHECK(first.source == Choice::Source::measured);
    CHECK(first.seconds > 0);
    CHECK(mentions(rushed.notices(), "job: max_seconds cut the tuning short; \"plain\""));
    CHECK(rushed.choose("job", variants, {}).source == Choice::Source::cached);
    CHECK(runs == 1);

    Tuner patient(Exec(), MPI_COMM_WORLD, hasty_within(3600, cache));
    Choice const second = patient.choose("job", variants, {});
    CHECK(second.index == 2);
    CHECK(second.source == Choice::Source::measured);
    CHECK(patient.notices().empty());

    runs = 0;
    Tuner later(Exec(), MPI_COMM_WORLD, hasty_within(one_instant, cache));
    CHECK(later.choose("job", variants, {}).index == 2);
    CHECK(runs == 0);
  }

  TEST_CASE("when one rank uses up the time, all stop there with the best right variant so far") {
    constexpr std::chrono::duration<double> bound(0.5);
    // The reference runs twice and the others once; in the rounds, the wrong one is gone.
    std::vector<int> const whole_order{0, 0, 1, 2, 3, 0, 1, 3};
    for (std::size_t const last_run : {4, 6}) {
      INFO("run " << last_run << " lasts as long as the bound");
      Kokkos::View<double*> const data("data", 10);
      std::vector<int> order;
      auto const variant = [&](int index, double output, int dawdles) {
        return Variant{std::to_string(index), [&, index, output, dawdles] {
                         order.push_back(index);
                         Kokkos::deep_copy(data, output);
                         if (world_rank() != world_size() - 1) return;
                         for (int i = 0; i < dawdles; ++i) dawdle();
                         if (order.size() == last_run) std::this_thread::sleep_for(bound);
                       }};
      };
      Tuner tuner(Exec(), MPI_COMM_WORLD, hasty_within(bound.count()));
      Choice const choice = tuner.choose(
          "job", {variant(0, 1, 4), variant(1, 1, 0), variant(2, -1, 0), variant(3, 1, 4)}, {data});
      // A busy machine may run out of time sooner, but none may go on.
      CHECK(order.size() <= last_run);
      CHECK(std::ranges::mismatch(order, whole_order).in1 == order.end());
      auto const runs = static_cast<std::int64_t>(order.size());
      CHECK(tuner.comm().all_reduce(runs, MPI_MAX) == runs);
      CHECK(choice.name == (runs > 2 ? "1" : "0"));
      CHECK(mentions(tuner.notices(), "cut the tuning short"));
      CHECK(on_host(data)(9) == 0);
    }
  }

  TEST_CASE("chains, launches and lattices keep to the tuner's time") {
    Tuner tuner(Exec(), MPI_COMM_WORLD, hasty_within(one_instant));
    constexpr int runs_on_gpus = detail::CpuForms<Exec> ? 0 : 1;
    Lattice<4> const lattice(MPI_COMM_WORLD, {16, 16, 8, 12}, {.ranks = {1, 1, 1, 0}});
    Chain chain(Exec(), lattice, 2);
    std::int64_t sites = 0;
    chain.add("count",
              [&](Exec const&, ChainBlock<4> const& block) { sites += block.box().volume(); });
    Choice const blocking = chain.tune(tuner, "chain", {});
    CHECK(sites == (1 - runs_on_gpus) * lattice.local_box().volume());
    CHECK(blocking.name == detail::concat(chain.block_slices(), " slices"));

    int launches = 0;
    auto const launch = [&](LaunchShape const&) { ++launches; };
    CHECK(tune_launch(Exec(), tuner, "launch", launch, {}) == LaunchShape{});
    CHECK(launches == runs_on_gpus);

    int lattices = 0;
    auto const chosen = tune_lattice<4>(tuner, "step", {12, 12, 12, 12}, {}, [&](auto const&) {
      ++lattices;
      return [] {};
    });
    CHECK(lattices == (world_size() > 1 ? 1 : 0));
    CHECK(chosen == Lattice<4>(MPI_COMM_WORLD, {12, 12, 12, 12}));
  }

  TEST_CASE("a bound on the tuner's time must be positive, and the same on all ranks") {
    for (double const bad : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
      check_error(ErrorKind::usage, {"max_seconds must be positive"},
                  [&] { Tuner(Exec(), MPI_COMM_WORLD, hasty_within(bad)); });
    }
    if (world_size() == 1) return;
    for (TunerOptions const& other : {hasty(), hasty_within(2)}) {
      check_error(ErrorKind::usage, {"disagree about the tuner's options"}, [&] {
        Tuner(Exec(), MPI_COMM_WORLD, world_rank() == 0 ? hasty_within(1) : other);
      });
    }
  }

  TEST_CASE("the version that keys the cache is the build's") {
    CHECK(std::string(version) == LATKIT_VERSION);
  }

  TEST_CASE("the golden cache reads, and no damage to it throws") {
    std::string const text = read_all(LATKIT_GOLDEN "/tuning-v1.txt");
    auto const parsed = detail::parse_tuning_text(text);
    CHECK(parsed.damage.empty());
    CHECK(parsed.entries.size() == 2);
    CHECK(parsed.entries.at(1).choice == "tiled #2");
    CHECK(parsed.entries.at(1).seconds == 0.0125);
    CHECK(detail::format_tuning_text(parsed.entries) == text);
    Random random(1);
    for (std::size_t at = 0; at < text.size(); ++at) {
      for (auto const& entry : detail::parse_tuning_text(text.substr(0, at)).entries) {
        CHECK((entry.choice == "64 slices" || entry.choice == "tiled #2"));
      }
      std::string changed = text;
      changed[at] = static_cast<char>(random.bits());
      CHECK(detail::parse_tuning_text(changed).entries.size() <= 2);
    }
  }

  TEST_CASE("the rank grid with the fastest step wins") {
    Tuner tuner(Exec(), MPI_COMM_WORLD, hasty());
    Coord<4> const wanted{world_size(), 1, 1, 1};
    auto const alive = std::make_shared<int>();
    auto const lattice = tune_lattice<4>(tuner, "step", {4, 12, 1, 12}, {.ranks = {0, 1, 0, 0}},
                                         [&](Lattice<4> const& trial) {
                                           CHECK(alive.use_count() == 1);
                                           CHECK(trial.rank_grid()[1] * trial.rank_grid()[2] == 1);
                                           return [slow = trial.rank_grid() != wanted, alive] {
                                             if (slow) dawdle();
                                           };
                                         });
    CHECK(lattice.rank_grid() == wanted);
    CHECK(detail::rank_grids<4>({8, 8, 8, 8}, {}, 8, 100).size() == 20);
    CHECK(detail::rank_grids<4>({64, 64, 64, 128}, {}, 4096, 32).size() == 32);
  }
}

}  // namespace latkit::test
