// What latkit adds after the array of a .npy file: the trailer, and in version 2 the attributes.
// docs/formats/checkpoints.md describes the bytes.
#pragma once

#include <array>
#include <cstring>
#include <latkit/core/hash.hpp>
#include <latkit/io/attributes.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <optional>

namespace latkit::detail {

inline constexpr std::int64_t max_attribute_bytes = 1 << 20;

/// Follows the data, where NumPy does not look.
struct NpyTrailer {
  static constexpr std::array<char, 7> latkit_magic{'L', 'A', 'T', 'K', 'I', 'T', '\0'};

  std::array<char, 7> magic = latkit_magic;
  /// 2 if attributes follow.
  std::uint8_t version = 1;
  std::uint16_t parity = 0;
  /// A bit for each checkerboard axis of a field of one parity.
  std::uint16_t checkerboard = 0;
  /// Of the data alone.
  std::uint32_t crc = 0;
  /// Of the 16 bytes before it.
  std::uint64_t hash = 0;

  static NpyTrailer of(Parity parity, std::uint16_t checkerboard, std::uint32_t crc) {
    NpyTrailer result{
        .parity = static_cast<std::uint16_t>(parity), .checkerboard = checkerboard, .crc = crc};
    result.hash = result.own_hash();
    return result;
  }

  std::uint64_t own_hash() const { return xxh3(std::as_bytes(std::span(this, 1)).first(16)); }
};
static_assert(sizeof(NpyTrailer) == 24);

/// Comes before the attributes.
struct AttributesHead {
  std::uint64_t bytes = 0;
  std::uint64_t hash = 0;
};

/// Comes before the name and the value of one.
struct AttributeHead {
  /// The index of its type in Attributes::Value.
  std::uint16_t kind = 0;
  std::uint16_t name_bytes = 0;
  std::uint32_t value_bytes = 0;
};

template <class T>
std::string_view stored_bytes(T const& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return {reinterpret_cast<char const*>(&value), sizeof(T)};
  } else {
    return {reinterpret_cast<char const*>(value.data()), value.size() * sizeof(value[0])};
  }
}

/// The reverse. Nothing if no T has so many bytes.
template <class T>
std::optional<T> from_stored_bytes(std::string_view bytes) {
  T value{};
  if constexpr (!std::is_trivially_copyable_v<T>) value.resize(bytes.size() / sizeof(value[0]));
  std::string_view const place = stored_bytes(value);
  if (place.size() != bytes.size()) return std::nullopt;
  std::ranges::copy(bytes, const_cast<char*>(place.data()));
  return value;
}

/// Throws beyond the limits.
inline std::string encode_attributes(std::string const& path, io::Attributes const& attributes) {
  std::string bytes;
  for (auto const& [name, value] : attributes.all()) {
    if (name.empty() || name.size() > 255) {
      fail(ErrorKind::usage, path, "the attribute name ", quote(name), " must have 1 to 255 bytes");
    }
    auto const stored = std::visit([](auto const& held) { return stored_bytes(held); }, value);
    if (bytes.size() + sizeof(AttributeHead) + name.size() + stored.size() > max_attribute_bytes) {
      fail(ErrorKind::usage, path, "its attributes exceed the limit of ", max_attribute_bytes,
           " bytes");
    }
    AttributeHead const head{static_cast<std::uint16_t>(value.index()),
                             static_cast<std::uint16_t>(name.size()),
                             static_cast<std::uint32_t>(stored.size())};
    bytes.append(stored_bytes(head)).append(name).append(stored);
  }
  return bytes;
}

inline std::optional<io::Attributes::Value> decode_attribute(int kind, std::string_view bytes) {
  switch (kind) {
    case 0:
      return from_stored_bytes<std::int64_t>(bytes);
    case 1:
      return from_stored_bytes<double>(bytes);
    case 2:
      return std::string(bytes);
    case 3:
      return from_stored_bytes<std::vector<std::int64_t>>(bytes);
    case 4:
      return from_stored_bytes<std::vector<double>>(bytes);
    default:
      return std::nullopt;
  }
}

inline io::Attributes decode_attributes(std::string const& path, std::string_view bytes) {
  auto const take = [&](std::size_t count) {
    if (count > bytes.size()) fail(ErrorKind::format, path, "an attribute runs past their end");
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  };
  io::Attributes attributes;
  while (!bytes.empty()) {
    AttributeHead head;
    std::ranges::copy(take(sizeof(head)), reinterpret_cast<char*>(&head));
    std::string const name(take(head.name_bytes));
    auto value = decode_attribute(head.kind, take(head.value_bytes));
    if (!value || name.empty() || name.size() > 255 || attributes.contains(name)) {
      fail(ErrorKind::format, path, "the attribute ", quote(name), " is malformed or repeated");
    }
    attributes.set(name, std::move(*value));
  }
  return attributes;
}

/// All that follows the array. Without `attributes` it is version 1, which every release reads.
inline std::string npy_tail_bytes(NpyTrailer trailer, std::string const& attributes) {
  if (attributes.empty()) return std::string(stored_bytes(trailer));
  trailer.version = 2;
  trailer.hash = trailer.own_hash();
  AttributesHead const head{attributes.size(), xxh3(std::as_bytes(std::span(attributes)))};
  return concat(stored_bytes(trailer), stored_bytes(head), attributes);
}

struct NpyTail {
  NpyTrailer trailer;
  io::Attributes attributes;
};

/// What follows an array that ends at `end`, if anything does. Throws if that is damaged, or the
/// file has the wrong size.
inline std::optional<NpyTail> read_npy_tail(AnyFile& file, std::int64_t end) {
  std::int64_t const size = file.size();
  if (size == end) return std::nullopt;
  auto const wrong_size = [&](char const* how) {
    fail(ErrorKind::corrupt, file.path(), how, ": it has ", size, " bytes, and its array ends at ",
         end);
  };
  std::int64_t next = end;
  auto const read = [&](auto into) {
    if (size - next < static_cast<std::int64_t>(into.size_bytes())) wrong_size("is truncated");
    file.read(next, std::as_writable_bytes(into));
    next += static_cast<std::int64_t>(into.size_bytes());
  };
  NpyTail tail;
  NpyTrailer& trailer = tail.trailer;
  read(std::span(&trailer, 1));
  if (trailer.magic != NpyTrailer::latkit_magic && next < size) wrong_size("is too long");
  if (trailer.magic != NpyTrailer::latkit_magic || trailer.hash != trailer.own_hash() ||
      trailer.parity > 2) {
    fail(ErrorKind::corrupt, file.path(), "the checksum record after its array is damaged");
  }
  if (trailer.version != 1 && trailer.version != 2) {
    fail_unsupported(file.path(), "is a checkpoint of the unknown version ", int{trailer.version});
  }
  if (trailer.version == 2) {
    AttributesHead head;
    read(std::span(&head, 1));
    if (head.bytes > max_attribute_bytes) {
      fail(ErrorKind::corrupt, file.path(), "its attributes are damaged: they claim ", head.bytes,
           " bytes, more than the limit of ", max_attribute_bytes);
    }
    std::string bytes(head.bytes, '\0');
    read(std::span(bytes));
    if (xxh3(std::as_bytes(std::span(bytes))) != head.hash) {
      fail(ErrorKind::corrupt, file.path(), "its attributes are damaged");
    }
    tail.attributes = decode_attributes(file.path(), bytes);
  }
  if (next < size) wrong_size("is too long");
  return tail;
}

inline void require_npy_crc(std::string const& path, std::uint32_t computed, std::uint32_t stated) {
  if (computed == stated) return;
  fail(ErrorKind::corrupt, path, "its data has the CRC ", format_number(computed, 16), ", not ",
       format_number(stated, 16));
}

}  // namespace latkit::detail
