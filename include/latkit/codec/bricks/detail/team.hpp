// Who works on a brick: a team. That is one CPU thread with vector lanes, or the threads of a GPU
// (crew.hpp). Outside the bodies of its calls, all threads of a team take the same branches.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/codec/bricks/detail/lanes.hpp>
#include <latkit/core/coordinates.hpp>

#if defined(__GNUC__) && !defined(__CUDACC__) && !defined(__clang__)
#define LATKIT_INDEPENDENT _Pragma("GCC ivdep")
#else
#define LATKIT_INDEPENDENT
#endif

// A stage is a function with loops over a brick. On a device a real call would put its arguments on
// the stack, which is slow memory, so a stage is inlined. An outlined one is not: that is for the
// coder's members, which find what they need in scratch memory, and take only numbers and pointers.
#ifdef LATKIT_DEVICE_PASS
#if defined(__CUDA_ARCH__) || (defined(__HIP_DEVICE_COMPILE__) && defined(__OPTIMIZE__))
#define LATKIT_STAGE KOKKOS_FORCEINLINE_FUNCTION
#else
#define LATKIT_STAGE KOKKOS_FUNCTION
#endif
#define LATKIT_FLAT_STAGE LATKIT_STAGE
#define LATKIT_OUTLINED_STAGE __attribute__((noinline)) KOKKOS_FUNCTION
#else
// At -O2, GCC would not vectorise the stages' loops over samples.
#if __GNUC__ >= 12 && defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__CUDACC__)
#define LATKIT_STAGE __attribute__((optimize("O3"))) KOKKOS_FUNCTION
#else
#define LATKIT_STAGE KOKKOS_FUNCTION
#endif
#define LATKIT_FLAT_STAGE __attribute__((flatten)) LATKIT_STAGE
#define LATKIT_OUTLINED_STAGE LATKIT_STAGE
#endif

namespace latkit::detail::bricks {

/// A stream has a power of two of interleaved entropy coders, its lanes, within these limits.
inline constexpr int fewest_lanes = 8;
inline constexpr int most_lanes = 32;

/// For each thread of a GPU, in a loop with a short body.
inline constexpr int loads_in_flight = 4;

/// `coord[axis]`. An index that is known only at run time would put a GPU's copy on the stack.
KOKKOS_FORCEINLINE_FUNCTION int along(Coord<3> const& coord, int axis) {
  return axis == 0 ? coord[0] : axis == 1 ? coord[1] : coord[2];
}

class Solo {
 public:
  KOKKOS_FUNCTION static bool leads() { return true; }
  KOKKOS_FUNCTION static void sync() {}

  /// For changes to what the team shares. One thread runs it, while no other reads.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void once(Body const& body) {
    body();
  }

  /// `shared = value`, once. Every thread has found the same value.
  template <class Shared>
  KOKKOS_FORCEINLINE_FUNCTION static void set(Shared& shared,
                                              std::type_identity_t<Shared> const& value) {
    shared = value;
  }

  /// The calls must not depend on each other.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each(int count, Body const body) {
    LATKIT_INDEPENDENT
    for (int i = 0; i < count; ++i) body(i);
  }

  /// `body(x, y, z)`.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each(Coord<3> const size, Body const body) {
    int const width = size[0];
    for (int z = 0; z < size[2]; ++z) {
      for (int y = 0; y < size[1]; ++y) {
        LATKIT_INDEPENDENT
        for (int x = 0; x < width; ++x) body(x, y, z);
      }
    }
  }

  /// `to[i] = value(i)`, as `each` would do it. A GPU's thread finds several values before it
  /// stores any, and so waits for its loads only once.
  template <class Element, class Value>
  KOKKOS_FORCEINLINE_FUNCTION static void assign(int count, Element* to, Value const value) {
    each(count, [=](int i) { to[i] = value(i); });
  }

  /// The same for `to(x, y, z) = value(x, y, z)`.
  template <class To, class Value>
  KOKKOS_FORCEINLINE_FUNCTION static void assign(Coord<3> const size, To const to,
                                                 Value const value) {
    each(size, [=](int x, int y, int z) { to(x, y, z) = value(x, y, z); });
  }

  /// `body(wave, cell)` for whole vectors of cells; `count` is a multiple of 8. The wave only
  /// loads and stores, and its lanes need not be neighbours. A GPU's thread takes `Cells` at a
  /// time.
  template <int Cells = loads_in_flight, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each_vector(int count, Body const body) {
    for (int cell = 0; cell < count; cell += 8) body(VectorWave<simd::Ints<8>>(), cell);
  }

  template <std::integral T, class Term>
  KOKKOS_FORCEINLINE_FUNCTION static T sum(int count, Term const term) {
    T total = 0;
    for (int i = 0; i < count; ++i) total += term(i);
    return total;
  }

  template <std::integral T, class Term>
  KOKKOS_FORCEINLINE_FUNCTION static T largest(int count, Term const term) {
    T most = Kokkos::reduction_identity<T>::max();
    for (int i = 0; i < count; ++i) {
      T const value = term(i);
      most = value > most ? value : most;
    }
    return most;
  }

  /// `use(i, sum of the terms before i, term(i))` for each i; returns the sum of all. A call of
  /// `use` must not change the other terms.
  template <class Term, class Use>
  KOKKOS_FORCEINLINE_FUNCTION static int64_t running_sum(int count, Term const term,
                                                         Use const use) {
    int64_t total = 0;
    for (int i = 0; i < count; ++i) {
      int64_t const value = term(i);
      use(i, total, value);
      total += value;
    }
    return total;
  }

  /// Lists each i for which `keep(i)`, in order, and returns how many. `kept` has room for all.
  template <class Keep>
  KOKKOS_FORCEINLINE_FUNCTION static int select(int count, Keep const keep, int32_t* kept) {
    int listed = 0;
    int first = 0;
    // Few are kept, so a vector loop marks a run of them as bits.
    for (constexpr int run = 32; first + run <= count; first += run) {
      uint32_t marks = 0;
      for (int i = 0; i < run; ++i) marks |= (keep(first + i) ? 1U : 0U) << i;
      for (; marks != 0; marks &= marks - 1, ++listed)
        kept[listed] = first + Kokkos::Experimental::countr_zero_builtin(marks);
    }
    for (int i = first; i < count; ++i) {
      kept[listed] = i;
      listed += keep(i) ? 1 : 0;
    }
    return listed;
  }

  /// As `each`, for calls that `add` to the same totals.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each_in_turn(int count, Body const body) {
    for (int i = 0; i < count; ++i) body(i);
  }

  template <std::integral T>
  KOKKOS_FORCEINLINE_FUNCTION static void add(T* total, T term) {
    *total += term;
  }

  /// `body(wave)`, with 8, 16 or 32 lanes. Only so many threads run it, so it must not use the
  /// team. All get what it returns, which is the same in every lane; they do not see what it
  /// assigns to a thread's own variables.
  ///
  /// The coders are bound by latency, so the widest registers would gain nothing.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static auto in_lanes(int lanes, Body const& body) {
    if (lanes == 16) return body(VectorWave<simd::Ints<16>>());
    if (lanes == 8) return body(VectorWave<simd::Ints<8>>());
    return body(VectorWave<simd::Ints<32>>());
  }
};

template <class T>
concept Team = requires(T const& team) {
  { team.leads() } -> std::same_as<bool>;
  team.sync();
};

template <class W>
concept Wave = simd::IntLanes<typename W::Ints>;

}  // namespace latkit::detail::bricks
