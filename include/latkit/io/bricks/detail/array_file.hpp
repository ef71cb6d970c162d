// The values of a raw or .npy file.
#pragma once

#include <latkit/io/bricks/detail/array_layout.hpp>
#include <latkit/io/bricks/detail/buffered_values.hpp>
#include <latkit/io/bricks/detail/stream_file.hpp>
#include <latkit/io/detail/npy_check.hpp>
#include <numeric>

namespace latkit::detail::bricks {

/// An array in a file, x fastest after the components. Its buffer is in host memory.
class FileValues final : public BufferedValues {
 public:
  FileValues(ArrayShape const& held, Ranks const& group, Direction direction, NumberedFiles file,
             int64_t offset)
      : BufferedValues(held, group), file_(direction, std::move(file)), offset_(offset) {}

 private:
  void* prepare(Layout const& layout) override {
    int64_t const point_bytes = int64_t{shape.components} * shape.value_bytes;
    reserve(buffer_, "latkit::bricks::file_buffer", layout.points * point_bytes);
    Sizes const strides = StridedValues::dense(shape.extents, 1);
    lines_.clear();
    std::byte* next = buffer_.data();
    for (Region const& block : layout.blocks) {
      int64_t const corner =
          std::inner_product(strides.begin(), strides.end(), block.origin.begin(), int64_t{0});
      int64_t const bytes = block.extents[0] * point_bytes;
      for (int64_t line = 0; line < points_in(block) / block.extents[0]; ++line, next += bytes) {
        int64_t point = corner;
        for (int64_t axis = 1, rest = line; rest > 0; rest /= block.extents[axis], ++axis)
          point += rest % block.extents[axis] * strides[axis];
        file_.append_ranges(lines_, {0, offset_ + point * point_bytes, bytes, next});
      }
    }
    return buffer_.data();
  }

  void move() override {
    Meter uncounted;
    ranks().collectively([&] { file_.run(lines_, {}, uncounted); });
  }

  FilePipeline file_;
  int64_t offset_;
  std::vector<FileRange> lines_;
  Kokkos::View<std::byte*, Kokkos::HostSpace> buffer_;
};

struct InputArray {
  std::shared_ptr<Values> values;
  /// It is a checkpoint with attributes, which no stream keeps.
  bool has_attributes = false;
};

/// Collective.
inline InputArray open_array(Ranks const& ranks, StoragePointer const& storage,
                             io::ArrayFile const& array) {
  NumberedFiles const input = pin_input(ranks, storage, array.path);
  ArrayLayout layout;
  std::optional<NpyTail> tail;
  ranks.collectively([&] {
    auto const file = input.open(0);
    layout = read_array_layout(array, *file, array.extents.empty());
    int64_t const size = file->size();
    if (layout.offset > 0 && size > layout.end()) tail = read_npy_tail(*file, layout.end());
    if (size == layout.end() || tail) return;
    fail(layout.offset > 0 ? ErrorKind::corrupt : ErrorKind::usage, array.path, "has ", size,
         " bytes, but ", layout.shape.text(), " take ", layout.end());
  });
  // A checkpoint's damage must not end up in a stream under valid checksums.
  if (ranks.reduce<int64_t>(tail.has_value(), MPI_MIN) != 0)
    check_npy_trailer(ranks, input, layout.offset, layout.end() - layout.offset);
  return {share_new<FileValues>(layout.shape, ranks, Direction::load, input, layout.offset),
          tail && tail->trailer.version > 1};
}

inline void note_lost_attributes(codec::BrickReport& report, std::string const& name) {
  report.notices.push_back(name + ": the stream has this checkpoint's values, not its attributes");
}

/// Collective. `opener` is told whether the stream will keep all that the file holds.
inline codec::BrickReport compress_from_file(Engine& engine, Ranks const& ranks,
                                             StoragePointer const& storage,
                                             io::ArrayFile const& array,
                                             FunctionRef<OpenSink(bool)> opener,
                                             codec::BrickOptions const& options) {
  InputArray const input = open_array(ranks, storage, array);
  auto report = save_stream(engine, ranks, *input.values,
                            opener(asks_for_lossless(options) && !input.has_attributes), options);
  if (input.has_attributes) note_lost_attributes(report, array.path);
  return report;
}

/// A stream's values, or a box or preview of them, on their way to an array file.
class ArrayOutput {
 public:
  /// Local. Throws unless the stream has that box, and the file's name suits it.
  ArrayOutput(StreamDecoder& stream, std::string const& stream_name, io::ArrayFile const& array,
              codec::BrickReadOptions const& options)
      : stream_(stream), shape_(stream.preview_shape()) {
    std::vector<int64_t> extents(shape_.extents.begin(), shape_.extents.begin() + shape_.axes);
    for (std::size_t axis = 0; axis < std::min(extents.size(), options.steps.size()); ++axis)
      extents[axis] = divide_up(extents[axis], std::min(options.steps[axis], max_size));
    extents.resize(std::max(extents.size(), array.extents.size()));
    std::ranges::copy(array.extents, extents.begin());
    set_extents(shape_, stream_name, extents);
    stream.box_for(shape_);
    header_ = header_for(array, shape_);
    is_whole_ = options.level == 0 && shape_.extents == stream.header().shape.extents;
  }

  bool is_whole() const { return is_whole_; }
  int64_t bytes() const { return std::ssize(header_) + shape_.bytes().value_or(0); }

  /// Collective.
  codec::BrickReport decode(Engine& engine, Ranks const& ranks, NumberedFiles const& file) {
    ranks.on_root([&] { file.open(0)->write_text(0, header_); });
    FileValues values(shape_, ranks, Direction::save, file, std::ssize(header_));
    return stream_.decode_into(engine, values);
  }

 private:
  StreamDecoder& stream_;
  ArrayShape shape_;
  std::string header_;
  bool is_whole_ = false;
};

}  // namespace latkit::detail::bricks
