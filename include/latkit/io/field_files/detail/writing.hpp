// Writing a field file of any format: its draft, its records' data, and its publication.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/detail/compiled.hpp>
#include <latkit/io/field_files/detail/draft_output.hpp>
#include <latkit/io/field_files/detail/gpt_writer.hpp>
#include <latkit/io/field_files/detail/handles.hpp>
#include <latkit/io/field_files/detail/qlattice.hpp>
#include <latkit/io/field_files/detail/routes.hpp>
#include <latkit/io/field_files/detail/scidac_writer.hpp>

namespace latkit::detail::field_files {

/// Throws for options that the format has no use for, so that none is silently ignored.
inline void check_options(io::FieldFileWriterOptions const& options) {
  using enum io::FieldFileFormat;
  io::FieldFileFormat const format = options.format;
  auto const require = [&](bool condition, std::string_view need) {
    if (!condition) fail_usage("the format ", to_string(format), " ", need);
  };
  bool const needs_eigenvalues = format == hadrons || format == milc_vectors;
  bool const is_qio = format >= scidac && format <= quda_vectors;
  require(format != openqcd_spinor, "is read, but not written");
  require(options.eigenvalues || !needs_eigenvalues, "needs eigenvalues");
  require(!options.eigenvalues || needs_eigenvalues || format == gpt, "holds no eigenvalues");
  require(options.layout.empty() || is_qio || format == qlat_field || format == gpt,
          "cannot be cut into a layout of files");
  require(!options.file_per_vector || format == hadrons, "has no file for each vector");
  require(options.text.empty() || format >= scidac, "holds no text");
  if (options.buffer_bytes < 1) fail_usage("buffer_bytes must be positive");
  if (options.layout.size() > max_axes ||
      std::ranges::any_of(options.layout, [](int files) { return files < 1; }) ||
      checked_volume(widen_list(options.layout, 1)).value_or(max_size) >
          io::field_file_max_records) {
    fail_usage("the layout ", joined(options.layout, "."), " is not one of 1 to ",
               io::field_file_max_records, " files");
  }
}

inline std::unique_ptr<FormatWriter> format_writer(io::FieldFileWriterOptions const& options,
                                                   CrcFunction crc) {
  using enum io::FieldFileFormat;
  check_options(options);
  if (options.format <= qlat_sfield) return std::make_unique<QlatticeWriter>(options, crc);
  if (options.format == gpt) return std::make_unique<GptWriter>(options, crc);
  if (options.format == gpt_lime) return std::make_unique<GptLimeWriter>(options);
  if (options.format >= grid) return std::make_unique<GridWriter>(options);
  return std::make_unique<QioWriter>(options);
}

/// The record that a field makes. Its `sites` are left out for a selection.
inline io::FieldRecord describe(AnyField const& field, io::RecordOptions const& wanted) {
  WideLattice const& lattice = field.sites.lattice;
  int const axes = wanted.axes != 0 ? wanted.axes : lattice.axes;
  if (axes < 1 || axes > max_axes ||
      widen_list(leading(lattice.extents, axes), 1) != lattice.extents) {
    fail_usage("the lattice ", to_string(lattice.extents), " does not have ", axes, " axes");
  }
  io::FieldRecord about{.extents = leading(lattice.extents, axes), .parity = field.sites.parity};
  if (about.parity != Parity::all) about.checkerboard = leading(lattice.checkerboard, axes);
  if (field.sites.selected != nullptr) about.kind = io::RecordKind::selection;
  WideBox box{{}, lattice.extents};
  if (!wanted.box_origin.empty() || !wanted.box_extents.empty()) {
    if (about.kind != io::RecordKind::lattice || about.parity != Parity::all ||
        !is_box_within(about.extents, wanted.box_origin, wanted.box_extents)) {
      fail_usage("a box must lie within a field on all sites of ", joined(about.extents, "."));
    }
    about.kind = io::RecordKind::box;
    about.box_origin = wanted.box_origin;
    about.box_extents = wanted.box_extents;
    box = SiteLayout::of(about).box;
  }
  about.sites = lattice.sites_in(box, about.parity).size();

  about.type = field.type;
  if (wanted.bits != 0) {
    if (!is_floating(field.type) || (wanted.bits != 32 && wanted.bits != 64)) {
      fail_usage("only floats and doubles take bits, which are 32 or 64");
    }
    about.type = floating_type(wanted.bits / 8, is_complex_type(field.type));
  }
  about.site_bytes = field.site_bytes / word_bytes(field.type) * word_bytes(about.type);
  if (about.site_bytes > io::field_file_max_site_bytes) {
    fail_usage("a site has ", about.site_bytes, " bytes, more than ",
               io::field_file_max_site_bytes);
  }
  if (wanted.items < 0 ||
      about.site_bytes / word_bytes(about.type) % std::max(1, wanted.items) != 0) {
    fail_usage("a site of ", about.components(), " components is not ", wanted.items, " items");
  }
  return about;
}

class Writer final : public AnyWriter {
 public:
  Writer(Communicator const& comm, StoragePointer const& storage, CrcFunction crc,
         std::string const& where, io::FieldFileWriterOptions const& how)
      : AnyWriter(where, how), comm_(comm), crc_(crc), format_(format_writer(options, crc)) {
    if (!options.layout.empty() && format_->folder == nullptr) {
      comm.on_root([&] { require_no_other_volumes(*storage, path, format_->draft.names); });
    }
    output_.emplace(comm, storage, OutputRequest{path, how.sync, how.overwrite, how.sources},
                    format_->folder, how.io_ranks);
    output_->update(format_->draft);
  }

  void write(AnyField const& field, io::RecordOptions const& wanted) override try {
    Kokkos::Profiling::ScopedRegion const region("latkit::write_record");
    Communicator const& comm = field.sites.lattice.comm;
    require_open();
    comm_.collectively([&] { require_same_processes(comm_, comm); });
    comm.require_same(digest(field.signature(), digest_of(wanted)), "the field to write");
    io::FieldRecord about = describe(field, wanted);
    if (field.sites.selected != nullptr) about.sites = comm.all_reduce(field.sites.rows(), MPI_SUM);
    check_fits(about, wanted);
    StoredRecord const record = format_->place(about, wanted);
    // A failure from here on drops the draft.
    DraftOutput output = *std::exchange(output_, std::nullopt);
    output.update(format_->draft);
    format_->seal(record, transfer(field, about, record, output));
    ++format_->records;
    output_.emplace(std::move(output));
  } catch (Error const& error) {
    throw error.naming(path);
  }

  Report commit() override try {
    Kokkos::Profiling::ScopedRegion const region("latkit::commit_field_file");
    require_open();
    if (format_->records == 0) fail_usage("no field has been written");
    format_->close();
    DraftOutput output = *std::exchange(output_, std::nullopt);
    Meter meter;
    std::vector<std::string> notices;
    output.commit(format_->draft, notices, meter.phases()[Phase::sync]);
    add_step(report_, meter.finish(comm_, Phase::write, Verified::no, notices));
    return report_;
  } catch (Error const& error) {
    throw error.naming(path);
  }

 private:
  static std::uint64_t digest_of(io::RecordOptions const& wanted) {
    return digest(wanted.bits, wanted.items, wanted.datatype, wanted.name.value_or("-"),
                  wanted.text, wanted.spin.value_or(-1), wanted.colour.value_or(-1),
                  wanted.box_origin, wanted.box_extents, wanted.axes);
  }

  void require_open() const {
    if (!output_) fail_usage("has been committed, or an earlier write has failed");
  }

  void check_fits(io::FieldRecord const& about, io::RecordOptions const& wanted) const {
    using enum io::FieldFileFormat;
    io::FieldFileFormat const format = options.format;
    auto const require = [&](bool condition, std::string_view need) {
      if (!condition) fail_usage("the format ", to_string(format), " ", need);
    };
    bool const is_selected = about.kind == io::RecordKind::selection;
    require(is_selected == (format == qlat_sfield),
            is_selected ? "holds no field on a selection" : "needs a field on a selection");
    require(about.kind != io::RecordKind::box || format == scidac || format == usqcd_propagator,
            "holds no field on a box");
    require(format_->records == 0 || (format > qlat_sfield && !interleaves_vectors(format)),
            "holds one record only");
    require(format_->records < io::field_file_max_records / 8, "cannot take so many records");
    require(!wanted.name || format == gpt, "holds no names");
    require(wanted.text.empty() || format >= scidac, "holds no text");
    require((!wanted.spin && !wanted.colour) || format == usqcd_propagator,
            "holds no spin and colour of a source");
  }

  Sums transfer(AnyField const& field, io::FieldRecord const& about, StoredRecord const& record,
                DraftOutput& output) {
    Communicator const& comm = field.sites.lattice.comm;
    Meter meter(options.progress);
    Share share = Share::even(comm, about, record);
    AnyRoute route;
    if (field.sites.selected != nullptr) {
      SelectionShare const mine = find_selection_share(field.sites);
      share = {record, about.site_bytes, mine.first, mine.first + mine.sites};
      route = mine.route;
    } else {
      route = find_route(record.layout, share, false, field.sites);
    }
    TransferOptions const limits{options.buffer_bytes, options.io_ranks, {options.transport}};
    RecordPass pass{Direction::save, comm, field.workers, crc_, limits, meter};
    Conversion const conversion(record.byte_order, about.type, word_bytes(field.type),
                                about.site_bytes);
    Sums sums = pass.run(record, share, conversion, output.files_of(record, share),
                         *field.windows(route, limits.plan));
    if (comm.all_reduce(std::int64_t{pass.overflowed}, MPI_MAX) != 0) {
      fail_usage("the field has numbers that are too large for 32 bits");
    }
    add_step(report_, meter.finish(comm, Phase::write));
    return sums;
  }

  Communicator comm_;
  CrcFunction crc_;
  std::unique_ptr<FormatWriter> format_;
  std::optional<DraftOutput> output_;
  Report report_;
};

LATKIT_ENTRY_POINT std::unique_ptr<AnyWriter> create_file(
    Communicator const& comm, StoragePointer const& storage, CrcFunction crc,
    std::string const& path, io::FieldFileWriterOptions const& options) try {
  comm.require_same(digest(path, options.format, options.eigenvalues.has_value(),
                           options.eigenvalues.value_or(std::vector<double>()), options.layout,
                           options.file_per_vector, options.text, options.sync, options.overwrite,
                           options.buffer_bytes, options.io_ranks, options.transport),
                    "the path or options of a field file");
  return std::make_unique<Writer>(comm, storage, crc, path, options);
} catch (Error const& error) {
  throw error.naming(path);
}

}  // namespace latkit::detail::field_files
