// Built with several sets of compiler flags: each must write the golden streams, and decode them to
// the hashes that they carry.
#include <cstdio>

#include "../support/golden_bricks.hpp"

namespace {

/// Throws for another hash. Several streams share their values, so it leaves those alone.
std::string decode(std::vector<std::byte> const& stream) {
  auto const info = latkit::codec::read_brick_info(stream);
  std::vector<std::byte> bytes(info.raw_bytes);
  latkit::codec::BrickBuffer<> const values{bytes.data(),    info.extents,    info.value_bytes,
                                            info.components, info.is_complex, info.number_kind};
  latkit::codec::decompress_bricks(Kokkos::DefaultHostExecutionSpace(), values, stream);
  return info.transform;
}

}  // namespace

int main() {
  Kokkos::ScopeGuard const guard;
  Kokkos::DefaultHostExecutionSpace const host;
  int failures = 0;
  latkit::test::for_each_golden_stream([&](char const* name, auto const& values,
                                           auto const& options) {
    auto const golden = latkit::test::golden_bytes(name);
    bool const same = latkit::codec::compress_bricks(host, values, options) == golden;
    auto const old = latkit::test::golden_of_first_version(name);
    if (!old.empty()) decode(old);
    std::printf("%s, %s: %s\n", name, decode(golden).c_str(), same ? "ok" : "ENCODED DIFFERENTLY");
    failures += same ? 0 : 1;
  });
  return failures;
}
