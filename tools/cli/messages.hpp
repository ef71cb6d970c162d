// Putting messages together.
#pragma once

#include <array>
#include <charconv>
#include <latkit/core/error.hpp>
#include <sstream>
#include <string>
#include <string_view>

namespace latkit::cli {

/// The parts as a stream prints them.
template <class... Parts>
std::string concat(Parts const&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// The shortest text that reads back as `value`.
inline std::string exact_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// The start of what the user typed, in quotes and fit to print.
inline std::string in_quotes(std::string_view typed) {
  constexpr std::size_t longest = 40;
  std::string text = "\"";
  for (char const letter : typed.substr(0, longest))
    text += letter < ' ' || letter > '~' ? '?' : letter;
  return text + (typed.size() > longest ? "...\"" : "\"");
}

/// Throws a usage error. `path` is empty if the cause concerns no file.
template <class... Parts>
[[noreturn]] void refuse(std::string const& path, Parts const&... cause) {
  throw Error(ErrorKind::usage, path, concat(cause...));
}

}  // namespace latkit::cli
