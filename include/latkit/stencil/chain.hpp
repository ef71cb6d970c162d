// Kernel chains: stages that run block by block, so that what one leaves for the next is in cache.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <bit>
#include <functional>
#include <latkit/core/detail/tiling.hpp>
#include <latkit/core/phase_timer.hpp>
#include <latkit/stencil/detail/scratch_memory.hpp>
#include <latkit/stencil/tuner.hpp>
#include <latkit/stencil/window.hpp>
#include <memory>
#include <vector>

namespace latkit {

/// Names an intermediate result of a chain, which exists only for the current block.
template <class T, MemorySpace Memory = DefaultMemorySpace>
struct ChainScratch {
  /// @cond
  // For latkit's own use.
  std::shared_ptr<detail::ScratchMemory<Memory> const> memory;
  /// @endcond
};

/// The sites that a stage works on: whole slices that follow each other in memory. Local. Members
/// throw only where they say so.
template <int N>
class ChainBlock {
 public:
  /// @cond
  // For latkit's own use.
  ChainBlock(Box<N> const& box, int inner_axes, void const* chain, Coord<N> const& extents = {})
      : box_(box), inner_axes_(inner_axes), chain_(chain), extents_(extents) {}
  /// @endcond

  /// The block's sites, in global coordinates.
  Box<N> const& box() const { return box_; }

  /// The number of slices in the block.
  std::int64_t slices() const {
    std::int64_t count = 1;
    for (int axis = inner_axes_; axis < N; ++axis) count *= box_.extents[axis];
    return count;
  }

  /// The block's part of `field`, as a Window to write to. An input needs no restricting. Along an
  /// inner axis of another extent, as on the grid of a FourierPlan, it has all of the field's
  /// sites.
  template <StencilOperand F>
    requires(F::axes == N)
  auto operator[](F const& field) const {
    auto const whole = window(field);
    Box<N> part = box_;
    for (int axis = 0; axis < inner_axes_; ++axis) {
      if (whole.shape().extents[axis] == extents_[axis]) continue;
      part.origin[axis] = whole.box().origin[axis];
      part.extents[axis] = whole.box().extents[axis];
    }
    return whole.within(part);
  }

  /// The Window of `scratch` for this block. Its slices, ghosts included, follow each other from
  /// `data()`; `component(c)` has the next ones. Throws if another chain made it.
  template <class T, MemorySpace Memory>
  Window<T, N, Memory> operator[](ChainScratch<T, Memory> const& scratch) const {
    if (!scratch.memory || scratch.memory->chain != chain_) {
      detail::fail_usage("Chain: the scratch does not belong to this chain");
    }
    detail::WindowShape shape = scratch.memory->shape;
    shape.box = shape.owned = scratch.memory->box_for(detail::resized<max_axes>(box_), inner_axes_);
    shape.addressing.origin = -shape.addressing.distance(shape.padded().origin);
    return {reinterpret_cast<T*>(scratch.memory->bytes.data()), shape};
  }

 private:
  Box<N> box_;
  int inner_axes_;
  void const* chain_;
  Coord<N> extents_;
};

/// Kernels that run block by block, so that what one stage leaves for the next is still in cache.
/// The first `inner_axes` axes make a slice, which no block cuts; the others are collapsed and cut
/// into blocks. All stages run on one block before any runs on the next. So a stage may read its
/// neighbours along outer axes only in fields that the chain does not write. Members are local and
/// throw nothing, unless they say otherwise.
template <int N, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class Chain {
 public:
  /// Where the intermediate results lie.
  using Memory = typename Exec::memory_space;
  /// The sites that a stage is given.
  using Block = ChainBlock<N>;

  /// One step of the chain. It runs on the host and queues work on the instance. It must not
  /// communicate, since ranks may have different numbers of blocks. Only those along an inner axis
  /// have the same ones, which AxisMatrices and AxisSolver rely on.
  using Stage = std::function<void(Exec const&, Block const&)>;

  /// A chain without stages. Until it is tuned, a GPU has one block, and a CPU about 8192 sites for
  /// each thread in a block.
  /// @param exec The execution space instance that the stages are given.
  /// @param lattice This rank's box of it is cut into blocks.
  /// @param inner_axes How many axes make a slice. Throws unless it is from 0 to `N`.
  Chain(Exec const& exec, Lattice<N> const& lattice, int inner_axes)
      : exec_(exec), lattice_(lattice), inner_axes_(inner_axes) {
    if (inner_axes < 0 || inner_axes > N) {
      detail::fail_usage("Chain: inner_axes must be from 0 to ", N);
    }
    std::int64_t const sites = usual_sites_per_thread * exec.concurrency();
    set_block_slices(detail::CpuForms<Exec> ? detail::divide_up(sites, slice_sites(largest_box()))
                                            : most_slices());
    usual_slices_ = block_slices_;
  }

  /// Declares an intermediate result. A block finds in it what the last one left, or at first
  /// zeros. Throws if it has no components, or ghosts on an outer axis.
  /// @tparam T The type of an element.
  /// @param label Names its memory, for profilers and error messages.
  /// @param components The elements on each site.
  /// @param ghosts Further sites on both sides of each inner axis.
  /// @return What a stage passes to its block's `operator[]`.
  template <class T>
    requires std::is_trivially_destructible_v<T>
  ChainScratch<T, Memory> scratch(std::string const& label, int components = 1,
                                  Coord<N> const& ghosts = {}) {
    return scratch<T>(label, lattice_, components, ghosts);
  }

  /// The same, with `label`, `components` and `ghosts`, for slices of `lattice`, such as the grid
  /// of a FourierPlan. Also throws unless its outer axes are cut as those of the chain's lattice
  /// are.
  template <class T>
    requires std::is_trivially_destructible_v<T>
  ChainScratch<T, Memory> scratch(std::string const& label, Lattice<N> const& lattice,
                                  int components = 1, Coord<N> const& ghosts = {}) {
    for (int axis = inner_axes_; axis < N; ++axis) {
      if (lattice.decomposition().cuts()[axis] == lattice_.decomposition().cuts()[axis]) continue;
      detail::fail_usage("Chain: the scratch \"", label,
                         "\" has another extent or other cuts along the outer axis ", axis);
    }
    bool valid = components >= 1;
    for (int axis = 0; axis < N; ++axis) {
      valid &= ghosts[axis] >= 0 && ghosts[axis] <= (axis < inner_axes_ ? max_extent / 2 : 0);
    }
    if (!valid) {
      detail::fail_usage("Chain: the scratch \"", label,
                         "\" needs a component, and may have ghosts only on inner axes");
    }
    scratch_.push_back(std::make_shared<Scratch>(
        Scratch{identity_.get(), label, sizeof(T), detail::shape_on(lattice, components, ghosts)}));
    return {scratch_.back()};
  }

  /// Appends `stage`, whose profiling region is called `name`, and returns this chain. Throws if
  /// the function is empty, or a stage of that name exists.
  Chain& add(std::string const& name, Stage stage) {
    if (!stage || std::count(names_.begin(), names_.end(), name) > 0) {
      detail::fail_usage("Chain: the stage \"", name, "\" needs a function and a name of its own");
    }
    names_.push_back(name);
    stages_.push_back(std::move(stage));
    return *this;
  }

  /// Like `add(name, stage)`, for a stage that needs slices as wide as the lattice, as an FFT does.
  /// Also throws, alike on all ranks, if the ranks cut an inner axis.
  Chain& add_on_whole_slices(std::string const& name, Stage stage) {
    for (int axis = 0; axis < inner_axes_; ++axis) {
      if (lattice_.rank_grid()[axis] != 1) {
        detail::fail_usage("Chain: the stage \"", name, "\" needs whole slices, but the ranks ",
                           to_string(lattice_.rank_grid()), " cut axis ", axis);
      }
    }
    return add(name, std::move(stage));
  }

  /// The most slices in a block. Blocks are boxes, so some have fewer.
  std::int64_t block_slices() const { return block_slices_; }

  /// The number of blocks on this rank.
  std::int64_t blocks() const { return tiling().size(); }

  /// Sets the most slices in a block. Throws unless `slices` is positive.
  void set_block_slices(std::int64_t slices) {
    if (slices < 1) detail::fail_usage("Chain: a block needs at least one slice");
    block_slices_ = std::min(slices, most_slices());
  }

  /// Sets the blocking as `nblocks` does in the plasma code GENE: the largest box gets at least
  /// `count` blocks, if it has the slices. Throws unless `count` is positive.
  void set_blocks(std::int64_t count) {
    if (count < 1) detail::fail_usage("Chain: there must be at least one block");
    set_block_slices(std::max<std::int64_t>(1, most_slices() / count));
  }

  /// The values of `block_slices` that `tune` tries, the same on all ranks: 1, 2, 3, 4, 6, 8, 12
  /// and so on where they give different blocks, and one block. On a GPU, only the last.
  std::vector<std::int64_t> candidates() const {
    std::vector<std::int64_t> found;
    Box<N> const box{{}, largest_box()};
    std::int64_t const slice = slice_sites(box.extents);
    for (std::int64_t slices = 1; detail::CpuForms<Exec> && slices < most_slices();
         slices += std::max<std::int64_t>(1, std::bit_floor<std::uint64_t>(slices) / 2)) {
      std::int64_t const sites = detail::Tiling<N>(box, slices * slice).max_volume();
      if (sites < fewest_block_sites || (!found.empty() && found.back() == sites / slice)) continue;
      found.push_back(sites / slice);
    }
    found.push_back(most_slices());
    return found;
  }

  /// Gives the scratch its size for the current blocking, which `run` otherwise does. Throws if
  /// there is no memory.
  void allocate() {
    Box<N> const largest = tiling()[0];
    if (largest.volume() == 0) return;
    for (auto const& scratch : scratch_) {
      detail::WindowShape& shape = scratch->shape;
      auto const box = scratch->box_for(detail::resized<max_axes>(largest), inner_axes_);
      if (scratch->bytes.size() > 0 && shape.owned == box) continue;
      exec_.fence("latkit::Chain: the old scratch goes away");
      scratch->bytes = {};
      shape.box = shape.owned = box;
      std::int64_t const sites =
          detail::checked_volume(shape.padded().extents).value_or(detail::max_size);
      std::int64_t const site_bytes = shape.components * scratch->element_bytes;
      scratch->bytes = detail::allocate<decltype(scratch->bytes)>(
          "latkit::Chain::" + scratch->label,
          detail::checked_product({sites, site_bytes}).value_or(detail::max_size + 1));
      Kokkos::deep_copy(exec_, scratch->bytes, 0);
      shape.set_rows(Parity::all, 1, sites);
      shape.set_memory(scratch->bytes.data(), scratch->element_bytes);
    }
  }

  /// Runs all stages on all blocks. Local; queued on the chain's instance. It allocates only when
  /// the blocking has changed. Throws what a stage throws.
  void run() {
    PhaseTimer off(false);
    run(off);
  }

  /// The same, with each stage as a phase of `timer`.
  void run(PhaseTimer& timer) {
    Kokkos::Profiling::ScopedRegion const region("latkit::Chain::run");
    detail::Tiling<N> const tiles = tiling();
    allocate();
    for (std::int64_t i = 0; i < tiles.size(); ++i) {
      Block const block(tiles[i], inner_axes_, identity_.get(), lattice_.extents());
      for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
        timer.time(exec_, names_[stage], [&] { stages_[stage](exec_, block); });
      }
    }
  }

  /// Sets the fastest blocking among the `candidates()`. One whose output differs from that of the
  /// usual one is left out, with a notice. Collective; blocks. Throws as `Tuner::choose` does.
  /// @param tuner It measures, within its `max_seconds`, and remembers the result.
  /// @param problem Names the job. The lattice, the grid of ranks and the stages' names are added
  ///   to it.
  /// @param written The fields that the stages change; they keep their values.
  Choice tune(Tuner& tuner, std::string const& problem, std::vector<TunedData> const& written) {
    std::int64_t const before = block_slices_;
    auto sizes = candidates();
    // Whatever the caller has set, the first and the order must be the same in every run.
    auto const usual = std::lower_bound(sizes.begin(), sizes.end() - 1, usual_slices_);
    std::rotate(sizes.begin(), usual, usual + 1);
    std::vector<Variant> variants;
    variants.reserve(sizes.size());
    for (std::int64_t const slices : sizes) {
      variants.push_back({detail::concat(slices, " slices"), [this] { run(); },
                          [this, slices] {
                            set_block_slices(slices);
                            allocate();
                          }});
    }
    std::string name = detail::concat(problem, ": blocks of ", to_string(lattice_.extents()),
                                      " over ", to_string(lattice_.rank_grid()), " for");
    for (std::string const& stage : names_) name += (&stage == names_.data() ? " " : ", ") + stage;
    try {
      Choice const choice = tuner.choose(name, variants, written);
      // A GPU's only candidate needs no measuring.
      bool const is_open = choice.source == Choice::Source::untuned && sizes.size() > 1;
      block_slices_ = is_open ? before : sizes[choice.index];
      return choice;
    } catch (...) {
      block_slices_ = before;
      throw;
    }
  }

 private:
  using Scratch = detail::ScratchMemory<Memory>;

  static constexpr std::int64_t usual_sites_per_thread = 8192;
  /// In smaller blocks, launching the kernels takes longer than they run.
  static constexpr std::int64_t fewest_block_sites = 256;

  Coord<N> largest_box() const {
    Coord<N> extents;
    for (int axis = 0; axis < N; ++axis) {
      auto const& cuts = lattice_.decomposition().cuts()[axis];
      for (std::size_t i = 1; i < cuts.size(); ++i) {
        extents[axis] = std::max(extents[axis], cuts[i] - cuts[i - 1]);
      }
    }
    return extents;
  }

  std::int64_t slice_sites(Coord<N> const& extents) const {
    std::int64_t sites = 1;
    for (int axis = 0; axis < inner_axes_; ++axis) sites *= extents[axis];
    return sites;
  }

  std::int64_t most_slices() const { return volume(largest_box()) / slice_sites(largest_box()); }

  detail::Tiling<N> tiling() const {
    Box<N> const& own = lattice_.local_box();
    return {own, block_slices_ * slice_sites(own.extents)};
  }

  Exec exec_;
  Lattice<N> lattice_;
  int inner_axes_;
  std::int64_t usual_slices_ = 1;
  std::int64_t block_slices_ = 1;
  /// Its address stays when the chain moves.
  std::unique_ptr<char> identity_ = std::make_unique<char>();
  std::vector<std::string> names_;
  std::vector<Stage> stages_;
  std::vector<std::shared_ptr<Scratch>> scratch_;
};

}  // namespace latkit
