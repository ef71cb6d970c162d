// Sets that GPT and eigen-comp wrote.
#include <nlohmann/json.hpp>

#include "support/algebra.hpp"
#include "support/sets.hpp"
#include "support/sha256.hpp"

namespace latkit::test {
namespace {

template <int N>
Coord<N> coord_from(nlohmann::json const& list) {
  Coord<N> result;
  for (int axis = 0; axis < N; ++axis) result[axis] = list.at(axis);
  return result;
}

/// Checks the basis and the coarse vectors, assembled in global order, against their hashes.
void check_hashes(io::CevecSystem<> const& system, nlohmann::json const& hashes) {
  BlockGrid<5> const& grid = system.grid();
  auto const local_basis = on_host(system.basis.view());
  auto const local_coarse = on_host(system.coarse.view());
  std::int64_t const sites = grid.fine().volume() / 2;
  int const width = system.coarse.width();
  std::vector<std::uint64_t> basis(system.basis.size() * sites * 12);
  std::vector<std::uint64_t> coarse(system.coarse.size() * grid.coarse().volume() * width);
  auto const blocks = walk<5>(grid.coarse().local_box(), {}, Parity::all);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    auto const points = walk<5>({blocks[b] * grid.block(), grid.block()}, s_last, Parity::odd);
    for (int v = 0; v < system.basis.size(); ++v) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        std::memcpy(&basis[(v * sites + linear_index(points[i], grid.fine().extents()) / 2) * 12],
                    &local_basis(b, v, 12 * i), 96);
      }
    }
    for (int j = 0; j < system.coarse.size(); ++j) {
      std::int64_t const row =
          j * grid.coarse().volume() + linear_index(blocks[b], grid.coarse().extents());
      std::memcpy(&coarse[row * width], &local_coarse(j, b, 0), 8 * width);
    }
  }
  grid.fine().comm().all_reduce(std::span(basis), MPI_BOR);
  grid.fine().comm().all_reduce(std::span(coarse), MPI_BOR);
  on_root([&] {
    CHECK(sha256(std::as_bytes(std::span(basis))) == hashes.at("basis").get<std::string>());
    CHECK(sha256(std::as_bytes(std::span(coarse))) == hashes.at("coarse").get<std::string>());
    CHECK(sha256(std::as_bytes(std::span(system.eigenvalues))) ==
          hashes.at("evals").get<std::string>());
  });
}

/// `values` has all sites, and the figures count only every `step`-th.
void check_figures(Dense const& values, int components, int step, nlohmann::json const& figures) {
  double const norm2 = figures.at("norm2");
  CHECK(std::abs(dot(values, values).real() / norm2 - 1) < 1e-5);
  for (auto const& spot : figures.at("spots")) {
    Z value;
    for (int i = 0; i < step; ++i)
      value += values[(spot.at("site").get<int>() * step + i) * components +
                      spot.at("component").get<int>()];
    Z const expected(spot.at("value").at(0), spot.at("value").at(1));
    CHECK(std::abs(value - expected) <
          1e-5 * std::sqrt(norm2 * step / static_cast<double>(values.size())));
  }
}

void check_algebra_figures(io::CevecSystem<> const& system, FormulaSet const& set,
                           nlohmann::json const& facts, Transport transport) {
  Field<Complex, 5> const fine("fine", system.grid().fine(), 12, Parity::odd);
  for (auto const& figures : facts.at("promoted")) {
    reconstruct(Exec(), fine, system, figures.at("vector"), {.transport = transport});
    check_figures(dense_of(fine), 12, 2, figures);
  }
  int const seed = facts.at("projected").at("seed");
  assign(fine, [&](Coord<5> const& point, int c) {
    tools::FormulaRow const row(seed, 0, tools::Stream::fine, 0, linear_index(point, set.dims) / 2,
                                24);
    return Complex(row(2 * c), row(2 * c + 1));
  });
  Field<Complex, 5> const coarse("coarse", system.grid().coarse(), set.nbasis);
  project(Exec(), coarse, system.basis, fine, {.transport = transport});
  check_figures(dense_of(coarse), set.nbasis, 1, facts.at("projected"));
}

TEST_CASE("real sets load bit for bit, and the formula's are written byte for byte" *
          doctest::test_suite("fixtures")) {
  std::string const root = fixture_folder("cevec");
  if (root.empty()) return;
  for (char const* name :
       {"fp32_only", "mixed", "no_fp32", "files_2112", "files_36", "files_72", "odd_blocks",
        "split_s", "wide_range", "nbasis_60", "orthonormal", "eigen_comp", "zipped"}) {
    std::string const path = root + "/" + name;
    CAPTURE(path);
    auto const facts = nlohmann::json::parse(read_all(path + "/case.json"));
    FormulaSet const set{coord_from<5>(facts.at("dims")),
                         coord_from<5>(facts.at("block")),
                         coord_from<4>(facts.at("files")),
                         facts.at("nbasis"),
                         facts.at("nsingle"),
                         facts.at("neig"),
                         facts.at("seed"),
                         facts.at("spread")};
    for (Transport const transport : {Transport::automatic, Transport::staged}) {
      auto const loaded = io::load_cevec(Exec(), path, lattice_for(set), {.transport = transport});
      CHECK(loaded.report.verified == Verified::crc);
      check_hashes(loaded, facts.at("sha256"));
      if (facts.contains("promoted")) check_algebra_figures(loaded, set, facts, transport);
    }
    bool const orthonormal = facts.at("input") != "formula";
    CHECK(io::verify_cevec(Exec(), MPI_COMM_WORLD, path, {.deep = true}).ok() == orthonormal);
    if (orthonormal || path.ends_with("zipped")) continue;
    tools::Scratch const scratch;
    save_formula(scratch / "set", set, gpt_options(set));
    auto theirs = snapshot(path);
    theirs.erase("case.json");
    CHECK(snapshot(scratch / "set") == theirs);
  }
}

}  // namespace
}  // namespace latkit::test
