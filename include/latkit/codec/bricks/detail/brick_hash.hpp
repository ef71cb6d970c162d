// The hash of version 2 of the stream; docs/formats/brick-hashes.md defines it. It is a sum of
// independent parts, so vector lanes or the threads of a team can share the work.
#pragma once

#include <latkit/codec/bricks/detail/team.hpp>
#include <latkit/core/detail/random.hpp>
#include <latkit/core/detail/teams.hpp>

namespace latkit::detail::bricks {
namespace hashing {

/// Bytes are cut into blocks, each a table of 64-bit words. Each column is summed on its own.
inline constexpr int word_bytes = 8;
inline constexpr int columns = 8;
inline constexpr int rows = 64;
inline constexpr int row_bytes = columns * word_bytes;
inline constexpr int block_bytes = rows * row_bytes;

/// The rows' keys are its powers.
inline constexpr uint64_t golden = golden_increment;

/// What a word adds to its column. Any change to one of its halves changes that.
KOKKOS_FORCEINLINE_FUNCTION uint64_t term_of(uint64_t keyed) {
  return keyed + (keyed & UINT32_MAX) * (keyed >> 32);
}

/// What a column adds to the total; they are numbered through all blocks.
KOKKOS_FORCEINLINE_FUNCTION uint64_t share_of(uint64_t sum, int64_t column) {
  return scramble(sum + (column + 1) * golden);
}

/// Of any memory that is aligned for it.
struct [[gnu::may_alias]] Word {
  uint64_t bits;
};

/// With zeros for the bytes from `size` on.
KOKKOS_INLINE_FUNCTION uint64_t padded_word(uint8_t const* bytes, int64_t at, int64_t size) {
  uint64_t word = 0;
  for (int64_t i = Kokkos::min(at + word_bytes, size) - 1; i >= at; --i)
    word = word << 8 | bytes[i];
  return word;
}

/// One thread's part of the work.
LATKIT_OUTLINED_STAGE inline uint64_t hash_column(uint8_t const* bytes, int64_t size, int column) {
  int64_t const block = int64_t{column / columns} * block_bytes;
  auto const left = static_cast<int>(Kokkos::min<int64_t>(size - block, block_bytes));
  int const offset = column % columns * word_bytes;
  bytes += block;
  uint64_t key = 1;
  uint64_t sum = 0;
  int row = 0;
  // A GPU would load an unaligned word byte by byte.
  if (reinterpret_cast<std::uintptr_t>(bytes) % word_bytes == 0) {
    for (; row < left / row_bytes; ++row) {
      key *= golden;
      sum += term_of(reinterpret_cast<Word const*>(bytes + offset)[row * columns].bits ^ key);
    }
  }
  LATKIT_NO_UNROLL
  for (; row * row_bytes < left; ++row) {
    key *= golden;
    sum += term_of(padded_word(bytes, row * row_bytes + offset, left) ^ key);
  }
  return share_of(sum, column);
}

inline constexpr auto row_keys = [] {
  std::array<uint64_t, rows> keys{golden};
  for (int row = 1; row < rows; ++row) keys[row] = keys[row - 1] * golden;
  return keys;
}();

/// The sums of a block's columns, in a CPU's widest registers.
class RowSums {
 public:
  [[gnu::always_inline]] void add(uint8_t const* row, uint64_t key) {
    LATKIT_UNROLL_ON_HOST
    for (int r = 0; r < columns / width; ++r)
      sums_[r] += terms_of(reinterpret_cast<simd::Unaligned<Words> const*>(row)[r].value ^ key);
  }

  [[gnu::always_inline]] uint64_t shares(int64_t first_column) const {
    uint64_t sums[columns];
    memcpy(sums, sums_, sizeof(sums));
    uint64_t total = 0;
    for (int column = 0; column < columns; ++column)
      total += share_of(sums[column], first_column + column);
    return total;
  }

 private:
#ifdef LATKIT_SIMD_X86
  static constexpr int width = simd::widest_register_bytes / word_bytes;
  using Words = simd::Register<uint64_t, width>;

  /// Vector types have no widening product.
  [[gnu::always_inline]] static Words terms_of(Words keyed) {
    Words product = keyed >> 32;
#ifdef __AVX__
    asm("vpmuludq %1, %0, %0" : "+v"(product) : "v"(keyed));
#else
    asm("pmuludq %1, %0" : "+x"(product) : "x"(keyed));
#endif
    return keyed + product;
  }
#else
  static constexpr int width = 1;
  using Words = uint64_t;

  static Words terms_of(Words keyed) { return term_of(keyed); }
#endif

  Words sums_[columns / width] = {};
};

/// The work of all columns, a row at a time.
inline uint64_t hash_rows(uint8_t const* bytes, int64_t size) {
  uint64_t total = 0;
  for (int64_t block = 0; block * block_bytes < size; ++block) {
    uint8_t const* const first = bytes + block * block_bytes;
    int64_t const left = std::min<int64_t>(size - block * block_bytes, block_bytes);
    int64_t const whole_rows = left / row_bytes;
    RowSums sums;
    for (int64_t row = 0; row < whole_rows; ++row) sums.add(first + row * row_bytes, row_keys[row]);
    if (left % row_bytes != 0) {
      uint8_t padded[row_bytes] = {};
      memcpy(padded, first + whole_rows * row_bytes, left % row_bytes);
      sums.add(padded, row_keys[whole_rows]);
    }
    total += sums.shares(block * columns);
  }
  return total;
}

}  // namespace hashing

/// The hash of `size` bytes at any alignment, in every thread of the team. Host code passes Solo().
template <Team T>
LATKIT_OUTLINED_STAGE uint64_t brick_hash(T const& team, void const* data, int64_t size,
                                          uint64_t seed) {
  using namespace hashing;
  auto const* const bytes = static_cast<uint8_t const*>(data);
  uint64_t total = 0;
  if constexpr (std::same_as<T, Solo>) {
    KOKKOS_IF_ON_HOST((total = hash_rows(bytes, size);))
  } else {
    total =
        team.template sum<uint64_t>(static_cast<int>(divide_up(size, block_bytes)) * columns,
                                    [=](int column) { return hash_column(bytes, size, column); });
  }
  return scramble(total + scramble(seed) + size * golden);
}

}  // namespace latkit::detail::bricks
