// Cutting a set's files after its last whole field, without destroying a byte.
#pragma once

#include <latkit/io/fields/creation.hpp>
#include <latkit/io/fields/stored_field.hpp>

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

/// Collective. Copies the tails to a new folder in the set, and returns its path.
inline std::string save_tails(Catalog const& catalog, Offsets const& ends) {
  constexpr std::int64_t step = 4 << 20;
  AnyStorage const& storage = *catalog.location().storage;
  std::string folder;
  catalog.comm().on_root([&] {
    for (int number = 1; folder.empty() || storage.exists(folder); ++number) {
      folder = catalog.parts().inside("latkit-cut-" + zero_padded(number, 4));
    }
    storage.make_directories(folder, true);
  });
  catalog.comm().broadcast(folder);
  catalog.comm().collectively([&] {
    for (int const file : catalog.location().share_of_files()) {
      auto const part = storage.open(catalog.parts().path(file));
      std::int64_t const bytes = part->size() - ends[file];
      if (bytes <= 0) continue;
      auto const copy = storage.open_for_writing(
          join_path(folder, concat(zero_padded(file, 10), ".from-", ends[file])),
          WriteMode::create);
      std::vector<std::byte> buffer(std::min(step, bytes));
      for (std::int64_t at = 0; at < bytes; at += step) {
        auto const chunk = std::span(buffer).first(std::min(step, bytes - at));
        part->read(ends[file] + at, chunk);
        copy->write(at, chunk);
      }
      copy->sync();
      copy->close();
    }
  });
  catalog.comm().on_root([&] { storage.sync_directory(folder); });
  return folder;
}

/// A set that ends with its last whole field, with a mark and an index that say so.
struct Settled {
  /// Its CRCs are only set if it was written anew.
  FlushMark mark;
  /// On rank 0.
  IndexWriter index;
  std::int64_t cut_bytes = 0;
  std::string saved_in;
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

/// Collective; the set is locked. The tails are saved first, and the mark moves before any file is
/// cut, so a stop at any point leaves at worst a torn tail.
inline Settled settle(Catalog const& catalog, bool sync) {
  AnyStorage const& storage = *catalog.location().storage;
  Contents const& contents = catalog.contents();
  PartGrid const& parts = catalog.parts();
  Settled result;
  FlushMark& mark = result.mark = FlushMark(parts.files());
  mark.sizes = catalog.bounds(contents.whole);
  for (std::int64_t number = 0; number < contents.whole; ++number) {
    mark.add(catalog.records()[number].key);
  }
  result.cut_bytes = total_of(contents.sizes) - total_of(mark.sizes);
  if (result.cut_bytes > 0) result.saved_in = save_tails(catalog, mark.sizes);
  if (contents.flushed != contents.whole || !contents.problems.empty()) {
    make_durable(catalog, mark, sync);
  }
  catalog.comm().on_root([&] {
    if (!catalog.location().has_geon) {
      storage.replace_file(parts.inside(geon_name), format_geon(parts.layout), sync);
    }
    result.index = catalog.index_of(contents.whole);
    std::string const index = parts.inside(index_name);
    if (contents.index == io::IndexState::valid && storage.exists(index) &&
        storage.open(index)->size() == result.index.bytes()) {
      result.index.assume_written();
    } else {
      result.index.rewrite(storage, parts, sync);
    }
    result.index.write_table(storage, parts, sync);
  });
  catalog.comm().collectively([&] {
    for (int const file : catalog.location().share_of_files()) {
      if (contents.sizes[file] == mark.sizes[file]) continue;
      auto const part = storage.open_for_writing(parts.path(file), WriteMode::existing);
      part->truncate(mark.sizes[file]);
      if (sync) part->sync();
      part->close();
    }
  });
  return result;
}

}  // namespace latkit::detail::fieldset
