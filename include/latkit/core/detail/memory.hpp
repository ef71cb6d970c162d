// Allocation of large Views.
#pragma once

#include <sys/mman.h>

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/concepts.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/error.hpp>
#include <string>
#include <vector>

namespace latkit::detail {

/// Host memory that a device copies from and to at full speed.
#ifdef KOKKOS_HAS_SHARED_HOST_PINNED_SPACE
using PinnedSpace = Kokkos::SharedHostPinnedSpace;
#else
using PinnedSpace = Kokkos::HostSpace;
#endif

/// Most of the time to fill fresh memory goes into page faults, and huge pages need 512 times
/// fewer.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  std::size_t const lead = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
  if (bytes >= lead + huge_page) {
    madvise(static_cast<char*>(data) + lead, (bytes - lead) / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

/// An uninitialised View, so that its pages are first touched by the threads that fill it.
template <class View, std::integral... Extents>
View allocate(std::string const& label, Extents... extents) {
  auto const bytes = checked_product(
      {std::int64_t{sizeof(typename View::value_type)}, static_cast<std::int64_t>(extents)...});
  if (!bytes) fail(ErrorKind::memory, "", "\"", label, "\" would need more than 2^60 bytes");
  View view;
  try {
    view = View(Kokkos::view_alloc(Kokkos::WithoutInitializing, label),
                static_cast<std::size_t>(extents)...);
  } catch (std::exception const&) {
    fail(ErrorKind::memory, "", "cannot allocate ", *bytes, " bytes of ",
         View::memory_space::name(), " memory for \"", label, "\"");
  }
  if constexpr (std::is_same_v<typename View::memory_space, Kokkos::HostSpace>) {
    prefer_huge_pages(view.data(), static_cast<std::size_t>(*bytes));
  }
  return view;
}

/// Replaces a scratch View that has fewer than `size` elements.
template <ViewOfRank<1> View>
void reserve(View& view, std::string const& label, std::int64_t size) {
  if (static_cast<std::int64_t>(view.size()) >= size) return;
  view = View();
  view = allocate<View>(label, size);
}

template <class T, class Memory>
using Span = Kokkos::View<T*, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

/// A View whose elements are zero bytes, whatever their constructor does. Blocks.
template <class View, std::integral... Extents>
View allocate_zeroed(std::string const& label, Extents... extents) {
  auto view = allocate<View>(label, extents...);
  typename View::execution_space const exec;
  Kokkos::deep_copy(exec,
                    Span<unsigned char, typename View::memory_space>(
                        reinterpret_cast<unsigned char*>(view.data()),
                        view.span() * sizeof(typename View::value_type)),
                    0);
  exec.fence("latkit::Field: any instance may use the field next");
  return view;
}

/// Queues a copy between two memory spaces.
template <MemorySpace To, MemorySpace From, ExecutionSpace Exec, class T>
void copy_between(Exec const& exec, T* to, T const* from, std::int64_t count) {
  Kokkos::deep_copy(exec, Span<T, To>(to, count), Span<T const, From>(from, count));
}

/// A copy of `values` in the memory of `exec`. Blocks.
template <ExecutionSpace Exec, class T>
Kokkos::View<T*, typename Exec::memory_space> upload(Exec const& exec, std::string const& label,
                                                     std::vector<T> const& values) {
  using Memory = typename Exec::memory_space;
  auto view = allocate<Kokkos::View<T*, Memory>>(label, values.size());
  copy_between<Memory, Kokkos::HostSpace>(exec, view.data(), values.data(), std::ssize(values));
  exec.fence("latkit::upload: the host copy may go away");
  return view;
}

}  // namespace latkit::detail
