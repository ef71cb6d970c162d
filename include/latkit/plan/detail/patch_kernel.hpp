// The one kernel behind shifts and halos: move the patches of some fields.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/copy_lines.hpp>
#include <latkit/core/detail/forms.hpp>
#include <latkit/plan/detail/accessor_table.hpp>
#include <latkit/plan/detail/patch.hpp>
#include <latkit/plan/detail/site_list.hpp>
#include <string>
#include <vector>

namespace latkit::detail {

/// One of the fields that move together, which has `before` components ahead of it in a message.
template <Accessor A>
struct PatchOperand {
  A accessor;
  int components;
  int before;

  KOKKOS_FUNCTION ElementOf<A>& operator()(std::int64_t row, int component) const {
    return accessor(row, component);
  }
};

template <Accessor A>
using PatchOperands = AccessorTable<PatchOperand<A>>;

/// A message buffer. Each peer's message holds field after field.
template <class T>
struct PatchMessages {
  T* data;
  int all_components;
  /// So that neighbouring GPU threads touch neighbouring elements.
  bool component_major;

  KOKKOS_FUNCTION StridedAccessor<T> rows(Patch const& patch, int components, int before) const {
    T* const first = data + patch.message_start * all_components + patch.message_sites * before;
    return {first, component_major ? 1 : components, component_major ? patch.message_sites : 1, {}};
  }
};

template <class T>
concept Scalable = is_complex<T> || std::floating_point<T>;

/// `count` runs of `length` rows, each a step of the patch's axis 1 after the last.
template <Accessor To, Accessor From>
KOKKOS_FUNCTION void move_runs(Patch const& patch, To const& to, std::int64_t to_row,
                               From const& from, std::int64_t from_row, std::int64_t length,
                               std::int64_t count, int components,
                               [[maybe_unused]] bool streaming) {
  using T = ElementOf<To>;
#ifndef LATKIT_DEVICE_PASS
  T* const to_data = dense_data(to, components);
  T const* const from_data = dense_data(from, components);
  if (patch.copies() && to_data != nullptr && from_data != nullptr) {
    std::int64_t const bytes = components * std::int64_t{sizeof(T)};
    return simd::copy_lines(
        {reinterpret_cast<std::byte*>(to_data) + to_row * bytes, patch.to.step[1] * bytes,
         reinterpret_cast<std::byte const*>(from_data) + from_row * bytes,
         patch.from.step[1] * bytes, length * bytes, count},
        streaming);
  }
#endif
  bool const copies = patch.copies();
  bool const clears = patch.clears();
  [[maybe_unused]] Kokkos::complex<double> const phase(patch.phase[0], patch.phase[1]);
  for (std::int64_t run = 0; run < count; ++run) {
    for (std::int64_t i = 0; i < length; ++i) {
      SiteRef<To> const target(to, to_row + run * patch.to.step[1] + i);
      if (clears) {
        for (int c = 0; c < components; ++c) memset(static_cast<void*>(&target[c]), 0, sizeof(T));
        continue;
      }
      SiteRef<From> const source(from, from_row + run * patch.from.step[1] + i);
      for (int c = 0; c < components; ++c) {
        if (copies) {
          target[c] = source[c];
        } else if constexpr (is_complex<T>) {
          auto const value = phase * widen(source[c]);
          part_of(target[c], 0) = static_cast<typename T::value_type>(value.real());
          part_of(target[c], 1) = static_cast<typename T::value_type>(value.imag());
        } else if constexpr (Scalable<T>) {
          target[c] = static_cast<T>(phase.real() * source[c]);
        }
      }
    }
  }
}

/// The sites of a patch from `position` up to `end`.
template <Accessor To, Accessor From>
KOKKOS_FUNCTION void move_patch(Patch const& patch, std::int64_t position, std::int64_t end,
                                To const& to, From const& from, int components, bool streaming) {
  std::int64_t const run = patch.extents[0];
  while (position < end) {
    std::int64_t const within = position % run;
    std::int64_t to_row = patch.to.first + within;
    std::int64_t from_row = patch.from.first + within;
    std::int64_t rest = position / run;
    std::int64_t const runs_left = patch.extents[1] - rest % patch.extents[1];
    for (int axis = 1; axis < max_axes && rest > 0; ++axis) {
      std::int64_t const at = rest % patch.extents[axis];
      rest /= patch.extents[axis];
      to_row += at * patch.to.step[axis];
      from_row += at * patch.from.step[axis];
    }
    std::int64_t const length = Kokkos::min(run - within, end - position);
    std::int64_t const count = length < run ? 1 : Kokkos::min(runs_left, (end - position) / run);
    move_runs(patch, to, to_row, from, from_row, length, count, components, streaming);
    position += length * count;
  }
}

/// Patches on the device.
template <MemorySpace Memory>
struct PatchList {
  Kokkos::View<Patch*, Memory> patches;
  Kokkos::View<std::int64_t*, Memory> starts;
  std::int64_t sites = 0;

  PatchList() = default;

  template <ExecutionSpace Exec>
  PatchList(Exec const& exec, std::vector<Patch> const& list) {
    std::vector<std::int64_t> firsts;
    firsts.reserve(list.size());
    for (Patch const& patch : list) firsts.push_back(std::exchange(sites, sites + patch.sites()));
    patches = upload(exec, "latkit::plan::patches", list);
    starts = upload(exec, "latkit::plan::patch_starts", firsts);
  }

  std::int64_t table_bytes() const {
    return static_cast<std::int64_t>(patches.size() * (sizeof(Patch) + sizeof(std::int64_t)));
  }
};

enum class PatchStep { pack, local, unpack };

/// The fields of one replay.
template <Accessor To, Accessor From>
struct PatchFields {
  PatchOperands<To> to;
  PatchOperands<From> from;
  std::int64_t count;
  int all_components;

  std::int64_t site_bytes() const { return all_components * std::int64_t{sizeof(ElementOf<To>)}; }
};

template <Accessor To, Accessor From>
struct MovePatches {
  PatchFields<To, From> fields;
  PatchMessages<ElementOf<To>> messages;
  PatchStep step;
  Patch const* patches;
  std::int64_t const* starts;
  std::int64_t patch_count;
  std::int64_t sites;
  /// A CPU task takes one of this many slices of one patch. With 0, a GPU thread takes one site.
  std::int64_t slices;
  bool streaming;

  KOKKOS_FUNCTION void operator()(std::int64_t task) const {
    if (slices == 0) {
      std::int64_t const index = find_piece(starts, patch_count, task % sites);
      std::int64_t const position = task % sites - starts[index];
      return move(patches[index], task / sites, position, position + 1);
    }
    // The same slice of every patch comes together: a line's pieces then share the cache, and
    // threads get equal work however the patches differ.
    Patch const& patch = patches[task % patch_count];
    std::int64_t const slice = task / patch_count / fields.count;
    move(patch, task / patch_count % fields.count, share_start(patch.sites(), slice, slices),
         share_start(patch.sites(), slice + 1, slices));
  }

  KOKKOS_FUNCTION void move(Patch const& patch, std::int64_t field, std::int64_t first,
                            std::int64_t end) const {
    auto const& to = fields.to[field];
    auto const& from = fields.from[field];
    if (step == PatchStep::local) {
      return move_patch(patch, first, end, to.accessor, from.accessor, to.components, streaming);
    }
    auto const message = messages.rows(patch, to.components, to.before);
    if (step == PatchStep::pack) {
      move_patch(patch, first, end, message, from.accessor, to.components, false);
    } else {
      move_patch(patch, first, end, to.accessor, message, to.components, false);
    }
  }
};

/// One launch, if there is anything to move. `buffer` holds the messages of `step`.
template <ExecutionSpace Exec, Accessor To, Accessor From>
void move_patches(Exec const& exec, PatchStep step,
                  PatchList<typename Exec::memory_space> const& list,
                  PatchFields<To, From> const& fields, void* buffer) {
  static std::string const labels[] = {"latkit::plan::pack", "latkit::plan::local",
                                       "latkit::plan::unpack"};
  if (list.sites == 0 || fields.count == 0) return;
  auto const patches = static_cast<std::int64_t>(list.patches.size());
  std::int64_t const bytes = list.sites * fields.site_bytes();
  std::int64_t slices = 0;
  bool streaming = false;
  if constexpr (CpuForms<Exec>) {
    constexpr std::int64_t task_bytes = 64 << 10;
    std::int64_t const threads = bytes < task_bytes ? 1 : exec.concurrency();
    slices = threads * divide_up(bytes, task_bytes * patches * fields.count * threads);
    // A rank of one thread shares its cache with other ranks.
    streaming = bytes >= simd::streaming_threshold_bytes / (threads == 1 ? 2 : 1);
  }
  Kokkos::parallel_for(
      labels[static_cast<int>(step)],
      Range<Exec>(exec, 0, fields.count * (slices > 0 ? slices * patches : list.sites)),
      MovePatches<To, From>{
          fields,
          {static_cast<ElementOf<To>*>(buffer), fields.all_components, !CpuForms<Exec>},
          step,
          list.patches.data(),
          list.starts.data(),
          patches,
          list.sites,
          slices,
          streaming});
}

}  // namespace latkit::detail
