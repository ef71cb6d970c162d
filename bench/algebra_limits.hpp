// The limits of block algebra: reading memory, fused multiply-adds, and a BLAS.
#pragma once

#include <latkit/core/detail/simd.hpp>
#include <latkit/core/detail/wide.hpp>
#include <latkit/eigen/block_basis.hpp>

#include "vendor_blas.hpp"

namespace latkit::bench {

struct Limit {
  std::string words;
  std::vector<Step> forms;
};

using FloatPack = detail::simd::WidestPack<float>;

/// Keeps the optimiser from dropping the work behind `value`.
inline void keep(FloatPack const& value) { asm volatile("" : : "m"(value)); }

/// Sums `bytes` as several streams at once.
template <int Streams, bool Prefetch>
void sum_streams(Bytes bytes) {
  auto const* const data = reinterpret_cast<float const*>(bytes.data());
  std::size_t const length = bytes.size() / 64 / Streams * 16;
  FloatPack sums[Streams] = {};
  for (std::size_t k = 0; k < length; k += 16) {
    detail::simd::unrolled<Streams>([&](int s) {
      if (Prefetch) detail::simd::prefetch_ahead(data + s * length + k, 64);
      FloatPack line = FloatPack::load(data + s * length + k);
      for (int at = FloatPack::lanes; at < 16; at += FloatPack::lanes)
        line = line + FloatPack::load(data + s * length + k + at);
      sums[s] = sums[s] + line;
    });
  }
  for (FloatPack const& sum : sums) keep(sum);
}

/// A thread has `Loads` loads of 16 bytes in flight, and stores nothing: no data has the pattern.
template <int Loads>
struct ReadKernel {
  using Bounds = detail::LightBounds;
  static constexpr std::uint32_t absent_pattern = 0xFFFFFFFF;

  std::uint32_t* data;
  std::int64_t threads;

  KOKKOS_FUNCTION void operator()(std::int64_t thread) const {
    std::uint32_t common = absent_pattern;
    for (int i = 0; i < Loads; ++i) {
      for (std::uint32_t const word : detail::load_wide<4>(data + 4 * (i * threads + thread)).at)
        common &= word;
    }
    if (common == absent_pattern) data[4 * thread] = common;
  }
};

template <int Loads>
Step device_reads(std::vector<Bytes> const& ranges) {
  return [=] {
    for (Bytes const range : ranges) {
      std::int64_t const threads = std::ssize(range) / 16 / Loads;
      detail::for_each_item(
          "bench::read", Exec(), threads,
          ReadKernel<Loads>{reinterpret_cast<std::uint32_t*>(range.data()), threads});
    }
  };
}

/// Reads each of `ranges`, which are in the memory of `Exec`.
inline std::vector<Step> read_limits(std::vector<Bytes> const& ranges) {
  if (!on_host) return {device_reads<2>(ranges), device_reads<4>(ranges), device_reads<8>(ranges)};
  std::vector<Step> forms;
  for (auto const sum :
       {sum_streams<1, true>, sum_streams<3, true>, sum_streams<3, false>, sum_streams<7, false>}) {
    forms.emplace_back([=] {
      on_threads([&](int thread, int threads) {
        for (Bytes const range : ranges) sum(share_of(range, thread, threads));
      });
    });
  }
  return forms;
}

/// This many flops on the host's threads, in independent multiply-adds on registers.
inline Step fma_limit(double flops) {
  return [=] {
    on_threads([&](int thread, int threads) {
      constexpr int chains = 12;
      FloatPack const factor = FloatPack::all(1e-3F * static_cast<float>(1 + thread));
      FloatPack sums[chains];
      detail::simd::unrolled<chains>(
          [&](int i) { sums[i] = FloatPack::all(static_cast<float>(i)); });
      for (auto n = static_cast<std::int64_t>(flops / threads / (2 * chains * FloatPack::lanes));
           n > 0; --n) {
        detail::simd::unrolled<chains>([&](int i) { sums[i].add_product(factor, factor); });
      }
      FloatPack total = sums[0];
      detail::simd::unrolled<chains>([&](int i) { total = total + sums[i]; });
      keep(total);
    });
  };
}

using Numbers = Kokkos::View<BlasComplex*>;

inline Numbers blas_ones(std::int64_t count) {
  auto numbers = detail::allocate<Numbers>("bench::blas", count);
  Kokkos::deep_copy(numbers, 1);
  return numbers;
}

/// Without the library, each product counts as a read of its large matrix, or on a CPU as its
/// flops.
inline Limit blas_limit(Blas const& blas, std::vector<Gemm> const& products,
                        std::string const& what) {
  if (blas.multiply) {
    return {what + " by " + blas.name, {[=] { std::ranges::for_each(products, blas.multiply); }}};
  }
  double flops = 0;
  std::vector<Bytes> matrices;
  for (Gemm const& g : products) {
    std::size_t const elements = std::size_t{1} * g.batch * g.m * g.k;
    flops += 8.0 * static_cast<double>(elements) * g.n;
    matrices.push_back(std::as_writable_bytes(std::span(const_cast<BlasComplex*>(g.a), elements)));
  }
  std::string const reason = ", since " + blas.name + " is not at hand";
  if (on_host) return {"its flops at the FMA rate" + reason, {fma_limit(flops)}};
  return {"a read of the matrix for each product" + reason, read_limits(matrices)};
}

/// Products by a BLAS, on vectors that are already arranged by block.
class BlasProducts {
 public:
  /// For `count` fields.
  BlasProducts(BlockBasis<BlasComplex, 5> const& basis, int count)
      : basis_(basis.view().data()),
        blocks_(static_cast<int>(basis.grid().local_blocks())),
        dimension_(static_cast<int>(basis.block_dimension())),
        size_(basis.size()),
        count_(count),
        fine_(blas_ones(std::int64_t{blocks_} * dimension_ * count)),
        coarse_(blas_ones(std::int64_t{blocks_} * size_ * count)) {}

  Gemm project() const {
    return {coarse_.data(), basis_, fine_.data(), true, size_, count_, dimension_, blocks_};
  }
  Gemm promote() const {
    return {fine_.data(), basis_, coarse_.data(), false, dimension_, count_, size_, blocks_};
  }

  /// Projection, the two products with the coarse vectors, and promotion.
  std::vector<Gemm> deflate(CoarseVectors<BlasComplex, 5> const& modes) {
    amplitudes_ = blas_ones(std::int64_t{modes.size()} * count_);
    int const length = blocks_ * size_;
    BlasComplex const* const matrix = modes.view().data();
    return {project(),
            {amplitudes_.data(), matrix, coarse_.data(), true, modes.size(), count_, length, 1},
            {coarse_.data(), matrix, amplitudes_.data(), false, length, count_, modes.size(), 1},
            promote()};
  }

  /// With as many fields as basis vectors: a Gram matrix and a product with the inverse of its
  /// factor, twice. The small factorisations are left out.
  std::vector<Gemm> cholesky_qr() const {
    Gemm gram = project();
    gram.b = basis_;
    return {gram, promote(), gram, promote()};
  }

  /// This object must outlive the result.
  Limit limit(std::vector<Gemm> const& products, std::string const& what) const {
    return blas_limit(blas_, products, what);
  }

 private:
  Blas blas_ = load_blas();
  BlasComplex const* basis_;
  int blocks_;
  int dimension_;
  int size_;
  int count_;
  Numbers fine_;
  Numbers coarse_;
  Numbers amplitudes_;
};

}  // namespace latkit::bench
