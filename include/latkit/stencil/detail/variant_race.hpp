// Finding the fastest of some variants by running them.
#pragma once

#include <algorithm>
#include <functional>
#include <latkit/core/report.hpp>
#include <latkit/stencil/detail/snapshot.hpp>
#include <latkit/stencil/variant.hpp>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace latkit::detail {

/// Variants take turns, so that all meet the same noise. Every decision rests on the slowest
/// rank's times, which all ranks know, so they stay in step.
class VariantRace {
 public:
  /// Collective.
  VariantRace(Communicator const& comm, std::function<void()> const& fence,
              std::vector<Variant> const& variants, std::vector<TunedData> const& written)
      : comm_(comm), fence_(fence), variants_(variants), times_(variants.size()) {
    comm.collectively([&] {
      fence();
      snapshot_.emplace(written);
    });
  }

  /// Collective. The winner's index. `notice` is told of variants that fail or give other output.
  std::size_t run(RaceOptions const& options,
                  std::function<void(std::string const&)> const& notice) {
    time(0);
    snapshot_->keep_as_reference();
    std::vector<std::size_t> running{0};
    for (std::size_t i = 1; i < variants_.size(); ++i) {
      try {
        time(i);
        comm_.collectively([&] {
          if (!snapshot_->matches_reference(options.tolerance)) {
            fail_usage("its output differs from that of \"", variants_[0].name, "\"");
          }
        });
        running.push_back(i);
      } catch (Error const& error) {
        notice(concat("the variant \"", variants_[i].name, "\" is left out: ", error.what()));
      }
    }
    for (int round = 1;; ++round) {
      for (std::size_t const i : running) times_[i].push_back(time(i));
      std::size_t const best = *std::min_element(
          running.begin(), running.end(), [&](auto a, auto b) { return seconds(a) < seconds(b); });
      if (round < std::min(first_cut, options.rounds)) continue;
      // The margin shrinks as the noise in the times does.
      double const limit = seconds(best) * (1 + std::max(0.1, 1.2 / round));
      std::erase_if(running, [&](std::size_t i) { return seconds(i) > limit; });
      bool const enough = round * seconds(best) >= options.seconds || round >= most_rounds;
      if (running.size() == 1 || (round >= options.rounds && enough)) return best;
    }
  }

  /// The mean of the faster half of a variant's runs: noise only adds time, but the very best run
  /// is often luck.
  double seconds(std::size_t variant) {
    auto& times = times_[variant];
    std::sort(times.begin(), times.end());
    std::size_t const count = (times.size() + 1) / 2;
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += times[i];
    return sum / static_cast<double>(count);
  }

 private:
  static constexpr int first_cut = 3;
  static constexpr int most_rounds = 200;

  double time(std::size_t index) {
    Variant const& variant = variants_[index];
    comm_.collectively([&] {
      if (std::exchange(last_, index) != index && variant.prepare) variant.prepare();
      fence_();
      snapshot_->restore();
    });
    double elapsed = 0;
    comm_.collectively([&] {
      Stopwatch const clock;
      variant.run();
      fence_();
      elapsed = clock.seconds();
    });
    return comm_.all_reduce(elapsed, MPI_MAX);
  }

  Communicator const& comm_;
  std::function<void()> const& fence_;
  std::vector<Variant> const& variants_;
  std::vector<std::vector<double>> times_;
  std::optional<Snapshot> snapshot_;
  std::size_t last_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace latkit::detail
