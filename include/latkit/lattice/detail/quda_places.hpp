// Where the numbers of a spinor field lie in each of QUDA's orders.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/sizes.hpp>
#include <latkit/lattice/conventions.hpp>
#include <latkit/lattice/detail/digit_map.hpp>
#include <string_view>
#include <utility>

namespace latkit::detail {

/// Places count complex numbers from the array's start. It has no padding, so that equal accessors
/// have equal bytes.
template <int N>
class QudaPlaces {
 public:
  QudaPlaces(std::string_view caller, Lattice<N> const& lattice, int components, Parity parity,
             QudaLayout<N> const& layout, int real_bytes)
      : halves_(parity == Parity::all ? 2 : 1), complex_bytes_(2 * real_bytes) {
    if (components < 1 || layout.spins < 1 || components % layout.spins != 0) {
      fail_usage(caller, ": ", components, " components are not ", layout.spins,
                 " spins times some colours");
    }
    std::int64_t const sites = number_sites(caller, lattice, parity, layout.order);
    half_length_ = sites * components;
    if (layout.field_order == QudaOrder::native) {
      lay_out_native(caller, sites, components, layout, real_bytes);
      return;
    }
    if (real_bytes < 4) fail_usage(caller, ": only the native order has integers");
    vector_ = Divisor<int>(components);
    site_stride_ = components;
    first_half_ = parity == Parity::all && layout.field_order == QudaOrder::cps_wilson ? 1 : 0;
    if (layout.field_order == QudaOrder::qdp_dirac) {
      vector_ = Divisor<int>(components / layout.spins);
      vector_stride_ = 1;
      element_stride_ = layout.spins;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t of_site(std::int64_t site) const {
    return half_start(site) + row(site) * site_stride_;
  }

  /// From the place of the site.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t of_component(int component) const {
    int const element = vector_.split(component);
    return component * vector_stride_ + element * element_stride_;
  }

  /// Of the scale of a site's integers, counted in floats.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t of_scale(std::int64_t site) const {
    return (half_start(site) * complex_bytes_ + first_scale_ + row(site) * scale_stride_) /
           scale_bytes;
  }

  std::int64_t bytes() const { return halves_ * half_length_ * complex_bytes_; }

 private:
  static constexpr int half_alignment = 128;
  static constexpr int scale_bytes = sizeof(float);

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t row(std::int64_t site) const {
    return positions_(site) >> (halves_ - 1);
  }
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t half_start(std::int64_t site) const {
    return ((coordinate_sums_(site) + first_half_) & 1) * half_length_;
  }

  /// Returns the sites of a half.
  std::int64_t number_sites(std::string_view caller, Lattice<N> const& lattice, Parity parity,
                            Coord<N> const& order) {
    check_distinct_axes(order, N);
    if (lattice.checkerboard()[order[0]] == 0 ||
        order[0] != first_checkerboard_axis(lattice, ascending<N>)) {
      fail_usage(caller, ": the order ", to_string(order),
                 " must start with the first axis of the checkerboard ",
                 to_string(lattice.checkerboard()));
    }
    std::int64_t const sites = volume(site_radices(caller, lattice, Parity::even));
    Coord<N> const radices = site_radices(caller, lattice, parity);
    std::int64_t strides[N];
    std::int64_t stride = 1;
    for (int const axis : order.values)
      strides[axis] = std::exchange(stride, stride * radices[axis]);
    for (int axis = 0; axis < N; ++axis) {
      positions_.append(radices[axis], strides[axis]);
      if (parity == Parity::all)
        coordinate_sums_.append(radices[axis], lattice.checkerboard()[axis] != 0 ? 1 : 0);
    }
    return sites;
  }

  static int vector_reals(std::string_view caller, QudaLayout<N> const& layout, int real_bytes) {
    if (layout.vector_reals != 0) return layout.vector_reals;
    if (real_bytes == 8 || layout.spins == 1) return 2;
    if (real_bytes == 4 && layout.spins == 4) return 4;
    fail_usage(caller, ": give vector_reals, which for ", layout.spins, " spins in ",
               8 * real_bytes, " bits is an option of QUDA's build");
  }

  void lay_out_native(std::string_view caller, std::int64_t sites, int components,
                      QudaLayout<N> const& layout, int real_bytes) {
    int const reals = vector_reals(caller, layout, real_bytes);
    if (reals < 2 || reals % 2 != 0 || components % (reals / 2) != 0) {
      fail_usage(caller, ": ", components, " complex components do not fill vectors of ", reals,
                 " reals");
    }
    vector_ = Divisor<int>(reals / 2);
    site_stride_ = reals / 2;
    vector_stride_ = sites * site_stride_;
    first_scale_ = half_length_ * complex_bytes_;
    std::int64_t const bytes = first_scale_ + (real_bytes < 4 ? sites * scale_bytes : 0);
    half_length_ = divide_up(bytes, half_alignment) * half_alignment / complex_bytes_;
    if (real_bytes == 2 && layout.spins == 1 && components == 3) {
      // A staggered site and its scale fill 16 bytes, which QUDA keeps together.
      vector_ = Divisor<int>(3);
      site_stride_ = 4;
      first_scale_ = 12;
      scale_stride_ = 16;
    }
    if (first_scale_ % scale_bytes != 0) {
      fail_usage(caller, ": the scales of ", sites, " sites with ", components,
                 " components would not be aligned");
    }
  }

  /// Among the field's sites, in QUDA's order of the axes.
  DigitMap<N + N % 2> positions_;
  /// Of the coordinates within the box, on the checkerboard's axes; zero for one parity.
  DigitMap<N + N % 2> coordinate_sums_;
  std::int64_t half_length_ = 0;
  std::int64_t vector_stride_ = 0;
  /// These two count bytes.
  std::int64_t first_scale_ = 0;
  std::int64_t scale_stride_ = scale_bytes;
  /// The components are cut into vectors of this length.
  Divisor<int> vector_;
  int element_stride_ = 1;
  int site_stride_ = 0;
  int first_half_ = 0;
  int halves_;
  int complex_bytes_;
};

}  // namespace latkit::detail
