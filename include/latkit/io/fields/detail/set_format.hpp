// What makes a folder a field set, and which of its entries are the set's.
#pragma once

#include <latkit/io/fields/detail/record.hpp>
#include <latkit/io/storage/detail/set_folder.hpp>

namespace latkit::detail::fieldset {

/// Whether `test` holds for one of the part files in `folder`.
inline bool any_part(AnyStorage const& files, std::string const& folder,
                     std::function<bool(AnyFile&)> const& test) {
  for (DirectoryEntry const& numbered : files.list(folder)) {
    if (numbered.kind != PathKind::directory || !is_part_folder(numbered.name)) continue;
    std::string const path = join_path(folder, numbered.name);
    for (DirectoryEntry const& part : files.list(path)) {
      if (is_part_name(part.name) && part.kind == PathKind::file &&
          test(*files.open(join_path(path, part.name)))) {
        return true;
      }
    }
  }
  return false;
}

/// By the names alone. Empty part files without geon-info.txt are a creation that did not finish.
inline bool holds_set(AnyStorage const& files, std::string const& folder) {
  if (files.kind(folder) != PathKind::directory) return false;
  return files.exists(join_path(folder, geon_name)) ||
         any_part(files, folder, [](AnyFile& part) { return part.size() > 0; });
}

/// By the contents, as is needed before a set is replaced.
inline bool is_shown_to_be_set(AnyStorage const& files, std::string const& folder) {
  if (std::string const geon = join_path(folder, geon_name); files.kind(geon) == PathKind::file) {
    auto const problem = error_of([&] { parse_geon(geon, files.read_file(geon, 1 << 20)); });
    if (!problem) return true;
    if (problem->kind() == ErrorKind::io) throw Error(*problem);
  }
  return any_part(files, folder, [](AnyFile& part) {
    ByteWindow window(part);
    return read_header(window, 0, std::nullopt).state >= HeaderState::overlong;
  });
}

/// The files beside the part files that a writer replaces whole.
inline constexpr std::array side_files{geon_name, index_name, index_table_name, mark_name};

/// Also as latkit 0.1 named it.
inline bool is_side_draft(DirectoryEntry const& entry) {
  return std::ranges::any_of(side_files, [&](char const* name) {
    return entry.name == concat(name, ".partial") || SiblingNames(name).parse(entry);
  });
}

inline bool is_part_draft(DirectoryEntry const& entry) {
  std::string const part = entry.name.substr(0, entry.name.find('.'));
  return is_part_name(part) && SiblingNames(part).parse(entry);
}

inline bool is_set_entry(AnyStorage const& /*storage*/, std::string const& /*set*/,
                         std::string const& prefix, DirectoryEntry const& entry) {
  if (entry.kind == PathKind::directory) return prefix.empty() && is_part_folder(entry.name);
  if (!prefix.empty()) return is_part_name(entry.name) || is_part_draft(entry);
  return std::ranges::find(side_files, entry.name) != side_files.end() || is_side_draft(entry) ||
         entry.name == lock_name || entry.name == writer_note_name;
}

inline constexpr SetFormat set_format{"a field set", geon_name, is_shown_to_be_set, is_set_entry};

}  // namespace latkit::detail::fieldset
