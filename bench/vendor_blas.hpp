// Batched matrix products by OpenBLAS, cuBLAS or rocBLAS. The library is loaded at run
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
template <class T>
struct GemmOf {
  T* c;
  T const* a;
  T const* b;
  bool dagger;
  int m;
  int n;
  int k;
  int batch;
};

/// It has no `multiply` where the library is absent.
template <class T>
struct BlasOf {
  std::string name;
  std::function<void(GemmOf<T> const&)> multiply = {};
};

using Gemm = GemmOf<BlasComplex>;
using Blas = BlasOf<BlasComplex>;

/// What BLAS and LAPACK put before a routine's name for the type `T`.
template <class T>
inline constexpr char blas_letter =
    "sdcz"[2 * detail::is_complex<T> + sizeof(detail::RealPartOf<T>) / 8];

// CBLAS's constants, which rocBLAS shares.
inline constexpr int cblas_column_major = 102;
inline constexpr int cblas_as_is = 111;
inline constexpr int cblas_conjugated = 113;

/// A function of OpenBLAS, or null. It runs on the calling thread alone. The kernels are chosen
/// first, since an old release takes a new processor for a primitive one.
template <class Function>
Function* openblas_function(std::string const& name) {
  setenv("OPENBLAS_NUM_THREADS", "1", 1);
  unsetenv("OPENBLAS_L2_SIZE");
#ifdef LATKIT_SIMD_AVX2
  char const* const avx2_kernel = __builtin_cpu_is("amd") ? "Zen" : "Haswell";
  setenv("OPENBLAS_CORETYPE", detail::simd::widest_register_bytes == 64 ? "SkylakeX" : avx2_kernel,
         1);
#endif
  void* const library = dlopen("libopenblas.so.0", RTLD_NOW);
  return library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name.c_str()));
}

inline std::string openblas_name() {
  auto* const kernel = openblas_function<char const*()>("openblas_get_corename");
  return kernel == nullptr ? "OpenBLAS" : detail::concat("OpenBLAS (", kernel(), " kernel)");
}

/// One product by OpenBLAS, of column-major matrices that may have gaps.
template <class T>
class OpenBlasGemm {
 public:
  bool is_loaded() const { return gemm_ != nullptr; }

  /// `g.batch` is ignored. The other arguments are the distances between columns.
  void operator()(GemmOf<T> const& g, int lda, int ldb, int ldc) const {
    gemm_(cblas_column_major, g.dagger ? cblas_conjugated : cblas_as_is, cblas_as_is, g.m, g.n, g.k,
          passed(one_), g.a, lda, g.b, ldb, passed(zero_), g.c, ldc);
  }

 private:
  using Scalar = std::conditional_t<detail::is_complex<T>, T const*, T>;
  using Function = void(int, int, int, int, int, int, Scalar, T const*, int, T const*, int, Scalar,
                        T*, int);

  static Scalar passed(T const& value) {
    if constexpr (detail::is_complex<T>) {
      return &value;
    } else {
      return value;
    }
  }

  Function* gemm_ = openblas_function<Function>(std::string("cblas_") + blas_letter<T> + "gemm");
  T one_ = 1;
  T zero_ = 0;
};

/// Each host thread takes the next item when it is free.
inline void take_turns(std::int64_t items, std::function<void(std::int64_t)> const& work) {
  std::atomic<std::int64_t> next = 0;
  on_threads([&](int, int) {
    for (std::int64_t i = next++; i < items; i = next++) work(i);
  });
}

/// A matrix of the batch to a thread.
template <class T>
BlasOf<T> load_openblas() {
  OpenBlasGemm<T> const gemm;
  if (!gemm.is_loaded()) return {openblas_name()};
  auto const multiply = [gemm](GemmOf<T> const& g) {
    take_turns(g.batch, [&](std::int64_t i) {
      GemmOf<T> one = g;
      one.a += i * g.m * g.k;
      one.b += i * g.k * g.n;
      one.c += i * g.m * g.n;
      gemm(one, g.dagger ? g.k : g.m, g.k, g.m);
    });
  };
  return {openblas_name(), multiply};
}

/// cuBLAS and rocBLAS take the same arguments, under these names and constants.
struct GpuBlasNames {
  char const* title;
  char const* library;
  char const* create;
  std::string gemm;
  int as_is;
  int conjugated;
};

template <class T>
BlasOf<T> load_gpu_blas(GpuBlasNames const& names) {
  void* const library = dlopen(names.library, RTLD_NOW);
  if (library == nullptr) return {names.title};
  using Create = int (*)(void**);
  using Batched =
      int (*)(void*, int, int, int, int, int, void const*, void const*, int, std::int64_t,
              void const*, int, std::int64_t, void const*, void*, int, std::int64_t, int);
  auto const check = [names](int status) {
    if (status == 0) return;
    throw std::runtime_error(detail::concat(names.title, " failed with status ", status));
  };
  void* handle = nullptr;
  check(reinterpret_cast<Create>(dlsym(library, names.create))(&handle));
  auto const gemm = reinterpret_cast<Batched>(dlsym(library, names.gemm.c_str()));
  return {names.title, [=](GemmOf<T> const& g) {
            T const one = 1;
            T const zero = 0;
            std::int64_t const m = g.m;
            std::int64_t const k = g.k;
            check(gemm(handle, g.dagger ? names.conjugated : names.as_is, names.as_is, g.m, g.n,
                       g.k, &one, g.a, g.dagger ? g.k : g.m, m * k, g.b, g.k, k * g.n, &zero, g.c,
                       g.m, m * g.n, g.batch));
          }};
}

/// The one for the memory of `Exec`.
template <class T = BlasComplex>
BlasOf<T> load_blas() {
  std::string_view const space = Exec::name();
  if (space == "Cuda") {
    auto const capital = static_cast<char>(blas_letter<T> - 'a' + 'A');
    return load_gpu_blas<T>({"cuBLAS", "libcublas.so", "cublasCreate_v2",
                             std::string("cublas") + capital + "gemmStridedBatched", 0, 2});
  }
  if (space == "HIP") {
    return load_gpu_blas<T>({"rocBLAS", "librocblas.so", "rocblas_create_handle",
                             std::string("rocblas_") + blas_letter<T> + "gemm_strided_batched",
                             cblas_as_is, cblas_conjugated});
  }
  return load_openblas<T>();
}

}  // namespace latkit::bench
