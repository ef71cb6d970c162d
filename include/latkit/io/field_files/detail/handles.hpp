// What a FieldFileReader and a FieldFileWriter hold.
#pragma once

#include <latkit/io/field_files/detail/any_field.hpp>
#include <latkit/io/field_files/detail/catalog.hpp>
#include <latkit/io/field_files/options.hpp>

namespace latkit::detail::field_files {

/// The same on all ranks.
struct OpenFile {
  Communicator comm;
  /// It keeps to the file that was opened, and looks into archives.
  StoragePointer storage;
  CrcFunction crc;
  std::string path;
  io::FieldFileOptions options;
  Catalog catalog;

  /// What an output must not replace: its files, and the archives that may hold them.
  std::vector<std::string> inputs() const {
    std::vector<std::string> paths{path};
    paths.insert(paths.end(), catalog.files.begin(), catalog.files.end());
    for (std::string at = path; at != parent_path(at); at = parent_path(at)) {
      paths.insert(paths.end(), {at + ".zip", at + ".qar"});
    }
    return paths;
  }
};

/// `write` and `commit` are collective.
class AnyWriter {
 public:
  AnyWriter(std::string where, io::FieldFileWriterOptions how)
      : path(std::move(where)), options(std::move(how)) {}
  AnyWriter(AnyWriter const&) = delete;
  AnyWriter& operator=(AnyWriter const&) = delete;
  virtual ~AnyWriter() = default;

  virtual void write(AnyField const& field, io::RecordOptions const& record) = 0;
  virtual Report commit() = 0;

  std::string path;
  io::FieldFileWriterOptions options;
};

/// Whether the format's vectors are the items of one record.
constexpr bool interleaves_vectors(io::FieldFileFormat format) {
  return format == io::FieldFileFormat::quda_vectors || format == io::FieldFileFormat::gpt_lime;
}

/// Adds a later step of the same call.
inline void add_step(Report& sum, Report const& step) {
  auto const add = [](Throughput& to, Throughput const& more) {
    to = {to.bytes + more.bytes, to.seconds + more.seconds};
  };
  sum.verified = sum.total.seconds == 0 ? step.verified : std::min(sum.verified, step.verified);
  add(sum.total, step.total);
  for (Phase const phase : all_phases) add(sum.phases[phase], step.phases[phase]);
  for (std::string const& notice : step.notices) {
    if (std::ranges::find(sum.notices, notice) == sum.notices.end()) sum.notices.push_back(notice);
  }
}

}  // namespace latkit::detail::field_files
