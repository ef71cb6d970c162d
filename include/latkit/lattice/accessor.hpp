// How kernels reach the elements of a field, whoever owns its memory.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <latkit/core/concepts.hpp>
#include <latkit/core/detail/complex.hpp>
#include <latkit/lattice/lattice.hpp>
#include <ranges>
#include <type_traits>

namespace latkit {

/// A device functor from (local site, component) to a reference to an element. Sites are numbered
/// as by `Lattice::local_sites`.
template <class A>
concept Accessor = std::copy_constructible<A> &&
                   std::is_lvalue_reference_v<std::invoke_result_t<A const&, std::int64_t, int>>;

/// What an accessor refers to.
template <Accessor A>
using ElementOf = std::remove_reference_t<std::invoke_result_t<A const&, std::int64_t, int>>;

/// A device functor from a local site to the row of a View that holds it.
template <class M>
concept SiteMap = std::copy_constructible<M> && requires(M const& map, std::int64_t site) {
  { map(site) } -> std::convertible_to<std::int64_t>;
};

/// What latkit's algorithms need of a field.
template <class F>
concept FieldLike = std::copy_constructible<F> && requires(F const& field) {
  typename F::value_type;
  requires MemorySpace<typename F::memory_space>;
  { field.lattice() } -> std::convertible_to<Lattice<F::axes> const&>;
  { field.parity() } -> std::same_as<Parity>;
  { field.components() } -> std::convertible_to<int>;
  { field.accessor() } -> Accessor;
};

/// A field of Kokkos::complex or std::complex.
template <class F>
concept ComplexField =
    FieldLike<F> && detail::is_complex<std::remove_const_t<typename F::value_type>>;

/// A std::vector, std::array or std::span of fields.
template <class R>
concept FieldRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                     FieldLike<std::ranges::range_value_t<R>>;

/// The type of a field's `accessor()`.
template <class F>
using AccessorOf = std::remove_cvref_t<decltype(std::declval<F const&>().accessor())>;

/// Row i holds site i. Its members are local, and throw nothing.
struct SameOrder {
  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t site) const { return site; }
  KOKKOS_FUNCTION static bool is_identity() { return true; }
};

/// Rows that include `ghosts` more sites on both sides of each axis. Local. Making one throws if a
/// width is negative or huge.
template <int N>
class PaddedOrder {
 public:
  PaddedOrder(Lattice<N> const& lattice, Parity parity, Coord<N> const& ghosts)
      : interior_(lattice.local_sites(parity)),
        padded_(lattice.local_sites(parity)),
        ghosts_(ghosts),
        identity_(ghosts == Coord<N>{}) {
    for (int axis = 0; axis < N; ++axis) {
      if (ghosts[axis] < 0 || ghosts[axis] > max_extent / 2) {
        detail::fail_usage("the ghost widths ", to_string(ghosts), " must be from 0 to 2^28");
      }
    }
    Box<N> const& own = lattice.local_box();
    Box<N> const box{own.origin - ghosts, own.extents + ghosts + ghosts};
    if (!detail::checked_volume(box.extents)) {
      detail::fail_usage("the ghost widths ", to_string(ghosts), " give more than 2^60 sites");
    }
    if (own.volume() > 0) padded_ = lattice.sites_in(box, parity);
  }

  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t site) const {
    return is_identity() ? site : padded_.index(interior_.point(site));
  }
  KOKKOS_FUNCTION bool is_identity() const { return identity_ != 0; }

  /// The numbering of all rows. A ghost's coordinates run on past the edge of the lattice.
  KOKKOS_FUNCTION SiteIndexer<N> const& rows() const { return padded_; }
  KOKKOS_FUNCTION Coord<N> const& ghosts() const { return ghosts_; }

 private:
  detail::SiteLocator<N> interior_;
  SiteIndexer<N> padded_;
  Coord<N> ghosts_;
  // It fills the class to a multiple of 8 bytes: padding would hide that two accessors are equal.
  std::conditional_t<N % 2 == 0, std::int64_t, int> identity_;
};

/// Rows in the linear order of permuted axes: `order[0]` runs fastest. With {4, 0, 1, 2, 3} the
/// fifth axis comes first, as in Grid and GPT. Local. Making one throws unless `order` is a
/// permutation.
template <int N>
class AxisOrder {
 public:
  AxisOrder(Lattice<N> const& lattice, Parity parity, Coord<N> const& order)
      : sites_(lattice.local_sites(parity)), order_(order) {
    detail::check_distinct_axes(order, N);
    Box<N> const& box = lattice.local_box();
    rows_ = {{select_axes(box.origin, order), select_axes(box.extents, order)},
             select_axes(lattice.checkerboard(), order),
             parity};
  }

  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t site) const {
    return rows_.index(select_axes(sites_.point(site), order_));
  }

 private:
  detail::SiteLocator<N> sites_;
  SiteIndexer<N> rows_;
  Coord<N> order_;
};

/// Elements at fixed strides, with rows in the order of a site map. Local, and usable in kernels;
/// throws nothing.
template <class T, SiteMap Map = SameOrder>
struct StridedAccessor {
  T* data;
  std::int64_t row_stride;
  std::int64_t component_stride;
  [[no_unique_address]] Map map;

  KOKKOS_FUNCTION T& operator()(std::int64_t site, int component) const {
    return data[map(site) * row_stride + component * component_stride];
  }
};

namespace detail {

template <class A>
inline constexpr bool is_strided = false;
template <class T, class Map>
inline constexpr bool is_strided<StridedAccessor<T, Map>> = true;

template <class A>
inline constexpr bool is_unmapped = false;
template <class T>
inline constexpr bool is_unmapped<StridedAccessor<T>> = true;

/// A strided accessor that can tell whether its site map does anything.
template <class A>
concept MaybeUnmapped = is_strided<A> && requires(A const& field) { field.map.is_identity(); };

/// The rows as they lie in memory.
template <class T, class Map>
StridedAccessor<T> unmapped(StridedAccessor<T, Map> const& field) {
  return {field.data, field.row_stride, field.component_stride, {}};
}

template <ViewOfRank<2> View, SiteMap Map>
StridedAccessor<typename View::value_type, Map> strided_accessor(View const& view, Map const& map) {
  return {view.data(), static_cast<std::int64_t>(view.stride(0)),
          static_cast<std::int64_t>(view.stride(1)), map};
}

/// The components of one site, with the site map evaluated once where the accessor allows.
template <Accessor A>
struct SiteRef {
  A const& accessor;
  std::int64_t site;

  KOKKOS_FUNCTION SiteRef(A const& field, std::int64_t index) : accessor(field), site(index) {}
  KOKKOS_FUNCTION ElementOf<A>& operator[](int component) const {
    return accessor(site, component);
  }
  /// The first component, if the others follow it in memory.
  KOKKOS_FUNCTION ElementOf<A>* contiguous() const { return nullptr; }
};

template <class T, class Map>
struct SiteRef<StridedAccessor<T, Map>> {
  T* first;
  std::int64_t stride;

  KOKKOS_FUNCTION SiteRef(StridedAccessor<T, Map> const& field, std::int64_t index)
      : first(&field(index, 0)), stride(field.component_stride) {}
  KOKKOS_FUNCTION T& operator[](int component) const { return first[component * stride]; }
  KOKKOS_FUNCTION T* contiguous() const { return stride == 1 ? first : nullptr; }
};

/// The first element, if all follow it site by site without gaps: the fast path.
template <Accessor A>
KOKKOS_FUNCTION ElementOf<A>* dense_data(A const& /*accessor*/, int /*components*/) {
  return nullptr;
}

template <class T, class Map>
  requires requires(Map const& map) { map.is_identity(); }
KOKKOS_FUNCTION T* dense_data(StridedAccessor<T, Map> const& accessor, int components) {
  bool const dense = accessor.map.is_identity() && accessor.row_stride == components &&
                     (accessor.component_stride == 1 || components == 1);
  return dense ? accessor.data : nullptr;
}

/// Whether two site maps are certainly the same.
template <SiteMap Map>
bool same_map(Map const& a, Map const& b) {
  if constexpr (std::is_empty_v<Map>) {
    return true;
  } else {
    // Equal bytes mean equal maps; padding can only make equal maps look different.
    return std::memcmp(static_cast<void const*>(&a), static_cast<void const*>(&b), sizeof(Map)) ==
           0;
  }
}

template <FieldLike F>
std::string describe(F const& field) {
  return concat(field.components(), " components on ", to_string(field.parity()), " sites of ",
                to_string(field.lattice().extents()), " over ranks ",
                to_string(field.lattice().rank_grid()));
}

/// What all ranks must agree on about a field, for the checking mode.
template <FieldLike F>
std::string field_text(F const& field) {
  return concat(describe(field), " cut at", cuts_text(field.lattice().decomposition()), ", of ",
                sizeof(typename F::value_type), " bytes");
}

template <FieldLike A, FieldLike B>
void require_same_shape(std::string_view caller, A const& a, B const& b) {
  if (a.parity() != b.parity() || a.components() != b.components() || a.lattice() != b.lattice()) {
    fail_usage(caller, ": the fields differ in lattice, boxes, parity or components: ", describe(a),
               ", and ", describe(b));
  }
}

}  // namespace detail
}  // namespace latkit
