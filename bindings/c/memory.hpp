// The caller's memory as latkit's fields.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/grid_layout.hpp>
#include <span>

#include "handles.hpp"

namespace latkit::c {

/// The GPU's space, or the host's in a build for CPUs.
using Device = Kokkos::DefaultExecutionSpace;
using Host = Kokkos::DefaultHostExecutionSpace;
using Fields = std::span<latkit_field const>;

inline std::int64_t element_bytes(latkit_type type) {
  switch (type) {
    case LATKIT_BYTE:
      return 1;
    case LATKIT_FLOAT32:
      return 4;
    case LATKIT_FLOAT64:
    case LATKIT_COMPLEX64:
      return 8;
    case LATKIT_COMPLEX128:
      return 16;
    default:
      refuse("an array's elements are of no type that this call takes");
  }
}

inline bool is_complex(latkit_type type) {
  return type == LATKIT_COMPLEX64 || type == LATKIT_COMPLEX128;
}

inline void check_aligned(void const* data, bool is_empty, std::int64_t alignment,
                          latkit_memory memory) {
  if (data == nullptr && !is_empty) refuse("an array's data is NULL");
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0 && !is_empty) {
    refuse("an array's address is not a multiple of its elements' ", alignment, " bytes");
  }
  if (memory != LATKIT_HOST && (memory != LATKIT_DEVICE || std::same_as<Device, Host>)) {
    refuse("an array is not in memory that this ", latkit_backend(), " build of latkit can reach");
  }
}

inline void check_address(void const* data, bool is_empty, latkit_type type, latkit_memory memory) {
  check_aligned(data, is_empty, element_bytes(type), memory);
}

/// What a call needs of its fields.
struct Needs {
  char const* name;
  std::int64_t sites;
  /// 0 allows any number.
  int components = 0;
  bool complex = true;
  bool allows_grid = true;
};

inline void check_field(latkit_field const& field, Needs const& needs) {
  if (needs.complex && !is_complex(field.type)) {
    refuse(needs.name, " must be complex64 or complex128");
  }
  if (field.sites != needs.sites) {
    refuse(needs.name, " has ", field.sites, " sites, but this rank has ", needs.sites);
  }
  if (needs.components != 0 && field.components != needs.components) {
    refuse(needs.name, " has ", field.components, " components, not ", needs.components);
  }
  if (field.components < 1) refuse(needs.name, " needs at least one component");
  if (field.grid != nullptr && !needs.allows_grid) {
    refuse(needs.name, " cannot be in Grid's layout");
  }
  if (field.pieces == nullptr) {
    return check_address(field.data, field.sites == 0, field.type, field.memory);
  }
  if (field.grid == nullptr || field.piece_count < 1) {
    refuse(needs.name, " has pieces, which need Grid's layout and a count");
  }
  for (void const* const piece : std::span(field.pieces, field.piece_count)) {
    check_address(piece, field.sites == 0, field.type, field.memory);
  }
}

/// Whether one C++ type serves both.
inline bool are_alike(latkit_field const& a, latkit_field const& b) {
  return a.type == b.type && a.memory == b.memory && (a.grid == nullptr) == (b.grid == nullptr);
}

/// Collective. Throws on all ranks unless the fields meet the needs, are alike, and are so on all.
inline Fields checked_fields(Communicator const& comm, latkit_field const* first, int count,
                             Needs const& needs) {
  Fields fields;
  comm.collectively([&] {
    if (count < 0) refuse("a list has ", count, " fields");
    if (count > 0) fields = {&required(first, needs.name), static_cast<std::size_t>(count)};
    for (latkit_field const& field : fields) {
      check_field(field, needs);
      if (!are_alike(field, fields[0])) refuse("fields differ in their type, memory or layout");
    }
  });
  latkit_field const sample = fields.empty() ? latkit_field{.type = LATKIT_BYTE} : fields[0];
  comm.require_same(
      detail::digest(count, sample.type, sample.memory, sample.components, sample.grid != nullptr),
      "the number of fields, or their type, components, memory or layout");
  return fields;
}

/// Calls `work` with the execution space that computes on `memory`.
template <class Work>
  requires std::invocable<Work const&, Host>
void on_space_of(latkit_memory memory, Work const& work) {
  if (memory == LATKIT_DEVICE) {  // NOLINT(bugprone-branch-clone): only a CPU has one space
    work(Device());
  } else {
    work(Host());
  }
}

/// Calls `work` with a value of the complex `type`.
template <std::invocable<Kokkos::complex<float>> Work>
void with_complex(latkit_type type, Work const& work) {
  if (type == LATKIT_COMPLEX64) {
    work(Kokkos::complex<float>());
  } else {
    work(Kokkos::complex<double>());
  }
}

/// Calls `work` with std::true_type if `field` is in Grid's layout, and otherwise std::false_type.
template <std::invocable<std::true_type> Work>
void with_layout_of(latkit_field const& field, Work const& work) {
  if (field.grid != nullptr) {
    work(std::true_type());
  } else {
    work(std::false_type());
  }
}

template <class T, ExecutionSpace Exec, int N>
auto wrap_field(Lattice<N> const& lattice, Parity parity, latkit_field const& field,
                std::false_type /*in_grid_layout*/ = {}) {
  return wrap<Exec>(lattice, field.components, parity,
                    StridedAccessor<T>{static_cast<T*>(field.data), field.components, 1, {}});
}

template <class T, ExecutionSpace Exec, int N>
auto wrap_field(Lattice<N> const& lattice, Parity parity, latkit_field const& field,
                std::true_type /*in_grid_layout*/) {
  std::vector<T*> pieces;
  if (field.pieces == nullptr) pieces.push_back(static_cast<T*>(field.data));
  for (int i = 0; field.pieces != nullptr && i < field.piece_count; ++i) {
    pieces.push_back(static_cast<T*>(field.pieces[i]));
  }
  return wrap_grid<Exec>(
      lattice, std::span<T* const>(pieces), field.components, parity,
      GridLayout<N>{coord_of<N>(field.grid->lanes), coord_of<N>(field.grid->order)});
}

/// Collective, since Grid's lanes may fit the boxes of only some ranks.
template <class T, ExecutionSpace Exec, int N, bool InGridLayout>
auto wrap_fields(Lattice<N> const& lattice, Parity parity, Fields fields,
                 std::bool_constant<InGridLayout> layout) {
  std::vector<decltype(wrap_field<T, Exec>(lattice, parity, fields[0], layout))> wrapped;
  lattice.comm().collectively([&] {
    for (latkit_field const& field : fields) {
      wrapped.push_back(wrap_field<T, Exec>(lattice, parity, field, layout));
    }
  });
  return wrapped;
}

}  // namespace latkit::c
