// A CPU's form of the products. A thread copies a few lines into its cache, multiplies them by one
// panel after another with the sums in registers, and copies the results out.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <latkit/core/detail/simd.hpp>
#include <latkit/stencil/detail/matrix_panels.hpp>
#include <utility>

namespace latkit::detail {

template <class Real>
inline constexpr int cpu_panel_rows = simd::WidestPack<Real>::lanes;

/// Elements and entries are `Parts` and `EntryParts` numbers of type `Real`.
template <class Real, int Parts, int EntryParts>
class PanelSweep {
 public:
  PanelSweep(Real* out, PanelInput<Real> const& in, Real const* panels, PanelProduct const& product)
      : out_(out),
        in_(in),
        panels_(panels),
        product_(product),
        lines_(product.lines),
        layout_(product.layout),
        chunks_(divide_up(product.end_panel() - product.first_panel(), chunk_panels)),
        groups_(divide_up(lines_.columns.count(), most_columns)),
        streaming_(!product.accumulate && lines_.step.out == 1 && output_exceeds_cache()) {}

  /// The numbers that each thread needs for its copies.
  static std::int64_t buffer_size(PanelLayout const& layout) {
    return most_columns * (input_stride(layout) + result_stride(layout));
  }

  /// Does share `part` of `parts` of the work.
  void run(int part, int parts, Real* buffer) const {
    std::int64_t const all = lines_.matrices.count() * chunks_ * groups_;
    std::int64_t const end = share_start(all, part + 1, parts);
    Real* const results = buffer + most_columns * input_stride(layout_);
    std::int64_t index = share_start(all, part, parts);
    if (index == end) return;
    for (Task next = task_at(index); index < end; ++index) {
      Task const task = next;
      if (index + 1 < end) next = task_at(index + 1);
      if (lines_.terms.count() == 0) std::fill_n(results, most_columns * result_stride(layout_), 0);
      for (std::int64_t term = 0; term < lines_.terms.count(); ++term) {
        MatrixOffsets const offsets = lines_.terms[term];
        gather(task, offsets, buffer);
        Prefetches ahead;
        if (term + 1 < lines_.terms.count()) {
          list_inputs(ahead, task, lines_.terms[term + 1].in);
        } else {
          list_inputs(ahead, next, 0);
          if (!streaming_) list_outputs(ahead, task);
        }
        multiply(task, task.lines[0].matrix + offsets.matrix, buffer, results, term > 0, ahead);
      }
      if (!task.is_direct) scatter(task, results);
    }
    simd::finish_streaming();
  }

 private:
  static constexpr int panel_rows = cpu_panel_rows<Real>;
  using Rows = simd::WidestPack<Real>;
  /// A panel's rows of one line.
  using Values = simd::Pack<Real, panel_rows * Parts, Rows::width>;

  /// Their sums take half of the registers.
  static constexpr int most_columns = simd::widest_register_bytes == 64 || Parts == 1 ? 8 : 4;
  /// Long lines are cut into chunks, whose copies fit the cache.
  static constexpr int chunk_panels = 256 / panel_rows;
  /// Shorter lines have too many partial cache lines to be written around the cache.
  static constexpr int shortest_streamed_bytes = 512;

  /// A chunk of some lines that share a matrix.
  struct Task {
    MatrixOffsets lines[most_columns];
    int columns;
    int first_panel;
    int end_panel;
    /// Whether the sums go from the registers to memory, which then works while they are computed.
    bool is_direct;
  };

  /// The lines that the next copies will touch. Asking for them bit by bit during the products
  /// keeps memory and arithmetic busy together.
  struct Prefetches {
    Real const* lines[2 * most_columns];
    int count = 0;
  };

  void list_inputs(Prefetches& ahead, Task const& task, std::int64_t term) const {
    if (lines_.step.in != 1) return;
    std::int64_t const first = term + layout_.row_of(task.first_panel);
    for (int j = 0; j < task.columns; ++j) {
      ahead.lines[ahead.count++] = in_.own + (task.lines[j].in + first) * Parts;
    }
  }

  void list_outputs(Prefetches& ahead, Task const& task) const {
    if (lines_.step.out != 1) return;
    std::int64_t const first = layout_.row_of(task.first_panel);
    for (int j = 0; j < task.columns; ++j) {
      ahead.lines[ahead.count++] = out_ + (task.lines[j].out + first) * Parts;
    }
  }

  /// Into the second-level cache: lines that are pages apart would evict each other from the first.
  static void prefetch_values(Real const* line, int first) {
    simd::unrolled<(sizeof(Values) + 63) / 64>([&](int i) {
      // An integer, since the address may be past the end of the array.
      std::uintptr_t const at = reinterpret_cast<std::uintptr_t>(line) + first * sizeof(Real);
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<void*>(at + i * std::uintptr_t{64}), 0, 2);
    });
  }

  bool output_exceeds_cache() const {
    std::int64_t const lines =
        lines_.matrices.count() * lines_.columns.count() * lines_.copies.count();
    std::int64_t const line_bytes =
        (product_.end_row - product_.first_row) * std::int64_t{Parts * sizeof(Real)};
    return lines * line_bytes > simd::streaming_threshold_bytes &&
           line_bytes >= shortest_streamed_bytes;
  }

  static std::int64_t padded(std::int64_t sites) {
    // An odd number of cache lines spreads the copies over the cache's sets.
    constexpr std::int64_t line = 64 / sizeof(Real);
    return (divide_up(sites * Parts, line) | 1) * line;
  }
  static std::int64_t input_stride(PanelLayout const& layout) {
    std::int64_t const reach = layout.depth + std::int64_t{chunk_panels} * panel_rows;
    return padded(std::min<std::int64_t>(reach, layout.columns.end - layout.columns.first));
  }
  static std::int64_t result_stride(PanelLayout const& layout) {
    return padded(std::min(layout.panels, chunk_panels) * std::int64_t{panel_rows});
  }

  Task task_at(std::int64_t index) const {
    std::int64_t const first_column = index % groups_ * most_columns;
    std::int64_t const chunk = index / groups_ % chunks_;
    MatrixOffsets const first = lines_.first + lines_.matrices[index / groups_ / chunks_];
    Task task;
    task.columns = static_cast<int>(
        std::min<std::int64_t>(most_columns, lines_.columns.count() - first_column));
    task.first_panel = product_.first_panel() + static_cast<int>(chunk) * chunk_panels;
    task.end_panel = std::min(task.first_panel + chunk_panels, product_.end_panel());
    for (int j = 0; j < task.columns; ++j) task.lines[j] = first + lines_.columns[first_column + j];
    task.is_direct = can_stream_panels(task);
    return task;
  }

  Real* output_of(Task const& task, int column, int panel) const {
    return out_ + (task.lines[column].out + layout_.row_of(panel)) * Parts;
  }

  /// Each panel must give the final values of whole cache lines.
  bool can_stream_panels(Task const& task) const {
    bool can = streaming_ && sizeof(Values) >= 64 && lines_.terms.count() == 1 &&
               lines_.copies.count() == 1 && task.columns == most_columns &&
               layout_.row_of(task.first_panel) >= product_.first_row &&
               layout_.row_of(task.end_panel) <= product_.end_row;
    for (int j = 0; can && j < task.columns; ++j)
      can = is_aligned(output_of(task, j, task.first_panel), 64);
    return can;
  }

  static void stream(Real* to, Values const& values) {
    simd::unrolled<Parts>([&](int i) { simd::stream(to + i * panel_rows, values.part[i]); });
  }

  /// Strides count elements.
  static void copy_sites(Real* to, std::int64_t to_stride, Real const* from,
                         std::int64_t from_stride, std::int64_t sites) {
    if (to_stride == 1 && from_stride == 1) {
      std::memcpy(to, from, sites * Parts * sizeof(Real));
      return;
    }
    for (std::int64_t i = 0; i < sites; ++i) {
      std::memcpy(to + i * to_stride * Parts, from + i * from_stride * Parts, Parts * sizeof(Real));
    }
  }

  static void add_sites(Real* to, std::int64_t to_stride, Real const* from, std::int64_t sites) {
    std::int64_t i = 0;
    for (; to_stride == 1 && i + panel_rows <= sites; i += panel_rows) {
      (Values::load(to + i * Parts) + Values::load(from + i * Parts)).store(to + i * Parts);
    }
    for (; i < sites; ++i) {
      for (int p = 0; p < Parts; ++p) to[i * to_stride * Parts + p] += from[i * Parts + p];
    }
  }

  void gather(Task const& task, MatrixOffsets const& term, Real* inputs) const {
    int const first = layout_.column_of(task.first_panel);
    int const end = layout_.column_of(task.end_panel - 1) + layout_.depth;
    for (int column = first; column < end;) {
      InputRun<Real> const run = in_.run(layout_, column, end);
      std::int64_t const step = run.offset(lines_.step);
      Real* const to = inputs + (column - first) * std::int64_t{Parts};
      for (int j = 0; j < task.columns; ++j) {
        std::int64_t const from = run.offset(task.lines[j] + term) + run.site * step;
        copy_sites(to + j * input_stride(layout_), 1, run.array + from * Parts, step,
                   run.end - column);
      }
      column = run.end;
    }
  }

  void scatter(Task const& task, Real const* results) const {
    int const chunk_row = layout_.row_of(task.first_panel);
    int const first = std::max(chunk_row, product_.first_row);
    int const rows = std::min(layout_.row_of(task.end_panel), product_.end_row) - first;
    for (std::int64_t copy = 0; copy < lines_.copies.count(); ++copy) {
      std::int64_t const offset = lines_.copies[copy].out + first * lines_.step.out;
      for (int j = 0; j < task.columns; ++j) {
        Real* const to = out_ + (task.lines[j].out + offset) * Parts;
        Real const* const from =
            results + j * result_stride(layout_) + (first - chunk_row) * std::int64_t{Parts};
        if (product_.accumulate) {
          add_sites(to, lines_.step.out, from, rows);
        } else if (streaming_) {
          simd::copy_bytes(to, from, rows * Parts * sizeof(Real), true);
        } else {
          copy_sites(to, lines_.step.out, from, 1, rows);
        }
      }
    }
  }

  void multiply(Task const& task, std::int64_t matrix, Real const* inputs, Real* results, bool adds,
                Prefetches ahead) const {
    for (int j = 0; j < task.columns;) {
      Real const* const from = inputs + j * input_stride(layout_);
      Real* const to = results + j * result_stride(layout_);
      int const left = task.columns - j;
      if (left == most_columns) {
        j += multiply_columns<most_columns>(task, matrix, from, to, adds, ahead);
      } else if (left >= 3) {
        j += multiply_columns<3>(task, matrix, from, to, adds, ahead);
      } else {
        j += multiply_columns<1>(task, matrix, from, to, adds, ahead);
      }
      ahead.count = 0;
    }
  }

  /// Each of the real `entries` in both lanes of a complex number.
  template <int... Lane>
  static Values doubled(Rows const& entries, std::integer_sequence<int, Lane...> /*lanes*/) {
    if constexpr (Rows::width == 1) {
      return Values::each([&](int lane) { return entries[lane / 2]; });
    } else {
      auto const all = entries.part[0];
      return Values{{simd::shuffle<(Lane / 2)...>(all, all),
                     simd::shuffle<((Lane + panel_rows) / 2)...>(all, all)}};
    }
  }

  /// Adds a column of a panel times one element of each line.
  template <int Columns>
  static void add_column(Values (&sums)[Columns], Real const* entries, Real const* inputs,
                         std::int64_t stride) {
    if constexpr (EntryParts == 2) {
      Values const factors = Values::load(entries).held();
      Values const rotated = factors.conjugate().swapped();
      simd::unrolled<Columns>([&](int j) {
        sums[j].add_product(factors, Values::all(inputs[j * stride]));
        sums[j].add_product(rotated, Values::all(inputs[j * stride + 1]));
      });
    } else if constexpr (Parts == 2) {
      Values const factors =
          doubled(Rows::load(entries), std::make_integer_sequence<int, panel_rows>());
      simd::unrolled<Columns>(
          [&](int j) { sums[j].add_product(factors, Values::pairs(inputs + j * stride)); });
    } else {
      Values const factors = Values::load(entries).held();
      simd::unrolled<Columns>(
          [&](int j) { sums[j].add_product(factors, Values::all(inputs[j * stride])); });
    }
  }

  template <int Columns>
  [[gnu::flatten, gnu::noinline]] int multiply_columns(Task const& task, std::int64_t matrix,
                                                       Real const* inputs, Real* results, bool adds,
                                                       Prefetches const& ahead) const {
    std::int64_t const in_stride = input_stride(layout_);
    std::int64_t const out_stride = result_stride(layout_);
    int const first_column = layout_.column_of(task.first_panel);
    Real const* entries = panels_ + layout_.start(matrix, task.first_panel) * EntryParts;
    for (int panel = task.first_panel; panel < task.end_panel; ++panel) {
      Values sums[Columns];
      simd::unrolled<Columns>(
          [&](int j) { sums[j] = adds ? Values::load(results + j * out_stride) : Values::all(0); });
      Real const* column = inputs + (layout_.column_of(panel) - first_column) * std::int64_t{Parts};
      int const done = (panel - task.first_panel) * Values::lanes;
      int const listed = ahead.count;
      for (int k = 0; k < layout_.depth; ++k) {
        if (k < listed) prefetch_values(ahead.lines[k], done);
        simd::prefetch_ahead(entries, sizeof(Rows) * EntryParts);
        add_column(sums, entries, column, in_stride);
        entries += panel_rows * EntryParts;
        column += Parts;
      }
      if (task.is_direct) {
        simd::unrolled<Columns>([&](int j) { stream(output_of(task, j, panel), sums[j]); });
      } else {
        simd::unrolled<Columns>([&](int j) { sums[j].store(results + j * out_stride); });
      }
      results += Values::lanes;
    }
    return Columns;
  }

  Real* out_;
  PanelInput<Real> in_;
  Real const* panels_;
  PanelProduct const& product_;
  MatrixLines const& lines_;
  PanelLayout layout_;
  std::int64_t chunks_;
  std::int64_t groups_;
  bool streaming_;
};

}  // namespace latkit::detail
