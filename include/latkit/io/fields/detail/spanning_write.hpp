// Writing without a shuffle. Where each rank holds long spans of the files, whoever owns them, it
// writes those itself, and only the terms of the CRCs change rank.
#pragma once

#include <latkit/io/fields/detail/rows.hpp>

namespace latkit::detail::fieldset {

/// The same on all ranks. Parallel file systems lock in stripes of about this size.
inline bool has_long_spans(Shuffle const& plan, std::int64_t site_bytes) {
  return plan.mean_span_rows >= divide_up(1 << 20, site_bytes);
}

class SpanningWrite {
 public:
  /// Collective. `payloads` has an entry for every file of the set.
  SpanningWrite(Communicator const& comm, Shuffle const& plan, AnyRows const& rows,
                std::vector<Payload> payloads, RowBuffer& buffer, std::int64_t buffer_bytes)
      : comm_(comm),
        plan_(plan),
        rows_(rows),
        site_bytes_(rows.shape.site_bytes()),
        payloads_(std::move(payloads)),
        buffer_(buffer) {
    std::int64_t const wished =
        rows.on_device ? 8 << 20 : PartIo::write_bytes * rows.workers.count();
    chunk_bytes_ = static_cast<std::int64_t>(
        std::bit_floor<std::uint64_t>(std::max(site_bytes_, std::min(wished, buffer_bytes / 2))));
    comm.collectively(
        [&] { reserve(buffer, "latkit::fields::windows", chunk_bytes_ + site_bytes_); });
  }

  /// Collective. Returns the terms of each file's rows.
  std::vector<std::uint32_t> run(PartIo& io, Meter& meter) {
    comm_.collectively([&] {
      rows_.wait();
      for (FileSpan const& span : plan_.spans) write_span(span, io, meter);
    });
    std::vector<std::uint32_t> terms;
    terms.reserve(payloads_.size());
    for (Payload const& payload : payloads_) terms.push_back(payload.terms);
    comm_.all_reduce(std::span(terms), MPI_BXOR);
    return terms;
  }

 private:
  /// The span in the caller's memory, if that has it just as it is stored.
  std::byte* as_stored(FileSpan const& span) const {
    SiteListBuilder const& list = plan_.rows;
    std::int64_t const run = find_piece(list.starts.data(), std::ssize(list.firsts), span.position);
    if (rows_.direct == nullptr || list.starts[run + 1] < span.position + span.rows) return nullptr;
    return rows_.direct + (list.firsts[run] + span.position - list.starts[run]) * site_bytes_;
  }

  void write_span(FileSpan const& span, PartIo& io, Meter& meter) {
    Payload const& payload = payloads_[span.file];
    PayloadPiece piece{static_cast<std::size_t>(span.file),
                       payload.bytes - (plan_.file_rows[span.file] - span.first_row) * site_bytes_,
                       span.rows * site_bytes_, as_stored(span)};
    if (piece.data != nullptr) return io.transfer(rows_.workers, payloads_, {&piece, 1}, meter);
    piece.data = buffer_.data();
    std::int64_t const end = piece.at + piece.bytes;
    // Writes end at aligned offsets, so part of a row is held over to the next.
    for (std::int64_t row = 0, held = 0; piece.at < end; piece.at += piece.bytes) {
      Stopwatch clock;
      piece.bytes =
          std::min(end - piece.at, chunk_bytes_ - (payload.offset + piece.at) % chunk_bytes_);
      std::int64_t const count = divide_up(piece.bytes - held, site_bytes_);
      rows_.move(plan_, span.position + row, count, piece.data + held);
      rows_.wait();
      clock.lap(meter.phases()[Phase::distribute], count * site_bytes_);
      io.transfer(rows_.workers, payloads_, {&piece, 1}, meter);
      row += count;
      held += count * site_bytes_ - piece.bytes;
      std::memmove(piece.data, piece.data + piece.bytes, held);
    }
  }

  Communicator const& comm_;
  Shuffle const& plan_;
  AnyRows const& rows_;
  std::int64_t site_bytes_;
  std::vector<Payload> payloads_;
  RowBuffer& buffer_;
  std::int64_t chunk_bytes_ = 0;
};

}  // namespace latkit::detail::fieldset
