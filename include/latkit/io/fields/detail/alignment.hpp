// Matching the records of all part files into fields. Field k is the k-th record of every file, so
// damage that hides records in one file must not shift that file against the others.
#pragma once

#include <latkit/io/fields/detail/flush_mark.hpp>
#include <latkit/io/fields/detail/part_scan.hpp>
#include <map>
#include <vector>

namespace latkit::detail::fieldset {

/// One field of a set.
struct Record {
  FieldKey key;
  /// The payloads' bytes in all files.
  std::int64_t bytes = 0;
  /// Why it cannot be read, if its headers already show that.
  std::string damage = {};
  int damaged_file = 0;
  /// Another name that is as likely to be the true one. It must not lead to an earlier field.
  std::optional<std::string> rival_name = {};
};

inline std::int64_t payload_bytes_between(std::string const& name, Offsets const& starts,
                                          Offsets const& stops) {
  std::int64_t bytes = 0;
  for (std::size_t file = 0; file < starts.size(); ++file) {
    bytes += std::max<std::int64_t>(0, stops[file] - starts[file] - header_bytes(name));
  }
  return bytes;
}

class Aligner {
 public:
  Aligner(std::vector<PartScan> const& scans, KeysByLabel const& keys, Offsets const& sizes,
          Offsets starts, Index const& index, std::optional<FlushMark> const& mark)
      : scans_(scans),
        keys_(keys),
        sizes_(sizes),
        index_(index),
        mark_(mark),
        at_(std::move(starts)),
        cursors_(scans.size()),
        current_(scans.size()) {
    look();
  }

  /// Where the last field stopped.
  Offsets const& offsets() const { return at_; }
  /// The CRC in each header of the last field.
  std::vector<std::uint32_t> const& crcs() const { return crcs_; }

  /// The next field, if every file has it. `number` names one that has lost its name.
  std::optional<Record> next(std::int64_t number) {
    bool const agree = std::all_of(current_.begin(), current_.end(), [&](Stretch const& stretch) {
      return stretch.valid != 0 && stretch.label == current_[0].label;
    });
    IndexEntry const* const hint = agree ? nullptr : find_hint();
    auto const stops = hint != nullptr ? hint->stops : find_stops(agree);
    if (!stops) return std::nullopt;
    Record record = agree ? Record{keys_.at(current_[0].label)} : damaged_record(number, hint);
    record.bytes = payload_bytes_between(record.key.name, at_, *stops);
    crcs_.clear();
    for (Stretch const& stretch : current_) crcs_.push_back(stretch.crc);
    at_ = *stops;
    look();
    return record;
  }

  /// The records, whole or not, that follow the last field in a file.
  std::int64_t records_left(int file) const {
    auto const& stretches = scans_[file].stretches;
    bool const has_rest = (stretches.empty() ? at_[file] : stretches.back().stop) < sizes_[file];
    return remaining(file) + (has_rest && at_[file] < sizes_[file] ? 1 : 0);
  }

  /// A file in which good fields may follow the last one that could be matched.
  std::optional<int> unexplained_file() const {
    for (int file = 0; file < files(); ++file) {
      if (scans_[file].rest_holds_record) return file;
    }
    if (all_files_go_on()) return unmatched_file_;
    return std::nullopt;
  }

  /// The flushed fields that follow the last one, as far as any file or the index names them.
  std::vector<FieldKey> flushed_keys_left() const {
    std::vector<FieldKey> from_file;
    int const file = longest_file();
    for (std::int64_t i = 0; i < remaining(file) && ahead(file, i).stop <= mark_->sizes[file];
         ++i) {
      if (ahead(file, i).label != 0) from_file.push_back(keys_.at(ahead(file, i).label));
    }
    std::vector<FieldKey> from_index;
    Offsets at = at_;
    for (IndexEntry const& entry : index_.entries) {
      if (!entry.follows(at, mark_->sizes)) continue;
      from_index.push_back({entry.name, entry.sparse, {}});
      at = entry.stops;
    }
    return from_index.size() > from_file.size() ? from_index : from_file;
  }

 private:
  int files() const { return static_cast<int>(scans_.size()); }
  std::int64_t remaining(int file) const {
    return std::ssize(scans_[file].stretches) - cursors_[file];
  }
  Stretch const& ahead(int file, std::int64_t steps) const {
    return scans_[file].stretches[cursors_[file] + steps];
  }

  bool all_files_go_on() const {
    return std::all_of(current_.begin(), current_.end(),
                       [](Stretch const& stretch) { return stretch.stop > stretch.start; });
  }

  int longest_file() const {
    int longest = 0;
    for (int file = 1; file < files(); ++file) {
      if (remaining(file) > remaining(longest)) longest = file;
    }
    return longest;
  }

  /// Finds what each file has at its offset. The rest of a stretch counts as damage.
  void look() {
    for (int file = 0; file < files(); ++file) {
      while (remaining(file) > 0 && ahead(file, 0).stop <= at_[file]) ++cursors_[file];
      current_[file] = remaining(file) > 0 ? ahead(file, 0) : Stretch{};
      if (remaining(file) > 0 && current_[file].start != at_[file]) {
        current_[file] = {at_[file], current_[file].stop};
      }
    }
  }

  /// The index's entry for this place, unless every sound header contradicts it.
  IndexEntry const* find_hint() {
    if (entries_by_start_.empty()) {
      for (IndexEntry const& entry : index_.entries) entries_by_start_[entry.starts[0]] = &entry;
    }
    auto const found = entries_by_start_.find(at_[0]);
    if (found == entries_by_start_.end() || !found->second->follows(at_, sizes_)) return nullptr;
    bool any_valid = false;
    for (int file = 0; file < files(); ++file) {
      if (current_[file].valid == 0) continue;
      if (current_[file].stop == found->second->stops[file]) return found->second;
      any_valid = true;
    }
    return any_valid ? nullptr : found->second;
  }

  std::optional<Offsets> find_stops(bool agree) {
    if (!all_files_go_on()) {
      // Flushed bytes that are all there are a damaged field, never a torn one.
      if (!mark_ || !IndexEntry{{}, false, at_, mark_->sizes}.follows(at_, sizes_)) return {};
      return mark_->sizes;
    }
    int const guide = agree ? 0 : longest_file();
    Offsets stops(files());
    for (int file = 0; file < files(); ++file) {
      stops[file] = current_[file].stop;
      if (current_[file].valid != 0) continue;
      auto const hidden = records_in_damage(file, guide);
      unmatched_file_ = file;
      if (!hidden) return std::nullopt;
      if (*hidden > 1) {
        std::int64_t const like_guide = at_[file] + current_[guide].stop - at_[guide];
        stops[file] = like_guide < stops[file] ? like_guide : at_[file] + 1;
      }
    }
    return stops;
  }

  /// How many of the guide's records the damage in `file` stands for, judged by the record after
  /// it. Nothing if a repeated name leaves that in doubt.
  std::optional<std::int64_t> records_in_damage(int file, int guide) const {
    if (remaining(file) < 2) return 1;
    std::int64_t const bytes = current_[file].stop - at_[file];
    std::vector<std::int64_t> matches;
    for (std::int64_t count = 1; count <= remaining(guide) - remaining(file) + 1; ++count) {
      if (ahead(guide, count).label != ahead(file, 1).label) continue;
      if (ahead(guide, count).start - at_[guide] == bytes) return count;
      matches.push_back(count);
    }
    if (matches.size() > 1) return std::nullopt;
    return matches.empty() ? 1 : matches[0];
  }

  /// It takes the name that most files give it; the index has half a vote.
  Record damaged_record(std::int64_t number, IndexEntry const* hint) const {
    std::map<std::string, int> votes;
    std::map<std::uint64_t, int> label_votes;
    if (hint != nullptr) votes[hint->name] = 1;
    for (Stretch const& stretch : current_) {
      if (stretch.label != 0) votes[keys_.at(stretch.label).name] += 2;
      label_votes[stretch.label] += static_cast<int>(stretch.valid);
    }
    Record record{{hint != nullptr ? hint->name : concat("(damaged field ", number, ")"),
                   hint != nullptr && hint->sparse,
                   {}}};
    std::pair<int, int> best{0, 0};
    std::uint64_t best_label = 0;
    for (Stretch const& stretch : current_) {
      if (stretch.label == 0) continue;
      FieldKey const& key = keys_.at(stretch.label);
      std::pair<int, int> const score{votes[key.name], label_votes[stretch.label]};
      if (score > best) {
        record = {key};
        best = score;
        best_label = stretch.label;
      } else if (score == best && key.name != record.key.name) {
        record.rival_name = key.name;
      }
    }
    // No header can be trusted, and a wrong name length yields a name that is not one.
    if (best.second == 0 && hint != nullptr) record = {{hint->name, hint->sparse, {}}};
    auto const odd = std::find_if(current_.begin(), current_.end(), [&](Stretch const& stretch) {
      return stretch.valid == 0 || stretch.label != best_label;
    });
    record.damaged_file = static_cast<int>(odd - current_.begin());
    record.damage = concat("its header at byte ", at_[record.damaged_file],
                           odd->valid != 0 ? " differs from that in another part file"
                                           : " is broken, or has a wrong length");
    return record;
  }

  std::vector<PartScan> const& scans_;
  KeysByLabel const& keys_;
  Offsets const& sizes_;
  Index const& index_;
  std::optional<FlushMark> const& mark_;
  Offsets at_;
  std::vector<std::int64_t> cursors_;
  std::vector<Stretch> current_;
  std::vector<std::uint32_t> crcs_;
  std::map<std::int64_t, IndexEntry const*> entries_by_start_;
  int unmatched_file_ = 0;
};

}  // namespace latkit::detail::fieldset
