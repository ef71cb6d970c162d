// What an I/O call did and how long each phase took.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <latkit/core/communicator.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace latkit {

/// The steps that a Report times.
enum class Phase {
  read,        ///< fetching bytes from the storage
  checksum,    ///< computing checksums and hashes
  decode,      ///< turning a file's bytes into numbers
  distribute,  ///< moving sites between ranks, or between a buffer and a field
  encode,      ///< turning numbers into a file's bytes
  write,       ///< handing bytes to the storage
  sync         ///< waiting until the storage has made them durable
};

/// Every Phase, in order.
inline constexpr std::array<Phase, 7> all_phases{Phase::read,       Phase::checksum, Phase::decode,
                                                 Phase::distribute, Phase::encode,   Phase::write,
                                                 Phase::sync};

/// The name of `phase`, as its enumerator spells it. Local; throws nothing.
constexpr std::string_view to_string(Phase phase) {
  constexpr std::array<std::string_view, all_phases.size()> names{
      "read", "checksum", "decode", "distribute", "encode", "write", "sync"};
  return names[static_cast<std::size_t>(phase)];
}

/// Bytes, and the time that they took. Its members are local, and throw nothing.
struct Throughput {
  std::int64_t bytes = 0;  ///< How much was processed.
  double seconds = 0;      ///< How long that took, by the wall clock.

  /// The rate in 1e9 bytes a second, or 0 if no time has passed.
  double gigabytes_per_second() const {
    return seconds > 0 ? 1e-9 * static_cast<double>(bytes) / seconds : 0;
  }
};

/// Bytes and seconds of each phase. Its members are local, and throw nothing.
class PhaseTimes {
 public:
  /// The bytes and seconds of `phase`.
  Throughput& operator[](Phase phase) { return phases_[static_cast<std::size_t>(phase)]; }
  Throughput const& operator[](Phase phase) const {
    return phases_[static_cast<std::size_t>(phase)];
  }

 private:
  std::array<Throughput, all_phases.size()> phases_;
};

/// How the bytes that a call read were checked.
enum class Verified {
  no,    ///< not at all
  crc,   ///< against the checksums of their format
  index  ///< against the hashes in an eigenvector set's side index
};

/// The name of `verified`, as its enumerator spells it. Local; throws nothing.
constexpr std::string_view to_string(Verified verified) {
  constexpr std::array<std::string_view, 3> names{"no", "crc", "index"};
  return names[static_cast<std::size_t>(verified)];
}

/// What an I/O call did. It is the same on every rank: bytes are summed over the ranks, and seconds
/// are the slowest rank's.
struct Report {
  /// The whole call, in bytes of file.
  Throughput total;
  /// Each phase by itself. Threads interleave the phases, so a phase's seconds are the mean over a
  /// rank's threads.
  PhaseTimes phases;
  /// How the bytes that were read were checked.
  Verified verified = Verified::no;
  /// What the user should know but did not stop the call, such as a stale index.
  std::vector<std::string> notices;
};

/// One rank's progress, in bytes of file.
struct Progress {
  std::int64_t done = 0;   ///< Bytes so far. A call that makes a second pass starts again from 0.
  std::int64_t total = 0;  ///< Bytes of the whole pass.
  PhaseTimes phases;       ///< This rank's bytes and seconds in each phase so far.
};

/// Is told of a rank's progress during an I/O call, on the calling thread. If it throws on any
/// rank, the call fails on all.
using ProgressCallback = std::function<void(Progress const&)>;

namespace detail {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// Books the time since the last lap, and returns it.
  double lap(Throughput& phase, std::int64_t bytes) {
    auto const now = Clock::now();
    double const elapsed = std::chrono::duration<double>(now - start_).count();
    phase.bytes += bytes;
    phase.seconds += elapsed;
    start_ = now;
    return elapsed;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Collects one rank's times during a call and tells the caller of its progress.
class Meter {
 public:
  explicit Meter(ProgressCallback callback = {}) : callback_(std::move(callback)) {}

  PhaseTimes& phases() { return progress_.phases; }

  /// Starts a pass over `bytes` bytes.
  void expect(std::int64_t bytes) {
    progress_.done = 0;
    progress_.total = bytes;
  }

  /// Takes over the times of one of `workers` threads that ran side by side.
  void absorb(PhaseTimes& times, int workers) {
    for (Phase const phase : all_phases) {
      phases()[phase].bytes += times[phase].bytes;
      phases()[phase].seconds += times[phase].seconds / workers;
    }
    times = {};
  }

  void advance(std::int64_t bytes) {
    progress_.done += bytes;
    if (callback_ && bytes > 0) callback_(progress_);
  }

  /// Collective. The total counts the bytes of `main_phase`.
  Report finish(Communicator const& comm, Phase main_phase, Verified verified = Verified::no,
                std::vector<std::string> notices = {}) const {
    constexpr std::size_t count = all_phases.size();
    std::array<std::int64_t, count> bytes{};
    std::array<double, count + 1> seconds{};
    for (std::size_t i = 0; i < count; ++i) {
      bytes[i] = progress_.phases[all_phases[i]].bytes;
      seconds[i] = progress_.phases[all_phases[i]].seconds;
    }
    seconds[count] = clock_.seconds();
    comm.all_reduce(std::span<std::int64_t>(bytes), MPI_SUM);
    comm.all_reduce(std::span<double>(seconds), MPI_MAX);
    Report report{.verified = verified, .notices = std::move(notices)};
    for (std::size_t i = 0; i < count; ++i) report.phases[all_phases[i]] = {bytes[i], seconds[i]};
    report.total = {report.phases[main_phase].bytes, seconds[count]};
    return report;
  }

  /// The same for a call that is local.
  Report finish_alone(Phase main_phase) const {
    return {{progress_.phases[main_phase].bytes, clock_.seconds()}, progress_.phases};
  }

 private:
  ProgressCallback callback_;
  Progress progress_;
  Stopwatch clock_;
};

}  // namespace detail
}  // namespace latkit
