// Keeping the bytes that are about to be cut from a set's part files.
#pragma once

#include <latkit/io/fields/detail/catalog.hpp>
#include <latkit/io/fields/detail/creation.hpp>

namespace latkit::detail::fieldset {

inline constexpr std::string_view tail_mark = ".from-";

/// Such a folder is never replaced, and no one file completes it.
inline constexpr SetFormat tails_format{
    "a folder of cut bytes", "latkit.none",
    [](AnyStorage const&, std::string const&) { return true; },
    [](AnyStorage const&, std::string const&, std::string const&, DirectoryEntry const& entry) {
      return entry.kind == PathKind::file &&
             is_part_name(entry.name.substr(0, entry.name.find(tail_mark)));
    }};

/// Collective. Copies what follows `ends` to a new folder in `place`, and returns its path.
inline std::string save_tails(Catalog const& catalog, Offsets const& ends,
                              std::string const& place) try {
  Location const& location = catalog.location();
  Offsets const& sizes = catalog.contents().sizes;
  std::string folder;
  location.comm.on_root([&] {
    for (int number = 1; folder.empty() || location.storage->exists(folder); ++number) {
      folder = join_path(place, "latkit-cut-" + zero_padded(number, 4));
    }
  });
  location.comm.broadcast(folder);
  OutputSet output(Ranks(location.comm), location.storage, {folder, true, false}, tails_format);
  auto const copy_path = [&](int file) {
    return join_path(output.draft(), concat(zero_padded(file, 10), tail_mark, ends[file]));
  };
  location.comm.collectively([&] {
    for (int const file : location.share_of_files()) {
      if (sizes[file] <= ends[file]) continue;
      copy_range(*location.storage->open(location.parts.path(file)), ends[file], sizes[file],
                 *output.storage()->open_for_writing(copy_path(file), WriteMode::create));
    }
  });
  std::vector<std::string> repeated_notices;
  output.commit(
      [&] {
        for (int file = 0; file < location.parts.files(); ++file) {
          if (sizes[file] <= ends[file]) continue;
          output.storage()->check_size(copy_path(file), sizes[file] - ends[file]);
        }
      },
      repeated_notices);
  return folder;
} catch (Error const& error) {
  fail(error.kind(), error.path(), error.cause(),
       "; `latkit repair` and `truncate` can keep the tail elsewhere with --save-to, or drop it "
       "with --drop-tail");
}

/// Local. For tails that have not been cut after all.
inline void forget_tails(AnyStorage const& storage, std::string const& folder) {
  error_of([&] {
    SetFolder const tails(storage, folder, tails_format);
    tails.discard(tails.beside(), folder, false);
  });
}

}  // namespace latkit::detail::fieldset
