// The C++ calls that python_calls.py races with the Python package's, in one process.
#include <latkit/eigen/deflate.hpp>
#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/save.hpp>
#include <optional>

#include "standard_set.hpp"

namespace latkit::bench {
namespace {

struct Loaded {
  Lattice<5> lattice{MPI_COMM_WORLD, cpu_set.dims, {.checkerboard = {1, 1, 1, 1, 0}}};
  std::optional<io::CevecSystem<>> system;
};

std::optional<Loaded> loaded;

auto wrap_spinor(Kokkos::complex<float>* data) {
  return wrap<Exec>(loaded->lattice, 12, Parity::odd,
                    StridedAccessor<Kokkos::complex<float>>{data, 12, 1, {}});
}

}  // namespace

/// The package has started MPI and Kokkos.
extern "C" void cpp_save_standard_set(char const* path) {
  loaded.emplace();
  io::save_cevec(Exec(), path, tools::make_system(cpu_set, loaded->lattice),
                 {.layout = cpu_set.layout, .nsingle = cpu_set.nsingle});
}

extern "C" void cpp_load(char const* path) {
  loaded->system = io::load_cevec(Exec(), path, loaded->lattice);
}

extern "C" void cpp_unload() { loaded->system.reset(); }

extern "C" void cpp_deflate(Kokkos::complex<float>* x, Kokkos::complex<float>* b) {
  deflate(Exec(), wrap_spinor(x), *loaded->system, wrap_spinor(b));
  Exec().fence("bench: the caller's clock stops next");
}

extern "C" void cpp_finish() { loaded.reset(); }

}  // namespace latkit::bench
