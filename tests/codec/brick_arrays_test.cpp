// The brick codec on arrays as they come: any type, target and order of axes, masks, and previews.
#include <zlib.h>

#include <filesystem>
#include <fstream>

#include "support/checks.hpp"
#include "support/typed_arrays.hpp"

namespace latkit::test::brick_array_tests {

using codec::BrickOptions;
using codec::ErrorTarget;
using codec::NumberKind;
using Kind = ErrorTarget::Kind;
using Point = std::vector<std::int64_t>;
using Host = Kokkos::DefaultHostExecutionSpace;

TypedArray array_of(NumberType type, Point const& extents,
                    std::function<long double(std::vector<double> const&)> const& value) {
  TypedArray array(type, extents);
  for (std::int64_t i = 0; i < array.size(); ++i) {
    Point const point = array.point_of(i);
    std::vector<double> at(point.begin(), point.end());
    at.resize(8);
    array.set(i, value(at));
  }
  return array;
}

double swell(std::vector<double> const& at) {
  return std::sin(0.11 * at[0] + 0.07 * at[1]) * std::cos(0.09 * at[2] - 0.04 * at[1]);
}

struct Trip {
  std::vector<std::byte> stream;
  codec::BrickReport report;
  TypedArray back;

  Trip(TypedArray values, BrickOptions const& options) : back(values) {
    stream = codec::compress_bricks(Host(), values.buffer(), options, &report);
    std::ranges::fill(back.bytes, std::byte{0x55});
    codec::decompress_bricks(Host(), back.buffer(), stream);
    CHECK(std::ssize(stream) <= codec::max_brick_stream_bytes(values.buffer(), options));
  }

  double ratio() const {
    return static_cast<double>(back.bytes.size()) / static_cast<double>(stream.size());
  }
};

/// Of one component's ordinary values.
struct Errors {
  long double range = 0;
  long double largest = 0;
  long double largest_share = 0;
  long double psnr = INFINITY;
  /// Special values that changed, and others that became special.
  int spoilt = 0;

  Errors(TypedArray const& values, TypedArray const& back, BrickOptions const& options,
         int component = 0) {
    auto const is_special = [&](long double value) {
      return !std::isfinite(value) || (options.fill && value == *options.fill) ||
             (options.target.kind == Kind::pointwise && value == 0);
    };
    long double low = INFINITY;
    long double high = -INFINITY;
    long double squares = 0;
    long double count = 0;
    for (std::int64_t i = component; i < values.size(); i += values.components) {
      long double const value = values.at(i);
      if (is_special(value) || is_special(back.at(i))) {
        spoilt += values.bits(i) != back.bits(i) ? 1 : 0;
        continue;
      }
      long double const error = std::abs(back.at(i) - value);
      low = std::min(low, value);
      high = std::max(high, value);
      largest = std::max(largest, error);
      if (value != 0) largest_share = std::max(largest_share, error / std::abs(value));
      squares += error * error;
      ++count;
    }
    if (count > 0) range = high - low;
    if (squares > 0) psnr = 20 * std::log10(range / std::sqrt(squares / count));
  }

  double in_measure(Kind kind) const {
    if (kind == Kind::relative) return static_cast<double>(largest > 0 ? largest / range : 0);
    return static_cast<double>(kind == Kind::psnr        ? psnr
                               : kind == Kind::pointwise ? largest_share
                                                         : largest);
  }
};

/// Checks the target, and what the stream says of its errors.
Trip checked_trip(TypedArray const& values, BrickOptions const& options) {
  Trip trip(values, options);
  Errors const errors(values, trip.back, options);
  codec::BrickInfo const info = codec::read_brick_info(trip.stream);
  auto const [kind, goal] = options.target;
  double const reached = kind == Kind::ratio ? trip.ratio() : errors.in_measure(kind);
  INFO(to_string(kind) << " " << goal);
  CHECK(errors.spoilt == 0);
  CHECK((kind == Kind::psnr || kind == Kind::ratio ? reached >= goal : reached <= goal));
  CHECK(info.largest_error == static_cast<double>(errors.largest));
  CHECK(info.largest_error <= info.absolute_bound);
  CHECK(trip.report.info.reached == info.reached);
  double const stated = info.reached.value_or(-1);
  if (kind == Kind::psnr) {
    CHECK((stated >= goal && stated <= reached));
  } else {
    CHECK(std::abs(stated - reached) <= 1e-3 * reached);
  }
  return trip;
}

void random_typed_trip(Random& random) {
  auto const kind = static_cast<NumberKind>(random.between(0, 2));
  NumberType const type{kind, 1 << random.between(kind == NumberKind::floating ? 1 : 0, 3)};
  Point extents(random.between(1, 5));
  for (std::int64_t& extent : extents)
    extent = random.between(1, std::array{1500, 70, 22, 11, 7}[extents.size() - 1]);
  int const octaves = std::ilogb(type.highest());
  long double const scale =
      std::ldexp(1.0L, random.between(type.is_floating() ? -octaves - 8 : 1, octaves + 1));
  double const offset = std::array{0.0, 0.9, 30.0}[random.between(0, 2)];
  double const noise = std::pow(10.0, -random.between(1, 6));
  int const holes = random.between(0, 2) == 0 ? random.between(2, 50) : 0;
  double const fill = std::array{0.0, 3.0, 127.0}[random.between(0, 2)];
  bool const decays = random.between(0, 3) == 0;
  TypedArray const values = array_of(type, extents, [&](auto const& at) -> long double {
    if (holes > 0 && random.between(1, holes) == 1)
      return type.is_floating() && random.between(0, 3) == 0 ? NAN : fill;
    return scale * (offset + swell(at) + noise * random.between(-9, 9)) *
           std::exp(decays ? -at[0] : 0);
  });
  double const share = std::pow(10.0, -random.between(0, 20 * type.bytes) / 10.0);
  std::array const targets{
      ErrorTarget::relative(share),
      ErrorTarget::absolute(static_cast<double>(std::min(scale, 1e308L) * share)),
      ErrorTarget::pointwise(share), ErrorTarget::psnr(-20 * std::log10(share)),
      ErrorTarget::lossless()};
  BrickOptions options{.target = targets[random.between(0, 4)]};
  if (holes > 0) options.fill = fill;
  if (values.size() < 1500 && random.between(0, 3) == 0) options.preset = codec::BrickPreset::best;
  INFO("kind " << static_cast<int>(kind) << ", " << type.bytes << " bytes");
  checked_trip(values, options);
  options.preset = codec::BrickPreset::fast;
  checked_trip(values, options);
}

/// Empty if the fixtures are absent.
std::vector<std::pair<std::string, TypedArray>> real_volumes() {
  std::vector<std::pair<std::string, TypedArray>> volumes;
  std::string const folder = fixture_folder("volumes");
  if (folder.empty()) return volumes;
  for (auto const& entry : std::filesystem::directory_iterator(folder)) {
    std::string const name = entry.path().filename();
    if (!name.ends_with(".f32") && !name.ends_with(".f64")) continue;
    std::istringstream sizes(name.substr(name.find('_') + 1));
    Point extents(3);
    for (std::int64_t& extent : extents) (sizes >> extent).ignore();
    TypedArray array(name.ends_with("32") ? float_type : double_type, extents);
    std::ifstream(entry.path(), std::ios::binary)
        .read(reinterpret_cast<char*>(array.bytes.data()), std::ssize(array.bytes));
    volumes.emplace_back(name, array);
  }
  return volumes;
}

std::size_t shuffled_and_deflated_bytes(TypedArray const& array) {
  std::vector<Bytef> planes(array.bytes.size());
  for (std::size_t i = 0; i < planes.size(); ++i)
    planes[i % array.type.bytes * array.size() + i / array.type.bytes] =
        static_cast<Bytef>(array.bytes[i]);
  uLongf size = compressBound(planes.size());
  std::vector<Bytef> out(size);
  CHECK(::compress(out.data(), &size, planes.data(), planes.size()) == Z_OK);
  return size;
}

/// The points that are far from their values, or lack their NaN, in an array of 65 x 64 x any.
int misses_of_preview(TypedArray const& values, TypedArray const& preview, int level) {
  int wrong = 0;
  for (std::int64_t i = 0; i < preview.size(); ++i) {
    Point const at = preview.point_of(i);
    long double const value = values.at((at[0] + 65 * (at[1] + 64 * at[2])) << level);
    bool const is_near = std::abs(preview.at(i) - value) < 0.1 * level * level;
    wrong += (std::isnan(value) ? std::isnan(preview.at(i)) : is_near) ? 0 : 1;
  }
  return wrong;
}

TEST_SUITE("bricks") {
  TEST_CASE("every target holds for every type, and the stream states its errors") {
    Random random(15);
    for (int trial = 0; trial < 600; ++trial) {
      INFO("trial " << trial);
      random_typed_trip(random);
    }
  }

  TEST_CASE("logarithms and powers are right to 2^-40") {
    Random random(2);
    for (int trial = 0; trial < 2000; ++trial) {
      std::uint64_t const bits = std::uint64_t{random.bits()} << 32 | random.bits();
      std::uint64_t const value =
          trial < 64 ? (std::uint64_t{2} << trial) - 1 : (bits >> trial % 64) | 1;
      long double const log =
          std::ldexp(static_cast<long double>(detail::bricks::fine_log(value)), -42);
      CHECK(std::abs(log - std::log2(static_cast<long double>(value))) < 0x1p-41L);
      long double const power =
          std::ldexp(static_cast<long double>(detail::bricks::fine_power(bits)), -61);
      CHECK(std::abs(power - std::exp2(std::ldexp(static_cast<long double>(bits), -64))) <
            0x1p-41L);
    }
  }

  TEST_CASE("integers and halves shrink about as floats do, and Views of them work") {
    auto const bytes_as = [](NumberType type) {
      auto const values =
          array_of(type, {64, 40, 20}, [](auto const& at) { return 1000 + 900 * swell(at); });
      return checked_trip(values, {.target = ErrorTarget::absolute(8)}).stream.size();
    };
    for (NumberType const type : {half_type, NumberType{NumberKind::unsigned_integer, 2},
                                  NumberType{NumberKind::signed_integer, 8}}) {
      CHECK(bytes_as(type) < bytes_as(float_type) * 3 / 2);
    }
    Kokkos::View<std::int16_t**, Kokkos::LayoutLeft, Kokkos::HostSpace> const view("view", 30, 20);
    std::iota(view.data(), view.data() + view.size(), -300);
    auto const stream = codec::compress_bricks(Host(), view, {});
    TypedArray back({NumberKind::signed_integer, 2}, {20, 30});
    codec::decompress_bricks(Host(), back.buffer(), stream);
    CHECK(back.at(7 * 20 + 3) == view(7, 3));
    back.type.kind = NumberKind::unsigned_integer;
    check_local_error(ErrorKind::usage, {"20x30 16-bit integers", "unsigned 16-bit"},
                      [&] { codec::decompress_bricks(Host(), back.buffer(), stream); });
    check_local_error(ErrorKind::usage, {"cannot hold the fill value -1"},
                      [&] { codec::compress_bricks(Host(), back.buffer(), {.fill = -1}); });
  }

  TEST_CASE("a pointwise target keeps a distribution's tails, signs and zeros") {
    auto const values = array_of(double_type, {48, 40, 16}, [](auto const& at) {
      double const speed = at[0] - 24;
      return at[1] == 7 ? -0.0
                        : (at[1] < 30 ? 1 : -1) * (2 + swell(at)) * std::exp(-speed * speed / 8);
    });
    CHECK(checked_trip(values, {.target = ErrorTarget::pointwise(1e-2)}).ratio() > 40);
    CHECK(checked_trip(values, {.target = ErrorTarget::pointwise(1e-6)}).ratio() > 4);
  }

  TEST_CASE("a ratio is met within 2%, exactly if that fits, and refused if nothing does") {
    Random random(3);
    auto const values = array_of(float_type, {70, 50, 30}, [&](auto const& at) {
      return swell(at) + 1e-3 * random.between(0, 99);
    });
    for (double const ratio : {2.5, 7.0, 40.0, 400.0})
      CHECK(checked_trip(values, {.target = ErrorTarget::ratio(ratio)}).ratio() < 1.02 * ratio);
    CHECK(checked_trip(values, {.target = ErrorTarget::ratio(9), .brick = {4, 4, 12}}).ratio() <
          9.2);
    CHECK(checked_trip(values, {.target = ErrorTarget::ratio(1.05)}).back.bytes == values.bytes);
    check_local_error(ErrorKind::usage, {"leaves 4 bytes", "the smallest stream"},
                      [&] { Trip const trip(values, {.target = ErrorTarget::ratio(1e5)}); });
    check_local_error(ErrorKind::usage, {"at least 1"},
                      [&] { Trip const trip(values, {.target = ErrorTarget::ratio(0.1)}); });
  }

  TEST_CASE("components have their own bounds, and a modulus can be bounded") {
    TypedArray values(float_type, {40, 30}, 4);
    Random random(8);
    for (std::int64_t i = 0; i < values.size(); ++i)
      values.set(i, std::pow(1e3, i % 4) * (1 + random.between(0, 9999) * 1e-4));
    for (Kind const kind : {Kind::absolute, Kind::relative, Kind::pointwise}) {
      BrickOptions const options{.target = {kind}, .component_bounds = {1e-2, 0, 1e-4, 0.1}};
      Trip const trip(values, options);
      CHECK(codec::read_brick_info(trip.stream).component_bounds == options.component_bounds);
      for (int component = 0; component < 4; ++component) {
        double const error = Errors(values, trip.back, options, component).in_measure(kind);
        CHECK(error <= options.component_bounds[component]);
        if (kind != Kind::absolute) CHECK(error >= options.component_bounds[component] / 2);
      }
    }
    check_local_error(ErrorKind::usage, {"2 bounds", "4 components"},
                      [&] { Trip const trip(values, {.component_bounds = {1, 2}}); });
    auto complex = values.buffer();
    complex.is_complex = true;
    TypedArray back = values;
    codec::decompress_bricks(
        Host(), back.buffer(),
        codec::compress_bricks(Host(), complex,
                               {.component_bounds = {1e-2, 1e4}, .bound_modulus = true}));
    std::array<long double, 2> largest{};
    for (std::int64_t i = 0; i < values.size(); i += 2) {
      largest[i / 2 % 2] =
          std::max(largest[i / 2 % 2],
                   std::hypot(back.at(i) - values.at(i), back.at(i + 1) - values.at(i + 1)));
    }
    CHECK((largest[0] <= 1e-2 && largest[0] > 0.7e-2 && largest[1] <= 1e4 && largest[1] > 0.7e4));
  }

  TEST_CASE("a marker that was not declared gets a notice") {
    auto values = array_of(float_type, {70, 70, 40}, swell);
    BrickOptions options{.target = ErrorTarget::relative(1e-3)};
    CHECK(Trip(values, options).report.notices.empty());
    for (double const marker : {1e35, -999.0}) {
      values.set(12345, marker);
      auto const report = checked_trip(values, options).report;
      CHECK(report.info.absolute_bound > std::abs(marker) * 0.999e-3);
      CHECK(detail::comma_separated(report.notices)
                .ends_with(marker > 0 ? "(--fill 1e+35)" : "(--fill -999)"));
    }
    options.range = 2;
    CHECK(Errors(values, Trip(values, options).back, options).largest <= 2e-3);
  }

  TEST_CASE("unit axes are skipped, and the smooth ones found") {
    BrickOptions const options{.target = ErrorTarget::relative(1e-3)};
    TypedArray flat = array_of(float_type, {180, 90}, swell);
    std::size_t const usual = Trip(flat, options).stream.size();
    for (Point const& extents :
         {Point{1, 1, 180, 90}, Point{1, 1, 1, 180, 90}, Point{1, 180, 1, 1, 90}}) {
      flat.extents = extents;
      CHECK(checked_trip(flat, options).stream.size() <= usual + 4);
    }
    auto const values = array_of(float_type, {5, 24, 6, 20, 28}, [](auto const& at) {
      return swell({at[1] + 300 * at[0] * at[0], at[3] + 170 * at[2] * at[2], at[4]});
    });
    Trip const found = checked_trip(values, options);
    CHECK(found.report.info.brick_axes == std::vector{1, 3, 4});
    CHECK(found.ratio() >
          2 * checked_trip(values, {.target = options.target, .axes = {0, 1, 2}}).ratio());
    CHECK(checked_trip(values, {.target = options.target, .axes = {4}}).report.bricks ==
          5 * 24 * 6 * 20);
    for (std::vector<int> const& bad : {std::vector{1, 1}, {2, 0}, {5}, {-1}, {0, 1, 2, 3}})
      check_local_error(ErrorKind::usage, {"1 to 3 of the array's 5 axes"},
                        [&] { Trip const trip(values, {.axes = bad}); });
  }

  TEST_CASE("a box with steps holds those points of the whole, at any level") {
    Random random(4);
    for (NumberType const type : {float_type, NumberType{NumberKind::signed_integer, 2}}) {
      auto const values = array_of(type, {45, 3, 23, 19}, [](auto const& at) {
        return 999 * swell({at[0], at[2], at[3] + at[1]});
      });
      Trip const trip(values,
                      {.target = ErrorTarget::absolute(2), .brick = {16, 8, 5}, .axes = {0, 2, 3}});
      for (int trial = 0; trial < 30; ++trial) {
        codec::BrickReadOptions options{.level = trial % 3};
        TypedArray whole(type, trip.report.info.extents_at(options.level));
        codec::decompress_bricks(Host(), whole.buffer(), trip.stream, options);
        Point extents;
        for (std::int64_t const extent : whole.extents) {
          options.origin.push_back(random.between(0, static_cast<int>(extent) - 1));
          options.steps.push_back(random.between(1, trial % 2 == 0 ? 3 : 20));
          extents.push_back((extent - 1 - options.origin.back()) / options.steps.back() + 1);
        }
        TypedArray box(type, extents);
        CHECK(codec::decompress_bricks(Host(), box.buffer(), trip.stream, options).bricks <=
              box.size());
        int wrong = 0;
        for (std::int64_t i = 0; i < box.size(); ++i) {
          Point const point = box.point_of(i);
          std::int64_t at = 0;
          for (int axis = 3; axis >= 0; --axis)
            at =
                at * whole.extents[axis] + options.origin[axis] + point[axis] * options.steps[axis];
          wrong += box.bits(i) != whole.bits(at) ? 1 : 0;
        }
        CHECK(wrong == 0);
      }
    }
  }

  TEST_CASE("a preview is near the values, keeps their mask, and reads and checks only a part") {
    Random random(6);
    auto const values = array_of(float_type, {65, 64, 33}, [&](auto const& at) {
      return at[0] + at[1] < 20 ? NAN : swell(at) + 1e-4 * random.between(-99, 99);
    });
    Trip trip(values, {.target = ErrorTarget::absolute(1e-4)});
    for (int const level : {1, 2}) {
      TypedArray preview(float_type, trip.report.info.extents_at(level));
      auto const report =
          codec::decompress_bricks(Host(), preview.buffer(), trip.stream, {.level = level});
      CHECK(report.total.bytes < std::ssize(trip.stream) / (level == 1 ? 5 : 15));
      CHECK(misses_of_preview(values, preview, level) == 0);
    }
    TypedArray preview(float_type, trip.report.info.extents_at(1));
    auto const decode = [&](int level) {
      codec::decompress_bricks(Host(), preview.buffer(), trip.stream, {.level = level});
    };
    check_local_error(ErrorKind::usage, {"17x16x9 floats at level 2"}, [&] { decode(2); });
    check_local_error(ErrorKind::usage, {"levels 1 to 8"}, [&] { decode(9); });
    std::int64_t const first_brick = trip.report.info.header_bytes + trip.report.info.index_bytes;
    for (std::int64_t const at : {0, 1, 3, 300}) {
      trip.stream[first_brick + at] ^= std::byte{1};
      check_local_error(ErrorKind::corrupt, {"brick 0", "checksum"}, [&] { decode(1); });
      trip.stream[first_brick + at] ^= std::byte{1};
    }
  }

  TEST_CASE("the fast preset meets a ratio and a PSNR, and has previews but no model") {
    Random random(7);
    auto const values = array_of(float_type, {65, 64, 33}, [&](auto const& at) {
      return at[0] + at[1] < 20 ? NAN : swell(at) + 1e-4 * random.between(-99, 99);
    });
    BrickOptions options{.target = ErrorTarget::ratio(9), .preset = codec::BrickPreset::fast};
    CHECK(checked_trip(values, options).ratio() < 9.2);
    options.target = ErrorTarget::psnr(80);
    Trip const trip = checked_trip(values, options);
    CHECK(trip.report.info.reached < 80.1);
    CHECK(trip.report.info.transform == "fast wavelet");
    CHECK(trip.report.info.entropy_model == "none");
    for (int const level : {1, 2, 4}) {
      TypedArray preview(float_type, trip.report.info.extents_at(level));
      auto const report =
          codec::decompress_bricks(Host(), preview.buffer(), trip.stream, {.level = level});
      CHECK(report.total.bytes < std::ssize(trip.stream) / (level == 1 ? 4 : 15));
      CHECK(misses_of_preview(values, preview, level) == 0);
    }
    options.fit = codec::BrickFit::taps;
    check_local_error(ErrorKind::usage, {"no model"}, [&] { Trip const other(values, options); });
  }

  TEST_CASE("on real fields, the fast preset's mean ratio is above 10.5") {
    double logs = 0;
    auto const volumes = real_volumes();
    for (auto const& volume : volumes) {
      for (ErrorTarget const target : {ErrorTarget::relative(1e-3), ErrorTarget::relative(1e-4)})
        logs += std::log(Trip(volume.second, {target, codec::BrickPreset::fast}).ratio() / 10.5);
    }
    CHECK(logs >= 0);
  }

  TEST_CASE("on real fields, lossless beats shuffle and zlib, and a fill costs what NaN does") {
    for (auto const& [name, values] : real_volumes()) {
      INFO(name);
      Trip const exact(values, {});
      CHECK(exact.back.bytes == values.bytes);
      CHECK(exact.stream.size() < shuffled_and_deflated_bytes(values));
      if (name.starts_with("turbulence"))
        CHECK(checked_trip(values, {.target = ErrorTarget::pointwise(1e-2)}).ratio() > 5.9);
      if (!name.starts_with("terrain")) continue;
      TypedArray masked = values;
      for (std::int64_t i = 0; i < values.size(); ++i)
        masked.set(i, values.at(i) == 0 ? NAN : values.at(i));
      Trip const filled = checked_trip(values, {.target = ErrorTarget::relative(1e-2), .fill = 0});
      CHECK(filled.ratio() > 41);
      // The header holds the fill value.
      CHECK(filled.stream.size() <=
            Trip(masked, {.target = ErrorTarget::relative(1e-2)}).stream.size() + 4);
    }
  }
}

}  // namespace latkit::test::brick_array_tests
