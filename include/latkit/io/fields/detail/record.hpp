// The header of a record in a part file. docs/formats/field-set-format.md gives its layout.
#pragma once

#include <cstring>
#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/part_grid.hpp>
#include <latkit/io/storage/detail/byte_window.hpp>
#include <latkit/lattice/lattice.hpp>

namespace latkit::detail::fieldset {

/// What all part files say alike of one field.
struct FieldKey {
  std::string name;
  bool sparse = false;
  Coord<4> dims;

  bool operator==(FieldKey const&) const = default;
};

/// The part of a header that follows the name, as it is stored.
struct HeaderTail {
  std::uint32_t crc;
  std::int32_t axes;
  Coord<4> dims;  ///< the first is negated if the field is sparse
  Coord<4> layout;
  std::int64_t payload_bytes;
};
static_assert(sizeof(HeaderTail) == 48);

inline std::int64_t header_bytes(std::string const& name) { return 53 + std::ssize(name); }

/// The bytes of a payload before its sites.
inline std::int64_t bitset_bytes(FieldKey const& key, Coord<4> const& layout) {
  return key.sparse ? divide_up(volume(key.dims / layout), 8) : 0;
}

inline std::span<std::byte const> bytes_in(std::string_view text) {
  return std::as_bytes(std::span(text));
}

template <class T>
  requires std::has_unique_object_representations_v<T>
void append_raw(std::string& bytes, T const& value) {
  bytes.append(reinterpret_cast<char const*>(&value), sizeof(T));
}

template <class T>
  requires std::has_unique_object_representations_v<T>
T load_raw(std::string_view bytes, std::size_t at = 0) {
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data() + at, sizeof(T));
  return value;
}

inline std::string format_header(FieldKey const& key, Coord<4> const& layout, std::uint32_t crc,
                                 std::int64_t payload_bytes) {
  HeaderTail tail{crc, 4, key.dims, layout, payload_bytes};
  if (key.sparse) tail.dims[0] = -tail.dims[0];
  std::string bytes;
  append_raw(bytes, static_cast<std::int32_t>(key.name.size() + 1));
  (bytes += key.name) += '\0';
  append_raw(bytes, tail);
  return bytes;
}

enum class HeaderState {
  unreadable,
  broken,    ///< it has a name and a CRC, but the rest makes no sense
  overlong,  ///< it makes sense, but the payload runs past the end of the file
  valid
};

struct Header {
  HeaderState state = HeaderState::unreadable;
  FieldKey key;
  Coord<4> layout;
  std::uint32_t crc = 0;
  std::int64_t payload = 0;  ///< its offset
  std::int64_t payload_bytes = 0;

  std::int64_t stop() const { return payload + payload_bytes; }
};

inline bool makes_sense(HeaderTail const& tail, FieldKey const& key) {
  if (tail.axes != 4 || !is_possible_layout(tail.layout) || !divides(key.dims, key.dims) ||
      *std::max_element(key.dims.values, key.dims.values + 4) > max_extent ||
      !checked_volume(key.dims) || !divides(tail.layout, key.dims) || tail.payload_bytes < 1) {
    return false;
  }
  return key.sparse ? tail.payload_bytes >= bitset_bytes(key, tail.layout)
                    : tail.payload_bytes % volume(key.dims / tail.layout) == 0;
}

/// With a `layout`, a header that gives another one is broken.
inline Header read_header(ByteWindow& file, std::int64_t at,
                          std::optional<Coord<4>> const& layout) {
  Header header;
  std::string_view bytes = file.view(at, 4);
  if (bytes.size() < 4) return header;
  std::int64_t const tag_bytes = load_raw<std::int32_t>(bytes);
  if (tag_bytes < 1 || tag_bytes > io::fields_max_name_bytes + 1) return header;
  bytes = file.view(at, 52 + tag_bytes);
  if (std::ssize(bytes) < 52 + tag_bytes) return header;
  auto const tail = load_raw<HeaderTail>(bytes, 4 + tag_bytes);
  bool const terminated = bytes[3 + tag_bytes] == 0;
  // A wrong name length gives neither the terminator nor, except by chance, the axis count.
  if (!terminated && tail.axes != 4) return header;
  header.key = {std::string(bytes.substr(4, tag_bytes - 1)), tail.dims[0] < 0, tail.dims};
  if (header.key.sparse) header.key.dims[0] = -std::max(tail.dims[0], -max_extent - 1);
  header.layout = tail.layout;
  header.crc = tail.crc;
  header.payload = at + std::ssize(bytes);
  header.state = HeaderState::broken;
  if (terminated && makes_sense(tail, header.key) && tail.layout == layout.value_or(tail.layout)) {
    header.payload_bytes = tail.payload_bytes;
    header.state = tail.payload_bytes > file.size() - header.payload ? HeaderState::overlong
                                                                     : HeaderState::valid;
  }
  return header;
}

}  // namespace latkit::detail::fieldset
