// Debian's unpacked Kokkos may need a newer C runtime than the plug-in's host has. The plug-in
// would call it only to mark the codec's phases for Kokkos's tools, so these take its place.
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <string>

void Kokkos::Tools::pushRegion(std::string const& /*name*/) {}
void Kokkos::Tools::popRegion() {}
