// Running a CPU's form of a kernel once on each thread, with memory of that thread's own.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/memory.hpp>
#include <string>

namespace latkit::detail {

template <class Real>
class ThreadBuffers {
 public:
  /// Calls `work.run(thread, threads, buffer)`, where `buffer` has `size` numbers. Blocks.
  template <HostExecutionSpace Exec, class Work>
  void run(std::string const& label, Exec const& exec, std::int64_t size, Work const& work) {
    // Threads share no page, so that one's prefetcher does not take another's cache lines.
    constexpr std::int64_t page = 4096 / sizeof(Real);
    std::int64_t const stride = (divide_up(size, page) + 1) * page;
    int const threads = exec.concurrency();
    reserve(numbers_, "latkit::matrices::thread_buffers", threads * stride);
    Real* const numbers = numbers_.data();
    Kokkos::parallel_for(label, Range<Exec>(exec, 0, threads), [&](std::int64_t thread) {
      work.run(static_cast<int>(thread), threads, numbers + thread * stride);
    });
    exec.fence("latkit::matrices: the kernel refers to its caller's variables");
  }

 private:
  Kokkos::View<Real*, Kokkos::HostSpace> numbers_;
};

}  // namespace latkit::detail
