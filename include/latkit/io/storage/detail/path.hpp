// Paths as text, with "/" between their parts.
#pragma once

#include <latkit/core/detail/erased.hpp>
#include <string>
#include <string_view>

namespace latkit::detail {

inline std::string without_trailing_slashes(std::string path) {
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

inline std::string join_path(std::string const& folder, std::string_view name) {
  return (folder + (folder.ends_with('/') ? "" : "/")).append(name);
}

inline std::string parent_path(std::string const& path) {
  std::string const trimmed = without_trailing_slashes(path);
  auto const slash = trimmed.rfind('/');
  if (slash == std::string::npos) return ".";
  return without_trailing_slashes(trimmed.substr(0, slash + 1));
}

inline std::string file_name(std::string const& path) {
  std::string const trimmed = without_trailing_slashes(path);
  return trimmed.substr(trimmed.rfind('/') + 1);
}

/// `start`, a normal path, followed by `path`, without "." and "..". Where `link_at` gives a text,
/// that replaces the last name, as for a symbolic link; a loop of links is left as it is.
inline std::string follow_path(std::string start, std::string path,
                               FunctionRef<std::string(std::string const&)> link_at) {
  constexpr int most_links = 40;
  for (int links = 0; !path.empty();) {
    if (path.starts_with('/')) start = "/";
    std::string const name = path.substr(0, path.find('/'));
    path.erase(0, path.find_first_not_of('/', name.size()));
    if (name.empty() || name == ".") continue;
    std::string next = start == "." ? name : join_path(start, name);
    if (name == ".." && start != "." && file_name(start) != "..") next = parent_path(start);
    std::string const linked = link_at(next);
    if (linked.empty() || ++links > most_links) {
      start = next;
    } else {
      path = join_path(linked, path);
    }
  }
  return start;
}

}  // namespace latkit::detail
