// The arrays and options behind the golden brick streams. The values come from integers alone, so
// they are the same under every compiler flag.
#pragma once

#include <fstream>
#include <latkit/codec/bricks.hpp>
#include <latkit/core/hash.hpp>
#include <sstream>

#include "brick_programs.hpp"

namespace latkit::test {

template <class T>
using Cube = Kokkos::View<T***, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// A smooth hill, a step and a little noise, times 2^exponent; below 2^20 before that.
template <class T>
Cube<T> integer_landscape(int nx, int ny, int nz, int exponent, int noise = 40) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  Cube<T> const values("landscape", nz, ny, nx);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    auto const at = point_at(i, Coord<3>{nx, ny, nz});
    std::int64_t const x = 64 * at[0] / nx;
    std::int64_t const y = 64 * at[1] / ny;
    std::int64_t const height = x * (70 - x) * (y + 9) * 5 - (y - 20) * (y - 20) * at[2] +
                                (x > 40 ? 30000 : 0) +
                                static_cast<std::int64_t>(detail::digest(i) % (noise + 1));
    values.data()[i] =
        std::bit_cast<T>(detail::bricks::Format<Bits>::from_units(height - 50000, exponent));
  }
  return values;
}

inline std::vector<std::byte> golden_bytes(std::string const& name) {
  std::ostringstream contents;
  contents << std::ifstream(LATKIT_GOLDEN "/bricks/" + name, std::ios::binary).rdbuf();
  std::string const text = contents.str();
  auto const bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

/// The stream of version 1 that holds the same values, or nothing.
inline std::vector<std::byte> golden_of_first_version(std::string name) {
  return golden_bytes(name.replace(name.find("-v2"), 3, "-v1"));
}

/// `visit(file name, values, options)`. Between them they take every path of the format.
template <class Visit>
void for_each_golden_stream(Visit const& visit) {
  using codec::ErrorTarget;
  constexpr auto best = codec::BrickPreset::best;
  auto const holes = integer_landscape<float>(21, 18, 9, -12);
  for (int x = 3; x < 9; ++x) holes(2, 5, x) = holes(3, 6, x) = std::bit_cast<float>(0x7FC00001);
  holes(8, 17, 20) = -999;
  visit(
      "holes-v2.lkb", holes,
      codec::BrickOptions{
          .target = ErrorTarget::relative(1e-3), .brick = {12, 32, 32}, .lanes = 8, .fill = -999});
  visit("psnr-v2.lkb", integer_landscape<float>(33, 19, 10, 0),
        codec::BrickOptions{.target = ErrorTarget::psnr(70)});
  visit("cosine-v2.lkb", integer_landscape<double>(32, 16, 8, 0, 0),
        codec::BrickOptions{.target = ErrorTarget::psnr(60), .preset = best});
  auto const steps = integer_landscape<float>(48, 40, 1, 0, 0);
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps.data()[i] = detail::digest(i / 3) % 23 == 0 ? 9.0F : 0.0F;
  visit("interpolation-v2.lkb", steps,
        codec::BrickOptions{.target = ErrorTarget::absolute(0.01), .preset = best});
  visit("subnormal-v2.lkb", integer_landscape<float>(700, 1, 1, -149),
        codec::BrickOptions{.target = ErrorTarget::relative(1e-3), .lanes = 32});
  visit("wide-v2.lkb", integer_landscape<double>(16, 9, 5, -1015),
        codec::BrickOptions{.target = ErrorTarget::relative(1e-8), .lanes = 8});
  visit("exact-v2.lkb", integer_landscape<double>(16, 9, 5, -3),
        codec::BrickOptions{.lanes = 8, .fit = codec::BrickFit::taps_and_tables});
  // Noise that comes again and again, with either sign. The last rows are a constant brick.
  Cube<double> const repeats("repeats", 1, 12, 40);
  for (int i = 0; i < 8 * 40; ++i) {
    auto const noise = static_cast<double>(detail::digest(i % 41) >> 11);
    repeats.data()[i] = i % 3 == 0 ? -noise : noise;
  }
  visit("repeats-v2.lkb", repeats, codec::BrickOptions{.brick = {40, 8, 4}});
  auto const packed = integer_landscape<float>(40, 6, 2, 0);
  for (int i = 0; i < std::ssize(packed); ++i)
    packed.data()[i] =
        static_cast<float>((1 << 23) + 1 + (detail::digest(i) % 50 << (i < 240 ? 4 : 7)));
  visit("shifts-v2.lkb", packed, codec::BrickOptions{});
  visit("pointwise-v2.lkb", holes,
        codec::BrickOptions{.target = ErrorTarget::pointwise(1e-2), .lanes = 8});
  visit("ratio-v2.lkb", integer_landscape<float>(33, 19, 10, 0, 4000),
        codec::BrickOptions{.target = ErrorTarget::ratio(12), .axes = {0, 1, 2}});
  auto const rough = rough_field({24, 18, 10}, 0);
  rough(4, 5, 6) = std::bit_cast<float>(0x7FC00000);
  codec::BrickOptions learnt{.target = ErrorTarget::absolute(30), .fit = codec::BrickFit::neural};
  visit("neural-v2.lkb", rough, learnt);
  learnt = {.target = ErrorTarget::absolute(300), .lanes = 32, .ship_decoder = true};
  visit("shipped-v2.lkb", rough, learnt);
  learnt.lanes = 8;
  learnt.model = model_with(foreign_program(detail::bricks::Verdict::mixture));
  rough(7, 9, 11) = 3e7F;
  visit("foreign-v2.lkb", rough, learnt);
  constexpr auto fast = codec::BrickPreset::fast;
  visit("fast-v2.lkb", holes,
        codec::BrickOptions{.target = ErrorTarget::relative(1e-4),
                            .preset = fast,
                            .brick = {12, 32, 32},
                            .lanes = 8,
                            .fill = -999});
  // Its rows are cut into lines, and its corrections are digits.
  visit("fast-wide-v2.lkb", integer_landscape<double>(52, 3, 1, 0),
        codec::BrickOptions{.target = ErrorTarget::relative(1e-8), .preset = fast, .lanes = 8});
  // Three components on four axes.
  std::vector<std::int16_t> integers(3 * 10 * 2 * 9 * 4);
  auto const heights = integer_landscape<double>(60, 9, 4, -7);
  for (std::size_t i = 0; i < integers.size(); ++i)
    integers[i] = static_cast<std::int16_t>(heights.data()[i]);
  codec::BrickBuffer<> buffer{
      integers.data(), {10, 2, 9, 4}, 2, 3, false, codec::NumberKind::signed_integer};
  visit("integers-v2.lkb", buffer,
        codec::BrickOptions{
            .lanes = 8, .fill = 5, .axes = {0, 2, 3}, .component_bounds = {9, 0, 30}});
  for (std::size_t i = 0; i < integers.size(); ++i)
    integers[i] = static_cast<std::int16_t>(integers[i] + 15000);
  buffer = {integers.data(), {60, 36}, 2};
  visit("halves-v2.lkb", buffer, codec::BrickOptions{.target = ErrorTarget::relative(1e-2)});
}

}  // namespace latkit::test
