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
  std::int64_t size() const {
    std::shared_lock const guard(data_->mutex);
    return std::ssize(data_->bytes);
  }

  std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
    std::shared_lock const guard(data_->mutex);
    if (offset >= std::ssize(data_->bytes)) return 0;
    std::size_t const count = std::min<std::size_t>(bytes.size(), data_->bytes.size() - offset);
    std::copy_n(data_->bytes.begin() + offset, count, bytes.begin());
    return count;
  }

  std::size_t write_at(std::int64_t offset, std::span<std::byte const> bytes) const {
    std::unique_lock const guard(data_->mutex);
    data_->bytes.resize(std::max<std::size_t>(data_->bytes.size(), offset + bytes.size()));
    std::copy(bytes.begin(), bytes.end(), data_->bytes.begin() + offset);
    return bytes.size();
  }

  void truncate(std::int64_t bytes) const {
    std::unique_lock const guard(data_->mutex);
    data_->bytes.resize(bytes);
  }

  void sync() const {}
  void close() const {}

 private:
  struct Data {
    std::shared_mutex mutex;
    std::vector<std::byte> bytes;
  };
  std::shared_ptr<Data> data_ = std::make_shared<Data>();
};

/// Copies share their files. Other processes do not see them, so a set is saved to it by one rank;
/// several ranks can load from it if each has a copy. Its members are local, and throw an Error
/// that names the path.
class MemoryStorage {
 public:
  static bool concurrent() { return true; }

  /// Without "." parts and doubled slashes. There is one root: "a" and "/a" are the same.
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

  MemoryFile open(std::string const& path) const {
    return open_for_writing(path, WriteMode::existing);
  }

  MemoryFile open_for_writing(std::string const& path, WriteMode mode) const {
    std::scoped_lock const guard(tree_->mutex);
    if (mode == WriteMode::create && kind(path) != PathKind::directory) {
      require(detail::parent_path(path), PathKind::directory);
      tree_->nodes[canonical(path)] = {PathKind::file, {}, ++tree_->last_identity};
    }
    require(path, PathKind::file);
    return tree_->nodes[canonical(path)].file;
  }

  PathKind kind(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    auto const found = tree_->nodes.find(canonical(path));
    return found == tree_->nodes.end() ? PathKind::missing : found->second.kind;
  }

  std::uint64_t identity(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    auto const found = tree_->nodes.find(canonical(path));
    return found == tree_->nodes.end() ? 0 : found->second.identity;
  }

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

  void make_directory(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    require(detail::parent_path(path), PathKind::directory);
    tree_->nodes.try_emplace(canonical(path),
                             Node{PathKind::directory, {}, ++tree_->last_identity});
    require(path, PathKind::directory);
  }

  void sync_directory(std::string const& path) const { require(path, PathKind::directory); }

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

  void remove(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    if (kind(path) != PathKind::file && (!list(path).empty() || canonical(path) == "/")) {
      detail::fail(ErrorKind::io, path, "cannot remove: the folder is not empty");
    }
    tree_->nodes.erase(canonical(path));
  }

  std::shared_ptr<void const> lock(std::string const& path) const {
    std::scoped_lock const guard(tree_->mutex);
    auto& holder = tree_->locks[canonical(path)];
    if (!holder.expired()) detail::fail(ErrorKind::io, path, "another writer holds the lock");
    auto const token = std::make_shared<char>();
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

  std::shared_ptr<Tree> tree_ = std::make_shared<Tree>();
};

}  // namespace latkit::io
