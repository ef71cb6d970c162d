// A complex field seen as a real one.
#pragma once

#include <latkit/lattice/detail/component_view.hpp>

namespace latkit {

/// A WrappedField in the memory of `field`, whose components 2 c and 2 c + 1 are the real and the
/// imaginary part of component c. With `assign` it reaches a solver that keeps the two parts apart.
/// Local; throws nothing.
template <ComplexField F>
FieldLike auto as_reals(F const& field) {
  return detail::component_view(field, 2 * field.components(), detail::PickPart{});
}

}  // namespace latkit
