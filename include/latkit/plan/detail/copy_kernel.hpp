// The one kernel behind every plan: copy listed sites of some fields to listed sites of others.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/detail/simd.hpp>
#include <latkit/plan/detail/accessor_table.hpp>
#include <latkit/plan/detail/site_list.hpp>

namespace latkit::detail {

/// Listed sites of the caller's fields.
template <Accessor A>
struct FieldSide {
  SiteListRef list;
  AccessorTable<A> fields;

  KOKKOS_FUNCTION A const& accessor(std::int64_t /*piece*/, std::int64_t field) const {
    return fields[field];
  }
};

/// Message buffers. Each piece of the list is one peer's message, which holds field after field.
template <class T>
struct MessageSide {
  struct List {
    std::int64_t const* starts;
    std::int64_t pieces;

    KOKKOS_FUNCTION Run run_at(std::int64_t piece, std::int64_t position) const {
      return {position - starts[piece], starts[piece + 1] - position};
    }
  };

  List list;
  T* data;
  std::int64_t fields;
  int components;
  /// So that neighbouring GPU threads touch neighbouring elements.
  bool component_major;

  KOKKOS_FUNCTION StridedAccessor<T> accessor(std::int64_t piece, std::int64_t field) const {
    std::int64_t const sites = list.starts[piece + 1] - list.starts[piece];
    T* const first = data + (list.starts[piece] * fields + field * sites) * components;
    return {first, component_major ? 1 : components, component_major ? sites : 1, {}};
  }
};

template <Accessor To, Accessor From>
KOKKOS_INLINE_FUNCTION void copy_run(To const& to, std::int64_t to_site, From const& from,
                                     std::int64_t from_site, std::int64_t length, int components) {
#ifndef LATKIT_DEVICE_PASS
  auto* const to_data = dense_data(to, components);
  auto const* const from_data = dense_data(from, components);
  if (to_data != nullptr && from_data != nullptr) {
    memmove(static_cast<void*>(to_data + to_site * components), from_data + from_site * components,
            length * components * sizeof(*to_data));
    return;
  }
#endif
  for (std::int64_t i = 0; i < length; ++i) {
    SiteRef<To> const target(to, to_site + i);
    SiteRef<From> const source(from, from_site + i);
    for (int c = 0; c < components; ++c) target[c] = source[c];
  }
}

template <class To, class From>
struct CopySites {
  To to;
  From from;
  std::int64_t sites;
  std::int64_t sites_per_task;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t task) const {
    std::int64_t const tasks_per_field = divide_up(sites, sites_per_task);
    std::int64_t const field = task / tasks_per_field;
    std::int64_t position = task % tasks_per_field * sites_per_task;
    std::int64_t const end = Kokkos::min(sites, position + sites_per_task);
    std::int64_t to_piece = find_piece(to.list.starts, to.list.pieces, position);
    std::int64_t from_piece = find_piece(from.list.starts, from.list.pieces, position);
    while (position < end) {
      if (to.list.starts[to_piece + 1] == position) ++to_piece;
      if (from.list.starts[from_piece + 1] == position) ++from_piece;
      Run const target = to.list.run_at(to_piece, position);
      Run const source = from.list.run_at(from_piece, position);
      std::int64_t const length =
          Kokkos::min(end - position, Kokkos::min(target.length, source.length));
      copy_run(to.accessor(to_piece, field), target.first, from.accessor(from_piece, field),
               source.first, length, components);
      position += length;
    }
  }
};

/// One launch. A GPU thread takes one site; a CPU thread takes enough to amortise the searches.
template <ExecutionSpace Exec, class To, class From>
void copy_sites(std::string const& label, Exec const& exec, To const& to, From const& from,
                std::int64_t sites, std::int64_t fields, int components) {
  if (sites == 0) return;
  std::int64_t const step = CpuForms<Exec> ? divide_up(8192, components) : 1;
  Kokkos::parallel_for(label, Range<Exec>(exec, 0, divide_up(sites, step) * fields),
                       CopySites<To, From>{to, from, sites, step, components});
}

}  // namespace latkit::detail
