// Takes arrays along a route, in either direction. It is compiled once for each precision.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <latkit/core/detail/forms.hpp>
#include <latkit/plan/builders.hpp>
#include <latkit/stencil/detail/fourier_batches.hpp>
#include <latkit/stencil/detail/fourier_route.hpp>
#include <latkit/stencil/detail/fourier_tiles.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace latkit::detail {

template <class Real>
struct ArrayCopyKernel {
  FourierArray<Real> to;
  FourierArray<Real> from;
  Unravel<max_axes> unravel;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    WideCoord const offset = unravel(site);
    Real* const target = to.at(offset, 0);
    Real const* const source = from.at(offset, 0);
    for (int c = 0; c < to.components; ++c) {
      for (int part = 0; part < to.parts; ++part) {
        target[c * to.component_stride + part] = source[c * from.component_stride + part];
      }
    }
  }
};

template <std::floating_point Real, ExecutionSpace Exec>
class FourierEngine {
 public:
  using Array = FourierArray<Real>;

  /// Collective.
  FourierEngine(Exec const& exec, Communicator const& comm, FourierRoute const& route, bool is_real,
                FourierOptions const& options)
      : comm_(comm), steps_(route.steps.size()) {
    comm.collectively([&] {
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        auto const& along = route.steps[i];
        if (along) steps_[i].transform = std::make_unique<Transform>(*along, options.measure);
        if (along) transformed_[along->axis] = 1;
        is_local_ &= along.has_value();
      }
    });
    first_transform_ = route.steps[0] ? 0 : 1;
    for (std::size_t i = 0; i < route.layouts.size(); ++i) {
      stops_.push_back({route.layouts[i].box(comm.rank()),
                        is_real && static_cast<int>(i) <= first_transform_ ? 1 : 2});
    }
    if (is_local_) return;
    Lattice<max_axes> const ranks(comm.handle(), ones<max_axes>);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (route.steps[i]) continue;
      auto const from = ranks.with_decomposition(route.layouts[i], {});
      auto const to = ranks.with_decomposition(route.layouts[i + 1], {});
      auto const move =
          box_plan(exec, to, {}, from, {{}, from.extents()}, Parity::all, options.plan);
      steps_[i].moves = {move.reversed(), move};
    }
  }

  bool is_local() const { return is_local_; }
  /// 1 on the axes that are transformed.
  WideCoord const& transformed() const { return transformed_; }

  void transform(Exec const& exec, Array const& out, Array const& in, bool is_forward) {
    if (is_local_ && out.box.volume() == 0) return;
    Track& track = track_for(exec, 0, out);
    travel(exec, track, in, is_forward ? 0 : last_stop(), is_forward ? last_stop() : 0, &out);
  }

  /// The grid values never leave the layout, or the buffers, of the first transform.
  void pointwise(Exec const& exec, Array const& out, std::span<Array> inputs,
                 FunctionRef<void(GridLines<Real> const&)> on_grid) {
    if (is_local_ && out.box.volume() == 0) return;
    int const turn = first_transform_ + 1;
    Transform& innermost = *steps_[first_transform_].transform;
    if (turn == last_stop()) {
      if (out.box.volume() > 0) innermost.pointwise(exec, out, inputs, on_grid);
      return;
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Track& track = track_for(exec, i + 1, inputs[i]);
      inputs[i] = travel(exec, track, inputs[i], last_stop(), turn, nullptr);
    }
    Track& track = track_for(exec, 0, out);
    Array const result = spare(track, turn, out);
    if (result.box.volume() > 0) innermost.pointwise(exec, result, inputs, on_grid);
    travel(exec, track, result, turn, last_stop(), &out);
  }

 private:
  using Memory = typename Exec::memory_space;
  using Transform =
      std::conditional_t<CpuForms<Exec>, TiledTransform<Real, Exec>, BatchedTransform<Real, Exec>>;

  struct Step {
    std::unique_ptr<Transform> transform;
    /// Otherwise: backward, then forward.
    std::vector<CopyPlan<Exec>> moves;
  };

  /// This rank's share of what lies between two steps.
  struct Stop {
    WideBox box;
    int parts;
  };

  /// One operand's intermediate results, which take turns in two buffers.
  struct Track {
    std::array<Kokkos::View<Real*, Memory>, 2> buffers;
    int components = 0;
    int next = 0;
  };

  int last_stop() const { return static_cast<int>(steps_.size()); }

  /// A local transform may be of a block: the box of `like` on the other axes.
  WideBox box_at(int stop, Array const& like) const {
    WideBox box = stops_[stop].box;
    for (int axis = 0; is_local_ && axis < max_axes; ++axis) {
      if (transformed_[axis] != 0) continue;
      box.origin[axis] = like.box.origin[axis];
      box.extents[axis] = like.box.extents[axis];
    }
    return box;
  }

  Track& track_for(Exec const& exec, std::size_t index, Array const& like) {
    if (tracks_.size() <= index) tracks_.resize(index + 1);
    Track& track = tracks_[index];
    track.next = 0;
    std::int64_t size = 0;
    int const margin = is_local_ ? 1 : 0;
    for (int stop = margin; stop <= last_stop() - margin; ++stop) {
      size = std::max(size, box_at(stop, like).volume() * like.components * stops_[stop].parts);
    }
    auto const grow = [&] {
      exec.fence("latkit::FourierPlan: the old buffers go away");
      for (auto& buffer : track.buffers) reserve(buffer, "latkit::FourierPlan::between", size);
    };
    if (is_local_ && size > std::ssize(track.buffers[1])) grow();
    if (!is_local_ && like.components > track.components) {
      track.components = 0;
      comm_.collectively(grow);
      track.components = like.components;
    }
    return track;
  }

  Array spare(Track& track, int stop, Array const& like) const {
    Array array{.data = track.buffers[track.next].data(),
                .box = box_at(stop, like),
                .components = like.components,
                .parts = stops_[stop].parts};
    array.make_dense(/*site_major=*/!is_local_);
    track.next = 1 - track.next;
    return array;
  }

  /// Takes `array` from one stop to another. The result goes to `out`, or else stays in the track.
  Array travel(Exec const& exec, Track& track, Array array, int from, int to, Array const* out) {
    bool const is_forward = to > from;
    for (int stop = from; stop != to;) {
      int const next = is_forward ? stop + 1 : stop - 1;
      Step const& step = steps_[std::min(stop, next)];
      if (!step.transform && !array.is_dense_site_major()) {
        array = copy(exec, spare(track, stop, array), array);
      }
      bool const arrives =
          next == to && out != nullptr && (step.transform || out->is_dense_site_major());
      Array const result = arrives ? *out : spare(track, next, array);
      if (!step.transform) {
        step.moves[is_forward ? 1 : 0](exec, rows_of(result), rows_of(array));
      } else if (result.box.volume() > 0) {
        step.transform->transform(exec, result, array, is_forward);
      }
      if (arrives) return result;
      array = result;
      stop = next;
    }
    return out != nullptr ? copy(exec, *out, array) : array;
  }

  using Rows = Kokkos::View<Real**, Kokkos::LayoutRight, Memory, Kokkos::MemoryUnmanaged>;

  static Rows rows_of(Array const& array) {
    return Rows(array.data, array.box.volume(), array.components * array.parts);
  }

  static Array copy(Exec const& exec, Array const& to, Array const& from) {
    Kokkos::parallel_for("latkit::FourierPlan::copy", Range<Exec>(exec, 0, to.box.volume()),
                         ArrayCopyKernel<Real>{to, from, Unravel<max_axes>(to.box.extents)});
    return to;
  }

  Communicator comm_;
  std::vector<Step> steps_;
  std::vector<Stop> stops_;
  std::vector<Track> tracks_;
  WideCoord transformed_;
  int first_transform_ = 0;
  bool is_local_ = true;
};

}  // namespace latkit::detail
