// I/O that runs in a thread of its own while the caller computes.
#pragma once

#include <atomic>
#include <functional>
#include <latkit/core/detail/roll_call.hpp>
#include <latkit/core/detail/workers.hpp>
#include <latkit/io/detail/background.hpp>
#include <memory>
#include <optional>
#include <thread>

namespace latkit::io {

/// A handle to I/O in the background, as the calls that end in `_async` return it.
///
/// The background thread only moves this rank's bytes. All communication happens on the caller's
/// thread, at the start and in `wait`, so the caller's MPI thread level is enough, unless the
/// storage policy itself calls MPI. Errors come late: `wait` throws them.
///
/// Dropping the handle waits, and discards the result or the error. While an exception unwinds, it
/// only lets the thread end, a save is not committed, and `wait` throws on the other ranks. Only
/// `wait` is collective, or throws.
/// @tparam Result what `wait` returns
template <class Result>
class [[nodiscard]] Pending {
 public:
  /// Starts a thread.
  /// @param work what the thread runs
  /// @param finish what `wait` runs afterwards; it is collective, and is given this rank's failure
  ///     in `work`, if any
  /// @param roll_call only for latkit's own calls
  Pending(std::function<void()> work, std::function<Result(std::optional<Error> const&)> finish,
          std::unique_ptr<detail::RollCall> roll_call = {})
      : roll_call_(std::move(roll_call)),
        state_(std::make_unique<State>(std::move(work), std::move(finish))) {}

  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending&&) = delete;

  ~Pending() {
    if (!state_ || std::uncaught_exceptions() > state_->exceptions || !detail::mpi_is_active())
      return;
    try {
      wait();
    } catch (...) {  // NOLINT(bugprone-empty-catch): only `wait` can report it
    }
  }

  /// Whether this rank's share is done. Local; does not block.
  bool ready() const { return !state_ || state_->done; }

  /// Waits for the thread, and finishes the call. Collective; blocks. Throws the same Error on
  /// every rank. Call it once.
  Result wait() {
    if (!state_) detail::fail_usage("this handle has been waited on already");
    auto const state = std::move(state_);
    state->thread.join();
    if (roll_call_) {
      roll_call_->take();
      roll_call_->dismiss();
    }
    return state->finish(state->failure);
  }

 private:
  struct State {
    std::function<void()> work;
    std::function<Result(std::optional<Error> const&)> finish;
    std::optional<Error> failure;
    std::atomic<bool> done = false;
    int exceptions = std::uncaught_exceptions();
    // Last, so that it starts after the others exist and is joined before they go.
    std::jthread thread;

    State(std::function<void()> task, std::function<Result(std::optional<Error> const&)> end)
        : work(std::move(task)),
          finish(std::move(end)),
          thread(detail::start_thread([this] { run(); })) {}

    void run() {
      try {
        work();
      } catch (...) {
        failure = detail::current_error();
      }
      done = true;
    }
  };

  std::unique_ptr<detail::RollCall> roll_call_;
  std::unique_ptr<State> state_;
};

}  // namespace latkit::io
