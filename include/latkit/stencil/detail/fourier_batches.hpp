// The GPU form of a transform along one axis. One kernel pads all lines into a buffer, one call of
// the library transforms them, and one kernel takes out what is kept.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <latkit/core/detail/erased.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/stencil/detail/batched_fft.hpp>
#include <latkit/stencil/detail/fourier_array.hpp>
#include <map>
#include <span>

namespace latkit::detail {

/// Numbers the elements of a box's lines as a buffer holds them, so that neighbouring threads touch
/// neighbouring memory on both sides.
class BatchWalk {
 public:
  struct Place {
    /// Of the line. It is 0 along the axis.
    WideCoord offset;
    int element;
  };

  BatchWalk(WideCoord const& lines, int axis, int length, bool is_interleaved)
      : lines_(volume(lines)), length_(length), axis_(axis), is_interleaved_(is_interleaved) {
    // With the element as the last digit or the first, no division is by more than an extent.
    int digits[max_axes + 1];
    for (int i = 0; i < max_axes; ++i) digits[is_interleaved ? i : i + 1] = lines[i];
    digits[is_interleaved ? max_axes : 0] = length;
    for (int i = 0; i < max_axes; ++i) digits_[i] = Divisor<std::int64_t>(digits[i]);
  }

  std::int64_t size() const { return lines_ * length_; }

  KOKKOS_FORCEINLINE_FUNCTION Place operator[](std::int64_t index) const {
    int digits[max_axes + 1];
    for (int i = 0; i < max_axes; ++i) digits[i] = digits_[i].split(index);
    digits[max_axes] = static_cast<int>(index);
    Place place{{}, is_interleaved_ ? digits[max_axes] : digits[0]};
    for (int i = 0; i < max_axes; ++i)
      place.offset[i] = is_interleaved_ ? digits[i] : digits[i + 1];
    return place;
  }

  /// The global point of `place`, if the box starts at `origin`.
  KOKKOS_FORCEINLINE_FUNCTION WideCoord point(Place const& place, WideCoord const& origin) const {
    WideCoord result;
    for (int i = 0; i < max_axes; ++i) {
      result[i] = origin[i] + (i == axis_ ? place.element : place.offset[i]);
    }
    return result;
  }

  /// Where item `index`, which is at `element`, lies in a buffer of lines of `length` elements with
  /// `components` components. Those follow each other as further lines.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t position(std::int64_t index, int element,
                                                    int components) const {
    return is_interleaved_ ? index + element * lines_ * (components - 1) : index;
  }
  KOKKOS_FUNCTION std::int64_t component_stride() const {
    return is_interleaved_ ? lines_ : lines_ * length_;
  }

 private:
  std::int64_t lines_;
  int length_;
  int axis_;
  bool is_interleaved_;
  Divisor<std::int64_t> digits_[max_axes];
};

/// Copies between an array and a buffer, whose other elements a pack sets to zero.
template <class Real, bool IsPack>
struct BatchCopyKernel {
  FourierArray<Real> array;
  /// The array's first component.
  Real* buffer;
  int buffer_components;
  BatchWalk walk;
  FourierAxis along;
  KeptElements kept;
  std::int64_t element_stride;
  Real scale;
  bool are_modes;

  KOKKOS_FUNCTION void operator()(std::int64_t index) const {
    auto const place = walk[index];
    bool const is_kept = place.element < kept.first || place.element >= kept.first + kept.dropped();
    if (!IsPack && !is_kept) return;
    int const row = place.element < kept.first ? place.element : place.element - kept.dropped();
    Real* held = array.at(place.offset, 0) + (is_kept ? row * element_stride : 0);
    Real* packed = buffer + walk.position(index, place.element, buffer_components) * array.parts;
    bool const is_real = are_modes && along.is_own_conjugate(place.element);
    for (int c = 0; c < array.components; ++c) {
      if constexpr (IsPack) {
        Real const real = is_kept ? held[0] * scale : 0;
        Real const imaginary = array.parts == 2 && is_kept && !is_real ? held[1] * scale : 0;
        packed[0] = real;
        if (array.parts == 2) packed[1] = imaginary;
      } else {
        Real const real = packed[0] * scale;
        if (array.parts == 2) held[1] = packed[1] * scale;
        held[0] = real;
      }
      held += array.component_stride;
      packed += walk.component_stride() * array.parts;
    }
  }
};

template <std::floating_point Real, ExecutionSpace Exec>
class BatchedTransform {
 public:
  using Array = FourierArray<Real>;

  BatchedTransform(FourierAxis const& along, bool /*measure*/) : along_(along) {}

  void transform(Exec const& exec, Array const& out, Array const& in, bool is_forward) {
    Real* const modes = room(exec, modes_, out, out.components, true);
    Real* const values = room(exec, values_, out, out.components, false);
    copy<true>(exec, in, is_forward ? values : modes, 0, in.components, !is_forward);
    fft(exec, out, out.components, is_forward, modes, values);
    copy<false>(exec, out, is_forward ? modes : values, 0, out.components, is_forward);
  }

  void pointwise(Exec const& exec, Array const& out, std::span<Array const> inputs,
                 FunctionRef<void(GridLines<Real> const&)> on_grid) {
    int read = 0;
    for (Array const& in : inputs) read += in.components;
    Real* const modes = room(exec, modes_, out, std::max(read, out.components), true);
    Real* const values = room(exec, values_, out, read, false);
    Real* const results = room(exec, results_, out, out.components, false);
    int first = 0;
    for (Array const& in : inputs) {
      copy<true>(exec, in, modes, first, read, true);
      first += in.components;
    }
    fft(exec, out, read, false, modes, values);
    WideBox grid = out.box;
    grid.extents[along_.axis] = along_.points;
    on_grid({results, values, walk(out, along_.points).component_stride(), grid, along_.axis,
             is_interleaved(out)});
    fft(exec, out, out.components, true, modes, results);
    copy<false>(exec, out, modes, 0, out.components, true);
  }

 private:
  using Buffer = Kokkos::View<Real*, typename Exec::memory_space>;

  /// Whether neighbours in memory belong to different lines.
  bool is_interleaved(Array const& array) const {
    int const* const extents = array.box.extents.values;
    return std::any_of(extents, extents + along_.axis, [](int extent) { return extent > 1; });
  }

  BatchWalk walk(Array const& array, int length) const {
    return {along_.lines_of(array.box), along_.axis, length, is_interleaved(array)};
  }

  Real* room(Exec const& exec, Buffer& buffer, Array const& like, int components, bool for_modes) {
    std::int64_t const line = for_modes ? std::int64_t{2} * along_.kept_modes().length
                                        : std::int64_t{along_.grid_parts()} * along_.points;
    std::int64_t const size = volume(along_.lines_of(like.box)) * components * line;
    if (std::ssize(buffer) < size) exec.fence("latkit::FourierPlan: the old buffer goes away");
    reserve(buffer, "latkit::FourierPlan::lines", size);
    return buffer.data();
  }

  /// The array's components are those from `first` on, of the buffer's `components`.
  template <bool IsPack>
  void copy(Exec const& exec, Array const& array, Real* buffer, int first, int components,
            bool are_modes) const {
    KeptElements const kept = are_modes ? along_.kept_modes() : along_.kept_points();
    BatchWalk const items = walk(array, kept.length);
    double const mode_scale = IsPack ? along_.backward_scale : along_.forward_scale;
    Kokkos::parallel_for(IsPack ? "latkit::FourierPlan::pack" : "latkit::FourierPlan::unpack",
                         Range<Exec>(exec, 0, items.size()),
                         BatchCopyKernel<Real, IsPack>{
                             array, buffer + first * items.component_stride() * array.parts,
                             components, items, along_, kept, array.strides[along_.axis],
                             static_cast<Real>(are_modes ? mode_scale : 1), are_modes});
  }

  void fft(Exec const& exec, Array const& like, int components, bool is_forward, Real* modes,
           Real* values) {
    FftShape const shape{along_.points, along_.is_real, is_forward,
                         volume(along_.lines_of(like.box)) * components, is_interleaved(like)};
    auto& plan = plans_.try_emplace(shape, shape).first->second;
    plan(exec, is_forward ? modes : values, is_forward ? values : modes);
  }

  FourierAxis along_;
  std::map<FftShape, BatchedFft<Real, Exec>> plans_;
  Buffer modes_;
  Buffer values_;
  Buffer results_;
};

}  // namespace latkit::detail
