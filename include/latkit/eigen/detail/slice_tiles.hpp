// The operands of products over time slices: fields copied tile by tile into rows, and those rows
// times a spin matrix and a momentum's phases.
//
// A tile of one field is an array by (component, site). Its rows are padded with zeros to whole
// cache lines, so any run of components is one long row for the products.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/eigen/detail/inner_products.hpp>
#include <latkit/lattice/detail/linear_kernels.hpp>
#include <latkit/lattice/gamma.hpp>

namespace latkit::detail {

/// Rows are padded to a multiple of so many sites.
inline constexpr int site_granule = 8;
using Granule = std::make_integer_sequence<int, site_granule>;

/// Some sites of one slice.
struct SiteTile {
  /// Their local numbers.
  std::int64_t const* sites;
  int count;
  int padded;
};

/// An item is a site of one field.
template <Accessor A, class T>
struct GatherTile {
  using Bounds = LightBounds;

  AccessorTable<A> fields;
  T* to;
  SiteTile tile;
  int first_field;
  int components;
  Divisor<std::int64_t> padded;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    int const k = padded.split(item);
    T* const column = to + item * components * tile.padded + k;
    if (k >= tile.count) {
      for (int c = 0; c < components; ++c) store_parts(column[std::int64_t{c} * tile.padded], 0, 0);
      return;
    }
    SiteRef<A> const site(fields[first_field + item], tile.sites[k]);
    for (int c = 0; c < components; ++c) {
      narrow_into(column[std::int64_t{c} * tile.padded], widen(site[c]));
    }
  }
};

/// Copies the granule of sites from `first` on, so that each component fills whole cache lines. One
/// that sticks out repeats the last site. Meanwhile it fetches as much from `ahead`, unless null.
template <class T, Accessor A, int... K>
void gather_granule(T* to, A const& accessor, int components, SiteTile const& tile, int first,
                    ElementOf<A> const* ahead, std::integer_sequence<int, K...> /*sites*/) {
  SiteRef<A> const sites[] = {{accessor, tile.sites[std::min(first + K, tile.count - 1)]}...};
  to += first;
  for (int c = 0; c < components; ++c, to += tile.padded) {
    if (ahead != nullptr) {
      simd::prefetch_ahead(ahead, sizeof(*ahead) * site_granule, sizeof(*ahead) * site_granule * c);
    }
    if constexpr (sizeof(T) == sizeof(double) && is_complex<std::remove_const_t<ElementOf<A>>> &&
                  sizeof(ElementOf<A>) == sizeof(T)) {
      // A pair of floats moves as one double, and the pairs are stored together.
      using Pairs = simd::Pack<double, site_granule>;
      double const pairs[] = {simd::load_unaligned<double>(&sites[K][c])...};
      Pairs::each([&](int k) { return pairs[k]; }).store(reinterpret_cast<double*>(to));
    } else {
      (narrow_into(to[K], widen(sites[K][c])), ...);
    }
  }
}

/// `GatherTile` on one of the host's threads, for `count` of the fields from `first` on.
template <class T, FieldLike F>
[[gnu::flatten]] void gather_tile(T* to, std::span<F const> fields, int first, int count,
                                  SiteTile const tile) {
  int const components = fields[0].components();
  for (int field = first; field < first + count; ++field) {
    AccessorOf<F> const accessor = fields[field].accessor();
    // A field's run is too short for the processor to see it coming, so the next one is fetched.
    auto const* const next = field + 1 < std::ssize(fields)
                                 ? dense_data(fields[field + 1].accessor(), components)
                                 : nullptr;
    for (int k = 0; k < tile.count; k += site_granule) {
      gather_granule(to, accessor, components, tile, k,
                     next != nullptr ? next + tile.sites[k] * components : nullptr, Granule());
    }
    for (int c = 0; c < components; ++c, to += tile.padded) {
      std::fill(to + tile.count, to + tile.padded, T());
    }
  }
}

/// What is put between the two fields of a product. Either may be null.
template <class T>
struct Insertion {
  SpinMatrix const* spins;
  /// Of the tile's sites, and finite in its padding.
  T const* phases;

  bool is_trivial() const { return spins == nullptr && phases == nullptr; }
};

/// An item is a site of one colour of one field. Without spins, each component is a colour.
template <class T>
struct InsertKernel {
  using Bounds = LightBounds;
  using Real = typename T::value_type;

  T* to;
  T const* from;
  T const* phases;
  Real matrix[4][4][2];
  bool has_spins;
  Divisor<std::int64_t> padded;
  Divisor<std::int64_t> colours;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t const flat = item;
    int const k = padded.split(item);
    int const colour = colours.split(item);
    Pack<T, 1> const phase = phases != nullptr ? load_pack<1>(phases, k) : Pack<T, 1>{{1, 0}};
    auto const phased = [&](std::int64_t at) {
      Pack<T, 1> product = {};
      add_complex_product<false>(product.at, phase.at, load_pack<1>(from + at, 0).at);
      return product;
    };
    if (!has_spins) return store_wide(reinterpret_cast<Real*>(to + flat), phased(flat));

    std::int64_t const spin_stride = std::int64_t{colours.value()} * padded.value();
    std::int64_t const first = 4 * item * spin_stride + std::int64_t{colour} * padded.value() + k;
    Pack<T, 1> sums[4] = {};
    LATKIT_UNROLL
    for (int b = 0; b < 4; ++b) {
      Pack<T, 1> const value = phased(first + b * spin_stride);
      LATKIT_UNROLL
      for (int a = 0; a < 4; ++a) add_complex_product<false>(sums[a].at, matrix[a][b], value.at);
    }
    LATKIT_UNROLL
    for (int a = 0; a < 4; ++a) {
      store_wide(reinterpret_cast<Real*>(to + first + a * spin_stride), sums[a]);
    }
  }
};

/// The tiles of some fields, side by side.
template <class T>
struct TileBlock {
  T* data;
  int fields;
  int components;
  int padded;
};

template <ExecutionSpace Exec, class T>
void queue_insertion(Exec const& exec, T* to, TileBlock<T> const& from,
                     Insertion<T> const& insertion, LaunchShape const& launch) {
  using Real = typename T::value_type;
  bool const has_spins = insertion.spins != nullptr;
  int const colours = has_spins ? from.components / 4 : from.components;
  InsertKernel<T> kernel{to,
                         from.data,
                         insertion.phases,
                         {},
                         has_spins,
                         Divisor<std::int64_t>(from.padded),
                         Divisor<std::int64_t>(colours)};
  for (int n = 0; has_spins && n < 16; ++n) {
    std::complex<double> const entry = insertion.spins->entries[n / 4][n % 4];
    kernel.matrix[n / 4][n % 4][0] = static_cast<Real>(entry.real());
    kernel.matrix[n / 4][n % 4][1] = static_cast<Real>(entry.imag());
  }
  for_each_item("latkit::contract::insert", exec, std::int64_t{from.fields} * colours * from.padded,
                kernel, launch);
}

namespace host {

/// One row of a spin matrix, without its zeros.
template <class Real>
struct SpinTerms {
  int count = 0;
  /// From a field's first spin to that of each term, in reals.
  std::int64_t offsets[4] = {};
  Factor<Real> factors[4] = {};

  void add(std::int64_t offset, std::complex<double> const& factor) {
    if (factor == 0.0) return;
    offsets[count] = offset;
    factors[count++].set(factor);
  }
};

/// Sets `colours` rows of `length` reals to the sum of the terms, times the phases.
template <class Real>
[[gnu::flatten]] void insert_rows(Real* to, Real const* from, SpinTerms<Real> const& terms,
                                  Real const* phases, int colours, std::int64_t length) {
  using P = simd::WidestPack<Real>;
  for (std::int64_t row = 0; row < colours * length; row += length) {
    for (std::int64_t k = 0; k < length; k += P::lanes) {
      P sum = P::all(0);
      for (int term = 0; term < terms.count; ++term) {
        P const value = P::load(from + terms.offsets[term] + row + k);
        sum.add_product(P::all(terms.factors[term].straight), value);
        sum.add_product(P::pairs(terms.factors[term].crossed), value.swapped());
      }
      if (phases != nullptr) {
        P const times_i = sum.conjugate().swapped();
        sum = sum * P::template load_twice<0>(phases + k);
        sum.add_product(times_i, P::template load_twice<1>(phases + k));
      }
      sum.store(to + row + k);
    }
  }
}

/// `queue_insertion` on one thread.
template <class T>
void insert(T* to, TileBlock<T> const& from, Insertion<T> const& insertion) {
  using Real = typename T::value_type;
  int const spins = insertion.spins != nullptr ? 4 : 1;
  int const colours = from.components / spins;
  std::int64_t const spin_stride = std::int64_t{colours} * from.padded;
  for (int a = 0; a < spins; ++a) {
    SpinTerms<Real> terms;
    for (int b = 0; b < spins; ++b) {
      terms.add(2 * b * spin_stride, spins > 1 ? insertion.spins->entries[a][b] : 1.0);
    }
    for (std::int64_t field = 0; field < from.fields; ++field) {
      insert_rows(reinterpret_cast<Real*>(to + (field * spins + a) * spin_stride),
                  reinterpret_cast<Real const*>(from.data + field * spins * spin_stride), terms,
                  reinterpret_cast<Real const*>(insertion.phases), colours, 2 * from.padded);
    }
  }
}

}  // namespace host
}  // namespace latkit::detail
