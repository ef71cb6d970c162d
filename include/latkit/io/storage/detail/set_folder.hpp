// A set's folder and the drafts around it: finishing a publication that stopped, and removing a
// set.
//
// A draft "new" is exchanged with the set. Where the file system has no exchange, the set becomes
// "old" and then the draft takes its name; so if the set is missing beside both, "new" is whole.
// A folder that holds no set yet is kept: the draft is made inside it, becomes "ready" once it is
// whole, and is then moved out entry by entry.
#pragma once

#include <latkit/io/storage/detail/draft.hpp>

namespace latkit::detail {

struct SetFormat {
  /// As in "is not an eigenvector set".
  char const* description;
  /// The file without which a set is unfinished.
  char const* last_name;
  /// Whether the contents show the folder to hold such a set, sound or not.
  bool (*holds_set)(AnyStorage const& storage, std::string const& folder);
  /// Whether an entry is part of the format. `prefix` is its folder within the set, such as "00/".
  bool (*is_own)(AnyStorage const& storage, std::string const& set, std::string const& prefix,
                 DirectoryEntry const& entry);
};

/// The target of the names that a writer makes inside a set's folder.
inline constexpr char const* inner_stem = "set";

/// Its members are local, and need the lock if they change anything.
class SetFolder {
 public:
  SetFolder(AnyStorage const& storage, std::string path, SetFormat const& format)
      : storage_(storage), path_(std::move(path)), format_(format) {}

  SiblingNames beside() const { return SiblingNames(path_, format_.description); }
  SiblingNames inside() const {
    return SiblingNames(join_path(path_, inner_stem), concat("inside ", format_.description),
                        false);
  }

  /// Those beside the folder, or those inside it.
  std::vector<Sibling> drafts(SiblingNames const& names) const {
    return names.find(storage_, PathKind::directory);
  }

  /// Whether it is the "new" or the "old" of a publication that is between its two renames.
  bool is_paired(Sibling const& sibling) const {
    if (sibling.role != "new" && sibling.role != "old") return false;
    return storage_.exists(beside().name(sibling.role == "new" ? "old" : "new", sibling.token));
  }

  /// A whole draft that is on its way into the place of the set.
  std::optional<Sibling> unfinished() const {
    PathKind const kind = storage_.kind(path_);
    if (kind == PathKind::file || storage_.exists(join_path(path_, format_.last_name))) return {};
    bool const is_missing = kind == PathKind::missing;
    Sibling released{beside().name("new", ""), "new", "", PathKind::directory};
    if (is_missing && storage_.kind(released.path) == PathKind::directory && is_paired(released)) {
      return released;
    }
    if (is_missing &&
        (storage_.kind(parent_path(path_)) != PathKind::directory || file_name(path_).empty())) {
      return {};
    }
    for (Sibling const& draft : drafts(is_missing ? beside() : inside())) {
      if (is_missing ? draft.role == "new" && is_paired(draft) : draft.role == "ready")
        return draft;
    }
    return {};
  }

  void finish(Sibling const& draft, bool sync) const {
    if (draft.role == "ready") return move_out(draft.path, sync);
    storage_.rename(draft.path, path_);
    if (sync) storage_.sync_directory(parent_path(path_));
  }

  /// Empties a draft inside the folder into it.
  void move_out(std::string const& draft, bool sync) const {
    merge(draft, path_, format_.last_name, sync);
    std::string const last = join_path(draft, format_.last_name);
    if (storage_.exists(last)) storage_.rename(last, join_path(path_, format_.last_name));
    if (sync) storage_.sync_directory(path_);
    storage_.remove(draft);
  }

  /// Removes a draft or an old set. What is not the format's moves to the set, or stays while there
  /// is none. It first takes a new name, so that nobody can take what remains for a whole set.
  void discard(SiblingNames const& names, std::string const& folder, bool sync) const {
    Token const token;
    std::string const gone = names.name("gone", token.text());
    storage_.rename(folder, gone);
    if (sync) storage_.sync_directory(parent_path(gone));
    std::optional<Error> conflict;
    if (empty_out(gone, "", conflict)) storage_.remove(gone);
    if (conflict) throw Error(*conflict);
  }

  /// A lock, a claim or a draft that a writer has made in a set's folder.
  static bool is_writers(DirectoryEntry const& entry) {
    return entry.name.starts_with(concat(inner_stem, ".latkit-"));
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the format's own folders
  void merge(std::string const& from, std::string const& to, std::string_view left,
             bool sync) const {
    for (DirectoryEntry const& entry : storage_.list(from)) {
      if (entry.name == left) continue;
      std::string const source = join_path(from, entry.name);
      std::string const place = join_path(to, entry.name);
      if (entry.kind == PathKind::directory && storage_.exists(place)) {
        merge(source, place, "", sync);
        storage_.remove(source);
      } else {
        storage_.rename(source, place);
      }
    }
    if (sync) storage_.sync_directory(to);
  }

  /// Returns whether nothing is left. An entry that cannot be moved does not hold up the others.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the format's own folders
  bool empty_out(std::string const& root, std::string const& prefix,
                 std::optional<Error>& conflict) const {
    bool is_empty = true;
    for (DirectoryEntry const& entry : storage_.list(join_path(root, prefix))) {
      std::string const relative = prefix + entry.name;
      std::string const path = join_path(root, relative);
      bool const is_folder = entry.kind == PathKind::directory && !entry.is_link;
      if ((prefix.empty() && !is_folder && is_writers(entry)) ||
          format_.is_own(storage_, root, prefix, entry)) {
        bool const can_go = !is_folder || empty_out(root, relative + "/", conflict);
        if (can_go) storage_.remove(path);
        is_empty &= can_go;
      } else if (!storage_.exists(path_)) {
        is_empty = false;
      } else if (auto const error = error_of([&] { keep(path, join_path(path_, relative)); })) {
        conflict = error;
        is_empty = false;
      }
    }
    return is_empty;
  }

  void keep(std::string const& path, std::string const& place) const {
    if (storage_.exists(place) || storage_.status(place).is_link) {
      fail(ErrorKind::io, path, "is not latkit's to remove, and ", place,
           " exists too; move one of them away");
    }
    storage_.make_directories(parent_path(place), false);
    storage_.rename(path, place);
  }

  AnyStorage const& storage_;
  std::string path_;
  SetFormat const& format_;
};

enum class Unfinished { leave, finish };

/// The folder from which to read the set at `path`: a whole draft, if a publication has stopped
/// before that took its place and is not, or cannot be, finished now.
inline std::string resolve_folder(AnyStorage const& storage, std::string const& path,
                                  SetFormat const& format, Unfinished wish) {
  std::string folder = without_trailing_slashes(path);
  SetFolder const set(storage, storage.canonical(folder), format);
  std::optional<Sibling> draft;
  // A folder may let a reader pass without letting it list.
  error_of([&] { draft = set.unfinished(); });
  if (!draft) return folder;
  // A half-emptied draft is of no use to a reader, so that is always finished.
  if ((wish == Unfinished::finish || draft->role == "ready") &&
      owner_of(draft->token) != Owner::running) {
    error_of([&] {
      SiblingNames const names = draft->role == "ready" ? set.inside() : set.beside();
      AnyLock const lock = storage.lock(names.lock_name());
      set.finish(*draft, true);
    });
  }
  return storage.exists(folder) ? folder : draft->path;
}

}  // namespace latkit::detail
