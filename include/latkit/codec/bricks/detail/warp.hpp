// The lanes of an entropy coder as threads: neighbours in one warp of a GPU, which vote without
// memory or a barrier.
#pragma once

#include <latkit/codec/bricks/detail/team.hpp>

namespace latkit::detail::bricks {

/// VectorWave's calls, for the first `lanes` threads of a warp. All of them make the same calls.
template <class Threads>
class WarpWave {
 public:
  using Ints = simd::Ints<1>;

  KOKKOS_FORCEINLINE_FUNCTION WarpWave(int lane, int lanes) : lane_(lane), lanes_(lanes) {}

  KOKKOS_FORCEINLINE_FUNCTION int lane() const { return lane_; }
  KOKKOS_FORCEINLINE_FUNCTION int lanes() const { return lanes_; }
  /// Afterwards each lane sees what the others stored before. No other call promises that.
  KOKKOS_FORCEINLINE_FUNCTION void sync() const { Threads::sync_lanes(lanes_); }

  KOKKOS_FORCEINLINE_FUNCTION Ints load(int32_t const* from) const {
    return Ints::load(from + lane());
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(int32_t* to, Ints const& value) const {
    value.store(to + lane());
  }
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void each_part(Body const& body) const {
    body(Ints(), lane());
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
  KOKKOS_FORCEINLINE_FUNCTION uint32_t vote(bool set) const { return Threads::vote(lanes_, set); }
  KOKKOS_FORCEINLINE_FUNCTION uint32_t lanes_before(uint32_t voters) const {
    return voters & ((1U << lane()) - 1);
  }
  /// A word for each.
  KOKKOS_FORCEINLINE_FUNCTION static int bytes_of(uint32_t voters) {
    return 2 * Kokkos::Experimental::popcount_builtin(voters);
  }

  int lane_;
  int lanes_;
};

}  // namespace latkit::detail::bricks
