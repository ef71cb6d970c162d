// What the command line says about field files, as the library takes it.
#pragma once

#include <latkit/io/field_files/options.hpp>

#include "commands.hpp"

namespace latkit::cli {

/// Nothing unless `name` is among `names`, which are in the order of the enumerators.
template <class Enum, std::size_t Count>
  requires std::is_enum_v<Enum>
std::optional<Enum> named(std::array<std::string_view, Count> const& names, std::string_view name) {
  auto const* const found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

inline std::optional<io::FieldFileFormat> field_file_format(std::string_view name) {
  return named<io::FieldFileFormat>(io::field_file_format_names, name);
}

inline io::FieldFileOptions field_file_options(Arguments const& arguments) {
  FieldFileArguments const& own = arguments.field_files;
  return {
      .type =
          named<io::NumberType>(io::number_type_names, own.type).value_or(io::NumberType::unknown),
      .little_endian = own.little_endian,
      .parity = own.parity == "even" ? Parity::even : Parity::odd,
      .ls = own.ls.value_or(arguments.dims.size() == 5 ? arguments.dims[4] : 1),
      .fifth_axis_first = own.fifth_axis_first,
      .verify = arguments.no_verify ? io::Verify::none : io::Verify::automatic,
      .buffer_bytes = arguments.buffer_mib << 20,
      .progress = arguments.progress};
}

}  // namespace latkit::cli
