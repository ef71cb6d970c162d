// The ranks of a call that also works without MPI.
#pragma once

#include <latkit/core/communicator.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/detail/exchange.hpp>
#include <latkit/core/report.hpp>

namespace latkit::detail {

/// A communicator, or one process that needs no MPI. All calls are collective.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(Communicator const& comm) : comm_(comm) {}

  int rank() const { return comm_ ? comm_->rank() : 0; }
  int size() const { return comm_ ? comm_->size() : 1; }

  void collectively(FunctionRef<void()> work) const {
    if (!comm_) return work();
    comm_->collectively(work);
  }

  void on_root(FunctionRef<void()> work) const {
    if (!comm_) return work();
    comm_->on_root(work);
  }

  void in_turns(int at_once, FunctionRef<void()> work) const {
    if (!comm_) return work();
    comm_->in_turns(at_once, work);
  }

  void require_same(std::uint64_t hash, std::string_view what) const {
    if (comm_) comm_->require_same(hash, what);
  }

  template <Reducible T>
  T reduce(T value, MPI_Op operation) const {
    return comm_ ? comm_->all_reduce(value, operation) : value;
  }

  void add_up(std::vector<std::int64_t>& values) const {
    if (comm_) comm_->all_reduce(std::span(values), MPI_SUM);
  }

  /// Over the ranks before this one.
  std::int64_t sum_before(std::int64_t value) const {
    std::int64_t sum = 0;
    if (comm_) check_mpi(MPI_Exscan(&value, &sum, 1, MPI_INT64_T, MPI_SUM, comm_->handle()));
    return rank() == 0 ? 0 : sum;
  }

  /// Gives every rank the `values` of rank 0.
  template <class... Values>
  void broadcast(Values&... values) const {
    if (comm_) (comm_->broadcast(values), ...);
  }

  /// Runs `find` on rank 0, and gives every rank its result.
  template <std::invocable Find>
  auto from_root(Find const& find) const {
    std::invoke_result_t<Find> result{};
    on_root([&] { result = find(); });
    broadcast(result);
    return result;
  }

  std::vector<Error> all_gather(std::vector<Error> const& mine) const {
    return comm_ ? comm_->all_gather(mine) : mine;
  }

  /// Rank 0 gets the other ranks' lists that are not empty.
  ListsByRank send_to_root(std::vector<std::int64_t> const& mine) const {
    if (size() == 1) return {};
    return exchange_lists(*comm_, mine.empty() ? ListsByRank() : ListsByRank{{0, mine}});
  }
  Report finish(Meter const& meter, Phase phase) const {
    return comm_ ? meter.finish(*comm_, phase) : meter.finish_alone(phase);
  }

  /// This rank's part of a round.
  struct Part {
    std::int64_t first;
    std::int64_t count;
  };

  /// Cuts `total` things into rounds. The parts of a round follow each other, and start at
  /// multiples of `granule`.
  std::vector<Part> rounds(std::int64_t total, std::int64_t batch, std::int64_t granule) const {
    std::int64_t const each = divide_up(reduce(batch, MPI_MIN), granule);
    std::vector<Part> parts;
    for (std::int64_t done = 0, all = divide_up(total, granule); done < all;
         done += each * size()) {
      std::int64_t const round = std::min(all - done, each * size());
      auto const start = [&](int part) {
        return std::min(total, (done + share_start(round, part, size())) * granule);
      };
      parts.push_back({start(rank()), start(rank() + 1) - start(rank())});
    }
    return parts;
  }

 private:
  std::optional<Communicator> comm_;
};

}  // namespace latkit::detail
