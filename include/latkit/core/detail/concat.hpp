// Building messages from text and integers.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>

namespace latkit::detail {

inline void append(std::string& text, std::string_view part) { text += part; }

template <std::integral Integer>
void append(std::string& text, Integer number) {
  std::array<char, 24> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + 24, number).ptr);
}

/// Joins text and integers without consulting the locale.
template <class... Parts>
std::string concat(Parts const&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

}  // namespace latkit::detail
