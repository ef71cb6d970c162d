// Shifts and halos against a plain loop over the global array.
#include <climits>
#include <latkit/plan/halo.hpp>
#include <latkit/plan/shift.hpp>

#include "support/events.hpp"
#include "support/fields.hpp"

namespace latkit::test {
namespace {

using Wave = Kokkos::complex<double>;
using WaveField = Field<Wave, 4>;
using Rules = std::array<Boundary, 4>;

Wave const untouched(-7, -7);

/// A flux tube along axis 2: each turn shifts x by twice y, with a phase that depends on y.
Boundary twist(Coord<4> const& extents) {
  return Boundary::mapped<4>([=](Coord<4> point) -> std::optional<BoundaryImage<4>> {
    int const turn = point[2] < 0 ? -1 : 1;
    point[2] -= turn * extents[2];
    point[0] += 2 * turn * point[1];
    if (point[1] == 2) return std::nullopt;
    return BoundaryImage<4>{point, point[1] % 2 == 0 ? Wave(-1, 0) : Wave(0, turn)};
  });
}

/// The labelled field at any point, by stepping over one edge at a time, the last axis first.
Wave value_beyond(Lattice<4> const& lattice, Rules const& rules, Coord<4> point, int c, int salt) {
  using Kind = Boundary::Kind;
  Coord<4> const& extents = lattice.extents();
  Wave factor = 1;
  while (true) {
    std::optional<Wave> constant;
    for (int axis = 3; axis >= 0; --axis) {
      for (int& x = point[axis]; x < 0 || x >= extents[axis];) {
        Boundary const& rule = x < 0 ? rules[axis].lower() : rules[axis].upper();
        if (rule.kind() == Kind::kept) return untouched;
        if (rule.kind() == Kind::mirror) {
          int const gap = rule.mirror_at() == MirrorAt::face ? 1 : 0;
          int const last = extents[axis] - 1;
          x = x < 0 ? -x - gap : last - (x - last) + gap;
          factor *= rule.phase();
        } else if (rule.kind() == Kind::periodic ||
                   (rule.kind() == Kind::lattice && lattice.periodic()[axis] != 0)) {
          factor = x < 0 ? factor / rule.phase() : factor * rule.phase();
          x += x < 0 ? extents[axis] : -extents[axis];
        } else {
          if (rule.kind() != Kind::mapped && !constant) constant = factor * rule.value();
          break;
        }
      }
    }
    if (constant) return *constant;
    if (point[2] >= 0 && point[2] < extents[2]) return factor * Wave(label(point, c, salt), c + 1);
    if (point[1] == 2) return 0;
    int const turn = point[2] < 0 ? -1 : 1;
    factor *= point[1] % 2 == 0 ? Wave(-1, 0) : Wave(0, turn);
    point = point + Coord<4>{2 * turn * point[1], 0, -turn * extents[2], 0};
  }
}

/// A mirror or a value, or with `any` also an open or a kept end.
Boundary random_wall(Random& random, int extent, bool keeps_parity, bool any) {
  int const choice = random.between(any ? 0 : 2, 7);
  if (choice < 2) return choice == 0 ? Boundary::open() : Boundary::kept();
  if (choice < 4) return Boundary::fixed(choice == 2 ? Wave(1) : Wave(random.between(-3, 3), 2));
  bool const on_site = extent > 1 && (keeps_parity || choice < 6);
  return Boundary::mirror(choice % 2 == 0 ? 1 : -1, on_site ? MirrorAt::site : MirrorAt::face);
}

template <FieldLike F>
void assign_waves(F const& field, int salt) {
  assign(field, [=](Coord<4> const& point, int c) { return Wave(label(point, c, salt), c + 1); });
}

struct ShiftTrial {
  Lattice<4> lattice;
  Parity parity;
  Rules rules;
  PlanOptions options;
};

ShiftTrial random_trial(Random& random, MPI_Comm comm) {
  Coord<4> extents;
  Coord<4> board;
  bool const checkered = random.between(0, 2) > 0;
  for (int axis = 0; axis < 4; ++axis) {
    board[axis] = checkered && random.between(0, 3) > 0;
    extents[axis] = board[axis] != 0 ? 2 * random.between(1, 3) : random.between(1, 5);
  }
  auto options = random_boxes(random, extents, board);
  Rules rules;
  for (int axis = 0; axis < 4; ++axis) {
    options.periodic[axis] = random.between(0, 4) > 0;
    std::array const choices{Boundary(),       Boundary(),
                             Boundary(),       Boundary::periodic(),
                             Boundary::open(), Boundary::antiperiodic(),
                             Boundary::kept(), Boundary::periodic(Wave(0, 1))};
    int const choice = random.between(0, 13);
    auto const wall = [&] {
      return random_wall(random, extents[axis], board[axis] != 0, choice > 10);
    };
    rules[axis] = choice < 8 ? choices[choice] : wall();
    if (choice > 10) rules[axis] = Boundary::ends(rules[axis], wall());
  }
  if (random.between(0, 3) == 0) rules[2] = twist(extents);
  PlanOptions plan;
  if (random.between(0, 2) == 0) plan = {Transport::staged, 200};
  return {Lattice<4>(comm, extents, options),
          board == Coord<4>{} ? Parity::all : static_cast<Parity>(random.between(0, 2)), rules,
          plan};
}

/// How many elements of `view`, ghosts included, differ from what an exchange should leave.
template <class View>
std::int64_t count_wrong_ghosts(View const& view, ShiftTrial const& trial, Coord<4> const& ghosts,
                                Coord<4> const& widths, bool corners, int salt) {
  Box<4> const own = trial.lattice.local_box();
  if (own.volume() == 0) return 0;
  auto const host = on_host(view);
  std::int64_t wrong = 0;
  std::int64_t row = 0;
  for (auto const& point : walk(Box<4>{own.origin - ghosts, own.extents + ghosts + ghosts},
                                trial.lattice.checkerboard(), trial.parity)) {
    int outside = 0;
    for (int axis = 0; axis < 4; ++axis) {
      int const at = point[axis] - own.origin[axis];
      outside += at < 0 || at >= own.extents[axis];
    }
    bool const filled =
        Box<4>{own.origin - widths, own.extents + widths + widths}.contains(point) &&
        (corners || outside < 2);
    for (int c = 0; c < host.extent_int(1); ++c) {
      wrong += host(row, c) !=
               (filled ? value_beyond(trial.lattice, trial.rules, point, c, salt) : untouched);
    }
    ++row;
  }
  return wrong;
}

}  // namespace

TEST_SUITE("shift") {
  TEST_CASE("shifts equal a plain loop for any shape, parity, distance and boundary") {
    ReversedWorld const reversed;
    for (int seed = 0; seed < 80; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      ShiftTrial trial = random_trial(random, seed % 2 == 0 ? MPI_COMM_WORLD : reversed.handle());
      auto const& lattice = trial.lattice;
      int const axis = trial.rules[2].kind() == Boundary::Kind::mapped ? 2 : random.between(0, 3);
      int const extent = lattice.extents()[axis];
      for (int other = 0; other < 4; ++other) {
        if (other != axis) trial.rules[other] = {};
      }
      Coord<4> const ghosts = seed % 5 == 0 ? Coord<4>{1, 0, 2, 0} : Coord<4>{};
      WaveField const in("in", lattice, random.between(1, 5), trial.parity, ghosts);
      assign_waves(in, seed);
      for (int const distance : {seed % 3 - 1, random.between(-2 * extent - 1, 2 * extent + 1)}) {
        CAPTURE(distance);
        Parity parity = trial.parity;
        if (parity != Parity::all && lattice.checkerboard()[axis] * distance % 2 != 0) {
          parity = parity == Parity::odd ? Parity::even : Parity::odd;
        }
        auto const check_into = [&](auto const& out) {
          assign(out, [](Coord<4> const&, int) { return untouched; });
          cshift(Exec(), out, in, axis, distance, {trial.rules[axis], trial.options});
          CHECK(count_differences(out, [&](Coord<4> point, int c) {
                  point[axis] += distance;
                  return value_beyond(lattice, trial.rules, point, c, seed);
                }) == 0);
        };
        if (seed % 4 == 3) {
          check_into(lane_field<Wave>(lattice, in.components(), parity));
        } else {
          check_into(WaveField("out", lattice, in.components(), parity));
        }
      }
    }
  }

  TEST_CASE("halos equal a plain loop for any shape, parity, width and boundary") {
    for (int seed = 0; seed < 80; ++seed) {
      CAPTURE(seed);
      Random random(1000 + seed);
      ShiftTrial const trial = random_trial(random, MPI_COMM_WORLD);
      Coord<4> ghosts;
      Coord<4> widths;
      for (int axis = 0; axis < 4; ++axis) {
        ghosts[axis] = random.between(0, axis == seed % 4 ? 7 : 2);
        widths[axis] = seed % 3 == 0 ? random.between(0, ghosts[axis]) : ghosts[axis];
      }
      bool const corners = random.between(0, 2) > 0;
      HaloOptions<4> const options{widths, corners, trial.rules, trial.options};
      std::vector<WaveField> fields;
      for (int i = 0; i < 1 + seed % 2; ++i) {
        fields.emplace_back("f", trial.lattice, random.between(1, 3), trial.parity, ghosts);
        Kokkos::deep_copy(fields[i].view(), untouched);
        assign_waves(fields[i], i);
      }
      Kokkos::View<Wave**, Kokkos::LayoutLeft> const own("own", fields[0].rows().size(), 2);
      auto const wrapped = wrap(trial.lattice, own, trial.parity,
                                PaddedOrder<4>(trial.lattice, trial.parity, ghosts));
      Kokkos::deep_copy(own, untouched);
      assign_waves(wrapped, 5);

      auto pending = cached_halo_plan(Exec(), wrapped, options).begin(Exec(), wrapped);
      exchange_halo(Exec(), fields, options);
      pending.wait();
      CHECK(trial.lattice.plan_cache().size() == 1);
      CHECK(count_wrong_ghosts(own, trial, ghosts, widths, corners, 5) == 0);
      for (int i = 0; i < std::ssize(fields); ++i) {
        CHECK(count_wrong_ghosts(fields[i].view(), trial, ghosts, widths, corners, i) == 0);
      }
    }
  }

  TEST_CASE("both parities shift by any distance, with 6 sites over the ranks of each axis") {
    for (int split = 0; split < 4; ++split) {
      LatticeOptions<4> options{.checkerboard = {1, 1, 1, 1}, .ranks = {1, 1, 1, 1}};
      options.ranks[split] = world_size();
      Coord<4> extents{4, 2, 8, 4};
      extents[split] = 6;
      Lattice<4> const lattice(MPI_COMM_WORLD, extents, options);
      std::array const in{WaveField("even", lattice, 1, Parity::even),
                          WaveField("odd", lattice, 1, Parity::odd)};
      for (WaveField const& field : in) {
        assign_waves(field, 0);
        for (int const distance : {0, 1, -1, 2, 4, -7, INT_MAX, INT_MIN}) {
          WaveField const out("out", lattice, 1,
                              shifted_parity(lattice, field.parity(), split, distance));
          cshift(Exec(), out, field, split, distance);
          CHECK(count_differences(out, [&](Coord<4> point, int c) {
                  point[split] += distance % 6;
                  return value_beyond(lattice, {}, point, c, 0);
                }) == 0);
        }
      }
    }
  }

  TEST_CASE("mirrors and values give the ghosts that the manual shows") {
    Lattice<1> const line(MPI_COMM_WORLD, {4}, {.checkerboard = {1}});
    Field<float, 1> const f("f", line, 1, Parity::all, {2});
    assign(f, [](Coord<1> const& point, int) { return static_cast<float>(point[0] + 1); });
    auto const check_row = [&](Boundary const& rule, std::array<float, 8> const& expected) {
      exchange_halo(Exec(), f, {.boundaries = {rule}});
      auto const host = on_host(f.view());
      for (std::int64_t row = 0; row < f.rows().size(); ++row) {
        CHECK(host(row, 0) == expected[f.rows().point(row)[0] + 2]);
      }
    };
    check_row(Boundary::mirror(), {2, 1, 1, 2, 3, 4, 4, 3});
    check_row(Boundary::mirror(-1, MirrorAt::site), {-3, -2, 1, 2, 3, 4, -3, -2});
    check_row(Boundary::fixed(1.0), {1, 1, 1, 2, 3, 4, 1, 1});
    check_row(Boundary::ends(Boundary::fixed(9.0), Boundary::mirror()), {9, 9, 1, 2, 3, 4, 4, 3});

    check_error(ErrorKind::usage, {"needs a complex field"},
                [&] { exchange_halo(Exec(), f, {.boundaries = {Boundary::fixed(Wave(0, 1))}}); });
    check_error(ErrorKind::usage, {"other parity"}, [&] {
      HaloPlan(Exec(), line, Parity::odd, {2}, {.boundaries = {Boundary::mirror()}});
    });
    check_error(ErrorKind::usage, {"need two sites"}, [&] {
      HaloPlan(Exec(), Lattice<1>(MPI_COMM_WORLD, {1}), Parity::all, {2},
               {.boundaries = {Boundary::mirror(1, MirrorAt::site)}});
    });
    check_error(ErrorKind::usage, {"1 or -1"}, [] { Boundary::mirror(0); });
    check_error(ErrorKind::usage, {"finite"}, [] { Boundary::fixed(std::nan("")); });
    check_error(ErrorKind::usage, {"one end"}, [] { Boundary::ends({}, Boundary::open()); });
  }

  TEST_CASE("real fields of one and six axes, with lines of every length") {
    Lattice<1> const line(MPI_COMM_WORLD, {23});
    Field<float, 1> const in("in", line, 1);
    Field<float, 1> const out("out", line, 1);
    assign(in, [](Coord<1> const& point, int) { return static_cast<float>(point[0] + 1); });
    for (int distance = 0; distance < 23; ++distance) {
      cshift(Exec(), out, in, 0, distance);
      CHECK(count_differences(out, [=](Coord<1> const& point, int) {
              return static_cast<float>((point[0] + distance) % 23 + 1);
            }) == 0);
    }
    cshift(Exec(), out, in, 0, -1, {.boundary = Boundary::antiperiodic()});
    CHECK(count_differences(out, [](Coord<1> const& point, int) {
            return static_cast<float>(point[0] == 0 ? -23 : point[0]);
          }) == 0);
    check_error(ErrorKind::usage, {"complex boundary phase"}, [&] {
      cshift(Exec(), out, in, 0, 1, {.boundary = Boundary::periodic(Wave(0, 1))});
    });

    Coord<6> const extents{3, 2, 4, 3, 2, 5};
    Lattice<6> const lattice(MPI_COMM_WORLD, extents);
    Field<float, 6> const f("f", lattice, 1, Parity::all, Coord<6>::filled(1));
    assign(f,
           [=](Coord<6> const& at, int) { return static_cast<float>(linear_index(at, extents)); });
    exchange_halo(Exec(), f);
    auto const host = on_host(f.view());
    std::int64_t wrong = 0;
    for (std::int64_t row = 0; row < f.rows().size(); ++row) {
      Coord<6> point = f.rows().point(row) + extents;
      point = point - point / extents * extents;
      wrong += host(row, 0) != static_cast<float>(linear_index(point, extents));
    }
    CHECK(wrong == 0);
  }

  TEST_CASE("a field too large for the cache shifts, along every axis") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {13, 12, 16, 28});
    WaveField const in("in", lattice, world_size() == 1 ? 16 : 1);
    WaveField const out("out", lattice, in.components());
    assign_waves(in, 0);
    for (int axis = 0; axis < 4; ++axis) {
      cshift(Exec(), out, in, axis, 2 * axis - 3);
      CHECK(count_differences(out, [&](Coord<4> point, int c) {
              int const extent = lattice.extents()[axis];
              point[axis] = (point[axis] + extent + 2 * axis - 3) % extent;
              return Wave(label(point, c), c + 1);
            }) == 0);
    }
  }

  TEST_CASE("repeats allocate and upload nothing, and their kernels do not depend on extents") {
    std::vector<std::vector<std::string>> kernels;
    std::vector<std::int64_t> table_bytes;
    for (int const size : {4, 8}) {
      Lattice<4> const lattice(MPI_COMM_WORLD, {size, size, size, size * world_size()},
                               {.checkerboard = {1, 1, 1, 1}, .ranks = {1, 1, 1, 0}});
      std::vector<WaveField> in;
      std::vector<WaveField> out;
      for (int i = 0; i < 20; ++i) {  // more than fit in a kernel's arguments
        in.emplace_back("in", lattice, 1, Parity::odd, Coord<4>{0, 1, 0, 2});
        out.emplace_back("out", lattice, 1, Parity::even);
      }
      auto const work = [&] {
        for (int axis = 0; axis < 4; ++axis) cshift(Exec(), out, in, axis, 1);
        exchange_halo(Exec(), in);
      };
      CHECK(!observe(work).allocations.empty());
      assign_waves(in[19], 3);
      Events const events = observe(work);
      CHECK(events.allocations.empty());
      CHECK(events.copies == staging_copies(2));
      CHECK(events.kernels.size() == (world_size() == 1 ? 5 : 9));
      for (auto const& name : events.kernels) CHECK(name.starts_with("latkit::"));
      CHECK(count_differences(out[19], [&](Coord<4> const& point, int c) {
              return value_beyond(lattice, {}, point + Coord<4>{0, 0, 0, 1}, c, 3);
            }) == 0);
      kernels.push_back(events.kernels);
      table_bytes.push_back(ShiftPlan(Exec(), lattice, 0, 1, Parity::odd).table_bytes() +
                            HaloPlan(Exec(), in[0]).table_bytes());
    }
    CHECK(kernels[0] == kernels[1]);
    CHECK(table_bytes[0] == table_bytes[1]);
  }

  TEST_CASE("the cache is bounded, and a shift may be changed, overlapped or dropped") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {3, 4, 2, 9}, {.cached_plans = 2});
    Exec const exec = another_instance();
    WaveField const in("in", lattice, 2);
    std::array const out{WaveField("a", lattice, 2), WaveField("b", lattice, 2)};
    ShiftPlan const plan(exec, lattice, 3, 4, Parity::all, {.plan = {Transport::staged}});
    CHECK(plan.transport() == Transport::staged);
    for (int round = 0; round < 4; ++round) {
      assign_waves(in, round);
      cshift(exec, out[0], in, round, 1);
      CHECK(lattice.plan_cache().size() == std::min(round + 1, 2));
      {
        auto const first = plan.begin(exec, out[0], in);
        exec.fence();
        assign_waves(in, round + 1);
        plan(exec, out[1], in);
      }
      exec.fence();
      for (int i = 0; i < 2; ++i) {
        CHECK(count_differences(out[i], [&](Coord<4> const& point, int c) {
                return value_beyond(lattice, {}, point + Coord<4>{0, 0, 0, 4}, c, round + i);
              }) == 0);
      }
    }
  }

  TEST_CASE("plans for more than 2^32 sites a rank have 64-bit rows and small tables") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {384, 384, 384, 768}, {.ranks = {1, 1, 1, 0}});
    CHECK(ShiftPlan(Exec(), lattice, 3, -1).table_bytes() < 1000);
    auto const patches = detail::halo_patches(detail::WideLattice(lattice), Parity::all,
                                              {0, 0, 0, 1}, {0, 0, 0, 1}, true, {});
    CHECK(patches.back().to.first == std::int64_t{384} * 384 * 384 * (768 / world_size() + 1));
  }

  TEST_CASE("wrong shifts and halos fail on all ranks") {
    auto const usage = ErrorKind::usage;
    Lattice<4> const lattice(MPI_COMM_WORLD, {4, 4, 2, 2},  // some ranks have no sites
                             {.checkerboard = {1, 1, 1, 1}, .ranks = {1, 1, 1, 0}});
    WaveField const odd("odd", lattice, 2, Parity::odd, {1, 1, 1, 0});
    WaveField const other("other", lattice, 2, Parity::odd);
    check_error(usage, {"aliases"}, [&] { cshift(Exec(), odd, odd, 0, 2); });
    check_error(usage, {"aliases"},
                [&] { cshift(Exec(), std::vector{odd, other}, std::vector{other, odd}, 0, 2); });
    check_error(usage, {"needs 2 components on even"}, [&] { cshift(Exec(), other, odd, 3, 1); });
    check_error(usage, {"no axis 4"}, [&] { cshift(Exec(), other, odd, 4, 1); });
    check_error(usage, {"odd extent"},
                [] { Lattice<4>(MPI_COMM_WORLD, {4, 4, 3, 4}, {.checkerboard = {1, 1, 1, 1}}); });
    check_error(usage, {"phase must be finite"}, [] { Boundary::periodic(0.0); });
    check_error(usage, {"widths 2.0.0.0", "ghost widths 1.1.1.0"},
                [&] { exchange_halo(Exec(), odd, {.widths = Coord<4>{2, 0, 0, 0}}); });
    check_error(usage, {"ghosts 0.0.0.0", "built for"},
                [&] { HaloPlan(Exec(), odd)(Exec(), other); });
    auto const with_map = [&](Coord<4> const& step) {
      HaloOptions<4> options{.widths = Coord<4>{0, 0, 1, 0}};
      options.boundaries[2] = Boundary::mapped<4>([=](Coord<4> const& point) {
        return BoundaryImage<4>{point[2] < 0 ? point + step : point - step};
      });
      exchange_halo(Exec(), odd, options);
    };
    check_error(usage, {"does not lead into the lattice"}, [&] { with_map({2, 0, 0, 0}); });
    check_error(usage, {"not among the odd sites"}, [&] { with_map({1, 0, 2, 0}); });
    if (world_size() > 1) {
      check_error(usage, {"disagree"}, [&] { ShiftPlan(Exec(), lattice, 0, world_rank()); });
    }
  }

  TEST_CASE("columns of one array alias only where they overlap") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {2, 2, 2, 8});
    WaveField const all("all", lattice, 4);
    auto const columns = [&](int first) {
      return wrap(lattice, Kokkos::subview(all.view(), Kokkos::ALL, std::pair{first, first + 2}));
    };
    CHECK(!detail::fields_overlap(columns(0), columns(2)));
    CHECK(!detail::fields_overlap(columns(2), columns(0)));
    CHECK(detail::fields_overlap(columns(1), columns(2)));
    CHECK(detail::fields_overlap(columns(2), all));
    auto const lanes = lane_field<Wave>(lattice, 1, Parity::all);
    CHECK(detail::fields_overlap(lanes, lanes));
    CHECK(!detail::fields_overlap(lanes, all));
  }
}

}  // namespace latkit::test
