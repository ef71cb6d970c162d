// The objects behind the C interface's opaque handles.
#pragma once

#include <latkit/lattice/lattice.hpp>
#include <optional>
#include <variant>

#include "call.hpp"

namespace latkit::c {

/// Kokkos's memory must go before Kokkos does, and a caller's handles need not. So all handles are
/// known, and are emptied when Kokkos stops.
class AnyHandle {
 public:
  AnyHandle();
  AnyHandle(AnyHandle const&) = delete;
  AnyHandle& operator=(AnyHandle const&) = delete;
  virtual ~AnyHandle();

  virtual void clear() = 0;

 private:
  std::uint64_t number_;
};

template <class Contents>
class Handle : public AnyHandle {
 public:
  explicit Handle(Contents contents) : contents_(std::move(contents)) {}

  void clear() override { contents_.reset(); }
  bool is_empty() const { return !contents_; }

  Contents& contents() const {
    if (!contents_) refuse("a handle is used after Kokkos has stopped");
    return *contents_;
  }

 private:
  mutable std::optional<Contents> contents_;
};

/// Sets `*result` to a new handle with what `make` returns, or to NULL if that throws.
template <std::derived_from<AnyHandle> H, std::invocable Make>
latkit_status make_handle(H** result, Make const& make) {
  if (result != nullptr) *result = nullptr;
  return call([&] {
    H*& place = required(result, "the pointer for the new handle");
    place = new H(make());
  });
}

inline void free_handle(AnyHandle* handle) {
  std::scoped_lock const lock(call_lock());
  delete handle;
}

}  // namespace latkit::c

struct latkit_lattice : latkit::c::Handle<std::variant<latkit::Lattice<4>, latkit::Lattice<5>>> {
  using Handle::Handle;
};

namespace latkit::c {

template <int N>
Lattice<N> const& lattice_of(latkit_lattice const* handle) {
  auto const* const lattice = std::get_if<Lattice<N>>(&required(handle, "a lattice").contents());
  if (lattice == nullptr) refuse("this call needs a lattice of ", N, " axes");
  return *lattice;
}

inline Parity parity_of_sites(latkit_sites sites) {
  if (sites == LATKIT_ALL_SITES) return Parity::all;
  if (sites != LATKIT_EVEN_SITES && sites != LATKIT_ODD_SITES) refuse("no such parity");
  return sites == LATKIT_EVEN_SITES ? Parity::even : Parity::odd;
}

inline latkit_sites sites_of_parity(Parity parity) {
  if (parity == Parity::all) return LATKIT_ALL_SITES;
  return parity == Parity::even ? LATKIT_EVEN_SITES : LATKIT_ODD_SITES;
}

template <int N>
Coord<N> coord_of(int const* entries) {
  Coord<N> result;
  std::copy_n(entries, N, result.values);
  return result;
}

template <int N>
void copy_coord(Coord<N> const& from, int* to) {
  std::copy_n(from.values, N, to);
}

}  // namespace latkit::c
