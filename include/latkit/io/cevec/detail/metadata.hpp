// metadata.txt, and eigen-comp's .meta files.
#pragma once

#include <cstdint>
#include <latkit/io/cevec/detail/file_layout.hpp>
#include <latkit/io/detail/text.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace latkit::detail::cevec {

inline constexpr char const* metadata_name = "metadata.txt";
inline constexpr char const* group_key = "FP16_COEF_EXP_SHARE_FLOATS";
inline constexpr char const* optimal_key = "latkit_optimal_basis";
inline constexpr std::int64_t max_text_bytes = 64 << 20;

struct Metadata {
  io::CevecShape shape;
  /// The global lattice, where the set records it.
  std::optional<Coord<5>> dims;
  /// One for each file. 0 stands for a checksum that was not recorded.
  std::vector<std::uint32_t> crcs;
};

inline std::string format_crc(std::uint32_t crc) { return ascii_upper(format_number(crc, 16)); }

/// The "key = value" lines of one file. Keys ignore case and blanks; unknown ones are skipped.
class KeyFile {
 public:
  KeyFile(std::string path, std::string_view bytes) : path_(std::move(path)) {
    for_each_line(normalize_text(bytes),
                  [this](std::int64_t number, std::string_view line) { add(number, line); });
  }

  bool has(std::string const& name) const { return values_.contains({ascii_upper(name), -1}); }

  /// The highest index of `name[]` plus one.
  int length(std::string const& name) const {
    auto const after = values_.lower_bound({ascii_upper(name), io::cevec_max_files});
    if (after == values_.begin() || std::prev(after)->first.first != ascii_upper(name)) return 0;
    return std::prev(after)->first.second + 1;
  }

  std::int64_t value(std::string const& name, int index = -1) const {
    auto const found = values_.find({ascii_upper(name), index});
    if (found == values_.end()) reject("the key ", spell(name, index), " is missing");
    return found->second;
  }

  int integer(std::string const& name, int index = -1) const {
    std::int64_t const wide = value(name, index);
    if (wide != static_cast<int>(wide)) reject(spell(name, index), " = ", wide, " is out of range");
    return static_cast<int>(wide);
  }

  Coord<5> coord(std::string const& name) const {
    if (length(name) > 5) reject(spell(name, length(name) - 1), ": a set has only five axes");
    Coord<5> result;
    for (int axis = 0; axis < 5; ++axis) result[axis] = integer(name, axis);
    return result;
  }

  io::CevecShape shape() const {
    io::CevecShape result{coord("s"),       coord("b"),
                          integer("nkeep"), integer("nkeep_single"),
                          integer("neig"),  integer(group_key)};
    if (has(optimal_key) && value(optimal_key) != 0) result.kind = BasisKind::optimal;
    result.check(ErrorKind::format, path_);
    if (coord("nb") != result.file_blocks()) {
      reject("nb[] = ", to_string(coord("nb")),
             " contradicts s[] / b[] = ", to_string(result.file_blocks()));
    }
    if (value("blocks") != result.blocks()) {
      reject("blocks = ", value("blocks"), " contradicts nb[], which gives ", result.blocks());
    }
    return result;
  }

  template <class... Parts>
  [[noreturn]] void reject(Parts const&... cause) const {
    fail(ErrorKind::format, path_, cause...);
  }

 private:
  static std::string spell(std::string const& name, int index) {
    return index < 0 ? name : concat(name, "[", index, "]");
  }

  static std::optional<std::int64_t> parse_value(bool hexadecimal, std::string_view text) {
    if (text.size() > 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'')) {
      text = text.substr(1, text.size() - 2);
    }
    if (!hexadecimal) return parse_number<std::int64_t>(text);
    return parse_hex_word(text);
  }

  void add(std::int64_t number, std::string_view line) {
    auto const equals = line.find('=');
    if (equals == std::string_view::npos) {
      reject("line ", number, " is not \"key = value\": ", quote(line));
    }
    std::string key = ascii_upper(line.substr(0, equals));
    std::erase_if(key, [](char c) { return blanks.find(c) != std::string_view::npos; });
    std::string const name = key.substr(0, key.find('['));
    constexpr std::array<std::string_view, 12> known{
        "S",     "B",     "NB",           "GS",
        "NEIG",  "NKEEP", "NKEEP_SINGLE", "BLOCKS",
        "CRC32", "INDEX", group_key,      "LATKIT_OPTIMAL_BASIS"};
    if (std::find(known.begin(), known.end(), name) == known.end()) return;

    int index = -1;
    if (name != key) {
      auto const digits = std::string_view(key).substr(name.size() + 1);
      if (digits.ends_with(']')) {
        index = parse_number<int>(digits.substr(0, digits.size() - 1)).value_or(-1);
      }
      if (index < 0 || index >= io::cevec_max_files) {
        reject("line ", number, " needs an index below ", io::cevec_max_files, ": ", quote(line));
      }
    }
    auto const parsed = parse_value(name == "CRC32", trim(line.substr(equals + 1)));
    if (!parsed) {
      reject("line ", number, " needs ",
             name == "CRC32" ? "a 32-bit hexadecimal number: " : "a whole number: ", quote(line));
    }
    if (values_.try_emplace({name, index}, *parsed).first->second != *parsed) {
      reject("line ", number, " contradicts an earlier one: ", quote(line));
    }
  }

  std::string path_;
  std::map<std::pair<std::string, int>, std::int64_t> values_;
};

/// Why `files` files of this shape cannot be the lattice `dims`; empty if they can.
inline std::string tiling_problem(io::CevecShape const& shape, std::int64_t files,
                                  Coord<5> const& dims) {
  bool in_range = true;
  for (int axis = 0; axis < 5; ++axis) in_range &= dims[axis] > 0 && dims[axis] <= max_extent;
  if (!in_range || !divides(shape.file_extents, dims) || dims[4] != shape.file_extents[4]) {
    return concat("files of ", to_string(shape.file_extents), " do not tile the lattice ",
                  to_string(dims));
  }
  auto const needed = checked_volume(dims / shape.file_extents).value_or(max_size);
  if (needed == files) return {};
  return concat("the lattice ", to_string(dims), " takes ", needed, " files of ",
                to_string(shape.file_extents), ", but the set lists ", files);
}

inline void check_set_size(io::CevecShape const& shape, std::int64_t files, ErrorKind kind,
                           std::string const& path) {
  if (files > io::cevec_max_files) {
    fail(kind, path, files, " files exceed the limit of ", io::cevec_max_files);
  }
  if (!checked_product({files, shape.file_bytes()})) {
    fail(kind, path, "the set would exceed 2^60 bytes");
  }
}

inline Metadata parse_metadata(std::string const& path, std::string_view bytes) {
  KeyFile const keys(path, bytes);
  Metadata result{keys.shape(), std::nullopt, {}};
  int const files = keys.length("crc32");
  if (files == 0) keys.reject("there are no crc32[] lines: the save did not finish");
  check_set_size(result.shape, files, ErrorKind::format, path);
  for (int file = 0; file < files; ++file) {
    result.crcs.push_back(static_cast<std::uint32_t>(keys.value("crc32", file)));
  }
  if (keys.length("gs") > 0) {
    Coord<5> dims = result.shape.file_extents;  // some writers leave out gs[4]
    for (int axis = 0; axis < 4; ++axis) dims[axis] = keys.integer("gs", axis);
    if (keys.length("gs") > 4) dims = keys.coord("gs");
    std::string const problem = tiling_problem(result.shape, files, dims);
    if (!problem.empty()) keys.reject("gs[] contradicts the other keys: ", problem);
    result.dims = dims;
  }
  return result;
}

/// GPT's text, followed by keys that GPT ignores: gs[] if there are `dims`, and the basis's kind.
inline std::string format_metadata(Metadata const& metadata) {
  auto const list = [](std::string_view name, Coord<5> const& values) {
    std::string lines;
    for (int axis = 0; axis < 5; ++axis)
      lines += concat(name, "[", axis, "] = ", values[axis], "\n");
    return lines;
  };
  io::CevecShape const& shape = metadata.shape;
  std::string text =
      concat(list("s", shape.file_extents), list("b", shape.block), list("nb", shape.file_blocks()),
             "neig = ", shape.neig, "\nnkeep = ", shape.nbasis, "\nnkeep_single = ", shape.nsingle,
             "\nblocks = ", shape.blocks(), "\n", group_key, " = ", shape.group, "\n");
  for (std::size_t file = 0; file < metadata.crcs.size(); ++file) {
    text += concat("crc32[", file, "] = ", format_crc(metadata.crcs[file]), "\n");
  }
  if (metadata.dims) text += list("gs", *metadata.dims);
  if (shape.kind == BasisKind::optimal) text += concat(optimal_key, " = 1\n");
  return text;
}

}  // namespace latkit::detail::cevec
