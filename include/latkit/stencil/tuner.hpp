// The autotuner: it chooses among variants by measuring, and remembers what it chose.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <algorithm>
#include <latkit/core/hash.hpp>
#include <latkit/core/version.hpp>
#include <latkit/lattice/detail/plan_cache.hpp>
#include <latkit/stencil/detail/variant_race.hpp>
#include <latkit/stencil/tuned_data.hpp>
#include <latkit/stencil/tuning_cache.hpp>
#include <latkit/stencil/variant.hpp>
#include <memory>
#include <optional>
#include <set>

namespace latkit {

/// How a Tuner measures, and where it keeps its results. All ranks pass the same `measure`, `race`
/// and `max_seconds`.
struct TunerOptions {
  /// Where results persist, such as `io::tuning_file(path)`. Without it they last as long as the
  /// tuner. Only rank 0's counts.
  std::shared_ptr<TuningCache const> cache = {};
  /// If false, a problem that is not in the cache gets its first variant, which is not stored.
  bool measure = true;
  /// How often variants run, and how closely their outputs must agree.
  RaceOptions race = {};
  /// Bounds each tuning by the wall clock: no further run starts after so many seconds, which must
  /// be positive. The first variant always runs once, and a run is never interrupted. A tuning that
  /// is cut short gives the fastest variant so far, with a notice. This tuner remembers that
  /// choice, but the cache does not get it, so that a later job with more time can do better. By
  /// default there is no bound.
  std::optional<double> max_seconds = {};
};

/// The variant that a tuner chose. It is the same on all ranks.
struct Choice {
  /// How a choice came about.
  enum class Source {
    measured,  ///< the variants were run in this call
    cached,    ///< from the cache, or from an earlier call on this tuner
    untuned    ///< the first variant: it is the only one, or `measure` is off
  };

  /// Its place in the list of variants.
  std::size_t index = 0;
  /// Its `Variant::name`.
  std::string name;
  /// The time of one run, on the slowest rank; 0 if untuned.
  double seconds = 0;
  /// How it came about.
  Source source = Source::untuned;
};

/// Chooses among variants by running them. Members are local and throw nothing, unless they say
/// otherwise.
class Tuner {
 public:
  /// Makes a tuner for the ranks of a communicator. Collective; blocks. Throws on all ranks if
  /// their options differ or make no sense.
  /// @param exec Variants must queue their work on this instance, or wait for it themselves.
  /// @param comm The ranks that run the variants together; the tuner duplicates it.
  /// @param options The cache, and how long to measure.
  template <ExecutionSpace Exec>
  Tuner(Exec const& exec, MPI_Comm comm, TunerOptions options = {})
      : comm_(comm),
        options_(std::move(options)),
        hardware_(detail::describe_hardware(exec, comm_)),
        fence_(fence_of(exec)) {
    RaceOptions const& race = options_.race;
    comm_.require_same(
        detail::digest(options_.measure, race.rounds, Kokkos::bit_cast<std::int64_t>(race.seconds),
                       Kokkos::bit_cast<std::int64_t>(options_.max_seconds.value_or(0))),
        "the tuner's options");
    comm_.collectively([&] {
      if (race.rounds < 1 || !(race.seconds >= 0) || !(race.tolerance.value_or(0) >= 0)) {
        detail::fail_usage(
            "Tuner: rounds must be positive, and seconds and tolerance not negative");
      }
      if (!(options_.max_seconds.value_or(1) > 0)) {
        detail::fail_usage("Tuner: max_seconds must be positive");
      }
    });
  }

  /// The fastest variant whose output agrees with the first one's, of those that `max_seconds`
  /// leaves time for. Collective; blocks. Throws on all ranks if their arguments differ, if names
  /// repeat, or if the first variant throws.
  /// @param problem Names the job and all that its speed depends on.
  /// @param variants The ways to do it. The first is the reference, and the choice if nothing is
  ///   measured.
  /// @param written All that the variants change. It is put back before each run and afterwards,
  ///   from three copies in host memory.
  Choice choose(std::string const& problem, std::vector<Variant> const& variants,
                std::vector<TunedData> const& written) {
    Kokkos::Profiling::ScopedRegion const region("latkit::Tuner::choose");
    TuningEntry entry = key_of(problem, variants);
    if (auto const known = look_up(entry, variants)) return *known;
    if (!options_.measure || variants.size() == 1) return {0, variants[0].name};
    detail::VariantRace race(comm_, fence_, variants, written, options_.max_seconds);
    auto const notice = [&](std::string const& text) {
      notices_.push_back(detail::concat(problem, ": ", text));
    };
    bool const is_finished = race.run(options_.race, notice);
    std::size_t const best = race.leader();
    entry.choice = variants[best].name;
    entry.seconds = race.seconds(best);
    known_.push_back(entry);
    if (is_finished) {
      use_cache([&](TuningCache const& cache, auto& notices) { cache.store(entry, notices); });
    } else {
      notice(detail::concat("max_seconds cut the tuning short; \"", entry.choice,
                            "\" was the fastest so far, and is not stored in the cache"));
    }
    return {best, entry.choice, entry.seconds, Choice::Source::measured};
  }

  /// What the user should know but did not stop the tuner: a stale, damaged or unwritable cache,
  /// variants that were left out, and tunings that ran out of time. The same on all ranks.
  std::vector<std::string> const& notices() const { return notices_; }

  /// The tuner's own duplicate of the communicator.
  Communicator const& comm() const { return comm_; }

 private:
  template <ExecutionSpace Exec>
  static std::function<void()> fence_of(Exec const& exec) {
    detail::UntilFinalize<Exec> const kept;
    kept.get() = exec;
    return [kept] { kept.get().fence("latkit::Tuner: the clock is read next"); };
  }

  TuningEntry key_of(std::string const& problem, std::vector<Variant> const& variants) const {
    std::uint64_t names = 0;
    comm_.collectively([&] {
      std::set<std::string> seen;
      for (Variant const& variant : variants) {
        if (variant.name.empty() || !variant.run || !seen.insert(variant.name).second) {
          detail::fail_usage("Tuner: each variant of \"", problem,
                             "\" needs a function and a name of its own");
        }
        names = detail::digest(names, variant.name);
      }
      if (problem.empty() || variants.empty()) {
        detail::fail_usage("Tuner: a problem needs a name and at least one variant");
      }
    });
    comm_.require_same(detail::digest(problem, names), "the problem to tune or its variants");
    return {problem, hardware_, std::string(version), detail::concat(names)};
  }

  std::optional<Choice> look_up(TuningEntry const& key, std::vector<Variant> const& variants) {
    auto const index_of = [&](TuningEntry const& entry) -> std::size_t {
      return std::find_if(variants.begin(), variants.end(),
                          [&](Variant const& variant) { return variant.name == entry.choice; }) -
             variants.begin();
    };
    std::optional<TuningEntry> found;
    for (TuningEntry const& entry : known_) {
      if (entry.has_key_of(key)) found = entry;
    }
    if (!found) {
      use_cache([&](TuningCache const& cache, auto& notices) {
        std::string stale;
        for (TuningEntry const& entry : cache.load(notices)) {
          if (entry.problem != key.problem) continue;
          if (entry.has_key_of(key) && index_of(entry) < variants.size()) found = entry;
          stale = entry.version != key.version     ? "another version of latkit"
                  : entry.hardware != key.hardware ? "other hardware, ranks or threads"
                                                   : "other variants";
        }
        if (found || stale.empty()) return;
        notices.push_back(detail::concat(cache.name(), ": the stale entry \"", key.problem,
                                         "\" is ignored; it is for ", stale));
      });
    }
    std::size_t index = found ? index_of(*found) : variants.size();
    double seconds = found ? found->seconds : 0;
    comm_.broadcast(index);
    comm_.broadcast(seconds);
    if (index == variants.size()) return std::nullopt;
    return Choice{index, variants[index].name, seconds, Choice::Source::cached};
  }

  /// Collective. Rank 0 acts, and all get its notices.
  void use_cache(std::function<void(TuningCache const&, std::vector<std::string>&)> const& action) {
    std::vector<std::string> fresh;
    try {
      if (comm_.is_root() && options_.cache) action(*options_.cache, fresh);
    } catch (...) {
      fresh.push_back(
          detail::concat("the tuning cache is not used: ", detail::current_error().what()));
    }
    comm_.broadcast(fresh);
    for (std::string const& notice : fresh) {
      if (std::count(notices_.begin(), notices_.end(), notice) == 0) notices_.push_back(notice);
    }
  }

  Communicator comm_;
  TunerOptions options_;
  std::string hardware_;
  std::function<void()> fence_;
  std::vector<TuningEntry> known_;
  std::vector<std::string> notices_;
};

}  // namespace latkit
