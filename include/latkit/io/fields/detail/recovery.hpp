// Cutting a set's files after its last whole field, without destroying a byte.
#pragma once

#include <latkit/io/fields/detail/stored_field.hpp>
#include <latkit/io/fields/detail/tails.hpp>
#include <latkit/io/fields/options.hpp>

namespace latkit::detail::fieldset {

/// Collective. Whether a crash of a writer that keeps no mark can explain the tail.
inline bool tail_is_small(Catalog const& catalog) {
  constexpr std::int64_t most_records = 2;
  constexpr std::int64_t most_bytes = 1 << 20;
  Offsets const bytes = tail_bytes(catalog);
  for (std::size_t file = 0; file < bytes.size(); ++file) {
    // An empty file beside several fields is more likely a copy that is still under way.
    if (catalog.contents().tail_records[file] > most_records &&
        (bytes[file] > most_bytes || catalog.contents().whole == 0)) {
      return false;
    }
  }
  return true;
}

inline void refuse_problems(Catalog const& catalog) {
  if (catalog.contents().problems.empty()) return;
  Error const& first = catalog.contents().problems.front();
  fail(first.kind(), first.path(), first.cause(),
       "; restore the file, or accept the damage with `latkit repair --force`");
}

/// A set that ends with its last whole field, with a mark and an index that say so.
struct Settled {
  /// Its CRCs are only set if it was written anew.
  FlushMark mark;
  /// On rank 0.
  IndexWriter index;
  std::int64_t cut_bytes = 0;
  std::string saved_in;
  /// Why the mark and the index could not be written after a cut.
  std::optional<Error> unrecorded;
};

/// Collective. Syncs the whole fields, and completes the mark with their last CRCs.
inline void make_durable(Catalog const& catalog, FlushMark& mark, bool sync) {
  AnyStorage const& storage = *catalog.location().storage;
  Offsets const last = catalog.bounds(std::max<std::int64_t>(0, catalog.contents().whole - 1));
  catalog.comm().collectively([&] {
    for (int const file : catalog.location().share_of_files()) {
      auto const part = storage.open_for_writing(catalog.parts().path(file), WriteMode::existing);
      ByteWindow window(*part);
      if (mark.fields > 0) mark.crcs[file] = read_header(window, last[file], {}).crc;
      if (sync) part->sync();
      part->close();
    }
  });
  catalog.comm().all_reduce(std::span(mark.crcs), MPI_BXOR);
  catalog.comm().on_root([&] { write_mark(storage, catalog.parts(), mark, sync); });
}

struct SettleOptions {
  bool sync = true;
  /// Fields will follow, so no part file may stay shared with a snapshot.
  bool appends = false;
  io::FieldTailOptions tail = {};
};

/// Collective. Brings the mark and the index up to date.
inline void record_whole_fields(Catalog const& catalog, Settled& result, bool sync) {
  AnyStorage const& storage = *catalog.location().storage;
  Contents const& contents = catalog.contents();
  PartGrid const& parts = catalog.parts();
  if (contents.flushed != contents.whole || !contents.problems.empty()) {
    make_durable(catalog, result.mark, sync);
  }
  catalog.comm().on_root([&] {
    if (!catalog.location().has_geon) {
      replace_file(storage, parts.inside(geon_name), format_geon(parts.layout), sync);
    }
    result.index = catalog.index_of(contents.whole);
    std::string const index = parts.inside(index_name);
    PathStatus const status = storage.status(index);
    if (contents.index == io::IndexState::valid && !status.is_link && !status.has_other_names &&
        storage.exists(index) && storage.open(index)->size() == result.index.bytes()) {
      result.index.assume_written();
    } else {
      result.index.rewrite(storage, parts, sync);
    }
    result.index.write_table(storage, parts, sync);
  });
}

/// Collective. A file that has other names, as in a `cp -al` snapshot, is replaced by a copy. So is
/// a symbolic link that would be cut.
inline void cut_parts(Catalog const& catalog, Offsets const& ends, SettleOptions const& options) {
  AnyStorage const& storage = *catalog.location().storage;
  catalog.comm().collectively([&] {
    for (int const file : catalog.location().share_of_files()) {
      bool const has_tail = catalog.contents().sizes[file] != ends[file];
      if (!has_tail && !options.appends) continue;
      std::string const path = catalog.parts().path(file);
      PathStatus const status = storage.status(path);
      if (status.has_other_names || (status.is_link && has_tail)) {
        replace_by_copy(storage, path, ends[file]);
      } else if (has_tail) {
        auto const part = storage.open_for_writing(path, WriteMode::existing);
        part->truncate(ends[file]);
        if (options.sync) part->sync();
        part->close();
      }
    }
  });
}

/// A part folder may be a link to another disk, but not into another set.
inline void require_own_parts(Location const& location) {
  AnyStorage const& storage = *location.storage;
  location.comm.on_root([&] {
    for (int number = 0; number < location.parts.folders(); ++number) {
      std::string const path = location.parts.folder_path(number);
      if (!storage.status(path).is_link) continue;
      std::string const home = parent_path(storage.canonical(path));
      if (home != storage.canonical(location.parts.folder) &&
          storage.exists(join_path(home, geon_name))) {
        fail(ErrorKind::usage, path, "is a link into the set ", home, ", which would change too");
      }
    }
  });
  location.comm.collectively([&] {
    for (int const file : location.share_of_files()) {
      std::string const path = location.parts.path(file);
      if (!location.storage->status(path).is_protected) continue;
      fail(ErrorKind::io, path, "is write-protected, so the set is not changed");
    }
  });
}

/// Collective; the set is locked. The tails are saved first, and the mark never claims a byte that
/// has been cut, so a stop at any point leaves at worst a torn tail.
inline Settled settle(Catalog const& catalog, SettleOptions const& options) {
  AnyStorage const& storage = *catalog.location().storage;
  Contents const& contents = catalog.contents();
  PartGrid const& parts = catalog.parts();
  require_own_parts(catalog.location());
  Settled result;
  FlushMark& mark = result.mark = FlushMark(parts.files());
  mark.sizes = catalog.bounds(contents.whole);
  for (std::int64_t number = 0; number < contents.whole; ++number) {
    mark.add(catalog.records()[number].key);
  }
  result.cut_bytes = total_of(contents.sizes) - total_of(mark.sizes);
  auto const& [save_to, drops] = options.tail;
  if (result.cut_bytes > 0 && !drops) {
    result.saved_in = save_tails(catalog, mark.sizes, save_to.empty() ? parts.folder : save_to);
  }
  if (drops || !save_to.empty()) {
    // The disk may be full, and then only the cut makes room for a new mark.
    catalog.comm().on_root([&] {
      if (contents.flushed <= contents.whole) return;
      storage.remove(parts.inside(mark_name));
      storage.sync_directory(parts.folder);
    });
    cut_parts(catalog, mark.sizes, options);
    result.unrecorded = error_of([&] { record_whole_fields(catalog, result, options.sync); });
    return result;
  }
  if (auto const failure = error_of([&] { record_whole_fields(catalog, result, options.sync); })) {
    if (catalog.comm().is_root() && result.cut_bytes > 0) forget_tails(storage, result.saved_in);
    throw Error(*failure);
  }
  cut_parts(catalog, mark.sizes, options);
  return result;
}

}  // namespace latkit::detail::fieldset
