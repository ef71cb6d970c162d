// A brick's words: from and to the caller's array, and from its reals.
#pragma once

#include <latkit/codec/bricks/detail/brick_coder.hpp>

namespace latkit::detail::bricks {

/// NaNs, infinities and the fill value, among floats or doubles that are their own reals. A mapped
/// special value has a NaN as its real.
template <ValueBits Bits>
struct IsSpecial {
  /// Infinity if there is no fill value.
  Bits fill = Format<Bits>::infinity;
  /// The bits that must equal the fill value's.
  Bits compared = -1;

  KOKKOS_FUNCTION explicit IsSpecial(Settings const& stream) {
    if (!stream.has_fill || stream.is_mapped()) return;
    compared = static_cast<Bits>(stream.fill_mask());
    fill = static_cast<Bits>(stream.fill) & compared;
  }
  KOKKOS_FORCEINLINE_FUNCTION bool operator()(Bits bits) const {
    return (int{!Format<Bits>::is_finite(bits)} | int{(bits & compared) == fill}) != 0;
  }
};

/// For a mapped type.
KOKKOS_FORCEINLINE_FUNCTION bool is_special_word(Settings const& stream, int64_t word) {
  return !stream.is_finite(word) || stream.is_fill(word) ||
         (stream.is_logarithmic && stream.significand_of(word) == 0);
}

/// Fills `words`, whose padding repeats the last value.
template <Team T, ValueBits Bits>
LATKIT_STAGE void load_words(T const& team, ValueType const type, BrickPlace const& place,
                             void const* array, Bits* words) {
  WideStrides const own = wide_dense_strides(place.size);
  if (type.value_bytes == sizeof(Bits)) {
    copy_values(team, place.size, words, own, static_cast<Bits const*>(array) + place.offset,
                place.strides);
  } else if constexpr (sizeof(Bits) == 8) {
    auto const* const first = static_cast<uint8_t const*>(array) + place.offset * type.value_bytes;
    team.each(place.size, [=, strides = place.strides](int x, int y, int z) {
      words[x + y * own[1] + z * own[2]] =
          type.load(first + (x * strides[0] + y * strides[1] + z * strides[2]) * type.value_bytes);
    });
  }
  BrickShape const shape(place.size);
  team.each(shape.padded() - shape.values,
            [words, end = shape.values](int i) { words[end + i] = words[end - 1]; });
}

/// Gives the array its part of them.
template <Team T, ValueBits Bits>
LATKIT_STAGE void store_words(T const& team, ValueType const type, BrickPlace const& place,
                              void* array, Bits const* words) {
  WideStrides own = wide_dense_strides(place.size);
  for (int axis = 0; axis < 3; ++axis) own[axis] *= place.steps[axis];
  words += linear_index(place.part.origin, place.size);
  if (type.value_bytes == sizeof(Bits)) {
    copy_values(team, place.part.extents, static_cast<Bits*>(array) + place.offset, place.strides,
                words, own);
  } else if constexpr (sizeof(Bits) == 8) {
    auto* const first = static_cast<uint8_t*>(array) + place.offset * type.value_bytes;
    team.each(place.part.extents, [=, strides = place.strides](int x, int y, int z) {
      type.store(first + (x * strides[0] + y * strides[1] + z * strides[2]) * type.value_bytes,
                 words[x * own[0] + y * own[1] + z * own[2]]);
    });
  }
}

/// An ordinary value must not come back as the fill value, so it takes the one beside that, below
/// or above. Beside zero that is the least normal number, which no processor flushes.
template <Team T, ValueBits Bits>
LATKIT_STAGE void avoid_fill(T const& team, Settings const& stream, bool falls, int count,
                             Bits* words) {
  int64_t beside = wrapping_add(stream.fill, falls ? -1 : 1);
  if (stream.fill_is_zero()) {
    beside = (stream.value_bytes == 2 ? 1 : int64_t{1} << stream.layout().fraction_bits) |
             (falls ? ~stream.highest_word() : 0);
  } else if (stream.is_floating() && stream.fill < 0) {
    beside = wrapping_add(stream.fill, falls ? 1 : -1);
  }
  team.each(count, [words, compared = static_cast<Bits>(stream.fill_mask()),
                    fill = static_cast<Bits>(stream.fill),
                    other = static_cast<Bits>(stream.word_of(beside))](int i) {
    words[i] = ((words[i] ^ fill) & compared) == 0 ? other : words[i];
  });
}

/// In place. `is_negative(i)` serves a logarithmic type.
template <Team T, class Signs>
LATKIT_STAGE void words_from_reals(T const& team, ValueType const type, int count, int64_t* words,
                                   Signs const is_negative) {
  team.each(count, [=](int i) {
    words[i] = type.word_from_real(words[i], type.is_logarithmic && is_negative(i));
  });
}

}  // namespace latkit::detail::bricks
