// The steps of `meson_fields` and `slice_sums`, on lists whose types are erased.
#pragma once

#include <algorithm>
#include <cmath>
#include <latkit/eigen/contraction_options.hpp>
#include <latkit/eigen/detail/slice_products.hpp>
#include <latkit/lattice/detail/axis_roles.hpp>
#include <string_view>

namespace latkit::detail {

/// A call's momenta and time axis, with the defaults filled in.
template <int N>
struct Slicing {
  std::vector<Momentum<N>> momenta;
  int axis;
  int slices;

  /// Throws if they make no sense.
  Slicing(std::string_view caller, Lattice<N> const& lattice, std::vector<Momentum<N>> given,
          std::optional<int> time_axis)
      : momenta(std::move(given)), axis(time_axis.value_or(usual_time_axis(lattice))) {
    if (axis < 0 || axis >= N) fail_usage(caller, ": the lattice has no axis ", axis);
    slices = lattice.extents()[axis];
    if (momenta.empty()) momenta.emplace_back();
    for (std::size_t p = 0; p < momenta.size(); ++p) {
      if (std::ranges::all_of(momenta[p], [](double part) { return std::isfinite(part); }))
        continue;
      fail_usage(caller, ": momentum ", p, " is not finite");
    }
  }

  /// For the checking mode.
  std::string text() const { return concat(momenta.size(), " momenta, time axis ", axis); }
};

/// Throws unless there are fields, and all are alike and on `lattice`.
template <int N, FieldLike F>
void check_list(std::string_view caller, Lattice<N> const& lattice, std::span<F const> fields) {
  for (F const& field : fields) {
    require_same_shape(caller, fields[0], field);
    if (field.lattice() != lattice) {
      fail_usage(caller, ": a field has ", describe(field), ", but the call is on ",
                 to_string(lattice.extents()), " over ranks ", to_string(lattice.rank_grid()),
                 "; their boxes must be the same too");
    }
  }
}

template <FieldLike F>
Lattice<F::axes> const& lattice_of_list(std::string_view caller, std::span<F const> fields) {
  if (fields.empty()) fail_usage(caller, ": a list has no fields");
  return fields[0].lattice();
}

/// `batch` applies only to a VectorSource.
template <class T, ExecutionSpace Exec, int N, PlanOperands Fields>
SliceOperand<T> meson_operand(Exec const& exec, Lattice<N> const& lattice, Fields const& list,
                              int /*batch*/) {
  auto const fields = operand_span(list);
  lattice_of_list("meson_fields", fields);
  check_list("meson_fields", lattice, fields);
  return operand_of_fields<T>(exec, fields);
}

template <class T, ExecutionSpace Exec, int N, class Element>
SliceOperand<T> meson_operand(Exec const& exec, Lattice<N> const& lattice,
                              VectorSource<Element, N, Exec> const& source, int batch) {
  if (batch < 1) fail_usage("meson_fields: a batch needs at least one vector, not ", batch);
  if (source.count < 1 || !source.read) fail_usage("meson_fields: a source has no vectors");
  return operand_of_source<T>(exec, lattice, source, batch);
}

/// A larger batch on the right would save no reading.
inline int right_batch(int batch) { return std::min(batch, int{fields_per_block}); }

template <class List>
struct ListElement {
  using type = typename OperandOf<List>::value_type;
};
template <class T, int N, class Exec>
struct ListElement<VectorSource<T, N, Exec>> {
  using type = T;
};

/// Products are in single precision only if both lists are.
template <class Left, class Right>
using ProductType =
    Kokkos::complex<std::common_type_t<RealPartOf<typename ListElement<Left>::type>,
                                       RealPartOf<typename ListElement<Right>::type>>>;

template <class View>
void sum_over_ranks(Communicator const& comm, View const& result) {
  comm.all_reduce(std::span(reinterpret_cast<double*>(result.data()), 2 * result.size()), MPI_SUM);
}

/// The products of each spin with each other cost as much as this many gamma matrices, and then
/// serve any number of them.
inline constexpr std::size_t gammas_in_all_spins = 4;

/// One meson field from the products of the spins.
inline host::Sum traced_with(SpinMatrix const& gamma, SliceBlock const& block, int slice,
                             int momentum, int left, int right) {
  host::Sum sum;
  for (int n = 0; n < 16; ++n) {
    std::complex<double> const& entry = gamma.entries[n / 4][n % 4];
    if (entry == 0.0) continue;
    sum += widen(entry) * block.at(slice, momentum, 4 * left + n / 4, 4 * right + n % 4);
  }
  return sum;
}

/// Copies a block to its place among the meson fields. `by_spin` is empty unless its rows are
/// spins.
inline void place_mesons(MesonFields const& result, SliceBlock const& block, int first_slice,
                         int slices, std::span<SpinMatrix const> by_spin) {
  int const gammas = result.extent_int(1);
  for (int matrix = 0; matrix < result.extent_int(0) * gammas; ++matrix) {
    int const p = matrix / gammas;
    int const g = matrix % gammas;
    for (int t = 0; t < slices; ++t) {
      for (int n = 0; n < block.left_fields * block.right_fields; ++n) {
        int const i = n / block.right_fields;
        int const j = n % block.right_fields;
        result(p, g, first_slice + t, block.left_first + i, block.right_first + j) =
            by_spin.empty() ? block.at(t, matrix, i, j)
                            : traced_with(by_spin[g], block, t, p, i, j);
      }
    }
  }
}

/// The result lies at `memory`, unless that is null.
template <class View, std::integral... Extents>
View zeroed_result(std::string const& label, host::Sum* memory, Extents... extents) {
  View const result = memory != nullptr ? View(memory, static_cast<std::size_t>(extents)...)
                                        : allocate<View>(label, extents...);
  std::fill_n(result.data(), result.size(), host::Sum());
  return result;
}

template <ExecutionSpace Exec, int N, class T>
MesonFields contract_mesons(Exec const& exec, Lattice<N> const& lattice,
                            SliceOperand<T> const& left, SliceOperand<T> const& right,
                            MesonOptions<N> const& options, host::Sum* memory = nullptr) {
  std::vector<SpinMatrix> const& gammas = options.gammas;
  Slicing<N> const slicing("meson_fields", lattice, options.momenta, options.time_axis);
  lattice.comm().check_call("meson_fields", [&] {
    return concat(left.count, " by ", right.count, " fields, ", gammas.size(), " gamma matrices, ",
                  slicing.text());
  });
  if (left.parity != right.parity || left.components != right.components) {
    fail_usage("meson_fields: the left fields have ", left.components, " components on ",
               to_string(left.parity), " sites, but the right ones ", right.components, " on ",
               to_string(right.parity), " sites");
  }
  if (!gammas.empty() && left.components % 4 != 0) {
    fail_usage("meson_fields: gamma matrices need 4 spins times some colours, not ",
               left.components, " components");
  }
  auto const result = zeroed_result<MesonFields>(
      "latkit::meson_fields::result", memory, slicing.momenta.size(),
      std::max<std::size_t>(1, gammas.size()), slicing.slices, left.count, right.count);

  auto const sites = slice_sites(exec, lattice, left.parity, slicing.axis);
  auto const phases = phase_tables<T>(exec, lattice, left.parity, sites, slicing.momenta);
  bool const by_spin = gammas.size() > gammas_in_all_spins;
  std::vector<Insertion<T>> insertions;
  for (auto const& table : phases) {
    if (by_spin || gammas.empty()) {
      insertions.push_back({nullptr, table.data()});
    } else {
      for (SpinMatrix const& gamma : gammas) insertions.push_back({&gamma, table.data()});
    }
  }
  SliceProducts<Exec, T>(exec, sites, left, right, std::move(insertions),
                         by_spin ? left.components / 4 : left.components,
                         {.buffer_bytes = options.buffer_bytes, .launch = options.launch})
      .run([&](SliceBlock const& block) {
        place_mesons(result, block, sites.first_slice, sites.slices(),
                     std::span(gammas).first(by_spin ? gammas.size() : 0));
      });
  sum_over_ranks(lattice.comm(), result);
  return result;
}

/// Each component is a row, and meets a field of ones.
template <ExecutionSpace Exec, int N>
SliceSums sum_slices(Exec const& exec, Lattice<N> const& lattice,
                     SliceOperand<host::Sum> const& fields, SliceOptions<N> const& options,
                     host::Sum* memory = nullptr) {
  using T = host::Sum;
  Slicing<N> const slicing("slice_sums", lattice, options.momenta, options.time_axis);
  int const components = fields.components;
  lattice.comm().check_call("slice_sums", [&] {
    return concat(fields.count, " fields of ", components, " components, ", slicing.text());
  });
  auto const result = zeroed_result<SliceSums>("latkit::slice_sums::result", memory, fields.count,
                                               slicing.momenta.size(), slicing.slices, components);
  auto const sites = slice_sites(exec, lattice, fields.parity, slicing.axis);
  auto const phases = phase_tables<T>(exec, lattice, fields.parity, sites, slicing.momenta);
  std::vector<Insertion<T>> insertions;
  insertions.reserve(phases.size());
  for (auto const& table : phases) insertions.push_back({nullptr, table.data()});

  auto const one = upload(exec, "latkit::slice_sums::one", std::vector<T>{1});
  auto const ones = wrap<Exec>(lattice, 1, fields.parity, StridedAccessor<T>{one.data(), 0, 0, {}});
  SliceOperand<T> const left = operand_of_fields<T>(exec, operand_span(ones));
  auto const place = [&](SliceBlock const& block) {
    for (int row = 0; row < block.right_rows; ++row) {
      for (int p = 0; p < block.insertions; ++p) {
        for (int t = 0; t < sites.slices(); ++t) {
          result(block.right_first + row / components, p, sites.first_slice + t, row % components) =
              block.at(t, p, 0, row);
        }
      }
    }
  };
  SliceProducts<Exec, T>(exec, sites, left, fields, std::move(insertions), 1, {}).run(place);
  sum_over_ranks(lattice.comm(), result);
  return result;
}

}  // namespace latkit::detail
