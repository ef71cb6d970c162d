// Calling the C interface from Python: without the GIL, and with its errors as exceptions.
#pragma once

#include <latkit.h>
#include <nanobind/nanobind.h>

#include <concepts>
#include <functional>
#include <utility>

namespace latkit::python {

namespace nb = nanobind;

/// Runs `work` while other Python threads run too.
void without_gil(std::function<void()> const& work);

/// Runs `call` without the GIL, and raises the exception for its status.
void checked(std::function<latkit_status()> const& call);

/// Frees a handle when Python drops it.
template <class T, void (*free)(T*)>
class Owned {
 public:
  /// `make` gets the place for the new handle.
  template <std::invocable<T**> Make>
  explicit Owned(Make const& make) {
    checked([&] { return make(&handle_); });
  }
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Owned& operator=(Owned&&) = delete;
  // Freeing waits for another thread's call, whose progress callback may wait for the GIL.
  ~Owned() {
    if (handle_ != nullptr) without_gil([this] { free(handle_); });
  }

  T* get() const { return handle_; }

 private:
  T* handle_ = nullptr;
};

using EigenHandle = Owned<latkit_eigen, latkit_eigen_free>;
using LatticeHandle = Owned<latkit_lattice, latkit_lattice_free>;
using SelectionHandle = Owned<latkit_selection, latkit_selection_free>;

/// Each adds its part of the module.
void define_runtime(nb::module_& module);
void define_arrays(nb::module_& module);
void define_codec(nb::module_& module);
void define_formats(nb::module_& module);
void define_eigenpacks(nb::module_& module);
void define_field_files(nb::module_& module);
void define_tables(nb::module_& module);
void define_contractions(nb::module_& module);

}  // namespace latkit::python
