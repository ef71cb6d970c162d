// Arrays and brick streams on their way through pipes, which pass once and in order.
#pragma once

#include <latkit/io/bricks/detail/array_file.hpp>
#include <latkit/io/bricks/detail/pipe.hpp>
#include <latkit/io/bricks/detail/slab_encoder.hpp>
#include <latkit/io/storage/posix.hpp>
#include <map>

namespace latkit::detail::bricks {

/// A pipe whose first bytes have been read ahead, to look for a header.
class ArrayPipe {
 public:
  ArrayPipe(io::ArrayFile const& array, ProgressCallback const& waiting)
      : pipe_(array.path, Direction::load, waiting) {
    constexpr int64_t longest_prefix = 12;
    pipe_.extend(ahead_, longest_prefix + max_npy_header_bytes);
    if (ahead_.empty() && array.extents.empty()) fail(ErrorKind::corrupt, pipe_.name(), "is empty");
    layout_ = read_array_layout(array, *file_of(ahead_), true);
    position_ = layout_.offset;
    pipe_.progress.total = layout_.end();
  }

  std::string const& name() const { return pipe_.name(); }
  ArrayShape const& shape() const { return layout_.shape; }

  /// The next values. Throws if the pipe ends before them.
  void read_values(std::span<std::byte> to) {
    if (read(to) < std::ssize(to)) {
      fail(ErrorKind::corrupt, pipe_.name(), "is truncated: it ends after ", position_,
           " bytes, but ", shape().text(), " take ", layout_.end());
    }
    if (layout_.offset > 0) crc_ = io::Crc32::update(crc_, to);
    pipe_.progress.done = position_;
  }

  /// After the last value. Throws if more follows, unless that is a checkpoint's sound trailer.
  /// Returns whether that has attributes.
  bool check_end() {
    std::vector<std::byte> rest(2 * max_attribute_bytes);
    rest.resize(read(rest));
    if (rest.empty()) return false;
    if (layout_.offset == 0 || !stored_bytes(rest).starts_with(NpyTrailer::latkit_magic.data())) {
      fail(layout_.offset > 0 ? ErrorKind::corrupt : ErrorKind::usage, pipe_.name(),
           "goes on after the ", layout_.end(), " bytes that ", shape().text(), " take");
    }
    if (rest.size() < sizeof(NpyTrailer))
      fail(ErrorKind::corrupt, pipe_.name(), "is truncated: it ends in its checksum record");
    NpyTrailer const trailer = read_npy_tail(*file_of(rest), 0).value_or(NpyTail()).trailer;
    require_npy_crc(pipe_.name(), crc_, trailer.crc);
    return trailer.version > 1;
  }

 private:
  std::shared_ptr<AnyFile> file_of(std::span<std::byte const> bytes) const {
    auto file = Spool::open(pipe_.name(), std::ssize(bytes));
    file->write(0, bytes);
    return file;
  }

  int64_t read(std::span<std::byte> to) {
    int64_t count = std::clamp<int64_t>(std::ssize(ahead_) - position_, 0, std::ssize(to));
    if (count > 0) std::memcpy(to.data(), &ahead_[position_], count);
    count += pipe_.read(to.subspan(count));
    position_ += count;
    return count;
  }

  Pipe pipe_;
  std::vector<std::byte> ahead_;
  ArrayLayout layout_;
  int64_t position_ = 0;
  uint32_t crc_ = 0;
};

/// Local. The device's memory is the host's.
inline codec::BrickReport compress_from_pipe(std::shared_ptr<SlabDevice> const& host,
                                             io::ArrayFile const& array, OpenSink const& open_sink,
                                             codec::BrickOptions const& options,
                                             int64_t buffer_bytes) {
  ArrayPipe input(array, options.progress);
  SlabEncoder encoder(host, input.shape(), open_sink, options, buffer_bytes);
  for (auto room = encoder.room(); !room.empty(); room = encoder.room()) {
    input.read_values(room);
    encoder.advance(std::ssize(room));
  }
  bool const has_attributes = input.check_end();
  codec::BrickReport report = encoder.finish();
  if (has_attributes) note_lost_attributes(report, input.name());
  return report;
}

/// A stream's header and index are known last, so it is put together before any of it is sent.
class PipeSink final : public StreamSink {
 public:
  PipeSink(std::string const& path, ProgressCallback const& waiting, int64_t buffer_bytes)
      : pipe_(path, Direction::save, waiting), spool_(Spool::open(pipe_.name(), buffer_bytes)) {}

  void write(int64_t offset, std::span<uint8_t> bytes) override {
    spool_->write(offset, std::as_bytes(bytes));
  }

  void commit(codec::BrickReport& report) override {
    constexpr int64_t step = 1 << 20;
    pipe_.progress.total = report.info.stream_bytes;
    for (int64_t& done = pipe_.progress.done; done < pipe_.progress.total; done += step) {
      std::string const part = spool_->read_text(done, step);
      pipe_.write(std::as_bytes(std::span(part)));
    }
  }

 private:
  Pipe pipe_;
  std::shared_ptr<AnyFile> spool_;
};

/// A WritableFile that sends its bytes down a pipe. Those that come early wait in memory.
class OrderedPipe {
 public:
  /// Opens a FIFO at once.
  static std::shared_ptr<AnyFile> open(std::string const& path, ProgressCallback const& waiting) {
    auto pipe = std::make_unique<Pipe>(path, Direction::save, waiting);
    pipe->write({});
    std::string const name = pipe->name();
    return share_new<FileModel<OrderedPipe>>(name, OrderedPipe(std::move(pipe)));
  }

  std::size_t write_at(int64_t offset, std::span<std::byte const> bytes) {
    if (offset != size()) {
      early_.emplace(offset, std::vector(bytes.begin(), bytes.end()));
      return bytes.size();
    }
    pipe_->write(bytes);
    while (auto const next = early_.extract(size())) pipe_->write(next.mapped());
    return bytes.size();
  }

  int64_t size() const { return pipe_->position(); }
  static std::size_t read_at(int64_t /*offset*/, std::span<std::byte> /*bytes*/) { return 0; }
  void truncate(int64_t /*bytes*/) const {}
  void sync() const {}
  void close() const {}

 private:
  explicit OrderedPipe(std::unique_ptr<Pipe> pipe) : pipe_(std::move(pipe)) {}

  std::unique_ptr<Pipe> pipe_;
  std::map<int64_t, std::vector<std::byte>> early_;
};

/// A stream in a pipe. Its header and index stay in memory, and so do the bricks of one batch.
class PipedStream {
 public:
  PipedStream(std::string const& path, ProgressCallback const& waiting)
      : pipe_(path, Direction::load, waiting) {}

  std::string const& name() const { return pipe_.name(); }

  /// It must not outlive this object. Throws if the header is not sound.
  StreamDecoder open(codec::BrickReadOptions const& options) {
    // What is too short for a header is judged like such a file.
    pipe_.extend(front_, StreamHeader::lead_bytes);
    bool const has_lead = std::ssize(front_) == StreamHeader::lead_bytes;
    if (front_.empty()) fail(ErrorKind::corrupt, name(), "is empty");
    StreamDecoder start({}, source(has_lead ? max_size : std::ssize(front_)), options);
    first_brick_ = start.header().first_brick();
    pipe_.extend(front_, first_brick_);
    require_position(first_brick_);
    size_ = start.indexed_size();
    pipe_.progress.total = size_;
    return {{}, source(size_), options};
  }

  /// Throws unless the pipe ends where the index says.
  void read_to_end() {
    pipe_.skip_to(size_ + 1);
    require_position(size_);
    if (pipe_.position() > size_)
      fail(ErrorKind::corrupt, name(), "is too long: its index ends it at ", size_, " bytes");
  }

 private:
  StreamSource source(int64_t size) {
    return {.name = name(),
            .size = size,
            .read = [this](int64_t offset,
                           std::span<uint8_t> to) { read(offset, std::as_writable_bytes(to)); },
            .fetch = [this](int64_t offset, int64_t bytes,
                            bool is_first) { fetch(offset, bytes, is_first); }};
  }

  void require_position(int64_t end) const {
    if (pipe_.position() >= end) return;
    fail(ErrorKind::corrupt, name(), "is truncated: it ends after ", pipe_.position(), " bytes",
         size_ > 0 ? concat(", and its index ends it at ", size_) : ", before its first brick");
  }

  void fetch(int64_t offset, int64_t bytes, bool is_first) {
    if (offset < pipe_.position())
      fail(ErrorKind::corrupt, name(), "its index is damaged: the bricks are out of order");
    if (is_first) runs_.clear();
    if (runs_.empty() || offset > pipe_.position()) runs_.try_emplace(offset);
    pipe_.skip_to(offset);
    auto& [start, run] = *runs_.rbegin();
    pipe_.extend(run, offset + bytes - start);
    require_position(offset + bytes);
    pipe_.progress.done = pipe_.position();
  }

  void read(int64_t offset, std::span<std::byte> to) {
    if (to.empty()) return;
    if (offset >= first_brick_) {
      auto const& [start, run] = *std::prev(runs_.upper_bound(offset));
      std::memcpy(to.data(), &run[offset - start], to.size());
      return;
    }
    pipe_.extend(front_, offset + std::ssize(to));
    require_position(offset + std::ssize(to));
    std::memcpy(to.data(), &front_[offset], to.size());
  }

  Pipe pipe_;
  /// The header and the index.
  std::vector<std::byte> front_;
  int64_t first_brick_ = max_size;
  int64_t size_ = 0;
  /// Runs of consecutive bricks, by their offset.
  std::map<int64_t, std::vector<std::byte>> runs_;
};

}  // namespace latkit::detail::bricks
