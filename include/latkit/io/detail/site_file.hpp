// All that a format whose sites lie in global order tells `transfer_sites`: where its bytes are,
// and how they are converted and summed.
#pragma once

#include <cstdint>
#include <functional>
#include <latkit/core/report.hpp>
#include <latkit/io/detail/direction.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/plan/transport.hpp>
#include <span>

namespace latkit::detail {

/// Consecutive sites of a file.
struct SiteChunk {
  /// The number of the first in the whole lattice.
  std::int64_t first;
  std::int64_t sites;
  /// As the file holds them.
  std::span<std::byte> stored;
  /// As the field does, site by site. The same as `stored` unless the codec converts.
  std::span<std::byte> values;
};

/// A format's work on the data. All ranks have the same.
struct SiteCodec {
  std::int64_t stored_site_bytes;
  /// Whether `apply` makes a chunk's values from its stored bytes, or for a save the reverse.
  bool converts;
  /// Under which its time is reported.
  Phase phase;
  /// It also adds the chunk to a checksum. Threads numbered from 0 up to the concurrency of the
  /// host call it at once, for chunks in any order. It may throw, and it may be empty.
  std::function<void(SiteChunk const&, int thread)> apply;
};

/// An open file, with the first site at byte `offset`.
struct SiteFile {
  AnyFile& file;
  std::int64_t offset;
  /// For threads that open it again.
  AnyStorage const& storage;
  std::string const& path;
};

/// All ranks pass the same ones.
struct TransferOptions {
  std::int64_t buffer_bytes;
  int io_ranks;
  PlanOptions plan;
};

}  // namespace latkit::detail
