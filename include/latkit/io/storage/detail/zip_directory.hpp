// The table of contents of a zip archive, with zip64.
#pragma once

#include <cstring>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <map>
#include <string>

namespace latkit::detail::zip {

inline constexpr std::int64_t max_directory_bytes = 64 << 20;
/// Deflate cannot expand its input more than this.
inline constexpr std::int64_t max_expansion = 1032;

struct Member {
  std::int64_t header_offset = 0;
  std::int64_t stored_bytes = 0;
  std::int64_t bytes = 0;
  int method = 0;
  bool encrypted = false;
};

using Directory = std::map<std::string, Member>;

/// Little-endian fields of a piece of an archive. Reading past its end is damage.
class RawFields {
 public:
  RawFields(AnyFile& file, std::int64_t offset, std::int64_t bytes) : path_(file.path()) {
    std::int64_t const size = file.size();
    if (offset < 0 || bytes < 0 || offset > size || bytes > size - offset)
      damaged("a record lies outside it");
    bytes_.resize(bytes);
    file.read(offset, std::as_writable_bytes(std::span(bytes_)));
  }

  std::int64_t size() const { return std::ssize(bytes_); }

  std::string_view text(std::int64_t at, std::int64_t length) const {
    if (at + length > size()) damaged("a record is cut short");
    return std::string_view(bytes_).substr(at, length);
  }

  std::int64_t number(std::int64_t at, int width) const {
    std::uint64_t value = 0;
    std::memcpy(&value, text(at, width).data(), width);
    if (value >> 60 != 0) damaged("a size or offset is absurd");
    return static_cast<std::int64_t>(value);
  }

  bool has_signature(std::int64_t at, std::string_view signature) const {
    return text(at, 4) == signature;
  }

  [[noreturn]] void damaged(std::string_view cause) const {
    fail(ErrorKind::corrupt, path_, "is not a whole zip archive: ", cause);
  }

 private:
  std::string path_;
  std::string bytes_;
};

/// The central directory, which the end record locates; only a comment follows that.
inline RawFields read_central_directory(AnyFile& file) {
  constexpr std::int64_t end_bytes = 22;
  constexpr std::int64_t locator_bytes = 20;
  std::int64_t const size = file.size();
  std::int64_t const length = std::min<std::int64_t>(size, locator_bytes + end_bytes + 65535);
  RawFields const tail(file, size - length, length);
  std::int64_t at = length - end_bytes;
  while (at >= 0 &&
         !(tail.has_signature(at, "PK\5\6") && at + end_bytes + tail.number(at + 20, 2) == length))
    --at;
  if (at < 0) tail.damaged("it has no end record");
  std::int64_t bytes = tail.number(at + 12, 4);
  std::int64_t offset = tail.number(at + 16, 4);
  if (at >= locator_bytes && tail.has_signature(at - locator_bytes, "PK\6\7")) {
    RawFields const end64(file, tail.number(at - locator_bytes + 8, 8), 56);
    if (!end64.has_signature(0, "PK\6\6")) tail.damaged("its zip64 end record is missing");
    bytes = end64.number(40, 8);
    offset = end64.number(48, 8);
  }
  if (bytes > max_directory_bytes) {
    fail(ErrorKind::format, file.path(), "its directory exceeds the limit of ", max_directory_bytes,
         " bytes");
  }
  return {file, offset, bytes};
}

inline Directory read_directory(AnyFile& file) {
  RawFields const all = read_central_directory(file);
  Directory members;
  for (std::int64_t at = 0; at < all.size();) {
    if (!all.has_signature(at, "PK\1\2")) all.damaged("its directory is garbled");
    Member member{all.number(at + 42, 4), all.number(at + 20, 4), all.number(at + 24, 4),
                  static_cast<int>(all.number(at + 10, 2)), all.number(at + 8, 2) % 2 != 0};
    std::int64_t const extras = at + 46 + all.number(at + 28, 2);
    std::int64_t const extras_end = extras + all.number(at + 30, 2);
    for (std::int64_t extra = extras; extra + 4 <= extras_end;
         extra += 4 + all.number(extra + 2, 2)) {
      if (all.number(extra, 2) != 1) continue;
      // The zip64 field has just those values that did not fit 32 bits, in this order.
      std::int64_t next = extra + 4;
      for (std::int64_t* value : {&member.bytes, &member.stored_bytes, &member.header_offset}) {
        if (*value == 0xFFFFFFFF) *value = all.number(std::exchange(next, next + 8), 8);
      }
    }
    members[std::string(all.text(at + 46, extras - at - 46))] = member;
    at = extras_end + all.number(at + 32, 2);
  }
  return members;
}

/// Where a member's data starts. Throws unless it can be read.
inline std::int64_t data_offset(AnyFile& file, std::string const& name, Member const& member) {
  if (member.encrypted || (member.method != 0 && member.method != 8)) {
    fail_unsupported(file.path(), name, " is encrypted, or neither stored nor deflated");
  }
  RawFields const header(file, member.header_offset, 30);
  std::int64_t const offset =
      member.header_offset + 30 + header.number(26, 2) + header.number(28, 2);
  bool const sizes_fit = member.method == 0 ? member.bytes == member.stored_bytes
                                            : member.bytes / max_expansion <= member.stored_bytes;
  if (!header.has_signature(0, "PK\3\4") || member.stored_bytes > file.size() - offset ||
      !sizes_fit) {
    header.damaged(name + " does not match its directory entry");
  }
  return offset;
}

}  // namespace latkit::detail::zip
