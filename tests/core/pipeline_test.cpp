// The pipeline, and the arithmetic that GPU kernels use in place of division.
#include <future>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/core/detail/pipeline.hpp>

#include "support/checks.hpp"

namespace latkit::test {
namespace {

using StageKind = detail::PipelineStage::Kind;

template <class Index>
int wrong_quotients(Random& random, int value) {
  constexpr Index largest = std::numeric_limits<Index>::max();
  detail::Divisor<Index> const divisor(value);
  auto const any =
      static_cast<Index>((std::uint64_t{random.bits()} << 32 | random.bits()) & largest);
  int wrong = 0;
  for (Index const near : {Index{0}, Index{value}, any, largest}) {
    Index const multiple = near - near % value;
    for (Index const dividend : {near, multiple, std::max<Index>(0, multiple - 1)}) {
      Index quotient = dividend;
      wrong += divisor.split(quotient) != dividend % value || quotient != dividend / value;
    }
  }
  return wrong;
}

TEST_SUITE("core") {
  TEST_CASE("a Divisor divides exactly, up to the largest dividend") {
    Random random(5);
    int wrong = 0;
    for (int trial = 1; trial < 20000; ++trial) {
      int const power = static_cast<int>((std::int64_t{1} << (1 + trial % 31)) - 1);
      int const any = std::max(1, static_cast<int>(random.bits() >> random.between(1, 31)));
      for (int const value : {trial, any, power, power / 2 + 1, power / 2 + 2}) {
        wrong += wrong_quotients<int>(random, value) + wrong_quotients<std::int64_t>(random, value);
      }
    }
    CHECK(wrong == 0);
    Coord<4> const extents{1 << 29, 3, 1, 99999};
    for (std::int64_t const index : {std::int64_t{0}, volume(extents) / 7, volume(extents) - 1})
      CHECK(detail::Unravel<4>(extents)(index) == point_at(index, extents));
  }

  TEST_CASE("each batch passes each stage once, on the right thread and in a slot of its own") {
    Random random(6);
    for (int trial = 0; trial < 30; ++trial) {
      auto size = detail::PipelineSize::within(random.between(1, 1500), 64, random.between(1, 5));
      if (trial % 5 == 0) size.workers = 0;
      int const batches = random.between(0, 60);
      std::vector<std::atomic<int>> progress(batches);
      std::atomic<int> faults = 0;
      auto const caller = std::this_thread::get_id();
      std::vector<detail::PipelineStage> stages;
      for (StageKind const kind :
           {StageKind::caller, StageKind::workers, StageKind::launch, StageKind::wait}) {
        auto const run = [&, kind, number = std::ssize(stages)](std::int64_t batch, int) {
          faults += kind != StageKind::workers && std::this_thread::get_id() != caller;
          faults += batch >= size.slots && progress[batch - size.slots] != 4;
          faults += kind == StageKind::launch && batch >= size.streams &&
                    progress[batch - size.streams] != 4;
          faults += progress[batch]++ != number;
        };
        stages.push_back({kind, run});
      }
      detail::Pipeline(size, stages, batches).run();
      CHECK(faults == 0);
      CHECK(std::ranges::all_of(progress, [](auto const& passed) { return passed == 4; }));
    }
  }

  TEST_CASE("there is no barrier: a stalled batch holds up neither reading nor the device") {
    constexpr auto patience = std::chrono::seconds(60);
    std::promise<void> later_read;
    std::promise<void> first_done;
    std::future_status seen[2] = {};
    auto const read = [&](std::int64_t batch, int) {
      if (batch == 4) later_read.set_value();
      if (batch != 1) return;
      seen[0] = later_read.get_future().wait_for(patience);
      seen[1] = first_done.get_future().wait_for(patience);
    };
    auto const wait = [&](std::int64_t batch, int) {
      if (batch == 0) first_done.set_value();
    };
    auto const launch = [](std::int64_t, int) {};
    detail::Pipeline(
        detail::PipelineSize::within(1 << 20, 64, 2),
        {{StageKind::workers, read}, {StageKind::launch, launch}, {StageKind::wait, wait}}, 20)
        .run();
    CHECK((seen[0] == std::future_status::ready && seen[1] == std::future_status::ready));
  }

  TEST_CASE("an error in any stage ends the pipeline, and reaches the caller") {
    for (int const failing : {0, 1}) {
      std::atomic<std::int64_t> runs = 0;
      auto const stage = [&](int number) {
        return [&, number](std::int64_t batch, int) {
          ++runs;
          if (number == failing && batch == 7) throw Error(ErrorKind::io, "file", "it failed");
        };
      };
      check_local_error(ErrorKind::io, {"it failed"}, [&] {
        detail::Pipeline(detail::PipelineSize::within(1 << 20, 64, 3),
                         {{StageKind::workers, stage(0)}, {StageKind::caller, stage(1)}}, 1000)
            .run();
      });
      CHECK(runs < 40);
    }
  }
}

}  // namespace
}  // namespace latkit::test
