// Arrays whose type is chosen at run time, read and written with no help from the codec.
#pragma once

#include <cmath>
#include <cstring>
#include <latkit/codec/bricks.hpp>
#include <numeric>

namespace latkit::test {

struct NumberType {
  codec::NumberKind kind;
  int bytes;

  bool is_floating() const { return kind == codec::NumberKind::floating; }
  long double highest() const {
    if (is_floating()) return bytes == 2 ? 65504 : bytes == 4 ? 3.4e38L : 1.79e308L;
    return std::ldexp(1.0L, 8 * bytes - (kind == codec::NumberKind::signed_integer ? 1 : 0)) - 1;
  }
  long double lowest() const {
    return kind == codec::NumberKind::unsigned_integer ? 0 : -highest() - (is_floating() ? 0 : 1);
  }
};

inline constexpr NumberType half_type{codec::NumberKind::floating, 2};
inline constexpr NumberType float_type{codec::NumberKind::floating, 4};
inline constexpr NumberType double_type{codec::NumberKind::floating, 8};

struct TypedArray {
  NumberType type;
  std::vector<std::int64_t> extents;
  int components = 1;
  std::vector<std::byte> bytes;

  TypedArray(NumberType held, std::vector<std::int64_t> shape, int count = 1)
      : type(held), extents(std::move(shape)), components(count), bytes(size() * type.bytes) {}

  std::int64_t size() const {
    return std::reduce(extents.begin(), extents.end(), std::int64_t{components}, std::multiplies());
  }

  /// x first.
  std::vector<std::int64_t> point_of(std::int64_t index) const {
    std::vector<std::int64_t> point;
    index /= components;
    for (std::int64_t const extent : extents) {
      point.push_back(index % extent);
      index /= extent;
    }
    return point;
  }

  codec::BrickBuffer<> buffer() {
    return {.data = bytes.data(),
            .extents = extents,
            .value_bytes = type.bytes,
            .components = components,
            .number_kind = type.kind};
  }

  std::uint64_t bits(std::int64_t i) const {
    std::uint64_t result = 0;
    std::memcpy(&result, &bytes[i * type.bytes], type.bytes);
    return result;
  }
  void set_bits(std::int64_t i, std::uint64_t value) {
    std::memcpy(&bytes[i * type.bytes], &value, type.bytes);
  }

  long double at(std::int64_t i) const {
    std::uint64_t const own = bits(i);
    auto const whole = static_cast<long double>(own);
    if (!type.is_floating()) return whole > type.highest() ? whole + 2 * type.lowest() : whole;
    if (type.bytes == 8) return std::bit_cast<double>(own);
    if (type.bytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(own));
    auto const exponent = static_cast<int>(own >> 10 & 31);
    auto const fraction = static_cast<long double>(own & 1023);
    long double size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    return own >> 15 != 0 ? -size : size;
  }

  /// To a value near `value`.
  void set(std::int64_t i, long double value) {
    if (std::isfinite(value)) value = std::clamp(value, type.lowest(), type.highest());
    if (!type.is_floating()) {
      auto const size = static_cast<std::uint64_t>(std::abs(value));
      return set_bits(i, value < 0 ? 0 - size : size);
    }
    if (type.bytes == 8)
      return set_bits(i, std::bit_cast<std::uint64_t>(static_cast<double>(value)));
    if (type.bytes == 4)
      return set_bits(i, std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    if (!std::isfinite(value)) return set_bits(i, 0x7E01);
    int const exponent = std::max(std::ilogb(value), -14);
    auto const significand = static_cast<int>(std::ldexp(std::abs(value), 10 - exponent));
    set_bits(i, (std::signbit(value) ? 0x8000 : 0) + ((exponent + 14) << 10) + significand);
  }
};

}  // namespace latkit::test
