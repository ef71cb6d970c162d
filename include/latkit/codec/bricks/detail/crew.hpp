// A Kokkos team at work on one brick. It has the calls of Solo, which describes them. All its
// threads make the same calls, and each call starts and ends with a barrier.
#pragma once

#include <latkit/codec/bricks/detail/warp.hpp>
#include <latkit/core/detail/random.hpp>
#include <latkit/core/detail/teams.hpp>

namespace latkit::detail::bricks {

/// A crew has a power of two of threads, from `warp_alignment` up to this.
inline constexpr int most_crew_threads = 256;

/// What a crew's threads share, in scratch memory.
struct CrewBoard {
  /// Reductions join the threads' numbers in groups of so many, and then the groups.
  static constexpr int group = 16;

  int64_t of_threads[most_crew_threads];
  int64_t of_groups[most_crew_threads / group];
  /// What the lanes return.
  alignas(int64_t) uint8_t result[32];
  WarpMeeting meeting;
};

/// Four cells that lie far apart. A thread then has four loads in flight, and each of them is next
/// to those of its neighbours.
class SpreadWave {
 public:
  using Ints = simd::Pack<int32_t, 4, 1>;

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

template <class Member>
class Crew {
 public:
  /// Only one warp runs the lanes. Teams start their ranks at different warps, so that those which
  /// share a multiprocessor do not all wait for the same scheduler.
  KOKKOS_FUNCTION Crew(Member const& member, CrewBoard* board) : member_(&member), board_(board) {
    auto const turn = static_cast<int>(member.league_rank() * golden_increment >> 61);
    rank_ = (member.team_rank() + turn * warp_alignment) & (size() - 1);
    once([&] { board->meeting.arrivals = 0; });
  }

  KOKKOS_FUNCTION bool leads() const { return rank_ == 0; }
  KOKKOS_FUNCTION void sync() const { member_->team_barrier(); }

  template <class Body>
  KOKKOS_FUNCTION void once(Body const& body) const {
    sync();
    if (leads()) body();
    sync();
  }

  template <class Body>
  KOKKOS_FUNCTION void each(int count, Body const& body) const {
    // Threads may still be reading what this loop overwrites.
    sync();
    LATKIT_NO_UNROLL
    for (int i = rank_; i < count; i += size()) body(i);
    sync();
  }

  /// The threads form a box whose edges are powers of two, so that none of them divides.
  template <class Body>
  KOKKOS_FUNCTION void each(Coord<3> const& extents, Body const& body) const {
    constexpr int most_x_bits = 5;
    int const x_bits = Kokkos::min(bits_for(extents[0]), int{most_x_bits});
    int const xy_bits = Kokkos::min(x_bits + bits_for(extents[1]), bits_for(size()));
    int const first_x = rank_ & ((1 << x_bits) - 1);
    int const first_y = (rank_ & ((1 << xy_bits) - 1)) >> x_bits;
    sync();
    LATKIT_NO_UNROLL
    for (int z = rank_ >> xy_bits; z < extents[2]; z += size() >> xy_bits) {
      LATKIT_NO_UNROLL
      for (int y = first_y; y < extents[1]; y += 1 << (xy_bits - x_bits)) {
        LATKIT_NO_UNROLL
        for (int x = first_x; x < extents[0]; x += 1 << x_bits) body(x, y, z);
      }
    }
    sync();
  }

  template <class Body>
  KOKKOS_FUNCTION void each_vector(int count, Body const& body) const {
    int const distance = count / SpreadWave::Ints::lanes;
    each(distance, [&](int cell) { body(SpreadWave(distance), cell); });
  }

  template <std::integral T, class Term>
  KOKKOS_FUNCTION T sum(int count, Term const& term) const {
    T own = 0;
    gather(count, [&](int i) { own += term(i); });
    return static_cast<T>(join<false>(static_cast<int64_t>(own)));
  }

  template <std::integral T, class Term>
  KOKKOS_FUNCTION T largest(int count, Term const& term) const {
    // With their top bit flipped, unsigned numbers are in the order of signed ones.
    constexpr uint64_t flip = std::is_signed_v<T> ? 0 : uint64_t{1} << 63;
    T own = Kokkos::reduction_identity<T>::max();
    gather(count, [&](int i) { own = Kokkos::max<T>(own, term(i)); });
    return static_cast<T>(join<true>(static_cast<int64_t>(own ^ flip)) ^ flip);
  }

  /// Each thread takes a run of terms, and evaluates them twice.
  template <class Term, class Use>
  KOKKOS_FUNCTION int64_t running_sum(int count, Term const& term, Use const& use) const {
    int const share = (count + size() - 1) >> bits_for(size());
    int const first = rank_ * share;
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
  KOKKOS_FUNCTION int select(int count, Keep const& keep, int32_t* kept) const {
    return static_cast<int>(running_sum(count, keep, [=](int i, int64_t place, int64_t is_kept) {
      if (is_kept != 0) kept[place] = i;
    }));
  }

  template <class Body>
  KOKKOS_FUNCTION void each_in_turn(int count, Body const& body) const {
    each(count, body);
  }

  template <std::integral T>
  KOKKOS_FUNCTION static void add(T* total, T term) {
    Kokkos::atomic_add(total, term);
  }

  /// The other threads wait at the barrier.
  template <class Body>
  KOKKOS_FUNCTION auto in_lanes(int lanes, Body const& body) const {
    WarpWave const wave(rank_, lanes, &board_->meeting);
    using Result = decltype(body(wave));
    sync();
    if constexpr (std::is_void_v<Result>) {
      if (rank_ < lanes) body(wave);
      sync();
    } else {
      static_assert(std::is_trivially_copyable_v<Result> &&
                    sizeof(Result) <= sizeof(CrewBoard::result));
      auto* const shared = reinterpret_cast<Result*>(board_->result);
      if (rank_ < lanes) {
        Result const own = body(wave);
        if (leads()) new (shared) Result(own);
      }
      sync();
      return Result(*shared);
    }
  }

 private:
  KOKKOS_FUNCTION int size() const { return member_->team_size(); }

  /// The least power of two that is at least `count` has this exponent.
  KOKKOS_FUNCTION static int bits_for(int count) {
    return Kokkos::Experimental::bit_width_builtin(
        static_cast<uint32_t>(Kokkos::max(count, 1) - 1));
  }

  /// A loop that only reads, so the loads of several turns can be in flight at once.
  template <class Body>
  KOKKOS_FUNCTION void gather(int count, Body const& body) const {
    constexpr int turns = 4;
    sync();
    int i = rank_;
    LATKIT_NO_UNROLL
    for (; i + (turns - 1) * size() < count; i += turns * size()) {
      LATKIT_UNROLL
      for (int turn = 0; turn < turns; ++turn) body(i + turn * size());
    }
    LATKIT_NO_UNROLL
    for (; i < count; i += size()) body(i);
  }

  /// The largest of some numbers, or their sum, which wraps.
  template <bool Largest>
  KOKKOS_FUNCTION static int64_t fold(int64_t const* numbers, int count) {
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
  KOKKOS_FUNCTION int64_t join(int64_t own) const {
    int const groups = size() / CrewBoard::group;
    board_->of_threads[rank_] = own;
    each(groups, [&](int i) {
      board_->of_groups[i] =
          fold<Largest>(board_->of_threads + i * CrewBoard::group, CrewBoard::group);
    });
    return fold<Largest>(board_->of_groups, groups);
  }

  /// What the lower ranks gave to the last sum.
  KOKKOS_FUNCTION int64_t joined_before() const {
    int const group = rank_ / CrewBoard::group;
    return fold<false>(board_->of_groups, group) +
           fold<false>(board_->of_threads + group * CrewBoard::group, rank_ % CrewBoard::group);
  }

  Member const* member_;
  CrewBoard* board_;
  int rank_ = 0;
};

}  // namespace latkit::detail::bricks
