// The caller's field as rows of stored bytes. Only this part of field I/O depends on its type.
#pragma once

#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/fields/detail/part_grid.hpp>
#include <latkit/io/fields/detail/placement.hpp>
#include <latkit/io/fields/storable.hpp>
#include <latkit/lattice/selected_field.hpp>

namespace latkit::detail::fieldset {

struct RowShape {
  std::int64_t element_bytes = 0;
  int components = 0;
  Parity parity = Parity::all;
  bool as_float = false;
  bool holds_doubles = false;

  std::int64_t site_bytes() const { return element_bytes * components / (as_float ? 2 : 1); }
};

/// A field without its type, so that the reader and the writer compile once.
struct AnyRows {
  using RoutePointer = std::shared_ptr<Route<CopyRun> const>;

  Placement placement;
  RowShape shape;
  HostWorkers workers;
  bool on_device;
  /// Collective. The field as the windows of a share. The cache keeps their buffers.
  std::function<std::unique_ptr<ShareWindows>(Communicator const&, RoutePointer const&, PlanCache&)>
      windows = {};
  /// Queues setting every row of a whole field to zero bytes, if it is being read into.
  std::function<void()> clear = {};

  /// Local. Throws unless a set with this layout can hold such a field.
  void check(Communicator const& comm, PartGrid const& parts, std::string const& name) const {
    auto const refuse = [&](auto const&... cause) {
      fail(ErrorKind::usage, parts.folder, "field ", quote_name(name), ": ", cause...);
    };
    require_same_processes(comm, placement.lattice.comm());
    if (placement.selection && placement.selection->lattice() != placement.lattice) {
      refuse("the selection is on another lattice, or other boxes, than the field");
    }
    if (shape.parity != Parity::all) refuse("a set holds fields on all sites, not on one parity");
    if (shape.as_float && !shape.holds_doubles) refuse("as_float needs elements made of doubles");
    if (shape.site_bytes() > io::fields_max_site_bytes) {
      refuse("a site has ", shape.site_bytes(), " bytes, more than ", io::fields_max_site_bytes);
    }
  }

  std::uint64_t signature(Communicator const& comm) const {
    return digest(boxes_digest(comm, placement.lattice), shape.site_bytes(), shape.as_float,
                  on_device, placement.selection.has_value(), placement.rows_are_sites,
                  placement.selection ? placement.selection->hash() : 0);
  }
};

/// A class is taken at its word if it is aligned as doubles are.
template <class T>
constexpr bool is_made_of_doubles() {
  if constexpr (is_complex<T>) {
    return std::is_same_v<typename T::value_type, double>;
  } else {
    return std::is_same_v<T, double> || (std::is_class_v<T> && alignof(T) % sizeof(double) == 0);
  }
}

/// `field` has the rows that `placement` describes.
template <Direction Way, ExecutionSpace Exec, PlanOperand F>
AnyRows placed_rows(Exec const& exec, F const& field, Placement const& placement, bool as_float,
                    Parity parity = Parity::all) {
  using T = std::remove_const_t<typename F::value_type>;
  static_assert(std::is_trivially_copyable_v<T>, "latkit: a stored element is trivially copyable");
  static_assert(Way == Direction::save || !std::is_const_v<ElementOf<OperandAccessor<F>>>,
                "latkit: a field that is read into must be writable");
  static_assert(Reaches<Exec, typename F::memory_space>,
                "latkit: the execution space cannot reach the field");
  int const components = operand_components(field);
  AnyRows rows{placement,
               {sizeof(T), components, parity, as_float, is_made_of_doubles<T>()},
               HostWorkers(exec),
               !CpuForms<Exec>};
  rows.windows = [=](Communicator const& comm, AnyRows::RoutePointer const& route,
                     PlanCache& cache) {
    auto const state = cache.get<std::shared_ptr<WindowState<Exec>>>(
        0, {}, [&] { return share_new<WindowState<Exec>>(Way, exec, comm, PlanOptions()); });
    return std::unique_ptr<ShareWindows>(
        new FieldWindows<Way, Exec, F, CopyRun>(exec, field, state, route));
  };
  if constexpr (Way == Direction::load) {
    rows.clear = [=, sites = placement.lattice.local_box().volume()] {
      clear_rows(exec, field, sites);
    };
  }
  return rows;
}

/// The rows of a whole field, or of its selected sites.
template <Direction Way, ExecutionSpace Exec, FieldLike F>
AnyRows rows_of(Exec const& exec, F const& field, bool as_float,
                std::optional<Selection<4>> selection = {}) {
  static_assert(F::axes == 4, "latkit: a field set holds fields on four axes");
  return placed_rows<Way>(exec, field, {field.lattice(), std::move(selection)}, as_float,
                          field.parity());
}

template <Direction Way, ExecutionSpace Exec, class T, class S, class Layout>
AnyRows rows_of(Exec const& exec, SelectedField<T, 4, S, Layout> const& field, bool as_float) {
  return placed_rows<Way>(exec, field.view(), {field.lattice(), field.selection(), false},
                          as_float);
}

}  // namespace latkit::detail::fieldset
