// Copies on a CPU between a field's lines, which lie side by side, and lines that are contiguous.
#pragma once

#include <algorithm>
#include <cstdint>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail {

/// So many neighbouring lines fill a cache line or two in each row.
inline constexpr int full_lanes = 8;

/// Elements in rows of lanes. Strides count reals.
template <class Real>
struct LaneRows {
  Real* data;
  std::int64_t row_stride;
  std::int64_t lane_stride;

  LaneRows from_row(int row) const { return {data + row * row_stride, row_stride, lane_stride}; }
};

/// For a few dozen numbers, where a call of memset would take longer than the stores.
template <class Real>
void set_to_zero(Real* to, int count) {
  using Pack = simd::RealPack<Real>;
  if (count < Pack::lanes) {
    std::fill_n(to, count, Real{0});
    return;
  }
  Pack const zero = Pack::all(0).held();
  for (int i = 0; i < count - Pack::lanes; i += Pack::lanes) zero.store(to + i);
  zero.store(to + count - Pack::lanes);
}

/// Transposes 4 x 4 complex numbers, in registers that hold two.
template <class Real>
[[gnu::always_inline]] inline void transpose_square(Real* to, std::int64_t to_stride,
                                                    Real const* from, std::int64_t from_stride,
                                                    Real scale) {
  using Two = simd::Pack<Real, 4, 4>;
  LATKIT_UNROLL_ON_HOST
  for (int i = 0; i < 4; ++i) {
    int const row = i % 2 * 2;
    int const column = i / 2 * 2;
    auto const upper = (Two::load(from + row * from_stride + 2 * column) * scale).part[0];
    auto const lower = (Two::load(from + (row + 1) * from_stride + 2 * column) * scale).part[0];
    Two{{simd::shuffle<0, 1, 4, 5>(upper, lower)}}.store(to + column * to_stride + 2 * row);
    Two{{simd::shuffle<2, 3, 6, 7>(upper, lower)}}.store(to + (column + 1) * to_stride + 2 * row);
  }
}

/// Copies as many rows of complex numbers as whole squares cover, and returns their number.
template <class Real>
int transpose_rows([[maybe_unused]] LaneRows<Real> to, [[maybe_unused]] LaneRows<Real> from,
                   [[maybe_unused]] int rows, [[maybe_unused]] Real scale) {
  int row = 0;
  if constexpr (simd::width_of<Real> >= 4) {
    bool const gathers = to.row_stride == 2 && from.lane_stride == 2;
    if (!gathers && (to.lane_stride != 2 || from.row_stride != 2)) return 0;
    std::int64_t const to_stride = gathers ? to.lane_stride : to.row_stride;
    std::int64_t const from_stride = gathers ? from.row_stride : from.lane_stride;
    for (; row + 4 <= rows; row += 4) {
      LATKIT_UNROLL_ON_HOST
      for (int lane = 0; lane < full_lanes; lane += 4) {
        transpose_square(to.from_row(row).data + lane * to.lane_stride, to_stride,
                         from.from_row(row).data + lane * from.lane_stride, from_stride, scale);
      }
    }
  }
  return row;
}

/// `Parts` is 1 for real elements, and 2 for complex ones.
template <int Parts, class Real>
void copy_rows(LaneRows<Real> to, LaneRows<Real> from, int rows, int lanes, Real scale) {
  using Element = simd::Pack<Real, Parts>;
  auto const copy = [=](std::int64_t row, std::int64_t lane) {
    auto const value = Element::load(from.data + row * from.row_stride + lane * from.lane_stride);
    (value * scale).store(to.data + row * to.row_stride + lane * to.lane_stride);
  };
  if (to.row_stride == Parts && from.row_stride == Parts) {
    for (int lane = 0; lane < lanes; ++lane) {
      Real* const target = to.data + lane * to.lane_stride;
      Real const* const source = from.data + lane * from.lane_stride;
      for (int i = 0; i < rows * Parts; ++i) target[i] = source[i] * scale;
    }
  } else if (lanes == full_lanes) {
    for (int row = Parts == 2 ? transpose_rows(to, from, rows, scale) : 0; row < rows; ++row) {
      simd::unrolled<full_lanes>([&](int lane) { copy(row, lane); });
    }
  } else {
    for (int row = 0; row < rows; ++row) {
      for (int lane = 0; lane < lanes; ++lane) copy(row, lane);
    }
  }
}

}  // namespace latkit::detail
