// What the GENE example's right-hand side asks of a device. The example checks its own physics.
#include "../../examples/04_gene/right_hand_side.hpp"
#include "support/checks.hpp"
#include "support/events.hpp"

namespace latkit::test {
namespace {

TEST_SUITE("fourier") {
  TEST_CASE("a gyrokinetic right-hand side takes at most 25 launches, and allocates nothing" *
            doctest::skip(!has_fourier_library<>)) {
    // Wide enough in x for banded matrices, as the full size has.
    gene::RightHandSide rhs(Exec(), gene::Model({.extents = {32, 2, 4, 4, 2, 2}}), MPI_COMM_WORLD);
    gene::Distribution const f("f", rhs.lattice, 1);
    rhs.chain.set_blocks(1);
    rhs(f);
    Events const events = observe([&] { rhs(f); });
    std::string names;
    for (std::string const& name : events.kernels) names += name + "\n";
    INFO(names << events.copies << " copies");
    CHECK(std::ssize(events.kernels) >= 10);
    CHECK(std::ssize(events.kernels) + events.copies - staging_copies(1) <= 25);
    CHECK(events.allocations.empty());
  }
}

}  // namespace
}  // namespace latkit::test
