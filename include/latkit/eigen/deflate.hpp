// Using compressed eigenvectors without expanding them.
//
// These calls take fields as `project` does. They check their arguments locally, and after the
// first call with as many fields they allocate nothing.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cmath>
#include <latkit/codec/fp16.hpp>
#include <latkit/eigen/detail/coarse_kernels.hpp>
#include <latkit/eigen/detail/coarse_products.hpp>
#include <latkit/eigen/project.hpp>
#include <optional>

namespace latkit {

/// All ranks pass the same ones.
struct DeflateOptions {
  /// Use only the first eigenvectors. By default all are used.
  std::optional<int> modes = {};
  /// As in AlgebraOptions.
  std::int64_t buffer_bytes = AlgebraOptions().buffer_bytes;
  Transport transport = Transport::automatic;
  LaunchShape launch = {};
};

/// Maps an eigenvalue to a real or complex weight.
template <class F>
concept SpectralFunction = std::invocable<F const&, double> &&
                           (std::is_arithmetic_v<std::invoke_result_t<F const&, double>> ||
                            detail::is_complex<std::invoke_result_t<F const&, double>>);

namespace detail {

template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
void check_modes(std::string_view caller, EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen,
                 std::int64_t first, std::int64_t count) {
  if (eigen.coarse.width() != eigen.basis.width() ||
      eigen.coarse.lattice() != eigen.grid().coarse()) {
    fail_usage(caller, ": the coarse vectors, with ", eigen.coarse.width(), " coefficients on ",
               to_string(eigen.coarse.lattice().extents()), ", do not belong to the basis, with ",
               eigen.basis.width(), " vectors on ", to_string(eigen.grid().coarse().extents()));
  }
  if (first < 0 || count < 0 || first + count > eigen.coarse.size()) {
    fail_usage(caller, ": ", count, " eigenvectors from number ", first, " are not among the ",
               eigen.coarse.size());
  }
}

/// Sums the amplitudes over the ranks, and multiplies each by its mode's weight. One more
/// number in that sum tells all ranks of a `failure` on any.
template <ExecutionSpace Exec, class T, class Weight>
void weigh_amplitudes(AlgebraWorkspace<Exec, T>& work, Communicator const& comm,
                      ModeOperands<T> const& operands, Weight const& weight,
                      std::optional<Error> const& failure) {
  using Memory = typename Exec::memory_space;
  std::int64_t const count = std::int64_t{operands.fields} * operands.modes;
  host::Sum* const amplitudes = work.host_amplitudes.data();
  copy_between<PinnedSpace, Memory>(*work.exec, amplitudes, operands.amplitudes, count);
  work.exec->fence("latkit::deflate: MPI sums the amplitudes");
  amplitudes[count] = failure ? 1 : 0;
  comm.all_reduce(std::span(reinterpret_cast<double*>(amplitudes), 2 * count + 1), MPI_SUM);
  if (amplitudes[count].real() > 0) comm.throw_if_any(failure);
  for (int j = 0; j < operands.modes; ++j) {
    host::Sum const factor = weight(j);
    for (std::int64_t at = j; at < count; at += operands.modes) amplitudes[at] *= factor;
  }
  copy_between<Memory, PinnedSpace>(*work.exec, operands.amplitudes, amplitudes, count);
}

/// Puts the panel's vectors into the workspace's coefficients.
template <ExecutionSpace Exec, class T>
void copy_coarse(AlgebraWorkspace<Exec, T>& work, CoarsePanel<T> const& panel) {
  using Memory = typename Exec::memory_space;
  T* const to = work.coefficients.data() + panel.first * panel.length();
  if (panel.is_packed()) {
    fp16::decode_on(*work.exec, panel.row, reinterpret_cast<float*>(to), panel.data.packed,
                    panel.count * panel.blocks, work.options.launch);
  } else {
    copy_between<Memory, Memory>(*work.exec, to, panel.data.plain, panel.count * panel.length());
  }
}

template <ExecutionSpace Exec, class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          FieldLike Out, FieldLike In>
void apply_modes(std::string_view caller, Exec const& exec, std::span<Out const> out,
                 EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen, std::span<In const> in,
                 std::function<host::Sum(double)> const& function, DeflateOptions const& options) {
  int const modes = options.modes.value_or(eigen.coarse.size());
  check_algebra_call(caller, eigen.basis, in, "modes", modes);
  check_modes(caller, eigen, 0, modes);
  check_fine(caller, eigen.basis, in);
  check_fine(caller, eigen.basis, out);
  if (in.size() != out.size())
    fail_usage(caller, ": ", out.size(), " results for ", in.size(), " sources");
  if (std::ssize(eigen.eigenvalues) < modes) {
    fail_usage(caller, ": there are ", eigen.eigenvalues.size(), " eigenvalues for ", modes,
               " eigenvectors");
  }
  auto& work =
      workspace_of(exec, eigen.basis, {options.buffer_bytes, options.transport, options.launch});
  work.weights.resize(modes);
  auto const failure = error_of([&] {
    // A rank without sites cannot see an alias.
    require_distinct_outputs(caller, out);
    for (int j = 0; j < modes; ++j) {
      work.weights[j] = function(eigen.eigenvalues[j]);
      if (!std::isfinite(work.weights[j].real()) || !std::isfinite(work.weights[j].imag())) {
        fail_usage(caller, ": eigenvalue ", j, eigen.eigenvalues[j] == 0 ? " is zero, and" : "",
                   " gives a weight that is not finite");
      }
    }
  });
  if (in.empty()) return eigen.grid().fine().comm().throw_if_any(failure);

  project_fields(work, eigen.basis, in);
  std::int64_t const count = std::ssize(in) * modes;
  reserve(work.amplitudes, "latkit::deflate::amplitudes", count);
  reserve(work.host_amplitudes, "latkit::deflate::host_amplitudes", count + 1);
  ModeOperands<T> const operands{work.coefficients.data(), work.amplitudes.data(),
                                 static_cast<int>(in.size()), modes};
  set_zero(exec, operands.amplitudes, count);
  for_each_panel(work, eigen.coarse, 0, modes, [&](CoarsePanel<T> const& panel) {
    if constexpr (CpuForms<Exec>) {
      amplitudes_by_tile(work, panel, operands);
    } else {
      amplitudes_by_warp(work, panel, operands);
    }
  });
  weigh_amplitudes(
      work, eigen.grid().fine().comm(), operands, [&](int j) { return work.weights[j]; }, failure);
  set_zero(exec, operands.coefficients,
           std::ssize(in) * eigen.grid().local_blocks() * eigen.basis.width());
  for_each_panel(work, eigen.coarse, 0, modes, [&](CoarsePanel<T> const& panel) {
    if constexpr (CpuForms<Exec>) {
      expand_by_tile(work, panel, operands);
    } else {
      expand_by_thread(work, panel, operands);
    }
  });
  promote_fields(work, eigen.basis, out);
}

}  // namespace detail

/// x = the sum over eigenvectors of v * function(eigenvalue) * (v^dagger b), computed in the coarse
/// space. `x` may be `b`. Collective, with one reduction however many fields there are. Throws on
/// all ranks if `function` throws on any, or gives a weight that is not finite.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Out, ComplexFields<N, Exec> In, SpectralFunction Function>
void apply_spectral(Exec const& exec, Out const& x,
                    EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
                    In const& b, Function const& function, DeflateOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::apply_spectral");
  detail::apply_modes(
      "apply_spectral", exec, detail::operand_span(x), eigen, detail::operand_span(b),
      [&function](double value) { return detail::widen(function(value)); }, options);
}

/// `apply_spectral` with 1 / eigenvalue: the solution of A x = b within the low modes. Collective.
/// Throws if the fields do not fit the basis, or an eigenvalue is zero.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Out, ComplexFields<N, Exec> In>
void deflate(Exec const& exec, Out const& x,
             EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
             In const& b, DeflateOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::deflate");
  detail::apply_modes(
      "deflate", exec, detail::operand_span(x), eigen, detail::operand_span(b),
      [](double value) { return detail::host::Sum(1 / value); }, options);
}

/// Sets the fields to the eigenvectors from number `first` on. All ranks call it; throws, locally,
/// if the fields do not fit the basis.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Fine>
void reconstruct(Exec const& exec, Fine const& fine,
                 EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
                 int first, AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::reconstruct");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("reconstruct", eigen.basis, fields, "first", first);
  detail::require_distinct_outputs("reconstruct", fields);
  detail::check_modes("reconstruct", eigen, first, std::ssize(fields));
  detail::check_fine("reconstruct", eigen.basis, fields);
  auto& work = detail::workspace_of(exec, eigen.basis, options);
  detail::reserve_coefficients(work, eigen.basis, std::ssize(fields));
  detail::for_each_panel(work, eigen.coarse, first, static_cast<int>(fields.size()),
                         [&](auto const& panel) { detail::copy_coarse(work, panel); });
  detail::promote_fields(work, eigen.basis, fields);
}

}  // namespace latkit
