// Moving a field's rows from or to a record: the share pipeline, with a field set's codec and CRC.
#pragma once

#include <atomic>
#include <cmath>
#include <cstring>
#include <latkit/io/detail/number_bytes.hpp>
#include <latkit/io/fields/detail/part_io.hpp>
#include <latkit/io/fields/detail/rows.hpp>
#include <latkit/io/fields/detail/shares.hpp>

namespace latkit::detail::fieldset {

/// Where a reader or writer keeps its windows' buffers: for a device and for the host, until Kokkos
/// is finalised.
inline std::shared_ptr<PlanCache> buffer_cache() { return std::make_shared<PlanCache>(2); }

class RowTransfer {
 public:
  /// Collective. It refers to `comm` and `rows`. `cache` keeps buffers for later transfers.
  RowTransfer(Communicator const& comm, AnyRows const& rows,
              std::shared_ptr<Shares const> const& shares, bool by_holders, PlanCache& cache,
              std::int64_t buffer_bytes)
      : comm_(comm),
        rows_(rows),
        share_(shares, by_holders ? &shares->of_holder : &shares->of_owner),
        windows_(rows.windows(comm, {share_, &share_->route}, cache)),
        buffer_bytes_(std::max<std::int64_t>(1, buffer_bytes)) {}

  /// Collective. Reads or writes this rank's rows, and sums them in `payloads`.
  void run(PartIo& io, Payloads& payloads, Meter& meter) {
    std::int64_t const site_bytes = rows_.shape.site_bytes();
    SiteCodec codec{site_bytes, [&](SiteChunk const& chunk, int thread) {
                      std::int64_t const first = payloads.rows_offset(chunk.file);
                      payloads.add(chunk.file, first + chunk.first * site_bytes, chunk.stored,
                                   thread);
                    }};
    if (rows_.shape.as_float) {
      codec.convert = [&](SiteChunk const& chunk, int /*thread*/) {
        if (io.is_loading()) return widen_floats(chunk.stored, chunk.values.data());
        encode(chunk.stored, chunk, 0);
      };
    }
    std::vector<StoredSites> spans = share_->spans;
    for (StoredSites& span : spans)
      span.offset = payloads.rows_offset(span.file) + span.first * site_bytes;
    payloads.allow_threads(rows_.workers);
    io.with({rows_.workers, pipeline_part_of(buffer_bytes_), site_bytes}, [&] {
      SharePipeline(io, spans, codec, *windows_, meter).run(comm_, {buffer_bytes_, 0, {}});
    });
  }

  /// In place of `run`: hands this rank's values to `take`, and leaves `io` to other threads.
  void divert(PartIo& io, std::function<void(SiteChunk const&)> take, Meter& meter) {
    SiteCodec const codec{rows_.shape.site_bytes()};
    SharePipeline pipeline(io, share_->spans, codec, *windows_, meter);
    pipeline.divert = std::move(take);
    pipeline.run(comm_, {buffer_bytes_, 0, {}});
  }

  /// Makes the stored bytes of `chunk` from byte `first` on, which is where a float may start.
  void encode(std::span<std::byte> stored, SiteChunk const& chunk, std::int64_t first) {
    if (!rows_.shape.as_float) {
      std::memcpy(stored.data(), chunk.values.data() + first, stored.size());
    } else if (narrow_doubles(stored, chunk.values.data() + 2 * first)) {
      overflowed_ = true;
    }
  }

  /// Collective. Whether any finite double was too large for a float.
  bool overflowed() const {
    return rows_.shape.as_float && comm_.all_reduce(std::int64_t{overflowed_}, MPI_MAX) != 0;
  }

 private:
  Communicator const& comm_;
  AnyRows const& rows_;
  std::shared_ptr<Share const> share_;
  std::unique_ptr<ShareWindows> windows_;
  std::int64_t buffer_bytes_;
  std::atomic<bool> overflowed_ = false;
};

}  // namespace latkit::detail::fieldset
