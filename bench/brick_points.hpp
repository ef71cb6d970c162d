// The brick codec beside zfp, on one field and target at a time.
#pragma once

#include <latkit/codec/bricks.hpp>

#include "volumes.hpp"
#include "zfp_peer.hpp"

namespace latkit::bench::brick_cases {

using Stream = std::vector<std::byte>;

template <class T>
using DeviceVolume = Kokkos::View<T***, Kokkos::LayoutRight, Exec::memory_space>;

template <class T>
DeviceVolume<T> shaped_like(HostVolume<T> const& values, std::size_t most = SIZE_MAX) {
  return DeviceVolume<T>("bench::decoded", std::min(values.extent(0), most),
                         std::min(values.extent(1), most), std::min(values.extent(2), most));
}

template <class T>
HostVolume<T> copy_on_host(DeviceVolume<T> const& values) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), values);
}

struct Point {
  Measurement decoding;
  Timing encoding;
  bool is_bounded = false;
};

/// zfp's tolerance acts in powers of two; it gets the largest that meets the target.
template <class T>
double fit_zfp(ZfpPeer const& zfp, HostVolume<T> const& values, HostVolume<T> const& decoded,
               codec::ErrorTarget const& target) {
  double tolerance = std::exp2(std::ceil(std::log2(Errors(values, values).range)));
  std::size_t bytes = 0;
  for (int halvings = 0; halvings < 80; ++halvings, tolerance /= 2) {
    zfp.set_tolerance(tolerance);
    bytes = zfp.compress(values.data());
    zfp.decompress(decoded.data());
    if (Errors(values, decoded).meet(target)) break;
  }
  return static_cast<double>(bytes);
}

/// A box of 64^3 in the middle, against that crop of the whole.
template <class T>
void measure_box(Measurement& line, Stream const& stream, codec::BrickReadOptions reading,
                 HostVolume<T> const& whole) {
  auto const box = shaped_like(whole, 64);
  for (int axis = 2; axis >= 0; --axis)
    reading.origin.push_back(static_cast<std::int64_t>(whole.extent(axis) - box.extent(axis)) / 2);
  codec::BrickReport report;
  line.extra["box_seconds"] =
      race([&] { report = codec::decompress_bricks(Exec(), box, stream, reading); }, {}, 2).seconds;
  line.extra["box_bytes_read"] = static_cast<double>(report.total.bytes);
  HostVolume<T> const crop = copy_on_host(box);
  auto const& origin = reading.origin;
  for (std::size_t row = 0; row < crop.extent(0) * crop.extent(1); ++row) {
    std::size_t const y = row % crop.extent(1);
    std::size_t const z = row / crop.extent(1);
    line.verified &= std::memcmp(&crop(z, y, 0), &whole(origin[2] + z, origin[1] + y, origin[0]),
                                 crop.extent(2) * sizeof(T)) == 0;
  }
}

template <class T>
void compare_with_host(Measurement& line, Stream const& stream, codec::BrickOptions const& options,
                       HostVolume<T> const& values, DeviceVolume<T> const& decoded) {
  Kokkos::DefaultHostExecutionSpace const host;
  auto const report = codec::decompress_bricks(Exec(), decoded, stream, {.model = options.model});
  auto const theirs = Kokkos::create_mirror(Kokkos::HostSpace(), decoded);
  auto const ours = Kokkos::create_mirror(Kokkos::HostSpace(), decoded);
  line.extra["upload_seconds"] = report.phases[Phase::distribute].seconds;
  line.extra["kernel_seconds"] = report.phases[Phase::decode].seconds;
  line.extra["read_back_seconds"] =
      race([&] { Kokkos::deep_copy(theirs, decoded); }, {}, 3).seconds;
  codec::decompress_bricks(host, ours, stream, {.model = options.model});
  double differing = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    differing += std::bit_cast<std::array<char, sizeof(T)>>(ours.data()[i]) !=
                         std::bit_cast<std::array<char, sizeof(T)>>(theirs.data()[i])
                     ? 1
                     : 0;
  }
  line.extra["values_differing_from_host"] = differing;
  line.verified &= differing == 0 && codec::compress_bricks(host, values, options) == stream;
}

template <class T>
Point measure_point(HostVolume<T> const& values, codec::BrickOptions const& options, int rounds) {
  auto const original = Kokkos::create_mirror_view_and_copy(Exec::memory_space(), values);
  auto const decoded = shaped_like(values);
  HostVolume<T> const by_zfp = Kokkos::create_mirror(values);
  auto const raw = static_cast<double>(values.size() * sizeof(T));
  Point point{{.bytes = static_cast<std::int64_t>(raw)},
              {},
              options.target.kind != codec::ErrorTarget::Kind::psnr};
  Measurement& line = point.decoding;
  std::optional<ZfpPeer> zfp;
  Step their_encoding = [&] { Kokkos::deep_copy(by_zfp, values); };
  Step their_decoding = their_encoding;
  line.limit = "a copy of the values; zfp is not installed";
  if (ZfpPeer::available()) {
    zfp.emplace(std::array<std::size_t, 3>{values.extent(2), values.extent(1), values.extent(0)},
                sizeof(T));
    line.extra["zfp_compression_ratio"] = raw / fit_zfp(*zfp, values, by_zfp, options.target);
    their_encoding = [&] { zfp->compress(values.data()); };
    their_decoding = [&] { zfp->decompress(by_zfp.data()); };
    line.limit = "zfp on one thread";
  }
  Stream stream;
  codec::BrickReport report;
  codec::BrickReadOptions const reading{.model = options.model, .threads = options.threads};
  point.encoding =
      race([&] { stream = codec::compress_bricks(Exec(), original, options, &report); },
           {their_encoding}, point.is_bounded ? rounds : 1);
  line.timing = race([&] { codec::decompress_bricks(Exec(), decoded, stream, reading); },
                     {their_decoding}, rounds);
  HostVolume<T> const whole = copy_on_host(decoded);
  Errors const errors(values, whole);
  line.verified = errors.meet(options.target);
  auto const bytes = static_cast<double>(stream.size());
  line.labels["transform"] = report.info.transform;
  line.labels["brick"] = to_string(report.info.brick);
  line.extra.insert(
      {{"compression_ratio", raw / bytes},
       {"bits_per_value", 8 * bytes / static_cast<double>(values.size())},
       {"psnr", errors.psnr},
       {"max_error", errors.largest},
       {"max_error_over_range", errors.largest / errors.range},
       {"lanes", report.info.lanes},
       {"stream_bytes", bytes},
       {"header_bytes", report.info.header_bytes},
       {"index_bytes", report.info.index_bytes},
       {"outlier_bytes", report.outlier_bytes},
       {"encode_mb_per_s", 1e-6 * raw / point.encoding.seconds},
       {"decode_mb_per_s", 1e-6 * raw / line.timing.seconds},
       {"encode_times_limit_speed", point.encoding.limit_seconds / point.encoding.seconds}});
  measure_box(line, stream, reading, whole);
  if constexpr (on_gpu) compare_with_host(line, stream, options, values, decoded);
  return point;
}

/// Geometric means over points.
class Summary {
 public:
  void add(Measurement const& line, Timing const& timing) {
    logs_[0] += std::log(timing.seconds);
    logs_[1] += std::log(timing.limit_seconds);
    logs_[2] += std::log(line.extra.at("compression_ratio"));
    logs_[3] += std::log(static_cast<double>(line.bytes));
    result_.verified = (count_++ == 0 || result_.verified) && line.verified;
    result_.limit = line.limit;
    result_.threads = line.threads;
    if (auto const added = line.extra.find("added_bytes"); added != line.extra.end())
      result_.extra["most_added_bytes"] =
          std::max(result_.extra["most_added_bytes"], added->second);
  }

  void record_as(std::string const& name, codec::BrickOptions const& options) {
    if (count_ == 0) return;
    result_.name = name;
    result_.timing = {std::exp(logs_[0] / count_), std::exp(logs_[1] / count_)};
    result_.bytes = std::llround(std::exp(logs_[3] / count_));
    result_.extra.insert(
        {{"points", count_},
         {"compression_ratio", std::exp(logs_[2] / count_)},
         {"times_limit_speed", result_.timing.limit_seconds / result_.timing.seconds}});
    if (options.brick[0] != 0) result_.extra["edge"] = options.brick[0];
    if (options.lanes != 0) result_.extra["lanes"] = options.lanes;
    record(result_);
  }

 private:
  std::array<double, 4> logs_{};
  int count_ = 0;
  Measurement result_;
};

/// From all volumes but one, and from nothing else.
inline std::shared_ptr<codec::BrickModel const> train_without(Volume const& left_out,
                                                              std::vector<Volume> const& volumes,
                                                              codec::BrickOptions options) {
  codec::BrickTrainer trainer{Kokkos::DefaultHostExecutionSpace()};
  for (Volume const& volume : volumes) {
    for (NamedTarget const& target : chosen_targets()) {
      options.target = target.target;
      if (&volume != &left_out)
        std::visit([&](auto const& values) { trainer.add(values, options); }, volume.values);
    }
  }
  return std::make_shared<codec::BrickModel>(trainer.train(true));
}

/// A line for each point, and then their mean as `name`.
inline void measure_points(std::string const& name, std::vector<Volume> const& volumes,
                           std::string const& preset, int rounds, bool leave_one_out = false) {
  for (codec::BrickOptions options : chosen_options(preset)) {
    options.threads = 1;
    Summary decoding;
    Summary encoding;
    for (Volume const& volume : volumes) {
      if (leave_one_out) options.model = train_without(volume, volumes, options);
      for (NamedTarget const& target : chosen_targets()) {
        options.target = target.target;
        Point point =
            std::visit([&](auto const& values) { return measure_point(values, options, rounds); },
                       volume.values);
        Measurement& line = point.decoding;
        line.name = name + "/point";
        line.threads = 1;
        line.labels.insert({{"field", volume.name},
                            {"target", target.name},
                            {"preset", preset.empty() ? "default" : preset}});
        record(line);
        decoding.add(line, line.timing);
        if (point.is_bounded) encoding.add(line, point.encoding);
      }
    }
    decoding.record_as(name, options);
    if (rounds > 1) encoding.record_as(name + "/encode", options);
  }
}

}  // namespace latkit::bench::brick_cases
