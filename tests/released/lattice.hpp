// The released names of lattice/.
#pragma once

#include "core.hpp"

namespace released {

using Indexer = latkit::SiteIndexer<4>;
using Decomposition4 = latkit::Decomposition<4>;
using Cuts = std::array<std::vector<int>, 4>;
using Selection4 = latkit::Selection<4>;
using Selected = latkit::SelectedField<double, 4>;
using Rows = Kokkos::View<double**, latkit::DefaultLayout<Exec>, Memory>;

// Sites and their owners.

static_assert(count_from_zero({latkit::Parity::even, latkit::Parity::odd, latkit::Parity::all}));

static_assert(requires(Indexer const sites, Box4 const box, Coord4 const point,
                       latkit::Parity parity) {
  Indexer();
  Indexer(box, point, parity);
  { sites.box() } -> same_as<Box4 const&>;
  { sites.parity() } -> same_as<latkit::Parity>;
  { sites.selects(point) } -> same_as<bool>;
  { sites.size() } -> same_as<int64_t>;
  { sites.index(point) } -> same_as<int64_t>;
  { sites.point(0) } -> same_as<Coord4>;
  { sites.sites_left_in_slab(point, 0, 2) } -> same_as<int64_t>;
  { latkit::to_string(parity) } -> same_as<std::string_view>;
});

static_assert(same_as<Decomposition4::Cuts, Cuts> && std::regular<Decomposition4>);

static_assert(requires(Decomposition4 const boxes, Cuts const cuts, Coord4 const point,
                       Box4 const box) {
  Decomposition4();
  Decomposition4(cuts, point);
  { boxes.cuts() } -> same_as<Cuts const&>;
  { boxes.rank_grid() } -> same_as<Coord4 const&>;
  { boxes.rank_strides() } -> same_as<Coord4 const&>;
  { boxes.position(0) } -> same_as<Coord4>;
  { boxes.rank_at(point) } -> same_as<int>;
  { boxes.box(0) } -> same_as<Box4>;
  { boxes.owner(point) } -> same_as<int>;
  { boxes.owners(box) } -> same_as<std::vector<int>>;
  { boxes.respects(point) } -> same_as<bool>;
  { boxes.scaled(point, point) } -> same_as<Decomposition4>;
  { boxes == Decomposition4() } -> same_as<bool>;
});

// Lattices and blocks.

static_assert(is_constant<int>(latkit::max_extent, 1 << 29));
static_assert(Lattice4::axes == 4 && std::copyable<Lattice4>);

RELEASED_STRUCT(latkit::LatticeOptions<4>, (Coord4, checkerboard), (Coord4, ranks),
                (Coord4, granularity, {1, 1, 1, 1}), (Coord4, periodic, {1, 1, 1, 1}), (Cuts, cuts),
                (int, cached_plans, 64));

static_assert(requires(Lattice4 const lattice, Lattice4 const other, MPI_Comm comm,
                       Coord4 const extents, latkit::LatticeOptions<4> const options,
                       Box4 const box, latkit::Parity parity, Decomposition4 const boxes) {
  Lattice4(comm, {4, 4, 4, 8});
  Lattice4(comm, extents, options);
  { latkit::Lattice(comm, extents) } -> same_as<Lattice4>;
  { Lattice4::from_cartesian(comm, extents) } -> same_as<Lattice4>;
  { Lattice4::from_cartesian(comm, extents, options, {2, 3}) } -> same_as<Lattice4>;
  { lattice.comm() } -> same_as<latkit::Communicator const&>;
  { lattice.extents() } -> same_as<Coord4 const&>;
  { lattice.checkerboard() } -> same_as<Coord4 const&>;
  { lattice.periodic() } -> same_as<Coord4 const&>;
  { lattice.decomposition() } -> same_as<Decomposition4 const&>;
  { lattice.rank_grid() } -> same_as<Coord4 const&>;
  { lattice.volume() } -> same_as<int64_t>;
  { lattice.is_checkerboarded() } -> same_as<bool>;
  { lattice.local_box() } -> same_as<Box4 const&>;
  { lattice.sites_in(box) } -> same_as<Indexer>;
  { lattice.sites_in(box, parity) } -> same_as<Indexer>;
  { lattice.local_sites() } -> same_as<Indexer>;
  { lattice.local_sites(parity) } -> same_as<Indexer>;
  { lattice.global_sites() } -> same_as<Indexer>;
  { lattice.global_sites(parity) } -> same_as<Indexer>;
  { lattice.sub_lattice<2>({0, 1}) } -> same_as<latkit::Lattice<2>>;
  { lattice.with_decomposition(boxes, extents) } -> same_as<Lattice4>;
  { lattice == other } -> same_as<bool>;
  { lattice.identity() } -> same_as<std::shared_ptr<void const>>;
});

static_assert(std::copyable<latkit::BlockGrid<4>>);

static_assert(requires(latkit::BlockGrid<4> const grid, Lattice4 const lattice,
                       latkit::Parity parity) {
  { latkit::BlockGrid(lattice, {2, 2, 2, 2}) } -> same_as<latkit::BlockGrid<4>>;
  { grid.block() } -> same_as<Coord4 const&>;
  { grid.fine() } -> same_as<Lattice4 const&>;
  { grid.aligned() } -> same_as<Lattice4 const&>;
  { grid.coarse() } -> same_as<Lattice4 const&>;
  { grid.cuts_blocks() } -> same_as<bool>;
  { grid.local_blocks() } -> same_as<int64_t>;
  { grid.sites_per_block(parity) } -> same_as<int64_t>;
  { grid.block_sites(0, parity) } -> same_as<Indexer>;
});

// Accessors.

static_assert(latkit::Accessor<OwnAccessor<double>> && !latkit::Accessor<OwnMap>);
static_assert(latkit::SiteMap<OwnMap> && !latkit::SiteMap<OwnAccessor<double>>);
static_assert(latkit::FieldLike<OwnField<int, 3>> && !latkit::FieldLike<Rows>);
static_assert(latkit::ComplexField<OwnField<Complex const, 3>> && !latkit::ComplexField<Scalars>);
static_assert(latkit::FieldRange<std::vector<Scalars>> && !latkit::FieldRange<Scalars>);
static_assert(same_as<latkit::ElementOf<OwnAccessor<double const>>, double const>);
static_assert(same_as<latkit::AccessorOf<OwnField<int, 3>>, OwnAccessor<int>>);

static_assert(requires(latkit::SameOrder const same, latkit::PaddedOrder<4> const padded,
                       latkit::AxisOrder<4> const permuted, Lattice4 const lattice,
                       latkit::Parity parity, Coord4 const axes) {
  latkit::SameOrder{};
  { same(0) } -> same_as<int64_t>;
  { latkit::SameOrder::is_identity() } -> same_as<bool>;
  { latkit::PaddedOrder(lattice, parity, axes) } -> same_as<latkit::PaddedOrder<4>>;
  { padded(0) } -> same_as<int64_t>;
  { padded.is_identity() } -> same_as<bool>;
  { padded.rows() } -> same_as<Indexer const&>;
  { padded.ghosts() } -> same_as<Coord4 const&>;
  { latkit::AxisOrder(lattice, parity, axes) } -> same_as<latkit::AxisOrder<4>>;
  { permuted(0) } -> same_as<int64_t>;
});

using Strided = latkit::StridedAccessor<double>;
using Padded = latkit::StridedAccessor<double, latkit::PaddedOrder<4>>;
static_assert(same_as<Strided, latkit::StridedAccessor<double, latkit::SameOrder>>);

static_assert(requires(Strided const accessor, double* data, latkit::SameOrder const map) {
  Strided{data, 12, 1, map};
  Strided{.data = data, .row_stride = 12, .component_stride = 1, .map = map};
  { accessor.data } -> same_as<double* const&>;
  { accessor.row_stride } -> same_as<int64_t const&>;
  { accessor.component_stride } -> same_as<int64_t const&>;
  { accessor.map } -> same_as<latkit::SameOrder const&>;
  { accessor(0, 0) } -> same_as<double&>;
});

// Fields.

static_assert(same_as<latkit::SiteMajor, Kokkos::LayoutRight>);
static_assert(same_as<latkit::ComponentMajor, Kokkos::LayoutLeft>);
#ifndef LATKIT_GPU_FORMS
static_assert(same_as<latkit::DefaultLayout<Kokkos::HostSpace>, latkit::SiteMajor>);
#endif
static_assert(same_as<Scalars, latkit::Field<double, 4, Exec, latkit::DefaultLayout<Exec>>>);
static_assert(same_as<latkit::Field<int, 2, Kokkos::HostSpace, latkit::ComponentMajor>::View,
                      Kokkos::View<int**, Kokkos::LayoutLeft, Kokkos::HostSpace>>);
static_assert(Scalars::axes == 4 && same_as<Scalars::value_type, double> &&
              same_as<Scalars::memory_space, Memory> && std::copyable<Scalars>);

static_assert(requires(Scalars const field, Lattice4 const lattice, latkit::Parity parity) {
  Scalars("label", lattice, 12);
  Scalars("label", lattice, 12, parity, {1, 1, 1, 1});
  { field.lattice() } -> same_as<Lattice4 const&>;
  { field.parity() } -> same_as<latkit::Parity>;
  { field.components() } -> same_as<int>;
  { field.ghosts() } -> same_as<Coord4 const&>;
  { field.sites() } -> same_as<int64_t>;
  { field.view() } -> same_as<Rows const&>;
  { field.rows() } -> same_as<Indexer const&>;
  { field.accessor() } -> same_as<Padded>;
});

using Wrapped = latkit::WrappedField<4, Memory, OwnAccessor<double>>;
static_assert(Wrapped::axes == 4 && same_as<Wrapped::value_type, double> &&
              same_as<Wrapped::memory_space, Memory> && std::copyable<Wrapped>);

static_assert(requires(Wrapped const field, Lattice4 const lattice, latkit::Parity parity,
                       OwnAccessor<double> const accessor, OwnMap const map, Rows const view,
                       std::shared_ptr<int> const owner) {
  Wrapped(lattice, 12, parity, accessor);
  Wrapped(lattice, 12, parity, accessor, owner);
  { field.lattice() } -> same_as<Lattice4 const&>;
  { field.parity() } -> same_as<latkit::Parity>;
  { field.components() } -> same_as<int>;
  { field.sites() } -> same_as<int64_t>;
  { field.accessor() } -> same_as<OwnAccessor<double> const&>;
  { latkit::wrap(lattice, view) } -> same_as<latkit::WrappedField<4, Memory, Strided>>;
  {
    latkit::wrap(lattice, view, parity, map)
  } -> same_as<latkit::WrappedField<4, Memory, latkit::StridedAccessor<double, OwnMap>>>;
  { latkit::wrap<Exec>(lattice, 12, parity, accessor) } -> same_as<Wrapped>;
  { latkit::wrap<Memory>(lattice, 12, parity, accessor) } -> same_as<Wrapped>;
});

// Arithmetic and reductions.

static_assert(latkit::FloatingField<Scalars, Exec>);
static_assert(!latkit::FloatingField<OwnField<int, 4>, Exec>);
static_assert(latkit::NumericField<OwnField<int, 4>> && !latkit::NumericField<OwnField<Box4, 4>>);
static_assert(same_as<latkit::ScalarOf<Scalars>, double>);
static_assert(same_as<latkit::ScalarOf<Spinors>, DoubleComplex>);

static_assert(requires(Exec const exec, OwnField<Complex, 4> const out,
                       OwnField<double const, 4> const in, DoubleComplex const factor) {
  { latkit::axpby(exec, out, factor, in, 2.0, in) } -> same_as<void>;
  { latkit::assign(exec, out, in) } -> same_as<void>;
  { latkit::set_gaussian(exec, out, 7) } -> same_as<void>;
  { latkit::norm2(exec, in) } -> same_as<double>;
  { latkit::norm(exec, in) } -> same_as<double>;
  { latkit::fingerprint(exec, in) } -> same_as<uint64_t>;
  { latkit::fingerprint(in) } -> same_as<uint64_t>;
});

// Its return type is deduced, which instantiates its kernel, so the fields must be real ones.
static_assert(requires(Exec const exec, Scalars const scalars, Spinors const spinors) {
  { latkit::inner_product(exec, scalars, scalars) } -> same_as<double>;
  { latkit::inner_product(exec, spinors, spinors) } -> same_as<DoubleComplex>;
});

// Selections.

static_assert(Selection4::axes == 4 && std::copyable<Selection4>);

static_assert(requires(Selection4 const selection, Selection4 const other, Exec const exec,
                       Lattice4 const lattice, std::function<bool(Coord4)> const predicate,
                       OwnField<int, 4> const mask, std::vector<Coord4> const points) {
  { Selection4::where(lattice, predicate) } -> same_as<Selection4>;
  { Selection4::from_mask(exec, mask) } -> same_as<Selection4>;
  { Selection4::from_points(lattice, points) } -> same_as<Selection4>;
  { Selection4::random_per_slice(lattice, 10, 7) } -> same_as<Selection4>;
  { Selection4::random_per_slice(lattice, 10, 7, 0) } -> same_as<Selection4>;
  { selection.lattice() } -> same_as<Lattice4 const&>;
  { selection.local_sites() } -> same_as<std::vector<int64_t> const&>;
  { selection.local_size() } -> same_as<int64_t>;
  { selection.global_size() } -> same_as<int64_t>;
  { selection.point(0) } -> same_as<Coord4>;
  { selection.sites_on(exec) } -> same_as<Kokkos::View<int64_t const*, Memory>>;
  { selection == other } -> same_as<bool>;
});

static_assert(
    same_as<Selected, latkit::SelectedField<double, 4, Exec, latkit::DefaultLayout<Exec>>>);
static_assert(Selected::axes == 4 && same_as<Selected::value_type, double> &&
              same_as<Selected::memory_space, Memory> && same_as<Selected::View, Rows> &&
              std::copyable<Selected>);

static_assert(requires(Selected const selected, Selection4 const selection, Rows const view,
                       Exec const exec, OwnField<double, 4> const field) {
  Selected("label", selection, 12);
  Selected(selection, view);
  { selected.selection() } -> same_as<Selection4 const&>;
  { selected.lattice() } -> same_as<Lattice4 const&>;
  { selected.components() } -> same_as<int>;
  { selected.view() } -> same_as<Rows const&>;
  { selected.accessor() } -> same_as<Strided>;
  { latkit::gather(exec, selected, field) } -> same_as<void>;
  { latkit::scatter(exec, field, selected) } -> same_as<void>;
});

}  // namespace released
