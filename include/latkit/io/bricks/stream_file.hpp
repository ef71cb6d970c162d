// Files that all ranks of a compression read or write.
#pragma once

#include <latkit/codec/bricks/decoder.hpp>
#include <latkit/codec/bricks/encoder.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/storage/file_replacement.hpp>

namespace latkit {
namespace io {

/// All ranks pass the same ones.
struct FileSaveOptions {
  /// Without it a save still survives a killed job, but not a failed machine.
  bool sync = true;
  /// Replace a file that exists.
  bool overwrite = true;
};

}  // namespace io

namespace detail::bricks {

/// Collective.
inline std::shared_ptr<AnyFile> open_on_all(Ranks const& ranks, AnyStorage const& storage,
                                            std::string const& path) {
  ranks.require_same(digest(path), "the path of a file");
  std::shared_ptr<AnyFile> file;
  ranks.collectively([&] {
    if (storage.kind(path) != PathKind::file) fail(ErrorKind::usage, path, "no such file");
    file = storage.open(path);
  });
  return file;
}

/// Collective.
inline StreamDecoder open_stream(Ranks const& ranks, StoragePointer const& storage,
                                 std::string const& path, codec::BrickReadOptions const& options) {
  auto const file = open_on_all(ranks, *storage, path);
  int64_t size = 0;
  ranks.collectively([&] { size = file->size(); });
  return {ranks,
          {path, size,
           [storage, file](int64_t offset, std::span<uint8_t> to) {
             file->read(offset, std::as_writable_bytes(to));
           }},
          options};
}

/// Collective.
inline codec::BrickReport save_stream(Engine& engine, Ranks const& ranks, Values& values,
                                      StoragePointer const& storage, std::string const& path,
                                      codec::BrickOptions const& options,
                                      io::FileSaveOptions const& saving) {
  StreamEncoder encoder(engine, ranks, values, options);
  codec::BrickReport report;
  replace_on_all(ranks, storage, path, {saving.sync, saving.overwrite},
                 [&](std::shared_ptr<AnyFile> const& file) {
                   report = encoder.encode([&](int64_t offset, std::span<uint8_t const> bytes) {
                     file->write(offset, std::as_bytes(bytes));
                   });
                 });
  return report;
}

}  // namespace detail::bricks
}  // namespace latkit
