// Arithmetic on one link. A product is built from the right, each factor staying in memory.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/complex.hpp>
#include <latkit/gauge/detail/matrix_row.hpp>
#include <latkit/lattice/accessor.hpp>

namespace latkit::detail {

/// An N x N complex matrix in memory.
template <std::floating_point Real, int N>
struct StoredMatrix {
  Real parts[2 * N * N];

  KOKKOS_FUNCTION Kokkos::complex<Real> get(int row, int column) const {
    return {parts[2 * (row * N + column)], parts[2 * (row * N + column) + 1]};
  }
  KOKKOS_FUNCTION void set(int row, int column, Kokkos::complex<Real> const& value) {
    parts[2 * (row * N + column)] = value.real();
    parts[2 * (row * N + column) + 1] = value.imag();
  }

  /// From the components of a site, starting at `first`.
  template <class Site>
  KOKKOS_FORCEINLINE_FUNCTION void read(Site const& site, int first) {
    for (int i = 0; i < N * N; ++i) {
      auto const entry = load_parts(site[first + i]);
      parts[2 * i] = static_cast<Real>(entry.at[0]);
      parts[2 * i + 1] = static_cast<Real>(entry.at[1]);
    }
  }

  template <class Site>
  KOKKOS_FORCEINLINE_FUNCTION void write(Site const& site, int first) const {
    for (int i = 0; i < N * N; ++i) store_parts(site[first + i], parts[2 * i], parts[2 * i + 1]);
  }

  /// Becomes `factor` times its traceless anti-Hermitian part.
  KOKKOS_FORCEINLINE_FUNCTION void project_to_algebra(Real factor) {
    Real trace = 0;
    for (int i = 0; i < N; ++i) trace += get(i, i).imag();
    for (int i = 0; i < N; ++i) {
      set(i, i, {0, factor * (get(i, i).imag() - trace / N)});
      for (int j = 0; j < i; ++j) {
        auto const entry = factor / 2 * (get(i, j) - Kokkos::conj(get(j, i)));
        set(i, j, entry);
        set(j, i, -Kokkos::conj(entry));
      }
    }
  }
};

/// The same in registers.
template <std::floating_point Real, int N>
struct HeldMatrix {
  using Row = MatrixRow<Real, N>;
  Row rows[N];

  KOKKOS_FORCEINLINE_FUNCTION static HeldMatrix of(Real const* a) {
    HeldMatrix result;
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < N; ++i) result.rows[i] = Row::load(a + 2 * N * i);
    return result;
  }

  KOKKOS_FORCEINLINE_FUNCTION static HeldMatrix adjoint_of(Real const* a) {
    HeldMatrix result;
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < N; ++i) result.rows[i] = Row::load_adjoint(a + 2 * i);
    return result;
  }

  /// `a` times this.
  KOKKOS_FORCEINLINE_FUNCTION HeldMatrix after(Real const* a) const {
    HeldMatrix result;
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < N; ++i) result.rows[i] = Row::template combine<false>(a + 2 * N * i, rows);
    return result;
  }

  /// The adjoint of `a` times this.
  KOKKOS_FORCEINLINE_FUNCTION HeldMatrix after_adjoint(Real const* a) const {
    HeldMatrix result;
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < N; ++i) result.rows[i] = Row::template combine<true>(a + 2 * i, rows);
    return result;
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(HeldMatrix const& b) {
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < N; ++i) rows[i].parts = rows[i].parts + b.rows[i].parts;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Real* a) const {
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < N; ++i) rows[i].store(a + 2 * N * i);
  }

  KOKKOS_FORCEINLINE_FUNCTION StoredMatrix<Real, N> stored() const {
    StoredMatrix<Real, N> result;
    store(result.parts);
    return result;
  }

  /// To the components of a site, starting at `first`.
  template <Accessor A>
  KOKKOS_FORCEINLINE_FUNCTION void write(SiteRef<A> const& site, int first) const {
#ifndef LATKIT_DEVICE_PASS
    if constexpr (std::same_as<typename ElementOf<A>::value_type, Real>) {
      if (site.contiguous() != nullptr) return store(&part_of(site.contiguous()[first], 0));
    }
#endif
    stored().write(site, first);
  }
};

}  // namespace latkit::detail
