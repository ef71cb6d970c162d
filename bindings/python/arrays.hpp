// Python's arrays as the C interface describes memory.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <vector>

#include "calls.hpp"

namespace latkit::python {

/// Anything with the buffer protocol or DLPack. It is kept alive, and never copied.
struct Array {
  nb::ndarray<nb::ro> held;

  void* data() const { return const_cast<void*>(held.data()); }
  latkit_type type() const;
  latkit_memory memory() const;
  bool is_contiguous() const;
};

/// One field within contiguous arrays.
struct FieldInArrays {
  std::vector<Array> arrays;
  std::vector<void*> pieces;
  std::int64_t sites;
  int components;
  std::optional<latkit_grid_layout> grid;

  /// It refers to this object.
  latkit_field described() const;
};

}  // namespace latkit::python
