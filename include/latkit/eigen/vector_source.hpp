// Fine vectors that `compress` and `meson_fields` read a few at a time.
#pragma once

#include <functional>
#include <latkit/lattice/field.hpp>
#include <latkit/plan/redistribute.hpp>
#include <ranges>
#include <span>

namespace latkit {

/// Vectors that need never all be in memory. A compression reads none more than twice.
template <class T, int N, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
struct VectorSource {
  /// The fields that one call of `read` fills. They belong to the caller of `read`.
  using Batch = std::span<Field<T, N, Exec> const>;

  /// How many vectors there are.
  int count = 0;
  /// The elements at each site of a vector.
  int components = 1;
  /// The sites on which the vectors live.
  Parity parity = Parity::all;
  /// Collective. Sets the fields of `batch`, which are on the call's fine lattice, to the
  /// vectors from number `first` on.
  std::function<void(int first, Batch batch)> read;
};

/// A VectorSource for vectors that are in memory. Local. Throws if there are none.
///
/// @param exec The instance that copies them when they are read.
/// @param fields A std::vector, std::array or std::span of fields. They must outlive the source.
template <ExecutionSpace Exec, FieldRange Fields>
auto source_of(Exec const& exec, Fields const& fields) {
  using F = std::ranges::range_value_t<Fields>;
  using Source = VectorSource<std::remove_const_t<typename F::value_type>, F::axes, Exec>;
  std::span<F const> const all(fields);
  if (all.empty()) detail::fail_usage("source_of: there are no vectors");
  return Source{static_cast<int>(all.size()), all[0].components(), all[0].parity(),
                [=](int first, typename Source::Batch batch) {
                  redistribute(exec, batch, all.subspan(first, batch.size()));
                }};
}

}  // namespace latkit
