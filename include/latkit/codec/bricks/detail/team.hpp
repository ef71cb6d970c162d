// Who works on a brick: one CPU thread with vector lanes, or a Kokkos team with a thread for each
// lane. All threads of a team take the same branches, and every loop ends in a barrier.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/codec/bricks/detail/lanes.hpp>
#include <latkit/core/coordinates.hpp>

#if defined(__GNUC__) && !defined(__CUDACC__) && !defined(__clang__)
#define LATKIT_INDEPENDENT _Pragma("GCC ivdep")
#else
#define LATKIT_INDEPENDENT
#endif

// A device compiler would inline a whole codec into one kernel, and take very long over it.
#ifdef LATKIT_DEVICE_PASS
#define LATKIT_STAGE __attribute__((noinline)) KOKKOS_FUNCTION
#define LATKIT_FLAT_STAGE LATKIT_STAGE
#else
// At -O2, GCC would not vectorise the stages' loops over samples.
#if __GNUC__ >= 12 && defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__CUDACC__)
#define LATKIT_STAGE __attribute__((optimize("O3"))) KOKKOS_FUNCTION
#else
#define LATKIT_STAGE KOKKOS_FUNCTION
#endif
#define LATKIT_FLAT_STAGE __attribute__((flatten)) LATKIT_STAGE
#endif

namespace latkit::detail::bricks {

/// A stream has a power of two of interleaved entropy coders, its lanes, within these limits.
inline constexpr int fewest_lanes = 8;
inline constexpr int most_lanes = 32;

class Solo {
 public:
  KOKKOS_FUNCTION static bool leads() { return true; }
  KOKKOS_FUNCTION static void sync() {}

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

  /// `body(wave, cell)` for whole vectors of cells; `count` is a multiple of 8.
  template <class Body>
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

  /// `body(wave)`, with 8, 16 or 32 lanes. The coders are bound by latency, so the widest registers
  /// would gain nothing.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void in_lanes(int lanes, Body const& body) {
    if (lanes == 16) {
      body(VectorWave<simd::Ints<16>>());
    } else if (lanes == 8) {
      body(VectorWave<simd::Ints<8>>());
    } else {
      body(VectorWave<simd::Ints<32>>());
    }
  }
};

/// It has at least as many threads as lanes; those beyond repeat a lane, and store nothing.
template <class Member>
class Crew {
 public:
  static constexpr std::size_t scratch_bytes = 2 * most_lanes * sizeof(int32_t);

  KOKKOS_FUNCTION explicit Crew(Member const& member)
      : member_(&member),
        votes_(
            static_cast<int32_t*>(member.team_scratch(0).get_shmem(std::size_t{scratch_bytes}))) {}

  KOKKOS_FUNCTION bool leads() const { return member_->team_rank() == 0; }
  KOKKOS_FUNCTION void sync() const { member_->team_barrier(); }

  template <class Body>
  KOKKOS_FUNCTION void each(int count, Body const& body) const {
    // Threads may still be reading what this loop overwrites.
    sync();
    for (int i = member_->team_rank(); i < count; i += member_->team_size()) body(i);
    sync();
  }

  template <class Body>
  KOKKOS_FUNCTION void each(Coord<3> const& size, Body const& body) const {
    each(size[0] * size[1] * size[2],
         [&](int i) { body(i % size[0], i / size[0] % size[1], i / size[0] / size[1]); });
  }

  template <class Body>
  KOKKOS_FUNCTION void each_vector(int count, Body const& body) const {
    each(count, [&](int cell) { body(VectorWave<simd::Ints<1>>(), cell); });
  }

  template <std::integral T, class Term>
  KOKKOS_FUNCTION T sum(int count, Term const& term) const {
    T total = 0;
    each(count, [&](int i) { total += term(i); });
    member_->team_reduce(Kokkos::Sum<T>(total));
    return total;
  }

  template <std::integral T, class Term>
  KOKKOS_FUNCTION T largest(int count, Term const& term) const {
    T most = Kokkos::reduction_identity<T>::max();
    each(count, [&](int i) { most = Kokkos::max<T>(most, term(i)); });
    member_->team_reduce(Kokkos::Max<T>(most));
    return most;
  }

  class Wave {
   public:
    using Ints = simd::Ints<1>;

    KOKKOS_FUNCTION Wave(Crew const& crew, int lanes)
        : crew_(&crew),
          lanes_(lanes),
          lane_(crew.member_->team_rank() % lanes),
          stores_(crew.member_->team_rank() < lanes) {}

    KOKKOS_FUNCTION int lanes() const { return lanes_; }
    KOKKOS_FUNCTION Ints load(int32_t const* from) const { return Ints::load(from + lane_); }
    KOKKOS_FUNCTION void store(int32_t* to, Ints const& value) const {
      if (stores_) value.store(to + lane_);
    }
    KOKKOS_FUNCTION bool any(Ints const& set) const { return vote(set).total > 0; }
    KOKKOS_FUNCTION Ints take_words(Ints const& set, uint8_t const*& at) const {
      Count const count = vote(set);
      auto const word = simd::load_unaligned<std::uint16_t>(at + 2 * count.before);
      at += 2 * count.total;
      return Ints::all(word);
    }
    KOKKOS_FUNCTION void put_words(Ints const& set, Ints const& words, uint8_t*& at) const {
      Count const count = vote(set);
      at -= 2 * count.total;
      if (stores_ && set[0] < 0) {
        simd::store_unaligned(at + 2 * count.before, static_cast<std::uint16_t>(words[0]));
      }
    }
    KOKKOS_FUNCTION void sync() const { crew_->sync(); }

   private:
    struct Count {
      int before = 0;
      int total = 0;
    };

    /// Two arrays take turns, so that one barrier is enough.
    KOKKOS_FUNCTION Count vote(Ints const& set) const {
      turn_ = most_lanes - turn_;
      int32_t* const votes = crew_->votes_ + turn_;
      if (stores_) votes[lane_] = set[0] < 0 ? 1 : 0;
      sync();
      Count count;
      for (int lane = 0; lane < lanes_; ++lane) {
        if (lane == lane_) count.before = count.total;
        count.total += votes[lane];
      }
      return count;
    }

    Crew const* crew_;
    int lanes_;
    int lane_;
    bool stores_;
    mutable int turn_ = 0;
  };

  template <class Body>
  KOKKOS_FUNCTION void in_lanes(int lanes, Body const& body) const {
    sync();
    body(Wave(*this, lanes));
    sync();
  }

 private:
  Member const* member_;
  int32_t* votes_;
};

template <class T>
concept Team = requires(T const& team) {
  { team.leads() } -> std::same_as<bool>;
  team.sync();
};

template <class W>
concept Wave = simd::IntLanes<typename W::Ints>;

}  // namespace latkit::detail::bricks
