// Python's lists as the C interface takes them. An empty one stands for NULL.
#pragma once

#include <algorithm>
#include <vector>

#include "arrays.hpp"

namespace latkit::python {

using Ints = std::vector<int>;
using Doubles = std::vector<double>;
using FieldList = std::vector<FieldInArrays>;
using Text = nb::bytes;

/// Python has checked the length.
inline int const* first_or_null(Ints const& entries) {
  return entries.empty() ? nullptr : entries.data();
}

inline Ints leading(int const* entries, int count) { return {entries, entries + count}; }

inline int count_of(FieldList const& fields) { return static_cast<int>(fields.size()); }

inline std::vector<latkit_field> described(FieldList const& fields) {
  std::vector<latkit_field> result(fields.size());
  std::ranges::transform(fields, result.begin(), &FieldInArrays::described);
  return result;
}

}  // namespace latkit::python
