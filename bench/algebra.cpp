// Block algebra and deflation.
#include <common/scratch.hpp>
#include <latkit/eigen/deflate.hpp>
#include <latkit/eigen/orthonormalize.hpp>
#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/save.hpp>

#include "algebra_check.hpp"
#include "algebra_limits.hpp"
#include "standard_set.hpp"

namespace latkit::bench {
namespace {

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
  Step const operation = [&] {
    projecting ? project(Exec(), coarse, basis, fine) : promote(Exec(), fine, basis, coarse);
  };
  Limit const limit = count == 1
                          ? Limit{"one read of the basis", read_limits({bytes_of(basis.view())})}
                          : product_limit(basis, count, projecting);
  Timing const timing = race(operation, limit.forms, count == 1 ? 20 : 8);
  PlainAlgebra const plain(data.system);
  bool verified = true;
  for (int const r : {0, count - 1}) {
    verified &= projecting ? close(plain.project(plain.fine(fine[r])), plain.coarse(r))
                           : close(plain.promote(plain.coarse(r)), plain.fine(fine[r]));
  }
  record({name, timing, limit.words, data.basis_bytes(), verified});
}

void measure_deflate(std::string const& name, bool packed) {
  Operands const data;
  tools::Scratch const scratch;
  io::save_cevec(Exec(), scratch / "set", data.system, {.nsingle = standard_set.nsingle});
  auto decoded = data.system;
  io::load_cevec_into(Exec(), scratch / "set", decoded);
  io::CevecSystem<> system = decoded;
  if (packed) system = io::load_cevec(Exec(), scratch / "set", data.lattice, {.keep_16bit = true});
  Spinors const fields = data.spinors(2);
  Bytes const basis = bytes_of(decoded.basis.view());
  Bytes const coarse = bytes_of(decoded.coarse.view());
  Timing const timing = race([&] { deflate(Exec(), fields[1], system, fields[0]); },
                             read_limits({basis, coarse, coarse, basis}), 15);
  PlainAlgebra const plain(decoded);
  record({name, timing, "two reads of the fp32 basis and coefficients", 2 * data.basis_bytes(),
          close(plain.deflate(plain.fine(fields[0])), plain.fine(fields[1]))});
}

void measure_orthonormalize() {
  Operands const data;
  auto const& basis = data.system.basis;
  auto const original = Kokkos::create_mirror(Exec::memory_space(), basis.view());
  Kokkos::deep_copy(original, basis.view());
  // An inner product and an update for each pair of vectors, at 8 flops an element each.
  double const flops = 8.0 * basis.size() * (basis.size() - 1) *
                       static_cast<double>(basis.block_dimension() * basis.grid().local_blocks());
  Timing const timing = race([&] { orthonormalize(Exec(), basis); }, {fma_limit(flops)}, 4,
                             [&] { Kokkos::deep_copy(basis.view(), original); });
  PlainAlgebra const plain(data.system);
  record({"orthonormalize", timing, "its flops at the FMA rate", data.basis_bytes(),
          close(plain.project(plain.promote(plain.coarse(0))), plain.coarse(0))});
}

Case const project_case("project", [] { measure_product("project", true, 1); });
Case const promote_case("promote", [] { measure_product("promote", false, 1); });
Case const project_batch_case("project-batch", [] { measure_product("project-batch", true, 16); });
Case const promote_batch_case("promote-batch", [] { measure_product("promote-batch", false, 16); });
Case const deflate_case("deflate", [] { measure_deflate("deflate", false); });
Case const deflate_fp16_case("deflate-fp16", [] { measure_deflate("deflate-fp16", true); });
Case const orthonormalize_case("orthonormalize", measure_orthonormalize);

}  // namespace
}  // namespace latkit::bench
