// What encoding and decoding a brick share: the way from its coded bands to its values.
#pragma once

#include <latkit/codec/bricks/detail/cosine.hpp>
#include <latkit/codec/bricks/detail/fast/coder.hpp>
#include <latkit/codec/bricks/detail/lifting.hpp>
#include <latkit/codec/bricks/detail/models/program_band.hpp>
#include <latkit/codec/bricks/detail/planes.hpp>
#include <latkit/codec/bricks/detail/workspace.hpp>

namespace latkit::detail::bricks {

/// Taps are shared by the bands of one orientation on level 0, on level 1, or on all coarser ones.
/// The first of each is the lowest band's. Bricks of three axes have sets of their own.
inline constexpr int tap_levels = 3;
inline constexpr int bands_per_flat_level = bands_per_level / 2;
inline constexpr int solid_tap_sets = tap_levels * bands_per_level;
inline constexpr int tap_sets = solid_tap_sets + tap_levels * bands_per_flat_level;

/// Near the type's precision a brick's bound is tighter than the stream's, so its step is at most
/// so many sixteenths of a correction. With interpolation, rounding to that step needs no
/// corrections.
inline constexpr int interpolation_step_limit = 16;
inline constexpr int transform_step_limit = 20;

KOKKOS_INLINE_FUNCTION int tap_set(bool solid, int level, int band) {
  int const group = band == 0 ? 0 : Kokkos::min(level, tap_levels - 1);
  return solid ? bands_per_level * group + band
               : solid_tap_sets + bands_per_flat_level * group + band;
}

/// A model as kernels use it.
struct KernelModel {
  std::int8_t taps[tap_sets][tap_count];
  CodingTables tables;
  KernelProgram program;
};

/// Where a brick's values lie in the caller's array, with its axes in the brick's order.
struct BrickPlace {
  Coord<3> size;
  /// The part that the array has. Encoding needs all.
  Box<3> part;
  /// Of the part's first value, in values.
  int64_t offset = 0;
  WideStrides strides = {};
  /// The distances between the part's values in the brick.
  Coord<3> steps = {1, 1, 1};
};

/// A team's threads share one coder, so its members change only in the team's `once` and `set`.
template <Team T>
class BrickCoder {
 public:
  /// For the next brick. One thread calls it.
  KOKKOS_FUNCTION void use(Quantiser const& quantiser) {
    static_cast<Quantiser&>(settings) = quantiser;
  }

 protected:
  KOKKOS_FUNCTION BrickCoder(T const& workers, Workspace const& space, Settings const& stream,
                             KernelModel const& tables)
      : team(workers), memory(space), settings(stream), model(tables) {}

  LATKIT_OUTLINED_STAGE void start(BrickPlace const& place) {
    team.once([&] { header = {}; });
    BrickShape const next(place.size);
    if (next.size == shape.size && next.values == shape.values &&
        next.linked_axes == shape.linked_axes)
      return;
    team.once([&] {
      shape = next;
      new (&pyramid) Pyramid(shape, settings.lanes);
    });
    if (settings.is_fast()) return fast::set_layout(team, shape, memory.fast);
    for (int level = 0; level < pyramid.count; ++level) {
      pyramid.levels[level].set_flags(team, memory.flags + pyramid.levels[level].first_flag);
    }
  }

  KOKKOS_FUNCTION LevelArrays arrays(int level) const {
    Pyramid::Level const& own = pyramid.levels[level];
    return {own, memory.flags + own.first_flag, memory.values + own.first_value};
  }

  KOKKOS_FUNCTION Strided dense(int32_t* samples) const {
    return {samples, dense_strides(shape.size)};
  }

  /// Moves samples between a level's bands and the array above it: the finer level's lowest band,
  /// or `samples`. Along an axis with a DCT the bands are halves, and otherwise every other sample.
  template <bool Merges>
  LATKIT_OUTLINED_STAGE void exchange_bands(int level, int32_t* samples) const {
    LevelArrays const own = arrays(level);
    Strided const above =
        level == 0 ? dense(samples)
                   : Strided{arrays(level - 1).values, pyramid.levels[level - 1].strides};
    // Both halves of a row move at once, so that the array above passes through the cache once.
    bool const pairs = own.grid.splits(0) && (settings.cosine_axes() & 1) == 0;
    for (int band = 0; band < bands_per_level; band += pairs ? 2 : 1) {
      if (!own.grid.has_band(band)) continue;
      Strided spread = above;
      for (int axis = 0; axis < 3; ++axis) {
        if (pairs && axis == 0) continue;
        bool const halves = (settings.cosine_axes() >> axis & 1) != 0;
        spread.first +=
            (band >> axis & 1) * (halves ? own.grid.size[axis] : 1) * above.strides[axis];
        if (own.grid.splits(axis) && !halves) spread.strides[axis] *= 2;
      }
      Strided const cells{own.band(band), own.grid.strides};
      Coord<3> size = own.grid.band_size(band);
      if (pairs) {
        size[0] = own.grid.whole[0];
        exchange_pairs<Merges>(team, size, spread, cells, own.grid.cells);
      } else {
        copy_samples(team, size, Merges ? spread : cells, Merges ? cells : spread);
      }
    }
  }

  template <bool Inverse>
  LATKIT_OUTLINED_STAGE void lift_level(int level) const {
    lift<Inverse>(team, arrays(level), settings.wavelet_axes());
  }

  LATKIT_OUTLINED_STAGE void transform_by_cosines(bool inverse) const {
    cosine_transform(team, shape.size, settings.cosine_axes(), inverse, memory.samples,
                     memory.spare, memory.matrix);
  }

  /// Adds `sign` times what the bands before suggest, for a stream that interpolates.
  LATKIT_OUTLINED_STAGE void add_guess(int level, int band, int sign) const {
    if (settings.interpolates() && band > 0) add_interpolation(team, arrays(level), band, sign);
  }

  /// Whether the brick's samples are in the sections of fast/, and not among its symbols.
  KOKKOS_FUNCTION bool has_sections() const {
    return settings.is_fast() && header.mode == BrickHeader::lossy;
  }
  KOKKOS_FUNCTION fast::Layout const& fast_layout() const {
    return *reinterpret_cast<fast::Layout const*>(memory.fast);
  }

  KOKKOS_FUNCTION int brick_step() const {
    if (header.shift != 0) return settings.step;
    int const limit =
        settings.interpolates() ? int{interpolation_step_limit} : int{transform_step_limit};
    return Kokkos::min(settings.step, (2 * header.half_width + 1) * limit);
  }

  LATKIT_OUTLINED_STAGE int step_of(int level, int band) const {
    // The wavelet is not orthonormal, so a band is scaled to give the same error as any other.
    int64_t step = int64_t{brick_step()} << norm_bits;
    for (int axis = 0; axis < 3; ++axis) {
      int splits = 0;
      for (int i = 0; i <= level; ++i) splits += pyramid.levels[i].splits(axis) ? 1 : 0;
      if ((settings.wavelet_axes() >> axis & 1) != 0) {
        step = step * inverse_norm(splits, (band >> axis & 1) != 0) >> norm_bits;
      }
    }
    return Kokkos::max(1 << step_bits,
                       static_cast<int>((step + (1 << (norm_bits - 1))) >> norm_bits));
  }

  KOKKOS_FUNCTION int taps_of(int level, int band) const {
    return tap_set(shape.size[2] > 1, level, band);
  }

  KOKKOS_FUNCTION int band_count() const { return 1 + bands_finer_than(pyramid.count); }

  /// They are coded last, and a preview at level `end` leaves them out.
  LATKIT_OUTLINED_STAGE int bands_finer_than(int end) const {
    int count = 0;
    for (int level = 0; level < Kokkos::min(end, pyramid.count); ++level) {
      for (int band = 1; band < bands_per_level; ++band)
        count += pyramid.levels[level].has_band(band) ? 1 : 0;
    }
    return count;
  }

  KOKKOS_FUNCTION bool runs_program() const { return model.program.verdict != Verdict::none; }

  /// Makes it the `current` one.
  LATKIT_OUTLINED_STAGE void enter_band(int level, int number) {
    team.once([&] {
      LevelArrays const own = arrays(level);
      current = {own.grid,
                 number,
                 own.flags,
                 own.band(number),
                 memory.activity,
                 memory.priors[level % 2],
                 model.taps[taps_of(level, number)],
                 step_of(level, number),
                 settings.interpolates(),
                 level,
                 taps_of(level, number)};
    });
  }

  /// Leaves the samples in `memory.samples`. `code()` fills the `current` band with its values less
  /// their guess, and says whether any residual is not zero.
  template <class Code>
  LATKIT_STAGE void synthesise(Code const& code) {
    enter_level(pyramid.count - 1, 0);
    while (leave_band(code())) continue;
  }

  /// For the whole brick, or for a list.
  LATKIT_STAGE Band plane_band(CellGrid const& grid) const {
    grid.set_flags(team, memory.plane_flags);
    return {grid, 0, memory.plane_flags, memory.values, memory.activity, memory.priors[0]};
  }

  KOKKOS_FUNCTION void start_plane(Band const& band, int plane) const {
    fill_prior(memory.priors[0], band.grid.cells, header.starts[plane]);
  }

  KOKKOS_FUNCTION Strided plane_cells() const { return {memory.values, pyramid.plane.strides}; }

  /// Whether samples and corrections fit 32 bits, and floating-point operations on them are exact.
  template <ValueBits Bits>
  KOKKOS_FUNCTION bool is_narrow() const {
    return header.shift == 0 && Format<Bits>::is_plain(header.centre, settings.unit);
  }

  /// From the samples, to which a narrow brick's corrections have been added; a wide one has them
  /// in `memory.wide`.
  template <ValueBits Bits>
  LATKIT_OUTLINED_STAGE void make_values() const {
    auto* const values = static_cast<Bits*>(memory.decoded);
    int32_t const* const samples = memory.samples;
    int const unit = settings.unit;
    if (is_narrow<Bits>()) {
      auto const centre = static_cast<double>(header.centre);
      double const scale = power_of_two(unit);
      return team.assign(shape.padded(), values, [=](int i) {
        return Kokkos::bit_cast<Bits>(
            static_cast<typename Format<Bits>::Real>((samples[i] + centre) * scale));
      });
    }
    int64_t const* const corrections = memory.wide;
    int64_t const centre = header.centre;
    int const shift = header.shift;
    uint64_t const width = 2 * header.half_width + 1;
    team.assign(shape.padded(), values, [=](int i) {
      int64_t const units = wrapping_add(centre + (int64_t{samples[i]} << shift),
                                         static_cast<int64_t>(corrections[i] * width));
      return Format<Bits>::from_units(units, unit);
    });
  }

  template <ValueBits Bits>
  LATKIT_STAGE void restore_specials() const {
    auto* const values = static_cast<Bits*>(memory.decoded);
    int32_t const* const labels = memory.labels;
    for (int label = 1; label <= header.special_count; ++label) {
      auto const special = static_cast<Bits>(settings.word_of(header.specials[label - 1]));
      team.each(shape.padded(),
                [=](int i) { values[i] = labels[i] == label ? special : values[i]; });
    }
  }

  /// In version 1, labels are differenced once along each axis.
  static constexpr int label_orders = 1 | 1 << order_bits | 1 << 2 * order_bits;

  T const& team;
  Workspace const memory;
  Settings settings;
  KernelModel const& model;
  BrickShape shape;
  Pyramid pyramid;
  BrickHeader header;
  /// The layout of a list of corrections.
  CellGrid list;
  /// The band of the transform that is being coded.
  Band current;

 private:
  KOKKOS_FUNCTION void fill_prior(int32_t* prior, int cells, int start) const {
    int const activity = activity_of(start);
    team.each(cells, [=](int cell) { prior[cell] = activity; });
  }

  /// At its first band from `number` on.
  LATKIT_OUTLINED_STAGE void enter_level(int level, int number) {
    start_prior(level);
    enter_band(level, band_from(level, number));
  }

  /// A level's last band has all the bits of its `split`.
  KOKKOS_FUNCTION int band_from(int level, int number) const {
    while (!pyramid.levels[level].has_band(number)) ++number;
    return number;
  }

  /// Goes on to the next, and merges a level's bands after its last. Returns false at the end.
  LATKIT_OUTLINED_STAGE bool leave_band(bool coded) {
    int const level = current.level;
    bool const is_last = current.number == current.grid.split;
    add_guess(level, current.number, 1);
    if (level > 0 || !is_last) update_prior(team, current, coded, memory.priors[level % 2]);
    if (!is_last) {
      enter_band(level, band_from(level, current.number + 1));
      return true;
    }
    lift_level<true>(level);
    exchange_bands<true>(level, memory.samples);
    if (level > 0) {
      enter_level(level - 1, 1);
    } else {
      transform_by_cosines(true);
    }
    return level > 0;
  }

  LATKIT_STAGE void start_prior(int level) const {
    bool const is_top = level == pyramid.count - 1;
    fill_prior(memory.priors[level % 2], pyramid.levels[level].cells,
               is_top ? header.starts[BrickHeader::planes] : 0);
    if (is_top) return;
    CellGrid const parent = pyramid.levels[level + 1];
    Strided const to{memory.priors[level % 2], pyramid.levels[level].strides};
    Strided const from{memory.priors[1 - level % 2], parent.strides};
    Coord<3> const shift{parent.split & 1, parent.split >> 1 & 1, parent.split >> 2};
    team.assign(parent.whole, to, [=](int x, int y, int z) {
      return from(x >> shift[0], y >> shift[1], z >> shift[2]) * inherited_prior_16ths >> 4;
    });
  }
};

}  // namespace latkit::detail::bricks
