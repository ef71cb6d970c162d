#include <cstring>
#include <latkit/lattice/as_reals.hpp>
#include <latkit/lattice/detail/lanes.hpp>
#include <latkit/lattice/linear.hpp>
#include <latkit/lattice/quda_layout.hpp>
#include <latkit/lattice/spin.hpp>
#include <numeric>

#include "support/grid_fields.hpp"

namespace latkit::test {

namespace {

/// With the fifth axis last or first, and all ranks along t.
Lattice<5> solver_lattice(bool s_first) {
  int const ranks = world_size();
  if (s_first) {
    return {MPI_COMM_WORLD,
            {6, 8, 6, 4, 4 * ranks},
            {.checkerboard = {0, 1, 1, 1, 1}, .ranks = {1, 1, 1, 1, ranks}}};
  }
  return {MPI_COMM_WORLD,
          {8, 6, 4, 4 * ranks, 6},
          {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {1, 1, 1, ranks, 1}}};
}

Complex complex_label(Coord<5> const& point, int component) {
  return {static_cast<float>(linear_index(point, Coord<5>::filled(16))),
          static_cast<float>(component)};
}

/// QUDA's formulas for one field, in bytes.
struct QudaFormulas {
  Lattice<5> lattice;
  Parity parity;
  QudaLayout<5> layout;
  std::int64_t colours;
  std::int64_t real_bytes;
  /// N, which `layout` may leave to latkit.
  std::int64_t vector_reals;

  int components() const { return static_cast<int>(layout.spins * colours); }
  std::int64_t half_sites() const { return lattice.local_box().volume() / 2; }
  std::int64_t value_bytes() const { return half_sites() * 2 * components() * real_bytes; }
  bool is_staggered_half() const { return layout.spins == 1 && real_bytes == 2; }

  std::int64_t half_bytes() const {
    if (layout.field_order != QudaOrder::native) return value_bytes();
    return (value_bytes() + (real_bytes < 4 ? 4 * half_sites() : 0) + 127) / 128 * 128;
  }
  std::int64_t bytes() const { return (parity == Parity::all ? 2 : 1) * half_bytes(); }

  std::int64_t row(Coord<5> const& point) const {
    Box<5> const& box = lattice.local_box();
    return linear_index(select_axes(point - box.origin, layout.order),
                        select_axes(box.extents, layout.order)) /
           2;
  }

  std::int64_t half_start(Coord<5> const& point) const {
    int sum = layout.field_order == QudaOrder::cps_wilson ? 1 : 0;
    for (int axis = 0; axis < 5; ++axis)
      sum += lattice.checkerboard()[axis] * (point[axis] - lattice.local_box().origin[axis]);
    return parity == Parity::all ? sum % 2 * half_bytes() : 0;
  }

  std::int64_t real(Coord<5> const& point, int component, int part) const {
    std::int64_t const h = row(point);
    std::int64_t i = 2 * component + part;
    if (layout.field_order == QudaOrder::qdp_dirac)
      i = 2 * (component % colours * layout.spins + component / colours) + part;
    if (layout.field_order != QudaOrder::native)
      return half_start(point) + real_bytes * (2 * h * components() + i);
    if (is_staggered_half()) return half_start(point) + 16 * h + 2 * i;
    return half_start(point) +
           real_bytes * ((i / vector_reals * half_sites() + h) * vector_reals + i % vector_reals);
  }

  std::int64_t scale(Coord<5> const& point) const {
    return half_start(point) +
           (is_staggered_half() ? 16 * row(point) + 12 : value_bytes() + 4 * row(point));
  }
};

/// All parities, with both kinds of preconditioning, and with the fifth axis last or first.
std::vector<QudaFormulas> quda_fields(QudaLayout<5> layout, int colours, int real_bytes,
                                      int vector_reals) {
  Coord<5> const extents{6, 2, 2, 6 * world_size(), 3};
  Coord<5> const ranks{1, 1, 1, world_size(), 1};
  LatticeOptions<5> uneven{.checkerboard = {1, 1, 1, 1, 0}, .ranks = ranks};
  // The last rank starts at an odd coordinate, and those between have no sites.
  uneven.cuts[3].assign(world_size() + 1, 3);
  uneven.cuts[3].front() = 0;
  uneven.cuts[3].back() = extents[3];
  Coord<5> const s_first{4, 0, 1, 2, 3};
  std::vector<QudaFormulas> fields;
  auto const add = [&](Lattice<5> const& lattice) {
    for (Parity const parity : {Parity::all, Parity::even, Parity::odd})
      fields.push_back({lattice, parity, layout, colours, real_bytes, vector_reals});
  };
  add({MPI_COMM_WORLD, extents, uneven});
  add({MPI_COMM_WORLD,
       {6, 2, 2, 2 * world_size(), 2},
       {.checkerboard = {1, 1, 1, 1, 1}, .ranks = ranks}});
  layout.order = {1, 2, 3, 4, 0};
  add({MPI_COMM_WORLD,
       select_axes(extents, s_first),
       {.checkerboard = {0, 1, 1, 1, 1}, .ranks = select_axes(ranks, s_first)}});
  return fields;
}

template <class T>
T value_at(void const* array, std::int64_t byte) {
  T value;
  std::memcpy(&value, static_cast<char const*>(array) + byte, sizeof(T));
  return value;
}

template <class Real>
void check_quda_order(QudaLayout<5> const& layout, int colours, int vector_reals = 0) {
  using T = Kokkos::complex<Real>;
  for (QudaFormulas const& quda : quda_fields(layout, colours, sizeof(Real), vector_reals)) {
    int const components = quda.components();
    CHECK(quda_bytes<Real>(quda.lattice, components, quda.parity, quda.layout) == quda.bytes());
    Kokkos::View<T*> const memory("quda", quda.bytes() / sizeof(T));
    auto const field =
        wrap_quda<Exec>(quda.lattice, memory.data(), components, quda.parity, quda.layout);
    assign(field, complex_label);
    auto const host = on_host(memory);
    std::int64_t wrong = 0;
    for (Coord<5> const& point : points_of(field)) {
      for (int c = 0; c < components; ++c)
        wrong += host(quda.real(point, c, 0) / sizeof(T)) != T(complex_label(point, c));
    }
    CHECK(wrong == 0);
  }
}

/// Each site has another size, and the first is zero.
Complex uneven_value(Coord<5> const& point, int component) {
  auto const site = static_cast<float>(linear_index(point, Coord<5>::filled(7)));
  auto const c = static_cast<float>(component);
  return {site * std::sin(site + c), site * std::cos(site * c)};
}

template <class Integer>
void check_quda_integers(QudaLayout<5> const& layout, int colours, int vector_reals) {
  for (QudaFormulas const& quda : quda_fields(layout, colours, sizeof(Integer), vector_reals)) {
    int const components = quda.components();
    CHECK(quda_bytes<Integer>(quda.lattice, components, quda.parity, quda.layout) == quda.bytes());
    Kokkos::View<Integer*> const memory("quda", quda.bytes() / sizeof(Integer));
    Field<Complex, 5> const values("values", quda.lattice, components, quda.parity);
    assign(values, uneven_value);
    pack_quda(Exec(), memory.data(), values, quda.layout);
    auto const host = on_host(memory);
    auto const stored = [&](Coord<5> const& point, int c) {
      double const scale = value_at<float>(host.data(), quda.scale(point));
      return scale *
             Kokkos::complex<double>(value_at<Integer>(host.data(), quda.real(point, c, 0)),
                                     value_at<Integer>(host.data(), quda.real(point, c, 1)));
    };
    std::int64_t wrong = 0;
    for (Coord<5> const& point : points_of(values)) {
      double largest = 0;
      double error = 0;
      for (int c = 0; c < components; ++c) {
        Kokkos::complex<double> const value = uneven_value(point, c);
        auto const difference = stored(point, c) - value;
        largest = std::max({largest, std::abs(value.real()), std::abs(value.imag())});
        error = std::max({error, std::abs(difference.real()), std::abs(difference.imag())});
      }
      double const step = largest / std::numeric_limits<Integer>::max();
      wrong += !(std::abs(value_at<float>(host.data(), quda.scale(point)) - step) <= 1e-7 * step);
      wrong += !(error <= 0.505 * step);
    }
    CHECK(wrong == 0);
    unpack_quda(Exec(), values, memory.data(), quda.layout);
    CHECK(count_differences(values, [&](Coord<5> const& point, int c) {
            return Complex(stored(point, c));
          }) == 0);
  }
}

using Wider = Kokkos::complex<double>;
using PlainSpins = std::array<std::array<Wider, 4>, 4>;

constexpr std::array all_bases{GammaBasis::degrand_rossi, GammaBasis::ukqcd, GammaBasis::qlattice,
                               GammaBasis::openqcd};

PlainSpins spin_product(PlainSpins const& a, PlainSpins const& b) {
  PlainSpins product{};
  for (int n = 0; n < 64; ++n) product[n / 16][n % 4] += a[n / 16][n / 4 % 4] * b[n / 4 % 4][n % 4];
  return product;
}

/// The matrices for x, y, z and t, as each program has them.
PlainSpins gamma_of(GammaBasis basis, int mu) {
  Wider const i(0, 1);
  std::array<PlainSpins, 4> const degrand_rossi{
      PlainSpins{{{0, 0, 0, i}, {0, 0, i, 0}, {0, -i, 0, 0}, {-i, 0, 0, 0}}},
      PlainSpins{{{0, 0, 0, -1}, {0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 0}}},
      PlainSpins{{{0, 0, i, 0}, {0, 0, 0, -i}, {-i, 0, 0, 0}, {0, i, 0, 0}}},
      PlainSpins{{{0, 0, 1, 0}, {0, 0, 0, 1}, {1, 0, 0, 0}, {0, 1, 0, 0}}}};
  if (basis == GammaBasis::ukqcd && mu == 3)
    return {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, -1, 0}, {0, 0, 0, -1}}};
  constexpr double signs[4][4] = {{1, 1, 1, 1}, {1, -1, 1, 0}, {-1, 1, -1, 1}, {-1, 1, -1, -1}};
  PlainSpins result = degrand_rossi[mu];
  for (int n = 0; n < 16; ++n) result[n / 4][n % 4] *= signs[static_cast<int>(basis)][mu];
  return result;
}

/// Of x, y, z and t for 0 to 3, and their product for 4.
PlainSpins gamma_or_gamma5(GammaBasis basis, int mu) {
  if (mu < 4) return gamma_of(basis, mu);
  return spin_product(spin_product(gamma_of(basis, 0), gamma_of(basis, 1)),
                      spin_product(gamma_of(basis, 2), gamma_of(basis, 3)));
}

int propagator_index(PropagatorOrder order, int a, int i, int b, int k) {
  if (order == PropagatorOrder::spins_outermost) return ((4 * a + b) * 3 + i) * 3 + k;
  if (order == PropagatorOrder::sink_outermost) return 12 * (3 * a + i) + 3 * b + k;
  return 12 * (3 * b + k) + 3 * a + i;
}

/// By (site, component).
template <FieldLike F>
auto site_values(F const& field) {
  Kokkos::View<typename F::value_type**> const values("values", field.sites(), field.components());
  transfer_elements<false>(field.accessor(), values);
  return on_host(values);
}

}  // namespace

TEST_SUITE_BEGIN("layouts");

TEST_CASE("Grid's layout follows its formula, for any lanes, order, parity and pieces") {
  for (bool const s_first : {true, false}) {
    Lattice<5> const lattice = solver_lattice(s_first);
    Coord<5> const order = s_first ? Coord<5>{0, 1, 2, 3, 4} : Coord<5>{4, 0, 1, 2, 3};
    for (Parity const parity : {Parity::all, Parity::even, Parity::odd}) {
      Field<Complex, 5> const plain("plain", lattice, 6, parity);
      assign(plain, complex_label);
      for (int const lanes : {1, 2, 8, 16, 32}) {
        GridArrays<Complex, 5> const arrays(lattice, 6, parity, {grid_lanes(lanes, order), order},
                                            lanes == 8 ? 3 : 1);
        latkit::assign(Exec(), arrays.field, plain);
        CHECK(arrays.differences(complex_label) == 0);
        CHECK(count_differences(arrays.field, complex_label) == 0);
      }
    }
  }
  CHECK(grid_lanes<4>(8) == Coord<4>{1, 2, 2, 2});
  CHECK(grid_lanes<3>(16) == Coord<3>{2, 2, 4});
  CHECK(grid_lanes<5>(4, {4, 0, 1, 2, 3}) == Coord<5>{1, 1, 2, 2, 1});
}

TEST_CASE("lanes that are written around the cache arrive, at any alignment") {
  // Only large fields are streamed, so this calls the kernel itself.
  Lattice<1> const lattice(MPI_COMM_SELF, {16});
  Kokkos::View<Complex*, Kokkos::HostSpace> const memory("lanes", 16 * 3 + 1);
  std::array<Complex, 16 * 3> rows;
  for (int n = 0; n < 16 * 3; ++n) rows[n] = Complex(static_cast<float>(n), 1);
  for (int const lanes : {1, 2, 4, 16}) {
    for (int const shift : {0, 1}) {
      Kokkos::deep_copy(memory, Complex());
      auto const field =
          wrap_grid<Kokkos::HostSpace>(lattice, &memory(shift), 3, Parity::all, {{lanes}});
      detail::write_lanes(field.accessor(), 0, 3, [&](int lane) { return &rows[3 * lane]; }, true);
      detail::simd::finish_streaming();
      for (int n = 0; n < 16 * 3; ++n)
        CHECK(memory(shift + n) == (n < 3 * lanes ? rows[n % lanes * 3 + n / lanes] : Complex()));
    }
  }
}

TEST_CASE("Grid's layout refuses what does not fit") {
  Lattice<5> const lattice = solver_lattice(true);
  auto const refuses = [&](std::string const& text, GridLayout<5> const& layout, int pieces = 1) {
    check_local_error(ErrorKind::usage, {text},
                      [&] { GridArrays<Complex, 5>(lattice, 6, Parity::odd, layout, pieces); });
  };
  refuses("do not divide the extents 6.4.6.4.4", {.lanes = {1, 8, 1, 1, 1}});
  refuses("do not divide", {.lanes = {1, 1, 0, 1, 1}});
  refuses("not distinct", {.order = {0, 1, 2, 3, 3}});
  refuses("first checkerboard axis", {.order = {0, 2, 1, 3, 4}});
  refuses("4 pieces", {}, 4);
  check_local_error(ErrorKind::usage, {"null"}, [&] {
    wrap_grid<Exec>(lattice, static_cast<Complex*>(nullptr), 1, Parity::all, {});
  });
  check_local_error(ErrorKind::usage, {"power of two"}, [] { grid_lanes<4>(6); });
}

TEST_CASE("QUDA's native and host orders follow their formulas") {
  check_quda_order<double>({}, 3, 2);
  check_quda_order<float>({}, 3, 4);
  check_quda_order<float>({.spins = 1}, 3, 2);
  check_quda_order<float>({.spins = 2, .vector_reals = 8}, 6, 8);
  for (QudaOrder const order : {QudaOrder::dirac, QudaOrder::qdp_dirac, QudaOrder::cps_wilson}) {
    check_quda_order<double>({order}, 3);
    check_quda_order<float>({order, 2}, 5);
  }
}

TEST_CASE("QUDA's half and quarter precision round to the nearest integer, at the right places") {
  check_quda_integers<std::int16_t>({.vector_reals = 8}, 3, 8);
  check_quda_integers<std::int16_t>({.spins = 1}, 3, 2);
  check_quda_integers<std::int8_t>({.vector_reals = 4}, 3, 4);
  check_quda_integers<std::int8_t>({.spins = 1}, 3, 2);

  Lattice<5> const lattice(MPI_COMM_SELF, {2, 2, 2, 2, 1}, {.checkerboard = {1, 1, 1, 1, 0}});
  Field<Complex, 5> const field("field", lattice, 3);
  assign(field, [](Coord<5> const& point, int c) {
    return Complex(1, c == 1 && point[3] == 1 ? (point[0] == 0 ? NAN : INFINITY) : 0);
  });
  Kokkos::View<std::int16_t*> const memory("quda", 16 * 8);
  pack_quda(Exec(), memory.data(), field, {.spins = 1});
  unpack_quda(Exec(), field, memory.data(), {.spins = 1});
  auto const values = site_values(field);
  for (int site = 0; site < 16; ++site) CHECK(std::isnan(values(site, 0).real()) == (site >= 8));
}

TEST_CASE("QUDA's orders refuse what does not fit") {
  Lattice<5> const lattice = solver_lattice(false);
  Complex somewhere;
  auto const refuses = [&](std::string const& text, Lattice<5> const& on, int components,
                           QudaLayout<5> const& layout) {
    check_local_error(ErrorKind::usage, {"wrap_quda", text},
                      [&] { wrap_quda<Exec>(on, &somewhere, components, Parity::all, layout); });
  };
  refuses("are not 4 spins", lattice, 3, {});
  refuses("are not 0 spins", lattice, 3, {.spins = 0});
  refuses("give vector_reals", lattice, 48, {.spins = 2});
  refuses("vectors of 16 reals", lattice, 12, {.vector_reals = 16});
  refuses("vectors of 3 reals", lattice, 12, {.vector_reals = 3});
  refuses("first axis of the checkerboard", solver_lattice(true), 12, {});
  refuses("first axis of the checkerboard", {MPI_COMM_SELF, {2, 2, 2, 2, 2}}, 12, {});
  check_local_error(ErrorKind::usage, {"null"}, [&] {
    wrap_quda<Exec>(lattice, static_cast<Complex*>(nullptr), 12, Parity::odd);
  });
  check_local_error(ErrorKind::usage, {"only the native"}, [&] {
    quda_bytes<std::int16_t>(lattice, 12, Parity::odd, {QudaOrder::dirac});
  });
  check_local_error(ErrorKind::usage, {"would not be aligned"}, [&] {
    quda_bytes<std::int8_t>(Lattice<1>(MPI_COMM_SELF, {2}, {.checkerboard = {1}}), 3, Parity::odd,
                            {.spins = 1});
  });
  Field<Complex, 5> const field("field", lattice, 12, Parity::odd);
  alignas(float) std::int16_t words[2] = {};
  check_local_error(ErrorKind::usage, {"pack_quda", "aligned as a float"},
                    [&] { pack_quda(Exec(), words + 1, field, {.vector_reals = 8}); });
}

TEST_CASE("converting a spinor commutes with each gamma matrix, and keeps its norm") {
  Lattice<5> const lattice(MPI_COMM_WORLD, {2, 1, 1, 2 * world_size(), 1});
  for (int const colours : {3, 2}) {
    Field<Wider, 5> const psi("psi", lattice, 4 * colours);
    Field<Wider, 5> const converted("converted", lattice, 4 * colours, Parity::all, {1});
    for (int n = 0; n < 16 * 5; ++n) {
      CAPTURE(n);
      GammaBasis const from = all_bases[n % 4];
      GammaBasis const to = all_bases[n / 4 % 4];
      assign(psi, uneven_value);
      convert_spinor(Exec(), converted, to, psi, from);
      CHECK(norm2(Exec(), converted) == doctest::Approx(norm2(Exec(), psi)).epsilon(1e-14));
      auto const multiply = [&](Field<Wider, 5> const& field, GammaBasis basis) {
        auto const values = site_values(field);
        PlainSpins const matrix = gamma_or_gamma5(basis, n / 16);
        assign(field, [&](Coord<5> const& point, int c) {
          Wider sum;
          for (int b = 0; b < 4; ++b) {
            sum += matrix[c / colours][b] *
                   values(lattice.local_sites().index(point), b * colours + c % colours);
          }
          return sum;
        });
      };
      multiply(converted, to);
      multiply(psi, from);
      convert_spinor(Exec(), psi, to, psi, from);
      axpby(Exec(), psi, 1, psi, -1, converted);
      CHECK(norm(Exec(), psi) <= 1e-15 * norm(Exec(), converted));
    }
  }
}

TEST_CASE("the rotation into the UKQCD basis has QUDA's sign") {
  Lattice<1> const lattice(MPI_COMM_SELF, {1});
  Field<Complex, 1> const psi("psi", lattice, 4);
  Field<Wider, 1> const rotated("rotated", lattice, 4);
  assign(psi, [](Coord<1> const&, int spin) { return Complex(static_cast<float>(1 << spin)); });
  convert_spinor(Exec(), rotated, GammaBasis::ukqcd, psi, GammaBasis::degrand_rossi);
  std::array const expected{2 + 8, -1 - 4, 2 - 8, -1 + 4};
  for (int spin = 0; spin < 4; ++spin)
    CHECK(site_values(rotated)(0, spin).real() == doctest::Approx(expected[spin] / std::sqrt(2)));
}

TEST_CASE("a propagator that is a gamma matrix becomes the other basis's, in any order") {
  Lattice<2> const lattice(MPI_COMM_WORLD, {2, 3});
  Field<Wider, 2> const in("in", lattice, 144);
  auto const out = lane_field<Wider>(lattice, 144, Parity::all);
  for (int n = 0; n < 16 * 9; ++n) {
    CAPTURE(n);
    PropagatorForm const from{static_cast<PropagatorOrder>(n % 3), all_bases[n / 9 % 4]};
    PropagatorForm const to{static_cast<PropagatorOrder>(n / 3 % 3), all_bases[n / 36]};
    // Each pair of colours has another matrix, and some of them are not symmetric.
    auto const components = [](PropagatorForm const& form) {
      std::array<Wider, 144> values;
      for (int colours = 0; colours < 9; ++colours) {
        PlainSpins const matrix = gamma_or_gamma5(form.basis, colours % 5);
        for (int spins = 0; spins < 16; ++spins) {
          values[propagator_index(form.order, spins / 4, colours / 3, spins % 4, colours % 3)] =
              (colours + 1.0) * matrix[spins / 4][spins % 4];
        }
      }
      return values;
    };
    auto const given = components(from);
    auto const expected = components(to);
    assign(in, [&](Coord<2> const& point, int c) { return (point[0] + 1.0) * given[c]; });
    convert_propagator(Exec(), out, to, in, from);
    auto const values = site_values(out);
    auto const points = points_of(out);
    double error = 0;
    for (std::size_t at = 0; at < values.size(); ++at)
      error += abs(values(at / 144, at % 144) - (points[at / 144][0] + 1.0) * expected[at % 144]);
    CHECK(error < 1e-11);
    if (to.order != from.order) continue;
    convert_propagator(Exec(), in, to, in, from);
    axpby(Exec(), in, 1, in, -1, out);
    CHECK(norm(Exec(), in) < 1e-13);
  }
}

TEST_CASE("a propagator's columns, and a field's real parts, share its memory in any layout") {
  Lattice<5> const lattice(MPI_COMM_WORLD, {4, 2, 2, 2 * world_size(), 1},
                           {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {1, 1, 1, world_size(), 1}});
  auto const check_views = [](auto const& propagator) {
    for (int n = 0; n < 3 * 12; n += 5) {
      auto const order = static_cast<PropagatorOrder>(n / 12);
      assign(propagator, complex_label);
      CHECK(count_differences(propagator_column(propagator, order, n % 4, n % 3),
                              [&](Coord<5> const& point, int c) {
                                return complex_label(
                                    point, propagator_index(order, c / 3, c % 3, n % 4, n % 3));
                              }) == 0);
    }
    assign(as_reals(propagator), [](Coord<5> const& point, int c) {
      return c % 2 == 0 ? complex_label(point, 0).real() : static_cast<float>(c);
    });
    CHECK(count_differences(propagator, [](Coord<5> const& point, int c) {
            return complex_label(point, 2 * c + 1);
          }) == 0);
  };
  check_views(Field<Complex, 5>("padded", lattice, 144, Parity::odd, {1, 0, 0, 1, 0}));
  check_views(lane_field<Complex>(lattice, 144, Parity::all));
  GridArrays<Complex, 5> const in_lanes(lattice, 144, Parity::all, {{2, 1, 2, 1, 1}});
  check_views(in_lanes.field);
}

TEST_CASE("conversions keep infinities to themselves, and refuse what does not fit") {
  Lattice<1> const lattice(MPI_COMM_SELF, {2});
  Field<Complex, 1> const first("first", lattice, 144);
  Field<Complex, 1> const second("second", lattice, 144);
  Field<Complex, 1> const narrow("narrow", lattice, 6);
  auto const only = [](int component) {
    return [=](Coord<1> const&, int c) { return Complex(c == component ? INFINITY : 0); };
  };
  assign(first, only(9));
  PropagatorForm const qlattice{PropagatorOrder::sink_outermost};
  convert_propagator(Exec(), second, qlattice, first, {});
  CHECK(count_differences(second, only(3)) == 0);

  auto const refuses = [](std::string const& text, std::function<void()> const& call) {
    check_local_error(ErrorKind::usage, {text}, call);
  };
  GammaBasis const basis = GammaBasis::ukqcd;
  refuses("aliases", [&] { convert_propagator(Exec(), first, qlattice, first, {}); });
  refuses("144 components, not 6", [&] { convert_propagator(Exec(), narrow, {}, narrow, {}); });
  refuses("differ", [&] { convert_propagator(Exec(), narrow, {}, first, {}); });
  refuses("differ", [&] { convert_spinor(Exec(), narrow, basis, first, basis); });
  refuses("not 4 spins", [&] { convert_spinor(Exec(), narrow, basis, narrow, basis); });
  refuses("144 components", [&] { propagator_column(narrow, qlattice.order, 0, 0); });
  refuses("spin 4", [&] { propagator_column(first, qlattice.order, 4, 0); });
}

TEST_CASE("ranks may be numbered with the last axis fastest, or give their own positions") {
  int const size = world_size();
  int const rank = world_rank();
  Coord<3> const grid = size == 4 ? Coord<3>{2, 1, 2} : Coord<3>{1, size, 1};
  Coord<3> const box{2, 4, 6};
  Lattice<3> const ordered(MPI_COMM_WORLD, grid * box,
                           {.ranks = grid, .rank_order = RankOrder::last_axis_fastest});
  Coord<3> const place = size == 4 ? Coord<3>{rank / 2, 0, rank % 2} : Coord<3>{0, rank, 0};
  CHECK(ordered.local_box() == Box<3>{place * box, box});
  CHECK(Lattice<3>::from_position(MPI_COMM_WORLD, grid * box, place) == ordered);

  std::vector<int> places(size);
  std::iota(places.begin(), places.end(), 0);
  do {
    Coord<3> const position = point_at(places[rank], grid);
    auto const lattice = Lattice<3>::from_position(MPI_COMM_WORLD, grid * box, position);
    CHECK(lattice.local_box() == Box<3>{position * box, box});
    CHECK(lattice.decomposition().owner(position * box) == lattice.comm().rank());
  } while (std::next_permutation(places.begin(), places.end()));

  auto const refuses = [&](std::string const& text, int at, int ranks = 0) {
    check_error(ErrorKind::usage, {text}, [&] {
      Lattice<2>::from_position(MPI_COMM_WORLD, {12, 12}, {0, at}, {.ranks = {0, ranks}});
    });
  };
  refuses("outside", rank - 1);
  refuses("outside", rank + 1);
  refuses("leave holes", rank, size + 1);
  if (size > 1) refuses("repeat", 0);
  if (size > 2) refuses("repeat", rank == 1 ? 0 : rank);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("layouts-fixtures");

namespace {

/// Each value in the dumps is its site's number plus 1, with s slowest, and its component.
/// With real `T`, the dump has the real and the imaginary parts in separate vectors.
template <class T>
void check_grid_dump(std::string const& path, int lanes) {
  constexpr bool is_split = std::floating_point<T>;
  constexpr int components = is_split ? 24 : 12;
  Lattice<5> const lattice(MPI_COMM_SELF, {6, 4, 4, 8, 2}, {.checkerboard = {1, 1, 1, 1, 0}});
  std::string const bytes = read_all(path);
  Kokkos::View<T*> const memory("dump", lattice.volume() / 2 * components);
  auto const host = Kokkos::create_mirror_view(memory);
  CHECK(bytes.size() == host.size() * sizeof(T));
  bytes.copy(reinterpret_cast<char*>(host.data()), host.size() * sizeof(T));
  Kokkos::deep_copy(memory, host);
  Coord<5> const order{4, 0, 1, 2, 3};
  auto const dump = wrap_grid<Exec>(lattice, memory.data(), components, Parity::odd,
                                    {grid_lanes(lanes, order), order});
  Field<Wider, 5> const field("field", lattice, 12, Parity::odd);
  if constexpr (is_split) {
    latkit::assign(Exec(), as_reals(field), dump);
  } else {
    latkit::assign(Exec(), field, dump);
  }
  CHECK(count_differences(field, [&](Coord<5> const& point, int c) {
          return Wider(static_cast<double>(linear_index(point, lattice.extents()) + 1), c);
        }) == 0);
}

/// openQCD's files on 4^4 sites have z fastest, then y, x and t.
std::int64_t openqcd_site(Coord<4> const& point) {
  return point[2] + 4 * (point[1] + 4 * (point[0] + 4 * point[3]));
}

Wider openqcd_value(std::string const& file, int header_bytes, std::int64_t number) {
  return {value_at<double>(file.data(), header_bytes + 16 * number),
          value_at<double>(file.data(), header_bytes + 16 * number + 8)};
}

}  // namespace

TEST_CASE("dumps of Grid's own memory have their values at the right sites") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  check_grid_dump<Complex>(folder + "/grid-memory-f32-8lanes.raw", 8);
  check_grid_dump<Wider>(folder + "/grid-memory-f64-2lanes.raw", 2);
  check_grid_dump<double>(folder + "/grid-memory-f64-8lanes-rrii.raw", 8);
}

TEST_CASE("openQCD's own hopping term holds with the gamma matrices of every basis") {
  std::string const folder = fixture_folder("milc-openqcd");
  if (folder.empty()) return;
  Lattice<4> const lattice(MPI_COMM_SELF, {4, 4, 4, 4});
  std::string const links = read_all(folder + "/openqcd-4x4x4x4-open.cnfg");
  for (GammaBasis const basis : all_bases) {
    auto const converted = [&](std::string const& name) {
      std::string const file = read_all(folder + name);
      Field<Wider, 4> const field("spinor", lattice, 12);
      assign(field, [&](Coord<4> const& point, int c) {
        return openqcd_value(file, 28, 12 * openqcd_site(point) + c);
      });
      convert_spinor(Exec(), field, basis, field, GammaBasis::openqcd);
      return site_values(field);
    };
    auto const source = converted("/openqcd-4x4x4x4-source.sfld");
    auto const hop = converted("/openqcd-4x4x4x4-hop.sfld");
    double error = 0;
    // The boundaries are open, so only the inner slices have all neighbours.
    for (Coord<4> const& point :
         walk<4>({{0, 0, 0, 1}, {4, 4, 4, 2}}, {1, 1, 1, 1}, Parity::even)) {
      std::array<Wider, 12> sum{};
      for (int direction = 0; direction < 8; ++direction) {
        int const mu = direction / 2;
        bool const forward = direction % 2 == 0;
        Coord<4> next = point;
        next[mu] = (point[mu] + (forward ? 1 : 3)) % 4;
        // An odd site has the links that leave and that reach it, for t, x, y and z.
        std::int64_t const link = openqcd_site(next) / 2 * 8 + (mu + 1) % 4 * 2 + (forward ? 1 : 0);
        PlainSpins const matrix = gamma_of(basis, mu);
        for (int n = 0; n < 144; ++n) {
          int const row = n / 12;
          int const column = n % 12;
          Wider const colour =
              forward ? openqcd_value(links, 24, 9 * link + row % 3 * 3 + column % 3)
                      : conj(openqcd_value(links, 24, 9 * link + column % 3 * 3 + row % 3));
          Wider const spin = (row / 3 == column / 3 ? 1.0 : 0.0) +
                             (forward ? -1.0 : 1.0) * matrix[row / 3][column / 3];
          sum[row] -= 0.5 * spin * colour * source(lattice.local_sites().index(next), column);
        }
      }
      for (int c = 0; c < 12; ++c)
        error += abs(sum[c] - hop(lattice.local_sites().index(point), c));
    }
    CHECK(error < 1e-11);
  }
}

TEST_SUITE_END();

}  // namespace latkit::test
