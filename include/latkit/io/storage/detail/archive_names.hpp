// Telling zip and qar archives by their names.
#pragma once

#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <string>
#include <string_view>

namespace latkit::detail {

/// As "07.zip". Longer numbers are dates and the like, and so the user's own archives.
inline bool is_archive_name(std::string_view name) {
  return name.size() <= 7 && name.ends_with(".zip") && is_digits(name.substr(0, name.size() - 4));
}

/// The folder that `path` was packed from if it names an archive, and otherwise `path`.
inline std::string without_qar_extension(AnyStorage const& storage, std::string const& path) {
  bool const is_archive = path.ends_with(".qar") && storage.kind(path) == PathKind::file;
  return is_archive ? path.substr(0, path.size() - 4) : path;
}

}  // namespace latkit::detail
