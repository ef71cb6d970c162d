// An exact brick's residuals as plain bits. Each has as many as its magnitude: the sign, and then
// those below the leading one. Runs start at whole bytes, so that threads can take one each.
#pragma once

#include <latkit/codec/bricks/detail/planes.hpp>

namespace latkit::detail::bricks {

inline constexpr int packed_run = 256;
inline constexpr int longest_residual = 64;

struct PackedResiduals {
  int count;
  /// From 0 to `longest_residual`.
  int32_t const* lengths;
  int64_t* residuals;
  /// Where each run starts.
  int32_t* starts;

  KOKKOS_FUNCTION int runs() const { return static_cast<int>(divide_up(count, packed_run)); }
  KOKKOS_FUNCTION int end_of(int run) const { return Kokkos::min(count, (run + 1) * packed_run); }

  /// Sets `starts`, and returns the bytes of all runs.
  template <Team T>
  LATKIT_STAGE int lay_out(T const& team) const {
    PackedResiduals const own = *this;
    team.each(runs(), [=](int run) {
      int bits = 0;
      for (int i = run * packed_run; i < own.end_of(run); ++i) bits += own.lengths[i];
      own.starts[run] = (bits + 7) / 8;
    });
    return static_cast<int>(team.running_sum(
        runs(), [=](int run) { return own.starts[run]; },
        [=](int run, int64_t before, int64_t) { own.starts[run] = static_cast<int32_t>(before); }));
  }

  template <Team T>
  LATKIT_STAGE void pack(T const& team, uint8_t* bytes) const {
    team.each(runs(), [own = *this, bytes](int run) {
      uint8_t* at = bytes + own.starts[run];
      uint64_t held = 0;
      int held_bits = 0;
      for (int i = run * packed_run; i < own.end_of(run); ++i) {
        int const length = own.lengths[i];
        if (length == 0) continue;
        int64_t const residual = own.residuals[i];
        uint64_t const bits = (magnitude_of(residual) ^ uint64_t{1} << (length - 1)) << 1 |
                              static_cast<uint64_t>(residual) >> 63;
        held |= bits << held_bits;
        held_bits += length;
        if (held_bits < 64) continue;
        simd::store_unaligned(at, held);
        at += sizeof(held);
        held_bits -= 64;
        held = bits >> 1 >> (length - held_bits - 1);
      }
      for (int i = 0; 8 * i < held_bits; ++i) at[i] = static_cast<uint8_t>(held >> 8 * i);
    });
  }

  /// It may read 9 bytes beyond the runs.
  template <Team T>
  LATKIT_STAGE void unpack(T const& team, uint8_t const* bytes) const {
    team.each(runs(), [own = *this, bytes](int run) {
      uint8_t const* const first = bytes + own.starts[run];
      unsigned at = 0;
      for (int i = run * packed_run; i < own.end_of(run); ++i) {
        int const length = own.lengths[i];
        uint64_t const bits = simd::load_unaligned<uint64_t>(first + at / 8) >> at % 8 |
                              uint64_t{first[at / 8 + 8]} << 1 << (63 - at % 8);
        uint64_t const leading = uint64_t{1} << Kokkos::max(length - 1, 0);
        uint64_t const magnitude = length > 0 ? leading | (bits >> 1 & (leading - 1)) : 0;
        own.residuals[i] = static_cast<int64_t>(bits % 2 != 0 ? 0 - magnitude : magnitude);
        at += length;
      }
    });
  }
};

}  // namespace latkit::detail::bricks
