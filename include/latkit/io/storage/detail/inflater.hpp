// Reading anywhere in a deflated stream, by resuming from remembered states of the decompressor.
#pragma once

#include <zlib.h>

#include <latkit/io/storage/detail/any_storage.hpp>
#include <list>
#include <mutex>
#include <vector>

namespace latkit::detail::zip {

/// zlib's state at one position, about 40 KB. It cannot move, since zlib points back at it.
class InflateState {
 public:
  InflateState() { check(inflateInit2(&stream, -MAX_WBITS)); }
  InflateState(InflateState const& other) : consumed(other.consumed), position(other.position) {
    check(inflateCopy(&stream, const_cast<z_stream*>(&other.stream)));
    stream.avail_in = 0;
  }
  InflateState& operator=(InflateState const&) = delete;
  ~InflateState() { inflateEnd(&stream); }

  z_stream stream{};
  std::int64_t consumed = 0;
  std::int64_t position = 0;

 private:
  static void check(int code) {
    if (code != Z_OK) throw std::bad_alloc();
  }
};

/// The most recently used states of any members, shared by all threads.
class Checkpoints {
 public:
  void remember(std::string const& member, InflateState const& state) {
    std::scoped_lock const guard(mutex_);
    states_.remove_if([&](Entry const& entry) {
      return entry.first == member && entry.second.position == state.position;
    });
    states_.emplace_front(member, state);
    if (states_.size() > capacity) states_.pop_back();
  }

  /// The last state after position `after` and not after `target`, if there is one.
  std::unique_ptr<InflateState> best(std::string const& member, std::int64_t after,
                                     std::int64_t target) {
    std::scoped_lock const guard(mutex_);
    auto found = states_.end();
    for (auto entry = states_.begin(); entry != states_.end(); ++entry) {
      if (entry->first != member || entry->second.position <= after ||
          entry->second.position > target)
        continue;
      after = entry->second.position;
      found = entry;
    }
    if (found == states_.end()) return nullptr;
    states_.splice(states_.begin(), states_, found);
    return std::make_unique<InflateState>(found->second);
  }

 private:
  using Entry = std::pair<std::string, InflateState>;
  static constexpr std::size_t capacity = 256;

  std::mutex mutex_;
  std::list<Entry> states_;
};

/// One deflated member, for one thread.
class Inflater {
 public:
  Inflater(std::string name, std::int64_t offset, std::int64_t stored_bytes, std::int64_t bytes,
           std::shared_ptr<Checkpoints> checkpoints)
      : name_(std::move(name)),
        offset_(offset),
        stored_bytes_(stored_bytes),
        spacing_(std::max<std::int64_t>(1 << 20, bytes / 64)),
        checkpoints_(std::move(checkpoints)) {}

  Inflater(Inflater const&) = delete;
  Inflater& operator=(Inflater const&) = delete;

  ~Inflater() {
    try {
      if (state_) checkpoints_->remember(name_, *state_);  // the next reader probably goes on here
    } catch (...) {  // NOLINT(bugprone-empty-catch): a checkpoint only saves time
    }
  }

  void read(AnyFile& archive, std::int64_t target, std::span<std::byte> bytes) {
    try {
      seek(archive, target);
      produce(archive, bytes);
    } catch (...) {
      state_.reset();
      throw;
    }
  }

 private:
  void seek(AnyFile& archive, std::int64_t target) {
    if (state_ && state_->position == target) return;
    if (state_ && state_->position > target) state_.reset();
    if (auto closer = checkpoints_->best(name_, state_ ? state_->position : 0, target))
      state_ = std::move(closer);
    if (!state_) state_ = std::make_unique<InflateState>();
    std::vector<std::byte> skipped(std::min<std::int64_t>(buffer_bytes, target - state_->position));
    while (state_->position < target) {
      produce(archive, std::span(skipped).first(
                           std::min<std::int64_t>(std::ssize(skipped), target - state_->position)));
    }
  }

  void produce(AnyFile& archive, std::span<std::byte> bytes) {
    z_stream& stream = state_->stream;
    stream.next_out = reinterpret_cast<unsigned char*>(bytes.data());
    stream.avail_out = static_cast<unsigned>(bytes.size());
    while (stream.avail_out > 0) {
      if (stream.avail_in == 0) {
        input_.resize(std::min(buffer_bytes, stored_bytes_ - state_->consumed));
        archive.read(offset_ + state_->consumed, input_);
        stream.next_in = reinterpret_cast<unsigned char*>(input_.data());
        stream.avail_in = static_cast<unsigned>(input_.size());
      }
      unsigned const available = stream.avail_in;
      int const code = inflate(&stream, Z_NO_FLUSH);
      state_->consumed += available - stream.avail_in;
      if (code != Z_OK && !(code == Z_STREAM_END && stream.avail_out == 0)) {
        fail(ErrorKind::corrupt, name_, "is corrupt in ", archive.path(), ": ",
             stream.msg != nullptr ? stream.msg : "its data ends early");
      }
    }
    std::int64_t const before =
        std::exchange(state_->position, state_->position + std::ssize(bytes));
    if (before / spacing_ != state_->position / spacing_) checkpoints_->remember(name_, *state_);
  }

  static constexpr std::int64_t buffer_bytes = 64 << 10;

  std::string name_;
  std::int64_t offset_;
  std::int64_t stored_bytes_;
  std::int64_t spacing_;
  std::shared_ptr<Checkpoints> checkpoints_;
  std::unique_ptr<InflateState> state_;
  std::vector<std::byte> input_;
};

}  // namespace latkit::detail::zip
