// Writing the bricks, the index and the header of a stream whose settings are chosen.
#pragma once

#include <latkit/codec/bricks/detail/bounds.hpp>
#include <latkit/codec/bricks/detail/passes.hpp>
#include <latkit/codec/bricks/detail/stream_buffer.hpp>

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

  /// If `write` fills a `buffer` that the engine reaches, the bricks go straight there.
  StreamWriter(Ranks ranks, StreamPlan plan, Write write, Meter& meter, StreamBuffer buffer = {})
      : ranks_(std::move(ranks)),
        plan_(std::move(plan)),
        write_(std::move(write)),
        meter_(meter),
        buffer_(std::move(buffer)),
        total_(plan_.bounds.size()) {
    plan_.header.format(plan_.named_model);
    meter_.expect(plan_.header.shape.bytes().value_or(0) / ranks_.size());
  }

  StreamHeader const& header() const { return plan_.header; }

  /// The next bricks, up to number `end`, which is a multiple of the components.
  void write_bricks(Passes& passes, int64_t end) {
    Stopwatch clock;
    total_.add(passes.over_run(Task::encode, header(), next_brick_, end,
                               [&](std::span<Job> jobs, uint8_t* bytes) {
                                 write_batch(passes.engine(), jobs, bytes, clock);
                               }));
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
  void write_batch(Engine& engine, std::span<Job> jobs, uint8_t* bytes, Stopwatch& clock) {
    int64_t own = 0;
    int64_t raw = 0;
    for (Job& job : jobs) {
      job.frame_start = own;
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
      for (Job const& job : jobs)
        index.fixed(start + job.frame_start + framed_bytes(job.result), entry_bytes);
      int64_t const offset = header().first_brick() + start;
      if (buffer_.resident != nullptr) {
        buffer_.require_room(offset + own);
        engine.write_frames(jobs, bytes, header().seed, own, buffer_.resident + offset);
      } else {
        uint8_t* const frames = engine.write_frames(jobs, bytes, header().seed, own, nullptr);
        write_(offset, {frames, frames + own});
      }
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
  StreamBuffer buffer_;
  PassResult total_;
  int64_t next_brick_ = 0;
  int64_t written_ = 0;
};

}  // namespace latkit::detail::bricks
