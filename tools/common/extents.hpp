// Lists of numbers as people type them.
#pragma once

#include <latkit/io/detail/text.hpp>
#include <optional>
#include <vector>

namespace latkit::tools {

inline std::vector<std::string_view> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    std::size_t const end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(detail::trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

/// As "16x16x32"; full stops and commas separate them too. Nothing unless all are whole numbers.
inline std::optional<std::vector<std::int64_t>> parse_sizes(std::string_view text,
                                                            std::string_view separators = ".,xX") {
  std::vector<std::int64_t> sizes;
  for (std::string_view const part : split_at(text, separators)) {
    sizes.push_back(detail::parse_number<std::int64_t>(part).value_or(-1));
    if (sizes.back() < 0) return std::nullopt;
  }
  return sizes;
}

}  // namespace latkit::tools
