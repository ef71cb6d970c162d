// Choosing a stream's settings and model, and writing it.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/codec/bricks/detail/fitting.hpp>
#include <latkit/codec/bricks/detail/passes.hpp>
#include <latkit/codec/bricks/detail/stream_header.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

/// What a preset chooses where the options do not.
struct PresetDefaults {
  int edge;
  int lanes;
};
inline constexpr PresetDefaults standard_defaults{.edge = 32, .lanes = 16};
inline constexpr PresetDefaults best_defaults{.edge = 64, .lanes = 8};

/// Throws unless the options make sense for the shape.
inline StreamHeader start_header(ArrayShape const& shape, codec::BrickOptions const& options) {
  auto const target_bits = std::bit_cast<int64_t>(options.target.value);
  if (!Format<int64_t>::is_finite(target_bits) || (target_bits < 0 && target_bits != INT64_MIN)) {
    fail_usage("the error target must be finite and not negative");
  }
  if (!shape.bytes()) fail_usage("an array of ", shape.text(), " has more than 2^60 bytes");
  PresetDefaults const preset =
      options.preset == codec::BrickPreset::best ? best_defaults : standard_defaults;
  StreamHeader header{shape, choose_edges(shape, options.brick, preset.edge)};
  if (!BrickGrid::allows(shape, header.edges)) {
    fail_usage("a brick needs edges from ", shortest_edge, " and at most ", most_brick_values,
               " values, not ", to_string(header.edges));
  }
  Settings& settings = header.settings;
  settings.value_bytes = shape.value_bytes;
  settings.lanes = options.lanes != 0 ? options.lanes : preset.lanes;
  if (settings.lanes != 8 && settings.lanes != 16 && settings.lanes != 32) {
    fail_usage("there are 8, 16 or 32 lanes, not ", options.lanes);
  }
  if (options.fill && Format<int64_t>::is_finite(std::bit_cast<int64_t>(*options.fill))) {
    auto const bits = std::bit_cast<int64_t>(*options.fill);
    int64_t const significand = Format<int64_t>::significand(bits);
    int32_t const narrow =
        Format<int32_t>::from_units(significand, Format<int64_t>::last_place(bits));
    settings.has_fill = true;
    settings.fill = shape.value_bytes == 8 ? bits : narrow | (bits < 0 ? INT32_MIN : 0);
  }
  settings.is_bounded = options.target.kind != codec::ErrorTarget::Kind::psnr;
  header.target = options.target;
  if (options.model && !options.embed_model) header.model_hash = options.model->hash();
  return header;
}

/// All calls are collective.
class StreamEncoder {
 public:
  /// Local. Ranks write different ranges, in any order.
  using Write = std::function<void(int64_t offset, std::span<uint8_t>)>;

  StreamEncoder(Engine& engine, Ranks const& ranks, Values& values,
                codec::BrickOptions const& options)
      : ranks_(ranks),
        options_(options),
        header_(agreed_header(ranks, values.shape, options)),
        passes_(engine, ranks, values, header_.grid(), header_.settings.lanes),
        base_(options.model ? options.model->parts() : Model::built_in()),
        fit_(options.fit.value_or(is_best() ? codec::BrickFit::taps_and_tables
                                            : codec::BrickFit::taps)) {}

  /// Sets the unit and a step that is near the final one. Returns false for a lossless stream.
  bool choose_step() {
    using Kind = codec::ErrorTarget::Kind;
    Settings& settings = header_.settings;
    header_.model = base_;
    Magnitude const target = Magnitude::of(options_.target.value);
    if (settings.is_bounded && target.is_zero()) return false;
    PassResult const all = passes_.over_all(Task::range, settings, base_);
    range_ = settings.value_bytes == 4
                 ? ValueRange::from_keys<int32_t>(all.lowest, all.highest, all.ordinary)
                 : ValueRange::from_keys<int64_t>(all.lowest, all.highest, all.ordinary);
    if (range_.width.is_zero()) return false;
    if (settings.is_bounded) {
      bound_ = options_.target.kind == Kind::relative ? target * range_.width : target;
    } else {
      // The error is a twelfth of the square of a step, which is twice this bound.
      bound_ = Magnitude::from_log((allowed_error() + fixed_log(3)) / 2);
    }
    // A bound above the range gains nothing, and its unit might overflow.
    if (bound_.exponent > range_.width.exponent + 2) bound_ = {1, range_.width.exponent + 2};
    if (options_.target.kind != Kind::absolute &&
        bound_.exponent < range_.last_place - (settings.is_bounded ? 0 : 1))
      return false;
    set_bound(settings, bound_, usual_ratio, range_);
    return true;
  }

  /// The sample's sums, for a model that is trained.
  PassResult sample(Task task, Model const& model) {
    return passes_.over_sample(task, header_.settings, model);
  }

  codec::BrickReport encode(Write const& write) {
    Kokkos::Profiling::ScopedRegion const region("latkit::bricks::compress");
    Meter meter(options_.progress);
    if (choose_step()) {
      fit_taps_of(header_);
      if (is_best()) choose_transform();
      if (!header_.settings.is_bounded) meet_psnr();
    }
    if (fit_ == codec::BrickFit::taps_and_tables) {
      fit_tables(header_.model, sample(Task::tokens, header_.model).sums, passes_.price());
    }
    return write_stream(write, meter);
  }

 private:
  static StreamHeader agreed_header(Ranks const& ranks, ArrayShape const& shape,
                                    codec::BrickOptions const& options) {
    ranks.require_same(
        digest(shape.extents, shape.components, shape.value_bytes, options.target.kind,
               std::bit_cast<int64_t>(options.target.value), options.preset, options.brick,
               options.lanes, options.fill.has_value(),
               std::bit_cast<int64_t>(options.fill.value_or(0)),
               options.fit ? static_cast<int>(*options.fit) : -1,
               options.model ? options.model->hash() : 0, options.embed_model),
        "the array or the options of a compression");
    return start_header(shape, options);
  }

  bool is_best() const { return options_.preset == codec::BrickPreset::best; }
  int64_t allowed_error() const { return allowed_log_error(options_.target.value, range_); }
  Model const& named_model() const { return header_.model_hash ? base_ : Model::built_in(); }

  void fit_taps_of(StreamHeader& header) {
    header.model = base_.for_transform(header.settings.transform);
    if (fit_ == codec::BrickFit::nothing) return;
    fit_taps(header.model, passes_.over_sample(Task::moments, header.settings, header.model).sums,
             passes_.price());
  }

  /// In bits of the sample. For a PSNR, an error counts as the bits that would remove it.
  int64_t cost_of_sample(StreamHeader header) {
    PassResult const result = passes_.over_sample(Task::encode, header.settings, header.model);
    int64_t cost = 8 * result.bytes + passes_.price() * std::ssize(header.format(named_model()));
    if (!header.settings.is_bounded) {
      int64_t const over = result.log_error(header.settings.unit) - allowed_error();
      Magnitude const share = Magnitude::from_log(std::clamp(over, -20 * log_one, 8 * log_one));
      // Half a bit a value halves the squared error, so near the target all of it is worth 1 / ln 4
      // of a bit, or about 3/4.
      constexpr int share_bits = 16;
      auto const fixed_share =
          static_cast<int64_t>(std::ldexp(share.fraction, share.exponent + share_bits));
      cost += fixed_share * result.ordinary * 3 / 4 >> share_bits;
    }
    return cost;
  }

  void choose_transform() {
    if (!header_.settings.is_bounded) bound_ = bound_for_psnr(false).value_or(bound_);
    set_bound(header_.settings, bound_, usual_ratio, range_);
    int64_t least = cost_of_sample(header_);
    auto const improves = [&](int transform, int ratio) {
      StreamHeader other = header_;
      other.settings.transform = transform;
      set_bound(other.settings, bound_, ratio, range_);
      if (transform != header_.settings.transform) fit_taps_of(other);
      int64_t const cost = cost_of_sample(other);
      if (cost >= least) return false;
      least = cost;
      header_ = other;
      return true;
    };
    Coord<3> const size = header_.grid().place(0, {}, {}, 0).size;
    int const axes = size[2] > 1 ? 0b111 : size[1] > 1 ? 0b011 : 0;
    for (int transform = 1; transform <= axes && passes_.workspace_size().longest <= longest_cosine;
         ++transform) {
      improves(transform, usual_ratio);
    }
    if (!header_.settings.is_bounded) return;
    int const transform = header_.settings.transform;
    for (int const change : {2, -2}) {
      for (int ratio = usual_ratio + change;
           ratio >= usual_ratio / 2 && ratio <= 2 * usual_ratio && improves(transform, ratio);)
        ratio += change;
    }
    improves(interpolation_transform, usual_ratio);
  }

  std::optional<Magnitude> bound_for_psnr(bool on_all) {
    // As a logarithm of the squared error.
    constexpr int64_t hundredth_decibel = 3483;
    auto const log =
        search_step(bound_.log(), range_.width.log() + 2 * log_one, allowed_error(),
                    (is_best() ? 1 : 3) * hundredth_decibel, [&](int64_t trial) {
                      Settings settings = header_.settings;
                      set_bound(settings, Magnitude::from_log(trial), usual_ratio, range_);
                      return (on_all ? passes_.over_all(Task::measure, settings, header_.model)
                                     : passes_.over_sample(Task::measure, settings, header_.model))
                          .log_error(settings.unit);
                    });
    return log ? std::optional(Magnitude::from_log(*log)) : std::nullopt;
  }

  void meet_psnr() {
    if (!passes_.sample_is_all()) bound_ = bound_for_psnr(false).value_or(bound_);
    auto const bound = bound_for_psnr(true);
    set_bound(header_.settings, bound.value_or(bound_), usual_ratio, range_);
    if (!bound) header_.settings.step = 0;
  }

  codec::BrickReport write_stream(Write const& write, Meter& meter) {
    header_.format(named_model());
    int const entry_bytes = header_.entry_bytes();
    int64_t const first_brick = header_.first_brick();
    int64_t written = 0;
    std::vector<uint8_t> entries;
    Stopwatch clock;
    meter.expect(header_.shape.bytes().value_or(0) / ranks_.size());
    PassResult const all = passes_.over_all(
        Task::encode, header_.settings, header_.model,
        [&](std::span<Job const> jobs, uint8_t* bytes) {
          int64_t own = 0;
          int64_t raw = 0;
          for (Job const& job : jobs) {
            own += job.result.bytes + checksum_bytes;
            raw += volume(job.place.size) * header_.shape.value_bytes;
          }
          clock.lap(meter.phases()[Phase::encode], raw);
          int64_t const start = written + ranks_.sum_before(own);
          written += ranks_.reduce(own, MPI_SUM);
          ranks_.collectively([&] {
            if (jobs.empty()) return;
            entries.resize(jobs.size() * entry_bytes);
            ByteWriter index(entries.data());
            uint8_t* packed = bytes;
            for (Job const& job : jobs) {
              int64_t const size = job.result.bytes;
              std::memmove(packed, bytes + job.first_byte, size);
              ByteWriter(packed + size)
                  .fixed(checksum_of(packed, size, header_.seed + job.number), checksum_bytes);
              packed += size + checksum_bytes;
              index.fixed(start + (packed - bytes), entry_bytes);
            }
            write(first_brick + start, {bytes, packed});
            write(header_.bytes + jobs[0].number * entry_bytes, entries);
            clock.lap(meter.phases()[Phase::write], own + std::ssize(entries));
            meter.advance(raw);
          });
        });
    header_.value_hash = all.hash;
    ranks_.on_root([&] {
      auto header = header_.format(named_model());
      write(0, header);
      clock.lap(meter.phases()[Phase::write], header_.bytes);
    });
    return {ranks_.finish(meter, Phase::write), header_.info(first_brick + written),
            header_.grid().size(), all.outlier_bytes};
  }

  Ranks ranks_;
  codec::BrickOptions options_;
  StreamHeader header_;
  Passes passes_;
  Model base_;
  codec::BrickFit fit_;
  ValueRange range_;
  /// For a PSNR, half of the step.
  Magnitude bound_;
};

}  // namespace latkit::detail::bricks
