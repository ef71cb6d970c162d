// Creating a field set, and appending to one.
#pragma once

#include <latkit/io/fields/detail/entry_points.hpp>
#include <latkit/io/fields/open_writers.hpp>
#include <latkit/io/fields/options.hpp>
#include <latkit/io/fields/storable.hpp>
#include <latkit/io/pending.hpp>

namespace latkit::io {

/// Creates a field set, or appends to one. A field set is a folder of named fields on four axes,
/// dense or sparse, in Qlattice's format.
///
/// Unless marked local, each call is collective, blocks, and throws the same Error on every rank.
/// After a failure of the storage all further writes throw; open the set again to go on.
///
/// Dropping the writer closes it, and discards any error. While an exception unwinds on several
/// ranks, or before it has replaced the old set, it only frees the set, which is then as a crash
/// would leave it; the next call of any rank that remains throws. It may outlive Kokkos and MPI.
/// @tparam S the storage policy
/// @tparam C the checksum policy
template <Storage S = PosixStorage, Checksum C = Crc32>
class FieldWriter {
 public:
  /// Opens a set, and locks it. Opening to append cuts a torn tail; `notices()` says so. Throws if
  /// the set exists and neither `append` nor `overwrite` is set, if another writer has it, or if it
  /// needs repair.
  /// @param comm the ranks that hold the fields
  /// @param path the set's folder
  /// @param options a new set needs at least its `layout`
  /// @param storage the policy's state, if it has any
  FieldWriter(MPI_Comm comm, std::string const& path, FieldWriterOptions const& options,
              S const& storage = S())
      : set_(detail::fieldset::open_writer(comm, detail::erase_storage(storage), &C::update, path,
                                           options)) {}

  /// Appends a field. It is durable only after `flush` or `close`. It also throws the error of an
  /// earlier asynchronous write.
  /// @param exec the instance that the work is queued on
  /// @param name any bytes; it may repeat
  /// @param field is stored dense, or sparse if it is a SelectedField. It is on all sites of a
  ///     lattice that the layout divides, and may change as soon as this returns.
  /// @param form whether doubles are stored as floats
  template <ExecutionSpace Exec, StorableField F>
  Report write(Exec const& exec, std::string const& name, F const& field, FieldForm form = {}) {
    using namespace detail::fieldset;
    return set_->write(name, rows_of<detail::Direction::save>(exec, field, form.as_float));
  }

  /// Appends `field` as `name` in this `form`, on the default instance of its own execution space.
  template <StorableField F>
  Report write(std::string const& name, F const& field, FieldForm form = {}) {
    return write(typename F::memory_space::execution_space(), name, field, form);
  }

  /// Appends some sites of a whole field as a sparse one.
  /// @param exec, name, field, form as for `write`
  /// @param selection the sites to store, on the field's lattice and boxes
  template <ExecutionSpace Exec, FieldLike F>
  Report write_selected(Exec const& exec, std::string const& name, F const& field,
                        Selection<4> const& selection, FieldForm form = {}) {
    using namespace detail::fieldset;
    return set_->write(name,
                       rows_of<detail::Direction::save>(exec, field, form.as_float, selection));
  }

  /// Every field written so far is durable once this returns.
  void flush() { set_->flush(); }

  /// Flushes, and frees the set even if that fails. Closing again does nothing.
  void close() { set_->close(); }

  /// The names in the order written, with repeats and those from before an append. Local.
  std::vector<std::string> const& list() const { return set_->names().names(); }
  /// Whether `name` is in the list. Local.
  bool contains(std::string const& name) const { return set_->names().contains(name); }
  /// The set's folder. Local.
  std::string const& path() const { return set_->parts().folder; }
  /// The part files along x, y, z and t. Local.
  Coord<4> const& layout() const { return set_->parts().layout; }
  /// False after `close`. Local.
  bool is_open() const { return set_->is_open(); }
  /// What opening found and did. Local.
  std::vector<std::string> const& notices() const { return set_->notices(); }

 private:
  std::unique_ptr<detail::fieldset::AnyWriter> set_;
};

}  // namespace latkit::io
