// Reaching a field's sites and elements in kernels, with shortcuts for strided memory.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <cstring>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/lattice/concepts.hpp>
#include <type_traits>

namespace latkit {

// Defined in lattice/accessor.hpp, which includes this file.
struct SameOrder;
template <class T, SiteMap Map>
struct StridedAccessor;

}  // namespace latkit

namespace latkit::detail {

template <class A>
inline constexpr bool is_strided = false;
template <class T, class Map>
inline constexpr bool is_strided<StridedAccessor<T, Map>> = true;

template <class A>
inline constexpr bool is_unmapped = false;
template <class T>
inline constexpr bool is_unmapped<StridedAccessor<T, SameOrder>> = true;

/// A strided accessor that can tell whether its site map does anything.
template <class A>
concept MaybeUnmapped = is_strided<A> && requires(A const& field) { field.map.is_identity(); };

/// The rows as they lie in memory.
template <class T, class Map>
StridedAccessor<T, SameOrder> unmapped(StridedAccessor<T, Map> const& field) {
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

template <TwoStepAccessor A>
struct SiteRef<A> {
  A const& accessor;
  std::int64_t offset;

  KOKKOS_FUNCTION SiteRef(A const& field, std::int64_t index)
      : accessor(field), offset(field.offset(index)) {}
  KOKKOS_FUNCTION ElementOf<A>& operator[](int component) const {
    return accessor.at(offset, component);
  }
  KOKKOS_FUNCTION ElementOf<A>* contiguous() const { return nullptr; }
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

/// A SiteIndexer whose `point` does not divide, for kernels that call it for each site. Divisions
/// are slow on a GPU.
template <int N>
class SiteLocator : public SiteIndexer<N> {
 public:
  SiteLocator(SiteIndexer<N> const& sites) : SiteIndexer<N>(sites), unravel_(sites.box().extents) {}

  KOKKOS_FORCEINLINE_FUNCTION Coord<N> point(std::int64_t site) const {
    return SiteIndexer<N>::point(site, unravel_);
  }

 private:
  Unravel<N> unravel_;
};

}  // namespace latkit::detail
