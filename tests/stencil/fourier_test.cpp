// Fourier transforms against their defining sums, and products against convolutions.
#include <latkit/stencil/chain.hpp>
#include <latkit/stencil/for_each_site.hpp>
#include <latkit/stencil/fourier.hpp>
#include <numbers>

#include "support/events.hpp"
#include "support/stencils.hpp"

namespace latkit::test::fourier_test {

using Point = Coord<3>;
using Expected = std::function<Wide(Point const&, int)>;

/// The largest distance of an element from `expected`, over all ranks.
template <class F>
double largest_error(F const& field, Expected const& expected) {
  auto const values = on_host(field.view());
  double largest = 0;
  for (Point const& at : points_of(field)) {
    for (int c = 0; c < field.components(); ++c) {
      double const error =
          Kokkos::abs(detail::widen(values(field.rows().index(at), c)) - expected(at, c));
      largest = std::max(largest, std::isnan(error) ? 1e300 : error);
    }
  }
  return field.lattice().comm().all_reduce(largest, MPI_MAX);
}

/// A transform by its definition.
struct Sums {
  Point points;
  Point modes;
  std::vector<int> axes;
  bool is_real;

  int number(Point const& mode, int axis) const {
    if (is_real && axis == axes[0]) return mode[axis];
    return mode[axis] < (modes[axis] + 1) / 2 ? mode[axis] : mode[axis] - modes[axis];
  }

  Wide wave(Point const& mode, Point const& at) const {
    double turns = 0;
    for (int const axis : axes) turns += 1.0 * number(mode, axis) * at[axis] / points[axis];
    return Kokkos::polar(1.0, 2 * std::numbers::pi * turns);
  }

  /// The points that differ from `at` only along the transformed axes.
  std::vector<Point> through(Point const& at, Point const& extents) const {
    Box<3> box{at, {1, 1, 1}};
    for (int const axis : axes) {
      box.origin[axis] = 0;
      box.extents[axis] = extents[axis];
    }
    return walk(box, {}, Parity::all);
  }

  double size() const { return static_cast<double>(through({}, points).size()); }

  Wide forward(Expected const& values, Point const& mode, int c) const {
    Wide sum = 0;
    for (Point const& at : through(mode, points))
      sum += values(at, c) * Kokkos::conj(wave(mode, at));
    return sum;
  }

  Wide backward(Expected const& amplitudes, Point const& at, int c) const {
    Wide sum = 0;
    for (Point const& mode : through(at, modes)) {
      bool const has_twin = is_real && 2 * mode[axes[0]] % points[axes[0]] != 0;
      sum += (has_twin ? 2.0 : 1.0) * amplitudes(mode, c) * wave(mode, at);
    }
    return is_real ? Wide(sum.real()) : sum;
  }
};

Sums random_sums(Random& random, bool is_real) {
  Sums sums{.is_real = is_real};
  for (int axis = 0; axis < 3; ++axis) {
    sums.modes[axis] = sums.points[axis] = random.between(1, axis == 0 ? 11 : 5);
    sums.axes.insert(sums.axes.begin() + random.between(0, axis), axis);
  }
  sums.axes.resize(random.between(1, 3));
  for (int const axis : sums.axes) {
    int const all = is_real && axis == sums.axes[0] ? sums.points[axis] / 2 + 1 : sums.points[axis];
    sums.modes[axis] = random.between(0, 1) == 0 ? all : random.between(1, all);
  }
  return sums;
}

template <class T>
Expected noise_of(int salt) {
  return [salt](Point const& at, int c) { return detail::widen(noise<T>(at, c, salt)); };
}

template <class F>
void assign_noise(F const& field, int salt) {
  assign(field, [=](Point const& at, int c) { return noise<typename F::value_type>(at, c, salt); });
}

/// Random extents, axes, truncation, cuts, ghosts and scaling.
template <class T, class ModeLayout>
void check_random_transforms(unsigned seed, int cases, double tolerance) {
  using Mode = Kokkos::complex<detail::RealPartOf<T>>;
  Random random(seed);
  for (int i = 0; i < cases; ++i) {
    INFO("case " << i << " of seed " << seed);
    Sums const sums = random_sums(random, detail::parts_of<T> == 1);
    Lattice<3> const grid(MPI_COMM_WORLD, sums.points, random_boxes(random, sums.points, {}));
    Lattice<3> const modes(MPI_COMM_WORLD, sums.modes, random_boxes(random, sums.modes, {}));
    int const components = random.between(1, 3);
    Field<T, 3> const values("values", grid, components, Parity::all, {random.between(0, 1), 0, 0});
    Field<Mode, 3, Exec, ModeLayout> const amplitudes("amplitudes", modes, components, Parity::all,
                                                      {0, random.between(0, 1), 0});
    int const scaling = random.between(0, 3);
    FourierOptions const options{.scaling = static_cast<FourierScaling>(scaling),
                                 .measure = i == 0};
    double const size = sums.size();
    std::array const forward_scale{1 / size, 1.0, 1 / std::sqrt(size), 1.0};
    std::array const backward_scale{1.0, 1 / size, 1 / std::sqrt(size), 1.0};

    assign_noise(values, i);
    fourier_forward(Exec(), amplitudes, values, sums.axes, options);
    CHECK(largest_error(amplitudes, [&](Point const& mode, int c) {
            return forward_scale[scaling] * sums.forward(noise_of<T>(i), mode, c);
          }) < tolerance);
    CHECK(largest_error(values, noise_of<T>(i)) == 0);

    assign_noise(amplitudes, i);
    fourier_backward(Exec(), values, amplitudes, sums.axes, options);
    CHECK(largest_error(values, [&](Point const& at, int c) {
            return backward_scale[scaling] * sums.backward(noise_of<Mode>(i), at, c);
          }) < tolerance);
    CHECK(largest_error(amplitudes, noise_of<Mode>(i)) == 0);
  }
}

template <class T>
struct TwoProducts {
  KOKKOS_FUNCTION void operator()(Site<T, 3> out, Site<T const, 3> a, Site<T const, 3> b) const {
    out[0] = a[0] * b[0];
    out[1] = a[1] * b[0];
  }
};

/// The amplitude of the wave numbers `k`, which may be negative on the real axis too.
Wide amplitude_at(Sums const& sums, Expected const& stored, Point k, int c) {
  bool const is_mirrored = sums.is_real && k[sums.axes[0]] < 0;
  for (int const axis : sums.axes) {
    int const number = is_mirrored ? -k[axis] : k[axis];
    k[axis] = number < 0 ? number + sums.modes[axis] : number;
    if (k[axis] < 0 || k[axis] >= sums.modes[axis] || sums.number(k, axis) != number) return 0;
  }
  return is_mirrored ? Kokkos::conj(stored(k, c)) : stored(k, c);
}

/// Noise that real values can have as their modes: real and even where the real axis has k = 0.
Expected valid_modes(Sums const& sums, int salt, int lacking_axis = -1) {
  return [=](Point at, int c) {
    if (lacking_axis >= 0) at[lacking_axis] = 0;
    if (!sums.is_real || at[sums.axes[0]] != 0) return noise<Wide>(at, c, salt);
    for (int const axis : sums.axes) {
      if (axis != sums.axes[0] && 2 * at[axis] == sums.modes[axis]) return Wide(0);
      at[axis] = std::abs(sums.number(at, axis));
    }
    return Wide(noise<double>(at, c, salt));
  };
}

Wide convolution(Sums const& sums, Expected const& a, Expected const& b, Point const& mode, int c) {
  Box<3> numbers{mode, {1, 1, 1}};
  for (int const axis : sums.axes) {
    numbers.origin[axis] = -sums.modes[axis];
    numbers.extents[axis] = 2 * sums.modes[axis];
  }
  Wide sum = 0;
  for (Point const& k : walk(numbers, {}, Parity::all)) {
    Point rest = mode;
    for (int const axis : sums.axes) rest[axis] = sums.number(mode, axis) - k[axis];
    sum += amplitude_at(sums, a, k, c) * amplitude_at(sums, b, rest, 0);
  }
  return sum;
}

template <class T>
void check_random_products(unsigned seed) {
  Random random(seed);
  for (int i = 0; i < 12; ++i) {
    INFO("case " << i << " of seed " << seed);
    Sums sums = random_sums(random, detail::parts_of<T> == 1);
    if (sums.axes.size() == 3) sums.modes[0] = std::min(sums.modes[0], 3);
    // Real values have no room for the twin of the last mode of an even number.
    for (int const axis : sums.axes) sums.modes[axis] |= sums.is_real && axis != sums.axes[0];
    Lattice<3> const modes(MPI_COMM_WORLD, sums.modes, random_boxes(random, sums.modes, {}));
    auto const plan = FourierPlan<T, 3>::dealiased(Exec(), modes, sums.axes, {.measure = false});
    Field<Wide, 3> const a("a", modes, 2);
    Field<Wide, 3> const b("b", modes, 1, Parity::all, {1, 0, 1});
    assign(a, valid_modes(sums, 1));
    assign(b, valid_modes(sums, 2));
    plan.pointwise(Exec(), TwoProducts<T>(), a, a, b);
    CHECK(largest_error(a, [&](Point const& mode, int c) {
            return convolution(sums, valid_modes(sums, 1), valid_modes(sums, 2), mode, c);
          }) < 1e-10);
  }
}

struct AddPlace {
  KOKKOS_FUNCTION void operator()(Site<double, 3> out, Site<double const, 3> in) const {
    out[0] = in[0] + out.point()[0] + 10 * out.point()[1] * out.point()[1] + 100 * out.point()[2];
  }
};

TEST_SUITE("fourier") {
  TEST_CASE("transforms equal their defining sums" * doctest::skip(!has_fourier_library<>)) {
    check_random_transforms<double, SiteMajor>(1, 25, 1e-10);
    check_random_transforms<Wide, ComponentMajor>(2, 25, 1e-10);
    check_random_transforms<float, ComponentMajor>(3, 8, 1e-3);
  }

  TEST_CASE("a dealiased product is the convolution of the modes" *
            doctest::skip(!has_fourier_library<>)) {
    check_random_products<double>(4);
    check_random_products<Wide>(5);
  }

  TEST_CASE("the 3/2 rule gives the sizes of the grids" * doctest::skip(!has_fourier_library<>)) {
    Lattice<3> const modes(MPI_COMM_WORLD, {7, 24, 16});
    FourierOptions const quick{.measure = false};
    CHECK(FourierPlan<double, 3>::dealiased(Exec(), modes, {1, 2, 0}, quick).grid().extents() ==
          Point{12, 72, 24});
    CHECK(FourierPlan<double, 3>::complete(Exec(), modes, {1, 2}, quick).modes().extents() ==
          Point{7, 13, 16});
    CHECK(wave_number(3, 7) == 3);
    CHECK(wave_number(4, 8) == -4);
  }

  TEST_CASE("a complex transform works in place, and then allocates nothing" *
            doctest::skip(!has_fourier_library<>)) {
    Sums const sums{{6, 5, 4}, {6, 5, 4}, {2, 0, 1}, false};
    Field<Wide, 3> const field("field", Lattice<3>(MPI_COMM_WORLD, sums.points), 2);
    assign_noise(field, 1);
    fourier_forward(Exec(), field, field, sums.axes);
    CHECK(largest_error(field, [&](Point const& mode, int c) {
            return sums.forward(noise_of<Wide>(1), mode, c) / sums.size();
          }) < 1e-12);
    fourier_backward(Exec(), field, field, sums.axes);
    CHECK(largest_error(field, noise_of<Wide>(1)) < 1e-12);
    CHECK(observe([&] { fourier_forward(Exec(), field, field, sums.axes); }).allocations.empty());
  }

  TEST_CASE("transforms are stages of a chain, with any blocks" *
            doctest::skip(!has_fourier_library<>)) {
    Sums sums{{}, {11, 4, 7}, {1}, true};
    Lattice<3> const modes(MPI_COMM_WORLD, sums.modes, {.ranks = {1, 1, 0}});
    auto const plan = FourierPlan<double, 3>::dealiased(Exec(), modes, {1});
    CHECK(plan.is_local());
    sums.points = plan.grid().extents();
    Field<Wide, 2> const plane("plane", modes.sub_lattice<2>({0, 1}), 1);
    assign(plane, [&](Coord<2> const& at, int) { return noise<Wide>(Point{at[0], at[1]}, 0, 1); });
    Expected const on_grid = [&](Point const& at, int) {
      return sums.backward(noise_of<Wide>(1), {at[0], at[1], 0}, 0);
    };
    Expected const changed = [&](Point const& at, int) {
      return on_grid(at, 0) + (at[0] + 10.0 * at[1] * at[1] + 100.0 * at[2]);
    };
    for (int const slices : {1, 3, 7}) {
      Field<double, 3> const values("values", plan.grid(), 1);
      Field<Wide, 3> const results("results", modes, 2);
      auto const source = broadcast<3>(plane, {0, 1});
      Chain chain(Exec(), modes, 2);
      auto const work = chain.scratch<double>("work", plan.grid());
      chain.add_on_whole_slices("in steps", [&](Exec const& on, ChainBlock<3> const& block) {
        plan.backward(on, block[values], source);
        for_each_site(on, AddPlace(), block[work], values);
        plan.forward(on, block[results].component(0), block[work]);
      });
      chain.add_on_whole_slices("at once", [&](Exec const& on, ChainBlock<3> const& block) {
        plan.pointwise(on, AddPlace(), block[results].component(1), source);
      });
      chain.set_block_slices(slices);
      chain.run();
      CHECK(largest_error(values, on_grid) < 1e-12);
      CHECK(largest_error(results, [&](Point const& mode, int) {
              return sums.forward(changed, mode, 0) / sums.size();
            }) < 1e-10);
    }
  }

  TEST_CASE("wrong plans and operands are refused" * doctest::skip(!has_fourier_library<>)) {
    Lattice<3> const grid(MPI_COMM_WORLD, {8, 6, 4}, {.ranks = {1, 1, 0}});
    using Plan = FourierPlan<double, 3>;
    for (std::vector<int> const& axes : {std::vector<int>{}, {3}, {-1}, {0, 0}}) {
      check_error(ErrorKind::usage, {"distinct axes"}, [&] { Plan::complete(Exec(), grid, axes); });
    }
    check_error(ErrorKind::usage, {"8 real points have 5 modes, not 8"},
                [&] { Plan(Exec(), grid, grid, {0}); });
    Plan const plan = Plan::complete(Exec(), grid, {0});
    check_error(ErrorKind::usage, {"axis 0 is not transformed"},
                [&] { Plan(Exec(), grid, plan.modes(), {1}); });
    check_error(ErrorKind::usage, {"exceed"}, [&] {
      Plan::dealiased(Exec(), Lattice<3>(MPI_COMM_WORLD, {max_extent, 1, 1}), {0});
    });

    Field<double, 3> const values("values", grid, 2);
    Field<Wide, 3> const modes("modes", plan.modes(), 2);
    Field<Wide, 3> const wide("wide", grid, 3);
    check_error(ErrorKind::usage, {"components"},
                [&] { plan.forward(Exec(), window(modes).component(0), values); });
    check_error(ErrorKind::usage, {"the output has another extent"},
                [&] { plan.forward(Exec(), window(wide).component(0, 2), values); });
    check_error(ErrorKind::usage, {"an input has another extent"},
                [&] { plan.backward(Exec(), values, window(wide).component(0, 2)); });
    check_error(ErrorKind::usage, {"must span the transformed axes"},
                [&] { plan.forward(Exec(), window(modes).within({{}, {2, 6, 4}}), values); });
    check_error(ErrorKind::usage, {"aliases"}, [&] {
      FourierPlan<Wide, 3>::complete(Exec(), grid, {0})
          .forward(Exec(), window(wide).component(1, 2), window(wide).component(0, 2));
    });
    check_error(ErrorKind::usage, {"outer axis 0"},
                [&] { Chain(Exec(), grid, 0).scratch<double>("work", plan.modes()); });
  }

  TEST_CASE("without the library, a plan says what is missing" *
            doctest::skip(has_fourier_library<>)) {
    Lattice<3> const grid(MPI_COMM_WORLD, {8, 6, 4});
    check_error(ErrorKind::usage, {"built without", "LATKIT_HAVE_"},
                [&] { FourierPlan<double, 3>::complete(Exec(), grid, {0}); });
  }
}

}  // namespace latkit::test::fourier_test
