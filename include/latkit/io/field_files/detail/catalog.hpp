// What a format's reader finds out: each record's description, and where its bytes lie. Everything
// after that is the same for all formats.
#pragma once

#include <latkit/io/detail/scidac_sum.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/field_files/detail/site_layout.hpp>
#include <latkit/io/field_files/limits.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>

namespace latkit::detail::field_files {

enum class ByteOrder {
  little,
  big,
  big_pairs  ///< GPT's LIME files reverse eight bytes at a time, whatever the precision
};

enum class SumKind {
  none,
  crc,         ///< one for each part
  crc_inside,  ///< the same, in GPT's header before each part
  scidac,
  norm  ///< the sum of the squares of the doubles
};

/// A record's bytes in one file.
struct StoredPart {
  int file = 0;
  std::uint32_t crc = 0;
  std::int64_t offset = 0;
  std::int64_t sites = 0;
};

/// How a record's bytes are to be understood and checked.
struct Encoding {
  SiteLayout layout = {};
  ByteOrder byte_order = ByteOrder::big;
  SumKind sum = SumKind::none;
  ScidacChecksum scidac = {};
  double norm2 = 0;
  /// Of an array, before its values: they are summed too.
  std::int64_t header_bytes = 0;
};

struct StoredRecord : Encoding {
  std::vector<StoredPart> parts = {};
};

/// The numbers of the points that one of QIO's volumes holds, in their order.
struct SiteList {
  std::int64_t offset = 0;
  std::int64_t sites = 0;
  std::int64_t word_bytes = 4;
};

struct Catalog {
  io::FieldFileInfo info;
  /// Beside `info.records`.
  std::vector<StoredRecord> stored;
  std::vector<std::string> files;
  /// Beside `files`, or empty. If there are any, they replace the layout's cuts.
  std::vector<SiteList> site_lists;
};

/// NumPy's names for the number types.
inline constexpr std::array<std::string_view, io::number_type_names.size()> npy_type_names{
    "", "|u1", "<i4", "<i8", "<f4", "<f8", "<c8", "<c16"};

constexpr bool is_complex_type(io::NumberType type) { return type >= io::NumberType::complex64; }
constexpr bool is_floating(io::NumberType type) { return type >= io::NumberType::float32; }

/// The bytes of a real number or an integer.
constexpr int word_bytes(io::NumberType type) {
  return io::bytes_of(type) / (is_complex_type(type) ? 2 : 1);
}

constexpr io::NumberType floating_type(int word, bool is_complex) {
  if (is_complex) return word == 4 ? io::NumberType::complex64 : io::NumberType::complex128;
  return word == 4 ? io::NumberType::float32 : io::NumberType::float64;
}

/// The checkerboard of x, y, z and t, among so many axes.
inline std::vector<int> spacetime_checkerboard(std::size_t axes) {
  std::vector<int> checkerboard(axes);
  std::fill_n(checkerboard.begin(), std::min<std::size_t>(axes, 4), 1);
  return checkerboard;
}

/// Throws unless a file's extents make a lattice within the limits.
inline void check_extents(std::string const& path, std::vector<int> const& extents) {
  if (extents.size() > max_axes) {
    fail_unsupported(path, "has a lattice of ", extents.size(), " axes; the limit is ", max_axes);
  }
  auto const is_valid = [](int extent) { return extent >= 1 && extent <= max_extent; };
  if (extents.empty() || !std::ranges::all_of(extents, is_valid) ||
      !checked_volume(widen_list(extents, 1))) {
    fail(ErrorKind::format, path, "has the impossible lattice ", quote(joined(extents, ".")));
  }
}

inline bool is_box_within(std::vector<int> const& extents, std::vector<int> const& origin,
                          std::vector<int> const& sizes) {
  if (origin.size() != extents.size() || sizes.size() != extents.size()) return false;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (origin[axis] < 0 || sizes[axis] < 1 || sizes[axis] > extents[axis] - origin[axis])
      return false;
  }
  return true;
}

/// The bytes of so many sites. Throws beyond the limits.
inline std::int64_t checked_bytes(std::string const& path, std::int64_t sites,
                                  std::int64_t site_bytes) {
  if (site_bytes > io::field_file_max_site_bytes) {
    fail_unsupported(path, "has sites of ", site_bytes, " bytes; the limit is ",
                     io::field_file_max_site_bytes);
  }
  auto const bytes = checked_product({sites, site_bytes});
  if (site_bytes < 1 || !bytes) {
    fail(ErrorKind::format, path, "cannot have ", sites, " sites of ", site_bytes, " bytes");
  }
  return *bytes;
}

/// The words between blanks and other `separators`.
inline std::vector<std::string_view> words_of(std::string_view text,
                                              std::string_view separators = blanks) {
  std::vector<std::string_view> words;
  for (std::size_t at = text.find_first_not_of(separators); at != std::string_view::npos;
       at = text.find_first_not_of(separators, at + words.back().size())) {
    words.push_back(text.substr(at, text.find_first_of(separators, at) - at));
  }
  return words;
}

/// A word that is no whole number gives -1.
inline std::vector<int> whole_numbers(std::vector<std::string_view> const& words) {
  std::vector<int> numbers;
  numbers.reserve(words.size());
  for (std::string_view const word : words) numbers.push_back(parse_number<int>(word).value_or(-1));
  return numbers;
}

/// Opens one of the files that a set must have.
inline std::unique_ptr<AnyFile> open_member(AnyStorage const& storage, std::string const& path) {
  if (storage.kind(path) != PathKind::file || storage.status(path).is_special) {
    fail(ErrorKind::corrupt, path, "is missing");
  }
  return storage.open(path);
}

inline void require_bytes(AnyFile& file, std::int64_t offset, std::int64_t bytes) {
  std::int64_t const size = file.size();
  if (bytes <= size && offset <= size - bytes) return;
  fail(ErrorKind::corrupt, file.path(), "is truncated: it has ", size, " bytes, but needs ", bytes,
       " from byte ", offset, " on");
}

inline bool are_alike(io::FieldRecord const& a, io::FieldRecord const& b) {
  return a.kind == b.kind && a.extents == b.extents && a.parity == b.parity &&
         a.checkerboard == b.checkerboard && a.type == b.type && a.site_bytes == b.site_bytes;
}

/// Makes so many records from `first` on the file's vectors, if they are alike.
inline void take_as_vectors(io::FieldFileInfo& info, int first, int count) {
  auto const records = std::span(info.records).subspan(first, count);
  auto const fits = [&](io::FieldRecord const& record) { return are_alike(record, records[0]); };
  if (count == 0 || records[0].kind != io::RecordKind::lattice) return;
  if (std::ranges::all_of(records, fits)) info.vectors = {count, first, false, records[0]};
}

/// Makes the items of the only record the file's vectors. Each has so many, along a fifth axis.
inline void take_items_as_vectors(io::FieldFileInfo& info, int slices) {
  io::FieldRecord each = info.records[0];
  int const count = each.items / slices;
  each.site_bytes /= std::exchange(each.items, 1);
  if (slices > 1) {
    each.extents.push_back(slices);
    each.sites *= slices;
    if (!each.checkerboard.empty()) each.checkerboard.push_back(0);
  }
  info.vectors = {count, 0, true, each};
}

}  // namespace latkit::detail::field_files
