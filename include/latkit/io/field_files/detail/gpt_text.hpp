// The escapes in the keys and strings of GPT's index, which are Python's, from and to UTF-8.
#pragma once

#include <bit>
#include <latkit/io/detail/text.hpp>

namespace latkit::detail::field_files {

inline std::string utf8_of(std::uint32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  int const trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  std::string text{static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)))};
  for (int i = trailing - 1; i >= 0; --i)
    text += static_cast<char>(0x80U | (code >> (6 * i) & 0x3FU));
  return text;
}

/// What is no escape stays as it is.
inline std::string gpt_unescaped(std::string_view line) {
  constexpr std::string_view letters = "\\nrt";
  std::string text;
  while (!line.empty()) {
    char const letter = line[0] == '\\' && line.size() > 1 ? line[1] : ' ';
    std::size_t const digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    auto const code = digits > 0 && line.size() >= 2 + digits
                          ? parse_number<std::uint32_t>(line.substr(2, digits), 16)
                          : std::nullopt;
    if (code && *code <= 0x10FFFF) {
      text += utf8_of(*code);
      line.remove_prefix(2 + digits);
    } else if (std::size_t const at = letters.find(letter); at != std::string_view::npos) {
      text += "\\\n\r\t"[at];
      line.remove_prefix(2);
    } else {
      text += line[0];
      line.remove_prefix(1);
    }
  }
  return text;
}

/// Throws a usage error unless `text` is UTF-8.
inline std::string gpt_escaped(std::string_view text) {
  constexpr std::string_view specials = "\\\n\r\t";
  std::string line;
  for (std::string_view rest = text; !rest.empty();) {
    auto const first = static_cast<unsigned char>(rest[0]);
    int const marks = std::countl_one(first);
    std::string_view const character = rest.substr(0, std::max(1, marks));
    std::uint32_t code = first & (0x7FU >> marks);
    for (char const next : character.substr(1)) code = code << 6 | (next & 0x3FU);
    if (code > 0x10FFFF || utf8_of(code) != character) fail_usage(quote(text), " is not UTF-8");
    rest.remove_prefix(character.size());
    if (std::size_t const at = specials.find(character); at != std::string_view::npos) {
      line += {'\\', "\\nrt"[at]};
    } else if (code >= ' ' && code <= '~') {
      line += character;
    } else {
      line += code < 0x100     ? "\\x" + hex_digits(code, 2)
              : code < 0x10000 ? "\\u" + hex_digits(code, 4)
                               : "\\U" + hex_digits(code, 8);
    }
  }
  return line;
}

}  // namespace latkit::detail::field_files
