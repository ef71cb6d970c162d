// A time loop shaped like GENE's, on f(x, ky, z, v, mu, species), that shows RK4's fourth order.
//
//   df/dt = (13 points in z and v) f - hyperdiffusion - drift_x df/dx - drift_y df/dy - {chi, f}
//
// chi is a velocity moment of f plus a uniform flow, and the bracket is taken in real space. For a
// plane wave the bracket's quadratic terms cancel, and each stencil is a known factor. So the wave
// solves the equation on the grid exactly, and all the error is that of the time steps.
//
// usage: 04_gene_rk4 [NX.NY.NZ.NV.NMU.NSPECIES [TUNING_FILE]]
#include <cstdio>
#include <latkit/io/tuning_file.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/stencil/chain.hpp>
#include <latkit/stencil/for_each_site.hpp>
#include <latkit/stencil/stencil.hpp>
#include <latkit/stencil/weighted_sum.hpp>
#include <numbers>
#ifdef LATKIT_HAVE_FFTW
#include <fftw3.h>
#endif

namespace gene {

using Exec = Kokkos::DefaultExecutionSpace;
using Complex = Kokkos::complex<double>;
using Point = latkit::Coord<6>;
using Distribution = latkit::Field<Complex, 6>;
using Block = latkit::ChainBlock<6>;
using Values = latkit::Site<Complex, 6>;

#ifdef LATKIT_HAVE_FFTW
constexpr bool nonlinear = latkit::HostExecutionSpace<Exec>;
#else
constexpr bool nonlinear = false;
#endif

constexpr double drift_x = 0.4;
constexpr double drift_y = 0.3;
constexpr double flow = 0.25;
constexpr double damping = 0.02;
constexpr double two_pi = 2 * std::numbers::pi;

KOKKOS_INLINE_FUNCTION double ky(int j, int ny) { return two_pi * (2 * j < ny ? j : j - ny) / ny; }

/// These vary only with mu and the species, or the wave would not be a solution.
KOKKOS_INLINE_FUNCTION double streaming(int mu, int species) {
  return 0.6 / (1 + species + mu % 2);
}
KOKKOS_INLINE_FUNCTION double mirror(int mu) { return 0.3 * mu / (mu + 1); }
constexpr double mixing = 0.01;

constexpr std::array<Point, 13> diamond() {
  std::array<Point, 13> offsets;
  std::size_t count = 0;
  for (int l = -2; l <= 2; ++l) {
    int const width = 2 - std::max(l, -l);
    for (int k = -width; k <= width; ++k) offsets[count++] = {0, 0, k, l, 0, 0};
  }
  return offsets;
}

struct Wave {
  Point extents;

  KOKKOS_FUNCTION int mode(int axis) const { return (extents[axis] + 4) / 5 % extents[axis]; }
  KOKKOS_FUNCTION double number(int axis) const { return two_pi * mode(axis) / extents[axis]; }
  /// What the five-point derivative makes of the wave number.
  KOKKOS_FUNCTION double slope(int axis) const {
    return (8 * Kokkos::sin(number(axis)) - Kokkos::sin(2 * number(axis))) / 6;
  }

  KOKKOS_FUNCTION Complex operator()(Point const& at, double time) const {
    if (at[1] != mode(1)) return 0;
    double const growth = -damping * Kokkos::pow(2 - 2 * Kokkos::cos(number(2)), 2) -
                          4 * mixing * Kokkos::sin(number(2)) * Kokkos::sin(number(3));
    double const frequency = streaming(at[4], at[5]) * slope(2) + mirror(at[4]) * slope(3) +
                             drift_x * slope(0) +
                             (drift_y + (nonlinear ? flow : 0)) * ky(at[1], extents[1]);
    double const phase = number(0) * at[0] + number(2) * at[2] + number(3) * at[3];
    return Kokkos::exp(Complex(growth * time, phase - frequency * time));
  }
};

/// The coefficients lack the axes that they do not vary along; that of the 13 points lacks only y.
struct Coefficients {
  latkit::Field<double, 5> zv;
  latkit::Field<Complex, 1> iky;
  latkit::Field<double, 2> maxwellian;
};

Coefficients make_coefficients(Exec const& exec, latkit::Lattice<6> const& lattice) {
  Coefficients const made{{"zv", lattice.sub_lattice<5>({0, 2, 3, 4, 5}), 13},
                          {"iky", lattice.sub_lattice<1>({1}), 1},
                          {"maxwellian", lattice.sub_lattice<2>({3, 4}), 1}};
  Point const n = lattice.extents();
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<double, 5> c) {
        auto const derivative = [](int d) {
          return d == 0 ? 0.0 : d * d == 1 ? d / 1.5 : -d / 24.0;
        };
        int s = 0;
        for (int l = -2; l <= 2; ++l) {
          for (int k = Kokkos::abs(l) - 2; k <= 2 - Kokkos::abs(l); ++k) {
            c[s++] = l == 0   ? -streaming(c.point()[3], c.point()[4]) * derivative(k)
                     : k == 0 ? -mirror(c.point()[3]) * derivative(l)
                              : mixing * k * l;
          }
        }
      },
      made.zv);
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<Complex, 1> c) { c[0] = Complex(0, ky(c.point()[0], n[1])); },
      made.iky);
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<double, 2> w) {
        double const v = 6.0 * w.point()[0] / n[3] - 3;
        w[0] = Kokkos::exp(-v * v - w.point()[1]) / (n[3] * n[5]);
      },
      made.maxwellian);
  return made;
}

#ifdef LATKIT_HAVE_FFTW
/// A stage's transform along y, in place, of every x-y slice of one component.
class SliceTransform {
 public:
  SliceTransform(int nx, int ny, int sign) : sites_(nx * ny) {
    std::vector<Complex> sample(sites_);
    auto* const data = reinterpret_cast<fftw_complex*>(sample.data());
    plan_.reset(fftw_plan_many_dft(1, &ny, nx, data, nullptr, nx, 1, data, nullptr, nx, 1, sign,
                                   FFTW_MEASURE),
                fftw_destroy_plan);
  }

  void operator()(Exec const& exec, Complex* first, std::int64_t slices) const {
    exec.fence("gene: FFTW reads the slices");
    Kokkos::parallel_for(
        "gene::fft", Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, slices),
        [&](std::int64_t slice) {
          auto* const data = reinterpret_cast<fftw_complex*>(first + slice * sites_);
          fftw_execute_dft(plan_.get(), data, data);
        });
    Kokkos::DefaultHostExecutionSpace().fence("gene: the next kernel reads the slices");
  }

 private:
  int sites_;
  std::shared_ptr<fftw_plan_s> plan_;
};
#endif

/// One stage of RK4: sum += weight * k, and next = f + lead * k.
struct Advance {
  double weight = 0;
  double lead = 0;

  KOKKOS_FUNCTION void operator()(Values sum, Values next, Values f, Values k, Values d) const {
    // Copies, since a device cannot take a reference to a constant of the host.
    Complex const slope = k[0] - double{drift_x} * d[0] - double{drift_y} * d[1];
    sum[0] += weight * slope;
    next[0] = f[0] + lead * slope;
  }
};

/// From df/dx, df/dy, dphi/dx and dphi/dy in real space; FFTW leaves the 1 / ny to its caller.
struct Bracket {
  double scale;

  KOKKOS_FUNCTION void operator()(Values d) const {
    d[0] = -scale * ((double{flow} + d[2]) * d[1] - d[3] * d[0]);
  }
};

struct Copy {
  KOKKOS_FUNCTION void operator()(Values to, Values also, Values from) const {
    also[0] = to[0] = from[0];
  }
};

void start_wave(Exec const& exec, Distribution const& f) {
  Wave const wave{f.lattice().extents()};
  latkit::for_each_site(
      exec, KOKKOS_LAMBDA(Values value) { value[0] = wave(value.point(), 0); }, f);
}

/// The root mean square over the sites of the wave. It overwrites `f`.
double error_at(Exec const& exec, Distribution const& f, double time) {
  Wave const wave{f.lattice().extents()};
  latkit::for_each_site(
      exec, KOKKOS_LAMBDA(Values value) { value[0] -= wave(value.point(), time); }, f);
  return std::sqrt(latkit::norm2(exec, f) * wave.extents[1] /
                   static_cast<double>(f.lattice().volume()));
}

bool run(Point const& extents, char const* tuning_path) {
  Exec const exec;
  latkit::Lattice<6> const lattice(MPI_COMM_WORLD, extents, {.ranks = {1, 1, 0, 0, 0, 0}});
  bool const root = lattice.comm().is_root();
  Coefficients const c = make_coefficients(exec, lattice);
  latkit::Stencil<double, 6> const zv(diamond(), c.zv, {0, 2, 3, 4, 5});
  latkit::Stencil<double, 6> const hyperdiffusion(
      latkit::offsets_along<6>(2, {-2, -1, 0, 1, 2}),
      {-damping, 4 * damping, -6 * damping, 4 * damping, -damping});
  latkit::Stencil<double, 6> const dx(latkit::offsets_along<6>(0, {-2, -1, 1, 2}),
                                      {1 / 12.0, -2 / 3.0, 2 / 3.0, -1 / 12.0});
  latkit::Stencil const dy(latkit::offsets_along<6>(1, {0}), c.iky, {1});

  Point const ghosts = zv.reach() + dx.reach();
  Distribution const f("f", lattice, 1);
  Distribution const sum("sum", lattice, 1);
  Distribution g("g", lattice, 1, latkit::Parity::all, ghosts);
  Distribution next("next", lattice, 1, latkit::Parity::all, ghosts);
  latkit::Field<Complex, 3> const phi("phi", lattice.sub_lattice<3>({0, 1, 2}), 1,
                                      latkit::Parity::all, {2, 0, 0});
  latkit::HaloPlan const halo(exec, g);
  Advance advance;

  // k and the derivatives exist for one block of x-y slices at a time, and stay in cache.
  latkit::Chain chain(exec, lattice, /*inner_axes=*/2);
  auto const k = chain.scratch<Complex>("k");
  auto const d = chain.scratch<Complex>("derivatives", 2);
  chain.add("z and v", [&](Exec const& on, Block const& block) {
    zv.apply(on, block[k], g);
    hyperdiffusion.apply(on, block[k], g, {.update = latkit::Update::accumulate});
  });
  chain.add("x and y", [&](Exec const& on, Block const& block) {
    dx.apply(on, block[d].component(0), g);
    dy.apply(on, block[d].component(1), g);
  });
#ifdef LATKIT_HAVE_FFTW
  SliceTransform const to_space(extents[0], extents[1], FFTW_BACKWARD);
  SliceTransform const to_modes(extents[0], extents[1], FFTW_FORWARD);
  latkit::Stencil<double, 6> const same({Point{}}, {1.0});
  if (nonlinear) {
    auto const terms = chain.scratch<Complex>("bracket", 4);
    chain.add_on_whole_slices("bracket", [&, terms](Exec const& on, Block const& block) {
      auto const work = block[terms];
      auto const potential = latkit::broadcast<6>(phi, {0, 1, 2});
      same.apply(on, work.component(0, 2), block[d]);
      dx.apply(on, work.component(2), potential);
      dy.apply(on, work.component(3), potential);
      for (int i = 0; i < 4; ++i) to_space(on, work.component(i).data(), block.slices());
      latkit::for_each_site(on, Bracket{1.0 / extents[1]}, work);
      to_modes(on, work.data(), block.slices());
      same.apply(on, block[k], work.component(0), {.update = latkit::Update::accumulate});
    });
  }
#endif
  chain.add("advance", [&](Exec const& on, Block const& block) {
    latkit::for_each_site(on, advance, block[sum], next, f, block[k], block[d]);
  });

  if (tuning_path != nullptr) {
    latkit::Tuner tuner(exec, MPI_COMM_WORLD, {.cache = latkit::io::tuning_file(tuning_path)});
    auto const choice = chain.tune(tuner, "gene", {sum, next});
    for (auto const& notice : tuner.notices()) {
      if (root) std::printf("%s\n", notice.c_str());
    }
    if (root) std::printf("blocks of %s take %.3g s\n", choice.name.c_str(), choice.seconds);
  }

  if (root && !nonlinear) std::printf("without the bracket, which needs FFTW and a CPU\n");
  bool fourth_order = true;
  double last_error = 0;
  for (int const steps : {2, 4, 8}) {
    double const dt = 1.0 / steps;
    Kokkos::Timer const timer;
    start_wave(exec, sum);
    for (int step = 0; step < steps; ++step) {
      latkit::for_each_site(exec, Copy(), f, g, sum);
      for (Advance const stage :
           {Advance{dt / 6, dt / 2}, {dt / 3, dt / 2}, {dt / 3, dt}, {dt / 6, 0}}) {
        auto pending = halo.begin(exec, g);
        if (nonlinear) {
          latkit::weighted_sum(exec, phi, g, {0, 1, 2}, latkit::broadcast<6>(c.maxwellian, {3, 4}));
          latkit::exchange_halo(exec, phi);
        }
        pending.wait();
        advance = stage;
        chain.run();
        std::swap(g, next);
      }
    }
    double const error = error_at(exec, sum, 1.0);
    double const order = std::log2(last_error / error);
    if (root) std::printf("%d steps, %.2f s: error %.3e", steps, timer.seconds(), error);
    if (root) last_error > 0 ? std::printf(", order %.2f\n", order) : std::printf("\n");
    fourth_order &= steps == 2 || std::abs(order - 4) < 0.1;
    last_error = error;
  }
  return fourth_order;
}

}  // namespace gene

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  int status = 2;
  gene::Point n{120, 24, 4, 32, 8, 2};
  char extra = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): nine digits fit an int
  if (argc > 3 || (argc > 1 && std::sscanf(argv[1], "%9d.%9d.%9d.%9d.%9d.%9d%c", &n[0], &n[1],
                                           &n[2], &n[3], &n[4], &n[5], &extra) != 6)) {
    std::fprintf(stderr, "usage: 04_gene_rk4 [NX.NY.NZ.NV.NMU.NSPECIES [TUNING_FILE]]\n");
  } else {
    try {
      status = gene::run(n, argc > 2 ? argv[2] : nullptr) ? 0 : 1;
    } catch (std::exception const& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
  }
  Kokkos::finalize();
  MPI_Finalize();
  return status;
}
