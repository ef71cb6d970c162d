// The module's classes Array and Field.
#include "arrays.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <limits>

namespace latkit::python {
namespace {

using FiveAxes = std::array<int, 5>;
using Extents = std::vector<std::int64_t>;

/// As NumPy spells it; raw bytes if it is no plain number.
std::string dtype_name(Array const& array) {
  using Code = nb::dlpack::dtype_code;
  auto const code = static_cast<Code>(array.held.dtype().code);
  char const kind = code == Code::Int       ? 'i'
                    : code == Code::UInt    ? 'u'
                    : code == Code::Float   ? 'f'
                    : code == Code::Complex ? 'c'
                                            : 'V';
  return kind + std::to_string(array.held.itemsize());
}

/// Field `number` of a stack. With several arrays, each is one piece of the field.
FieldInArrays make_field(std::vector<Array> const& arrays, std::size_t number, std::int64_t sites,
                         int components, std::optional<std::pair<FiveAxes, FiveAxes>> const& grid) {
  FieldInArrays field{arrays, {}, sites, components, {}};
  for (Array const& array : arrays) {
    std::size_t const elements = sites * components / arrays.size();
    if (!array.is_contiguous() || (number + 1) * elements > array.held.size()) {
      throw nb::value_error("the array does not hold such a field");
    }
    auto* const start = static_cast<char*>(array.data());
    field.pieces.push_back(start + number * elements * array.held.itemsize());
  }
  if (arrays.at(0).type() == LATKIT_BYTE) {
    std::int64_t const bytes = components * static_cast<std::int64_t>(arrays[0].held.itemsize());
    field.components = static_cast<int>(std::min<std::int64_t>(bytes, INT32_MAX));
  }
  if (grid) {
    std::ranges::copy(grid->first, field.grid.emplace().lanes);
    std::ranges::copy(grid->second, field.grid->order);
  }
  return field;
}

}  // namespace

latkit_type Array::type() const {
  using Code = nb::dlpack::dtype_code;
  auto const is = [this](Code code, int bits) {
    return held.dtype().code == static_cast<int>(code) && held.dtype().bits == bits;
  };
  if (is(Code::Float, 32)) return LATKIT_FLOAT32;
  if (is(Code::Float, 64)) return LATKIT_FLOAT64;
  if (is(Code::Complex, 64)) return LATKIT_COMPLEX64;
  if (is(Code::Complex, 128)) return LATKIT_COMPLEX128;
  return LATKIT_BYTE;
}

bool Array::is_contiguous() const {
  std::int64_t expected = 1;
  for (std::size_t axis = held.ndim(); axis-- > 0;) {
    if (held.shape(axis) > 1 && held.stride(axis) != expected) return held.size() == 0;
    expected *= static_cast<std::int64_t>(held.shape(axis));
  }
  return true;
}

latkit_memory Array::memory() const {
  int const device = held.device_type();
  bool const on_host = device == nb::device::cpu::value || device == nb::device::cuda_host::value ||
                       device == nb::device::rocm_host::value;
  return on_host ? LATKIT_HOST : LATKIT_DEVICE;
}

latkit_field FieldInArrays::described() const {
  return {.data = pieces[0],
          .type = arrays[0].type(),
          .sites = sites,
          .components = components,
          .memory = arrays[0].memory(),
          .grid = grid ? &*grid : nullptr,
          .pieces = pieces.size() > 1 ? pieces.data() : nullptr,
          .piece_count = static_cast<int>(pieces.size())};
}

void define_arrays(nb::module_& module) {
  nb::class_<Array>(module, "Array")
      .def_static(
          "readable", [](nb::ndarray<nb::ro> const& array) { return Array{array}; },
          nb::arg("array").noconvert())
      .def_static(
          "writable", [](nb::ndarray<> const& array) { return Array{nb::ndarray<nb::ro>(array)}; },
          nb::arg("array").noconvert())
      .def_prop_ro("shape",
                   [](Array const& array) {
                     auto const* const first = array.held.shape_ptr();
                     return Extents(first, first + array.held.ndim());
                   })
      .def_prop_ro("dtype", dtype_name)
      .def_prop_ro("itemsize", [](Array const& array) { return array.held.itemsize(); })
      .def_prop_ro(
          "address",
          [](Array const& array) { return reinterpret_cast<std::uintptr_t>(array.data()); })
      .def_prop_ro("is_contiguous", &Array::is_contiguous)
      .def_prop_ro("device", [](Array const& array) {
        return array.memory() == LATKIT_HOST ? std::nullopt : std::optional(array.held.device_id());
      });
  nb::class_<FieldInArrays> const field_class(module, "Field");
  module.def("make_field", make_field, nb::arg("arrays"), nb::arg("number"), nb::arg("sites"),
             nb::arg("components"), nb::arg("grid").none());
}

}  // namespace latkit::python
