// LU factors of banded matrices: computing them, and storing them in the order that solves read.
// A dense matrix is one with all bands.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/core/detail/teams.hpp>
#include <latkit/stencil/detail/matrix_geometry.hpp>

namespace latkit::detail {

/// The matrices that are eliminated. Cyclic bands become plain ones, twice as wide, when the
/// unknowns are taken from both ends in turn: 0, n - 1, 1, n - 2 and so on.
struct BandOrder {
  int size = 1;
  int lower = 0;
  int upper = 0;
  bool folded = false;

  BandOrder() = default;
  explicit BandOrder(MatrixGeometry const& geometry)
      : size(geometry.size),
        lower(geometry.bands.lower),
        upper(geometry.bands.upper),
        folded(geometry.bands.cyclic) {
    if (folded) lower = upper = std::min(2 * std::max(lower, upper), size - 1);
  }

  /// The coordinate of the unknown at `position`.
  KOKKOS_FORCEINLINE_FUNCTION int site(int position) const {
    if (!folded) return position;
    return position % 2 == 0 ? position / 2 : size - 1 - position / 2;
  }
};

/// Where the factors lie. A solve takes `size` steps down and as many up, and each step reads the
/// next few entries: a column of -L, or the inverse of a pivot and the column of -U above it. The
/// real and imaginary parts of `interleave` systems lie side by side.
struct FactorLayout {
  BandOrder order;
  /// The bands of U above the diagonal. Exchanges of rows add to the matrix's own.
  int upper = 0;
  int interleave = 1;

  /// The entries off the diagonal that a step has, and those of all steps before it.
  KOKKOS_FORCEINLINE_FUNCTION int length(int step, int bands) const {
    return Kokkos::min(bands, order.size - 1 - step);
  }
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t before(int step, int bands) const {
    std::int64_t const shortened = Kokkos::max(0, step - (order.size - bands));
    return std::int64_t{step} * bands - shortened * (shortened + 1) / 2;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t down_start(int step) const {
    return before(step, order.lower);
  }
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t up_start(int step) const {
    return down_start(order.size) + before(step, upper) + step;
  }
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t entries() const { return up_start(order.size); }

  /// Where a system starts, in an array that has `count` numbers for each.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t start(std::int64_t system, std::int64_t count) const {
    std::int64_t const lane = system % interleave;
    return (system - lane) * count + lane;
  }
};

template <class Real, int Parts>
struct BandFactors {
  Real* numbers;
  /// For each step down, how far below lies the row that is exchanged with its own.
  int* exchanges;
  FactorLayout layout;

  /// Those of one system.
  KOKKOS_FORCEINLINE_FUNCTION BandFactors of(std::int64_t system) const {
    return {numbers + layout.start(system, layout.entries() * Parts),
            exchanges + layout.start(system, layout.order.size), layout};
  }
  KOKKOS_FORCEINLINE_FUNCTION int& exchange(int step) const {
    return exchanges[std::int64_t{step} * layout.interleave];
  }
  KOKKOS_FORCEINLINE_FUNCTION Real* at(std::int64_t entry, int part) const {
    return numbers + (entry * Parts + part) * layout.interleave;
  }
  KOKKOS_FORCEINLINE_FUNCTION SplitNumber<Real, Parts> operator[](std::int64_t entry) const {
    SplitNumber<Real, Parts> number;
    for (int part = 0; part < Parts; ++part) number.part[part] = *at(entry, part);
    return number;
  }
  KOKKOS_FUNCTION void set(std::int64_t entry, SplitNumber<Real, Parts> const& number) const {
    for (int part = 0; part < Parts; ++part) *at(entry, part) = number.part[part];
  }
};

/// What became of one system.
struct EliminationOutcome {
  int upper_bands = 0;
  /// Coordinates along the axis, or -1.
  int row_not_finite = -1;
  int column_without_pivot = -1;
};

/// The systems while they are eliminated, row by row. A row has room for what exchanges bring.
template <class Entry>
struct EliminatedRows {
  using Real = RealPartOf<Entry>;
  using Number = NumberOf<Entry>;

  Number* numbers;
  int* exchanges;
  BandOrder order;

  KOKKOS_FUNCTION int width() const {
    return static_cast<int>(
        Kokkos::min<std::int64_t>(order.size, std::int64_t{2} * order.lower + order.upper + 1));
  }
  KOKKOS_FUNCTION int first_column(int row) const {
    return Kokkos::clamp(row - order.lower, 0, order.size - width());
  }
  /// Those of one system.
  KOKKOS_FUNCTION EliminatedRows of(std::int64_t system) const {
    return {numbers + system * order.size * width(), exchanges + system * order.size, order};
  }
  KOKKOS_FUNCTION Number& operator()(int row, int column) const {
    return numbers[std::int64_t{row} * width() + column - first_column(row)];
  }

  KOKKOS_FUNCTION static Real magnitude(Number const& number) {
    Real sum = 0;
    for (Real const part : number.part) sum += Kokkos::abs(part);
    return sum;
  }
  KOKKOS_FUNCTION static Number negative(Number number) {
    for (Real& part : number.part) part = -part;
    return number;
  }
  KOKKOS_FUNCTION Number inverse_pivot(int step) const {
    Number const pivot = (*this)(step, step);
    if constexpr (is_complex<Entry>) {
      // Scaled first, since the squares could overflow.
      Real const scale = magnitude(pivot);
      Real const real = pivot.part[0] / scale;
      Real const imaginary = pivot.part[1] / scale;
      Real const divisor = scale * simd::multiply_add(real, real, imaginary * imaginary);
      return Number{{real / divisor, -imaginary / divisor}};
    } else {
      return Number{{1 / pivot.part[0]}};
    }
  }
};

/// A team eliminates one system. Pivots are chosen and judged as if the largest entry of each row
/// were 1, so that the units of equations and unknowns do not make a system look singular.
template <class Entry>
struct EliminationKernel {
  using Bounds = Kokkos::LaunchBounds<256, 1>;
  using Rows = EliminatedRows<Entry>;
  using Real = typename Rows::Real;
  using Number = typename Rows::Number;

  Rows all_rows;
  /// For each system, the largest entry of each row, and then of each column of the scaled rows.
  Real* all_scales;
  EliminationOutcome* outcomes;
  EntryReader<Entry> entries;
  Bands bands;
  /// A pivot this much smaller than its column was is rounding noise.
  Real tolerance;

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team) const {
    std::int64_t const system = team.league_rank();
    Rows const rows = all_rows.of(system);
    int const size = rows.order.size;
    Real* const scales = all_scales + 2 * system * size;
    std::int64_t const start = entries.start(system);
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, size),
                         [&](int row) { scales[row] = load_row(rows, start, row); });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, size), [&](int column) {
      scales[size + column] = column_scale(rows, scales, column);
    });
    team.team_barrier();

    EliminationOutcome outcome;
    for (int row = size - 1; row >= 0; --row) {
      if (!Kokkos::isfinite(scales[row])) outcome.row_not_finite = rows.order.site(row);
    }
    team.team_barrier();
    int last_column = 0;
    for (int step = 0; step < size && outcome.row_not_finite < 0; ++step) {
      Kokkos::single(Kokkos::PerTeam(team), [&] { choose_pivot(rows, scales, step); });
      team.team_barrier();
      int const exchange = rows.exchanges[step];
      if (exchange < 0) {
        outcome.column_without_pivot = rows.order.site(step);
        break;
      }
      last_column = Kokkos::clamp(step + exchange + rows.order.upper, last_column, size - 1);
      outcome.upper_bands = Kokkos::max(outcome.upper_bands, last_column - step);
      eliminate(team, rows, step, last_column);
    }
    Kokkos::single(Kokkos::PerTeam(team), [&] { outcomes[system] = outcome; });
  }

  /// Returns the row's scale, which is not finite if an entry is not.
  KOKKOS_FUNCTION Real load_row(Rows const& rows, std::int64_t start, int row) const {
    int const site = rows.order.site(row);
    Real largest = 0;
    for (int i = 0; i < rows.width(); ++i) {
      int const column = rows.first_column(row) + i;
      int other = rows.order.site(column);
      if (bands.cyclic && other > site + bands.upper) other -= rows.order.size;
      if (bands.cyclic && other < site - bands.lower) other += rows.order.size;
      rows(row, column) = entries(start, site, other);
      Real const magnitude = Rows::magnitude(rows(row, column));
      if (magnitude > largest || Kokkos::isnan(magnitude)) largest = magnitude;
    }
    return largest;
  }

  KOKKOS_FUNCTION static Real scaled(Rows const& rows, Real const* scales, int row, int column) {
    return scales[row] > 0 ? Rows::magnitude(rows(row, column)) / scales[row] : 0;
  }

  KOKKOS_FUNCTION static Real column_scale(Rows const& rows, Real const* scales, int column) {
    int const last = Kokkos::min(column + rows.order.lower, rows.order.size - 1);
    Real largest = 0;
    for (int row = Kokkos::max(0, column - rows.order.upper); row <= last; ++row) {
      largest = Kokkos::max(largest, scaled(rows, scales, row, column));
    }
    return largest;
  }

  /// Records the exchange, or -1 if there is no pivot.
  KOKKOS_FUNCTION void choose_pivot(Rows const& rows, Real* scales, int step) const {
    int const last = Kokkos::min(step + rows.order.lower, rows.order.size - 1);
    Real largest = tolerance * scales[rows.order.size + step];
    int best = -1;
    for (int row = step; row <= last; ++row) {
      Real const candidate = scaled(rows, scales, row, step);
      if (candidate > largest) {
        largest = candidate;
        best = row;
      }
    }
    rows.exchanges[step] = best < 0 ? -1 : best - step;
    if (best > step) scales[best] = scales[step];
  }

  /// The entries below the pivot stay, and later give the column of L.
  template <class Team>
  KOKKOS_FUNCTION static void eliminate(Team const& team, Rows const& rows, int step,
                                        int last_column) {
    int const other = step + rows.exchanges[step];
    Number* const pivot_row = &rows(step, step);
    int const length = last_column - step + 1;
    if (other != step) {
      Kokkos::parallel_for(Kokkos::TeamVectorRange(team, length), [&](int i) {
        Kokkos::kokkos_swap(pivot_row[i], rows(other, step + i));
      });
      team.team_barrier();
    }
    Number const scale = Rows::negative(rows.inverse_pivot(step));
    share_out(team, Kokkos::min(rows.order.lower, rows.order.size - 1 - step), [&](int below) {
      Number* const row = &rows(step + 1 + below, step);
      Number const factor = row[0].times(scale);
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, 1, length),
                           [&](int i) { row[i].add_product(factor, pivot_row[i]); });
    });
    team.team_barrier();
  }
};

/// An item is one column of one system.
template <class Entry>
struct FactorPackKernel {
  using Bounds = LightBounds;
  using Rows = EliminatedRows<Entry>;

  BandFactors<RealPartOf<Entry>, parts_of<Entry>> all_factors;
  Rows all_rows;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    FactorLayout const& layout = all_factors.layout;
    int const size = layout.order.size;
    auto const column = static_cast<int>(item % size);
    auto const factors = all_factors.of(item / size);
    Rows const rows = all_rows.of(item / size);
    auto const inverse = rows.inverse_pivot(column);
    factors.exchange(column) = rows.exchanges[column];
    for (int i = 0; i < layout.length(column, layout.order.lower); ++i) {
      factors.set(layout.down_start(column) + i,
                  rows(column + 1 + i, column).times(Rows::negative(inverse)));
    }
    int const step = size - 1 - column;
    factors.set(layout.up_start(step), inverse);
    for (int i = 1; i <= layout.length(step, layout.upper); ++i) {
      factors.set(layout.up_start(step) + i, Rows::negative(rows(column - i, column)));
    }
  }
};

}  // namespace latkit::detail
