// The arithmetic of layouts that only rearrange the digits of a site's number.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/lattice/lattice.hpp>
#include <limits>
#include <string_view>

namespace latkit::detail {

/// Writes a number below 2^31 with up to `Digits` digits, each with a radix of its own, and adds up
/// the digits times their strides. That is a sum of multiples of the number's quotients, which do
/// not wait for each other. It needs no table, and equal maps have equal bytes.
template <int Digits>
class DigitMap {
 public:
  /// Adds the next higher digit.
  void append(int radix, std::int64_t stride) {
    if (radix <= 1) return;
    // A digit that continues the one below it needs no term.
    if (stride != continued_stride_) {
      divisors_[terms_] = Divisor<int>(size_);
      factors_[terms_++] = stride - continued_stride_;
    }
    size_ *= radix;
    continued_stride_ = stride * radix;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t operator()(std::int64_t number) const {
    std::int64_t sum = 0;
    for (int i = 0; i < Digits; ++i) {
      if (i < terms_) sum += divisors_[i].quotient(static_cast<int>(number)) * factors_[i];
    }
    return sum;
  }

 private:
  static_assert(Digits % 2 == 0, "an odd number would leave padding");

  std::int64_t factors_[Digits] = {};
  Divisor<int> divisors_[Digits];
  std::int64_t continued_stride_ = 0;
  int size_ = 1;
  int terms_ = 0;
};

/// The first of the axes in `order` that counts towards the parity.
template <int N>
int first_checkerboard_axis(Lattice<N> const& lattice, Coord<N> const& order) {
  int i = 0;
  while (i < N - 1 && lattice.checkerboard()[order[i]] == 0) ++i;
  return order[i];
}

/// The radices of a local site's number: the box's extents, with the first checkerboard axis halved
/// for one parity.
template <int N>
Coord<N> site_radices(std::string_view caller, Lattice<N> const& lattice, Parity parity) {
  if (lattice.local_sites(parity).size() > std::numeric_limits<int>::max()) {
    fail_usage(caller, ": a rank may have at most 2^31 - 1 sites");
  }
  Coord<N> radices = lattice.local_box().extents;
  if (volume(radices) == 0) return {};
  if (parity == Parity::all) return radices;
  int const halved = first_checkerboard_axis(lattice, ascending<N>);
  if (radices[halved] % 2 != 0) {
    fail_usage(caller, ": the box ", to_string(radices), " needs an even extent on axis ", halved);
  }
  radices[halved] /= 2;
  return radices;
}

}  // namespace latkit::detail
