// Staples, the plaquette and the force, against one link field at the rate of a large copy.
#include <latkit/gauge/group.hpp>
#include <latkit/gauge/plaquette.hpp>
#include <latkit/gauge/staple.hpp>
#include <latkit/lattice/reductions.hpp>

#include "limits.hpp"

namespace latkit::bench {
namespace {

/// Re tr(U_mu(x) S(x)) summed over this rank's sites, by a plain loop.
double sum_closed_staples(GaugeField<> const& links, int mu,
                          Field<Kokkos::complex<double>, 4> const& staples) {
  auto const u = links.view();
  auto const s = staples.view();
  double total = 0;
  Kokkos::parallel_reduce(
      "bench::close", detail::Range<Exec>(0, links.sites()),
      KOKKOS_LAMBDA(std::int64_t x, double& sum) {
        for (int i = 0; i < 9; ++i) sum += (u(x, 9 * mu + i) * s(x, i % 3 * 3 + i / 3)).real();
      },
      total);
  return total;
}

class GaugeRace {
 public:
  static constexpr double beta = 6;
  Lattice<4> lattice;
  GaugeField<> links{"links", lattice};

  explicit GaugeRace(int cached_plans = 64)
      : lattice(MPI_COMM_WORLD, link_extents, {.cached_plans = cached_plans}) {
    set_random_links(Exec(), links, 1, 0.5);
  }

  std::int64_t field_bytes() const { return 144 * lattice.volume(); }

  Measurement measure(std::string const& name, Step const& operation) {
    constexpr std::int64_t copied_bytes = 1'000'000'000;
    for (auto* const buffer : {&from_, &to_}) {
      if (buffer->is_allocated()) continue;
      *buffer = detail::allocate<Buffer>("bench::copy", copied_bytes / tools::world_size());
      Kokkos::deep_copy(*buffer, 1);
    }
    Timing timing = race(operation, copy_limits(bytes_of(to_), bytes_of(from_)), 10);
    timing.limit_seconds *= static_cast<double>(field_bytes()) / copied_bytes;
    return {name, timing, "one link field at the rate of a 1 GB copy", field_bytes()};
  }

  /// Two kernels check each other: the staples of all directions close each plaquette four times.
  bool staples_close_to(double mean_plaquette) const {
    Field<Kokkos::complex<double>, 4> const out("out", lattice, 9);
    double sum = 0;
    for (int mu = 0; mu < 4; ++mu) {
      staple(Exec(), out, links, mu);
      sum += sum_closed_staples(links, mu, out);
    }
    return closes_to(sum, mean_plaquette);
  }

  /// The same for this rank's `sum_closed_staples` over all directions.
  bool closes_to(double sum, double mean_plaquette) const {
    sum = lattice.comm().all_reduce(sum, MPI_SUM) / (72 * static_cast<double>(lattice.volume()));
    return mean_plaquette > 0.1 && std::abs(sum - mean_plaquette) < 1e-12;
  }

  /// Along the force itself, the action changes at twice its squared norm.
  bool is_gradient(GaugeField<> const& force) const {
    constexpr double step = 1e-5;
    evolve_links(Exec(), links, force, step);
    double const ahead = wilson_action(Exec(), links, beta);
    evolve_links(Exec(), links, force, -2 * step);
    double const behind = wilson_action(Exec(), links, beta);
    evolve_links(Exec(), links, force, step);
    return std::abs((ahead - behind) / (4 * step * norm2(Exec(), force)) - 1) < 1e-6;
  }

 private:
  using Buffer = Kokkos::View<unsigned char*>;
  Buffer from_;
  Buffer to_;
};

void measure_staple() {
  GaugeRace gauge;
  Field<Kokkos::complex<double>, 4> const out("out", gauge.lattice, 9);
  std::vector<Measurement> directions;
  double closed = 0;
  for (int mu = 0; mu < 4; ++mu) {
    Step const step =
        tuned([&](LaunchShape const& launch) { staple(Exec(), out, gauge.links, mu, launch); });
    directions.push_back(
        gauge.measure(detail::concat("staple/", std::string(1, "xyzt"[mu])), step));
    closed += sum_closed_staples(gauge.links, mu, out);
  }
  bool const right = gauge.closes_to(closed, plaquette(Exec(), gauge.links));
  for (Measurement& one : directions) {
    one.verified = right;
    record(one);
  }
  Measurement worst =
      std::ranges::max(directions, {}, [](Measurement const& one) { return one.timing.seconds; });
  worst.name = "staple";
  record(worst);
}

void measure_plaquette() {
  GaugeRace gauge;
  double value = 0;
  Measurement result = gauge.measure("plaquette", tuned([&](LaunchShape const& launch) {
                                       value = plaquette(Exec(), gauge.links, launch);
                                     }));
  result.bytes *= 4;
  result.verified = gauge.staples_close_to(value);
  record(result);
}

void measure_force() {
  for (int const cached_plans : {64, 0}) {
    GaugeRace gauge(cached_plans);
    GaugeField<> const force("force", gauge.lattice);
    Measurement result =
        gauge.measure(cached_plans > 0 ? "gauge-force" : "gauge-force/rebuilt-plans",
                      [&] { wilson_force(Exec(), force, gauge.links, GaugeRace::beta); });
    result.bytes *= 4;
    result.verified = gauge.is_gradient(force);
    record(result);
  }
}

Case const staple_case("staple", measure_staple);
Case const plaquette_case("plaquette", measure_plaquette);
Case const force_case("gauge-force", measure_force);

}  // namespace
}  // namespace latkit::bench
