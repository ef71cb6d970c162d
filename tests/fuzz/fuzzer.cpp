// libFuzzer's entry points. LATKIT_FUZZ_TARGET picks the parser; without it, the targets are
// listed. The target's seeds are first written to the folder that is the last argument.
#include <common/session.hpp>
#include <cstdio>

#include "targets.hpp"

namespace {

latkit::fuzz::Target chosen_target;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" int LLVMFuzzerInitialize(int const* argc, char*** argv) {
  char const* const wanted = std::getenv("LATKIT_FUZZ_TARGET");
  for (auto const& target : latkit::fuzz::targets()) {
    if (wanted == nullptr) std::puts(target.name.c_str());
    if (wanted != nullptr && target.name == wanted) chosen_target = target;
  }
  if (wanted == nullptr) std::exit(0);
  if (chosen_target.run == nullptr) {
    std::fprintf(stderr, "there is no fuzz target '%s'\n", wanted);
    std::exit(2);
  }
  // Never ended, since libFuzzer leaves through `exit` while its own threads run.
  static auto const* const session [[maybe_unused]] = new latkit::tools::Session;
  int number = 0;
  for (std::string const& seed : chosen_target.seeds()) {
    std::ofstream(latkit::detail::concat((*argv)[*argc - 1], "/seed-", number++)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(char const* data, std::size_t size) {
  try {
    latkit::fuzz::accepts(chosen_target, {data, size});
  } catch (latkit::fuzz::Finding const& finding) {
    std::fprintf(stderr, "finding: %s\n", finding.what.c_str());
    std::abort();
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
