// Small signed numbers, such as weights, in a few bits each: rows of exponential Golomb codes.
#pragma once

#include <algorithm>
#include <latkit/codec/bricks/detail/brick_header.hpp>
#include <span>

namespace latkit::detail::bricks {

/// Bits, the lowest first, in whole bytes of a stream. The same calls read and write.
template <ByteStream Stream>
class BitStream {
 public:
  static constexpr bool reads = std::same_as<Stream, ByteReader>;

  explicit BitStream(Stream& stream) : stream_(stream) {}

  /// Returns the low bits of `value`, or those that it has read.
  unsigned bits(unsigned value, int count) {
    unsigned result = 0;
    for (int i = 0; i < count; ++i) {
      if (reads && used_ == 0) stream_.fixed(byte_, 1);
      if (!reads) byte_ |= (value >> i & 1) << used_;
      result |= (byte_ >> used_ & 1) << i;
      if (++used_ == 8) finish();
    }
    return result;
  }

  /// Ends the last byte.
  void finish() {
    if (!reads && used_ > 0) stream_.fixed(byte_, 1);
    byte_ = 0;
    used_ = 0;
  }

 private:
  Stream& stream_;
  unsigned byte_ = 0;
  int used_ = 0;
};

/// A row's code has an order of so many bits.
inline constexpr int golomb_order_bits = 3;
/// No number of 16 bits needs more zeros before its code.
inline constexpr int most_golomb_zeros = 16;

/// The sign goes into the lowest bit, and a leading one is added.
inline unsigned golomb_word(int value, int order) {
  return (value < 0 ? 2U * ~value + 1 : 2U * value) + (1U << order);
}

inline int golomb_bits(std::span<int const> row, int order) {
  int bits = 0;
  for (int const value : row) bits += 2 * bit_length(golomb_word(value, order)) - order - 1;
  return bits;
}

inline int best_golomb_order(std::span<int const> row) {
  int best = 0;
  for (int order = 1; order < 1 << golomb_order_bits; ++order) {
    if (golomb_bits(row, order) < golomb_bits(row, best)) best = order;
  }
  return best;
}

/// Reads or writes rows of `length` numbers, whose magnitudes are at most `most`, below 2^15.
/// Before reading they must be zeros.
template <ByteStream Stream>
void transfer_rows(Stream& bytes, std::span<int> values, int length, int most) {
  BitStream stream(bytes);
  for (std::size_t first = 0; first < values.size(); first += length) {
    std::span<int> const row = values.subspan(first, length);
    if (stream.bits(std::ranges::count(row, 0) < length ? 1 : 0, 1) == 0) continue;
    auto const order = static_cast<int>(
        stream.bits(BitStream<Stream>::reads ? 0 : best_golomb_order(row), golomb_order_bits));
    for (int& value : row) {
      unsigned const word = golomb_word(value, order);
      int length_less_one = order;
      while (length_less_one <= order + most_golomb_zeros &&
             stream.bits(length_less_one + 1 == bit_length(word) ? 1 : 0, 1) == 0)
        ++length_less_one;
      unsigned const folded =
          stream.bits(word, length_less_one) + (1U << length_less_one) - (1U << order);
      if constexpr (BitStream<Stream>::reads) bytes.require(folded <= 2U * most);
      value =
          std::clamp(static_cast<int>(folded % 2 != 0 ? ~(folded / 2) : folded / 2), -most, most);
    }
  }
  stream.finish();
}

}  // namespace latkit::detail::bricks
