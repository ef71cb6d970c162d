// Stencils and sums against plain loops over global coordinates. All values are small integers, so
// results are exact.
#include <climits>
#include <latkit/lattice/fingerprint.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/stencil/for_each_site.hpp>
#include <latkit/stencil/stencil.hpp>
#include <latkit/stencil/tune_launch.hpp>
#include <latkit/stencil/weighted_sum.hpp>
#include <set>

#include "support/events.hpp"
#include "support/stencils.hpp"

namespace latkit::test {
namespace {

/// What a test asks for; the rest of a case is random.
struct LinearCase {
  unsigned seed;
  int terms;
  bool halved = false;
};

template <int N>
std::vector<Coord<N>> random_offsets(Random& random, int count, Coord<N> const& reach,
                                     Coord<N> const& board, int flip) {
  std::vector<Coord<N>> offsets;
  while (std::ssize(offsets) < count) {
    Coord<N> offset;
    int sum = 0;
    for (int axis = 0; axis < N; ++axis) {
      offset[axis] = random.between(-reach[axis], reach[axis]);
      sum += offset[axis] * board[axis];
    }
    if (flip < 0 || (sum & 1) == flip) offsets.push_back(offset);
  }
  return offsets;
}

/// The coefficients are constant, or a field of all axes, or one that lacks a random axis.
template <class T, class Weight, int N, std::size_t Points = std::dynamic_extent,
          class Layout = SiteMajor>
void check_linear_case(LinearCase const& wanted) {
  INFO("seed " << wanted.seed);
  Random random(wanted.seed);
  Coord<N> extents;
  Coord<N> reach;
  Coord<N> ghosts;
  Coord<N> board;
  for (int axis = 0; axis < N; ++axis) {
    extents[axis] = random.between(1, axis == 0 ? 44 : N > 3 ? 3 : 7);
    reach[axis] = random.between(0, N > 3 ? 1 : 2);
    if (wanted.halved && (axis == N - 1 || random.between(0, 2) > 0)) {
      board[axis] = reach[axis] = 1;
      extents[axis] += extents[axis] % 2;
    }
    ghosts[axis] = reach[axis] + random.between(0, 3) / 3;
  }
  auto options = random_boxes(random, extents, board);
  for (int axis = 0; axis < N; ++axis) options.periodic[axis] = random.between(0, 2) > 0;
  Lattice<N> const lattice(MPI_COMM_WORLD, extents, options);
  auto const to = wanted.halved ? static_cast<Parity>(random.between(0, 1)) : Parity::all;
  auto const from = wanted.halved ? static_cast<Parity>(random.between(0, 2)) : Parity::all;
  auto const offsets =
      random_offsets(random, wanted.terms, reach, board, from == Parity::all ? -1 : from != to);
  int const components = random.between(0, 1) * random.between(0, 4) + 1;
  Field<T, N, Exec, Layout> const in("in", lattice, components, from, ghosts);
  Field<T, N, Exec, Layout> const out("out", lattice, components, to,
                                      random.between(0, 1) != 0 ? ghosts : Coord<N>{});
  assign(in, [](Coord<N> const& point, int c) { return noise<T>(point, c, 1); });
  assign(out, [](Coord<N> const& point, int c) { return noise<T>(point, c, 2); });

  int const form = random.between(0, N > 1 ? 3 : 1);
  int const lacking = random.between(0, N - 1) * random.between(0, 1) % N;
  Coord<N> has = Coord<N>::filled(form > 0);
  auto const weight = [&](Coord<N> const& point, int term) {
    return noise<Weight>(point * has, term, 3);
  };
  auto const make = [&]() -> Stencil<Weight, N, Points> {
    if (form == 1) {
      Field<Weight, N, Exec, Layout> const field("weights", lattice, wanted.terms, to);
      assign(field, weight);
      return {offsets, field};
    }
    if constexpr (N > 1) {
      if (form > 1) {
        int const dropped = form == 2 ? 1 : lacking;
        has[dropped] = 0;
        Coord<N - 1> kept;
        for (int i = 0; i < N - 1; ++i) kept[i] = i < dropped ? i : i + 1;
        Field<Weight, N - 1, Exec, Layout> const field("weights", lattice.sub_lattice(kept),
                                                       wanted.terms);
        assign(field, [&](Coord<N - 1> const& point, int term) {
          return weight(embedded<N>(point, kept), term);
        });
        return {offsets, field, kept};
      }
    }
    std::vector<Weight> constants(wanted.terms);
    for (int term = 0; term < wanted.terms; ++term) constants[term] = weight({}, term);
    return {offsets, constants};
  };
  auto const stencil = make();

  StencilOptions how{
      .update = static_cast<Update>(random.between(0, 1)),
      .tile_bytes = std::int64_t{1} << random.between(0, 13),
      .launch = {64 * static_cast<int>(wanted.seed % 5), 4 * static_cast<int>(wanted.seed % 3)}};
  HaloPlan<Exec> const halo(Exec(), in, {.corners = stencil.needs_corners()});
  auto pending = halo.begin(Exec(), in);
  if (random.between(0, 1) != 0) {
    how.part = Part::interior;
    stencil.apply(Exec(), out, in, how);
    how.part = Part::boundary;
  }
  pending.wait();
  stencil.apply(Exec(), out, in, how);

  CHECK(count_differences(out, [&](Coord<N> const& point, int c) {
          T sum = how.update == Update::accumulate ? noise<T>(point, c, 2) : T(0);
          for (int term = 0; term < wanted.terms; ++term) {
            sum += weight(point, term) * noise_beyond<T>(lattice, point + offsets[term], c, 1);
          }
          return sum;
        }) == 0);
}

/// Not linear, and with a coefficient and a second output.
struct HoppingFunctor {
  KOKKOS_FUNCTION void operator()(Site<double, 3> out, Neighbours<double, 3> in,
                                  Neighbours<double, 3> link, Site<double, 3> mark) const {
    for (int c = 0; c < 2; ++c) {
      out[c] = in({1, 0, 0}, c) * in({0, -2, 1}, 1 - c);
      for (int axis = 0; axis < 3; ++axis) {
        out[c] += link.along(axis, -1)[0] * in.along(axis, -1)[c] + link[0];
      }
    }
    mark[0] += 1 + out.point()[1];
  }
};

struct CopyFunctor {
  KOKKOS_FUNCTION void operator()(Site<double, 3> out, Neighbours<double, 3> in) const {
    out[0] = in[0];
  }
};

}  // namespace

TEST_SUITE("stencil") {
  TEST_CASE("linear stencils equal a plain loop") {
    for (unsigned seed = 0; seed < 16; ++seed) {
      int const terms = static_cast<int>(seed % 8 == 7 ? 70 : 1 + seed % 8);
      check_linear_case<double, double, 1>({seed, terms, seed % 4 == 3});
      check_linear_case<double, double, 3>({100 + seed, terms, seed % 2 == 1});
      check_linear_case<Complex, Complex, 2, std::dynamic_extent, ComponentMajor>(
          {300 + seed, terms, seed % 4 == 3});
      check_linear_case<Wide, double, 6, 5>({400 + seed, 5, seed % 4 == 3});
    }
  }

  TEST_CASE("no bit depends on tiles, ranks, layouts or the kernel") {
    constexpr auto offsets = offsets_along<3>(2, {-2, -1, 0, 1, 2});
    static_assert(reach_of(offsets) == Coord<3>{0, 0, 2} && !needs_corners(offsets));
    Stencil const stencil(offsets, {0.1, -1 / 3.0, 0.7, 1e-3, 1 / 7.0});
    static_assert(std::is_same_v<decltype(stencil), Stencil<double, 3, 5> const>);
    std::set<std::uint64_t> results;
    for (int axis = 0; axis < 3; ++axis) {
      Coord<3> ranks = Coord<3>::filled(1);
      ranks[axis] = world_size();
      Lattice<3> const lattice(MPI_COMM_WORLD, {151, 6, 5}, {.ranks = ranks});
      Field<Wide, 3> const in("in", lattice, 1, Parity::all, stencil.reach());
      assign(in, [](Coord<3> const& point, int) { return noise<Wide>(point, 0, 1) / 3.0; });
      exchange_halo(Exec(), in);
      Field<Wide, 3> const out("out", lattice, 1);
      for (std::int64_t const tile : {1, 4096, 1 << 20}) {
        stencil.apply(Exec(), out, in, {.tile_bytes = tile});
        results.insert(fingerprint(out));
      }
      // Every other element: rows that are not contiguous take the kernel of GPUs.
      Field<Wide, 3, Exec, SiteMajor> const pairs("pairs", lattice, 2);
      stencil.apply(Exec(), window(pairs).component(1), in);
      Kokkos::deep_copy(Kokkos::subview(out.view(), Kokkos::ALL, 0),
                        Kokkos::subview(pairs.view(), Kokkos::ALL, 1));
      results.insert(fingerprint(out));
    }
    CHECK(results.size() == 1);
  }

  TEST_CASE("coefficients may lie in the caller's own array, in GENE's order") {
    Lattice<3> const lattice(MPI_COMM_WORLD, {21, 5, 6}, {.ranks = {1, 1, 0}});
    Box<3> const box = lattice.local_box();
    Kokkos::View<double***, Kokkos::LayoutLeft> const table("c(i, s, k)", 21, 5, box.extents[2]);
    auto const host = Kokkos::create_mirror_view(table);
    for (auto const& at : walk<3>({{}, {21, 5, box.extents[2]}}, {}, Parity::all)) {
      host(at[0], at[1], at[2]) = noise<double, 3>({at[0], 0, at[2] + box.origin[2]}, at[1], 3);
    }
    Kokkos::deep_copy(table, host);
    auto const offsets = offsets_along<3>(2, {-2, -1, 0, 1, 2});
    Window<double, 2> const own(lattice.sub_lattice<2>({0, 2}), table.data(), {1, 21 * 5}, 5, 21);
    Stencil const stencil(offsets, own, {0, 2});
    Field<Wide, 3> const in("in", lattice, 1, Parity::all, {0, 0, 2});
    Field<Wide, 3> const out("out", lattice, 1);
    assign(in, [](Coord<3> const& point, int) { return noise<Wide>(point, 0, 1); });
    exchange_halo(Exec(), in);
    auto const seen = observe([&] { stencil.apply(Exec(), out, in); });
    CHECK(seen.allocations.empty());
    CHECK(seen.copies == 0);
    CHECK(seen.kernels.size() == 1);
    CHECK(count_differences(out, [&](Coord<3> const& point, int) {
            Wide sum;
            for (int s = 0; s < 5; ++s) {
              sum += noise<double, 3>({point[0], 0, point[2]}, s, 3) *
                     noise_beyond<Wide>(lattice, point + offsets[s], 0, 1);
            }
            return sum;
          }) == 0);
  }

  TEST_CASE("a functor sees its neighbours, on any parity") {
    for (unsigned seed = 0; seed < 24; ++seed) {
      INFO("seed " << seed);
      Random random(seed);
      Coord<3> extents{2 * random.between(1, 5), 2 * random.between(1, 3),
                       2 * random.between(1, 3)};
      if (seed == 0) extents = {2, 1 << 12, 2};
      if (seed == 1) extents = {2060, 2, 2};
      Lattice<3> const lattice(MPI_COMM_WORLD, extents, random_boxes(random, extents, {1, 1, 1}));
      auto const to = static_cast<Parity>(seed % 3);
      auto const from = to == Parity::all ? to : static_cast<Parity>(1 - seed % 3);
      Field<double, 3> const in("in", lattice, 2, from, {1, 2, 1});
      Field<double, 2> const link("link", lattice.sub_lattice<2>({2, 0}), 1, Parity::all, {1, 1});
      Field<double, 3> const out("out", lattice, 2, to);
      Field<double, 3> const mark("mark", lattice, 1, to);
      assign(in, [](Coord<3> const& point, int c) { return noise<double>(point, c, 1); });
      assign(link,
             [](Coord<2> const& at, int) { return noise<double, 3>({at[1], 0, at[0]}, 0, 2); });
      exchange_halo(Exec(), link);
      auto const apply = [&](Part part) {
        for_each_site(Exec(), part, HoppingFunctor(), out, around(in, {1, 2, 1}),
                      around(broadcast<3>(link, {2, 0}), {1, 1, 1}), mark);
      };
      apply(Part::interior);
      exchange_halo(Exec(), in);
      apply(Part::boundary);
      CHECK(count_differences(out, [&](Coord<3> const& point, int c) {
              auto const value = [&](Coord<3> const& offset, int component) {
                return noise_beyond<double>(lattice, point + offset, component, 1);
              };
              auto const weight = [&](Coord<3> const& offset) {
                return noise_beyond<double>(lattice, (point + offset) * Coord<3>{1, 0, 1}, 0, 2);
              };
              double sum = value({1, 0, 0}, c) * value({0, -2, 1}, 1 - c);
              for (Coord<3> const back : {Coord<3>{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}) {
                sum += weight(back) * value(back, c) + weight({});
              }
              return sum;
            }) == 0);
      CHECK(count_differences(mark, [](Coord<3> const& point, int) { return 1 + point[1]; }) == 0);
    }
  }

  TEST_CASE("a stencil that does not fit fails alike on all ranks, even those without sites") {
    LatticeOptions<3> options{.checkerboard = {1, 1, 1}};
    options.cuts[2] = std::vector<int>(world_size() + 1, 4);
    options.cuts[2][0] = 0;
    Lattice<3> const lattice(MPI_COMM_WORLD, {4, 4, 4}, options);
    Lattice<3> const larger(MPI_COMM_WORLD, {4, 6, 4});
    using Real = Field<double, 3>;
    Real const in("in", lattice, 1, Parity::all, {1, 1, 0});
    Real const out("out", lattice, 1);
    Real const two("two", lattice, 2, Parity::all, {1, 1, 0});
    Real const odd("odd", lattice, 1, Parity::odd, {1, 1, 0});
    Real const odd_too("odd too", lattice, 1, Parity::odd);
    Stencil<double, 3> const narrow({{1, 0, 0}, {0, -1, 0}}, {1, 1});
    Stencil<double, 3> const wide({{0, -2, 0}}, {1});
    auto const refused = [](std::string const& cause, std::function<void()> const& call) {
      check_error(ErrorKind::usage, {cause}, call);
    };
    refused("wider than its halo: it reaches 0.2.0, but the input has ghosts 1.1.0",
            [&] { wide.apply(Exec(), out, in); });
    refused("the output aliases the input", [&] { narrow.apply(Exec(), in, in); });
    refused("aliases",
            [&] { narrow.apply(Exec(), window(two).component(1), window(two).component(1)); });
    narrow.apply(Exec(), window(two).component(0), window(two).component(1));
    refused("aliases the coefficient field",
            [&] { Stencil<double, 3>({{1, 0, 0}}, out).apply(Exec(), out, in); });
    refused("has 2 components and the output 1", [&] { narrow.apply(Exec(), out, two); });
    refused("another extent (4, not 6)",
            [&] { narrow.apply(Exec(), Real("other", larger, 1), in); });
    refused("offset 1.0.0 holds odd sites", [&] { narrow.apply(Exec(), odd_too, odd); });
    refused("holds odd sites", [&] { narrow.apply(Exec(), out, odd); });
    refused("tile_bytes", [&] { narrow.apply(Exec(), out, in, {.tile_bytes = 0}); });
    refused("1 offsets, but 2 coefficients", [&] { Stencil<double, 3>({{1, 0, 0}}, two); });
    refused("beyond 2^28", [] { Stencil<double, 3>({{INT_MIN, 0, 0}}, {1}); });
    refused("component 2 of 2", [&] { window(two).component(2); });
    refused("wider than its halo",
            [&] { for_each_site(Exec(), CopyFunctor(), out, around(in, {0, 0, 1})); });
    refused("aliases", [&] { for_each_site(Exec(), CopyFunctor(), in, around(in, {1, 0, 0})); });
    refused("negative", [&] { for_each_site(Exec(), CopyFunctor(), out, around(in, {-1, 0, 0})); });
    refused("sub_lattice(0.1)", [&] {
      sum_onto(Exec(), Field<double, 2>("sums", larger.sub_lattice<2>({0, 1}), 1),
               lane_field<double>(lattice, 1, Parity::all), {0, 1});
    });
  }

  TEST_CASE("windows address beyond 2^32 elements") {
    Lattice<3> const lattice(MPI_COMM_SELF, {1 << 12, 1 << 12, 1 << 12});
    auto shape = detail::shape_on(lattice, 3, {1, 0, 0});
    shape.set_rows(Parity::all, 3, 1);
    CHECK(shape.addressing.index(Coord<3>{5, 0, 4000}) ==
          3 * (4000 * 4096 * std::int64_t{4098} + 6));
  }

  TEST_CASE("sums onto a sub-lattice equal a plain loop") {
    for (unsigned seed = 0; seed < 24; ++seed) {
      INFO("seed " << seed);
      Random random(seed);
      Coord<3> const extents{random.between(1, 9), 2 * random.between(1, 20),
                             2 * random.between(1, 9)};
      Lattice<3> const lattice(MPI_COMM_WORLD, extents, random_boxes(random, extents, {0, 1, 1}));
      auto const parity = static_cast<Parity>(random.between(0, 2));
      auto const everywhere = walk<3>({{}, extents}, {0, 1, 1}, parity);
      int const first = random.between(0, 2);
      Coord<2> const kept{first, (first + random.between(1, 2)) % 3};

      Field<Wide, 3> const in("in", lattice, 2, parity, {1, 0, 1});
      Field<double, 2> const weights("weights", lattice.sub_lattice<2>({1, 2}), 3);
      Field<Wide, 1> const moments("moments", lattice.sub_lattice<1>({first}), 6);
      assign(in, [](Coord<3> const& point, int c) { return noise<Wide>(point, c, 1); });
      assign(weights, [](Coord<2> const& point, int k) { return noise<double>(point, k, 2); });
      auto const sum = [&](Update update) {
        weighted_sum(Exec(), moments, in, {first}, broadcast<3>(weights, {1, 2}), update);
      };
      sum(Update::assign);
      CHECK(observe([&] { sum(Update::accumulate); }).allocations.empty());
      CHECK(count_differences(moments, [&](Coord<1> const& at, int index) {
              Wide total;
              for (auto const& point : everywhere) {
                if (point[first] != at[0]) continue;
                total += noise<double, 2>({point[1], point[2]}, index / 2, 2) *
                         noise<Wide>(point, index % 2, 1);
              }
              return 2.0 * total;
            }) == 0);

      auto const lanes = lane_field<double>(lattice, 1, parity);
      Field<double, 2> const sums("sums", lattice.sub_lattice(kept), 1);
      assign(lanes, [](Coord<3> const& point, int) { return noise<double>(point, 0, 1); });
      sum_onto(Exec(), sums, lanes, kept);
      CHECK(count_differences(sums, [&](Coord<2> const& at, int) {
              double total = 0;
              for (auto const& point : everywhere) {
                if (select_axes(point, kept) == at) total += noise<double>(point, 0, 1);
              }
              return total;
            }) == 0);
    }
  }

  TEST_CASE("every launch shape that the tuner tries gives the same bits") {
    Lattice<3> const lattice(MPI_COMM_WORLD, {40, 9, 12});
    Field<Wide, 3> const in("in", lattice, 1, Parity::all, {0, 0, 2});
    Field<Wide, 3> const out("out", lattice, 1);
    assign(in, [](Coord<3> const& point, int c) { return noise<Wide>(point, c, 1) / 7.0; });
    Stencil<double, 3> const stencil(offsets_along<3>(2, {-2, 0, 1}), {0.3, -1.1, 0.7});
    stencil.apply(Exec(), out, in);
    std::set<std::uint64_t> results{fingerprint(out)};
    std::set<int> row_threads;
    auto const run = [&](LaunchShape const& launch) {
      Kokkos::deep_copy(out.view(), Wide());
      stencil.apply(Exec(), out, in, {.launch = launch});
      results.insert(fingerprint(out));
      row_threads.insert(launch.row_threads);
    };
    Tuner tuner(Exec(), MPI_COMM_WORLD, {.race = {.rounds = 1}});
    run(tune_launch(Exec(), tuner, "stencil", run, {}, LaunchKind::stencil));
    CHECK(results.size() == 1);
    CHECK(row_threads.size() == (detail::CpuForms<Exec> ? 1 : 6));
  }

  TEST_CASE("sums over long rows, with many weights, miss no site") {
    Lattice<3> const lattice(MPI_COMM_WORLD, {300, 4, 18}, {.checkerboard = {1, 1, 1}});
    Field<double, 3> const ones("ones", lattice, 2, Parity::odd);
    Field<double, 3> const weights("weights", lattice, 5);
    assign(ones, [](Coord<3> const&, int c) { return c + 1; });
    assign(weights, [](Coord<3> const&, int k) { return k + 3; });
    for (int const axis : {0, 1}) {
      Field<double, 1> const sums("sums", lattice.sub_lattice<1>({axis}), 10);
      weighted_sum(Exec(), sums, ones, {axis}, weights, Update::assign, {.threads = 64 * axis});
      CHECK(count_differences(sums, [&](Coord<1> const&, int n) {
              int const weight = n / 2 + 3;
              return (axis == 0 ? 36.0 : 2700.0) * weight * (n % 2 + 1);
            }) == 0);
    }
  }
}

}  // namespace latkit::test
