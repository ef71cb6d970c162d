// Carrying out a conversion between field files. The fields are plain words on the host, on a
// lattice of six axes, so that one set of kernels serves every type and lattice.
#pragma once

#include <latkit/io/field_files/detail/conversion_plan.hpp>
#include <latkit/io/field_files/detail/vector_lists.hpp>

namespace latkit::detail::field_files {

/// All calls are collective, and it refers to its arguments.
template <HostExecutionSpace Host>
class Converter {
 public:
  Report report;

  /// `selection` is the file of an .sfield's sites, if either side is one.
  Converter(Host const& exec, OpenFile const& from, OpenFile const* selection, AnyWriter& to)
      : exec_(exec), from_(from), selection_(selection), to_(to) {}

  void run(ConversionStep const& step) {
    if (!lattice_ || lattice_->extents() != step.extents ||
        lattice_->checkerboard() != step.boxes.checkerboard) {
      lattice_.emplace(from_.comm.handle(), step.extents, step.boxes);
    }
    FieldSites const sites(*lattice_, step.parity);
    fields_.resize(step.count);
    for (Words& field : fields_) make_room(field, sites, step.words);
    VectorList<Words> const list(fields_, sites, step.type);
    if (selection_ != nullptr) return run_with_selection(step, list);
    add_step(report, step.takes_vectors ? read_vectors(from_, exec_, step.first, list)
                                        : read_one(from_, step.first, list));
    write(step, list);
  }

 private:
  using Words = Kokkos::View<std::uint32_t**, SiteMajor, Kokkos::HostSpace>;

  void make_room(Words& field, FieldSites const& sites, int words) const {
    sites.lattice.comm.collectively([&] {
      if (field.extent_int(1) == words && std::cmp_equal(field.extent(0), sites.rows())) return;
      field = {};
      field = allocate<Words>("latkit::io::convert", sites.rows(), words);
    });
  }

  Report read_one(OpenFile const& file, int record, VectorList<Words> const& list) const {
    return read_record(file, record,
                       any_field<Direction::load>(exec_, list.vectors[0], *list.sites, list.type),
                       {});
  }

  void write(ConversionStep const& step, VectorList<Words> const& list) {
    for (Words const& field : list.vectors) step.reorder({field.data(), field.size()});
    write_vectors(to_, exec_, list, step.record);
  }

  Selection<max_axes> read_selection() const {
    FieldSites const sites(*lattice_, Parity::all);
    Words ranks;
    make_room(ranks, sites, 2);
    read_one(*selection_, 0, {{&ranks, 1}, sites, io::NumberType::int64});
    return Selection<max_axes>::where(*lattice_, [&](WideCoord const& point) {
      return static_cast<std::int32_t>(ranks(lattice_->local_box().index(point), 1)) >= 0;
    });
  }

  /// The selected sites pass through the whole field, which has zeros on the others.
  void run_with_selection(ConversionStep const& step, VectorList<Words> const& whole) {
    Selection<max_axes> const selection = read_selection();
    FieldSites const sites(selection);
    Words rows;
    make_room(rows, sites, step.words);
    VectorList<Words> const selected({&rows, 1}, sites, step.type);
    Words const& field = fields_[0];
    bool const was_selected = from_.catalog.info.format == io::FieldFileFormat::qlat_sfield;
    if (was_selected) std::fill_n(field.data(), field.size(), 0);
    add_step(report, read_one(from_, step.first, was_selected ? selected : whole));
    for (std::int64_t row = 0; std::int64_t const site : selection.local_sites()) {
      std::uint32_t* const in_field = &field(site, 0);
      std::uint32_t* const in_rows = &rows(row++, 0);
      std::copy_n(was_selected ? in_rows : in_field, step.words, was_selected ? in_field : in_rows);
    }
    write(step, to_.options.format == io::FieldFileFormat::qlat_sfield ? selected : whole);
  }

  Host const& exec_;
  OpenFile const& from_;
  OpenFile const* selection_;
  AnyWriter& to_;
  std::optional<Lattice<max_axes>> lattice_;
  std::vector<Words> fields_;
};

}  // namespace latkit::detail::field_files
