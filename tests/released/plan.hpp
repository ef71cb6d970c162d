// The released names of plan/.
#pragma once

#include "lattice.hpp"

namespace released {

using Copier = latkit::CopyPlan<Exec>;
using Shifter = latkit::ShiftPlan<Exec>;
using Halo = latkit::HaloPlan<Exec>;

// Options and operands.

static_assert(count_from_zero({latkit::Transport::automatic, latkit::Transport::direct,
                               latkit::Transport::staged}));

RELEASED_STRUCT(latkit::PlanOptions, (latkit::Transport, transport, latkit::Transport::automatic),
                (int64_t, max_message_bytes, 1 << 30));

static_assert(latkit::PlanOperand<Rows> && latkit::PlanOperand<OwnField<int, 3>> &&
              !latkit::PlanOperand<std::vector<Rows>>);
static_assert(latkit::PlanOperands<Rows> && latkit::PlanOperands<std::vector<Rows>> &&
              !latkit::PlanOperands<std::vector<int>>);
static_assert(latkit::FieldOrFields<Scalars> && latkit::FieldOrFields<std::span<Scalars const>> &&
              !latkit::FieldOrFields<Rows>);
static_assert(latkit::GhostedField<Scalars> && !latkit::GhostedField<Wrapped>);
static_assert(latkit::GhostedFields<Scalars> && latkit::GhostedFields<std::array<Scalars, 2>> &&
              !latkit::GhostedFields<Wrapped>);

// Boundaries.

using BoundaryKind = latkit::Boundary::Kind;
using Image = latkit::BoundaryImage<4>;

static_assert(count_from_zero({BoundaryKind::lattice, BoundaryKind::periodic, BoundaryKind::open,
                               BoundaryKind::kept, BoundaryKind::mapped}));
static_assert(
    same_as<latkit::Boundary::Map,
            std::function<std::optional<latkit::BoundaryImage<6>>(latkit::Coord<6> const&)>>);
static_assert(std::copyable<latkit::Boundary>);

RELEASED_STRUCT(Image, (Coord4, point), (DoubleComplex, phase, 1.0));

static_assert(requires(latkit::Boundary const boundary, DoubleComplex const phase,
                       std::function<std::optional<Image>(Coord4 const&)> const map) {
  latkit::Boundary();
  { latkit::Boundary::periodic() } -> same_as<latkit::Boundary>;
  { latkit::Boundary::periodic(phase) } -> same_as<latkit::Boundary>;
  { latkit::Boundary::antiperiodic() } -> same_as<latkit::Boundary>;
  { latkit::Boundary::open() } -> same_as<latkit::Boundary>;
  { latkit::Boundary::kept() } -> same_as<latkit::Boundary>;
  { latkit::Boundary::mapped<4>(map) } -> same_as<latkit::Boundary>;
  { boundary.kind() } -> same_as<BoundaryKind>;
  { boundary.phase() } -> same_as<DoubleComplex const&>;
  { boundary.map() } -> same_as<latkit::Boundary::Map const&>;
  { boundary.map_axes() } -> same_as<int>;
  { boundary.digest() } -> same_as<uint64_t>;
  { boundary.cache_key() } -> same_as<uint64_t>;
});

// The handles that `begin` returns.

using CopyHandle = latkit::PendingCopy<Exec, Padded>;
using HaloHandle = latkit::PendingExchange<Exec, Strided>;
using ShiftHandle = latkit::PendingExchange<Exec, Padded, OwnAccessor<double const>>;

static_assert(same_as<HaloHandle, latkit::PendingExchange<Exec, Strided, Strided>>);

static_assert(requires(CopyHandle copy, HaloHandle halo) {
  { CopyHandle(std::move(copy)) } noexcept;
  { HaloHandle(std::move(halo)) } noexcept;
  { copy.wait() } -> same_as<void>;
  { halo.wait() } -> same_as<void>;
});

// Copies.

RELEASED_STRUCT(latkit::CopyRun, (int, peer, 0), (int64_t, source, 0), (int64_t, destination, 0),
                (int64_t, length, 1));

static_assert(same_as<latkit::CopyPlan<>, Copier> && std::copyable<Copier>);

static_assert(requires(Copier const plan, Exec const exec, latkit::Communicator const comm,
                       std::vector<latkit::CopyRun> const runs, latkit::PlanOptions const options,
                       Scalars const field, std::vector<Scalars> const fields, Rows const rows) {
  { latkit::CopyPlan(exec, comm, 10, 20, runs) } -> same_as<Copier>;
  Copier(exec, comm, 10, 20, runs, options);
  { plan.source_rows() } -> same_as<int64_t>;
  { plan.destination_rows() } -> same_as<int64_t>;
  { plan.transport() } -> same_as<latkit::Transport>;
  { plan.table_bytes() } -> same_as<int64_t>;
  { plan.reversed() } -> same_as<Copier>;
  { plan.begin(exec, field, rows) } -> same_as<CopyHandle>;
  { plan.begin(exec, fields, fields) } -> same_as<CopyHandle>;
  { plan.begin(exec, rows, field) } -> same_as<latkit::PendingCopy<Exec, Strided>>;
  { plan(exec, rows, field) } -> same_as<void>;
  { latkit::redistribute(exec, field, field) } -> same_as<void>;
  { latkit::redistribute(exec, fields, fields) } -> same_as<void>;
});

static_assert(requires(Exec const exec, Lattice4 const to, Lattice5 const from, Coord4 const origin,
                       Box4 const box, std::vector<Coord4> const to_points,
                       std::vector<Coord5> const from_points, latkit::Parity parity,
                       latkit::PlanOptions const options) {
  { latkit::redistribution_plan(exec, to, to) } -> same_as<Copier>;
  { latkit::redistribution_plan(exec, to, to, parity, options) } -> same_as<Copier>;
  { latkit::box_plan(exec, to, origin, to, box) } -> same_as<Copier>;
  { latkit::box_plan(exec, to, origin, to, box, parity, options) } -> same_as<Copier>;
  { latkit::site_plan(exec, to, parity, to_points, from, parity, from_points) } -> same_as<Copier>;
  {
    latkit::site_plan(exec, to, parity, to_points, from, parity, from_points, options)
  } -> same_as<Copier>;
  { latkit::gather_plan(exec, from, parity, from_points) } -> same_as<Copier>;
  { latkit::gather_plan(exec, from, parity, from_points, options) } -> same_as<Copier>;
});

// Shifts.

RELEASED_STRUCT(latkit::ShiftOptions, (latkit::Boundary, boundary), (latkit::PlanOptions, plan));

static_assert(same_as<latkit::ShiftPlan<>, Shifter> && std::copyable<Shifter>);

static_assert(requires(Shifter const plan, Exec const exec, Lattice4 const lattice,
                       latkit::Parity parity, latkit::ShiftOptions const options, Scalars const out,
                       OwnField<double const, 4> const in, std::vector<Scalars> const fields) {
  { latkit::ShiftPlan(exec, lattice, 3, -1) } -> same_as<Shifter>;
  Shifter(exec, lattice, 3, -1, parity, options);
  { plan.output_parity() } -> same_as<latkit::Parity>;
  { plan.transport() } -> same_as<latkit::Transport>;
  { plan.table_bytes() } -> same_as<int64_t>;
  { plan.begin(exec, out, in) } -> same_as<ShiftHandle>;
  { plan.begin(exec, fields, fields) } -> same_as<latkit::PendingExchange<Exec, Padded>>;
  { plan(exec, out, in) } -> same_as<void>;
  { latkit::shifted_parity(lattice, parity, 3, -1) } -> same_as<latkit::Parity>;
  { latkit::cshift(exec, out, in, 3, -1) } -> same_as<void>;
  { latkit::cshift(exec, fields, fields, 3, -1, options) } -> same_as<void>;
});

// Halos.

using Boundaries = std::array<latkit::Boundary, 4>;

RELEASED_STRUCT(latkit::HaloOptions<4>, (std::optional<Coord4>, widths), (bool, corners, true),
                (Boundaries, boundaries), (latkit::PlanOptions, plan));

static_assert(same_as<latkit::HaloPlan<>, Halo> && std::copyable<Halo>);

static_assert(requires(Halo const plan, Exec const exec, Lattice4 const lattice,
                       latkit::Parity parity, latkit::HaloOptions<4> const options,
                       Scalars const field, std::vector<Scalars> const fields) {
  Halo(exec, lattice, parity, {1, 1, 1, 1});
  Halo(exec, lattice, parity, {1, 1, 1, 1}, options);
  { latkit::HaloPlan(exec, field) } -> same_as<Halo>;
  Halo(exec, field, options);
  { plan.width(0) } -> same_as<int>;
  { plan.fills_corners() } -> same_as<bool>;
  { plan.transport() } -> same_as<latkit::Transport>;
  { plan.table_bytes() } -> same_as<int64_t>;
  { plan.fits(field) } -> same_as<bool>;
  { plan.begin(exec, field) } -> same_as<HaloHandle>;
  { plan.begin(exec, fields) } -> same_as<HaloHandle>;
  { plan(exec, field) } -> same_as<void>;
  { latkit::ghosts_of(field) } -> same_as<Coord4>;
  { latkit::cached_halo_plan(exec, field) } -> same_as<Halo>;
  { latkit::cached_halo_plan(exec, field, options) } -> same_as<Halo>;
  { latkit::exchange_halo(exec, field) } -> same_as<void>;
  { latkit::exchange_halo(exec, fields, options) } -> same_as<void>;
});

}  // namespace released
