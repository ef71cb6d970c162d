// How the messages of one direction are cut for MPI, and where their bytes lie.
//
// A message holds field after field, and is normally packed into a buffer. If its sites form long
// lines, both ends give MPI one line at a time. Either end may then skip the buffer, and let the
// lines travel in place: straight from or into its fields.
#pragma once

#include <latkit/plan/detail/move_table.hpp>
#include <span>

namespace latkit::detail {

/// One field at this rank's end of the messages.
struct FieldBytes {
  /// Row 0, if the host has the rows one after another and MPI may use them; otherwise null.
  std::byte* rows;
  std::int64_t site_bytes;
};

class MessageLayout {
 public:
  /// Without `fields`, as on a GPU, each message is one piece of the buffer. With them, the host
  /// must reach `table`.
  MessageLayout(MessageList const& list, MoveTableRef const& table,
                std::span<FieldBytes const> fields, std::int64_t site_bytes)
      : list_(list), table_(table), fields_(fields), site_bytes_(site_bytes) {
    in_place_ = !list.has_phases && !fields.empty();
    for (FieldBytes const& field : fields) in_place_ &= field.rows != nullptr;
    for (std::size_t i = 0; in_place_ && i < list.peers.size(); ++i) {
      in_place_ = goes_by_lines(i) || (fields.size() == 1 &&
                                       table.line_at(list.starts[i], sites(i)).length == sites(i));
    }
  }

  /// All messages skip the buffer, or none does.
  bool is_in_place() const { return in_place_; }

  /// Calls `visit(peer, data, bytes)` for the pieces of all messages, in order.
  template <std::invocable<int, std::byte*, std::int64_t> Visit>
  void for_each_piece(std::byte* buffer, Visit const& visit) const {
    for (std::size_t i = 0; i < list_.peers.size(); ++i) {
      std::int64_t packed = list_.starts[i] * site_bytes_;
      if (!in_place_ && !goes_by_lines(i)) {
        visit(list_.peers[i], buffer + packed, sites(i) * site_bytes_);
        continue;
      }
      std::int64_t const line = goes_by_lines(i) ? list_.line_sites[i] : sites(i);
      for (FieldBytes const& field : fields_) {
        for (std::int64_t at = list_.starts[i]; at < list_.starts[i + 1]; at += line) {
          std::int64_t const row = table_.line_at(at, 1).to.first;
          std::byte* const data = in_place_ ? field.rows + row * field.site_bytes : buffer + packed;
          visit(list_.peers[i], data, line * field.site_bytes);
          packed += line * field.site_bytes;
        }
      }
    }
  }

 private:
  /// Below this, MPI's cost for each piece outweighs the copies that are saved.
  static constexpr std::int64_t shortest_line_bytes = 128 << 10;
  /// MPI may search its pending requests for each piece that arrives.
  static constexpr std::int64_t most_lines = 1024;

  std::int64_t sites(std::size_t i) const { return list_.starts[i + 1] - list_.starts[i]; }

  /// Both ends of message i decide alike, whatever their fields' layout.
  bool goes_by_lines(std::size_t i) const {
    std::int64_t const line = list_.line_sites[i];
    std::int64_t const fields = std::ssize(fields_);
    return fields > 0 && line * site_bytes_ >= shortest_line_bytes * fields &&
           sites(i) / line * fields <= most_lines;
  }

  MessageList const& list_;
  MoveTableRef table_;
  std::span<FieldBytes const> fields_;
  std::int64_t site_bytes_;
  bool in_place_ = false;
};

}  // namespace latkit::detail
