// The shape and the values of a raw or .npy file.
#pragma once

#include <latkit/io/bricks/detail/buffered_values.hpp>
#include <latkit/io/bricks/detail/stream_file.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy_check.hpp>
#include <latkit/io/detail/npy_layout.hpp>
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
      for (int64_t line = 0; line < block.extents[1] * block.extents[2]; ++line, next += bytes) {
        int64_t const point =
            corner + line % block.extents[1] * strides[1] + line / block.extents[1] * strides[2];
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

inline bool has_ending(std::string const& path, std::string_view upper) {
  return ascii_upper(path).ends_with(upper);
}

inline void refuse_npz(std::string const& path) {
  if (has_ending(path, ".NPZ")) {
    fail(ErrorKind::usage, path, "latkit neither reads nor writes .npz archives; use .npy");
  }
}

inline int value_bytes_by_ending(std::string const& path) {
  return has_ending(path, ".F32") ? 4 : has_ending(path, ".F64") ? 8 : 0;
}

inline void set_extents(ArrayShape& shape, std::string const& path,
                        std::vector<int64_t> const& extents) {
  if (extents.size() > most_array_axes ||
      std::ranges::any_of(extents, [](int64_t extent) { return extent < 0; })) {
    fail(ErrorKind::usage, path, "an array has at most ", most_array_axes,
         " extents, none of them negative");
  }
  shape.axes = std::max(1, static_cast<int>(extents.size()));
  std::ranges::copy(extents, shape.extents.begin());
  if (!shape.bytes())
    fail(ErrorKind::usage, path, shape.text(), " would take more than 2^60 bytes");
}

inline ArrayShape shape_from_npy(io::ArrayFile const& array, NpyHeader header) {
  std::string_view const type =
      std::string_view(header.type).substr(header.type.find_first_of("<=") == 0 ? 1 : 0);
  if (type != "f4" && type != "f8" && type != "c8" && type != "c16") {
    fail(ErrorKind::usage, array.path, "holds ", quote(header.type),
         ", not little-endian floats or doubles; convert it with NumPy's astype");
  }
  ArrayShape shape{.components = type[0] == 'c' ? 2 : 1,
                   .value_bytes = type == "f4" || type == "c8" ? 4 : 8,
                   .is_complex = type[0] == 'c',
                   .is_fortran = header.fortran_order};
  if (!header.fortran_order) std::ranges::reverse(header.shape);
  ArrayShape given = shape;
  set_extents(shape, array.path, header.shape);
  set_extents(given, array.path, array.extents.empty() ? header.shape : array.extents);
  if (array.value_bytes != 0) given.value_bytes = array.value_bytes;
  if (given.extents != shape.extents || given.value_bytes != shape.value_bytes) {
    fail(ErrorKind::usage, array.path, "holds ", shape.text(), ", not ", given.text());
  }
  return shape;
}

/// Collective.
inline std::shared_ptr<Values> open_array(Ranks const& ranks, StoragePointer const& storage,
                                          io::ArrayFile const& array) {
  NumberedFiles const input = pin_input(ranks, storage, array.path);
  ArrayShape shape;
  int64_t offset = 0;
  bool has_trailer = false;
  ranks.collectively([&] {
    auto const file = input.open(0);
    int64_t const size = file->size();
    refuse_npz(array.path);
    if (has_ending(array.path, ".NPY")) {
      NpyHeader const header = read_npy_header(*file);
      shape = shape_from_npy(array, header);
      offset = header.bytes;
    } else {
      shape.value_bytes =
          array.value_bytes != 0 ? array.value_bytes : value_bytes_by_ending(array.path);
      if (shape.value_bytes != 4 && shape.value_bytes != 8)
        fail(ErrorKind::usage, array.path, "does not end in .f32, .f64 or .npy; give its type");
      if (array.extents.empty())
        fail(ErrorKind::usage, array.path, "does not record its extents; give its dims");
      set_extents(shape, array.path, array.extents);
    }
    int64_t const end = offset + shape.bytes().value_or(0);
    has_trailer = offset > 0 && size > end && read_npy_tail(*file, end);
    if (size == end || has_trailer) return;
    fail(offset > 0 ? ErrorKind::corrupt : ErrorKind::usage, array.path, "has ", size,
         " bytes, but ", shape.text(), " take ", end);
  });
  // A checkpoint's damage must not end up in a stream under valid checksums.
  if (ranks.reduce<int64_t>(has_trailer, MPI_MIN) != 0)
    check_npy_trailer(ranks, input, offset, shape.bytes().value_or(0));
  return share_new<FileValues>(shape, ranks, Direction::load, input, offset);
}

/// Empty for a raw file.
inline std::string header_for(std::string const& path, ArrayShape const& shape) {
  if (int const bytes = value_bytes_by_ending(path); bytes != 0 && bytes != shape.value_bytes) {
    fail(ErrorKind::usage, path, "its ending does not suit ", shape.text());
  }
  refuse_npz(path);
  if (!has_ending(path, ".NPY")) return {};
  int const reals = shape.is_complex ? 2 : 1;
  std::vector<int64_t> extents(shape.extents.begin(), shape.extents.begin() + shape.axes);
  if (shape.components > reals) extents.insert(extents.begin(), shape.components / reals);
  if (!shape.is_fortran) std::ranges::reverse(extents);
  return npy_header(concat(shape.is_complex ? "<c" : "<f", reals * shape.value_bytes), extents,
                    shape.is_fortran);
}

}  // namespace latkit::detail::bricks
