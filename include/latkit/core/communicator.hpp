// A private duplicate of an MPI communicator, and errors that reach every rank.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <latkit/core/detail/mpi.hpp>
#include <latkit/core/error.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace latkit {

/// A private duplicate of an MPI communicator, with collective calls that fail on all ranks alike.
/// Copies share the duplicate, and may outlive MPI_Finalize. Members are local and throw nothing,
/// unless they say otherwise. The collective ones block, and throw if MPI fails or has been
/// finalised.
class Communicator {
 public:
  /// Duplicates `comm`, and is collective over it. Throws if it is MPI_COMM_NULL, or if MPI is not
  /// initialised.
  explicit Communicator(MPI_Comm comm) {
    if (!detail::mpi_is_active()) detail::fail_usage("MPI is not initialised");
    if (comm == MPI_COMM_NULL) detail::fail_usage("the communicator is MPI_COMM_NULL");
    detail::check_mpi(MPI_Comm_dup(comm, &state_->comm));
    detail::check_mpi(MPI_Comm_rank(state_->comm, &state_->rank));
    detail::check_mpi(MPI_Comm_size(state_->comm, &state_->size));
  }

  /// The duplicate, for MPI calls. It is freed with the last copy of this object.
  MPI_Comm handle() const { return state_->comm; }
  /// This process's number, from 0.
  int rank() const { return state_->rank; }
  /// The number of ranks.
  int size() const { return state_->size; }
  /// Whether this is rank 0.
  bool is_root() const { return rank() == 0; }

  /// A tag for a new conversation; ranks that ask in the same order get the same one.
  int next_tag() const {
    constexpr int smallest_tag_limit = 32767;  // what every MPI must allow
    return state_->tag = (state_->tag + 1) % smallest_tag_limit;
  }

  /// The communicator of the ranks that pass the same `colour`, in the order of `key`. Collective.
  Communicator split(int colour, int key) const {
    MPI_Comm part = MPI_COMM_NULL;
    detail::check_mpi(MPI_Comm_split(live_handle(), colour, key, &part));
    Communicator result(part);
    detail::check_mpi(MPI_Comm_free(&part));
    result.state_->checks_calls = checks_calls();
    return result;
  }

  /// Returns once all ranks have called it. Collective.
  void barrier() const { all_reduce(std::int64_t{0}, MPI_SUM); }

  /// Replaces each of the `values` by its reduction over all ranks with `operation`, such as
  /// MPI_SUM. Collective.
  /// @tparam T One of double, std::int64_t, std::uint64_t and std::uint32_t.
  template <detail::Reducible T>
  void all_reduce(std::span<T> values, MPI_Op operation) const {
    constexpr std::size_t step = detail::max_transfer_bytes / sizeof(T);
    for (std::size_t at = 0; at < values.size(); at += step) {
      detail::check_mpi(MPI_Allreduce(MPI_IN_PLACE, values.data() + at,
                                      static_cast<int>(std::min(step, values.size() - at)),
                                      detail::mpi_type<T>(), operation, live_handle()));
    }
  }

  /// The reduction of `value` over all ranks with `operation`. Collective.
  template <detail::Reducible T>
  T all_reduce(T value, MPI_Op operation) const {
    all_reduce(std::span<T>(&value, 1), operation);
    return value;
  }

  /// Gives every rank the `value` that rank `root` has. Collective.
  /// @tparam T A trivially copyable type, or a string or vector of such.
  template <class T>
  void broadcast(T& value, int root = 0) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      broadcast_bytes(&value, sizeof(T), root);
    } else {
      std::size_t length = value.size();
      broadcast(length, root);
      value.resize(length);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        broadcast_bytes(value.data(), length * sizeof(typename T::value_type), root);
      } else {
        for (auto& element : value) broadcast(element, root);
      }
    }
  }

  /// Gives every rank the `bytes` of rank `root`, where all have equally many. Collective.
  void broadcast_in_place(std::span<std::byte> bytes, int root = 0) const {
    broadcast_bytes(bytes.data(), bytes.size(), root);
  }

  /// The errors of all ranks, in the order of the ranks; `mine` are this rank's. Collective.
  std::vector<Error> all_gather(std::vector<Error> const& mine) const {
    std::vector<Error> all;
    for (int next = 0;; ++next) {
      // Find the next rank that has errors; it then broadcasts them.
      bool const pending = rank() >= next && !mine.empty();
      next = static_cast<int>(all_reduce<std::int64_t>(pending ? rank() : size(), MPI_MIN));
      if (next == size()) return all;
      std::size_t count = mine.size();
      broadcast(count, next);
      for (std::size_t i = 0; i < count; ++i) {
        all.push_back(broadcast_error(rank() == next ? &mine[i] : nullptr, next));
      }
    }
  }

  /// Throws on all ranks if any passes an error as `mine`: that of the lowest such rank.
  /// Collective.
  void throw_if_any(std::optional<Error> const& mine) const {
    auto const first = static_cast<int>(all_reduce<std::int64_t>(mine ? rank() : size(), MPI_MIN));
    if (first < size()) throw broadcast_error(mine ? &*mine : nullptr, first);
  }

  /// Runs `work`, which must not communicate; if it throws on any rank, all throw. Collective.
  template <std::invocable Work>
  void collectively(Work const& work) const {
    run_in_turns(0, [&] { work(); });
  }

  /// Like `collectively`, but at most `at_once` ranks run `work` at a time, or all if that is 0.
  /// Each rank that finishes lets in the one `at_once` after it.
  template <std::invocable Work>
  void in_turns(int at_once, Work const& work) const {
    run_in_turns(at_once, [&] { work(); });
  }

  /// Like `collectively`, but only rank 0 runs `work`.
  template <std::invocable Work>
  void on_root(Work const& work) const {
    run_in_turns(0, [&] {
      if (is_root()) work();
    });
  }

  /// Throws on all ranks unless all pass the same `digest`, a hash of what the message calls
  /// `what`. Collective.
  void require_same(std::uint64_t digest, std::string_view what) const {
    // A bit ends up set in both words only if one rank has it set and another clear.
    std::array<std::uint64_t, 2> bits{digest, ~digest};
    all_reduce(std::span<std::uint64_t>(bits), MPI_BOR);
    if ((bits[0] & bits[1]) != 0) detail::fail_usage("the ranks disagree about ", what);
  }

  /// Whether `check_call` compares the ranks' arguments.
  bool checks_calls() const { return state_->checks_calls; }

  /// Turns `check_call` on, for all copies, if `wanted` is true on any rank, and otherwise off.
  /// Collective.
  void set_checks_calls(bool wanted) const {
    state_->checks_calls = all_reduce<std::int64_t>(wanted, MPI_MAX) != 0;
  }

  /// Checks that all ranks are making the same call, if `checks_calls()`; otherwise it does
  /// nothing. The check is collective, and throws on all ranks unless they give the same `name`,
  /// and `describe_arguments` returns the same text.
  template <std::invocable Describe>
  void check_call(std::string_view name, Describe const& describe_arguments) const {
    if (checks_calls()) compare_calls(detail::concat(name, "(", describe_arguments(), ")"));
  }

 private:
  [[gnu::noinline]] void run_in_turns(int at_once, detail::FunctionRef<void()> work) const {
    if (at_once < 0) detail::fail_usage("io_ranks must not be negative, but is ", at_once);
    bool const limited = at_once > 0 && at_once < size();
    int const tag = limited ? next_tag() : 0;
    // An empty message is the turn. It is passed on even if `work` throws, so that no rank hangs.
    if (limited && rank() >= at_once) {
      detail::check_mpi(
          MPI_Recv(nullptr, 0, MPI_BYTE, rank() - at_once, tag, live_handle(), MPI_STATUS_IGNORE));
    }
    auto const problem = detail::error_of(work);
    if (limited && rank() < size() - at_once) {
      detail::check_mpi(MPI_Send(nullptr, 0, MPI_BYTE, rank() + at_once, tag, handle()));
    }
    throw_if_any(problem);
  }

  [[gnu::cold]] void compare_calls(std::string const& mine) const {
    std::string first = mine;
    broadcast(first);
    collectively([&] {
      if (mine == first) return;
      detail::fail_usage("the ranks disagree: rank 0 calls ", first, ", but rank ", rank(),
                         " calls ", mine);
    });
  }

  MPI_Comm live_handle() const {
    if (!detail::mpi_is_active()) detail::fail_usage("MPI has been finalised");
    return handle();
  }

  struct State {
    MPI_Comm comm = MPI_COMM_NULL;
    int rank = 0;
    int size = 1;
    int tag = 0;
    bool checks_calls = false;
    int exceptions = std::uncaught_exceptions();

    State() = default;
    State(State const&) = delete;
    State& operator=(State const&) = delete;
    ~State() {
      // Freeing is collective, and a rank that unwinds may be the only one that does.
      bool const unwinding = std::uncaught_exceptions() > exceptions;
      if (comm != MPI_COMM_NULL && (size == 1 || !unwinding || freeing_is_local) &&
          detail::mpi_is_active()) {
        MPI_Comm_free(&comm);
      }
    }
  };

  // In these two libraries MPI_Comm_free only drops a reference.
#if defined(OPEN_MPI) || defined(MPICH_VERSION)
  static constexpr bool freeing_is_local = true;
#else
  static constexpr bool freeing_is_local = false;
#endif

  Error broadcast_error(Error const* mine, int root) const {
    ErrorKind kind = mine != nullptr ? mine->kind() : ErrorKind::io;
    std::string path = mine != nullptr ? mine->path() : "";
    std::string cause = mine != nullptr ? mine->cause() : "";
    bool is_unsupported = mine != nullptr && mine->is_unsupported();
    broadcast(kind, root);
    broadcast(is_unsupported, root);
    broadcast(path, root);
    broadcast(cause, root);
    return {kind, path, cause, is_unsupported};
  }

  void broadcast_bytes(void* data, std::size_t bytes, int root) const {
    for (std::size_t at = 0; at < bytes; at += detail::max_transfer_bytes) {
      auto const count = static_cast<int>(std::min(detail::max_transfer_bytes, bytes - at));
      detail::check_mpi(
          MPI_Bcast(static_cast<char*>(data) + at, count, MPI_BYTE, root, live_handle()));
    }
  }

  std::shared_ptr<State> state_ = detail::share_new<State>();
};

}  // namespace latkit
