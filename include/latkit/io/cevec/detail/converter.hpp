// What the mover of a set's bytes is given: the settings of a call, and a converter.
#pragma once

#include <algorithm>
#include <latkit/core/detail/pipeline.hpp>
#include <latkit/core/detail/workers.hpp>
#include <latkit/io/cevec/detail/chunks.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/file_ranges.hpp>
#include <span>

namespace latkit::detail::cevec {

/// Turns stored bytes into values in memory, or values into stored bytes.
class Converter {
 public:
  Converter() = default;
  Converter(Converter const&) = delete;
  Converter& operator=(Converter const&) = delete;
  virtual ~Converter() = default;

  /// One chunk, on a host thread; many threads call it at once.
  virtual void convert(Chunk const& /*chunk*/, std::byte* /*data*/) const {}

  /// `convert` takes the same chunk of so many consecutive refs at once. It is given the first, and
  /// the bytes of all, one after another. Only for the basis.
  virtual int group() const { return 1; }

  /// The chunk in host memory, if that holds it just as it is stored; a save then copies nothing.
  virtual std::byte const* as_stored(Chunk const& /*chunk*/) const { return nullptr; }

  /// If true, `launch` and `wait` take the place of `convert`.
  virtual bool uses_kernels() const { return false; }
  /// Queues a batch's transfer and conversion on its stream.
  virtual void launch(RangeBatch const& /*batch*/, std::span<Chunk const> /*chunks*/) {}
  /// Blocks until that is done.
  virtual void wait(RangeBatch const& /*batch*/) {}
};

/// The shares of a call's bound on working memory.
struct Budget {
  std::int64_t total;

  /// The pipeline's buffers, on the host and on a device.
  std::int64_t pipeline() const { return total / 2; }
  /// Lists of blocks, sites and chunks; three may exist at once.
  std::int64_t table() const { return total / 16; }
  /// Values on their way between files, layouts or ranks; a plan's messages take as much again.
  std::int64_t exchange() const { return total / 8; }

  std::int64_t table_blocks() const {
    return std::max<std::int64_t>(1, table() / std::int64_t{sizeof(BlockRef) + 8});
  }
};

/// What the calls on sets have in common.
struct Context {
  HostWorkers workers;
  CrcFunction crc;
  Budget budget;
  bool force_staging = false;
  bool legacy_order = false;
  /// The caller's thread has fenced once, and goes on queueing work that must not be waited for.
  bool in_background = false;
  int io_ranks = 0;
};

}  // namespace latkit::detail::cevec
