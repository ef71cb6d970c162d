// All that a format tells the pipeline: its files, the ranges that hold its data, and its checksum
// and codec.
#pragma once

#include <cstdint>
#include <functional>
#include <latkit/core/report.hpp>
#include <latkit/io/detail/direction.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <memory>
#include <optional>
#include <span>

namespace latkit::detail {

/// A format's files, numbered from 0.
struct NumberedFiles {
  /// Gives the calling thread a handle.
  std::function<std::shared_ptr<AnyFile>(int file)> open;
  /// Whether threads other than the caller's may use the storage.
  bool concurrent = false;
  /// `open` always gives the same handle. Threads take turns at it, and its owner closes it.
  bool share_a_handle = false;

  /// Files that exist, and that each thread opens for itself.
  static NumberedFiles at_paths(Direction direction, StoragePointer const& storage,
                                std::function<std::string(int file)> const& path_of) {
    auto open = [=](int file) -> std::shared_ptr<AnyFile> {
      if (direction == Direction::load) return storage->open(path_of(file));
      return storage->open_for_writing(path_of(file), WriteMode::existing);
    };
    return {std::move(open), storage->concurrent()};
  }

  static NumberedFiles input(StoragePointer const& storage, std::string const& path) {
    return at_paths(Direction::load, storage, [path](int /*file*/) { return path; });
  }

  /// `file` is open on `storage`.
  static NumberedFiles output(AnyStorage const& storage, std::shared_ptr<AnyFile> const& file) {
    return {[file](int /*file*/) { return file; }, storage.concurrent(), true};
  }
};

/// Consecutive bytes of one file: what one call reads.
struct FileRange {
  int file = 0;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  /// Where the caller keeps these bytes as they are stored. They then pass no buffer and no codec.
  std::byte* memory = nullptr;

  /// Whether it follows `last` in the file, and also in the caller's memory if it has any.
  bool continues(FileRange const& last) const {
    return file == last.file && offset == last.offset + last.bytes &&
           memory == (last.memory != nullptr ? last.memory + last.bytes : nullptr);
  }

  void drop_front(std::int64_t count) {
    offset += count;
    bytes -= count;
    if (memory != nullptr) memory += count;
  }
};

/// Ranges that lie one after another in a pinned buffer, on their way to or from a device.
struct RangeBatch {
  /// The buffer has this much room for each range behind the data, for a kernel's description.
  static constexpr std::int64_t description_bytes = 256;

  std::int64_t number = 0;
  std::size_t first_range = 0;
  std::size_t ranges = 0;
  std::byte* data = nullptr;
  std::int64_t bytes = 0;
};

/// A format's work on its data. Any step may be empty, and any may throw.
struct FormatSteps {
  /// Many threads call it at once, for ranges in any order.
  using RangeStep = std::function<void(std::size_t range, std::span<std::byte> stored, int thread)>;
  /// The calling thread calls it, for batches in order.
  using BatchStep = std::function<void(RangeBatch const&)>;

  RangeStep checksum = {};
  /// Decodes the stored bytes, or for a save makes them.
  RangeStep codec = {};
  /// A codec on a device: queues a batch's transfer and conversion, and waits until that is done.
  BatchStep launch = {};
  BatchStep wait = {};
  /// Under which the codec's time is reported, if it is not decoding or encoding.
  std::optional<Phase> codec_phase = {};
  /// The host's codec takes so many ranges at once, which are equally long and have no memory of
  /// their own. It gets the number of the first, and their bytes one after another.
  int group = 1;
};

}  // namespace latkit::detail
