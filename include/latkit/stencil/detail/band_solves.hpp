// Solving with the factors. A CPU has a line in each SIMD lane. A GPU gives a line to a thread, or
// to a team if the bands are wide. All forms round alike.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/core/detail/simd.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/stencil/detail/band_factors.hpp>

namespace latkit::detail {

/// Substitutes down and then up. `line` has the unknowns in the order of elimination, and
/// `factors[i]` is the next entry in the same form: scalars or packs.
#ifdef __NVCC__
#pragma nv_exec_check_disable  // host code passes host types
#endif
template <class Line, class Factors>
KOKKOS_FORCEINLINE_FUNCTION void substitute(Line const& line, Factors const& factors,
                                            FactorLayout const& layout) {
  int const size = layout.order.size;
  std::int64_t entry = 0;
  for (int step = 0; step < size; ++step) {
    line.exchange(step, factors);
    line.add_multiples(step, 1, layout.length(step, layout.order.lower), factors, entry);
    entry += layout.length(step, layout.order.lower);
  }
  for (int step = 0; step < size; ++step) {
    int const position = size - 1 - step;
    line.set(position, line.get(position).times(factors[entry]));
    line.add_multiples(position, -1, layout.length(step, layout.upper), factors, entry + 1);
    entry += 1 + layout.length(step, layout.upper);
  }
}

/// An item is a line, which its thread solves in the output.
template <class T, int EntryParts>
struct ThreadSolveKernel {
  using Bounds = LightBounds;
  using Factors = BandFactors<RealPartOf<T>, EntryParts>;

  struct Line {
    T* first;
    std::int64_t stride;
    BandOrder order;

    KOKKOS_FUNCTION NumberOf<T> get(int position) const {
      return load_number(first[order.site(position) * stride]);
    }
    KOKKOS_FUNCTION void set(int position, NumberOf<T> const& value) const {
      store_number(first[order.site(position) * stride], value);
    }
    KOKKOS_FUNCTION void exchange(int step, Factors const& factors) const {
      int const other = step + factors.exchange(step);
      if (other == step) return;
      NumberOf<T> const own = get(step);
      set(step, get(other));
      set(other, own);
    }
    /// Adds multiples of the unknown at `position` to the next `count` in that `direction`.
    KOKKOS_FUNCTION void add_multiples(int position, int direction, int count,
                                       Factors const& factors, std::int64_t entry) const {
      NumberOf<T> const known = get(position);
      for (int i = 0; i < count; ++i) {
        position += direction;
        NumberOf<T> value = get(position);
        value.add_product(factors[entry + i], known);
        set(position, value);
      }
    }
  };

  T* x;
  T const* b;
  Factors factors;
  MatrixLines lines;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t const column = item / lines.matrices.count();
    MatrixOffsets const at = lines.first + lines.columns[column] +
                             lines.matrices[item - column * lines.matrices.count()];
    for (int i = 0; i < factors.layout.order.size; ++i) {
      store_number(x[at.out + i * lines.step.out], load_number(b[at.in + i * lines.step.in]));
    }
    substitute(Line{x + at.out, lines.step.out, factors.layout.order}, factors.of(at.matrix),
               factors.layout);
  }
};

/// A team solves one line in its scratch memory, with a member for each band.
template <class T, int EntryParts>
struct TeamSolveKernel {
  using Bounds = LightBounds;

  T* x;
  T const* b;
  BandFactors<RealPartOf<T>, EntryParts> all_factors;
  MatrixLines lines;

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team) const {
    std::int64_t const matrix = team.league_rank() / lines.columns.count();
    MatrixOffsets const at = lines.first + lines.matrices[matrix] +
                             lines.columns[team.league_rank() - matrix * lines.columns.count()];
    auto const factors = all_factors.of(at.matrix);
    FactorLayout const& layout = factors.layout;
    int const size = layout.order.size;
    auto* const line = team_scratch<NumberOf<T>>(team, size);
    share_out(team, size, [&](int i) {
      line[i] = load_number(b[at.in + layout.order.site(i) * lines.step.in]);
    });
    team.team_barrier();
    for (int step = 0; step < size; ++step) {
      if (int const other = step + factors.exchange(step); other != step) {
        if (team.team_rank() == 0) Kokkos::kokkos_swap(line[step], line[other]);
        team.team_barrier();
      }
      std::int64_t const entry = layout.down_start(step);
      share_out(team, layout.length(step, layout.order.lower),
                [&](int i) { line[step + 1 + i].add_product(factors[entry + i], line[step]); });
      team.team_barrier();
    }
    for (int step = 0; step < size; ++step) {
      int const position = size - 1 - step;
      std::int64_t const entry = layout.up_start(step);
      NumberOf<T> const known = line[position].times(factors[entry]);
      if (team.team_rank() == 0) {
        store_number(x[at.out + layout.order.site(position) * lines.step.out], known);
      }
      share_out(team, layout.length(step, layout.upper),
                [&](int i) { line[position - 1 - i].add_product(factors[entry + 1 + i], known); });
      team.team_barrier();
    }
  }
};

/// A CPU's form. The lanes have lines of one system if it has enough, and otherwise of systems
/// whose factors are interleaved.
template <class Real, int Parts, int EntryParts>
class LaneSolve {
 public:
  using Lanes = simd::WidestPack<Real>;
  static constexpr int lanes = Lanes::lanes;
  using Factors = BandFactors<Real, EntryParts>;

  LaneSolve(Real* x, Real const* b, Factors const& factors, MatrixLines const& lines)
      : x_(x), b_(b), factors_(factors), lines_(lines), order_(factors.layout.order) {}

  /// The numbers that each thread needs for its copies.
  std::int64_t buffer_size() const { return std::int64_t{order_.size} * Parts * lanes; }

  /// Does share `part` of `parts` of the work.
  void run(int part, int parts, Real* buffer) const {
    bool const shared = factors_.layout.interleave == 1 || lines_.columns.count() >= lanes;
    std::int64_t const matrix_tasks = divide_up(lines_.matrices.count(), shared ? 1 : lanes);
    std::int64_t const column_tasks = divide_up(lines_.columns.count(), shared ? lanes : 1);
    std::int64_t const end = share_start(matrix_tasks * column_tasks, part + 1, parts);
    for (std::int64_t i = share_start(matrix_tasks * column_tasks, part, parts); i < end; ++i) {
      if (shared) {
        solve_columns(i / column_tasks, i % column_tasks * lanes, buffer);
      } else {
        solve_systems(i / column_tasks * lanes, i % column_tasks, buffer);
      }
    }
  }

 private:
  using Unknown = SplitNumber<Lanes, Parts>;

  /// The line of each lane that is used.
  struct Batch {
    MatrixOffsets lines[lanes];
    bool used[lanes] = {};
  };

  template <bool Shared>
  struct LaneFactors {
    Factors factors;

    SplitNumber<Lanes, EntryParts> operator[](std::int64_t entry) const {
      SplitNumber<Lanes, EntryParts> number;
      simd::unrolled<EntryParts>([&](int part) {
        if constexpr (Shared) {
          number.part[part] = Lanes::all(*factors.at(entry, part));
        } else {
          Real const* const from = factors.numbers + (entry * EntryParts + part) * lanes;
          simd::prefetch_ahead(from, sizeof(Lanes));
          number.part[part] = Lanes::load(from).held();
        }
      });
      return number;
    }
  };

  struct Line {
    Real* numbers;

    Real* at(int position, int part) const {
      return numbers + (std::int64_t{position} * Parts + part) * lanes;
    }
    Unknown get(int position) const {
      Unknown value;
      simd::unrolled<Parts>([&](int part) { value.part[part] = Lanes::load(at(position, part)); });
      return value;
    }
    void set(int position, Unknown const& value) const {
      simd::unrolled<Parts>([&](int part) { value.part[part].store(at(position, part)); });
    }
    void exchange(int step, LaneFactors<true> const& all) const {
      int const other = step + all.factors.exchange(step);
      if (other != step) std::swap_ranges(at(step, 0), at(step + 1, 0), at(other, 0));
    }
    void exchange(int step, LaneFactors<false> const& each) const {
      int const* const distances = &each.factors.exchange(step);
      int any = 0;
      simd::unrolled<lanes>([&](int lane) { any |= distances[lane]; });
      for (int lane = 0; any != 0 && lane < lanes; ++lane) {
        simd::unrolled<Parts>([&](int part) {
          std::swap(at(step, part)[lane], at(step + distances[lane], part)[lane]);
        });
      }
    }
    template <bool Shared>
    void add_multiples(int position, int direction, int count, LaneFactors<Shared> const& factors,
                       std::int64_t entry) const {
      Unknown const known = get(position);
      for (int i = 0; i < count; ++i) {
        position += direction;
        Unknown value = get(position);
        value.add_product(factors[entry + i], known);
        set(position, value);
      }
    }
  };

  void solve_columns(std::int64_t matrix, std::int64_t first_column, Real* buffer) const {
    MatrixOffsets const first = lines_.first + lines_.matrices[matrix];
    Batch batch;
    for (int lane = 0; lane < lanes && first_column + lane < lines_.columns.count(); ++lane) {
      batch.lines[lane] = first + lines_.columns[first_column + lane];
      batch.used[lane] = true;
    }
    solve(batch, LaneFactors<true>{factors_.of(first.matrix)}, Line{buffer});
  }

  /// Within a part of the rank's box, neighbouring systems need not be interleaved together.
  void solve_systems(std::int64_t matrix, std::int64_t column, Real* buffer) const {
    MatrixOffsets const first = lines_.first + lines_.columns[column];
    std::int64_t const end = std::min(matrix + lanes, lines_.matrices.count());
    while (matrix < end) {
      std::int64_t const group = (first + lines_.matrices[matrix]).matrix / lanes;
      Batch batch;
      for (; matrix < end; ++matrix) {
        MatrixOffsets const line = first + lines_.matrices[matrix];
        if (line.matrix / lanes != group) break;
        batch.lines[line.matrix % lanes] = line;
        batch.used[line.matrix % lanes] = true;
      }
      solve(batch, LaneFactors<false>{factors_.of(group * lanes)}, Line{buffer});
    }
  }

  template <bool Shared>
  [[gnu::flatten, gnu::noinline]] void solve(Batch const& batch, LaneFactors<Shared> const factors,
                                             Line const line) const {
    BandOrder const order = order_;
    MatrixOffsets const step = lines_.step * Parts;
    if (!std::all_of(batch.used, batch.used + lanes, std::identity())) {
      std::fill_n(line.numbers, buffer_size(), 0);
    }
    for (int lane = 0; lane < lanes; ++lane) {
      for (int i = 0; batch.used[lane] && i < order.size; ++i) {
        Real const* const from = b_ + batch.lines[lane].in * Parts + order.site(i) * step.in;
        simd::unrolled<Parts>([&](int part) { line.at(i, part)[lane] = from[part]; });
      }
    }
    substitute(line, factors, factors.factors.layout);
    for (int lane = 0; lane < lanes; ++lane) {
      for (int i = 0; batch.used[lane] && i < order.size; ++i) {
        Real* const to = x_ + batch.lines[lane].out * Parts + order.site(i) * step.out;
        simd::unrolled<Parts>([&](int part) { to[part] = line.at(i, part)[lane]; });
      }
    }
  }

  Real* x_;
  Real const* b_;
  Factors factors_;
  MatrixLines const& lines_;
  BandOrder order_;
};

}  // namespace latkit::detail
