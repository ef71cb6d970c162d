// Built for several instruction sets: packs, and the kernels on them, must equal plain loops. The
// numbers are small integers, so that every sum is exact.
#include <complex>
#include <cstdio>
#include <latkit/codec/bricks/detail/lanes.hpp>
#include <latkit/eigen/detail/host_products.hpp>
#include <latkit/gauge/detail/matrix_row.hpp>
#include <limits>
#include <random>
#include <vector>

namespace pack_checks {

namespace simd = latkit::detail::simd;
namespace host = latkit::detail::host;
namespace bricks = latkit::detail::bricks;

template <class Real>
std::vector<std::complex<Real>> small_numbers(int count) {
  std::mt19937 bits(1);
  auto const next = [&] { return static_cast<Real>(bits() % 15) - 7; };
  std::vector<std::complex<Real>> numbers(count);
  for (auto& z : numbers) z = {next(), next()};
  return numbers;
}

template <class P>
bool products_hold(int vectors) {
  using Real = typename P::Element;
  constexpr int basis = 7;
  constexpr int length = 811;
  auto const b = small_numbers<Real>(basis * length);
  host::Rows<Real const> const rows{reinterpret_cast<Real const*>(b.data()), 2 * length};
  std::vector<host::Sum> sums(basis * vectors);
  std::vector<std::complex<Real>> y(vectors * length);
  host::add_inner_products<Real, P>({sums.data(), basis}, rows, basis, rows, vectors, 2 * length);
  host::combine<Real, P>(
      {reinterpret_cast<Real*>(y.data()), 2 * length}, vectors, rows, basis, 2 * length,
      [&](int i, int r) { return b[i + basis * r]; }, false);
  for (int n = 0; n < basis * vectors; ++n) {
    for (int k = 0; k < length; ++k) {
      auto const term = std::conj(b[n % basis * length + k]) * b[n / basis * length + k];
      sums[n] -= host::Sum(term.real(), term.imag());
      y[n / basis * length + k] -= b[n] * b[n % basis * length + k];
    }
  }
  return sums == decltype(sums)(sums.size()) && y == decltype(y)(y.size());
}

/// The product of two N x N matrices, or of their adjoints.
template <class Real, int N, bool Adjoint>
bool matrix_product_holds() {
  using Row = latkit::detail::MatrixRow<Real, N>;
  auto const numbers = small_numbers<Real>(2 * N * N);
  auto const* const a = reinterpret_cast<Real const*>(numbers.data());
  Real const* const b = a + 2 * N * N;
  auto const entry = [&](int matrix, int i, int j) {
    return Adjoint ? std::conj(numbers[(matrix * N + j) * N + i])
                   : numbers[(matrix * N + i) * N + j];
  };
  Row rows[N];
  for (int i = 0; i < N; ++i) {
    rows[i] = Adjoint ? Row::load_adjoint(b + 2 * i) : Row::load(b + 2 * N * i);
  }
  bool good = true;
  for (int i = 0; i < N; ++i) {
    std::complex<Real> result[N + 1];
    result[N] = 99;
    Row::template combine<Adjoint>(a + (Adjoint ? 2 : 2 * N) * i, rows)
        .store(reinterpret_cast<Real*>(result));
    for (int j = 0; j < N; ++j) {
      for (int k = 0; k < N; ++k) result[j] -= entry(0, i, k) * entry(1, k, j);
      good &= result[j] == Real{0};
    }
    good &= result[N] == Real{99};
  }
  return good;
}

template <class Real, int... N>
bool matrix_products_hold() {
  return ((matrix_product_holds<Real, N, false>() && matrix_product_holds<Real, N, true>()) && ...);
}

/// Only a fused operation leaves the square of `tiny`.
template <class P>
bool is_fused_like_a_scalar() {
  using Real = typename P::Element;
  Real const volatile tiny = std::numeric_limits<Real>::epsilon();
  P sum = P::all(-1);
  sum.add_product(P::all(1 + tiny), P::all(1 - tiny));
  return sum[P::lanes - 1] == simd::multiply_add<Real>(1 + tiny, 1 - tiny, -1);
}

template <class V>
bool integers_hold() {
  std::mt19937 bits(2);
  bool good = true;
  for (int round = 0; round < 10000; ++round) {
    V const divisor = V::each([&](int) { return 1 + bits() % 4096; });
    V const any_bits = V::each([&](int) { return bits(); });
    V const whole = V::each([&](int) { return bits() % (1 << 20); });
    // The remainders at which an estimate is most likely off.
    V const dividend = whole * divisor + (any_bits >> 31 & (divisor - 1));
    V const result = bricks::quotient(dividend, divisor);
    V const high = bricks::multiply_high(any_bits, 0x33333334);
    V const shifted = shift_unsigned(any_bits, divisor & 31);
    V const chosen = any_bits.select(least(whole, divisor), greatest(whole, divisor));
    for (int i = 0; i < V::lanes; ++i) {
      auto const value = static_cast<std::uint32_t>(any_bits[i]);
      good &= result[i] == whole[i];
      good &= high[i] == static_cast<int>(std::uint64_t{value} * 0x33333334 >> 32);
      good &= static_cast<std::uint32_t>(shifted[i]) == value >> divisor[i] % 32;
      good &= chosen[i] == ((any_bits[i] < 0) == (whole[i] < divisor[i]) ? whole[i] : divisor[i]);
    }
  }
  return good;
}

/// Also in registers of 64 bytes, which the compiler splits where the processor has none.
template <class Real>
bool reals_hold() {
  using Widest = simd::WidestPack<Real>;
  constexpr int line = 64 / sizeof(Real);
  using Line = simd::Pack<Real, line, simd::register_bytes == 0 ? 1 : line>;
  return products_hold<Widest>(1) && products_hold<Widest>(7) && products_hold<Line>(1) &&
         products_hold<Line>(7) && matrix_products_hold<Real, 1, 2, 3, 5>() &&
         is_fused_like_a_scalar<simd::RealPack<Real>>() && is_fused_like_a_scalar<Widest>();
}

}  // namespace pack_checks

int main() {
  using namespace pack_checks;
  bool const floats = reals_hold<float>();
  bool const doubles = reals_hold<double>();
  bool const integers = integers_hold<simd::Ints<8>>() && integers_hold<simd::Ints<32>>();
  std::printf("%s, up to %d floats: floats %s, doubles %s, integers %s\n", simd::name,
              simd::WidestPack<float>::lanes, floats ? "ok" : "WRONG", doubles ? "ok" : "WRONG",
              integers ? "ok" : "WRONG");
  return floats && doubles && integers ? 0 : 1;
}
