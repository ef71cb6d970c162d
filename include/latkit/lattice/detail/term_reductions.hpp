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
#include <limits>

namespace latkit::detail {

/// The largest of some doubles, as an integer in the same order, in which NaN comes last. Kokkos
/// joins two of these by `+=`.
struct Largest {
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

  std::uint64_t key = 0;

  KOKKOS_FORCEINLINE_FUNCTION static Largest of(double number) {
    constexpr std::uint64_t infinity = std::uint64_t{0x7FF} << 52;
    auto const bits = Kokkos::bit_cast<std::uint64_t>(number);
    if ((bits & ~sign_bit) > infinity) return {~std::uint64_t{0}};
    return {(bits & sign_bit) != 0 ? ~bits : bits | sign_bit};
  }

  double number() const {
    return Kokkos::bit_cast<double>((key & sign_bit) != 0 ? key ^ sign_bit : ~key);
  }

  KOKKOS_FORCEINLINE_FUNCTION Largest& operator+=(Largest const& other) {
    if (other.key > key) key = other.key;
    return *this;
  }
};

/// The real sum, and with two `Parts` the imaginary one, as integers. Each has its least digit
/// first, and a digit has room for the carries of 2^39 terms.
template <int Parts>
struct DigitSums {
  static constexpr int digit_bits = 24;
  static constexpr int digits = 4;
  static constexpr std::int64_t digit_mask = (1 << digit_bits) - 1;

  std::int64_t at[Parts][digits] = {};

  /// Adds a term below 2^48, cut off 48 bits after its point. No step rounds, so a fused
  /// multiply-add changes nothing.
  KOKKOS_FORCEINLINE_FUNCTION void add(int part, double term) {
    auto const whole = static_cast<std::int64_t>(term);
    auto const fraction = static_cast<std::int64_t>((term - static_cast<double>(whole)) * 0x1p48);
    at[part][0] += fraction & digit_mask;
    at[part][1] += fraction >> digit_bits;
    at[part][2] += whole & digit_mask;
    at[part][3] += whole >> digit_bits;
  }

  KOKKOS_FORCEINLINE_FUNCTION DigitSums& operator+=(DigitSums const& other) {
    for (int part = 0; part < Parts; ++part) {
      for (int digit = 0; digit < digits; ++digit) at[part][digit] += other.at[part][digit];
    }
    return *this;
  }
};

}  // namespace latkit::detail

/// @cond
template <>
struct Kokkos::reduction_identity<latkit::detail::Largest> {
  KOKKOS_FORCEINLINE_FUNCTION static latkit::detail::Largest sum() { return {}; }
};

template <int Parts>
struct Kokkos::reduction_identity<latkit::detail::DigitSums<Parts>> {
  KOKKOS_FORCEINLINE_FUNCTION static latkit::detail::DigitSums<Parts> sum() { return {}; }
};
/// @endcond

namespace latkit::detail {

/// Calls `take(real, imaginary)` for each element of a site.
template <Accessor A>
struct ElementTerms {
  static constexpr int parts = parts_of<ElementOf<A>>;

  A field;
  int components;

  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::int64_t site, Take const& take) const {
    SiteRef<A> const elements(field, site);
    for (int c = 0; c < components; ++c) {
      auto const element = widen(elements[c]);
      take(element.real(), element.imag());
    }
  }
};

/// The terms of conj(a) b. Each is one product, since compilers differ in how they round two.
template <Accessor A, Accessor B>
struct ProductTerms {
  static constexpr int parts = std::max(parts_of<ElementOf<A>>, parts_of<ElementOf<B>>);

  A a;
  B b;
  int components;

  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::int64_t site, Take const& take) const {
    SiteRef<A> const left(a, site);
    SiteRef<B> const right(b, site);
    for (int c = 0; c < components; ++c) {
      auto const x = widen(left[c]);
      auto const y = widen(right[c]);
      take(x.real() * y.real(), parts == 2 ? x.real() * y.imag() : 0.0);
      if (parts == 2) take(x.imag() * y.imag(), -x.imag() * y.real());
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

// The kernels, whose items are sites.

template <class Terms, class Measure>
struct FindLargestTerm {
  using Bounds = LightBounds;

  Terms terms;
  Measure measure;

  KOKKOS_FUNCTION void operator()(std::int64_t site, Largest& largest) const {
    terms(site, [&](double real, double imaginary) { largest += measure(real, imaginary); });
  }
};

template <class Terms>
struct AddTerms {
  using Bounds = LightBounds;

  Terms terms;

  KOKKOS_FUNCTION void operator()(std::int64_t site, Kokkos::complex<double>& total) const {
    terms(site, [&](double real, double imaginary) {
      total += Kokkos::complex<double>(real, imaginary);
    });
  }
};

template <class Terms>
struct AddTermsAsDigits {
  using Bounds = Kokkos::LaunchBounds<256, 2>;

  Terms terms;
  /// Two powers of two, whose product may be beyond the range of a double.
  double scale[2];

  KOKKOS_FUNCTION void operator()(std::int64_t site, DigitSums<Terms::parts>& sums) const {
    terms(site, [&](double real, double imaginary) {
      sums.add(0, real * scale[0] * scale[1]);
      if (Terms::parts == 2) sums.add(Terms::parts - 1, imaginary * scale[0] * scale[1]);
    });
  }
};

/// This rank's part in a reduction.
struct ReductionShare {
  Communicator comm;
  std::int64_t sites;
};

template <FieldLike F>
ReductionShare share_of(F const& field) {
  return {field.lattice().comm(), field.lattice().local_sites(field.parity()).size()};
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
  auto const mine = sum_items<Largest>("latkit::reduce::largest", exec, share.sites,
                                       FindLargestTerm<Terms, Measure>{terms, measure});
  // As signed numbers, since some MPI libraries compare unsigned ones as if they were.
  auto const key =
      share.comm.all_reduce(static_cast<std::int64_t>(mine.key ^ Largest::sign_bit), MPI_MAX);
  return Largest{static_cast<std::uint64_t>(key) ^ Largest::sign_bit}.number();
}

template <ExecutionSpace Exec, FieldLike F, class Measure>
double largest_element(char const* name, Exec const& exec, F const& field, Measure const& measure) {
  Kokkos::Profiling::ScopedRegion const region(name);
  field.lattice().comm().check_call(name, [&] { return field_text(field); });
  return largest_term(exec, share_of(field),
                      ElementTerms<AccessorOf<F>>{field.accessor(), field.components()}, measure);
}

template <ExecutionSpace Exec, class Terms>
Kokkos::complex<double> rounded_sum(Exec const& exec, ReductionShare const& share,
                                    Terms const& terms) {
  auto const mine = sum_items<Kokkos::complex<double>>("latkit::reduce::sum", exec, share.sites,
                                                       AddTerms<Terms>{terms});
  std::array<double, 2> parts{mine.real(), mine.imag()};
  share.comm.all_reduce(std::span<double>(parts), MPI_SUM);
  return {parts[0], parts[1]};
}

/// The sum of all ranks' digits, in units of the least one.
inline double total_of_digits(Communicator const& comm, std::int64_t const* mine) {
  using Sums = DigitSums<1>;
  std::array<std::int64_t, Sums::digits + 1> digits{};
  std::copy_n(mine, Sums::digits, digits.begin());
  // It leaves the sign to the last digit alone.
  auto const carry = [&] {
    for (int i = 0; i < Sums::digits; ++i) {
      digits[i + 1] += digits[i] >> Sums::digit_bits;
      digits[i] &= Sums::digit_mask;
    }
  };
  carry();
  comm.all_reduce(std::span<std::int64_t>(digits), MPI_SUM);
  carry();
  int const sign = digits.back() < 0 ? -1 : 1;
  for (std::int64_t& digit : digits) digit *= sign;
  carry();
  double total = 0;
  for (int i = 0; i <= Sums::digits; ++i)
    total += std::ldexp(static_cast<double>(digits[i]), i * Sums::digit_bits);
  return sign * total;
}

template <ExecutionSpace Exec, class Terms>
Kokkos::complex<double> reproducible_sum(Exec const& exec, ReductionShare const& share,
                                         Terms const& terms) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  double const largest = largest_term(exec, share, terms, LargerPart());
  if (!std::isfinite(largest)) return {nan, nan};
  if (largest == 0) return {};
  int const shift = 47 - std::ilogb(largest);
  auto const sums = sum_items<DigitSums<Terms::parts>>(
      "latkit::reduce::digits", exec, share.sites,
      AddTermsAsDigits<Terms>{terms,
                              {std::ldexp(1.0, shift / 2), std::ldexp(1.0, shift - shift / 2)}});
  std::array<double, 2> parts{};
  for (int part = 0; part < Terms::parts; ++part) {
    parts[part] = std::ldexp(total_of_digits(share.comm, sums.at[part]), -shift - 48);
  }
  return {parts[0], parts[1]};
}

}  // namespace latkit::detail
