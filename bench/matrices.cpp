// The gyro-average and the field solve at the size that one of GENE's ranks holds, against BLAS and
// LAPACK on arrays that are already arranged for them.
#include <latkit/stencil/axis_matrices.hpp>
#include <latkit/stencil/axis_solver.hpp>
#include <latkit/stencil/for_each_site.hpp>

#include "vendor_blas.hpp"

namespace latkit::bench {
namespace matrix_problem {

using Number = Kokkos::complex<double>;
using Point = Coord<6>;

/// x, y, z, the two velocities, and species. The matrices act along x.
constexpr int size = 120;
constexpr int velocities = 32;
constexpr Point extents{
    size, 24, on_gpu ? 32 : on_host ? 4 : 2, velocities, on_host || on_gpu ? 8 : 1, 2};
constexpr Coord<5> matrix_axes{0, 1, 2, 4, 5};

/// Small integers, so that every sum is exact.
KOKKOS_INLINE_FUNCTION double formula(Point const& at, int salt) {
  auto bits = static_cast<std::uint32_t>(salt);
  for (int axis = 0; axis < 6; ++axis) bits = (bits ^ bits >> 15) * 2654435761U + at[axis];
  return static_cast<double>((bits ^ bits >> 15) * 2654435761U >> 28) - 8;
}

template <class T>
KOKKOS_FUNCTION T value_at(Point const& at, int salt) {
  if constexpr (detail::is_complex<T>) {
    return T(formula(at, 2 * salt), formula(at, 2 * salt + 1));
  } else {
    return formula(at, 2 * salt);
  }
}

/// Matrices with `reach` bands on each side of the diagonal, which is raised by `diagonal`.
template <class Entry>
struct MatrixFormula {
  int reach;
  double diagonal = 0;

  KOKKOS_FUNCTION bool is_dense() const { return reach >= size - 1; }
  int components() const { return is_dense() ? size : 2 * reach + 1; }
  MatrixForm form() const { return is_dense() ? MatrixForm() : MatrixForm{Bands{reach, reach}}; }

  /// `at[0]` is the row.
  KOKKOS_FUNCTION Entry entry(Point at, int column) const {
    at[3] = column;
    if (Kokkos::abs(column - at[0]) > reach) return 0;
    return value_at<Entry>(at, 1) + (column == at[0] ? diagonal : 0);
  }

  /// Fills a field on the `matrix_axes`, or on the first three.
  template <int N>
  KOKKOS_FUNCTION void operator()(Site<Entry, N> row) const {
    Coord<5> const at = detail::resized<5>(row.point());
    for (int k = 0; k < (is_dense() ? size : 2 * reach + 1); ++k) {
      row[k] = entry({at[0], at[1], at[2], 0, at[3], at[4]}, is_dense() ? k : at[0] - reach + k);
    }
  }
};

template <int N>
struct FillValues {
  KOKKOS_FUNCTION void operator()(Site<Number, N> site) const {
    site[0] = value_at<Number>(detail::resized<6>(site.point()), 0);
  }
};

/// This rank's products as BLAS wants them. With real matrices, the real and the imaginary part of
/// a line are columns of their own. If `transposed`, it has c^T = b^T a^T.
template <class Entry>
struct Arranged {
  static constexpr int split = detail::is_complex<Entry> ? 1 : 2;

  Box<6> box;
  bool transposed;
  int rows = box.extents[0];
  int columns = box.extents[3] * split;
  int batch = static_cast<int>(box.volume() / rows / box.extents[3]);
  Kokkos::View<Entry*> a{"bench::a", static_cast<std::size_t>(batch) * rows* size};
  Kokkos::View<Entry*> b{"bench::b", static_cast<std::size_t>(batch) * size* columns};
  Kokkos::View<Entry*> c{"bench::c", static_cast<std::size_t>(batch) * rows* columns};

  /// Element (i, j) of matrix `matrix`, where each is `height` by `width`.
  KOKKOS_FUNCTION std::int64_t index(std::int64_t matrix, int i, int height, int j,
                                     int width) const {
    return matrix * height * width + (transposed ? i * width + j : j * height + i);
  }

  KOKKOS_FUNCTION Point point(std::int64_t matrix, int x, int column) const {
    Point at = box.origin + point_at(matrix, Point{1, box.extents[1], box.extents[2], 1,
                                                   box.extents[4], box.extents[5]});
    at[0] = x;
    at[3] += column / split;
    return at;
  }

  KOKKOS_FUNCTION static Entry part(Number const& value, [[maybe_unused]] int column) {
    if constexpr (split == 1) {
      return value;
    } else {
      return column % 2 == 0 ? value.real() : value.imag();
    }
  }

  GemmOf<Entry> whole() const {
    if (transposed) return {c.data(), b.data(), a.data(), false, columns, rows, size, batch};
    return {c.data(), a.data(), b.data(), false, rows, columns, size, batch};
  }
};

template <class Entry>
Arranged<Entry> arrange(Box<6> const& box, bool transposed, MatrixFormula<Entry> const& matrices) {
  Arranged<Entry> const to{box, transposed};
  Kokkos::parallel_for(
      "bench::arrange", std::int64_t{to.batch} * size, KOKKOS_LAMBDA(std::int64_t item) {
        std::int64_t const matrix = item / size;
        auto const k = static_cast<int>(item % size);
        for (int i = 0; i < to.rows; ++i) {
          to.a(to.index(matrix, i, to.rows, k, size)) =
              matrices.entry(to.point(matrix, box.origin[0] + i, 0), k);
        }
        for (int j = 0; j < to.columns; ++j) {
          to.b(to.index(matrix, k, size, j, to.columns)) =
              to.part(value_at<Number>(to.point(matrix, k, j), 0), j);
        }
      });
  return to;
}

/// Whether `form` gives what latkit has left in `result`.
template <class Entry>
bool agrees(Step const& form, Arranged<Entry> const& all, Window<Number const, 6> const& result) {
  Kokkos::deep_copy(all.c, Entry(0.5));
  form();
  std::int64_t wrong = 0;
  Kokkos::parallel_reduce(
      "bench::compare", std::int64_t{all.batch} * all.columns,
      KOKKOS_LAMBDA(std::int64_t item, std::int64_t& count) {
        std::int64_t const matrix = item / all.columns;
        auto const j = static_cast<int>(item % all.columns);
        Point at = all.point(matrix, all.box.origin[0], j);
        for (int i = 0; i < all.rows; ++i, ++at[0]) {
          count += all.c(all.index(matrix, i, all.rows, j, all.columns)) != all.part(result(at), j);
        }
      },
      wrong);
  return wrong == 0;
}

/// OpenBLAS has no product of a banded and a dense matrix. This takes one dense product for each
/// `height` rows, with just the columns that their bands reach, from copies without gaps.
template <class Entry>
Step products_of_strips(Arranged<Entry> const& all, int reach, int height) {
  struct Strip {
    int row, rows, column, columns;
  };
  std::vector<Strip> strips;
  for (int row = 0; row < all.rows; row += height) {
    int const rows = std::min(height, all.rows - row);
    int const first = std::max(0, all.box.origin[0] + row - reach);
    strips.push_back(
        {row, rows, first, std::min(size, all.box.origin[0] + row + rows + reach) - first});
  }
  auto const packed = std::make_shared<std::vector<Entry>>();
  for (int matrix = 0; matrix < all.batch; ++matrix) {
    for (Strip const& strip : strips) {
      std::size_t const start = packed->size();
      packed->resize(start + strip.rows * strip.columns);
      for (int i = 0; i < strip.rows; ++i) {
        for (int k = 0; k < strip.columns; ++k) {
          (*packed)[start + all.index(0, i, strip.rows, k, strip.columns)] =
              all.a(all.index(matrix, strip.row + i, all.rows, strip.column + k, size));
        }
      }
    }
  }
  return [all, strips, packed, gemm = OpenBlasGemm<Entry>()] {
    take_turns(all.batch, [&](std::int64_t matrix) {
      Entry const* a = packed->data() + matrix * (std::ssize(*packed) / all.batch);
      for (auto const& [row, rows, column, columns] : strips) {
        Entry const* const b = &all.b(all.index(matrix, column, size, 0, all.columns));
        Entry* const c = &all.c(all.index(matrix, row, all.rows, 0, all.columns));
        if (all.transposed) {
          gemm({c, b, a, false, all.columns, rows, columns}, all.columns, columns, all.columns);
        } else {
          gemm({c, a, b, false, rows, all.columns, columns}, rows, size, all.rows);
        }
        a += rows * columns;
      }
    });
  };
}

/// `lines` share each matrix.
template <class Entry>
void measure_average(std::string const& name, int reach, int lines, bool cuts_x = false) {
  BlasOf<Entry> const blas = load_blas<Entry>();
  if (!blas.multiply) throw std::runtime_error("the limit of this case needs " + blas.name);
  Point shape = extents;
  shape[3] = lines;
  Lattice<6> const lattice(MPI_COMM_WORLD, shape,
                           {.ranks = cuts_x ? Point{0, 1, 1, 1, 1, 1} : Point{1, 1, 0, 1, 0, 0}});
  MatrixFormula<Entry> const formula{reach};
  auto const make_matrices = [&] {
    Field<Entry, 5> const entries("entries", lattice.sub_lattice(matrix_axes),
                                  formula.components());
    for_each_site(Exec(), formula, entries);
    return AxisMatrices(Exec(), lattice, 0, entries, matrix_axes, formula.form());
  };
  auto const matrices = make_matrices();
  Field<Number, 6> const f("f", lattice, 1);
  Field<Number, 6> const average("average", lattice, 1);
  for_each_site(Exec(), FillValues<6>(), f);
  Step const step = tuned(
      [&](LaunchShape const& launch) { matrices.apply(Exec(), average, f, {.launch = launch}); });
  step();

  std::vector<Step> limits;
  bool verified = true;
  for (bool const transposed : {false, true}) {
    Arranged<Entry> const all = arrange(lattice.local_box(), transposed, formula);
    auto const add = [&](Step const& form) {
      verified &= agrees(form, all, broadcast<6>(average, detail::ascending<6>));
      limits.push_back(form);
    };
    add([all, blas] { blas.multiply(all.whole()); });
    if (formula.is_dense() || on_gpu) continue;
    for (int const height : {8, 16, 24, 40}) add(products_of_strips(all, reach, height));
  }
  std::int64_t const bytes = lattice.volume() / lines *
                             (2 * lines * sizeof(Number) + formula.components() * sizeof(Entry));
  record({name, race(step, limits, 12), blas.name + " on the same products, already arranged",
          bytes, verified});
}

void measure_averages() {
  measure_average<double>("gyro-average", size, velocities);
  measure_average<double>("gyro-average/21-bands", 10, velocities);
  measure_average<Number>("gyro-average/complex", size, velocities);
  measure_average<Number>("gyro-average/complex-21-bands", 10, velocities);
  measure_average<double>("gyro-average/potential", size, 1);
  if (tools::world_size() == 1) return;
  measure_average<double>("gyro-average/cut", size, velocities, true);
  measure_average<double>("gyro-average/cut-21-bands", 10, velocities, true);
}

/// This rank's systems, factorised by LAPACK, in host memory.
template <class Entry>
class LapackSystems {
 public:
  LapackSystems(Box<3> const& box, MatrixFormula<Entry> const& matrices)
      : box_(box), reach_(matrices.reach) {
    auto* const factorise =
        openblas_function<Factorise>(blas_letter<Entry> + std::string("gbtrf_"));
    if (factorise == nullptr) throw std::runtime_error("the limit of this case needs OpenBLAS");
    for (std::int64_t site = 0; site < box.volume(); ++site) {
      Point const at = detail::resized<6>(box.point(site));
      std::int64_t const first = site - at[0];
      for (int k = std::max(0, at[0] - reach_); k <= std::min(size - 1, at[0] + reach_); ++k) {
        bands_[(first + k) * height_ + 2 * reach_ + at[0] - k] = matrices.entry(at, k);
      }
      for (int j = 0; j < sides; ++j) {
        sides_[first * sides + j * size + at[0]] =
            Arranged<Entry>::part(value_at<Number>(at, 0), j);
      }
    }
    for (std::int64_t first = 0; first < box.volume(); first += size) {
      int status = 0;
      factorise(&size, &size, &reach_, &reach_, &bands_[first * height_], &height_, &pivots_[first],
                &status);
    }
  }

  void restore() { solutions_ = sides_; }

  void solve() {
    take_turns(box_.volume() / size, [&](std::int64_t system) {
      std::int64_t const first = system * size;
      int status = 0;
      solve_("N", &size, &reach_, &reach_, &sides, &bands_[first * height_], &height_,
             &pivots_[first], &solutions_[first * sides], &size, &status, 1);
    });
  }

  bool agrees_with(Field<Number, 3> const& field) const {
    auto const x = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), field.view());
    double error = 0;
    double norm = 0;
    for (std::int64_t site = 0; site < box_.volume(); ++site) {
      for (int j = 0; j < sides; ++j) {
        Entry const own = solutions_[(site - site % size) * sides + j * size + site % size];
        error += Kokkos::abs(own - Arranged<Entry>::part(x(site, 0), j));
        norm += Kokkos::abs(own);
      }
    }
    return error <= 1e-9 * norm;
  }

 private:
  using In = int const*;
  using Factorise = void(In, In, In, In, Entry*, In, int*, int*);
  using Solve = void(char const*, In, In, In, In, Entry const*, In, In, Entry*, In, int*,
                     std::size_t);
  static constexpr int sides = Arranged<Entry>::split;

  Box<3> box_;
  int reach_;
  int height_ = 3 * reach_ + 1;
  Solve* solve_ = openblas_function<Solve>(blas_letter<Entry> + std::string("gbtrs_"));
  std::vector<Entry> bands_ = std::vector<Entry>(box_.volume() * height_);
  std::vector<int> pivots_ = std::vector<int>(box_.volume());
  std::vector<Entry> sides_ = std::vector<Entry>(box_.volume() * sides);
  std::vector<Entry> solutions_;
};

template <class Entry>
void measure_solve(std::string const& name, MatrixFormula<Entry> const& formula) {
  Lattice<3> const lattice(MPI_COMM_WORLD, detail::resized<3>(extents), {.ranks = {1, 0, 0}});
  Field<Entry, 3> const entries("entries", lattice, formula.components());
  for_each_site(Exec(), formula, entries);
  AxisSolver const solver(Exec(), lattice, 0, entries, {0, 1, 2}, formula.form());
  Field<Number, 3> const charge("charge", lattice, 1);
  Field<Number, 3> const potential("potential", lattice, 1);
  for_each_site(Exec(), FillValues<3>(), charge);
  LapackSystems<Entry> lapack(lattice.local_box(), formula);
  Timing const timing = race([&] { solver.solve(Exec(), potential, charge); },
                             {[&] { lapack.solve(); }}, 300, [&] { lapack.restore(); });
  lapack.solve();
  std::int64_t const bytes =
      lattice.volume() * (2 * sizeof(Number) + formula.components() * sizeof(Entry));
  record({name, timing, "the banded solve of " + openblas_name() + ", already factorised", bytes,
          lapack.agrees_with(potential)});
}

void measure_solves() {
  // A diagonal that dominates, as in a field equation, needs no exchanges of rows.
  constexpr double dominant = 1000;
  measure_solve<double>("field-solve", {10, dominant});
  measure_solve<double>("field-solve/pivoting", {10});
  measure_solve<Number>("field-solve/complex", {10, dominant});
  measure_solve<Number>("field-solve/complex-61-bands-pivoting", {30});
}

}  // namespace matrix_problem

namespace {

Case const gyro_average_case("gyro-average", matrix_problem::measure_averages);
Case const field_solve_case("field-solve", matrix_problem::measure_solves);

}  // namespace
}  // namespace latkit::bench
