// What a format does to write a file: it places each record's bytes, and supplies the text around
// them. That is plain host code, which every rank runs alike.
#pragma once

#include <latkit/io/field_files/detail/record_codec.hpp>
#include <latkit/io/field_files/options.hpp>
#include <latkit/io/storage/detail/set_folder.hpp>

namespace latkit::detail::field_files {

/// The files of an output so far.
struct DraftFiles {
  /// One rank does this to a file, some time before the output is published.
  struct Edit {
    int file;
    std::function<void(AnyFile&)> apply;
  };

  /// Within a folder, or else endings of the output's path.
  std::vector<std::string> names;
  std::vector<std::int64_t> sizes;
  std::vector<Edit> edits;

  /// Returns its number.
  int add_file(std::string name, std::string text = {}) {
    names.push_back(std::move(name));
    sizes.push_back(0);
    int const file = static_cast<int>(names.size()) - 1;
    append(file, std::move(text));
    return file;
  }

  /// Returns where those bytes start.
  std::int64_t extend(int file, std::int64_t bytes) {
    return std::exchange(sizes[file], sizes[file] + bytes);
  }

  void put(int file, std::int64_t offset, std::string text) {
    if (text.empty()) return;
    edits.push_back(
        {file, [offset, text = std::move(text)](AnyFile& to) { to.write_text(offset, text); }});
  }

  void append(int file, std::string text) {
    std::int64_t const offset = extend(file, std::ssize(text));
    put(file, offset, std::move(text));
  }

  /// Makes room at a file's end for the next part of `record`.
  void add_part(StoredRecord& record, int file, io::FieldRecord const& about) {
    std::int64_t const sites = about.sites / volume(record.layout.cuts);
    record.parts.push_back({file, 0, extend(file, sites * about.site_bytes), sites});
  }
};

/// Its refusals are usage errors without a path. It refers to the options.
class FormatWriter {
 public:
  explicit FormatWriter(io::FieldFileWriterOptions const& options) : options_(options) {}
  FormatWriter(FormatWriter const&) = delete;
  FormatWriter& operator=(FormatWriter const&) = delete;
  virtual ~FormatWriter() = default;

  DraftFiles draft;
  /// Set if the output is a folder.
  SetFormat const* folder = nullptr;
  int records = 0;

  /// Makes room for the next record. If it refuses it, nothing has changed.
  virtual StoredRecord place(io::FieldRecord const& about, io::RecordOptions const& wanted) = 0;
  /// Adds what depends on the checksums of the record just placed.
  virtual void seal(StoredRecord const& record, Sums const& sums) = 0;
  /// Adds what is still missing, or refuses and changes nothing.
  virtual void close() {}

 protected:
  io::FieldFileWriterOptions const& options() const { return options_; }

  void require(bool condition, std::string_view need) const {
    if (!condition) fail_usage("the format ", to_string(options_.format), " ", need);
  }

  /// Cuts a layout as the options ask.
  void cut(SiteLayout& layout, io::FieldRecord const& about) const {
    layout.cuts = layout.to_file(widen_list(options_.layout, 1));
    if (layout.has_equal_parts()) return;
    fail_usage("the layout ",
               options_.layout.empty() ? "of one file" : joined(options_.layout, "."),
               " does not cut the sites of ", joined(about.extents, "."), " into equal parts");
  }

 private:
  io::FieldFileWriterOptions const& options_;
};

/// Whether an entry of a folder is a numbered subfolder, or a file within one that has ten digits
/// and this ending. GPT and Qlattice keep their parts so.
inline bool is_numbered_part(std::string const& prefix, DirectoryEntry const& entry,
                             std::string_view ending) {
  if (entry.kind == PathKind::directory) return prefix.empty() && is_digits(entry.name);
  return !prefix.empty() && entry.name.size() == 10 + ending.size() &&
         entry.name.ends_with(ending) && is_digits(entry.name.substr(0, 10));
}

}  // namespace latkit::detail::field_files
