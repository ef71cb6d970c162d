// Files that all ranks of a compression read or write.
#pragma once

#include <latkit/codec/bricks/detail/decoder.hpp>
#include <latkit/codec/bricks/detail/encoder.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/bricks/options.hpp>
#include <latkit/io/detail/file_pipeline.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail::bricks {

/// `source`, if there is one, may be replaced only by an output that `is_lossless`.
inline OutputRequest request_for(std::string const& path, io::FileSaveOptions const& saving,
                                 std::string const& source = "", bool is_lossless = false) {
  OutputRequest request{path, saving.sync, saving.overwrite, saving.inputs, is_lossless};
  if (!source.empty()) request.inputs.insert(request.inputs.begin(), source);
  return request;
}

/// Collective.
inline NumberedFiles pin_input(Ranks const& ranks, StoragePointer const& storage,
                               std::string const& path) {
  ranks.require_same(digest(path), "the path of a file");
  auto const pinned = pin_file(ranks, storage, path);
  ranks.collectively([&] { require_file(*pinned, path); });
  return NumberedFiles::input(pinned, path);
}

/// Collective.
inline StreamDecoder open_stream(Ranks const& ranks, StoragePointer const& storage,
                                 std::string const& path, codec::BrickReadOptions const& options) {
  auto const file = share_new<FilePipeline>(Direction::load, pin_input(ranks, storage, path));
  int64_t size = 0;
  ranks.collectively([&] { size = file->file(0).size(); });
  return {ranks,
          {path, size,
           [file](int64_t offset, std::span<uint8_t> to) {
             file->move(offset, std::as_writable_bytes(to));
           }},
          options};
}

/// Collective.
inline codec::BrickReport save_stream(Engine& engine, Ranks const& ranks, Values& values,
                                      StoragePointer const& storage, OutputRequest const& request,
                                      codec::BrickOptions const& options) {
  StreamEncoder encoder(engine, ranks, values, options);
  OutputFiles output(ranks, storage);
  FilePipeline file(Direction::save, NumberedFiles::output(*storage, output.add(request)));
  codec::BrickReport report = encoder.encode([&](int64_t offset, std::span<uint8_t> bytes) {
    file.move(offset, std::as_writable_bytes(bytes));
  });
  output.commit({report.info.stream_bytes}, report.notices);
  return report;
}

}  // namespace latkit::detail::bricks
