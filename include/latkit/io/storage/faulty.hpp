// A storage policy that injects faults into another one, for tests.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <latkit/core/error.hpp>
#include <latkit/core/storage.hpp>
#include <latkit/io/storage/detail/cluster_mimics.hpp>
#include <latkit/io/storage/memory.hpp>
#include <latkit/io/storage/posix.hpp>
#include <memory>
#include <mutex>

namespace latkit::io {

/// The calls that a FaultyStorage sees.
enum class StorageOperation {
  open,
  size,
  read,
  write,
  truncate,
  sync,
  close,
  kind,
  list,
  make_directory,
  sync_directory,
  rename,
  exchange,
  remove,
  lock
};

/// What a FaultyStorage's rule is asked about.
struct StorageCall {
  /// Counted from 0 over all operations of the policy and its copies.
  std::int64_t number = 0;
  StorageOperation operation = StorageOperation::open;
  std::string path;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

/// What a FaultyStorage does to a call.
enum class Fault {
  none,
  error,      ///< the call fails and does nothing
  disk_full,  ///< the same, with the message of a full disk
  partial,    ///< a read or write moves only half of its bytes; an exchange is not supported
  bit_flip,   ///< a read returns one wrong bit
  crash       ///< a write moves half of its bytes; this and every later call fail
};

/// How a FaultyStorage mimics a cluster's file system. It and its copies stand for one machine.
enum class ClusterMode {
  none,
  local_locks,      ///< a lock keeps out only this machine, and does not say so
  no_locks,         ///< a lock keeps out nobody, and says so
  page_write_back,  ///< unless a file is shared, a partly written page is later written whole
  stale_names,      ///< a name still leads to what another machine has renamed
  try_again         ///< every other open, read, write, look-up and listing throws TryAgain
};

/// Passes calls on to `Inner`, with the faults that a rule picks. Its members are local, and throw
/// an Error that names the path.
template <Storage Inner = PosixStorage>
class FaultyStorage {
  struct Script;

 public:
  /// Asked before each call, one at a time.
  using Rule = std::function<Fault(StorageCall const&)>;

  explicit FaultyStorage(Rule rule = {}, Inner inner = {}) : inner_(std::move(inner)) {
    script_->rule = std::move(rule);
  }

  /// Injects `fault` into call `number` alone.
  static FaultyStorage at_call(std::int64_t number, Fault fault, Inner inner = {}) {
    return FaultyStorage(
        [=](StorageCall const& call) { return call.number == number ? fault : Fault::none; },
        std::move(inner));
  }

  /// A new machine of a cluster.
  static FaultyStorage on_cluster(ClusterMode mode, Rule rule = {}, Inner inner = {}) {
    FaultyStorage storage(std::move(rule), inner);
    storage.script_->mode = mode;
    if (mode == ClusterMode::stale_names)
      storage.script_->names.emplace(detail::erase_storage(inner));
    return storage;
  }

  std::int64_t calls() const {
    std::scoped_lock const guard(script_->mutex);
    return script_->calls;
  }

  template <ReadableFile InnerFile>
  class File {
   public:
    File(InnerFile file, std::string path, std::shared_ptr<Script> script)
        : file_(std::move(file)), path_(std::move(path)), script_(std::move(script)) {}

    std::int64_t size() {
      script_->enter(StorageOperation::size, path_);
      pages_.write_back(file_);
      return file_.size();
    }

    std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) {
      Fault const fault = script_->enter(StorageOperation::read, path_, offset, std::ssize(bytes));
      pages_.write_back(file_);
      std::size_t const count =
          file_.read_at(offset, fault == Fault::partial ? half(bytes) : bytes);
      if (fault == Fault::bit_flip && count > 0) bytes[count / 2] ^= std::byte{1};
      return count;
    }

    std::size_t write_at(std::int64_t offset, std::span<std::byte const> bytes) {
      Fault const fault = script_->enter(StorageOperation::write, path_, offset, std::ssize(bytes));
      bool const cut = fault == Fault::partial || fault == Fault::crash;
      if (cut) bytes = half(bytes);
      bool const caches = script_->mode == ClusterMode::page_write_back && !is_shared_;
      std::size_t const count =
          caches ? pages_.write(file_, offset, bytes) : file_.write_at(offset, bytes);
      if (fault == Fault::crash) detail::fail(ErrorKind::io, path_, "injected crash");
      return count;
    }

    void share() {
      pages_.write_back(file_);
      is_shared_ = true;
      if constexpr (requires { file_.share(); }) file_.share();
    }

    void truncate(std::int64_t bytes) {
      script_->enter(StorageOperation::truncate, path_, bytes);
      pages_.write_back(file_);
      file_.truncate(bytes);
    }

    void sync() {
      script_->enter(StorageOperation::sync, path_);
      pages_.write_back(file_);
      file_.sync();
    }

    void close() {
      script_->enter(StorageOperation::close, path_);
      pages_.write_back(file_);
      file_.close();
    }

   private:
    template <class Byte>
    static std::span<Byte> half(std::span<Byte> bytes) {
      return bytes.first((bytes.size() + 1) / 2);
    }

    InnerFile file_;
    std::string path_;
    std::shared_ptr<Script> script_;
    detail::PageCache pages_;
    bool is_shared_ = false;
  };

  struct Lock {
    detail::AnyLock inner;

    bool is_effective() const { return inner.is_effective; }
  };

  bool concurrent() const {
    if constexpr (requires { inner_.concurrent(); }) return inner_.concurrent();
    return false;
  }

  bool uses_mpi() const {
    if constexpr (requires { inner_.uses_mpi(); }) return inner_.uses_mpi();
    return false;
  }

  std::string canonical(std::string const& path) const {
    if constexpr (requires { inner_.canonical(path); }) return inner_.canonical(path);
    return path;
  }

  // The rule is not asked about these three.
  std::uint64_t identity(std::string const& path) const { return erased_->identity(found(path)); }
  PathStatus status(std::string const& path) const { return erased_->status(found(path)); }
  bool copy_attributes(std::string const& from, std::string const& to) const {
    return erased_->copy_attributes(found(from), found(to));
  }

  auto open(std::string const& path) const {
    script_->enter(StorageOperation::open, path);
    return File<decltype(inner_.open(path))>(inner_.open(found(path)), path, script_);
  }

  auto open_for_writing(std::string const& path, WriteMode mode) const {
    script_->enter(StorageOperation::open, path);
    return File<decltype(inner_.open_for_writing(path, mode))>(
        inner_.open_for_writing(found(path), mode), path, script_);
  }

  PathKind kind(std::string const& path) const {
    script_->enter(StorageOperation::kind, path);
    return inner_.kind(found(path));
  }

  std::vector<DirectoryEntry> list(std::string const& path) const {
    script_->enter(StorageOperation::list, path);
    return inner_.list(found(path));
  }

  void make_directory(std::string const& path) const {
    script_->enter(StorageOperation::make_directory, path);
    inner_.make_directory(changed(path));
  }

  void sync_directory(std::string const& path) const {
    script_->enter(StorageOperation::sync_directory, path);
    inner_.sync_directory(found(path));
  }

  void rename(std::string const& from, std::string const& to) const {
    script_->enter(StorageOperation::rename, from);
    inner_.rename(changed(from), changed(to));
  }

  bool exchange(std::string const& a, std::string const& b) const {
    if (script_->enter(StorageOperation::exchange, a) == Fault::partial) return false;
    // Network file systems have no exchange.
    return script_->mode == ClusterMode::none && erased_->exchange(a, b);
  }

  void remove(std::string const& path) const {
    script_->enter(StorageOperation::remove, path);
    inner_.remove(changed(path));
  }

  Lock lock(std::string const& path) const {
    script_->enter(StorageOperation::lock, path);
    if (script_->mode == ClusterMode::no_locks) return {{nullptr, false}};
    if (script_->mode != ClusterMode::local_locks) return {erased_->lock(found(path))};
    return {{std::const_pointer_cast<void>(script_->local_locks.lock(path))}};
  }

 private:
  std::string found(std::string const& path) const {
    return script_->names ? script_->names->look_up(path) : path;
  }
  std::string changed(std::string const& path) const {
    return script_->names ? script_->names->look_up_to_change(path) : path;
  }

  struct Script {
    std::mutex mutex;
    Rule rule;
    std::int64_t calls = 0;
    bool crashed = false;
    ClusterMode mode = ClusterMode::none;
    MemoryStorage local_locks;
    std::optional<detail::NameCache> names;
    bool has_put_off = false;

    bool puts_off(StorageOperation operation) {
      using enum StorageOperation;
      if (mode != ClusterMode::try_again) return false;
      constexpr std::array repeatable{open, read, write, kind, list};
      if (std::ranges::find(repeatable, operation) == repeatable.end()) return false;
      has_put_off = !has_put_off;
      return has_put_off;
    }

    /// Throws the faults that do nothing, and returns the others.
    Fault enter(StorageOperation operation, std::string const& path, std::int64_t offset = 0,
                std::int64_t bytes = 0) {
      std::scoped_lock const guard(mutex);
      if (crashed) detail::fail(ErrorKind::io, path, "injected crash");
      if (puts_off(operation)) throw TryAgain(path, "Resource temporarily unavailable (injected)");
      StorageCall const call{calls++, operation, path, offset, bytes};
      Fault const fault = rule ? rule(call) : Fault::none;
      crashed = fault == Fault::crash;
      if (crashed && operation != StorageOperation::write) {
        detail::fail(ErrorKind::io, path, "injected crash");
      }
      if (fault == Fault::error) detail::fail(ErrorKind::io, path, "injected error");
      if (fault == Fault::disk_full) {
        detail::fail(ErrorKind::io, path, "No space left on device (injected)");
      }
      return fault;
    }
  };

  mutable Inner inner_;
  /// For the operations that `Inner` may lack.
  detail::StoragePointer erased_ = detail::erase_storage(inner_);
  std::shared_ptr<Script> script_ = std::make_shared<Script>();
};

}  // namespace latkit::io
