// Walking the records of one part file, and finding the next one after damage.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/fields/detail/record.hpp>
#include <unordered_map>
#include <vector>

namespace latkit::detail::fieldset {

/// A record, or damaged bytes where one or more should be.
struct Stretch {
  std::int64_t start = 0;
  std::int64_t stop = 0;
  /// Equal for records that can belong to one field; 0 if no name can be read.
  std::uint64_t label = 0;
  std::uint32_t crc = 0;
  std::uint32_t valid = 0;
};

using KeysByLabel = std::unordered_map<std::uint64_t, FieldKey>;

struct PartScan {
  /// They follow one another. What is left after the last is no whole record.
  std::vector<Stretch> stretches;
  /// That rest holds a record that passes its CRC, so it may be more than a torn write.
  bool rest_holds_record = false;
};

class PartScanner {
 public:
  /// `flushed` is how far the file is known to be durable, or -1.
  PartScanner(AnyFile& file, Coord<4> const& layout, CrcFunction crc, std::int64_t flushed)
      : file_(file), layout_(layout), crc_(crc), flushed_(flushed) {}

  /// From the record at `at` up to `end`. Payloads are read only around damage.
  PartScan scan(std::int64_t at, std::int64_t end, KeysByLabel& keys) {
    end_ = end;
    PartScan result;
    Header previous;
    while (at < end_) {
      Header header = header_at(at);
      bool const valid = header.state == HeaderState::valid;
      // Nonsense here may only mean that the length before it is wrong.
      if (header.state < HeaderState::overlong && previous.state == HeaderState::valid &&
          at != flushed_ && !passes_crc(previous)) {
        if (auto const stop = stop_by_crc(previous)) {
          at = result.stretches.back().stop = *stop;
          result.stretches.back().valid = 0;
          previous = {};
          continue;
        }
      }
      auto const stop = valid ? header.stop() : stop_of_damage(header, at, result);
      if (!stop) break;
      result.stretches.push_back({at, *stop, label(header, keys), header.crc, valid});
      file_.note_stride(*stop - at);
      at = *stop;
      previous = std::move(header);
    }
    return result;
  }

 private:
  static constexpr std::int64_t step_bytes = 256 << 10;
  /// A search cannot afford to look back further for the start of a name.
  static constexpr std::int64_t longest_found_name = 8192;

  Header header_at(std::int64_t at) {
    Header header = read_header(file_, at, layout_);
    if (header.state == HeaderState::valid && header.stop() > end_) {
      header.state = HeaderState::overlong;
    }
    return header;
  }

  static std::uint64_t label(Header const& header, KeysByLabel& keys) {
    if (header.state == HeaderState::unreadable) return 0;
    FieldKey const& key = header.key;
    std::int64_t const size = key.sparse ? -1 : header.payload_bytes;
    std::uint64_t const hash = digest(key.name, key.dims, size) | 1;
    keys.try_emplace(hash, key);
    return hash;
  }

  std::uint32_t extend_crc(std::uint32_t crc, std::int64_t from, std::int64_t to) {
    for (; from < to; from += step_bytes) {
      crc = crc_(crc, bytes_in(file_.view(from, std::min(step_bytes, to - from))));
    }
    return crc;
  }

  bool passes_crc(Header const& header) {
    return extend_crc(0, header.payload, header.stop()) == header.crc;
  }

  /// The first header at or after `from`, found by the layout that every header repeats.
  std::optional<std::int64_t> find_header(std::int64_t from) {
    constexpr std::int64_t before_layout = offsetof(HeaderTail, layout);
    std::string pattern;
    append_raw(pattern, layout_);
    for (std::int64_t at = from + 5 + before_layout; at + 24 <= end_;) {
      // Whole steps from fixed places, so that a view inside one costs no read.
      std::int64_t const base =
          std::max(from, at / step_bytes * step_bytes - longest_found_name - 64);
      std::int64_t const stop = std::min(end_, (at / step_bytes + 1) * step_bytes + 24);
      std::string_view const bytes = file_.view(base, stop - base);
      auto const found = bytes.substr(0, bytes.size() - 8).find(pattern, at - base);
      if (found == std::string_view::npos) {
        at = stop - 23;
        continue;
      }
      at = base + static_cast<std::int64_t>(found) + 1;
      std::int64_t const tail = static_cast<std::int64_t>(found) - before_layout;
      if (bytes[tail - 1] != 0 || load_raw<HeaderTail>(bytes, tail).axes != 4) continue;
      for (std::int64_t tag = 1; tag <= std::min(longest_found_name, tail - 4); ++tag) {
        if (load_raw<std::int32_t>(bytes, tail - tag - 4) != tag) continue;
        if (header_at(base + tail - tag - 4).state < HeaderState::overlong) break;
        return base + tail - tag - 4;
      }
    }
    return std::nullopt;
  }

  /// Where a record with an untrustworthy length really stops: at the header, or the end, up to
  /// which its payload has its CRC.
  std::optional<std::int64_t> stop_by_crc(Header const& header) {
    std::uint32_t crc = 0;
    for (std::int64_t at = header.payload; at < end_;) {
      std::int64_t const next = find_header(at + 1).value_or(end_);
      crc = extend_crc(crc, at, next);
      if (crc == header.crc) return next;
      at = next;
    }
    return std::nullopt;
  }

  /// The next record after `at` that passes its CRC.
  std::optional<std::int64_t> find_sound_record(std::int64_t at) {
    while (wasted_bytes_ < 2 * end_) {
      auto const next = find_header(at + 1);
      if (!next) break;
      Header const header = header_at(at = *next);
      if (header.state != HeaderState::valid) continue;
      if (passes_crc(header)) return next;
      wasted_bytes_ += header.payload_bytes;
    }
    return std::nullopt;
  }

  std::optional<std::int64_t> stop_of_damage(Header const& header, std::int64_t at,
                                             PartScan& result) {
    bool const unflushed = flushed_ >= 0 && at >= flushed_;
    // latkit writes a large record's header last, so this is a write that did not finish.
    if (unflushed && file_.view(at, 4).find_first_not_of('\0') == std::string_view::npos) return {};
    if (header.state != HeaderState::unreadable) {
      if (auto const stop = stop_by_crc(header)) return stop;
    }
    if (header.state != HeaderState::overlong) return find_sound_record(at);
    // A record inside a torn payload may be the user's own data, so it is never listed.
    result.rest_holds_record = !unflushed && find_sound_record(at);
    return std::nullopt;
  }

  ByteWindow file_;
  Coord<4> layout_;
  CrcFunction crc_;
  std::int64_t flushed_;
  std::int64_t end_ = 0;
  /// Bounds the time for a file full of false headers.
  std::int64_t wasted_bytes_ = 0;
};

}  // namespace latkit::detail::fieldset
