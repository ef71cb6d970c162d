// The released names of gauge/.
#pragma once

#include "plan.hpp"

namespace released {

using Gauge = latkit::GaugeField<>;
using Matrices = OwnField<DoubleComplex, 4>;
using Direction =
    latkit::WrappedField<4, Memory, latkit::StridedAccessor<DoubleComplex, latkit::PaddedOrder<4>>>;

static_assert(latkit::LinkField<OwnLinks> && !latkit::LinkField<Matrices>);
static_assert(same_as<Gauge, latkit::GaugeField<double, 3, 4, Exec, latkit::DefaultLayout<Exec>>>);
static_assert(Gauge::colours == 3 && std::derived_from<Gauge, latkit::Field<DoubleComplex, 4>>);
static_assert(latkit::Links<Matrices, 2>::colours == 2 &&
              std::derived_from<latkit::Links<Matrices, 2>, Matrices>);

static_assert(requires(Gauge const links, Lattice4 const lattice, Matrices const field) {
  Gauge("label", lattice);
  Gauge("label", lattice, {1, 1, 1, 1});
  { links.link(0) } -> same_as<Direction>;
  latkit::Links<Matrices, 2>{field};
  { latkit::as_links(field) } -> same_as<latkit::Links<Matrices, 3>>;
  { latkit::as_links<2>(field) } -> same_as<latkit::Links<Matrices, 2>>;
});

static_assert(requires(Exec const exec, OwnLinks const links, Matrices const field) {
  { latkit::set_unit_links(exec, links) } -> same_as<void>;
  { latkit::set_random_momenta(exec, links, 7) } -> same_as<void>;
  { latkit::set_random_links(exec, links, 7) } -> same_as<void>;
  { latkit::set_random_links(exec, links, 7, 0.5) } -> same_as<void>;
  { latkit::evolve_links(exec, links, field, 0.1) } -> same_as<void>;
  { latkit::reunitarize(exec, links) } -> same_as<void>;
  { latkit::plaquette(exec, links) } -> same_as<double>;
  { latkit::link_trace(exec, links) } -> same_as<double>;
  { latkit::wilson_action(exec, links, 6.0) } -> same_as<double>;
  { latkit::staple(exec, field, links, 0) } -> same_as<void>;
  { latkit::staples(exec, field, links) } -> same_as<void>;
  { latkit::wilson_force(exec, field, links, 6.0) } -> same_as<void>;
});

RELEASED_STRUCT(latkit::CovariantShiftOptions, (latkit::Boundary, boundary),
                (int, colour_stride, 1), (latkit::PlanOptions, plan));

static_assert(requires(Exec const exec, Spinors const out, OwnLinks const links,
                       OwnField<Complex const, 5> const in,
                       latkit::CovariantShiftOptions const options) {
  { latkit::covariant_shift(exec, out, links, in, 3, -1) } -> same_as<void>;
  { latkit::covariant_shift(exec, out, links, in, 3, -1, options) } -> same_as<void>;
});

}  // namespace released
