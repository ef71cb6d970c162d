// Extremes and sums of the terms that a field's sites give. All but `rounded_sum` reduce integers,
// so that no order of the work can change a bit.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <array>
#include <cmath>
#include <cstdint>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/detail/exact_reducers.hpp>
#include <latkit/lattice/detail/inner_product_kernels.hpp>

namespace latkit::detail {

/// Whether the sites of a line along axis 0 follow each other in memory, in a field of all sites.
template <class A>
inline constexpr bool has_straight_lines = is_unmapped<A>;
template <class T, int N>
inline constexpr bool has_straight_lines<StridedAccessor<T, PaddedOrder<N>>> = true;

/// Some sites of such a line, for which the site map is evaluated once; or else a single site.
template <Accessor A>
struct RunRef {
  A const& field;
  SiteRef<A> first;

  KOKKOS_FORCEINLINE_FUNCTION RunRef(A const& accessor, std::int64_t site)
      : field(accessor), first(accessor, site) {}

  KOKKOS_FORCEINLINE_FUNCTION Kokkos::complex<double> operator()([[maybe_unused]] int site,
                                                                 int component) const {
    if constexpr (has_straight_lines<A>) {
      return widen((&first[component])[site * field.row_stride]);
    } else {
      return widen(first[component]);
    }
  }
};

/// Calls `take(real, imaginary)` for each element of a run of sites.
template <Accessor A>
struct ElementTerms {
  static constexpr int parts = parts_of<ElementOf<A>>;
  static constexpr bool takes_runs = has_straight_lines<A>;

  A field;
  int components;

  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::int64_t first, int sites,
                                              Take const& take) const {
    RunRef<A> const run(field, first);
    for (int c = 0; c < components; ++c) {
      for (int site = 0; site < sites; ++site) {
        auto const element = run(site, c);
        take(element.real(), element.imag());
      }
    }
  }
};

/// Takes the terms of x y. Each is one product, since compilers differ in how they round two.
template <int Parts, class Take>
KOKKOS_FORCEINLINE_FUNCTION void take_product(Kokkos::complex<double> const& x,
                                              Kokkos::complex<double> const& y, Take const& take) {
  take(x.real() * y.real(), Parts == 2 ? x.real() * y.imag() : 0.0);
  if (Parts == 2) take(-x.imag() * y.imag(), x.imag() * y.real());
}

/// The same for conj(a) b.
template <Accessor A, Accessor B>
struct ProductTerms {
  static constexpr int parts = std::max(parts_of<ElementOf<A>>, parts_of<ElementOf<B>>);
  static constexpr bool takes_runs = has_straight_lines<A> && has_straight_lines<B>;

  A a;
  B b;
  int components;

  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::int64_t first, int sites,
                                              Take const& take) const {
    RunRef<A> const left(a, first);
    RunRef<B> const right(b, first);
    for (int c = 0; c < components; ++c) {
      for (int site = 0; site < sites; ++site)
        take_product<parts>(Kokkos::conj(left(site, c)), right(site, c), take);
    }
  }
};

// The measures by which terms are compared.

struct TimesSign {
  double sign;

  KOKKOS_FORCEINLINE_FUNCTION Largest operator()(double real, double /*imaginary*/) const {
    return Largest::of(sign * real);
  }
};

struct LargerPart {
  KOKKOS_FORCEINLINE_FUNCTION Largest operator()(double real, double imaginary) const {
    return Largest::of(Kokkos::abs(real)) += Largest::of(Kokkos::abs(imaginary));
  }
};

struct ScaledSquare {
  double scale;

  KOKKOS_FORCEINLINE_FUNCTION Largest operator()(double real, double imaginary) const {
    real *= scale;
    imaginary *= scale;
    return Largest::of(Kokkos::fma(real, real, imaginary * imaginary));
  }
};

// The ways to collect terms.

template <class Measure>
struct KeepLargest {
  using Result = Largest;

  Measure measure;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Result& largest, double real,
                                              double imaginary) const {
    largest += measure(real, imaginary);
  }
};

struct AddRounded {
  using Result = Kokkos::complex<double>;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Result& total, double real, double imaginary) const {
    total += Result(real, imaginary);
  }
};

template <int Parts>
struct AddAsDigits {
  using Result = DigitSums<Parts>;

  /// Two powers of two, whose product may be beyond the range of a double. Zero if there is nothing
  /// to add, or a term is not finite.
  double scale[2];

  /// For terms up to `largest`.
  static AddAsDigits up_to(double largest) {
    if (largest == 0 || !std::isfinite(largest)) return {{0, 0}};
    int const shift = digit_shift(largest);
    return {{std::ldexp(1.0, shift / 2), std::ldexp(1.0, shift - shift / 2)}};
  }

  KOKKOS_FORCEINLINE_FUNCTION bool has_work() const { return scale[0] != 0; }

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Result& sums, double real, double imaginary) const {
    sums.add(0, real * scale[0] * scale[1]);
    if (Parts == 2) sums.add(Parts - 1, imaginary * scale[0] * scale[1]);
  }
};

/// An item is a run of sites.
template <class Terms, class Collect>
struct CollectTerms {
  using Bounds = Kokkos::LaunchBounds<256, 2>;
  using Result = typename Collect::Result;

  Terms terms;
  Collect collect;
  int run_sites;

  KOKKOS_FUNCTION void operator()(std::int64_t run, Result& result) const {
    Result own{};
    terms(run * run_sites, run_sites,
          [&](double real, double imaginary) { collect(own, real, imaginary); });
    result += own;
  }
};

/// This rank's part in a reduction.
struct ReductionShare {
  Communicator comm;
  std::int64_t sites;
  /// The sites fall into runs of so many, each within a line.
  int run_sites;
};

template <FieldLike F>
ReductionShare share_of(F const& field) {
  // A run is gone through once for each component, so it should stay in the first cache.
  int const longest = std::max(1, 1024 / field.components());
  int const line =
      field.parity() == Parity::all ? std::max(1, field.lattice().local_box().extents[0]) : 1;
  int run_sites = std::min(line, longest);
  while (line % run_sites != 0) --run_sites;
  return {field.lattice().comm(), field.lattice().local_sites(field.parity()).size(), run_sites};
}

/// Of this rank's terms. Blocks.
template <ExecutionSpace Exec, class Terms, class Collect>
typename Collect::Result collect_terms(Exec const& exec, ReductionShare const& share,
                                       Terms const& terms, Collect const& collect) {
  int const run_sites = CpuForms<Exec> && Terms::takes_runs ? share.run_sites : 1;
  return sum_items<typename Collect::Result>(
      "latkit::reduce::terms", exec, share.sites / run_sites,
      CollectTerms<Terms, Collect>{terms, collect, run_sites});
}

template <bool IsComplex>
auto narrow_unless(Kokkos::complex<double> const& number) {
  if constexpr (IsComplex) {
    return number;
  } else {
    return number.real();
  }
}

// All that follows is collective, and blocks.

template <ExecutionSpace Exec, class Terms, class Measure>
double largest_term(Exec const& exec, ReductionShare const& share, Terms const& terms,
                    Measure const& measure) {
  Largest largest = collect_terms(exec, share, terms, KeepLargest<Measure>{measure});
  share_largest(share.comm, std::span(&largest, 1));
  return largest.number();
}

template <ExecutionSpace Exec, FieldLike F, class Measure>
double largest_element(char const* name, Exec const& exec, F const& field, Measure const& measure) {
  Kokkos::Profiling::ScopedRegion const region(name);
  field.lattice().comm().check_call(name, [&] { return field_text(field); });
  return largest_term(exec, share_of(field),
                      ElementTerms<AccessorOf<F>>{field.accessor(), field.components()}, measure);
}

inline Kokkos::complex<double> total_of_ranks(Communicator const& comm,
                                              Kokkos::complex<double> const& mine) {
  std::array<double, 2> parts{mine.real(), mine.imag()};
  comm.all_reduce(std::span<double>(parts), MPI_SUM);
  return {parts[0], parts[1]};
}

template <ExecutionSpace Exec, class Terms>
Kokkos::complex<double> rounded_sum(Exec const& exec, ReductionShare const& share,
                                    Terms const& terms) {
  return total_of_ranks(share.comm, collect_terms(exec, share, terms, AddRounded()));
}

template <ExecutionSpace Exec, Accessor A, Accessor B>
Kokkos::complex<double> rounded_inner_product(Exec const& exec, ReductionShare const& share,
                                              A const& a, B const& b, int components) {
  // With ghosts, finding each site would take far longer than its products.
  if constexpr (CpuForms<Exec> && ProductTerms<A, B>::takes_runs &&
                !(is_unmapped<A> && is_unmapped<B>)) {
    if (!a.map.is_identity() || !b.map.is_identity())
      return rounded_sum(exec, share, ProductTerms<A, B>{a, b, components});
  }
  return total_of_ranks(share.comm, local_inner_product(exec, a, b, share.sites, components));
}

template <ExecutionSpace Exec, class Terms>
Kokkos::complex<double> reproducible_sum(Exec const& exec, ReductionShare const& share,
                                         Terms const& terms) {
  double const largest = largest_term(exec, share, terms, LargerPart());
  auto const add = AddAsDigits<Terms::parts>::up_to(largest);
  auto sums = add.has_work() ? collect_terms(exec, share, terms, add) : DigitSums<Terms::parts>();
  share_digits(share.comm, std::span(&sums, 1));
  return total_of_digits(sums, largest);
}

}  // namespace latkit::detail
