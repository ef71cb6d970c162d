// The vector kernel of linear stencils on CPUs: it walks over tiles, and picks a sweep for their
// rows.
#pragma once

#include <bit>
#include <latkit/stencil/detail/row_sweep.hpp>

namespace latkit::detail {

template <class Terms>
using SweepFunction = void (*)(Terms const&, RowNest const&, TileLeads const&, RowRest&);

/// The only sweep that gains from knowing the number of terms. The kernel gets it as a pointer, so
/// that all else is compiled once for stencils of any length.
template <class Terms, int Count>
inline constexpr SweepFunction<Terms> counted_sweep =
    RowSweep<Terms, RowNest::sharing_rows, 2, false, Count>::run;

template <class Terms>
struct LinearRowKernel {
  Terms terms;
  RowNest nest;
  /// For rows that share their coefficients.
  SweepFunction<Terms> sharing_sweep;
  int shares;

  [[gnu::noinline]] void operator()(std::int64_t share) const {
    std::int64_t const first = share_start(nest.tiles(), share, shares);
    std::int64_t const end = share_start(nest.tiles(), share + 1, shares);
    RowNest::Cursor cursor(nest, first);
    for (std::int64_t index = first; index < end; ++index) {
      RowRest const row{cursor.start(), cursor.length()};
      std::int64_t const rows = cursor.rows();
      cursor.advance();
      compute_tile(row, rows, leads_to(cursor, row.start));
    }
  }

 private:
  static constexpr int parts = Terms::value_parts;

  TileLeads leads_to(RowNest::Cursor& next, Steps const& start) const {
    constexpr std::int64_t bytes = sizeof(typename Terms::Real);
    Steps const step = next.start() + start * -1;
    TileLeads leads{step.out * parts * bytes, step.weight * Terms::weight_parts * bytes, {}, 0};
    for (auto fresh = next.fresh_terms(); fresh != 0 && leads.inputs < TileLeads::most;
         fresh &= fresh - 1) {
      leads.in[leads.inputs++] =
          (step.in * parts + terms.distances[std::countr_zero(fresh)]) * bytes;
    }
    return leads;
  }

  void compute_tile(RowRest const& first, std::int64_t height, TileLeads const& leads) const {
    for (std::int64_t row = 0; row < height;) {
      RowRest rest{first.start + nest.across() * row, first.length};
      int rows = 1;
      if (nest.along().weight == 0) {
        RowSweep<Terms, 1, 4, true>::run(terms, nest, leads, rest);
      } else if (!nest.rows_share_weights() || height - row < RowNest::sharing_rows) {
        RowSweep<Terms, 1, 4>::run(terms, nest, leads, rest);
      } else {
        rows = RowNest::sharing_rows;
        sharing_sweep(terms, nest, leads, rest);
      }
      for (int i = 0; i < rows && rest.length > 0; ++i) {
        finish_row({rest.start + nest.across() * i, rest.length}, leads);
      }
      row += rows;
    }
  }

  /// Single vectors, and then single elements.
  [[gnu::noinline]] void finish_row(RowRest rest, TileLeads const& leads) const {
    RowSweep<Terms, 1, 1>::run(terms, nest, leads, rest);
    for (Steps at = rest.start; rest.length > 0; --rest.length, at = at + nest.along()) {
      terms.update(terms.out + at.out * parts, terms.weights() + at.weight * Terms::weight_parts,
                   [&](int term) { return terms.in + at.in * parts + terms.distances[term]; });
    }
  }
};

}  // namespace latkit::detail
