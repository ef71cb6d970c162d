// How a GPU's products read the rows of a matrix, in plain floats or straight from 16 bits.
//
// A reader hands out packs of `width` complex numbers. It finds a pack's place in a row once, as a
// `Column`, which then serves every row.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>
#include <latkit/codec/detail/fp16_tiles.hpp>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/core/detail/wide.hpp>

namespace latkit::detail {

/// A site of a packed basis: an exponent and 12 complex numbers.
inline constexpr int site_words = 25;

/// Vectors of contiguous elements, numbered by (batch, vector).
template <class T>
struct VectorBatch {
  T* data = nullptr;
  std::int64_t batch_stride = 0;
  std::int64_t vector_stride = 0;

  KOKKOS_FORCEINLINE_FUNCTION T* at(std::int64_t batch, int vector) const {
    return data + batch * batch_stride + vector * vector_stride;
  }
  /// Starting at another vector, and at another element of each.
  VectorBatch from(std::int64_t batch, int vector, std::int64_t element = 0) const {
    return {at(batch, vector) + element, batch_stride, vector_stride};
  }
};

/// `W` complex numbers, real part first.
template <class T, int W>
using Pack = Wide<typename T::value_type, 2 * W>;

template <int W, class T>
KOKKOS_FORCEINLINE_FUNCTION Pack<T, W> load_pack(T const* vector, int pack) {
  return reinterpret_cast<Pack<T, W> const*>(vector)[pack];
}

template <class R>
concept RowReader = requires(R const& reader) {
  reader.load(reader.rows.at(0, 0), reader.column(0));
  { R::width } -> std::convertible_to<int>;
};

template <class T, int W>
struct PlainReader {
  static constexpr int width = W;
  VectorBatch<T> rows;

  KOKKOS_FORCEINLINE_FUNCTION static int column(int pack) { return pack; }
  KOKKOS_FORCEINLINE_FUNCTION static Pack<T, W> load(T const* row, int column) {
    return load_pack<W>(row, column);
  }
};

/// Decodes to within the rounding of the group's scale, which is all that a product needs, in three
/// instructions a word. Scales below the smallest normal float count as zero.
class QuickDecoder {
 public:
  KOKKOS_FORCEINLINE_FUNCTION explicit QuickDecoder(int exponent_word) {
    constexpr int zero_exponent = -254;
    constexpr int infinite = fp16::infinite_exponent;
    int const k = Kokkos::min(exponent_word - fp16::exponent_bias, infinite);
    scale_ = Kokkos::bit_cast<float>(
        fp16::normal_scale_bits(k < fp16::min_normal_exponent ? zero_exponent : k));
  }

  KOKKOS_FORCEINLINE_FUNCTION float operator()(std::uint32_t word) const {
    // In the mantissa of 256, the word counts units of 2^-15; that spares the slow conversion.
    constexpr std::uint32_t bits_of_256 = 0x43800000;
    float const fraction = Kokkos::bit_cast<float>(bits_of_256 | word) - 257.0F;
    return Kokkos::fma(fraction, scale_, 0x1p-16F * scale_);
  }

 private:
  float scale_;
};

/// A packed basis whose rows are whole 8-byte pieces. A pack's four words lie in at most two.
struct PackedSiteReader {
  static constexpr int width = 2;
  VectorBatch<std::uint16_t> rows;

  struct Column {
    std::uint32_t exponent;
    std::uint32_t low_piece;
    std::uint32_t high_piece;
    int shift;
  };

  KOKKOS_FORCEINLINE_FUNCTION static Column column(int pack) {
    std::uint32_t const site = static_cast<std::uint32_t>(pack) / 6;
    std::uint32_t const word = 4 * static_cast<std::uint32_t>(pack) + site + 1;
    return {site_words * site, word / 4, (word + 3) / 4, static_cast<int>(16 * (word % 4))};
  }

  KOKKOS_FORCEINLINE_FUNCTION static Wide<float, 4> load(std::uint16_t const* row,
                                                         Column const& column) {
    auto const* const pieces = reinterpret_cast<Wide<std::uint64_t, 1> const*>(row);
    std::uint64_t const low = pieces[column.low_piece].at[0];
    std::uint64_t const high = pieces[column.high_piece].at[0];
    // Two shifts, since one of 64 bits is undefined.
    std::uint64_t const words = low >> column.shift | high << 1 << (63 - column.shift);
    QuickDecoder const decode(row[column.exponent]);
    Wide<float, 4> pack;
    for (int i = 0; i < 4; ++i) pack.at[i] = decode(static_cast<std::uint16_t>(words >> 16 * i));
    return pack;
  }
};

/// Rows that are a series of records in any form of the 16-bit code, as coarse vectors are.
struct PackedRecordReader {
  static constexpr int width = 1;
  VectorBatch<std::uint16_t> rows;
  fp16::RowLayout record;
  Divisor<int> record_elements;

  struct Column {
    std::uint32_t start;
    fp16::RowLayout::Place parts[2];
  };

  KOKKOS_FORCEINLINE_FUNCTION Column column(int pack) const {
    int number = pack;
    int const within = record_elements.split(number);
    return {static_cast<std::uint32_t>(number) * record.words(),
            {record.place(2 * within), record.place(2 * within + 1)}};
  }

  KOKKOS_FORCEINLINE_FUNCTION static Wide<float, 2> load(std::uint16_t const* row,
                                                         Column const& column) {
    Wide<float, 2> pack;
    for (int i = 0; i < 2; ++i) {
      auto const& place = column.parts[i];
      std::uint16_t const first = row[column.start + place.first];
      std::uint16_t const second = row[column.start + place.second];
      pack.at[i] = place.is_exact ? fp16::join_halves(first, second) : QuickDecoder(first)(second);
    }
    return pack;
  }
};

/// A batch of matrices, each with `rows` rows of `length` complex numbers.
template <class T>
struct MatrixBatch {
  /// One of the two is set.
  VectorBatch<T> plain = {};
  VectorBatch<std::uint16_t> packed = {};
  /// The form of a packed row's records.
  codec::Fp16Row record = {};

  std::int64_t batches = 0;
  int rows = 0;
  std::int64_t length = 0;
  /// If it is given, a matrix whose entry is 0 is skipped.
  int const* active = nullptr;
};

/// So that a place in a row, even in words, fits 32 bits.
inline constexpr std::int64_t max_row_length = (std::int64_t{1} << 30) - 1;

/// Calls `use(reader)` with the widest reader that fits. Every vector that meets the matrix starts
/// a multiple of `length` elements into its allocation, so an even length aligns pairs.
template <class T, class Use>
void with_reader(MatrixBatch<T> const& matrix, Use const& use) {
  if (matrix.length > max_row_length) {
    fail_usage("a GPU takes blocks, and a rank's coarse vectors, of fewer than 2^30 elements, not ",
               matrix.length);
  }
  if constexpr (std::same_as<typename T::value_type, float>) {
    if (matrix.packed.data != nullptr) {
      bool const holds_sites = matrix.record == codec::Fp16Row{0, 24, 24};
      if (holds_sites && matrix.packed.vector_stride % 4 == 0) {
        return use(PackedSiteReader{matrix.packed});
      }
      return use(PackedRecordReader{matrix.packed, fp16::RowLayout(matrix.record),
                                    Divisor<int>(matrix.record.floats() / 2)});
    }
    if (matrix.length % 2 == 0) return use(PlainReader<T, 2>{matrix.plain});
  }
  use(PlainReader<T, 1>{matrix.plain});
}

}  // namespace latkit::detail
