// The calls on brick streams and models in files, once their types are erased.
#pragma once

#include <latkit/io/bricks/detail/array_file.hpp>
#include <latkit/io/bricks/detail/piped_arrays.hpp>
#include <latkit/io/bricks/detail/slab_encoder.hpp>

namespace latkit::detail::bricks {

LATKIT_ENTRY_POINT codec::BrickReport save_to_file(Engine& engine, Ranks const& ranks,
                                                   Values& values, StoragePointer const& storage,
                                                   std::string const& path,
                                                   codec::BrickOptions const& options,
                                                   io::FileSaveOptions const& saving) {
  return save_stream(engine, ranks, values,
                     FileSink::opener(ranks, storage, request_for(path, saving)), options);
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
  auto const opener = [&](bool is_lossless) {
    return FileSink::opener(ranks, files, request_for(path, saving, array.path, is_lossless));
  };
  return compress_from_file(engine, ranks, files, array, opener, options);
}

LATKIT_ENTRY_POINT codec::BrickReport decompress_array(Engine& engine, MPI_Comm comm,
                                                       StoragePointer const& files,
                                                       std::string const& path,
                                                       io::ArrayFile const& array,
                                                       codec::BrickReadOptions const& options,
                                                       io::FileSaveOptions const& saving) {
  Ranks const ranks{Communicator(comm)};
  ranks.require_same(digest(array.path, array.extents, array.format, options.origin),
                     "the output or the box of a decompression");
  auto stream = open_stream(ranks, files, path, options);
  ArrayOutput values(stream, path, array, options);
  OutputFiles output(ranks, files);
  auto const file = output.add(request_for(array.path, saving, path, values.is_whole()));
  codec::BrickReport report = values.decode(engine, ranks, NumberedFiles::output(*files, file));
  output.commit({values.bytes()}, report.notices);
  return report;
}

LATKIT_ENTRY_POINT std::unique_ptr<SlabConsumer> open_slabs(std::shared_ptr<SlabDevice> device,
                                                            ArrayShape const& shape,
                                                            StoragePointer const& storage,
                                                            std::string const& path,
                                                            codec::BrickOptions const& options,
                                                            io::FileSaveOptions const& saving) {
  return std::make_unique<SlabEncoder>(std::move(device), shape,
                                       FileSink::opener({}, storage, request_for(path, saving)),
                                       options, saving.buffer_bytes);
}

LATKIT_ENTRY_POINT bool names_a_pipe(std::string const& path) { return Pipe::is_at(path); }

LATKIT_ENTRY_POINT codec::BrickReport compress_piped(std::shared_ptr<SlabDevice> const& host,
                                                     io::ArrayFile const& array,
                                                     std::string const& path,
                                                     codec::BrickOptions const& options,
                                                     io::FileSaveOptions const& saving) {
  refuse_npz(path);
  auto const files = erase_storage(io::PosixStorage());
  auto const opener = [&](bool is_lossless) -> OpenSink {
    if (Pipe::is_at(path))
      return
          [&] { return std::make_unique<PipeSink>(path, options.progress, saving.buffer_bytes); };
    return FileSink::opener({}, files,
                            request_for(path, saving, Pipe::place_of(array.path), is_lossless));
  };
  if (Pipe::is_at(array.path))
    return compress_from_pipe(host, array, opener(false), options, saving.buffer_bytes);
  return compress_from_file(host->engine(), {}, files, array, opener, options);
}

LATKIT_ENTRY_POINT codec::BrickReport decompress_piped(Engine& engine, std::string const& path,
                                                       io::ArrayFile const& array,
                                                       codec::BrickReadOptions const& options,
                                                       io::FileSaveOptions const& saving) {
  auto const files = erase_storage(io::PosixStorage());
  std::optional<PipedStream> input;
  if (Pipe::is_at(path)) input.emplace(path, options.progress);
  auto stream = input ? input->open(options) : open_stream({}, files, path, options);
  ArrayOutput values(stream, input ? input->name() : path, array, options);
  std::optional<OutputFiles> output;
  std::shared_ptr<AnyFile> file;
  if (Pipe::is_at(array.path)) {
    file = OrderedPipe::open(array.path, options.progress);
  } else {
    file = output.emplace(Ranks(), files)
               .add(request_for(array.path, saving, Pipe::place_of(path), values.is_whole()));
  }
  codec::BrickReport report = values.decode(engine, {}, NumberedFiles::output(*files, file));
  if (input) input->read_to_end();
  if (output) output->commit({values.bytes()}, report.notices);
  return report;
}

LATKIT_ENTRY_POINT std::shared_ptr<Values> open_training_file(StoragePointer const& storage,
                                                              io::ArrayFile const& array) {
  return open_array({}, storage, array).values;
}

}  // namespace latkit::detail::bricks
