// The kernel of staples and of the Wilson force, and its launch.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/gauge/detail/neighbours.hpp>
#include <latkit/lattice/detail/overlap.hpp>
#include <optional>
#include <string_view>

namespace latkit::detail {

template <class Reader, Accessor Out, int N>
struct SumStaples {
  using Bounds = typename Reader::Bounds;
  using Real = typename Reader::Stored;
  using Held = HeldMatrix<Real, Reader::colours>;
  using Scratch = StoredMatrix<Real, Reader::colours>;

  Reader links;
  Out out;
  SiteLocator<N> out_sites;
  int first_mu;
  int directions;
  bool force;
  Real force_factor;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    if constexpr (Reader::on_host) {
      if (links.dense != nullptr) return fill<true>(row);
    }
    fill<false>(row);
  }

  template <bool InPlace>
  KOKKOS_FUNCTION void fill(std::int64_t row) const {
    std::int64_t const x =
        out_sites.parity() == Parity::all ? row : out_sites.box().index(out_sites.point(row));
    LATKIT_NO_UNROLL
    for (int i = 0; i < directions; ++i) {
      if constexpr (InPlace) prefetch_output(SiteRef<Out>(out, row), i);
      Held const sum = sum_at<InPlace>(x, first_mu + i);
      SiteRef<Out> const target(out, row);
      if (force) {
        Scratch scratch;
        Scratch result =
            sum.after(links.link(links.template at<InPlace>(x), first_mu + i, scratch)).stored();
        result.project_to_algebra(force_factor);
        result.write(target, i * Reader::entries);
      } else {
        sum.write(target, i * Reader::entries);
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void prefetch_output([[maybe_unused]] SiteRef<Out> const& target,
                                                   [[maybe_unused]] int direction) const {
#ifndef LATKIT_DEVICE_PASS
    constexpr std::size_t bytes = Reader::entries * sizeof(ElementOf<Out>);
    constexpr int matrices_ahead = 8;
    simd::prefetch_ahead(target.contiguous(), bytes, (matrices_ahead + direction) * bytes);
#endif
  }

  template <bool InPlace>
  KOKKOS_FORCEINLINE_FUNCTION Held sum_at(std::int64_t x, int mu) const {
    Held sum{};
    if constexpr (Reader::on_host) {
      // A CPU is faster when it has the addresses before it needs them.
      auto const here = links.template at<InPlace>(x);
      auto const ahead = links.template at_neighbour<InPlace>(x, Reach::up(mu));
      for (std::int64_t other = 0; other < N - 1; ++other) {
        std::int64_t const nu = Reach::other_axis(mu, other);
        auto const above = links.template at_neighbour<InPlace>(x, Reach::up(nu));
        auto const below = links.template at_neighbour<InPlace>(x, Reach::down(N, nu));
        auto const corner = links.template at_neighbour<InPlace>(x, Reach::up_down(N, mu, other));
        sum.add(upper_staple(here, above, ahead, mu, nu));
        sum.add(lower_staple(below, corner, mu, nu));
      }
    } else {
      // A loop for each kind, so that a GPU's registers hold the addresses of only one.
      LATKIT_NO_UNROLL
      for (int other = 0; other < N - 1; ++other) {
        std::int64_t const nu = Reach::other_axis(mu, other);
        auto const here = links.template at<InPlace>(x);
        auto const above = links.template at_neighbour<InPlace>(x, Reach::up(nu));
        auto const ahead = links.template at_neighbour<InPlace>(x, Reach::up(mu));
        sum.add(upper_staple(here, above, ahead, mu, nu));
      }
      LATKIT_NO_UNROLL
      for (int other = 0; other < N - 1; ++other) {
        std::int64_t const nu = Reach::other_axis(mu, other);
        auto const below = links.template at_neighbour<InPlace>(x, Reach::down(N, nu));
        auto const corner = links.template at_neighbour<InPlace>(x, Reach::up_down(N, mu, other));
        sum.add(lower_staple(below, corner, mu, nu));
      }
    }
    return sum;
  }

  template <class Site>
  KOKKOS_FORCEINLINE_FUNCTION Held upper_staple(Site const& here, Site const& above,
                                                Site const& ahead, std::int64_t mu,
                                                std::int64_t nu) const {
    Scratch scratch[3];
    return Held::adjoint_of(links.link(here, nu, scratch[0]))
        .after_adjoint(links.link(above, mu, scratch[1]))
        .after(links.link(ahead, nu, scratch[2]));
  }

  template <class Site>
  KOKKOS_FORCEINLINE_FUNCTION Held lower_staple(Site const& below, Site const& corner,
                                                std::int64_t mu, std::int64_t nu) const {
    Scratch scratch[3];
    return Held::of(links.link(below, nu, scratch[0]))
        .after_adjoint(links.link(below, mu, scratch[1]))
        .after_adjoint(links.link(corner, nu, scratch[2]));
  }
};

/// `directions` matrices from `first_mu` on; forces if there is a `force_factor`.
template <ExecutionSpace Exec, ComplexField Out, LinkField U>
void sum_staples(std::string_view caller, Exec const& exec, Out const& out, U const& links,
                 int first_mu, int directions, std::optional<double> force_factor,
                 LaunchShape const& launch) {
  static_assert(
      Reaches<Exec, typename Out::memory_space> && Reaches<Exec, typename U::memory_space>,
      "latkit: the execution space cannot reach a field");
  links.lattice().comm().check_call(caller, [&] {
    return concat("mu ", first_mu, ", factor ", std::to_string(force_factor.value_or(0)), ", ",
                  field_text(out), " from ", field_text(links));
  });
  require_links(caller, links, U::colours);
  require_no_overlap(caller, out, links);
  if (first_mu < 0 || first_mu >= U::axes) fail_usage(caller, ": there is no direction ", first_mu);
  int const components = directions * U::colours * U::colours;
  if (out.components() != components || out.lattice() != links.lattice()) {
    fail_usage(caller, ": the output has ", describe(out), ", but needs ", components,
               " components on the links' lattice");
  }
  GatheredLinks<Exec, U> const gathered(exec, links, {Reach::Kind::staples});
  auto const sites = out.lattice().local_sites(out.parity());
  auto const run = [&]<class Reader, class Target>(Reader const& reader, Target const& target) {
    for_each_item("latkit::gauge::staples", exec, sites.size(),
                  SumStaples<Reader, Target, U::axes>{
                      reader, target, sites, first_mu, directions, force_factor.has_value(),
                      static_cast<typename Reader::Stored>(force_factor.value_or(0))},
                  launch);
  };
  if constexpr (!CpuForms<Exec> && MaybeUnmapped<AccessorOf<U>> && MaybeUnmapped<AccessorOf<Out>>) {
    if (links.accessor().map.is_identity() && out.accessor().map.is_identity()) {
      return run(gathered.reader.without_map(), unmapped(out.accessor()));
    }
  }
  run(gathered.reader, out.accessor());
}

}  // namespace latkit::detail
