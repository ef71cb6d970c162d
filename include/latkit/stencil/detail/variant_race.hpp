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
  using Notice = std::function<void(std::string const&)>;

  /// Collective. `max_seconds` count from now.
  VariantRace(Communicator const& comm, std::function<void()> const& fence,
              std::vector<Variant> const& variants, std::vector<TunedData> const& written,
              std::optional<double> max_seconds)
      : comm_(comm),
        fence_(fence),
        variants_(variants),
        max_seconds_(max_seconds),
        check_times_(variants.size()),
        times_(variants.size()) {
    comm.collectively([&] {
      fence();
      snapshot_.emplace(written);
    });
  }

  /// Collective. Returns false if time ran out first. `notice` is told of variants that fail or
  /// give other output.
  bool run(RaceOptions const& options, Notice const& notice) {
    return check_outputs(options.tolerance, notice) && run_rounds(options);
  }

  /// The fastest so far of the variants whose output was right.
  std::size_t leader() {
    return *std::min_element(running_.begin(), running_.end(),
                             [&](auto a, auto b) { return seconds(a) < seconds(b); });
  }

  /// The mean of the faster half of a variant's runs: noise only adds time, but the very best run
  /// is often luck. The run that checked its output counts only if there was no other.
  double seconds(std::size_t variant) {
    auto& times = times_[variant];
    if (times.empty()) return check_times_[variant];
    std::sort(times.begin(), times.end());
    std::size_t const count = (times.size() + 1) / 2;
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += times[i];
    return sum / static_cast<double>(count);
  }

 private:
  static constexpr int first_cut = 3;
  static constexpr int most_rounds = 200;
  /// A variant stays if it is within this fraction of the leader: the first, over the number of
  /// rounds, since the noise in the times shrinks; but at least the second.
  static constexpr double first_margin = 1.2;
  static constexpr double least_margin = 0.1;

  /// Runs each variant once, and keeps those that agree with the first. False if time ran out.
  bool check_outputs(std::optional<double> const& tolerance, Notice const& notice) {
    check_times_[0] = time(0);
    snapshot_->keep_as_reference();
    running_.push_back(0);
    if (max_seconds_) {
      // These times may have to decide, and the very first run paid for cold caches and buffers.
      if (is_out_of_time()) return false;
      check_times_[0] = time(0);
    }
    for (std::size_t i = 1; i < variants_.size(); ++i) {
      if (is_out_of_time()) return false;
      try {
        check_times_[i] = time(i);
        comm_.collectively([&] {
          if (!snapshot_->matches_reference(tolerance)) {
            fail_usage("its output differs from that of \"", variants_[0].name, "\"");
          }
        });
        running_.push_back(i);
      } catch (Error const& error) {
        notice(concat("the variant \"", variants_[i].name, "\" is left out: ", error.what()));
      }
    }
    return true;
  }

  /// Times the variants in rounds, and drops those that fall behind. False if time ran out.
  bool run_rounds(RaceOptions const& options) {
    for (int round = 1;; ++round) {
      for (std::size_t const i : running_) {
        if (is_out_of_time()) return false;
        times_[i].push_back(time(i));
      }
      if (round < std::min(first_cut, options.rounds)) continue;
      double const best = seconds(leader());
      double const limit = best * (1 + std::max(least_margin, first_margin / round));
      std::erase_if(running_, [&](std::size_t i) { return seconds(i) > limit; });
      bool const enough = round * best >= options.seconds || round >= most_rounds;
      if (running_.size() == 1 || (round >= options.rounds && enough)) return true;
    }
  }

  /// Collective if there is a bound. The latest clock decides, so all ranks stop at the same run.
  bool is_out_of_time() const {
    return max_seconds_ && comm_.all_reduce(since_start_.seconds(), MPI_MAX) >= *max_seconds_;
  }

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
  std::optional<double> max_seconds_;
  Stopwatch since_start_;
  /// The variants that are still in the race.
  std::vector<std::size_t> running_;
  /// Of each variant: the run that checked its output, and those of the rounds.
  std::vector<double> check_times_;
  std::vector<std::vector<double>> times_;
  std::optional<Snapshot> snapshot_;
  std::size_t last_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace latkit::detail
