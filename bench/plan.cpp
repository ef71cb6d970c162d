// Moving a field between rank layouts.
#include <common/formula.hpp>
#include <latkit/lattice/fingerprint.hpp>
#include <latkit/plan/redistribute.hpp>

#include "limits.hpp"

namespace latkit::bench {
namespace {

void measure_redistribute() {
  tools::FormulaSet const set{
      .dims = {16, 16, 32, 32, 12}, .block = {2, 2, 2, 2, 12}, .nbasis = 1, .nsingle = 1};
  int const ranks = tools::world_size();
  Lattice<5> const by_t(MPI_COMM_WORLD, set.dims,
                        {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {1, 1, 1, ranks, 1}});
  Lattice<5> const by_z(MPI_COMM_WORLD, set.dims,
                        {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {1, 1, ranks, 1, 1}});
  using Spinor = Field<Kokkos::complex<float>, 5>;
  Spinor const from("from", by_t, 12, Parity::odd);
  Spinor const copy("copy", by_t, 12, Parity::odd);
  Spinor const to("to", by_z, 12, Parity::odd);
  tools::apply_formula(tools::Action::fill, set, BlockGrid<5>(by_t, set.block), std::array{from});
  Timing const timing = race([&] { redistribute(Exec(), to, from); },
                             copy_limits(bytes_of(copy.view()), bytes_of(from.view())), 15);
  record({"redistribute", timing, "copy of the field", 48 * by_t.volume(),
          fingerprint(to) == fingerprint(from)});
}

Case const redistribute_case("redistribute", measure_redistribute);

}  // namespace
}  // namespace latkit::bench
