// The members of an archive of tables, in their order. One rank uses it.
#pragma once

#include <latkit/io/storage/qar.hpp>
#include <latkit/io/tables/detail/table_format.hpp>

namespace latkit::detail::tables {

inline constexpr std::int64_t max_archive_members = 1 << 20;
inline constexpr std::int64_t max_archive_index_bytes = 256 << 20;

class Archive {
 public:
  struct Member : qar::Member {
    std::string volume;
    /// By its contents, or by its name, so that damage to the first line is not passed over.
    bool is_table = false;
  };

  Archive(StoragePointer files, std::string path)
      : files_(std::move(files)), path_(std::move(path)) {
    add_volume(path_);
    for (int number = 1; files_->kind(concat(path_, ".v", number)) == PathKind::file; ++number) {
      add_volume(concat(path_, ".v", number));
    }
  }

  std::vector<Member> const& members() const { return members_; }
  /// An error for each volume that does not end with a whole member.
  std::vector<Error> const& damage() const { return damage_; }

  /// Messages name it by its unpacked path.
  std::unique_ptr<AnyFile> open(Member const& member) const {
    std::string const folder = path_.substr(0, path_.size() - (path_.ends_with(".qar") ? 4 : 0));
    return std::make_unique<FileModel<ArchivedFile>>(
        join_path(folder, member.name),
        ArchivedFile(files_->open(member.volume), member.offset, member.bytes));
  }

  Member const& table(std::int64_t number) const {
    std::int64_t count = 0;
    for (Member const& member : members_) {
      if (member.is_table && count++ == number) return member;
    }
    if (!damage_.empty()) throw Error(damage_.front());
    fail(ErrorKind::usage, path_, "has no table number ", number, ": it holds ", count);
  }

  /// As opposed to a packed field set, eigenvectors, or files of other kinds.
  bool is_of_tables() const {
    auto const belongs_to_set = [](Member const& member) {
      std::string const name = file_name(member.name);
      return name == "geon-info.txt" || name.ends_with(".compressed") || is_archive_name(name) ||
             (name.size() == 10 && is_digits(name));
    };
    auto const is_text = [](Member const& member) {
      return member.name.ends_with(".txt") && member.name != "metadata.txt";
    };
    return std::ranges::none_of(members_, belongs_to_set) &&
           (std::ranges::any_of(members_, &Member::is_table) ||
            std::ranges::all_of(members_, is_text));
  }

  /// Throws unless the index, if there is one, lists the first members. Qlattice trusts it, and it
  /// alone shows that an archive was cut between two members.
  void check_index() const {
    std::string const path = path_ + ".idx";
    if (files_->kind(path) != PathKind::file) return;
    std::string const contents = files_->read_file(path, max_archive_index_bytes);
    std::string_view text = contents;
    auto const take = [&text](std::string_view expected) {
      bool const found = text.starts_with(expected);
      if (found) text.remove_prefix(expected.size());
      return found;
    };
    if (!take(qar::table_magic)) fail(ErrorKind::format, path, "is not the index of an archive");
    for (Member const& member : members_) {
      if (text.empty()) return;
      bool fits = take("QAR-FILE-IDX ") && qar::take_count(text) && qar::take_count(text) &&
                  take(concat(" ", member.name.size(), "\n", member.name, "\n"));
      std::array<std::int64_t, 8> places{};
      for (std::int64_t& place : places) place = qar::take_count(text).value_or(-1);
      fits &= places[3] == member.offset && places[4] == member.end() && places[7] == member.bytes;
      if (fits && take("\n\n")) continue;
      fail(ErrorKind::corrupt, path, "disagrees with the archive about ", quote(member.name));
    }
    if (text.empty()) return;
    fail(ErrorKind::corrupt, path_, "has only ", members_.size(), " members, but ", path,
         " lists more");
  }

 private:
  void add_volume(std::string const& path) {
    auto const file = files_->open(path);
    ByteWindow window(*file);
    std::int64_t end = 0;
    bool const is_whole = qar::for_each_member(window, [&](qar::Member const& member) {
      if (std::ssize(members_) == max_archive_members) {
        fail(ErrorKind::format, path, "exceeds the limit of ", max_archive_members, " members");
      }
      bool const is_table =
          has_table_suffix(member.name) ||
          window.view(member.offset, std::min<std::int64_t>(member.bytes, table_mark.size())) ==
              table_mark;
      members_.push_back({member, path, is_table});
      end = member.end();
    });
    if (is_whole) return;
    damage_.emplace_back(ErrorKind::corrupt, path,
                         concat("is truncated or damaged: no whole member follows byte ", end));
  }

  StoragePointer files_;
  std::string path_;
  std::vector<Member> members_;
  std::vector<Error> damage_;
};

}  // namespace latkit::detail::tables
