// Reading the index of GPT's container: a tree of values, one line after another.
#pragma once

#include <latkit/io/detail/npy_layout.hpp>
#include <latkit/io/field_files/detail/gpt_record.hpp>
#include <latkit/io/field_files/detail/gpt_text.hpp>
#include <latkit/io/storage/detail/archived_file.hpp>
#include <map>

namespace latkit::detail::field_files {

inline constexpr char const* gpt_crc_name = "index.crc32";

/// An index that a transfer has given other line ends, or a byte-order mark, still passes.
inline std::string read_checked_index(AnyStorage const& storage, std::string const& folder,
                                      CrcFunction crc) {
  std::string const path = join_path(folder, "index");
  std::string const crc_path = join_path(folder, gpt_crc_name);
  for (std::string const& needed : {crc_path, path}) open_member(storage, needed);
  auto const stated = parse_hex_word(trim(normalize_text(storage.read_file(crc_path, 1024))));
  if (!stated) fail(ErrorKind::format, crc_path, "does not hold a CRC in hexadecimal");
  std::string text = storage.read_file(path, io::gpt_max_index_bytes);
  std::uint32_t const found = crc(0, std::as_bytes(std::span(text)));
  if (found == *stated) return text;
  text = concat(trim(normalize_text(text)), "\n");
  if (crc(0, std::as_bytes(std::span(text))) == *stated) return text;
  fail(ErrorKind::corrupt, path, "has the CRC ", hex_digits(found, 8), ", but ", gpt_crc_name,
       " states ", hex_digits(*stated, 8));
}

class GptIndex {
 public:
  Catalog catalog;
  /// The record that holds the eigenvalues, if they are an array.
  std::optional<int> eigenvalue_array;

  [[gnu::cold]] GptIndex(AnyStorage const& storage, std::string folder, CrcFunction crc)
      : storage_(storage),
        folder_(std::move(folder)),
        path_(join_path(folder_, "index")),
        text_(read_checked_index(storage, folder_, crc)),
        rest_(text_) {
    io::FieldFileInfo& info = catalog.info;
    info.format = io::FieldFileFormat::gpt;
    open_member(storage, catalog.files[file_number("global")]);
    Children values;
    while (!trim(rest_).empty()) values.add(parse_value("", 0));
    finish(values, true);
    take_as_vectors(info, vectors_.first, vectors_.count);
    if (info.vectors.count > 0 && eigenvalues_.kind == Kind::array) {
      eigenvalue_array = static_cast<int>(info.records.size()) + eigenvalues_.first;
    } else if (info.vectors.count > 0 && eigenvalues_.kind == Kind::reals) {
      info.eigenvalues = eigenvalues_.reals;
      auto const first = info.entries.begin() + eigenvalues_.first;
      info.entries.erase(first, first + eigenvalues_.count);
    }
    for (auto& [about, record] : arrays_) {
      info.records.push_back(std::move(about));
      catalog.stored.push_back(std::move(record));
    }
    if (!info.entries.empty()) {
      info.other_contents.push_back(concat("its other values (", info.entries.size(), ")"));
    }
  }

 private:
  enum class Kind { other, lattice, lattices, real, reals, array };

  /// As much of a value as it takes to find the vectors and their eigenvalues.
  struct Value {
    Kind kind = Kind::other;
    /// Among the records, the entries or the arrays.
    int first = 0;
    int count = 0;
    std::vector<double> reals = {};
  };

  struct Children {
    /// As a list of lattices or of reals.
    Value all{Kind::reals};
    Value last_lattices = {};
    Value last_reals = {};

    void add(Value child) {
      Kind const kind = child.kind == Kind::lattice ? Kind::lattices
                        : child.kind == Kind::real  ? Kind::reals
                                                    : Kind::other;
      if (all.count++ == 0) all = {kind, child.first, 1};
      if (all.kind != kind) all.kind = Kind::other;
      if (child.kind == Kind::real) all.reals.push_back(child.reals[0]);
      if (child.kind == Kind::lattices) last_lattices = child;
      if (child.kind == Kind::reals || child.kind == Kind::array) last_reals = std::move(child);
    }
  };

  template <class... Parts>
  [[noreturn]] void refuse(Parts const&... cause) const {
    fail(ErrorKind::format, path_, "line ", line_number_, " ", cause...);
  }

  std::string_view peek() const { return rest_.substr(0, rest_.find('\n')); }

  std::string_view take() {
    ++line_number_;
    if (rest_.empty()) refuse("is missing: the index ends within a value");
    std::string_view const line = peek();
    rest_.remove_prefix(std::min(rest_.size(), line.size() + 1));
    return line;
  }

  /// The vectors are the last list of lattices, and their eigenvalues stand beside them.
  Value finish(Children& children, bool is_list) {
    if (is_list && children.all.kind == Kind::lattices) {
      vectors_ = children.all;
      eigenvalues_ = {};
    } else if (children.last_lattices.count > 0 && children.last_lattices.first == vectors_.first) {
      eigenvalues_ = std::move(children.last_reals);
    }
    return is_list ? std::move(children.all) : Value();
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the limit
  Value parse_value(std::string const& name, int depth) {
    std::string_view const line = take();
    std::string_view const keyword = line.substr(0, line.find(' '));
    if (depth > io::gpt_max_depth || name.size() > longest_name ||
        std::cmp_greater(++values_, 4 * io::field_file_max_records)) {
      fail_unsupported(path_, "line ", line_number_, " is too deep or too late in its tree");
    }
    if (keyword == "lattice") return add_lattice(name, words_of(line, " "));
    if (keyword == "array" || keyword == "tensor") return add_array(name, words_of(line, " "));
    if (keyword == "[" || keyword == "(" || keyword == "{") {
      std::string_view const end = keyword == "[" ? "]" : keyword == "(" ? ")" : "}";
      Children children;
      while (peek().substr(0, peek().find(' ')) != end) {
        std::string const key = end == "}" ? gpt_unescaped(take()) : concat(children.all.count);
        children.add(parse_value(concat(name, "/", key), depth + 1));
      }
      take();
      return finish(children, end != "}");
    }
    auto& entries = catalog.info.entries;
    if (keyword == "domain.sparse") {
      entries.emplace_back(name, concat(keyword, " ", take()));
      for (int axis = 0; peek() != ">"; ++axis) parse_value(concat(name, "/cl", axis), depth + 1);
      take();
      return {};
    }
    if (keyword != "int" && keyword != "float" && keyword != "complex" && keyword != "str" &&
        keyword != "grid") {
      fail_unsupported(path_, "line ", line_number_, " has the unknown value ", quote(keyword));
    }
    entries.emplace_back(name, gpt_unescaped(line));
    if (keyword != "float") return {};
    auto const real = parse_number<double>(trim(line.substr(keyword.size())));
    if (!real) refuse("holds no number");
    return {Kind::real, static_cast<int>(entries.size()) - 1, 1, {*real}};
  }

  int file_number(std::string const& name) {
    auto const [place, is_new] = numbers_.try_emplace(name, numbers_.size());
    if (is_new) catalog.files.push_back(join_path(folder_, name));
    return place->second;
  }

  std::int64_t parse_offset(std::string_view word) const {
    auto const offset = parse_number<std::int64_t>(word);
    if (!offset || *offset < 0 || *offset > max_size) refuse("has the offset ", quote(word));
    return *offset;
  }

  Value add_lattice(std::string const& name, std::vector<std::string_view> const& words) {
    if (words.size() < 5) refuse("does not describe a lattice");
    io::FieldRecord about = parse_gpt_lattice(path_, words[1], words[3]);
    about.name = name;
    StoredRecord record{{gpt_layout(about), ByteOrder::little, SumKind::crc_inside}};
    std::vector<int> const cuts = parse_gpt_list(words[2]);
    if (cuts.size() == about.extents.size()) record.layout.cuts = widen_list(cuts, 1);
    std::int64_t const parts = std::ssize(words) - 4;
    if (cuts.size() != about.extents.size() || !record.layout.has_equal_parts() ||
        volume(record.layout.cuts) != parts) {
      refuse("has a layout that does not cut its lattice into its ", parts, " equal parts");
    }
    if (std::max(parts, std::ssize(catalog.stored) + 1) > io::field_file_max_records) {
      fail_unsupported(path_, "has more than ", io::field_file_max_records, " lattices or parts");
    }
    std::vector<int>& files = files_by_count_[parts];
    while (std::ssize(files) < parts) {
      files.push_back(file_number(gpt_part_name(std::ssize(files), parts)));
    }
    for (std::int64_t part = 0; part < parts; ++part) {
      record.parts.push_back({files[part], 0, parse_offset(words[4 + part]), about.sites / parts});
    }
    // The size of a site follows from the data, since GPT has no end of types.
    StoredPart const& first = record.parts[0];
    std::int64_t& bytes = part_bytes_[concat(words[1], words[2], words[3])];
    if (bytes == 0) {
      auto const file = open_member(storage_, catalog.files[first.file]);
      GptRecordHeader const header(*file, first.offset, about.extents.size());
      require_bytes(*file, first.offset + header.bytes, header.payload_bytes);
      bytes = header.payload_bytes;
    }
    set_gpt_site_bytes(catalog.files[first.file], about, first.sites, bytes);
    catalog.info.records.push_back(std::move(about));
    catalog.stored.push_back(std::move(record));
    return {Kind::lattice, static_cast<int>(catalog.stored.size()) - 1, 1};
  }

  Value add_array(std::string const& name, std::vector<std::string_view> const& words) {
    if (words.size() != (words[0] == "array" ? 3 : 4)) refuse("does not describe an array");
    std::int64_t const start = parse_offset(words[words.size() - 2]);
    std::int64_t const bytes = parse_offset(words.back()) - start - 4;
    if (bytes < 1) refuse("has an array that ends before it starts");
    auto global = storage_.open(catalog.files[0]);
    require_bytes(*global, start, 4 + bytes);
    if (bytes > io::field_file_max_array_bytes) {
      fail_unsupported(global->path(), "has an array of more than ", io::field_file_max_array_bytes,
                       " bytes");
    }
    StoredRecord record{{.byte_order = ByteOrder::little, .sum = SumKind::crc},
                        {{0, 0, start + 4, 1}}};
    global->read(start, std::as_writable_bytes(std::span(&record.parts[0].crc, 1)));
    io::FieldRecord about{.kind = io::RecordKind::array,
                          .name = name,
                          .extents = {static_cast<int>(bytes)},
                          .type = io::NumberType::bytes,
                          .sites = 1,
                          .site_bytes = bytes,
                          .datatype = "npy"};
    FileModel<ArchivedFile> npy(catalog.files[0], {std::move(global), start + 4, bytes});
    // Any other array stays a whole .npy file, and its CRC tells whether that is sound.
    auto const problem = error_of([&] { take_values(read_npy_header(npy), about, record); });
    if (problem && problem->kind() == ErrorKind::io) throw Error(*problem);
    bool const is_real_list =
        about.extents.size() == 1 && is_floating(about.type) && !is_complex_type(about.type);
    arrays_.emplace_back(std::move(about), std::move(record));
    return {is_real_list ? Kind::array : Kind::other, static_cast<int>(arrays_.size()) - 1, 1};
  }

  /// Describes a plain array of one of the number types by its values.
  static void take_values(NpyHeader const& header, io::FieldRecord& about, StoredRecord& record) {
    auto const* const name = std::ranges::find(npy_type_names, header.type);
    if (name == npy_type_names.end() || header.fortran_order) return;
    auto const type = static_cast<io::NumberType>(name - npy_type_names.begin());
    std::int64_t bytes = io::bytes_of(type);
    for (std::int64_t const extent : header.shape) {
      bytes = extent > INT_MAX ? max_size : checked_product({bytes, extent}).value_or(max_size);
    }
    if (type == io::NumberType::unknown || header.bytes + bytes != about.site_bytes) return;
    about.extents.clear();
    for (std::int64_t const extent : header.shape)
      about.extents.push_back(static_cast<int>(extent));
    about.type = type;
    about.site_bytes = bytes;
    about.datatype.clear();
    record.header_bytes = header.bytes;
  }

  /// Each value keeps its path, so long ones would multiply the memory.
  static constexpr std::size_t longest_name = 4096;

  AnyStorage const& storage_;
  std::string folder_;
  std::string path_;
  std::string text_;
  std::string_view rest_;
  std::int64_t line_number_ = 0;
  std::int64_t values_ = 0;
  std::map<std::string, int> numbers_;
  /// The files of a lattice, by the number of its parts.
  std::map<std::int64_t, std::vector<int>> files_by_count_;
  /// By a lattice's description.
  std::map<std::string, std::int64_t> part_bytes_;
  std::vector<std::pair<io::FieldRecord, StoredRecord>> arrays_;
  Value vectors_;
  Value eigenvalues_;
};

}  // namespace latkit::detail::field_files
