// Values that any rank can work out for any point, in place of a global array.
#pragma once

#include "fields.hpp"

namespace latkit::test {

using Wide = Kokkos::complex<double>;

/// Integers from -8 to 7, in both parts of a complex type.
template <class T, int N>
T noise(Coord<N> const& point, int component, int salt) {
  std::uint64_t const bits = detail::digest(point, component, salt);
  auto const part = [&](int shift) { return static_cast<float>((bits >> shift) % 16) - 8; };
  if constexpr (detail::is_complex<T>) {
    return T(part(0), part(8));
  } else {
    return static_cast<T>(part(0));
  }
}

/// The same for a point that may lie beyond the edge: periodic, or zero on an open axis.
template <class T, int N>
T noise_beyond(Lattice<N> const& lattice, Coord<N> point, int component, int salt) {
  for (int axis = 0; axis < N; ++axis) {
    int const extent = lattice.extents()[axis];
    int const wrapped = (point[axis] % extent + extent) % extent;
    if (wrapped != point[axis] && lattice.periodic()[axis] == 0) return T(0);
    point[axis] = wrapped;
  }
  return noise<T>(point, component, salt);
}

/// Axis i of `point` becomes axis `axes[i]`, and the others are 0.
template <int N, int M>
Coord<N> embedded(Coord<M> const& point, Coord<M> const& axes) {
  Coord<N> result;
  for (int i = 0; i < M; ++i) result[axes[i]] = point[i];
  return result;
}

}  // namespace latkit::test
