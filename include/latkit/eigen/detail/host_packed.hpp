// The products of host_products.hpp with basis vectors that are still in the 16-bit code.
//
// With one vector, each site is decoded in registers. With several, a tile is decoded into cache
// once and serves them all. The results equal those from the decoded basis to rounding.
#pragma once

#include <array>
#include <latkit/codec/detail/fp16_group.hpp>
#include <latkit/eigen/detail/host_products.hpp>
#include <latkit/eigen/detail/row_readers.hpp>

namespace latkit::detail::host {

inline constexpr int site_floats = 24;
using Words = Rows<std::uint16_t const>;

/// The distance between decoded values, by exponent word. A value is (word - 32767.5) steps.
inline float const* step_table() {
  static std::array<float, 65536> const steps = [] {
    std::array<float, 65536> table{};
    for (int word = 0; word < 65536; ++word) {
      table[word] = Kokkos::bit_cast<float>(fp16::scale_bits(word - fp16::exponent_bias)) / 32768;
    }
    return table;
  }();
  return steps.data();
}

inline constexpr float centre_word = -32767.5F;
inline constexpr int packed_rows = 4;
inline constexpr std::uintptr_t packed_lead = 1024;
/// Inner products keep up with memory only in more streams, each fetched a shorter way ahead.
inline constexpr int packed_streams = 8;
inline constexpr std::uintptr_t packed_stream_lead = 512;
inline constexpr std::int64_t packed_tile_sites = tile_length<float> / site_floats;

template <int Basis>
[[gnu::flatten, gnu::noinline]] void packed_inner_products(Sum* sums, Words b, float const* x,
                                                           std::int64_t sites) {
  using P = simd::RealPack<float>;
  constexpr int parts = site_floats / P::lanes;
  float const* const steps = step_table();
  P const centre = P::all(centre_word);
  for (std::int64_t first = 0; first < sites; first += packed_tile_sites) {
    P by_real[Basis] = {};
    P by_imaginary[Basis] = {};
    for (std::int64_t site = first; site < std::min(sites, first + packed_tile_sites); ++site) {
      // Each group's words are multiplied as they are. What their centre adds is the same for all
      // rows.
      P real[parts];
      P imaginary[parts];
      P real_offset = P::all(0);
      P imaginary_offset = P::all(0);
      unrolled<parts>([&](int part) {
        real[part] = P::load_twice<0>(x + site * site_floats + part * P::lanes);
        imaginary[part] = P::load_twice<1>(x + site * site_floats + part * P::lanes);
        real_offset.add_product(real[part], centre);
        imaginary_offset.add_product(imaginary[part], centre);
      });
      unrolled<Basis>([&](int i) __attribute__((always_inline)) {
        std::uint16_t const* const group = b[i] + site * site_words;
        simd::prefetch_ahead(group, 1, packed_stream_lead);
        P real_steps = real_offset;
        P imaginary_steps = imaginary_offset;
        unrolled<parts>([&](int part) {
          P const word = fp16::load_words<P>(group + 1 + part * P::lanes);
          real_steps.add_product(word, real[part]);
          imaginary_steps.add_product(word, imaginary[part]);
        });
        P const step = P::all(steps[group[0]]);
        by_real[i].add_product(step, real_steps);
        by_imaginary[i].add_product(step, imaginary_steps);
      });
    }
    unrolled<Basis>([&](int i) { sums[i] += fold_parts(by_real[i], by_imaginary[i]); });
  }
}

template <int Basis>
[[gnu::flatten, gnu::noinline]] void add_packed_combination(float* y, Words b,
                                                            Factor<float> const* factors,
                                                            std::int64_t sites) {
  using P = simd::RealPack<float>;
  constexpr int parts = site_floats / P::lanes;
  float const* const steps = step_table();
  // The words are multiplied as they are, and what their centre adds is summed once for each site.
  float centres[Basis][2];
  for (int i = 0; i < Basis; ++i) {
    for (int part = 0; part < 2; ++part)
      centres[i][part] = centre_word * (factors[i].straight + factors[i].crossed[part]);
  }
  for (std::int64_t site = 0; site < sites; ++site, y += site_floats) {
    P straight[parts] = {};
    P crossed[parts] = {};
    P offset = P::all(0);
    unrolled<Basis>([&](int i) __attribute__((always_inline)) {
      std::uint16_t const* const group = b[i] + site * site_words;
      simd::prefetch_ahead(group, 1, packed_lead);
      P const step = P::all(steps[group[0]]);
      P const real = step * P::all(factors[i].straight);
      P const imaginary = step * P::all(factors[i].crossed[1]);
      offset.add_product(step, P::pairs(centres[i]));
      unrolled<parts>([&](int part) {
        P const word = fp16::load_words<P>(group + 1 + part * P::lanes);
        straight[part].add_product(real, word);
        crossed[part].add_product(imaginary, word);
      });
    });
    unrolled<parts>([&](int part) {
      P const sum = straight[part] + offset + crossed[part].conjugate().swapped();
      (sum + P::load(y + part * P::lanes)).store(y + part * P::lanes);
    });
  }
}

/// Calls `visit(decoded rows, first row, rows, first site, sites)` for tiles that cover `b`.
template <class Visit>
void for_each_decoded_tile(Words b, int basis, std::int64_t sites, Visit const& visit) {
  constexpr int tall = 6;
  alignas(64) float decoded[tall * tile_length<float>];
  Rows<float> const tile{decoded, tile_length<float>};
  for (std::int64_t site = 0; site < sites; site += packed_tile_sites) {
    std::int64_t const count = std::min(packed_tile_sites, sites - site);
    for (int i = 0; i < basis; i += tall) {
      int const rows = std::min(tall, basis - i);
      for (int row = 0; row < rows; ++row) {
        fp16::decode_groups(tile[row],
                            reinterpret_cast<std::byte const*>(b[i + row] + site * site_words),
                            count, site_floats, false);
      }
      visit(tile.read_only(), i, rows, site, count);
    }
  }
}

inline void add_inner_products(Sums sums, Words b, int basis, Rows<float const> x, int vectors,
                               std::int64_t sites) {
  if (vectors > 1) {
    return for_each_decoded_tile(
        b, basis, sites,
        [&](Rows<float const> tile, int i, int rows, std::int64_t site, std::int64_t count) {
          add_inner_products<float>(sums.from(0, i), tile, rows, x.from(0, site * site_floats),
                                    vectors, count * site_floats);
        });
  }
  for_even_groups<packed_streams>(basis, [&](int i, auto rows) {
    packed_inner_products<decltype(rows)::value>(sums[0] + i, b.from(i), x[0], sites);
  });
}

template <class Coefficient>
void add_combination(Rows<float> y, int vectors, Words b, int basis, std::int64_t sites,
                     Coefficient const& coefficient) {
  if (vectors > 1) {
    return for_each_decoded_tile(
        b, basis, sites,
        [&](Rows<float const> tile, int i, int rows, std::int64_t site, std::int64_t count) {
          combine<float>(
              y.from(0, site * site_floats), vectors, tile, rows, count * site_floats,
              [&](int row, int r) { return coefficient(i + row, r); }, true);
        });
  }
  for (int i = 0; i < basis; i += packed_rows) {
    Factor<float> factors[packed_rows];
    for (int row = 0; row < std::min(packed_rows, basis - i); ++row)
      factors[row].set(coefficient(i + row, 0));
    with_count<packed_rows>(basis - i, [&](auto rows) {
      add_packed_combination<decltype(rows)::value>(y[0], b.from(i), factors, sites);
    });
  }
}

}  // namespace latkit::detail::host
