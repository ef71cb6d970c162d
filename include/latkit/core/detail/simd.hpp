// The one SIMD type: a pack of numbers in the compiler's vector types, or in scalars on a device.
#pragma once

#include <latkit/core/detail/simd_registers.hpp>
#include <latkit/core/detail/streaming.hpp>
#include <limits>
#include <utility>

namespace latkit::detail::simd {

/// The lanes of a register of `Bytes`, or 1 where there is no such register.
template <class T, int Bytes = register_bytes>
inline constexpr int width_of = Bytes > 0 ? Bytes / int{sizeof(T)} : 1;

/// `Lanes` numbers, in registers of `Width` lanes each. Integers wrap. Where the lanes hold complex
/// numbers, each real part is followed by its imaginary part.
template <class T, int Lanes, int Width = (Lanes < width_of<T> ? Lanes : width_of<T>),
          class Registers = std::make_integer_sequence<int, Lanes / Width>,
          class RegisterLanes = std::make_integer_sequence<int, Width>>
struct Pack;

// `R...` counts the registers and `L...` the lanes of one, so no loop needs unrolling. Results name
// their type, since nvcc drops bare braces around a dependent value.
template <class T, int Lanes, int Width, int... R, int... L>
struct Pack<T, Lanes, Width, std::integer_sequence<int, R...>, std::integer_sequence<int, L...>> {
  static_assert(Lanes % Width == 0);
  using Element = T;
  using Part = Register<T, Width>;
  using Wrapping =
      Register<std::conditional_t<std::same_as<T, std::int32_t>, std::uint32_t, T>, Width>;
  static constexpr int lanes = Lanes;
  static constexpr int width = Width;

  Part part[Lanes / Width];

  /// `value(i)` in lane i. The calls are made in order.
  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION static Pack each(Value const& value) {
    return Pack{{each_in_part(value, R * Width)...}};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Pack all(T value) {
    Part const filled{(void(L), value)...};
    return Pack{{(void(R), filled)...}};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Pack load(T const* from) {
    return Pack{{reinterpret_cast<Memory const*>(from)[R].value...}};
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(T* to) const {
    ((reinterpret_cast<Memory*>(to)[R].value = part[R]), ...);
  }
  KOKKOS_FORCEINLINE_FUNCTION T operator[](int lane) const {
    if constexpr (Width == 1) {
      return part[lane];
    } else {
      return part[lane / Width][lane % Width];
    }
  }

  // The second operand is a pack too, or one number for all lanes. `x` and `y` are registers.
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define LATKIT_PACK_OPERATION(name, result)                                    \
  KOKKOS_FORCEINLINE_FUNCTION friend Pack name(Pack const& a, Pack const& b) { \
    Pack c;                                                                    \
    Part x;                                                                    \
    Part y;                                                                    \
    ((x = a.part[R], y = b.part[R], c.part[R] = Part(result)), ...);           \
    return c;                                                                  \
  }                                                                            \
  KOKKOS_FORCEINLINE_FUNCTION friend Pack name(Pack const& a, T b) { return name(a, all(b)); }
  // NOLINTEND(bugprone-macro-parentheses)
  LATKIT_PACK_OPERATION(operator+, Wrapping(x) + Wrapping(y))
  LATKIT_PACK_OPERATION(operator-, Wrapping(x) - Wrapping(y))
  LATKIT_PACK_OPERATION(operator*, Wrapping(x) * Wrapping(y))
  LATKIT_PACK_OPERATION(operator/, divide(x, y))
  LATKIT_PACK_OPERATION(operator&, (x & y))
  LATKIT_PACK_OPERATION(operator|, x | y)
  LATKIT_PACK_OPERATION(operator^, x ^ y)
  LATKIT_PACK_OPERATION(operator<<, Wrapping(x) << Wrapping(y))
  LATKIT_PACK_OPERATION(operator>>, x >> y)
  LATKIT_PACK_OPERATION(shift_unsigned, Wrapping(x) >> Wrapping(y))
  LATKIT_PACK_OPERATION(least, x < y ? x : y)
  LATKIT_PACK_OPERATION(greatest, x < y ? y : x)
  // Comparisons of integers give all ones or zero.
  LATKIT_PACK_OPERATION(exceeds, x > y ? ~Part{} : Part{})
  LATKIT_PACK_OPERATION(equals, x == y ? ~Part{} : Part{})
#undef LATKIT_PACK_OPERATION

  /// Rounds in each lane as `multiply_add` does.
  KOKKOS_FORCEINLINE_FUNCTION void add_product(Pack const& a, Pack const& b) {
    ((part[R] = multiply_add(a.part[R], b.part[R], part[R])), ...);
  }
  /// The same values, in registers, and opaque to the compiler: it can neither fuse the operation
  /// that gave them with the next one, nor load them again for each use.
  KOKKOS_FORCEINLINE_FUNCTION Pack held() const {
    if constexpr (Width > width_of<T, widest_register_bytes>) {
      return *this;  // the processor has no such register
    } else {
      return Pack{{rounded(part[R])...}};
    }
  }
  /// `set` where this lane is negative, and otherwise `clear`.
  KOKKOS_FORCEINLINE_FUNCTION Pack select(Pack const& set, Pack const& clear) const {
    return Pack{{(part[R] < 0 ? set.part[R] : clear.part[R])...}};
  }

  /// The same bits, as numbers of another type of the same size.
  template <class U>
  KOKKOS_FORCEINLINE_FUNCTION Pack<U, Lanes, Width> as() const {
    if constexpr (Width == 1) {
      return Pack<U, Lanes, Width>{{Kokkos::bit_cast<U>(part[R])...}};
    } else {
      return Pack<U, Lanes, Width>{{Register<U, Width>(part[R])...}};
    }
  }
  /// `static_cast` in each lane.
  template <class U>
  KOKKOS_FORCEINLINE_FUNCTION Pack<U, Lanes, Width> to() const {
    return Pack<U, Lanes, Width>{{convert<Register<U, Width>>(part[R])...}};
  }

  // Complex numbers.

  /// The number at `from`, in every pair of lanes.
  KOKKOS_FORCEINLINE_FUNCTION static Pack pairs(T const* from) {
    return Pack{{pair_in_part(from + R * Width % 2)...}};
  }
  /// Loads numbers, with part `Which` of each (0 for the real one) in both of its lanes.
  template <int Which>
  KOKKOS_FORCEINLINE_FUNCTION static Pack load_twice(T const* from) {
#ifdef LATKIT_SIMD_AVX2
    // These are only loads. GCC's choice, a shuffle, takes a port from the multiplications.
    if constexpr (std::same_as<T, float> && Lanes == Width &&
                  sizeof(Part) <= widest_register_bytes) {
      Part twice;
      auto const& memory = *reinterpret_cast<Memory const*>(from);
      if constexpr (Which == 0) asm("vmovsldup %1, %0" : "=v"(twice) : "m"(memory));
      if constexpr (Which == 1) asm("vmovshdup %1, %0" : "=v"(twice) : "m"(memory));
      return Pack{{twice}};
    }
#endif
    return load(from).template permuted<~1, Which>();
  }
  /// Exchanges real and imaginary parts.
  KOKKOS_FORCEINLINE_FUNCTION Pack swapped() const { return permuted<~0, 1>(); }
  KOKKOS_FORCEINLINE_FUNCTION Pack conjugate() const {
    if constexpr (Width == 1) {
      return Pack{{(R % 2 == 0 ? part[R] : -part[R])...}};
    } else {
      using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
      Register<Bits, Width> const signs{L % 2 * std::numeric_limits<Bits>::min()...};
      return Pack{{Part(Register<Bits, Width>(part[R]) ^ signs)...}};
    }
  }
  /// The first `Count` lanes of this pack, and the others of `rest`.
  template <int Count>
  KOKKOS_FORCEINLINE_FUNCTION Pack blend(Pack const& rest) const {
    return Pack{{blend_parts<Count - R * Width>(part[R], rest.part[R])...}};
  }

 private:
  struct Scalar {
    T value;
  };
  /// A device would load an unaligned scalar byte by byte.
  using Memory = std::conditional_t<Width == 1, Scalar, Unaligned<Part>>;

  /// Lane i takes lane `(i & Keep) ^ Flip`, which is in the same pair.
  template <int Keep, int Flip>
  KOKKOS_FORCEINLINE_FUNCTION Pack permuted() const {
    if constexpr (Width == 1) {
      return Pack{{part[(R & Keep) ^ Flip]...}};
    } else {
      return Pack{{permute_part<Keep, Flip>(part[R])...}};
    }
  }
  template <int Keep, int Flip>
  KOKKOS_FORCEINLINE_FUNCTION static Part permute_part(Part a) {
    return shuffle<((L & Keep) ^ Flip)...>(a, a);
  }

#ifdef __NVCC__
#pragma nv_exec_check_disable  // host code passes host lambdas
#endif
  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION static Part each_in_part(Value const& value, int first) {
    return Part{static_cast<T>(value(first + L))...};
  }

  KOKKOS_FORCEINLINE_FUNCTION static Part pair_in_part(T const* from) {
    // GCC finds the single load for a pair of floats only as a double, and for doubles not at all.
    if constexpr (sizeof(T) == 4 && Width > 2) {
      return Part(Pack<double, Width / 2, Width / 2>::all(load_unaligned<double>(from)).part[0]);
#ifdef LATKIT_SIMD_AVX2
    } else if constexpr (Width > 2 && sizeof(Part) <= widest_register_bytes) {
      Part pair;
      auto const& memory = *reinterpret_cast<Unaligned<Register<T, 2>> const*>(from);
      if constexpr (Width == 4) asm("vbroadcastf128 %1, %0" : "=x"(pair) : "m"(memory));
      if constexpr (Width == 8) asm("vbroadcastf32x4 %1, %0" : "=v"(pair) : "m"(memory));
      return pair;
#endif
    } else {
      return Part{from[L % 2]...};
    }
  }

  template <int Count>
  KOKKOS_FORCEINLINE_FUNCTION static Part blend_parts(Part a, Part b) {
    if constexpr (Count <= 0 || Count >= Width) {
      return Count > 0 ? a : b;
#ifdef LATKIT_SIMD_AVX2
    } else if constexpr (sizeof(Part) == 32) {  // GCC's choice, vperm2f128, is slower
      using Floats = Register<float, 8>;
      constexpr int from_b = 0xFF << Count * 8 / Width & 0xFF;
      return Part(__builtin_ia32_blendps256(Floats(a), Floats(b), from_b));
#endif
    } else {
      return shuffle<(L < Count ? L : L + Width)...>(a, b);
    }
  }

  template <class To>
  KOKKOS_FORCEINLINE_FUNCTION static To convert(Part a) {
    if constexpr (Width == 1) {
      return static_cast<To>(a);
    } else {
      return __builtin_convertvector(a, To);
    }
  }
};

/// One register of reals, or 16 bytes of scalars, so that it holds whole complex numbers.
template <std::floating_point Real, int Bytes = register_bytes>
using RealPack = Pack<Real, (Bytes > 0 ? Bytes : 16) / int{sizeof(Real)}, width_of<Real, Bytes>>;

/// For long rows, where the rate of multiplications counts.
template <std::floating_point Real>
using WidestPack = RealPack<Real, widest_register_bytes>;

template <int Lanes>
using Ints = Pack<std::int32_t, Lanes>;

template <class P>
concept IntLanes = std::same_as<typename P::Element, std::int32_t>;

/// Calls `body(i)` for each i below a constant. In a function that is flattened, arrays of packs
/// then stay in registers at any level of optimisation.
template <int Count, class Body>
[[gnu::always_inline]] inline void unrolled(Body const& body) {
  [&]<int... I>(std::integer_sequence<int, I...>)
      __attribute__((always_inline)) { (body(I), ...); }(std::make_integer_sequence<int, Count>());
}

}  // namespace latkit::detail::simd
