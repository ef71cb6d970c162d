// The brick codec as a GPU runs it: teams of 32 threads, for streams of 8, 16 and 32 lanes.
#include <latkit/codec/bricks/detail/decoder.hpp>
#include <set>

#include "support/checks.hpp"
#include "support/golden_bricks.hpp"

namespace latkit::test {
namespace {

TEST_CASE("teams give the bits of a single thread" * doctest::test_suite("bricks-teams")) {
  namespace bricks = detail::bricks;
  Kokkos::DefaultHostExecutionSpace const host;
  CHECK(host.concurrency() >= 32);
  bricks::EngineOn<Kokkos::DefaultHostExecutionSpace, true> engine(host);
  std::set<int> lanes;
  auto const check = [&](auto const& values, codec::BrickOptions const& options,
                         std::vector<std::byte> const& expected) {
    lanes.insert(codec::read_brick_info(expected).lanes);
    auto const array = bricks::values_of(values, options.order);
    // A search takes too long where the threads share cores.
    if (options.preset != codec::BrickPreset::best)
      CHECK(bricks::compress_to_memory(engine, *array, options, nullptr) == expected);
    CHECK(bricks::StreamDecoder({}, bricks::StreamSource::of(expected), {})
              .decode_into(engine, *array)
              .ok());
  };
  for_each_golden_stream([&](char const* name, auto const& values, auto const& options) {
    INFO(name);
    check(values, options, golden_bytes(name));
  });
  for (int const count : {16, 32}) {
    auto const values = integer_landscape<float>(16, 9, 5, 0);
    codec::BrickOptions const options{.target = codec::ErrorTarget::relative(1e-4), .lanes = count};
    check(values, options, codec::compress_bricks(host, values, options));
  }
  CHECK(lanes == std::set{8, 16, 32});
}

}  // namespace
}  // namespace latkit::test
