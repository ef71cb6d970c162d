// What a caller asks of the brick codec, and what it is told.
#pragma once

#include <algorithm>
#include <latkit/codec/bricks/model.hpp>
#include <latkit/codec/bricks/number_kind.hpp>
#include <latkit/core/report.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace latkit::codec {

/// How far decoded values may be from the originals. By default they are exact.
///
/// The range is the largest value less the least. NaN, infinities and the fill value count
/// towards neither it nor the PSNR (peak signal-to-noise ratio). Its members are local, and throw
/// nothing.
struct ErrorTarget {
  /// The measures of error.
  enum class Kind {
    absolute,   ///< the largest error
    relative,   ///< the largest error, over the range
    psnr,       ///< the least PSNR, in decibels
    pointwise,  ///< the largest error, over the magnitude of the value itself
    ratio       ///< the least size of the values, over that of the stream
  };

  /// What `value` means.
  Kind kind = Kind::absolute;
  /// Finite and not negative. An absolute, relative or pointwise bound of 0 is lossless.
  double value = 0;

  /// No value is off by more than `bound`.
  static constexpr ErrorTarget absolute(double bound) { return {Kind::absolute, bound}; }
  /// No value is off by more than `fraction` of the range.
  static constexpr ErrorTarget relative(double fraction) { return {Kind::relative, fraction}; }
  /// 20 log10(range / root mean square error) is at least `decibels`.
  static constexpr ErrorTarget psnr(double decibels) { return {Kind::psnr, decibels}; }
  /// No value is off by more than `fraction` of its magnitude. Signs and zeros are kept.
  static constexpr ErrorTarget pointwise(double fraction) { return {Kind::pointwise, fraction}; }
  /// The stream is at least `factor` times smaller than the values, with as little error as fits.
  static constexpr ErrorTarget ratio(double factor) { return {Kind::ratio, factor}; }
  /// Every bit comes back.
  static constexpr ErrorTarget lossless() { return {}; }
};

/// The name of `kind`, as in the source. Local; throws nothing.
constexpr std::string_view to_string(ErrorTarget::Kind kind) {
  constexpr std::array<std::string_view, 5> names{"absolute", "relative", "psnr", "pointwise",
                                                  "ratio"};
  return names[static_cast<std::size_t>(kind)];
}

/// How much time the encoder spends on a smaller stream.
enum class BrickPreset {
  standard,  ///< a wavelet on bricks of 32^3, with 16 lanes
  best,      ///< bricks of 64^3 with 8 lanes; it also tries other transforms and steps
  fast       ///< a simpler coder, with a lower ratio and no model
};

/// What is fitted to the field, and carried in the stream where that saves bytes.
enum class BrickFit {
  nothing,          ///< the model is used as it is
  taps,             ///< the weights that predict a sample from its neighbours
  taps_and_tables,  ///< those, and the entropy coder's probabilities
  neural            ///< those, and a small network that gives each residual's distribution
};

/// Which index of a View runs along x, whatever its layout.
enum class IndexOrder {
  last_is_x,  ///< `view(z, y, x)`
  first_is_x  ///< `view(x, y, z)`
};

class BrickWorkspace;

/// For encoding. All ranks pass the same ones.
struct BrickOptions {
  /// The error to stay within; by default none.
  ErrorTarget target = {};
  /// It gives the defaults of `brick`, `lanes` and `fit`, and the transforms to try.
  BrickPreset preset = BrickPreset::standard;
  /// A brick's extents along its `axes`, from 4 and with at most 2^21 values; zeros are the
  /// preset's.
  Coord<3> brick = {};
  /// Interleaved entropy coders in a brick: 8, 16 or 32; 0 is the preset's.
  int lanes = 0;
  /// Values that equal it, in the field's type, come back exactly. 0 stands for both zeros.
  std::optional<double> fill = {};
  /// By default the taps, and for `best`, a PSNR or a lossless stream the tables too.
  std::optional<BrickFit> fit = {};
  /// In place of the built-in model. The stream names it, and decoding needs it.
  std::shared_ptr<BrickModel const> model = {};
  /// Put that model into the stream.
  bool embed_model = false;
  /// Which index of a View runs along x.
  IndexOrder order = IndexOrder::last_is_x;
  /// On a CPU, use at most so many; 0 is all. It changes no result.
  int threads = 0;
  /// Called after each batch of bricks is written, with the bytes of their values.
  ProgressCallback progress = {};
  /// The 1 to 3 axes that a brick spans, ascending, where x is 0; the others are a batch. By
  /// default they are those that compress a sample best, or x, y and z for a `brick` that is no
  /// cube.
  std::vector<int> axes = {};
  /// In place of `target.value`, a bound for each component, of which a complex number is one. They
  /// are absolute, pointwise, or relative to the component's own range. At most 1024.
  std::vector<double> component_bounds = {};
  /// An absolute or relative bound holds for the modulus of a complex error, not just for each
  /// part.
  bool bound_modulus = false;
  /// In place of the values' own range, for a relative bound or a PSNR.
  std::optional<double> range = {};
  /// The stream carries its entropy model as a program, so a reader need not know the model.
  bool ship_decoder = false;
  /// Memory that is kept between calls; without it each allocates its own. Each rank has its own.
  std::shared_ptr<BrickWorkspace> workspace = {};
};

/// For decoding. All ranks pass the same ones.
struct BrickReadOptions {
  /// Where the target's first value lies, x first; the target's extents give the box. Without it
  /// they must be the stream's.
  std::vector<std::int64_t> origin = {};
  /// The pretrained model, for a stream that names one in BrickInfo::model_hash.
  std::shared_ptr<BrickModel const> model = {};
  /// Which index of a View runs along x.
  IndexOrder order = IndexOrder::last_is_x;
  /// On a CPU, use at most so many; 0 is all. It changes no result.
  int threads = 0;
  /// Called after each batch of bricks is read, with the bytes of stream.
  ProgressCallback progress = {};
  /// From 1 to 8, it gives a smoothed preview from part of the stream, with every 2^level-th point
  /// of each axis. The target's extents, `origin` and `steps` then count the preview's points.
  int level = 0;
  /// The distance between the box's points along each axis, x first; by default 1.
  std::vector<std::int64_t> steps = {};
  /// As in BrickOptions.
  std::shared_ptr<BrickWorkspace> workspace = {};
};

/// What a stream's header says.
struct BrickInfo {
  /// The version of the brick format.
  int version = 0;
  /// The size of a number: 4 for float, 8 for double.
  int value_bytes = 0;
  /// The array's extents, x first.
  std::vector<std::int64_t> extents;
  /// Values at each point; a complex number is two.
  int components = 1;
  /// A brick's extents along `brick_axes`. The last along an axis may be shorter or longer.
  Coord<3> brick;
  /// How many bricks the stream has; each component has its own.
  std::int64_t bricks = 0;
  /// Interleaved entropy coders in a brick: 8, 16 or 32.
  int lanes = 0;
  /// "wavelet", "interpolation", "dct-xy" and the like, or "lossless".
  std::string transform;
  /// The error that the encoder was asked to stay within.
  ErrorTarget target;
  /// The value that comes back exactly, if a finite one was given.
  std::optional<double> fill;
  /// BrickModel::hash of the pretrained model that decoding needs, if any.
  std::optional<std::uint64_t> model_hash;
  /// The sum, modulo 2^64, of a hash of each decoded brick, seeded with its number.
  std::uint64_t value_hash = 0;
  /// The size of the whole stream.
  std::int64_t stream_bytes = 0;
  /// The size of its header, with any changes to the model.
  std::int64_t header_bytes = 0;
  /// The size of its index, which says where each brick ends.
  std::int64_t index_bytes = 0;
  /// The size of the values before compression.
  std::int64_t raw_bytes = 0;
  /// Whether pairs of components are complex numbers.
  bool is_complex = false;
  /// With `value_bytes`, the type of the values.
  NumberKind number_kind = NumberKind::floating;
  /// The axes that a brick spans, where x is 0.
  std::vector<int> brick_axes = {};
  /// As in BrickOptions; empty if `target` holds for all components.
  std::vector<double> component_bounds = {};
  /// As in BrickOptions.
  bool bound_modulus = false;
  /// No value is off by more: what an absolute or relative target came to, and otherwise
  /// `largest_error`. A stream of version 1 knows only an absolute target.
  std::optional<double> absolute_bound = {};
  /// The largest absolute error of a real value or part. A stream of version 1 does not record it.
  std::optional<double> largest_error = {};
  /// What the stream reaches in the measure of `target.kind`; an infinite PSNR if it is exact. A
  /// stream of version 1 does not record it.
  std::optional<double> reached = {};
  /// "tables", "neural", "program" for a shipped decoder, or "none" for the fast preset.
  std::string entropy_model = "tables";

  /// The extents of the preview at `level`, x first. Local; throws nothing.
  std::vector<std::int64_t> extents_at(int level) const {
    std::vector<std::int64_t> result = extents;
    for (std::int64_t& extent : result) extent = ((extent - 1) >> std::clamp(level, 0, 62)) + 1;
    return result;
  }
};

/// What a call of the brick codec did. The same on every rank. `total.bytes` is how much of the
/// stream was read or written. Its members are local, and throw nothing.
struct BrickReport : Report {
  /// The stream's header.
  BrickInfo info;
  /// How many bricks were decoded or encoded.
  std::int64_t bricks = 0;
  /// When encoding: about how many bytes went into corrections to the bound and exact values.
  std::int64_t outlier_bytes = 0;
  /// What is wrong with the stream. Only `verify_bricks` returns any; other calls throw the first.
  std::vector<Error> damage;

  /// Whether no damage was found.
  bool ok() const { return damage.empty(); }
};

}  // namespace latkit::codec
