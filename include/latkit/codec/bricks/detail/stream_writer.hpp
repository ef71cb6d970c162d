// Writing the bricks, the index and the header of a stream whose settings are chosen.
#pragma once

#include <latkit/codec/bricks/detail/bounds.hpp>
#include <latkit/codec/bricks/detail/passes.hpp>

namespace latkit::detail::bricks {

struct StreamPlan {
  StreamHeader header;
  /// The header lists its model's changes against this one.
  Model named_model;
  std::vector<ErrorBound> bounds;
  std::vector<std::string> notices;
};

/// All calls are collective.
class StreamWriter {
 public:
  /// Local. Ranks write different ranges, in any order.
  using Write = std::function<void(int64_t offset, std::span<uint8_t>)>;

  StreamWriter(Ranks ranks, StreamPlan plan, Write write, Meter& meter)
      : ranks_(std::move(ranks)),
        plan_(std::move(plan)),
        write_(std::move(write)),
        meter_(meter),
        total_(plan_.bounds.size()) {
    plan_.header.format(plan_.named_model);
    meter_.expect(plan_.header.shape.bytes().value_or(0) / ranks_.size());
  }

  StreamHeader const& header() const { return plan_.header; }

  /// The next bricks, up to number `end`, which is a multiple of the components.
  void write_bricks(Passes& passes, int64_t end) {
    Stopwatch clock;
    total_.add(passes.over_run(
        Task::encode, header(), next_brick_, end,
        [&](std::span<Job const> jobs, uint8_t* bytes) { write_batch(jobs, bytes, clock); }));
    next_brick_ = end;
  }

  /// Once all bricks are written.
  codec::BrickReport finish() {
    record_errors();
    plan_.header.value_hash = total_.hash;
    ranks_.on_root([&] {
      Stopwatch clock;
      auto bytes = plan_.header.format(plan_.named_model);
      write_(0, bytes);
      clock.lap(meter_.phases()[Phase::write], header().bytes);
    });
    codec::BrickReport report{ranks_.finish(meter_, Phase::write),
                              header().info(header().first_brick() + written_), next_brick_,
                              total_.outlier_bytes};
    report.notices = plan_.notices;
    return report;
  }

 private:
  void write_batch(std::span<Job const> jobs, uint8_t* bytes, Stopwatch& clock) {
    int64_t own = 0;
    int64_t raw = 0;
    for (Job const& job : jobs) {
      own += framed_bytes(job.result);
      raw += volume(job.place.size) * header().shape.value_bytes;
    }
    clock.lap(meter_.phases()[Phase::encode], raw);
    int64_t const start = written_ + ranks_.sum_before(own);
    written_ += ranks_.reduce(own, MPI_SUM);
    ranks_.collectively([&] {
      if (jobs.empty()) return;
      int const entry_bytes = header().entry_bytes();
      std::vector<uint8_t> entries(jobs.size() * entry_bytes);
      ByteWriter index(entries.data());
      uint8_t* packed = bytes;
      for (Job const& job : jobs) {
        frame_brick(packed, bytes + job.first_byte, job.result, header().seed + job.number);
        packed += framed_bytes(job.result);
        index.fixed(start + (packed - bytes), entry_bytes);
      }
      write_(header().first_brick() + start, {bytes, packed});
      write_(header().bytes + jobs[0].number * entry_bytes, entries);
      clock.lap(meter_.phases()[Phase::write], own + std::ssize(entries));
      meter_.advance(raw);
    });
  }

  void record_errors() {
    using Kind = codec::ErrorTarget::Kind;
    StreamHeader& own = plan_.header;
    int64_t reached = total_.largest_share;
    for (std::size_t i = 0; i < plan_.bounds.size(); ++i) {
      int64_t const error = total_.groups[i].largest_error;
      own.largest_error = std::max(own.largest_error, error);
      if (own.target.kind == Kind::relative && error > 0) {
        Magnitude const share =
            Magnitude::of(std::bit_cast<double>(error)) / plan_.bounds[i].range.width;
        reached = std::max(reached, share.bits());
      }
    }
    if (own.target.kind != Kind::psnr) return own.set_reached(reached, true);
    if (own.largest_error == 0) return own.set_reached(Format<int64_t>::infinity, false);
    double const psnr = psnr_of(total_.log_error(own.settings.unit), plan_.bounds[0].range);
    own.set_reached(std::bit_cast<int64_t>(psnr), false);
  }

  Ranks ranks_;
  StreamPlan plan_;
  Write write_;
  Meter& meter_;
  PassResult total_;
  int64_t next_brick_ = 0;
  int64_t written_ = 0;
};

}  // namespace latkit::detail::bricks
