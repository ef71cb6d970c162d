// Passes over records that need no field, and so only bounded memory: verifying and dumping.
#pragma once

#include <latkit/io/detail/npy.hpp>
#include <latkit/io/field_files/detail/reading.hpp>
#include <latkit/io/storage/detail/output.hpp>
#include <set>

namespace latkit::detail::field_files {

/// Windows that go to a function in place of a field.
class ScannedWindows final : public ShareWindows {
 public:
  using Visit = std::function<void(std::int64_t first_row, std::span<std::byte const> values)>;

  explicit ScannedWindows(std::int64_t bytes, Visit visit = {}) : visit_(std::move(visit)) {
    site_bytes = bytes;
  }

  std::byte* host_window(std::int64_t rows) override { return buffer_.at_least(rows * site_bytes); }
  void prepare(RowWindow const& window) override { first_row_ = window.first; }
  void move(std::span<std::byte> values) override {
    if (visit_) visit_(first_row_, values);
  }

 private:
  Visit visit_;
  HostBuffer buffer_;
  std::int64_t first_row_ = 0;
};

/// Collective. Returns the damage, or throws it if it allows no pass.
inline std::vector<Error> verify_record(OpenFile const& file, HostWorkers const& workers,
                                        int number, Report& report) {
  RecordReader reader(file, file.comm, number);
  io::FieldRecord const& about = reader.about;
  if (about.kind == io::RecordKind::array) {
    file.comm.on_root([&] { read_array_alone(*file.storage, file.catalog, number, file.crc); });
    add_step(report, reader.finish());
    return {};
  }
  Share share = Share::even(file.comm, about, reader.record);
  std::vector<Error> damage = reader.locate(share);
  ScannedWindows windows(about.site_bytes);
  Conversion const none(ByteOrder::little, io::NumberType::bytes, 1, about.site_bytes);
  for (Error const& error : reader.read(share, none, windows, workers)) damage.push_back(error);
  add_step(report, reader.finish());
  return damage;
}

LATKIT_ENTRY_POINT io::FieldFileVerdict verify(OpenFile const& file, HostWorkers const& workers) {
  Kokkos::Profiling::ScopedRegion const region("latkit::verify_field_file");
  io::FieldFileVerdict verdict;
  verdict.notices = file.catalog.info.notices;
  std::set<std::string> told;
  for (int number = 0; number < std::ssize(file.catalog.stored); ++number) {
    std::vector<Error> damage;
    auto const failure = error_of([&] { damage = verify_record(file, workers, number, verdict); });
    if (failure && !is_damage(*failure)) throw Error(*failure);
    if (failure) damage.push_back(*failure);
    if (!damage.empty()) verdict.damaged.push_back(number);
    for (Error const& error : damage) {
      if (told.insert(error.what()).second) verdict.damage.push_back(error);
    }
  }
  return verdict;
}

inline std::string_view npy_type_of(io::NumberType type) {
  return npy_type_names[static_cast<std::size_t>(type)];
}

/// A record's stored sites as an array, with x fastest.
class DumpedSites {
 public:
  /// It refers to its arguments.
  DumpedSites(io::FieldRecord const& about, SiteLayout const& layout)
      : about_(about),
        layout_(layout),
        sites_({layout.to_lattice(layout.box.origin), layout.to_lattice(layout.box.extents)},
               layout.checkerboard,
               layout.packing == Packing::parity ? layout.parity : Parity::all) {}

  std::vector<std::int64_t> shape() const {
    WideCoord extents = sites_.box().extents;
    if (layout_.packing == Packing::parity && layout_.checkerboard[0] != 0) extents[0] /= 2;
    std::vector<int> const axes = leading(extents, about_.extents.size());
    std::vector<std::int64_t> shape(axes.rbegin(), axes.rend());
    if (about_.kind == io::RecordKind::selection || volume(extents) != about_.sites) {
      shape = {about_.sites};
    }
    shape.push_back(about_.components());
    return shape;
  }

  /// Local. Writes rows of a share to their places in the values that start at byte `start`.
  void write(AnyFile& file, std::int64_t start, Share const& share, std::int64_t first_row,
             std::span<std::byte const> values) {
    std::int64_t const bytes = about_.site_bytes;
    if (values.empty()) return;
    if (about_.kind == io::RecordKind::selection) {
      return file.write(start + (share.spans[0].first + first_row) * bytes, values);
    }
    places_.clear();
    share.for_each_point(layout_, first_row, first_row + std::ssize(values) / bytes,
                         [&](std::int64_t row, WideCoord const& point) {
                           places_.emplace_back(sites_.index(layout_.to_lattice(point)), row);
                         });
    if (!std::ranges::is_sorted(places_)) std::ranges::sort(places_);
    for (std::size_t i = 0; i < places_.size(); ++i) {
      auto const [place, row] = places_[i];
      auto const site = values.subspan((row - first_row) * bytes, bytes);
      run_.insert(run_.end(), site.begin(), site.end());
      if (i + 1 < places_.size() && places_[i + 1].first == place + 1) continue;
      file.write(start + (place + 1) * bytes - std::ssize(run_), run_);
      run_.clear();
    }
  }

 private:
  io::FieldRecord const& about_;
  SiteLayout const& layout_;
  SiteIndexer<max_axes> sites_;
  /// Each row's place in the array, and the row.
  std::vector<std::pair<std::int64_t, std::int64_t>> places_;
  std::vector<std::byte> run_;
};

/// Collective. Returns the size of the file.
inline std::int64_t dump_array(OpenFile const& file, int number, AnyFile& draft) {
  return Ranks(file.comm).from_root([&] {
    io::FieldRecord const& about = file.catalog.info.records[number];
    // GPT's are .npy files already.
    std::string const header = file.catalog.info.format == io::FieldFileFormat::gpt
                                   ? ""
                                   : npy_header(npy_type_of(about.type), {about.components()});
    CrcFunction const crc = file.options.verify == io::Verify::none ? nullptr : file.crc;
    auto const bytes = read_array_alone(*file.storage, file.catalog, number, crc, true);
    draft.write_text(0, header);
    draft.write(std::ssize(header), bytes);
    return std::ssize(header) + std::ssize(bytes);
  });
}

/// The same for a field.
inline std::int64_t dump_sites(RecordReader& reader, Communicator const& comm,
                               HostWorkers const& workers, AnyFile& draft) {
  io::FieldRecord const& about = reader.about;
  DumpedSites array(about, reader.record.layout);
  std::string const header = npy_header(npy_type_of(about.type), array.shape());
  comm.on_root([&] { draft.write_text(0, header); });
  Share share = Share::even(comm, about, reader.record);
  throw_first(reader.locate(share));
  ScannedWindows windows(about.site_bytes,
                         [&](std::int64_t row, std::span<std::byte const> values) {
                           array.write(draft, std::ssize(header), share, row, values);
                         });
  Conversion const conversion(reader.record.byte_order, about.type, word_bytes(about.type),
                              about.site_bytes);
  throw_first(reader.read(share, conversion, windows, workers));
  return std::ssize(header) + about.sites * about.site_bytes;
}

LATKIT_ENTRY_POINT Report dump(OpenFile const& file, HostWorkers const& workers, int number,
                               StoragePointer const& storage, std::string path, bool overwrite) {
  Kokkos::Profiling::ScopedRegion const region("latkit::dump_record");
  RecordReader reader(file, file.comm, number);
  if (reader.about.type == io::NumberType::unknown) {
    fail(ErrorKind::usage, file.path, "does not record what its numbers are; give its type");
  }
  file.comm.require_same(digest(path), "the path of a dump");
  if (path.empty() || path.ends_with('/') || file_name(path) == "." || file_name(path) == "..") {
    fail(ErrorKind::usage, path, "the output needs the name of a file");
  }
  if (!path.ends_with(".npy")) path += ".npy";
  OutputFiles output(Ranks(file.comm), storage, file.options.io_ranks);
  auto const draft = output.add({path, true, overwrite, file.inputs()});
  std::int64_t const size = reader.about.kind == io::RecordKind::array
                                ? dump_array(file, number, *draft)
                                : dump_sites(reader, file.comm, workers, *draft);
  Report report = reader.finish();
  if (reader.record.layout.packing == Packing::folded) {
    report.notices.push_back(path + ": has the sites as MILC packs them");
  }
  output.commit({size}, report.notices);
  return report;
}

}  // namespace latkit::detail::field_files
