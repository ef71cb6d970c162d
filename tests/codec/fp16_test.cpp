#include <cstring>
#include <latkit/codec/fp16.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/hash.hpp>
#include <numbers>

#include "support/checks.hpp"
#include "support/fp16_reference.hpp"

namespace latkit::test {
namespace {

template <class T>
std::vector<T> download(Kokkos::View<T*, DefaultMemorySpace> const& view) {
  auto const host = on_host(view);
  return {host.data(), host.data() + host.size()};
}

/// `skip` words before the code put it at any alignment.
std::vector<std::uint16_t> encoded(std::vector<float> const& values, codec::Fp16Row const& row,
                                   std::size_t skip = 0, LaunchShape const& launch = {}) {
  std::size_t const words = values.size() / row.floats() * row.words();
  Kokkos::View<std::uint16_t*, DefaultMemorySpace> const room("code", skip + words + 1);
  codec::fp16_encode(Exec(), Kokkos::subview(room, std::pair(skip, skip + words)),
                     detail::upload(Exec(), "values", values), row, launch);
  auto const all = download(room);
  CHECK((all.back() == 0 && (skip == 0 || all[skip - 1] == 0)));
  return {all.begin() + static_cast<std::ptrdiff_t>(skip), all.end() - 1};
}

std::vector<float> decoded(std::vector<std::uint16_t> words, codec::Fp16Row const& row,
                           std::size_t skip = 0, LaunchShape const& launch = {}) {
  std::int64_t const rows = std::ssize(words) / row.words();
  words.insert(words.begin(), skip, 0);
  auto const room = detail::upload(Exec(), "code", words);
  Kokkos::View<float*, DefaultMemorySpace> const values("values", rows * row.floats());
  codec::fp16_decode(Exec(), values, Kokkos::subview(room, std::pair(skip, words.size())), row,
                     launch);
  return download(values);
}

bool same_bits(std::vector<float> const& a, std::vector<float> const& b) {
  return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

template <class T>
std::vector<T> read_array(std::string const& path) {
  std::string const bytes = read_all(path);
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

TEST_SUITE("codec") {
  TEST_CASE("any group size matches the definition") {
    for (int const group : {1, 2, 3, 7, 8, 9, 10, 16, 23, 24, 25, 100}) {
      CAPTURE(group);
      auto const values = hard_groups(3001, group);
      auto const words = reference_encode(values, group);
      for (int const skip : {0, group % 8}) {
        LaunchShape const launch{skip * 64};
        CHECK(encoded(values, {0, group, group}, skip, launch) == words);
        CHECK(same_bits(decoded(words, {0, group, group}, skip, launch),
                        reference_decode(words, group)));
      }
    }
  }

  TEST_CASE("the digest that other builds must give is the definition's") {
    std::uint64_t digest = 0;
    for (int const group : {24, 10, 3}) {
      auto const words = reference_encode(hard_groups(20000, group), group);
      digest = detail::digest(digest, words, reference_decode(words, group));
    }
    CHECK(digest == hard_groups_digest);
  }

  TEST_CASE("every magnitude near every boundary gets the logarithm's exponent") {
    std::vector<float> values;
    for (int k = -298; k < 222; ++k) {
      auto const scale = std::bit_cast<std::int32_t>(reference_scale(32767 + k));
      for (int bits = std::max(1, scale - 80); bits <= scale + 80; ++bits) {
        values.insert(values.end(), 8, std::bit_cast<float>(bits));
      }
    }
    CHECK(encoded(values, {0, 8, 8}) == reference_encode(values, 8));
  }

  TEST_CASE("every exponent word decodes, to NaN where its scale is infinite") {
    std::vector<std::uint16_t> words;
    for (int word = 0; word < 65536; ++word) {
      words.insert(words.end(),
                   {static_cast<std::uint16_t>(word), 0, 1, 77, 32767, 32768, 50001, 65534, 65535});
    }
    auto expected = reference_decode(words, 8);
    std::ranges::replace_if(
        expected, [](float x) { return std::isnan(x); }, std::bit_cast<float>(0xFFC00000U));
    CHECK(same_bits(decoded(words, {0, 8, 8}), expected));
  }

  TEST_CASE("output too large for the cache decodes alike, aligned or not") {
    auto const words = reference_encode(hard_groups(180000, 24), 24);
    auto const expected = reference_decode(words, 24);
    CHECK(same_bits(decoded(words, {0, 24, 24}), expected));
    Kokkos::View<float*, DefaultMemorySpace> const room("room", expected.size() + 1);
    codec::fp16_decode(Exec(),
                       Kokkos::subview(room, std::pair<std::size_t, std::size_t>(1, room.size())),
                       detail::upload(Exec(), "code", words), 24);
    auto const shifted = download(room);
    CHECK(same_bits({shifted.begin() + 1, shifted.end()}, expected));
  }

  TEST_CASE("mixed rows keep their leading floats, even NaN, at 2-byte alignment") {
    // The last is longer than a GPU's tile.
    for (codec::Fp16Row const row : {codec::Fp16Row{3, 10, 10}, {4, 10, 10}, {2, 4000, 10}}) {
      auto values = hard_groups(7000 / row.floats() + 2, row.floats());
      values[1] = std::bit_cast<float>(0x7FA12345U);
      std::vector<std::uint16_t> words;
      std::vector<float> expected;
      for (std::span<float const> rest(values); !rest.empty(); rest = rest.subspan(row.floats())) {
        words.resize(words.size() + 2 * row.exact);
        std::memcpy(&words[words.size() - 2 * row.exact], rest.data(), 4 * row.exact);
        expected.insert(expected.end(), rest.begin(), rest.begin() + row.exact);
        auto const tail = reference_encode(rest.subspan(row.exact, row.coded), 10);
        std::ranges::copy(tail, std::back_inserter(words));
        std::ranges::copy(reference_decode(tail, 10), std::back_inserter(expected));
      }
      CHECK(encoded(values, row, 3) == words);
      CHECK(same_bits(decoded(words, row, 3), expected));
    }
  }

  TEST_CASE("a GPU's product with the reciprocal rounds as division does, for every mantissa") {
    constexpr float root = std::numbers::sqrt2_v<float>;
    int wrong = 0;
    for (std::uint32_t mantissa = 0; mantissa < 1U << 23; ++mantissa) {
      auto const dividend = std::bit_cast<float>(0x3F800000U | mantissa);
      wrong += detail::fp16::divide_by_reciprocal(dividend, root, 1 / root) != dividend / root;
    }
    CHECK(wrong == 0);
  }

  TEST_CASE("zeros decode as zeros, and what the code cannot hold is refused") {
    std::vector<float> const zeros(24 * 40);
    CHECK(same_bits(decoded(encoded(zeros, {0, 24, 24}), {0, 24, 24}), zeros));
    for (float const bad : {NAN, -NAN, INFINITY, -INFINITY, 2.7e33F}) {
      for (int const at : {240, 251, 263}) {
        std::vector<float> values(24 * 40, 0.3F);
        values[at] = bad;
        check_local_error(ErrorKind::usage, {"floats 240 to 263", "NaN"},
                          [&] { encoded(values, {0, 24, 24}); });
        check_local_error(ErrorKind::usage, {"floats 240 to 287", "NaN"},
                          [&] { encoded(values, {0, 48, 24}); });
      }
    }
    Kokkos::View<float*> const values("values", 48);
    Kokkos::View<std::uint16_t*> const code("code", 49);
    check_local_error(ErrorKind::usage, {"50 words"},
                      [&] { codec::fp16_encode(Exec(), code, values, 24); });
    check_local_error(ErrorKind::usage, {"multiple"},
                      [&] { codec::fp16_decode(Exec(), values, code, 10); });
    check_local_error(ErrorKind::usage, {"invalid"},
                      [&] { codec::fp16_decode(Exec(), values, code, 0); });
  }
}

TEST_CASE("GPT's encodings, decodings and exponents" * doctest::test_suite("fixtures")) {
  std::string const folder = fixture_folder("cevec/codec");
  if (folder.empty()) return;
  for (int const group : {24, 10}) {
    std::string const stem = detail::concat(folder, "/g", group);
    auto const words = read_array<std::uint16_t>(stem + "_code.u16");
    CHECK(std::ssize(words) == 971 * (group + 1));
    CHECK(encoded(read_array<float>(stem + "_in.f32"), {0, group, group}) == words);
    CHECK(same_bits(decoded(words, {0, group, group}), read_array<float>(stem + "_out.f32")));
  }
  std::ifstream table(folder + "/exponents.txt");
  table.ignore(1000, '\n');
  int lines = 0;
  int word = 0;
  for (std::uint32_t scale = 0, bound = 0; table >> std::dec >> word >> std::hex >> scale >> bound;
       ++lines) {
    CHECK(detail::fp16::scale_bits(word - 32767) == scale);
    if (word <= 32767 + 222) CHECK(detail::fp16::boundary_bits(word - 32767) == bound);
  }
  CHECK(lines == 554);
}

}  // namespace
}  // namespace latkit::test
