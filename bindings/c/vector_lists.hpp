// A latkit_vectors as a list of latkit's fields on the GPU: whole ones, or propagators' columns.
#pragma once

#include <latkit/lattice/spin.hpp>

#include "on_device.hpp"

namespace latkit::c {

/// The caller's list, checked on all ranks, and staged where the GPU cannot reach it.
template <int N>
class VectorList {
 public:
  /// Collective. The `needs` are those of one vector; their sites are filled in here.
  VectorList(Lattice<N> const& lattice, Parity parity, latkit_vectors const& given, Needs needs)
      : lattice_(lattice),
        parity_(parity),
        columns_(given.columns),
        staged_(lattice.comm(), checked(given, needs)) {}

  bool has_columns() const { return columns_ != LATKIT_WHOLE_FIELDS; }
  bool empty() const { return staged_.fields().empty(); }
  std::size_t size() const { return staged_.fields().size() * (has_columns() ? 12 : 1); }
  /// The list must not be empty.
  latkit_field const& sample() const { return staged_.fields()[0]; }
  OnDevice const& staged() const { return staged_; }

  /// Collective. For a list without columns.
  template <class T, bool InGridLayout = false>
  auto whole(std::bool_constant<InGridLayout> layout = {}) const {
    return wrap_fields<T, Device>(lattice_, parity_, staged_.fields(), layout);
  }

  /// Collective. Columns and whole fields alike, as one type, which is slower for the latter.
  template <class T>
  auto picked() const {
    auto const fields = whole<T>();
    auto const order = static_cast<PropagatorOrder>(columns_ - LATKIT_SPINS_OUTERMOST);
    decltype(propagator_columns(fields[0], order)) result;
    for (auto const& field : fields) {
      if (has_columns()) {
        std::ranges::copy(propagator_columns(field, order), std::back_inserter(result));
      } else {
        detail::PickColumn const all{{.sink_spin = 3, .sink_colour = 1}, 0, 0};
        result.push_back(detail::component_view(field, field.components(), all));
      }
    }
    return result;
  }

 private:
  Fields checked(latkit_vectors const& given, Needs needs) const {
    lattice_.comm().require_same(detail::digest(columns_, parity_),
                                 "the sites of a list, or whether it holds propagators");
    if (columns_ < LATKIT_WHOLE_FIELDS || columns_ > LATKIT_SOURCE_OUTERMOST) {
      refuse("a list's columns are in no order that latkit knows");
    }
    needs.sites = lattice_.local_sites(parity_).size();
    if (has_columns()) {
      if (needs.components != 0 && needs.components != 12) {
        refuse(needs.name, " needs ", needs.components, " components, but a column has 12");
      }
      needs = {"a propagator", needs.sites, 144, true, false};
    }
    Fields const fields = checked_fields(lattice_.comm(), given.fields, given.count, needs);
    lattice_.comm().collectively([&] {
      for (latkit_field const& field : fields) {
        if (field.components != fields[0].components) refuse("fields differ in their components");
      }
    });
    return fields;
  }

  Lattice<N> lattice_;
  Parity parity_;
  latkit_columns columns_;
  OnDevice staged_;
};

}  // namespace latkit::c
