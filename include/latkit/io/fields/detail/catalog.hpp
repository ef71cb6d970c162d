// An open field set: the list of its fields on every rank, and their offsets on rank 0.
#pragma once

#include <latkit/core/detail/exchange.hpp>
#include <latkit/core/detail/parcel.hpp>
#include <latkit/io/fields/detail/contents.hpp>
#include <latkit/io/fields/detail/name_list.hpp>

namespace latkit::detail::fieldset {

enum class Scan {
  quick,  ///< trusts the index as far as the first file's headers confirm it
  full    ///< reads every header
};

class Catalog {
 public:
  /// Collective; writes nothing. Throws if a part file is missing.
  Catalog(Location location, CrcFunction crc, Scan scan)
      : location_(std::move(location)), crc_(crc) {
    std::optional<ContentsBuilder> builder;
    Ranks const ranks(comm());
    Offsets const flushed =
        ranks.from_root([&] { return builder.emplace(location_).flushed_sizes(); });
    Offsets const sizes = measure_files();
    for (bool done = false; !done; scan = Scan::full) {
      Offsets const starts =
          ranks.from_root([&] { return builder->begin(sizes, scan == Scan::quick); });
      saw_all_headers_ = starts[0] == 0;
      KeysByLabel keys;
      auto const scans = scan_files(starts, sizes, flushed, keys);
      done = ranks.from_root([&] { return builder->finish(scans, keys); });
    }
    if (builder) {
      contents_ = std::move(builder->contents());
      bounds_ = std::move(builder->bounds());
    }
    share_contents();
  }

  Location const& location() const { return location_; }
  Communicator const& comm() const { return location_.comm; }
  PartGrid const& parts() const { return location_.parts; }
  CrcFunction crc_function() const { return crc_; }
  Contents const& contents() const { return contents_; }
  std::vector<Record> const& records() const { return contents_.records; }
  bool saw_all_headers() const { return saw_all_headers_; }

  NameList names() const {
    NameList list;
    for (Record const& record : records()) list.add(record.key.name, record.rival_name);
    return list;
  }

  /// Collective. Where field `number` starts, or for `whole`, where the last one stops.
  Offsets bounds(std::int64_t number) const {
    Offsets offsets = comm().is_root() ? bounds_[number] : Offsets();
    comm().broadcast(offsets);
    return offsets;
  }

  /// On rank 0, with the first `count` fields.
  IndexWriter index_of(std::int64_t count) const {
    IndexWriter index;
    for (std::int64_t number = 0; number < count; ++number) {
      index.add(records()[number].key, bounds_[number], bounds_[number + 1]);
    }
    return index;
  }

  /// Makes the fields from `count` on part of the tail. All ranks call it.
  void keep_first(std::int64_t count) {
    if (count < contents_.whole && contents_.index == io::IndexState::valid) {
      contents_.index = io::IndexState::stale;
    }
    for (std::int64_t& records : contents_.tail_records) records += contents_.whole - count;
    contents_.records.resize(count);
    contents_.whole = count;
  }

  Error damage_of(std::int64_t number, int file, std::string const& cause) const {
    return {ErrorKind::corrupt, parts().path(file),
            concat("field ", quote_name(records()[number].key.name), " is damaged: ", cause)};
  }

 private:
  /// More would only add to what rank 0 receives, since each sends all the names.
  int scanners() const { return std::min({comm().size(), parts().files(), 64}); }

  Offsets measure_files() const {
    Offsets sizes(parts().files());
    comm().collectively([&] {
      for (int const file : location_.share_of_files()) {
        std::string const path = parts().path(file);
        if (!location_.files->exists(path)) fail(ErrorKind::corrupt, path, "is missing");
        sizes[file] = location_.files->open(path)->size();
      }
    });
    comm().all_reduce(std::span(sizes), MPI_SUM);
    return sizes;
  }

  /// The result, and `keys`, are on rank 0.
  std::vector<PartScan> scan_files(Offsets const& starts, Offsets const& sizes,
                                   Offsets const& flushed, KeysByLabel& keys) const {
    std::vector<PartScan> scans;
    ListsByRank outgoing;
    comm().collectively([&] {
      for (int const file : location_.share_of_files(scanners())) {
        auto const opened = location_.files->open(parts().path(file));
        scans.push_back(PartScanner(*opened, parts().layout, crc_, flushed[file])
                            .scan(starts[file], sizes[file], keys));
      }
      if (comm().is_root() || scans.empty()) return;
      Parcel parcel;
      parcel.put(scans.size());
      for (PartScan const& scan : scans) parcel.put(scan.stretches, scan.rest_holds_record);
      for (auto const& [label, key] : keys) parcel.put(label, key.name, key.sparse, key.dims);
      outgoing[0] = std::move(parcel.words());
    });
    for (auto& sent : exchange_lists(comm(), outgoing)) {
      Parcel parcel(std::move(sent.second));
      std::size_t count = 0;
      for (parcel.take(count); count > 0; --count) {
        PartScan& scan = scans.emplace_back();
        parcel.take(scan.stretches, scan.rest_holds_record);
      }
      while (parcel.has_more()) {
        std::uint64_t label = 0;
        FieldKey key;
        parcel.take(label, key.name, key.sparse, key.dims);
        keys.try_emplace(label, std::move(key));
      }
    }
    return scans;
  }

  void share_contents() {
    Contents& all = contents_;
    Parcel parcel;
    parcel.put(all.whole, all.flushed, all.sizes, all.tail_records, all.index);
    for (Record const& record : std::exchange(all.records, {})) {
      parcel.put(record.key.name, record.key.sparse, record.key.dims, record.bytes, record.damage,
                 record.damaged_file, record.rival_name.has_value(),
                 record.rival_name.value_or(""));
    }
    comm().broadcast(parcel.words());
    parcel.take(all.whole, all.flushed, all.sizes, all.tail_records, all.index);
    while (parcel.has_more()) {
      Record& record = all.records.emplace_back();
      bool has_rival = false;
      parcel.take(record.key.name, record.key.sparse, record.key.dims, record.bytes, record.damage,
                  record.damaged_file, has_rival, record.rival_name.emplace());
      if (!has_rival) record.rival_name.reset();
    }
    all.problems = comm().all_gather(all.problems);
    comm().broadcast(all.notices);
  }

  Location location_;
  CrcFunction crc_;
  bool saw_all_headers_ = false;
  Contents contents_;
  std::vector<Offsets> bounds_;
};

}  // namespace latkit::detail::fieldset
