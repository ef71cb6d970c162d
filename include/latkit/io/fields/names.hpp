// Naming the fields of a set.
#pragma once

#include <cstdint>
#include <latkit/io/detail/text.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

namespace latkit::io {

/// A field's place in the set's list, counted from 0. It also reaches one that a later field of
/// the same name hides.
struct FieldNumber {
  /// From 0 to one less than the length of the list.
  std::int64_t value = 0;
};

/// Which field to read: a name, which means the last field that has it, or a number.
using FieldId = std::variant<std::string, FieldNumber>;

/// Each name that occurs more than once in `names`, in the order in which they first repeat. Local;
/// throws nothing.
inline std::vector<std::string> repeated_names(std::vector<std::string> const& names) {
  std::unordered_map<std::string_view, std::int64_t> counts;
  std::vector<std::string> repeated;
  for (std::string const& name : names) {
    if (++counts[name] == 2) repeated.push_back(name);
  }
  return repeated;
}

/// `name`, which may be any bytes, with its control characters spelt out in hexadecimal, so that a
/// terminal can show it. Local; throws nothing.
inline std::string printable_name(std::string_view name) {
  std::string shown;
  for (char const letter : name) {
    int const code = static_cast<unsigned char>(letter);
    if (code < ' ' || code == 127) {
      shown += detail::concat(code < 16 ? "\\x0" : "\\x", detail::format_number(code, 16));
    } else {
      shown += letter;
    }
  }
  return shown;
}

}  // namespace latkit::io
