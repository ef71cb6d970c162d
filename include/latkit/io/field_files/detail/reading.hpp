// Reading one record: holding the field against it, finding its parts, and checking its sums.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/detail/compiled.hpp>
#include <latkit/io/field_files/detail/gpt_record.hpp>
#include <latkit/io/field_files/detail/handles.hpp>
#include <latkit/io/field_files/detail/record_codec.hpp>
#include <latkit/io/field_files/detail/routes.hpp>

namespace latkit::detail::field_files {

inline std::string sums_text(ScidacChecksum const& sums) {
  return hex_digits(sums[0], 8) + " " + hex_digits(sums[1], 8);
}

/// Local. The values of an array, little-endian. With `whole`, what lies before them stays.
inline std::vector<std::byte> read_array_alone(AnyStorage const& storage, Catalog const& catalog,
                                               int number, CrcFunction crc, bool whole = false) {
  io::FieldRecord const& about = catalog.info.records[number];
  StoredRecord const& record = catalog.stored[number];
  StoredPart const& part = record.parts[0];
  std::string const& path = catalog.files[part.file];
  std::vector<std::byte> bytes(record.header_bytes + about.site_bytes);
  storage.open(path)->read(part.offset, bytes);
  if (crc != nullptr && record.sum != SumKind::none) {
    std::uint32_t const found = crc(0, bytes);
    if (record.sum == SumKind::crc ? found != part.crc
                                   : record.scidac != ScidacChecksum{found, found}) {
      fail(ErrorKind::corrupt, path, "record ", number, " at byte ", part.offset,
           " does not have the checksum that the file states");
    }
  }
  if (!whole) bytes.erase(bytes.begin(), bytes.begin() + record.header_bytes);
  if (record.byte_order == ByteOrder::big) swap_words(bytes.data(), bytes, word_bytes(about.type));
  return bytes;
}

/// One pass over one record. All calls are collective, and it refers to its arguments.
class RecordReader {
 public:
  RecordReader(OpenFile const& file, Communicator const& comm, int number)
      : meter(file.options.progress), file_(file), comm_(comm), number_(number) {
    comm.require_same(digest(number), "the number of a record");
    auto const& records = file.catalog.info.records;
    if (number < 0 || number >= std::ssize(records)) {
      fail(ErrorKind::usage, file.path, "has ", records.size(),
           records.size() == 1 ? " record" : " records", ", so no number ", number);
    }
    about = records[number];
    record = file.catalog.stored[number];
    if (file.options.verify == io::Verify::none) sum_ = SumKind::none;
  }

  io::FieldRecord about;
  StoredRecord record;
  Meter meter;

  template <class... Parts>
  [[noreturn]] void refuse(Parts const&... cause) const {
    fail(ErrorKind::usage, file_.path, "record ", number_, " ", cause...);
  }

  bool is_listed() const { return !file_.catalog.site_lists.empty(); }

  /// Completes a share with what its files say. Returns the parts that cannot be read, and takes
  /// them out of it.
  std::vector<Error> locate(Share& share) {
    std::vector<Error> damage;
    comm_.in_turns(file_.options.io_ranks, [&] {
      Share sound = share;
      sound.spans.clear();
      sound.first_rows = {0};
      for (StoredSites span : share.spans) {
        auto const error = error_of([&] { locate(span, sound.listed); });
        if (error && !is_damage(*error)) throw Error(*error);
        if (error) damage.push_back(*error);
        if (error) continue;
        sound.spans.push_back(span);
        sound.first_rows.push_back(sound.rows() + span.sites);
      }
      share = std::move(sound);
    });
    damage = comm_.all_gather(damage);
    if (is_listed() && !damage.empty()) throw Error(damage.front());
    if (is_listed()) require_each_site_once(comm_, file_.path, record.layout, share);
    return damage;
  }

  /// Moves the share into the windows, and returns the checks that failed.
  std::vector<Error> read(Share const& share, Conversion const& conversion, ShareWindows& windows,
                          HostWorkers const& workers) {
    io::FieldFileOptions const& options = file_.options;
    record.sum = sum_.value_or(record.sum);
    auto const files = NumberedFiles::at_paths(Direction::load, file_.storage,
                                               [this](int part) { return path_of(part); });
    TransferOptions const limits{options.buffer_bytes, options.io_ranks, {options.transport}};
    RecordPass pass{Direction::load, comm_, workers, file_.crc, limits, meter};
    return comm_.all_gather(compare(pass.run(record, share, conversion, files, windows), share));
  }

  Report finish() const {
    Report report = meter.finish(comm_, Phase::read);
    if (record.sum != SumKind::none && record.sum != SumKind::norm) {
      report.verified = Verified::crc;
    } else if (!sum_) {
      report.notices.push_back(file_.path +
                               (record.sum == SumKind::norm
                                    ? ": has no checksum, so only its norm was verified"
                                    : ": has data without a checksum, which was not verified"));
    }
    return report;
  }

 private:
  std::string const& path_of(int part) const {
    return file_.catalog.files[record.parts[part].file];
  }

  /// Local. The sizes of single files and of volumes were checked on opening.
  void locate(StoredSites& span, std::vector<std::int64_t>& listed) {
    if (record.parts.size() == 1 && record.sum != SumKind::crc_inside && !is_listed()) return;
    StoredPart& part = record.parts[span.file];
    auto const file = open_member(*file_.storage, path_of(span.file));
    std::int64_t const bytes = part.sites * about.site_bytes;
    if (record.sum == SumKind::crc_inside) {
      GptRecordHeader const header(*file, part.offset, about.extents.size());
      if (header.payload_bytes != bytes) {
        fail(ErrorKind::corrupt, file->path(), "the record at byte ", part.offset, " has ",
             header.payload_bytes, " bytes of data, but its box needs ", bytes);
      }
      span.offset += header.bytes;
      part.offset += header.bytes;
      part.crc = header.crc;
    }
    require_bytes(*file, part.offset, bytes);
    if (!is_listed()) return;
    read_site_list(*file, file_.catalog.site_lists[part.file], record.layout, span, listed);
  }

  /// Local. The rank that has a part's first site checks its CRC, and rank 0 the other sums.
  std::vector<Error> compare(Sums const& found, Share const& share) const {
    std::vector<Error> damage;
    auto const complain = [&](int part, std::string_view what, std::string const& computed,
                              std::string const& stated) {
      damage.emplace_back(
          ErrorKind::corrupt, is_listed() ? file_.path : path_of(part),
          concat("record ", number_, " at byte ", record.parts[part].offset, " has the ", what, " ",
                 computed, ", but the file states ", stated));
    };
    auto const check_crc = [&](int part) {
      if (found.crcs[part] == record.parts[part].crc) return;
      complain(part, "CRC", hex_digits(found.crcs[part], 8), hex_digits(record.parts[part].crc, 8));
    };
    for (StoredSites const& span : share.spans) {
      if (!found.crcs.empty() && span.first == 0) check_crc(span.file);
    }
    if (!comm_.is_root()) return damage;
    if (!found.crcs.empty() && about.sites == 0) check_crc(0);
    if (record.sum == SumKind::scidac && found.scidac != record.scidac) {
      complain(0, "checksum", sums_text(found.scidac), sums_text(record.scidac));
    }
    if (record.sum == SumKind::norm &&
        !(std::abs(found.norm2 - record.norm2) <= 1e-11 * found.norm2 && found.norm2 < HUGE_VAL)) {
      complain(0, "squared norm", format_number(found.norm2), format_number(record.norm2));
    }
    return damage;
  }

  OpenFile const& file_;
  Communicator const& comm_;
  int number_;
  /// Set if the record's own is not wanted.
  std::optional<SumKind> sum_;
};

inline void throw_first(std::vector<Error> const& damage) {
  if (!damage.empty()) throw Error(damage.front());
}

/// Throws unless the record's sites are the field's, or part of them, or include them.
inline void match_sites(RecordReader& reader, FieldSites const& field) {
  io::FieldRecord const& about = reader.about;
  SiteLayout& layout = reader.record.layout;
  WideLattice const& lattice = field.lattice;
  if (about.kind == io::RecordKind::array) reader.refuse("is an array, not a field");
  if (widen_list(about.extents, 1) != lattice.extents) {
    reader.refuse("is on the lattice ", joined(about.extents, "."), ", not ",
                  joined(leading(lattice.extents, lattice.axes), "."));
  }
  if ((about.kind == io::RecordKind::selection) != (field.selected != nullptr)) {
    reader.refuse(field.selected != nullptr ? "is not on a selection, but the field is"
                                            : "is on a selection, which the field must have too");
  }
  if (about.parity == Parity::all || field.parity == Parity::all) return;
  if (about.parity_is_assumed) layout.parity = field.parity;
  if (layout.parity != field.parity) {
    reader.refuse("has the ", to_string(layout.parity), " sites, not the ",
                  to_string(field.parity));
  }
  for (int axis = 0; axis < max_axes; ++axis) {
    if (lattice.extents[axis] == 1 || layout.checkerboard[axis] == lattice.checkerboard[axis])
      continue;
    reader.refuse("has the checkerboard ", joined(about.checkerboard, "."), ", not the field's");
  }
}

/// Qlattice records only the size of an element. Floats must not pass for half as many doubles.
inline io::NumberType infer_type(RecordReader const& reader, io::NumberType held) {
  std::int64_t const element_bytes = reader.about.site_bytes / reader.about.items;
  int const word = word_bytes(held);
  if (is_floating(held) && element_bytes == 4) return io::NumberType::float32;
  if (element_bytes % word == 0 && (word != 4 || element_bytes <= io::bytes_of(held))) return held;
  reader.refuse("has elements of ", element_bytes, " bytes, which are hardly ", to_string(held),
                "; give its type");
}

inline Conversion match_numbers(RecordReader const& reader, AnyField const& field,
                                std::optional<int> first_item) {
  io::FieldRecord const& about = reader.about;
  bool const is_raw = field.type == io::NumberType::bytes;
  io::NumberType const stored =
      about.type == io::NumberType::unknown ? infer_type(reader, field.type) : about.type;
  if (!is_raw && stored != field.type && !(is_floating(stored) && is_floating(field.type))) {
    reader.refuse("holds ", to_string(stored), ", not ", to_string(field.type));
  }
  Conversion conversion(reader.record.byte_order, stored, word_bytes(is_raw ? stored : field.type),
                        about.site_bytes);
  std::int64_t const item_bytes = about.site_bytes / about.items;
  conversion.first_byte = first_item.value_or(0) * item_bytes;
  conversion.taken_bytes = field.site_bytes * conversion.stored_word / conversion.field_word;
  bool const fits = first_item
                        ? *first_item >= 0 && conversion.taken_bytes % item_bytes == 0 &&
                              conversion.first_byte + conversion.taken_bytes <= about.site_bytes
                        : conversion.taken_bytes == about.site_bytes;
  if (fits) return conversion;
  reader.refuse("has ", about.site_bytes / conversion.stored_word, is_raw ? " words" : " numbers",
                " of ", conversion.stored_word, " bytes on a site, but the field has room for ",
                field.site_bytes / conversion.field_word,
                first_item ? concat(" from item ", *first_item, " of ", about.items, " on") : "");
}

LATKIT_ENTRY_POINT Report read_record(OpenFile const& file, int number, AnyField const& field,
                                      std::optional<int> first_item) {
  Kokkos::Profiling::ScopedRegion const region("latkit::read_record");
  FieldSites const& sites = field.sites;
  Communicator const& comm = sites.lattice.comm;
  comm.require_same(digest(field.signature(), first_item.value_or(-1)), "the field to read into");
  RecordReader reader(file, comm, number);
  io::FieldRecord const& about = reader.about;
  match_sites(reader, sites);
  Conversion const conversion = match_numbers(reader, field, first_item);

  Share share = Share::even(comm, about, reader.record);
  AnyRoute route;
  if (sites.selected != nullptr) {
    std::int64_t const selected = comm.all_reduce(sites.rows(), MPI_SUM);
    if (selected != about.sites) {
      reader.refuse("has ", about.sites, " sites, but the selection has ", selected);
    }
    SelectionShare const mine = find_selection_share(sites);
    share = {reader.record, about.site_bytes, mine.first, mine.first + mine.sites};
    route = mine.route;
  } else {
    throw_first(reader.locate(share));
    route = find_route(reader.record.layout, share, reader.is_listed(), sites);
  }
  bool const leaves_sites = about.kind == io::RecordKind::box ||
                            (sites.parity == Parity::all && about.parity != Parity::all);
  if (leaves_sites) field.clear();
  auto const windows = field.windows(route, {file.options.transport});
  throw_first(reader.read(share, conversion, *windows, field.workers));
  return reader.finish();
}

LATKIT_ENTRY_POINT std::vector<std::byte> read_array(OpenFile const& file, int number) {
  RecordReader const reader(file, file.comm, number);
  if (reader.about.kind != io::RecordKind::array) reader.refuse("is a field, not an array");
  CrcFunction const crc = file.options.verify == io::Verify::none ? nullptr : file.crc;
  return Ranks(file.comm).from_root(
      [&] { return read_array_alone(*file.storage, file.catalog, number, crc); });
}

}  // namespace latkit::detail::field_files
