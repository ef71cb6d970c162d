// Where the brick codec's bytes live: streams in Views, kept workspaces, and the hash that lets a
// device check them.
#include <latkit/codec/bricks/detail/brick_hash.hpp>
#include <set>

#include "support/checks.hpp"
#include "support/golden_bricks.hpp"

namespace latkit::test::brick_memory_tests {

using codec::ErrorTarget;
using Bytes = Kokkos::View<std::byte*, Exec::memory_space>;
using Values = Kokkos::View<float***, Kokkos::LayoutRight, Exec::memory_space>;

Values landscape_on_device(int nx, int ny, int nz) {
  return Kokkos::create_mirror_view_and_copy(Exec::memory_space(),
                                             integer_landscape<float>(nx, ny, nz, 0));
}

template <class View>
std::vector<std::byte> bytes_in(View const& view) {
  auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  auto const bytes = std::as_bytes(std::span(host.data(), host.size()));
  return {bytes.begin(), bytes.end()};
}

std::uint64_t hash_of(std::span<std::uint8_t const> bytes, std::uint64_t seed) {
  return detail::bricks::brick_hash(detail::bricks::Solo(), bytes.data(), std::ssize(bytes), seed);
}

TEST_SUITE("bricks") {
  TEST_CASE("the hash has the values of its page, by rows and by columns, at any alignment") {
    namespace hashing = detail::bricks::hashing;
    std::vector<std::uint8_t> bytes(10000);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::uint8_t>(i % 251);
    std::span const all(bytes);
    CHECK(hash_of(all.first(0), 1) == 0x7ab40e090f363a7d);
    CHECK(hash_of(all.first(1), 0) == 0x0dd79758d8aab0f1);
    CHECK(hash_of(all.first(64), 0) == 0x10d5b11ee8008b4f);
    CHECK(hash_of(all.first(4097), 2) == 0xf71acb601e86b7a0);
    CHECK(hash_of(all, 12345) == 0x5f927f7f39697f83);
    Random random(5);
    for (int trial = 0; trial < 200; ++trial) {
      auto const part = all.subspan(random.between(0, 16), random.between(1, 9000));
      std::uint64_t total = 0;
      for (int column = 0; column < 8 * detail::divide_up(std::ssize(part), 4096); ++column)
        total += hashing::hash_column(part.data(), std::ssize(part), column);
      CHECK(total == hashing::hash_rows(part.data(), std::ssize(part)));
    }
  }

  TEST_CASE("no two runs of zeros with up to two bits set have the same hash") {
    // Words in the same column, where only the keys tell them apart, and in the next block.
    std::vector<int> places;
    for (int const word : {0, 1, 8, 16, 24, 504, 512}) {
      for (int bit = 0; bit < 64; ++bit) places.push_back(64 * word + bit);
    }
    std::vector<std::uint8_t> bytes(4200);
    auto const flip = [&](int bit) { bytes[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8); };
    std::vector<std::uint64_t> hashes;
    for (std::size_t size = 4000; size <= bytes.size(); ++size)
      hashes.push_back(hash_of(std::span(bytes).first(size), 0));
    for (std::size_t first = 0; first < places.size(); ++first) {
      flip(places[first]);
      hashes.push_back(hash_of(bytes, 0));
      for (std::size_t second = first % 7; second < first; second += 7) {
        flip(places[second]);
        hashes.push_back(hash_of(bytes, 0));
        flip(places[second]);
      }
      flip(places[first]);
    }
    CHECK(std::set(hashes.begin(), hashes.end()).size() == hashes.size());
  }

  TEST_CASE("a stream in a View has the bytes and the values of one on the host") {
    Values const values = landscape_on_device(70, 40, 33);
    codec::BrickOptions const options{.target = ErrorTarget::relative(1e-5)};
    auto const expected = codec::compress_bricks(Exec(), values, options);
    Bytes const buffer("buffer", codec::max_brick_stream_bytes(values, options));
    codec::BrickReport report;
    Bytes const stream = codec::compress_bricks(Exec(), buffer, values, options, &report);
    CHECK(stream.data() == buffer.data());
    CHECK(bytes_in(stream) == expected);
    CHECK(report.info.stream_bytes == std::ssize(expected));
    CHECK(codec::read_brick_info(Exec(), stream).value_hash == report.info.value_hash);

    Values const from_view("from_view", 10, 12, 20);
    Values const from_host("from_host", 10, 12, 20);
    for (int const level : {0, 1}) {
      codec::BrickReadOptions const box{.origin = {14, 3, 5}, .level = level};
      codec::decompress_bricks(Exec(), from_view, Bytes::const_type(stream), box);
      codec::decompress_bricks(Exec(), from_host, expected, box);
      CHECK(bytes_in(from_view) == bytes_in(from_host));
    }

    Kokkos::View<std::byte*, Kokkos::HostSpace> const exact("exact", expected.size());
    CHECK(bytes_in(codec::compress_bricks(Exec(), exact, values, options)) == expected);
    for (std::size_t const size : {std::size_t{0}, std::size_t{50}, expected.size() - 1}) {
      check_local_error(ErrorKind::usage, {"does not fit", "max_brick_stream_bytes"}, [&] {
        codec::compress_bricks(Exec(), Bytes("small", size), values, options);
      });
    }
    check_local_error(ErrorKind::corrupt, {"too long"},
                      [&] { codec::decompress_bricks(Exec(), values, buffer); });
    Kokkos::View<std::byte*, Kokkos::LayoutStride, Exec::memory_space> const strided(
        buffer.data(), Kokkos::LayoutStride(100, 2));
    check_local_error(ErrorKind::usage, {"contiguous"},
                      [&] { codec::read_brick_info(Exec(), strided); });
  }

  TEST_CASE("a workspace changes no result, and spares later calls their allocations") {
    auto const workspace = std::make_shared<codec::BrickWorkspace>();
    CHECK(workspace->bytes() == 0);
    auto const round_trips = [&] {
      for (int const edge : {20, 45, 9}) {
        Values const values = landscape_on_device(edge, edge + 3, edge);
        codec::BrickOptions options{.target = ErrorTarget::relative(edge == 9 ? 0 : 1e-3)};
        // The workspace keeps tables too, and these differ from the last.
        if (edge == 45) options.fit = codec::BrickFit::taps_and_tables;
        auto const expected = codec::compress_bricks(Exec(), values, options);
        options.workspace = workspace;
        CHECK(codec::compress_bricks(Exec(), values, options) == expected);
        CHECK(codec::decompress_bricks(Exec(), values, expected, {.workspace = workspace}).ok());
      }
    };
    round_trips();
    std::int64_t const held = workspace->bytes();
    CHECK(held > 45 * 48 * 45 * 4);
    round_trips();
    CHECK(workspace->bytes() == held);

    Values const values = landscape_on_device(20, 23, 20);
    codec::BrickOptions options{.target = ErrorTarget::relative(1e-3), .workspace = workspace};
    static int allocations = 0;
    Kokkos::Tools::Experimental::set_allocate_data_callback(
        [](Kokkos::Tools::SpaceHandle, char const*, void const*, std::uint64_t) { ++allocations; });
    auto stream = codec::compress_bricks(Exec(), values, options);
    codec::decompress_bricks(Exec(), values, stream, {.workspace = workspace});
    CHECK(allocations == 0);
    codec::decompress_bricks(Exec(), values, stream);
    CHECK(allocations > 0);
    Kokkos::Tools::Experimental::set_allocate_data_callback(nullptr);

    // A call that starts within another, and one that fails, leave it fit for use.
    auto const expected = codec::compress_bricks(Exec(), values, options);
    codec::BrickOptions nesting = options;
    nesting.progress = [&](auto const&...) {
      CHECK(codec::compress_bricks(Exec(), landscape_on_device(9, 9, 9), options).size() > 0);
    };
    CHECK(codec::compress_bricks(Exec(), values, nesting) == expected);
    CHECK(workspace->bytes() > held);
    stream.back() ^= std::byte{1};
    check_local_error(ErrorKind::corrupt, {"checksum"}, [&] {
      codec::decompress_bricks(Exec(), values, stream, {.workspace = workspace});
    });
    CHECK(codec::compress_bricks(Exec(), values, options) == expected);
    workspace->release();
    CHECK(workspace->bytes() == 0);
    CHECK(codec::compress_bricks(Exec(), values, options) == expected);
    check_local_error(ErrorKind::usage, {"threads, not 48"},
                      [] { codec::BrickWorkspace({.team_threads = 48}); });
    check_local_error(ErrorKind::usage, {"-1 bytes"},
                      [] { codec::BrickWorkspace({.device_bytes = -1}); });
  }
}

}  // namespace latkit::test::brick_memory_tests
