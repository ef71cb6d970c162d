// A container's chunks, against plain loops over the part that is not padding.
#include <algorithm>
#include <cmath>
#include <latkit/codec/bricks.hpp>
#include <latkit/codec/bricks/chunks.hpp>
#include <random>

#include "support/checks.hpp"

namespace latkit::test::chunk_tests {

using codec::ErrorTarget;

codec::BrickBuffer<> chunk_of(std::vector<float>& values, Coord<3> const& size) {
  return {.data = values.data(), .extents = {size[0], size[1], size[2]}};
}

codec::ChunkFill fill_with(float const& value) { return {std::as_bytes(std::span(&value, 1))}; }

/// From 99 to 101 inside the box `used`.
std::vector<float> padded(Coord<3> const& size, Coord<3> const& used, float padding) {
  std::vector<float> values(volume(size), padding);
  for (std::int64_t i = 0; i < volume(used); ++i) {
    auto const at = point_at(i, used);
    values[at[0] + size[0] * (at[1] + size[1] * at[2])] =
        static_cast<float>(100 + std::sin(0.2 * at[0] + 0.3 * at[1] - 0.1 * at[2]));
  }
  return values;
}

TEST_SUITE("bricks") {
  TEST_CASE("a chunk's padding is left out, comes back exactly, and is beside the range") {
    std::mt19937 random(7);
    for (int round = 0; round < 24; ++round) {
      Coord<3> size;
      Coord<3> used;
      for (int axis = 0; axis < 3; ++axis) {
        size[axis] = std::uniform_int_distribution(1, 24)(random);
        used[axis] = std::uniform_int_distribution(1, size[axis])(random);
      }
      float const fill_value = std::array{0.0F, -999.0F, 97.0F}[round % 3];
      codec::ChunkFill fill = fill_with(fill_value);
      fill.pads_with_zeros = round % 2 == 0;
      float const padding = fill.pads_with_zeros ? 0 : fill_value;
      std::vector<float> values = padded(size, used, padding);
      if (volume(used) > 9 && used[0] > 2)
        std::tie(values[0], values[1]) = std::pair(fill_value, 0.0F);
      auto const stream = codec::compress_chunk(chunk_of(values, size),
                                                {.target = ErrorTarget::relative(1e-3)}, fill);
      CHECK(codec::read_brick_info(stream).extents == chunk_of(values, used).extents);

      std::vector<float> back(values.size());
      codec::decompress_chunk(chunk_of(back, size), stream, fill);
      CHECK(std::ranges::equal(values, back, [&](float original, float decoded) {
        return original == fill_value ? decoded == original : std::abs(decoded - original) <= 2e-3;
      }));
    }
  }

  TEST_CASE("a full chunk has the stream that Kokkos's engine gives, on any number of threads") {
    Coord<3> const size{40, 24, 16};
    std::vector<float> values = padded(size, size, 0);
    for (auto const preset : {codec::BrickPreset::standard, codec::BrickPreset::fast}) {
      codec::BrickOptions const options{
          .target = ErrorTarget::psnr(70), .preset = preset, .brick = {8, 8, 8}, .threads = 3};
      CHECK(codec::compress_chunk(chunk_of(values, size), options, {}) ==
            codec::compress_bricks(Kokkos::DefaultHostExecutionSpace(), chunk_of(values, size),
                                   options));
    }
  }

  TEST_CASE("a stream that is not the chunk's is refused") {
    float const zero = 0;
    std::vector<float> values = padded({8, 8, 8}, {8, 8, 5}, zero);
    auto const stream = codec::compress_chunk(chunk_of(values, {8, 8, 8}), {}, fill_with(zero));
    check_local_error(ErrorKind::corrupt, {"8x8x5"}, [&] {
      codec::decompress_chunk(chunk_of(values, {8, 8, 4}), stream, fill_with(zero));
    });
    check_local_error(ErrorKind::corrupt, {"8x8x5"},
                      [&] { codec::decompress_chunk(chunk_of(values, {8, 8, 8}), stream, {}); });
  }
}

}  // namespace latkit::test::chunk_tests
