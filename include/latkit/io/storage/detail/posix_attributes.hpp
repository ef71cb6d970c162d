// What POSIX knows of a path besides its contents.
#pragma once

#ifdef __linux__
#include <sys/xattr.h>
#endif

#include <latkit/io/storage/detail/path.hpp>
#include <latkit/io/storage/posix_file.hpp>
#include <optional>

namespace latkit::detail::posix {

/// Unlike realpath, it follows a link that leads nowhere yet, and goes on past missing folders.
inline std::string resolve(std::string const& path) {
  std::string folder(PATH_MAX, '\0');
  bool const is_relative = *system_path(path) != '/';
  if (path.empty() || (is_relative && getcwd(folder.data(), folder.size()) == nullptr)) return path;
  folder.resize(folder.find('\0'));
  return follow_path(folder, path, [](std::string const& at) { return link_target(at); });
}

/// The time of birth tells a file from an earlier one whose number it has been given.
inline std::uint64_t identity(std::string const& path) {
#ifdef STATX_BTIME
  struct statx found{};
  if (statx(AT_FDCWD, system_path(path), 0, STATX_INO | STATX_BTIME, &found) == 0) {
    if ((found.stx_mask & STATX_BTIME) == 0) return found.stx_ino;
    auto const seconds = static_cast<std::uint64_t>(found.stx_btime.tv_sec);
    constexpr std::uint64_t odd_mixer = 0x9E3779B97F4A7C15;
    return found.stx_ino + (seconds * 1000000000 + found.stx_btime.tv_nsec) * odd_mixer;
  }
#endif
  struct stat status{};
  return stat(system_path(path), &status) == 0 ? status.st_ino : 0;
}

/// Also a bind mount within one file system, where the kernel says so.
inline bool is_mount_point([[maybe_unused]] std::string const& path) {
#ifdef STATX_ATTR_MOUNT_ROOT
  struct statx found{};
  return statx(AT_FDCWD, path.c_str(), 0, 0, &found) == 0 &&
         (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
#else
  return false;
#endif
}

inline PathStatus status(std::string const& path) {
  auto const denies = [](std::string const& name, int mode) {
    return access(name.c_str(), mode) != 0 && errno != ENOENT;
  };
  PathStatus result;
  struct stat own{};
  result.is_link = lstat(system_path(path), &own) == 0 && S_ISLNK(own.st_mode);
  if (stat(path.c_str(), &own) != 0) return result;
  bool const is_folder = S_ISDIR(own.st_mode);
  result.device = own.st_dev;
  result.is_special = !is_folder && !S_ISREG(own.st_mode);
  result.has_other_names = !is_folder && own.st_nlink > 1;
  result.is_protected =
      is_folder ? denies(path, W_OK | X_OK) : (own.st_mode & S_IWUSR) == 0 && denies(path, W_OK);
  struct stat parent{};
  if (stat(parent_path(path).c_str(), &parent) != 0) return result;
  uid_t const user = geteuid();
  bool const is_sticky =
      (parent.st_mode & S_ISVTX) != 0 && user != 0 && user != own.st_uid && user != parent.st_uid;
  result.is_fixed = is_sticky || denies(parent_path(path), W_OK | X_OK) || is_mount_point(path) ||
                    (is_folder && parent.st_dev != own.st_dev);
  return result;
}

#ifdef __linux__
/// The result of a call that says how much room it needs when it is given none.
template <class Call>
std::optional<std::string> sized_result(Call const& call) {
  std::string bytes(std::max<ssize_t>(0, call(nullptr, 0)), '\0');
  ssize_t const size = bytes.empty() ? 0 : call(bytes.data(), bytes.size());
  if (size < 0) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

/// ACLs, the user's attributes and a folder's striping. The others are the file system's own.
inline bool copy_extended_attributes(char const* from, char const* to, bool is_folder) {
  std::string const names = sized_result([=](char* list, std::size_t size) {
                              return listxattr(from, list, size);
                            }).value_or("");
  for (char const* const inherited : {"system.posix_acl_access", "system.posix_acl_default"}) {
    if (names.find(inherited) == std::string::npos) removexattr(to, inherited);
  }
  bool all = true;
  for (std::size_t at = 0; at < names.size(); at = names.find('\0', at) + 1) {
    std::string const name = names.c_str() + at;
    bool const is_wanted = name.starts_with("user.") || name.starts_with("system.");
    if (!is_wanted && name != "security.selinux" && !(is_folder && name == "lustre.lov")) continue;
    auto const value = sized_result(
        [&](char* bytes, std::size_t size) { return getxattr(from, name.c_str(), bytes, size); });
    bool const copied = value && setxattr(to, name.c_str(), value->data(), value->size(), 0) == 0;
    all &= copied || !is_wanted;
  }
  return all;
}
#endif

inline bool copy_attributes(std::string const& from, std::string const& to) {
  struct stat old{};
  struct stat fresh{};
  if (stat(system_path(from), &old) != 0 || stat(system_path(to), &fresh) != 0) return false;
  bool all = true;
  // Only root can give a file away, but anyone can choose among their groups.
  if (old.st_uid == fresh.st_uid || chown(to.c_str(), old.st_uid, old.st_gid) != 0) {
    all = old.st_gid == fresh.st_gid || chown(to.c_str(), fresh.st_uid, old.st_gid) == 0;
  }
#ifdef __linux__
  all &= copy_extended_attributes(from.c_str(), to.c_str(), S_ISDIR(old.st_mode));
#endif
  return (chmod(to.c_str(), old.st_mode & 07777) == 0 || old.st_mode == fresh.st_mode) && all;
}

}  // namespace latkit::detail::posix
