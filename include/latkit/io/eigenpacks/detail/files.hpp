// Field files for the calls on sets: the policies erased, and one account of many records.
#pragma once

#include <latkit/io/field_files/reader.hpp>
#include <latkit/io/field_files/writer.hpp>

namespace latkit::detail::eigenpacks {

using FilePointer = std::shared_ptr<field_files::OpenFile const>;
using WriterPointer = std::unique_ptr<field_files::AnyWriter>;

inline io::FieldFileInfo const& info_of(FilePointer const& file) { return file->catalog.info; }

/// The ranks and the policies of a call. Its members are collective.
struct Access {
  Communicator comm;
  StoragePointer storage;
  CrcFunction crc;

  bool has_field_file(std::string const& path) const {
    return field_files::is_field_file(comm, storage, path, io::WithGauge::any);
  }
  FilePointer open(std::string const& path, io::FieldFileOptions const& options) const {
    return field_files::open_file(comm, storage, crc, path, options);
  }
  WriterPointer create(std::string const& path, io::FieldFileWriterOptions const& options) const {
    return field_files::create_file(comm, storage, crc, path, options);
  }
};

template <io::Checksum C, ReadableStorage S>
Access access_to(Communicator const& comm, S const& storage) {
  return {comm, erase_storage(storage), &C::update};
}

/// Turns the progress through each of some equal records into that through all. Copies are shallow.
class Series {
 public:
  /// What follows is record `step` of `steps`.
  void set(int step, int steps) const { *place_ = {step, steps}; }
  void next() const { ++place_->first; }

  ProgressCallback telling(ProgressCallback const& callback) const {
    if (!callback) return {};
    return [callback, place = place_](Progress progress) {
      progress.done += place->first * progress.total;
      progress.total *= place->second;
      callback(progress);
    };
  }

 private:
  std::shared_ptr<std::pair<int, int>> place_ = share_new<std::pair<int, int>>(0, 1);
};

inline void add_notices(std::vector<std::string>& to, std::vector<std::string> const& notices) {
  for (std::string const& notice : notices) {
    if (std::ranges::find(to, notice) == to.end()) to.push_back(notice);
  }
}

/// What is written does not count for how the sum was verified.
inline void add_report(Report& sum, Report const& part) {
  Verified verified = sum.phases[Phase::read].bytes > 0 ? sum.verified : part.verified;
  if (part.phases[Phase::read].bytes > 0) verified = std::min(verified, part.verified);
  field_files::add_step(sum, part);
  sum.verified = verified;
}

}  // namespace latkit::detail::eigenpacks
