// Groups of eight numbers, packed into as many bytes as each number has bits.
#pragma once

#include <latkit/codec/bricks/detail/team.hpp>
#include <latkit/codec/bricks/detail/values.hpp>
#include <latkit/core/detail/teams.hpp>

namespace latkit::detail::bricks::fast {

inline constexpr int group_size = 8;
/// A tile is as many groups as a group has numbers.
inline constexpr int tile_size = group_size * group_size;
/// Wherever in a byte a field of so many bits starts, one 32-bit load holds it.
inline constexpr int most_width = 25;

using Group = simd::Ints<group_size>;

/// `body(zeros, first)`, where `zeros` is a pack with a lane for each item from `first` on: a whole
/// group on one CPU thread, and else a single item. `count` is a multiple of `group_size`.
template <Team T, class Body>
KOKKOS_FORCEINLINE_FUNCTION void each_in_lanes(T const& team, int count, Body const& body) {
  if constexpr (std::same_as<T, Solo>) {
    for (int first = 0; first < count; first += group_size) body(Group{}, first);
  } else {
    team.each(count, [&](int item) { body(simd::Ints<1>{}, item); });
  }
}

KOKKOS_FORCEINLINE_FUNCTION int32_t field_at(uint8_t const* bytes, int width, int lane) {
  int const bit = lane * width;
  auto const word = simd::load_unaligned<uint32_t>(bytes + (bit >> 3));
  return static_cast<int32_t>(word >> (bit & 7) & ((1U << width) - 1));
}

#ifdef LATKIT_SIMD_AVX2

/// How each half of a register takes four fields from 16 bytes.
struct alignas(32) FieldShuffle {
  int32_t bytes[group_size];
  int32_t shifts[group_size];
  int32_t masks[group_size];
};

inline constexpr auto field_shuffles = [] {
  std::array<FieldShuffle, most_width + 1> table{};
  for (int width = 0; width <= most_width; ++width) {
    for (int lane = 0; lane < group_size; ++lane) {
      int const bit = lane * width - (lane < group_size / 2 ? 0 : width / 2 * 8);
      table[width].bytes[lane] = bit / 8 * 0x01010101 + 0x03020100;
      table[width].shifts[lane] = bit % 8;
      table[width].masks[lane] = (1 << width) - 1;
    }
  }
  return table;
}();

/// The 16 bytes at `from`, in both halves.
[[gnu::always_inline]] inline Group load_twice(uint8_t const* from) {
  using Half = simd::Unaligned<simd::Register<char, 16>>;
  Group both;
  asm("vbroadcasti128 %1, %0" : "=x"(both.part[0]) : "m"(*reinterpret_cast<Half const*>(from)));
  return both;
}

[[gnu::always_inline]] inline void transpose(Group (&rows)[group_size]) {
  Group::Part singles[group_size];
  Group::Part pairs[group_size];
  simd::unrolled<4>([&](int i) __attribute__((always_inline)) {
    auto const a = rows[2 * i].part[0];
    auto const b = rows[2 * i + 1].part[0];
    singles[2 * i] = simd::shuffle<0, 8, 1, 9, 4, 12, 5, 13>(a, b);
    singles[2 * i + 1] = simd::shuffle<2, 10, 3, 11, 6, 14, 7, 15>(a, b);
  });
  simd::unrolled<4>([&](int i) __attribute__((always_inline)) {
    auto const a = singles[i / 2 * 4 + i % 2];
    auto const b = singles[i / 2 * 4 + i % 2 + 2];
    pairs[2 * i] = simd::shuffle<0, 1, 8, 9, 4, 5, 12, 13>(a, b);
    pairs[2 * i + 1] = simd::shuffle<2, 3, 10, 11, 6, 7, 14, 15>(a, b);
  });
  simd::unrolled<4>([&](int i) __attribute__((always_inline)) {
    rows[i].part[0] = simd::shuffle<0, 1, 2, 3, 8, 9, 10, 11>(pairs[i], pairs[i + 4]);
    rows[i + 4].part[0] = simd::shuffle<4, 5, 6, 7, 12, 13, 14, 15>(pairs[i], pairs[i + 4]);
  });
}

#endif

/// The numbers from `first_lane` on of the group at `bytes`. It may read 16 bytes past the group.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V unpack(uint8_t const* bytes, int width, int first_lane = 0) {
#ifdef LATKIT_SIMD_AVX2
  if constexpr (std::same_as<V, Group>) {
    using Bytes = simd::Register<char, 32>;
    FieldShuffle const& shuffle = field_shuffles[width];
    Group const halves = load_twice(bytes).blend<4>(load_twice(bytes + (width >> 1)));
    Group const words{{Group::Part(__builtin_ia32_pshufb256(
        Bytes(halves.part[0]), Bytes(Group::load(shuffle.bytes).part[0])))}};
    return shift_unsigned(words, Group::load(shuffle.shifts)) & Group::load(shuffle.masks);
  }
#endif
  return V::each([&](int lane) { return field_at(bytes, width, first_lane + lane); });
}

/// One CPU thread, which packs groups in order, may spoil the 8 bytes after each.
template <Team T>
KOKKOS_FORCEINLINE_FUNCTION void pack(uint8_t* bytes, int width, Group const& numbers) {
  if constexpr (std::same_as<T, Solo>) {
    // Half of such a group fits 64 bits, even if it starts in the middle of a byte.
    constexpr int most_narrow_width = 15;
    if (width <= most_narrow_width) [[likely]] {
      using Pairs = simd::Pack<uint64_t, group_size / 2>;
      auto const spread = simd::load_unaligned<Pairs>(&numbers);
      Pairs const pairs = (spread & UINT32_MAX) | spread >> 32 << width;
      uint64_t const first = pairs[0] | pairs[1] << 2 * width;
      uint64_t const second = pairs[2] | pairs[3] << 2 * width;
      int const whole_bytes = width >> 1;
      simd::store_unaligned(bytes, first);
      simd::store_unaligned(bytes + whole_bytes,
                            first >> 8 * whole_bytes | second << 4 * (width & 1));
      return;
    }
  }
  uint32_t pending = 0;
  int filled = 0;
  LATKIT_UNROLL
  for (int lane = 0; lane < group_size; ++lane) {
    pending |= static_cast<uint32_t>(numbers[lane]) << filled;
    LATKIT_NO_UNROLL
    for (filled += width; filled >= 8; filled -= 8, pending >>= 8)
      *bytes++ = static_cast<uint8_t>(pending);
  }
}

/// The bits that each group of a tile needs.
KOKKOS_FORCEINLINE_FUNCTION Group widths_of(int32_t const* tile) {
  Group joined{};
#ifdef LATKIT_SIMD_AVX2
  Group groups[group_size];
  simd::unrolled<group_size>([&](int i) { groups[i] = Group::load(tile + group_size * i); });
  transpose(groups);
  simd::unrolled<group_size>([&](int i) { joined = joined | groups[i]; });
#else
  for (int lane = 0; lane < group_size; ++lane)
    joined = joined | Group::each([=](int group) { return tile[group_size * group + lane]; });
#endif
  // A float's exponent gives the length. Without its second bit, no number rounds up to the next.
  Group const leading = joined & (joined >> 1 ^ -1);
  return greatest((float_bits(leading) >> float_fraction_bits) - (float_bias - 1), 0);
}

/// Moves `length` samples between the rows at `grid + places[lane]` and a column, which has a group
/// for each sample and a lane for each row. `length` is a multiple of `group_size`.
template <bool ToRows, simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION void exchange_rows(int32_t* grid, int32_t const* places,
                                               int32_t* column, int length) {
#ifdef LATKIT_SIMD_AVX2
  if constexpr (std::same_as<V, Group>) {
    int32_t* rows[group_size];
    simd::unrolled<group_size>([&](int i) { rows[i] = grid + places[i]; });
    for (int x = 0; x < length; x += group_size, column += tile_size) {
      Group square[group_size];
      simd::unrolled<group_size>(
          [&](int i) { square[i] = Group::load(ToRows ? column + group_size * i : rows[i] + x); });
      transpose(square);
      simd::unrolled<group_size>(
          [&](int i) { square[i].store(ToRows ? rows[i] + x : column + group_size * i); });
    }
    return;
  }
#endif
  for (int lane = 0; lane < V::lanes; ++lane) {
    int32_t* const row = grid + places[lane];
    for (int x = 0; x < length; ++x) {
      if (ToRows) {
        row[x] = column[group_size * x + lane];
      } else {
        column[group_size * x + lane] = row[x];
      }
    }
  }
}

}  // namespace latkit::detail::bricks::fast
