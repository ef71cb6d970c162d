// The work of describing, checking, repairing, truncating and indexing a field set.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/recovery.hpp>
#include <latkit/io/fields/detail/set_lock.hpp>
#include <latkit/io/fields/detail/set_reader.hpp>

namespace latkit::detail::fieldset {

inline io::FieldSetInfo describe_set(SetReader const& set) {
  Catalog const& catalog = set.catalog();
  Contents const& contents = catalog.contents();
  io::FieldSetInfo info{catalog.parts().folder, catalog.parts().layout, catalog.location().packed,
                        contents.index};
  for (Record const& record : catalog.records()) {
    info.fields.push_back({record.key.name, record.key.sparse, record.key.dims, record.bytes,
                           !record.damage.empty()});
  }
  if (contents.flushed >= 0) info.flushed = contents.flushed;
  info.bytes = total_of(contents.sizes);
  info.tail_bytes = total_of(tail_bytes(catalog));
  info.notices = set.notices();
  return info;
}

/// Reads the fields from `first` on.
inline io::FieldVerdict check_from(Catalog const& catalog, std::int64_t first,
                                   HostWorkers const& workers, ProgressCallback const& progress) {
  io::FieldVerdict verdict;
  Meter meter(progress);
  PartIo io = part_reader(catalog);
  std::int64_t total = 0;
  auto const& records = catalog.records();
  for (auto number = first; number < std::ssize(records); ++number) total += records[number].bytes;
  meter.expect(total);
  for (auto number = first; number < std::ssize(records); ++number) {
    auto const damage = find_damage(catalog, number, workers, io, meter);
    (damage.empty() ? verdict.good : verdict.damaged).push_back(records[number].key.name);
    verdict.damage.insert(verdict.damage.end(), damage.begin(), damage.end());
    catalog.comm().collectively([&] { meter.advance(records[number].bytes); });
  }
  verdict.report = meter.finish(catalog.comm(), Phase::read, Verified::crc);
  return verdict;
}

inline io::FieldVerdict verify_set(Location const& location, CrcFunction crc,
                                   HostWorkers const& workers,
                                   io::FieldVerifyOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::verify_fields");
  location.comm.require_same(digest(options.all), "the options of a check");
  if (auto missing = location.missing_files(); !missing.empty()) {
    return {.damage = std::move(missing)};
  }
  Catalog const catalog = open_to_read(location, crc, options.all ? Scan::full : Scan::quick);
  Contents const& contents = catalog.contents();
  io::FieldVerdict verdict = check_from(
      catalog, options.all ? 0 : std::max<std::int64_t>(0, std::ssize(contents.records) - 1),
      workers, options.progress);
  verdict.damage.insert(verdict.damage.begin(), contents.problems.begin(), contents.problems.end());
  Offsets const torn = tail_bytes(catalog);
  for (int file = 0; file < location.parts.files() && contents.problems.empty(); ++file) {
    if (torn[file] == 0) continue;
    verdict.damage.emplace_back(
        ErrorKind::corrupt, location.parts.path(file),
        concat("has a torn tail: ", torn[file], " bytes follow the last whole field"));
  }
  verdict.report.notices = notices_of(catalog);
  return verdict;
}

inline void check_tail_options(Communicator const& comm, io::FieldTailOptions const& tail) {
  comm.require_same(digest(tail.save_to, tail.drop), "where to keep what is cut");
  if (tail.drop && !tail.save_to.empty()) fail_usage("a tail cannot be both saved and dropped");
}

/// Without `locked`, it is a dry run.
inline io::FieldCut cut_set(Catalog const& catalog, LockedSet const* locked,
                            io::FieldTailOptions const& tail) {
  io::FieldCut cut{catalog.names().names(), total_of(tail_bytes(catalog))};
  cut.notices = catalog.contents().notices;
  if (locked == nullptr) return cut;
  cut.notices.insert(cut.notices.end(), locked->notices().begin(), locked->notices().end());
  Settled const settled = settle(catalog, {.tail = tail});
  cut.saved_in = settled.saved_in;
  if (settled.unrecorded) {
    cut.notices.push_back(
        concat(settled.unrecorded->what(),
               "; the set is cut and sound, but run `latkit repair` once there is room"));
  }
  return cut;
}

LATKIT_ENTRY_POINT io::FieldCut repair_set(Communicator const& comm, StoragePointer const& storage,
                                           CrcFunction crc, HostWorkers const& workers,
                                           std::string const& path,
                                           io::FieldRepairOptions const& options) {
  comm.require_same(digest(options.all, options.dry_run, options.force), "the options of a repair");
  check_tail_options(comm, options.tail);
  auto const locked = options.dry_run ? nullptr : std::make_unique<LockedSet>(comm, storage, path);
  Catalog catalog(locked ? locked->location() : Location(comm, storage, path), crc, Scan::full);
  if (!options.force) refuse_problems(catalog);
  catalog.keep_first(catalog.contents().whole);
  drop_unfinished_fields(catalog, workers);
  std::vector<Error> damage;
  if (options.all) damage = check_from(catalog, 0, workers, options.progress).damage;
  for (std::int64_t number = 0; number < catalog.contents().whole && !options.all; ++number) {
    Record const& record = catalog.records()[number];
    if (record.damage.empty()) continue;
    damage.push_back(catalog.damage_of(number, record.damaged_file, record.damage));
  }
  io::FieldCut cut = cut_set(catalog, locked.get(), options.tail);
  cut.damage = std::move(damage);
  for (Error const& problem : catalog.contents().problems) cut.notices.emplace_back(problem.what());
  return cut;
}

LATKIT_ENTRY_POINT io::FieldCut truncate_set(Communicator const& comm,
                                             StoragePointer const& storage, CrcFunction crc,
                                             std::string const& path,
                                             std::vector<std::string> const& keep,
                                             io::FieldTailOptions const& tail) {
  std::uint64_t listed = 0;
  for (std::string const& name : keep) listed = digest(listed, name);
  comm.require_same(listed, "the names to keep");
  check_tail_options(comm, tail);
  LockedSet const locked(comm, storage, path);
  Catalog catalog(locked.location(), crc, Scan::full);
  auto const& records = catalog.records();
  if (keep.size() > records.size()) {
    fail(ErrorKind::usage, path, "has ", records.size(), " fields, fewer than are to be kept");
  }
  for (std::size_t number = 0; number < keep.size(); ++number) {
    if (keep[number] == records[number].key.name) continue;
    fail(ErrorKind::usage, path, "the names to keep must be the first of its list, but field ",
         number, " is ", quote_name(records[number].key.name), ", not ", quote_name(keep[number]));
  }
  if (!keep.empty()) {
    PartIo io = part_reader(catalog);
    Meter meter;
    auto const damage = find_damage(catalog, std::ssize(keep) - 1, HostWorkers(), io, meter);
    if (!damage.empty()) throw Error(damage.front());
  }
  catalog.keep_first(std::ssize(keep));
  return cut_set(catalog, &locked, tail);
}

LATKIT_ENTRY_POINT std::vector<std::string> index_set(Communicator const& comm,
                                                      StoragePointer const& policy, CrcFunction crc,
                                                      std::string const& path) {
  LockedSet const locked(comm, policy, path);
  StoragePointer const storage = locked.location().storage;
  Catalog const catalog = open_to_read(locked.location(), crc, Scan::full);
  // The old index may be all that still names the fields that are lost.
  refuse_problems(catalog);
  comm.on_root([&] {
    IndexWriter index = catalog.index_of(catalog.contents().whole);
    index.rewrite(*storage, catalog.parts(), true);
    index.write_table(*storage, catalog.parts(), true);
    storage->sync_directory(catalog.parts().folder);
  });
  return locked.notices();
}

}  // namespace latkit::detail::fieldset
