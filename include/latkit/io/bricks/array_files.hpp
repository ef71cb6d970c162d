// From raw and .npy files to brick streams and back, on CPUs and in bounded memory.
#pragma once

#include <latkit/codec/bricks/trainer.hpp>
#include <latkit/io/bricks/detail/entry_points.hpp>
#include <latkit/io/bricks/options.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/plan/copy_plan.hpp>

namespace latkit::io {

/// Compresses an array in a file to a brick stream, as `save_bricks` would, in bounded memory.
/// Collective; blocks. Also throws, on all ranks, if the file's size is not that of its extents, if
/// it is a checkpoint that fails its CRC, or if a lossy stream would replace it.
/// @tparam S the storage policy
/// @param host the instance whose threads encode
/// @param comm the ranks that share the work; any number
/// @param array the file to read
/// @param path the stream to write
/// @param options the error target, and how to encode
/// @param saving whether to sync, and to replace a file that exists
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, HostExecutionSpace Host>
codec::BrickReport compress_file(Host const& host, MPI_Comm comm, ArrayFile const& array,
                                 std::string const& path, codec::BrickOptions const& options,
                                 FileSaveOptions const& saving = {}, S const& storage = S()) {
  using namespace detail::bricks;
  return compress_array(*engine_for(host, options), comm, detail::erase_storage(storage), array,
                        path, options, saving);
}

/// Decodes a brick stream, or a box of it, to a raw or .npy file in bounded memory. The file
/// appears only if all checks pass. Collective; blocks. Throws on all ranks as `load_bricks` does,
/// or if a box or a preview would replace its stream.
/// @tparam S the storage policy
/// @param host the instance whose threads decode
/// @param comm the ranks that share the work; any number
/// @param path the stream to read
/// @param array the file to write. Its `extents`, if any, are those of the box; axes that they lack
///     are taken whole.
/// @param options the `origin` and `steps` of the box, the `level` of a preview, and the model if
/// the
///     stream names one
/// @param saving whether to sync, and to replace a file that exists
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, HostExecutionSpace Host>
codec::BrickReport decompress_file(Host const& host, MPI_Comm comm, std::string const& path,
                                   ArrayFile const& array,
                                   codec::BrickReadOptions const& options = {},
                                   FileSaveOptions const& saving = {}, S const& storage = S()) {
  using namespace detail::bricks;
  return decompress_array(*engine_for(host, options), comm, detail::erase_storage(storage), path,
                          array, options, saving);
}

/// Like `BrickTrainer::add`, for an array in a file. Local. Throws as `compress_file` does.
/// @tparam S the storage policy
/// @param trainer gains the array as a sample
/// @param array the file to read
/// @param options how such arrays will be compressed
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, HostExecutionSpace Host>
void add_training_file(codec::BrickTrainer<Host>& trainer, ArrayFile const& array,
                       codec::BrickOptions const& options, S const& storage = S()) {
  auto const files = detail::erase_storage(storage);
  trainer.add(detail::bricks::open_training_file(files, array), options, files);
}

}  // namespace latkit::io
