// Division by a number that is known only at run time, as a multiplication and a shift (Granlund
// and Montgomery's method). A GPU has no instruction for division, and takes dozens instead.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <latkit/core/coordinates.hpp>

namespace latkit::detail {

__extension__ using Unsigned128 = unsigned __int128;

template <class T>
concept IndexType = std::same_as<T, int> || std::same_as<T, std::int64_t>;

/// Exact for every dividend that is not negative.
template <IndexType Index>
class Divisor {
 public:
  Divisor() = default;

  /// `value` is below 2^31. Zero, the extent of an empty range, divides as 1 does.
  explicit Divisor(std::int64_t value)
      : value_(static_cast<int>(std::max<std::int64_t>(value, 1))),
        shift_(static_cast<int>(std::bit_width(static_cast<unsigned>(value_ - 1)))) {
    Product const power = Product{1} << (bits - 1 + shift_);
    factor_ = static_cast<Unsigned>((power + value_ - 1) / value_);
  }

  KOKKOS_FORCEINLINE_FUNCTION int value() const { return value_; }

  KOKKOS_FORCEINLINE_FUNCTION Index quotient(Index dividend) const {
    Product const product = Product{static_cast<Unsigned>(dividend) << 1} * factor_;
    return static_cast<Index>(static_cast<Unsigned>(product >> bits) >> shift_);
  }

  /// Replaces `number` by its quotient, and returns the remainder.
  KOKKOS_FORCEINLINE_FUNCTION int split(Index& number) const {
    Index const whole = number;
    number = quotient(whole);
    return static_cast<int>(whole - number * value_);
  }

 private:
  using Unsigned = std::make_unsigned_t<Index>;
  using Product = std::conditional_t<std::same_as<Index, int>, std::uint64_t, Unsigned128>;
  static constexpr int bits = 8 * sizeof(Index);

  Unsigned factor_ = Unsigned{1} << (bits - 1);
  int value_ = 1;
  int shift_ = 0;
};

/// `point_at` for fixed extents, without a division.
template <int N>
class Unravel {
 public:
  Unravel() = default;
  explicit Unravel(Coord<N> const& extents) {
    for (int axis = 0; axis < N - 1; ++axis) extents_[axis] = Divisor<std::int64_t>(extents[axis]);
  }

  KOKKOS_FORCEINLINE_FUNCTION Coord<N> operator()(std::int64_t index) const {
    Coord<N> point;
    for (int axis = 0; axis < N - 1; ++axis) point[axis] = extents_[axis].split(index);
    point[N - 1] = static_cast<int>(index);
    return point;
  }

 private:
  Divisor<std::int64_t> extents_[N > 1 ? N - 1 : 1];
};

}  // namespace latkit::detail
