// A field whose components are drawn from those of another, without a copy.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/lattice/field.hpp>

namespace latkit::detail {

/// A TwoStepAccessor. `pick(elements, component)` gives a reference, where `elements(c)` is one to
/// component c of the other field's site.
template <Accessor A, class Pick>
struct PickingAccessor {
  A whole;
  [[no_unique_address]] Pick pick;

  struct Elements {
    A const& whole;
    std::int64_t offset;

    KOKKOS_FORCEINLINE_FUNCTION ElementOf<A>& operator()(int component) const {
      if constexpr (TwoStepAccessor<A>) {
        return whole.at(offset, component);
      } else if constexpr (is_strided<A>) {
        return whole.data[offset + component * whole.component_stride];
      } else {
        return whole(offset, component);
      }
    }
  };

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t offset(std::int64_t site) const {
    if constexpr (TwoStepAccessor<A>) {
      return whole.offset(site);
    } else if constexpr (is_strided<A>) {
      return whole.map(site) * whole.row_stride;
    } else {
      return site;
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION auto& at(std::int64_t site_offset, int component) const {
    return pick(Elements{whole, site_offset}, component);
  }
  KOKKOS_FUNCTION auto& operator()(std::int64_t site, int component) const {
    return at(offset(site), component);
  }
};

/// It keeps a copy of `field`, and so any memory that this owns.
template <FieldLike F, class Pick>
WrappedField<F::axes, typename F::memory_space, PickingAccessor<AccessorOf<F>, Pick>>
component_view(F const& field, int components, Pick const& pick) {
  return {field.lattice(),
          components,
          field.parity(),
          {field.accessor(), pick},
          share_new<F const>(field)};
}

struct PickPart {
  template <class Elements>
  KOKKOS_FORCEINLINE_FUNCTION auto& operator()(Elements const& elements, int component) const {
    return part_of(elements(component / 2), component % 2);
  }
};

}  // namespace latkit::detail
