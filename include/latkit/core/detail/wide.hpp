// Neighbouring numbers that a GPU loads or stores with one instruction.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <cstdint>

namespace latkit::detail {

/// It may stand for any memory that holds such numbers and is aligned like it.
template <class T, int N, std::size_t Alignment = N * sizeof(T)>
struct alignas(Alignment) [[gnu::may_alias]] Wide {
  T at[N];
};

template <int N, class T>
KOKKOS_FORCEINLINE_FUNCTION Wide<T, N> load_wide(T const* from) {
  return *reinterpret_cast<Wide<T, N> const*>(from);
}

template <class T, int N>
KOKKOS_FORCEINLINE_FUNCTION void store_wide(T* to, Wide<T, N> const& values) {
  *reinterpret_cast<Wide<T, N>*>(to) = values;
}

KOKKOS_FORCEINLINE_FUNCTION bool is_aligned(void const* address, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

}  // namespace latkit::detail
