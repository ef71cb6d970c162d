// Reading a field set, plain or packed in qar archives.
#pragma once

#include <latkit/io/fields/detail/entry_points.hpp>
#include <latkit/io/fields/names.hpp>
#include <latkit/io/fields/options.hpp>
#include <latkit/io/fields/results.hpp>
#include <latkit/io/fields/storable.hpp>
#include <latkit/io/verify_mode.hpp>

namespace latkit::io {

/// A stored field of any kind, untyped.
struct FieldBytes {
  /// The field's lattice, with this rank's box.
  Lattice<4> lattice;
  /// The stored sites, for a sparse field.
  std::optional<Selection<4>> selection;
  /// (row, byte), with a row for each of this rank's sites, or selected sites.
  Kokkos::View<unsigned char**, SiteMajor, Kokkos::HostSpace> data;
};

/// Reads the fields of a set, on any ranks and boxes, whatever wrote them.
///
/// Unless marked local, each call is collective, blocks, and throws the same Error on every rank.
/// Every read checks all of the field's CRCs; if it throws, the target's contents are unspecified.
/// It never reads from another set that has taken its path, and may outlive Kokkos and MPI.
/// @tparam S the storage policy
/// @tparam C the checksum policy
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
class FieldReader {
 public:
  /// Opens a set, and writes nothing. Damaged fields and a torn tail do not stop it; a missing part
  /// file does.
  /// @param comm the ranks that hold the fields to be filled
  /// @param path the set's folder, its geon-info.txt or its qar archive
  /// @param options the bound on memory, and how many ranks read
  /// @param storage the policy's state, if it has any
  FieldReader(MPI_Comm comm, std::string const& path, FieldReaderOptions const& options = {},
              S const& storage = S())
      : set_(detail::fieldset::open_reader(comm, detail::erase_storage(storage), &C::update, path,
                                           options)) {}

  /// Reads one field. Throws for an unknown name, another lattice or site size, or damage.
  /// @param exec the instance that the work is queued on
  /// @param id the field's name or number
  /// @param field a whole field, which gets zero bytes where a sparse one stores nothing; or a
  ///     SelectedField, whose sites must all be stored
  /// @param form what it was written with
  template <ExecutionSpace Exec, StorableField F>
  Report read(Exec const& exec, FieldId const& id, F const& field, FieldForm form = {}) {
    using namespace detail::fieldset;
    return set_->read(id, rows_of<detail::Direction::load>(exec, field, form.as_float));
  }

  /// Reads `id`, stored in this `form`, into `field`, on the default instance of its own execution
  /// space.
  template <StorableField F>
  Report read(FieldId const& id, F const& field, FieldForm form = {}) {
    return read(typename F::memory_space::execution_space(), id, field, form);
  }

  /// Reads a field into a new one on the stored selection.
  /// @tparam T the type of an element
  /// @param exec the instance that the work is queued on, and whose memory holds the result
  /// @param id the field's name or number
  /// @param lattice has the stored extents, and gives each rank's box
  /// @param form what it was written with, and the `components` of `T` on a site; by default as
  ///     many as a site holds
  template <class T, ExecutionSpace Exec>
  SelectedField<T, 4, Exec> read_sparse(Exec const& exec, FieldId const& id,
                                        Lattice<4> const& lattice, FieldForm form = {}) {
    auto const stored = info_within_limits(id);
    auto const element_bytes = std::max<std::int64_t>(1, sizeof(T) / (form.as_float ? 2 : 1));
    set_->comm().require_same(detail::digest(element_bytes, form.components),
                              "the form of a field to read");
    if (form.components == 0 && stored.site_bytes % element_bytes != 0) {
      set_->refuse_field(id, detail::concat("has ", stored.site_bytes,
                                            " bytes a site, not a multiple of ", element_bytes));
    }
    SelectedField<T, 4, Exec> field(
        "latkit::fields::sparse", set_->selection(id, lattice, false),
        form.components != 0 ? form.components
                             : std::max(1, static_cast<int>(stored.site_bytes / element_bytes)));
    read(exec, id, field, form);
    return field;
  }

  /// Reads a field whose type is not known, as its stored bytes.
  /// @tparam Host the execution space whose default instance copies them
  /// @param id the field's name or number
  /// @param lattice gives each rank's box; by default one is made with the stored extents
  template <HostExecutionSpace Host = Kokkos::DefaultHostExecutionSpace>
  FieldBytes read_bytes(FieldId const& id, std::optional<Lattice<4>> const& lattice = {}) {
    using namespace detail::fieldset;
    auto const stored = info_within_limits(id);
    auto const site_bytes = static_cast<int>(stored.site_bytes);
    FieldBytes result{lattice ? *lattice : Lattice<4>(set_->comm().handle(), stored.dims)};
    if (stored.sparse) {
      result.selection = set_->selection(id, result.lattice, false);
    } else if (lattice) {
      set_->info(id, &*lattice);  // refuses another lattice before it is allocated
    }
    set_->comm().collectively([&] {
      result.data = detail::allocate<decltype(result.data)>(
          "latkit::fields::bytes",
          result.selection ? result.selection->local_size() : result.lattice.local_box().volume(),
          site_bytes);
    });
    // A field without sites has no bytes on a site either, but a row needs some.
    decltype(result.data)
        const rows(result.data.data(), result.data.extent(0), std::max(1, site_bytes));
    set_->read(id, placed_rows<detail::Direction::load>(
                       Host(), rows, {result.lattice, result.selection, !result.selection}, false));
    return result;
  }

  /// The sites that the field `id` stores, on the boxes of `lattice`. It reads the whole field,
  /// since only the CRC confirms them, unless `verify` is `none`: that suits a caller who reads the
  /// field next.
  Selection<4> read_selection(FieldId const& id, Lattice<4> const& lattice,
                              Verify verify = Verify::automatic) {
    return set_->selection(id, lattice, verify != Verify::none);
  }

  /// What the headers of the field `id` say, without checking its CRCs.
  FieldInfo info(FieldId const& id) { return set_->info(id, nullptr); }

  /// The names in stored order, with repeats and damaged fields, without a torn tail. Local.
  std::vector<std::string> list() const { return set_->names().names(); }
  /// Whether `name` is in the list. Local.
  bool contains(std::string const& name) const { return set_->names().contains(name); }
  /// Whether any name occurs more than once. Local.
  bool has_duplicates() const { return set_->names().has_duplicates(); }
  /// Whether the last field called `name` is sparse; false for an unknown name. Local.
  bool is_sparse(std::string const& name) const {
    return contains(name) && set_->is_sparse(*set_->names().find(name));
  }
  /// The set's folder. Local.
  std::string const& path() const { return set_->parts().folder; }
  /// The part files along x, y, z and t. Local.
  Coord<4> const& layout() const { return set_->parts().layout; }
  /// What opening found, such as a torn tail or a stale index. Local.
  std::vector<std::string> notices() const { return set_->notices(); }

 private:
  FieldInfo info_within_limits(FieldId const& id) {
    FieldInfo stored = info(id);
    if (stored.site_bytes > fields_max_site_bytes) {
      set_->refuse_field(id,
                         detail::concat("has more than ", fields_max_site_bytes, " bytes a site"));
    }
    return stored;
  }

  std::unique_ptr<detail::fieldset::AnyReader> set_;
};

}  // namespace latkit::io
