// NumPy's .npy format, version 1.0.
#pragma once

#include <cstdint>
#include <latkit/core/error.hpp>
#include <string>
#include <vector>

namespace latkit::detail {

/// The header that NumPy writes for an array of a type such as "<c8".
inline std::string npy_header(std::string_view type, std::vector<std::int64_t> const& shape,
                              bool fortran_order = false) {
  std::string text =
      concat("{'descr': '", type, "', 'fortran_order': ", fortran_order ? "True" : "False",
             ", 'shape': (", comma_separated(shape), shape.size() == 1 ? ",), }" : "), }");
  // NumPy leaves room for the slowest extent to grow to 21 digits, and aligns the data to 64 bytes.
  if (!shape.empty()) text.append(21 - concat(fortran_order ? shape.back() : shape[0]).size(), ' ');
  constexpr std::size_t prefix_bytes = 10;
  text.append(64 - (prefix_bytes + text.size() + 1) % 64, ' ') += '\n';
  std::string header("\x93NUMPY\x01\x00", 8);
  header += static_cast<char>(text.size() % 256);
  header += static_cast<char>(text.size() / 256);
  return header + text;
}

}  // namespace latkit::detail
