// Copying a stored field tile by tile into .npy files.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/detail/npy.hpp>
#include <latkit/io/fields/detail/set_reader.hpp>
#include <latkit/io/fields/detail/tiles.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail::fieldset {

/// An array that several ranks write.
struct DumpFile {
  std::string path;
  std::string header;
  /// Of the values after the header.
  std::int64_t bytes = 0;
  std::shared_ptr<AnyFile> draft = {};

  void write(std::int64_t offset, std::span<std::byte const> values) const {
    draft->write(std::ssize(header) + offset, values);
  }

  /// latkit 0.1's draft had a name that anyone might use, so its header must show it to be ours.
  void remove_released_leftover(AnyStorage const& output) const {
    std::string const leftover = path + ".partial";
    if (output.kind(leftover) != PathKind::file) return;
    if (output.open(leftover)->read_text(0, std::ssize(header)) == header) output.remove(leftover);
  }
};

/// `arrays` ends with the values, after the sites if the field is sparse.
inline void fill_dump(StoredField& field, SetReader& set, HostWorkers const& workers,
                      std::vector<DumpFile> const& arrays, std::int64_t buffer_bytes,
                      Meter& meter) {
  SiteBits const whole = global_bits(field);
  std::vector<std::int64_t> sites;
  // The sites' numbers can take 8 times the room of their rows.
  if (whole.is_sparse() && field.site_bytes() < 8) buffer_bytes /= 4;
  for_each_tile(field, whole, workers, set.io(), buffer_bytes, meter, [&](Tile const& tile) {
    Stopwatch clock;
    arrays.back().write(tile.first_row * field.site_bytes(), tile.rows);
    clock.lap(meter.phases()[Phase::write], std::ssize(tile.rows));
    if (!whole.is_sparse()) return;
    sites.clear();
    whole.for_each(tile.first_site, tile.first_site + tile.box.volume(),
                   [&](std::int64_t site) { sites.push_back(site); });
    arrays[0].write(tile.first_row * 8, std::as_bytes(std::span(sites)));
  });
}

inline Report dump(SetReader& set, HostWorkers const& workers, io::FieldId const& id,
                   StoragePointer const& storage, std::string stem,
                   io::FieldDumpOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::dump_field");
  Communicator const& comm = set.comm();
  comm.require_same(digest(stem, options.overwrite, options.buffer_bytes),
                    "the path or options of a dump");
  if (stem.empty()) fail_usage("the path of the output is empty");
  if (stem.ends_with('/') || file_name(stem) == "." || file_name(stem) == "..") {
    fail(ErrorKind::usage, stem, "is a folder, not the name of a file");
  }
  if (stem.ends_with(".npy")) stem.resize(stem.size() - 4);
  Meter meter(options.progress);
  StoredField field = set.open(id);
  meter.expect(field.bytes());
  auto const request = [&](std::string const& path) {
    return OutputRequest{path, true, options.overwrite, {set.catalog().parts().folder}};
  };
  OutputFiles output(Ranks(comm), storage);
  std::string const sites_path = stem + ".sites.npy";
  std::vector<DumpFile> arrays;
  if (field.key().sparse) {
    arrays.push_back({sites_path, npy_header("<i8", {field.sites()}), 8 * field.sites()});
  } else if (file_name(sites_path).size() <= SiblingNames::longest_name) {
    output.add_obsolete(request(sites_path));
  }
  arrays.push_back({stem + ".npy", npy_header("|u1", {field.sites(), field.site_bytes()}),
                    field.sites() * field.site_bytes()});
  std::vector<std::int64_t> sizes;
  for (DumpFile& array : arrays) {
    array.draft = output.add(request(array.path));
    sizes.push_back(std::ssize(array.header) + array.bytes);
    comm.on_root([&] {
      error_of([&] { array.remove_released_leftover(*storage); });
      array.draft->write_text(0, array.header);
    });
  }
  fill_dump(field, set, workers, arrays, options.buffer_bytes, meter);
  std::vector<std::string> notices = set.notices();
  output.commit(sizes, notices);
  return meter.finish(comm, Phase::read, Verified::crc, std::move(notices));
}

}  // namespace latkit::detail::fieldset
