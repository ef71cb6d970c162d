// Describing and comparing the shapes of fields, for error messages.
#pragma once

#include <latkit/lattice/concepts.hpp>
#include <string>
#include <string_view>

namespace latkit::detail {

template <FieldLike F>
std::string describe(F const& field) {
  return concat(field.components(), " components on ", to_string(field.parity()), " sites of ",
                to_string(field.lattice().extents()), " over ranks ",
                to_string(field.lattice().rank_grid()));
}

/// What all ranks must agree on about a field, for the checking mode.
template <FieldLike F>
std::string field_text(F const& field) {
  return concat(describe(field), " cut at", cuts_text(field.lattice().decomposition()), ", of ",
                sizeof(typename F::value_type), " bytes");
}

template <FieldLike A, FieldLike B>
void require_same_shape(std::string_view caller, A const& a, B const& b) {
  if (a.parity() != b.parity() || a.components() != b.components() || a.lattice() != b.lattice()) {
    fail_usage(caller, ": the fields differ in lattice, boxes, parity or components: ", describe(a),
               ", and ", describe(b));
  }
}

/// A rank without sites needs no array.
template <int N>
void require_address(std::string_view caller, Lattice<N> const& lattice, void const* array) {
  if (array == nullptr && lattice.local_box().volume() > 0) {
    fail_usage(caller, ": an address is null");
  }
}

}  // namespace latkit::detail
