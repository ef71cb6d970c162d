// Domains: lattices that always have six axes, so that all code on them compiles once.
#pragma once

#include <latkit/plan/detail/wide_lattice.hpp>
#include <memory>

#include "../handles.hpp"

namespace latkit::c {

using detail::WideCoord;

struct Domain {
  /// Its axes from `axes` on have the extent 1.
  Lattice<max_axes> lattice;
  int axes;
  /// That of latkit_domain_create, from which this one stems.
  Lattice<max_axes> root;
  /// Which of the root's axes each axis is.
  WideCoord root_axes;
  /// Whether this rank is among those that hold the first copy of a subdomain.
  bool is_first_copy = true;

  /// Collective over all copies. Runs `work`, which may communicate within one and then must fail
  /// on all of its ranks. If it throws anywhere, all throw.
  void together(std::function<void()> const& work) const {
    root.comm().throw_if_any(detail::error_of(work));
  }

  /// The same for `make`, whose result it returns.
  template <std::invocable Make>
  std::invoke_result_t<Make> made_together(Make const& make) const {
    std::optional<std::invoke_result_t<Make>> made;
    together([&] { made.emplace(make()); });
    return std::move(made).value();
  }

  /// The first `axes` of the caller's `entries`, and then `rest`.
  WideCoord coord(int const* entries, int rest = 0) const {
    return wide_coord(entries, axes, rest);
  }

  static WideCoord wide_coord(int const* entries, int count, int rest) {
    WideCoord result = WideCoord::filled(rest);
    if (entries != nullptr) std::copy_n(entries, count, result.values);
    return result;
  }
};

}  // namespace latkit::c

struct latkit_domain : latkit::c::Handle<latkit::c::Domain> {
  using Handle::Handle;
};

namespace latkit::c {

inline Domain const& domain_of(latkit_domain const* handle) {
  return required(handle, "a domain").contents();
}

/// Throws unless they are `count` distinct axes of `domain`.
inline std::vector<int> checked_axes(Domain const& domain, int const* axes, int count) {
  if (count < 1 || count > domain.axes) refuse("cannot take ", count, " of ", domain.axes, " axes");
  std::vector<int> const list(&required(axes, "the list of axes"), axes + count);
  for (int const axis : list) {
    if (axis < 0 || axis >= domain.axes)
      refuse("a domain of ", domain.axes, " axes has no axis ", axis);
    if (std::ranges::count(list, axis) > 1) refuse("axis ", axis, " is given twice");
  }
  return list;
}

}  // namespace latkit::c
