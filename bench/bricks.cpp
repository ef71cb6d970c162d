// The brick codec's ratios and speeds, beside zfp's. Each rank runs the same work for itself.
#include <latkit/codec/bricks.hpp>
#include <latkit/codec/bricks/detail/encoder.hpp>

#include "brick_targets.hpp"
#include "limits.hpp"
#include "peak_memory.hpp"

namespace latkit::bench {
namespace brick_cases {

/// The built-in model has seen the fixtures, so each field is also coded with one that has not.
void measure_ratios() {
  auto const volumes = chosen_volumes();
  for (std::string const preset : {"default", "best", "fast"}) {
    if (!brick_choices().preset.empty() && brick_choices().preset != preset) continue;
    std::string const name = preset == "default" ? "bricks-ratio" : "bricks-ratio/" + preset;
    measure_points(name, volumes, preset, 1);
    if (volumes.size() > 1 && preset != "fast")
      measure_points(name + "/leave-one-out", volumes, preset, 1, true);
  }
}

/// Mirrored copies of `values`.
template <class T>
HostVolume<T> tiled(HostVolume<T> const& values, std::size_t edge) {
  auto result = detail::allocate<HostVolume<T>>("bench::tiled", edge, edge, edge);
  auto const mirrored = [&](std::size_t at, int axis) {
    at %= 2 * values.extent(axis);
    return std::min(at, 2 * values.extent(axis) - 1 - at);
  };
  for (std::size_t row = 0; row < edge * edge; ++row) {
    T const* const from = &values(mirrored(row / edge, 0), mirrored(row % edge, 1), 0);
    for (std::size_t x = 0; x < edge; ++x) result.data()[row * edge + x] = from[mirrored(x, 2)];
  }
  return result;
}

/// The stream goes to memory that is set aside before, so that only the working memory counts.
template <class T>
void measure_scaling(HostVolume<T> const& tile, std::size_t edge) {
  namespace bricks = detail::bricks;
  HostVolume<T> const values = tiled(tile, edge);
  auto const original = Kokkos::create_mirror_view_and_copy(Exec::memory_space(), values);
  auto const decoded = shaped_like(values);
  codec::BrickOptions options = chosen_options(brick_choices().preset)[0];
  options.target = codec::ErrorTarget::relative(1e-3);
  Stream stream = codec::compress_bricks(Exec(), original, options);
  auto const encode_on = [&](int threads) -> Step {
    return [&, threads] {
      auto const engine = bricks::make_engine(Exec(), threads);
      bricks::StreamEncoder(*engine, {}, *bricks::values_of(original, options.order), options)
          .encode([&](std::int64_t at, std::span<std::uint8_t const> bytes) {
            std::memcpy(&stream.at(at), bytes.data(), bytes.size());
          });
    };
  };
  auto const decode_on = [&](int threads) -> Step {
    return
        [&, threads] { codec::decompress_bricks(Exec(), decoded, stream, {.threads = threads}); };
  };
  for (bool const encodes : {true, false}) {
    auto const step = [&](int threads) {
      return encodes ? encode_on(threads) : decode_on(threads);
    };
    Measurement line{
        detail::concat("bricks-speed/", encodes ? "encode-" : "decode-", edge, "-cubed"),
        race(step(2), {step(1)}, 4), "the same on one thread",
        static_cast<std::int64_t>(values.size() * sizeof(T))};
    line.threads = std::min(2, Exec().concurrency());
    line.extra = {{"times_limit_speed", line.timing.limit_seconds / line.timing.seconds},
                  {"peak_extra_mib", peak_extra_mib(step(2))}};
    decode_on(0)();
    line.verified = Errors(values, copy_on_host(decoded)).meet(options.target);
    record(line);
  }
}

Volume largest_of(std::vector<Volume> const& volumes) {
  return std::ranges::max(volumes, {}, [](Volume const& volume) {
    return std::visit([](auto const& values) { return values.size(); }, volume.values);
  });
}

void measure_speeds() {
  auto const volumes = chosen_volumes();
  measure_points("bricks-speed", volumes, brick_choices().preset, 9);
  for (std::size_t const edge : {256, 512}) {
    std::visit([&](auto const& values) { measure_scaling(values, edge); },
               largest_of(volumes).values);
  }
}

/// 512^3 values, against touching them once and moving the stream.
template <class T>
void measure_large(HostVolume<T> const& tile) {
  HostVolume<T> const values = tiled(tile, 512);
  auto const original = Kokkos::create_mirror_view_and_copy(Exec::memory_space(), values);
  auto const decoded = shaped_like(values);
  codec::BrickOptions options = chosen_options(brick_choices().preset)[0];
  options.target = codec::ErrorTarget::relative(1e-3);
  Stream stream = codec::compress_bricks(Exec(), original, options);
  std::int64_t const bytes = std::ssize(bytes_of(values));
  Kokkos::View<std::byte*, detail::PinnedSpace> const pinned("bench::pinned", stream.size());
  Kokkos::View<std::byte*> const device("bench::device", stream.size());
  std::vector<Step> limits = traffic_limits(bytes);
  for (Step& limit : limits) {
    limit = [=] {
      Kokkos::deep_copy(Exec(), device, pinned);
      limit();
    };
  }
  Timing const encoding =
      race([&] { stream = codec::compress_bricks(Exec(), original, options); }, limits, 3);
  Timing const decoding =
      race([&] { codec::decompress_bricks(Exec(), decoded, stream); }, limits, 3);
  bool const verified = Errors(values, copy_on_host(decoded)).meet(options.target);
  std::string const words = "the values once at the copy rate + a transfer of the stream";
  record({"bricks-large/encode", encoding, words, bytes, verified});
  record({"bricks-large/decode", decoding, words, bytes, verified});

  // As fast as it gets: the stream stays where the values are, and the memory is kept.
  options.workspace = std::make_shared<codec::BrickWorkspace>(
      codec::BrickWorkspaceOptions{.device_bytes = std::int64_t{8} << 30});
  codec::BrickReadOptions const reading{.workspace = options.workspace};
  Kokkos::deep_copy(decoded, T{});
  Timing const writing = race([&] { codec::compress_bricks(Exec(), device, original, options); },
                              traffic_limits(bytes), 3);
  Timing const reading_back =
      race([&] { codec::decompress_bricks(Exec(), decoded, device, reading); },
           traffic_limits(bytes), 3);
  bool const is_right = Errors(values, copy_on_host(decoded)).meet(options.target);
  std::string const once = "the values once at the copy rate";
  record({"bricks-large/encode-resident", writing, once, bytes, is_right});
  record({"bricks-large/decode-resident", reading_back, once, bytes, is_right});
}

void measure_large_array() {
  std::visit([](auto const& values) { measure_large(values); },
             largest_of(chosen_volumes()).values);
}

void verify_points() {
  measure_points("bricks-verify", chosen_volumes(), brick_choices().preset, 1);
}

}  // namespace brick_cases

namespace {

Case const brick_ratio_case("bricks-ratio", brick_cases::measure_ratios);
Case const brick_speed_case("bricks-speed", brick_cases::measure_speeds);
Case const brick_target_case("bricks-targets", brick_cases::measure_targets);
Case const brick_large_case("bricks-large", brick_cases::measure_large_array);
Case const brick_verify_case("bricks-verify", brick_cases::verify_points);

}  // namespace
}  // namespace latkit::bench
