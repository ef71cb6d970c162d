// The innermost loop of linear stencils on CPUs: a few vectors of a few rows at a time.
#pragma once

#include <latkit/core/detail/simd.hpp>
#include <latkit/stencil/detail/row_nest.hpp>

namespace latkit::detail {

/// The bytes from a tile to what the next one needs from memory. The processor's own prefetcher
/// loses those few streams among the many that come from cache.
struct TileLeads {
  static constexpr int most = 3;
  std::int64_t out;
  std::int64_t weights;
  std::int64_t in[most];
  int inputs;
};

/// What is left to compute of some rows.
struct RowRest {
  Steps start;
  std::int64_t length;
};

/// Computes blocks of `Rows` x `Packs` vectors, whose sums stay in registers.
/// @tparam Uniform The coefficients do not change along a row.
/// @tparam Count If not 0, the number of terms, whose coefficients lie site by site. Every
///   coefficient's address is then a constant.
template <class Terms, int Rows, int Packs, bool Uniform = false, int Count = 0>
class RowSweep {
 public:
  /// Computes as many blocks as fit, and moves `rest` on past them.
  [[gnu::flatten, gnu::noinline]] static void run(Terms const& terms, RowNest const& nest,
                                                  TileLeads const& leads, RowRest& rest) {
    RowSweep sweep(terms, nest, rest.start);
    // GENE's order, a row for each term in turn, is one stream that looks like many.
    bool const fetch_weights =
        !Uniform && Count == 0 && sweep.next_term_ == rest.length * sweep.next_site_;
    std::int64_t const weight_bytes = terms.count() * block_sites * weight_parts * sizeof(Real);
    std::int64_t weight_lead = leads.weights;
    std::int64_t const blocks = rest.length / block_sites;
    for (std::int64_t block = 0; block < blocks; ++block) {
      if (fetch_weights) {
        simd::prefetch_ahead(sweep.weights_, weight_bytes, weight_lead);
        weight_lead += weight_bytes - block_sites * sweep.next_site_ * sizeof(Real);
      }
      sweep.compute_block(leads);
    }
    rest.start = rest.start + nest.along() * (blocks * block_sites);
    rest.length -= blocks * block_sites;
  }

 private:
  using Real = typename Terms::Real;
  using Pack = simd::RealPack<Real>;
  static constexpr int parts = Terms::value_parts;
  static constexpr int weight_parts = Terms::weight_parts;
  static constexpr int pack_sites = Pack::lanes / parts;
  static constexpr int block_sites = Packs * pack_sites;

  RowSweep(Terms const& terms, RowNest const& nest, Steps const& start)
      : terms_(terms),
        weights_(terms.weights() + start.weight * weight_parts),
        next_term_(Count > 0 ? weight_parts : terms.weight_stride()),
        next_site_(Uniform ? 0 : weight_parts * (Count > 0 ? Count : nest.along().weight)) {
    LATKIT_UNROLL_ON_HOST
    for (int row = 0; row < Rows; ++row) {
      out_[row] = terms.out + (start.out + row * nest.across().out) * parts;
      in_[row] = terms.in + (start.in + row * nest.across().in) * parts;
    }
  }

  void compute_block(TileLeads const& leads) {
    Pack sums[Rows * Packs] = {};
    if (terms_.accumulate) {
      LATKIT_UNROLL_ON_HOST
      for (int i = 0; i < Rows * Packs; ++i) sums[i] = Pack::load(output(i));
    }
    // The prefetches are spread among the terms, so that they do not queue up.
    prefetch(out_, leads.out);
    prefetch(in_, leads.in[0]);
    add_known_terms<0, Count / 3>(sums);
    if (leads.inputs > 1) prefetch(in_, leads.in[1]);
    add_known_terms<Count / 3, 2 * Count / 3>(sums);
    for (int term = 0; Count == 0 && term < terms_.count(); ++term) add_term(sums, term);
    if (leads.inputs > 2) prefetch(in_, leads.in[2]);
    add_known_terms<2 * Count / 3, Count>(sums);

    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < Rows * Packs; ++i) sums[i].store(output(i));
    LATKIT_UNROLL_ON_HOST
    for (int row = 0; row < Rows; ++row) {
      out_[row] += Packs * Pack::lanes;
      in_[row] += Packs * Pack::lanes;
      // Otherwise the compiler derives a pointer for each term, and they do not fit the registers.
      asm("" : "+r"(in_[row]));
    }
    weights_ += block_sites * next_site_;
  }

  Real* output(int sum) const { return out_[sum % Rows] + sum / Rows * Pack::lanes; }

  /// Out of line, GCC would find that it has no effect, and drop the calls.
  [[gnu::always_inline]] static void prefetch(Real const* const* rows, std::int64_t lead) {
    LATKIT_UNROLL_ON_HOST
    for (int row = 0; row < Rows; ++row)
      simd::prefetch_ahead(rows[row], Packs * sizeof(Pack), lead);
  }

  template <int First, int End>
  void add_known_terms([[maybe_unused]] Pack* sums) const {
    LATKIT_UNROLL_ON_HOST
    for (int term = First; term < End; ++term) add_term(sums, term);
  }

  void add_term(Pack* sums, int term) const {
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < Rows * Packs; ++i) {
      int const pack = i / Rows;
      Real const* const weight = weights_ + term * next_term_ + pack * pack_sites * next_site_;
      Pack const value = Pack::load(in_[i % Rows] + terms_.distances[term] + pack * Pack::lanes);
      sums[i].add_product(spread(weight), value);
      if constexpr (weight_parts == 2) {
        sums[i].add_product(spread(weight + 1) * Pack::all(-1).conjugate(), value.swapped());
      }
    }
  }

  /// One real of each site's coefficient, in all the lanes of that site.
  Pack spread(Real const* weight) const {
    if constexpr (Uniform || pack_sites == 1) {
      return Pack::all(*weight);
    } else if constexpr (pack_sites == 2) {
      return Pack::all(*weight).template blend<parts>(Pack::all(weight[next_site_]));
    } else {
      return Pack::each([&](int lane) { return weight[lane / parts * next_site_]; });
    }
  }

  Terms const& terms_;
  Real* out_[Rows];
  Real const* in_[Rows];
  Real const* weights_;
  /// Between coefficients, in reals.
  std::int64_t next_term_;
  std::int64_t next_site_;
};

}  // namespace latkit::detail
