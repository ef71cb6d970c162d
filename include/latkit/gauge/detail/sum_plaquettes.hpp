// Sums of plaquettes and of traces whose bits do not depend on ranks or threads.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <array>
#include <latkit/gauge/detail/neighbours.hpp>
#include <string>

namespace latkit::detail {

/// Adds a term in a coarse and a fine part, on grids where sums are exact. The total then does not
/// depend on the order of the terms, and so not on ranks or threads.
KOKKOS_FORCEINLINE_FUNCTION void add_exactly(Kokkos::complex<double>& parts, double term) {
  constexpr double coarse_step = 0x1p-16;
  constexpr double fine_step = 0x1p-46;
  double const coarse = Kokkos::floor(term * (1 / coarse_step) + 0.5) * coarse_step;
  double const fine = Kokkos::floor((term - coarse) * (1 / fine_step) + 0.5) * fine_step;
  parts += Kokkos::complex<double>(coarse, fine);
}

template <class Reader, int N>
struct SumPlaquettes {
  using Bounds = typename Reader::Bounds;
  using Held = HeldMatrix<double, Reader::colours>;

  Reader links;

  KOKKOS_FUNCTION void operator()(std::int64_t x, Kokkos::complex<double>& total) const {
    if constexpr (Reader::on_host) {
      if (links.dense != nullptr) return add_exactly(total, sum_at<true>(x));
    }
    add_exactly(total, sum_at<false>(x));
  }

  template <bool InPlace>
  KOKKOS_FUNCTION double sum_at(std::int64_t x) const {
    StoredMatrix<double, Reader::colours> scratch[4];
    typename Held::Row products{};
    auto const here = links.template at<InPlace>(x);
    LATKIT_NO_UNROLL
    for (std::int64_t mu = 1; mu < N; ++mu) {
      auto const ahead = links.template at_neighbour<InPlace>(x, Reach::up(mu));
      // A CPU keeps this link at hand. A GPU has no registers for it, and reads it in rows.
      [[maybe_unused]] double const* along = nullptr;
      if constexpr (Reader::on_host) along = links.link(here, mu, scratch[0]);
      LATKIT_NO_UNROLL
      for (std::int64_t nu = 0; nu < mu; ++nu) {
        auto const above = links.template at_neighbour<InPlace>(x, Reach::up(nu));
        Held const right = Held::of(links.link(ahead, nu, scratch[1]));
        Held const top = Held::of(links.link(above, mu, scratch[2]));
        if constexpr (Reader::on_host) {
          Held const one_way = right.after(along);
          Held const other_way = top.after(links.template link<false>(here, nu, scratch[3]));
          LATKIT_UNROLL_ON_HOST
          for (int i = 0; i < Reader::colours; ++i) {
            products.add_product(one_way.rows[i], other_way.rows[i]);
          }
        } else {
          LATKIT_NO_UNROLL
          for (int i = 0; i < Reader::colours; ++i) {
            products.add_product(row_times(here, mu, i, right), row_times(here, nu, i, top));
          }
        }
      }
    }
    double parts[2 * Reader::colours];
    products.store(parts);
    double sum = 0;
    for (double const part : parts) sum += part;
    return sum;
  }

  /// Row `i` of a site's link `mu`, times `matrix`.
  template <class Site>
  KOKKOS_FORCEINLINE_FUNCTION typename Held::Row row_times(Site const& site, std::int64_t mu, int i,
                                                           Held const& matrix) const {
    double row[2 * Reader::colours];
    int const first = (static_cast<int>(mu) * Reader::colours + i) * Reader::colours;
    for (int k = 0; k < Reader::colours; ++k) {
      Kokkos::complex<double> const entry = widen(links.element(site, first + k));
      row[2 * k] = entry.real();
      row[2 * k + 1] = entry.imag();
    }
    return Held::Row::template combine<false>(row, matrix.rows);
  }
};

template <Accessor A>
struct SumTraces {
  using Bounds = LightBounds;

  A links;
  int colours;
  int axes;

  KOKKOS_FUNCTION void operator()(std::int64_t x, Kokkos::complex<double>& total) const {
    SiteRef<A> const site(links, x);
    double sum = 0;
    for (int mu = 0; mu < axes; ++mu) {
      for (int i = 0; i < colours; ++i) sum += part_of(site[(mu * colours + i) * colours + i], 0);
    }
    add_exactly(total, sum);
  }
};

template <ExecutionSpace Exec, int N, class Terms>
double sum_over_sites(std::string const& label, Exec const& exec, Lattice<N> const& lattice,
                      Terms const& terms, LaunchShape const& launch) {
  auto const local =
      sum_items<Kokkos::complex<double>>(label, exec, lattice.local_box().volume(), terms, launch);
  std::array<double, 2> parts{local.real(), local.imag()};
  lattice.comm().all_reduce(std::span<double>(parts), MPI_SUM);
  return parts[0] + parts[1];
}

/// How many plaquettes there are; none crosses an open edge.
template <int N>
double count_plaquettes(Coord<N> const& extents, Coord<N> const& periodic) {
  double count = 0;
  for (int mu = 1; mu < N; ++mu) {
    for (int nu = 0; nu < mu; ++nu) {
      Coord<N> corners = extents;
      corners[mu] -= 1 - periodic[mu];
      corners[nu] -= 1 - periodic[nu];
      count += static_cast<double>(volume(corners));
    }
  }
  return count;
}

/// With `wraps`, as if every axis were periodic.
template <ExecutionSpace Exec, LinkField U>
double mean_plaquette(Exec const& exec, U const& links, bool wraps,
                      LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::plaquette");
  links.lattice().comm().check_call("plaquette", [&] { return field_text(links); });
  require_links("plaquette", links, U::colours);
  auto const& lattice = links.lattice();
  wraps &= lattice.periodic() != ones<U::axes>;
  double const count =
      count_plaquettes(lattice.extents(), wraps ? ones<U::axes> : lattice.periodic());
  if (count == 0) fail_usage("the lattice ", to_string(lattice.extents()), " has no plaquettes");
  GatheredLinks<Exec, U> const gathered(exec, links, {Reach::Kind::forward, 0, wraps ? 1 : 0});
  auto const mean = [&]<class Reader>(Reader const& reader) {
    return sum_over_sites("latkit::gauge::plaquettes", exec, lattice,
                          SumPlaquettes<Reader, U::axes>{reader}, launch) /
           (count * U::colours);
  };
  if constexpr (!CpuForms<Exec> && MaybeUnmapped<AccessorOf<U>>) {
    if (links.accessor().map.is_identity()) return mean(gathered.reader.without_map());
  }
  return mean(gathered.reader);
}

}  // namespace latkit::detail
