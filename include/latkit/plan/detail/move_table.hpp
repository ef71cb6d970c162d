// The tables that a plan's kernel reads: moves one after another, with their sites numbered
// through. A site's number there is its position. In a table of messages it is also the site's row
// among all messages.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/plan/detail/route.hpp>
#include <numeric>
#include <optional>
#include <vector>

namespace latkit::detail {

/// The piece that holds `position`, given where each of `pieces` non-empty pieces starts.
KOKKOS_INLINE_FUNCTION std::int64_t find_piece(std::int64_t const* starts, std::int64_t pieces,
                                               std::int64_t position) {
  std::int64_t low = 0;
  for (std::int64_t high = pieces; high - low > 1;) {
    std::int64_t const middle = low + (high - low) / 2;
    if (starts[middle] <= position) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

/// The first row of some lines, and the step from each line to the next.
struct LineStarts {
  std::int64_t first;
  std::int64_t step;
};

/// `count` lines of `length` consecutive rows: what the kernel moves in one go.
struct SiteLines {
  LineStarts to;
  LineStarts from;
  std::int64_t length;
  std::int64_t count;
  PatchPhase phase;
};

struct RunEntry {
  std::int64_t to;
  std::int64_t from;
};

/// A patch in a form that needs no division.
struct PatchEntry {
  Strides to;
  Strides from;
  Divisor<std::int64_t> extents[max_axes - 1];
  PatchPhase phase;
  /// Its sites that lie before the window.
  std::int64_t skipped;

  /// The lines from its site `site` on, with at most `most` sites.
  KOKKOS_FORCEINLINE_FUNCTION SiteLines lines_at(std::int64_t site, std::int64_t most) const {
    std::int64_t rest = skipped + site;
    int const column = extents[0].split(rest);
    int const line = extents[1].split(rest);
    std::int64_t to_row = to.first + column + line * to.step[1];
    std::int64_t from_row = from.first + column + line * from.step[1];
    for (int axis = 2; rest > 0; ++axis) {
      std::int64_t const at = axis < max_axes - 1 ? extents[axis].split(rest) : rest;
      to_row += at * to.step[axis];
      from_row += at * from.step[axis];
      if (axis == max_axes - 1) break;
    }
    auto const length = Kokkos::min<std::int64_t>(extents[0].value() - column, most);
    auto const whole_lines =
        Kokkos::min<std::int64_t>(extents[1].value() - line, extents[0].quotient(most));
    return {{to_row, to.step[1]},
            {from_row, from.step[1]},
            length,
            length < extents[0].value() ? 1 : whole_lines,
            phase};
  }
};

/// What the kernel sees of a table. Its entries are either all patches or all runs.
struct MoveTableRef {
  /// The first position of each entry, and then the number of sites.
  std::int64_t const* starts;
  PatchEntry const* patches;
  RunEntry const* runs;
  std::int64_t entries;

  /// The lines from `position`, which lies in `entry`, with at most `most` sites.
  KOKKOS_FORCEINLINE_FUNCTION SiteLines lines_at(std::int64_t entry, std::int64_t position,
                                                 std::int64_t most) const {
    std::int64_t const site = position - starts[entry];
    if (patches != nullptr) return patches[entry].lines_at(site, most);
    return {{runs[entry].to + site, 0}, {runs[entry].from + site, 0}, most, 1, {}};
  }

  /// The line from `position`, with at most `most` sites.
  SiteLines line_at(std::int64_t position, std::int64_t most) const {
    std::int64_t const entry = find_piece(starts, entries, position);
    return lines_at(entry, position, std::min(most, starts[entry + 1] - position));
  }
};

/// Which rows of its moves a table keeps. One of messages has only those of its own rank, as both
/// `to` and `from`, so that it serves to pack as well as to unpack.
enum class KeptRows { both, source, destination };

/// What the host knows of a table's messages.
struct MessageList {
  std::vector<int> peers;
  /// The first position of each peer's message, and then the number of sites.
  std::vector<std::int64_t> starts{0};
  /// Each message falls into lines of so many sites, whose rows are consecutive at both its ends.
  std::vector<std::int64_t> line_sites;
  /// Some site is not simply copied.
  bool has_phases = false;
};

/// A table under construction, on the host.
struct MoveList {
  std::vector<std::int64_t> starts{0};
  std::vector<PatchEntry> patches;
  std::vector<RunEntry> runs;
  MessageList messages;

  template <Move M>
  MoveList(std::vector<M> const& moves, bool ascend, KeptRows kept,
           std::optional<RowWindow> const& window) {
    for_each_move(moves, ascend, window, [&](M const& move) { add(move, kept, window); });
  }

 private:
  void add(Patch patch, KeptRows kept, std::optional<RowWindow> const& window) {
    std::int64_t const first = window ? patch.sites_before(window->first) : 0;
    std::int64_t const end = window ? patch.sites_before(window->end()) : patch.sites();
    if (first == end) return;
    if (window) patch.to.first -= window->first;
    Patch const compact = collapsed(patch);
    if (!window || !transposes(compact)) return add_sites(patch, kept, first, end);
    // Scattered rows cost less in the window, which is in cache, than in the field.
    for (Patch const& piece : transposed_pieces(compact, first, end))
      add_sites(piece, kept, 0, piece.sites());
  }

  void add_sites(Patch patch, KeptRows kept, std::int64_t first, std::int64_t end) {
    std::int64_t const line = collapsed(patch).extents[0];
    bool const is_one_line = first / line == (end - 1) / line;
    if (kept == KeptRows::source) {
      patch.to = patch.from;
      patch.phase = {};  // the receiver applies it
    }
    if (kept == KeptRows::destination) patch.from = patch.to;
    messages.has_phases |= !patch.phase.copies();
    patches.push_back(entry_of(collapsed(patch), first));
    starts.push_back(starts.back());
    extend(patch.peer, end - first,
           is_one_line ? end - first : std::gcd(line, std::gcd(first, end)));
  }

  static PatchEntry entry_of(Patch const& patch, std::int64_t skipped) {
    PatchEntry entry{patch.to, patch.from, {}, patch.phase, skipped};
    for (int axis = 0; axis < max_axes - 1; ++axis) {
      entry.extents[axis] = Divisor<std::int64_t>(patch.extents[axis]);
    }
    return entry;
  }

  void add(CopyRun move, KeptRows kept, std::optional<RowWindow> const& window) {
    if (window) {
      std::int64_t const first = std::max(move.destination, window->first);
      std::int64_t const end = std::min(move.destination + move.length, window->end());
      move = {move.peer, move.source + first - move.destination, first - window->first,
              end - first};
    }
    if (move.length <= 0) return;
    RunEntry const run{kept == KeptRows::source ? move.source : move.destination,
                       kept == KeptRows::destination ? move.destination : move.source};
    if (!continues(move.peer, run)) {
      runs.push_back(run);
      starts.push_back(starts.back());
    }
    extend(move.peer, move.length, move.length);
  }

  bool continues(int peer, RunEntry const& run) const {
    if (runs.empty() || messages.peers.back() != peer) return false;
    std::int64_t const length = starts.back() - starts[runs.size() - 1];
    return run.to == runs.back().to + length && run.from == runs.back().from + length;
  }

  /// Adds sites to the last entry, in lines of `line` sites.
  void extend(int peer, std::int64_t sites, std::int64_t line) {
    if (messages.peers.empty() || messages.peers.back() != peer) {
      messages.peers.push_back(peer);
      messages.starts.push_back(0);
      messages.line_sites.push_back(line);
    }
    starts.back() += sites;
    messages.starts.back() = starts.back();
    std::int64_t& common = messages.line_sites.back();
    if (common != 1 && common != line) common = std::gcd(common, line);
  }
};

template <MemorySpace Memory>
class MoveTable {
 public:
  /// Blocks. It allocates only if it has too little memory.
  template <ExecutionSpace Exec>
  void assign(Exec const& exec, MoveList const& list) {
    messages_ = list.messages;
    entries_ = std::ssize(list.starts) - 1;
    has_patches_ = !list.patches.empty();
    if (entries_ == 0) return;
    store(exec, starts_, list.starts);
    store(exec, patches_, list.patches);
    store(exec, runs_, list.runs);
    store(exec, device_message_starts_, messages_.starts);
    exec.fence("latkit::plan: the host's tables may go away");
  }

  std::int64_t sites() const { return messages_.starts.back(); }
  MessageList const& messages() const { return messages_; }
  std::int64_t const* device_message_starts() const { return device_message_starts_.data(); }

  std::int64_t bytes() const {
    std::int64_t const entry_bytes = has_patches_ ? sizeof(PatchEntry) : sizeof(RunEntry);
    return entries_ * (entry_bytes + std::int64_t{sizeof(std::int64_t)});
  }

  MoveTableRef ref() const {
    return {starts_.data(), has_patches_ ? patches_.data() : nullptr, runs_.data(), entries_};
  }

 private:
  template <ExecutionSpace Exec, class T>
  static void store(Exec const& exec, Kokkos::View<T*, Memory>& view,
                    std::vector<T> const& values) {
    if (values.empty()) return;
    reserve(view, "latkit::plan::table", std::ssize(values));
    copy_between<Memory, Kokkos::HostSpace>(exec, view.data(), values.data(), std::ssize(values));
  }

  Kokkos::View<std::int64_t*, Memory> starts_;
  Kokkos::View<PatchEntry*, Memory> patches_;
  Kokkos::View<RunEntry*, Memory> runs_;
  Kokkos::View<std::int64_t*, Memory> device_message_starts_;
  MessageList messages_;
  std::int64_t entries_ = 0;
  bool has_patches_ = false;
};

/// The tables of a route, or of a window of one.
template <MemorySpace Memory>
struct RouteTables {
  MoveTable<Memory> local;
  MoveTable<Memory> sent;
  MoveTable<Memory> received;
  /// Of the whole route.
  std::int64_t source_sites = 0;

  /// Blocks.
  template <ExecutionSpace Exec, Move M>
  void assign(Exec const& exec, Route<M> const& route,
              std::optional<RowWindow> const& window = {}) {
    local.assign(exec, MoveList(route.local, route.ascends, KeptRows::both, window));
    sent.assign(exec, MoveList(route.sent, route.ascends, KeptRows::source, window));
    received.assign(exec, MoveList(route.received, route.ascends, KeptRows::destination, window));
    source_sites = route.source_sites;
  }

  std::int64_t bytes() const { return local.bytes() + sent.bytes() + received.bytes(); }
};

}  // namespace latkit::detail
