// What every stencil checks of its operands, and which of their sites it visits. The checks use
// only what all ranks know, so that all throw alike without communicating.
#pragma once

#include <array>
#include <cstdint>
#include <latkit/stencil/detail/window_shape.hpp>
#include <latkit/stencil/options.hpp>
#include <string>
#include <string_view>

namespace latkit::detail {

inline std::string first_axes(WideCoord const& values, int axes) {
  std::string text = concat(values[0]);
  for (int axis = 1; axis < axes; ++axis) text += concat(".", values[axis]);
  return text;
}

/// Checks operands against the output of one call.
struct OperandCheck {
  std::string_view caller;
  int axes;
  WindowShape const& out;

  void output() const {
    for (int axis = 0; axis < axes; ++axis) {
      if (out.addressing.has[axis] == 0) fail_usage(caller, ": the output lacks axis ", axis);
    }
  }

  /// `in` has every site within `reach` of the output's.
  void covers(std::string_view name, WindowShape const& in, WideCoord const& reach) const {
    for (int axis = 0; axis < axes; ++axis) {
      if (in.addressing.has[axis] == 0) continue;
      if (in.extents[axis] != out.extents[axis] || in.cuts[axis] != out.cuts[axis]) {
        fail_usage(caller, ": along axis ", axis, ", ", name, " has another extent (",
                   in.extents[axis], ", not ", out.extents[axis], ") or other cuts");
      }
      if (reach[axis] > in.ghosts[axis]) {
        fail_usage(caller, ": the stencil is wider than its halo: it reaches ",
                   first_axes(reach, axes), ", but ", name, " has ghosts ",
                   first_axes(in.ghosts, axes));
      }
      int const lead = out.box.origin[axis] - in.owned.origin[axis];
      if (out.box.volume() > 0 &&
          (lead < 0 || lead + out.box.extents[axis] > in.owned.extents[axis])) {
        fail_usage(caller, ": ", name, " lacks sites along axis ", axis,
                   "; it belongs to another block or another order of ranks");
      }
    }
  }

  /// `in` holds both parities, or that of the output (`flip` = 0) or the other one (1).
  void parity(std::string_view name, WindowShape const& in, int flip) const {
    if (in.parity() == Parity::all) return;
    if (out.parity() == Parity::all || in.checkerboard != out.checkerboard ||
        (in.parity() != out.parity()) != (flip != 0)) {
      fail_usage(caller, ": ", name, " holds ", to_string(in.parity()), " sites, which are not ",
                 "the ones that ", to_string(out.parity()), " sites read");
    }
  }

  /// A field that is read at the output's own sites.
  void pointwise(std::string_view name, WindowShape const& in) const {
    covers(name, in, {});
    parity(name, in, 0);
  }

  void apart(std::string_view name, WindowShape const& in, WindowShape const& written) const {
    auto const a = reinterpret_cast<std::intptr_t>(in.memory);
    auto const b = reinterpret_cast<std::intptr_t>(written.memory);
    bool overlap = a < b + written.memory_bytes && b < a + in.memory_bytes;
    if (a == b && a != 0) {
      bool const same_field = in.memory_bytes == written.memory_bytes &&
                              in.addressing.component_stride == written.addressing.component_stride;
      overlap = !same_field || (in.first_component < written.first_component + written.components &&
                                written.first_component < in.first_component + in.components);
    }
    if (overlap) fail_usage(caller, ": the output aliases ", name);
  }
};

/// The sites of `box` that read no ghost of `in`.
inline WideBox without_ghost_readers(WideBox const& box, WindowShape const& in,
                                     WideCoord const& reach) {
  WideBox inner = box;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (in.addressing.has[axis] == 0) continue;
    inner.origin[axis] = in.owned.origin[axis] + reach[axis];
    inner.extents[axis] = std::max(0, in.owned.extents[axis] - 2 * reach[axis]);
  }
  return intersect(box, inner);
}

/// A part of `whole` as disjoint boxes, none of them empty.
class PartBoxes {
 public:
  PartBoxes(Part part, WideBox whole, WideBox const& interior) {
    if (part == Part::interior) {
      add(interior);
    } else if (part == Part::all || interior.volume() == 0) {
      add(whole);
    } else {
      // Slow axes first, which leaves the most sites in long rows.
      for (int axis = max_axes - 1; axis >= 0; --axis) {
        WideBox slab = whole;
        slab.extents[axis] = interior.origin[axis] - whole.origin[axis];
        add(slab);
        slab.origin[axis] = interior.origin[axis] + interior.extents[axis];
        slab.extents[axis] = whole.origin[axis] + whole.extents[axis] - slab.origin[axis];
        add(slab);
        whole.origin[axis] = interior.origin[axis];
        whole.extents[axis] = interior.extents[axis];
      }
    }
  }

  WideBox const* begin() const { return boxes_.data(); }
  WideBox const* end() const { return boxes_.data() + count_; }

 private:
  void add(WideBox const& box) {
    if (box.volume() <= 0) return;
    boxes_[count_] = box;
    ++count_;
  }

  std::array<WideBox, std::size_t{2} * max_axes> boxes_;
  int count_ = 0;
};

}  // namespace latkit::detail
