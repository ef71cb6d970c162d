// Replaying a Shuffle. In each round every owner handles one window of its stream, while the next
// window's messages are under way.
#pragma once

#include <latkit/core/detail/messages.hpp>
#include <latkit/io/fields/detail/rows.hpp>

namespace latkit::detail::fieldset {

class Shuffler {
 public:
  /// Reads or writes pieces of this rank's files.
  using Transfer = std::function<void(std::span<PayloadPiece const>)>;

  /// Collective. `buffer` grows as needed, up to `buffer_bytes` or a few sites.
  Shuffler(Direction direction, Communicator const& comm, Shuffle const& plan, AnyRows const& rows,
           RowBuffer& buffer, std::int64_t buffer_bytes, Meter& meter)
      : writing_(direction == Direction::save),
        comm_(comm),
        plan_(plan),
        rows_(rows),
        meter_(meter),
        site_bytes_(rows.shape.site_bytes()),
        tag_(comm.next_tag()) {
    std::int64_t const per_thread = writing_ ? 1 << 20 : 256 << 10;
    std::int64_t const wished = rows.on_device ? 8 << 20 : per_thread * rows.workers.count();
    std::int64_t const areas = std::ssize(slots_) * (plan.most_links + 2);
    std::int64_t const longest = comm.all_reduce(plan.stream->rows(), MPI_MAX);
    std::int64_t const bytes = comm.all_reduce(
        std::min({wished, buffer_bytes / areas, io::fields_max_site_bytes}), MPI_MIN);
    window_rows_ = std::max<std::int64_t>(1, std::min(bytes / site_bytes_, longest));
    std::int64_t const area = divide_up(window_rows_ * site_bytes_, 64) * 64;
    comm.collectively([&] {
      if (!is_direct()) reserve(buffer, "latkit::fields::windows", areas * area);
    });
    for (std::size_t i = 0; i < slots_.size() && !is_direct(); ++i) {
      slots_[i].window = buffer.data() + i * (plan.most_links + 2) * area;
      slots_[i].of_holders = slots_[i].window + area;
      slots_[i].of_owners = slots_[i].of_holders + area;
    }
  }

  /// Collective. If `transfer` throws, the rounds go on without it, and then all ranks throw.
  void run(Transfer const& transfer) {
    transfer_ = &transfer;
    rows_.wait();
    if (is_direct()) {
      run_direct();
    } else {
      run_rounds();
    }
    comm_.throw_if_any(failure_);
  }

 private:
  /// Rows of a stream, or positions in a link.
  struct Interval {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };

  /// The buffers of one round.
  struct Slot {
    /// In the order of the stream.
    std::byte* window = nullptr;
    /// The owner's messages, where more than one holder has part in the window.
    std::byte* of_holders = nullptr;
    /// The holder's messages.
    std::byte* of_owners = nullptr;
    Messages sends;
    Messages receives;
  };

  /// A link's rows in one round, and where they lie.
  struct Message {
    PeerLink const* link;
    Interval positions;
    std::byte* data;
  };

  /// This rank holds its whole stream and nothing else, in long runs of stored bytes.
  bool is_direct() const {
    auto const only_self = [this](std::vector<PeerLink> const& links) {
      return links.size() == 1 && links[0].peer == comm_.rank();
    };
    return rows_.direct != nullptr && only_self(plan_.to_owners) && only_self(plan_.from_holders) &&
           plan_.rows.size() == plan_.stream->rows() &&
           (std::ssize(plan_.rows.firsts) - 1) * (256 << 10) <= plan_.rows.size() * site_bytes_;
  }

  void transfer_pieces() {
    try {
      if (!failure_) (*transfer_)(pieces_);
    } catch (...) {
      failure_ = current_error();
    }
    pieces_.clear();
    clock_ = {};
  }

  void run_direct() {
    SiteListBuilder const& rows = plan_.rows;
    for (std::size_t i = 0; i < rows.firsts.size(); ++i) {
      add_pieces(pieces_, *plan_.stream, site_bytes_, rows.starts[i],
                 rows.starts[i + 1] - rows.starts[i], rows_.direct + rows.firsts[i] * site_bytes_);
    }
    transfer_pieces();
  }

  void run_rounds() {
    std::int64_t longest = plan_.stream->rows();
    for (PeerLink const& link : plan_.to_owners) longest = std::max(longest, link.stream_rows);
    std::int64_t const rounds = divide_up(longest, window_rows_);
    clock_ = {};
    for (std::int64_t round = 0; round <= rounds; ++round) {
      // A round starts before the previous one ends, so its messages travel meanwhile.
      if (writing_) {
        if (round < rounds) send_rows(round);
        if (round > 0) receive_window(round - 1);
      } else {
        if (round < rounds) send_window(round);
        if (round > 0) receive_rows(round - 1);
      }
    }
    for (Slot& slot : slots_) wait_for(slot.sends);
    clock_.lap(meter_.phases()[Phase::distribute], plan_.rows.size() * site_bytes_);
  }

  Slot& slot_of(std::int64_t round) { return slots_[round % slots_.size()]; }

  Interval window_of(std::int64_t round, std::int64_t stream_rows, std::int64_t opening) const {
    std::int64_t const windows = divide_up(stream_rows, window_rows_);
    if (round >= windows) return {};
    std::int64_t const first = (round + opening / window_rows_) % windows * window_rows_;
    return {first, std::min(window_rows_, stream_rows - first)};
  }

  Interval own_window(std::int64_t round) const {
    return window_of(round, plan_.stream->rows(), plan_.opening_row);
  }

  static Interval positions_in(PeerLink const& link, Interval const& window) {
    std::int64_t const first = link.rows_before(window.first);
    return {first, link.rows_before(window.first + window.count) - first};
  }

  /// A holder that has the whole window needs no message buffer.
  std::vector<Message> owner_side(std::int64_t round) {
    Interval const window = own_window(round);
    std::vector<Message> messages;
    std::byte* next = slot_of(round).of_holders;
    for (PeerLink const& link : plan_.from_holders) {
      Interval const positions = positions_in(link, window);
      if (positions.count == 0) continue;
      messages.push_back(
          {&link, positions, positions.count == window.count ? slot_of(round).window : next});
      next += positions.count * site_bytes_;
    }
    return messages;
  }

  /// A rank's message to itself lies where it has that as an owner.
  std::vector<Message> holder_side(std::int64_t round) {
    std::vector<Message> messages;
    std::byte* next = slot_of(round).of_owners;
    for (PeerLink const& link : plan_.to_owners) {
      Interval const positions =
          positions_in(link, window_of(round, link.stream_rows, link.opening_row));
      if (positions.count == 0) continue;
      messages.push_back({&link, positions, next});
      next += positions.count * site_bytes_;
      if (link.peer != comm_.rank()) continue;
      for (Message const& own : owner_side(round)) {
        if (own.link->peer == comm_.rank()) messages.back().data = own.data;
      }
    }
    return messages;
  }

  void post(Messages::Way way, std::vector<Message> const& messages, Slot& slot) {
    for (Message const& message : messages) {
      if (message.link->peer == comm_.rank()) continue;
      Messages& pending = way == Messages::Way::send ? slot.sends : slot.receives;
      pending.post(way, message.data, message.positions.count * site_bytes_, message.link->peer,
                   tag_, comm_);
    }
  }

  void wait_for(Messages& messages) {
    auto const failure = error_of([&] { messages.wait(); });
    if (!failure_) failure_ = failure;
  }

  void move_rows(std::vector<Message> const& messages) const {
    for (Message const& message : messages) {
      rows_.move(plan_, message.link->list_start + message.positions.first, message.positions.count,
                 message.data);
    }
    rows_.wait();
  }

  /// Copies between the owner's messages and its window.
  void sort_window(std::int64_t round) {
    std::byte* const window = slot_of(round).window;
    std::int64_t const first_row = own_window(round).first;
    for (Message const& message : owner_side(round)) {
      if (message.data == window) continue;
      SiteListBuilder const& runs = message.link->runs;
      auto const [first, count] = message.positions;
      std::int64_t run = find_piece(runs.starts.data(), std::ssize(runs.firsts), first);
      for (std::int64_t position = first; position < first + count; position = runs.starts[++run]) {
        std::int64_t const row = runs.firsts[run] + position - runs.starts[run];
        std::byte* const sorted = window + (row - first_row) * site_bytes_;
        std::byte* const packed = message.data + (position - first) * site_bytes_;
        std::memcpy(writing_ ? sorted : packed, writing_ ? packed : sorted,
                    (std::min(runs.starts[run + 1], first + count) - position) * site_bytes_);
      }
    }
  }

  void transfer_window(std::int64_t round) {
    Interval const window = own_window(round);
    clock_.lap(meter_.phases()[Phase::distribute], 0);
    add_pieces(pieces_, *plan_.stream, site_bytes_, window.first, window.count,
               slot_of(round).window);
    transfer_pieces();
  }

  /// Starts a round of a write: as a holder, this rank packs its rows and sends them to the owners.
  /// The slot's last messages must have left before it is filled again.
  void send_rows(std::int64_t round) {
    Slot& slot = slot_of(round);
    post(Messages::Way::receive, owner_side(round), slot);
    wait_for(slot.sends);
    auto const messages = holder_side(round);
    move_rows(messages);
    post(Messages::Way::send, messages, slot);
  }

  /// Ends it: as an owner, this rank puts what arrives in the stream's order, and writes it.
  void receive_window(std::int64_t round) {
    wait_for(slot_of(round).receives);
    sort_window(round);
    transfer_window(round);
  }

  /// Starts a round of a read: as an owner, this rank reads a window and sends each holder its
  /// rows.
  void send_window(std::int64_t round) {
    Slot& slot = slot_of(round);
    post(Messages::Way::receive, holder_side(round), slot);
    wait_for(slot.sends);
    transfer_window(round);
    sort_window(round);
    post(Messages::Way::send, owner_side(round), slot);
  }

  /// Ends it: as a holder, this rank unpacks what arrives into the field.
  void receive_rows(std::int64_t round) {
    wait_for(slot_of(round).receives);
    move_rows(holder_side(round));
  }

  bool writing_;
  Communicator const& comm_;
  Shuffle const& plan_;
  AnyRows const& rows_;
  Meter& meter_;
  std::int64_t site_bytes_;
  int tag_;
  std::int64_t window_rows_ = 1;
  std::array<Slot, 2> slots_;
  Transfer const* transfer_ = nullptr;
  std::vector<PayloadPiece> pieces_;
  std::optional<Error> failure_;
  Stopwatch clock_;
};

}  // namespace latkit::detail::fieldset
