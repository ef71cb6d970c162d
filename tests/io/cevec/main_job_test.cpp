// The main job: load a set that GPT wrote, and deflate from it.
#include "support/algebra.hpp"
#include "support/events.hpp"
#include "support/sets.hpp"

namespace latkit::test {
namespace {

void check_main_job(std::string const& path, Lattice<5> const& lattice) {
  // The reference is decoded on the host, and multiplied in plain double-precision loops.
  auto const reference = io::load_cevec(Kokkos::DefaultHostExecutionSpace(), path, lattice);
  auto const basis = plain_basis(reference.basis);
  auto const decoded = io::load_cevec(Exec(), path, lattice);
  Random random(1);
  auto const sources = random_vectors(random, 16, lattice, Parity::odd, 12);
  Dense const source = basis.project(sources.back());
  Dense sum(source.size());
  for (int j = 0; j < decoded.coarse.size(); ++j) {
    Dense const mode = dense_of(decoded.coarse[j]);
    sum = plus(sum, dot(mode, source) / reference.eigenvalues[j], mode);
  }
  auto const b = fields_of<Complex>(sources, lattice, Parity::odd);
  auto const check = [&](auto const& eigen) {
    auto const x = fields_of<Complex>(sources, lattice, Parity::odd);
    auto const kernels = observe([&] { deflate(Exec(), x, eigen, b); }).kernels;
    deflate(Exec(), x[0], eigen, b.back());
    for (auto const& result : {x.back(), x[0]})
      CHECK(relative_distance(dense_of(result), basis.promote(sum)) < 2e-6);
    bool const on_teams = !detail::CpuForms<Exec> && eigen.grid().local_blocks() > 0;
    CHECK(mentions(kernels, "latkit::blocks::inner_products") == on_teams);
    CHECK(mentions(kernels, "latkit::blocks::combine") == on_teams);
  };
  check(decoded);
  check(io::load_cevec(Exec(), path, lattice, {.buffer_bytes = 200'000, .keep_16bit = true}));
  check(io::load_cevec(Exec(), path, lattice, io::CevecLoadOptions<Kokkos::HostSpace>{}));
}

TEST_CASE("deflation from GPT's sets equals plain loops" * doctest::test_suite("main-job")) {
  std::string const root = fixture_folder("cevec");
  if (root.empty()) return;
  check_main_job(root + "/mixed", {MPI_COMM_WORLD, {4, 4, 4, 8, 2}, {.checkerboard = s_last}});
  check_main_job(root + "/odd_blocks", {MPI_COMM_WORLD, {6, 6, 4, 4, 3}, {.checkerboard = s_last}});
  check_main_job(root + "/nbasis_60", {MPI_COMM_WORLD, {2, 2, 4, 4, 2}, {.checkerboard = s_last}});
}

TEST_CASE("so does deflation from a set that is saved here" * doctest::test_suite("main-job-own")) {
  SavedSet const saved;
  check_main_job(saved.path, saved.lattice);
}

}  // namespace
}  // namespace latkit::test
