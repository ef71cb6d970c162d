// The work on a record's bytes as they pass: its checksums, byte order and precision.
#pragma once

#include <atomic>
#include <latkit/io/field_files/detail/share.hpp>

namespace latkit::detail::field_files {

/// Between a stored site and a field's.
struct Conversion {
  /// The bytes that are reversed at a time; 1 if none are.
  int swapped_bytes = 1;
  int stored_word = 1;
  int field_word = 1;
  std::int64_t site_bytes = 0;
  /// The part of a stored site that the field takes.
  std::int64_t first_byte = 0;
  std::int64_t taken_bytes = 0;

  /// For whole sites.
  Conversion(ByteOrder order, io::NumberType stored, int word, std::int64_t bytes)
      : stored_word(word_bytes(stored)), field_word(word), site_bytes(bytes), taken_bytes(bytes) {
    if (order != ByteOrder::little) swapped_bytes = order == ByteOrder::big ? stored_word : 8;
  }

  bool keeps_size() const { return stored_word == field_word && taken_bytes == site_bytes; }

  /// It may change the stored bytes.
  void decode(SiteChunk const& chunk) const {
    if (taken_bytes == site_bytes) return decode(chunk.stored, chunk.values.data());
    std::int64_t const field_bytes = taken_bytes / stored_word * field_word;
    for (std::int64_t site = 0; site < chunk.sites; ++site) {
      decode(chunk.stored.subspan(site * site_bytes + first_byte, taken_bytes),
             &chunk.values[site * field_bytes]);
    }
  }

  /// Returns whether a finite double has become infinite.
  bool encode(SiteChunk const& chunk) const {
    std::byte* const stored = chunk.stored.data();
    bool const overflows =
        stored_word < field_word && narrow_doubles(chunk.stored, chunk.values.data());
    if (stored_word > field_word) widen_floats(chunk.values, stored);
    swap_words(stored, stored_word == field_word ? chunk.values : chunk.stored, swapped_bytes);
    return overflows;
  }

 private:
  void decode(std::span<std::byte> stored, std::byte* values) const {
    if (stored_word == field_word) return swap_words(values, stored, swapped_bytes);
    swap_words(stored.data(), stored, swapped_bytes);
    if (stored_word < field_word) return widen_floats(stored, values);
    narrow_doubles({values, stored.size() / 2}, stored.data());
  }
};

/// The checksums of a record, over all ranks.
struct Sums {
  /// Of each part.
  std::vector<std::uint32_t> crcs;
  ScidacChecksum scidac = {};
  double norm2 = 0;
};

/// Sums the chunks of one rank's share, which threads add in any order. It refers to its arguments.
class RunningSums {
 public:
  RunningSums(StoredRecord const& record, std::int64_t site_bytes, Share const& share,
              CrcFunction crc, int threads)
      : record_(record),
        share_(share),
        site_bytes_(site_bytes),
        part_bytes_(record.parts[0].sites * site_bytes),
        terms_(crc, has_crcs() ? static_cast<int>(record.parts.size()) : 0, part_bytes_, threads),
        scidac_(record.sum == SumKind::scidac ? threads : 0, {crc, site_bytes}) {}

  void add(SiteChunk const& chunk, int thread) {
    if (has_crcs()) terms_.add(chunk.file, chunk.first * site_bytes_, chunk.stored, thread);
    if (record_.sum == SumKind::scidac) add_by_numbers(chunk, scidac_[thread]);
    if (record_.sum == SumKind::norm) norm2_ += sum_of_squares(chunk.stored);
  }

  /// Collective.
  Sums total(Communicator const& comm) {
    Sums sums{terms_.terms()};
    comm.all_reduce(std::span(sums.crcs), MPI_BXOR);
    std::uint32_t const constant = crc_from_terms(0, part_bytes_);
    for (std::uint32_t& crc : sums.crcs) crc ^= constant;
    if (record_.sum == SumKind::norm) sums.norm2 = comm.all_reduce(norm2_.load(), MPI_SUM);
    if (scidac_.empty()) return sums;
    for (ScidacSum const& thread : scidac_) {
      ScidacChecksum const part = thread.result();
      sums.scidac = {sums.scidac[0] ^ part[0], sums.scidac[1] ^ part[1]};
    }
    comm.all_reduce(std::span<std::uint32_t>(sums.scidac), MPI_BXOR);
    return sums;
  }

 private:
  bool has_crcs() const {
    return record_.sum == SumKind::crc || record_.sum == SumKind::crc_inside;
  }

  static double sum_of_squares(std::span<std::byte const> doubles) {
    double sum = 0;
    for (std::size_t at = 0; at < doubles.size(); at += sizeof(double)) {
      auto const value = std::bit_cast<double>(load_word<std::uint64_t>(&doubles[at], false));
      sum += value * value;
    }
    return sum;
  }

  void add_by_numbers(SiteChunk const& chunk, ScidacSum& sum) const {
    SiteLayout const& layout = record_.layout;
    bool const is_listed = !share_.listed.empty();
    std::int64_t const first_row = share_.row_of(chunk);
    SiteIndexer<max_axes> const part = layout.part(is_listed ? 0 : chunk.file);
    std::int64_t const line = is_listed ? 1 : layout.line_sites();
    for (std::int64_t site = 0; site < chunk.sites;) {
      std::int64_t const position = chunk.first + site;
      std::int64_t const sites = std::min(line - position % line, chunk.sites - site);
      sum.add(chunk.stored.subspan(site * site_bytes_, sites * site_bytes_),
              is_listed ? share_.listed[first_row + site]
                        : linear_index(part.point(position), layout.extents));
      site += sites;
    }
  }

  StoredRecord const& record_;
  Share const& share_;
  std::int64_t site_bytes_;
  std::int64_t part_bytes_;
  CrcTerms terms_;
  std::vector<ScidacSum> scidac_;
  std::atomic<double> norm2_ = 0;
};

/// Cuts a chunk's stored sites into blocks that stay in the L1 cache.
inline void for_each_block(SiteChunk const& chunk, FunctionRef<void(SiteChunk const&)> visit) {
  constexpr std::int64_t block_bytes = 18 << 10;
  std::int64_t const site_bytes = std::ssize(chunk.stored) / chunk.sites;
  std::int64_t const most = divide_up(block_bytes, site_bytes);
  for (std::int64_t site = 0; site < chunk.sites; site += most) {
    std::int64_t const sites = std::min(most, chunk.sites - site);
    visit({chunk.file,
           chunk.first + site,
           sites,
           chunk.stored.subspan(site * site_bytes, sites * site_bytes),
           {}});
  }
}

/// All that is needed to move one rank's share of a record.
struct RecordPass {
  Direction way;
  Communicator const& comm;
  HostWorkers const& workers;
  CrcFunction crc;
  TransferOptions options;
  Meter& meter;
  /// A save has rounded a finite double to infinity, on this rank.
  std::atomic<bool> overflowed = false;

  /// Collective. `files` are numbered as the parts are.
  Sums run(StoredRecord const& record, Share const& share, Conversion const& conversion,
           NumberedFiles const& files, ShareWindows& windows) {
    std::int64_t const site_bytes = conversion.site_bytes;
    RunningSums sums(record, site_bytes, share, crc, FilePipeline::most_threads(workers));
    SiteCodec codec{site_bytes};
    // A load that only swaps bytes does so in place, and so needs no second buffer in the cache.
    bool const swaps = conversion.swapped_bytes > 1;
    bool const swaps_in_place = swaps && way == Direction::load && conversion.keeps_size();
    codec.checksum = [&](SiteChunk const& chunk, int thread) {
      if (!swaps_in_place) return sums.add(chunk, thread);
      for_each_block(chunk, [&](SiteChunk const& block) {
        sums.add(block, thread);
        swap_words(block.stored.data(), block.stored, conversion.swapped_bytes);
      });
    };
    if (!conversion.keeps_size() || (swaps && !swaps_in_place)) {
      codec.convert = [&](SiteChunk const& chunk, int /*thread*/) {
        if (way == Direction::load) return conversion.decode(chunk);
        if (conversion.encode(chunk)) overflowed = true;
      };
    }
    FilePipeline pipeline(way, files,
                          {workers, pipeline_part_of(options.buffer_bytes), site_bytes});
    SharePipeline(pipeline, share.spans, codec, windows, meter).run(comm, options);
    if (way == Direction::save) comm.collectively([&] { pipeline.close_files(); });
    return sums.total(comm);
  }
};

}  // namespace latkit::detail::field_files
