// The fields and targets that the brick codec is measured on.
#pragma once

#include <common/extents.hpp>
#include <filesystem>
#include <fstream>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/io/detail/text.hpp>
#include <variant>

#include "harness.hpp"

namespace latkit::bench {

/// By z, y and x.
template <class T>
using HostVolume = Kokkos::View<T***, Kokkos::LayoutRight, Kokkos::HostSpace>;

struct Volume {
  std::string name;
  std::variant<HostVolume<float>, HostVolume<double>> values;
};

struct NamedTarget {
  std::string name;
  codec::ErrorTarget target;
};

/// The errors of decoded values, by a plain loop.
struct Errors {
  double range = 0;
  double largest = 0;
  double psnr = 0;
  /// The largest error, over the magnitude of its value.
  double pointwise = 0;

  template <class T>
  Errors(HostVolume<T> const& original, HostVolume<T> const& decoded) {
    double low = INFINITY;
    double high = -INFINITY;
    double squares = 0;
    double count = 0;
    for (std::size_t i = 0; i < original.size(); ++i) {
      double const value = original.data()[i];
      if (!std::isfinite(value)) continue;
      double const error = std::abs(decoded.data()[i] - value);
      low = std::min(low, value);
      high = std::max(high, value);
      largest = std::isnan(error) ? INFINITY : std::max(largest, error);
      if (error > 0) pointwise = std::max(pointwise, error / std::abs(value));
      squares += error * error;
      ++count;
    }
    range = high - low;
    psnr = squares > 0 ? 20 * std::log10(range / std::sqrt(squares / count)) : INFINITY;
  }

  bool meet(codec::ErrorTarget const& target) const {
    using Kind = codec::ErrorTarget::Kind;
    if (target.kind == Kind::psnr) return psnr >= target.value;
    if (target.kind == Kind::pointwise) return pointwise <= target.value && std::isfinite(largest);
    return largest <= target.value * (target.kind == Kind::relative ? range : 1);
  }
};

template <class T>
HostVolume<T> read_volume(std::string const& path, std::vector<std::int64_t> size) {
  size.resize(3, 1);
  auto const bytes = detail::checked_product({size[0], size[1], size[2], sizeof(T)}).value_or(-1);
  if (std::cmp_not_equal(std::filesystem::file_size(path), bytes) || bytes == 0) {
    detail::fail(ErrorKind::usage, path, "has ", std::filesystem::file_size(path),
                 " bytes, but its extents take ", bytes);
  }
  auto values = detail::allocate<HostVolume<T>>("bench::volume", size[2], size[1], size[0]);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(values.data()), bytes);
  return values;
}

/// Waves whose amplitudes fall as in turbulence.
inline Volume made_up_volume() {
  HostVolume<float> const values("bench::volume", 96, 96, 96);
  for (int wave = 1; wave <= 60; ++wave) {
    double const k = 0.04 * wave;
    std::array<double, 3> const along{k * std::sin(2.4 * wave), k * std::cos(2.4 * wave),
                                      k * std::cos(1.3 * wave)};
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      auto const at = point_at(i, Coord<3>::filled(96));
      values.data()[i] += static_cast<float>(
          std::sin(along[0] * at[0] + along[1] * at[1] + along[2] * at[2] + wave) / (wave * wave));
    }
  }
  return {"made-up waves", values};
}

/// Those on the command line, or else the build's fixtures, or else a made-up one.
inline std::vector<Volume> chosen_volumes() {
  namespace fs = std::filesystem;
  std::vector<std::string> given = brick_choices().fields;
  if (given.empty() && !fs::is_directory(LATKIT_VOLUMES)) return {made_up_volume()};
  if (given.empty()) given = {LATKIT_VOLUMES};
  std::vector<fs::path> paths;
  for (std::string const& path : given) {
    if (!fs::is_directory(path)) {
      paths.emplace_back(path);
      continue;
    }
    for (auto const& entry : fs::directory_iterator(path)) {
      if (entry.path().extension() == ".f32" || entry.path().extension() == ".f64")
        paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  std::vector<Volume> volumes;
  for (fs::path const& path : paths) {
    std::string const stem = path.stem();
    auto const size = tools::parse_sizes(
        brick_choices().dims.empty() ? stem.substr(stem.rfind('_') + 1) : brick_choices().dims);
    bool const is_float = path.extension() == ".f32";
    if (!size || size->size() > 3 || (!is_float && path.extension() != ".f64")) {
      detail::fail(ErrorKind::usage, path.string(),
                   "is not named like NAME_NXxNYxNZ.f32 or .f64; see --dims");
    }
    volumes.push_back({path.filename(), {}});
    if (is_float) volumes.back().values = read_volume<float>(path, *size);
    if (!is_float) volumes.back().values = read_volume<double>(path, *size);
  }
  if (volumes.empty()) detail::fail(ErrorKind::usage, given[0], "holds no .f32 or .f64 file");
  return volumes;
}

inline std::vector<NamedTarget> chosen_targets() {
  std::vector<NamedTarget> targets;
  for (std::string_view const name : tools::split_at(brick_choices().targets, ",")) {
    auto const value = name.empty() ? std::nullopt : detail::parse_number<double>(name.substr(1));
    if (!value || (name[0] != 'p' && name[0] != 'm'))
      detail::fail_usage("--targets: ", detail::quote(name), " is not like p80 or m1e-3");
    targets.push_back({std::string(name), name[0] == 'p' ? codec::ErrorTarget::psnr(*value)
                                                         : codec::ErrorTarget::relative(*value)});
  }
  return targets;
}

/// Each brick size with each number of lanes. `preset` is as on the command line.
inline std::vector<codec::BrickOptions> chosen_options(std::string const& preset) {
  auto const edges = tools::parse_sizes(brick_choices().bricks, ",");
  auto const lanes = tools::parse_sizes(brick_choices().lanes, ",");
  if (!edges || !lanes)
    detail::fail_usage("--brick and --lanes take whole numbers, separated by commas");
  std::vector<codec::BrickOptions> all;
  for (std::int64_t const edge : *edges) {
    for (std::int64_t const count : *lanes) {
      all.push_back({.preset = preset == "best"   ? codec::BrickPreset::best
                               : preset == "fast" ? codec::BrickPreset::fast
                                                  : codec::BrickPreset::standard,
                     .brick = Coord<3>::filled(static_cast<int>(edge)),
                     .lanes = static_cast<int>(count)});
    }
  }
  return all;
}

}  // namespace latkit::bench
