// A GPU's threads for the brick codec, as fibers of one CPU thread: the twin of GpuThreads.
//
// Each fiber runs as far ahead as barriers and votes let it, in an order that is shuffled at each.
// So a missing barrier gives wrong results, and one that not all threads reach is an error.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <latkit/codec/bricks/detail/crew_engine.hpp>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

namespace latkit::test {

class FiberTeam {
 public:
  /// Threads that wait for each other.
  using Meeting = std::vector<int>;

  explicit FiberTeam(int threads)
      : fibers_(threads), stacks_(std::make_unique_for_overwrite<char[]>(threads * stack_bytes)) {}

  static FiberTeam*& running() {
    static FiberTeam* team = nullptr;
    return team;
  }

  void run(int team, std::function<void()> body) {
    number = team;
    body_ = std::move(body);
    running() = this;
    for (int i = 0; i < size(); ++i) {
      getcontext(&fibers_[i]);
      fibers_[i].uc_stack = {.ss_sp = &stacks_[i * stack_bytes], .ss_size = stack_bytes};
      makecontext(&fibers_[i], start, 0);
      ready_.push_back(i);
    }
    switch_from(caller_);
    if (!all.empty() || !lanes.empty()) throw std::logic_error("the threads of a team diverged");
  }

  int size() const { return static_cast<int>(fibers_.size()); }

  /// Returns once `count` threads have come. The last of them calls `at_last` first.
  template <class Action>
  void meet(Meeting& meeting, int count, Action const& at_last) {
    meeting.push_back(thread);
    if (std::ssize(meeting) == count) {
      at_last();
      ready_.insert(ready_.end(), meeting.begin(), meeting.end());
      std::ranges::shuffle(ready_, random_);
      meeting.clear();
    }
    switch_from(fibers_[thread]);
  }

  int number = 0;
  int thread = 0;
  Meeting all;
  Meeting lanes;
  std::uint32_t votes_so_far = 0;
  std::uint32_t votes = 0;

 private:
  static constexpr std::size_t stack_bytes = 1 << 17;

  static void start() {
    FiberTeam& team = *running();
    team.body_();
    team.switch_from(team.fibers_[team.thread]);
  }

  void switch_from(ucontext_t& from) {
    ucontext_t* to = &caller_;
    if (!ready_.empty()) {
      thread = ready_.back();
      ready_.pop_back();
      to = &fibers_[thread];
    }
    if (to != &from) swapcontext(&from, to);
  }

  std::vector<ucontext_t> fibers_;
  std::unique_ptr<char[]> stacks_;
  ucontext_t caller_{};
  std::vector<int> ready_;
  std::minstd_rand random_{1};
  std::function<void()> body_;
};

struct FiberThreads {
  static constexpr int warp_alignment = 32;

  /// As if a multiprocessor held this many.
  static int resident(Kokkos::DefaultHostExecutionSpace const& /*exec*/) { return 128; }

  /// The last team runs first, so it takes all the jobs that are handed out.
  template <class Kernel>
  static void launch(std::string const& /*label*/,
                     Kokkos::DefaultHostExecutionSpace const& /*exec*/, int teams, int threads,
                     Kernel const& kernel) {
    using Shared = typename Kernel::Shared;
    FiberTeam fibers(threads);
    for (int number = teams - 1; number >= 0; --number) {
      alignas(Shared) std::byte scratch[sizeof(Shared)];
      std::memset(scratch, 0xA5, sizeof(scratch));
      fibers.run(number, [&] { kernel(reinterpret_cast<Shared*>(scratch), number); });
    }
  }

  static int team() { return own().number; }
  static int thread() { return own().thread; }
  static int size() { return own().size(); }
  static void sync() {
    own().meet(own().all, size(), [] {});
  }
  static void sync_lanes(int lanes) {
    own().meet(own().lanes, lanes, [] {});
  }

  static std::uint32_t vote(int lanes, bool set) {
    FiberTeam& fibers = own();
    fibers.votes_so_far |= std::uint32_t{set} << thread() % warp_alignment;
    fibers.meet(fibers.lanes, lanes, [&] { fibers.votes = std::exchange(fibers.votes_so_far, 0); });
    return fibers.votes;
  }

 private:
  static FiberTeam& own() { return *FiberTeam::running(); }
};

/// The engine of a GPU, on the host.
using FiberEngine = detail::bricks::CrewEngine<Kokkos::DefaultHostExecutionSpace, FiberThreads>;

}  // namespace latkit::test
