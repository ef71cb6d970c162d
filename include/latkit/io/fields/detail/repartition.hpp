// Copying every field of a set, tile by tile, into part files of another layout.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/appender.hpp>
#include <latkit/io/fields/detail/creation.hpp>
#include <latkit/io/fields/detail/set_reader.hpp>
#include <latkit/io/fields/detail/tiles.hpp>

namespace latkit::detail::fieldset {

class Repartitioner {
 public:
  Repartitioner(Catalog const& source, NewSet& target, HostWorkers const& workers,
                io::FieldRepartitionOptions const& options, Meter& meter)
      : source_(source),
        comm_(source.comm()),
        output_(target),
        target_(target.parts()),
        workers_(workers),
        options_(options),
        meter_(meter),
        reader_(part_reader(source)),
        writer_(Direction::save, target.storage(), target_),
        mark_(target_.files()) {}

  /// Publishes the new set, and adds to the notices.
  void run(std::vector<std::string>& notices) {
    std::int64_t total = 0;
    for (Record const& record : source_.records()) total += record.bytes;
    meter_.expect(total);
    for (std::int64_t number = 0; number < source_.contents().whole; ++number) copy_field(number);
    comm_.collectively([&] { writer_.finish_writes(options_.sync); });
    comm_.all_reduce(std::span(mark_.crcs), MPI_BXOR);
    comm_.on_root([&] {
      AnyStorage const& storage = *output_.storage();
      index_.rewrite(storage, target_, options_.sync);
      index_.write_table(storage, target_, options_.sync);
      write_mark(storage, target_, mark_, options_.sync);
    });
    output_.commit(mark_.sizes, notices);
  }

 private:
  void copy_field(std::int64_t number) {
    StoredField field(source_, number, source_.location().share_of_files(), reader_);
    FieldKey const& key = field.key();
    SiteBits const whole = global_bits(field);
    TileSorter sorter(target_, key, whole, field.site_bytes());
    Offsets row_bytes(target_.files());
    for (int file = 0; file < target_.files(); ++file)
      row_bytes[file] = sorter.bits(file).rows() * field.site_bytes();
    Stream own;
    for (int file = comm_.rank(); file < target_.files(); file += comm_.size())
      own.add(file, sorter.bits(file));
    RecordAppender copy(writer_, target_.layout, key, share_new<Stream>(std::move(own)),
                        Payloads::appended(source_.crc_function(), key, target_.layout, mark_.sizes,
                                           std::move(row_bytes)));
    for_each_tile(field, whole, workers_, reader_, options_.buffer_bytes, meter_,
                  [&](Tile const& tile) {
                    sorter.transfer(tile, copy.payloads(), workers_, writer_, meter_);
                  });
    copy.payloads().sum_over(comm_);
    comm_.collectively([&] { copy.end(mark_.crcs); });
    Offsets const starts = std::exchange(mark_.sizes, copy.payloads().stops());
    mark_.add(key);
    if (comm_.is_root()) index_.add(key, starts, mark_.sizes);
  }

  Catalog const& source_;
  Communicator const& comm_;
  NewSet& output_;
  PartGrid const& target_;
  HostWorkers const& workers_;
  io::FieldRepartitionOptions const& options_;
  Meter& meter_;
  PartIo reader_;
  PartIo writer_;
  FlushMark mark_;
  IndexWriter index_;
};

/// Refuses what would not survive the copy. Returns the notices.
inline std::vector<std::string> check_source(Catalog const& source, Coord<4> const& layout,
                                             bool in_place) {
  std::string const& folder = source.parts().folder;
  if (!source.contents().problems.empty()) throw Error(source.contents().problems.front());
  for (std::int64_t number = 0; number < source.contents().whole; ++number) {
    Record const& record = source.records()[number];
    if (!record.damage.empty()) throw source.damage_of(number, record.damaged_file, record.damage);
    if (!divides(layout, record.key.dims)) {
      fail(ErrorKind::usage, folder, "the layout ", to_string(layout),
           " does not divide the lattice ", to_string(record.key.dims), " of field ",
           quote_name(record.key.name));
    }
  }
  std::vector<std::string> notices = source.contents().notices;
  if (std::int64_t const torn = total_of(tail_bytes(source)); torn > 0) {
    if (in_place) fail(ErrorKind::corrupt, folder, "has a torn tail; run `latkit repair` first");
    notices.push_back(
        concat(folder, ": ", torn, " bytes after the last whole field are not copied"));
  }
  return notices;
}

LATKIT_ENTRY_POINT Report repartition(Communicator const& comm, StoragePointer const& storage,
                                      CrcFunction crc, HostWorkers const& workers,
                                      std::string const& from, std::string const& to,
                                      Coord<4> const& layout,
                                      io::FieldRepartitionOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::repartition_fields");
  Meter meter(options.progress);
  comm.require_same(digest(from, to, layout, options.overwrite, options.sync, options.buffer_bytes),
                    "the paths or options of a repartition");
  require_possible_layout(to, layout);
  OutputRequest request{to, options.sync, options.overwrite, {}, true};
  bool in_place = false;
  comm.on_root([&] {
    request.path = set_folder(*storage, to);
    std::string const origin = set_folder(*storage, from);
    in_place =
        is_same_place(*storage, storage->canonical(request.path), storage->canonical(origin));
    if (in_place) resolve_folder(*storage, origin, set_format, Unfinished::finish);
    // The source's files may be links into the destination.
    request.inputs = {origin, first_part(origin)};
  });
  Ranks(comm).broadcast(in_place, request.path);
  Location const location(comm, storage, from);
  // This locks the source too, if that is replaced, so it comes before the scan.
  NewSet target(comm, storage, request, layout, SetPublication::Beside::nothing);
  Catalog const source = open_to_read(location, crc, Scan::full);
  std::vector<std::string> notices = check_source(source, layout, in_place);
  Repartitioner(source, target, workers, options, meter).run(notices);
  return meter.finish(comm, Phase::read, Verified::crc, std::move(notices));
}

}  // namespace latkit::detail::fieldset
