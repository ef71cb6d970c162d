// The steps of `apply_spectral` and `reconstruct`, in the coarse space.
#pragma once

#include <cmath>
#include <functional>
#include <latkit/codec/fp16.hpp>
#include <latkit/eigen/detail/coarse_kernels.hpp>
#include <latkit/eigen/detail/coarse_products.hpp>
#include <latkit/eigen/detail/operand_checks.hpp>
#include <latkit/eigen/detail/projection.hpp>
#include <latkit/eigen/options.hpp>
#include <optional>

namespace latkit::detail {

/// Sums the amplitudes over the ranks, and multiplies each by its mode's weight. One more
/// number in that sum tells all ranks of a `failure` on any.
template <ExecutionSpace Exec, class T>
void weigh_amplitudes(AlgebraWorkspace<Exec, T>& work, Communicator const& comm,
                      ModeOperands<T> const& operands, std::optional<Error> const& failure) {
  using Memory = typename Exec::memory_space;
  std::int64_t const count = std::int64_t{operands.fields} * operands.modes;
  host::Sum* const amplitudes = work.host_amplitudes.data();
  copy_between<PinnedSpace, Memory>(*work.exec, amplitudes, operands.amplitudes, count);
  work.exec->fence("latkit::deflate: MPI sums the amplitudes");
  amplitudes[count] = failure ? 1 : 0;
  comm.all_reduce(std::span(reinterpret_cast<double*>(amplitudes), 2 * count + 1), MPI_SUM);
  if (amplitudes[count].real() > 0) comm.throw_if_any(failure);
  for (int j = 0; j < operands.modes; ++j) {
    host::Sum const factor = work.weights[j];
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

  // Each source's coefficients, then this rank's share of its amplitudes v^dagger b.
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

  // The weighted amplitudes combine the coarse vectors, which are then promoted.
  weigh_amplitudes(work, eigen.grid().fine().comm(), operands, failure);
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

}  // namespace latkit::detail
