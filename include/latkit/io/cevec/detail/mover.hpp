// Gives a set's chunks to the pipeline, with their checksums and a converter. It works on one rank.
#pragma once

#include <any>
#include <latkit/io/cevec/detail/converter.hpp>
#include <latkit/io/cevec/detail/set_checksums.hpp>
#include <latkit/io/detail/file_pipeline.hpp>
#include <vector>

namespace latkit::detail::cevec {

class Mover {
 public:
  Mover(Direction direction, Context context, StoragePointer const& storage,
        io::CevecShape const& shape, std::function<std::string(int file)> const& path_of,
        SetChecksums& checksums, Meter& meter)
      : context_(std::move(context)),
        shape_(shape),
        checksums_(checksums),
        meter_(meter),
        files_(direction, NumberedFiles::at_paths(direction, storage, path_of),
               {context_.workers, context_.budget.pipeline(), min_chunk_bytes(shape),
                context_.force_staging}) {}

  Context const& context() const { return context_; }
  Meter& meter() { return meter_; }
  FilePipeline& files() { return files_; }

  /// A device's streams and buffers, which are made once and then serve all converters.
  template <class Streams, ExecutionSpace Exec>
  Streams& device_streams(Exec const& exec) {
    if (streams_.type() != typeid(Streams)) streams_ = Streams(exec, files_.ring());
    return std::any_cast<Streams&>(streams_);
  }

  /// Whether the buffers have room for a converter that takes `group` chunks at once.
  bool can_group(int group) const {
    return files_.grouped_range_bytes(group) >= min_chunk_bytes(shape_);
  }

  /// Reads or writes these vectors of these blocks. Without a converter, they are only checksummed.
  /// Local; blocks.
  void move(std::span<BlockRef const> refs, VectorRange const& range, Converter* converter) try {
    bool const on_device = converter != nullptr && converter->uses_kernels();
    bool const may_borrow = converter != nullptr && !files_.is_loading();
    constexpr std::int64_t entry_bytes = sizeof(Chunk) + sizeof(FileRange);
    std::int64_t const most_chunks = context_.budget.table() / 2 / entry_bytes;
    std::vector<Chunk> chunks;
    std::vector<FileRange> ranges;
    auto const run = [&] {
      files_.run(ranges, steps_for(refs, chunks, converter), meter_);
      chunks.clear();
      ranges.clear();
    };
    int const group = converter != nullptr ? converter->group() : 1;
    auto const add = [&](Chunk const& chunk) {
      std::byte const* const stored = may_borrow ? converter->as_stored(chunk) : nullptr;
      chunks.push_back(chunk);
      ranges.push_back({chunk.file, chunk.offset, chunk.bytes(), const_cast<std::byte*>(stored)});
      if (std::ssize(chunks) >= most_chunks && chunks.size() % group == 0) run();
    };
    if (group > 1) {
      for_each_grouped_chunk(shape_, refs, group, range, files_.grouped_range_bytes(group), add);
    } else {
      for_each_chunk(shape_, refs, range, files_.range_bytes(on_device), add);
    }
    run();
    files_.close_files();
  } catch (...) {
    files_.drop_files();
    throw;
  }

 private:
  FormatSteps steps_for(std::span<BlockRef const> refs, std::span<Chunk const> chunks,
                        Converter* converter) {
    FormatSteps steps;
    if (checksums_.is_active()) {
      steps.checksum = [=, this](std::size_t i, std::span<std::byte> stored, int thread) {
        checksums_.add(refs, chunks[i], stored, thread);
      };
    }
    if (converter == nullptr) return steps;
    if (converter->uses_kernels()) {
      steps.launch = [=](RangeBatch const& batch) {
        converter->launch(batch, chunks.subspan(batch.first_range, batch.ranges));
      };
      steps.wait = [=](RangeBatch const& batch) { converter->wait(batch); };
    } else {
      steps.group = converter->group();
      steps.codec = [=](std::size_t i, std::span<std::byte> stored, int /*thread*/) {
        converter->convert(chunks[i], stored.data());
      };
    }
    return steps;
  }

  Context context_;
  io::CevecShape shape_;
  SetChecksums& checksums_;
  Meter& meter_;
  FilePipeline files_;
  std::any streams_;
};

}  // namespace latkit::detail::cevec
