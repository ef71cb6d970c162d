// Compressing and decompressing through pipes, on CPUs and in bounded memory. Every call is local,
// and needs no MPI.
#pragma once

#include <latkit/io/bricks/detail/entry_points.hpp>
#include <latkit/io/bricks/options.hpp>

namespace latkit::io {

/// Whether `compress_pipe` and `decompress_pipe` take `path` for a pipe: "-" for standard input or
/// output, /dev/stdin, /dev/stdout, /dev/null, or a FIFO. Local. Throws if it holds a NUL.
inline bool is_pipe(std::string const& path) { return detail::bricks::names_a_pipe(path); }

/// Like `compress_file`, where either path may be a pipe. An input is read once, and encoded as by
/// a BrickSlabWriter. A stream's index comes before its bricks, so an output starts only when all
/// is encoded; until then a stream above `saving.buffer_bytes` is in a temporary file in TMPDIR.
/// Local; blocks. Also throws if the input ends early or late, or if an end is a terminal.
/// @param host the instance whose threads encode
/// @param array the file or pipe to read
/// @param path the file or pipe to write
/// @param options the error target, and how to encode. `progress` is also called while a pipe
///     stalls, and may throw to stop.
/// @param saving how much to gather; for a file, whether to sync, and to replace one that exists
template <HostExecutionSpace Host>
codec::BrickReport compress_pipe(Host const& host, ArrayFile const& array, std::string const& path,
                                 codec::BrickOptions const& options,
                                 FileSaveOptions const& saving = {}) {
  using namespace detail::bricks;
  return compress_piped(detail::share_new<SlabDeviceOn<Host>>(host, options), array, path, options,
                        saving);
}

/// Like `decompress_file`, where either path may be a pipe. It holds a layer of bricks in memory,
/// and needs no temporary file. A pipe gets each brick's values once their checksum has passed, so
/// it may have had a part of the array when later damage is found. Local; blocks. Also throws if
/// the input ends early or late, or if an end is a terminal.
/// @param host the instance whose threads decode
/// @param path the file or pipe to read
/// @param array the file or pipe to write, with the `extents` of the box if there is one
/// @param options as for `decompress_file`. `progress` is also called while a pipe stalls.
/// @param saving for a file, whether to sync, and to replace one that exists
template <HostExecutionSpace Host>
codec::BrickReport decompress_pipe(Host const& host, std::string const& path,
                                   ArrayFile const& array,
                                   codec::BrickReadOptions const& options = {},
                                   FileSaveOptions const& saving = {}) {
  using namespace detail::bricks;
  return decompress_piped(*engine_for(host, options), path, array, options, saving);
}

}  // namespace latkit::io
