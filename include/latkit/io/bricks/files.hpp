// Brick streams and models in files. Every call blocks. One that is given a field or a communicator
// is collective and throws the same Error on every rank; the others are local and need no MPI.
#pragma once

#include <latkit/codec/bricks.hpp>
#include <latkit/io/bricks/detail/array_values.hpp>
#include <latkit/io/bricks/detail/stream_file.hpp>
#include <latkit/io/bricks/options.hpp>
#include <latkit/io/storage/posix.hpp>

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
  EngineOn<Exec> engine(exec, options.threads);
  auto const [ranks, values] = ranks_and_values(exec, array, options.order);
  return save_stream(engine, ranks, *values, detail::erase_storage(storage),
                     request_for(path, saving), options);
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
  EngineOn<Exec> engine(exec, options.threads);
  auto const [ranks, values] = ranks_and_values(exec, array, options.order);
  return open_stream(ranks, detail::erase_storage(storage), path, options)
      .decode_into(engine, *values);
}

/// What a stream's header says. Local. Throws unless the header is sound and the file is as long as
/// its index says.
/// @tparam S the storage policy
/// @param path the stream
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
codec::BrickInfo read_brick_info(std::string const& path, S const& storage = S()) {
  auto stream = detail::bricks::open_stream({}, detail::erase_storage(storage), path, {});
  if (auto const problem = stream.check_length()) throw Error(*problem);
  return stream.info();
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
  EngineOn<Exec> engine(exec, options.threads);
  auto stream =
      open_stream(detail::Ranks(Communicator(comm)), detail::erase_storage(storage), path, options);
  stream.decode(engine, stream.header().grid().whole(), nullptr, true);
  return stream.finish(true, true);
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
  detail::FilePublication place(detail::erase_storage(storage),
                                detail::bricks::request_for(path, saving));
  auto const bytes = model.bytes();
  place.commit_contents({reinterpret_cast<char const*>(bytes.data()), bytes.size()});
  notices = place.notices();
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
  auto const files = detail::erase_storage(storage);
  auto const file = detail::bricks::open_on_all({}, files, path);
  std::vector<std::byte> bytes(
      std::min<std::int64_t>(file->size(), 2 * detail::bricks::Model::most_bytes));
  file->read(0, bytes);
  return detail::share_new<codec::BrickModel>(codec::BrickModel::from_bytes(bytes, path));
}

/// The result of `brick_file_kind`.
enum class BrickFile {
  no,      ///< anything else, or no regular file
  stream,  ///< a compressed array
  model    ///< a pretrained model
};

/// What a file's first bytes say that it is. Local. Throws if the storage fails.
/// @tparam S the storage policy
/// @param path need not exist
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
BrickFile brick_file_kind(std::string const& path, S const& storage = S()) {
  auto const files = detail::erase_storage(storage);
  if (files->kind(path) != PathKind::file || files->status(path).is_special) return BrickFile::no;
  auto const file = files->open(path);
  std::string start(std::min<std::int64_t>(file->size(), 8), '\0');
  file->read(0, std::as_writable_bytes(std::span(start)));
  if (start.starts_with(detail::bricks::stream_magic)) return BrickFile::stream;
  return codec::BrickModel::starts_like_one(std::as_bytes(std::span(start))) ? BrickFile::model
                                                                             : BrickFile::no;
}

}  // namespace latkit::io
