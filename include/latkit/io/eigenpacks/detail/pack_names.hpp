// The names of Hadrons' two packs: STEM_fine and STEM_coarse, then .TRAJ if there is a trajectory
// number, then .bin unless they are folders.
#pragma once

#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/path.hpp>
#include <optional>
#include <string>

namespace latkit::detail::eigenpacks {

struct PackNames {
  std::string stem;
  /// With its dot, or empty.
  std::string trajectory = {};
  bool are_folders = false;

  std::string fine() const { return stem + "_fine" + ending(); }
  std::string coarse() const { return stem + "_coarse" + ending(); }
  std::string ending() const { return trajectory + (are_folders ? "" : ".bin"); }
};

inline bool is_trajectory(std::string_view text) {
  return is_digits(text) && (text.size() == 1 || text[0] != '0');
}

/// Takes the endings off a path, whatever is left.
inline PackNames split_endings(std::string const& path) {
  PackNames names{without_trailing_slashes(path)};
  names.are_folders = !names.stem.ends_with(".bin");
  if (!names.are_folders) names.stem.resize(names.stem.size() - 4);
  if (auto const dot = names.stem.rfind('.');
      dot != std::string::npos && is_trajectory(names.stem.substr(dot + 1))) {
    names.trajectory = names.stem.substr(dot);
    names.stem.resize(dot);
  }
  return names;
}

/// The pair, if `path` is the name of one of its packs.
inline std::optional<PackNames> pair_named_by(std::string const& path) {
  PackNames names = split_endings(path);
  for (std::string_view const role : {"_fine", "_coarse"}) {
    if (!names.stem.ends_with(role)) continue;
    names.stem.resize(names.stem.size() - role.size());
    return names;
  }
  return std::nullopt;
}

/// For a save to STEM[.TRAJ][.bin], or to the name of either pack.
inline PackNames names_for_saving(std::string const& path, bool as_folders) {
  PackNames names = pair_named_by(path).value_or(split_endings(path));
  names.are_folders = as_folders;
  return names;
}

}  // namespace latkit::detail::eigenpacks
