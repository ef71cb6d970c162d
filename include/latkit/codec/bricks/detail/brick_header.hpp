// What all bricks of a stream share, and the bytes with which each starts.
// docs/formats/brick-format.md describes them.
#pragma once

#include <latkit/codec/bricks/detail/band.hpp>
#include <latkit/codec/bricks/detail/planes.hpp>
#include <latkit/codec/bricks/detail/value_type.hpp>

namespace latkit::detail::bricks {

/// Transforms 1 to 7 have a bit for each axis with a DCT; the other axes have the wavelet.
inline constexpr int wavelet_transform = 0;
inline constexpr int interpolation_transform = 8;
/// It has a coder of its own for a lossy brick's samples, in fast/.
inline constexpr int fast_transform = 9;
/// Errors and their bound count units with so many fraction bits.
inline constexpr int error_bits = 6;
/// A set of a brick's axes has a bit for each.
inline constexpr int all_axes = 0b111;
/// A hash is stored whole.
inline constexpr int hash_bytes = 8;

/// The version of the format that is written.
inline constexpr int stream_version = 2;
/// A brick may say how much of it the previews up to this level need.
inline constexpr int listed_levels = 3;

/// How finely a component's values are kept.
struct Quantiser {
  /// Reals become whole multiples of 2^unit.
  int unit = 0;
  /// In units, with `step_bits`. Zero if the values are exact.
  int step = 0;

  // Only the encoder needs the rest.
  /// For the reals, in units with `error_bits`.
  int bound = 0;
  /// For a mapped type, the bits of the double that bounds the values' own error.
  int64_t limit = 0;
};

struct Settings : ValueType, Quantiser {
  int version = stream_version;
  int lanes = 16;
  int transform = wavelet_transform;
  /// A decoder leaves out so many of the finest levels.
  int level = 0;
  /// Taps are fitted to a run of each band's cells, which this chooses.
  int fitting_turn = 0;
  /// Otherwise the bound serves only bricks whose range is too wide for the transform.
  bool is_bounded = false;
  bool has_fill = false;
  /// As a word.
  int64_t fill = 0;

  KOKKOS_FUNCTION bool fill_is_zero() const {
    return is_floating() && (fill & highest_word()) == 0;
  }
  /// The bits of a word that must equal the fill value's: a zero matches either sign.
  KOKKOS_FUNCTION int64_t fill_mask() const { return fill_is_zero() ? highest_word() : -1; }
  KOKKOS_FUNCTION bool is_fill(int64_t word) const {
    return has_fill && ((word ^ fill) & fill_mask()) == 0;
  }

  KOKKOS_FUNCTION bool interpolates() const { return transform == interpolation_transform; }
  KOKKOS_FUNCTION bool is_fast() const { return transform == fast_transform; }
  KOKKOS_FUNCTION int cosine_axes() const { return transform <= all_axes ? transform : 0; }
  KOKKOS_FUNCTION int wavelet_axes() const { return interpolates() ? 0 : all_axes & ~transform; }
  /// The widest range of samples that leaves the transform room in 32 bits.
  KOKKOS_FUNCTION int range_bits() const {
    constexpr int with_cosine = 21;
    constexpr int without = 24;
    return cosine_axes() != 0 ? with_cosine : without;
  }
};

/// A number is a varint (LEB128): seven bits a byte, the lowest first. The top bit says that more
/// bytes follow.
inline constexpr int varint_bits = 7;
inline constexpr unsigned varint_more = 1 << varint_bits;
inline constexpr int most_varint_bytes = 10;

/// It has the calls of ByteReader, so that one function describes a header in both directions.
class ByteWriter {
 public:
  /// With null it only counts.
  KOKKOS_FUNCTION explicit ByteWriter(uint8_t* first) : first_(first) {}

  template <std::integral T>
  KOKKOS_FUNCTION void fixed(T const& value, int bytes) {
    for (int i = 0; i < bytes; ++i) put(static_cast<uint64_t>(value) >> 8 * i);
  }
  template <std::integral T>
  KOKKOS_FUNCTION void number(T const& value, uint64_t /*most*/) {
    auto rest = static_cast<uint64_t>(value);
    for (; rest >= varint_more; rest >>= varint_bits) put(rest | varint_more);
    put(rest);
  }
  template <std::integral T>
  KOKKOS_FUNCTION void signed_number(T const& value, uint64_t most) {
    number(value < 0 ? 2 * ~static_cast<uint64_t>(value) + 1 : 2 * static_cast<uint64_t>(value),
           most);
  }
  KOKKOS_FUNCTION int size() const { return size_; }

 private:
  KOKKOS_FUNCTION void put(uint64_t byte) {
    if (first_ != nullptr) first_[size_] = static_cast<uint8_t>(byte);
    ++size_;
  }

  uint8_t* first_;
  int size_ = 0;
};

/// Whatever is missing or above its limit reads as zero, and makes it fail.
class ByteReader {
 public:
  KOKKOS_FUNCTION ByteReader(uint8_t const* first, int64_t size) : at_(first), end_(first + size) {}

  template <std::integral T>
  KOKKOS_FUNCTION void fixed(T& value, int bytes) {
    uint64_t bits = 0;
    for (int i = 0; i < bytes; ++i) bits |= take() << 8 * i;
    value = static_cast<T>(bits);
  }
  template <std::integral T>
  KOKKOS_FUNCTION void number(T& value, uint64_t most) {
    uint64_t bits = 0;
    uint64_t byte = varint_more;
    for (int shift = 0; shift < 64 && byte >= varint_more; shift += varint_bits) {
      byte = take();
      bits |= (byte & (varint_more - 1)) << shift;
    }
    require(byte < varint_more && bits <= most);
    value = static_cast<T>(good_ ? bits : 0);
  }
  /// `most` bounds the magnitude.
  template <std::integral T>
  KOKKOS_FUNCTION void signed_number(T& value, uint64_t most) {
    uint64_t folded = 0;
    number(folded, most >> 63 != 0 ? most : 2 * most);
    value = static_cast<T>(folded % 2 != 0 ? ~(folded / 2) : folded / 2);
  }

  KOKKOS_FUNCTION void require(bool condition) { good_ = good_ && condition; }
  KOKKOS_FUNCTION bool good() const { return good_; }
  KOKKOS_FUNCTION uint8_t const* at() const { return at_; }
  KOKKOS_FUNCTION int64_t left() const { return end_ - at_; }

 private:
  KOKKOS_FUNCTION uint64_t take() {
    require(at_ < end_);
    return at_ < end_ ? *at_++ : 0;
  }

  uint8_t const* at_;
  uint8_t const* end_;
  bool good_ = true;
};

template <class T>
concept ByteStream = std::same_as<T, ByteWriter> || std::same_as<T, ByteReader>;

struct BrickHeader {
  enum Mode {
    constant,  ///< one value
    raw,       ///< the values as they are
    exact,     ///< differences of the values' bits
    lossy      ///< the bands of a transform, and corrections
  };
  static constexpr int mode_bits = 2;

  /// A plane is a whole brick of numbers that are coded as they are. The first has the labels of
  /// special values, the next four the digits of 64-bit numbers, the lowest first, and the last
  /// signs.
  static constexpr int label_plane = 0;
  static constexpr int digit_bits = 16;
  static constexpr int first_digit_plane = 1;
  static constexpr int last_digit_plane = 4;
  static constexpr int sign_plane = 5;
  static constexpr int planes = 6;
  /// A narrow brick has a list of corrections in place of digits.
  static constexpr int list_plane = 1;
  /// An exact brick has the lengths of its residuals there, and the sources of its repeats.
  static constexpr int length_plane = 1;
  static constexpr int first_source_plane = 2;
  static constexpr int last_source_plane = 3;

  /// Special values are NaNs, infinities and the fill value. A lossy brick has at most so many
  /// different ones.
  static constexpr int most_specials = 16;
  /// Limits for a lossy brick, which keep a decoder's arithmetic within its types.
  static constexpr uint64_t most_centre = uint64_t{1} << 51;
  static constexpr int most_shift = 31;
  static constexpr int most_half_width = 1 << 12;

  int mode = constant;
  /// A bit for each plane that is not all zeros.
  int coded_planes = 0;
  /// The first context of each plane, and of the lowest band.
  int starts[planes + 1] = {};
  /// What has been subtracted from all samples; or the bits of a constant.
  int64_t centre = 0;
  /// Low bits that the samples lack.
  int shift = 0;
  /// In an exact brick, how often each axis is differenced.
  int orders = 0;
  /// What has been subtracted from its magnitudes that are not zero.
  int64_t floor = 0;
  bool has_repeats = false;
  bool has_row_shifts = false;
  /// The bytes after its symbols.
  int plain_bytes = 0;
  /// In a fast lossy brick, the bytes before its sections.
  int symbol_bytes = 0;
  /// In a lossy brick, whether values that would decode to the fill value fall below it.
  bool falls_from_fill = false;
  /// A correction moves a value by twice this plus one units.
  int half_width = 0;
  /// The length of a narrow brick's list of them.
  int corrections = 0;
  /// The last band that is coded has the lowest bit.
  uint64_t zero_bands = 0;
  int special_count = 0;
  int64_t specials[most_specials] = {};

  KOKKOS_FUNCTION bool has_plane(int plane) const { return (coded_planes >> plane & 1) != 0; }

  /// Reads or writes it.
  template <ByteStream Stream>
  LATKIT_STAGE void transfer(Stream& stream, Settings const& settings) {
    int const value_bytes = settings.value_bytes;
    bool const is_first_version = settings.version == 1;
    int first = mode | coded_planes << mode_bits;
    stream.number(first,
                  (1 << (mode_bits + (is_first_version ? int{sign_plane} : int{planes}))) - 1);
    mode = first & ((1 << mode_bits) - 1);
    coded_planes = first >> mode_bits;
    if (mode == constant) stream.fixed(centre, value_bytes);
    if (mode == constant || mode == raw) return;
    stream.signed_number(centre, mode == exact ? ~uint64_t{0} : uint64_t{most_centre});
    if (mode == exact) {
      stream.number(shift, 8 * value_bytes - 1);
    } else {
      int both = shift + (falls_from_fill ? most_shift + 1 : 0);
      stream.number(both, is_first_version ? int{most_shift} : 2 * most_shift + 1);
      shift = both & most_shift;
      falls_from_fill = both > most_shift;
    }
    for (int plane = 0; plane < planes; ++plane) {
      if (has_plane(plane)) stream.number(starts[plane], most_context);
    }
    if (mode == exact) return transfer_exact(stream, is_first_version);
    if (!settings.is_fast()) stream.number(starts[planes], most_context);
    stream.number(half_width, most_half_width);
    if (settings.is_fast()) {
      if (coded_planes != 0) stream.number(symbol_bytes, INT32_MAX);
    } else {
      if (has_plane(list_plane)) stream.number(corrections, INT32_MAX);
      stream.number(zero_bands, ~uint64_t{0});
    }
    if (has_plane(label_plane)) stream.number(special_count, most_specials);
    for (int i = 0; i < special_count; ++i) stream.fixed(specials[i], value_bytes);
  }

 private:
  template <ByteStream Stream>
  KOKKOS_FUNCTION void transfer_exact(Stream& stream, bool is_first_version) {
    constexpr int repeats_bit = 1 << 3 * order_bits;
    constexpr int shifts_bit = 2 * repeats_bit;
    if (is_first_version) return stream.number(orders, repeats_bit - 1);
    int layout = orders | (has_repeats ? repeats_bit : 0) | (has_row_shifts ? shifts_bit : 0);
    stream.number(layout, 2 * shifts_bit - 1);
    orders = layout % repeats_bit;
    has_repeats = (layout & repeats_bit) != 0;
    has_row_shifts = (layout & shifts_bit) != 0;
    stream.number(floor, INT64_MAX);
    stream.number(plain_bytes, INT32_MAX);
  }
};

}  // namespace latkit::detail::bricks
