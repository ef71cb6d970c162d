// Telling what a path holds, and reading it. One rank uses it.
#pragma once

#include <latkit/io/tables/detail/archive.hpp>
#include <latkit/io/tables/detail/point_format.hpp>
#include <latkit/io/tables/options.hpp>
#include <latkit/io/tables/survey.hpp>
#include <set>

namespace latkit::detail::tables {

inline io::Table read_table(AnyFile& file, CrcFunction crc, io::Verify verify) {
  Header const header = read_header(file);
  check_size(file, header);
  std::vector<std::byte> bytes(header.data_bytes);
  file.read(header.bytes, bytes);
  if (verify != io::Verify::none) check_crc(file.path(), header, crc(0, bytes));
  return {header.layout, std::move(bytes)};
}

/// Completes the survey's last entry, which is the table in `file`. Throws if that is damaged.
inline void survey_table(AnyFile& file, CrcFunction crc, io::Verify verify,
                         io::TableSurvey& survey) {
  Header const header = read_header(file);
  survey.entries.back().layout = header.layout;
  survey.entries.back().crc = header.crc;
  check_size(file, header);
  if (auto const extra = file.size() - header.bytes - header.data_bytes; extra > 0) {
    survey.report.notices.push_back(concat(file.path(), ": ", extra, " bytes follow its numbers"));
  }
  if (verify == io::Verify::none) return;
  std::vector<std::byte> buffer(std::min<std::int64_t>(header.data_bytes, 1 << 20));
  std::uint32_t found = 0;
  for (std::int64_t at = 0; at < header.data_bytes; at += std::ssize(buffer)) {
    buffer.resize(std::min<std::int64_t>(std::ssize(buffer), header.data_bytes - at));
    file.read(header.bytes + at, buffer);
    found = crc(found, buffer);
  }
  survey.report.total.bytes += header.data_bytes;
  survey.report.verified = Verified::crc;
  check_crc(file.path(), header, found);
}

/// What is at a path, which may lead into archives.
class SourceFile {
 public:
  SourceFile(StoragePointer const& storage, CrcFunction crc, std::string const& path)
      : files_(erase_storage(io::QarStorage(storage))), crc_(crc), path_(path) {
    if (path.empty()) fail_usage("the path is empty");
    if (storage->status(path).is_special) return;
    // An archive also goes by the name of the folder that it stands for.
    std::string const packed = without_trailing_slashes(path) + ".qar";
    PathKind const kind = files_->kind(path);
    if (kind == PathKind::file) {
      identify();
    } else if (!storage->exists(path) && files_->kind(packed) == PathKind::file) {
      path_ = packed;
      identify();
    } else if (kind == PathKind::missing) {
      contents_ = Contents::missing;
    }
  }

  bool is_ours() const {
    if (contents_ == Contents::archive) return Archive(files_, path_).is_of_tables();
    if (contents_ == Contents::missing) return has_table_suffix(path_) && enclosing_archive();
    return contents_ != Contents::other;
  }

  io::Table table(io::TableLoadOptions const& options) const {
    if (contents_ == Contents::archive) {
      if (!options.number) refuse("is an archive; give the path or the number of one member");
      Archive const archive(files_, path_);
      return read_table(*archive.open(archive.table(*options.number)), crc_, options.verify);
    }
    if (contents_ != Contents::table) refuse("is not a table");
    require_first(options);
    return read_table(*files_->open(path_), crc_, options.verify);
  }

  io::PointList points(io::TableLoadOptions const& options) const {
    if (contents_ == Contents::table || contents_ == Contents::archive) {
      return points_in_table(path_, table(options));
    }
    // The parser can say better what is wrong with a text.
    bool const is_text = path_.ends_with(".txt") && files_->kind(path_) == PathKind::file;
    if (contents_ != Contents::point_text && !is_text) refuse("is not a point list");
    require_first(options);
    return parse_point_text(path_, files_->read_file(path_, io::point_text_max_bytes));
  }

  io::TableSurvey survey(io::Verify verify) const {
    if (contents_ == Contents::archive) return survey_archive(verify);
    if (contents_ != Contents::table && contents_ != Contents::point_text) {
      refuse("is not a table, a point list or an archive");
    }
    io::TableSurvey found;
    auto const file = files_->open(path_);
    found.entries.push_back({file_name(path_), file->size(), contents_ == Contents::table});
    found.entries.back().damaged = finds_damage(found, [&] {
      if (contents_ == Contents::table) return survey_table(*file, crc_, verify, found);
      found.report.notices = points({}).notices;
    });
    return found;
  }

 private:
  enum class Contents { missing, other, table, point_text, archive };

  /// A file that is cut within its first line is told by its name.
  void identify() {
    std::string const start = files_->open(path_)->read_text(0, 4096);
    if (start.starts_with(table_mark) ||
        (table_mark.starts_with(start) && has_table_suffix(path_))) {
      contents_ = Contents::table;
    } else if (start.starts_with(qar::magic) ||
               (qar::magic.starts_with(start) && path_.ends_with(".qar"))) {
      contents_ = Contents::archive;
    } else if (starts_like_point_text(start)) {
      contents_ = Contents::point_text;
    }
  }

  std::optional<std::string> enclosing_archive() const {
    for (std::string at = parent_path(path_); at != parent_path(at); at = parent_path(at)) {
      if (files_->kind(at + ".qar") == PathKind::file) return at + ".qar";
    }
    return std::nullopt;
  }

  /// `cause` is for a path that exists. A missing one may have been cut off its archive.
  [[noreturn]] void refuse(std::string_view cause) const {
    if (contents_ != Contents::missing) fail(ErrorKind::usage, path_, cause);
    auto const packed = enclosing_archive();
    if (!packed) fail(ErrorKind::usage, path_, "does not exist");
    Archive const archive(files_, *packed);
    if (!archive.damage().empty()) throw Error(archive.damage().front());
    fail(ErrorKind::usage, path_, "does not exist, and is no member of ", *packed);
  }

  void require_first(io::TableLoadOptions const& options) const {
    if (options.number.value_or(0) == 0) return;
    refuse(concat("has no table number ", *options.number, ": it holds 1"));
  }

  /// Adds the damage that `check` throws to the survey, and lets other errors pass.
  static bool finds_damage(io::TableSurvey& survey, FunctionRef<void()> check) {
    auto const error = error_of(check);
    if (!error) return false;
    if (!is_damage(*error)) throw Error(*error);
    survey.damage.push_back(*error);
    return true;
  }

  io::TableSurvey survey_archive(io::Verify verify) const {
    Archive const archive(files_, path_);
    io::TableSurvey found{.is_archive = true};
    std::set<std::string_view> names;
    for (Archive::Member const& member : archive.members()) {
      found.entries.push_back({member.name, member.bytes, member.is_table});
      if (!names.insert(member.name).second) {
        found.report.notices.push_back(
            concat(path_, ": ", quote(member.name), " repeats, and its path leads to the first"));
      }
      if (!member.is_table) continue;
      found.entries.back().damaged =
          finds_damage(found, [&] { survey_table(*archive.open(member), crc_, verify, found); });
    }
    found.damage.insert(found.damage.end(), archive.damage().begin(), archive.damage().end());
    if (verify != io::Verify::none && archive.damage().empty()) {
      finds_damage(found, [&] { archive.check_index(); });
    }
    if (!found.has_checkpoint()) {
      found.report.notices.push_back(path_ + ": lacks a last checkpoint.txt, so may be unfinished");
    }
    return found;
  }

  StoragePointer files_;
  CrcFunction crc_;
  std::string path_;
  Contents contents_ = Contents::other;
};

}  // namespace latkit::detail::tables
