// What a caller asks of the brick codec, and what it is told.
#pragma once

#include <latkit/codec/bricks/model.hpp>
#include <latkit/core/report.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace latkit::codec {

/// The range is the largest value less the least. NaN, infinities and the fill value count towards
/// neither it nor the PSNR. Its members are local, and throw nothing.
struct ErrorTarget {
  enum class Kind { absolute, relative, psnr };

  Kind kind = Kind::absolute;
  double value = 0;

  /// No value is off by more than `bound`.
  static constexpr ErrorTarget absolute(double bound) { return {Kind::absolute, bound}; }
  /// No value is off by more than `fraction` of the range.
  static constexpr ErrorTarget relative(double fraction) { return {Kind::relative, fraction}; }
  /// 20 log10(range / root mean square error) is at least `decibels`.
  static constexpr ErrorTarget psnr(double decibels) { return {Kind::psnr, decibels}; }
  static constexpr ErrorTarget lossless() { return {}; }
};

/// Its name. Local; throws nothing.
constexpr std::string_view to_string(ErrorTarget::Kind kind) {
  constexpr std::array<std::string_view, 3> names{"absolute", "relative", "psnr"};
  return names[static_cast<std::size_t>(kind)];
}

/// `best` takes larger bricks, and tries other transforms and steps.
enum class BrickPreset { standard, best };

/// What is fitted to the field, and carried in the stream where that saves bytes.
enum class BrickFit { nothing, taps, taps_and_tables };

/// Which index of a View runs along x. Axes beyond x, y and z are a batch.
enum class IndexOrder { last_is_x, first_is_x };

/// All ranks pass the same ones.
struct BrickOptions {
  ErrorTarget target = {};
  BrickPreset preset = BrickPreset::standard;
  /// A brick's extents, from 4 and with at most 2^21 values; zeros are the preset's.
  Coord<3> brick = {};
  /// Interleaved entropy coders in a brick: 8, 16 or 32; 0 is the preset's.
  int lanes = 0;
  /// Values with these bits, in the field's type, come back exactly.
  std::optional<double> fill = {};
  /// By default the taps, and for `best` the tables too.
  std::optional<BrickFit> fit = {};
  /// In place of the built-in model. The stream names it, and decoding needs it.
  std::shared_ptr<BrickModel const> model = {};
  /// Put that model into the stream.
  bool embed_model = false;
  IndexOrder order = IndexOrder::last_is_x;
  /// On a CPU, use at most so many; 0 is all. It changes no result.
  int threads = 0;
  ProgressCallback progress = {};
};

/// For decoding. All ranks pass the same ones.
struct BrickReadOptions {
  /// Where the target's first value lies, x first; the target's extents give the box. Without it
  /// they must be the stream's.
  std::vector<std::int64_t> origin = {};
  /// For a stream that names one.
  std::shared_ptr<BrickModel const> model = {};
  IndexOrder order = IndexOrder::last_is_x;
  /// On a CPU, use at most so many; 0 is all. It changes no result.
  int threads = 0;
  ProgressCallback progress = {};
};

/// What a stream's header says.
struct BrickInfo {
  int version = 0;
  /// 4 for float, 8 for double.
  int value_bytes = 0;
  /// x first.
  std::vector<std::int64_t> extents;
  /// Values at each point; a complex number is two.
  int components = 1;
  Coord<3> brick;
  std::int64_t bricks = 0;
  int lanes = 0;
  /// "wavelet", "interpolation", "dct-xy" and the like, or "lossless".
  std::string transform;
  ErrorTarget target;
  std::optional<double> fill;
  /// Of the pretrained model that decoding needs.
  std::optional<std::uint64_t> model_hash;
  /// The sum, modulo 2^64, of the XXH3 hash of each decoded brick, seeded with its number.
  std::uint64_t value_hash = 0;
  std::int64_t stream_bytes = 0;
  std::int64_t header_bytes = 0;
  std::int64_t index_bytes = 0;
  /// Of the values before compression.
  std::int64_t raw_bytes = 0;
};

/// The same on every rank. `total.bytes` is how much of the stream was read or written. Its members
/// are local, and throw nothing.
struct BrickReport : Report {
  BrickInfo info;
  /// How many were decoded or encoded.
  std::int64_t bricks = 0;
  /// When encoding: about how many bytes went into corrections to the bound and exact values.
  std::int64_t outlier_bytes = 0;
  /// Only `verify_bricks` returns any; other calls throw the first.
  std::vector<Error> damage;

  bool ok() const { return damage.empty(); }
};

}  // namespace latkit::codec
