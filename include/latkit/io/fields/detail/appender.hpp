// Writing one rank's share of a record. The header goes last, so a record that a killed job left
// unfinished does not look like one, to latkit or to Qlattice.
#pragma once

#include <latkit/io/fields/detail/index_file.hpp>
#include <latkit/io/fields/detail/part_io.hpp>

namespace latkit::detail::fieldset {

class RecordAppender {
 public:
  /// `payloads` has an entry for every file of the set.
  RecordAppender(PartIo& io, Coord<4> const& layout, FieldKey key,
                 std::shared_ptr<Stream const> stream, std::vector<Payload> const& payloads)
      : io_(io), layout_(layout), key_(std::move(key)), stream_(std::move(stream)) {
    for (int const file : stream_->files) payloads_.push_back(payloads[file]);
    finished_.resize(payloads_.size());
  }

  /// Roughly, for the bound on staged bytes.
  std::int64_t own_bytes() const {
    return 256 + std::ssize(key_.name) + std::ssize(payloads_) * std::int64_t{sizeof(Payload)};
  }

  void begin() {
    for (Payload const& payload : payloads_) {
      if (payload.bytes >= reserved_bytes) {
        io_.file(payload.file).reserve_at(payload.offset, payload.bytes);
      }
    }
  }

  void put(std::span<PayloadPiece const> pieces, HostWorkers const& workers, Meter& meter) {
    std::vector<PayloadPiece> large;
    for (PayloadPiece const& piece : pieces) {
      if (piece.bytes <= joined_bytes &&
          piece.bytes == payloads_[piece.payload].bytes - bitset_bytes(key_, layout_)) {
        Stopwatch clock;
        finish(piece.payload, {piece.data, static_cast<std::size_t>(piece.bytes)});
        clock.lap(meter.phases()[Phase::write], piece.bytes);
      } else {
        large.push_back(piece);
      }
    }
    io_.transfer(workers, payloads_, large, meter);
  }

  /// In place of `put`, for rows that other code has written. `terms` are by file.
  void take_terms(std::vector<std::uint32_t> const& terms) {
    for (Payload& payload : payloads_) payload.terms = terms[payload.file];
  }

  /// Once all rows have been put. Sets the entries of `crcs` for this rank's files.
  void end(std::vector<std::uint32_t>& crcs) {
    for (std::size_t slot = 0; slot < payloads_.size(); ++slot) {
      if (!finished_[slot]) finish(slot, {});
      crcs[payloads_[slot].file] = payloads_[slot].crc();
    }
  }

 private:
  /// Setting space aside makes writes faster, but costs a system call.
  static constexpr std::int64_t reserved_bytes = 1 << 20;
  /// Rows up to this size go out in one write with their header.
  static constexpr std::int64_t joined_bytes = 32 << 10;

  /// Writes the header, the bitset and `rows`, which are all or none.
  void finish(std::size_t slot, std::span<std::byte const> rows) {
    Payload& payload = payloads_[slot];
    payload.add_bitset(io_.crc_function(), stream_->bits[slot]);
    if (!rows.empty()) payload.add_term(extend_term(io_.crc_function(), 0, rows), payload.bytes);
    std::string bytes = format_header(key_, layout_, payload.crc(), payload.bytes);
    for (auto const part : {stream_->bits[slot].bytes(), rows}) {
      if (!part.empty()) bytes.append(reinterpret_cast<char const*>(part.data()), part.size());
    }
    io_.file(payload.file).write(payload.offset - header_bytes(key_.name), bytes_in(bytes));
    finished_[slot] = true;
  }

  PartIo& io_;
  Coord<4> layout_;
  FieldKey key_;
  std::shared_ptr<Stream const> stream_;
  std::vector<Payload> payloads_;
  std::vector<bool> finished_;
};

}  // namespace latkit::detail::fieldset
