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
  open,            ///< `open` or `open_for_writing`
  size,            ///< a file's `size`
  read,            ///< a file's `read_at`
  write,           ///< a file's `write_at`
  truncate,        ///< a file's `truncate`
  sync,            ///< a file's `sync`
  close,           ///< a file's `close`
  kind,            ///< looking a path up
  list,            ///< listing a folder
  make_directory,  ///< making a folder
  sync_directory,  ///< syncing a folder
  rename,          ///< renaming a file or folder
  exchange,        ///< swapping two names
  remove,          ///< removing a file or folder
  lock             ///< taking a writer's lock
};

/// What a FaultyStorage's rule is asked about.
struct StorageCall {
  /// Counted from 0 over all operations of the policy and its copies.
  std::int64_t number = 0;
  /// Which call it is.
  StorageOperation operation = StorageOperation::open;
  /// The file or folder; of two, the first.
  std::string path;
  /// Where a read or write starts, or the new size for `truncate`.
  std::int64_t offset = 0;
  /// How many bytes a read or write asks for.
  std::int64_t bytes = 0;
};

/// What a FaultyStorage does to a call.
enum class Fault {
  none,       ///< the call is passed on
  error,      ///< the call fails and does nothing
  disk_full,  ///< the same, with the message of a full disk
  partial,    ///< a read or write moves only half of its bytes; an exchange is not supported
  bit_flip,   ///< a read returns one wrong bit
  crash       ///< a write moves half of its bytes; this and every later call fail
};

/// How a FaultyStorage mimics a cluster's file system. It and its copies stand for one machine.
enum class ClusterMode {
  none,             ///< it behaves as the inner policy does
  local_locks,      ///< a lock keeps out only this machine, and does not say so
  no_locks,         ///< a lock keeps out nobody, and says so
  page_write_back,  ///< unless a file is shared, a partly written page is later written whole
  stale_names,      ///< a name still leads to what another machine has renamed
  try_again         ///< every other open, read, write, look-up and listing throws TryAgain
};

/// A storage policy for tests, which passes calls on with the faults that a rule picks. Its members
/// are local, and throw an Error that names the path.
/// @tparam Inner the policy that holds the files
template <Storage Inner = PosixStorage>
class FaultyStorage {
  struct Script;

 public:
  /// Picks the fault for a call. It is asked before each, one at a time.
  using Rule = std::function<Fault(StorageCall const&)>;

  /// Passes calls on to `inner`, with the faults that `rule` picks; without a rule there are none.
  explicit FaultyStorage(Rule rule = {}, Inner inner = {}) : inner_(std::move(inner)) {
    script_->rule = std::move(rule);
  }

  /// Passes calls on to `inner`, and injects `fault` into call `number` alone.
  static FaultyStorage at_call(std::int64_t number, Fault fault, Inner inner = {}) {
    return FaultyStorage(
        [=](StorageCall const& call) { return call.number == number ? fault : Fault::none; },
        std::move(inner));
  }

  /// A new machine of a cluster whose file system is `inner` and behaves as `mode` says. `rule` may
  /// add faults.
  static FaultyStorage on_cluster(ClusterMode mode, Rule rule = {}, Inner inner = {}) {
    FaultyStorage storage(std::move(rule), inner);
    storage.script_->mode = mode;
    if (mode == ClusterMode::stale_names)
      storage.script_->names.emplace(detail::erase_storage(inner));
    return storage;
  }

  /// How many calls this policy, its copies and their files have numbered so far.
  std::int64_t calls() const {
    std::scoped_lock const guard(script_->mutex);
    return script_->calls;
  }

  /// An open file, whose calls pass through the rule too.
  template <ReadableFile InnerFile>
  class File {
   public:
    /// @cond
    File(InnerFile file, std::string path, std::shared_ptr<Script> script)
        : file_(std::move(file)), path_(std::move(path)), script_(std::move(script)) {}
    /// @endcond

    /// The size in bytes.
    std::int64_t size() {
      script_->enter(StorageOperation::size, path_);
      pages_.write_back(file_);
      return file_.size();
    }

    /// Reads into `bytes` from `offset`. Returns how many it read: perhaps fewer, but 0 only at the
    /// end.
    std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) {
      Fault const fault = script_->enter(StorageOperation::read, path_, offset, std::ssize(bytes));
      pages_.write_back(file_);
      std::size_t const count =
          file_.read_at(offset, fault == Fault::partial ? half(bytes) : bytes);
      if (fault == Fault::bit_flip && count > 0) bytes[count / 2] ^= std::byte{1};
      return count;
    }

    /// Writes `bytes` at `offset`. Returns how many it wrote, perhaps fewer.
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

    /// As `PosixFile::share`. The rule is not asked.
    void share() {
      pages_.write_back(file_);
      is_shared_ = true;
      if constexpr (requires { file_.share(); }) file_.share();
    }

    /// Sets the size to `bytes`.
    void truncate(std::int64_t bytes) {
      script_->enter(StorageOperation::truncate, path_, bytes);
      pages_.write_back(file_);
      file_.truncate(bytes);
    }

    /// Syncs the inner file.
    void sync() {
      script_->enter(StorageOperation::sync, path_);
      pages_.write_back(file_);
      file_.sync();
    }

    /// Closes the inner file.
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

  /// Whether threads may use it at once, as the inner policy says.
  bool concurrent() const { return erased_->concurrent(); }
  /// Whether the inner policy calls MPI.
  bool uses_mpi() const { return erased_->uses_mpi(); }

  /// The inner policy's name for `path`, or else `path` itself. The rule is not asked.
  std::string canonical(std::string const& path) const {
    if constexpr (requires { inner_.canonical(path); }) return inner_.canonical(path);
    return path;
  }

  /// As `PosixStorage::identity` of `path`. The rule is not asked.
  std::uint64_t identity(std::string const& path) const { return erased_->identity(found(path)); }
  /// As `PosixStorage::status` of `path`. The rule is not asked.
  PathStatus status(std::string const& path) const { return erased_->status(found(path)); }
  /// Gives `to` the attributes of `from`, as PosixStorage does. The rule is not asked.
  bool copy_attributes(std::string const& from, std::string const& to) const {
    return erased_->copy_attributes(found(from), found(to));
  }

  /// Opens `path` for reading.
  auto open(std::string const& path) const {
    script_->enter(StorageOperation::open, path);
    return File<decltype(inner_.open(path))>(inner_.open(found(path)), path, script_);
  }

  /// Opens `path` for reading and writing; `mode` says whether as a new file.
  auto open_for_writing(std::string const& path, WriteMode mode) const {
    script_->enter(StorageOperation::open, path);
    return File<decltype(inner_.open_for_writing(path, mode))>(
        inner_.open_for_writing(found(path), mode), path, script_);
  }

  /// What `path` leads to.
  PathKind kind(std::string const& path) const {
    script_->enter(StorageOperation::kind, path);
    return inner_.kind(found(path));
  }

  /// The entries of the folder `path`.
  std::vector<DirectoryEntry> list(std::string const& path) const {
    script_->enter(StorageOperation::list, path);
    return inner_.list(found(path));
  }

  /// Makes the folder `path` in one that exists. It is no error if it exists already.
  void make_directory(std::string const& path) const {
    script_->enter(StorageOperation::make_directory, path);
    inner_.make_directory(changed(path));
  }

  /// Syncs the folder `path`.
  void sync_directory(std::string const& path) const {
    script_->enter(StorageOperation::sync_directory, path);
    inner_.sync_directory(found(path));
  }

  /// Renames `from` as `to`, replacing a file or an empty folder there.
  void rename(std::string const& from, std::string const& to) const {
    script_->enter(StorageOperation::rename, from);
    inner_.rename(changed(from), changed(to));
  }

  /// Swaps the names `a` and `b` in one step. Returns false where that is impossible, as on a
  /// cluster.
  bool exchange(std::string const& a, std::string const& b) const {
    if (script_->enter(StorageOperation::exchange, a) == Fault::partial) return false;
    // Network file systems have no exchange.
    return script_->mode == ClusterMode::none && erased_->exchange(a, b);
  }

  /// Removes the file or empty folder at `path`.
  void remove(std::string const& path) const {
    script_->enter(StorageOperation::remove, path);
    inner_.remove(changed(path));
  }

  /// Takes the inner policy's lock called `path`. Throws if another holds it. Only the locks that
  /// latkit's writers take follow the ClusterMode.
  auto lock(std::string const& path) const {
    script_->enter(StorageOperation::lock, path);
    return inner_.lock(found(path));
  }

  /// @cond
  /// The writers' lock, since the inner policy's type of lock cannot stand for a mimic's.
  detail::AnyLock erased_lock(std::string const& path) const {
    script_->enter(StorageOperation::lock, path);
    if (script_->mode == ClusterMode::no_locks) return {nullptr, false};
    if (script_->mode != ClusterMode::local_locks) return erased_->lock(found(path));
    return {std::const_pointer_cast<void>(script_->local_locks.lock(path))};
  }
  /// @endcond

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
  std::shared_ptr<Script> script_ = detail::share_new<Script>();
};

}  // namespace latkit::io
