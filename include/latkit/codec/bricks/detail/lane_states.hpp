// The lanes' states at the start of a brick's symbols. Version 2 stores a state's length in half a
// byte, and then only the bits below its leading one.
#pragma once

#include <latkit/codec/bricks/detail/symbols.hpp>

namespace latkit::detail::bricks {

inline constexpr int state_length_bits = 4;

/// Below the leading one.
KOKKOS_FORCEINLINE_FUNCTION int stored_bits_of(int32_t state) {
  return bit_length(static_cast<uint32_t>(state)) - 1;
}

template <Team T>
KOKKOS_FUNCTION int packed_state_bytes(T const& team, int lanes, int32_t const* states) {
  int const bits = team.template sum<int>(
      lanes, [=](int lane) { return state_length_bits + stored_bits_of(states[lane]); });
  return (bits + 7) / 8;
}

template <Team T>
LATKIT_STAGE void pack_states(T const& team, int lanes, int32_t const* states, uint8_t* out) {
  team.each(1, [=](int) {
    uint8_t* at = out;
    uint64_t held = 0;
    int held_bits = 0;
    auto const put = [&](uint64_t bits, int count) {
      held |= (bits & ((uint64_t{1} << count) - 1)) << held_bits;
      for (held_bits += count; held_bits >= 8; held_bits -= 8, held >>= 8, ++at)
        *at = static_cast<uint8_t>(held);
    };
    for (int lane = 0; lane < lanes; ++lane)
      put(stored_bits_of(states[lane]) - word_bits, state_length_bits);
    for (int lane = 0; lane < lanes; ++lane) put(states[lane], stored_bits_of(states[lane]));
    put(0, 7);
  });
}

/// Returns how many bytes they took, which the caller checks. It reads within `stream_margin`.
template <Team T>
LATKIT_STAGE int unpack_states(T const& team, int lanes, int32_t* states, uint8_t const* in) {
  auto const bits_of = [=](int lane) {
    return word_bits + (in[lane / 2] >> lane % 2 * state_length_bits & 0xF);
  };
  int const length_bits = lanes * state_length_bits;
  int const state_bits = team.template sum<int>(lanes, [=](int lane) {
    int at = length_bits;
    for (int before = 0; before < lane; ++before) at += bits_of(before);
    uint64_t const leading = uint64_t{1} << bits_of(lane);
    states[lane] = static_cast<int32_t>(
        leading | (simd::load_unaligned<uint64_t>(in + at / 8) >> at % 8 & (leading - 1)));
    return bits_of(lane);
  });
  return (length_bits + state_bits + 7) / 8;
}

}  // namespace latkit::detail::bricks
