// The filter's parameters, as a file stores them; see docs/formats/hdf5-filter.md.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <latkit/codec/bricks/chunks.hpp>
#include <span>
#include <vector>

#include "latkit_hdf5.h"

namespace latkit::hdf5 {

using Words = std::span<unsigned const>;

/// Where each parameter is. The caller's come before `type_word`, and the dataset's from there on.
enum WordPlace : std::size_t {
  version_word,
  target_word,
  digits_word,
  places_word,
  flags_word,
  fill_low_word,
  fill_high_word,
  type_word
};

/// What the filter must know of a dataset.
struct ChunkFormat {
  /// It has no data.
  codec::BrickBuffer<> shape;
  bool is_big_endian = false;
  bool pads_with_zeros = false;
  /// One point, little-endian.
  std::vector<std::byte> fill_value;

  std::size_t point_bytes() const { return std::size_t{1} * shape.components * shape.value_bytes; }
  codec::ChunkFill fill() const { return {fill_value, pads_with_zeros}; }

  /// Throws if there are more than 2^60.
  std::size_t bytes() const {
    return detail::bricks::values_of(shape, {})->shape.bytes().value_or(0);
  }
};

/// The fields of `type_word`.
struct TypeBits {
  static constexpr unsigned size_mask = 0xff;
  static constexpr int kind_shift = 8;
  static constexpr unsigned kind_mask = 3;
  static constexpr unsigned complex = 1 << 10;
  static constexpr unsigned big_endian = 1 << 11;
  static constexpr unsigned pads_with_zeros = 1 << 12;
  static constexpr int end = 13;
};

inline void check_version(Words words) {
  if (!words.empty() && words[version_word] != LATKIT_HDF5_VERSION) {
    detail::fail_unsupported("",
                             "the filter's first parameter is the version of the others, which "
                             "must be ",
                             int{LATKIT_HDF5_VERSION}, " for this latkit, not ",
                             words[version_word]);
  }
}

/// The caller's parameters, with the defaults of those that are missing. Those of another dataset
/// are dropped, since a copy inherits them.
inline std::vector<unsigned> callers_words(Words given) {
  check_version(given);
  std::vector<unsigned> words(given.begin(), given.end());
  bool const has_fill = words.size() > flags_word && (words[flags_word] & LATKIT_HDF5_FILL) != 0;
  std::size_t const needed = has_fill ? type_word : flags_word;
  if (!words.empty() && words.size() < needed) {
    detail::fail_usage("the filter needs ", needed, " parameters (version, target, digits, places",
                       has_fill ? ", flags and two for the fill value" : "", "), not ",
                       words.size());
  }
  words.resize(type_word);
  words[version_word] = LATKIT_HDF5_VERSION;
  return words;
}

inline codec::ErrorTarget target_in(Words words) {
  static_assert(LATKIT_HDF5_RATIO == static_cast<int>(codec::ErrorTarget::Kind::ratio));
  if (words[target_word] > LATKIT_HDF5_RATIO) {
    detail::fail_usage("the filter's second parameter is a target from 0 to ",
                       int{LATKIT_HDF5_RATIO}, ", not ", words[target_word]);
  }
  std::int64_t const places = static_cast<std::int32_t>(words[places_word]);
  std::string const text = detail::concat(words[digits_word], "e", -places);
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    detail::fail_usage("the error target ", text, " is beyond the range of a double");
  }
  return {static_cast<codec::ErrorTarget::Kind>(words[target_word]), value};
}

/// For a chunk with so many axes. Throws unless the words make sense.
inline codec::BrickOptions options_in(Words words, int axes) {
  unsigned const flags = words[flags_word];
  auto const has = [flags](unsigned flag) { return (flags & flag) != 0; };
  if (flags >= unsigned{LATKIT_HDF5_AXIS} << axes) {
    detail::fail_usage("the filter's flags ", flags,
                       " are not all known, or name an axis that is "
                       "not among the chunk's ",
                       axes);
  }
  if (std::popcount(flags & (LATKIT_HDF5_BEST | LATKIT_HDF5_FAST)) > 1 ||
      std::popcount(flags & (LATKIT_HDF5_BUILT_IN | LATKIT_HDF5_FITTED | LATKIT_HDF5_NEURAL)) > 1) {
    detail::fail_usage("the filter's flags ", flags, " name two presets or two models");
  }
  codec::BrickOptions options{.target = target_in(words),
                              .bound_modulus = has(LATKIT_HDF5_BOUND_MODULUS),
                              .ship_decoder = has(LATKIT_HDF5_SHIP_DECODER)};
  if (has(LATKIT_HDF5_BEST)) options.preset = codec::BrickPreset::best;
  if (has(LATKIT_HDF5_FAST)) options.preset = codec::BrickPreset::fast;
  if (has(LATKIT_HDF5_BUILT_IN)) options.fit = codec::BrickFit::nothing;
  if (has(LATKIT_HDF5_FITTED)) options.fit = codec::BrickFit::taps_and_tables;
  if (has(LATKIT_HDF5_NEURAL)) options.fit = codec::BrickFit::neural;
  if (has(LATKIT_HDF5_FILL)) {
    options.fill =
        std::bit_cast<double>(std::uint64_t{words[fill_high_word]} << 32 | words[fill_low_word]);
  }
  for (int axis = 0; axis < axes; ++axis) {
    if (has(LATKIT_HDF5_AXIS << (axes - 1 - axis))) options.axes.push_back(axis);
  }
  return options;
}

inline std::size_t words_for(std::size_t bytes) { return (bytes + 3) / 4; }

inline void append(std::vector<unsigned>& words, ChunkFormat const& format) {
  codec::BrickBuffer<> const& shape = format.shape;
  words.push_back(shape.value_bytes |
                  static_cast<unsigned>(shape.number_kind) << TypeBits::kind_shift |
                  (shape.is_complex ? TypeBits::complex : 0) |
                  (format.is_big_endian ? TypeBits::big_endian : 0) |
                  (format.pads_with_zeros ? TypeBits::pads_with_zeros : 0));
  std::size_t const fill_start = words.size();
  words.resize(fill_start + words_for(format.point_bytes()));
  std::memcpy(&words[fill_start], format.fill_value.data(), format.point_bytes());
  for (auto extent = shape.extents.rbegin(); extent != shape.extents.rend(); ++extent) {
    words.push_back(static_cast<unsigned>(*extent));
  }
}

/// The inverse of `append`. Throws unless the words are sound.
inline ChunkFormat format_in(Words words) {
  check_version(words);
  auto const require = [](bool holds) {
    if (holds) return;
    detail::fail(ErrorKind::format, "",
                 "the filter's parameters do not describe chunks of numbers");
  };
  require(words.size() > type_word);
  unsigned const type = words[type_word];
  unsigned const size = type & TypeBits::size_mask;
  auto const kind =
      static_cast<codec::NumberKind>(type >> TypeBits::kind_shift & TypeBits::kind_mask);
  bool const is_complex = (type & TypeBits::complex) != 0;
  require(type >> TypeBits::end == 0 && std::has_single_bit(size) && size <= 8);
  require(kind == codec::NumberKind::floating
              ? size >= (is_complex ? 4 : 2)
              : kind <= codec::NumberKind::unsigned_integer && !is_complex);
  ChunkFormat format{.shape = {.value_bytes = static_cast<int>(size),
                               .components = is_complex ? 2 : 1,
                               .is_complex = is_complex,
                               .number_kind = kind},
                     .is_big_endian = (type & TypeBits::big_endian) != 0,
                     .pads_with_zeros = (type & TypeBits::pads_with_zeros) != 0};
  Words const rest = words.subspan(type_word + 1);
  require(rest.size() > words_for(format.point_bytes()));
  auto const fill_value = std::as_bytes(rest).first(format.point_bytes());
  format.fill_value.assign(fill_value.begin(), fill_value.end());
  Words const extents = rest.subspan(words_for(format.point_bytes()));
  require(extents.size() <= detail::bricks::most_array_axes &&
          std::ranges::count(extents, 0U) == 0);
  format.shape.extents.assign(extents.rbegin(), extents.rend());
  return format;
}

}  // namespace latkit::hdf5
