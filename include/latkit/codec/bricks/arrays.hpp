// The Views that the brick codec takes.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/codec/bricks/detail/array_values.hpp>

namespace latkit::codec {

/// A View of 1 to 8 axes and any strides, of float or double, real or complex.
template <class V>
concept BrickView = Kokkos::is_view<V>::value && (V::rank() >= 1) &&
                    detail::bricks::Compressible<typename V::non_const_value_type>;

}  // namespace latkit::codec
