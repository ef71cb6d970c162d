// A storage policy behind virtual calls, so that the readers and writers compile once, not once for
// each policy. It also continues short reads and writes, and splits long ones.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <latkit/core/communicator.hpp>
#include <latkit/core/error.hpp>
#include <latkit/core/storage.hpp>
#include <latkit/io/storage/detail/path.hpp>
#include <memory>
#include <thread>

namespace latkit::detail {

/// Runs a policy's operation, and turns whatever it throws into an Error with a path.
template <class Operation>
decltype(auto) naming_path(std::string const& path, Operation const& operation) {
  try {
    return operation();
  } catch (...) {
    throw current_error().naming(path);
  }
}

/// The same, repeated for half a minute while the policy asks for that.
template <class Operation>
decltype(auto) patiently(std::string const& path, Operation const& operation) {
  constexpr int longest_pause = 16384;
  for (int milliseconds = 0;; milliseconds = std::max(1, 2 * milliseconds)) {
    try {
      return operation();
    } catch (TryAgain const& error) {
      if (milliseconds > longest_pause) throw error.naming(path);
    } catch (...) {
      throw current_error().naming(path);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
  }
}

class AnyFile {
 public:
  using WriteObserver = std::function<void(std::int64_t offset, std::span<std::byte const>)>;

  explicit AnyFile(std::string path) : path_(std::move(path)) {}
  AnyFile(AnyFile const&) = delete;
  AnyFile& operator=(AnyFile const&) = delete;
  virtual ~AnyFile() = default;

  std::string const& path() const { return path_; }

  void observe_writes(WriteObserver observer) { observer_ = std::move(observer); }

  virtual std::int64_t size() = 0;
  virtual void prefetch(std::int64_t offset, std::int64_t bytes) = 0;
  virtual void truncate(std::int64_t bytes) = 0;
  virtual void reserve(std::int64_t bytes) = 0;
  virtual void reserve_at(std::int64_t offset, std::int64_t bytes) = 0;
  virtual void sync() = 0;
  virtual void close() = 0;

  void read(std::int64_t offset, std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      auto const count = read_some(offset, bytes.first(std::min(bytes.size(), max_transfer_bytes)));
      if (count == 0) fail(ErrorKind::corrupt, path_, "is truncated: it ends before byte ", offset);
      offset += static_cast<std::int64_t>(count);
      bytes = bytes.subspan(count);
    }
  }

  void write(std::int64_t offset, std::span<std::byte const> bytes) {
    if (observer_ && !bytes.empty()) observer_(offset, bytes);
    while (!bytes.empty()) {
      auto const count =
          write_some(offset, bytes.first(std::min(bytes.size(), max_transfer_bytes)));
      if (count == 0) fail(ErrorKind::io, path_, "cannot write at byte ", offset, "; disk full?");
      offset += static_cast<std::int64_t>(count);
      bytes = bytes.subspan(count);
    }
  }

  /// At most `most` bytes from `offset` on.
  std::string read_text(std::int64_t offset, std::int64_t most) {
    std::string text(std::clamp<std::int64_t>(size() - offset, 0, most), '\0');
    read(offset, {reinterpret_cast<std::byte*>(text.data()), text.size()});
    return text;
  }

  void write_text(std::int64_t offset, std::string_view text) {
    write(offset, {reinterpret_cast<std::byte const*>(text.data()), text.size()});
  }

  /// Writes a small file from its start, and closes it.
  void fill(std::string_view contents, bool durably) {
    write_text(0, contents);
    if (durably) sync();
    close();
  }

 private:
  virtual std::size_t read_some(std::int64_t offset, std::span<std::byte> bytes) = 0;
  virtual std::size_t write_some(std::int64_t offset, std::span<std::byte const> bytes) = 0;

  std::string path_;
  WriteObserver observer_;
};

template <ReadableFile File>
class FileModel final : public AnyFile {
 public:
  FileModel(std::string path, File file) : AnyFile(std::move(path)), file_(std::move(file)) {}

  std::int64_t size() override {
    return naming_path(path(), [&] { return static_cast<std::int64_t>(file_.size()); });
  }
  void prefetch([[maybe_unused]] std::int64_t offset,
                [[maybe_unused]] std::int64_t bytes) override {
    if constexpr (requires { file_.prefetch(offset, bytes); }) file_.prefetch(offset, bytes);
  }
  void truncate([[maybe_unused]] std::int64_t bytes) override {
    if constexpr (WritableFile<File>) naming_path(path(), [&] { file_.truncate(bytes); });
  }
  void reserve([[maybe_unused]] std::int64_t bytes) override {
    if constexpr (requires { file_.reserve(bytes); })
      naming_path(path(), [&] { file_.reserve(bytes); });
  }
  void reserve_at([[maybe_unused]] std::int64_t offset,
                  [[maybe_unused]] std::int64_t bytes) override {
    if constexpr (requires { file_.reserve_at(offset, bytes); }) {
      naming_path(path(), [&] { file_.reserve_at(offset, bytes); });
    }
  }
  void sync() override {
    if constexpr (WritableFile<File>) naming_path(path(), [&] { file_.sync(); });
  }
  void close() override {
    if constexpr (WritableFile<File>) naming_path(path(), [&] { file_.close(); });
  }

 private:
  std::size_t read_some(std::int64_t offset, std::span<std::byte> bytes) override {
    return patiently(path(), [&] { return std::size_t(file_.read_at(offset, bytes)); });
  }
  std::size_t write_some([[maybe_unused]] std::int64_t offset,
                         [[maybe_unused]] std::span<std::byte const> bytes) override {
    if constexpr (WritableFile<File>) {
      return patiently(path(), [&] { return std::size_t(file_.write_at(offset, bytes)); });
    } else {
      fail(ErrorKind::io, path(), "the file is read-only");
    }
  }

  File file_;
};

struct AnyLock {
  std::shared_ptr<void> held;
  /// False where the file system has no locks that reach other machines.
  bool is_effective = true;
};

/// A policy of latkit's own that makes its AnyLock itself. A subclass does not count, since it may
/// have a `lock` of its own.
template <class S>
concept HasErasedLock =
    std::same_as<decltype(&S::erased_lock), AnyLock (S::*)(std::string const&) const>;

/// The writing operations throw for a policy that can only read.
class AnyStorage {
 public:
  AnyStorage() = default;
  AnyStorage(AnyStorage const&) = delete;
  AnyStorage& operator=(AnyStorage const&) = delete;
  virtual ~AnyStorage() = default;

  virtual bool concurrent() const = 0;
  virtual bool uses_mpi() const = 0;
  virtual std::string canonical(std::string const& path) const = 0;
  /// 0 if nothing is there, or the policy cannot tell.
  virtual std::uint64_t identity(std::string const& path) const = 0;
  virtual PathStatus status(std::string const& path) const = 0;
  virtual std::unique_ptr<AnyFile> open(std::string const& path) const = 0;
  virtual PathKind kind(std::string const& path) const = 0;
  /// Sorted by name.
  virtual std::vector<DirectoryEntry> list(std::string const& path) const = 0;

  virtual std::unique_ptr<AnyFile> open_for_writing(std::string const& path,
                                                    WriteMode /*mode*/) const {
    refuse(path);
  }
  virtual void make_directory(std::string const& path) const { refuse(path); }
  virtual void sync_directory(std::string const& path) const { refuse(path); }
  virtual void rename(std::string const& from, std::string const& /*to*/) const { refuse(from); }
  virtual bool exchange(std::string const& a, std::string const& /*b*/) const { refuse(a); }
  virtual void remove(std::string const& path) const { refuse(path); }
  virtual AnyLock lock(std::string const& path) const { refuse(path); }
  /// False if some could not be copied.
  virtual bool copy_attributes(std::string const& from, std::string const& /*to*/) const {
    refuse(from);
  }

  bool exists(std::string const& path) const { return kind(path) != PathKind::missing; }

  /// A whole small file. One above `max_bytes` is refused unread.
  std::string read_file(std::string const& path, std::int64_t max_bytes) const {
    auto const file = open(path);
    std::int64_t const bytes = file->size();
    if (bytes > max_bytes) {
      fail(ErrorKind::format, path, "has ", bytes, " bytes, more than the limit of ", max_bytes);
    }
    std::string contents(bytes, '\0');
    file->read(0, std::as_writable_bytes(std::span(contents)));
    return contents;
  }

  void write_file(std::string const& path, std::string_view contents, bool sync) const {
    open_for_writing(path, WriteMode::create)->fill(contents, sync);
  }

  /// Creates `path` and the folders above it that are missing.
  void make_directories(std::string const& path, bool sync) const {
    std::vector<std::string> missing;
    for (std::string at = path; at != parent_path(at) && !exists(at); at = parent_path(at)) {
      missing.push_back(at);
    }
    for (; !missing.empty(); missing.pop_back()) {
      make_directory(missing.back());
      if (sync) sync_directory(parent_path(missing.back()));
    }
  }

 private:
  [[noreturn]] static void refuse(std::string const& path) {
    fail(ErrorKind::io, path, "the storage is read-only");
  }
};

template <ReadableStorage S>
class ReadingModel : public AnyStorage {
 public:
  explicit ReadingModel(S storage) : storage_(std::move(storage)) {}

  bool concurrent() const override {
    if constexpr (requires { storage_.concurrent(); }) return storage_.concurrent();
    return false;
  }
  bool uses_mpi() const override {
    if constexpr (requires { storage_.uses_mpi(); }) return storage_.uses_mpi();
    return false;
  }
  std::string canonical(std::string const& path) const override {
    if constexpr (requires { storage_.canonical(path); }) {
      return without_trailing_slashes(storage_.canonical(path));
    }
    return without_trailing_slashes(path);
  }
  std::uint64_t identity([[maybe_unused]] std::string const& path) const override {
    if constexpr (requires {
                    { storage_.identity(path) } -> std::same_as<std::uint64_t>;
                  }) {
      return naming_path(path, [&] { return storage_.identity(path); });
    } else {
      return 0;
    }
  }
  PathStatus status([[maybe_unused]] std::string const& path) const override {
    if constexpr (requires {
                    { storage_.status(path) } -> std::same_as<PathStatus>;
                  }) {
      return naming_path(path, [&] { return storage_.status(path); });
    } else {
      return {};
    }
  }
  std::unique_ptr<AnyFile> open(std::string const& path) const override {
    return erase(path, patiently(path, [&] { return storage_.open(path); }));
  }
  PathKind kind(std::string const& path) const override {
    return patiently(path, [&] { return storage_.kind(path); });
  }
  std::vector<DirectoryEntry> list(std::string const& path) const override {
    auto entries = patiently(path, [&] { return storage_.list(path); });
    std::sort(entries.begin(), entries.end(),
              [](DirectoryEntry const& a, DirectoryEntry const& b) { return a.name < b.name; });
    return entries;
  }

 protected:
  S& policy() const { return storage_; }

  template <ReadableFile File>
  static std::unique_ptr<AnyFile> erase(std::string const& path, File file) {
    return std::make_unique<FileModel<File>>(path, std::move(file));
  }

 private:
  mutable S storage_;
};

template <Storage S>
class WritingModel final : public ReadingModel<S> {
 public:
  using ReadingModel<S>::ReadingModel;

  std::unique_ptr<AnyFile> open_for_writing(std::string const& path,
                                            WriteMode mode) const override {
    auto file = patiently(path, [&] { return this->policy().open_for_writing(path, mode); });
    if constexpr (requires {
                    { file.share() } -> std::same_as<void>;
                  })
      naming_path(path, [&] { file.share(); });
    return this->erase(path, std::move(file));
  }
  void make_directory(std::string const& path) const override {
    naming_path(path, [&] { this->policy().make_directory(path); });
  }
  void sync_directory(std::string const& path) const override {
    naming_path(path, [&] { this->policy().sync_directory(path); });
  }
  void rename(std::string const& from, std::string const& to) const override {
    naming_path(from, [&] { this->policy().rename(from, to); });
  }
  bool exchange([[maybe_unused]] std::string const& a,
                [[maybe_unused]] std::string const& b) const override {
    if constexpr (requires(S policy) { policy.exchange(a, b); }) {
      return naming_path(a, [&] { return this->policy().exchange(a, b); });
    } else {
      return false;
    }
  }
  void remove(std::string const& path) const override {
    naming_path(path, [&] { this->policy().remove(path); });
  }
  AnyLock lock(std::string const& path) const override {
    if constexpr (HasErasedLock<S>) {
      return naming_path(path, [&] { return this->policy().erased_lock(path); });
    } else {
      auto held = naming_path(path, [&] { return this->policy().lock(path); });
      AnyLock result;
      if constexpr (requires { held.is_effective(); }) result.is_effective = held.is_effective();
      result.held = share_new<decltype(held)>(std::move(held));
      return result;
    }
  }
  bool copy_attributes([[maybe_unused]] std::string const& from,
                       [[maybe_unused]] std::string const& to) const override {
    if constexpr (requires(S policy) {
                    { policy.copy_attributes(from, to) } -> std::same_as<bool>;
                  }) {
      return naming_path(from, [&] { return this->policy().copy_attributes(from, to); });
    } else {
      return true;
    }
  }
};

using StoragePointer = std::shared_ptr<AnyStorage const>;

template <ReadableStorage S>
StoragePointer erase_storage(S storage) {
  if constexpr (Storage<S>) {
    return share_new<WritingModel<S>>(std::move(storage));
  } else {
    return share_new<ReadingModel<S>>(std::move(storage));
  }
}

}  // namespace latkit::detail
