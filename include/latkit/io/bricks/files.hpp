// Brick streams and models in files. Every call blocks. One that is given a field or a communicator
// is collective and throws the same Error on every rank; the others are local and need no MPI.
#pragma once

#include <latkit/codec/bricks.hpp>
#include <latkit/io/bricks/detail/array_values.hpp>
#include <latkit/io/bricks/detail/entry_points.hpp>
#include <latkit/io/bricks/options.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/plan/copy_plan.hpp>

namespace latkit::io {

/// A View, or a distributed field, of float or double, real or complex.
template <class A>
concept BrickArray =
    codec::BrickView<A> ||
    (FieldLike<A> && detail::bricks::Compressible<std::remove_const_t<typename A::value_type>>);

/// Writes the stream that `compress_bricks` gives; it does not depend on the ranks. A stop leaves
/// the old file or the whole new one. Collective for a field, local for a View; blocks. Throws, on
/// all ranks, if the options make no sense or the storage fails.
/// @tparam S the storage policy
/// @param exec the instance that the work is queued on
/// @param path the stream to write
/// @param array the values, in memory that `exec` can reach
/// @param options the error target, and how to encode
/// @param saving whether to sync, and to replace a file that exists
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, ExecutionSpace Exec, BrickArray A>
codec::BrickReport save_bricks(Exec const& exec, std::string const& path, A const& array,
                               codec::BrickOptions const& options,
                               FileSaveOptions const& saving = {}, S const& storage = S()) {
  using namespace detail::bricks;
  auto const [ranks, values] =
      ranks_and_values<detail::Direction::save>(exec, array, options.order);
  return save_to_file(*engine_for(exec, options), ranks, *values, detail::erase_storage(storage),
                      path, options, saving);
}

/// Like `decompress_bricks`, for a stream in a file. It reads only the header, and the bricks that
/// touch the box with their entries in the index. Collective for a field, local for a View; blocks.
/// It also throws if the storage fails.
/// @tparam S the storage policy
/// @param exec the instance that the work is queued on
/// @param path the stream to read
/// @param array the destination, whose extents are those of the stream or of the box
/// @param options the `origin` of the box, and the model if the stream names one
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, ExecutionSpace Exec, BrickArray A>
  requires(!std::is_const_v<typename A::value_type>)
codec::BrickReport load_bricks(Exec const& exec, std::string const& path, A const& array,
                               codec::BrickReadOptions const& options = {},
                               S const& storage = S()) {
  using namespace detail::bricks;
  auto const [ranks, values] =
      ranks_and_values<detail::Direction::load>(exec, array, options.order);
  return load_from_file(*engine_for(exec, options), ranks, *values, detail::erase_storage(storage),
                        path, options);
}

/// What a stream's header says. Local. Throws unless the header is sound and the file is as long as
/// its index says.
/// @tparam S the storage policy
/// @param path the stream
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
codec::BrickInfo read_brick_info(std::string const& path, S const& storage = S()) {
  return detail::bricks::info_in_file(detail::erase_storage(storage), path);
}

/// Decodes every brick, and checks the checksums, the length and the hash of the values.
/// Collective; blocks. Damage is in the report; it throws if the header is not sound, or the
/// stream's model is not given.
/// @tparam S the storage policy
/// @param exec the instance that the work is queued on
/// @param comm the ranks that share the work; any number
/// @param path the stream
/// @param options the model, if the stream names one
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, ExecutionSpace Exec>
codec::BrickReport verify_bricks(Exec const& exec, MPI_Comm comm, std::string const& path,
                                 codec::BrickReadOptions const& options = {},
                                 S const& storage = S()) {
  using namespace detail::bricks;
  return verify_file(*engine_for(exec, options), comm, detail::erase_storage(storage), path,
                     options);
}

/// Writes a model file. Local. Throws if the storage fails.
/// @tparam S the storage policy
/// @param path the file to write
/// @param model from `BrickTrainer::train`
/// @param notices is set to what the user should be told
/// @param saving whether to sync, and to replace a file that exists
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage>
void save_brick_model(std::string const& path, codec::BrickModel const& model,
                      std::vector<std::string>& notices, FileSaveOptions const& saving = {},
                      S const& storage = S()) {
  notices = detail::bricks::save_model(detail::erase_storage(storage), path, model, saving);
}

/// The same as `save_brick_model(path, model, notices, saving, storage)`, without the notices.
template <Storage S = PosixStorage>
void save_brick_model(std::string const& path, codec::BrickModel const& model,
                      FileSaveOptions const& saving = {}, S const& storage = S()) {
  std::vector<std::string> notices;
  save_brick_model(path, model, notices, saving, storage);
}

/// Reads a model file. Local. Throws unless the file is a sound model.
/// @tparam S the storage policy
/// @param path what `save_brick_model` or `latkit train` wrote
/// @param storage the policy's state, if it has any
/// @return the model, as the option `model` takes it
template <ReadableStorage S = PosixStorage>
std::shared_ptr<codec::BrickModel const> load_brick_model(std::string const& path,
                                                          S const& storage = S()) {
  return detail::share_new<codec::BrickModel>(
      detail::bricks::load_model(detail::erase_storage(storage), path));
}

/// What a file's first bytes say that it is. Local. Throws if the storage fails.
/// @tparam S the storage policy
/// @param path need not exist
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
BrickFile brick_file_kind(std::string const& path, S const& storage = S()) {
  return detail::bricks::kind_of_file(*detail::erase_storage(storage), path);
}

}  // namespace latkit::io
