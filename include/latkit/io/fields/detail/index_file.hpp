// index.qar: where each record starts and stops in each part file. It is only a cache.
#pragma once

#include <latkit/io/fields/detail/record.hpp>
#include <latkit/io/index_state.hpp>
#include <latkit/io/storage/detail/draft.hpp>
#include <latkit/io/storage/detail/qar_format.hpp>
#include <vector>

namespace latkit::detail::fieldset {

/// One for each part file.
using Offsets = std::vector<std::int64_t>;

struct IndexEntry {
  std::string name;
  bool sparse = false;
  Offsets starts;
  Offsets stops;

  /// Whether it continues from `at`, within files of these sizes.
  bool follows(Offsets const& at, Offsets const& sizes) const {
    for (std::size_t file = 0; file < at.size(); ++file) {
      if (stops[file] <= at[file] || stops[file] > sizes[file]) return false;
    }
    return starts == at;
  }
};

inline std::string format_index_entry(FieldKey const& key, Offsets const& starts,
                                      Offsets const& stops) {
  std::string text =
      concat(key.name.size(), "\n", key.name, key.sparse ? "\nsparse\n" : "\ndense\n");
  for (Offsets const* const offsets : {&starts, &stops}) {
    for (std::int64_t const offset : *offsets) {
      text += std::to_string(offset);
      text += ' ';
    }
    text.back() = '\n';
  }
  return text;
}

inline std::optional<IndexEntry> parse_index_entry(std::string_view text, int files) {
  auto const take = [&text](std::string_view expected) {
    bool const found = text.starts_with(expected);
    if (found) text.remove_prefix(expected.size());
    return found;
  };
  auto const name_bytes = qar::take_count(text);
  if (!name_bytes || !take("\n") || *name_bytes > std::ssize(text) - 4 * files) return std::nullopt;
  IndexEntry entry{std::string(text.substr(0, *name_bytes))};
  text.remove_prefix(*name_bytes);
  entry.sparse = take("\nsparse\n");
  if (!entry.sparse && !take("\ndense\n")) return std::nullopt;
  for (Offsets* const offsets : {&entry.starts, &entry.stops}) {
    offsets->resize(files);
    for (std::int64_t& offset : *offsets) {
      offset = qar::take_count(text).value_or(-1);
      if (offset < 0) return std::nullopt;
    }
    if (!take("\n")) return std::nullopt;
  }
  if (!text.empty()) return std::nullopt;
  return entry;
}

struct Index {
  /// Here `valid` only means well formed.
  io::IndexState state = io::IndexState::absent;
  std::vector<IndexEntry> entries;
};

/// Whatever can be read of it. Never throws.
inline Index read_index(AnyStorage const& storage, PartGrid const& parts) {
  Index index;
  try {
    if (!storage.exists(parts.inside(index_name))) return index;
    auto const file = storage.open(parts.inside(index_name));
    ByteWindow window(*file);
    std::int64_t const longest = io::fields_max_name_bytes + 64 + std::int64_t{42} * parts.files();
    bool sound = true;
    bool const whole = qar::for_each_member(window, [&](qar::Member const& member) {
      auto entry = parse_index_entry(window.view(member.offset, std::min(member.bytes, longest)),
                                     parts.files());
      sound &= entry && member.name == concat(index.entries.size());
      if (entry) index.entries.push_back(std::move(*entry));
    });
    index.state = whole && sound ? io::IndexState::valid : io::IndexState::damaged;
  } catch (Error const& error) {
    index.state = is_damage(error) ? io::IndexState::damaged : io::IndexState::absent;
  }
  return index;
}

/// Collects entries, and writes them as Qlattice does. One rank uses it.
class IndexWriter {
 public:
  void add(FieldKey const& key, Offsets const& starts, Offsets const& stops) {
    unwritten_ += archive_.add(concat(archive_.members()), format_index_entry(key, starts, stops));
  }

  std::int64_t bytes() const { return archive_.size(); }

  /// Says that the file already holds what has been added.
  void assume_written() { unwritten_ = std::string(); }

  /// Replaces the file with all the entries, none of which may have been written yet.
  void rewrite(AnyStorage const& storage, PartGrid const& parts, bool sync) {
    std::string const table = parts.inside(index_table_name);
    // Qlattice trusts the table, so the old one must not outlive its archive.
    if (storage.exists(table)) storage.remove(table);
    replace_file(storage, parts.inside(index_name), concat(qar::magic, unwritten_), sync);
    assume_written();
  }

  void append_unwritten(AnyStorage const& storage, PartGrid const& parts) {
    auto const file = storage.open_for_writing(parts.inside(index_name), WriteMode::existing);
    file->write(archive_.size() - std::ssize(unwritten_), bytes_in(unwritten_));
    file->close();
    assume_written();
  }

  void write_table(AnyStorage const& storage, PartGrid const& parts, bool sync) const {
    if (archive_.members() > 0) {
      replace_file(storage, parts.inside(index_table_name), archive_.table(), sync);
    }
  }

 private:
  qar::Builder archive_;
  std::string unwritten_;
};

}  // namespace latkit::detail::fieldset
