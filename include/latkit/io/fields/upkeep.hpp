// Listing, indexing, checking, repairing and truncating field sets. Each call is collective,
// blocks, and throws the same Error on every rank.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/fields/reader.hpp>
#include <latkit/io/fields/writer.hpp>

namespace latkit {
namespace io {

/// One field in a set's list.
struct FieldEntry {
  std::string name;
  bool sparse = false;
  Coord<4> dims;
  /// Of its payloads in all files.
  std::int64_t bytes = 0;
  /// As far as the headers that were read show.
  bool damaged = false;
};

/// The result of `read_field_set_info`.
struct FieldSetInfo {
  /// The set's folder.
  std::string path;
  Coord<4> layout;
  bool packed = false;
  IndexState index = IndexState::absent;
  std::vector<FieldEntry> fields;
  /// How many of them are known to be durable, if the set records that.
  std::optional<std::int64_t> flushed;
  /// Of all part files, and of what follows the last whole field in them.
  std::int64_t bytes = 0;
  std::int64_t tail_bytes = 0;
  std::vector<std::string> notices;
};

/// For `check_fields`.
struct FieldCheckOptions {
  /// Every field, or only the last.
  bool all = true;
  ProgressCallback progress = {};
};

/// The result of `check_fields`. Its members are local, and throw nothing.
struct FieldVerdict {
  /// The fields that were checked and are sound, in order; good ones after a damaged one count too.
  std::vector<std::string> good;
  std::vector<std::string> damaged;
  /// Each names a file and a cause. A torn tail is among them.
  std::vector<Error> damage;
  Report report;

  bool ok() const { return damage.empty(); }
};

/// For `repair_fields`.
struct FieldRepairOptions {
  /// Also check every field's CRCs, and report those that fail. It changes nothing in what is cut.
  bool all = false;
  bool dry_run = false;
  /// Go on where flushed bytes are missing, or where the tail may hold good fields.
  bool force = false;
  ProgressCallback progress = {};
  FieldTailOptions tail = {};
};

/// What a repair or truncation did, or would do.
struct FieldCut {
  std::vector<std::string> kept;
  std::int64_t bytes = 0;
  /// The folder that holds what was cut; empty if nothing was, or if it was dropped.
  std::string saved_in;
  /// Damage that remains among the kept fields.
  std::vector<Error> damage;
  std::vector<std::string> notices;
};

}  // namespace io

namespace detail::fieldset {

template <ReadableStorage S>
Location locate(MPI_Comm comm, std::string const& path, S const& storage) {
  return {Communicator(comm), erase_storage(storage), path};
}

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
  verdict.report = meter.finish(catalog.comm(), Phase::read);
  verdict.report.verified = Verified::crc;
  return verdict;
}

inline io::FieldVerdict check_set(Location const& location, CrcFunction crc,
                                  HostWorkers const& workers,
                                  io::FieldCheckOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::check_fields");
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

inline io::FieldCut repair_set(Communicator const& comm, StoragePointer const& storage,
                               CrcFunction crc, HostWorkers const& workers, std::string const& path,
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

inline io::FieldCut truncate_set(Communicator const& comm, StoragePointer const& storage,
                                 CrcFunction crc, std::string const& path,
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

inline std::vector<std::string> index_set(Communicator const& comm, StoragePointer const& policy,
                                          CrcFunction crc, std::string const& path) {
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

}  // namespace detail::fieldset

namespace io {

/// Opens a reader for the mode "r", and a writer that creates for "w" or appends for "a".
/// Collective, and throws as their constructors do.
template <Storage S = PosixStorage, Checksum C = Crc32>
std::variant<FieldReader<S, C>, FieldWriter<S, C>> open_fields(MPI_Comm comm,
                                                               std::string const& path,
                                                               std::string_view mode,
                                                               FieldWriterOptions options = {},
                                                               S const& storage = S()) {
  Communicator(comm).require_same(detail::digest(mode), "the mode of a field set");
  if (mode == "r")
    return FieldReader<S, C>(comm, path, {options.buffer_bytes, options.io_ranks}, storage);
  if (mode != "w" && mode != "a") {
    detail::fail(ErrorKind::usage, path, "the mode is ", detail::quote(mode), ", not r, w or a");
  }
  options.append = mode == "a";
  return FieldWriter<S, C>(comm, path, options, storage);
}

/// Whether `path` leads to a field set, sound or not. Collective. Throws on all ranks if the
/// storage fails.
template <ReadableStorage S = PosixStorage>
bool is_field_set(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  using namespace detail::fieldset;
  Communicator const ranks(comm);
  auto const files = detail::erase_storage(storage);
  ranks.require_same(detail::digest(path), "the path of a field set");
  bool found = false;
  ranks.on_root([&] { found = holds_set(*through_archives(files), folder_to_read(*files, path)); });
  ranks.broadcast(found);
  return found;
}

/// What the headers and side files say. It writes nothing. Collective; blocks. Throws on all ranks
/// if there is no field set that can be opened.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
FieldSetInfo read_field_set_info(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  using namespace detail::fieldset;
  return describe_set(SetReader(locate(comm, path, storage), &C::update, {}));
}

/// As `FieldReader::list`. Collective; blocks. Throws on all ranks if there is no field set that
/// can be opened.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> list_fields(MPI_Comm comm, std::string const& path,
                                     S const& storage = S()) {
  return FieldReader<S, C>(comm, path, {}, storage).list();
}

/// Local. Each name that occurs more than once, in the order in which they first repeat. Throws
/// nothing.
inline std::vector<std::string> repeated_names(std::vector<std::string> const& names) {
  std::unordered_map<std::string_view, std::int64_t> counts;
  std::vector<std::string> repeated;
  for (std::string const& name : names) {
    if (++counts[name] == 2) repeated.push_back(name);
  }
  return repeated;
}

/// The names that occur more than once. Collective; blocks. Throws on all ranks if there is no
/// field set that can be opened.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> find_duplicate_fields(MPI_Comm comm, std::string const& path,
                                               S const& storage = S()) {
  return repeated_names(list_fields<S, C>(comm, path, storage));
}

/// Rebuilds index.qar from the headers of all part files. Returns any notices. Throws if a writer
/// has the set. Collective.
template <Storage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> index_fields(MPI_Comm comm, std::string const& path,
                                      S const& storage = S()) {
  return detail::fieldset::index_set(Communicator(comm), detail::erase_storage(storage), &C::update,
                                     path);
}

/// Checks headers, sizes and CRCs, and writes nothing. Damage is returned, not thrown, unless the
/// set's layout is unknown or its files are mixed up. Collective.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldVerdict check_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                          FieldCheckOptions const& options = {}, S const& storage = S()) {
  using namespace detail::fieldset;
  return check_set(locate(comm, path, storage), &C::update, detail::HostWorkers(exec), options);
}

/// Cuts a torn tail of any size, after copying it as `options.tail` says, and rebuilds the index.
/// No field that passes its check is cut, nor a damaged one before it. Collective. Throws on all
/// ranks if a writer has the set, or without `force` if flushed fields are lost.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldCut repair_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                       FieldRepairOptions const& options = {}, S const& storage = S()) {
  return detail::fieldset::repair_set(Communicator(comm), detail::erase_storage(storage),
                                      &C::update, detail::HostWorkers(exec), path, options);
}

/// Keeps the fields `keep`, and moves the rest as `tail` says. Throws, changing nothing,
/// unless they are the first of the list and the last of them is sound. Collective.
template <Storage S = PosixStorage, Checksum C = Crc32>
FieldCut truncate_fields(MPI_Comm comm, std::string const& path,
                         std::vector<std::string> const& keep, S const& storage = S(),
                         FieldTailOptions const& tail = {}) {
  return detail::fieldset::truncate_set(Communicator(comm), detail::erase_storage(storage),
                                        &C::update, path, keep, tail);
}

}  // namespace io
}  // namespace latkit
