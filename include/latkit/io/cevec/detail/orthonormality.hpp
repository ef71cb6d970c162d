// Checking that each block's stored basis is orthonormal. That catches data in a wrong order, which
// passes its CRC.
#pragma once

#include <latkit/eigen/detail/host_products.hpp>
#include <latkit/io/cevec/detail/reader.hpp>
#include <limits>

namespace latkit::detail::cevec {

/// Real sets are orthonormal to about 1e-4 once stored in 16 bits.
inline constexpr double orthonormality_tolerance = 2e-3;

/// The largest entry of (B^dagger B - 1) in `count` rows from row `first`; infinite for NaN.
template <std::floating_point Real>
double gram_error(host::Rows<Real const> basis, int first, int count) {
  int const columns = first + count;
  std::vector<host::Sum> gram(static_cast<std::size_t>(columns) * count);
  host::Sums const sums{gram.data(), columns};
  for (std::int64_t k = 0; k < basis.stride; k += host::tile_length<Real>) {
    host::add_inner_products<Real>(sums, basis.from(0, k), columns, basis.from(first, k), count,
                                   std::min(host::tile_length<Real>, basis.stride - k));
  }
  for (int r = 0; r < count; ++r) sums[r][first + r] -= 1.0;
  double worst = 0;
  for (host::Sum const& entry : gram) {
    double const size = Kokkos::abs(entry);
    worst = std::isnan(size) ? std::numeric_limits<double>::infinity() : std::max(worst, size);
  }
  return worst;
}

/// Collective. Each file's largest error. It holds one block's basis, or as many as fit the budget.
template <HostExecutionSpace Host>
std::vector<double> basis_errors(OpenSet const& set, Context const& context, bool legacy_order,
                                 Meter& meter) {
  using T = Kokkos::complex<float>;
  constexpr int panel = 12;
  io::CevecShape const& shape = set.shape();
  std::vector<double> errors(set.info().files());
  BlockShare const share(set.comm(), set.info().files() * shape.blocks());
  std::int64_t const dimension = shape.block_sites() * io::cevec_components;
  std::int64_t const block_size = shape.nbasis * dimension;
  std::int64_t const step =
      std::min(share.size(), std::clamp<std::int64_t>(context.budget.total / 2 / (8 * block_size),
                                                      1, context.budget.table_blocks()));
  std::int64_t const panels = divide_up(shape.nbasis, panel);
  set.comm().collectively([&] {
    auto const buffer = allocate<Kokkos::View<T*, typename Host::memory_space>>(
        "latkit::cevec::blocks", step * block_size);
    Items<StridedVectors<T>> items{
        {buffer.data(), dimension, io::cevec_components}, 0, 0, shape.nbasis * shape.block_sites()};
    if (legacy_order && LegacyOrder::applies_to(shape))
      items.legacy = LegacyOrder::of(shape, shape.nbasis);
    SetChecksums unchecked(shape, 0, nullptr, false, context.workers);
    Mover mover = reading_mover(set, context, unchecked, meter);
    meter.expect(share.size() * block_bytes(shape, {0, shape.nbasis}));
    for (std::int64_t first = share.first; first < share.end; first += step) {
      auto const refs = counted_blocks(shape, first, std::min(share.end, first + step));
      HostCoder<Direction::load, StridedVectors<T>> coder(shape, refs, items, false);
      mover.move(refs, {0, shape.nbasis}, &coder);
      std::vector<double> found(refs.size() * panels);
      WorkQueue queue(std::ssize(found), context.workers.count());
      context.workers.run("latkit::cevec::gram", context.workers.count(), [&](int worker) {
        while (auto const task = queue.take(worker)) {
          int const row = panel * static_cast<int>(*task % panels);
          found[*task] = gram_error<float>(
              {reinterpret_cast<float const*>(buffer.data() + *task / panels * block_size),
               2 * dimension},
              row, std::min(panel, shape.nbasis - row));
        }
      });
      for (std::int64_t task = 0; task < std::ssize(found); ++task) {
        double& error = errors[refs[task / panels].file];
        error = std::max(error, found[task]);
      }
    }
  });
  set.comm().all_reduce(std::span(errors), MPI_MAX);
  return errors;
}

/// Collective. Adds its findings to `verdict`.
template <HostExecutionSpace Host>
void check_orthonormality(OpenSet const& set, Context const& context,
                          io::CevecScanOptions const& options, io::CevecVerdict& verdict) {
  Meter meter(options.progress);
  auto const errors = basis_errors<Host>(set, context, options.legacy_order, meter);
  double const worst = *std::max_element(errors.begin(), errors.end());
  verdict.orthonormality_error = worst;
  if (worst <= orthonormality_tolerance) return;
  if (!options.legacy_order && LegacyOrder::applies_to(set.shape())) {
    auto const reordered = basis_errors<Host>(set, context, true, meter);
    verdict.looks_like_legacy_order =
        *std::max_element(reordered.begin(), reordered.end()) <= orthonormality_tolerance;
  }
  for (int file = 0; file < set.info().files(); ++file) {
    if (errors[file] <= orthonormality_tolerance) continue;
    verdict.damage.emplace_back(
        ErrorKind::corrupt, set.data_path(file),
        verdict.looks_like_legacy_order
            ? "has GPT's 2020 order of the 16-bit basis; read it with legacy_order or "
              "--legacy-order"
            : "has a block whose basis is not orthonormal, by " +
                  format_number(errors[file], std::chars_format::scientific, 1));
  }
}

}  // namespace latkit::detail::cevec
