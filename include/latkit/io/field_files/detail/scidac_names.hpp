// The names of QIO's volumes, and of the files of a Hadrons pack that is a folder.
#pragma once

#include <latkit/io/detail/lime.hpp>
#include <latkit/io/field_files/detail/format_writer.hpp>
#include <map>

namespace latkit::detail::field_files {

/// The digits between a name's `start` and `ending`, as a number.
inline std::optional<int> number_between(std::string_view name, std::string_view start,
                                         std::string_view ending = "") {
  if (!name.starts_with(start) || !name.substr(start.size()).ends_with(ending)) return std::nullopt;
  name = name.substr(start.size(), name.size() - start.size() - ending.size());
  return is_digits(name) ? parse_number<int>(name) : std::nullopt;
}

inline std::string volume_ending(int number) { return ".vol" + zero_padded(number, 4); }

/// The volumes of "d/f" in the order of their numbers: "d/f.volNNNN", or else "d/volNNNN/f".
inline std::vector<std::string> find_volumes(AnyStorage const& storage, std::string const& path) {
  std::string const name = file_name(path);
  std::string const folder = parent_path(path);
  std::map<int, std::string> beside;
  std::map<int, std::string> below;
  if (name.empty() || storage.kind(folder) != PathKind::directory) return {};
  for (DirectoryEntry const& entry : storage.list(folder)) {
    std::string const found = folder == "." ? entry.name : join_path(folder, entry.name);
    if (auto const number = number_between(entry.name, name + ".vol")) beside[*number] = found;
    auto const number = number_between(entry.name, "vol");
    if (number && entry.kind == PathKind::directory && storage.exists(join_path(found, name))) {
      below[*number] = join_path(found, name);
    }
  }
  std::vector<std::string> volumes;
  for (auto const& volume : beside.empty() ? below : beside) volumes.push_back(volume.second);
  return volumes;
}

/// The name by which QIO knows the set that a volume belongs to.
inline std::string volumes_name(std::string const& volume) {
  std::size_t const ending = volume.rfind(".vol");
  if (ending != std::string::npos && is_digits(volume.substr(ending + 4))) {
    return volume.substr(0, ending);
  }
  return join_path(parent_path(parent_path(volume)), file_name(volume));
}

/// Throws if a reader would take other files for the volumes with these endings, or mix them up.
inline void require_no_other_volumes(AnyStorage const& storage, std::string const& path,
                                     std::vector<std::string> const& endings) {
  if (storage.exists(path)) {
    fail(ErrorKind::usage, path, "exists, and would hide its volumes; remove it first");
  }
  for (std::string const& volume : find_volumes(storage, path)) {
    auto const is_replaced = [&](std::string const& ending) { return volume.ends_with(ending); };
    if (std::ranges::any_of(endings, is_replaced)) continue;
    fail(ErrorKind::usage, volume, "is a volume of another layout; remove it first");
  }
}

inline std::string hadrons_file_name(int number) { return concat("v", number, ".bin"); }

inline constexpr SetFormat hadrons_folder{
    "a Hadrons pack", "v0.bin",
    [](AnyStorage const& storage, std::string const& folder) {
      auto const is_vector = [&](int number) {
        std::string const path = join_path(folder, hadrons_file_name(number));
        return storage.kind(path) == PathKind::file && !storage.status(path).is_special &&
               find_lime_start(*storage.open(path));
      };
      return is_vector(0) || is_vector(1);
    },
    [](AnyStorage const&, std::string const&, std::string const& prefix,
       DirectoryEntry const& entry) {
      return prefix.empty() && entry.kind == PathKind::file &&
             number_between(entry.name, "v", ".bin");
    }};

}  // namespace latkit::detail::field_files
