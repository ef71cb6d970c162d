// PETSc's ghost update of a periodic 3-D array. The library is loaded while the benchmark runs, so
// building needs nothing of PETSc.
#pragma once

#include <dlfcn.h>

#include <common/session.hpp>
#include <latkit/lattice/lattice.hpp>
#include <span>
#include <stdexcept>

namespace latkit::bench {

class PetscHalo {
 public:
  /// Debian's names are those of the build with real doubles and 32-bit indices.
  static bool available() { return library() != nullptr; }

  /// Collective. The same boxes as `lattice`, which is cut evenly and along z only.
  PetscHalo(Lattice<3> const& lattice, int components, int width, bool corners) {
    constexpr int periodic = 3;
    static bool const started = (call("PetscInitializeNoArguments"), true);
    static_cast<void>(started);
    Coord<3> const& extents = lattice.extents();
    call("DMDACreate3d", MPI_COMM_WORLD, periodic, periodic, periodic, corners ? 1 : 0, extents[0],
         extents[1], extents[2], 1, 1, tools::world_size(), components, width, nullptr, nullptr,
         nullptr, &grid_);
    call("DMSetUp", grid_);
    call("DMCreateGlobalVector", grid_, &owned_);
    call("DMCreateLocalVector", grid_, &ghosted_);
  }

  PetscHalo(PetscHalo const&) = delete;
  PetscHalo& operator=(PetscHalo const&) = delete;

  ~PetscHalo() {
    call("VecDestroy", &owned_);
    call("VecDestroy", &ghosted_);
    call("DMDestroy", &grid_);
  }

  std::span<double> owned() const { return elements(owned_); }
  std::span<double> ghosted() const { return elements(ghosted_); }

  void global_to_local() const {
    call("DMGlobalToLocalBegin", grid_, owned_, insert, ghosted_);
    call("DMGlobalToLocalEnd", grid_, owned_, insert, ghosted_);
  }

  void in_place() const {
    call("DMLocalToLocalBegin", grid_, ghosted_, insert, ghosted_);
    call("DMLocalToLocalEnd", grid_, ghosted_, insert, ghosted_);
  }

 private:
  static constexpr int insert = 1;

  static void* library() {
    static void* const loaded = [] {
      void* found = dlopen("libpetsc_real.so", RTLD_LAZY);
      for (int minor = 30; found == nullptr && minor >= 15; --minor) {
        found = dlopen(detail::concat("libpetsc_real.so.3.", minor).c_str(), RTLD_LAZY);
      }
      return found;
    }();
    return loaded;
  }

  template <class... Arguments>
  static void call(char const* name, Arguments... arguments) {
    auto* const function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library(), name));
    if (function == nullptr || function(arguments...) != 0) {
      throw std::runtime_error(detail::concat("PETSc's ", name, " failed"));
    }
  }

  /// A plain vector keeps its array where it is.
  static std::span<double> elements(void* vector) {
    int size = 0;
    double* data = nullptr;
    call("VecGetLocalSize", vector, &size);
    call("VecGetArray", vector, &data);
    std::span<double> const all(data, size);
    call("VecRestoreArray", vector, &data);
    return all;
  }

  void* grid_ = nullptr;
  void* owned_ = nullptr;
  void* ghosted_ = nullptr;
};

}  // namespace latkit::bench
