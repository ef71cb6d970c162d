// A storage policy that keeps its files in the memory of one process.
#pragma once

#include <algorithm>
#include <latkit/core/error.hpp>
#include <latkit/core/storage.hpp>
#include <latkit/io/storage/detail/path.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>

namespace latkit::io {

/// A file of a MemoryStorage. Its members are local, and throw nothing.
class MemoryFile {
 public:
  /// The size in bytes.
  std::int64_t size() const {
    std::shared_lock const guard(data_->mutex);
    return std::ssize(data_->bytes);
  }

  /// Reads into `bytes` from `offset`. Returns how many it read, which are fewer only at the end.
  std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
    std::shared_lock const guard(data_->mutex);
    if (offset >= std::ssize(data_->bytes)) return 0;
    std::size_t const count = std::min<std::size_t>(bytes.size(), data_->bytes.size() - offset);
    std::copy_n(data_->bytes.begin() + offset, count, bytes.begin());
    return count;
  }

  /// Writes all `bytes` at `offset`, and returns their number.
  std::size_t write_at(std::int64_t offset, std::span<std::byte const> bytes) const {
    std::unique_lock const guard(data_->mutex);
    data_->bytes.resize(std::max<std::size_t>(data_->bytes.size(), offset + bytes.size()));
    std::copy(bytes.begin(), bytes.end(), data_->bytes.begin() + offset);
    return bytes.size();
  }

  /// Sets the size to `bytes`.
  void truncate(std::int64_t bytes) const {
    std::unique_lock const guard(data_->mutex);
    data_->bytes.resize(bytes);
  }

  /// Does nothing.
  void sync() const {}
  /// Does nothing.
  void close() const {}

 private:
  struct Data {
    std::shared_mutex mutex;
    std::vector<std::byte> bytes;
  };
  std::shared_ptr<Data> data_ = detail::share_new<Data>();
};

/// A storage policy that keeps its files in memory. Copies share their files. Other processes do
/// not see them, so a set is saved to it by one rank; several ranks can load from it if each has a
/// copy. Its members are local, and throw an Error that names the path.
class MemoryStorage {
 public:
  /// Threads may use the policy at once.
  static bool concurrent() { return true; }

  /// `path` without "." parts and doubled slashes. There is one root: "a" and "/a" are the same.
  static std::string canonical(std::string const& path) {
    std::string result;
    for (std::size_t start = 0; start < path.size();) {
      std::size_t const end = std::min(path.find('/', start), path.size());
      std::string const part = path.substr(start, end - start);
      if (!part.empty() && part != ".") result += "/" + part;
      start = end + 1;
    }
    return result.empty() ? "/" : result;
  }

  /// Opens `path` for reading.
  MemoryFile open(std::string const& path) const {
    return open_for_writing(path, WriteMode::existing);
  }

  /// Opens `path` for reading and writing; `mode` says whether as a new file.
  MemoryFile open_for_writing(std::string const& path, WriteMode mode) const {
    std::scoped_lock const guard(tree_->mutex);
    if (mode == WriteMode::create && kind(path) != PathKind::directory) {
      require(detail::parent_path(path), PathKind::directory);
      tree_->nodes[canonical(path)] = {PathKind::file, {}, ++tree_->last_identity};
    }
    require(path, PathKind::file);
    return tree_->nodes[canonical(path)].file;
  }

  /// What `path` leads to.
  PathKind kind(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    auto const found = tree_->nodes.find(canonical(path));
    return found == tree_->nodes.end() ? PathKind::missing : found->second.kind;
  }

  /// A number that stays with the file or folder at `path` when it is renamed; 0 if nothing is
  /// there.
  std::uint64_t identity(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    auto const found = tree_->nodes.find(canonical(path));
    return found == tree_->nodes.end() ? 0 : found->second.identity;
  }

  /// The entries of the folder `path`.
  std::vector<DirectoryEntry> list(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    require(path, PathKind::directory);
    std::string const prefix = detail::join_path(canonical(path), "");
    std::vector<DirectoryEntry> entries;
    for (auto node = tree_->nodes.upper_bound(prefix);
         node != tree_->nodes.end() && node->first.starts_with(prefix); ++node) {
      std::string const name = node->first.substr(prefix.size());
      if (name.find('/') == std::string::npos) entries.push_back({name, node->second.kind, false});
    }
    return entries;
  }

  /// Makes the folder `path` in one that exists. It is no error if it exists already.
  void make_directory(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    require(detail::parent_path(path), PathKind::directory);
    tree_->nodes.try_emplace(canonical(path),
                             Node{PathKind::directory, {}, ++tree_->last_identity});
    require(path, PathKind::directory);
  }

  /// Only checks that `path` is a folder.
  void sync_directory(std::string const& path) const { require(path, PathKind::directory); }

  /// Renames `from` as `to`, replacing a file or an empty folder there.
  void rename(std::string const& from, std::string const& to) const {
    std::scoped_lock const guard(tree_->mutex);
    std::string const old_name = canonical(from);
    std::string const new_name = canonical(to);
    if (kind(from) == PathKind::missing || new_name.starts_with(detail::join_path(old_name, ""))) {
      detail::fail(ErrorKind::io, from, "cannot rename to ", to);
    }
    if (old_name == new_name) return;
    require(detail::parent_path(to), PathKind::directory);
    if (kind(to) != PathKind::missing) {
      require(to, kind(from));
      remove(to);
    }
    std::map<std::string, Node> moved;
    std::erase_if(tree_->nodes, [&](auto const& node) {
      if (node.first != old_name && !node.first.starts_with(old_name + "/")) return false;
      moved[new_name + node.first.substr(old_name.size())] = node.second;
      return true;
    });
    tree_->nodes.merge(moved);
  }

  /// Removes the file or empty folder at `path`.
  void remove(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    if (kind(path) != PathKind::file && (!list(path).empty() || canonical(path) == "/")) {
      detail::fail(ErrorKind::io, path, "cannot remove: the folder is not empty");
    }
    tree_->nodes.erase(canonical(path));
  }

  /// Takes the lock called `path`, for as long as the result lives. Throws if another holds it.
  std::shared_ptr<void const> lock(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    auto& holder = tree_->locks[canonical(path)];
    if (!holder.expired()) detail::fail(ErrorKind::io, path, "another writer holds the lock");
    auto const token = detail::share_new<char>();
    holder = token;
    return token;
  }

 private:
  struct Node {
    PathKind kind = PathKind::missing;
    MemoryFile file;
    std::uint64_t identity = 0;
  };

  struct Tree {
    std::recursive_mutex mutex;
    std::map<std::string, Node> nodes{{"/", {PathKind::directory, {}, 1}}};
    std::uint64_t last_identity = 1;
    std::map<std::string, std::weak_ptr<void const>> locks;
  };

  void require(std::string const& path, PathKind wanted) const {
    if (kind(path) != wanted) {
      detail::fail(ErrorKind::io, path, "no such ", wanted == PathKind::file ? "file" : "folder");
    }
  }

  std::shared_ptr<Tree> tree_ = detail::share_new<Tree>();
};

}  // namespace latkit::io
