// Runs doctest on every rank. The run fails if any rank does, and exits with 77 if it was skipped.
#define DOCTEST_CONFIG_IMPLEMENT
#include <common/session.hpp>

#include "support/checks.hpp"

namespace {

struct CaseCounter : doctest::ConsoleReporter {
  static inline int cases = 0;

  using ConsoleReporter::ConsoleReporter;
  void test_case_start(doctest::TestCaseData const& test) override {
    ++cases;
    ConsoleReporter::test_case_start(test);
  }
};

DOCTEST_REGISTER_REPORTER("counting", 1, CaseCounter);

}  // namespace

int main(int argc, char** argv) {
  latkit::tools::Session const session;
  doctest::Context context(argc, argv);
  context.setOption("minimal", latkit::tools::world_rank() != 0);
  context.setOption("reporters", "counting");
  int failed = context.run();
  if (CaseCounter::cases == 0) failed = 1;  // a misspelt suite would otherwise pass
  MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  if (failed != 0) return 1;
  return latkit::test::skipped() ? 77 : 0;
}
