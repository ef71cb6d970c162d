// latkit.flushed: how far a set is durable. docs/formats/field-set-format.md gives its layout.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/index_file.hpp>

namespace latkit::detail::fieldset {

inline constexpr std::string_view mark_magic = "LKFLUSH1";

struct FlushMark {
  std::int64_t fields = 0;
  /// Of the fields' keys, which no CRC covers.
  std::uint64_t key_hash = 0;
  Offsets sizes;
  /// Of the last field in each file. With the sizes, they tell the files apart.
  std::vector<std::uint32_t> crcs;

  explicit FlushMark(int files = 0) : sizes(files), crcs(files) {}
  bool operator==(FlushMark const&) const = default;

  void add(FieldKey const& key) {
    ++fields;
    key_hash = xxh3(bytes_in(format_header(key, {}, 0, 0)), key_hash);
  }
};

inline std::int64_t mark_bytes(int files) { return 32 + std::int64_t{12} * files; }

inline std::string format_mark(FlushMark const& mark) {
  std::string bytes(mark_magic);
  append_raw(bytes, mark.fields);
  append_raw(bytes, mark.key_hash);
  for (std::int64_t const size : mark.sizes) append_raw(bytes, size);
  for (std::uint32_t const crc : mark.crcs) append_raw(bytes, crc);
  append_raw(bytes, xxh3(bytes_in(bytes)));
  return bytes;
}

inline std::optional<FlushMark> parse_mark(std::string_view bytes, int files) {
  if (std::ssize(bytes) != mark_bytes(files) || !bytes.starts_with(mark_magic) ||
      load_raw<std::uint64_t>(bytes, bytes.size() - 8) !=
          xxh3(bytes_in(bytes.substr(0, bytes.size() - 8)))) {
    return std::nullopt;
  }
  FlushMark mark(files);
  mark.fields = load_raw<std::int64_t>(bytes, 8);
  mark.key_hash = load_raw<std::uint64_t>(bytes, 16);
  for (int file = 0; file < files; ++file) {
    mark.sizes[file] = load_raw<std::int64_t>(bytes, 24 + 8 * file);
    mark.crcs[file] = load_raw<std::uint32_t>(bytes, 24 + 8 * files + 4 * file);
    if (mark.sizes[file] < 0 || mark.fields < 0) return std::nullopt;
  }
  return mark;
}

/// The part files must be synced this far.
inline void write_mark(AnyStorage const& storage, PartGrid const& parts, FlushMark const& mark,
                       bool sync) {
  replace_file(storage, parts.inside(mark_name), format_mark(mark), sync);
  if (sync) storage.sync_directory(parts.folder);
}

}  // namespace latkit::detail::fieldset
