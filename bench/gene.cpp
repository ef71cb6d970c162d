// GENE's stencils at the size that one of its ranks holds, alone and as a chain.
#include <latkit/stencil/chain.hpp>
#include <latkit/stencil/for_each_site.hpp>
#include <latkit/stencil/stencil.hpp>

#include "limits.hpp"

namespace latkit::bench {
namespace gene_problem {

using Number = Kokkos::complex<double>;
using Point = Coord<6>;
using Distribution = Field<Number, 6>;
using Values = Site<Number, 6>;

/// 5.9 million points, or 47 million on a GPU.
constexpr Point extents{120, 24, on_gpu ? 32 : 4, 32, 8, 2};
constexpr std::array<Point, 13> diamond{{{0, 0, 0, -2},
                                         {0, 0, -1, -1},
                                         {0, 0, 0, -1},
                                         {0, 0, 1, -1},
                                         {0, 0, -2, 0},
                                         {0, 0, -1, 0},
                                         {0, 0, 0, 0},
                                         {0, 0, 1, 0},
                                         {0, 0, 2, 0},
                                         {0, 0, -1, 1},
                                         {0, 0, 0, 1},
                                         {0, 0, 1, 1},
                                         {0, 0, 0, 2}}};

/// Small integers, so that every sum is exact.
KOKKOS_INLINE_FUNCTION double formula(Point const& at, int salt) {
  auto bits = static_cast<std::uint32_t>(salt);
  for (int axis = 0; axis < 6; ++axis) bits = (bits + at[axis]) * 2654435761U;
  return static_cast<double>(bits >> 28) - 8;
}

/// The fields, with the ghosts of `f` filled by the formula too.
struct Problem {
  Lattice<6> lattice{MPI_COMM_WORLD, extents, {.ranks = {1, 1, 0, 0, 0, 0}}};
  Distribution f;
  Distribution r{"r", lattice, 1};
  Field<double, 5> c{"c", lattice.sub_lattice<5>({0, 2, 3, 4, 5}), 13};
  Stencil<double, 6, 13> zv{diamond, c, {0, 2, 3, 4, 5}};

  explicit Problem(int x_ghosts) : f("f", lattice, 1, Parity::all, {x_ghosts, 0, 2, 2, 0, 0}) {}
};

void fill(Problem const& problem) {
  auto const f = problem.f.view();
  auto const f_rows = problem.f.rows();
  Kokkos::parallel_for(
      "bench::fill", f.extent(0), KOKKOS_LAMBDA(std::int64_t row) {
        f(row, 0) = Number(formula(f_rows.point(row), 20), formula(f_rows.point(row), 21));
      });
  auto const c = problem.c.view();
  auto const c_rows = problem.c.rows();
  Kokkos::parallel_for(
      "bench::fill", c.extent(0), KOKKOS_LAMBDA(std::int64_t row) {
        auto const at = c_rows.point(row);
        for (int s = 0; s < 13; ++s) c(row, s) = formula({at[0], 0, at[1], at[2], at[3], at[4]}, s);
      });
}

/// The loops that one would write first, on Views. `whole_chain` adds the chain's other terms.
void add_by_plain_loop(Problem const& problem, Distribution const& result, bool whole_chain) {
  auto const f = problem.f.view();
  auto const c = problem.c.view();
  auto const r = result.view();
  Box<6> const box = problem.lattice.local_box();
  Box<6> const padded = problem.f.rows().box();
  std::int64_t const z = padded.extents[0] * padded.extents[1];
  Kokkos::Array<std::int64_t, 13> distance{};
  for (std::size_t s = 0; s < 13; ++s)
    distance[s] = (diamond[s][2] + diamond[s][3] * padded.extents[2]) * z;
  int const nx = box.extents[0];
  int const ny = box.extents[1];
  Kokkos::parallel_for(
      "bench::plain", box.volume() / nx, KOKKOS_LAMBDA(std::int64_t row) {
        std::int64_t const first = padded.index(box.point(row * nx));
        for (int i = 0; i < nx; ++i) {
          std::int64_t const at = first + i;
          Number sum = r(row * nx + i, 0);
          for (int s = 0; s < 13; ++s) sum += c(row / ny * nx + i, s) * f(at + distance[s], 0);
          if (whole_chain) {
            sum += -f(at - 2 * z, 0) + 4.0 * f(at - z, 0) - 6.0 * f(at, 0) + 4.0 * f(at + z, 0) -
                   f(at + 2 * z, 0);
            sum += 0.5 * (f(at - 2, 0) - 8.0 * f(at - 1, 0) + 8.0 * f(at + 1, 0) - f(at + 2, 0));
            sum += 0.25 * Number(0, static_cast<double>(row % ny)) * f(at, 0);
          }
          r(row * nx + i, 0) = sum;
        }
      });
}

/// Whether `step` gives from zero what the plain loop gives.
bool verify(Problem const& problem, Step const& step, bool whole_chain) {
  Distribution const expected("expected", problem.lattice, 1);
  add_by_plain_loop(problem, expected, whole_chain);
  Kokkos::deep_copy(problem.r.view(), Number());
  step();
  auto const a = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), expected.view());
  auto const b = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), problem.r.view());
  return std::equal(a.data(), a.data() + a.size(), b.data());
}

void measure_stencil() {
  Problem const problem(0);
  fill(problem);
  // f without the ghosts that no point reaches, c, and r twice.
  Point const n = problem.lattice.local_box().extents;
  std::int64_t const planes = n[2] * n[3] + 4 * (n[2] + n[3]) + 4;
  std::int64_t const bytes =
      16 * planes * n[0] * n[1] * n[4] * n[5] + 8 * problem.c.view().size() + 32 * volume(n);
  auto const limits = traffic_limits(bytes);
  std::int64_t const total = problem.lattice.comm().all_reduce(bytes, MPI_SUM);
  std::string const limit = "its compulsory traffic at the copy rate";

  auto const apply = [&](LaunchShape const& launch) {
    problem.zv.apply(Exec(), problem.r, problem.f,
                     {.update = Update::accumulate, .launch = launch});
  };
  Step const step = tuned(apply, LaunchKind::stencil);
  record({"gene-stencil", race(step, limits, 30), limit, total, verify(problem, step, false)});
  Step const plain = [&] { add_by_plain_loop(problem, problem.r, false); };
  record({"gene-stencil/over-plain-loop", race(step, {plain}, 5), "a plain loop", total,
          verify(problem, step, false)});
}

struct Combine {
  KOKKOS_FUNCTION void operator()(Values r, Values d) const { r[0] += 0.5 * d[0] + 0.25 * d[1]; }
};

void fill_wave_numbers(Field<Number, 1> const& iky) {
  auto const values = iky.view();
  Kokkos::parallel_for(
      "bench::fill", values.extent(0), KOKKOS_LAMBDA(int j) { values(j, 0) = Number(0, j); });
}

/// Every different blocking is timed. The winner of so many has had luck, so it then meets the
/// tuner's choice afresh.
Timing against_exhaustive_search(Chain<6>& chosen, Chain<6>& other, Box<6> const& box) {
  std::int64_t const slice = box.extents[0] * box.extents[1];
  std::map<std::int64_t, double> times;
  for (std::int64_t slices = 1; slices <= box.volume() / slice; ++slices) {
    times[detail::Tiling<6>(box, slices * slice).max_volume() / slice] = 1e9;
  }
  for (int round = 0; round < 5; ++round) {
    for (auto& [slices, seconds] : times) {
      other.set_block_slices(slices);
      other.allocate();
      seconds = std::min(seconds, time_once([&] { other.run(); }));
    }
  }
  std::int64_t best =
      std::min_element(times.begin(), times.end(), [](auto const& a, auto const& b) {
        return a.second < b.second;
      })->first;
  MPI_Bcast(&best, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
  other.set_block_slices(best);
  return race([&] { chosen.run(); }, {[&] { other.run(); }}, 30);
}

void measure_chain() {
  Problem const problem(2);
  fill(problem);
  Field<Number, 1> const iky("iky", problem.lattice.sub_lattice<1>({1}), 1);
  fill_wave_numbers(iky);
  Stencil<double, 6> const hyperdiffusion(offsets_along<6>(2, {-2, -1, 0, 1, 2}),
                                          {-1, 4, -6, 4, -1});
  Stencil<double, 6> const dx(offsets_along<6>(0, {-2, -1, 1, 2}), {1, -8, 8, -1});
  Stencil const dy(offsets_along<6>(1, {0}), iky, {1});
  auto const make_chain = [&] {
    using Block = ChainBlock<6>;
    Chain chain(Exec(), problem.lattice, 2);
    auto const d = chain.scratch<Number>("derivatives", 2);
    chain.add("z and v", [&](Exec const& exec, Block const& block) {
      problem.zv.apply(exec, block[problem.r], problem.f);
    });
    chain.add("hyperdiffusion", [&](Exec const& exec, Block const& block) {
      hyperdiffusion.apply(exec, block[problem.r], problem.f, {.update = Update::accumulate});
    });
    chain.add("x", [&, d](Exec const& exec, Block const& block) {
      dx.apply(exec, block[d].component(0), problem.f);
    });
    chain.add("y", [&, d](Exec const& exec, Block const& block) {
      dy.apply(exec, block[d].component(1), problem.f);
    });
    chain.add("combine", [&, d](Exec const& exec, Block const& block) {
      for_each_site(exec, Combine(), block[problem.r], block[d]);
    });
    return chain;
  };
  Chain<6> chosen = make_chain();
  Chain<6> other = make_chain();
  Tuner tuner(Exec(), MPI_COMM_WORLD);
  detail::Stopwatch const clock;
  chosen.tune(tuner, "bench", {problem.r});
  double const tuning_seconds = clock.seconds();

  other.set_blocks(1);
  Step const step = [&] { chosen.run(); };
  Step const in_turn = [&] { other.run(); };
  std::int64_t const bytes = 16 * problem.lattice.volume();
  bool const verified = verify(problem, step, true) && verify(problem, in_turn, true);
  record({"gene-chain",
          race(step, {in_turn}, 15),
          "the same stages, one after another",
          bytes,
          verified,
          {{"block_slices", chosen.block_slices()}, {"tuning_seconds", tuning_seconds}}});
  Box<6> const first_box = problem.lattice.decomposition().box(0);
  Timing const timing = against_exhaustive_search(chosen, other, first_box);
  record({"gene-chain/tuner",
          timing,
          "the best blocking of an exhaustive search",
          bytes,
          verify(problem, in_turn, true),
          {{"best_block_slices", other.block_slices()}}});
}

}  // namespace gene_problem

namespace {

Case const gene_stencil_case("gene-stencil", gene_problem::measure_stencil);
Case const gene_chain_case("gene-chain", gene_problem::measure_chain);

}  // namespace
}  // namespace latkit::bench
