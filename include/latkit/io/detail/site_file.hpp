// All that a format of whole sites tells `transfer_sites`: where its bytes are, and how they are
// summed and converted.
#pragma once

#include <cstdint>
#include <functional>
#include <latkit/io/detail/file_ranges.hpp>
#include <latkit/plan/transport.hpp>
#include <span>

namespace latkit::detail {

/// Consecutive sites of a file.
struct SiteChunk {
  int file;
  /// The number of the first, as the format counts: in a file in global order, over the lattice.
  std::int64_t first;
  std::int64_t sites;
  /// As the file holds them.
  std::span<std::byte> stored;
  /// As the field does, site by site.
  std::span<std::byte> values;
};

/// A format's work on the data. All ranks have the same.
struct SiteCodec {
  /// Threads below `FilePipeline::most_threads` call it at once, for chunks in any order. It may
  /// throw.
  using Step = std::function<void(SiteChunk const&, int thread)>;

  std::int64_t stored_site_bytes;
  /// Adds a chunk's stored bytes to a sum. It may be empty.
  Step checksum = {};
  /// Makes a chunk's values from its stored bytes, or for a save the reverse. If it is empty, they
  /// are the same.
  Step convert = {};
};

/// One file in global order, with the first site at byte `offset`.
struct SiteFile {
  NumberedFiles files;
  std::int64_t offset;
};

/// All ranks pass the same ones.
struct TransferOptions {
  std::int64_t buffer_bytes;
  int io_ranks;
  PlanOptions plan;
};

}  // namespace latkit::detail
