// The vector kernel of linear stencils on CPUs.
#pragma once

#include <bit>
#include <latkit/core/detail/simd_fused.hpp>
#include <latkit/stencil/detail/linear_terms.hpp>
#include <latkit/stencil/detail/row_nest.hpp>

namespace latkit::detail {

template <class Terms>
struct LinearRowKernel {
  Terms terms;
  RowNest nest;
  int shares;

  void operator()(std::int64_t share) const {
    std::int64_t const first = share_start(nest.tiles(), share, shares);
    std::int64_t const end = share_start(nest.tiles(), share + 1, shares);
    RowNest::Cursor cursor(nest, first);
    for (std::int64_t index = first; index < end; ++index) {
      Steps const start = cursor.start();
      std::int64_t const length = cursor.length();
      std::int64_t const rows = cursor.rows();
      cursor.advance();
      compute(start, length, rows, ahead_of(start, cursor));
    }
  }

 private:
  using Real = typename Terms::Real;
  using Pack = simd::FusedPack<Real>;
  static constexpr int parts = Terms::value_parts;
  static constexpr int weight_parts = Terms::weight_parts;
  static constexpr int per_pack = Pack::lanes / parts;

  /// How the coefficients lie along a row.
  enum class Weights {
    uniform,
    strided,
    packed  ///< site by site, and their number is known, so every address is a constant
  };

  /// The bytes from a tile to what the next one needs from memory. The processor's own prefetcher
  /// loses those few streams among the many that come from cache.
  struct Ahead {
    static constexpr int most = 3;
    std::int64_t out;
    std::int64_t weights;
    std::int64_t in[most];
    int inputs;
  };

  Ahead ahead_of(Steps const& start, RowNest::Cursor& next) const {
    constexpr std::int64_t bytes = sizeof(Real);
    Steps const step = next.start() + start * -1;
    Ahead ahead{step.out * parts * bytes, step.weight * weight_parts * bytes, {}, 0};
    for (auto fresh = next.fresh_terms(); fresh != 0 && ahead.inputs < Ahead::most;
         fresh &= fresh - 1) {
      ahead.in[ahead.inputs++] =
          (step.in * parts + terms.distances[std::countr_zero(fresh)]) * bytes;
    }
    return ahead;
  }

  void compute(Steps const& start, std::int64_t width, std::int64_t height,
               Ahead const& ahead) const {
    constexpr int sharing = RowNest::sharing_rows;
    for (std::int64_t row = 0; row < height;) {
      Steps at = start + nest.across() * row;
      std::int64_t length = width;
      int rows = 1;
      if (nest.along().weight == 0) {
        sweep<Weights::uniform, 1, 4>(at, length, ahead);
      } else if (!nest.rows_share_weights() || height - row < sharing) {
        sweep<Weights::strided, 1, 4>(at, length, ahead);
      } else {
        rows = sharing;
        if constexpr (Terms::known_count > 0) {
          if (nest.along().weight == Terms::known_count && terms.weight_stride() == weight_parts) {
            sweep<Weights::packed, sharing, 2>(at, length, ahead);
          }
        }
        if (length >= 2 * per_pack) sweep<Weights::strided, sharing, 2>(at, length, ahead);
      }
      for (int i = 0; i < rows && length > 0; ++i) finish(at + nest.across() * i, length, ahead);
      row += rows;
    }
  }

  void finish(Steps at, std::int64_t length, Ahead const& ahead) const {
    sweep<Weights::strided, 1, 1>(at, length, ahead);
    for (; length > 0; --length, at = at + nest.along()) {
      terms.update(terms.out + at.out * parts, terms.weights() + at.weight * weight_parts,
                   [&](int term) { return terms.in + at.in * parts + terms.distances[term]; });
    }
  }

  /// Computes as many blocks of `Rows` x `Packs` vectors as fit, and moves on past them.
  template <Weights Kind, int Rows, int Packs>
  [[gnu::flatten, gnu::noinline]] void sweep(Steps& at, std::int64_t& length,
                                             Ahead const& ahead) const {
    constexpr int width = Packs * Pack::lanes;
    constexpr bool packed = Kind == Weights::packed;
    std::int64_t const blocks = length / (Packs * per_pack);
    std::int64_t const next_term = packed ? weight_parts : terms.weight_stride();
    std::int64_t const next_site = weight_parts * (Kind == Weights::uniform ? 0
                                                   : packed                 ? Terms::known_count
                                                                            : nest.along().weight);
    Real* out[Rows];
    Real const* in[Rows];
    unrolled<Rows>([&](int row) {
      out[row] = terms.out + (at.out + row * nest.across().out) * parts;
      in[row] = terms.in + (at.in + row * nest.across().in) * parts;
    });
    Real const* weights = terms.weights() + at.weight * weight_parts;
    // GENE's order, a row for each term in turn, is one stream that looks like many.
    bool const fetch_weights = next_term == length * next_site;
    std::size_t const weight_bytes = terms.count() * Packs * per_pack * weight_parts * sizeof(Real);
    std::uintptr_t weight_lead = ahead.weights;
    auto const fetch = [&](auto const& rows, std::int64_t distance) {
      unrolled<Rows>(
          [&](int row) { simd::prefetch_ahead(rows[row], width * sizeof(Real), distance); });
    };
    for (std::int64_t block = 0; block < blocks; ++block) {
      Pack sum[Rows][Packs];
      auto const each_sum = [&](auto const& body) {
        unrolled<Rows * Packs>([&](int i) {
          body(sum[i / Packs][i % Packs], out[i / Packs] + i % Packs * Pack::lanes);
        });
      };
      each_sum([](Pack& total, Real*) { total = Pack::each([](int) { return Real{0}; }); });
      if (terms.accumulate) each_sum([](Pack& total, Real* old) { total = Pack::load(old); });
      fetch(out, ahead.out);
      fetch(in, ahead.in[0]);
      if (Kind == Weights::strided && fetch_weights) {
        simd::prefetch_ahead(weights, weight_bytes, weight_lead);
        weight_lead += weight_bytes - Packs * per_pack * next_site * sizeof(Real);
      }
      Real const* weight = weights;
      auto const add_term = [&](int term) {
        unrolled<Packs>([&](int pack) {
          Real const* const first = weight + pack * per_pack * next_site;
          unrolled<Rows>([&](int row) {
            multiply_into<Kind>(sum[row][pack], first, next_site,
                                Pack::load(in[row] + terms.distances[term] + pack * Pack::lanes));
          });
        });
        weight += next_term;
      };
      if constexpr (packed) {
        unrolled<Terms::known_count>([&](int term) {
          add_term(term);
          if (term == Terms::known_count / 3 && ahead.inputs > 1) fetch(in, ahead.in[1]);
          if (term == 2 * Terms::known_count / 3 && ahead.inputs > 2) fetch(in, ahead.in[2]);
        });
      } else {
        if (ahead.inputs > 1) fetch(in, ahead.in[1]);
        for (int term = 0; term < terms.count(); ++term) add_term(term);
        if (ahead.inputs > 2) fetch(in, ahead.in[2]);
      }
      each_sum([](Pack& total, Real* result) { total.store(result); });
      unrolled<Rows>([&](int row) {
        out[row] += width;
        in[row] += width;
        simd::keep_in_register(in[row]);
      });
      weights += Packs * per_pack * next_site;
    }
    at = at + nest.along() * (blocks * Packs * per_pack);
    length -= blocks * Packs * per_pack;
  }

  template <Weights Kind>
  static void multiply_into(Pack& total, Real const* weight, std::int64_t stride, Pack value) {
    auto const part = [&](int which) {
      return Kind == Weights::uniform ? Pack::each([&](int) { return weight[which]; })
                                      : simd::gather<parts>(weight + which, stride);
    };
    total.add_product(part(0), value);
    if constexpr (weight_parts == 2) {
      auto const signs = Pack::each([](int lane) { return static_cast<Real>(lane % 2 * 2 - 1); });
      total.add_product(part(1) * signs, value.swapped());
    }
  }

  /// Keeps the sums in registers at any level of optimisation.
  template <int Count, class Body>
  static void unrolled(Body const& body) {
    if constexpr (Count > 0) {
      unrolled<Count - 1>(body);
      body(Count - 1);
    }
  }
};

}  // namespace latkit::detail
