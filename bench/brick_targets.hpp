// Every figure of the brick codec that has a target, in one short run.
#pragma once

#include <zlib.h>

#include "brick_points.hpp"

namespace latkit::bench::brick_cases {

inline constexpr int target_rounds = 7;

/// A field's stream. Encoding is not timed, and so takes all threads.
template <class T>
class Encoded {
 public:
  Encoded(HostVolume<T> const& values, codec::BrickOptions const& options)
      : values_(values),
        options_(options),
        decoded_(shaped_like(values)),
        stream_(codec::compress_bricks(
            Exec(), Kokkos::create_mirror_view_and_copy(Exec::memory_space(), values), options)) {}

  double bytes() const { return static_cast<double>(stream_.size()); }

  Step decoding() const {
    return [this] {
      codec::decompress_bricks(Exec(), decoded_, stream_, {.model = options_.model, .threads = 1});
    };
  }

  /// Decoding on one thread, against `rival`.
  Measurement race_with(Step const& rival, std::string const& words, int rounds) const {
    Measurement line{"", race(decoding(), {rival}, rounds), words,
                     static_cast<std::int64_t>(values_.size() * sizeof(T))};
    Errors const errors(values_, copy_on_host(decoded_));
    line.verified = errors.meet(options_.target);
    line.threads = 1;
    line.labels["entropy_model"] = codec::read_brick_info(stream_).entropy_model;
    line.extra = {{"compression_ratio", static_cast<double>(line.bytes) / bytes()},
                  {"bits_per_value", 8 * bytes() / static_cast<double>(values_.size())},
                  {"psnr", errors.psnr},
                  {"stream_bytes", bytes()}};
    return line;
  }

  Measurement race_with(Encoded const& rival, std::string const& words, int rounds) const {
    return race_with(rival.decoding(), words, rounds);
  }

 private:
  HostVolume<T> values_;
  codec::BrickOptions options_;
  DeviceVolume<T> decoded_;
  Stream stream_;
};

/// Records points as they come, and then the mean of each variant's.
class Variants {
 public:
  void add(std::string const& variant, Measurement line, std::string const& field,
           std::string const& target) {
    line.name = "bricks-targets/" + variant + "/point";
    line.labels.insert({{"field", field}, {"target", target}});
    record(line);
    means_[variant].add(line, line.timing);
  }

  void record_means() {
    for (auto& [variant, mean] : means_) mean.record_as("bricks-targets/" + variant, {});
  }

 private:
  std::map<std::string, Summary> means_;
};

/// The bytes of the values, sorted by their significance and deflated at zlib's highest level.
template <class T>
class ShuffledZlib {
 public:
  explicit ShuffledZlib(HostVolume<T> const& values)
      : planes_(values.size() * sizeof(T)),
        restored_(planes_.size()),
        stream_(compressBound(planes_.size())) {
    auto const* const bytes = reinterpret_cast<Bytef const*>(values.data());
    for (std::size_t i = 0; i < planes_.size(); ++i)
      planes_[i % sizeof(T) * values.size() + i / sizeof(T)] = bytes[i];
    uLongf size = stream_.size();
    compress2(stream_.data(), &size, planes_.data(), planes_.size(), Z_BEST_COMPRESSION);
    stream_.resize(size);
  }

  double bytes() const { return static_cast<double>(stream_.size()); }
  bool has_restored(HostVolume<T> const& values) const {
    return std::memcmp(restored_.data(), values.data(), restored_.size()) == 0;
  }

  void decode() {
    uLongf size = planes_.size();
    uncompress(planes_.data(), &size, stream_.data(), stream_.size());
    std::size_t const count = size / sizeof(T);
    Bytef const* const from = planes_.data();
    Bytef* const to = restored_.data();
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t byte = 0; byte < sizeof(T); ++byte)
        to[i * sizeof(T) + byte] = from[byte * count + i];
    }
  }

 private:
  std::vector<Bytef> planes_;
  std::vector<Bytef> restored_;
  std::vector<Bytef> stream_;
};

template <class T>
void measure_exact_and_pointwise(Variants& variants, std::string const& field,
                                 HostVolume<T> const& values) {
  ShuffledZlib<T> peer(values);
  Step const inflate = [&] { peer.decode(); };
  std::string const words = "inflate and unshuffle";
  Measurement exact = Encoded<T>(values, {}).race_with(inflate, words, target_rounds);
  exact.verified &= peer.has_restored(values);
  exact.extra["zlib_compression_ratio"] = static_cast<double>(exact.bytes) / peer.bytes();
  variants.add("lossless", exact, field, "0");
  Encoded<T> const pointwise(values, {.target = codec::ErrorTarget::pointwise(1e-2)});
  variants.add("pointwise", pointwise.race_with(inflate, words, target_rounds), field, "1e-2");
}

/// Models that have not seen a field; null for the built-in one, if there is no other field.
struct UnbiasedModels {
  std::shared_ptr<codec::BrickModel const> standard;
  std::shared_ptr<codec::BrickModel const> best;
};

template <class T>
void measure_models(Variants& variants, std::string const& field, HostVolume<T> const& values,
                    NamedTarget const& target, UnbiasedModels const& unbiased) {
  auto const add = [&](std::string const& variant, Measurement const& measured) {
    variants.add(variant, measured, field, target.name);
  };
  codec::BrickOptions options{.target = target.target};
  Encoded<T> const standard(values, options);
  options.ship_decoder = true;
  Encoded<T> const shipped(values, options);
  Measurement line = shipped.race_with(standard, "the same with the built-in model", target_rounds);
  line.extra["added_bytes"] = shipped.bytes() - standard.bytes();
  add("ship-decoder", line);
  options = {.target = target.target, .model = unbiased.standard};
  add("default/leave-one-out", Encoded<T>(values, options).race_with(standard, "the default", 1));
  options = {.target = target.target, .preset = codec::BrickPreset::best, .model = unbiased.best};
  Encoded<T> const best(values, options);
  add("best", best.race_with(standard, "the same with the default preset", target_rounds));
  options.fit = codec::BrickFit::neural;
  add("neural",
      Encoded<T>(values, options).race_with(best, "the same with best's tables", target_rounds));
}

inline void measure_targets() {
  auto const volumes = chosen_volumes();
  for (std::string const preset : {"default", "fast"})
    measure_points("bricks-targets/" + preset, volumes, preset, target_rounds);
  Variants variants;
  for (Volume const& volume : volumes) {
    UnbiasedModels unbiased;
    if (volumes.size() > 1) {
      unbiased = {train_without(volume, volumes, {}),
                  train_without(volume, volumes, {.preset = codec::BrickPreset::best})};
    }
    auto const measure = [&](auto const& values) {
      for (NamedTarget const& target : chosen_targets())
        measure_models(variants, volume.name, values, target, unbiased);
      measure_exact_and_pointwise(variants, volume.name, values);
    };
    std::visit(measure, volume.values);
  }
  variants.record_means();
}

}  // namespace latkit::bench::brick_cases
