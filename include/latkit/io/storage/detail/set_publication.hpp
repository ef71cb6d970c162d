// Publishing a set, so that a stop at any point leaves the old one or the whole new one.
#pragma once

#include <latkit/io/storage/detail/publication.hpp>
#include <latkit/io/storage/detail/set_folder.hpp>

namespace latkit::detail {

/// Dropping it before `commit` removes the draft.
class SetPublication final : public Publication {
 public:
  /// What a folder that holds no set may hold.
  enum class Beside { nothing, anything };

  /// Clears up after an earlier stop, and creates the empty draft.
  SetPublication(StoragePointer const& files, OutputRequest const& wanted, SetFormat const& format,
                 Beside beside = Beside::nothing)
      : Publication(files, wanted), format_(format), set_(storage(), target(), format) {
    if (storage().kind(target()) == PathKind::file) refuse_other_contents();
    bool const is_fixed = storage().status(target()).is_fixed;
    take_lock(is_fixed ? set_.inside() : set_.beside());
    finish_earlier();
    if (!is_fixed) clear_up([this] { remove_leftovers(set_.beside()); });
    existed_ = storage().exists(target());
    old_identity_ = storage().identity(target());
    if (existed_) clear_up([this] { remove_leftovers(set_.inside()); });
    fills_ = existed_ && !format.holds_set(storage(), target());
    if (fills_ && beside == Beside::nothing && !is_empty()) refuse_other_contents();
    if (fills_) require_unprotected(target());
    if (replaces_set()) require_replaceable_set();
    draft_ = names().name("new", token_.text());
    storage().make_directory(draft_);
    // Now, so that the new files inherit the group, the ACLs and the striping.
    if (replaces_set() && !storage().copy_attributes(target(), draft_)) note_lost_attributes();
  }

  ~SetPublication() {
    if (keeps_draft_) return;
    error_of([this] { set_.discard(names(), draft_, false); });
  }

  /// Where the caller writes, and syncs, the new contents.
  std::string const& draft() const { return draft_; }
  bool replaces_set() const { return existed_ && !fills_; }

  /// The old set is replaced only while it has the file `name`. `holder` lives until then.
  void depend_on(std::string name, std::shared_ptr<void> holder) {
    needed_name_ = std::move(name);
    holder_ = std::move(holder);
  }

  void commit() {
    if (replaces_set()) copy_entry_attributes("");
    sync_folder(draft_);
    if (fills_) return fill();
    std::string displaced;
    if (replaces_set() && storage().exists(target())) {
      displaced = swap();
    } else {
      // A rename replaces an empty folder, and fails on any other.
      if (storage().exists(target()) && !is_empty()) give_way();
      storage().rename(draft_, target());
    }
    keeps_draft_ = true;
    holder_.reset();
    // The old set must stay until the new one is on disk.
    sync_folder(parent_path(target()));
    if (!displaced.empty()) clear_up([&] { set_.discard(names(), displaced, false); });
    if (!existed_) error_of([this] { return_users_files(); });
  }

 private:
  SiblingNames names() const { return fills_ ? set_.inside() : set_.beside(); }

  [[noreturn]] void refuse_other_contents() const {
    refuse("exists and is not ", format_.description, ", so it is not replaced");
  }

  bool is_empty() const {
    return std::ranges::all_of(storage().list(target()), SetFolder::is_writers);
  }

  void finish_earlier() {
    auto const earlier = set_.unfinished();
    if (!earlier || is_input_or_its_pair(*earlier)) return;
    if (owner_of(earlier->token) == Owner::running) give_way();
    set_.finish(*earlier, request().sync);
  }

  bool is_input_or_its_pair(Sibling const& sibling) const {
    return holds_input(sibling.path) || holds_input(set_.beside().name("old", sibling.token));
  }

  void remove_leftovers(SiblingNames const& around) {
    for (Sibling const& sibling : set_.drafts(around)) {
      if (set_.is_paired(sibling)) {
        add_notice(sibling.path + ": is a whole set from a save that stopped, and is kept");
      } else if (is_litter(sibling)) {
        clear_up([&] { set_.discard(around, sibling.path, request().sync); });
      }
    }
  }

  /// They had to stay in their leftover while there was no set.
  void return_users_files() const {
    for (Sibling const& sibling : set_.drafts(names())) {
      if (sibling.role != "gone" || holds_input(sibling.path)) continue;
      if (sibling.is_leftover(lock())) set_.discard(names(), sibling.path, false);
    }
  }

  void require_replaceable_set() const {
    require_replaceable();
    require_unprotected_entries("");
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the format's own folders
  void require_unprotected_entries(std::string const& prefix) const {
    for (DirectoryEntry const& entry : storage().list(join_path(target(), prefix))) {
      if (entry.is_link || !format_.is_own(storage(), target(), prefix, entry)) continue;
      require_unprotected(join_path(target(), prefix + entry.name));
      if (entry.kind == PathKind::directory) require_unprotected_entries(prefix + entry.name + "/");
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the format's own folders
  void copy_entry_attributes(std::string const& prefix) const {
    for (DirectoryEntry const& entry : storage().list(join_path(draft_, prefix))) {
      std::string const relative = prefix + entry.name;
      std::string const old = join_path(target(), relative);
      if (entry.kind == PathKind::directory) copy_entry_attributes(relative + "/");
      if (storage().identity(old) == 0 || storage().status(old).is_link) continue;
      storage().copy_attributes(old, join_path(draft_, relative));
    }
  }

  bool is_the_old_set(std::string const& folder) const {
    return storage().identity(folder) == old_identity_ &&
           (needed_name_.empty() || storage().exists(join_path(folder, needed_name_)));
  }

  /// Returns where the old set is now. Without locks, another job may change the target even after
  /// the first look, so what has been displaced is looked at again.
  std::string swap() {
    if (!is_the_old_set(target())) give_way();
    if (!storage().exchange(draft_, target())) return rename_twice();
    keeps_draft_ = true;
    if (is_the_old_set(draft_)) return draft_;
    keeps_draft_ = !storage().exchange(draft_, target());
    give_way();
  }

  std::string rename_twice() {
    std::string old = names().name("old", token_.text());
    sync_folder(parent_path(target()));
    storage().rename(target(), old);
    keeps_draft_ = true;
    try {
      if (!is_the_old_set(old)) give_way();
      storage().rename(draft_, target());
    } catch (Error const&) {
      storage().rename(old, target());
      keeps_draft_ = false;
      throw;
    }
    return old;
  }

  /// Even without locks, at most one job gets to move its files: each shows that it is ready, and
  /// then looks for the others.
  void fill() {
    std::string const ready = names().name("ready", token_.text());
    storage().rename(draft_, ready);
    draft_ = ready;
    for (Sibling const& sibling : set_.drafts(names())) {
      if (sibling.role == "ready" && sibling.path != ready) give_way();
    }
    if (storage().exists(join_path(target(), format_.last_name)) ||
        format_.holds_set(storage(), target())) {
      give_way();
    }
    keeps_draft_ = true;
    sync_folder(target());
    set_.move_out(ready, request().sync);
  }

  SetFormat const& format_;
  SetFolder set_;
  Token token_;
  std::string draft_;
  bool existed_ = false;
  /// The folder stays, and the set is moved into it.
  bool fills_ = false;
  std::uint64_t old_identity_ = 0;
  std::string needed_name_;
  std::shared_ptr<void> holder_;
  bool keeps_draft_ = false;
};

}  // namespace latkit::detail
