// The containers that hold a set of compressed eigenvectors in memory.
#pragma once

#include <latkit/eigen/eigen_system.hpp>
#include <latkit/io/cevec/detail/move_vectors.hpp>
#include <latkit/io/cevec/info.hpp>
#include <latkit/plan/builders.hpp>

namespace latkit::io {

/// What a set holds, in memory.
/// @tparam BasisSpace the memory or execution space that holds the basis
/// @tparam CoarseSpace the one that holds the coarse vectors
template <Space BasisSpace = DefaultMemorySpace, Space CoarseSpace = BasisSpace>
using CevecSystem = EigenSystem<Kokkos::complex<float>, 5, typename BasisSpace::memory_space,
                                typename CoarseSpace::memory_space>;

/// `R` is a std::vector, std::array or std::span of complex fields on five axes, in either
/// precision.
template <class R>
concept CevecFields = FieldRange<R> && ComplexField<std::ranges::range_value_t<R>> &&
                      (std::ranges::range_value_t<R>::axes == 5);

}  // namespace latkit::io
