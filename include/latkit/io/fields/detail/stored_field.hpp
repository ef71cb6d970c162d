// One field of a set, opened for reading: its headers checked and its bitsets loaded.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/catalog.hpp>
#include <latkit/io/fields/detail/part_io.hpp>
#include <numeric>

namespace latkit::detail::fieldset {

inline PartIo part_reader(Catalog const& catalog) {
  return {Direction::load, catalog.location().files, catalog.parts()};
}

class StoredField {
 public:
  /// Collective; the ranks' `files` cover the set once. Throws if the headers show damage.
  StoredField(Catalog const& catalog, std::int64_t number, std::vector<int> const& files,
              PartIo& io)
      : catalog_(&catalog), number_(number), payloads_(locate(catalog, number)) {
    Communicator const& comm = catalog.comm();
    std::array<std::uint64_t, 2> sums{};  // the sites, and a hash of where they are
    comm.collectively([&] {
      for (int const file : files) {
        open_part(io, file);
        if (key().sparse) sums[1] += xxh3(stream_.bits.back().bytes(), file);
      }
      sums[0] = stream_.rows();
    });
    comm.all_reduce(std::span<std::uint64_t>(sums), MPI_SUM);
    sites_ = static_cast<std::int64_t>(sums[0]);
    selection_hash_ = sums[1];
    agree_on_site_bytes();
  }

  Catalog const& catalog() const { return *catalog_; }
  std::int64_t number() const { return number_; }
  FieldKey const& key() const { return catalog_->records()[number_].key; }
  std::int64_t bytes() const { return catalog_->records()[number_].bytes; }
  std::int64_t sites() const { return sites_; }
  /// 0 if no site is stored.
  std::int64_t site_bytes() const { return site_bytes_; }
  std::uint64_t selection_hash() const { return selection_hash_; }

  Stream const& stream() const { return stream_; }
  /// The bitsets of the stream's files are already summed.
  Payloads& payloads() { return payloads_; }

  /// Collective, once every row has been read. An error for each wrong CRC in the stream's files.
  std::vector<Error> crc_errors() {
    payloads_.sum_over(catalog_->comm());
    std::vector<Error> errors;
    for (std::size_t slot = 0; slot < crcs_.size(); ++slot) {
      int const file = stream_.files[slot];
      if (payloads_.crc(file) == crcs_[slot]) continue;
      errors.push_back(
          damage(file, concat("its data at byte ", payloads_.offset(file), " fails its CRC")));
    }
    return errors;
  }

  void require_crcs() {
    auto const errors = crc_errors();
    catalog_->comm().throw_if_any(errors.empty() ? std::nullopt : std::optional(errors[0]));
  }

  /// Collective. Reads every row, only to sum it.
  void read_unseen(HostWorkers const& workers, PartIo& io, Meter& meter) {
    catalog_->comm().collectively([&] {
      std::vector<FileRange> rows;
      rows.reserve(stream_.files.size());
      for (int const file : stream_.files)
        rows.push_back({file, payloads_.rows_offset(file), payloads_.row_bytes(file)});
      io.transfer(workers, payloads_, rows, meter);
    });
  }

 private:
  static Payloads locate(Catalog const& catalog, std::int64_t number) {
    Record const& record = catalog.records()[number];
    if (!record.damage.empty()) throw catalog.damage_of(number, record.damaged_file, record.damage);
    // Each of these is collective, so they must come in one order.
    Offsets starts = catalog.bounds(number);
    Offsets stops = catalog.bounds(number + 1);
    return {catalog.crc_function(), record.key, catalog.parts().layout, std::move(starts),
            std::move(stops)};
  }

  Error damage(int file, std::string const& cause) const {
    return catalog_->damage_of(number_, file, cause);
  }

  void open_part(PartIo& io, int file) {
    Coord<4> const& layout = catalog_->parts().layout;
    AnyFile& part = io.file(file);
    ByteWindow window(part);
    std::int64_t const start = payloads_.starts()[file];
    Header const header = read_header(window, start, layout);
    if (header.state != HeaderState::valid || header.key != key() ||
        header.stop() != payloads_.stops()[file]) {
      throw damage(file, concat("its header at byte ", start, " is not as it should be"));
    }
    SiteBits bits(volume(key().dims / layout), key().sparse);
    part.read(header.payload, bits.bytes());
    payloads_.add(file, header.payload, bits.bytes());
    crcs_.push_back(header.crc);
    stream_.add(file, std::move(bits));
  }

  void agree_on_site_bytes() {
    auto const require_fit = [&](FunctionRef<bool(std::int64_t rows, std::int64_t bytes)> fits) {
      catalog_->comm().collectively([&] {
        for (std::size_t slot = 0; slot < stream_.files.size(); ++slot) {
          int const file = stream_.files[slot];
          if (fits(stream_.bits[slot].rows(), payloads_.row_bytes(file))) continue;
          throw damage(file, "its size does not fit the number of its sites");
        }
      });
    };
    require_fit([&](std::int64_t rows, std::int64_t bytes) {
      if (rows == 0) return bytes == 0;
      site_bytes_ = std::max(site_bytes_, bytes / rows);
      return bytes != 0 && bytes % rows == 0;
    });
    site_bytes_ = catalog_->comm().all_reduce(site_bytes_, MPI_MAX);
    require_fit([&](std::int64_t rows, std::int64_t bytes) {
      return checked_product({rows, site_bytes_}) == bytes;
    });
  }

  Catalog const* catalog_;
  std::int64_t number_;
  Payloads payloads_;
  Stream stream_;
  std::vector<std::uint32_t> crcs_;
  std::int64_t sites_ = 0;
  std::int64_t site_bytes_ = 0;
  std::uint64_t selection_hash_ = 0;
};

/// Collective. What is wrong with a field, by file. A storage's failure is thrown, not listed.
inline std::vector<Error> find_damage(Catalog const& catalog, std::int64_t number,
                                      HostWorkers const& workers, PartIo& io, Meter& meter) {
  try {
    StoredField field(catalog, number, catalog.location().share_of_files(), io);
    field.read_unseen(workers, io, meter);
    return catalog.comm().all_gather(field.crc_errors());
  } catch (Error const& error) {
    if (error.kind() != ErrorKind::corrupt) throw;
    return {error};
  }
}

/// Collective. Makes the last fields part of the tail while they fail their checks and are not
/// known to have been flushed: a crash can leave a record with its full length but wrong bytes.
inline void drop_unfinished_fields(Catalog& catalog, HostWorkers const& workers) {
  Contents const& contents = catalog.contents();
  PartIo io = part_reader(catalog);
  Meter meter;
  while (contents.problems.empty() &&
         contents.whole > std::max<std::int64_t>(contents.flushed, 0)) {
    // No crash of Qlattice's leaves whole records whose headers disagree.
    if (contents.flushed < 0 && !catalog.records().back().damage.empty()) return;
    if (find_damage(catalog, contents.whole - 1, workers, io, meter).empty()) return;
    catalog.keep_first(contents.whole - 1);
  }
}

/// Collective. The bytes that follow the last whole field, in each file.
inline Offsets tail_bytes(Catalog const& catalog) {
  Offsets bytes = catalog.bounds(catalog.contents().whole);
  for (std::size_t file = 0; file < bytes.size(); ++file) {
    bytes[file] = catalog.contents().sizes[file] - bytes[file];
  }
  return bytes;
}

inline std::int64_t total_of(Offsets const& bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), std::int64_t{0});
}

/// What a user who opens the set should know.
inline std::vector<std::string> notices_of(Catalog const& catalog) {
  Contents const& contents = catalog.contents();
  std::vector<std::string> notices = contents.notices;
  if (contents.index == io::IndexState::stale || contents.index == io::IndexState::damaged) {
    notices.push_back(concat(catalog.parts().inside(index_name), ": is ", to_string(contents.index),
                             "; appending or `latkit index` rebuilds it"));
  }
  return notices;
}

}  // namespace latkit::detail::fieldset
