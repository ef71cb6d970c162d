// What a pass over a gauge file's links finds.
#pragma once

#include <latkit/gauge/plaquette.hpp>
#include <latkit/io/gauge/detail/payload.hpp>
#include <numeric>

namespace latkit::detail::gauge {

/// The same on all ranks.
struct LinkFindings {
  io::GaugeChecksum checksum;
  /// MILC's sums with a signed shift.
  std::optional<io::GaugeChecksum> signed_checksum;
  double su3_deviation = 0;
  /// The number of the first link that is not finite.
  std::optional<std::int64_t> not_finite;
  double plaquette = 0;
  double link_trace = 0;
  /// All time links of the last slice are zero.
  bool has_open_boundaries = false;

  bool has_checksum(io::GaugeChecksum const& sum) const {
    return sum == checksum || sum == signed_checksum;
  }
};

/// One thread's part. It has cache lines of its own.
class alignas(64) LinkTally {
 public:
  LinkTally(io::GaugeLayout const& layout, CrcFunction crc)
      : sum(layout.format, layout.big_endian, crc),
        is_milc_(layout.format == io::GaugeFormat::milc),
        sites_(volume(layout.dims)),
        slice_sites_(sites_ / layout.dims[3]) {}

  PayloadSum sum;

  /// Looks at four links at once, and adds their trace as a field of `bits` would have it.
  /// `number_of(i)` is the number on the lattice of link i, which is seldom needed.
  template <std::invocable<int> NumberOf>
  [[gnu::flatten]] void inspect(SiteLinks const& links, NumberOf const& number_of, int bits = 64) {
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
      if (!(misfits[mu] <= worst_misfit_) || misfits[mu] == misfit_of_zero)
        note_misfit(links[mu], misfits[mu], number_of(mu));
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

  /// Collective. Over the threads and ranks.
  static LinkFindings total(Communicator const& comm, std::span<LinkTally const> threads) {
    LinkTally all = threads[0];
    for (LinkTally const& other : threads.subspan(1)) {
      all.sum.merge(other.sum);
      all.worst_misfit_ = std::max(all.worst_misfit_, other.worst_misfit_);
      all.not_finite_ = std::min(all.not_finite_, other.not_finite_);
      all.open_links_ += other.open_links_;
      all.plaquettes_ += other.plaquettes_;
      all.traces_ += other.traces_;
    }
    std::array sums{all.plaquettes_.real(), all.plaquettes_.imag(), all.traces_.real(),
                    all.traces_.imag()};
    comm.all_reduce(std::span<double>(sums), MPI_SUM);
    std::int64_t const first = comm.all_reduce(all.not_finite_, MPI_MIN);
    std::int64_t const open_links = comm.all_reduce(all.open_links_, MPI_SUM);
    bool const is_open = open_links == all.slice_sites_;
    if (open_links > 0 && !is_open) {
      all.worst_misfit_ = std::max(all.worst_misfit_, misfit_of_zero);
    }
    return {all.sum.total(comm),
            all.is_milc_ ? std::optional(all.sum.total(comm, true)) : std::nullopt,
            std::sqrt(comm.all_reduce(all.worst_misfit_, MPI_MAX)),
            first < max_size ? std::optional(first) : std::nullopt,
            (sums[0] + sums[1]) / (18.0 * static_cast<double>(all.sites_)),
            (sums[2] + sums[3]) / (12.0 * static_cast<double>(all.sites_)),
            is_open};
  }

 private:
  /// Two norms are off by one.
  static constexpr double misfit_of_zero = 2;

  [[gnu::noinline]] void note_misfit(Link const& link, double misfit, std::int64_t number) {
    if (number % 4 == 3 && number / 4 >= sites_ - slice_sites_ && is_zero(link)) {
      ++open_links_;
    } else if (std::ranges::all_of(link, [](double entry) { return std::isfinite(entry); })) {
      worst_misfit_ =
          std::max(worst_misfit_, std::fmin(misfit, std::numeric_limits<double>::max()));
    } else {
      not_finite_ = std::min(not_finite_, number);
    }
  }

  bool is_milc_;
  std::int64_t sites_;
  std::int64_t slice_sites_;
  /// The time links of the last slice that are zero.
  std::int64_t open_links_ = 0;
  double worst_misfit_ = 0;
  std::int64_t not_finite_ = max_size;
  Kokkos::complex<double> plaquettes_;
  Kokkos::complex<double> traces_;
};

}  // namespace latkit::detail::gauge
