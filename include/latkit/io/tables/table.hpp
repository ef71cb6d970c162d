// A small array with named axes, which Qlattice calls LatData. docs/guide/tables.md describes it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/sizes.hpp>
#include <latkit/io/detail/text.hpp>
#include <ranges>
#include <span>
#include <string>
#include <vector>

namespace latkit::io {

/// The most axes of a table, with that of the real and imaginary parts.
inline constexpr int table_max_axes = 32;
/// The longest header of a table's file, which holds the names and labels.
inline constexpr std::int64_t table_max_header_bytes = 16 << 20;
/// The most bytes of a table's numbers.
inline constexpr std::int64_t table_max_bytes = std::int64_t{16} << 30;

/// The type of a table's real numbers.
enum class TableType {
  float64,  ///< usually in a file named .lat
  float32,  ///< .latf
  int32,    ///< .lati
  int64     ///< .latl
};

/// The name of `type`, as its enumerator spells it. Local; throws nothing.
constexpr std::string_view to_string(TableType type) {
  constexpr std::array<std::string_view, 4> names{"float64", "float32", "int32", "int64"};
  return names[static_cast<std::size_t>(type)];
}

/// One axis of a table. Its name and labels cannot hold a double quote, a line feed or a null.
struct TableAxis {
  std::string name;                      ///< It may be empty, or that of another axis.
  std::int64_t size = 0;                 ///< The number of entries.
  std::vector<std::string> labels = {};  ///< Of the first entries; often there are none.

  /// Whether all three members equal those of `other`. Local; throws nothing.
  bool operator==(TableAxis const& other) const = default;
};

/// What a table can hold: float, double, a signed integer of 32 or 64 bits, or a complex number.
template <class T>
concept TableElement =
    (std::floating_point<detail::RealPartOf<T>> || std::signed_integral<detail::RealPartOf<T>>) &&
    (sizeof(detail::RealPartOf<T>) == 4 || sizeof(detail::RealPartOf<T>) == 8);

}  // namespace latkit::io

namespace latkit::detail::tables {

template <io::TableElement T>
constexpr io::TableType type_of() {
  using enum io::TableType;
  constexpr bool is_wide = sizeof(RealPartOf<T>) == 8;
  if (std::floating_point<RealPartOf<T>>) return is_wide ? float64 : float32;
  return is_wide ? int64 : int32;
}

inline std::int64_t number_bytes(io::TableType type) {
  return type == io::TableType::float64 || type == io::TableType::int64 ? 8 : 4;
}

inline io::TableAxis complex_axis() { return {"re-im", 2, {"re", "im"}}; }

/// The size of the numbers. Throws an Error of `kind` unless a file can have these axes.
inline std::int64_t checked_bytes(io::TableType type, std::vector<io::TableAxis> const& axes,
                                  ErrorKind kind, std::string_view path) {
  if (std::ssize(axes) > io::table_max_axes) {
    fail(kind, path, "a table has at most ", io::table_max_axes, " axes, not ", axes.size());
  }
  auto const check_text = [&](std::string const& text) {
    if (text.find_first_of(std::string_view("\"\n\0", 3)) == std::string::npos) return;
    fail(kind, path, "a table's names and labels cannot hold a double quote, a line feed or a ",
         "null, as ", quote(text), " does");
  };
  std::int64_t bytes = number_bytes(type);
  bool is_empty = false;
  for (io::TableAxis const& axis : axes) {
    check_text(axis.name);
    for (std::string const& label : axis.labels) check_text(label);
    if (axis.size < 0) fail(kind, path, "axis ", quote(axis.name), " has the size ", axis.size);
    is_empty |= axis.size == 0;
    bytes = checked_product({bytes, std::max<std::int64_t>(axis.size, 1)}).value_or(max_size);
  }
  if (bytes > io::table_max_bytes) {
    fail(kind, path, "the table's axes exceed the limit of ", io::table_max_bytes, " bytes");
  }
  if (!axes.empty() && axes.back().name == "re-im" && axes.back() != complex_axis()) {
    fail(kind, path, R"(a last axis "re-im" must have the size 2 and the labels "re" and "im")");
  }
  return is_empty ? 0 : bytes;
}

}  // namespace latkit::detail::tables

namespace latkit::io {

/// A table without its numbers. Its members are local, and throw nothing.
struct TableLayout {
  /// Of the real numbers.
  TableType type = TableType::float64;
  /// The slowest first. The last one of a complex table is "re-im"; a single number has none.
  std::vector<TableAxis> axes = {};

  /// Whether the last axis is that of the real and imaginary parts.
  bool is_complex() const { return !axes.empty() && axes.back().name == "re-im"; }

  /// Whether the type and the axes equal those of `other`.
  bool operator==(TableLayout const& other) const = default;
};

/// An array on the host with named axes, of which the last is the fastest. Copies are deep. Its
/// members are local, and throw nothing unless they say otherwise.
class Table {
 public:
  /// The single number 0.
  Table() : Table(TableLayout()) {}

  /// Zeros in this `layout`. Throws if a file cannot hold it, or if an axis has more labels than
  /// entries.
  explicit Table(TableLayout layout) : layout_(std::move(layout)) {
    std::int64_t const bytes = detail::tables::checked_bytes(type(), axes(), ErrorKind::usage, "");
    for (TableAxis const& axis : axes()) {
      if (std::ssize(axis.labels) <= axis.size) continue;
      detail::fail_usage("axis ", detail::quote(axis.name), " has ", axis.labels.size(),
                         " labels for ", axis.size, " entries");
    }
    bytes_.resize(bytes);
  }

  /// @cond
  Table(TableLayout layout, std::vector<std::byte> bytes)
      : layout_(std::move(layout)), bytes_(std::move(bytes)) {}
  /// @endcond

  /// Zeros of type `T` on these `axes`, to which a complex type adds "re-im". Throws as the
  /// constructor does.
  template <TableElement T>
  static Table zeros(std::vector<TableAxis> axes) {
    if (detail::parts_of<T> == 2) axes.push_back(detail::tables::complex_axis());
    return Table({detail::tables::type_of<T>(), std::move(axes)});
  }

  /// A copy of `values`, on `axes` as for `zeros`. Also throws unless they fill the axes exactly.
  template <std::ranges::contiguous_range Values>
    requires TableElement<std::ranges::range_value_t<Values>>
  static Table of(std::vector<TableAxis> axes, Values const& values) {
    using T = std::ranges::range_value_t<Values>;
    Table table = zeros<T>(std::move(axes));
    auto const given = std::as_bytes(std::span(values));
    if (given.size() != table.bytes_.size()) {
      detail::fail_usage("the table's axes have ", table.bytes_.size() / sizeof(T),
                         " entries, but there are ", given.size() / sizeof(T), " values");
    }
    std::ranges::copy(given, table.bytes_.begin());
    return table;
  }

  /// The type and the axes.
  TableLayout const& layout() const { return layout_; }
  /// That of the real numbers.
  TableType type() const { return layout_.type; }
  /// The slowest first, and with "re-im" if the table is complex.
  std::vector<TableAxis> const& axes() const { return layout_.axes; }
  /// Whether the last axis is that of the real and imaginary parts.
  bool is_complex() const { return layout_.is_complex(); }

  /// The numbers as a file has them.
  std::span<std::byte> bytes() { return bytes_; }
  /// The same, to read.
  std::span<std::byte const> bytes() const { return bytes_; }

  /// The numbers. Throws unless `T` has the table's type; a complex `T` needs a complex table.
  template <TableElement T>
  std::span<T> values() {
    require_type(detail::tables::type_of<T>(), detail::parts_of<T> == 2);
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  /// The same, to read.
  template <TableElement T>
  std::span<T const> values() const {
    require_type(detail::tables::type_of<T>(), detail::parts_of<T> == 2);
    return {reinterpret_cast<T const*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  /// Whether the layout and all bits equal those of `other`.
  bool operator==(Table const& other) const = default;

 private:
  void require_type(TableType wanted, bool wants_complex) const {
    if (wanted == type() && (is_complex() || !wants_complex)) return;
    detail::fail_usage("the table holds ", is_complex() ? "complex " : "real ", to_string(type()),
                       ", not ", wants_complex ? "complex " : "", to_string(wanted));
  }

  TableLayout layout_;
  std::vector<std::byte> bytes_;
};

}  // namespace latkit::io
