// Keeping a container's fill value exact, and out of a chunk's range.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/core/detail/erased.hpp>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace latkit::detail::bricks {

inline double half_to_double(std::uint16_t bits) {
  int const exponent = bits >> 10 & 31;
  int const significand = (bits & 1023) + (exponent > 0 ? 1024 : 0);
  double const size = exponent == 31 ? std::numeric_limits<double>::infinity()
                                     : significand * power_of_two(std::max(1, exponent) - 25);
  return bits >> 15 != 0 ? -size : size;
}

/// The numbers of one type, as doubles.
class ChunkNumbers {
 public:
  explicit ChunkNumbers(ArrayShape const& shape)
      : kind_(shape.number_kind), bytes_(shape.value_bytes) {}

  /// Calls `work(numbers)` for one block of `stored` after another.
  void in_blocks(std::span<std::byte const> stored,
                 FunctionRef<void(std::span<double const>)> work) const {
    std::array<double, 512> block;
    while (!stored.empty()) {
      std::span const numbers(block.data(), std::min(block.size(), stored.size() / bytes_));
      convert(stored.data(), numbers);
      work(numbers);
      stored = stored.subspan(numbers.size() * bytes_);
    }
  }

  /// What a floating-point type makes of `value`.
  double rounded(double value) const {
    if (kind_ != codec::NumberKind::floating || bytes_ == 8 || !std::isfinite(value)) return value;
    int const last_place = bytes_ == 4 ? std::max(std::ilogb(value), -126) - 23
                                       : std::max(std::ilogb(value), -14) - 10;
    return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  }

  /// Whether several integers of the type turn into this double.
  bool is_ambiguous(double value) const {
    return kind_ != codec::NumberKind::floating && std::abs(value) >= 0x1p53;
  }

 private:
  template <class T>
  static void convert_as(std::byte const* from, std::span<double> to) {
    for (std::size_t i = 0; i < to.size(); ++i) {
      T value;
      std::memcpy(&value, from + i * sizeof value, sizeof value);
      to[i] = static_cast<double>(value);
    }
  }

  void convert(std::byte const* from, std::span<double> to) const {
    // By NumberKind, and by the logarithm of the size.
    static constexpr void (*converters[3][4])(std::byte const*, std::span<double>) = {
        {nullptr, convert_as<std::uint16_t>, convert_as<float>, convert_as<double>},
        {convert_as<std::int8_t>, convert_as<std::int16_t>, convert_as<std::int32_t>,
         convert_as<std::int64_t>},
        {convert_as<std::uint8_t>, convert_as<std::uint16_t>, convert_as<std::uint32_t>,
         convert_as<std::uint64_t>}};
    converters[static_cast<int>(kind_)][bit_length(bytes_) - 1](from, to);
    if (kind_ != codec::NumberKind::floating || bytes_ != 2) return;
    for (double& value : to) value = half_to_double(static_cast<std::uint16_t>(value));
  }

  codec::NumberKind kind_;
  std::size_t bytes_;
};

/// Which markers occur among some numbers, and the extremes of the other finite ones.
class MarkerSurvey {
 public:
  MarkerSurvey(ChunkNumbers const& type, std::span<std::byte const> stored,
               std::vector<double> const& markers) {
    type.in_blocks(stored, [&](std::span<double const> block) {
      for (double const marker : markers) {
        if (!has(marker) && std::ranges::count(block, marker) > 0) found_.push_back(marker);
      }
      for (double const value : block) {
        if (value >= low_.next && -value >= high_.next) continue;
        if (!std::isfinite(value) || has(value)) continue;
        low_.include(value);
        high_.include(-value);
      }
    });
  }

  bool has(double marker) const { return std::ranges::find(found_, marker) != found_.end(); }
  bool has_any_but(double marker) const { return std::ssize(found_) > (has(marker) ? 1 : 0); }
  double least() const { return low_.first; }
  double largest() const { return -high_.first; }

  /// An extreme so far from all other values that it may be a marker which nobody declared.
  std::optional<double> lone_extreme() const {
    constexpr double least_gap = 4;
    if (!(least() < largest())) return std::nullopt;
    bool const low_is_alone = low_.next - least() > least_gap * (largest() - low_.next);
    bool const high_is_alone = largest() + high_.next > least_gap * (-high_.next - least());
    if (high_is_alone && (!low_is_alone || largest() > -least())) return largest();
    return low_is_alone ? std::optional(least()) : std::nullopt;
  }

 private:
  /// The two least values that differ.
  struct Lowest {
    double first = std::numeric_limits<double>::infinity();
    double next = first;

    void include(double value) {
      if (value == first) return;
      next = std::min(next, std::max(first, value));
      first = std::min(first, value);
    }
  };

  std::vector<double> found_;
  Lowest low_;
  /// Of the negated values.
  Lowest high_;
};

inline codec::BrickOptions lossless_like(codec::BrickOptions const& options) {
  return {.preset = options.preset, .threads = options.threads, .progress = options.progress};
}

/// Sets the fill value and the range for the numbers `stored`. Where those options cannot keep the
/// container's `fill_value` exact or out of the range, the chunk becomes lossless.
inline codec::BrickOptions with_markers(codec::BrickOptions options, ChunkNumbers const& type,
                                        std::span<std::byte const> stored,
                                        std::span<std::byte const> fill_value) {
  using Kind = codec::ErrorTarget::Kind;
  Kind const kind = options.target.kind;
  bool const has_one_bound = options.component_bounds.empty();
  if (kind != Kind::psnr && options.target.value == 0 && has_one_bound) return options;

  std::vector<double> markers;
  if (options.fill) markers.push_back(type.rounded(*options.fill));
  type.in_blocks(fill_value, [&](std::span<double const> parts) {
    markers.insert(markers.end(), parts.begin(), parts.end());
  });
  markers.push_back(0);
  double exact = markers.front();
  MarkerSurvey survey(type, stored, markers);
  // nccopy and xarray keep a variable's _FillValue where no codec sees it.
  if (auto const lone = survey.lone_extreme(); lone && !options.fill) {
    if (exact == 0 || !survey.has(exact)) exact = *lone;
    markers.push_back(*lone);
    survey = MarkerSurvey(type, stored, markers);
  }

  // No value may turn into a fill value that means "missing". Zero is just the containers' default.
  if (!options.fill && std::isfinite(exact) && (exact != 0 || survey.has(0))) options.fill = exact;
  bool is_lossless = type.is_ambiguous(exact) && survey.has(exact);
  if (type.is_ambiguous(exact)) options.fill.reset();

  bool const uses_range = kind == Kind::relative || kind == Kind::psnr;
  if (uses_range && !options.range && survey.has_any_but(exact)) {
    is_lossless |= !(survey.least() < survey.largest()) || !has_one_bound ||
                   type.is_ambiguous(survey.least()) || type.is_ambiguous(survey.largest());
    options.range = std::min(survey.largest() - survey.least(), std::numeric_limits<double>::max());
  }
  return is_lossless ? lossless_like(options) : options;
}

}  // namespace latkit::detail::bricks
