// Matrices along an axis against plain loops over global coordinates. Entries and values are small
// integers, so products are exact.
#include <algorithm>
#include <latkit/stencil/axis_matrices.hpp>
#include <latkit/stencil/axis_solver.hpp>
#include <latkit/stencil/chain.hpp>
#include <limits>
#include <numbers>

#include "support/events.hpp"
#include "support/stencils.hpp"

namespace latkit::test::matrix_tests {

using Point = Coord<3>;
using Formula = std::function<Wide(Point const&, int)>;

template <class T>
T narrowed(Wide const& value) {
  using Real = detail::RealPartOf<T>;
  if constexpr (detail::is_complex<T>) {
    return T(static_cast<Real>(value.real()), static_cast<Real>(value.imag()));
  } else {
    return static_cast<T>(value.real());
  }
}

/// Noise that depends only on the axes where `has` is 1.
template <class T>
Formula noise_on(Point const& has, int salt) {
  return [=](Point const& at, int c) { return detail::widen(noise<T>(at * has, c, salt)); };
}

/// A caller's array on some of a lattice's axes, with random ghosts and a random order in memory.
template <class T>
class AnyArray {
 public:
  AnyArray(Random& random, Lattice<3> const& lattice, Point const& has, int components,
           Formula const& value)
      : lattice_(lattice), components_(components), box_(lattice.local_box()) {
    std::vector<int> order{3};
    for (int axis = 0; axis < 3; ++axis) {
      if (has[axis] == 0) {
        box_.origin[axis] = 0;
        box_.extents[axis] = 1;
        continue;
      }
      axes_.insert(axes_.begin() + random.between(0, static_cast<int>(axes_.size())), axis);
      order.push_back(axis);
      ghosts_[axis] = random.between(0, 3) / 2;
    }
    if (random.between(0, 1) == 0) {
      std::rotate(order.begin(), order.begin() + random.between(1, 2) % order.size(), order.end());
    }
    std::int64_t size = 1;
    for (int const axis : order) {
      strides_[axis] = size;
      size *= axis == 3 ? components : box_.extents[axis] + 2 * ghosts_[axis];
    }
    data_ = Kokkos::View<T*>("array", size);
    Kokkos::deep_copy(data_, T(ghost_value));
    auto const host = on_host(data_);
    for_each([&](Point const& at, int c, std::int64_t i) { host(i) = narrowed<T>(value(at, c)); });
    Kokkos::deep_copy(data_, host);
  }

  /// Calls `use(window, axes)`.
  template <class Use>
  void visit(Use const& use) const {
    if (axes_.size() == 1) use(window<1>(), axes<1>());
    if (axes_.size() == 2) use(window<2>(), axes<2>());
    if (axes_.size() == 3) use(window<3>(), axes<3>());
  }

  Window<T const, 3> read() const {
    std::optional<Window<T const, 3>> result;
    visit([&](auto const& own, auto const& axes) { result = broadcast<3>(own, axes); });
    return result.value();
  }

  /// For an array with all axes.
  Window<T, 3> whole() const {
    return {lattice_,    data_.data(), {strides_[0], strides_[1], strides_[2]},
            components_, strides_[3],  ghosts_};
  }

  /// The largest difference from `value`. A ghost that has changed counts too.
  double distance(Formula const& value) const {
    auto const host = on_host(data_);
    std::vector<Wide> expected(host.size(), ghost_value);
    for_each([&](Point const& at, int c, std::int64_t i) { expected[i] = value(at, c); });
    double largest = 0;
    for (std::size_t i = 0; i < host.size(); ++i) {
      double const difference = Kokkos::abs(detail::widen(host(i)) - expected[i]);
      if (difference > largest || std::isnan(difference)) largest = difference;
    }
    return largest;
  }

 private:
  static constexpr float ghost_value = 4096;

  template <int M>
  Coord<M> axes() const {
    Coord<M> result;
    std::copy_n(axes_.begin(), M, result.values);
    return result;
  }

  template <int M>
  Window<T, M> window() const {
    std::array<std::int64_t, M> strides{};
    for (int i = 0; i < M; ++i) strides[i] = strides_[axes_[i]];
    return {lattice_.sub_lattice(axes<M>()), data_.data(), strides, components_, strides_[3],
            select_axes(ghosts_, axes<M>())};
  }

  void for_each(std::function<void(Point const&, int, std::int64_t)> const& use) const {
    for (Point const& at : walk(box_, {}, Parity::all)) {
      Point const local = at - box_.origin + ghosts_;
      std::int64_t const site =
          local[0] * strides_[0] + local[1] * strides_[1] + local[2] * strides_[2];
      for (int c = 0; c < components_; ++c) use(at, c, site + c * strides_[3]);
    }
  }

  Lattice<3> lattice_;
  int components_;
  Box<3> box_;
  std::vector<int> axes_;
  Point ghosts_;
  std::array<std::int64_t, 4> strides_{};
  Kokkos::View<T*> data_;
};

constexpr Point all_axes{1, 1, 1};

/// Random matrices on a random lattice.
struct Problem {
  Random random;
  int axis = random.between(0, 4) % 3;
  /// The longest lines exceed the chunks that a CPU takes.
  int size = random.between(0, 9) == 0 ? random.between(257, 290) : random.between(1, 37);
  int components = random.between(1, 3);
  Lattice<3> lattice = random_lattice();
  MatrixForm form = random_form();
  Point varies = random_axes();
  Formula entries = {};

  Lattice<3> random_lattice() {
    int const most = size > 256 ? 2 : 7;
    Point extents{random.between(1, most), random.between(1, most), random.between(1, most)};
    extents[axis] = size;
    LatticeOptions<3> options = random_boxes(random, extents, {});
    options.check_calls = size % 2 == 0;
    return {MPI_COMM_WORLD, extents, options};
  }

  MatrixForm random_form() {
    MatrixForm result{.adjoint = random.between(0, 2) == 0};
    if (size <= 256 && random.between(0, 2) == 0) return result;
    Bands bands{random.between(0, 7), random.between(0, 7)};
    bands.cyclic = bands.lower + bands.upper < size && random.between(0, 1) == 0;
    result.bands = bands;
    return result;
  }

  /// The matrices' axis, and any others.
  Point random_axes() {
    Point has{random.between(0, 1), random.between(0, 1), random.between(0, 1)};
    has[axis] = 1;
    return has;
  }

  int row_entries() const { return form.bands ? form.bands->lower + form.bands->upper + 1 : size; }

  /// The column of an entry that the caller gives, or -1 if it lies outside the matrix.
  int column_of(int row, int component) const {
    if (!form.bands) return component;
    int const column = row - form.bands->lower + component;
    if (form.bands->cyclic) return (column + size) % size;
    return column >= 0 && column < size ? column : -1;
  }

  /// What lies outside the matrices must not be read.
  template <class Entry>
  AnyArray<Entry> entry_array() {
    return {random, lattice, varies, row_entries(), [&](Point const& at, int component) {
              return column_of(at[axis], component) < 0 ? Wide(std::nan(""))
                                                        : entries(at, component);
            }};
  }

  /// The product with `in`, on the whole lattice.
  Formula times(Formula const& in) const {
    Box<3> const whole{{}, lattice.extents()};
    std::vector<Wide> values;
    for (Point const& at : walk(whole, {}, Parity::all)) {
      for (int c = 0; c < components; ++c) values.push_back(in(at, c));
    }
    std::vector<Wide> sums(values.size());
    for (Point const& at : walk(whole, {}, Parity::all)) {
      for (int k = 0; k < row_entries(); ++k) {
        Point other = at;
        other[axis] = column_of(at[axis], k);
        if (other[axis] < 0) continue;
        Wide const entry = form.adjoint ? Kokkos::conj(entries(at, k)) : entries(at, k);
        std::int64_t const to = whole.index(form.adjoint ? other : at) * components;
        std::int64_t const from = whole.index(form.adjoint ? at : other) * components;
        for (int c = 0; c < components; ++c) sums[to + c] += entry * values[from + c];
      }
    }
    return [=, count = components](Point const& at, int c) {
      return sums[whole.index(at) * count + c];
    };
  }

  /// `Operator` is AxisMatrices or AxisSolver.
  template <class Operator, class Entry>
  Operator make() {
    std::optional<Operator> result;
    entry_array<Entry>().visit([&](auto const& own, auto const& axes) {
      result.emplace(Exec(), lattice, axis, own, axes, form);
    });
    return result.value();
  }

  /// Any box, but along the axis a whole one unless `cuts_lines`.
  Box<3> random_part(bool cuts_lines) {
    Box<3> part{{}, lattice.extents()};
    for (int other = 0; other < 3; ++other) {
      if (other == axis && !cuts_lines) continue;
      part.origin[other] = random.between(0, part.extents[other] / 2);
      part.extents[other] = random.between(1, part.extents[other] - part.origin[other]);
    }
    return part;
  }
};

template <class T, class Entry>
void check_products(unsigned seed) {
  INFO("seed " << seed);
  Problem problem{Random(seed)};
  Random& random = problem.random;
  problem.entries = noise_on<Entry>(problem.varies, 1);
  auto const matrices = problem.make<AxisMatrices<Entry, 3>, Entry>();
  for (int round = 0; round < 3; ++round) {
    INFO("round " << round);
    Point in_has = round == 0 ? all_axes : problem.random_axes();
    if (in_has == all_axes && round == 1) in_has[problem.axis] = 0;
    Formula const input = noise_on<T>(in_has, 2);
    AnyArray<T> const in(random, problem.lattice, in_has, problem.components, input);
    Formula const product = problem.times(input);
    bool const adds = random.between(0, 1) == 0;
    MatrixOptions const options{.update = adds ? Update::accumulate : Update::assign};

    Formula const before = noise_on<T>(all_axes, 3);
    AnyArray<T> const out(random, problem.lattice, all_axes, problem.components, before);
    Box<3> part{{}, problem.lattice.extents()};
    if (round == 1) part = problem.random_part(problem.lattice.rank_grid()[problem.axis] == 1);
    matrices.apply(Exec(), out.whole().within(part), in.read(), options);
    CHECK(out.distance([&](Point const& at, int c) {
      if (!part.contains(at)) return before(at, c);
      return product(at, c) + (adds ? before(at, c) : Wide());
    }) == 0);

    Point const kept = problem.random_axes();
    Box<3> summed{{}, all_axes};
    for (int axis = 0; axis < 3; ++axis) {
      if (kept[axis] != 0 || in_has[axis] + problem.varies[axis] == 0) continue;
      summed.extents[axis] = problem.lattice.extents()[axis];
    }
    AnyArray<T> const sums(random, problem.lattice, kept, problem.components, before);
    auto const source = in.read();
    sums.visit([&](auto const& own, auto const& axes) {
      matrices.apply_onto(Exec(), own, source, axes, options);
    });
    CHECK(sums.distance([&](Point const& at, int c) {
      Wide sum = adds ? before(at, c) : Wide();
      for (Point const& offset : walk(summed, {}, Parity::all)) sum += product(at + offset, c);
      return sum;
    }) == 0);
  }
}

/// Well conditioned, since each row has one entry that outweighs the others. Some groups of rows,
/// as large as the bands allow, have theirs in reverse order and zeros on the diagonal, which takes
/// pivoting.
template <class Entry>
Formula solvable_entries(Problem const& problem) {
  Bands const bands = problem.form.bands.value_or(Bands{problem.size - 1, problem.size - 1});
  int const group_rows = std::min(bands.lower, bands.upper) + 1;
  Formula const small = noise_on<Entry>(problem.varies, 1);
  return [&problem, group_rows, small](Point const& at, int component) {
    int const row = at[problem.axis];
    Point group = at;
    group[problem.axis] = row - row % group_rows;
    int const last = group[problem.axis] + group_rows - 1;
    bool const reversed = last < problem.size && small(group, -1).real() > 0;
    int const column = problem.column_of(row, component);
    if (column == (reversed ? last - row % group_rows : row)) {
      return small(at, component) + 32.0 * problem.row_entries();
    }
    return column == row ? Wide() : small(at, component);
  };
}

template <class T, class Entry>
void check_solves(unsigned seed) {
  INFO("seed " << seed);
  Problem problem{Random(seed)};
  Random& random = problem.random;
  problem.entries = solvable_entries<Entry>(problem);
  auto const solver = problem.make<AxisSolver<Entry, 3>, Entry>();
  double const tolerance = 256 * std::numeric_limits<detail::RealPartOf<T>>::epsilon();
  Formula const solution = noise_on<T>(all_axes, 2);
  Formula const product = problem.times(solution);
  Formula const before = noise_on<T>(all_axes, 3);
  AnyArray<T> const b(random, problem.lattice, all_axes, problem.components, product);
  AnyArray<T> const x(random, problem.lattice, all_axes, problem.components, before);
  Box<3> const part = problem.random_part(false);
  solver.solve(Exec(), x.whole().within(part), b.read());
  CHECK(x.distance([&](Point const& at, int c) {
    return part.contains(at) ? solution(at, c) : before(at, c);
  }) < tolerance);
  CHECK(b.distance(product) == 0);
  solver.solve(Exec(), b.whole(), b.whole());
  CHECK(b.distance(solution) < tolerance);
}

Lattice<3> cut_along(int axis, Point const& extents) {
  LatticeOptions<3> options{.ranks = all_axes};
  options.ranks[axis] = world_size();
  return {MPI_COMM_WORLD, extents, options};
}

/// Cyclic matrices along axis 0, with `shift(y)` added to the diagonal of the second difference.
Field<double, 2> shifted_laplacian(Lattice<3> const& lattice,
                                   std::function<double(int)> const& shift) {
  Field<double, 2> const entries("entries", lattice.sub_lattice<2>({0, 1}), 3);
  assign(entries, [&](Coord<2> const& at, int c) { return c == 1 ? 2 + shift(at[1]) : -1.0; });
  return entries;
}

constexpr MatrixForm three_cyclic_bands{.bands = Bands{1, 1, true}};

TEST_SUITE("matrices") {
  TEST_CASE("matrices along an axis equal a plain loop") {
    for (unsigned seed = 0; seed < 12; ++seed) {
      check_products<Wide, double>(seed);
      check_products<Wide, Wide>(100 + seed);
      check_products<float, float>(200 + seed);
      check_products<Complex, Complex>(300 + seed);
    }
  }

  TEST_CASE("solves undo a plain loop's products") {
    for (unsigned seed = 0; seed < 12; ++seed) {
      check_solves<Wide, double>(400 + seed);
      check_solves<Wide, Wide>(500 + seed);
      check_solves<float, float>(600 + seed);
      check_solves<Complex, Complex>(700 + seed);
    }
  }

  TEST_CASE("a plane wave is an eigenvector, in a chain whose ranks cut the axis") {
    // On four ranks, one has no sites and so no blocks.
    int const size = world_size() == 4 ? 3 : 12;
    Lattice<3> const lattice = cut_along(0, {size, 5, 3});
    auto const entries = shifted_laplacian(lattice, [](int y) { return 1.0 + y; });
    AxisMatrices const matrices(Exec(), lattice, 0, entries, {0, 1}, three_cyclic_bands);
    AxisSolver const solver(Exec(), lattice, 0, entries, {0, 1}, three_cyclic_bands);
    double const k = 2 * std::numbers::pi / size;
    Formula const wave = [&](Point const& at, int) {
      return Kokkos::polar(1.0 + at[2], k * at[0]);
    };
    Field<Wide, 3> const padded("wave", lattice, 1, Parity::all, {2, 1, 0});
    assign(padded, wave);
    Random random(0);
    AnyArray<Wide> const twice(random, lattice, all_axes, 1, wave);
    AnyArray<Wide> const back(random, lattice, all_axes, 1, noise_on<Wide>(all_axes, 0));

    Chain chain(Exec(), lattice, 1);
    auto const once = chain.scratch<Wide>("once");
    chain.add("all", [&](Exec const& exec, ChainBlock<3> const& block) {
      matrices.apply(exec, block[once], padded);
      matrices.apply(exec, block[twice.whole()], block[once]);
      solver.solve(exec, block[back.whole()], block[once]);
    });
    chain.set_block_slices(2);
    chain.run();
    CHECK(twice.distance([&](Point const& at, int c) {
      return std::pow(3 + at[1] - 2 * std::cos(k), 2) * wave(at, c);
    }) < 1e-12);
    CHECK(back.distance(wave) < 1e-12);
    CHECK(observe([&] { chain.run(); }).allocations.empty());
  }

  TEST_CASE("an axis that is not cut takes one launch, and no allocation or copy") {
    Lattice<3> const lattice = cut_along(2, {9, 4, 8});
    auto const entries = shifted_laplacian(lattice, [](int) { return 1.0; });
    AxisMatrices const matrices(Exec(), lattice, 0, entries, {0, 1}, three_cyclic_bands);
    AxisSolver const solver(Exec(), lattice, 0, entries, {0, 1}, three_cyclic_bands);
    Field<Wide, 3> const f("f", lattice, 2);
    auto const g = wrap(lattice, Kokkos::View<Wide**, Kokkos::LayoutLeft>("g", f.sites(), 2));
    assign(f, [](Point const& at, int c) { return Wide(at[1], c); });
    auto const both = [&] {
      matrices.apply(Exec(), g, f);
      solver.solve(Exec(), f, f);
    };
    both();
    // The second difference of a constant is zero.
    CHECK(count_differences(g, [](Point const& at, int c) { return Wide(at[1], c); }) == 0);
    Events const events = observe(both);
    CHECK(events.kernels.size() == 2);
    CHECK(events.allocations.empty());
    CHECK(events.copies == 0);
  }

  TEST_CASE("an output that is too large for the cache is written whole, and its ghosts are not") {
    constexpr int size = 64;
    Lattice<3> const lattice(MPI_COMM_SELF, {size, 1, 16403});
    AxisMatrices const matrices(Exec(), lattice, 0,
                                shifted_laplacian(lattice, [](int) { return 1.0; }), {0, 1},
                                three_cyclic_bands);
    Field<Wide, 1> const in("in", lattice.sub_lattice<1>({2}), 1);
    assign(in, [](Coord<1> const& at, int) { return Wide(at[0], 3); });
    // Only with four ghosts do the lines start on cache lines.
    for (int const ghosts : {1, 4}) {
      Field<Wide, 3> const out("out", lattice, 1, Parity::all, {ghosts, 0, 0});
      matrices.apply(Exec(), out, broadcast<3>(in, {2}));
      auto const host = on_host(out.view());
      Wide const* value = host.data();
      std::int64_t wrong = 0;
      for (int z = 0; z < lattice.extents()[2]; ++z) {
        for (int x = -ghosts; x < size + ghosts; ++x, ++value) {
          wrong += *value != (x < 0 || x >= size ? Wide() : Wide(z, 3));
        }
      }
      CHECK(wrong == 0);
    }
  }

  TEST_CASE("a singular matrix is named on every rank, but a badly scaled one is solved") {
    for (int const cut : {0, 1}) {
      Lattice<3> const lattice = cut_along(cut, {30, 5, 1});
      auto const factorise = [&](Field<double, 2> const& entries) {
        return AxisSolver(Exec(), lattice, 0, entries, {0, 1}, three_cyclic_bands);
      };
      // Its last pivot is rounding noise, not zero.
      check_error(ErrorKind::usage, {"*.3.*", "singular"},
                  [&] { factorise(shifted_laplacian(lattice, [](int y) { return y != 3; })); });
      auto const entries = shifted_laplacian(lattice, [](int) { return 1; });
      for (double const bad : {0.0, std::nan(""), std::numeric_limits<double>::infinity()}) {
        assign(entries, [&](Coord<2> const& at, int c) {
          return at == Coord<2>{17, 4} ? bad : 1 + 2.0 * (c == 1);
        });
        check_error(ErrorKind::usage, {"*.4.*", bad == 0 ? "singular" : "not finite, in row 17"},
                    [&] { factorise(entries); });
      }

      auto const unit = [](int i) { return i % 3 == 0 ? 1e-100 : 1; };
      assign(entries, [&](Coord<2> const& at, int c) { return unit(at[0]) * (c == 1 ? 3 : -1); });
      Random random(0);
      AnyArray<Wide> const x(random, lattice, all_axes, 1,
                             [&](Point const& at, int) { return Wide(unit(at[0])); });
      factorise(entries).solve(Exec(), x.whole(), x.whole());
      CHECK(x.distance([](Point const&, int) { return Wide(1); }) < 1e-14);
    }
  }

  TEST_CASE("matrices refuse what does not fit") {
    Lattice<3> const lattice(MPI_COMM_WORLD, {8, 4, 2},
                             {.checkerboard = all_axes, .ranks = {0, 1, 1}});
    auto const entries = shifted_laplacian(lattice, [](int) { return 1.0; });
    auto const refuses = [&](std::string const& part, int axis, Coord<2> const& axes,
                             MatrixForm const& form) {
      check_error(ErrorKind::usage, {part},
                  [&] { AxisMatrices(Exec(), lattice, axis, entries, axes, form); });
    };
    refuses("no axis 3", 3, {0, 1}, three_cyclic_bands);
    refuses("lack axis 2", 2, {0, 1}, three_cyclic_bands);
    refuses("not distinct", 0, {0, 0}, three_cyclic_bands);
    refuses("another extent", 0, {0, 2}, three_cyclic_bands);
    refuses("need 8 components", 0, {0, 1}, {});
    refuses("need 4 components", 0, {0, 1}, {.bands = Bands{1, 2}});
    refuses("negative", 0, {0, 1}, {.bands = Bands{-1, 3}});
    refuses("overlap", 1, {0, 1}, {.bands = Bands{2, 2, true}});
    if (world_size() > 1) refuses("disagree", world_rank() % 2, {0, 1}, three_cyclic_bands);

    AxisMatrices const matrices(Exec(), lattice, 0, entries, {0, 1}, three_cyclic_bands);
    AxisSolver const solver(Exec(), lattice, 0, entries, {0, 1}, three_cyclic_bands);
    using Values = Field<Wide, 3>;
    Values const f("f", lattice, 2);
    auto const refuses_input = [&](std::string const& part, Values const& in) {
      check_error(ErrorKind::usage, {part}, [&] { matrices.apply(Exec(), f, in); });
      check_error(ErrorKind::usage, {part}, [&] { solver.solve(Exec(), f, in); });
    };
    refuses_input("1 components", Values("in", lattice, 1));
    refuses_input("all sites", Values("in", lattice, 2, Parity::odd));
    refuses_input("another extent", Values("in", cut_along(0, {8, 4, 3}), 2));
    check_error(ErrorKind::usage, {"aliases"}, [&] { matrices.apply(Exec(), f, f); });
    check_error(ErrorKind::usage, {"lacks the matrices' axis"}, [&] {
      matrices.apply_onto(Exec(), Field<Wide, 2>("out", lattice.sub_lattice<2>({1, 2}), 2), f,
                          {1, 2});
    });
    Box<3> const one_row{lattice.local_box().origin, {1, 4, 2}};
    check_error(ErrorKind::usage, {"only a part"},
                [&] { solver.solve(Exec(), window(f).within(one_row), f); });
  }
}

}  // namespace latkit::test::matrix_tests
