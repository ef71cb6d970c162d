// Choosing which three axes a brick spans, where an array has more.
#pragma once

#include <latkit/codec/bricks/detail/passes.hpp>

namespace latkit::detail::bricks {

/// Bits for each value, with `log_bits`, in the small bricks around some points. All candidates get
/// the same points, so that the array's variety does not decide between them.
inline int64_t sampled_rate(Passes& passes, StreamHeader header, int spanned) {
  constexpr int points = 24;
  constexpr int small_edge = 16;
  header.cut = cut_along(header.shape, spanned, {}, small_edge);
  BrickGrid const grid = header.grid();
  std::vector<int64_t> numbers;
  for (int point = 0; point < points; ++point) {
    Region place;
    for (int axis = 0; axis < most_array_axes; ++axis) {
      place.origin[axis] = static_cast<int64_t>(digest(point, axis) % header.shape.extents[axis]);
      place.extents[axis] = 1;
    }
    int64_t const number = grid.number_in(place, point % header.shape.components);
    numbers.insert(std::lower_bound(numbers.begin(), numbers.end(), number), number);
  }
  return passes.over_listed(Task::encode, header, numbers).rates / points;
}

/// Each further axis in turn takes the place of one of the three, if that saves enough.
inline int choose_spanned_axes(Passes& passes, StreamHeader const& header) {
  int const first = header.cut.spanned;
  int best = first;
  std::optional<int64_t> to_beat;
  auto const less_margin = [](int64_t rate) { return rate - rate / 32; };
  for (int entering = 3; entering < header.shape.axes; ++entering) {
    if (header.shape.extents[entering] <= 1 || (first >> entering & 1) != 0) continue;
    if (!to_beat) to_beat = less_margin(sampled_rate(passes, header, first));
    int const held = best;
    for (int leaving = 0; leaving < entering; ++leaving) {
      if ((held >> leaving & 1) == 0) continue;
      int const spanned = held ^ 1 << leaving ^ 1 << entering;
      int64_t const rate = sampled_rate(passes, header, spanned);
      if (rate >= *to_beat) continue;
      to_beat = rate;
      best = spanned;
    }
  }
  return best;
}

}  // namespace latkit::detail::bricks
