// Products of a few long complex vectors on one CPU thread: the two shapes of matrix product that
// block algebra needs. Vectors are read where they lie, and the next ones are fetched meanwhile.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <array>
#include <cstdint>
#include <latkit/core/detail/simd.hpp>
#include <type_traits>
#include <utility>

namespace latkit::detail::host {

using simd::unrolled;
using Sum = Kokkos::complex<double>;

/// Vectors `stride` reals apart. Lengths, too, count reals.
template <class Real>
struct Rows {
  Real* data;
  std::int64_t stride;

  Real* operator[](std::int64_t row) const { return data + row * stride; }
  Rows from(std::int64_t row, std::int64_t offset = 0) const {
    return {(*this)[row] + offset, stride};
  }
  Rows<Real const> read_only() const { return {data, stride}; }
};

/// The inner product of basis vector i with vector r goes to `data[i + r * stride]`.
using Sums = Rows<Sum>;

/// Calls `body` with `count`, from 1 to `Most`, as a constant.
template <int Most, class Body>
void with_count(int count, Body const& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_count<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>());
}

/// Calls `body(first, size)` for the fewest groups of at most `Most` that cover `count` rows. Their
/// sizes are constants, and nearly equal, since a small last group would be slow.
template <int Most, class Body>
void for_even_groups(int count, Body const& body) {
  for (int first = 0, groups = (count + Most - 1) / Most; groups > 0; --groups) {
    int const size = (count - first) / groups;
    with_count<Most>(size, [&](auto constant) { body(first, constant); });
    first += size;
  }
}

/// Rows to fetch while a kernel runs. They are integers, since they may lie beyond the data.
struct Ahead {
  std::uintptr_t first = 0;
  std::uintptr_t stride = 0;
  int rows = 0;

  Ahead() = default;
  template <class T>
  Ahead(Rows<T> const& all, std::int64_t row, std::int64_t offset, int count)
      : first(reinterpret_cast<std::uintptr_t>(all.data) + (row * all.stride + offset) * sizeof(T)),
        stride(all.stride * sizeof(T)),
        rows(count) {}

  /// The rows that fall to pass `pass` of `passes`, which spreads the memory traffic.
  Ahead share(int pass, int passes) const {
    Ahead part = *this;
    part.first += (rows * pass + passes - 1) / passes * stride;
    part.rows = (rows * (pass + 1) + passes - 1) / passes - (rows * pass + passes - 1) / passes;
    return part;
  }

  /// Into the L2 cache.
  [[gnu::always_inline]] void fetch(std::uintptr_t byte) const {
    for (int row = 0; row < rows; ++row, byte += stride) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<void*>(first + byte), 0, 2);
    }
  }
};

/// With one vector, memory sets the pace. It is fastest with this many streams.
inline constexpr int streams = 6;

/// Fetches each stream `Lead` bytes ahead.
template <int Count, int Lead = 768, class Real>
[[gnu::always_inline]] inline void fetch_streams(Rows<Real const> rows, std::int64_t k) {
  unrolled<Count>(
      [&](int i) __attribute__((always_inline)) { simd::prefetch_ahead(rows[i] + k, 1, Lead); });
}

/// The sum of a pack's complex numbers.
template <class P>
[[gnu::always_inline]] inline Sum add_up(P const& numbers) {
  if constexpr (P::lanes == 2) {
    return {numbers[0], numbers[1]};
  } else {
    using Half = simd::Pack<typename P::Element, P::lanes / 2>;
    auto const halves = simd::load_unaligned<std::array<Half, 2>>(&numbers);
    return add_up(halves[0] + halves[1]);
  }
}

/// Lanes of b * Re(x) and of b * Im(x), as the sum of conj(b) * x.
template <class P>
[[gnu::always_inline]] inline Sum fold_parts(P const& by_real, P const& by_imaginary) {
  return add_up(by_real.conjugate() + by_imaginary.swapped());
}

template <class P, int Basis, int Vectors, bool Streams = false, class Real = typename P::Element>
[[gnu::flatten, gnu::noinline]] void inner_product_tile(Sums sums, Rows<Real const> b,
                                                        Rows<Real const> x, std::int64_t length,
                                                        Ahead ahead) {
  constexpr int line = std::max<int>(P::lanes, 64 / sizeof(Real));
  P by_real[Basis][Vectors] = {};
  P by_imaginary[Basis][Vectors] = {};
  auto const step = [&](std::int64_t k) __attribute__((always_inline)) {
    P basis[Basis];
    unrolled<Basis>([&](int i) { basis[i] = P::load(b[i] + k).held(); });
    unrolled<Vectors>([&](int r) {
      P value = P::template load_twice<0>(x[r] + k);
      unrolled<Basis>([&](int i) { by_real[i][r].add_product(basis[i], value); });
      value = P::template load_twice<1>(x[r] + k);
      unrolled<Basis>([&](int i) { by_imaginary[i][r].add_product(basis[i], value); });
    });
  };
  std::int64_t k = 0;
  // One step a turn: with two, GCC spills sums where there are only 16 registers.
  for (std::int64_t const end = length / line * line; k < end; k += P::lanes) {
    if (k % line == 0) {
      if constexpr (Streams) {
        fetch_streams<Basis, 384>(b, k);  // measured to be faster than a longer lead
      } else {
        ahead.fetch(k * sizeof(Real));
      }
    }
    step(k);
  }
  unrolled<Basis * Vectors>([&](int n) __attribute__((always_inline)) {
    sums[n / Basis][n % Basis] +=
        fold_parts(by_real[n % Basis][n / Basis], by_imaginary[n % Basis][n / Basis]);
  });
  for (; k < length; k += 2) {
    for (int n = 0; n < Basis * Vectors; ++n) {
      Real const* const left = b[n % Basis] + k;
      Real const* const right = x[n / Basis] + k;
      sums[n / Basis][n % Basis] += Sum(left[0], -left[1]) * Sum(right[0], right[1]);
    }
  }
}

/// This many reals of each of 16 vectors stay in the L2 cache, and of 3 in L1.
template <class Real>
inline constexpr std::int64_t tile_length = 6144 / sizeof(Real);

template <class P, class Real = typename P::Element>
void add_single_products(Sums sums, Rows<Real const> b, int basis, Rows<Real const> x,
                         std::int64_t length) {
  std::int64_t const step = 4 * tile_length<Real>;
  for_even_groups<streams>(basis, [&](int i, auto rows) {
    for (std::int64_t k = 0; k < length; k += step) {
      inner_product_tile<P, decltype(rows)::value, 1, true>(
          sums.from(0, i), b.from(i, k), x.from(0, k), std::min(step, length - k), Ahead());
    }
  });
}

/// Adds the inner products of `basis` vectors of `b` with `vectors` of `x` to `sums`. Partial sums
/// move to double every few thousand terms.
template <class Real, class P = simd::WidestPack<Real>>
void add_inner_products(Sums sums, Rows<Real const> b, int basis, Rows<Real const> x, int vectors,
                        std::int64_t length) {
  if (vectors == 1) return add_single_products<P>(sums, b, basis, x, length);
  constexpr int tall = 3;
  constexpr int wide = 2;
  int const passes = (vectors + wide - 1) / wide;
  std::int64_t const step = tile_length<Real>;
  for (int i = 0; i < basis; i += tall) {
    for (std::int64_t k = 0; k < length; k += step) {
      // After the last rows, the caller most likely goes on along the first.
      Ahead const next = k + step < length  ? Ahead(b, i, k + step, tall)
                         : i + tall < basis ? Ahead(b, i + tall, 0, tall)
                                            : Ahead(b, 0, length, tall);
      for (int pass = 0; pass < passes; ++pass) {
        with_count<tall>(basis - i, [&](auto rows) {
          with_count<wide>(vectors - pass * wide, [&](auto columns) {
            inner_product_tile<P, decltype(rows)::value, decltype(columns)::value>(
                sums.from(pass * wide, i), b.from(i, k), x.from(pass * wide, k),
                std::min(step, length - k), next.share(pass, passes));
          });
        });
      }
    }
  }
}

/// A coefficient as the kernel multiplies by it.
template <class Real>
struct Factor {
  Real crossed[2];
  Real straight;

  template <class T>
  void set(T const& value) {
    crossed[1] = static_cast<Real>(value.imag());
    crossed[0] = -crossed[1];
    straight = static_cast<Real>(value.real());
  }
};

/// `factors` has `Vectors` entries for each basis vector.
template <class P, int Vectors, class Real = typename P::Element>
[[gnu::flatten, gnu::noinline]] void combination_tile(Rows<Real> y, Rows<Real const> b, int basis,
                                                      Factor<Real> const* factors,
                                                      std::int64_t length, bool accumulate,
                                                      Ahead ahead) {
  constexpr int span = 2 * P::lanes;
  std::int64_t k = 0;
  for (; k + span <= length; k += span) {
    for (std::size_t byte = 0; byte < span * sizeof(Real); byte += 64)
      ahead.fetch(k * sizeof(Real) + byte);
    P low[Vectors];
    P high[Vectors];
    unrolled<Vectors>([&](int r) {
      low[r] = accumulate ? P::load(y[r] + k) : P::all(0);
      high[r] = accumulate ? P::load(y[r] + k + P::lanes) : P::all(0);
    });
    for (int i = 0; i < basis; ++i) {
      P first = P::load(b[i] + k).held();
      P second = P::load(b[i] + k + P::lanes).held();
      auto const add = [&](int r, P factor) {
        low[r].add_product(factor, first);
        high[r].add_product(factor, second);
      };
      unrolled<Vectors>([&](int r) { add(r, P::all(factors[i * Vectors + r].straight)); });
      first = first.swapped();
      second = second.swapped();
      unrolled<Vectors>([&](int r) { add(r, P::pairs(factors[i * Vectors + r].crossed)); });
    }
    unrolled<Vectors>([&](int r) {
      low[r].store(y[r] + k);
      high[r].store(y[r] + k + P::lanes);
    });
  }
  for (; k < length; ++k) {
    for (int r = 0; r < Vectors; ++r) {
      Real sum = accumulate ? y[r][k] : 0;
      for (int i = 0; i < basis; ++i) {
        Factor<Real> const& factor = factors[i * Vectors + r];
        sum += factor.straight * b[i][k] + factor.crossed[k % 2] * b[i][k ^ 1];
      }
      y[r][k] = sum;
    }
  }
}

/// For one vector the factors stay in registers. Returns how many reals it has done.
template <class P, int Basis, class Real = typename P::Element>
[[gnu::flatten, gnu::noinline]] std::int64_t single_combination(Real* y, Rows<Real const> b,
                                                                Factor<Real> const* factors,
                                                                std::int64_t length,
                                                                bool accumulate) {
  constexpr int line = std::max<int>(P::lanes, 64 / sizeof(Real));
  P straight[Basis];
  P crossed[Basis];
  unrolled<Basis>([&](int i) {
    straight[i] = P::all(factors[i].straight);
    crossed[i] = P::pairs(factors[i].crossed).swapped();
  });
  auto const step = [&](std::int64_t k) __attribute__((always_inline)) {
    P sum = accumulate ? P::load(y + k) : P::all(0);
    P turned = P::all(0);
    unrolled<Basis>([&](int i) {
      P const value = P::load(b[i] + k).held();
      sum.add_product(straight[i], value);
      turned.add_product(crossed[i], value);
    });
    (sum + turned.swapped()).store(y + k);
  };
  std::int64_t k = 0;
  for (; k + line <= length; k += line) {
    fetch_streams<Basis>(b, k);
    unrolled<line / P::lanes>([&](int part)
                                  __attribute__((always_inline)) { step(k + part * P::lanes); });
  }
  return k;
}

template <class P, class Coefficient, class Real = typename P::Element>
void combine_single(Real* y, Rows<Real const> b, int basis, std::int64_t length,
                    Coefficient const& coefficient, bool accumulate) {
  Factor<Real> factors[streams];
  for (int i = 0; i < basis; i += streams) {
    int const rows = std::min(streams, basis - i);
    bool const adds = accumulate || i > 0;
    for (int row = 0; row < rows; ++row) factors[row].set(coefficient(i + row, 0));
    with_count<streams>(rows, [&](auto count) {
      std::int64_t const k =
          single_combination<P, decltype(count)::value>(y, b.from(i), factors, length, adds);
      combination_tile<P, 1>({y + k, 0}, b.from(i, k), rows, factors, length - k, adds, Ahead());
    });
  }
}

/// Sets each of `vectors` rows of `y`, or with `accumulate` adds to it, the sum over `basis >= 1`
/// rows of `b` times `coefficient(basis vector, vector)`.
template <class Real, class P = simd::WidestPack<Real>, class Coefficient>
void combine(Rows<Real> y, int vectors, Rows<Real const> b, int basis, std::int64_t length,
             Coefficient const& coefficient, bool accumulate) {
  if (vectors == 1) return combine_single<P>(y[0], b, basis, length, coefficient, accumulate);
  constexpr int wide = 6;
  // Many rows at a time amortise loading and storing y.
  constexpr int tall = 12;
  int const passes = (vectors + wide - 1) / wide;
  std::int64_t const step = tile_length<Real>;
  Factor<Real> factors[tall * wide];
  for (int i = 0; i < basis; i += tall) {
    int const rows = std::min(tall, basis - i);
    for (std::int64_t k = 0; k < length; k += step) {
      Ahead const next = k + step < length ? Ahead(b, i, k + step, rows)
                         : i + tall < basis
                             ? Ahead(b, i + tall, 0, std::min(tall, basis - i - tall))
                             : Ahead(b, 0, length, std::min(tall, basis));
      for (int pass = 0; pass < passes; ++pass) {
        int const first = vectors * pass / passes;
        int const count = vectors * (pass + 1) / passes - first;
        for (int row = 0; row < rows; ++row) {
          for (int r = 0; r < count; ++r)
            factors[row * count + r].set(coefficient(i + row, first + r));
        }
        with_count<wide>(count, [&](auto columns) {
          combination_tile<P, decltype(columns)::value>(
              y.from(first, k), b.from(i, k), rows, factors, std::min(step, length - k),
              accumulate || i > 0, next.share(pass, passes));
        });
      }
    }
  }
}

}  // namespace latkit::detail::host
