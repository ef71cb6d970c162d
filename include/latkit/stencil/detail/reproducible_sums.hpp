// Sums over some axes whose bits do not depend on the layout. One pass finds the largest term of
// each sum, and a second adds the terms as integers.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/lattice/detail/term_reductions.hpp>
#include <latkit/stencil/detail/axis_sums.hpp>
#include <memory>
#include <span>

namespace latkit::detail {

/// The terms of this rank's sums. A slot is an element of the output, and an item some of its
/// terms.
template <int N, int Parts, class In, class Weights>
struct SlotTerms {
  static constexpr int item_sites = 128;

  In in;
  Weights weights;
  SiteIndexer<N> sites;
  /// From an output site to its place in the box.
  std::int64_t output_strides[N];
  Coord<N> kept_extents;
  /// An item takes a piece of a line along the longest dropped axis. From its number to its place.
  int line_axis;
  int line_sites;
  Unravel<N> pieces;
  std::int64_t piece_count;
  std::int64_t slots;
  int components;

  std::int64_t items() const { return slots * piece_count; }

  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(std::int64_t slot, std::int64_t share,
                                              Take const& take) const {
    int const width = components * weights.components();
    auto const element = static_cast<int>(slot % width);
    Coord<N> point = pieces(share);
    int length = 0;
    for (int axis = 0; axis < N; ++axis) {
      if (axis == line_axis) {
        point[axis] *= item_sites;
        length = Kokkos::min(int{item_sites}, line_sites - point[axis]);
      }
      point[axis] += sites.box().origin[axis];
      if (kept_extents[axis] == 1) continue;
      point[axis] += static_cast<int>(slot / width / output_strides[axis] % kept_extents[axis]);
    }
    int const weight = element / components;
    int const component = element % components;
    for (int site = 0; site < length; ++site) {
      if (sites.selects(point)) {
        take_product<Parts>(widen(weights.at(point)[weight]), widen(in.at(point)[component]), take);
      }
      LATKIT_UNROLL_ON_HOST
      for (int axis = 0; axis < N; ++axis) point[axis] += axis == line_axis ? 1 : 0;
    }
  }
};

template <class Terms>
struct LargestOfSlots {
  using Bounds = Kokkos::LaunchBounds<256, 2>;

  Terms terms;
  Largest* largest;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t const slot = item % terms.slots;
    Largest own;
    terms(slot, item / terms.slots,
          [&](double real, double imaginary) { own += LargerPart()(real, imaginary); });
    Kokkos::atomic_max(&largest[slot].key, own.key);
  }
};

template <class Terms, int Parts>
struct DigitsOfSlots {
  using Bounds = Kokkos::LaunchBounds<256, 2>;

  Terms terms;
  AddAsDigits<Parts> const* adders;
  DigitSums<Parts>* sums;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t const slot = item % terms.slots;
    AddAsDigits<Parts> const add = adders[slot];
    if (!add.has_work()) return;
    DigitSums<Parts> own;
    terms(slot, item / terms.slots,
          [&](double real, double imaginary) { add(own, real, imaginary); });
    for (int part = 0; part < Parts; ++part) {
      for (int digit = 0; digit + 1 < DigitSums<Parts>::digits; ++digit) {
        Kokkos::atomic_add(&sums[slot].at[part][digit], own.at[part][digit]);
      }
    }
  }
};

/// An array that kernels and the host take turns with.
template <class T, MemorySpace Memory>
class SlotArray {
 public:
  void allocate(std::int64_t slots) {
    reserve(on_device_, "latkit::weighted_sum::slots", slots * std::int64_t{sizeof(T)});
    reserve(on_host_, "latkit::weighted_sum::host_slots", slots * std::int64_t{sizeof(T)});
  }

  T* device() const { return reinterpret_cast<T*>(on_device_.data()); }
  std::span<T> host() const {
    return {reinterpret_cast<T*>(on_host_.data()), on_host_.size() / sizeof(T)};
  }

  template <ExecutionSpace Exec>
  void clear(Exec const& exec) const {
    Kokkos::deep_copy(exec, on_device_, 0);
  }

  template <ExecutionSpace Exec>
  void upload(Exec const& exec) const {
    Kokkos::deep_copy(exec, on_device_, on_host_);
  }

  template <ExecutionSpace Exec>
  void download(Exec const& exec) const {
    Kokkos::deep_copy(exec, on_host_, on_device_);
    exec.fence("latkit::weighted_sum: MPI reads the slots");
  }

 private:
  Kokkos::View<unsigned char*, Memory> on_device_;
  Kokkos::View<unsigned char*, PinnedSpace> on_host_;
};

/// What a lattice keeps for reproducible sums onto one choice of axes.
template <MemorySpace Memory, class Sum>
struct SlotWorkspace {
  Communicator group;
  SlotArray<Largest, Memory> largest = {};
  SlotArray<AddAsDigits<parts_of<Sum>>, Memory> adders = {};
  SlotArray<DigitSums<parts_of<Sum>>, Memory> digits = {};
  SlotArray<Sum, Memory> totals = {};
};

template <int Parts, FieldLike In, int M, class Weights>
auto slot_terms(In const& in, Coord<M> const& kept, Weights const& weights) {
  constexpr int axes = In::axes;
  auto const values = by_coordinates(in);
  SlotTerms<axes, Parts, std::remove_const_t<decltype(values)>, Weights> terms{
      values, weights, in.lattice().local_sites(in.parity())};
  Coord<axes> dropped = terms.sites.box().extents;
  std::fill_n(terms.output_strides, axes, 1);
  terms.kept_extents = ones<axes>;
  std::int64_t outputs = 1;
  for (int const axis : kept.values) {
    terms.output_strides[axis] = outputs;
    outputs *= terms.kept_extents[axis] = std::exchange(dropped[axis], 1);
  }
  terms.line_axis = static_cast<int>(std::ranges::max_element(dropped.values) - dropped.values);
  terms.line_sites = dropped[terms.line_axis];
  dropped[terms.line_axis] = static_cast<int>(divide_up(terms.line_sites, terms.item_sites));
  terms.pieces = Unravel<axes>(dropped);
  terms.piece_count = volume(dropped);
  terms.slots = outputs * in.components() * weights.components();
  terms.components = in.components();
  return terms;
}

template <ExecutionSpace Exec, FieldLike Out, FieldLike In, class Weights>
void reproducible_sums(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
                       Weights const& weights, Update update) {
  require_summable<Exec, Out, In, Weights>();
  using Sum = std::conditional_t<ComplexField<Out>, Kokkos::complex<double>, double>;
  using Workspace = SlotWorkspace<typename Exec::memory_space, Sum>;
  constexpr int parts = parts_of<Sum>;
  Kokkos::Profiling::ScopedRegion const region("latkit::weighted_sum");
  auto const& lattice = in.lattice();
  lattice.comm().check_call("reproducible weighted_sum", [&] {
    return concat(field_text(in), " onto axes ", to_string(kept), ", ", out.components(),
                  " components");
  });
  check_sum(out, in, kept, weights.components());
  auto const terms = slot_terms<parts>(in, kept, weights);
  using Terms = std::remove_const_t<decltype(terms)>;
  auto const work = lattice.plan_cache().template get<std::shared_ptr<Workspace>>(
      digest(kept, out.components()), {}, [&] {
        auto fresh = std::make_shared<Workspace>(Workspace{summing_group(lattice, kept)});
        lattice.comm().collectively([&] {
          fresh->largest.allocate(terms.slots);
          fresh->adders.allocate(terms.slots);
          fresh->digits.allocate(terms.slots);
          fresh->totals.allocate(terms.slots);
        });
        return fresh;
      });

  work->largest.clear(exec);
  for_each_item("latkit::weighted_sum::largest", exec, terms.items(),
                LargestOfSlots<Terms>{terms, work->largest.device()});
  work->largest.download(exec);
  auto const largest = work->largest.host();
  // A sum may have no terms at all, as over the odd sites of an even line.
  for (Largest& size : largest) size += Largest::of(0);
  share_largest(work->group, largest);

  std::ranges::transform(largest, work->adders.host().begin(), [](Largest const& size) {
    return AddAsDigits<parts>::up_to(size.number());
  });
  work->adders.upload(exec);
  work->digits.clear(exec);
  for_each_item("latkit::weighted_sum::digits", exec, terms.items(),
                DigitsOfSlots<Terms, parts>{terms, work->adders.device(), work->digits.device()});
  work->digits.download(exec);
  share_digits(work->group, work->digits.host());

  for (std::int64_t slot = 0; slot < terms.slots; ++slot) {
    work->totals.host()[slot] =
        narrow_unless < parts ==
        2 > (total_of_digits(work->digits.host()[slot], largest[slot].number()));
  }
  work->totals.upload(exec);
  Kokkos::parallel_for(
      "latkit::weighted_sum::store", Range<Exec>(exec, 0, terms.slots / out.components()),
      StoreSumKernel<AccessorOf<Out>, Sum>{out.accessor(), work->totals.device(), out.components(),
                                           update == Update::accumulate});
  exec.fence("latkit::weighted_sum: another instance may use the buffers next");
}

}  // namespace latkit::detail
