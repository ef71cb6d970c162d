// Real or complex numbers whose parts are scalars or SIMD packs, with one order of roundings.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail {

/// `Part` is a real number, or a pack with one number's part in each lane.
template <class Part, int Parts>
struct SplitNumber {
  Part part[Parts];

  /// Adds `a * b`.
  template <int FactorParts>
  KOKKOS_FORCEINLINE_FUNCTION void add_product(SplitNumber<Part, FactorParts> const& a,
                                               SplitNumber const& b) {
    fuse(part[0], a.part[0], b.part[0]);
    if constexpr (Parts == 2) fuse(part[1], a.part[0], b.part[1]);
    if constexpr (FactorParts == 2) {
      fuse(part[0], a.part[1], negative(b.part[1]));
      fuse(part[1], a.part[1], b.part[0]);
    }
  }

  template <int FactorParts>
  KOKKOS_FORCEINLINE_FUNCTION SplitNumber times(SplitNumber<Part, FactorParts> const& a) const {
    SplitNumber product{};
    product.add_product(a, *this);
    return product;
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(SplitNumber const& other) {
    part[0] = part[0] + other.part[0];
    if constexpr (Parts == 2) part[1] = part[1] + other.part[1];
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static void fuse(Part& sum, Part const& a, Part const& b) {
    if constexpr (std::floating_point<Part>) {
      sum = simd::multiply_add(a, b, sum);
    } else {
      sum.add_product(a, b);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Part negative(Part const& a) {
    if constexpr (std::floating_point<Part>) {
      return -a;
    } else {
      return Part{} - a;
    }
  }
};

/// What an element of type `T` is in kernels.
template <class T>
using NumberOf = SplitNumber<RealPartOf<T>, parts_of<T>>;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION NumberOf<T> load_number(T const& element) {
  if constexpr (is_complex<T>) {
    auto const parts = load_parts(element);
    return NumberOf<T>{{parts.at[0], parts.at[1]}};
  } else {
    return NumberOf<T>{{element}};
  }
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void store_number(T& element, NumberOf<T> const& number) {
  if constexpr (is_complex<T>) {
    store_parts(element, number.part[0], number.part[1]);
  } else {
    element = number.part[0];
  }
}

/// Assigns `number` to `element`, or adds it.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void update_number(T& element, NumberOf<T> number, bool accumulate) {
  if (accumulate) number.add(load_number(element));
  store_number(element, number);
}

}  // namespace latkit::detail
