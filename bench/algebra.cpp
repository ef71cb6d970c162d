// Block algebra and deflation.
#include <common/scratch.hpp>
#include <latkit/eigen/deflate.hpp>
#include <latkit/eigen/orthonormalize.hpp>
#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/save.hpp>
#include <latkit/lattice/linear.hpp>
#include <set>

#include "algebra_check.hpp"
#include "algebra_limits.hpp"
#include "grid_vectors.hpp"
#include "standard_set.hpp"

namespace latkit::bench {
namespace {

constexpr char const* on_blocks = "cgemm on arranged blocks";

using Spinors = std::vector<Field<Kokkos::complex<float>, 5>>;

/// The standard set, and fine fields with other values of the formula.
struct Operands {
  Lattice<5> lattice{MPI_COMM_WORLD,
                     standard_set.dims,
                     {.checkerboard = {1, 1, 1, 1, 0}, .granularity = standard_set.block}};
  io::CevecSystem<> system = tools::make_system(standard_set, lattice);

  Spinors spinors(int count) const {
    Spinors fields;
    while (std::ssize(fields) < count) fields.emplace_back("spinor", lattice, 12, Parity::odd);
    tools::FormulaSet other = standard_set;
    other.seed = 2;
    tools::apply_formula(tools::Action::fill, other, system.grid(), fields);
    return fields;
  }

  std::int64_t basis_bytes() const { return 48 * lattice.volume() * standard_set.nbasis; }
};

void measure_product(std::string const& name, bool projecting, int count) {
  Operands const data;
  auto const& basis = data.system.basis;
  Spinors const fine = data.spinors(count);
  auto const coarse = data.system.coarse.fields(0, count);
  Step const operation = tuned([&](LaunchShape const& launch) {
    if (projecting) {
      project(Exec(), coarse, basis, fine, {.launch = launch});
    } else {
      promote(Exec(), fine, basis, coarse, {.launch = launch});
    }
  });
  BlasProducts const blas(basis, count);
  Limit const limit = count == 1
                          ? Limit{"one read of the basis", read_limits({bytes_of(basis.view())})}
                          : blas.limit({projecting ? blas.project() : blas.promote()}, on_blocks);
  Timing const timing = race(operation, limit.forms, count == 1 ? 20 : 8);
  PlainAlgebra const plain(data.system);
  bool verified = true;
  for (int const r : {0, count - 1}) {
    verified &= projecting ? close(plain.project(plain.fine(fine[r])), plain.coarse(r))
                           : close(plain.promote(plain.coarse(r)), plain.fine(fine[r]));
  }
  record({name, timing, limit.words, data.basis_bytes(), verified});
}

/// The standard set as a load gives it, decoded and kept in 16 bits.
struct LoadedOperands : Operands {
  tools::Scratch scratch;
  std::string path = scratch / "set";
  io::CevecSystem<> packed = save_and_load();

  /// Deflates `b` into `x`.
  template <class System>
  static Step deflation(Spinors const& x, System const& eigen, Spinors const& b) {
    return tuned(
        [&](LaunchShape const& launch) { deflate(Exec(), x, eigen, b, {.launch = launch}); });
  }

  /// For the first and the last field of each list of results.
  bool are_deflated(std::vector<Spinors> const& results, Spinors const& b) const {
    PlainAlgebra const plain(system);
    bool right = true;
    for (std::size_t const r : std::set<std::size_t>{0, b.size() - 1}) {
      Blocked const expected = plain.deflate(plain.fine(b[r]));
      for (Spinors const& x : results) right &= close(expected, plain.fine(x[r]));
    }
    return right;
  }

 private:
  io::CevecSystem<> save_and_load() {
    io::save_cevec(Exec(), path, system, {.nsingle = standard_set.nsingle});
    io::load_cevec_into(Exec(), path, system);
    return io::load_cevec(Exec(), path, lattice, {.keep_16bit = true});
  }
};

/// Both forms of the basis and the limit run in one race, so that their times can be compared.
struct DeflationRace {
  Timing plain;
  Timing packed;
  bool verified;

  DeflationRace(LoadedOperands const& data, int count, std::vector<Step> steps, int rounds) {
    Spinors const b = data.spinors(count);
    std::vector<Spinors> const x{data.spinors(count), data.spinors(count)};
    steps.insert(steps.begin(), {LoadedOperands::deflation(x[0], data.system, b),
                                 LoadedOperands::deflation(x[1], data.packed, b)});
    std::vector<double> const times = best_times(steps, rounds);
    double const limit = *std::min_element(times.begin() + 2, times.end());
    plain = {times[0], limit};
    packed = {times[1], limit};
    verified = data.are_deflated(x, b);
  }
};

/// A basis that stays in host memory crosses the bus twice.
[[maybe_unused]] void measure_host_basis(LoadedOperands const& data) {
  using Options = io::CevecLoadOptions<Kokkos::HostSpace, Exec>;
  auto const eigen = io::load_cevec(Exec(), data.path, data.lattice, Options{});
  auto const pinned = detail::allocate<Kokkos::View<BlasComplex*, detail::PinnedSpace>>(
      "bench::pinned", eigen.basis.view().size());
  auto const device = detail::allocate<Kokkos::View<BlasComplex*>>("bench::device", pinned.size());
  Step const upload_twice = [&] {
    for (int pass = 0; pass < 2; ++pass) Kokkos::deep_copy(Exec(), device, pinned);
  };
  Spinors const b = data.spinors(1);
  Spinors const x = data.spinors(1);
  // The emulated build reaches host memory, and must be told to stream.
  DeflateOptions const options{.transport = on_gpu ? Transport::automatic : Transport::staged};
  Timing const timing = race([&] { deflate(Exec(), x, eigen, b, options); }, {upload_twice}, 3);
  record({"deflate/host-basis", timing, "two uploads of the basis from pinned memory",
          2 * data.basis_bytes(), data.are_deflated({x}, b)});
}

/// The source and the result are in Grid's layout, with 8 lanes and the fifth axis first.
void measure_grid_deflation(LoadedOperands const& data) {
  Coord<5> const order{4, 0, 1, 2, 3};
  GridVectors const grid(2, data.lattice, 12, Parity::odd, {grid_lanes(8, order), order});
  Spinors const b = data.spinors(1);
  Spinors const x = data.spinors(1);
  assign(Exec(), grid.fields[0], b[0]);
  Step const in_lanes = tuned([&](LaunchShape const& launch) {
    deflate(Exec(), grid.fields[1], data.system, grid.fields[0], {.launch = launch});
  });
  Timing const timing = race(in_lanes, {LoadedOperands::deflation(x, data.system, b)}, 15);
  assign(Exec(), x[0], grid.fields[1]);
  record({"deflate/grid-layout", timing, "the same on latkit's own fields, in the same race",
          2 * data.basis_bytes(), data.are_deflated({x}, b)});
}

void measure_deflate(bool packed) {
  LoadedOperands const data;
  Bytes const basis = bytes_of(data.system.basis.view());
  Bytes const coarse = bytes_of(data.system.coarse.view());
  DeflationRace const result(data, 1, read_limits({basis, coarse, coarse, basis}), 15);
  std::string const reads = "two reads of the fp32 basis and coefficients";
  std::int64_t const bytes = 2 * data.basis_bytes();
  if (packed) {
    record({"deflate-fp16",
            {result.packed.seconds, result.plain.seconds},
            "the same from fp32, in the same race",
            bytes,
            result.verified});
    record({"deflate-fp16/over-reads", result.packed, reads, bytes, result.verified});
  } else {
    record({"deflate", result.plain, reads, bytes, result.verified});
    // The lanes do not fit every rank count's boxes.
    if (tools::world_size() == 1) measure_grid_deflation(data);
    if constexpr (!on_host) measure_host_basis(data);
  }
}

void measure_deflate_batch() {
  constexpr int count = 16;
  LoadedOperands const data;
  BlasProducts blas(data.system.basis, count);
  Limit const limit = blas.limit(blas.deflate(data.system.coarse), on_blocks);
  DeflationRace const result(data, count, limit.forms, 5);
  record({"deflate-batch", result.plain, limit.words, 2 * data.basis_bytes(), result.verified});
  record({"deflate-batch/16-bit", result.packed, limit.words, 2 * data.basis_bytes(),
          result.verified});
}

void measure_orthonormalize() {
  Operands const data;
  auto const& basis = data.system.basis;
  auto const original = Kokkos::create_mirror(Exec::memory_space(), basis.view());
  Kokkos::deep_copy(original, basis.view());
  // An inner product and an update for each pair of vectors, at 8 flops an element each.
  double const flops = 8.0 * basis.size() * (basis.size() - 1) *
                       static_cast<double>(basis.block_dimension() * basis.grid().local_blocks());
  Limit limit{"its flops at the FMA rate", {fma_limit(flops)}};
  std::optional<BlasProducts> blas;
  if (!on_host) {
    blas.emplace(basis, basis.size());
    limit = blas->limit(blas->cholesky_qr(), "the products of two passes of Cholesky QR");
  }
  Timing const timing = race([&] { orthonormalize(Exec(), basis); }, limit.forms, 4,
                             [&] { Kokkos::deep_copy(basis.view(), original); });
  PlainAlgebra const plain(data.system);
  record({"orthonormalize", timing, limit.words, data.basis_bytes(),
          close(plain.project(plain.promote(plain.coarse(0))), plain.coarse(0))});
}

Case const project_case("project", [] { measure_product("project", true, 1); });
Case const promote_case("promote", [] { measure_product("promote", false, 1); });
Case const project_batch_case("project-batch", [] { measure_product("project-batch", true, 16); });
Case const promote_batch_case("promote-batch", [] { measure_product("promote-batch", false, 16); });
Case const deflate_case("deflate", [] { measure_deflate(false); });
Case const deflate_fp16_case("deflate-fp16", [] { measure_deflate(true); });
Case const deflate_batch_case("deflate-batch", measure_deflate_batch);
Case const orthonormalize_case("orthonormalize", measure_orthonormalize);

}  // namespace
}  // namespace latkit::bench
