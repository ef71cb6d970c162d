// A hash of a field's contents that does not depend on how it is stored.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cstdint>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/detail/fingerprint_kernels.hpp>

namespace latkit {

/// A hash of the contents of `field` that is the same for every rank layout, memory layout and back
/// end. It is the sum, modulo 2^64, of the XXH3 hash of each site's bytes seeded with its global
/// linear index. Elements must have no padding, and are read on `exec`. Collective; blocks. Throws
/// on all ranks without memory for its buffer.
template <ExecutionSpace Exec, FieldLike F>
  requires Reaches<Exec, typename F::memory_space>
std::uint64_t fingerprint(Exec const& exec, F const& field) {
  Kokkos::Profiling::ScopedRegion const region("latkit::fingerprint");
  field.lattice().comm().check_call("fingerprint", [&] { return detail::field_text(field); });
  using T = std::remove_const_t<typename F::value_type>;
  constexpr std::int64_t buffer_bytes = 4 << 20;
  auto const local = field.lattice().local_sites(field.parity());
  int const components = field.components();
  auto const site_bytes = static_cast<std::int64_t>(sizeof(T)) * components;
  std::int64_t const step = std::min(local.size(), detail::divide_up(buffer_bytes, site_bytes));
  std::uint64_t sum = 0;
  field.lattice().comm().collectively([&] {
    auto const packed = detail::allocate<Kokkos::View<T*, detail::PinnedSpace>>(
        "latkit::fingerprint::buffer", step * components);
    for (std::int64_t first = 0; first < local.size(); first += step) {
      std::int64_t const sites = std::min(step, local.size() - first);
      detail::pack_sites(exec, packed.data(), field.accessor(), first, sites, components);
      exec.fence("latkit::fingerprint: the host hashes the packed sites");
      sum += detail::hash_sites(detail::space_reaching<Kokkos::HostSpace>(exec),
                                reinterpret_cast<std::byte const*>(packed.data()), site_bytes,
                                local, field.lattice().extents(), first, sites);
    }
  });
  return field.lattice().comm().all_reduce(sum, MPI_SUM);
}

/// The fingerprint of `field`, on the default instance of its own execution space, after all queued
/// work. Collective; blocks. Throws on all ranks without memory for its buffer.
template <FieldLike F>
std::uint64_t fingerprint(F const& field) {
  return fingerprint(typename F::memory_space::execution_space(), field);
}

}  // namespace latkit
