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

/// Whether every bit comes back, whatever the values are.
inline bool asks_for_lossless(codec::BrickOptions const& options) {
  using Kind = codec::ErrorTarget::Kind;
  if (options.target.kind == Kind::psnr || options.target.kind == Kind::ratio) return false;
  if (options.component_bounds.empty()) return options.target.value == 0;
  return std::ranges::all_of(options.component_bounds, [](double bound) { return bound == 0; });
}

/// Where a stream goes. Dropping it before `commit` leaves nothing.
class StreamSink {
 public:
  StreamSink() = default;
  StreamSink(StreamSink const&) = delete;
  StreamSink& operator=(StreamSink const&) = delete;
  virtual ~StreamSink() = default;

  /// Local. Ranges come in any order.
  virtual void write(int64_t offset, std::span<uint8_t> bytes) = 0;
  /// Collective. Adds to the report's notices.
  virtual void commit(codec::BrickReport& report) = 0;

  StreamEncoder::Write writer() {
    return [this](int64_t offset, std::span<uint8_t> bytes) { write(offset, bytes); };
  }
};

/// It is called once the options have been checked, so that wrong ones leave no trace.
using OpenSink = std::function<std::unique_ptr<StreamSink>()>;

class FileSink final : public StreamSink {
 public:
  /// Collective.
  FileSink(Ranks const& ranks, StoragePointer const& storage, OutputRequest const& request)
      : output_(ranks, storage),
        file_(Direction::save, NumberedFiles::output(*storage, output_.add(request))) {}

  static OpenSink opener(Ranks const& ranks, StoragePointer const& storage,
                         OutputRequest const& request) {
    return [=] { return std::make_unique<FileSink>(ranks, storage, request); };
  }

  void write(int64_t offset, std::span<uint8_t> bytes) override {
    file_.move(offset, std::as_writable_bytes(bytes));
  }
  void commit(codec::BrickReport& report) override {
    output_.commit({report.info.stream_bytes}, report.notices);
  }

 private:
  OutputFiles output_;
  FilePipeline file_;
};

/// Collective.
inline codec::BrickReport save_stream(Engine& engine, Ranks const& ranks, Values& values,
                                      OpenSink const& open_sink,
                                      codec::BrickOptions const& options) {
  StreamEncoder encoder(engine, ranks, values, options);
  auto const sink = open_sink();
  codec::BrickReport report = encoder.encode(sink->writer());
  sink->commit(report);
  return report;
}

}  // namespace latkit::detail::bricks
