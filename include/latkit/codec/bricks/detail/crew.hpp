// A GPU's threads at work on one brick. It has the calls of Solo, which describes them. All its
// threads make the same calls, and each call starts and ends with a barrier.
#pragma once

#include <latkit/codec/bricks/detail/gpu_threads.hpp>
#include <latkit/codec/bricks/detail/warp.hpp>
#include <latkit/core/detail/random.hpp>
#include <latkit/core/detail/teams.hpp>

namespace latkit::detail::bricks {

/// A thread's cells lie far apart, so that each is next to those of its neighbours.
template <int Cells>
class SpreadWave {
 public:
  using Ints = simd::Pack<int32_t, Cells, 1>;

  KOKKOS_FORCEINLINE_FUNCTION explicit SpreadWave(int distance) : distance_(distance) {}

  KOKKOS_FORCEINLINE_FUNCTION Ints load(int32_t const* from) const {
    return Ints::each([&](int i) { return from[i * distance_]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(int32_t* to, Ints const& value) const {
    LATKIT_UNROLL
    for (int i = 0; i < Ints::lanes; ++i) to[i * distance_] = value[i];
  }

 private:
  int distance_;
};

/// It lies in scratch memory, with all else that the threads share, and so holds nothing of any
/// one.
template <class Threads>
class Crew {
 public:
  /// Each thread calls it first. It makes one object in `scratch` for all, which holds a crew.
  template <class Shared, class... Arguments>
  LATKIT_STAGE static Shared& share(Shared* scratch, Arguments const&... arguments) {
    once([&] { new (scratch) Shared(arguments...); });
    return *scratch;
  }

  LATKIT_STAGE static bool leads() { return rank() == 0; }
  LATKIT_STAGE static void sync() { Threads::sync(); }

  template <class Body>
  LATKIT_STAGE static void once(Body const& body) {
    sync();
    if (leads()) body();
    sync();
  }

  template <class Shared>
  LATKIT_STAGE static void set(Shared& shared, std::type_identity_t<Shared> const& value) {
    once([&] { shared = value; });
  }

  template <class Body>
  LATKIT_STAGE void each(int count, Body const& body) const {
    // Threads may still be reading what this loop overwrites.
    sync();
    LATKIT_NO_UNROLL
    for (int i = rank(); i < count; i += size()) body(i);
    sync();
  }

  /// The threads form a box whose edges are powers of two, so that none of them divides.
  template <class Body>
  LATKIT_STAGE void each(Coord<3> const& extents, Body const& body) const {
    constexpr int most_x_bits = 5;
    int const x_bits = Kokkos::min(bits_for(extents[0]), int{most_x_bits});
    int const xy_bits = Kokkos::min(x_bits + bits_for(extents[1]), bits_for(size()));
    int const first_x = rank() & ((1 << x_bits) - 1);
    int const first_y = (rank() & ((1 << xy_bits) - 1)) >> x_bits;
    sync();
    LATKIT_NO_UNROLL
    for (int z = rank() >> xy_bits; z < extents[2]; z += size() >> xy_bits) {
      LATKIT_NO_UNROLL
      for (int y = first_y; y < extents[1]; y += 1 << (xy_bits - x_bits)) {
        LATKIT_NO_UNROLL
        for (int x = first_x; x < extents[0]; x += 1 << x_bits) body(x, y, z);
      }
    }
    sync();
  }

  template <class Element, class Value>
  LATKIT_STAGE void assign(int count, Element* to, Value const& value) const {
    int const distance = (count + loads_in_flight - 1) / loads_in_flight;
    each(distance, [&](int first) {
      in_turns(first, distance, count, value, [&](int i, auto found) { to[i] = found; });
    });
  }

  template <class To, class Value>
  LATKIT_STAGE void assign(Coord<3> const& extents, To const& to, Value const& value) const {
    int const distance = (extents[1] + loads_in_flight - 1) / loads_in_flight;
    each({extents[0], distance, extents[2]}, [&](int x, int first, int z) {
      in_turns(
          first, distance, extents[1], [&](int y) { return value(x, y, z); },
          [&](int y, auto found) { to(x, y, z) = found; });
    });
  }

  template <int Cells = loads_in_flight, class Body>
  LATKIT_STAGE void each_vector(int count, Body const& body) const {
    int const distance = count / Cells;
    each(distance, [&](int cell) { body(SpreadWave<Cells>(distance), cell); });
  }

  template <std::integral T, class Term>
  LATKIT_STAGE T sum(int count, Term const& term) const {
    T own = 0;
    gather(count, [&](int i) { own += term(i); });
    return static_cast<T>(join<false>(static_cast<int64_t>(own)));
  }

  template <std::integral T, class Term>
  LATKIT_STAGE T largest(int count, Term const& term) const {
    // With their top bit flipped, unsigned numbers are in the order of signed ones.
    constexpr uint64_t flip = std::is_signed_v<T> ? 0 : uint64_t{1} << 63;
    T own = Kokkos::reduction_identity<T>::max();
    gather(count, [&](int i) { own = Kokkos::max<T>(own, term(i)); });
    return static_cast<T>(join<true>(static_cast<int64_t>(own ^ flip)) ^ flip);
  }

  /// Each thread takes a run of terms, and evaluates them twice.
  template <class Term, class Use>
  LATKIT_STAGE int64_t running_sum(int count, Term const& term, Use const& use) const {
    int const share = (count + size() - 1) >> bits_for(size());
    int const first = rank() * share;
    int const end = Kokkos::min(first + share, count);
    int64_t own = 0;
    sync();
    for (int i = first; i < end; ++i) own += term(i);
    int64_t const total = join<false>(own);
    int64_t before = joined_before();
    LATKIT_NO_UNROLL
    for (int i = first; i < end; ++i) {
      int64_t const value = term(i);
      use(i, before, value);
      before += value;
    }
    sync();
    return total;
  }

  template <class Keep>
  LATKIT_STAGE int select(int count, Keep const& keep, int32_t* kept) const {
    return static_cast<int>(running_sum(count, keep, [=](int i, int64_t place, int64_t is_kept) {
      if (is_kept != 0) kept[place] = i;
    }));
  }

  template <class Body>
  LATKIT_STAGE void each_in_turn(int count, Body const& body) const {
    each(count, body);
  }

  template <std::integral T>
  LATKIT_STAGE static void add(T* total, T term) {
    Kokkos::atomic_add(total, term);
  }

  /// The other threads wait at the barrier.
  template <class Body>
  LATKIT_STAGE auto in_lanes(int lanes, Body const& body) const {
    WarpWave<Threads> const wave(rank(), lanes);
    using Result = decltype(body(wave));
    sync();
    if constexpr (std::is_void_v<Result>) {
      if (rank() < lanes) body(wave);
      sync();
    } else {
      static_assert(std::is_trivially_copyable_v<Result> && sizeof(Result) <= sizeof(result_));
      auto* const shared = reinterpret_cast<Result*>(result_);
      if (rank() < lanes) {
        Result const own = body(wave);
        if (leads()) new (static_cast<void*>(shared)) Result(own);
      }
      sync();
      return Result(*shared);
    }
  }

 private:
  /// Reductions join the threads' numbers in groups of so many, and then the groups.
  static constexpr int group_threads = 16;

  LATKIT_STAGE static int size() { return Threads::size(); }

  /// Only the first ranks run the lanes. Teams start theirs at different warps, so that those which
  /// share a multiprocessor do not all wait for the same scheduler.
  LATKIT_STAGE static int rank() {
    uint32_t const warps = Threads::team() * static_cast<uint32_t>(golden_increment >> 32) >> 29;
    return static_cast<int>(Threads::thread() + warps * Threads::warp_alignment) & (size() - 1);
  }

  /// `store(i, find(i))` for those of `first`, `first + distance` and so on that are below `end`.
  template <class Find, class Store>
  LATKIT_STAGE static void in_turns(int first, int distance, int end, Find const& find,
                                    Store const& store) {
    decltype(find(first)) found[loads_in_flight];
    // Beyond the end it finds its first again: a branch would keep the loads apart.
    LATKIT_UNROLL
    for (int turn = 0; turn < loads_in_flight; ++turn) {
      int const i = first + turn * distance;
      found[turn] = find(i < end ? i : first);
    }
    LATKIT_UNROLL
    for (int turn = 0; turn < loads_in_flight; ++turn) {
      if (int const i = first + turn * distance; i < end) store(i, found[turn]);
    }
  }

  /// The least power of two that is at least `count` has this exponent.
  LATKIT_STAGE static int bits_for(int count) {
    return Kokkos::Experimental::bit_width_builtin(
        static_cast<uint32_t>(Kokkos::max(count, 1) - 1));
  }

  /// A loop that only reads, so the loads of several turns can be in flight at once.
  template <class Body>
  LATKIT_STAGE void gather(int count, Body const& body) const {
    sync();
    int i = rank();
    LATKIT_NO_UNROLL
    for (; i + (loads_in_flight - 1) * size() < count; i += loads_in_flight * size()) {
      LATKIT_UNROLL
      for (int turn = 0; turn < loads_in_flight; ++turn) body(i + turn * size());
    }
    LATKIT_NO_UNROLL
    for (; i < count; i += size()) body(i);
  }

  /// The largest of some numbers, or their sum, which wraps.
  template <bool Largest>
  LATKIT_STAGE static int64_t fold(int64_t const* numbers, int count) {
    int64_t result = Largest ? INT64_MIN : 0;
    LATKIT_NO_UNROLL
    for (int i = 0; i < count; ++i) {
      result = Largest ? Kokkos::max(result, numbers[i])
                       : static_cast<int64_t>(static_cast<uint64_t>(result) + numbers[i]);
    }
    return result;
  }

  /// `fold` over all threads. A barrier must lie between two of these.
  template <bool Largest>
  LATKIT_OUTLINED_STAGE int64_t join(int64_t own) const {
    int const groups = size() / group_threads;
    of_threads_[rank()] = own;
    each(groups, [&](int i) {
      of_groups_[i] = fold<Largest>(of_threads_ + i * group_threads, group_threads);
    });
    return fold<Largest>(of_groups_, groups);
  }

  /// What the lower ranks gave to the last sum.
  LATKIT_STAGE int64_t joined_before() const {
    int const group = rank() / group_threads;
    return fold<false>(of_groups_, group) +
           fold<false>(of_threads_ + group * group_threads, rank() % group_threads);
  }

  mutable int64_t of_threads_[most_crew_threads];
  mutable int64_t of_groups_[most_crew_threads / group_threads];
  /// What the lanes return.
  alignas(int64_t) mutable uint8_t result_[32];
};

}  // namespace latkit::detail::bricks
