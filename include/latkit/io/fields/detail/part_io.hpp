// Reading and writing payloads in pieces, in any order, with each chunk checksummed while in cache.
#pragma once

#include <atomic>
#include <latkit/core/detail/simd.hpp>
#include <latkit/core/detail/workers.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/direction.hpp>
#include <latkit/io/fields/detail/record.hpp>
#include <latkit/io/fields/detail/site_bits.hpp>
#include <latkit/io/storage/posix_file.hpp>
#include <map>
#include <set>

namespace latkit::detail::fieldset {

/// One record's payload in one file.
struct Payload {
  int file = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  /// The sum of the CRC terms of the pieces so far.
  std::uint32_t terms = 0;

  std::uint32_t crc() const { return crc_from_terms(terms, bytes); }

  /// Adds the term of bytes that end at `end` within the payload. Threads may call it at once.
  void add_term(std::uint32_t term, std::int64_t end) {
    std::atomic_ref(terms) ^= end == bytes ? term : extend_term_by_zeros(term, bytes - end);
  }

  void add_bitset(CrcFunction function, SiteBits const& bits) {
    if (bits.is_sparse())
      add_term(extend_term(function, 0, bits.bytes()), std::ssize(bits.bytes()));
  }
};

struct PayloadPiece {
  std::size_t payload = 0;
  /// Within the payload.
  std::int64_t at = 0;
  std::int64_t bytes = 0;
  /// Null for a piece that is only read to be checked.
  std::byte* data = nullptr;
};

/// Appends the pieces for `count` rows of a stream from `row` on, which are at `data`.
inline void add_pieces(std::vector<PayloadPiece>& pieces, Stream const& stream,
                       std::int64_t site_bytes, std::int64_t row, std::int64_t count,
                       std::byte* data) {
  auto const& firsts = stream.first_rows;
  for (std::int64_t const end = row + count; row < end;) {
    std::size_t const slot =
        std::upper_bound(firsts.begin(), firsts.end(), row) - firsts.begin() - 1;
    std::int64_t const rows = std::min(end, firsts[slot + 1]) - row;
    pieces.push_back({slot,
                      std::ssize(stream.bits[slot].bytes()) + (row - firsts[slot]) * site_bytes,
                      rows * site_bytes, data});
    if (data != nullptr) data += rows * site_bytes;
    row += rows;
  }
}

/// One rank's open part files. All calls are local.
class PartIo {
 public:
  /// The page cache takes aligned writes of a power of two fastest.
  static constexpr std::int64_t write_bytes = 512 << 10;

  PartIo(Direction direction, StoragePointer storage, PartGrid parts, CrcFunction crc)
      : direction_(direction), storage_(std::move(storage)), parts_(std::move(parts)), crc_(crc) {}

  CrcFunction crc_function() const { return crc_; }

  /// The calling thread's handle, valid until the next call.
  AnyFile& file(int number) {
    if (writing()) unsynced_.insert(number);
    return open(workers_[0], number);
  }

  void transfer(HostWorkers const& threads, std::span<Payload> payloads,
                std::span<PayloadPiece const> pieces, Meter& meter) {
    std::int64_t total = 0;
    for (PayloadPiece const& piece : pieces) {
      total += piece.bytes;
      if (writing()) unsynced_.insert(payloads[piece.payload].file);
    }
    auto const count = static_cast<int>(std::clamp<std::int64_t>(
        total / read_bytes, 1, storage_->concurrent() ? threads.count() : 1));
    workers_.resize(std::max<std::size_t>(workers_.size(), count));
    threads.run("latkit::fields::transfer", count, [&](int number) {
      std::int64_t first = share_start(total, number, count);
      std::int64_t end = share_start(total, number + 1, count);
      for (PayloadPiece const& piece : pieces) {
        if (first < piece.bytes && end > 0) {
          transfer_part(workers_[number], payloads[piece.payload], piece,
                        std::max<std::int64_t>(first, 0), std::min(end, piece.bytes),
                        !writing() && total > simd::streaming_threshold_bytes);
        }
        first -= piece.bytes;
        end -= piece.bytes;
      }
    });
    for (int number = 0; number < count; ++number) meter.absorb(workers_[number].times, count);
  }

  /// Hands what this rank has written to the file system, and with `sync` makes it durable.
  void finish_writes(bool sync) {
    for (int const number : unsynced_) {
      if (sync) open(workers_[0], number).sync();
    }
    unsynced_.clear();
    // Network file systems report errors, and show the data to other machines, on closing.
    for (Worker& worker : workers_) {
      for (auto const& entry : std::exchange(worker.files, {})) entry.second->close();
    }
  }

 private:
  static constexpr std::int64_t read_bytes = 256 << 10;

  struct Worker {
    std::map<int, std::shared_ptr<AnyFile>> files;
    std::vector<std::byte> scratch;
    PhaseTimes times;
  };

  bool writing() const { return direction_ == Direction::save; }

  AnyFile& open(Worker& worker, int number) {
    if (auto const found = worker.files.find(number); found != worker.files.end()) {
      return *found->second;
    }
    // Files are visited in turn, so the highest one is needed again last.
    if (worker.files.size() > max_open_files_ / workers_.size()) {
      worker.files.extract(std::prev(worker.files.end())).mapped()->close();
    }
    std::string const path = parts_.path(number);
    auto opened =
        writing() ? storage_->open_for_writing(path, WriteMode::existing) : storage_->open(path);
    return *(worker.files[number] = std::move(opened));
  }

  /// With `streaming`, chunks are read into cache and stored from there: reading in place would
  /// fetch each line once to overwrite it, and again for the CRC.
  void transfer_part(Worker& worker, Payload& payload, PayloadPiece const& piece,
                     std::int64_t first, std::int64_t end, bool streaming) {
    AnyFile& part = open(worker, payload.file);
    std::int64_t const step = writing() ? write_bytes : read_bytes;
    bool const in_place = piece.data != nullptr && !streaming;
    if (!in_place) worker.scratch.resize(step);
    std::uint32_t term = 0;
    Stopwatch clock;
    for (std::int64_t at = first, bytes = 0; at < end; at += bytes) {
      std::int64_t const offset = payload.offset + piece.at + at;
      bytes = std::min(end - at, step - offset % step);
      std::span const chunk(in_place ? piece.data + at : worker.scratch.data(), bytes);
      if (!writing()) {
        part.read(offset, chunk);
        clock.lap(worker.times[Phase::read], bytes);
      }
      term = extend_term(crc_, term, chunk);
      clock.lap(worker.times[Phase::checksum], bytes);
      if (writing()) {
        part.write(offset, chunk);
        clock.lap(worker.times[Phase::write], bytes);
      } else if (!in_place && piece.data != nullptr) {
        simd::copy_bytes(piece.data + at, chunk.data(), bytes, true);
        clock.lap(worker.times[Phase::distribute], bytes);
      }
    }
    simd::finish_streaming();
    payload.add_term(term, piece.at + end);
  }

  Direction direction_;
  StoragePointer storage_;
  PartGrid parts_;
  CrcFunction crc_;
  std::vector<Worker> workers_ = std::vector<Worker>(1);
  std::set<int> unsynced_;
  std::size_t max_open_files_ = open_file_budget();
};

}  // namespace latkit::detail::fieldset
