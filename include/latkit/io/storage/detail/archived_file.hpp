// What the policies for zip and qar archives share: their files, and telling an archive by name.
#pragma once

#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/inflater.hpp>

namespace latkit::detail {

/// A plain file, or a member of an archive. It is a ReadableFile.
class ArchivedFile {
 public:
  explicit ArchivedFile(std::unique_ptr<AnyFile> plain)
      : file_(std::move(plain)), bytes_(file_->size()) {}

  /// A member that unpacks to `bytes`, and has an `inflater` if it is deflated.
  ArchivedFile(std::unique_ptr<AnyFile> archive, std::int64_t offset, std::int64_t bytes,
               std::unique_ptr<zip::Inflater> inflater = {})
      : file_(std::move(archive)), offset_(offset), bytes_(bytes), inflater_(std::move(inflater)) {}

  std::int64_t size() const { return bytes_; }

  std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) {
    std::int64_t const left = std::max<std::int64_t>(0, size() - offset);
    bytes =
        bytes.first(std::min({bytes.size(), static_cast<std::size_t>(left), max_transfer_bytes}));
    if (bytes.empty()) return 0;
    if (inflater_) {
      inflater_->read(*file_, offset, bytes);
    } else {
      file_->read(offset_ + offset, bytes);
    }
    return bytes.size();
  }

  void prefetch(std::int64_t offset, std::int64_t bytes) const {
    if (!inflater_) file_->prefetch(offset_ + offset, bytes);
  }

 private:
  std::unique_ptr<AnyFile> file_;
  std::int64_t offset_ = 0;
  std::int64_t bytes_;
  std::unique_ptr<zip::Inflater> inflater_;
};

/// As "07.zip". Longer numbers are dates and the like, and so the user's own archives.
inline bool is_archive_name(std::string_view name) {
  return name.size() <= 7 && name.ends_with(".zip") && is_digits(name.substr(0, name.size() - 4));
}

/// The folder that `path` was packed from if it names an archive, and otherwise `path`.
inline std::string without_qar_extension(AnyStorage const& storage, std::string const& path) {
  bool const is_archive = path.ends_with(".qar") && storage.kind(path) == PathKind::file;
  return is_archive ? path.substr(0, path.size() - 4) : path;
}

}  // namespace latkit::detail
