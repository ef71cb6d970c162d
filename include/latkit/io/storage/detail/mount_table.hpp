// What the mount table says of a file system's locks.
#pragma once

#ifdef __linux__
#include <mntent.h>
#endif

#include <algorithm>
#include <array>
#include <cstdio>
#include <latkit/io/storage/detail/path.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace latkit::detail {

/// Whether what is mounted at the absolute `path` may keep locks on their machine. Lustre and NFS
/// say so in their options. BeeGFS does it by default, and sshfs always.
inline bool has_local_locks([[maybe_unused]] std::string const& path,
                            [[maybe_unused]] char const* mount_table = "/proc/self/mounts") {
  bool are_local = false;
#ifdef __linux__
  auto const close = [](FILE* opened) { endmntent(opened); };
  std::unique_ptr<FILE, decltype(close)> const table(setmntent(mount_table, "r"), close);
  std::array<char, 8192> text{};
  mntent mount{};
  std::size_t longest = 0;
  while (table && getmntent_r(table.get(), &mount, text.data(), text.size()) != nullptr) {
    std::string const folder = join_path(mount.mnt_dir, "");
    if (!path.starts_with(folder) || folder.size() < longest) continue;
    longest = folder.size();
    std::string_view const type = mount.mnt_type;
    are_local = type == "beegfs" || type == "fuse.sshfs" ||
                std::ranges::any_of(
                    std::array{"localflock", "nolock", "local_lock=all", "local_lock=posix"},
                    [&](char const* option) { return hasmntopt(&mount, option) != nullptr; });
  }
#endif
  return are_local;
}

}  // namespace latkit::detail
