// Text files as people and their editors save them, read and written without the locale.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <latkit/core/detail/format_number.hpp>
#include <latkit/core/error.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace latkit::detail {

/// UTF-16 as Windows tools write it, with or without a byte-order mark, cut down to ASCII.
inline std::optional<std::string> narrow_utf16(std::string_view bytes) {
  if (bytes.size() < 2 || bytes.size() % 2 != 0) return std::nullopt;
  bool const little = bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0);
  bool const big = bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0);
  if (!little && !big) return std::nullopt;
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); i += 2) {
    unsigned const unit = static_cast<unsigned char>(bytes[i + (little ? 0 : 1)]) +
                          256U * static_cast<unsigned char>(bytes[i + (little ? 1 : 0)]);
    text += unit < 128 ? static_cast<char>(unit) : unit == 0xFEFF || unit == 0xA0 ? ' ' : '?';
  }
  return text;
}

/// Lines end in "\n", and byte-order marks, no-break spaces and DOS's end mark become spaces.
inline std::string normalize_text(std::string_view bytes) {
  auto const narrowed = narrow_utf16(bytes);
  if (narrowed) bytes = *narrowed;
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    std::size_t length = 1;
    char next = bytes[0];
    if (next == '\r') {
      length = bytes.starts_with("\r\n") ? 2 : 1;
      next = '\n';
    } else if (next == '\x1A' || bytes.starts_with("\xEF\xBB\xBF") ||
               bytes.starts_with("\xC2\xA0")) {
      length = next == '\x1A' ? 1 : next == '\xC2' ? 2 : 3;
      next = ' ';
    }
    text += next;
    bytes.remove_prefix(length);
  }
  return text;
}

inline constexpr std::string_view blanks = " \t\n\v\f";

inline std::string_view trim(std::string_view text) {
  auto const first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

inline char ascii_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

inline std::string ascii_upper(std::string_view original) {
  std::string text(original);
  for (char& letter : text) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return text;
}

/// Calls `visit(number, line)` for each trimmed line that has more than a "#" comment.
template <class Visit>
void for_each_line(std::string_view text, Visit const& visit) {
  for (std::int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    line = trim(line.substr(0, line.find('#')));
    if (!line.empty()) visit(number, line);
  }
}

/// A short, printable quotation of a file's text for a message.
inline std::string quote(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string shown(text.substr(0, longest));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return concat("\"", shown, text.size() > longest ? "...\"" : "\"");
}

/// The whole of `text` as a number, or nothing. `format` is a base for integers.
template <class Number, class... Format>
std::optional<Number> parse_number(std::string_view text, Format... format) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  char const* const end = text.data() + text.size();
  auto const result = std::from_chars(end - text.size(), end, value, format...);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

inline std::string zero_padded(std::int64_t number, std::size_t width) {
  std::string const digits = format_number(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

/// The lowest `digits` hexadecimal digits, fewer than 16.
inline std::string hex_digits(std::uint64_t number, std::size_t digits) {
  return format_number(number | std::uint64_t{1} << 63, 16).substr(16 - digits);
}

inline std::optional<std::uint32_t> parse_hex_word(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_number<std::uint32_t>(text, 16);
}

inline bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace latkit::detail
