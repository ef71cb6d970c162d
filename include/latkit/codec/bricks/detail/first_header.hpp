// From a caller's options to a stream's header, as far as the values have no say.
#pragma once

#include <latkit/codec/bricks/detail/stream_header.hpp>

namespace latkit::detail::bricks {

/// What a preset chooses where the options do not.
struct PresetDefaults {
  int edge;
  int lanes;
  codec::BrickFit fit;
  /// The hundredths of a decibel by which a PSNR may pass its target.
  int psnr_window;
};

inline PresetDefaults defaults_of(codec::BrickPreset preset) {
  using codec::BrickFit;
  if (preset == codec::BrickPreset::best)
    return {.edge = 64, .lanes = 8, .fit = BrickFit::taps_and_tables, .psnr_window = 1};
  if (preset == codec::BrickPreset::fast)
    return {.edge = 32, .lanes = 16, .fit = BrickFit::nothing, .psnr_window = 9};
  return {.edge = 32, .lanes = 16, .fit = BrickFit::taps, .psnr_window = 3};
}

inline bool is_finite_and_not_negative(double value) {
  auto const bits = std::bit_cast<int64_t>(value);
  return Format<int64_t>::is_finite(bits) && (bits >= 0 || bits == INT64_MIN);
}

inline void check_target(ArrayShape const& shape, codec::BrickOptions const& options) {
  using Kind = codec::ErrorTarget::Kind;
  Kind const kind = options.target.kind;
  auto const& bounds = options.component_bounds;
  if (!is_finite_and_not_negative(options.target.value) ||
      !std::all_of(bounds.begin(), bounds.end(), is_finite_and_not_negative)) {
    fail_usage("the error target must be finite and not negative");
  }
  if (kind == Kind::ratio && options.target.value < 1)
    fail_usage("a ratio must be at least 1, not ", format_number(options.target.value));
  if (options.range && !is_finite_and_not_negative(*options.range))
    fail_usage("the range must be finite and not negative");
  if (options.range && kind != Kind::relative && kind != Kind::psnr)
    fail_usage("a range serves only a relative bound or a PSNR");
  bool const is_searched = kind == Kind::psnr || kind == Kind::ratio;
  if (options.bound_modulus && is_searched)
    fail_usage("a ", to_string(kind), " target sets no bound on a modulus");
  if (bounds.empty()) return;
  if (is_searched) fail_usage("components cannot have a ", to_string(kind), " target each");
  if (bounds.size() > StreamHeader::most_component_bounds)
    fail_usage("at most ", StreamHeader::most_component_bounds, " components can have own bounds");
  if (std::ssize(bounds) != shape.whole_components()) {
    fail_usage("there are ", bounds.size(), " bounds, but the array has ", shape.whole_components(),
               " components");
  }
}

/// As a word. A floating-point type takes the nearest number.
inline int64_t fill_word(ValueType const& type, double fill) {
  using Double = Format<int64_t>;
  auto const bits = std::bit_cast<int64_t>(fill);
  ValueType const linear{type.value_bytes, type.number_kind};
  int64_t const word = linear.word_from_real(bits, false);
  if (!type.is_floating() && linear.real_of(word) != (Double::significand(bits) == 0 ? 0 : bits))
    fail_usage("the array's integers cannot hold the fill value ", format_number(fill));
  return word;
}

/// Whether the encoder may choose the axes that a brick spans.
inline bool axes_are_free(codec::BrickOptions const& options) {
  return options.axes.empty() && options.brick == Coord<3>::filled(options.brick[0]);
}

/// With a bit for each axis.
inline int first_spanned_axes(ArrayShape const& shape, codec::BrickOptions const& options) {
  int spanned = 0;
  for (int const axis : options.axes) {
    if (options.axes.size() > 3 || axis < 0 || axis >= shape.axes || spanned >> axis != 0) {
      fail_usage("a brick spans 1 to 3 of the array's ", shape.axes,
                 " axes, which count from 0 and must ascend");
    }
    spanned |= 1 << axis;
  }
  if (!axes_are_free(options)) return spanned != 0 ? spanned : all_axes;
  for (int axis = 0; axis < shape.axes && std::popcount<unsigned>(spanned) < 3; ++axis) {
    if (shape.extents[axis] > 1) spanned |= 1 << axis;
  }
  return spanned <= all_axes ? all_axes : spanned;
}

/// Throws unless the options make sense for the shape.
inline StreamHeader start_header(ArrayShape const& shape, codec::BrickOptions const& options) {
  using Kind = codec::ErrorTarget::Kind;
  check_target(shape, options);
  if (!shape.bytes()) fail_usage("an array of ", shape.text(), " has more than 2^60 bytes");
  PresetDefaults const preset = defaults_of(options.preset);
  StreamHeader header{shape};
  header.cut = cut_along(shape, first_spanned_axes(shape, options), options.brick, preset.edge);
  if (!BrickGrid::allows(shape, header.cut)) {
    fail_usage("a brick needs edges from ", shortest_edge, " and at most ", most_brick_values,
               " values, not ", to_string(header.cut.edges));
  }
  header.target = options.target;
  header.bound_modulus = options.bound_modulus && shape.is_complex;
  header.component_bounds = options.component_bounds;
  header.quantisers.resize(options.component_bounds.size());
  if (!options.component_bounds.empty()) {
    header.target.value = std::ranges::max(
        options.component_bounds, {}, [](double bound) { return std::bit_cast<int64_t>(bound); });
  }
  Settings& settings = header.settings;
  header.set_value_type();
  if (options.preset == codec::BrickPreset::fast) {
    bool const fits = options.fit.value_or(codec::BrickFit::nothing) != codec::BrickFit::nothing;
    if (fits || options.model || options.ship_decoder)
      fail_usage("the fast preset has no model to fit, use or ship");
    settings.transform = fast_transform;
  }
  settings.lanes = options.lanes != 0 ? options.lanes : preset.lanes;
  if (settings.lanes != 8 && settings.lanes != 16 && settings.lanes != 32) {
    fail_usage("there are 8, 16 or 32 lanes, not ", options.lanes);
  }
  settings.has_fill =
      options.fill && Format<int64_t>::is_finite(std::bit_cast<int64_t>(*options.fill));
  if (settings.has_fill) settings.fill = fill_word(settings, options.fill.value_or(0));
  settings.is_bounded = options.target.kind != Kind::psnr && options.target.kind != Kind::ratio;
  if (options.model && !options.embed_model && !options.ship_decoder)
    header.model_hash = options.model->hash();
  return header;
}

}  // namespace latkit::detail::bricks
