// Amplitudes in compressed eigenvectors, sums of them, and the preconditioner, in the C interface.
#include <cstring>
#include <latkit/eigen/amplitudes.hpp>

#include "eigen_handle.hpp"
#include "vector_lists.hpp"

namespace latkit::c {
namespace {

/// Collective.
VectorList<5> fine_list(Eigenvectors const& system, latkit_vectors const* given, char const* name) {
  return {system.grid().fine(),
          system.basis.parity(),
          required(given, name),
          {name, 0, system.basis.components()}};
}

/// Calls `work` with a function that gives the fields of a list like `sample`.
template <class Work>
void with_fields_like(VectorList<5> const& sample, Work const& work) {
  with_complex(sample.sample().type, [&]<class T>(T /*element*/) {
    if (sample.has_columns())
      return work([](VectorList<5> const& list) { return list.picked<T>(); });
    with_layout_of(sample.sample(), [&](auto layout) {
      work([layout](VectorList<5> const& list) { return list.whole<T>(layout); });
    });
  });
}

/// Collective.
ModeOptions agreed_modes(Eigenvectors const& system, int first, int modes) {
  system.grid().fine().comm().require_same(detail::digest(first, modes), "the range of modes");
  return {first, detail::checked_range("the range", system, first, unless_all(modes)).count};
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_eigen_amplitudes(latkit_eigen const* eigen, latkit_vectors const* b, int first,
                                      int modes, double* amplitudes) {
  return call([&] {
    Eigenvectors const& system = eigenvectors_of(eigen);
    VectorList<5> const sources = fine_list(system, b, "a source");
    latkit::ModeOptions const options = agreed_modes(system, first, modes);
    if (sources.empty() || options.modes == 0) return;
    system.grid().fine().comm().collectively([&] { required(amplitudes, "amplitudes"); });
    sources.staged().upload();
    with_fields_like(sources, [&](auto const& fields_of) {
      auto const found = latkit::amplitudes(Device(), system, fields_of(sources), options);
      std::memcpy(amplitudes, found.data(), found.size() * sizeof(*found.data()));
    });
  });
}

latkit_status latkit_eigen_combine(latkit_eigen const* eigen, latkit_vectors const* x, int first,
                                   int modes, double const* coefficients) {
  return call([&] {
    Eigenvectors const& system = eigenvectors_of(eigen);
    VectorList<5> const results = fine_list(system, x, "a result");
    latkit::ModeOptions const options = agreed_modes(system, first, modes);
    if (results.empty()) return;
    Kokkos::View<std::complex<double> const**, Kokkos::LayoutRight, Kokkos::HostSpace> const given(
        reinterpret_cast<std::complex<double> const*>(coefficients), results.size(),
        options.modes.value_or(0));
    with_fields_like(results, [&](auto const& fields_of) {
      auto const fields = fields_of(results);
      system.grid().fine().comm().collectively([&] {
        if (options.modes != 0) required(coefficients, "coefficients");
        latkit::detail::require_distinct_outputs("combine", std::span(fields));
      });
      latkit::combine(Device(), fields, system, given, options);
      Device().fence("latkit::c: the wrapped fields go away");
    });
    results.staged().download();
  });
}

latkit_status latkit_eigen_precondition(latkit_eigen const* eigen, latkit_vectors const* z,
                                        latkit_vectors const* r, int modes, double ceiling) {
  return call([&] {
    Eigenvectors const& system = eigenvectors_of(eigen);
    VectorList<5> const residuals = fine_list(system, r, "a residual");
    VectorList<5> const results = fine_list(system, z, "a result");
    latkit::PreconditionOptions options{.modes = agreed_modes(system, 0, modes).modes};
    system.grid().fine().comm().require_same(std::bit_cast<std::uint64_t>(ceiling), "the ceiling");
    if (ceiling != 0) options.ceiling = ceiling;
    if (results.size() != residuals.size()) {
      refuse("there are ", results.size(), " results for ", residuals.size(), " residuals");
    }
    if (results.empty()) return;
    if (!are_alike(results.sample(), residuals.sample()) ||
        results.has_columns() != residuals.has_columns()) {
      refuse("the results must have the type, memory and kind of layout of the residuals");
    }
    residuals.staged().upload();
    with_fields_like(residuals, [&](auto const& fields_of) {
      auto const in = fields_of(residuals);
      auto const out = fields_of(results);
      latkit::precondition(Device(), out, system, in, options);
      Device().fence("latkit::c: the wrapped fields go away");
    });
    results.staged().download();
  });
}
