// Kernels that change each link by itself, in double.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/random.hpp>
#include <latkit/gauge/detail/matrix.hpp>
#include <latkit/gauge/links.hpp>

namespace latkit::detail {

/// exp(`factor` * a), by scaling, a Taylor series and squaring.
template <int N>
KOKKOS_FUNCTION StoredMatrix<double, N> exponential(StoredMatrix<double, N> const& a,
                                                    double factor) {
  using Held = HeldMatrix<double, N>;
  double norm2 = 0;
  for (double const part : a.parts) norm2 += part * part;
  // At a norm of 0.5 the last term, 0.5^15 / 15!, is below the rounding.
  constexpr double largest_norm2 = 0.25;
  constexpr int last_order = 15;
  constexpr int most_squarings = 64;
  int squarings = 0;
  while (factor * factor * norm2 > largest_norm2 && squarings < most_squarings) {
    factor /= 2;
    ++squarings;
  }
  StoredMatrix<double, N> result{};
  for (int order = last_order; order >= 1; --order) {
    result = Held::of(result.parts).after(a.parts).stored();
    for (double& part : result.parts) part *= factor / order;
    for (int i = 0; i < N; ++i) result.parts[2 * (N + 1) * i] += 1;
  }
  for (; squarings > 0; --squarings) result = Held::of(result.parts).after(result.parts).stored();
  return result;
}

template <int N>
struct RandomMatrices {
  std::uint64_t seed;
  /// Whether to give exp(`spread` * P) in place of the momentum P.
  bool in_group;
  double spread;

  KOKKOS_FUNCTION void operator()(StoredMatrix<double, N>& matrix, std::int64_t /*site*/,
                                  int /*mu*/, std::uint64_t link) const {
    GaussianStream stream(seed, link, N * N);
    for (int i = 0; i < N * N; ++i) matrix.set(i / N, i % N, stream.next());
    matrix.project_to_algebra(1);
    if (in_group) matrix = exponential(matrix, spread);
  }
};

template <int N>
struct UnitMatrices {
  KOKKOS_FUNCTION void operator()(StoredMatrix<double, N>& matrix, std::int64_t /*site*/,
                                  int /*mu*/, std::uint64_t /*link*/) const {
    for (int i = 0; i < N * N; ++i) matrix.set(i / N, i % N, i / N == i % N ? 1.0 : 0.0);
  }
};

template <int N, Accessor A>
struct EvolveMatrices {
  A momenta;
  double step;

  KOKKOS_FUNCTION void operator()(StoredMatrix<double, N>& matrix, std::int64_t site, int mu,
                                  std::uint64_t /*link*/) const {
    StoredMatrix<double, N> momentum;
    momentum.read(SiteRef<A>(momenta, site), mu * N * N);
    matrix =
        HeldMatrix<double, N>::of(matrix.parts).after(exponential(momentum, step).parts).stored();
  }
};

template <int N>
struct ReunitarizeMatrices {
  using Number = Kokkos::complex<double>;

  KOKKOS_FUNCTION void operator()(StoredMatrix<double, N>& m, std::int64_t /*site*/, int /*mu*/,
                                  std::uint64_t /*link*/) const {
    for (int i = 0; i < N; ++i) {
      for (int k = 0; k <= i; ++k) {
        Number overlap = 0;
        for (int j = 0; j < N; ++j) overlap += Kokkos::conj(m.get(k, j)) * m.get(i, j);
        for (int j = 0; j < N; ++j) {
          m.set(i, j,
                k < i ? m.get(i, j) - overlap * m.get(k, j)
                      : m.get(i, j) / Kokkos::sqrt(overlap.real()));
        }
      }
    }
    Number const phase = determinant(m);
    for (int j = 0; j < N; ++j) m.set(N - 1, j, m.get(N - 1, j) / phase);
  }

  KOKKOS_FUNCTION static Number determinant(StoredMatrix<double, N> m) {
    Number product = 1;
    for (int k = 0; k < N; ++k) {
      for (int i = k + 1; i < N; ++i) {
        // A rotation of two rows that clears one entry; it needs no pivot and keeps the
        // determinant.
        double const size = Kokkos::hypot(Kokkos::abs(m.get(k, k)), Kokkos::abs(m.get(i, k)));
        if (size == 0) continue;
        Number const a = m.get(k, k) / size;
        Number const b = m.get(i, k) / size;
        for (int j = k; j < N; ++j) {
          Number const upper = m.get(k, j);
          m.set(k, j, Kokkos::conj(a) * upper + Kokkos::conj(b) * m.get(i, j));
          m.set(i, j, a * m.get(i, j) - b * upper);
        }
      }
      product *= m.get(k, k);
    }
    return product;
  }
};

/// `change(matrix, local site, mu, global number of the link)` for each link.
template <ExecutionSpace Exec, LinkField U, class Change>
  requires Reaches<Exec, typename U::memory_space>
void change_links(char const* caller, Exec const& exec, U const& links, Change const& change) {
  require_links(caller, links, U::colours);
  auto const field = links.accessor();
  auto const box = links.lattice().local_box();
  Unravel<U::axes> const unravel(box.extents);
  auto const extents = links.lattice().extents();
  Kokkos::parallel_for(
      concat("latkit::gauge::", caller), Range<Exec>(exec, 0, box.volume()),
      KOKKOS_LAMBDA(std::int64_t site) {
        SiteRef<AccessorOf<U>> const elements(field, site);
        std::uint64_t const first = linear_index(box.origin + unravel(site), extents) * U::axes;
        for (int mu = 0; mu < U::axes; ++mu) {
          StoredMatrix<double, U::colours> matrix;
          matrix.read(elements, mu * U::colours * U::colours);
          change(matrix, site, mu, first + mu);
          matrix.write(elements, mu * U::colours * U::colours);
        }
      });
}

}  // namespace latkit::detail
