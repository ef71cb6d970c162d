// Passes of the encoder over some or all bricks of an array. Results are the same on every rank.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/detail/steps.hpp>
#include <latkit/codec/bricks/detail/stream_header.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

struct PassResult {
  /// As in BrickResult, over the components that share a bound.
  struct Group {
    int64_t lowest = INT64_MAX;
    int64_t highest = INT64_MIN;
    int64_t largest_error = 0;

    void add(Group const& other) {
      lowest = std::min(lowest, other.lowest);
      highest = std::max(highest, other.highest);
      largest_error = std::max(largest_error, other.largest_error);
    }
  };

  std::vector<Group> groups;
  int64_t values = 0;
  int64_t ordinary = 0;
  /// The sum of squares, in its high and low 32 bits.
  std::array<uint64_t, 2> squares{};
  int64_t largest_share = 0;
  /// With the bricks' frames.
  int64_t bytes = 0;
  int64_t outlier_bytes = 0;
  /// The sum of each brick's bits for a value, with `log_bits`.
  int64_t rates = 0;
  uint64_t hash = 0;
  std::vector<int64_t> sums;

  explicit PassResult(std::size_t group_count) : groups(group_count) {}

  void add(Job const& job, int group) {
    BrickResult const& brick = job.result;
    if (brick.ordinary > 0) groups[group].add({brick.lowest, brick.highest, brick.largest_error});
    values += volume(job.place.size);
    ordinary += brick.ordinary;
    squares[0] += brick.squares >> 32;
    squares[1] += brick.squares & UINT32_MAX;
    largest_share = std::max(largest_share, brick.largest_share);
    bytes += framed_bytes(brick);
    outlier_bytes += brick.outlier_bytes;
    rates += 8 * log_one * framed_bytes(brick) / volume(job.place.size);
    hash += brick.hash;
  }

  /// What a stream's header and report need of a later pass.
  void add(PassResult const& other) {
    for (std::size_t i = 0; i < groups.size(); ++i) groups[i].add(other.groups[i]);
    ordinary += other.ordinary;
    for (std::size_t i = 0; i < squares.size(); ++i) squares[i] += other.squares[i];
    largest_share = std::max(largest_share, other.largest_share);
    outlier_bytes += other.outlier_bytes;
    hash += other.hash;
  }

  void reduce(Ranks const& ranks) {
    for (Group& group : groups) {
      group = {ranks.reduce(group.lowest, MPI_MIN), ranks.reduce(group.highest, MPI_MAX),
               ranks.reduce(group.largest_error, MPI_MAX)};
    }
    largest_share = ranks.reduce(largest_share, MPI_MAX);
    for (int64_t* const sum : {&values, &ordinary, &bytes, &outlier_bytes, &rates})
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

/// The bricks that decide the taps, tables and transform, and so the bytes of a stream.
struct Sample {
  int64_t all;
  int64_t count;

  explicit Sample(StreamHeader const& header) : all(header.grid().size()) {
    constexpr int64_t sample_values = 1 << 20;
    constexpr int64_t fewest_bricks = 8;
    constexpr int64_t most_bricks = 256;
    count = std::clamp<int64_t>(sample_values / std::max(1, header.workspace_size().values),
                                fewest_bricks, most_bricks);
    if (all <= 2 * count) count = all;
  }

  bool is_all() const { return count == all; }
  /// What a byte of the header costs, in bits of the sample.
  int64_t price() const { return divide_up(8 * count, std::max<int64_t>(1, all)); }

  /// One from each of `count` equal shares of the bricks.
  int64_t number_of(int64_t index) const {
    int64_t const share = all / count;
    return share_start(all, index, count) +
           (share > 1 ? static_cast<int64_t>(digest(index) % share) : 0);
  }
};

/// Each pass cuts and codes the values as its header says.
class Passes {
 public:
  /// It may communicate. The bytes are the engine's, and each job's are followed by room for a
  /// frame.
  using Consumer = std::function<void(std::span<Job>, uint8_t*)>;

  Passes(Engine& engine, Ranks ranks, Values& values)
      : engine_(engine), ranks_(std::move(ranks)), values_(values) {}

  Engine& engine() const { return engine_; }

  PassResult over_all(Task task, StreamHeader const& header) {
    return over_run(task, header, 0, header.grid().size(), {});
  }
  PassResult over_run(Task task, StreamHeader const& header, int64_t first, int64_t end,
                      Consumer const& consume) {
    return run(task, header, {end - first, true, [=](int64_t i) { return first + i; }}, consume);
  }
  PassResult over_sample(Task task, StreamHeader const& header, Consumer const& consume = {}) {
    Sample const sample(header);
    return run(task, header,
               {sample.count, sample.is_all(), [=](int64_t i) { return sample.number_of(i); }},
               consume);
  }
  /// The numbers do not descend.
  PassResult over_listed(Task task, StreamHeader const& header, std::span<int64_t const> numbers) {
    return run(task, header, {std::ssize(numbers), false, [=](int64_t i) { return numbers[i]; }},
               {});
  }

 private:
  struct Bricks {
    int64_t count;
    bool are_consecutive;
    std::function<int64_t(int64_t)> number_of;
  };

  PassResult run(Task task, StreamHeader const& header, Bricks const& bricks,
                 Consumer const& consume) {
    BrickGrid const grid = header.grid();
    WorkspaceSize const size = header.workspace_size();
    PassResult total(std::max<std::size_t>(1, header.quantisers.size()));
    if (task == Task::moments || task == Task::tokens) total.sums.resize(encoder_sums);
    int64_t batch = 0;
    ranks_.collectively(
        [&] { batch = engine_.prepare(header.settings, header.model, size, true, bricks.count); });
    int const components = values_.joins_components() ? grid.shape().components : 1;
    // A sample's bricks each bring all components along.
    if (!bricks.are_consecutive) batch = divide_up(batch, components);
    if (bricks.are_consecutive) batch = std::max(batch, values_.least_batch(grid));
    auto const batches =
        ranks_.rounds(bricks.count, batch, bricks.are_consecutive ? components : 1);
    values_.begin_pass(grid, grid.whole(), batches, bricks.number_of);
    for (Ranks::Part const& own : batches) {
      std::span<Job> jobs;
      uint8_t* bytes = nullptr;
      ranks_.collectively([&] {
        int64_t slot =
            task == Task::encode ? int64_t{size.values} * header.shape.value_bytes + 64 : 0;
        if (task == Task::records)
          slot = header.model.program->recording.bytes(size.value_cells, header.settings.lanes);
        jobs = engine_.jobs(own.count);
        // The host reads records.
        bytes = task == Task::records ? engine_.bytes(own.count * slot)
                                      : engine_.slots(own.count * slot);
        for (int64_t i = 0; i < own.count; ++i) {
          int64_t const number = bricks.number_of(own.first + i);
          jobs[i] = {
              .number = number, .first_byte = i * slot, .quantiser = header.quantiser_of(number)};
        }
      });
      void const* const array = values_.place(grid, grid.whole(), jobs, true);
      ranks_.collectively([&] { engine_.encode(task, array, total.sums); });
      for (Job const& job : jobs) total.add(job, header.group_of(job.number));
      if (consume) consume(jobs, bytes);
    }
    total.reduce(ranks_);
    return total;
  }

  Engine& engine_;
  Ranks ranks_;
  Values& values_;
};

}  // namespace latkit::detail::bricks
