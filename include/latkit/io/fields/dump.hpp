// Writing a stored field as NumPy files.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/fields/set_reader.hpp>
#include <latkit/io/fields/tiles.hpp>
#include <latkit/io/npy.hpp>

namespace latkit {
namespace io {

/// For `dump_field`. All ranks pass the same ones.
struct FieldDumpOptions {
  bool overwrite = false;
  std::int64_t buffer_bytes = default_buffer_bytes;
  ProgressCallback progress = {};
};

}  // namespace io

namespace detail::fieldset {

/// An array that is written under another name, by several ranks.
struct DumpFile {
  std::string path;
  std::string header;
  std::unique_ptr<AnyFile> file = {};

  std::string draft() const { return path + ".partial"; }

  void write(AnyStorage const& output, std::int64_t offset, std::span<std::byte const> bytes) {
    if (!file) file = output.open_for_writing(draft(), WriteMode::existing);
    file->write(std::ssize(header) + offset, bytes);
  }
};

inline void fill_dump(StoredField& field, SetReader& set, HostWorkers const& workers,
                      AnyStorage const& output, std::vector<DumpFile>& arrays,
                      std::int64_t buffer_bytes, Meter& meter) {
  SiteBits const whole = global_bits(field);
  std::vector<std::int64_t> sites;
  // The sites' numbers can take 8 times the room of their rows.
  if (whole.is_sparse() && field.site_bytes() < 8) buffer_bytes /= 4;
  for_each_tile(field, whole, workers, set.io(), buffer_bytes, meter, [&](Tile const& tile) {
    Stopwatch clock;
    arrays[0].write(output, tile.first_row * field.site_bytes(), tile.rows);
    clock.lap(meter.phases()[Phase::write], std::ssize(tile.rows));
    if (!whole.is_sparse()) return;
    sites.clear();
    whole.for_each(tile.first_site, tile.first_site + tile.box.volume(),
                   [&](std::int64_t site) { sites.push_back(site); });
    arrays[1].write(output, tile.first_row * 8, std::as_bytes(std::span(sites)));
  });
  set.comm().collectively([&] {
    for (DumpFile const& array : arrays) {
      if (array.file) array.file->sync();
      if (array.file) array.file->close();
    }
  });
}

inline Report dump(SetReader& set, HostWorkers const& workers, io::FieldId const& id,
                   AnyStorage const& output, std::string stem,
                   io::FieldDumpOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::dump_field");
  Communicator const& comm = set.comm();
  comm.require_same(digest(stem, options.buffer_bytes), "the path or options of a dump");
  if (stem.empty()) fail_usage("the path of the output is empty");
  if (stem.ends_with(".npy")) stem.resize(stem.size() - 4);
  Meter meter(options.progress);
  StoredField field = set.open(id);
  meter.expect(field.bytes());
  std::string const sites_path = stem + ".sites.npy";
  std::vector<DumpFile> arrays;
  arrays.push_back({stem + ".npy", npy_header("|u1", {field.sites(), field.site_bytes()})});
  if (field.key().sparse) arrays.push_back({sites_path, npy_header("<i8", {field.sites()})});
  comm.on_root([&] {
    for (std::string const& path : {arrays[0].path, sites_path}) {
      if (!options.overwrite && output.exists(path)) {
        fail(ErrorKind::usage, path, "exists, and overwriting is not allowed");
      }
    }
    output.make_directories(parent_path(arrays[0].path), true);
  });
  try {
    comm.on_root([&] {
      for (DumpFile const& array : arrays) output.write_file(array.draft(), array.header, true);
    });
    fill_dump(field, set, workers, output, arrays, options.buffer_bytes, meter);
    comm.on_root([&] {
      // An earlier dump's sites would be taken for this one's.
      if (output.exists(sites_path)) output.remove(sites_path);
      for (DumpFile const& array : arrays) output.rename(array.draft(), array.path);
      output.sync_directory(parent_path(arrays[0].path));
    });
  } catch (Error const&) {
    comm.on_root([&] {
      for (DumpFile const& array : arrays) {
        if (output.exists(array.draft())) output.remove(array.draft());
      }
    });
    throw;
  }
  Report report = meter.finish(comm, Phase::read);
  report.verified = Verified::crc;
  report.notices = set.notices();
  return report;
}

}  // namespace detail::fieldset

namespace io {

/// Writes OUT.npy as uint8 [site, byte] in global order, and for a sparse field OUT.sites.npy with
/// the sites' global indices; `out` may end in ".npy". It needs bounded memory, besides two bits a
/// site if sparse. The files appear only once the CRCs have passed. Collective; blocks. Throws on
/// all ranks if the field is absent or damaged.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, Storage Output = PosixStorage,
          ExecutionSpace Exec>
Report dump_field(Exec const& exec, MPI_Comm comm, std::string const& path, FieldId const& id,
                  std::string const& out, FieldDumpOptions const& options = {},
                  S const& storage = S(), Output const& output = Output()) {
  using namespace detail::fieldset;
  SetReader set(Location(Communicator(comm), detail::erase_storage(storage), path), &C::update, {});
  return dump(set, detail::HostWorkers(exec), id, *detail::erase_storage(output), out, options);
}

}  // namespace io
}  // namespace latkit
