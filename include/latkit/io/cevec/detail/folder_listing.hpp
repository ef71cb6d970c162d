// Finding a set's files, wherever its writer put them.
#pragma once

#include <latkit/io/cevec/detail/eigenvalues.hpp>
#include <latkit/io/cevec/detail/index_file.hpp>
#include <latkit/io/cevec/detail/metadata.hpp>
#include <latkit/io/storage/detail/set_folder.hpp>
#include <latkit/io/storage/zip.hpp>
#include <map>
#include <optional>
#include <string>

namespace latkit::detail::cevec {

/// The number in a name such as "0000000012.compressed".
inline std::optional<int> file_number(std::string_view name, std::string_view extension) {
  if (name.size() != 10 + extension.size() || !name.ends_with(extension)) return std::nullopt;
  return is_digits(name.substr(0, 10)) ? parse_number<int>(name.substr(0, 10)) : std::nullopt;
}

/// The numbered files in a set's numbered folders.
struct FolderListing {
  bool has_metadata = false;
  /// A numbered folder exists only as a qar archive.
  bool has_packed_folder = false;
  /// The folders that hold each file number.
  std::map<int, std::vector<std::string>> data;
  std::map<int, std::string> meta_paths;

  FolderListing(AnyStorage const& storage, std::string const& root) {
    for (DirectoryEntry const& folder : storage.list(root)) {
      has_metadata |= folder.name == metadata_name;
      if (folder.name.ends_with(".qar")) {
        std::string const stem = folder.name.substr(0, folder.name.size() - 4);
        has_packed_folder |= is_digits(stem) && !storage.exists(join_path(root, stem));
      }
      if (folder.kind != PathKind::directory || !is_digits(folder.name)) continue;
      std::string const path = join_path(root, folder.name);
      for (DirectoryEntry const& entry : storage.list(path)) {
        if (auto const file = file_number(entry.name, ".compressed")) {
          data[*file].push_back(folder.name);
        } else if (auto const meta = file_number(entry.name, ".meta")) {
          meta_paths.try_emplace(*meta, join_path(path, entry.name));
        }
      }
    }
  }

  bool found_a_set() const { return has_metadata || !data.empty() || !meta_paths.empty(); }

  /// Where GPT would put the file, unless it is only elsewhere.
  std::string folder_of(int file, int files) const {
    std::string usual = folder_name(file, files);
    auto const found = data.find(file);
    if (found == data.end() || std::count(found->second.begin(), found->second.end(), usual) > 0) {
      return usual;
    }
    return found->second.front();
  }
};

inline bool is_data_name(std::string_view name) {
  return file_number(name, ".compressed") || file_number(name, ".meta");
}

/// Whether a zip archive holds a set's data files and nothing else.
inline bool is_data_archive(AnyStorage const& storage, std::string const& path) try {
  zip::Directory const members = zip::read_directory(*storage.open(path));
  return !members.empty() && std::ranges::all_of(members, [](auto const& member) {
    return member.first.ends_with('/') || is_data_name(file_name(member.first));
  });
} catch (Error const& error) {
  if (error.kind() == ErrorKind::io) throw;
  return false;
}

inline bool is_set_entry(AnyStorage const& storage, std::string const& set,
                         std::string const& prefix, DirectoryEntry const& entry) {
  std::string const& name = entry.name;
  if (!prefix.empty()) return entry.kind != PathKind::directory && is_data_name(name);
  if (entry.kind == PathKind::directory) {
    auto const is_data = [](DirectoryEntry const& file) { return is_data_name(file.name); };
    return is_digits(name) && ((name.size() == 2 && !entry.is_link) ||
                               std::ranges::any_of(storage.list(join_path(set, name)), is_data));
  }
  if (is_archive_name(name)) return is_data_archive(storage, join_path(set, name));
  return name == metadata_name || name == eigenvalues_name || name == index_name ||
         name == concat(index_name, ".new") || name.starts_with(concat(index_name, ".latkit-"));
}

/// A file's name alone does not show that: notes may be called metadata.txt.
inline bool holds_set(AnyStorage const& storage, std::string const& folder) {
  FolderListing const listing(storage, folder);
  if (!listing.data.empty() || !listing.meta_paths.empty()) return true;
  if (!listing.has_metadata) return false;
  std::string const path = join_path(folder, metadata_name);
  auto const problem =
      error_of([&] { parse_metadata(path, storage.read_file(path, max_text_bytes)); });
  if (problem && problem->kind() == ErrorKind::io) throw Error(*problem);
  return !problem;
}

inline constexpr SetFormat set_format{"an eigenvector set", metadata_name, holds_set, is_set_entry};

/// eigen-comp writes no metadata.txt, but the same keys beside each data file.
inline Metadata read_meta_files(AnyStorage const& storage, std::string const& root,
                                FolderListing const& listing) {
  int last = listing.meta_paths.rbegin()->first;
  if (!listing.data.empty()) last = std::max(last, listing.data.rbegin()->first);
  Metadata result;
  for (int file = 0; file <= last; ++file) {
    auto const found = listing.meta_paths.find(file);
    if (found == listing.meta_paths.end()) {
      fail(ErrorKind::corrupt, root, zero_padded(file, 10), ".meta is missing");
    }
    KeyFile const keys(found->second, storage.read_file(found->second, max_text_bytes));
    if (file == 0) result.shape = keys.shape();
    if (keys.shape() != result.shape) {
      keys.reject("its geometry contradicts ", listing.meta_paths.begin()->second);
    }
    if (keys.value("index") != file) {
      keys.reject("index = ", keys.value("index"), " contradicts the file's name");
    }
    result.crcs.push_back(static_cast<std::uint32_t>(keys.value("crc32")));
  }
  check_set_size(result.shape, std::ssize(result.crcs), ErrorKind::format, root);
  return result;
}

}  // namespace latkit::detail::cevec
