// The brick codec on Views. Errors are measured by a plain loop, with no slack.
#include <latkit/codec/bricks/detail/decoder.hpp>
#include <latkit/codec/bricks/detail/encoder.hpp>
#include <numbers>

#include "support/checks.hpp"
#include "support/golden_bricks.hpp"

namespace latkit::test::brick_tests {

using codec::BrickOptions;
using codec::ErrorTarget;
using Stream = std::vector<std::byte>;
namespace bricks = detail::bricks;

template <class T>
Cube<T> cube_of(Coord<3> const& size, std::function<double(int, int, int)> const& value) {
  Cube<T> const values("values", size[2], size[1], size[0]);
  for (std::int64_t i = 0; i < volume(size); ++i) {
    auto const at = point_at(i, size);
    values.data()[i] = static_cast<T>(value(at[0], at[1], at[2]));
  }
  return values;
}

double waves(int x, int y, int z) {
  return std::sin(0.21 * x + 0.13 * y) * std::cos(0.17 * z - 0.05 * x) +
         0.2 * std::sin(0.7 * y + 0.4 * z);
}

template <class T>
Stream encoded(Cube<T> const& values, BrickOptions const& options) {
  return codec::compress_bricks(
      Exec(), Kokkos::create_mirror_view_and_copy(Exec::memory_space(), values), options);
}

template <class T>
Cube<T> decoded(Stream const& stream, Coord<3> const& size,
                codec::BrickReadOptions const& options = {}, codec::BrickReport* report = nullptr) {
  Kokkos::View<T***, Kokkos::LayoutRight, Exec::memory_space> const values("decoded", size[2],
                                                                           size[1], size[0]);
  auto const done = codec::decompress_bricks(Exec(), values, stream, options);
  if (report != nullptr) *report = done;
  return on_host(values);
}

template <class T>
Coord<3> size_of(Cube<T> const& values) {
  return {values.extent_int(2), values.extent_int(1), values.extent_int(0)};
}

template <class T>
bool same_bits(T a, T b) {
  return std::bit_cast<std::array<char, sizeof(T)>>(a) ==
         std::bit_cast<std::array<char, sizeof(T)>>(b);
}

struct Trip {
  std::size_t bytes = 0;
  double psnr = 0;
  bool is_exact = true;
};

/// Checks the target, the special values and the bound on the size.
template <class T>
Trip check_stream(Stream const& stream, Cube<T> const& values, BrickOptions const& options) {
  Cube<T> const back = decoded<T>(stream, size_of(values), {.model = options.model});
  long double low = INFINITY;
  long double high = -INFINITY;
  long double worst = 0;
  long double squares = 0;
  long double count = 0;
  int spoilt = 0;
  Trip trip{stream.size()};
  auto const is_special = [&](T value) {
    return !std::isfinite(value) || (options.fill && value == static_cast<T>(*options.fill));
  };
  for (std::size_t i = 0; i < values.size(); ++i) {
    T const value = values.data()[i];
    trip.is_exact &= same_bits(value, back.data()[i]);
    if (is_special(value) || is_special(back.data()[i])) {
      spoilt += same_bits(value, back.data()[i]) ? 0 : 1;
      continue;
    }
    long double const error = std::abs(static_cast<long double>(back.data()[i]) - value);
    low = std::min<long double>(low, value);
    high = std::max<long double>(high, value);
    worst = std::max(worst, error);
    squares += error * error;
    ++count;
  }
  INFO(to_string(size_of(values)) << " " << sizeof(T) << " "
                                  << std::string(to_string(options.target.kind)) << " "
                                  << options.target.value);
  CHECK(spoilt == 0);
  CHECK(std::ssize(stream) <= codec::max_brick_stream_bytes(values, options));
  trip.psnr = squares > 0
                  ? static_cast<double>(20 * std::log10((high - low) / std::sqrt(squares / count)))
                  : INFINITY;
  if (options.target.kind == ErrorTarget::Kind::psnr) {
    CHECK(trip.psnr >= options.target.value);
  } else if (count > 0) {
    CHECK(worst <= options.target.value *
                       (options.target.kind == ErrorTarget::Kind::relative ? high - low : 1));
  }
  return trip;
}

template <class T>
Trip round_trip(Cube<T> const& values, BrickOptions const& options) {
  return check_stream(encoded(values, options), values, options);
}

template <class T>
void random_trip(Random& random) {
  constexpr std::array extents{1, 1, 2, 3, 5, 6, 7, 13, 16, 17, 31, 33, 47, 53};
  Coord<3> size;
  for (int& extent : size.values) extent = extents[random.between(0, extents.size() - 1)];
  if (volume(size) < 60 && random.between(0, 1) == 0)
    size[random.between(0, 2)] = random.between(500, 1500);
  double const scale =
      std::ldexp(1.0, sizeof(T) == 4 ? random.between(-145, 100) : random.between(-1070, 990));
  double const offset = random.between(0, 2) == 0 ? std::ldexp(1.0, random.between(0, 24)) : 0;
  double const noise = std::pow(10.0, -random.between(0, 9));
  int const holes = random.between(0, 2) == 0 ? random.between(2, 200) : 0;
  std::array<double, 4> const specials{NAN, INFINITY, -INFINITY, -7};
  auto const values = cube_of<T>(size, [&](int x, int y, int z) {
    if (holes > 0 && random.between(1, holes) == 1) return specials[random.between(0, 3)];
    return scale * (offset + waves(x, y, z) + (x > 20 ? 1 : 0) +
                    noise * random.between(-1000, 1000) / 1000);
  });
  double const bound = std::pow(10.0, -random.between(0, sizeof(T) == 4 ? 80 : 160) / 10.0);
  std::array const targets{ErrorTarget::relative(bound), ErrorTarget::absolute(bound * scale),
                           ErrorTarget::psnr(-20 * std::log10(bound))};
  BrickOptions options{.target = targets[random.between(0, 2)], .lanes = 8 << random.between(0, 2)};
  if (holes > 0) options.fill = -7;
  if (random.between(0, 2) == 0)
    options.brick = {random.between(4, 40), random.between(4, 40), random.between(4, 40)};
  if (volume(size) < 4000 && random.between(0, 1) == 0) options.preset = codec::BrickPreset::best;
  round_trip(values, options);
  options.preset = codec::BrickPreset::fast;
  round_trip(values, options);
}

/// Gives each brick the checksum of what it now holds.
void mend_checksums(Stream& stream, bricks::StreamHeader const& header) {
  auto* const bytes = reinterpret_cast<std::uint8_t*>(stream.data());
  bricks::ByteReader index(bytes + header.bytes, header.first_brick() - header.bytes);
  for (std::int64_t number = 0, start = 0, end = 0; number < header.grid().size();
       ++number, start = end) {
    index.fixed(end, header.entry_bytes());
    std::uint8_t* const brick = bytes + header.first_brick() + start;
    bricks::ByteWriter(brick + end - start - 4)
        .fixed(bricks::brick_checksum(bricks::Solo(), brick, end - start - 4, header.seed + number),
               4);
  }
}

/// The kind of error that decoding all of it gives, or "none".
std::string outcome_of(Stream const& stream) {
  try {
    bricks::StreamDecoder decoder({}, bricks::StreamSource::of(stream), {});
    decoder.decode(*bricks::make_engine(Exec(), 0), decoder.header().grid().whole(), nullptr);
    decoder.finish(true);
  } catch (Error const& error) {
    return std::string(to_string(error.kind()));
  }
  return "none";
}

TEST_SUITE("bricks") {
  TEST_CASE("every target holds, for any shape, scale, holes and options") {
    Random random(61);
    for (int trial = 0; trial < 250; ++trial) {
      INFO("trial " << trial);
      trial % 2 == 0 ? random_trip<float>(random) : random_trip<double>(random);
    }
  }

  TEST_CASE("the golden streams are written, and decode to their hashes and within their targets") {
    int old_streams = 0;
    for_each_golden_stream([&](char const* name, auto const& values, BrickOptions const& options) {
      INFO(name);
      Kokkos::DefaultHostExecutionSpace const host;
      CHECK(codec::compress_bricks(host, values, options) == golden_bytes(name));
      CHECK(outcome_of(golden_bytes(name)) == "none");
      if constexpr (codec::BrickView<std::remove_cvref_t<decltype(values)>>) {
        Stream const old = golden_of_first_version(name);
        if (old.empty()) return;
        check_stream(old, values, options);
        check_stream(golden_bytes(name), values, options);
        ++old_streams;
      }
    });
    CHECK(old_streams == 7);
    for (std::string const ending : {"-v1.lkb", "-v2.lkb"}) {
      CHECK(codec::read_brick_info(golden_bytes("cosine" + ending)).transform.starts_with("dct"));
      CHECK(codec::read_brick_info(golden_bytes("interpolation" + ending)).transform ==
            "interpolation");
    }
    auto const one_brick = decoded<float>(golden_bytes("psnr-v1.lkb"), {33, 19, 10});
    CHECK(xxh3(std::as_bytes(std::span(one_brick.data(), one_brick.size()))) ==
          codec::read_brick_info(golden_bytes("psnr-v1.lkb")).value_hash);
    CHECK(codec::BrickModel::from_bytes(golden_bytes("model-v1.lkm")).bytes() ==
          golden_bytes("model-v1.lkm"));
  }

  TEST_CASE("a PSNR is met within 0.1 dB, also where only a sample of the bricks steers it") {
    Random random(1);
    auto const values = cube_of<float>({96, 70, 40}, [&](int x, int y, int z) {
      return waves(x, y, z) + 1e-5 * x * random.between(0, 9);
    });
    for (double const psnr : {40.0, 63.3, 100.0, 125.0}) {
      CHECK(round_trip(values, {.target = ErrorTarget::psnr(psnr)}).psnr < psnr + 0.1);
    }
    CHECK(round_trip(values, {.target = ErrorTarget::psnr(70), .brick = {8, 8, 4}}).psnr < 70.1);
  }

  TEST_CASE("holes cost their neighbours little, and stay out of the range") {
    auto const with_holes = [](double hole) {
      return cube_of<float>({64, 64, 32}, [=](int x, int y, int z) {
        return hole != 0 && (x - 30) * (x - 30) + (y - 20) * (y - 20) + z * z < 300
                   ? hole
                   : 5 + waves(x, y, z);
      });
    };
    BrickOptions const options{.target = ErrorTarget::relative(1e-4), .fill = 1e35};
    std::size_t const whole = round_trip(with_holes(0), options).bytes;
    for (double const hole : {double{NAN}, double{-INFINITY}, 1e35})
      CHECK(round_trip(with_holes(hole), options).bytes < 2 * whole);
    auto const payloads = with_holes(0);
    for (int i = 0; i < 40; ++i) payloads(3, 4, i) = std::bit_cast<float>(0x7F800001 + i);
    round_trip(payloads, options);
    CHECK(round_trip(cube_of<double>({9, 9, 9},
                                     [](int x, int, int) { return x % 2 == 0 ? NAN : INFINITY; }),
                     options)
              .is_exact);
    // No value that is near the fill value may turn into it.
    round_trip(
        cube_of<float>({40, 40, 1},
                       [](int x, int y, int) { return 1e-9 * waves(x, y, 0) + (x > 30 ? 1 : 0); }),
        {.target = ErrorTarget::absolute(0.1), .fill = 0});
  }

  TEST_CASE("a bound of zero or below the precision is lossless, and a senseless one an error") {
    auto const floats = cube_of<float>(
        {40, 33, 9}, [](int x, int y, int z) { return x == 3 ? -0.0 : waves(x, y, z); });
    auto const doubles = cube_of<double>({40, 33, 9}, waves);
    for (ErrorTarget const target :
         {ErrorTarget::lossless(), ErrorTarget::relative(0), ErrorTarget::relative(1e-17),
          ErrorTarget::absolute(1e-20), ErrorTarget::absolute(5e-324), ErrorTarget::psnr(400)}) {
      Trip const trip = round_trip(floats, {.target = target});
      CHECK(trip.is_exact);
      CHECK(trip.bytes < 4 * floats.size());
      CHECK(round_trip(doubles, {.target = target}).is_exact);
    }
    CHECK(round_trip(floats, {.target = ErrorTarget::relative(1e-8)}).is_exact);
    CHECK(round_trip(doubles, {.target = ErrorTarget::absolute(0x1p-44)}).bytes <
          6 * doubles.size());
    for (double const bad : {-1e-3, double{NAN}, double{INFINITY}}) {
      check_local_error(ErrorKind::usage, {"finite and not negative"},
                        [&] { encoded(floats, {.target = ErrorTarget::absolute(bad)}); });
    }
    check_local_error(ErrorKind::usage, {"lanes"}, [&] { encoded(floats, {.lanes = 12}); });
    check_local_error(ErrorKind::usage, {"edges"}, [&] { encoded(floats, {.brick = {3, 8, 8}}); });
    check_local_error(ErrorKind::usage, {"edges"}, [&] { encoded(floats, {.brick = {8, -8, 8}}); });
  }

  TEST_CASE("tiny, subnormal and huge values compress like ordinary ones") {
    BrickOptions const options{.target = ErrorTarget::relative(1e-2)};
    auto const bytes_at = [&]<class T>(T scale, double offset) {
      return round_trip(cube_of<T>({40, 40, 20},
                                   [=](int x, int y, int z) {
                                     return scale * (waves(x, y, z) / 1.2 + offset);
                                   }),
                        options)
          .bytes;
    };
    std::size_t const usual = bytes_at(1.0F, 0);
    for (float const scale : {1e-30F, 1e-42F, 3.4e38F}) CHECK(bytes_at(scale, 0) < 2 * usual);
    for (double const scale : {1e-300, 1e-318, 1.79e308}) CHECK(bytes_at(scale, 0) < 2 * usual);
    CHECK(bytes_at(1.0F, 1e4) < 2 * usual);
    CHECK(bytes_at(1e-3, 1e10) < 2 * usual);
    for (double const bound : {1e-2, 1e-5, 1e-7}) {
      round_trip(cube_of<float>(
                     {33, 32, 31},
                     [](int x, int y, int z) { return (x + y + z) % 2 == 0 ? 3.4e38 : -3.4e38; }),
                 {.target = ErrorTarget::relative(bound)});
      round_trip(cube_of<double>({33, 32, 31}, [](int x, int y, int z) { return (x + y + z) % 2; }),
                 {.target = ErrorTarget::relative(bound)});
    }
  }

  TEST_CASE("constants take a few bytes a brick, noise hardly grows, and lines compress alike") {
    BrickOptions const options{.target = ErrorTarget::relative(1e-3)};
    Trip const constant = round_trip(
        cube_of<double>({64, 64, 64}, [](int, int, int) { return std::numbers::pi; }), options);
    CHECK(constant.is_exact);
    CHECK(constant.bytes < 72 + 8 * 16);
    Random random(5);
    for (Coord<3> const size : {Coord<3>{50, 40, 33}, Coord<3>{2, 2, 1}, Coord<3>{1, 1, 1}}) {
      Cube<float> const noise("noise", size[2], size[1], size[0]);
      for (std::size_t i = 0; i < noise.size(); ++i)
        noise.data()[i] = std::bit_cast<float>(random.bits());
      for (ErrorTarget const target : {ErrorTarget::lossless(), ErrorTarget::absolute(1)}) {
        CHECK(round_trip(noise, {.target = target}).bytes <= 404 * noise.size() / 100 + 80);
      }
    }
    std::vector<std::size_t> sizes;
    for (Coord<3> const size :
         {Coord<3>{70001, 1, 1}, Coord<3>{1, 70001, 1}, Coord<3>{1, 1, 70001}}) {
      sizes.push_back(round_trip(cube_of<float>(size, [](int x, int y,
                                                         int z) { return waves(x + y + z, 0, 0); }),
                                 options)
                          .bytes);
    }
    CHECK(sizes == std::vector(3, sizes[0]));
    CHECK(sizes[0] < 70001 / 2);
    round_trip(Cube<float>("empty", 3, 0, 5), options);
  }

  TEST_CASE("a box equals the crop of a full decode, and reads only its own bricks") {
    Coord<3> const size{75, 50, 21};
    Stream const stream = encoded(cube_of<float>(size, waves),
                                  {.target = ErrorTarget::relative(1e-4), .brick = {16, 16, 8}});
    codec::BrickReport report;
    auto const whole = decoded<float>(stream, size, {}, &report);
    CHECK(report.bricks == 5 * 3 * 3);
    CHECK(report.total.bytes >= std::ssize(stream));
    Random random(7);
    for (int trial = 0; trial < 40; ++trial) {
      Box<3> box;
      for (int axis = 0; axis < 3; ++axis) {
        box.origin[axis] = random.between(0, size[axis] - 1);
        box.extents[axis] = random.between(0, size[axis] - box.origin[axis]);
      }
      auto const part = decoded<float>(stream, box.extents,
                                       {.origin = {box.origin[0], box.origin[1], box.origin[2]}});
      int wrong = 0;
      for (std::int64_t i = 0; i < box.volume(); ++i)
        wrong += same_bits(part.data()[i], whole.data()[linear_index(box.point(i), size)]) ? 0 : 1;
      CHECK(wrong == 0);
    }
    decoded<float>(stream, {16, 16, 8}, {.origin = {16, 16, 8}}, &report);
    CHECK(report.bricks == 1);
    CHECK(report.total.bytes < std::ssize(stream) / 20);
    check_local_error(ErrorKind::usage, {"75x50x21 floats", "16x16x8 floats from 60,0,0"},
                      [&] { decoded<float>(stream, {16, 16, 8}, {.origin = {60, 0, 0}}); });
    check_local_error(ErrorKind::usage, {"doubles"}, [&] { decoded<double>(stream, size); });
    check_local_error(ErrorKind::usage, {"75x50x20"},
                      [&] { decoded<float>(stream, {75, 50, 20}); });
  }

  TEST_CASE("the stream does not depend on layouts or threads, and further axes are a batch") {
    Kokkos::DefaultHostExecutionSpace const host;
    Kokkos::View<Complex****, Kokkos::LayoutRight, Kokkos::HostSpace> const right("right", 3, 9, 20,
                                                                                  70);
    Kokkos::View<Complex****, Kokkos::LayoutLeft, Kokkos::HostSpace> const left("left", 3, 9, 20,
                                                                                70);
    Kokkos::View<Complex****, Kokkos::LayoutLeft, Kokkos::HostSpace> const fortran(right.data(), 70,
                                                                                   20, 9, 3);
    for (int i = 0; i < std::ssize(right); ++i)
      right.data()[i] =
          Kokkos::complex<double>(waves(i % 70, i / 70, 0), waves(0, i % 70, i / 1400));
    Kokkos::deep_copy(left, right);
    BrickOptions options{.target = ErrorTarget::absolute(1e-3)};
    Stream const stream = codec::compress_bricks(host, right, options);
    CHECK(codec::compress_bricks(host, left, options) == stream);
    CHECK(codec::compress_bricks(host, right, {.target = options.target, .threads = 1}) == stream);
    options.order = codec::IndexOrder::first_is_x;
    CHECK(codec::compress_bricks(host, fortran, options) == stream);
    Kokkos::deep_copy(left, Complex());
    codec::decompress_bricks(host, Kokkos::subview(left, 2, Kokkos::ALL, Kokkos::ALL, Kokkos::ALL),
                             stream, {.origin = {0, 0, 0, 2}});
    CHECK(Kokkos::abs(left(2, 8, 7, 66) - right(2, 8, 7, 66)) < 1.5e-3);
    CHECK(left(1, 8, 19, 69) == Complex());
  }

  TEST_CASE("every cut and every flipped byte is an error, and spoils only its own brick") {
    Stream const golden = golden_bytes("holes-v2.lkb");
    CHECK(outcome_of(golden) == "none");
    for (std::size_t at = 0; at < golden.size(); at += at < 150 ? 1 : 7) {
      INFO("byte " << at);
      CHECK(outcome_of({golden.begin(), golden.begin() + static_cast<std::ptrdiff_t>(at)}) ==
            (at < 4 ? "usage" : "corrupt"));
      Stream flipped = golden;
      flipped[at] ^= std::byte{1} << at % 8;
      CHECK(outcome_of(flipped) == (at < 4 ? "usage" : at == 4 ? "format" : "corrupt"));
    }
    Stream damaged = golden;
    damaged.back() ^= std::byte{1};
    check_local_error(ErrorKind::corrupt, {"brick 1 (12:21,0:18,0:9) fails its checksum"},
                      [&] { decoded<float>(damaged, {21, 18, 9}); });
    CHECK(decoded<float>(damaged, {12, 18, 9}, {.origin = {0, 0, 0}})(4, 4, 4) ==
          decoded<float>(golden, {21, 18, 9})(4, 4, 4));
    damaged = golden;
    damaged.emplace_back();
    check_local_error(ErrorKind::corrupt, {"too long"},
                      [&] { decoded<float>(damaged, {21, 18, 9}); });
  }

  TEST_CASE("bricks and headers that are wrong behind a right checksum do no harm") {
    Random random(11);
    for_each_golden_stream([&](char const* name, auto const&, BrickOptions const&) {
      Stream const golden = golden_bytes(name);
      auto const header = bricks::StreamDecoder({}, bricks::StreamSource::of(golden), {}).header();
      INFO(name);
      // Only a preview looks at the checksums in a brick's list of levels, so that is skipped.
      auto const* const bytes = reinterpret_cast<std::uint8_t const*>(golden.data());
      std::int64_t size = 0;
      bricks::ByteReader(bytes + header.bytes, header.entry_bytes())
          .fixed(size, header.entry_bytes());
      std::int64_t const first =
          header.first_brick() + bricks::LevelList(bytes + header.first_brick(), size, 0).bytes;
      int refused = 0;
      for (int trial = 0; trial < 60; ++trial) {
        Stream stream = golden;
        auto const reach = static_cast<int>(
            std::min<std::int64_t>(trial < 40 ? 16 : 1000, std::ssize(golden) - first - 5));
        stream[first + random.between(0, reach)] ^= static_cast<std::byte>(random.between(1, 255));
        mend_checksums(stream, header);
        refused += outcome_of(stream) == "corrupt" ? 1 : 0;
      }
      CHECK(refused >= 45);
    });
    auto header = bricks::start_header({3, {1 << 19, 1 << 19, 1 << 19, 1, 1, 1, 1, 1}}, {});
    auto const lie = header.format({});
    auto const bytes = std::as_bytes(std::span(lie));
    CHECK(outcome_of({bytes.begin(), bytes.end()}) == "corrupt");
  }

  TEST_CASE("a box of an array of 2^42 values is read from beyond 2^40 bytes") {
    auto header = bricks::start_header({3, {1 << 14, 1 << 14, 1 << 14, 1, 1, 1, 1, 1}}, {});
    header.model = bricks::Model::built_in();
    auto const start = header.format(header.model);
    std::int64_t const last = header.grid().size() - 1;
    std::int64_t const far = std::int64_t{3} << 40;
    std::array<std::uint8_t, 9> constant{0, 0, 0, 0x80, 0x3F};
    bricks::ByteWriter(&constant[5])
        .fixed(bricks::brick_checksum(bricks::Solo(), constant.data(), 5, header.seed + last), 4);
    bricks::StreamSource const source{
        "huge", header.first_brick() + far + 9,
        [&](std::int64_t offset, std::span<std::uint8_t> to) {
          if (offset < header.bytes)
            return static_cast<void>(std::copy_n(&start[offset], to.size(), to.begin()));
          if (offset == header.first_brick() + far)
            return static_cast<void>(std::ranges::copy(constant, to.begin()));
          CHECK(offset == header.bytes + (last - 1) * 6);
          bricks::ByteWriter entries(to.data());
          for (std::int64_t const end : {far, far + 9}) entries.fixed(end, 6);
        }};
    Cube<float> const corner("corner", 2, 2, 2);
    auto const engine = bricks::make_engine(Kokkos::DefaultHostExecutionSpace(), 0);
    bricks::StreamDecoder({}, source, {.origin = {16382, 16382, 16382}})
        .decode_into(*engine, *bricks::values_of(corner, {}));
    CHECK(corner(1, 1, 1) == 1);
    auto const grid = header.grid();
    CHECK(grid.place(last, grid.whole(), bricks::StridedValues::dense(header.shape.extents, 1), 1)
              .offset == std::int64_t{16352} * (1 + (1 << 14) + (1 << 28)));
  }

  TEST_CASE("fitted and pretrained models save bytes, and a named model is required") {
    auto const ripples = [](int seed) {
      return cube_of<float>({64, 48, 32}, [=](int x, int y, int z) {
        return std::sin(2.2 * x + seed) * std::cos(1.9 * y - seed) * waves(z, seed, 0);
      });
    };
    BrickOptions options{.target = ErrorTarget::relative(1e-3), .fit = codec::BrickFit::nothing};
    std::size_t const built_in = round_trip(ripples(1), options).bytes;
    CHECK(
        round_trip(ripples(1), {.target = options.target, .fit = codec::BrickFit::taps_and_tables})
            .bytes < built_in * 3 / 4);
    codec::BrickTrainer trainer{Kokkos::DefaultHostExecutionSpace()};
    for (int const seed : {2, 3}) trainer.add(ripples(seed), options);
    auto file = trainer.train().bytes();
    options.model = std::make_shared<codec::BrickModel>(codec::BrickModel::from_bytes(file));
    CHECK(round_trip(ripples(1), options).bytes < built_in * 3 / 4);
    Stream const named = encoded(ripples(1), options);
    CHECK(codec::read_brick_info(named).model_hash == options.model->hash());
    check_local_error(ErrorKind::usage, {"needs the pretrained model"},
                      [&] { decoded<float>(named, {64, 48, 32}); });
    check_local_error(ErrorKind::usage, {"needs the pretrained model", ", not "}, [&] {
      decoded<float>(named, {64, 48, 32},
                     {.model = std::make_shared<codec::BrickModel>(trainer.train(true))});
    });
    options.embed_model = true;
    CHECK(outcome_of(encoded(ripples(1), options)) == "none");
    file[file.size() / 2] ^= std::byte{4};
    check_local_error(ErrorKind::corrupt, {"m: ", "damaged"},
                      [&] { codec::BrickModel::from_bytes(file, "m"); });
  }

  TEST_CASE("the hungriest vector of symbols reads no further than the margin") {
    using V = detail::simd::Ints<bricks::most_lanes>;
    // With no weights every token escapes, and a state of zero that meets zeros refills each time.
    auto const model = std::make_unique<bricks::KernelModel>();
    bricks::Model().prepare(*model, true);
    std::vector<std::uint8_t> const zeros(4096);
    std::array<std::int32_t, bricks::most_lanes> states{};
    bricks::WordReader reader{zeros.data(), zeros.data() + zeros.size(), states.data()};
    bricks::VectorWave<V> const wave{};
    bricks::SymbolDecoder<bricks::VectorWave<V>> decoder(wave, reader, model->tables, 0);
    decoder.next(bricks::Split<V>(V::all(0)), V::all(-1));
    reader.at = decoder.leave(reader.states);
    std::int64_t const taken = reader.at - zeros.data();
    CHECK(taken == 5 * 2 * bricks::most_lanes);
    // It may start a byte past the end, and a vector load reaches 16 bytes further.
    CHECK(1 + taken + 16 <= bricks::stream_margin);
  }

  TEST_CASE("a table of one token, or of none, codes everything") {
    bricks::Model model;
    for (std::size_t table = 0; table < model.tables.size(); table += 2)
      model.tables[table][table % 3] = 200;
    round_trip(cube_of<float>({20, 20, 20}, waves),
               {.target = ErrorTarget::relative(1e-2),
                .fit = codec::BrickFit::nothing,
                .model = std::make_shared<codec::BrickModel>(model)});
  }
}

}  // namespace latkit::test::brick_tests
