// Debian's unpacked Kokkos may need a newer C runtime than the plug-in's host has. The plug-in
// would call it only to mark the codec's phases and for a failed assertion, so these take its
// place.
#include <Kokkos_Abort.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>

void Kokkos::Tools::pushRegion(std::string const& /*name*/) {}
void Kokkos::Tools::popRegion() {}

void Kokkos::Impl::host_abort(char const* const message) {
  static_cast<void>(std::fputs(message, stderr));
  std::abort();
}
