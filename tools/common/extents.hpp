// Lists of numbers as people type them.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace latkit::tools {

inline std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\n\v\f";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// The whole of `text` as a decimal number, or nothing. Blanks around it, and a "+", are allowed.
template <class Number>
std::optional<Number> number_in(std::string_view text) {
  text = without_blanks(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  auto const [end, error] =
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (error != std::errc() || end != std::to_address(text.end())) return std::nullopt;
  return value;
}

inline std::vector<std::string_view> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    std::size_t const end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(without_blanks(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

/// As "16x16x32"; full stops and commas separate them too. Nothing unless all are whole numbers.
inline std::optional<std::vector<std::int64_t>> parse_sizes(std::string_view text,
                                                            std::string_view separators = ".,xX") {
  std::vector<std::int64_t> sizes;
  for (std::string_view const part : split_at(text, separators)) {
    sizes.push_back(number_in<std::int64_t>(part).value_or(-1));
    if (sizes.back() < 0) return std::nullopt;
  }
  return sizes;
}

}  // namespace latkit::tools
