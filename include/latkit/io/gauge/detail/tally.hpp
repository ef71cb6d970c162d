// What a pass over a gauge file's links finds.
#pragma once

#include <latkit/gauge/plaquette.hpp>
#include <latkit/io/gauge/detail/payload.hpp>
#include <numeric>

namespace latkit::detail::gauge {

/// The same on all ranks.
struct LinkFindings {
  io::GaugeChecksum checksum;
  double su3_deviation = 0;
  /// The number of the first link that is not finite.
  std::optional<std::int64_t> not_finite;
  double plaquette = 0;
  double link_trace = 0;
};

/// One thread's part. It has cache lines of its own.
class alignas(64) LinkTally {
 public:
  LinkTally(io::GaugeLayout const& layout, CrcFunction crc)
      : sum(layout.format, layout.big_endian, crc) {}

  PayloadSum sum;

  /// Looks at a site's four links at once, and adds their trace as a field of `bits` would have it.
  [[gnu::flatten]] void inspect(SiteLinks const& links, std::int64_t site, int bits = 64) {
    using Lanes = simd::Pack<double, 4>;
    LinkOf<Lanes> side_by_side;
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < 9; ++i) {
      side_by_side[2 * i] = Lanes::each([&](int mu) { return links[mu][2 * i]; });
      side_by_side[2 * i + 1] = Lanes::each([&](int mu) { return links[mu][2 * i + 1]; });
    }
    Lanes const misfits = su3_misfit(side_by_side);
    double trace = 0;
    for (int mu = 0; mu < 4; ++mu) {
      for (int i = 0; i < 3; ++i)
        trace += bits == 64 ? links[mu][8 * i] : static_cast<float>(links[mu][8 * i]);
      if (!(misfits[mu] <= worst_misfit_)) note_misfit(links[mu], misfits[mu], 4 * site + mu);
    }
    add_exactly(traces_, trace);
  }

  /// Adds one site's plaquettes. `link_at(mu, nu)` is link `mu` of the next site along `nu`. The
  /// steps are those of `plaquette` on a CPU, and so are the bits.
  template <std::invocable<int, int> LinkAt>
  void measure(SiteLinks const& here, LinkAt const& link_at) {
    using Held = HeldMatrix<double, 3>;
    Held::Row products{};
    for (int mu = 1; mu < 4; ++mu) {
      for (int nu = 0; nu < mu; ++nu) {
        Held const one_way = Held::of(link_at(nu, mu).data()).after(here[mu].data());
        Held const other_way = Held::of(link_at(mu, nu).data()).after(here[nu].data());
        for (int i = 0; i < 3; ++i) products.add_product(one_way.rows[i], other_way.rows[i]);
      }
    }
    std::array<double, 6> parts{};
    products.store(parts.data());
    add_exactly(plaquettes_, std::accumulate(parts.begin(), parts.end(), 0.0));
  }

  /// Collective. Over the threads and ranks, for a lattice of `sites` sites.
  static LinkFindings total(Communicator const& comm, std::span<LinkTally const> threads,
                            std::int64_t sites) {
    LinkTally all = threads[0];
    for (LinkTally const& other : threads.subspan(1)) {
      all.sum.merge(other.sum);
      all.worst_misfit_ = std::max(all.worst_misfit_, other.worst_misfit_);
      all.not_finite_ = std::min(all.not_finite_, other.not_finite_);
      all.plaquettes_ += other.plaquettes_;
      all.traces_ += other.traces_;
    }
    std::array sums{all.plaquettes_.real(), all.plaquettes_.imag(), all.traces_.real(),
                    all.traces_.imag()};
    comm.all_reduce(std::span<double>(sums), MPI_SUM);
    std::int64_t const first = comm.all_reduce(all.not_finite_, MPI_MIN);
    return {all.sum.total(comm), std::sqrt(comm.all_reduce(all.worst_misfit_, MPI_MAX)),
            first < max_size ? std::optional(first) : std::nullopt,
            (sums[0] + sums[1]) / (18.0 * static_cast<double>(sites)),
            (sums[2] + sums[3]) / (12.0 * static_cast<double>(sites))};
  }

 private:
  [[gnu::noinline]] void note_misfit(Link const& link, double misfit, std::int64_t number) {
    if (std::all_of(link.begin(), link.end(), [](double entry) { return std::isfinite(entry); })) {
      worst_misfit_ = std::fmin(misfit, std::numeric_limits<double>::max());
    } else {
      not_finite_ = std::min(not_finite_, number);
    }
  }

  double worst_misfit_ = 0;
  std::int64_t not_finite_ = max_size;
  Kokkos::complex<double> plaquettes_;
  Kokkos::complex<double> traces_;
};

}  // namespace latkit::detail::gauge
