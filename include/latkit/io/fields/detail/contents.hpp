// What a set's part files hold, worked out on one rank from their scans and the side files.
#pragma once

#include <latkit/io/fields/detail/alignment.hpp>
#include <latkit/io/fields/detail/location.hpp>

namespace latkit::detail::fieldset {

/// Every rank gets this.
struct Contents {
  /// The first `whole` are in every file; the others were flushed, but a file has lost them.
  std::vector<Record> records;
  std::int64_t whole = 0;
  /// How many of the records are known to be durable, or -1 if the set does not say.
  std::int64_t flushed = -1;
  Offsets sizes;
  /// The records, whole or not, that follow the last whole field in each file.
  Offsets tail_records;
  io::IndexState index = io::IndexState::absent;
  /// Damage that is neither a torn tail nor confined to one field.
  std::vector<Error> problems;
  std::vector<std::string> notices;
};

/// The work of rank 0.
class ContentsBuilder {
 public:
  /// The mark is read before the sizes, so that a writer at work never seems to have lost data.
  explicit ContentsBuilder(Location const& location) : location_(location), parts_(location.parts) {
    // A plain set must not inherit the mark of an older archive beside it.
    AnyStorage const& files = location.packed ? *location.files : *location.storage;
    if (std::string const path = parts_.inside(mark_name); files.exists(path)) {
      if (files.open(path)->size() == mark_bytes(parts_.files())) {
        mark_ = parse_mark(files.read_file(path, max_size), parts_.files());
      }
      if (!mark_) first_notices_.push_back(path + ": is damaged or another set's, and is ignored");
    }
    if (!location.has_geon) {
      first_notices_.push_back(parts_.inside(geon_name) +
                               ": is missing; the layout is taken from the first part file");
    }
    index_ = read_index(*location.files, parts_);
  }

  Offsets flushed_sizes() const { return mark_ ? mark_->sizes : Offsets(parts_.files(), -1); }

  /// Entry k is where field k starts; the last is where the last whole field stops.
  std::vector<Offsets>& bounds() { return bounds_; }
  Contents& contents() { return contents_; }

  /// Starts afresh, and returns where the scans must begin. With `use_index`, the fields before
  /// that are taken from the index, once the first file's headers have confirmed each of them.
  Offsets begin(Offsets const& sizes, bool use_index) {
    contents_ = {.sizes = sizes, .notices = first_notices_};
    bounds_.assign(1, Offsets(parts_.files()));
    if (use_index) take_indexed_fields();
    return bounds_.back();
  }

  /// Adds the scanned fields. Returns false if the index has misled, and all must be scanned.
  bool finish(std::vector<PartScan> const& scans, KeysByLabel const& keys) {
    auto& records = contents_.records;
    std::int64_t const indexed = std::ssize(records);
    Aligner aligner(scans, keys, contents_.sizes, bounds_.back(), index_, mark_);
    std::vector<std::uint32_t> flushed_crcs;
    while (auto record = aligner.next(std::ssize(records))) {
      records.push_back(std::move(*record));
      bounds_.push_back(aligner.offsets());
      if (mark_ && std::ssize(records) == mark_->fields) flushed_crcs = aligner.crcs();
    }
    contents_.whole = std::ssize(records);
    if (indexed > 0 && !(is_as_indexed(indexed) && records[indexed].damage.empty())) return false;
    for (int file = 0; file < parts_.files(); ++file) {
      contents_.tail_records.push_back(aligner.records_left(file));
    }
    if (auto const file = aligner.unexplained_file()) {
      add_problem(*file, "is damaged after byte ", bounds_.back()[*file],
                  " in a way that hides later fields");
    }
    if (mark_) compare_with_mark(aligner, flushed_crcs);
    judge_index();
    return indexed == 0 || !mark_disagrees_;
  }

 private:
  template <class... Parts>
  void add_problem(int file, Parts const&... cause) {
    contents_.problems.emplace_back(ErrorKind::corrupt, parts_.path(file), concat(cause...));
  }

  void take_indexed_fields() {
    auto& records = contents_.records;
    auto const file = location_.files->open(parts_.path(0));
    ByteWindow window(*file);
    for (IndexEntry const& entry : index_.entries) {
      if (!entry.follows(bounds_.back(), contents_.sizes)) break;
      if (mark_ && std::ssize(records) == mark_->fields) break;
      Header header = read_header(window, entry.starts[0], parts_.layout);
      if (header.state != HeaderState::valid || header.key.name != entry.name ||
          header.key.sparse != entry.sparse || header.stop() != entry.stops[0]) {
        break;
      }
      window.note_stride(entry.stops[0] - entry.starts[0]);
      records.push_back(
          {std::move(header.key), payload_bytes_between(entry.name, entry.starts, entry.stops)});
      bounds_.push_back(entry.stops);
    }
    // The last one is scanned after all, which confirms the index in every file.
    if (!records.empty()) {
      records.pop_back();
      bounds_.pop_back();
    }
  }

  bool is_as_indexed(std::int64_t number) const {
    if (number >= contents_.whole || number >= std::ssize(index_.entries)) return false;
    IndexEntry const& entry = index_.entries[number];
    FieldKey const& key = contents_.records[number].key;
    return entry.name == key.name && entry.sparse == key.sparse &&
           entry.starts == bounds_[number] && entry.stops == bounds_[number + 1];
  }

  void judge_index() {
    contents_.index = index_.state;
    bool same = std::ssize(index_.entries) == contents_.whole;
    for (std::int64_t number = 0; number < contents_.whole && same; ++number) {
      same = is_as_indexed(number);
    }
    if (index_.state == io::IndexState::valid && !same) contents_.index = io::IndexState::stale;
  }

  void compare_with_mark(Aligner const& aligner, std::vector<std::uint32_t> const& flushed_crcs) {
    mark_disagrees_ = true;
    if (!flushed_crcs.empty()) refuse_swapped_files(flushed_crcs);
    auto const reached = std::find(bounds_.begin(), bounds_.end(), mark_->sizes);
    if (reached != bounds_.end()) {
      contents_.flushed = reached - bounds_.begin();
      mark_disagrees_ = false;
      check_keys();
      return;
    }
    std::optional<int> first_short;
    for (int file = 0; file < parts_.files(); ++file) {
      if (contents_.sizes[file] >= mark_->sizes[file]) continue;
      if (!first_short) first_short = file;
      add_problem(file, "has ", contents_.sizes[file], " bytes, but ", mark_->sizes[file],
                  " were flushed: it was cut, or its copy is unfinished");
    }
    if (!first_short) {
      contents_.notices.push_back(parts_.inside(mark_name) +
                                  ": does not match the part files, and is ignored");
      return;
    }
    for (FieldKey const& key : aligner.flushed_keys_left()) {
      contents_.records.push_back(
          {key, 0, "it was flushed, but the file is too short", *first_short});
    }
    contents_.flushed = std::ssize(contents_.records);
  }

  void refuse_swapped_files(std::vector<std::uint32_t> const& crcs) const {
    std::map<std::pair<std::int64_t, std::uint32_t>, int> owners;
    for (int file = 0; file < parts_.files(); ++file) {
      owners[{mark_->sizes[file], mark_->crcs[file]}] = file;
    }
    for (int file = 0; file < parts_.files(); ++file) {
      std::pair const found{bounds_[mark_->fields][file], crcs[file]};
      if (found != std::pair{mark_->sizes[file], mark_->crcs[file]} && owners.contains(found) &&
          contents_.records[mark_->fields - 1].damage.empty()) {
        fail(ErrorKind::corrupt, parts_.path(file), "holds what was written to ",
             parts_.path(owners[found]), ": the files have been mixed up");
      }
    }
  }

  /// Finds a name or lattice that has changed in every file at once, as it can if there is one.
  void check_keys() {
    auto const flushed = std::span(contents_.records).first(contents_.flushed);
    FlushMark found;
    FlushMark as_indexed;
    for (Record const& record : flushed) {
      if (!record.damage.empty()) return;
      FieldKey key = record.key;
      found.add(key);
      if (as_indexed.fields < std::ssize(index_.entries)) {
        key.name = index_.entries[as_indexed.fields].name;
        as_indexed.add(key);
      }
    }
    if (found.key_hash == mark_->key_hash) return;
    mark_disagrees_ = true;
    if (as_indexed.key_hash != mark_->key_hash) {
      return add_problem(0, "the name or lattice of a field has changed since it was flushed");
    }
    for (std::size_t number = 0; number < flushed.size(); ++number) {
      std::string const& name = index_.entries[number].name;
      if (std::exchange(flushed[number].key.name, name) != name) {
        flushed[number].damage = "the name in its header has changed";
      }
    }
  }

  Location const& location_;
  PartGrid const& parts_;
  std::optional<FlushMark> mark_;
  bool mark_disagrees_ = false;
  Index index_;
  std::vector<std::string> first_notices_;
  Contents contents_;
  std::vector<Offsets> bounds_;
};

}  // namespace latkit::detail::fieldset
