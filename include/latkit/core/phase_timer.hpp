// Wall-clock times of a program's own phases, which may nest.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <iomanip>
#include <latkit/core/communicator.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/core/report.hpp>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace latkit {

/// One phase of a PhaseTimer, over all ranks. Its seconds include those of the phases inside it.
struct TimedPhase {
  /// The names of the phases around it, from the outermost on, and then its own.
  std::vector<std::string> path;
  std::int64_t calls = 0;    ///< On the rank with the most.
  double least_seconds = 0;  ///< On the fastest rank.
  double mean_seconds = 0;   ///< The mean over the ranks.
  double most_seconds = 0;   ///< On the slowest rank.
};

/// Adds up the time of named phases, each of which is also a Kokkos profiling region. One thread
/// uses it at a time. Members are local and throw nothing, unless they say otherwise.
class PhaseTimer {
 public:
  /// A timer without phases. Unless it `is_on`, it only marks the regions, and waits for nothing.
  explicit PhaseTimer(bool is_on = true) : is_on_(is_on) {}

  /// Calls `work` as the phase `name`, inside the phase that is running. It waits for `exec` before
  /// and after. Throws what `work` throws, and that call does not count.
  template <ExecutionSpace Exec, std::invocable Work>
  void time(Exec const& exec, std::string const& name, Work const& work) {
    Scope const scope(*this, name);
    if (is_on_) exec.fence("latkit::PhaseTimer: earlier work does not count");
    detail::Stopwatch const clock;
    work();
    if (!is_on_) return;
    exec.fence("latkit::PhaseTimer: queued work counts");
    nodes_[current_].seconds += clock.seconds();
    ++nodes_[current_].calls;
  }

  /// Sets all times and counts to zero, as after a warm-up.
  void reset() {
    for (Node& node : nodes_) node = {node.name, node.parent};
  }

  /// The phases that any rank of `comm` has run, each followed by those inside it, in the order of
  /// their first calls. Collective; blocks.
  std::vector<TimedPhase> phases(Communicator const& comm) const {
    std::map<Path, Node const*> own;
    for (std::size_t i = 1; i < nodes_.size(); ++i) own[path_of(i)] = &nodes_[i];
    std::vector<TimedPhase> all;
    for (Path const& path : paths_of_all_ranks(comm)) {
      Node const mine = own.contains(path) ? *own[path] : Node();
      all.push_back({path, comm.all_reduce(mine.calls, MPI_MAX),
                     comm.all_reduce(mine.seconds, MPI_MIN),
                     comm.all_reduce(mine.seconds, MPI_SUM) / comm.size(),
                     comm.all_reduce(mine.seconds, MPI_MAX)});
    }
    return all;
  }

  /// The `phases` of `comm` as a table to print, with each one's share of the phase around it.
  /// Collective; blocks.
  std::string table(Communicator const& comm) const {
    std::vector<TimedPhase> const all = phases(comm);
    auto const label = [](TimedPhase const& phase) {
      return std::string(2 * (phase.path.size() - 1), ' ') + phase.path.back();
    };
    int width = 5;
    for (auto const& phase : all) width = std::max(width, static_cast<int>(label(phase).size()));
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text << std::fixed << std::left << std::setw(width) << "phase" << std::right
         << "     calls    mean s   least s    most s  share\n";
    std::vector<double> around;
    for (auto const& phase : all) {
      text << std::left << std::setw(width) << label(phase) << std::right << std::setw(10)
           << phase.calls << std::setprecision(4) << std::setw(10) << phase.mean_seconds
           << std::setw(10) << phase.least_seconds << std::setw(10) << phase.most_seconds;
      around.resize(phase.path.size() - 1);
      if (!around.empty() && around.back() > 0) {
        text << std::setprecision(0) << std::setw(6) << 100 * phase.mean_seconds / around.back()
             << '%';
      }
      around.push_back(phase.mean_seconds);
      text << '\n';
    }
    return text.str();
  }

 private:
  using Path = std::vector<std::string>;

  struct Node {
    std::string name;
    std::size_t parent = 0;
    std::int64_t calls = 0;
    double seconds = 0;
  };

  class Scope {
   public:
    Scope(PhaseTimer& timer, std::string const& name) : timer_(&timer), outer_(timer.current_) {
      if (timer.is_on_) timer.current_ = timer.child(name);
      Kokkos::Profiling::pushRegion(name);
    }
    Scope(Scope const&) = delete;
    Scope& operator=(Scope const&) = delete;
    ~Scope() {
      Kokkos::Profiling::popRegion();
      timer_->current_ = outer_;
    }

   private:
    PhaseTimer* timer_;
    std::size_t outer_;
  };

  std::size_t child(std::string const& name) {
    for (std::size_t i = current_ + 1; i < nodes_.size(); ++i) {
      if (nodes_[i].parent == current_ && nodes_[i].name == name) return i;
    }
    nodes_.push_back({name, current_});
    return nodes_.size() - 1;
  }

  Path path_of(std::size_t node) const {
    Path path;
    for (; node != 0; node = nodes_[node].parent) path.insert(path.begin(), nodes_[node].name);
    return path;
  }

  /// Ranks may differ: one without sites runs no stage of a chain.
  std::vector<Path> paths_of_all_ranks(Communicator const& comm) const {
    std::vector<Path> known;
    for (std::size_t next = 1;;) {
      while (next < nodes_.size() && std::ranges::count(known, path_of(next)) > 0) ++next;
      bool const has_news = next < nodes_.size();
      auto const teller = static_cast<int>(
          comm.all_reduce<std::int64_t>(has_news ? comm.rank() : comm.size(), MPI_MIN));
      if (teller == comm.size()) return known;
      Path path = has_news ? path_of(next) : Path();
      comm.broadcast(path, teller);
      // It goes after all that lies in the phase around it.
      auto const is_in_parent = [&](Path const& other) {
        return other.size() + 1 >= path.size() &&
               std::equal(path.begin(), path.end() - 1, other.begin());
      };
      known.insert(std::find_if(known.rbegin(), known.rend(), is_in_parent).base(), path);
    }
  }

  bool is_on_;
  /// The first stands for the whole program. A phase comes after the one around it.
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::size_t current_ = 0;
};

}  // namespace latkit
