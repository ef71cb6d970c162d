// The released names of stencil/.
#pragma once

#include "lattice.hpp"

namespace released {

using Window4 = latkit::Window<double, 4, Memory>;
using Plane = latkit::Field<double, 2>;

// Windows.

static_assert(same_as<latkit::Window<double, 4>, Window4> && std::copyable<Window4>);
static_assert(Window4::axes == 4 && same_as<Window4::value_type, double> &&
              same_as<Window4::memory_space, Memory>);
static_assert(latkit::RegularField<Scalars> && !latkit::RegularField<Wrapped>);
static_assert(latkit::StencilOperand<Scalars> && latkit::StencilOperand<Window4> &&
              !latkit::StencilOperand<Wrapped>);

using Site4 = latkit::Site<double, 4>;
using ConstSite4 = latkit::Site<double const, 4>;

static_assert(requires(Site4 const site, double* data, Coord4 const point,
                       void (&read)(ConstSite4)) {
  Site4(data, 1, point);
  read(site);
  { site[0] } -> same_as<double&>;
  { site.point() } -> same_as<Coord4 const&>;
});

static_assert(requires(Window4 const window, Lattice4 const lattice, double* data,
                       std::array<int64_t, 4> const strides, Coord4 const point, Box4 const box,
                       Scalars const field, Plane const plane) {
  Window4(lattice, data, strides);
  Window4(lattice, data, strides, 3, 256, {1, 1, 1, 1});
  { window(point) } -> same_as<double&>;
  { window(point, 1) } -> same_as<double&>;
  { window.at(point) } -> same_as<Site4>;
  { window.box() } -> same_as<Box4>;
  { window.ghosts() } -> same_as<Coord4>;
  { window.components() } -> same_as<int>;
  { window.parity() } -> same_as<latkit::Parity>;
  { window.data() } -> same_as<double*>;
  { window.within(box) } -> same_as<Window4>;
  { window.component(1) } -> same_as<Window4>;
  { window.component(1, 2) } -> same_as<Window4>;
  { latkit::window(field) } -> same_as<Window4>;
  { latkit::window(window) } -> same_as<Window4>;
  { latkit::broadcast<4>(plane, {0, 1}) } -> same_as<latkit::Window<double const, 4, Memory>>;
});

// Linear stencils and sums.

using ThreeOffsets = std::array<Coord4, 3>;
using FixedStencil = latkit::Stencil<double, 4, 3>;
using AnyStencil = latkit::Stencil<double, 4>;

static_assert(count_from_zero({latkit::Update::assign, latkit::Update::accumulate}));
static_assert(count_from_zero({latkit::Part::all, latkit::Part::interior, latkit::Part::boundary}));
static_assert(latkit::StencilScalar<float> && latkit::StencilScalar<DoubleComplex> &&
              !latkit::StencilScalar<int>);
static_assert(same_as<AnyStencil, latkit::Stencil<double, 4, std::dynamic_extent>> &&
              std::copyable<AnyStencil>);

RELEASED_STRUCT(latkit::StencilOptions, (latkit::Update, update, latkit::Update::assign),
                (latkit::Part, part, latkit::Part::all), (int64_t, tile_bytes, 4096));

static_assert(requires(ThreeOffsets const three, std::vector<Coord4> const many,
                       Coord4 const offset, AnyStencil::Offsets const offsets) {
  { latkit::offsets_along<4>(0, {-1, 0, 1}) } -> same_as<ThreeOffsets>;
  { latkit::reach_of(three) } -> same_as<Coord4>;
  { latkit::needs_corners(many) } -> same_as<bool>;
  AnyStencil::Offsets{offset, offset};
  static_cast<AnyStencil::Offsets>(three);
  static_cast<AnyStencil::Offsets>(many);
  { offsets.list } -> same_as<std::vector<Coord4> const&>;
});

static_assert(requires(ThreeOffsets const three, std::vector<Coord4> const many,
                       std::vector<double> const weights, Scalars const field, Plane const plane,
                       latkit::Coord<2> const axes) {
  AnyStencil({{0, 0, 0, 0}, {1, 0, 0, 0}, {2, 0, 0, 0}}, weights);
  { latkit::Stencil(three, weights) } -> same_as<FixedStencil>;
  { latkit::Stencil(three, {1.0, -2.0, 1.0}) } -> same_as<FixedStencil>;
  { latkit::Stencil(three, field) } -> same_as<FixedStencil>;
  { latkit::Stencil(three, plane, axes) } -> same_as<FixedStencil>;
  { latkit::Stencil(many, weights) } -> same_as<AnyStencil>;
  { latkit::Stencil(many, {1.0, -2.0, 1.0}) } -> same_as<AnyStencil>;
  { latkit::Stencil(many, field) } -> same_as<AnyStencil>;
  { latkit::Stencil(many, plane, axes) } -> same_as<AnyStencil>;
});

static_assert(requires(AnyStencil const stencil, Exec const exec, Window4 const out,
                       Scalars const in, latkit::StencilOptions const options, Plane const sums,
                       latkit::Update update) {
  { stencil.reach() } -> same_as<Coord4>;
  { stencil.needs_corners() } -> same_as<bool>;
  { stencil.apply(exec, out, in) } -> same_as<void>;
  { stencil.apply(exec, out, in, options) } -> same_as<void>;
  { latkit::sum_onto(exec, sums, in, {0, 1}) } -> same_as<void>;
  { latkit::sum_onto(exec, sums, in, {0, 1}, update) } -> same_as<void>;
  { latkit::weighted_sum(exec, sums, in, {0, 1}, in) } -> same_as<void>;
  { latkit::weighted_sum(exec, sums, in, {0, 1}, in, update) } -> same_as<void>;
});

// The caller's own stencils.

using Around4 = latkit::Around<double, 4, Memory>;
using Neighbours4 = latkit::Neighbours<double, 4>;

struct OwnStencil {
  void operator()(Site4 out, Neighbours4 const& in, ConstSite4 factor) const;
};

static_assert(Around4::axes == 4 && same_as<Around4::memory_space, Memory>);
static_assert(latkit::SiteOperand<Around4, 4> && latkit::SiteOperand<Scalars, 4> &&
              !latkit::SiteOperand<Scalars, 5>);

static_assert(requires(Neighbours4 const neighbours, Coord4 const offset) {
  { neighbours.point() } -> same_as<Coord4 const&>;
  { neighbours.at(offset) } -> same_as<ConstSite4>;
  { neighbours(offset) } -> same_as<double const&>;
  { neighbours(offset, 1) } -> same_as<double const&>;
  { neighbours.along(3, -1) } -> same_as<ConstSite4>;
  { neighbours[0] } -> same_as<double const&>;
});

static_assert(requires(Exec const exec, OwnStencil const functor, Scalars const field,
                       Around4 const in, latkit::Part part) {
  Around4{in.field, in.reach};
  Around4{.field = in.field, .reach = in.reach};
  { in.field } -> same_as<latkit::Window<double const, 4, Memory> const&>;
  { in.reach } -> same_as<Coord4 const&>;
  { latkit::around(field, {1, 1, 1, 1}) } -> same_as<Around4>;
  { latkit::for_each_site(exec, functor, field, in, field) } -> same_as<void>;
  { latkit::for_each_site(exec, part, functor, field, in, field) } -> same_as<void>;
});

// The tuner.

using ChoiceSource = latkit::Choice::Source;
using SharedCache = std::shared_ptr<latkit::TuningCache const>;
using Written = std::vector<latkit::TunedData>;

static_assert(count_from_zero({ChoiceSource::measured, ChoiceSource::cached,
                               ChoiceSource::untuned}));

RELEASED_STRUCT(latkit::Variant, (string, name), (std::function<void()>, run),
                (std::function<void()>, prepare));
RELEASED_STRUCT(latkit::RaceOptions, (int, rounds, 15), (double, seconds, 0.02),
                (std::optional<double>, tolerance));
RELEASED_STRUCT(latkit::TunerOptions, (SharedCache, cache), (bool, measure, true),
                (latkit::RaceOptions, race));
RELEASED_STRUCT(latkit::Choice, (std::size_t, index, 0), (string, name), (double, seconds, 0),
                (ChoiceSource, source, ChoiceSource::untuned));
RELEASED_STRUCT(latkit::TuningEntry, (string, problem), (string, hardware), (string, version),
                (string, variants), (string, choice), (double, seconds, 0));

struct OwnCache : latkit::TuningCache {
  string name() const override;
  std::vector<latkit::TuningEntry> load(Strings& notices) const override;
  void store(latkit::TuningEntry const& entry, Strings& notices) const override;
};

static_assert(std::is_default_constructible_v<OwnCache> &&
              std::has_virtual_destructor_v<latkit::TuningCache>);

static_assert(requires(latkit::TuningCache const& cache, latkit::TuningEntry const entry,
                       Strings notices) {
  { cache.name() } -> same_as<string>;
  { cache.load(notices) } -> same_as<std::vector<latkit::TuningEntry>>;
  { cache.store(entry, notices) } -> same_as<void>;
  { entry.has_key_of(entry) } -> same_as<bool>;
});

static_assert(same_as<latkit::TunedData::Copy, Kokkos::View<unsigned char*, Kokkos::HostSpace>>);

static_assert(requires(latkit::TunedData const data, latkit::TunedData::Copy const copy,
                       Scalars const field, Rows const view, void (&take)(latkit::TunedData)) {
  take(field);
  take(view);
  { data.allocate_copy() } -> same_as<latkit::TunedData::Copy>;
  { data.save(copy) } -> same_as<void>;
  { data.restore(copy) } -> same_as<void>;
  { data.agree(copy, copy, 1e-6) } -> same_as<bool>;
});

static_assert(same_as<latkit::StepMaker<4>, std::function<std::function<void()>(Lattice4 const&)>>);

static_assert(requires(latkit::Tuner tuner, latkit::Tuner const fixed, Exec const exec,
                       MPI_Comm comm, latkit::TunerOptions const options,
                       std::vector<latkit::Variant> const variants, Written const written,
                       Coord4 const extents, latkit::LatticeOptions<4> const lattice_options,
                       latkit::StepMaker<4> const make_step) {
  latkit::Tuner(exec, comm);
  latkit::Tuner(exec, comm, options);
  { tuner.choose("problem", variants, written) } -> same_as<latkit::Choice>;
  { fixed.notices() } -> same_as<Strings const&>;
  { fixed.comm() } -> same_as<latkit::Communicator const&>;
  { latkit::tune_lattice<4>(tuner, "problem", {4, 4, 4, 8}, {}, make_step) } -> same_as<Lattice4>;
  {
    latkit::tune_lattice(tuner, "problem", extents, lattice_options, make_step, 8)
  } -> same_as<Lattice4>;
});

// Chains.

using Chain4 = latkit::Chain<4, Exec>;
using Block4 = latkit::ChainBlock<4>;
using Scratch = latkit::ChainScratch<double, Memory>;

static_assert(same_as<latkit::Chain<4>, Chain4> && std::movable<Chain4>);
static_assert(same_as<latkit::ChainScratch<double>, Scratch> && std::semiregular<Scratch>);
static_assert(same_as<Chain4::Memory, Memory> && same_as<Chain4::Block, Block4> &&
              same_as<Chain4::Stage, std::function<void(Exec const&, Block4 const&)>>);

static_assert(requires(Block4 const block, Box4 const box, void const* chain, Scalars const field,
                       Scratch const scratch) {
  Block4(box, 2, chain);
  { block.box() } -> same_as<Box4 const&>;
  { block.slices() } -> same_as<int64_t>;
  { block[field] } -> same_as<Window4>;
  { block[scratch] } -> same_as<Window4>;
});

static_assert(requires(Chain4 chain, Chain4 const fixed, Exec const exec, Lattice4 const lattice,
                       Chain4::Stage const stage, latkit::Tuner tuner, Written const written) {
  { latkit::Chain(exec, lattice, 2) } -> same_as<Chain4>;
  { chain.scratch<double>("label") } -> same_as<Scratch>;
  { chain.scratch<double>("label", 3, {1, 1, 0, 0}) } -> same_as<Scratch>;
  { chain.add("name", stage) } -> same_as<Chain4&>;
  { chain.add_on_whole_slices("name", stage) } -> same_as<Chain4&>;
  { fixed.block_slices() } -> same_as<int64_t>;
  { fixed.blocks() } -> same_as<int64_t>;
  { chain.set_block_slices(4) } -> same_as<void>;
  { chain.set_blocks(4) } -> same_as<void>;
  { fixed.candidates() } -> same_as<std::vector<int64_t>>;
  { chain.allocate() } -> same_as<void>;
  { chain.run() } -> same_as<void>;
  { chain.tune(tuner, "problem", written) } -> same_as<latkit::Choice>;
});

}  // namespace released
