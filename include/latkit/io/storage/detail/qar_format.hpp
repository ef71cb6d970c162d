// The byte layout of Qlattice's qar archives.
#pragma once

#include <array>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/byte_window.hpp>
#include <optional>

namespace latkit::detail::qar {

inline constexpr std::string_view magic = "#!/usr/bin/env qar-glimpse\n\n";
inline constexpr std::string_view table_magic = "#!/usr/bin/env qar-idx-glimpse\n\n";
inline constexpr std::int64_t max_name_bytes = 1 << 16;

struct Member {
  std::string name;
  /// Where its data starts in the volume.
  std::int64_t offset = 0;
  std::int64_t bytes = 0;

  std::int64_t end() const { return offset + bytes + 2; }
};

/// Takes a number that is not negative, and the blanks before it, off the front of `text`.
inline std::optional<std::int64_t> take_count(std::string_view& text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  std::int64_t value = 0;
  auto const [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc() || value < 0) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

/// The member at `at`, or nothing if it is malformed or runs past the end.
inline std::optional<Member> read_member(ByteWindow& volume, std::int64_t at) {
  constexpr std::string_view mark = "QAR-FILE ";
  std::string_view line = volume.view(at, 256);
  std::int64_t const longest = std::ssize(line);
  if (!line.starts_with(mark)) return std::nullopt;
  line.remove_prefix(mark.size());
  std::array<std::int64_t, 3> lengths{};  // of the name, the comment and the data
  for (std::int64_t& length : lengths) {
    length = take_count(line).value_or(-1);
    if (length < 0 || length > volume.size()) return std::nullopt;
  }
  if (!line.starts_with('\n') || lengths[0] > max_name_bytes) return std::nullopt;
  std::int64_t const name_at = at + longest - std::ssize(line) + 1;
  Member member{{}, name_at + lengths[0] + lengths[1] + 2, lengths[2]};
  if (member.end() > volume.size()) return std::nullopt;
  member.name = volume.view(name_at, lengths[0]);
  return member;
}

/// Calls `visit` for each whole member. Returns whether they make up all of the volume.
template <std::invocable<Member const&> Visit>
bool for_each_member(ByteWindow& volume, Visit const& visit) {
  std::int64_t at = std::ssize(magic);
  if (volume.view(0, at) != magic) return false;
  while (auto const member = read_member(volume, at)) {
    volume.note_stride(member->end() - at);
    visit(*member);
    at = member->end();
  }
  return at == volume.size();
}

/// Lays out one volume, member by member, and the ".idx" table for it.
class Builder {
 public:
  /// The bytes that follow those given so far; the volume starts with `magic`.
  std::string add(std::string_view name, std::string_view data) {
    std::string const line = concat("QAR-FILE ", name.size(), " 0 ", data.size(), "\n");
    std::string member = concat(line, name, "\n\n", data, "\n\n");
    std::int64_t const name_at = size_ + std::ssize(line);
    std::int64_t const comment_at = name_at + std::ssize(name) + 1;
    table_ += concat("QAR-FILE-IDX 0 ", members_++, " ", name.size(), "\n", name, "\n", size_, " ",
                     name_at, " ", comment_at, " ", comment_at + 1, " ", size_ + std::ssize(member),
                     " ", name.size(), " 0 ", data.size(), "\n\n");
    size_ += std::ssize(member);
    return member;
  }

  std::int64_t members() const { return members_; }
  std::int64_t size() const { return size_; }
  std::string const& table() const { return table_; }

 private:
  std::int64_t members_ = 0;
  std::int64_t size_ = std::ssize(magic);
  std::string table_{table_magic};
};

}  // namespace latkit::detail::qar
