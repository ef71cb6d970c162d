// Bytes that editors and transfers leave around a file's contents.
#pragma once

#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>

namespace latkit::detail {

/// A description of a file, with a place for what is untidy about it.
template <class Info>
concept NotesStrayBytes = requires(Info& info) {
  info.notices.emplace_back();
  info.other_contents.emplace_back();
};

inline constexpr std::int64_t max_text_bytes = 1 << 20;

/// White space, NULs or a byte-order mark.
inline bool is_blank(std::string text) {
  std::erase(text, '\0');
  return trim(normalize_text(text)).empty();
}

/// Such as a line of a job's log, but not the start of an archive.
inline bool is_stray_text(std::string const& text) {
  auto const is_binary = [](unsigned char byte) {
    return byte < '\t' || (byte > '\r' && byte < ' ');
  };
  return is_blank(text) || (!text.starts_with("#!") && std::ranges::none_of(text, is_binary));
}

/// Notes the `bytes` from `offset` on, which are `where`.
void note_stray_bytes(NotesStrayBytes auto& info, AnyFile& file, std::int64_t offset,
                      std::int64_t bytes, std::string_view where) {
  std::string const name = concat(bytes, bytes == 1 ? " byte " : " bytes ", where);
  info.notices.push_back(concat(file.path(), ": has ", name, ", which latkit ignores"));
  if (bytes > max_text_bytes || !is_blank(file.read_text(offset, bytes))) {
    info.other_contents.push_back(name);
  }
}

}  // namespace latkit::detail
