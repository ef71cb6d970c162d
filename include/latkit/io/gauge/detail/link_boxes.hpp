// Boxes of sites, read from a gauge file or written to one, in whichever order the file has.
#pragma once

#include <latkit/io/detail/file_pipeline.hpp>
#include <latkit/io/gauge/detail/openqcd.hpp>
#include <latkit/io/gauge/detail/site_list.hpp>
#include <numeric>

namespace latkit::detail::gauge {

/// The sites of a box with x fastest, each with its four links as their file encodes them.
struct LinkBox {
  Box<4> box;
  std::vector<std::byte> bytes;
  /// The place of each site in a file with a list of sites.
  std::vector<std::int64_t> places;
};

/// The layer of sites next to `box`, `ahead` of it along `axis` or else behind it. It is empty if
/// the box spans that axis, and so holds those sites itself.
inline Box<4> face_of(Box<4> box, int axis, bool ahead, Coord<4> const& dims) {
  std::int64_t const length = dims[axis];
  int const thickness = box.extents[axis] < length ? 1 : 0;
  std::int64_t const step = ahead ? box.extents[axis] : length - 1;
  box.origin[axis] = static_cast<int>((box.origin[axis] + step) % length);
  box.extents[axis] = thickness;
  return box;
}

/// Consecutive sites, or openQCD's records, of a file.
struct StoredRun {
  std::int64_t first;
  std::int64_t count;
};

/// Where a file in the natural order has a box.
inline std::vector<StoredRun> site_runs(Box<4> const& box, Coord<4> const& dims) {
  std::int64_t length = box.extents[0];
  for (int axis = 1; axis < 4 && box.extents[axis - 1] == dims[axis - 1]; ++axis)
    length *= box.extents[axis];
  std::vector<StoredRun> runs;
  for (std::int64_t row = 0; row < box.volume(); row += length)
    runs.push_back({linear_index(box.point(row), dims), length});
  return runs;
}

/// Where an openQCD file has the records of a box's odd sites.
inline std::vector<StoredRun> record_runs(Box<4> const& box, Coord<4> const& dims) {
  auto runs = site_runs({z_fastest(box.origin), z_fastest(box.extents)}, z_fastest(dims));
  for (StoredRun& run : runs) {
    std::int64_t const first = records_before(run.first, dims);
    run = {first, records_before(run.first + run.count, dims) - first};
  }
  std::erase_if(runs, [](StoredRun const& run) { return run.count == 0; });
  return runs;
}

/// Calls `visit(start, mu, stored)` for each link of the records `runs`, which lie in `records`.
/// The link starts at the site `start`, and its bytes at `stored`.
template <std::invocable<Coord<4>, int, std::byte*> Visit>
void for_each_recorded_link(std::vector<StoredRun> const& runs, Coord<4> const& dims,
                            std::byte* records, Visit const& visit) {
  for (StoredRun const& run : runs) {
    for (std::int64_t record = run.first; record < run.first + run.count; ++record) {
      Coord<4> const site = site_of_record(record, dims);
      for (int number = 0; number < record_links; ++number, records += openqcd_link_bytes) {
        RecordSlot const slot(number);
        visit(slot.start(site, dims), slot.mu, records);
      }
    }
  }
}

inline std::int64_t count_in(std::vector<StoredRun> const& runs) {
  std::int64_t count = 0;
  for (StoredRun const& run : runs) count += run.count;
  return count;
}

/// All calls are local.
class BoxReader {
 public:
  /// `table_bytes` are for the places of listed sites.
  BoxReader(StoredLinks stored, std::int64_t table_bytes)
      : stored_(std::move(stored)),
        file_(Direction::load, stored_.file),
        places_(stored_, table_bytes) {}

  /// With `wanted`, the links along the other axes may be left out.
  void read(LinkBox& into, Box<4> const& box, std::array<bool, 4> const& wanted) {
    std::int64_t const site_bytes = stored_.layout.site_bytes();
    into.box = box;
    into.bytes.resize(box.volume() * site_bytes);
    if (box.volume() == 0) return;
    if (stored_.site_list != 0) return read_listed(into);
    Coord<4> const& dims = stored_.layout.dims;
    if (stored_.layout.format != io::GaugeFormat::openqcd) {
      return read_runs(site_runs(box, dims), site_bytes, into.bytes);
    }
    // An even site's links are in the records of the sites ahead of it.
    read_records(into, box);
    for (int mu = 0; mu < 4; ++mu) {
      if (wanted[mu]) read_records(into, face_of(box, mu, true, dims));
    }
  }

 private:
  void read_runs(std::vector<StoredRun> const& runs, std::int64_t unit_bytes,
                 std::vector<std::byte>& bytes) {
    bytes.resize(count_in(runs) * unit_bytes);
    std::vector<FileRange> ranges;
    std::byte* next = bytes.data();
    for (StoredRun const& run : runs) {
      std::int64_t const offset = stored_.layout.offset + run.first * unit_bytes;
      file_.append_ranges(ranges, {0, offset, run.count * unit_bytes, next});
      next += run.count * unit_bytes;
    }
    Meter uncounted;
    file_.run(ranges, {}, uncounted);
  }

  /// Takes what belongs to `into` from the records of `sites`.
  void read_records(LinkBox& into, Box<4> const& sites) {
    auto const runs = record_runs(sites, stored_.layout.dims);
    read_runs(runs, record_bytes, unsorted_);
    auto const take = [&](Coord<4> const& start, int mu, std::byte const* link) {
      if (!into.box.contains(start)) return;
      std::memcpy(&into.bytes[(4 * into.box.index(start) + mu) * openqcd_link_bytes], link,
                  openqcd_link_bytes);
    };
    for_each_recorded_link(runs, stored_.layout.dims, unsorted_.data(), take);
  }

  /// Sites are read in the file's order, so that neighbours there take one read.
  void read_listed(LinkBox& into) {
    into.places.clear();
    for (StoredRun const& run : site_runs(into.box, stored_.layout.dims)) {
      for (std::int64_t site = run.first; site < run.first + run.count; ++site)
        into.places.push_back(places_.place_of(site));
    }
    std::vector<std::size_t> rows(into.places.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [&](std::size_t row) { return into.places[row]; });
    std::vector<StoredRun> runs;
    runs.reserve(rows.size());
    for (std::size_t const row : rows) runs.push_back({into.places[row], 1});
    std::int64_t const site_bytes = stored_.layout.site_bytes();
    read_runs(runs, site_bytes, unsorted_);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::memcpy(&into.bytes[rows[i] * site_bytes], &unsorted_[i * site_bytes], site_bytes);
  }

  StoredLinks stored_;
  /// It reads straight into the caller's memory, and so allocates no buffers.
  FilePipeline file_;
  SitePlaces places_;
  std::vector<std::byte> unsorted_;
};

/// Local. Writes `bytes` as the `runs` of a payload that starts at `offset`.
inline void write_runs(AnyFile& file, std::int64_t offset, std::vector<StoredRun> const& runs,
                       std::int64_t unit_bytes, std::span<std::byte const> bytes) {
  for (StoredRun const& run : runs) {
    file.write(offset + run.first * unit_bytes, bytes.first(run.count * unit_bytes));
    bytes = bytes.subspan(run.count * unit_bytes);
  }
}

}  // namespace latkit::detail::gauge
