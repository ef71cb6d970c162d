// Choosing a stream's settings and model.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/codec/bricks/detail/axis_choice.hpp>
#include <latkit/codec/bricks/detail/first_header.hpp>
#include <latkit/codec/bricks/detail/fitting.hpp>
#include <latkit/codec/bricks/detail/lone_extreme.hpp>
#include <latkit/codec/bricks/detail/models/model_choice.hpp>
#include <latkit/codec/bricks/detail/stream_writer.hpp>

namespace latkit::detail::bricks {

/// All calls are collective.
class StreamEncoder {
 public:
  using Write = StreamWriter::Write;

  StreamEncoder(Engine& engine, Ranks const& ranks, Values& values,
                codec::BrickOptions const& options)
      : ranks_(ranks),
        options_(options),
        header_(agreed_header(ranks, values.shape, options)),
        passes_(engine, ranks, values),
        base_(options.model ? options.model->parts() : Model::built_in()),
        fit_(options.fit.value_or(defaults_of(options.preset).fit)) {}

  /// Sets the brick's axes, the unit and a step that is near the final one. Returns false for a
  /// lossless stream.
  bool choose_step() {
    header_.model = base_.tables_only().for_transform(header_.settings.transform);
    find_bounds();
    set_quantisers(header_, bounds_, usual_ratio());
    if (axes_are_free(options_) && header_.grid().size() > 0) {
      BrickCut const cut = cut_along(header_.shape, choose_spanned_axes(passes_, header_),
                                     options_.brick, defaults_of(options_.preset).edge);
      if (BrickGrid::allows(header_.shape, cut)) header_.cut = cut;
    }
    if (kind() == Kind::ratio && is_lossy() && fits_exactly()) keep_exact();
    return is_lossy();
  }

  /// The sample's sums, for a model that is trained.
  PassResult sample(Task task, Model const& model) {
    StreamHeader header = header_;
    header.model = model;
    return passes_.over_sample(task, header);
  }

  /// With `is_partial` the values are only the first of a larger array, whose shape the caller then
  /// gives the plan's header. That needs a bound which does not depend on the others.
  StreamPlan plan(bool is_partial = false) {
    is_partial_ = is_partial;
    if (choose_step()) {
      if (kind() == Kind::ratio) approach_ratio();
      fit_taps_of(header_);
      if (is_best()) {
        choose_transform();
        refit_taps();
      }
      if (kind() == Kind::psnr) meet_psnr();
    }
    // An exact stream has no use for taps, and its tables differ much from field to field.
    if (fit_ >= codec::BrickFit::taps_and_tables || (!options_.fit && !is_lossy())) {
      token_counts_ = passes_.over_sample(Task::tokens, header_).sums;
    }
    if (!token_counts_.empty()) fit_tables(header_.model, token_counts_, price());
    choose_entropy_model();
    if (kind() == Kind::ratio) meet_ratio();
    return {header_, named_model(), bounds_, notices_};
  }

  codec::BrickReport encode(Write const& write, StreamBuffer const& buffer = {}) {
    Kokkos::Profiling::ScopedRegion const region("latkit::bricks::compress");
    Meter meter(options_.progress);
    StreamWriter writer(ranks_, plan(), write, meter, buffer);
    writer.write_bricks(passes_, header_.grid().size());
    return writer.finish();
  }

 private:
  using Kind = codec::ErrorTarget::Kind;

  static StreamHeader agreed_header(Ranks const& ranks, ArrayShape const& shape,
                                    codec::BrickOptions const& options) {
    ranks.require_same(
        digest(shape.extents, shape.components, shape.value_bytes, shape.number_kind,
               options.target.kind, std::bit_cast<int64_t>(options.target.value), options.preset,
               options.brick, options.lanes, options.fill.has_value(),
               std::bit_cast<int64_t>(options.fill.value_or(0)),
               options.fit ? static_cast<int>(*options.fit) : -1,
               options.model ? options.model->hash() : 0, options.embed_model, options.axes,
               xxh3(std::as_bytes(std::span(options.component_bounds))), options.bound_modulus,
               std::bit_cast<int64_t>(options.range.value_or(-1)), options.ship_decoder),
        "the array or the options of a compression");
    return start_header(shape, options);
  }

  Kind kind() const { return options_.target.kind; }
  bool is_best() const { return options_.preset == codec::BrickPreset::best; }
  bool is_lossy() const { return header_.settings.step != 0; }
  int usual_ratio() const {
    if (!header_.settings.is_bounded) return unbounded_ratio;
    return header_.settings.is_fast() ? fast_bounded_ratio : bounded_ratio;
  }
  int64_t price() const { return Sample(header_).price(); }
  Model const& named_model() const { return header_.model_hash ? base_ : Model::built_in(); }

  void find_bounds() {
    bounds_.resize(std::max<std::size_t>(1, header_.quantisers.size()));
    if (header_.settings.is_bounded && Magnitude::of(header_.target.value).is_zero()) return;
    PassResult const all = passes_.over_all(Task::range, header_);
    for (std::size_t i = 0; i < bounds_.size(); ++i) {
      ValueRange range =
          ValueRange::of(header_.settings, all.groups[i].lowest, all.groups[i].highest);
      if (options_.range) range.width = Magnitude::of(*options_.range);
      bounds_[i].range = range;
      if (!header_.settings.is_bounded) continue;
      double const value =
          header_.quantisers.empty() ? header_.target.value : header_.component_bounds[i];
      bounds_[i] = bound_for(header_, value, range, is_partial_);
      header_.absolute_bound = std::max(header_.absolute_bound, bounds_[i].promised.bits());
    }
    if (!header_.settings.is_bounded) guess_bound();
    if (is_lossy_by_range() && bounds_.size() == 1)
      note_lone_extreme(passes_, header_, all.groups[0], notices_);
  }

  /// Whether the extremes decide how large the errors are.
  bool is_lossy_by_range() const {
    return kind() != Kind::absolute && kind() != Kind::pointwise && !options_.range &&
           !bounds_[0].of_reals.is_zero();
  }

  /// For a PSNR or a ratio.
  void guess_bound() {
    ValueRange const& range = bounds_[0].range;
    if (range.width.is_zero()) return;
    if (kind() == Kind::ratio) {
      // A smooth field needs some 6 bits fewer than its range has steps.
      int64_t const bits =
          8 * header_.shape.value_bytes * log_one * log_one / ratio_in_fixed_point();
      bounds_[0].of_reals = searched_bound(range.width.log() - bits - 7 * log_one);
      return;
    }
    allowed_error_ = allowed_log_error(options_.target.value, range);
    // The error is a twelfth of the square of a step, which is twice this bound.
    int64_t const log = (allowed_error_ + fixed_log(3)) / 2;
    if (log >= finest_log()) bounds_[0].of_reals = searched_bound(log);
  }

  /// The logarithms of the bounds between which a search stays.
  int64_t finest_log() const { return (bounds_[0].range.last_place - 1) * log_one; }
  int64_t coarsest_log() const { return bounds_[0].range.width.log() + 2 * log_one; }
  Magnitude searched_bound(int64_t log) const {
    return Magnitude::from_log(std::min(std::max(log, finest_log() - 4 * log_one), coarsest_log()));
  }

  StreamHeader with_bound(Magnitude const& bound) const {
    StreamHeader header = header_;
    ErrorBound const only{.range = bounds_[0].range, .of_reals = bound};
    set_quantisers(header, std::span(&only, 1), usual_ratio());
    return header;
  }

  void take_bound(Magnitude const& bound) {
    bounds_[0].of_reals = bound;
    set_quantisers(header_, bounds_, usual_ratio());
  }
  void keep_exact() { take_bound({}); }

  void fit_taps_of(StreamHeader& header) {
    header.model = base_.tables_only().for_transform(header.settings.transform);
    if (fit_ == codec::BrickFit::nothing) return;
    fit_taps(header.model, passes_.over_sample(Task::moments, header).sums, price());
  }

  /// A few large bricks show one pass too little of their bands.
  void refit_taps() {
    constexpr int turns = 9;
    if (fit_ == codec::BrickFit::nothing) return;
    std::vector<int64_t> sums(encoder_sums);
    StreamHeader header = header_;
    for (int& turn = header.settings.fitting_turn; turn < turns; ++turn) {
      PassResult const result = passes_.over_sample(Task::moments, header);
      for (int i = 0; i < encoder_sums; ++i) sums[i] += result.sums[i];
    }
    for (int64_t& sum : sums) sum /= turns;
    header_.model = base_.tables_only().for_transform(header_.settings.transform);
    fit_taps(header_.model, sums, price());
  }

  /// In bits of the sample. Without a bound, an error counts as the bits that would remove it.
  int64_t cost_of_sample(StreamHeader header) {
    PassResult const result = passes_.over_sample(Task::encode, header);
    int64_t cost = 8 * result.bytes + price() * std::ssize(header.format(named_model()));
    if (!header.settings.is_bounded) {
      int64_t const over = result.log_error(header.settings.unit) - allowed_error_;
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

  bool allows_cosine() const {
    // Values that are still to come may make a brick up to half as long again as its edge.
    int const longest = is_partial_ ? std::ranges::max(header_.cut.edges.values) * 3 / 2
                                    : header_.workspace_size().longest;
    return longest <= longest_cosine;
  }

  void choose_transform() {
    if (kind() == Kind::psnr) take_bound(bound_for_psnr(false).value_or(bounds_[0].of_reals));
    if (kind() == Kind::ratio)
      allowed_error_ = passes_.over_sample(Task::measure, header_).log_error(header_.settings.unit);
    int64_t least = cost_of_sample(header_);
    auto const improves = [&](int transform, int ratio) {
      StreamHeader other = header_;
      other.settings.transform = transform;
      set_quantisers(other, bounds_, ratio);
      if (transform != header_.settings.transform) fit_taps_of(other);
      int64_t const cost = cost_of_sample(other);
      if (cost >= least) return false;
      least = cost;
      header_ = other;
      return true;
    };
    Coord<3> const size = header_.grid().place(0, {}, {}, 0).size;
    int const axes = size[2] > 1 ? 0b111 : size[1] > 1 ? 0b011 : 0;
    for (int transform = 1; transform <= axes && allows_cosine(); ++transform)
      improves(transform, usual_ratio());
    if (!header_.settings.is_bounded) return;
    int const transform = header_.settings.transform;
    int ratio = bounded_ratio;
    for (int const change : {2, -2, 1, -1}) {
      while (ratio + change >= unbounded_ratio / 2 && ratio + change < 2 * unbounded_ratio &&
             improves(transform, ratio + change)) {
        ratio += change;
      }
    }
    // Rounding to this step needs no corrections.
    improves(interpolation_transform, unbounded_ratio);
  }

  PassResult over(bool all, Task task, StreamHeader const& header) {
    return all ? passes_.over_all(task, header) : passes_.over_sample(task, header);
  }

  std::optional<Magnitude> bound_for_psnr(bool on_all) {
    // As a logarithm of the squared error.
    constexpr int64_t hundredth_decibel = 3483;
    auto const log = search_step(
        bounds_[0].of_reals.log(), coarsest_log(), allowed_error_,
        defaults_of(options_.preset).psnr_window * hundredth_decibel, [&](int64_t trial) {
          StreamHeader const header = with_bound(searched_bound(trial));
          // The first trial is on the sample, and can count its tokens for next to nothing.
          bool const counts = !options_.fit && options_.preset == codec::BrickPreset::standard &&
                              token_counts_.empty();
          PassResult result = over(on_all, counts ? Task::tokens : Task::measure, header);
          if (counts) token_counts_ = std::move(result.sums);
          return result.log_error(header.settings.unit);
        });
    return log ? std::optional(searched_bound(*log)) : std::nullopt;
  }

  void meet_psnr() {
    if (!Sample(header_).is_all()) take_bound(bound_for_psnr(false).value_or(bounds_[0].of_reals));
    take_bound(bound_for_psnr(true).value_or(Magnitude()));
  }

  /// Rounded up, with `log_bits`.
  int64_t ratio_in_fixed_point() const {
    constexpr double most_ratio = 1e12;
    return static_cast<int64_t>(std::ceil(std::min(options_.target.value, most_ratio) * log_one));
  }

  int64_t allowed_bytes() const {
    __extension__ using Product = __int128;
    return static_cast<int64_t>(Product{header_.shape.bytes().value_or(0)} * log_one /
                                ratio_in_fixed_point());
  }

  /// The size of the stream, or its estimate from the sample.
  int64_t stream_bytes(bool on_all, StreamHeader header) {
    __extension__ using Product = __int128;
    PassResult const result = over(on_all, Task::encode, header);
    int64_t const values = header.shape.bytes().value_or(0) / header.shape.value_bytes;
    header.format(named_model());
    return header.first_brick() + static_cast<int64_t>(Product{result.bytes} * values /
                                                       std::max<int64_t>(1, result.values));
  }

  /// The sample picks a network, which stays only if it makes the whole stream smaller.
  void choose_entropy_model() {
    auto const with = [&](Model const& model) {
      StreamHeader header = header_;
      header.model = options_.ship_decoder ? model.as_program() : model;
      return header;
    };
    Model const fitted = header_.model;
    std::vector<Network> networks;
    if (is_lossy()) networks = networks_to_try(passes_, ranks_, header_, base_, fit_);
    header_ = with(base_.program ? Model{fitted.taps, base_.tables, {}, base_.program} : fitted);
    if (networks.empty()) return;
    StreamHeader best = header_;
    int64_t least = stream_bytes(false, best);
    for (Network const& network : networks) {
      Model model{fitted.taps, fitted.tables, network};
      std::copy_n(named_model().tables.begin(), tables_in_set, model.tables.begin());
      StreamHeader other = with(model);
      if (int64_t const bytes = stream_bytes(false, other); bytes < least) {
        least = bytes;
        best = std::move(other);
      }
    }
    if (best.model == header_.model) return;
    if (Sample(header_).is_all() || stream_bytes(true, best) < stream_bytes(true, header_))
      header_ = best;
  }

  bool fits_exactly() {
    StreamHeader const exact = with_bound({});
    return stream_bytes(false, exact) <= allowed_bytes() &&
           (Sample(exact).is_all() || stream_bytes(true, exact) <= allowed_bytes());
  }

  /// The finest bound that fits, found to about half a per cent of the size.
  std::optional<Magnitude> bound_for_ratio(bool on_all) {
    int64_t const allowed = allowed_bytes();
    int64_t const values = header_.shape.bytes().value_or(0) / header_.shape.value_bytes;
    int64_t const goal = size_measure(allowed, values);
    int64_t const window = goal - size_measure(allowed - allowed / 200, values);
    // The search wants a measure that rises, so it runs on the negated logarithm.
    auto const log =
        search_step(-bounds_[0].of_reals.log(), -finest_log(), goal, window, [&](int64_t trial) {
          int64_t const bytes = stream_bytes(on_all, with_bound(searched_bound(-trial)));
          return std::max(size_measure(bytes, values), bytes > allowed ? goal + 1 : INT64_MIN);
        });
    return log ? std::optional(searched_bound(-*log)) : std::nullopt;
  }

  void approach_ratio() { take_bound(bound_for_ratio(false).value_or(bounds_[0].of_reals)); }

  void meet_ratio() {
    if (is_lossy()) {
      if (!Sample(header_).is_all()) approach_ratio();
      auto const bound = bound_for_ratio(true);
      take_bound(bound.value_or(searched_bound(coarsest_log())));
      if (bound) return;
    }
    int64_t const least = stream_bytes(true, header_);
    if (least <= allowed_bytes()) return;
    fail_usage("a ratio of ", format_number(options_.target.value), " leaves ", allowed_bytes(),
               " bytes for ", header_.shape.text(), ", but the smallest stream of them has ",
               least);
  }

  Ranks ranks_;
  codec::BrickOptions options_;
  StreamHeader header_;
  Passes passes_;
  Model base_;
  codec::BrickFit fit_;
  bool is_partial_ = false;
  /// One for each component that has its own, or else one.
  std::vector<ErrorBound> bounds_;
  /// The logarithm of a mean squared error.
  int64_t allowed_error_ = 0;
  std::vector<int64_t> token_counts_;
  std::vector<std::string> notices_;
};

}  // namespace latkit::detail::bricks
