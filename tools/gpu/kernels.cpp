// Instantiates the main kernels as production uses them, for check_kernels.py. It is never run.
#include <latkit/eigen/contract.hpp>
#include <latkit/eigen/deflate.hpp>
#include <latkit/eigen/orthonormalize.hpp>
#include <latkit/gauge/covariant_shift.hpp>
#include <latkit/gauge/plaquette.hpp>
#include <latkit/gauge/staple.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/lattice/grid_layout.hpp>
#include <latkit/lattice/quda_layout.hpp>
#include <latkit/lattice/reductions.hpp>
#include <latkit/lattice/spin.hpp>
#include <latkit/lattice/walls.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/plan/shift.hpp>
#include <latkit/stencil/axis_matrices.hpp>
#include <latkit/stencil/axis_solver.hpp>
#include <latkit/stencil/stencil.hpp>
#include <latkit/stencil/weighted_sum.hpp>

namespace latkit::main_kernels {

using Exec = Kokkos::DefaultExecutionSpace;
using Spinor = Field<Kokkos::complex<float>, 5>;
using Distribution = Field<Kokkos::complex<double>, 6>;

void use_eigenvectors(io::CevecSystem<> const& eigen, Spinor const& x, detail::cevec::Mover& mover,
                      detail::cevec::FileGrid const& files) {
  using detail::Direction;
  detail::cevec::move_system<Direction::load>(Exec(), mover, files, eigen);
  detail::cevec::move_system<Direction::save>(Exec(), mover, files, eigen);
  deflate(Exec(), x, eigen, x);
  orthonormalize(Exec(), eigen.basis);
  norm2(Exec(), x);
}

void use_contractions(Spinor const& x, Field<Kokkos::complex<float>, 4> const& quark) {
  to_walls(Exec(), x, quark);
  from_walls(Exec(), quark, x);
  meson_fields(Exec(), quark.lattice(), quark, quark);
}

void use_layouts(
    WrappedField<5, DefaultMemorySpace, GridAccessor<Kokkos::complex<float>, 5>> const& grid,
    WrappedField<5, DefaultMemorySpace, QudaAccessor<Kokkos::complex<float>, 5>> const& quda,
    Field<Kokkos::complex<double>, 4> const& propagator, std::int16_t* half) {
  convert_spinor(Exec(), quda, GammaBasis::ukqcd, grid, GammaBasis::degrand_rossi);
  convert_propagator(Exec(), propagator, {}, propagator, {});
  pack_quda(Exec(), half, quda);
  unpack_quda(Exec(), quda, half);
}

void use_code(Kokkos::View<float*> const& values, Kokkos::View<std::uint16_t*> const& code) {
  codec::fp16_encode(Exec(), code, values, 24);
  codec::fp16_decode(Exec(), values, code, 24);
}

void use_stencils(Stencil<double, 6, 13> const& fixed, Stencil<double, 6> const& any,
                  Distribution const& out, Distribution const& in,
                  Field<Kokkos::complex<double>, 3> const& moments) {
  fixed.apply(Exec(), out, in);
  any.apply(Exec(), out, in);
  weighted_sum(Exec(), moments, in, {0, 1, 2}, out);
}

void use_matrices(AxisMatrices<double, 6> const& matrices, AxisSolver<double, 6> const& solver,
                  Distribution const& out, Distribution const& in) {
  matrices.apply(Exec(), out, in);
  solver.solve(Exec(), out, in);
}

void use_plans(Distribution const& out, Distribution const& in) {
  cshift(Exec(), out, in, 0, 1);
  exchange_halo(Exec(), in);
}

void use_links(GaugeField<> const& links, Field<Kokkos::complex<double>, 4> const& out) {
  staple(Exec(), out, links, 0);
  plaquette(Exec(), links);
  link_trace(Exec(), links);
  covariant_shift(Exec(), out, links, out, 0, 1);
}

}  // namespace latkit::main_kernels
