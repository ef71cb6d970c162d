// Built with several sets of compiler flags: each must write the golden streams, and decode them to
// the hashes that they carry.
#include <cstdio>

#include "../support/golden_bricks.hpp"

int main() {
  Kokkos::ScopeGuard const guard;
  Kokkos::DefaultHostExecutionSpace const host;
  int failures = 0;
  latkit::test::for_each_golden_stream(
      [&](char const* name, auto const& values, auto const& options) {
        auto const golden = latkit::test::golden_bytes(name);
        bool const same = latkit::codec::compress_bricks(host, values, options) == golden;
        auto const report =
            latkit::codec::decompress_bricks(host, values, golden);  // throws for another hash
        auto const old = latkit::test::golden_of_first_version(name);
        if (!old.empty()) latkit::codec::decompress_bricks(host, values, old);
        std::printf("%s, %s: %s\n", name, report.info.transform.c_str(),
                    same ? "ok" : "ENCODED DIFFERENTLY");
        failures += same ? 0 : 1;
      });
  return failures;
}
