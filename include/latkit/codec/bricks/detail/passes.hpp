// Passes of the encoder over some or all bricks of an array. Results are the same on every rank.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/detail/steps.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

struct PassResult {
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
  int64_t ordinary = 0;
  /// The sum of squares, in its high and low 32 bits.
  std::array<uint64_t, 2> squares{};
  int64_t bytes = 0;
  int64_t outlier_bytes = 0;
  uint64_t hash = 0;
  std::vector<int64_t> sums;

  void add(BrickResult const& brick) {
    if (brick.ordinary > 0) {
      lowest = std::min(lowest, brick.lowest);
      highest = std::max(highest, brick.highest);
    }
    ordinary += brick.ordinary;
    squares[0] += brick.squares >> 32;
    squares[1] += brick.squares & UINT32_MAX;
    bytes += brick.bytes;
    outlier_bytes += brick.outlier_bytes;
    hash += brick.hash;
  }

  void reduce(Ranks const& ranks) {
    lowest = ranks.reduce(lowest, MPI_MIN);
    highest = ranks.reduce(highest, MPI_MAX);
    for (int64_t* const sum : {&ordinary, &bytes, &outlier_bytes})
      *sum = ranks.reduce(*sum, MPI_SUM);
    for (uint64_t* const sum : {squares.data(), &squares[1], &hash})
      *sum = ranks.reduce(*sum, MPI_SUM);
    ranks.add_up(sums);
  }

  /// The logarithm of the mean squared error; a little too high.
  int64_t log_error(int unit) const {
    uint64_t const high = squares[0] + (squares[1] >> 32);
    int const shift = std::max(0, bit_length(high) - 31);
    uint64_t const sum = (high << (32 - shift)) + ((squares[1] & UINT32_MAX) >> shift) + 1;
    return fixed_log(sum) - fixed_log(std::max<int64_t>(ordinary, 1)) +
           (shift + 2 * (unit - error_bits)) * log_one;
  }
};

class Passes {
 public:
  /// It may communicate. Each job's bytes are followed by room for a checksum.
  using Consumer = std::function<void(std::span<Job const>, uint8_t*)>;

  Passes(Engine& engine, Ranks const& ranks, Values& values, BrickGrid const& grid, int lanes)
      : engine_(engine),
        ranks_(ranks),
        values_(values),
        grid_(grid),
        size_(grid.workspace_size(lanes)) {
    // The sample decides the taps, tables and transform, and so the bytes of a stream.
    constexpr int64_t sample_values = 1 << 20;
    constexpr int64_t fewest_bricks = 8;
    constexpr int64_t most_bricks = 256;
    sampled_ = std::min(grid.size(), std::clamp<int64_t>(sample_values / std::max(1, size_.values),
                                                         fewest_bricks, most_bricks));
    if (grid.size() <= 2 * sampled_) sampled_ = grid.size();
  }

  WorkspaceSize const& workspace_size() const { return size_; }
  bool sample_is_all() const { return sampled_ == grid_.size(); }
  /// What a byte of the header costs, in bits of the sample.
  int64_t price() const { return divide_up(8 * sampled_, std::max<int64_t>(1, grid_.size())); }

  PassResult over_sample(Task task, Settings const& settings, Model const& model) {
    return run(task, settings, model, sampled_, {});
  }
  PassResult over_all(Task task, Settings const& settings, Model const& model,
                      Consumer const& consume = {}) {
    return run(task, settings, model, grid_.size(), consume);
  }

 private:
  /// One from each of `count` equal shares of the bricks.
  int64_t number_of(int64_t index, int64_t count) const {
    int64_t const share = grid_.size() / count;
    return share_start(grid_.size(), index, count) +
           (share > 1 ? static_cast<int64_t>(digest(index) % share) : 0);
  }

  PassResult run(Task task, Settings const& settings, Model const& model, int64_t count,
                 Consumer const& consume) {
    PassResult total;
    if (task == Task::moments || task == Task::tokens) total.sums.resize(encoder_sums);
    int64_t batch = 0;
    ranks_.collectively([&] { batch = engine_.prepare(settings, model, size_, true, count); });
    bool const joins = values_.joins_components();
    int const components = joins ? grid_.shape().components : 1;
    // A sample's bricks each bring all components along.
    if (count < grid_.size()) batch = divide_up(batch, components);
    auto const batches = ranks_.rounds(count, batch, count < grid_.size() ? 1 : components);
    values_.begin_pass(grid_, grid_.whole(), batches,
                       [&](int64_t index) { return number_of(index, count); });
    for (Ranks::Part const& own : batches) {
      std::span<Job> jobs;
      uint8_t* bytes = nullptr;
      ranks_.collectively([&] {
        int64_t const slot =
            task == Task::encode ? int64_t{size_.values} * settings.value_bytes + 64 : 0;
        jobs = engine_.jobs(own.count);
        bytes = engine_.bytes(own.count * slot);
        for (int64_t i = 0; i < own.count; ++i)
          jobs[i] = {.number = number_of(own.first + i, count), .first_byte = i * slot};
      });
      void const* const array = values_.place(grid_, grid_.whole(), jobs, true);
      ranks_.collectively([&] { engine_.encode(task, array, total.sums); });
      for (Job const& job : jobs) total.add(job.result);
      if (consume) consume(jobs, bytes);
    }
    total.reduce(ranks_);
    return total;
  }

  Engine& engine_;
  Ranks ranks_;
  Values& values_;
  BrickGrid grid_;
  WorkspaceSize size_;
  int64_t sampled_ = 0;
};

}  // namespace latkit::detail::bricks
