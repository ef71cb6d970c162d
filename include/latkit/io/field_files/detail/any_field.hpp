// The caller's field without its type, so that the readers and writers compile once.
#pragma once

#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/field_files/info.hpp>
#include <latkit/lattice/selected_field.hpp>

namespace latkit::detail::field_files {

/// Unknown for a type that no format holds.
template <class T>
constexpr io::NumberType number_type_of() {
  using enum io::NumberType;
  constexpr std::size_t size = sizeof(T);
  if (is_complex<T>) return size == 8 ? complex64 : size == 16 ? complex128 : unknown;
  if (std::is_floating_point_v<T>) return size == 4 ? float32 : size == 8 ? float64 : unknown;
  if (size == 1) return bytes;
  return !std::is_integral_v<T> ? unknown : size == 4 ? int32 : size == 8 ? int64 : unknown;
}

}  // namespace latkit::detail::field_files

namespace latkit::io {

/// What a field file's record is read into or written from: a field or a SelectedField of floats,
/// doubles, complex numbers, integers of 32 or 64 bits, or bytes.
template <class F>
concept RecordField =
    (FieldLike<F> || requires(F const& field) { field.selection(); }) &&
    detail::field_files::number_type_of<std::remove_const_t<typename F::value_type>>() !=
        NumberType::unknown;

}  // namespace latkit::io

namespace latkit::detail::field_files {

/// The sites that a field's rows stand for.
struct FieldSites {
  WideLattice lattice;
  Parity parity = Parity::all;
  /// It keeps the routes.
  std::shared_ptr<PlanCache> cache;
  /// Of a SelectedField: its sites in this rank's box, and their hash over all ranks.
  std::vector<std::int64_t> const* selected = nullptr;
  std::uint64_t selection_hash = 0;

  template <int N>
  FieldSites(Lattice<N> const& of, Parity sites)
      : lattice(of), parity(sites), cache(of.plan_cache().shared_from_this()) {}

  /// It refers to `selection`.
  template <int N>
  explicit FieldSites(Selection<N> const& selection)
      : lattice(selection.lattice()),
        cache(selection.plan_cache().shared_from_this()),
        selected(&selection.local_sites()),
        selection_hash(selection.hash()) {}

  std::int64_t rows() const {
    if (selected != nullptr) return std::ssize(*selected);
    return lattice.sites_in(lattice.local_box(), parity).size();
  }
};

/// From a field to a rank's share of a record. One of the two is set.
struct AnyRoute {
  std::shared_ptr<Route<Patch> const> patches = {};
  std::shared_ptr<Route<CopyRun> const> runs = {};
};

struct AnyField {
  FieldSites sites;
  io::NumberType type;
  std::int64_t site_bytes;
  HostWorkers workers;
  /// Collective.
  std::function<std::unique_ptr<ShareWindows>(AnyRoute const&, PlanOptions const&)> windows = {};
  /// Queues setting all rows to zero, if the field is read into.
  std::function<void()> clear = {};

  /// Equal on ranks that pass the same kind of field.
  std::uint64_t signature() const {
    WideLattice const& lattice = sites.lattice;
    return digest(cuts_text(lattice.decomposition), lattice.decomposition.rank_strides(),
                  lattice.checkerboard, sites.parity, sites.selection_hash, type, site_bytes);
  }
};

/// The elements of `rows` need not be of the `type` that they hold.
template <Direction Way, ExecutionSpace Exec, PlanOperand Rows>
AnyField any_field(Exec const& exec, Rows const& rows, FieldSites const& sites,
                   io::NumberType type) {
  static_assert(Way == Direction::save || !std::is_const_v<ElementOf<OperandAccessor<Rows>>>,
                "latkit: a field that is read into must be writable");
  static_assert(Reaches<Exec, typename Rows::memory_space>,
                "latkit: the execution space cannot reach the field");
  constexpr std::int64_t element_bytes = sizeof(typename Rows::value_type);
  AnyField field{sites, type, operand_components(rows) * element_bytes, HostWorkers(exec)};
  field.windows = [=, comm = sites.lattice.comm](
                      AnyRoute const& route,
                      PlanOptions const& options) -> std::unique_ptr<ShareWindows> {
    auto const state = share_new<WindowState<Exec>>(Way, exec, comm, options);
    if (route.patches) {
      return std::make_unique<FieldWindows<Way, Exec, Rows>>(exec, rows, state, route.patches);
    }
    return std::make_unique<FieldWindows<Way, Exec, Rows, CopyRun>>(exec, rows, state, route.runs);
  };
  if constexpr (Way == Direction::load) {
    field.clear = [=, count = sites.rows()] { clear_rows(exec, rows, count); };
  }
  return field;
}

template <Direction Way, ExecutionSpace Exec, io::RecordField F>
AnyField any_field(Exec const& exec, F const& field) {
  constexpr auto type = number_type_of<std::remove_const_t<typename F::value_type>>();
  if constexpr (FieldLike<F>) {
    return any_field<Way>(exec, field, FieldSites(field.lattice(), field.parity()), type);
  } else {
    return any_field<Way>(exec, field.view(), FieldSites(field.selection()), type);
  }
}

}  // namespace latkit::detail::field_files
