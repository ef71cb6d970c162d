// The work of a FieldReader, for any policies and field types.
#pragma once

#include <latkit/core/detail/roll_call.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/handles.hpp>
#include <latkit/io/fields/detail/row_transfer.hpp>
#include <latkit/io/fields/detail/stored_field.hpp>

namespace latkit::detail::fieldset {

/// Collective. A set as readers see it: without the last fields if a crash spoilt them.
inline Catalog open_to_read(Location const& location, CrcFunction crc, Scan scan) {
  Catalog catalog(location, crc, scan);
  if (catalog.contents().flushed >= 0) drop_unfinished_fields(catalog, HostWorkers());
  return catalog;
}

inline std::int64_t number_of(NameList const& names, std::string const& folder,
                              io::FieldId const& id) {
  if (auto const* const name = std::get_if<std::string>(&id)) {
    if (auto const number = names.find(*name)) return *number;
    fail(ErrorKind::usage, folder, "has no field ", quote_name(*name));
  }
  std::int64_t const number = std::get<io::FieldNumber>(id).value;
  if (number < 0 || number >= std::ssize(names.names())) {
    fail(ErrorKind::usage, folder, "has ", names.names().size(), " fields, so no number ", number);
  }
  return number;
}

class SetReader final : public AnyReader {
 public:
  SetReader(Location const& location, CrcFunction crc, io::FieldReaderOptions const& options)
      : buffer_bytes_(location.comm.all_reduce(options.buffer_bytes, MPI_MIN)),
        roll_call_(location.comm, location.parts.folder),
        catalog_(open_to_read(location, crc, Scan::quick)),
        io_(part_reader(catalog_)) {
    describe();
  }

  Catalog const& catalog() const { return catalog_; }
  Communicator const& comm() const override { return catalog_.comm(); }
  NameList const& names() const override { return names_; }
  std::vector<std::string> const& notices() const override { return notices_; }
  PartGrid const& parts() const override { return catalog_.parts(); }
  bool is_sparse(std::int64_t number) const override {
    return catalog_.records()[number].key.sparse;
  }
  PartIo& io() { return io_; }

  /// With each rank on its share of the files, or on those that are near its box of `lattice`.
  StoredField open(io::FieldId const& id, Lattice<4> const* lattice = nullptr) {
    roll_call_.take();
    try {
      return open_as_listed(id, lattice);
    } catch (Error const& error) {
      if (error.kind() != ErrorKind::corrupt || catalog_.saw_all_headers()) throw;
    }
    // The fault may be the index's.
    catalog_ = open_to_read(catalog_.location(), catalog_.crc_function(), Scan::full);
    describe();
    return open_as_listed(id, lattice);
  }

  /// Throws if a `lattice` is given and is not the field's.
  io::FieldInfo info(io::FieldId const& id, Lattice<4> const* lattice) override {
    StoredField const field = open(id, lattice);
    FieldKey const& key = field.key();
    return {key.name, key.sparse, key.dims, field.sites(), field.site_bytes()};
  }

  /// Throws a usage error about a field, unless damage to it may be the true cause.
  [[noreturn]] void refuse(std::int64_t number, std::string const& cause) {
    FieldKey const& key = catalog_.records()[number].key;
    Meter meter;
    if (key.sparse) {
      auto const damage = find_damage(catalog_, number, HostWorkers(), io_, meter);
      if (!damage.empty()) throw Error(damage.front());
    }
    fail(ErrorKind::usage, catalog_.parts().folder, "field ", quote_name(key.name), " ", cause);
  }

  void refuse_field(io::FieldId const& id, std::string const& cause) override {
    refuse(number_of(names_, parts().folder, id), cause);
  }

  /// The stored sites. With `check`, all the data is read, since its CRC is their only check.
  Selection<4> selection(io::FieldId const& id, Lattice<4> const& lattice, bool check) override {
    StoredField field = open(id, &lattice);
    Meter meter;
    if (check) field.read_unseen(HostWorkers(), io_, meter);
    if (check) field.require_crcs();
    return selection_of(field, lattice);
  }

  Report read(io::FieldId const& id, AnyRows const& rows) override {
    Kokkos::Profiling::ScopedRegion const region("latkit::FieldReader::read");
    Meter meter;
    Placement placement = rows.placement;
    StoredField field = open(id, &placement.lattice);
    comm().collectively([&] { rows.check(comm(), catalog_.parts(), field.key().name); });
    comm().require_same(rows.signature(comm()), "the shape or selection of a field to read");
    check_site_bytes(field, rows.shape);
    bool const fills_rest = field.key().sparse && !placement.selection;
    if (fills_rest) placement.selection = selection_of(field, placement.lattice);
    auto const shares = shares_for(field, placement);
    bool const by_holders =
        catalog_.location().stride == 1 && shares->has_long_spans(rows.shape.site_bytes());
    if (fills_rest) rows.clear();
    RowTransfer(comm(), rows, shares, by_holders, *buffers_, buffer_bytes_)
        .run(io_, field.payloads(), meter);
    field.require_crcs();
    Report report = meter.finish(comm(), Phase::read);
    report.total.bytes = field.bytes();
    report.verified = Verified::crc;
    return report;
  }

 private:
  void describe() {
    names_ = catalog_.names();
    notices_ = notices_of(catalog_);
    for (Error const& problem : catalog_.contents().problems) notices_.emplace_back(problem.what());
    std::int64_t const torn = total_of(tail_bytes(catalog_));
    if (torn > 0 && catalog_.contents().problems.empty()) {
      notices_.push_back(concat(catalog_.parts().folder, ": ", torn,
                                " bytes after the last whole field are ignored"));
    }
  }

  StoredField open_as_listed(io::FieldId const& id, Lattice<4> const* lattice) {
    std::int64_t number = 0;
    comm().collectively([&] {
      number = number_of(names_, catalog_.parts().folder, id);
      if (lattice != nullptr) require_same_processes(comm(), lattice->comm());
    });
    comm().require_same(digest(number, lattice != nullptr ? boxes_digest(comm(), *lattice) : 0),
                        "which field to read, or on which lattice and decomposition");
    Record const& record = catalog_.records()[number];
    if (lattice != nullptr && lattice->extents() == record.key.dims && record.damage.empty()) {
      owners_ = choose_owners(comm(), catalog_.parts(), *lattice, catalog_.location().stride);
      return {catalog_, number, files_of(owners_, comm().rank()), io_};
    }
    StoredField field(catalog_, number, catalog_.location().share_of_files(), io_);
    if (lattice == nullptr) return field;
    fail(ErrorKind::usage, catalog_.parts().folder, "field ", quote_name(record.key.name),
         " is on the lattice ", to_string(record.key.dims), ", not ",
         to_string(lattice->extents()));
  }

  void check_site_bytes(StoredField const& field, RowShape const& shape) {
    if (field.sites() == 0 || field.site_bytes() == shape.site_bytes()) return;
    bool const may_be_floats = shape.holds_doubles && 2 * field.site_bytes() == shape.site_bytes();
    refuse(field.number(),
           concat("has ", field.site_bytes(), " bytes a site, but the target takes ",
                  shape.site_bytes(), may_be_floats ? "; was it stored with as_float?" : ""));
  }

  /// Jobs store many fields on one selection, so the last one is kept, and with it its plans.
  Selection<4> selection_of(StoredField const& field, Lattice<4> const& lattice) {
    std::uint64_t const hash = digest(field.selection_hash(), field.key().sparse);
    std::optional<Selection<4>>& last = last_selection_.get();
    if (last && last_selection_hash_ == hash && last->lattice().identity() == lattice.identity()) {
      return *last;
    }
    std::vector<Coord<4>> points;
    comm().collectively([&] {
      Stream const& stream = field.stream();
      for (std::size_t slot = 0; slot < stream.files.size() && field.key().sparse; ++slot) {
        Box<4> const box = catalog_.parts().box(lattice.extents(), stream.files[slot]);
        stream.bits[slot].for_each(0, box.volume(),
                                   [&](std::int64_t site) { points.push_back(box.point(site)); });
      }
    });
    last = field.key().sparse ? Selection<4>::from_points(lattice, points)
                              : Selection<4>::where(lattice, [](Coord<4> const&) { return true; });
    last_selection_hash_ = hash;
    return *last;
  }

  std::shared_ptr<Shares const> shares_for(StoredField const& field, Placement const& placement) {
    try {
      return find_shares(comm(), catalog_.parts(), owners_, placement, &field.stream(),
                         field.selection_hash());
    } catch (Error const& error) {
      if (error.kind() != ErrorKind::usage) throw;
      refuse(field.number(), error.cause());
    }
  }

  std::int64_t buffer_bytes_;
  RollCall roll_call_;
  Catalog catalog_;
  PartIo io_;
  NameList names_;
  std::vector<std::string> notices_;
  /// For the lattice of the field that was opened last.
  std::vector<int> owners_;
  UntilFinalize<std::optional<Selection<4>>> last_selection_;
  std::uint64_t last_selection_hash_ = 0;
  std::shared_ptr<PlanCache> buffers_ = buffer_cache();
};

}  // namespace latkit::detail::fieldset
