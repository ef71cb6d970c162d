// The names that a writer makes beside its output, and a file that is written under one of them.
#pragma once

#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/io/storage/detail/token.hpp>

namespace latkit::detail {

/// TARGET.latkit-ROLE-TOKEN, as found in a folder. latkit 0.1 made "new" and "old" without a token.
struct Sibling {
  std::string path;
  std::string role;
  std::string token;
  PathKind kind = PathKind::file;

  /// Whether its maker has stopped. Another host's has if `lock`, which it held, could be taken.
  bool is_leftover(AnyLock const& lock) const {
    Owner const owner = owner_of(token);
    return owner == Owner::gone || (owner == Owner::unknown && lock.is_effective);
  }
};

/// A name ends in a check of the rest and of the kind of output, so none that a user chose, and
/// none of another format, passes for ours.
class SiblingNames {
 public:
  /// Without `had_released_names`, none that lacks a token is ours.
  explicit SiblingNames(std::string target, std::string_view kind = "",
                        bool had_released_names = true)
      : target_(std::move(target)), kind_(kind), had_released_names_(had_released_names) {}

  std::string const& target() const { return target_; }

  std::string name(std::string_view role, std::string const& token) const {
    if (token.empty()) return concat(target_, mark, role);
    std::string const start = concat(stem(longest_stem), mark, role, "-", token);
    return start + hex_digits(digest(file_name(start), kind_), 6);
  }

  std::string lock_name() const {
    return concat(stem(longest_name - mark.size() - 4), mark, "lock");
  }

  /// For an entry of the target's folder.
  std::optional<Sibling> parse(DirectoryEntry const& entry) const {
    std::size_t const marked = entry.name.rfind(mark);
    if (marked == std::string::npos || entry.is_link) return std::nullopt;
    std::string const rest = entry.name.substr(marked + mark.size());
    std::size_t const dash = rest.find('-');
    std::string const role = rest.substr(0, dash);
    std::string const token = dash == std::string::npos ? "" : rest.substr(dash + 1, Token::length);
    bool const is_possible = token.empty() ? had_released_names_ && (role == "new" || role == "old")
                                           : token.size() == Token::length;
    if (!is_possible || file_name(name(role, token)) != entry.name) return std::nullopt;
    return Sibling{name(role, token), role, token, entry.kind};
  }

  std::vector<Sibling> find(AnyStorage const& storage, PathKind kind) const {
    std::vector<Sibling> found;
    for (DirectoryEntry const& entry : storage.list(parent_path(target_))) {
      if (auto sibling = parse(entry); sibling && entry.kind == kind) found.push_back(*sibling);
    }
    return found;
  }

  static constexpr std::size_t longest_name = 255;

 private:
  static constexpr std::string_view mark = ".latkit-";
  static constexpr std::size_t longest_stem = 200;

  /// The target, with a hash in place of the end of a name that is longer than `most`.
  std::string stem(std::size_t most) const {
    std::string const own = file_name(target_);
    if (own.size() <= most) return target_;
    std::size_t kept = longest_stem - 16;
    while (kept > 0 && (own[kept] & 0xC0) == 0x80) --kept;  // not within a UTF-8 character
    return concat(target_.substr(0, target_.size() - own.size() + kept), "~",
                  hex_digits(digest(own), 15));
  }

  std::string target_;
  std::string kind_;
  bool had_released_names_;
};

/// A file that is to take the place of `target` in one step. Dropping it before that removes it.
class Draft {
 public:
  Draft(AnyStorage const& storage, std::string target)
      : storage_(storage), names_(std::move(target)), path_(names_.name("new", token_.text())) {}

  Draft(Draft const&) = delete;
  Draft& operator=(Draft const&) = delete;

  ~Draft() {
    auto const remove = [this] {
      if (!is_committed_ && storage_.exists(path_)) storage_.remove(path_);
    };
    if (error_of(remove)) token_.note_litter();
  }

  std::string const& path() const { return path_; }
  bool lost_attributes() const { return lost_attributes_; }

  /// Empty, with the attributes of what it replaces.
  std::unique_ptr<AnyFile> create() {
    auto file = storage_.open_for_writing(path_, WriteMode::create);
    lost_attributes_ =
        storage_.exists(names_.target()) && !storage_.copy_attributes(names_.target(), path_);
    return file;
  }

  void take_role(std::string_view role) {
    std::string const renamed = names_.name(role, token_.text());
    storage_.rename(path_, renamed);
    path_ = renamed;
  }

  /// The caller has synced the file, and syncs the folder.
  void commit() {
    storage_.rename(path_, names_.target());
    is_committed_ = true;
  }

 private:
  AnyStorage const& storage_;
  SiblingNames names_;
  Token token_;
  std::string path_;
  bool is_committed_ = false;
  bool lost_attributes_ = false;
};

/// For a small file in a set whose lock is held. The caller syncs the folder.
inline void replace_file(AnyStorage const& storage, std::string const& path,
                         std::string_view contents, bool sync) {
  Draft draft(storage, path);
  draft.create()->fill(contents, sync);
  draft.commit();
}

}  // namespace latkit::detail
