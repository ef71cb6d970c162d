// Publishing Hadrons' two packs together, so that a stop at any point leaves the old pair or the
// whole new one, and never an old pack beside a new one. This is the work of one process.
//
// Each pack is written in a draft folder beside its place. Once both are whole:
//   1. the coarse pack's draft folder becomes "ready";
//   2. the old coarse pack moves into that, and from here on the new pair counts;
//   3. the old fine pack moves into the other draft folder, and the new one takes its place;
//   4. the new coarse pack takes its place, and the draft folders go.
// So if the coarse pack is missing beside a "ready" folder, the new pair is whole.
#pragma once

#include <latkit/io/eigenpacks/detail/pack_names.hpp>
#include <latkit/io/field_files/detail/scidac_names.hpp>
#include <latkit/io/storage/detail/publication.hpp>

namespace latkit::detail::eigenpacks {

inline SiblingNames names_beside_pack(std::string const& target) {
  return SiblingNames(target, "an eigenpack", false);
}

inline std::string new_pack_in(std::string const& draft) { return join_path(draft, "pack"); }
inline std::string old_pack_in(std::string const& draft) { return join_path(draft, "old"); }

/// The "ready" folder of a save that is between steps 2 and 4.
inline std::optional<Sibling> unfinished_pair(AnyStorage const& storage,
                                              std::string const& coarse_target) {
  if (storage.exists(coarse_target) ||
      storage.kind(parent_path(coarse_target)) != PathKind::directory) {
    return std::nullopt;
  }
  for (Sibling const& draft : names_beside_pack(coarse_target).find(storage, PathKind::directory)) {
    if (draft.role == "ready" && storage.exists(new_pack_in(draft.path))) return draft;
  }
  return std::nullopt;
}

/// Where the fine and the coarse pack of such a save are now; nothing if there is none.
inline std::vector<std::string> unfinished_packs(AnyStorage const& storage,
                                                 PackNames const& names) {
  auto const ready = unfinished_pair(storage, storage.canonical(names.coarse()));
  if (!ready) return {};
  std::string const fine =
      new_pack_in(names_beside_pack(storage.canonical(names.fine())).name("new", ready->token));
  return {storage.exists(fine) ? fine : names.fine(), new_pack_in(ready->path)};
}

/// The locked place of one pack.
class PackPlace final : public Publication {
 public:
  PackPlace(StoragePointer const& files, OutputRequest const& wanted, bool is_folder)
      : Publication(files, wanted), names_(names_beside_pack(target())), is_folder_(is_folder) {
    take_lock(names_);
  }

  using Publication::clear_up;
  using Publication::give_way;

  std::string draft(std::string_view role, std::string const& token) const {
    return names_.name(role, token);
  }

  /// Refuses what may not be replaced, and remembers what is there.
  void inspect() {
    existed_ = storage().exists(target());
    old_identity_ = storage().identity(target());
    if (!existed_) return;
    require_only_a_pack();
    require_replaceable();
  }

  void require_unchanged() const {
    if (!storage().exists(target())) return;
    if (!existed_ || storage().identity(target()) != old_identity_) give_way();
    require_only_a_pack();
  }

  void pass_on_attributes(std::string const& folder) {
    if (storage().exists(target()) && !storage().copy_attributes(target(), new_pack_in(folder))) {
      note_lost_attributes();
    }
  }

  void sync_names() const { sync_folder(parent_path(target())); }

  void move_old_into(std::string const& folder) const {
    if (!storage().exists(target())) return;
    storage().rename(target(), old_pack_in(folder));
    sync_names();
  }

  void take_new_from(std::string const& folder) const {
    storage().rename(new_pack_in(folder), target());
    sync_names();
  }

  /// It first takes a new name, so that nobody can take what remains for a whole pack.
  void discard(std::string const& folder) const {
    if (!storage().exists(folder)) return;
    Token const token;
    std::string const gone = names_.name("gone", token.text());
    storage().rename(folder, gone);
    empty_out(gone);
    storage().remove(gone);
  }

  void remove_leftovers() {
    for (Sibling const& sibling : names_.find(storage(), PathKind::directory)) {
      if (is_litter(sibling)) discard(sibling.path);
    }
  }

 private:
  void require_only_a_pack() const {
    if ((storage().kind(target()) == PathKind::directory) != is_folder_) {
      refuse(is_folder_ ? "is a file, not a folder" : "is a folder, not the name of a file");
    }
    if (!is_folder_) return;
    for (DirectoryEntry const& entry : storage().list(target())) {
      if (!field_files::hadrons_folder.is_own(storage(), target(), "", entry)) {
        refuse("holds ", entry.name, ", which is no part of a pack, so it is not replaced");
      }
      require_unprotected(join_path(target(), entry.name));
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as a draft of a pack's folder
  void empty_out(std::string const& folder) const {
    for (DirectoryEntry const& entry : storage().list(folder)) {
      std::string const path = join_path(folder, entry.name);
      if (entry.kind == PathKind::directory && !entry.is_link) empty_out(path);
      storage().remove(path);
    }
  }

  SiblingNames names_;
  bool is_folder_;
  bool existed_ = false;
  std::uint64_t old_identity_ = 0;
};

/// Dropping it before `commit` removes the drafts.
class PairPublication {
 public:
  /// Clears up after an earlier stop, and checks the places. The request's path is not used.
  PairPublication(StoragePointer const& storage, OutputRequest const& request,
                  PackNames const& names)
      : storage_(storage),
        fine_(storage, at(names.fine(), request), names.are_folders),
        coarse_(storage, at(names.coarse(), request), names.are_folders) {
    if (auto const earlier = unfinished_pair(*storage, coarse_.target())) {
      if (owner_of(earlier->token) == Owner::running) coarse_.give_way();
      put_in_place(earlier->token);
    }
    fine_.inspect();
    coarse_.inspect();
    // The coarse drafts go first: a "ready" one is no use without its fine one.
    coarse_.clear_up([this] {
      coarse_.remove_leftovers();
      fine_.remove_leftovers();
    });
  }

  PairPublication(PairPublication const&) = delete;
  PairPublication& operator=(PairPublication const&) = delete;

  ~PairPublication() {
    if (!keeps_drafts_) error_of([this] { remove_drafts(); });
  }

  /// Where the caller writes, and syncs, the fine pack and the coarse one.
  std::vector<std::string> create_drafts() const {
    storage_->make_directory(fine_draft());
    storage_->make_directory(coarse_draft("new"));
    return {new_pack_in(fine_draft()), new_pack_in(coarse_draft("new"))};
  }

  /// Returns the notices.
  std::vector<std::string> commit() {
    fine_.require_unchanged();
    coarse_.require_unchanged();
    fine_.pass_on_attributes(fine_draft());
    coarse_.pass_on_attributes(coarse_draft("new"));
    fine_.sync_names();
    storage_->rename(coarse_draft("new"), coarse_draft("ready"));
    // The drafts may be all that there is from here on. If not, the next save removes them.
    keeps_drafts_ = true;
    coarse_.sync_names();
    coarse_.move_old_into(coarse_draft("ready"));
    put_in_place(token_.text());
    coarse_.clear_up([this] { remove_drafts(); });
    std::vector<std::string> notices = fine_.notices();
    notices.insert(notices.end(), coarse_.notices().begin(), coarse_.notices().end());
    return notices;
  }

 private:
  static OutputRequest at(std::string path, OutputRequest request) {
    request.path = std::move(path);
    return request;
  }

  std::string fine_draft() const { return fine_.draft("new", token_.text()); }
  std::string coarse_draft(std::string_view role) const {
    return coarse_.draft(role, token_.text());
  }

  /// Steps 3 and 4, from wherever they have got to.
  void put_in_place(std::string const& token) const {
    if (std::string const folder = fine_.draft("new", token);
        storage_->exists(new_pack_in(folder))) {
      fine_.move_old_into(folder);
      fine_.take_new_from(folder);
    }
    coarse_.take_new_from(coarse_.draft("ready", token));
  }

  void remove_drafts() const {
    coarse_.discard(coarse_draft("new"));
    coarse_.discard(coarse_draft("ready"));
    fine_.discard(fine_draft());
  }

  StoragePointer storage_;
  PackPlace fine_;
  PackPlace coarse_;
  Token token_;
  bool keeps_drafts_ = false;
};

}  // namespace latkit::detail::eigenpacks
