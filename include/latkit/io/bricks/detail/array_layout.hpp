// The type, shape and header of a raw or .npy file, from its name and its first bytes.
#pragma once

#include <latkit/codec/bricks/detail/grid.hpp>
#include <latkit/io/bricks/options.hpp>
#include <latkit/io/detail/npy_layout.hpp>

namespace latkit::detail::bricks {

/// A type of an array's elements.
struct ElementType {
  /// As in the ending of a raw file.
  std::string_view name;
  std::string_view numpy_name;
  /// As in a .npy header, after the byte order.
  std::string_view npy_code;
  codec::NumberKind kind;
  int value_bytes;
  bool is_complex = false;

  ArrayShape scalar_shape() const {
    return {.components = is_complex ? 2 : 1,
            .value_bytes = value_bytes,
            .is_complex = is_complex,
            .number_kind = kind};
  }
  bool has_numbers_of(ArrayShape const& shape) const {
    return kind == shape.number_kind && value_bytes == shape.value_bytes;
  }
};

inline constexpr std::array<ElementType, 13> element_types{{
    {"f16", "float16", "f2", codec::NumberKind::floating, 2},
    {"f32", "float32", "f4", codec::NumberKind::floating, 4},
    {"f64", "float64", "f8", codec::NumberKind::floating, 8},
    {"c64", "complex64", "c8", codec::NumberKind::floating, 4, true},
    {"c128", "complex128", "c16", codec::NumberKind::floating, 8, true},
    {"i8", "int8", "i1", codec::NumberKind::signed_integer, 1},
    {"i16", "int16", "i2", codec::NumberKind::signed_integer, 2},
    {"i32", "int32", "i4", codec::NumberKind::signed_integer, 4},
    {"i64", "int64", "i8", codec::NumberKind::signed_integer, 8},
    {"u8", "uint8", "u1", codec::NumberKind::unsigned_integer, 1},
    {"u16", "uint16", "u2", codec::NumberKind::unsigned_integer, 2},
    {"u32", "uint32", "u4", codec::NumberKind::unsigned_integer, 4},
    {"u64", "uint64", "u8", codec::NumberKind::unsigned_integer, 8},
}};

/// Null if none matches.
inline ElementType const* find_element_type(FunctionRef<bool(ElementType const&)> matches) {
  for (ElementType const& type : element_types) {
    if (matches(type)) return &type;
  }
  return nullptr;
}

inline bool has_ending(std::string const& path, std::string_view ending) {
  return ascii_upper(path).ends_with(ascii_upper(concat(".", ending)));
}

inline ElementType const* type_by_ending(std::string const& path) {
  return find_element_type([&](ElementType const& type) { return has_ending(path, type.name); });
}

inline void refuse_npz(std::string const& path) {
  if (has_ending(path, "npz")) {
    fail(ErrorKind::usage, path, "latkit neither reads nor writes .npz archives; use .npy");
  }
}

inline bool is_named_npy(io::ArrayFile const& array) {
  if (array.format == io::ArrayFormat::by_name) return has_ending(array.path, "npy");
  return array.format == io::ArrayFormat::npy;
}

inline void set_extents(ArrayShape& shape, std::string const& path,
                        std::span<int64_t const> extents) {
  if (extents.size() > most_array_axes ||
      std::ranges::any_of(extents, [](int64_t extent) { return extent < 0; })) {
    fail(ErrorKind::usage, path, "an array has at most ", most_array_axes,
         " extents, none of them negative");
  }
  shape.axes = std::max(1, static_cast<int>(extents.size()));
  shape.extents.fill(1);
  std::ranges::copy(extents, shape.extents.begin());
  if (!shape.bytes())
    fail(ErrorKind::usage, path, shape.text(), " would take more than 2^60 bytes");
}

/// `extents` are those of the file, so with `has_components` the first counts the components.
inline ArrayShape shape_in_file(std::string const& name, ElementType const& type,
                                std::span<int64_t const> extents, bool has_components) {
  ArrayShape shape = type.scalar_shape();
  if (has_components) {
    if (extents.size() < 2 || extents[0] < 1 || extents[0] > INT32_MAX / 2) {
      fail(ErrorKind::usage, name,
           "its fastest axis cannot hold components: that takes an extent from 1 to 2^30, and "
           "another axis");
    }
    shape.components *= static_cast<int>(extents[0]);
    extents = extents.subspan(1);
  }
  set_extents(shape, name, extents);
  return shape;
}

/// The type that the caller names; null if there is none.
inline ElementType const* given_type(io::ArrayFile const& array, std::string const& name) {
  if (array.type.empty() && array.value_bytes == 0) return nullptr;
  std::string const wanted = array.type.empty() ? concat("f", 8 * array.value_bytes) : array.type;
  ElementType const* const found = find_element_type([&](ElementType const& type) {
    return ascii_upper(wanted) == ascii_upper(type.name) ||
           ascii_upper(wanted) == ascii_upper(type.numpy_name);
  });
  if (found == nullptr) {
    fail(ErrorKind::usage, name, "the type ", quote(wanted),
         " is none of f16, f32, f64, c64, c128, i8, i16, i32, i64, u8, u16, u32 and u64");
  }
  if (array.value_bytes != 0 && array.value_bytes != found->value_bytes) {
    fail(ErrorKind::usage, name, "the numbers of ", found->name, " do not have ", array.value_bytes,
         " bytes");
  }
  return found;
}

inline ArrayShape shape_from_npy(io::ArrayFile const& array, std::string const& name,
                                 NpyHeader header) {
  std::string_view const code = bare_npy_type(header.type);
  ElementType const* const type =
      find_element_type([&](ElementType const& known) { return known.npy_code == code; });
  if (type == nullptr) {
    fail(ErrorKind::usage, name, "holds ", quote(header.type),
         ", not little-endian floats or integers; convert it with NumPy's astype");
  }
  if (!header.fortran_order) std::ranges::reverse(header.shape);
  ArrayShape shape = shape_in_file(name, *type, header.shape, array.has_components);
  shape.is_fortran = header.fortran_order;
  ElementType const* const named = given_type(array, name);
  ArrayShape const given =
      shape_in_file(name, named != nullptr ? *named : *type,
                    array.extents.empty() ? header.shape : array.extents, array.has_components);
  // The type of a complex number's parts confirms it too.
  int const parts = type->is_complex && !given.is_complex ? 2 : 1;
  if (given.extents != shape.extents || given.components * parts != shape.components ||
      !type->has_numbers_of(given)) {
    fail(ErrorKind::usage, name, "holds ", shape.text(), ", not ", given.text());
  }
  return shape;
}

struct ArrayLayout {
  ArrayShape shape;
  /// Where the values start; 0 in a raw file.
  int64_t offset = 0;

  int64_t end() const { return offset + shape.bytes().value_or(0); }
};

/// `file` has at least the header, if there is one. With `trusts_magic`, its first bytes show a
/// .npy file whose name does not.
inline ArrayLayout read_array_layout(io::ArrayFile const& array, AnyFile& file, bool trusts_magic) {
  std::string const& name = file.path();
  refuse_npz(array.path);
  trusts_magic &= array.format == io::ArrayFormat::by_name;
  if (is_named_npy(array) || (trusts_magic && file.read_text(0, 6) == "\x93NUMPY")) {
    NpyHeader const header = read_npy_header(file);
    return {shape_from_npy(array, name, header), header.bytes};
  }
  ElementType const* type = given_type(array, name);
  if (type == nullptr) type = type_by_ending(array.path);
  if (type == nullptr) {
    fail(ErrorKind::usage, name,
         "is no .npy file, and has no ending such as .f32 or .i16; give its type");
  }
  if (array.extents.empty())
    fail(ErrorKind::usage, name, "does not record its extents; give its dims");
  return {shape_in_file(name, *type, array.extents, array.has_components)};
}

/// Empty for a raw file.
inline std::string header_for(io::ArrayFile const& array, ArrayShape const& shape) {
  ElementType const* const named = type_by_ending(array.path);
  if (named != nullptr &&
      (!named->has_numbers_of(shape) || (named->is_complex && shape.components % 2 != 0))) {
    fail(ErrorKind::usage, array.path, "its ending does not suit ", shape.text());
  }
  refuse_npz(array.path);
  if (!is_named_npy(array)) return {};
  ElementType const* const type = find_element_type([&](ElementType const& known) {
    return known.has_numbers_of(shape) && known.is_complex == shape.is_complex;
  });
  if (type == nullptr) fail(ErrorKind::usage, array.path, "NumPy has no type for ", shape.text());
  int const reals = shape.is_complex ? 2 : 1;
  std::vector<int64_t> extents(shape.extents.begin(), shape.extents.begin() + shape.axes);
  if (shape.components > reals) extents.insert(extents.begin(), shape.components / reals);
  if (!shape.is_fortran) std::ranges::reverse(extents);
  return npy_header(concat(shape.value_bytes == 1 ? "|" : "<", type->npy_code), extents,
                    shape.is_fortran);
}

}  // namespace latkit::detail::bricks
