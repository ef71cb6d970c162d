// Numbers as text, without the locale.
#pragma once

#include <array>
#include <charconv>
#include <string>

namespace latkit::detail {

/// `format` is as for std::to_chars.
template <class Number, class... Format>
std::string format_number(Number value, Format... format) {
  std::array<char, 400> text{};  // the longest double in fixed notation, and then some
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format...).ptr};
}

}  // namespace latkit::detail
