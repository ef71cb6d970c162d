// The calls on brick streams and models in files, once their types are erased.
#pragma once

#include <latkit/io/bricks/detail/array_file.hpp>

namespace latkit::detail::bricks {

LATKIT_ENTRY_POINT codec::BrickReport save_to_file(Engine& engine, Ranks const& ranks,
                                                   Values& values, StoragePointer const& storage,
                                                   std::string const& path,
                                                   codec::BrickOptions const& options,
                                                   io::FileSaveOptions const& saving) {
  return save_stream(engine, ranks, values, storage, request_for(path, saving), options);
}

LATKIT_ENTRY_POINT codec::BrickReport load_from_file(Engine& engine, Ranks const& ranks,
                                                     Values& values, StoragePointer const& storage,
                                                     std::string const& path,
                                                     codec::BrickReadOptions const& options) {
  return open_stream(ranks, storage, path, options).decode_into(engine, values);
}

LATKIT_ENTRY_POINT codec::BrickInfo info_in_file(StoragePointer const& storage,
                                                 std::string const& path) {
  auto stream = open_stream({}, storage, path, {});
  if (auto const problem = stream.check_length()) throw Error(*problem);
  return stream.info();
}

LATKIT_ENTRY_POINT codec::BrickReport verify_file(Engine& engine, MPI_Comm comm,
                                                  StoragePointer const& storage,
                                                  std::string const& path,
                                                  codec::BrickReadOptions const& options) {
  auto stream = open_stream(Ranks(Communicator(comm)), storage, path, options);
  stream.decode(engine, stream.header().grid().whole(), nullptr, true);
  return stream.finish(true, true);
}

/// Returns the notices.
LATKIT_ENTRY_POINT std::vector<std::string> save_model(StoragePointer const& storage,
                                                       std::string const& path,
                                                       codec::BrickModel const& model,
                                                       io::FileSaveOptions const& saving) {
  FilePublication place(storage, request_for(path, saving));
  auto const bytes = model.bytes();
  place.commit_contents({reinterpret_cast<char const*>(bytes.data()), bytes.size()});
  return place.notices();
}

LATKIT_ENTRY_POINT codec::BrickModel load_model(StoragePointer const& storage,
                                                std::string const& path) {
  auto const file = pin_input({}, storage, path).open(0);
  std::vector<std::byte> bytes(std::min<int64_t>(file->size(), 2 * Model::most_bytes));
  file->read(0, bytes);
  return codec::BrickModel::from_bytes(bytes, path);
}

LATKIT_ENTRY_POINT io::BrickFile kind_of_file(AnyStorage const& storage, std::string const& path) {
  if (storage.kind(path) != PathKind::file || storage.status(path).is_special)
    return io::BrickFile::no;
  std::string const start = storage.open(path)->read_text(0, 8);
  if (start.starts_with(stream_magic)) return io::BrickFile::stream;
  bool const is_model = codec::BrickModel::starts_like_one(std::as_bytes(std::span(start)));
  return is_model ? io::BrickFile::model : io::BrickFile::no;
}

LATKIT_ENTRY_POINT codec::BrickReport compress_array(Engine& engine, MPI_Comm comm,
                                                     StoragePointer const& files,
                                                     io::ArrayFile const& array,
                                                     std::string const& path,
                                                     codec::BrickOptions const& options,
                                                     io::FileSaveOptions const& saving) {
  Ranks const ranks{Communicator(comm)};
  refuse_npz(path);
  bool const is_lossless =
      options.target.kind != codec::ErrorTarget::Kind::psnr && options.target.value == 0;
  return save_stream(engine, ranks, *open_array(ranks, files, array), files,
                     request_for(path, saving, array.path, is_lossless), options);
}

LATKIT_ENTRY_POINT codec::BrickReport decompress_array(Engine& engine, MPI_Comm comm,
                                                       StoragePointer const& files,
                                                       std::string const& path,
                                                       io::ArrayFile const& array,
                                                       codec::BrickReadOptions const& options,
                                                       io::FileSaveOptions const& saving) {
  Ranks const ranks{Communicator(comm)};
  ranks.require_same(digest(array.path, array.extents, options.origin),
                     "the output or the box of a decompression");
  auto stream = open_stream(ranks, files, path, options);
  ArrayShape shape = stream.header().shape;
  int const axes = shape.axes;
  set_extents(shape, path, array.extents);
  shape.axes = std::max(shape.axes, axes);
  stream.box_for(shape);
  std::string const header = header_for(array.path, shape);
  OutputFiles output(ranks, files);
  bool const is_whole = shape.extents == stream.header().shape.extents;
  auto const file = output.add(request_for(array.path, saving, path, is_whole));
  ranks.on_root([&] { file->write(0, std::as_bytes(std::span(header))); });
  FileValues values(shape, ranks, Direction::save, NumberedFiles::output(*files, file),
                    std::ssize(header));
  codec::BrickReport report = stream.decode_into(engine, values);
  output.commit({std::ssize(header) + shape.bytes().value_or(0)}, report.notices);
  return report;
}

LATKIT_ENTRY_POINT std::shared_ptr<Values> open_training_file(StoragePointer const& storage,
                                                              io::ArrayFile const& array) {
  return open_array({}, storage, array);
}

}  // namespace latkit::detail::bricks
