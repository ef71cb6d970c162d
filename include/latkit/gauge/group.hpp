// Setting links, and moving them within SU(N). Each call is local and queued on `exec`, computes in
// double, and throws if a field has not the components of links.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/random.hpp>
#include <latkit/gauge/detail/matrix.hpp>
#include <latkit/gauge/links.hpp>

namespace latkit {
namespace detail {

/// exp(`factor` * a), by scaling, a Taylor series and squaring.
template <int N>
KOKKOS_FUNCTION StoredMatrix<double, N> exponential(StoredMatrix<double, N> const& a,
                                                    double factor) {
  using Held = HeldMatrix<double, N>;
  double norm2 = 0;
  for (double const part : a.parts) norm2 += part * part;
  int squarings = 0;
  for (; factor * factor * norm2 > 0.25 && squarings < 64; ++squarings) factor /= 2;
  StoredMatrix<double, N> result{};
  for (int order = 15; order >= 1; --order) {  // 0.5^15 / 15! is below the rounding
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

}  // namespace detail

/// Sets every link to the identity. Local; queued on `exec`. Throws if the field has not the
/// components of links.
template <ExecutionSpace Exec, LinkField U>
void set_unit_links(Exec const& exec, U const& links) {
  detail::change_links("set_unit_links", exec, links, detail::UnitMatrices<U::colours>{});
}

/// Traceless anti-Hermitian P, with a density in proportion to exp(-tr P^+ P). The values depend on
/// the seed and the global site, not on ranks or threads. Local; queued on `exec`. Throws if the
/// field has not the components of links.
template <ExecutionSpace Exec, LinkField U>
void set_random_momenta(Exec const& exec, U const& momenta, std::uint64_t seed) {
  detail::change_links("set_random_momenta", exec, momenta,
                       detail::RandomMatrices<U::colours>{seed, false, 0});
}

/// exp(`spread` * P) for such momenta: near unit links for a small spread, disordered from about 3.
/// Local; queued on `exec`. Throws if the field has not the components of links.
template <ExecutionSpace Exec, LinkField U>
void set_random_links(Exec const& exec, U const& links, std::uint64_t seed, double spread = 3) {
  detail::change_links("set_random_links", exec, links,
                       detail::RandomMatrices<U::colours>{seed, true, spread});
}

/// U becomes exp(`step` * P) U. Also throws if the fields differ in shape. Local; queued on `exec`.
template <ExecutionSpace Exec, LinkField U, ComplexField P>
  requires Reaches<Exec, typename P::memory_space>
void evolve_links(Exec const& exec, U const& links, P const& momenta, double step) {
  detail::require_same_shape("evolve_links", links, momenta);
  detail::change_links("evolve_links", exec, links,
                       detail::EvolveMatrices<U::colours, AccessorOf<P>>{momenta.accessor(), step});
}

/// Brings invertible links back into SU(N): it orthonormalises the rows in order, and gives the
/// last the phase that makes the determinant 1. Local; queued on `exec`. Throws if the field has
/// not the components of links.
template <ExecutionSpace Exec, LinkField U>
void reunitarize(Exec const& exec, U const& links) {
  detail::change_links("reunitarize", exec, links, detail::ReunitarizeMatrices<U::colours>{});
}

}  // namespace latkit
