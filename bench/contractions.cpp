// The all-to-all calls: amplitudes from the 16-bit form, and meson fields.
#include <common/scratch.hpp>
#include <latkit/eigen/amplitudes.hpp>
#include <latkit/eigen/contract.hpp>
#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/save.hpp>
#include <latkit/lattice/linear.hpp>
#include <numbers>

#include "algebra_check.hpp"
#include "algebra_limits.hpp"
#include "standard_set.hpp"

namespace latkit::bench {
namespace {

/// The standard set is saved, and loaded again as it is stored.
void measure_amplitudes() {
  Lattice<5> const lattice(MPI_COMM_WORLD, standard_set.dims,
                           {.checkerboard = {1, 1, 1, 1, 0}, .granularity = standard_set.block});
  io::CevecSystem<> decoded = tools::make_system(standard_set, lattice);
  tools::Scratch const scratch;
  io::save_cevec(Exec(), scratch / "set", decoded,
                 {.nsingle = standard_set.nsingle, .sync = false});
  io::load_cevec_into(Exec(), scratch / "set", decoded);
  io::CevecSystem<> const stored =
      io::load_cevec(Exec(), scratch / "set", lattice, {.keep_16bit = true});
  Field<BlasComplex, 5> const source("source", lattice, 12, Parity::odd);
  set_gaussian(Exec(), source, 1);

  std::vector const parts{bytes_of(stored.basis.view()), bytes_of(stored.basis.packed_view()),
                          bytes_of(stored.coarse.view()), bytes_of(stored.coarse.packed_view())};
  std::int64_t bytes = 0;
  for (Bytes const part : parts) bytes += std::ssize(part);
  Amplitudes found;
  Step const operation = tuned([&](LaunchShape const& launch) {
    found = amplitudes(Exec(), stored, source, {.algebra = {.launch = launch}});
  });
  Timing const timing = race(operation, read_limits(parts), 20);

  PlainAlgebra const plain(decoded);
  record(
      {"amplitudes", timing, "one read of the stored set",
       lattice.comm().all_reduce(bytes, MPI_SUM),
       close(plain.amplitudes(plain.fine(source)), {found.data(), found.data() + found.size()})});
}

/// Two lists of quark fields in single precision.
class QuarkLists {
 public:
  static constexpr int count = 64;
  static constexpr Momentum<4> momentum{1, 0, -2, 0};

  QuarkLists() {
    for (int i = 0; i < 2 * count; ++i) {
      set_gaussian(Exec(), (i < count ? left_ : right_).emplace_back("quark", lattice_, 12), i);
    }
  }

  /// The BLAS multiplies ready-made matrices, one pair for each slice, in which each field is
  /// `columns` columns. It applies neither gamma matrices nor phases.
  void measure(std::string const& name, std::vector<SpinMatrix> const& gammas, int columns) const {
    MesonFields found;
    Step const operation = tuned([&](LaunchShape const& launch) {
      found = meson_fields(Exec(), lattice_, left_, right_,
                           {.gammas = gammas, .momenta = {momentum}, .launch = launch});
    });
    std::int64_t const elements = left_[0].view().size() * count;
    int const slices = lattice_.local_box().extents[3];
    int const size = count * columns;
    Numbers const a = blas_ones(elements);
    Numbers const b = blas_ones(elements);
    Numbers const c = blas_ones(std::int64_t{size} * size * slices);
    auto const length = static_cast<int>(elements / size / std::max(1, slices));
    Blas const blas = load_blas();
    Limit const limit =
        blas_limit(blas, {{c.data(), a.data(), b.data(), true, size, size, length, slices}},
                   "cgemm on arranged slices");
    Timing const timing = race(operation, limit.forms, columns == 1 ? 10 : 4);
    int const last = static_cast<int>(gammas.size()) - 1;
    record(
        {name, timing, limit.words, 2 * count * 96 * lattice_.volume(),
         is_right(found, gammas, 0, 0, count - 1) && is_right(found, gammas, last, count - 1, 7)});
  }

 private:
  using Quarks = std::vector<Field<BlasComplex, 4>>;

  /// Compares all times of one gamma matrix and pair of fields with a plain loop.
  bool is_right(MesonFields const& found, std::vector<SpinMatrix> const& gammas, int g, int i,
                int j) const {
    auto const left = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), left_[i].view());
    auto const right = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), right_[j].view());
    Blocked expected(lattice_.extents()[3]);
    for (std::int64_t site = 0; site < left_[i].sites(); ++site) {
      Coord<4> const x = lattice_.local_sites().point(site);
      double turns = 0;
      for (int axis = 0; axis < 4; ++axis) turns += momentum[axis] * x[axis] / extents[axis];
      std::complex<double> const phase = std::polar(1.0, -2 * std::numbers::pi * turns);
      for (int n = 0; n < 12 * 4; ++n) {
        int const row = n / 4;
        int const spin = n % 4;
        expected[x[3]] += detail::widen(phase * gammas[g].entries[row / 3][spin]) *
                          Kokkos::conj(detail::widen(left(site, row))) *
                          detail::widen(right(site, 3 * spin + row % 3));
      }
    }
    lattice_.comm().all_reduce(std::span(&expected[0].real(), 2 * expected.size()), MPI_SUM);
    Blocked actual(expected.size());
    for (std::size_t t = 0; t < actual.size(); ++t) actual[t] = found(0, g, t, i, j);
    return close(expected, actual);
  }

  /// The lists take 0.8 GB on a CPU.
  static constexpr Coord<4> extents = on_gpu    ? Coord<4>{24, 24, 24, 32}
                                      : on_host ? Coord<4>{16, 16, 16, 16}
                                                : Coord<4>{4, 4, 4, 8};
  Lattice<4> lattice_{MPI_COMM_WORLD, extents};
  Quarks left_;
  Quarks right_;
};

void measure_meson_fields() {
  QuarkLists const lists;
  lists.measure("meson-field", {gamma_matrix("x5")}, 1);
  std::vector<SpinMatrix> all;
  for (char const* const name :
       {"1", "x", "y", "z", "t", "xy", "xz", "xt", "yz", "yt", "zt", "x5", "y5", "z5", "t5", "5"}) {
    all.push_back(gamma_matrix(name));
  }
  lists.measure("meson-field/16-gammas", all, 4);
}

Case const amplitudes_case("amplitudes", measure_amplitudes);
Case const meson_field_case("meson-field", measure_meson_fields);

}  // namespace
}  // namespace latkit::bench
