// The accessors of many fields, in a form that one kernel can take.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstring>
#include <latkit/core/detail/memory.hpp>
#include <latkit/lattice/accessor.hpp>
#include <vector>

namespace latkit::detail {

/// A few accessors travel in the kernel's arguments; more stay in device memory. They are copied as
/// bytes, as Kokkos copies functors, so the fields must outlive the kernels.
template <Accessor A>
struct AccessorTable {
  static constexpr std::size_t inline_count = sizeof(A) < 768 ? 768 / sizeof(A) : 1;

  alignas(A) unsigned char few[inline_count * sizeof(A)] = {};
  A const* many = nullptr;

  KOKKOS_FUNCTION A const& operator[](std::int64_t field) const {
    return many != nullptr ? many[field] : reinterpret_cast<A const*>(few)[field];
  }
};

/// The memory behind large AccessorTables. It uploads only when the fields have changed.
template <MemorySpace Memory>
class AccessorStore {
 public:
  /// `accessor_of(i)` gives accessor i, and is called once for each, in order. No kernel may still
  /// use a table of other fields from this store, unless it was queued on `exec`.
  template <Accessor A, ExecutionSpace Exec, class Get>
  AccessorTable<A> table(Exec const& exec, std::size_t count, Get const& accessor_of) {
    AccessorTable<A> result;
    if (count <= result.inline_count) {
      for (std::size_t i = 0; i < count; ++i) copy_out(result.few + i * sizeof(A), accessor_of(i));
      return result;
    }
    next_.resize(count * sizeof(A));
    for (std::size_t i = 0; i < count; ++i) copy_out(next_.data() + i * sizeof(A), accessor_of(i));
    if (next_ != uploaded_) {
      uploaded_.clear();
      reserve(device_, "latkit::plan::accessors", std::ssize(next_));
      copy_between<Memory, Kokkos::HostSpace>(exec, device_.data(), next_.data(),
                                              std::ssize(next_));
      exec.fence("latkit::plan: the host copy of the accessors may change");
      uploaded_ = next_;
    }
    result.many = reinterpret_cast<A const*>(device_.data());
    return result;
  }

 private:
  template <Accessor A>
  static void copy_out(unsigned char* to, A const& accessor) {
    std::memcpy(to, static_cast<void const*>(&accessor), sizeof(A));
  }

  Kokkos::View<unsigned char*, Memory> device_;
  std::vector<unsigned char> uploaded_;
  std::vector<unsigned char> next_;
};

}  // namespace latkit::detail
