// The components and the precision of a field of links.
#pragma once

#include <latkit/lattice/accessor.hpp>
#include <string_view>
#include <type_traits>

namespace latkit::detail {

template <FieldLike F>
void require_links(std::string_view caller, F const& field, int colours) {
  if (field.components() != F::axes * colours * colours || field.parity() != Parity::all) {
    fail_usage(caller, ": links need ", F::axes * colours * colours,
               " components on all sites, but the field has ", describe(field));
  }
}

template <ComplexField F>
using RealOf = typename std::remove_const_t<typename F::value_type>::value_type;

}  // namespace latkit::detail
