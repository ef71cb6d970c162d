// Writing one rank's share of a record. The header goes last, so a record that a killed job left
// unfinished does not look like one, to latkit or to Qlattice.
#pragma once

#include <latkit/io/fields/detail/part_io.hpp>

namespace latkit::detail::fieldset {

class RecordAppender {
 public:
  RecordAppender(PartIo& io, Coord<4> const& layout, FieldKey key,
                 std::shared_ptr<Stream const> stream, Payloads payloads)
      : io_(io),
        layout_(layout),
        key_(std::move(key)),
        stream_(std::move(stream)),
        payloads_(std::move(payloads)),
        finished_(stream_->files.size()) {}

  Payloads& payloads() { return payloads_; }

  /// Roughly, for the bound on staged bytes.
  std::int64_t own_bytes() const {
    return 256 + std::ssize(key_.name) + 24 * std::ssize(payloads_.starts());
  }

  /// Whether `put` would join the rows of each of this rank's files to their header.
  bool is_small() const {
    return std::ranges::all_of(
        stream_->files, [this](int file) { return payloads_.row_bytes(file) <= joined_bytes; });
  }

  void begin() {
    for (int const file : stream_->files) {
      if (payloads_.bytes(file) >= reserved_bytes)
        io_.file(file).reserve_at(payloads_.offset(file), payloads_.bytes(file));
    }
  }

  /// Writes rows of one of this rank's files, from byte `first` of its rows on.
  void put(int file, std::int64_t first, std::span<std::byte const> rows) {
    std::int64_t const offset = payloads_.rows_offset(file) + first;
    payloads_.add(file, offset, rows);
    if (std::ssize(rows) <= joined_bytes && std::ssize(rows) == payloads_.row_bytes(file))
      return finish(stream_->slot_of(file), rows);
    io_.file(file).write(offset, rows);
  }

  /// Once all rows have been written and summed. Sets the entries of `crcs` for this rank's files.
  void end(std::vector<std::uint32_t>& crcs) {
    for (std::size_t slot = 0; slot < finished_.size(); ++slot) {
      if (!finished_[slot]) finish(slot, {});
      crcs[stream_->files[slot]] = payloads_.crc(stream_->files[slot]);
    }
  }

 private:
  /// Setting space aside makes writes faster, but costs a system call.
  static constexpr std::int64_t reserved_bytes = 1 << 20;
  /// Rows up to this size go out in one write with their header.
  static constexpr std::int64_t joined_bytes = 32 << 10;

  /// Writes the header, the bitset and `rows`, which are all or none.
  void finish(std::size_t slot, std::span<std::byte const> rows) {
    int const file = stream_->files[slot];
    auto const bitset = stream_->bits[slot].bytes();
    payloads_.add(file, payloads_.offset(file), bitset);
    std::string bytes = format_header(key_, layout_, payloads_.crc(file), payloads_.bytes(file));
    for (auto const part : {bitset, rows}) {
      if (!part.empty()) bytes.append(reinterpret_cast<char const*>(part.data()), part.size());
    }
    io_.file(file).write(payloads_.starts()[file], bytes_in(bytes));
    finished_[slot] = true;
  }

  PartIo& io_;
  Coord<4> layout_;
  FieldKey key_;
  std::shared_ptr<Stream const> stream_;
  Payloads payloads_;
  std::vector<bool> finished_;
};

}  // namespace latkit::detail::fieldset
