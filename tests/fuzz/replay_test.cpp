// The fuzz targets without libFuzzer: their seeds, and seeded changes of them.
#include "support/checks.hpp"
#include "targets.hpp"

namespace latkit::test {

namespace {

bool survives(fuzz::Target const& target, std::string const& input) {
  try {
    return fuzz::accepts(target, input);
  } catch (fuzz::Finding const& finding) {
    FAIL_CHECK(finding.what);
    return false;
  }
}

}  // namespace

TEST_SUITE_BEGIN("fuzz");

TEST_CASE("each parser accepts its seeds, and meets changed ones with a result or an Error") {
  Random random(7);
  for (fuzz::Target const& target : fuzz::targets()) {
    INFO(target.name);
    int refused = 0;
    for (std::string const& seed : target.seeds()) {
      CHECK(survives(target, seed));
      for (int round = 0; round < 200; ++round) {
        std::string input = seed;
        std::size_t const at = random.bits() % input.size();
        if (round % 3 == 0) input[at] = static_cast<char>(random.bits());
        if (round % 3 == 1) input.erase(at, random.between(1, 9));
        if (round % 3 == 2) input.insert(at, seed.substr(random.bits() % seed.size(), 12));
        refused += survives(target, input) ? 0 : 1;
      }
    }
    // A damaged index is ignored.
    if (target.name != "indexes") CHECK(refused > 0);
  }
}

TEST_SUITE_END();

}  // namespace latkit::test
