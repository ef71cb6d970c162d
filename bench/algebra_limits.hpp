// The limits of block algebra: reading memory, fused multiply-adds, and OpenBLAS.
#pragma once

#include <dlfcn.h>

#include <latkit/eigen/block_basis.hpp>
#include <latkit/eigen/host_products.hpp>

#include "limits.hpp"

namespace latkit::bench {

struct Limit {
  std::string words;
  std::vector<Step> forms;
};

using FloatPack = detail::simd::FloatPack;

/// Keeps the optimiser from dropping the work behind `value`.
inline void keep(FloatPack const& value) { asm volatile("" : : "m"(value)); }

/// Sums `bytes` as several streams at once.
template <int Streams, bool Prefetch>
void sum_streams(Bytes bytes) {
  auto const* const data = reinterpret_cast<float const*>(bytes.data());
  std::size_t const length = bytes.size() / 64 / Streams * 16;
  FloatPack sums[Streams] = {};
  for (std::size_t k = 0; k < length; k += 16) {
    detail::host::unrolled<Streams>([&](int s) {
      if (Prefetch) detail::simd::prefetch_ahead(data + s * length + k, 64);
      FloatPack line = FloatPack::load(data + s * length + k);
      for (int at = FloatPack::lanes; at < 16; at += FloatPack::lanes)
        line = line + FloatPack::load(data + s * length + k + at);
      sums[s] = sums[s] + line;
    });
  }
  for (FloatPack const& sum : sums) keep(sum);
}

inline void sum_on_device(Bytes bytes) {
  auto const* const data = reinterpret_cast<float const*>(bytes.data());
  float total = 0;
  Kokkos::parallel_reduce(
      "bench::read", detail::Range<Exec>(0, bytes.size() / 4),
      KOKKOS_LAMBDA(std::int64_t i, float& sum) { sum += data[i]; }, total);
}

/// Reads each of `ranges`, which are in the memory of `Exec`.
inline std::vector<Step> read_limits(std::vector<Bytes> const& ranges) {
  if (!on_host) return {[=] { std::ranges::for_each(ranges, sum_on_device); }};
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
      detail::host::unrolled<chains>(
          [&](int i) { sums[i] = FloatPack::all(static_cast<float>(i)); });
      for (auto n = static_cast<std::int64_t>(flops / threads / (2 * chains * FloatPack::lanes));
           n > 0; --n) {
        detail::host::unrolled<chains>([&](int i) { sums[i].add_product(factor, factor); });
      }
      FloatPack total = sums[0];
      detail::host::unrolled<chains>([&](int i) { total = total + sums[i]; });
      keep(total);
    });
  };
}

/// OpenBLAS, loaded at run time so that its kernel can be chosen first: an old release takes a new
/// processor for a primitive one.
class OpenBlas {
 public:
  using Complex = Kokkos::complex<float>;

  OpenBlas() {
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    unsetenv("OPENBLAS_L2_SIZE");
#ifdef LATKIT_SIMD_AVX2
    setenv("OPENBLAS_CORETYPE",
           FloatPack::lanes == 16    ? "SkylakeX"
           : __builtin_cpu_is("amd") ? "Zen"
                                     : "Haswell",
           1);
#endif
    void* const library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (library == nullptr) return;
    cgemm_ = reinterpret_cast<Cgemm>(dlsym(library, "cblas_cgemm"));
    kernel_ = reinterpret_cast<char const* (*)()>(dlsym(library, "openblas_get_corename"))();
  }

  bool available() const { return cgemm_ != nullptr; }
  std::string const& kernel() const { return kernel_; }

  /// c = a b, or a^dagger b, for column-major matrices without gaps; c is m by n.
  void multiply(Complex* c, bool dagger, Complex const* a, Complex const* b, int m, int n,
                int k) const {
    constexpr int column_major = 102;
    constexpr int as_is = 111;
    constexpr int conjugated = 113;
    Complex const one = 1;
    Complex const zero = 0;
    cgemm_(column_major, dagger ? conjugated : as_is, as_is, m, n, k, &one, a, dagger ? k : m, b, k,
           &zero, c, m);
  }

 private:
  using Cgemm = void (*)(int, int, int, int, int, int, void const*, void const*, int, void const*,
                         int, void const*, void*, int);
  Cgemm cgemm_ = nullptr;
  std::string kernel_;
};

/// The same products by OpenBLAS, a block to a thread, on vectors that are already arranged by
/// block.
inline Limit product_limit(BlockBasis<Kokkos::complex<float>, 5> const& basis, int count,
                           bool projecting) {
  OpenBlas const blas;
  std::int64_t const blocks = basis.grid().local_blocks();
  auto const dimension = static_cast<int>(basis.block_dimension());
  int const size = basis.size();
  if (!blas.available() || !on_host) {
    return {"its flops at the FMA rate, since OpenBLAS is not at hand",
            {fma_limit(8.0 * static_cast<double>(blocks) * dimension * size * count)}};
  }
  using Vectors = Kokkos::View<OpenBlas::Complex**, Kokkos::LayoutRight, Kokkos::HostSpace>;
  auto const fine = detail::allocate<Vectors>("fine", blocks, count * dimension);
  auto const coarse = detail::allocate<Vectors>("coarse", blocks, count * size);
  Kokkos::deep_copy(fine, 1);
  Kokkos::deep_copy(coarse, 1);
  Step const multiply = [=] {
    std::atomic<std::int64_t> next = 0;
    on_threads([&](int, int) {
      for (std::int64_t block = next++; block < blocks; block = next++) {
        auto const* const matrix = basis.view().data() + block * size * dimension;
        projecting ? blas.multiply(&coarse(block, 0), true, matrix, &fine(block, 0), size, count,
                                   dimension)
                   : blas.multiply(&fine(block, 0), false, matrix, &coarse(block, 0), dimension,
                                   count, size);
      }
    });
  };
  return {"OpenBLAS cgemm on the same blocks, " + blas.kernel() + " kernel", {multiply}};
}

}  // namespace latkit::bench
