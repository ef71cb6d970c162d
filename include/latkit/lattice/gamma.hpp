// Matrices that act on a spinor's four spins, and the gamma matrices of each basis.
#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <latkit/core/error.hpp>
#include <latkit/lattice/conventions.hpp>
#include <latkit/lattice/detail/spin_kernels.hpp>
#include <string_view>

namespace latkit {

/// Any 4 by 4 complex matrix on spins. Its arithmetic is local, and throws nothing.
struct SpinMatrix {
  /// By row, then column; zero by default.
  std::array<std::array<std::complex<double>, 4>, 4> entries = {};

  friend bool operator==(SpinMatrix const& a, SpinMatrix const& b) = default;

  friend SpinMatrix operator+(SpinMatrix a, SpinMatrix const& b) {
    for (int n = 0; n < 16; ++n) a.entries[n / 4][n % 4] += b.entries[n / 4][n % 4];
    return a;
  }
  friend SpinMatrix operator*(std::complex<double> const& factor, SpinMatrix a) {
    for (int n = 0; n < 16; ++n) a.entries[n / 4][n % 4] *= factor;
    return a;
  }
  friend SpinMatrix operator-(SpinMatrix const& a, SpinMatrix const& b) { return a + -1.0 * b; }
  friend SpinMatrix operator*(SpinMatrix const& a, SpinMatrix const& b) {
    SpinMatrix product;
    for (int n = 0; n < 16; ++n) {
      for (int k = 0; k < 4; ++k) {
        product.entries[n / 4][n % 4] += a.entries[n / 4][k] * b.entries[k][n % 4];
      }
    }
    return product;
  }
};

namespace detail {

/// What `gamma_matrix` takes, in the order of `degrand_rossi_gamma`.
inline constexpr std::string_view gamma_letters = "1xyzt5";

inline SpinMatrix degrand_rossi_gamma(std::size_t letter) {
  // Each row has one entry: its column, and its power of i.
  constexpr int columns[6][4] = {{0, 1, 2, 3}, {3, 2, 1, 0}, {3, 2, 1, 0},
                                 {2, 3, 0, 1}, {2, 3, 0, 1}, {0, 1, 2, 3}};
  constexpr int powers[6][4] = {{0, 0, 0, 0}, {1, 1, 3, 3}, {2, 0, 0, 2},
                                {1, 3, 3, 1}, {0, 0, 0, 0}, {0, 0, 2, 2}};
  constexpr std::complex<double> powers_of_i[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  SpinMatrix matrix;
  for (int row = 0; row < 4; ++row) {
    matrix.entries[row][columns[letter][row]] = powers_of_i[powers[letter][row]];
  }
  return matrix;
}

/// A product of gamma matrices in another basis. Its parts are whole numbers in each.
inline SpinMatrix rotated_gamma(SpinMatrix const& matrix, GammaBasis basis) {
  SpinRotation const rotation(basis, GammaBasis::degrand_rossi);
  SpinMatrix forward;
  SpinMatrix backward;
  for (int row = 0; row < 4; ++row) {
    for (int term = 0; term < rotation.terms; ++term) {
      int const column = rotation.columns[row][term];
      forward.entries[row][column] = backward.entries[column][row] = rotation.factors[row][term];
    }
  }
  SpinMatrix result = forward * matrix * backward;
  for (auto& row : result.entries) {
    for (auto& entry : row) entry = {std::round(entry.real()), std::round(entry.imag())};
  }
  return result;
}

}  // namespace detail

/// A product of Euclidean gamma matrices. Local. Throws for a name that is empty, or has another
/// letter than those below.
/// @param name The factors from left to right, in either case: x, y, z and t, 5 for their product,
///   and 1 for the unit matrix. So "t5" is gamma_t gamma_5.
/// @param basis That of the spinors on which it will act.
inline SpinMatrix gamma_matrix(std::string_view name,
                               GammaBasis basis = GammaBasis::degrand_rossi) {
  if (name.empty() || name.find_first_not_of("1xyztXYZT5") != std::string_view::npos) {
    detail::fail_usage("\"", name, "\" names no gamma matrix; use the letters x, y, z, t, 5 and 1");
  }
  constexpr char lower_case_bit = 0x20;  // digits have it already
  SpinMatrix product = detail::degrand_rossi_gamma(0);
  for (char const letter : name) {
    auto const number = detail::gamma_letters.find(static_cast<char>(letter | lower_case_bit));
    product = product * detail::degrand_rossi_gamma(number);
  }
  return detail::rotated_gamma(product, basis);
}

}  // namespace latkit
