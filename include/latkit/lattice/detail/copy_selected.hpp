// Copying between a SelectedField and a whole field, in either direction.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/lattice/accessor.hpp>
#include <string>
#include <type_traits>

namespace latkit::detail {

template <bool ToRows, Accessor Rows, Accessor Whole>
struct CopySelected {
  Rows rows;
  Whole whole;
  std::int64_t const* sites;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    SiteRef<Rows> const packed(rows, row);
    SiteRef<Whole> const spread(whole, sites[row]);
    for (int c = 0; c < components; ++c) {
      if constexpr (ToRows) {
        packed[c] = spread[c];
      } else {
        spread[c] = packed[c];
      }
    }
  }
};

template <bool ToRows, ExecutionSpace Exec, class Selected, FieldLike F>
void copy_selected(std::string const& label, Exec const& exec, Selected const& selected,
                   F const& field) {
  static_assert(std::is_same_v<std::remove_const_t<typename Selected::value_type>,
                               std::remove_const_t<typename F::value_type>>,
                "latkit: gather and scatter need fields of one element type");
  static_assert(
      Reaches<Exec, typename Selected::memory_space> && Reaches<Exec, typename F::memory_space>,
      "latkit: the execution space cannot reach a field of a gather or scatter");
  if (field.parity() != Parity::all || field.components() != selected.components() ||
      field.lattice() != selected.lattice()) {
    fail_usage(label, ": the field has ", describe(field), ", but must have ",
               selected.components(), " on all sites of the selection's lattice");
  }
  auto const sites = selected.selection().sites_on(exec);
  Kokkos::parallel_for(
      label, Range<Exec>(exec, 0, sites.size()),
      CopySelected<ToRows, AccessorOf<Selected>, AccessorOf<F>>{
          selected.accessor(), field.accessor(), sites.data(), field.components()});
}

}  // namespace latkit::detail
