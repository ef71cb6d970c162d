// Naming the kinds of file that users may take for lattice data, but that latkit does not read.
#pragma once

#include <array>
#include <latkit/core/communicator.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// Throws an Error that `is_unsupported()` if the file starts like an HDF5 or netCDF file, an
/// archive or the like, and says which. Collective; blocks.
/// @tparam S The storage policy.
/// @param comm The ranks that ask.
/// @param path Anything but a regular file passes.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage>
void refuse_foreign_file(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  struct Kind {
    std::size_t offset;
    std::string_view magic;
    std::string_view description;
  };
  constexpr std::array<Kind, 8> kinds{{
      {0, "\x89HDF", "an HDF5 file"},
      {0, "CDF", "a netCDF file"},
      {0, "<?xml", "an XML file"},
      {0, "\x93NUMPY",
       "a NumPy array, which is only described, verified, compressed or loaded into a field"},
      {0, "PK\3\4", "a zip archive; give the path of a set inside it, as if it were unpacked"},
      {257, "ustar", "a tar archive; unpack it first"},
      {0, "\x1F\x8B", "compressed with gzip; unpack it first"},
      {0, "(\xB5/\xFD", "compressed with zstd; unpack it first"},
  }};
  Communicator(comm).on_root([&] {
    auto const files = detail::erase_storage(storage);
    if (files->kind(path) != PathKind::file || files->status(path).is_special) return;
    std::string start = files->open(path)->read_text(0, 512);
    start.resize(512);
    for (Kind const& kind : kinds) {
      if (start.substr(kind.offset).starts_with(kind.magic)) {
        detail::fail_unsupported(path, "is ", kind.description);
      }
    }
  });
}

}  // namespace latkit::io
