// eigen-values.txt: a count, then one value a line.
#pragma once

#include <algorithm>
#include <cstdint>
#include <latkit/io/detail/text.hpp>
#include <span>
#include <string>
#include <vector>

namespace latkit::detail::cevec {

inline constexpr char const* eigenvalues_name = "eigen-values.txt";
inline constexpr std::int64_t max_eigenvalues = 1 << 21;

inline std::string format_eigenvalues(std::span<double const> values, int decimals = 15) {
  std::string text = concat(values.size(), "\n");
  for (double const value : values) {
    text += ascii_upper(format_number(value, std::chars_format::scientific, decimals)) + "\n";
  }
  return text;
}

/// Accepts Fortran's D for the exponent, and a decimal comma where it cannot separate thousands.
inline double parse_eigenvalue(std::string const& path, std::int64_t line, std::string_view word) {
  std::string text = ascii_upper(word);
  std::replace(text.begin(), text.end(), 'D', 'E');
  if (auto const comma = text.find(','); comma != std::string::npos && comma + 1 < text.size()) {
    auto const lead = text.find_first_not_of("+-");
    if (text.size() - comma == 4 && is_digits(text.substr(comma + 1)) && text[lead] != '0') {
      fail(ErrorKind::format, path, "line ", line, ": the comma in ", quote(word),
           " may mark decimals or thousands; write a decimal point");
    }
    text[comma] = '.';
  }
  auto const value = parse_number<double>(text);
  if (!value) fail(ErrorKind::format, path, "line ", line, ": ", quote(word), " is not a number");
  return *value;
}

/// Whether the file stops within its last value. Writers give each an exponent of two digits.
inline bool ends_within_value(std::string_view text, std::string_view first,
                              std::string_view last) {
  auto const has_full_exponent = [](std::string_view word) {
    auto const sign = word.find_last_of("+-");
    return sign != std::string_view::npos && sign > 0 && word.size() - sign > 2;
  };
  bool const is_last_byte = last.data() + last.size() == text.data() + text.size();
  return is_last_byte && !has_full_exponent(last) &&
         (has_full_exponent(first) || last.ends_with("-0") || last.ends_with("+0"));
}

inline std::vector<double> parse_eigenvalues(std::string const& path, std::string_view bytes) {
  std::string const text = normalize_text(bytes);
  std::int64_t count = -1;
  std::vector<double> values;
  std::string_view first;
  std::string_view last;
  for_each_line(text, [&](std::int64_t line, std::string_view rest) {
    for (; !rest.empty(); rest = trim(rest.substr(last.size()))) {
      last = rest.substr(0, rest.find_first_of(blanks));
      if (count < 0) {
        count = parse_number<std::int64_t>(last).value_or(-1);
        if (count < 0 || count > max_eigenvalues) {
          fail(ErrorKind::format, path, "line ", line, ": ", quote(last),
               " is not a count of values from 0 to ", max_eigenvalues);
        }
      } else if (std::ssize(values) == count) {
        fail(ErrorKind::corrupt, path, "line ", line, ": more than the ", count,
             " values announced");
      } else {
        if (values.empty()) first = last;
        values.push_back(parse_eigenvalue(path, line, last));
      }
    }
  });
  if (count < 0) fail(ErrorKind::corrupt, path, "is empty; it should start with a count");
  if (std::ssize(values) < count) {
    fail(ErrorKind::corrupt, path, "is truncated: it has ", values.size(), " of ", count,
         " values");
  }
  if (count > 0 && ends_within_value(text, first, last)) {
    fail(ErrorKind::corrupt, path, "seems truncated within its last value, ", quote(last),
         "; if that is whole, end the line");
  }
  return values;
}

}  // namespace latkit::detail::cevec
