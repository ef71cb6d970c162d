// Paths as text, with "/" between their parts.
#pragma once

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

}  // namespace latkit::detail
