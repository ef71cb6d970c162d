// The brick codec as a GPU runs it: teams of 32 to 256 threads, for streams of 8, 16 and 32 lanes.
#include <Kokkos_Macros.hpp>

// With a GPU, the other tests of the codec run its teams.
#if !defined(KOKKOS_ENABLE_CUDA) && !defined(KOKKOS_ENABLE_HIP)

#include <latkit/codec/bricks/detail/decoder.hpp>
#include <latkit/codec/bricks/detail/encoder.hpp>
#include <set>

#include "support/checks.hpp"
#include "support/fiber_threads.hpp"
#include "support/golden_bricks.hpp"

namespace latkit::test::brick_team_tests {

namespace bricks = detail::bricks;
using Host = Kokkos::DefaultHostExecutionSpace;
using Stream = std::vector<std::byte>;
using Bytes = Kokkos::View<std::byte*, Kokkos::HostSpace>;

/// As if it lay in a device's memory. `copied` counts what crosses the bus.
bricks::StreamBuffer resident(Stream& stream, std::int64_t& copied) {
  bricks::StreamBuffer buffer = bricks::buffer_of(Host(), Bytes(stream.data(), stream.size()));
  buffer.copy = [copy = buffer.copy, &copied](std::int64_t at, auto bytes, bool writes) {
    copied += std::ssize(bytes);
    copy(at, bytes, writes);
  };
  return buffer;
}

TEST_SUITE("bricks-teams") {
  TEST_CASE("teams give the bits of a single thread") {
    FiberEngine engine(Host(), {.team_threads = 32});
    std::set<int> lanes;
    for_each_golden_stream([&](char const* name, auto const& values, auto const& options) {
      INFO(name);
      Stream const expected = golden_bytes(name);
      lanes.insert(codec::read_brick_info(expected).lanes);
      auto const array = bricks::values_of(values, options.order);
      // A search takes too long.
      if (options.preset != codec::BrickPreset::best &&
          options.target.kind != codec::ErrorTarget::Kind::ratio)
        CHECK(bricks::compress_to_memory(engine, *array, options, nullptr) == expected);
      // These throw unless the values have the stream's hash. They change the array, which the
      // next stream may use, so they decode into none.
      for (Stream const& stream : {expected, golden_of_first_version(name)}) {
        if (stream.empty()) continue;
        bricks::StreamDecoder decoder({}, bricks::StreamSource::of(stream), {});
        decoder.decode(engine, decoder.header().grid().whole(), nullptr);
        CHECK(decoder.finish(true).ok());
      }
    });
    CHECK(lanes == std::set{8, 16, 32});
  }

  TEST_CASE("the largest teams write what a single thread does, with each transform") {
    FiberEngine by_team(Host(), {.team_threads = 256});
    auto const by_one = bricks::make_engine(Host(), 1);
    // Its finest bands are long enough for the wavelet's steps to follow each other through them.
    auto const values = integer_landscape<float>(35, 24, 12, 0, 400);
    auto const array = bricks::values_of(values, codec::IndexOrder::last_is_x);
    codec::BrickOptions const options{.target = codec::ErrorTarget::relative(1e-3),
                                      .axes = {0, 1, 2}};
    bricks::StreamHeader header = bricks::StreamEncoder(*by_one, {}, *array, options).plan().header;
    for (int const transform : {bricks::wavelet_transform, 5, bricks::interpolation_transform}) {
      INFO("transform " << transform);
      header.settings.transform = transform;
      auto const results = [&](bricks::Engine& engine) {
        auto const result =
            bricks::Passes(engine, {}, *array).over_all(bricks::Task::encode, header);
        return std::tuple(result.hash, result.bytes, result.outlier_bytes);
      };
      CHECK(results(by_team) == results(*by_one));
    }
  }

  TEST_CASE("teams write and check a stream where it lies") {
    // Two warps, and two bricks that are long enough to list their previews.
    FiberEngine engine(Host(), {});
    auto const values = integer_landscape<float>(32, 17, 9, 0, 3000);
    codec::BrickOptions const options{.target = codec::ErrorTarget::relative(1e-3),
                                      .brick = {16, 32, 32},
                                      .fit = codec::BrickFit::nothing};
    Stream const expected = codec::compress_bricks(Host(), values, options);
    Stream stream(expected.size());
    std::int64_t copied = 0;
    auto const info = bricks::compress_to_buffer(engine, *bricks::values_of(values, options.order),
                                                 resident(stream, copied), options)
                          .info;
    CHECK(stream == expected);
    CHECK(copied == info.header_bytes + info.index_bytes);
    CHECK(engine.held_bytes() > info.raw_bytes);

    auto const gives_the_same = [&](Stream& coded, codec::BrickReadOptions const& reading) {
      auto const extents = codec::read_brick_info(coded).extents_at(reading.level);
      Cube<float> const by_team("by_team", extents[2], extents[1], extents[0]);
      Cube<float> const by_one("by_one", extents[2], extents[1], extents[0]);
      copied = 0;
      bricks::decompress_from_buffer(engine, *bricks::values_of(by_team, reading.order),
                                     resident(coded, copied), reading);
      codec::decompress_bricks(Host(), by_one, coded, reading);
      return std::memcmp(by_team.data(), by_one.data(), by_one.size() * sizeof(float)) == 0;
    };
    CHECK(gives_the_same(stream, {}));
    CHECK(copied == info.header_bytes + info.index_bytes);
    Stream first_version = golden_bytes("psnr-v1.lkb");
    CHECK(gives_the_same(first_version, {}));

    // The end of a brick is no part of a preview, and its start is.
    stream[stream.size() - 9] ^= std::byte{4};
    CHECK(gives_the_same(stream, {.level = 1}));
    check_local_error(ErrorKind::corrupt, {"brick 1", "fails its checksum"},
                      [&] { gives_the_same(stream, {}); });
    stream[info.header_bytes + info.index_bytes + 40] ^= std::byte{4};
    check_local_error(ErrorKind::corrupt, {"brick 0", "fails its checksum"},
                      [&] { gives_the_same(stream, {.level = 1}); });
    stream.resize(stream.size() / 4);
    check_local_error(ErrorKind::corrupt, {"brick 0", "past the end"},
                      [&] { gives_the_same(stream, {}); });
  }
}

}  // namespace latkit::test::brick_team_tests

#endif
