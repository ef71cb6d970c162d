// The components of a field of links.
#pragma once

#include <latkit/lattice/accessor.hpp>
#include <string_view>

namespace latkit::detail {

template <FieldLike F>
void require_links(std::string_view caller, F const& field, int colours) {
  if (field.components() != F::axes * colours * colours || field.parity() != Parity::all) {
    fail_usage(caller, ": links need ", F::axes * colours * colours,
               " components on all sites, but the field has ", describe(field));
  }
}

}  // namespace latkit::detail
