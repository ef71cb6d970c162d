// Concepts over Kokkos's types.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace latkit {

/// A Kokkos execution space.
template <class T>
concept ExecutionSpace = Kokkos::is_execution_space<T>::value;

/// A Kokkos memory space.
template <class T>
concept MemorySpace = Kokkos::is_memory_space<T>::value;

/// Either kind of space; both name a `memory_space`.
template <class T>
concept Space = ExecutionSpace<T> || MemorySpace<T>;

/// A Kokkos::View with `Rank` indices.
template <class T, unsigned Rank>
concept ViewOfRank = Kokkos::is_view<T>::value && (T::rank() == Rank);

/// Kernels on `Exec` can read and write `Memory`.
template <class Exec, class Memory>
concept Reaches = static_cast<bool>(Kokkos::SpaceAccessibility<Exec, Memory>::accessible);

/// An execution space whose kernels run on the CPU.
template <class Exec>
concept HostExecutionSpace = ExecutionSpace<Exec> && Reaches<Exec, Kokkos::HostSpace>;

/// The memory of the default execution space.
using DefaultMemorySpace = Kokkos::DefaultExecutionSpace::memory_space;

namespace detail {

template <class Exec>
using Range = Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::int64_t>>;

/// `exec` where it reaches `Memory`; otherwise the default instance of that memory's own space.
template <MemorySpace Memory, ExecutionSpace Exec>
auto space_reaching(Exec const& exec) {
  if constexpr (Reaches<Exec, Memory>) {
    return exec;
  } else {
    return typename Memory::execution_space();
  }
}

}  // namespace detail
}  // namespace latkit
