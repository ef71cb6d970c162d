// Streaming a stored field in the lattice's global order, in bounded memory, on any ranks.
//
// A run of the global order meets each part file in one run of its rows, whatever the layout.
#pragma once

#include <latkit/io/fields/detail/stored_field.hpp>

namespace latkit::detail::fieldset {

/// Sites that follow one another in the global order, and their stored rows.
struct Tile {
  Box<4> box;
  std::int64_t first_site = 0;
  std::int64_t first_row = 0;
  std::span<std::byte> rows;
};

/// Where the rows of a tile lie in the files of one layout.
class TileSorter {
 public:
  TileSorter(PartGrid const& parts, FieldKey const& key, SiteBits const& whole,
             std::int64_t site_bytes)
      : parts_(parts),
        dims_(key.dims),
        whole_(whole),
        site_bytes_(site_bytes),
        bits_(parts.files(), SiteBits(volume(key.dims / parts.layout), key.sparse)) {
    if (key.sparse) {
      whole.for_each(0, volume(dims_), [&](std::int64_t site) {
        Coord<4> const point = point_at(site, dims_);
        int const file = parts.file_at(dims_, point);
        bits_[file].set(parts.box(dims_, file).index(point));
      });
    }
    for (SiteBits& bits : bits_) bits.count_rows();
  }

  SiteBits const& bits(int file) const { return bits_[file]; }

  /// Local. Reads a tile from `payloads`, or writes it to them.
  void transfer(Tile const& tile, Payloads& payloads, HostWorkers const& workers, PartIo& io,
                Meter& meter) {
    scratch_.resize(std::max(scratch_.size(), tile.rows.size()));
    Coord<4> const extents = dims_ / parts_.layout;
    Coord<4> const low = tile.box.origin / extents;
    Box<4> const files{low,
                       (tile.box.origin + tile.box.extents - ones<4>) / extents - low + ones<4>};
    std::vector<FileRange> pieces;
    std::byte* next = scratch_.data();
    for (std::int64_t i = 0; i < files.volume(); ++i) {
      auto const file = static_cast<int>(linear_index(files.point(i), parts_.layout));
      Box<4> const part = parts_.box(dims_, file);
      Box<4> const common = intersect(part, tile.box);
      std::int64_t const site = part.index(common.origin);
      std::int64_t const row = bits_[file].rows_before(site);
      pieces.push_back({file, payloads.rows_offset(file) + row * site_bytes_,
                        (bits_[file].rows_before(site + common.volume()) - row) * site_bytes_,
                        next});
      next += pieces.back().bytes;
    }
    std::erase_if(pieces, [](FileRange const& piece) { return piece.bytes == 0; });
    if (io.is_loading()) io.transfer(workers, payloads, pieces, meter);
    for (FileRange const& piece : pieces) sort(io.is_loading(), tile, piece);
    if (!io.is_loading()) io.transfer(workers, payloads, pieces, meter);
  }

 private:
  /// Copies between a file's piece and the tile, one line along x at a time.
  void sort(bool reading, Tile const& tile, FileRange const& piece) const {
    Box<4> const common = intersect(parts_.box(dims_, piece.file), tile.box);
    std::byte* stored = piece.memory;
    for (std::int64_t line = 0; line < common.volume(); line += common.extents[0]) {
      std::int64_t const site = linear_index(common.point(line), dims_);
      std::int64_t const row = whole_.rows_before(site);
      std::int64_t const bytes = (whole_.rows_before(site + common.extents[0]) - row) * site_bytes_;
      std::byte* const sorted = tile.rows.data() + (row - tile.first_row) * site_bytes_;
      std::memcpy(reading ? sorted : stored, reading ? stored : sorted, bytes);
      stored += bytes;
    }
  }

  PartGrid const& parts_;
  Coord<4> dims_;
  SiteBits const& whole_;
  std::int64_t site_bytes_;
  std::vector<SiteBits> bits_;
  std::vector<std::byte> scratch_;
};

/// Collective. The field's sites on the whole lattice, on every rank.
inline SiteBits global_bits(StoredField const& field) {
  Coord<4> const& dims = field.key().dims;
  SiteBits whole(volume(dims), field.key().sparse);
  Stream const& stream = field.stream();
  for (std::size_t slot = 0; slot < stream.files.size() && whole.is_sparse(); ++slot) {
    Box<4> const box = field.catalog().parts().box(dims, stream.files[slot]);
    stream.bits[slot].for_each(0, box.volume(), [&](std::int64_t site) {
      whole.set(linear_index(box.point(site), dims));
    });
  }
  field.catalog().comm().all_reduce(whole.words(), MPI_BOR);
  whole.count_rows();
  return whole;
}

/// Collective. Calls `visit` for this rank's share of the tiles, then throws if a CRC was wrong.
inline void for_each_tile(StoredField& field, SiteBits const& whole, HostWorkers const& workers,
                          PartIo& io, std::int64_t buffer_bytes, Meter& meter,
                          std::function<void(Tile const&)> const& visit) {
  Communicator const& comm = field.catalog().comm();
  Coord<4> const& dims = field.key().dims;
  std::int64_t const site_bytes = field.site_bytes();
  if (site_bytes > io::fields_max_site_bytes) {
    fail(ErrorKind::usage, field.catalog().parts().folder, "field ", quote_name(field.key().name),
         " has more than ", io::fields_max_site_bytes, " bytes a site");
  }
  comm.collectively([&] {
    TileSorter source(field.catalog().parts(), field.key(), whole, site_bytes);
    std::int64_t const tile_bytes = std::min<std::int64_t>(buffer_bytes / 3, 8 << 20);
    Tiling<4> const tiles({{}, dims}, tile_bytes / std::max<std::int64_t>(1, site_bytes));
    std::vector<std::byte> buffer(tiles.max_volume() * site_bytes);
    for (auto i = share_start(tiles.size(), comm.rank(), comm.size());
         i < share_start(tiles.size(), comm.rank() + 1, comm.size()); ++i) {
      Tile tile{tiles[i], linear_index(tiles[i].origin, dims)};
      tile.first_row = whole.rows_before(tile.first_site);
      std::int64_t const rows =
          whole.rows_before(tile.first_site + tile.box.volume()) - tile.first_row;
      if (rows == 0) continue;
      tile.rows = std::span(buffer).first(rows * site_bytes);
      source.transfer(tile, field.payloads(), workers, io, meter);
      visit(tile);
      meter.advance(std::ssize(tile.rows) * comm.size());
    }
  });
  field.require_crcs();
}

}  // namespace latkit::detail::fieldset
