// The caches of a network file system's client, for FaultyStorage.
#pragma once

#include <latkit/io/storage/detail/any_storage.hpp>
#include <map>
#include <mutex>

namespace latkit::detail {

/// Holds partly written pages, and later writes them back whole, as they were when it read them.
class PageCache {
 public:
  template <WritableFile File>
  std::size_t write(File& file, std::int64_t offset, std::span<std::byte const> bytes) {
    std::int64_t const start = offset / page_bytes * page_bytes;
    auto const part =
        bytes.first(std::min<std::int64_t>(std::ssize(bytes), start + page_bytes - offset));
    if (std::ssize(part) == page_bytes && !pages_.contains(start))
      return file.write_at(offset, part);
    auto const [entry, is_new] = pages_.try_emplace(start, page_bytes);
    std::vector<std::byte>& page = entry->second;
    if (is_new) page.resize(file.read_at(start, std::span(page)));
    page.resize(std::max<std::size_t>(page.size(), offset - start + part.size()));
    std::copy_n(part.data(), part.size(), page.data() + (offset - start));
    return part.size();
  }

  template <ReadableFile File>
  void write_back([[maybe_unused]] File& file) {
    if constexpr (WritableFile<File>) {
      for (auto const& [start, page] : std::exchange(pages_, {})) {
        file.write_at(start, std::span<std::byte const>(page));
      }
    }
  }

 private:
  static constexpr std::int64_t page_bytes = 4096;

  std::map<std::int64_t, std::vector<std::byte>> pages_;
};

/// A name goes on leading to what it once did, for as long as that is in the same folder.
class NameCache {
 public:
  explicit NameCache(StoragePointer storage) : storage_(std::move(storage)) {}

  /// The true path of what this machine finds at `path`.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the path
  std::string look_up(std::string const& path) {
    if (path == parent_path(path) || file_name(path).empty()) return path;
    std::string const folder = look_up(parent_path(path));
    std::string place = join_path(folder, file_name(path));
    std::scoped_lock const guard(mutex_);
    std::uint64_t& known = identities_[place];
    std::uint64_t const present = storage_->identity(place);
    if (known != 0 && known != present && storage_->kind(folder) == PathKind::directory) {
      for (DirectoryEntry const& entry : storage_->list(folder)) {
        std::string other = join_path(folder, entry.name);
        if (storage_->identity(other) == known) return other;
      }
    }
    known = present;
    return place;
  }

  /// The same for a name that this machine changes, which is the server's work.
  std::string look_up_to_change(std::string const& path) {
    std::string place = join_path(look_up(parent_path(path)), file_name(path));
    std::scoped_lock const guard(mutex_);
    identities_.erase(place);
    return place;
  }

 private:
  StoragePointer storage_;
  std::mutex mutex_;
  std::map<std::string, std::uint64_t> identities_;
};

}  // namespace latkit::detail
