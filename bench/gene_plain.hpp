// The GENE example's right-hand side as one would write it first: a loop over the whole array for
// each term. The moments, the matrices and the halo are the example's own calls.
#pragma once

#include <cstring>
#include <optional>

#include "../examples/04_gene/right_hand_side.hpp"
#include "harness.hpp"

namespace latkit::bench {

/// Where a row along x starts in each array, in doubles.
struct GeneRow {
  std::int64_t dense;
  std::int64_t padded;
  std::int64_t potential;
  std::int64_t coefficients;
  std::int64_t factors;
  double ky;
};

/// The example's arrays as plain pointers.
struct GeneArrays {
  Box<6> box;
  Box<6> padded;
  double dx;
  double dky;
  double damping;
  double* h;
  double* slope;
  double* h_x;
  double* h_y;
  double const* phi;
  StridedAccessor<double> coefficients;
  StridedAccessor<double> factors;

  KOKKOS_FUNCTION int nx() const { return box.extents[0]; }
  KOKKOS_FUNCTION std::int64_t z_stride() const {
    return std::int64_t{2} * padded.extents[0] * padded.extents[1];
  }

  KOKKOS_FUNCTION GeneRow row(std::int64_t index) const {
    Coord<6> const& n = box.extents;
    std::int64_t const slice = index / n[1];
    std::int64_t const y = index % n[1];
    std::int64_t const without_v = slice % n[2] + slice / n[2] / n[3] * n[2];
    return {2 * index * n[0],
            2 * padded.index(box.point(index * n[0])),
            2 * (without_v * n[1] + y) * n[0],
            slice * n[0],
            slice,
            dky * static_cast<double>(y)};
  }

  /// Of the real or imaginary part at `u`.
  KOKKOS_FUNCTION double derivative(double const* u) const {
    return 1 / (12 * dx) * (8 * (u[2] - u[-2]) - (u[4] - u[-4]));
  }
};

template <class Body>
void for_gene_rows(GeneArrays const& a, Body const& body) {
  Kokkos::parallel_for(
      "bench::plain", a.box.volume() / a.nx(),
      KOKKOS_LAMBDA(std::int64_t i) { body(a, a.row(i)); });
}

struct PlainResponse {
  double const* f;

  KOKKOS_FUNCTION void operator()(GeneArrays const a, GeneRow const& row) const {
    double const response = a.factors(row.factors, gene::response);
    for (int i = 0; i < 2 * a.nx(); ++i) {
      a.h[row.padded + i] = f[row.dense + i] + response * a.phi[row.potential + i];
    }
  }
};

struct PlainThirteenPoints {
  KOKKOS_FUNCTION void operator()(GeneArrays const a, GeneRow const& row) const {
    std::int64_t const z = a.z_stride();
    std::int64_t const v = z * a.padded.extents[2];
    std::int64_t const distances[] = {-2 * v, -v - z, -v,    z - v, -2 * z, -z,   0,
                                      z,      2 * z,  v - z, v,     v + z,  2 * v};
    auto const* const h = reinterpret_cast<gene::Complex const*>(a.h + row.padded);
    auto* const slope = reinterpret_cast<gene::Complex*>(a.slope + row.dense);
    for (int x = 0; x < a.nx(); ++x) {
      gene::Complex sum = 0;
      for (int s = 0; s < 13; ++s) {
        sum += a.coefficients(row.coefficients + x, s) * h[x + distances[s] / 2];
      }
      slope[x] = sum;
    }
  }
};

struct PlainHyperdiffusion {
  KOKKOS_FUNCTION void operator()(GeneArrays const a, GeneRow const& row) const {
    std::int64_t const z = a.z_stride();
    double const* __restrict const h = a.h + row.padded;
    double* __restrict const slope = a.slope + row.dense;
    for (int i = 0; i < 2 * a.nx(); ++i) {
      slope[i] -= a.damping * (12 * h[i] - 4 * (h[i - 2] + h[i + 2] + h[i - z] + h[i + z]) +
                               h[i - 4] + h[i + 4] + h[i - 2 * z] + h[i + 2 * z]);
    }
  }
};

struct PlainDerivatives {
  KOKKOS_FUNCTION void operator()(GeneArrays const a, GeneRow const row) const {
    double const* const h = a.h + row.padded;
    for (int i = 0; i < 2 * a.nx(); ++i) a.h_x[row.dense + i] = a.derivative(h + i);
    for (int i = 0; i < 2 * a.nx(); i += 2) {
      a.h_y[row.dense + i] = -row.ky * h[i + 1];
      a.h_y[row.dense + i + 1] = row.ky * h[i];
    }
  }
};

struct PlainDrifts {
  KOKKOS_FUNCTION void operator()(GeneArrays const a, GeneRow const row) const {
    double const along_x = a.factors(row.factors, gene::drift_x);
    double const along_y = a.factors(row.factors, gene::drift_y);
    double const drive = a.factors(row.factors, gene::drive) * row.ky;
    double const* const phi = a.phi + row.potential - row.dense;
    for (std::int64_t i = row.dense; i < row.dense + 2 * a.nx(); i += 2) {
      a.slope[i] -= along_x * a.h_x[i] + along_y * a.h_y[i] - drive * phi[i + 1];
      a.slope[i + 1] -= along_x * a.h_x[i + 1] + along_y * a.h_y[i + 1] + drive * phi[i];
    }
  }
};

/// Once `h_y` and `h_x` have been replaced by their products with the potential.
struct PlainDivergence {
  KOKKOS_FUNCTION void operator()(GeneArrays const a, GeneRow const row) const {
    int const n = 2 * a.nx();
    double const* const u = a.h_y + row.dense;
    double* const slope = a.slope + row.dense;
    for (int i = 4; i < n - 4; ++i) slope[i] -= a.derivative(u + i);
    for (int edge = n - 4; edge < n + 4; ++edge) {
      double around[9];
      for (int d = 0; d < 9; d += 2) around[d] = u[(edge + d - 4) % n];
      slope[edge % n] -= a.derivative(around + 4);
    }
    for (int i = 0; i < n; i += 2) {
      slope[i] -= row.ky * a.h_x[row.dense + i + 1];
      slope[i + 1] += row.ky * a.h_x[row.dense + i];
    }
  }
};

struct TimesPotential {
  KOKKOS_FUNCTION void operator()(Site<double, 6> values) const {
    values[0] *= values[2];
    values[1] *= values[2];
  }
};

class PlainRightHandSide {
 public:
  explicit PlainRightHandSide(gene::RightHandSide const& rhs) : rhs_(&rhs) {}

  /// With `by_slices`, a CPU takes each slice through all of its transforms while it is in cache.
  void operator()(gene::Distribution const& f, bool by_slices) {
    GeneArrays const a = arrays();
    rhs_->potential.update(Exec(), f, timer);
    timer.time(Exec(), "h", [&] { for_gene_rows(a, PlainResponse{reals(f)}); });
    timer.time(Exec(), "halo", [&] { rhs_->halo(Exec(), rhs_->h); });
    timer.time(Exec(), "13 points", [&] { for_gene_rows(a, PlainThirteenPoints()); });
    timer.time(Exec(), "hyperdiffusion", [&] { for_gene_rows(a, PlainHyperdiffusion()); });
    timer.time(Exec(), "derivatives", [&] { for_gene_rows(a, PlainDerivatives()); });
    timer.time(Exec(), "drifts", [&] { for_gene_rows(a, PlainDrifts()); });
    timer.time(Exec(), "E x B", [&] {
      on_host ? multiply_with_fftw(by_slices) : multiply_on_fields();
      for_gene_rows(a, PlainDivergence());
    });
  }

  gene::Distribution const& slope() const { return slope_; }
  int grid_points() const { return plan_.grid().extents()[gene::y_axis]; }

  PhaseTimer timer{false};

 private:
  using Buffer = Kokkos::View<double*, Kokkos::HostSpace>;

  template <class F>
  static double* reals(F const& field) {
    return reinterpret_cast<double*>(field.view().data());
  }

  static void copy_pair(double* to, double const* from) {
    std::memcpy(to, from, 2 * sizeof(double));
  }

  GeneArrays arrays() const {
    return {rhs_->lattice.local_box(),
            rhs_->h.rows().box(),
            rhs_->model.dx,
            rhs_->model.dky,
            rhs_->model.hyperdiffusion / 16,
            reals(rhs_->h),
            reals(slope_),
            reals(h_x_),
            reals(h_y_),
            reals(rhs_->potential.averaged),
            detail::unmapped(rhs_->coefficients.accessor()),
            detail::unmapped(rhs_->factors.accessor())};
  }

  /// Slices are transposed as they are padded, since FFTW is faster on contiguous lines.
  void multiply_with_fftw(bool by_slices) {
    GeneArrays const a = arrays();
    int const nx = a.nx();
    int const kept = a.box.extents[1];
    int const points = grid_points();
    std::int64_t const line = points + 2;
    std::int64_t const plane = detail::divide_up(nx * line, 8) * 8;
    std::int64_t const slices = a.box.volume() / nx / kept;
    int const threads = Exec().concurrency();
    if (!to_grid_) {
      buffer_ = detail::allocate_zeroed<Buffer>("bench::slices", 3 * plane * (slices + 1));
      double* const first = buffer_.data();
      to_grid_.emplace(detail::FftShape{points, true, false, nx}, first + plane, first, true);
      to_modes_.emplace(detail::FftShape{points, true, true, nx}, first, first + plane, true);
    }
    // Of the slices from `first` to `end`, in the buffer's planes from `place` on.
    auto const multiply = [&](std::int64_t first, std::int64_t end, std::int64_t place) {
      auto const each = [&](auto const& body) {
        for (std::int64_t s = first; s < end; ++s) {
          double* const modes = buffer_.data() + 3 * plane * (place + s - first);
          body(a.row(s * kept), modes, modes + plane, modes + 2 * plane);
        }
      };
      auto const pad = [&](double* modes, double const* slice) {
        for (int x = 0; x < nx; ++x) {
          for (int y = 0; y < kept; ++y) copy_pair(modes + 2 * y, slice + 2 * (y * nx + x));
          std::fill(modes + 2 * kept, modes + line, 0.0);
          modes += line;
        }
      };
      each(
          [&](GeneRow row, double* modes, double*, double*) { pad(modes, a.phi + row.potential); });
      each([&](GeneRow, double* modes, double* phi, double*) { (*to_grid_)(phi, modes); });
      for (double* const field : {a.h_x, a.h_y}) {
        each([&](GeneRow row, double* modes, double*, double*) { pad(modes, field + row.dense); });
        each([&](GeneRow, double* modes, double*, double* values) { (*to_grid_)(values, modes); });
        each([&](GeneRow, double*, double const* phi, double* values) {
          for (int i = 0; i < nx * points; ++i) values[i] *= phi[i] * (1.0 / points);
        });
        each([&](GeneRow, double* modes, double*, double* values) { (*to_modes_)(modes, values); });
        each([&](GeneRow row, double const* modes, double*, double*) {
          for (int x = 0; x < nx; ++x, modes += line) {
            double* const column = field + row.dense + 2 * x;
            for (int y = 0; y < kept; ++y) copy_pair(column + 2 * y * nx, modes + 2 * y);
          }
        });
      }
    };
    auto const work = [&](int thread) {
      std::int64_t const first = slices * thread / threads;
      std::int64_t const end = slices * (thread + 1) / threads;
      if (!by_slices) multiply(first, end, first);
      for (std::int64_t s = first; by_slices && s < end; ++s) multiply(s, s + 1, first);
    };
    Kokkos::parallel_for("bench::plain",
                         Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads), work);
    Kokkos::fence();
  }

  void multiply_on_fields() {
    if (!values_) values_.emplace("values", plan_.grid(), 3);
    auto const values = window(*values_);
    plan_.backward(Exec(), values.component(0), h_x_);
    plan_.backward(Exec(), values.component(1), h_y_);
    plan_.backward(Exec(), values.component(2), rhs_->potential.felt());
    for_each_site(Exec(), TimesPotential(), values);
    plan_.forward(Exec(), h_x_, values.component(0));
    plan_.forward(Exec(), h_y_, values.component(1));
  }

  gene::RightHandSide const* rhs_;
  gene::Distribution slope_{"slope", rhs_->lattice, 1};
  gene::Distribution h_x_{"h_x", rhs_->lattice, 1};
  gene::Distribution h_y_{"h_y", rhs_->lattice, 1};
  FourierPlan<double, 6> plan_ =
      FourierPlan<double, 6>::dealiased(Exec(), rhs_->lattice, {gene::y_axis});
  std::optional<Field<double, 6>> values_;
  Buffer buffer_;
  std::optional<detail::FftwPlan<double>> to_grid_;
  std::optional<detail::FftwPlan<double>> to_modes_;
};

}  // namespace latkit::bench
