// What Kokkos's tool interface sees while some code runs.
#pragma once

#include <Kokkos_Core.hpp>
#include <common/session.hpp>
#include <functional>
#include <latkit/plan/detail/transport_choice.hpp>
#include <string>
#include <vector>

namespace latkit::test {

struct Events {
  std::vector<std::string> kernels;
  std::vector<std::string> allocations;
  std::int64_t copies = 0;
  std::int64_t live_bytes = 0;
  std::int64_t peak_bytes = 0;
};

/// The copies that so many exchanges between all ranks take: one each way, if messages are staged.
inline int staging_copies(int exchanges) {
  auto const transport = detail::resolve<Kokkos::DefaultExecutionSpace>(Transport::automatic);
  return transport == Transport::staged && tools::world_size() > 1 ? 2 * exchanges : 0;
}

inline Events observe(std::function<void()> const& code) {
  namespace hooks = Kokkos::Tools::Experimental;
  using Handle = Kokkos::Tools::SpaceHandle;
  static Events seen;
  // A CPU copies with a kernel of Kokkos's own, which counts as the copy alone.
  static bool copying = false;
  seen = {};
  auto const kernel = [](char const* name, std::uint32_t, std::uint64_t*) {
    if (!copying) seen.kernels.emplace_back(name);
  };
  auto const before = hooks::get_callbacks();
  hooks::set_begin_parallel_for_callback(kernel);
  hooks::set_begin_parallel_reduce_callback(kernel);
  hooks::set_allocate_data_callback([](Handle, char const* name, void const*, std::uint64_t bytes) {
    seen.allocations.emplace_back(name);
    seen.live_bytes += static_cast<std::int64_t>(bytes);
    seen.peak_bytes = std::max(seen.peak_bytes, seen.live_bytes);
  });
  hooks::set_deallocate_data_callback([](Handle, char const*, void const*, std::uint64_t bytes) {
    seen.live_bytes -= static_cast<std::int64_t>(bytes);
  });
  hooks::set_begin_deep_copy_callback(
      [](Handle, char const*, void const*, Handle, char const*, void const*, std::uint64_t) {
        ++seen.copies;
        copying = true;
      });
  hooks::set_end_deep_copy_callback([] { copying = false; });
  code();
  hooks::set_callbacks(before);
  return seen;
}

}  // namespace latkit::test
