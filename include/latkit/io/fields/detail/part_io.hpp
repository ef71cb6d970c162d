// A field set's side of the pipeline: its files, where a record's payloads lie, and their CRCs.
#pragma once

#include <latkit/io/buffer_bound.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/file_pipeline.hpp>
#include <latkit/io/fields/detail/index_file.hpp>
#include <latkit/io/fields/detail/site_bits.hpp>

namespace latkit::detail::fieldset {

/// One record's payloads in all files of a set. This rank sums the bytes that it reads or writes.
class Payloads {
 public:
  /// The record lies from `starts` up to `stops`.
  Payloads(CrcFunction update_crc, FieldKey const& key, Coord<4> const& layout, Offsets starts,
           Offsets stops)
      : header_bytes_(header_bytes(key.name)),
        bitset_bytes_(bitset_bytes(key, layout)),
        starts_(std::move(starts)),
        stops_(std::move(stops)),
        terms_(update_crc, static_cast<int>(starts_.size()), 0, 1) {}

  /// For a record that gets `row_bytes[file]` after each bitset.
  static Payloads appended(CrcFunction crc, FieldKey const& key, Coord<4> const& layout,
                           Offsets const& starts, Offsets row_bytes) {
    Payloads payloads(crc, key, layout, starts, std::move(row_bytes));
    for (int file = 0; file < std::ssize(starts); ++file)
      payloads.stops_[file] += payloads.rows_offset(file);
    return payloads;
  }

  Offsets const& starts() const { return starts_; }
  Offsets const& stops() const { return stops_; }
  std::int64_t offset(int file) const { return starts_[file] + header_bytes_; }
  std::int64_t bytes(int file) const { return stops_[file] - offset(file); }
  std::int64_t rows_offset(int file) const { return offset(file) + bitset_bytes_; }
  std::int64_t row_bytes(int file) const { return stops_[file] - rows_offset(file); }

  void allow_threads(HostWorkers const& workers) {
    terms_.allow_threads(FilePipeline::most_threads(workers));
  }

  /// Sums the bytes at `offset` of a file. Counted from there, all payloads end at 0.
  void add(int file, std::int64_t offset, std::span<std::byte const> stored, int thread = 0) {
    if (!stored.empty()) terms_.add(file, offset - stops_[file], stored, thread);
  }

  /// Collective, and only once. Afterwards each rank has what all have summed.
  void sum_over(Communicator const& comm) { comm.all_reduce(std::span(terms_.terms()), MPI_BXOR); }

  std::uint32_t crc(int file) { return crc_from_terms(terms_.terms()[file], bytes(file)); }

 private:
  std::int64_t header_bytes_;
  std::int64_t bitset_bytes_;
  Offsets starts_;
  Offsets stops_;
  CrcTerms terms_;
};

/// One rank's pipeline to the part files. Between calls it keeps nothing of Kokkos's, which readers
/// and writers may outlive.
class PartIo : public FilePipeline {
 public:
  PartIo(Direction direction, StoragePointer const& storage, PartGrid const& parts)
      : FilePipeline(direction,
                     NumberedFiles::at_paths(direction, storage,
                                             [parts](int file) { return parts.path(file); }),
                     idle()) {}

  /// The pipeline has `resources` while `work` runs.
  void with(Resources const& resources, FunctionRef<void()> work) {
    set_resources(resources);
    try {
      work();
    } catch (...) {
      set_resources(idle());
      throw;
    }
    set_resources(idle());
  }

  /// Local. Moves and sums parts of payloads. Those without memory are read only to be summed.
  void transfer(HostWorkers const& workers, Payloads& payloads, std::span<FileRange const> parts,
                Meter& meter) {
    payloads.allow_threads(workers);
    with({workers, io::default_buffer_bytes}, [&] {
      std::vector<FileRange> ranges;
      for (FileRange const& part : parts) append_ranges(ranges, part);
      auto const sum = [&](std::size_t i, std::span<std::byte> stored, int thread) {
        payloads.add(ranges[i].file, ranges[i].offset, stored, thread);
      };
      // The caller reports progress, in bytes of all ranks.
      Meter silent;
      run(ranges, {sum}, silent);
      meter.absorb(silent.phases(), 1);
    });
  }

  /// Hands what this rank has written to the file system, and with `sync` makes it durable.
  void finish_writes(bool sync) {
    if (sync) return sync_files();
    close_files();
  }

 private:
  static Resources idle() { return {HostWorkers(), io::default_buffer_bytes}; }
};

}  // namespace latkit::detail::fieldset
