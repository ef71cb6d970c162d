// The lanes of an entropy coder as threads: neighbours in one warp of a GPU, which vote without
// memory or a barrier. Threads of a CPU play them too, for the tests.
#pragma once

#include <atomic>
#include <latkit/codec/bricks/detail/team.hpp>

namespace latkit::detail::bricks {

/// A warp starts at every multiple of so many threads. AMD's have 32 or 64.
#ifdef KOKKOS_ENABLE_HIP
inline constexpr int warp_alignment = 64;
#else
inline constexpr int warp_alignment = 32;
#endif

/// Where a CPU's threads meet in place of a warp.
struct WarpMeeting {
  /// Each round adds `most_lanes`, in equal parts from all lanes.
  uint32_t arrivals = 0;
  /// Two arrays take turns, so that a vote needs only one round.
  bool votes[2][most_lanes];
};

/// The first `lanes` threads of a warp. All of them make the same calls, and no other thread does.
class Warp {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Warp(int lane, int lanes, WarpMeeting* meeting)
      : lane_(lane), lanes_(lanes), meeting_(meeting) {}

  KOKKOS_FORCEINLINE_FUNCTION int lane() const { return lane_; }
  KOKKOS_FORCEINLINE_FUNCTION int lanes() const { return lanes_; }

#if defined(__CUDA_ARCH__)
  KOKKOS_FORCEINLINE_FUNCTION uint32_t vote(bool set) const { return __ballot_sync(mask(), set); }
  KOKKOS_FORCEINLINE_FUNCTION void sync() const { __syncwarp(mask()); }
#elif defined(__HIP_DEVICE_COMPILE__)
  // A wavefront runs in lockstep, and its idle lanes vote no. The fences order its memory accesses.
  __device__ uint32_t vote(bool set) const { return static_cast<uint32_t>(__ballot(set)); }
  __device__ void sync() const {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }
#else
  /// A bit for each lane that is `set`. On a GPU it does not order memory accesses.
  KOKKOS_FUNCTION uint32_t vote(bool set) const {
    // The round cannot end before this lane has arrived.
    bool* const votes = meeting_->votes[std::atomic_ref(meeting_->arrivals) / most_lanes % 2];
    votes[lane_] = set;
    sync();
    uint32_t bits = 0;
    for (int lane = 0; lane < lanes_; ++lane) bits |= uint32_t{votes[lane]} << lane;
    return bits;
  }

  /// Afterwards each lane sees what the others stored before.
  KOKKOS_FUNCTION void sync() const {
    std::atomic_ref arrivals(meeting_->arrivals);
    uint32_t seen = arrivals += most_lanes / lanes_;
    if (seen % most_lanes == 0) return arrivals.notify_all();
    for (uint32_t const own = seen / most_lanes; seen / most_lanes == own; seen = arrivals)
      arrivals.wait(seen);
  }
#endif

 private:
  KOKKOS_FORCEINLINE_FUNCTION uint32_t mask() const { return ~0U >> (most_lanes - lanes_); }

  int lane_;
  int lanes_;
  [[maybe_unused]] WarpMeeting* meeting_;
};

/// VectorWave's calls, with a thread for each lane.
class WarpWave : Warp {
 public:
  using Ints = simd::Ints<1>;
  using Warp::lanes, Warp::sync, Warp::Warp;

  KOKKOS_FORCEINLINE_FUNCTION Ints load(int32_t const* from) const {
    return Ints::load(from + lane());
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(int32_t* to, Ints const& value) const {
    value.store(to + lane());
  }
  KOKKOS_FORCEINLINE_FUNCTION bool any(Ints const& set) const { return vote(set[0] < 0) != 0; }

  KOKKOS_FORCEINLINE_FUNCTION Ints take_words(Ints const& set, uint8_t const*& at) const {
    uint32_t const taking = vote(set[0] < 0);
    auto const word = simd::load_unaligned<std::uint16_t>(at + bytes_of(lanes_before(taking)));
    at += bytes_of(taking);
    return Ints::all(word);
  }

  KOKKOS_FORCEINLINE_FUNCTION void put_words(Ints const& set, Ints const& words,
                                             uint8_t*& at) const {
    uint32_t const giving = vote(set[0] < 0);
    at -= bytes_of(giving);
    if (set[0] < 0) {
      simd::store_unaligned(at + bytes_of(lanes_before(giving)),
                            static_cast<std::uint16_t>(words[0]));
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION uint32_t lanes_before(uint32_t voters) const {
    return voters & ((1U << lane()) - 1);
  }
  /// A word for each.
  KOKKOS_FORCEINLINE_FUNCTION static int bytes_of(uint32_t voters) {
    return 2 * Kokkos::Experimental::popcount_builtin(voters);
  }
};

}  // namespace latkit::detail::bricks
