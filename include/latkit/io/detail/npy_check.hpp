// Checking a .npy file against its trailer, without a field to load it into.
#pragma once

#include <latkit/core/detail/ranks.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/crc_terms.hpp>
#include <latkit/io/detail/file_pipeline.hpp>
#include <latkit/io/detail/npy_trailer.hpp>

namespace latkit::detail {

/// Collective. Throws unless the `bytes` from `offset` on have the CRC that follows them.
inline void check_npy_trailer(Ranks const& ranks, NumberedFiles const& file, std::int64_t offset,
                              std::int64_t bytes) {
  FilePipeline pipeline(Direction::load, file);
  CrcTerms sum(&io::Crc32::update, 1, bytes, FilePipeline::most_threads({}));
  ranks.collectively([&] {
    std::int64_t const first = share_start(bytes, ranks.rank(), ranks.size());
    std::int64_t const end = share_start(bytes, ranks.rank() + 1, ranks.size());
    std::vector<FileRange> ranges;
    pipeline.append_ranges(ranges, {0, offset + first, end - first});
    auto const add = [&](std::size_t i, std::span<std::byte> stored, int thread) {
      sum.add(0, ranges[i].offset - offset, stored, thread);
    };
    Meter uncounted;
    pipeline.run(ranges, {add}, uncounted);
  });
  std::uint32_t const crc = crc_from_terms(ranks.reduce(sum.terms()[0], MPI_BXOR), bytes);
  ranks.collectively([&] {
    AnyFile& input = pipeline.file(0);
    auto const tail = read_npy_tail(input, offset + bytes);
    if (!tail) fail(ErrorKind::corrupt, input.path(), "is truncated: its checksum has gone");
    require_npy_crc(input.path(), crc, tail->trailer.crc);
  });
}

}  // namespace latkit::detail
