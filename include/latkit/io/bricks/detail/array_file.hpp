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

  /// Where bricks do not span the fastest axis, only many of them make long lines in the file.
  int64_t least_batch(BrickGrid const& grid) const override {
    constexpr int64_t batch_bytes = 16 << 20;
    constexpr int64_t most_bricks = 1024;
    if (grid.size() == 0) return 1;
    Region point;
    point.extents.fill(1);
    Region const brick = grid.region(0);
    if (brick.extents[first_partial_axis(point)] > 1) return 1;
    return std::min(most_bricks, batch_bytes / (points_in(brick) * shape.value_bytes));
  }

 private:
  /// The first along which `block` is shorter than the array, or else the last.
  int first_partial_axis(Region const& block) const {
    int axis = 0;
    while (axis + 1 < shape.axes && block.extents[axis] == shape.extents[axis]) ++axis;
    return axis;
  }

  void* prepare(Layout const& layout) override {
    lines_.clear();
    // The encoder's passes over a sample ask for the same bricks again and again.
    auto const is_same = [](Region const& a, Region const& b) {
      return a.origin == b.origin && a.extents == b.extents;
    };
    blocks_ = layout.blocks;
    if (file_.is_loading() && std::ranges::equal(blocks_, held_, is_same)) return buffer_.data();
    held_.clear();
    reserve(buffer_, "latkit::bricks::file_buffer", layout.points * point_bytes());
    std::byte* next = buffer_.data();
    for (Region const& block : blocks_) {
      append_lines(block, next);
      next += points_in(block) * point_bytes();
    }
    return buffer_.data();
  }

  int64_t point_bytes() const { return int64_t{shape.components} * shape.value_bytes; }

  /// A line is consecutive in the file.
  void append_lines(Region const& block, std::byte* memory) {
    Sizes const strides = StridedValues::dense(shape.extents, 1);
    int64_t const corner =
        std::inner_product(strides.begin(), strides.end(), block.origin.begin(), int64_t{0});
    int const last = first_partial_axis(block);
    int64_t const length = block.extents[last] * strides[last];
    int64_t const bytes = length * point_bytes();
    for (int64_t line = 0, lines = points_in(block) / length; line < lines; ++line) {
      int64_t point = corner;
      for (int64_t axis = last + 1, rest = line; rest > 0; rest /= block.extents[axis], ++axis)
        point += rest % block.extents[axis] * strides[axis];
      file_.append_ranges(lines_,
                          {0, offset_ + point * point_bytes(), bytes, memory + line * bytes});
    }
  }

  void move() override {
    Meter uncounted;
    ranks().collectively([&] { file_.run(lines_, {}, uncounted); });
    held_ = blocks_;
  }

  FilePipeline file_;
  int64_t offset_;
  /// The blocks of this batch, and those whose values the buffer has.
  std::vector<Region> blocks_;
  std::vector<Region> held_;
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
