// The steps of `amplitudes`, `combine`, `apply_spectral` and `reconstruct`, in the coarse space.
#pragma once

#include <algorithm>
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

/// Consecutive eigenvectors.
struct ModeRange {
  int first;
  int count;
};

/// Throws unless the set has them all.
template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
ModeRange checked_range(std::string_view caller,
                        EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen, int first,
                        std::optional<int> count) {
  int const rest = eigen.coarse.size() - std::clamp(first, 0, eigen.coarse.size());
  check_modes(caller, eigen, first, count.value_or(rest));
  return {first, count.value_or(rest)};
}

/// The same for a call that also takes `fields`, which must fit the basis.
template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory, FieldLike F>
ModeRange checked_operands(std::string_view caller,
                           EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen,
                           std::span<F const> fields, int first, std::optional<int> count) {
  check_algebra_call(caller, eigen.basis, fields, concat("first ", first, ", modes"),
                     count.value_or(-1));
  check_fine(caller, eigen.basis, fields);
  return checked_range(caller, eigen, first, count);
}

/// Makes room for the amplitudes of `fields` fields, on the device and on the host.
template <ExecutionSpace Exec, class T>
void reserve_amplitudes(AlgebraWorkspace<Exec, T>& work, std::int64_t fields, int modes) {
  reserve(work.amplitudes, "latkit::deflate::amplitudes", fields * modes);
  reserve(work.host_amplitudes, "latkit::deflate::host_amplitudes", fields * modes + 1);
}

/// Leaves v^dagger b in the workspace's host amplitudes, by (field, mode). One more number in their
/// sum over the ranks tells all of a `failure` on any.
template <ExecutionSpace Exec, class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          FieldLike In>
void find_amplitudes(AlgebraWorkspace<Exec, T>& work,
                     EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen,
                     std::span<In const> in, ModeRange modes, std::optional<Error> const& failure) {
  // Each source's coefficients, then this rank's share of its amplitudes.
  project_fields(work, eigen.basis, in);
  reserve_amplitudes(work, std::ssize(in), modes.count);
  std::int64_t const count = std::ssize(in) * modes.count;
  ModeOperands<T> const operands{work.coefficients.data(), work.amplitudes.data(),
                                 static_cast<int>(in.size()), modes.count};
  set_zero(*work.exec, operands.amplitudes, count);
  for_each_panel(work, eigen.coarse, modes.first, modes.count, [&](CoarsePanel<T> const& panel) {
    if constexpr (CpuForms<Exec>) {
      amplitudes_by_tile(work, panel, operands);
    } else {
      amplitudes_by_warp(work, panel, operands);
    }
  });

  host::Sum* const amplitudes = work.host_amplitudes.data();
  copy_between<PinnedSpace, typename Exec::memory_space>(*work.exec, amplitudes,
                                                         operands.amplitudes, count);
  work.exec->fence("latkit::deflate: MPI sums the amplitudes");
  amplitudes[count] = failure ? 1 : 0;
  Communicator const& comm = eigen.grid().fine().comm();
  comm.all_reduce(std::span(reinterpret_cast<double*>(amplitudes), 2 * count + 1), MPI_SUM);
  if (amplitudes[count].real() > 0) comm.throw_if_any(failure);
}

/// Sets each field to the sum of the eigenvectors times its host amplitudes in the workspace. They
/// combine the coarse vectors, which are then promoted.
template <ExecutionSpace Exec, class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          FieldLike Out>
void expand_amplitudes(AlgebraWorkspace<Exec, T>& work,
                       EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen,
                       std::span<Out const> out, ModeRange modes) {
  reserve_coefficients(work, eigen.basis, std::ssize(out));
  ModeOperands<T> const operands{work.coefficients.data(), work.amplitudes.data(),
                                 static_cast<int>(out.size()), modes.count};
  copy_between<typename Exec::memory_space, PinnedSpace>(
      *work.exec, operands.amplitudes, work.host_amplitudes.data(), std::ssize(out) * modes.count);
  set_zero(*work.exec, operands.coefficients,
           std::ssize(out) * eigen.grid().local_blocks() * eigen.basis.width());
  for_each_panel(work, eigen.coarse, modes.first, modes.count, [&](CoarsePanel<T> const& panel) {
    if constexpr (CpuForms<Exec>) {
      expand_by_tile(work, panel, operands);
    } else {
      expand_by_thread(work, panel, operands);
    }
  });
  promote_fields(work, eigen.basis, out);
}

/// The preconditioner's: `given`, or the largest eigenvalue that is used.
inline double checked_ceiling(std::optional<double> given, std::span<double const> eigenvalues,
                              int modes) {
  if (given && !(*given > 0 && std::isfinite(*given))) {
    fail_usage("precondition: the ceiling must be positive and finite");
  }
  double largest = 0;
  for (int j = 0; j < modes && j < std::ssize(eigenvalues); ++j) {
    if (!(eigenvalues[j] > 0)) fail_usage("precondition: eigenvalue ", j, " is not positive");
    largest = std::max(largest, eigenvalues[j]);
  }
  return given.value_or(largest);
}

/// Whether the results of `apply_modes` may overwrite its sources.
enum class Aliasing { allowed, refused };

template <ExecutionSpace Exec, class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          FieldLike Out, FieldLike In>
void apply_modes(std::string_view caller, Exec const& exec, std::span<Out const> out,
                 EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen, std::span<In const> in,
                 std::function<host::Sum(double)> const& function, DeflateOptions const& options,
                 Aliasing aliasing = Aliasing::allowed) {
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
    if (aliasing == Aliasing::refused) {
      for (Out const& result : out) {
        for (In const& source : in) require_no_overlap(caller, result, source);
      }
    }
    for (int j = 0; j < modes; ++j) {
      work.weights[j] = function(eigen.eigenvalues[j]);
      if (!std::isfinite(work.weights[j].real()) || !std::isfinite(work.weights[j].imag())) {
        fail_usage(caller, ": eigenvalue ", j, eigen.eigenvalues[j] == 0 ? " is zero, and" : "",
                   " gives a weight that is not finite");
      }
    }
  });
  if (in.empty()) return eigen.grid().fine().comm().throw_if_any(failure);

  find_amplitudes(work, eigen, in, {0, modes}, failure);
  host::Sum* amplitude = work.host_amplitudes.data();
  for (std::size_t field = 0; field < in.size(); ++field) {
    for (host::Sum const& weight : work.weights) *amplitude++ *= weight;
  }
  expand_amplitudes(work, eigen, out, {0, modes});
}

}  // namespace latkit::detail
