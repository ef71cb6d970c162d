// The kinds of field that a field set takes.
#pragma once

#include <concepts>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/selected_field.hpp>

namespace latkit::io {

/// What a field set stores: a field on four axes, or a SelectedField on four.
template <class F>
concept StorableField = F::axes == 4 && (FieldLike<F> || requires(F const& field) {
                          { field.selection() } -> std::convertible_to<Selection<4> const&>;
                        });

}  // namespace latkit::io
