// The memory in which one team works on one brick after another.
#pragma once

#include <latkit/codec/bricks/detail/band.hpp>
#include <latkit/codec/bricks/detail/brick_header.hpp>
#include <latkit/codec/bricks/detail/cosine.hpp>
#include <latkit/codec/bricks/detail/fast/layout.hpp>
#include <latkit/codec/bricks/detail/models/program_memory.hpp>

namespace latkit::detail::bricks {

/// The most cells of a band that fitting looks at; a power of two would crowd the cache.
inline constexpr int fitted_cells = 992;

/// Enough for each shape that it has been shown.
struct WorkspaceSize {
  int values = 0;
  int plane_cells = 0;
  int flag_cells = 0;
  int value_cells = 0;
  int margin = 0;
  int longest = 0;
  int64_t fast_bytes = 0;
  bool runs_program = false;

  void include(BrickShape const& shape, int lanes) {
    Pyramid const pyramid(shape, lanes);
    values = std::max(values, shape.padded());
    CellGrid const list = list_grid(shape.most_corrections() + 1, lanes);
    plane_cells = std::max({plane_cells, pyramid.plane.cells, list.cells});
    flag_cells = std::max(flag_cells, pyramid.flag_cells);
    value_cells = std::max({value_cells, pyramid.value_cells, plane_cells});
    margin = std::max({margin, pyramid.plane.margin(), list.margin()});
    longest = std::max({longest, shape.size[0], shape.size[1], shape.size[2]});
    fast_bytes = std::max(fast_bytes, fast::layout_bytes(shape));
  }
};

struct Workspace {
  /// The brick's values, in its own order.
  void* decoded;
  int32_t* samples;
  int32_t* labels;
  int64_t* wide;
  /// For a mapped type: an encoder's reals, or a decoder's signs.
  int64_t* mapped;
  double* spare;
  double* matrix;
  int32_t* states;
  int32_t* plane_flags;
  int32_t* flags;
  int32_t* values;
  int32_t* activity;
  int32_t* priors[2];
  /// It starts with a `fast::Layout`.
  uint8_t* fast;
  ProgramMemory* program;

  // Only an encoder has the rest.
  void* source;
  int32_t* targets;
  int32_t* residuals;
  int32_t* contexts;
  uint8_t* words_end;
  int32_t* wide_features;
  std::int16_t* features;
  /// This team's share of what fitting sums up.
  int64_t* sums;

  int64_t bytes = 0;

  /// With null it only finds `bytes`.
  KOKKOS_FUNCTION Workspace(uint8_t* memory, WorkspaceSize const& size, Settings const& settings,
                            int sum_count)
      : memory_(memory) {
    bool const encodes = sum_count > 0;
    int64_t const own = size.values;
    int64_t const cosine =
        settings.cosine_axes() != 0 ? Kokkos::min(size.longest, int{longest_cosine}) : 0;
    int64_t const symbols =
        encodes ? size.value_cells + int64_t{BrickHeader::planes} * size.plane_cells : 0;
    int64_t const words = encodes ? own * settings.value_bytes + 2 * stream_margin : 0;
    sums = take<int64_t>(sum_count);
    decoded = take<uint8_t>(own * settings.word_bytes());
    samples = take<int32_t>(own);
    fast = take<uint8_t>(settings.is_fast() ? size.fast_bytes : 0);
    states = take<int32_t>(most_lanes);
    flags = take<int32_t>(size.flag_cells);
    plane_flags = take<int32_t>(size.plane_cells);
    // Masked loads reach beyond these two.
    take<int32_t>(size.margin);
    values = take<int32_t>(size.value_cells);
    activity = take<int32_t>(size.plane_cells);
    take<int32_t>(size.margin);
    for (int32_t*& prior : priors) prior = take<int32_t>(size.plane_cells);
    // A program's masked loads reach from the priors into its own memory.
    program = reinterpret_cast<ProgramMemory*>(
        take<uint8_t>(size.runs_program ? ProgramMemory::bytes(size.plane_cells) : 0));
    source = take<uint8_t>(encodes ? own * settings.word_bytes() : 0);
    targets = take<int32_t>(encodes ? own : 0);
    residuals = take<int32_t>(symbols);
    contexts = take<int32_t>(symbols);
    take<uint8_t>(words);
    words_end = take<uint8_t>(stream_margin);
    wide_features = take<int32_t>(encodes ? (tap_count + 1) * fitted_cells : 0);
    features = take<std::int16_t>(encodes ? (tap_count + 1) * fitted_cells : 0);
    labels = take<int32_t>(own);
    wide = take<int64_t>(own);
    mapped = take<int64_t>(settings.is_mapped() ? own : 0);
    spare = take<double>(cosine > 0 ? own : 0);
    matrix = take<double>(cosine * cosine);
  }

 private:
  template <class T>
  KOKKOS_FUNCTION T* take(int64_t count) {
    T* const first = memory_ != nullptr ? reinterpret_cast<T*>(memory_ + bytes) : nullptr;
    bytes += divide_up(count * static_cast<int64_t>(sizeof(T)), 64) * 64;
    return first;
  }

  uint8_t* memory_;
};

}  // namespace latkit::detail::bricks
