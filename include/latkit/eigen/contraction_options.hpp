// The options and results of meson fields and slice sums.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <cstdint>
#include <latkit/eigen/options.hpp>
#include <latkit/lattice/gamma.hpp>
#include <optional>
#include <vector>

namespace latkit {

/// A momentum p along each axis, in units of 2 pi / extent. It weights the site with the global
/// coordinates x by exp(-i p x), and need not be whole.
template <int N>
using Momentum = std::array<double, std::size_t{N}>;

/// For `slice_sums`. All ranks pass the same ones.
template <int N>
struct SliceOptions {
  /// Each gives a result. Without any, there is one for zero momentum.
  std::vector<Momentum<N>> momenta = {};
  /// The axis that is not summed over. By default it is axis 3, or the last if there are fewer, or
  /// axis 4 where the checkerboard is {0, 1, 1, 1, 1}.
  std::optional<int> time_axis = {};
};

/// For `meson_fields`. All ranks pass the same ones.
template <int N>
struct MesonOptions {
  /// Each gives a result; they need 4 spins times some colours, spin slowest. Without any, there is
  /// one for the plain inner product, as staggered fields need.
  std::vector<SpinMatrix> gammas = {};
  /// As in SliceOptions.
  std::vector<Momentum<N>> momenta = {};
  /// As in SliceOptions.
  std::optional<int> time_axis = {};
  /// How many vectors of a VectorSource are held: so many on the left, and at most 64 on the right.
  /// A right source is read once for each left batch.
  int batch = 64;
  /// A GPU copies the fields into a buffer of this size.
  std::int64_t buffer_bytes = AlgebraOptions().buffer_bytes;
  /// How a GPU shares out the products. It changes no result.
  LaunchShape launch = {};
};

/// On the host, indexed by (momentum, gamma, time, left field, right field).
using MesonFields =
    Kokkos::View<Kokkos::complex<double>*****, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// On the host, indexed by (field, momentum, time, component).
using SliceSums = Kokkos::View<Kokkos::complex<double>****, Kokkos::LayoutRight, Kokkos::HostSpace>;

}  // namespace latkit
