// The one kernel behind every plan. It moves the sites of a table for some fields: from fields to
// messages, from messages to fields, or from fields to fields.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/copy_lines.hpp>
#include <latkit/core/detail/wide.hpp>
#include <latkit/core/launch.hpp>
#include <latkit/plan/detail/accessor_table.hpp>
#include <latkit/plan/detail/move_table.hpp>
#include <string>

namespace latkit::detail {

/// One of the fields that move together, which has `before` components ahead of it in a message.
template <Accessor A>
struct MovedField {
  A accessor;
  int components;
  int before;

  KOKKOS_FUNCTION ElementOf<A>& operator()(std::int64_t row, int component) const {
    return accessor(row, component);
  }
};

/// The sources or the destinations of one replay.
template <Accessor A>
struct MovedFields {
  AccessorTable<MovedField<A>> table;
  std::int64_t count;
  int all_components;

  std::int64_t site_bytes() const { return all_components * std::int64_t{sizeof(ElementOf<A>)}; }
};

/// The buffer of one direction. It holds message after message, and each holds field after field.
template <class T, bool ComponentMajor>
struct MessageRows {
  T* data;
  std::int64_t const* starts;
  std::int64_t messages;
  int all_components;

  /// One field's rows from `position` on. On a GPU neighbouring threads get neighbouring elements.
  template <Accessor A>
  KOKKOS_FORCEINLINE_FUNCTION StridedAccessor<T> rows_from(std::int64_t position,
                                                           MovedField<A> const& field) const {
    std::int64_t const message = find_piece(starts, messages, position);
    std::int64_t const sites = starts[message + 1] - starts[message];
    std::int64_t const row = position - starts[message];
    T* const first = data + starts[message] * all_components + sites * field.before;
    if constexpr (ComponentMajor) {
      return {first + row, 1, sites, {}};
    } else {
      return {first + row * field.components, field.components, 1, {}};
    }
  }
};

template <class T>
inline constexpr bool is_message = false;
template <class T, bool ComponentMajor>
inline constexpr bool is_message<MessageRows<T, ComponentMajor>> = true;

template <class T>
concept Scalable = is_complex<T> || std::floating_point<T>;

/// The bits of an element, which a GPU loads in as few instructions as its alignment allows.
template <class T>
struct ElementBits {
  using Word = std::conditional_t<
      alignof(T) >= 8, std::uint64_t,
      std::conditional_t<alignof(T) == 4, std::uint32_t,
                         std::conditional_t<alignof(T) == 2, std::uint16_t, std::uint8_t>>>;
  static constexpr std::size_t word_bytes = sizeof(Word);
#ifdef LATKIT_DEVICE_PASS
  using type = Wide<Word, sizeof(T) / word_bytes, alignof(T)>;
#else
  using type = Wide<Word, sizeof(T) / word_bytes, alignof(Word)>;
#endif
};

template <Accessor To, Accessor From>
KOKKOS_FORCEINLINE_FUNCTION void copy_site(SiteRef<To> const& to, SiteRef<From> const& from,
                                           int components) {
  using Bits = typename ElementBits<ElementOf<To>>::type;
  // A store may alias the next load, so several loads come first and wait for memory together.
  constexpr int burst = sizeof(Bits) <= 16 ? 4 : 1;
  int c = 0;
  LATKIT_NO_UNROLL
  for (; c + burst <= components; c += burst) {
    Bits held[burst];
    LATKIT_UNROLL
    for (int i = 0; i < burst; ++i) held[i] = reinterpret_cast<Bits const&>(from[c + i]);
    LATKIT_UNROLL
    for (int i = 0; i < burst; ++i) reinterpret_cast<Bits&>(to[c + i]) = held[i];
  }
  LATKIT_NO_UNROLL
  for (; c < components; ++c)
    reinterpret_cast<Bits&>(to[c]) = reinterpret_cast<Bits const&>(from[c]);
}

template <Accessor To, Accessor From>
KOKKOS_FORCEINLINE_FUNCTION void move_site(To const& to, std::int64_t to_row, From const& from,
                                           std::int64_t from_row, PatchPhase const& phase,
                                           int components) {
  using T = ElementOf<To>;
  using Bits = typename ElementBits<T>::type;
  SiteRef<To> const target(to, to_row);
  if (phase.clears()) {
    LATKIT_NO_UNROLL
    for (int c = 0; c < components; ++c) reinterpret_cast<Bits&>(target[c]) = Bits{};
    return;
  }
  if (phase.is_value) {
    LATKIT_NO_UNROLL
    for (int c = 0; c < components; ++c) {
      if constexpr (is_complex<T>) {
        store_parts(target[c], phase.real, phase.imag);
      } else if constexpr (Scalable<T>) {
        target[c] = static_cast<T>(phase.real);
      }
    }
    return;
  }
  SiteRef<From> const source(from, from_row);
  if (phase.copies()) return copy_site(target, source, components);
  LATKIT_NO_UNROLL
  for (int c = 0; c < components; ++c) {
    if constexpr (is_complex<T>) {
      auto const value = Kokkos::complex<double>(phase.real, phase.imag) * widen(source[c]);
      store_parts(target[c], value.real(), value.imag());
    } else if constexpr (Scalable<T>) {
      target[c] = static_cast<T>(phase.real * source[c]);
    }
  }
}

/// What a CPU does with lines. With `streaming`, long ones go around the cache.
struct MoveAllSites {
  bool streaming;

  template <Accessor To, Accessor From>
  KOKKOS_FUNCTION void operator()(To const& to, From const& from, SiteLines const& lines,
                                  int components) const {
#ifndef LATKIT_DEVICE_PASS
    auto* const to_data = reinterpret_cast<std::byte*>(dense_data(to, components));
    auto const* const from_data = reinterpret_cast<std::byte const*>(dense_data(from, components));
    if (lines.phase.copies() && to_data != nullptr && from_data != nullptr) {
      std::int64_t const bytes = components * std::int64_t{sizeof(ElementOf<To>)};
      simd::Lines const copy{to_data + lines.to.first * bytes,
                             lines.to.step * bytes,
                             from_data + lines.from.first * bytes,
                             lines.from.step * bytes,
                             lines.length * bytes,
                             lines.count};
      // A field may be redistributed on to itself.
      bool const is_in_place = copy.to == copy.from && copy.to_stride == copy.from_stride;
      if (!is_in_place) simd::copy_lines(copy, streaming);
      return;
    }
#endif
    for (std::int64_t line = 0; line < lines.count; ++line) {
      for (std::int64_t i = 0; i < lines.length; ++i) {
        move_site(to, lines.to.first + line * lines.to.step + i, from,
                  lines.from.first + line * lines.from.step + i, lines.phase, components);
      }
    }
  }
};

/// What a GPU thread does with them.
struct MoveFirstSite {
  template <Accessor To, Accessor From>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(To const& to, From const& from,
                                              SiteLines const& lines, int components) const {
    move_site(to, lines.to.first, from, lines.from.first, lines.phase, components);
  }
};

/// What both forms of the kernel share. `To` and `From` are MovedFields or MessageRows.
template <class To, class From>
struct MoveOperands {
  To to;
  From from;
  MoveTableRef table;
  std::int64_t sites;
  /// For a reversed plan: the table's `to` rows are read.
  bool backward;

  /// Calls `move(to, from, lines, components)` for one field's lines from `position` on, with at
  /// most `most` sites. Returns how many sites they have.
  template <class MoveLines>
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t visit(std::int64_t field, std::int64_t entry,
                                                 std::int64_t position, std::int64_t most,
                                                 MoveLines const& move) const {
    SiteLines lines = table.lines_at(entry, position, most);
    LineStarts const in_message{0, lines.length};
    if constexpr (is_message<To>) {
      auto const& source = from.table[field];
      lines.to = in_message;
      move(to.rows_from(position, source), source.accessor, lines, source.components);
    } else if constexpr (is_message<From>) {
      auto const& target = to.table[field];
      lines.from = in_message;
      move(target.accessor, from.rows_from(position, target), lines, target.components);
    } else {
      auto const& target = to.table[field];
      if (backward) Kokkos::kokkos_swap(lines.to, lines.from);
      move(target.accessor, from.table[field].accessor, lines, target.components);
    }
    return lines.length * lines.count;
  }
};

/// The CPU's form. A task takes one slice of one patch, or of all runs, for one field.
template <class To, class From>
struct MoveSlices {
  MoveOperands<To, From> operands;
  std::int64_t fields;
  /// The patches, or 1 for runs.
  std::int64_t groups;
  std::int64_t slices;
  bool streaming;

  KOKKOS_FUNCTION void operator()(std::int64_t task) const {
    // The same slice of every patch comes together: a line's pieces then share the cache, and
    // threads get equal work however the patches differ.
    MoveTableRef const& table = operands.table;
    std::int64_t const group = task % groups;
    std::int64_t const field = task / groups % fields;
    std::int64_t const slice = task / groups / fields;
    std::int64_t const start = table.starts[group];
    std::int64_t const sites = groups == 1 ? operands.sites : table.starts[group + 1] - start;
    std::int64_t position = start + share_start(sites, slice, slices);
    std::int64_t const end = start + share_start(sites, slice + 1, slices);
    std::int64_t entry = groups == 1 ? find_piece(table.starts, table.entries, position) : group;
    while (position < end) {
      if (position == table.starts[entry + 1]) ++entry;
      std::int64_t const most = Kokkos::min(end, table.starts[entry + 1]) - position;
      position += operands.visit(field, entry, position, most, MoveAllSites{streaming});
    }
  }
};

/// The GPU's form. A thread takes one site of one field.
template <class To, class From>
struct MoveSites {
  using Bounds = Kokkos::LaunchBounds<256, 3>;
  /// So many consecutive items have the same field.
  static constexpr int block_bits = 8;

  MoveOperands<To, From> operands;
  Divisor<std::int64_t> fields;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t block = item >> block_bits;
    int const field = fields.split(block);
    std::int64_t const position = (block << block_bits) + (item & ((1 << block_bits) - 1));
    if (position >= operands.sites) return;
    std::int64_t const entry = find_piece(operands.table.starts, operands.table.entries, position);
    operands.visit(field, entry, position, 1, MoveFirstSite());
  }
};

/// The size of one launch.
struct MoveSize {
  std::int64_t fields;
  /// Of all fields together.
  std::int64_t site_bytes;
  /// What the whole plan writes to the destination. If that is much, none of it will stay in cache.
  std::int64_t written_sites = 0;
};

/// One launch, if there is anything to move.
template <ExecutionSpace Exec, class To, class From>
void launch_moves(std::string const& label, Exec const& exec,
                  MoveOperands<To, From> const& operands, MoveSize const& size) {
  if (operands.sites == 0 || size.fields == 0) return;
  if constexpr (CpuForms<Exec>) {
    constexpr std::int64_t task_bytes = 64 << 10;
    bool const has_patches = operands.table.patches != nullptr;
    std::int64_t const groups = has_patches ? operands.table.entries : 1;
    std::int64_t const bytes = operands.sites * size.site_bytes;
    std::int64_t const threads = bytes < task_bytes ? 1 : exec.concurrency();
    std::int64_t const slices =
        threads * divide_up(bytes, task_bytes * groups * size.fields * threads);
    // A rank of one thread shares its cache with other ranks.
    std::int64_t const cached_bytes = simd::streaming_threshold_bytes / (threads == 1 ? 2 : 1);
    // Each run ends in a fence if it is streamed, which only a long one repays.
    constexpr std::int64_t long_run_bytes = 4096;
    bool const may_stream =
        has_patches || bytes >= long_run_bytes * operands.table.entries * size.fields;
    bool const streaming = may_stream && size.written_sites * size.site_bytes >= cached_bytes;
    Kokkos::parallel_for(label, Range<Exec>(exec, 0, size.fields * slices * groups),
                         MoveSlices<To, From>{operands, size.fields, groups, slices, streaming});
  } else {
    using Kernel = MoveSites<To, From>;
    std::int64_t const blocks = divide_up(operands.sites, 1 << Kernel::block_bits);
    for_each_item(label, exec, (blocks * size.fields) << Kernel::block_bits,
                  Kernel{operands, Divisor<std::int64_t>(size.fields)});
  }
}

}  // namespace latkit::detail
