// The released names of codec/.
#pragma once

#include "core.hpp"

namespace released {

// The 16-bit code.

RELEASED_STRUCT(codec::Fp16Row, (int, exact, 0), (int, coded, 0), (int, group, 24));

static_assert(is_constant<int64_t>(codec::fp16_words(48, 24), 50));

static_assert(requires(Exec const exec, codec::Fp16Row const row, Kokkos::View<float*> const values,
                       Kokkos::View<std::uint16_t*> const code) {
  { row.floats() } -> same_as<int>;
  { row.groups() } -> same_as<int>;
  { row.words() } -> same_as<int64_t>;
  { row.bytes() } -> same_as<int64_t>;
  { row == codec::Fp16Row() } -> same_as<bool>;
  { codec::fp16_decode(exec, values, code, row) } -> same_as<void>;
  { codec::fp16_decode(exec, values, code, 24) } -> same_as<void>;
  { codec::fp16_encode(exec, code, values, row) } -> same_as<void>;
  { codec::fp16_encode(exec, code, values, 24) } -> same_as<void>;
});

// Bricks: options and reports.

using TargetKind = codec::ErrorTarget::Kind;
using SharedModel = std::shared_ptr<codec::BrickModel const>;

static_assert(count_from_zero({TargetKind::absolute, TargetKind::relative, TargetKind::psnr}));
static_assert(count_from_zero({codec::BrickPreset::standard, codec::BrickPreset::best}));
static_assert(count_from_zero({codec::BrickFit::nothing, codec::BrickFit::taps,
                               codec::BrickFit::taps_and_tables}));
static_assert(count_from_zero({codec::IndexOrder::last_is_x, codec::IndexOrder::first_is_x}));

RELEASED_STRUCT(codec::ErrorTarget, (TargetKind, kind, TargetKind::absolute), (double, value, 0));
RELEASED_STRUCT(codec::BrickOptions, (codec::ErrorTarget, target),
                (codec::BrickPreset, preset, codec::BrickPreset::standard),
                (latkit::Coord<3>, brick), (int, lanes, 0), (std::optional<double>, fill),
                (std::optional<codec::BrickFit>, fit), (SharedModel, model),
                (bool, embed_model, false),
                (codec::IndexOrder, order, codec::IndexOrder::last_is_x), (int, threads, 0),
                (latkit::ProgressCallback, progress));
RELEASED_STRUCT(codec::BrickReadOptions, (std::vector<int64_t>, origin), (SharedModel, model),
                (codec::IndexOrder, order, codec::IndexOrder::last_is_x), (int, threads, 0),
                (latkit::ProgressCallback, progress));
RELEASED_STRUCT(codec::BrickInfo, (int, version, 0), (int, value_bytes, 0),
                (std::vector<int64_t>, extents), (int, components, 1), (latkit::Coord<3>, brick),
                (int64_t, bricks, 0), (int, lanes, 0), (string, transform),
                (codec::ErrorTarget, target), (std::optional<double>, fill),
                (std::optional<uint64_t>, model_hash), (uint64_t, value_hash, 0),
                (int64_t, stream_bytes, 0), (int64_t, header_bytes, 0), (int64_t, index_bytes, 0),
                (int64_t, raw_bytes, 0));
RELEASED_STRUCT(codec::BrickReport, (codec::BrickInfo, info), (int64_t, bricks, 0),
                (int64_t, outlier_bytes, 0), (Errors, damage));
static_assert(std::derived_from<codec::BrickReport, latkit::Report>);

static_assert(requires(codec::BrickReport const report) {
  { codec::ErrorTarget::absolute(0.1) } -> same_as<codec::ErrorTarget>;
  { codec::ErrorTarget::relative(0.1) } -> same_as<codec::ErrorTarget>;
  { codec::ErrorTarget::psnr(60.0) } -> same_as<codec::ErrorTarget>;
  { codec::ErrorTarget::lossless() } -> same_as<codec::ErrorTarget>;
  { codec::to_string(TargetKind::psnr) } -> same_as<std::string_view>;
  { report.ok() } -> same_as<bool>;
});

// Bricks: the codec and its models.

static_assert(codec::BrickView<Kokkos::View<float*>> && codec::BrickView<Kokkos::View<Complex**>> &&
              !codec::BrickView<Kokkos::View<bool***>>);

static_assert(requires(Exec const exec, Kokkos::View<double const***> const in,
                       Kokkos::View<double***> const out, ConstBytes stream,
                       codec::BrickOptions const options, codec::BrickReadOptions const reading,
                       codec::BrickReport* report) {
  { codec::compress_bricks(exec, in, options) } -> same_as<std::vector<std::byte>>;
  { codec::compress_bricks(exec, in, options, report) } -> same_as<std::vector<std::byte>>;
  { codec::max_brick_stream_bytes(in, options) } -> same_as<int64_t>;
  { codec::read_brick_info(stream) } -> same_as<codec::BrickInfo>;
  { codec::decompress_bricks(exec, out, stream) } -> same_as<codec::BrickReport>;
  { codec::decompress_bricks(exec, out, stream, reading) } -> same_as<codec::BrickReport>;
});

static_assert(std::copyable<codec::BrickModel>);

static_assert(requires(codec::BrickModel const model, ConstBytes bytes) {
  { model.hash() } -> same_as<uint64_t>;
  { model.bytes() } -> same_as<std::vector<std::byte>>;
  { codec::BrickModel::from_bytes(bytes) } -> same_as<codec::BrickModel>;
  { codec::BrickModel::from_bytes(bytes, "name") } -> same_as<codec::BrickModel>;
  { codec::BrickModel::starts_like_one(bytes) } -> same_as<bool>;
});

static_assert(requires(codec::BrickTrainer<> trainer, codec::BrickTrainer<Exec> const fed,
                       Exec const exec, Kokkos::View<float const***> const example,
                       codec::BrickOptions const options) {
  { codec::BrickTrainer(exec) } -> same_as<codec::BrickTrainer<>>;
  { trainer.add(example, options) } -> same_as<void>;
  { fed.train() } -> same_as<codec::BrickModel>;
  { fed.train(true) } -> same_as<codec::BrickModel>;
});

}  // namespace released
