// The stored sites of a record that one rank reads or writes: its share. They are its rows.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/detail/share_pipeline.hpp>
#include <latkit/io/field_files/detail/catalog.hpp>

namespace latkit::detail::field_files {

struct Share {
  /// Their `file` is the number of a part, and `first` a position in it. Parts ascend.
  std::vector<StoredSites> spans;
  /// The row at which each span starts, and then the number of rows.
  std::vector<std::int64_t> first_rows{0};
  /// Each row's point, by its number, if the file lists them.
  std::vector<std::int64_t> listed;

  /// The sites from `first` up to `end`, counted through all parts.
  Share(StoredRecord const& record, std::int64_t site_bytes, std::int64_t first, std::int64_t end) {
    std::int64_t before = 0;
    for (int number = 0; number < std::ssize(record.parts) && before < end; ++number) {
      StoredPart const& part = record.parts[number];
      std::int64_t const start = std::max<std::int64_t>(0, first - before);
      std::int64_t const sites = std::min(part.sites, end - before) - start;
      before += part.sites;
      if (sites <= 0) continue;
      spans.push_back({number, part.offset + start * site_bytes, start, sites});
      first_rows.push_back(rows() + sites);
    }
  }

  static Share even(Communicator const& comm, io::FieldRecord const& about,
                    StoredRecord const& record) {
    return {record, about.site_bytes, share_start(about.sites, comm.rank(), comm.size()),
            share_start(about.sites, comm.rank() + 1, comm.size())};
  }

  std::int64_t rows() const { return first_rows.back(); }

  std::int64_t row_of(SiteChunk const& chunk) const {
    auto const span = std::ranges::lower_bound(spans, chunk.file, {}, &StoredSites::file);
    return first_rows[span - spans.begin()] + chunk.first - span->first;
  }

  /// Gives `visit` each row from `first` up to `end`, with its point of the file's lattice.
  void for_each_point(SiteLayout const& layout, std::int64_t first, std::int64_t end,
                      FunctionRef<void(std::int64_t, WideCoord const&)> visit) const {
    for (std::size_t i = 0; i < spans.size(); ++i) {
      SiteIndexer<max_axes> const part = layout.part(listed.empty() ? spans[i].file : 0);
      std::int64_t const stop = std::min(end, first_rows[i + 1]);
      for (std::int64_t row = std::max(first, first_rows[i]); row < stop; ++row) {
        visit(row, listed.empty() ? part.point(spans[i].first + row - first_rows[i])
                                  : point_at(listed[row], layout.extents));
      }
    }
  }
};

/// Local. Appends the numbers of a span's points. The list also has those outside a record's box.
inline void read_site_list(AnyFile& file, SiteList const& list, SiteLayout const& layout,
                           StoredSites const& span, std::vector<std::int64_t>& numbers) {
  constexpr std::int64_t block_sites = 1 << 16;
  std::int64_t const points = volume(layout.extents);
  bool const is_whole = layout.box.volume() == points;
  std::int64_t const end = span.first + span.sites;
  std::int64_t position = is_whole ? span.first : 0;
  std::vector<std::byte> block;
  for (std::int64_t at = position; at < list.sites && position < end; at += block_sites) {
    block.resize(std::min(block_sites, list.sites - at) * list.word_bytes);
    file.read(list.offset + at * list.word_bytes, block);
    for (std::size_t i = 0; i < block.size() && position < end; i += list.word_bytes) {
      std::uint64_t const number = list.word_bytes == 4 ? load_word<std::uint32_t>(&block[i], true)
                                                        : load_word<std::uint64_t>(&block[i], true);
      if (std::cmp_greater_equal(number, points)) {
        fail(ErrorKind::corrupt, file.path(), "lists site ", number, " of only ", points);
      }
      auto const point = static_cast<std::int64_t>(number);
      if (!is_whole && !layout.box.contains(point_at(point, layout.extents))) continue;
      if (position++ >= span.first) numbers.push_back(point);
    }
  }
  if (position < end) fail(ErrorKind::corrupt, file.path(), "lists fewer sites than it holds");
}

/// Collective. Throws unless the ranks' lists together have each point of the box once. A sum of
/// hashes shows that without a table of the whole lattice.
inline void require_each_site_once(Communicator const& comm, std::string const& path,
                                   SiteLayout const& layout, Share const& share) {
  std::uint64_t difference = 0;
  std::int64_t const first = share_start(layout.box.volume(), comm.rank(), comm.size());
  for (std::int64_t row = 0; row < share.rows(); ++row) {
    difference += digest(share.listed[row]);
    difference -= digest(linear_index(layout.box.point(first + row), layout.extents));
  }
  if (comm.all_reduce(difference, MPI_SUM) == 0) return;
  fail(ErrorKind::corrupt, path, "the site lists of its volumes repeat some sites and lack others");
}

}  // namespace latkit::detail::field_files
