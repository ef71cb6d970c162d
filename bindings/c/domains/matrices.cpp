// Matrices and solves along an axis in the C interface.
#include <latkit/stencil/axis_matrices.hpp>
#include <latkit/stencil/axis_solver.hpp>

#include "padded_array.hpp"

namespace latkit::c {
namespace {

/// AxisMatrices or an AxisSolver, of any type.
struct AxisOperator {
  std::function<void(PaddedArray const& out, PaddedArray const& in, Update)> run;
};

template <class Entry, class Out, class In>
void run_along_axis(AxisMatrices<Entry, max_axes, Device> const& matrices, Out const& out,
                    In const& in, Update update) {
  matrices.apply(Device(), out, in, {.update = update});
}

template <class Entry, class Out, class In>
void run_along_axis(AxisSolver<Entry, max_axes, Device> const& solver, Out const& x, In const& b,
                    Update /*update*/) {
  solver.solve(Device(), x, b);
}

MatrixForm matrix_form(int const* bands, int given) {
  Flags const flags(given, LATKIT_CYCLIC | LATKIT_ADJOINT);
  MatrixForm form{.adjoint = flags.has(LATKIT_ADJOINT)};
  if (bands != nullptr) form.bands = Bands{bands[0], bands[1], flags.has(LATKIT_CYCLIC)};
  if (bands == nullptr && flags.has(LATKIT_CYCLIC)) refuse("only bands can be cyclic");
  return form;
}

template <template <class, int, class> class Typed>
AxisOperator make_axis_operator(Domain const& domain, int axis, latkit_padded const* given,
                                int const* bands, int flags) {
  PaddedArray const entries = agreed_array(domain, given, "the array of entries");
  AxisOperator result;
  with_number(entries.type(), [&]<class Entry>(Entry) {
    MatrixForm form;
    auto const window = domain.made_together([&] {
      checked_axes(domain, &axis, 1);
      form = matrix_form(bands, flags);
      return entries.window_on<Entry const>(domain);
    });
    domain.together([&] {
      Typed<Entry, max_axes, Device> const typed(Device(), domain.lattice, axis, window,
                                                 WideCoord{0, 1, 2, 3, 4, 5}, form);
      result.run = [typed, domain](PaddedArray const& out, PaddedArray const& in, Update update) {
        with_multiplied<Entry>(out.type(), "matrices", [&]<class T>(T) {
          run_along_axis(typed, out.window_on<T>(domain), in.window_on<T const>(domain), update);
        });
        out.publish();
      };
    });
  });
  return result;
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

struct latkit_matrices : Handle<AxisOperator> {
  using Handle::Handle;
};

struct latkit_solver : Handle<AxisOperator> {
  using Handle::Handle;
};

latkit_status latkit_matrices_create(latkit_domain const* domain, int axis,
                                     latkit_padded const* entries, int const* bands, int flags,
                                     latkit_matrices** matrices) {
  return make_handle(matrices, [&] {
    return make_axis_operator<latkit::AxisMatrices>(domain_of(domain), axis, entries, bands, flags);
  });
}

latkit_status latkit_matrices_apply(latkit_matrices const* matrices, latkit_padded const* out,
                                    latkit_padded const* in, int flags) {
  return call([&] {
    required(matrices, "the matrices' handle")
        .contents()
        .run({out, "the output"}, {in, "the input"}, update_of(Flags(flags, LATKIT_ACCUMULATE)));
  });
}

void latkit_matrices_free(latkit_matrices* matrices) { free_handle(matrices); }

latkit_status latkit_solver_create(latkit_domain const* domain, int axis,
                                   latkit_padded const* entries, int const* bands, int flags,
                                   latkit_solver** solver) {
  return make_handle(solver, [&] {
    return make_axis_operator<latkit::AxisSolver>(domain_of(domain), axis, entries, bands, flags);
  });
}

latkit_status latkit_solver_solve(latkit_solver const* solver, latkit_padded const* x,
                                  latkit_padded const* b) {
  return call([&] {
    required(solver, "the solver")
        .contents()
        .run({x, "the solution"}, {b, "the right-hand side"}, latkit::Update::assign);
  });
}

void latkit_solver_free(latkit_solver* solver) { free_handle(solver); }
