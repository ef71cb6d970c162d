// Block algebra in plain double-precision loops, to verify what the benchmarks compute.
#pragma once

#include <latkit/io/cevec/containers.hpp>
#include <vector>

namespace latkit::bench {

/// A fine or coarse vector, block by block.
using Blocked = std::vector<Kokkos::complex<double>>;

inline bool close(Blocked const& expected, Blocked const& actual) {
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference += std::pow(Kokkos::abs(expected[i] - actual[i]), 2);
    size += std::pow(Kokkos::abs(expected[i]), 2);
  }
  return difference <= 1e-10 * size;
}

class PlainAlgebra {
 public:
  explicit PlainAlgebra(io::CevecSystem<> const& system)
      : system_(system),
        basis_(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), system.basis.view())),
        coarse_(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), system.coarse.view())) {}

  Blocked fine(Field<Kokkos::complex<float>, 5> const& field) const {
    auto const values = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), field.view());
    Blocked result;
    for (std::int64_t block = 0; block < system_.grid().local_blocks(); ++block) {
      auto const sites = system_.grid().block_sites(block, Parity::odd);
      for (std::int64_t k = 0; k < 12 * sites.size(); ++k)
        result.emplace_back(values(field.rows().index(sites.point(k / 12)), k % 12));
    }
    return result;
  }

  Blocked coarse(int vector) const {
    auto const* const first = coarse_.data() + vector * coarse_.stride(0);
    return {first, first + coarse_.stride(0)};
  }

  Blocked project(Blocked const& fine) const {
    Blocked result(basis_.extent(0) * basis_.extent(1));
    for_each_element([&](std::size_t c, std::size_t f, Kokkos::complex<double> const& b) {
      result[c] += Kokkos::conj(b) * fine[f];
    });
    return result;
  }

  Blocked promote(Blocked const& coarse) const {
    Blocked result(basis_.extent(0) * basis_.extent(2));
    for_each_element([&](std::size_t c, std::size_t f, Kokkos::complex<double> const& b) {
      result[f] += b * coarse[c];
    });
    return result;
  }

  /// Collective.
  Blocked amplitudes(Blocked const& fine) const {
    Blocked const source = project(fine);
    Blocked result(system_.coarse.size());
    for (int j = 0; j < system_.coarse.size(); ++j) {
      Blocked const mode = coarse(j);
      for (std::size_t c = 0; c < mode.size(); ++c) result[j] += Kokkos::conj(mode[c]) * source[c];
    }
    system_.grid().fine().comm().all_reduce(std::span(&result[0].real(), 2 * result.size()),
                                            MPI_SUM);
    return result;
  }

  Blocked deflate(Blocked const& fine) const {
    Blocked const overlaps = amplitudes(fine);
    Blocked sum(coarse_.stride(0));
    for (int j = 0; j < system_.coarse.size(); ++j) {
      Blocked const mode = coarse(j);
      for (std::size_t c = 0; c < mode.size(); ++c)
        sum[c] += mode[c] * overlaps[j] / system_.eigenvalues[j];
    }
    return promote(sum);
  }

 private:
  using Host = Kokkos::View<Kokkos::complex<float>***, Kokkos::LayoutRight, Kokkos::HostSpace>;

  /// Calls `visit(coarse index, fine index, element of the basis)`.
  template <class Visit>
  void for_each_element(Visit const& visit) const {
    for (std::size_t c = 0; c < basis_.extent(0) * basis_.extent(1); ++c) {
      std::size_t const first = c / basis_.extent(1) * basis_.extent(2);
      for (std::size_t k = 0; k < basis_.extent(2); ++k)
        visit(c, first + k, basis_.data()[c * basis_.extent(2) + k]);
    }
  }

  io::CevecSystem<> system_;
  Host basis_;
  Host coarse_;
};

}  // namespace latkit::bench
