// Batched complex matrix products by OpenBLAS, cuBLAS or rocBLAS. The library is loaded at run
// time, so that the build does not need it.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <latkit/core/detail/simd.hpp>

#include "limits.hpp"

namespace latkit::bench {

using BlasComplex = Kokkos::complex<float>;

/// For each of a batch, c = a b, or a^dagger b. The matrices are column-major and without gaps, and
/// c is m by n.
struct Gemm {
  BlasComplex* c;
  BlasComplex const* a;
  BlasComplex const* b;
  bool dagger;
  int m;
  int n;
  int k;
  int batch;
};

/// It has no `multiply` where the library is absent.
struct Blas {
  std::string name;
  std::function<void(Gemm const&)> multiply = {};
};

// CBLAS's constants, which rocBLAS shares.
inline constexpr int cblas_column_major = 102;
inline constexpr int cblas_as_is = 111;
inline constexpr int cblas_conjugated = 113;

/// A matrix of the batch to a thread. The kernel is chosen first, since an old release takes a new
/// processor for a primitive one.
inline Blas load_openblas() {
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  unsetenv("OPENBLAS_L2_SIZE");
#ifdef LATKIT_SIMD_AVX2
  char const* const avx2_kernel = __builtin_cpu_is("amd") ? "Zen" : "Haswell";
  setenv("OPENBLAS_CORETYPE", detail::simd::widest_register_bytes == 64 ? "SkylakeX" : avx2_kernel,
         1);
#endif
  void* const library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (library == nullptr) return {"OpenBLAS"};
  using Cgemm = void (*)(int, int, int, int, int, int, void const*, void const*, int, void const*,
                         int, void const*, void*, int);
  auto const cgemm = reinterpret_cast<Cgemm>(dlsym(library, "cblas_cgemm"));
  auto const kernel = reinterpret_cast<char const* (*)()>(dlsym(library, "openblas_get_corename"));
  auto const multiply = [cgemm](Gemm const& g) {
    BlasComplex const one = 1;
    BlasComplex const zero = 0;
    std::atomic<std::int64_t> next = 0;
    on_threads([&](int, int) {
      for (std::int64_t i = next++; i < g.batch; i = next++) {
        cgemm(cblas_column_major, g.dagger ? cblas_conjugated : cblas_as_is, cblas_as_is, g.m, g.n,
              g.k, &one, g.a + i * g.m * g.k, g.dagger ? g.k : g.m, g.b + i * g.k * g.n, g.k, &zero,
              g.c + i * g.m * g.n, g.m);
      }
    });
  };
  return {detail::concat("OpenBLAS (", kernel(), " kernel)"), multiply};
}

/// cuBLAS and rocBLAS take the same arguments, under these names and constants.
struct GpuBlasNames {
  char const* title;
  char const* library;
  char const* create;
  char const* cgemm;
  int as_is;
  int conjugated;
};

inline Blas load_gpu_blas(GpuBlasNames const& names) {
  void* const library = dlopen(names.library, RTLD_NOW);
  if (library == nullptr) return {names.title};
  using Create = int (*)(void**);
  using Cgemm = int (*)(void*, int, int, int, int, int, void const*, void const*, int, std::int64_t,
                        void const*, int, std::int64_t, void const*, void*, int, std::int64_t, int);
  auto const check = [names](int status) {
    if (status == 0) return;
    throw std::runtime_error(detail::concat(names.title, " failed with status ", status));
  };
  void* handle = nullptr;
  check(reinterpret_cast<Create>(dlsym(library, names.create))(&handle));
  auto const cgemm = reinterpret_cast<Cgemm>(dlsym(library, names.cgemm));
  return {names.title, [=](Gemm const& g) {
            BlasComplex const one = 1;
            BlasComplex const zero = 0;
            std::int64_t const m = g.m;
            std::int64_t const k = g.k;
            check(cgemm(handle, g.dagger ? names.conjugated : names.as_is, names.as_is, g.m, g.n,
                        g.k, &one, g.a, g.dagger ? g.k : g.m, m * k, g.b, g.k, k * g.n, &zero, g.c,
                        g.m, m * g.n, g.batch));
          }};
}

/// The one for the memory of `Exec`.
inline Blas load_blas() {
  std::string_view const space = Exec::name();
  if (space == "Cuda") {
    return load_gpu_blas(
        {"cuBLAS", "libcublas.so", "cublasCreate_v2", "cublasCgemmStridedBatched", 0, 2});
  }
  if (space == "HIP") {
    return load_gpu_blas({"rocBLAS", "librocblas.so", "rocblas_create_handle",
                          "rocblas_cgemm_strided_batched", cblas_as_is, cblas_conjugated});
  }
  return load_openblas();
}

}  // namespace latkit::bench
