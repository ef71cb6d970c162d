// Publishing an output: its place is checked and locked, it is written as a draft, and it takes
// that place whole or not at all. This is the part that one process does; output.hpp adds the
// ranks.
#pragma once

#include <latkit/io/storage/detail/draft.hpp>

namespace latkit::detail {

struct OutputRequest {
  std::string path;
  bool sync = true;
  bool overwrite = true;
  /// What the output is made from. It may neither be one of these nor contain one.
  std::vector<std::string> inputs = {};
  /// It loses nothing of the first input, and so may replace that after all.
  bool is_lossless = false;
};

inline std::string no_locks_notice(std::string const& path) {
  return path + ": its file system has no locks between machines, so another job may write it too";
}

/// For two canonical paths, which a bind mount may join. Two hard links are different places:
/// replacing one leaves the other as it is.
inline bool is_same_place(AnyStorage const& storage, std::string const& a, std::string const& b) {
  if (a == b) return true;
  std::uint64_t const identity = storage.identity(a);
  if (identity == 0 || identity != storage.identity(b)) return false;
  PathStatus const status = storage.status(a);
  return status.device == storage.status(b).device && !status.has_other_names;
}

class Publication {
 public:
  Publication(Publication const&) = delete;
  Publication& operator=(Publication const&) = delete;

  /// The request's path, resolved.
  std::string const& target() const { return target_; }
  std::vector<std::string> const& notices() const { return notices_; }
  void add_notice(std::string notice) { notices_.push_back(std::move(notice)); }

 protected:
  /// Resolves the path and refuses what can be no output. It changes nothing.
  Publication(StoragePointer storage, OutputRequest request)
      : storage_(std::move(storage)), request_(std::move(request)) {
    std::string const& path = request_.path;
    if (path.empty()) fail_usage("the path of the output is empty");
    refuse_nul(path);
    target_ = storage_->canonical(path);
    if (storage_->status(path).is_special || storage_->status(target_).is_special) {
      refuse("is a device, a pipe or a socket, so it is not replaced");
    }
    if (storage_->status(target_).is_link) refuse("is a loop of symbolic links");
    if (file_name(target_).size() > SiblingNames::longest_name) {
      refuse("its name has more than ", SiblingNames::longest_name, " bytes");
    }
    for (std::string const& input : request_.inputs) {
      bool const is_link_to_file =
          storage_->status(path).is_link && storage_->kind(target_) == PathKind::file;
      if (is_link_to_file && holds(storage_->canonical(input), parent_path(target_))) {
        refuse("is a link to a file of the input ", input, ", so it is not replaced");
      }
      if (!holds(target_, input)) continue;
      if (!is_same_place(*storage_, target_, storage_->canonical(input))) {
        refuse("contains the input ", input, ", so it is not replaced");
      }
      if (!request_.is_lossless || input != request_.inputs[0]) {
        refuse("is an input, and not all of it would survive; choose another name");
      }
      // The other inputs of a set that replaces itself are its own files.
      if (storage_->kind(target_) == PathKind::directory) break;
    }
  }

  ~Publication() = default;

  AnyStorage const& storage() const { return *storage_; }
  OutputRequest const& request() const { return request_; }
  AnyLock const& lock() const { return lock_; }

  template <class... Parts>
  [[noreturn]] void refuse(Parts const&... cause) const {
    fail(ErrorKind::usage, request_.path, cause...);
  }

  [[noreturn]] void give_way() const {
    fail(ErrorKind::io, request_.path, "another writer has changed it meanwhile, so it is kept");
  }

  /// Makes the folder of `names` if need be, and takes their lock.
  void take_lock(SiblingNames const& names) {
    std::string const folder = parent_path(names.target());
    storage_->make_directories(folder, request_.sync);
    if (storage_->kind(folder) == PathKind::file) refuse(folder, " is not a folder");
    if (storage_->status(folder).is_protected) {
      fail(ErrorKind::io, request_.path, "there is no permission to write in ", folder);
    }
    lock_ = storage_->lock(names.lock_name());
    if (!lock_.is_effective) add_notice(no_locks_notice(request_.path));
  }

  /// For a target that exists.
  void require_replaceable() const {
    if (!request_.overwrite) refuse("exists, and overwriting is not allowed");
    require_unprotected(target_);
    if (storage_->status(target_).is_fixed) {
      fail(ErrorKind::io, request_.path,
           "cannot be replaced: it is a mount point, or there is no permission to rename it");
    }
  }

  void require_unprotected(std::string const& path) const {
    if (storage_->status(path).is_protected) {
      fail(ErrorKind::io, path, "is write-protected, so it is not replaced");
    }
  }

  /// Whether `path` is an input or contains one.
  bool holds_input(std::string const& path) const {
    return std::ranges::any_of(request_.inputs,
                               [&](std::string const& input) { return holds(path, input); });
  }

  /// Clearing up never stops a writer.
  void clear_up(FunctionRef<void()> work) {
    if (auto const error = error_of(work))
      add_notice(concat("a leftover remains: ", error->what()));
  }

  /// Whether to remove it. One that may be another job's is only mentioned.
  bool is_litter(Sibling const& sibling) {
    if (holds_input(sibling.path) || owner_of(sibling.token) == Owner::running) return false;
    if (sibling.is_leftover(lock_)) return true;
    add_notice(sibling.path + ": is another job's draft; remove it if that job has ended");
    return false;
  }

  void note_lost_attributes() {
    add_notice(request_.path + ": could not be given all of its old group, mode and attributes");
  }

  void sync_folder(std::string const& folder) const {
    if (request_.sync) storage_->sync_directory(folder);
  }

 private:
  bool holds(std::string const& path, std::string const& input) const {
    for (std::string at = storage_->canonical(input);; at = parent_path(at)) {
      if (is_same_place(*storage_, path, at)) return true;
      if (at == parent_path(at)) return false;
    }
  }

  StoragePointer storage_;
  OutputRequest request_;
  std::string target_;
  std::vector<std::string> notices_;
  AnyLock lock_;
};

class FilePublication final : public Publication {
 public:
  /// The draft does not exist until `create`.
  FilePublication(StoragePointer const& files, OutputRequest const& wanted)
      : Publication(files, wanted), names_(target()), draft_(storage(), target()) {
    if (wanted.path.ends_with('/') || storage().kind(target()) == PathKind::directory) {
      refuse("is a folder, not the name of a file");
    }
    bool const found_lock_file = storage().exists(names_.lock_name());
    take_lock(names_);
    if (found_lock_file || may_have_litter()) clear_up([this] { remove_leftovers(); });
    existed_ = storage().exists(target());
    old_identity_ = storage().identity(target());
    if (existed_) require_replaceable();
  }

  /// Where the caller writes, and syncs, the new contents.
  std::string const& draft() const { return draft_.path(); }

  std::unique_ptr<AnyFile> create() {
    auto file = draft_.create();
    if (draft_.lost_attributes()) note_lost_attributes();
    return file;
  }

  /// Even without locks, at most one job gets past this before it commits: each shows that it is
  /// ready, and then looks for the others.
  void exclude_rivals() {
    draft_.take_role("ready");
    for (Sibling const& sibling : names_.find(storage(), PathKind::file)) {
      if (sibling.role == "ready" && sibling.path != draft()) give_way();
    }
  }

  void require_unchanged() const {
    if (!storage().exists(target())) return;
    if (!existed_ || storage().identity(target()) != old_identity_) give_way();
  }

  void remove_old() const {
    if (storage().exists(target())) storage().remove(target());
  }

  /// For a file that gets no successor. What a link leads to may serve others.
  void remove_name() const {
    if (!storage().status(request().path).is_link) return remove_old();
    storage().remove(request().path);
  }

  void commit() {
    require_unchanged();
    draft_.commit();
    sync_folder(parent_path(target()));
  }

  /// All the steps, for a small file.
  void commit_contents(std::string_view contents) {
    create()->fill(contents, request().sync);
    commit();
  }

 private:
  /// Listing a large folder for each file would be slow, and a crash leaves its lock file.
  bool may_have_litter() const {
    return !lock().is_effective || TokenRegistry::get()->has_littered ||
           !storage().exists(names_.lock_name()) || storage().exists(names_.name("new", ""));
  }

  void remove_leftovers() {
    for (Sibling const& sibling : names_.find(storage(), PathKind::file)) {
      if (sibling.role != "old" && is_litter(sibling)) storage().remove(sibling.path);
    }
  }

  SiblingNames names_;
  Draft draft_;
  bool existed_ = false;
  std::uint64_t old_identity_ = 0;
};

}  // namespace latkit::detail
