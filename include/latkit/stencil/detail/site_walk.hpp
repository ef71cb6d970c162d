// Shares the sites of a box out as work items: runs along axis 0 on a CPU, single sites on a GPU.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/stencil/detail/window_shape.hpp>

// Before a loop over sites, which are independent. GCC gives up on proving that for many operands.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define LATKIT_INDEPENDENT_SITES _Pragma("GCC ivdep")
#else
#define LATKIT_INDEPENDENT_SITES
#endif

namespace latkit::detail {

template <int N>
class SiteWalk {
 public:
  /// The sites from `first` along axis 0, `step` apart, while that coordinate is below `end`.
  struct Run {
    Coord<N> first;
    int end;
    int step;
  };

  /// Visits the sites in `box` that have the parity of `field`.
  SiteWalk(WideBox const& box, WindowShape const& field, bool on_host)
      : sites_(resized<N>(box), resized<N>(field.checkerboard), field.parity()),
        step_(field.parity() != Parity::all && field.checkerboard[0] != 0 ? 2 : 1),
        length_(on_host ? longest_run : step_),
        counts_(resized<N>(box.extents)) {
    counts_[0] = static_cast<int>(divide_up(counts_[0], length_));
    unravel_ = Unravel<N>(counts_);
  }

  std::int64_t size() const { return volume(counts_); }

  KOKKOS_FUNCTION Run operator[](std::int64_t item) const {
    Box<N> const& box = sites_.box();
    Coord<N> first = unravel_(item);
    first[0] *= length_;
    first = first + box.origin;
    int const end = Kokkos::min(first[0] + length_, box.origin[0] + box.extents[0]);
    if (!sites_.selects(first)) first[0] = step_ == 2 ? first[0] + 1 : end;
    return {first, end, step_};
  }

 private:
  static constexpr int longest_run = 1024;

  SiteIndexer<N> sites_;
  int step_;
  int length_;
  Coord<N> counts_;
  Unravel<N> unravel_;
};

}  // namespace latkit::detail
