// One call that transforms a whole buffer of lines: cuFFT's, hipFFT's, or on a CPU FFTW's.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/stencil/detail/fftw.hpp>
#include <optional>
#include <string_view>

// The two libraries differ only in the prefixes of their names.
#if defined(KOKKOS_ENABLE_CUDA) && defined(LATKIT_HAVE_CUFFT)
#include <cufft.h>
#define LATKIT_GPU_FFT(name) cufft##name
#define LATKIT_GPU_FFT_CONSTANT(name) CUFFT_##name
#elif defined(KOKKOS_ENABLE_HIP) && defined(LATKIT_HAVE_HIPFFT)
#include <hipfft/hipfft.h>
#define LATKIT_GPU_FFT(name) hipfft##name
#define LATKIT_GPU_FFT_CONSTANT(name) HIPFFT_##name
#endif

namespace latkit::detail {

/// What transforms on `Exec` need, for the message that says that it is missing.
template <ExecutionSpace Exec>
constexpr std::string_view fft_requirement() {
  if (HostExecutionSpace<Exec>) return "FFTW: define LATKIT_HAVE_FFTW, and link fftw3 and fftw3f";
#ifdef KOKKOS_ENABLE_HIP
  return "hipFFT: define LATKIT_HAVE_HIPFFT, and link hipfft";
#else
  return "cuFFT: define LATKIT_HAVE_CUFFT, and link cufft";
#endif
}

/// On a CPU, which runs the GPU form in the tests. It is one launch, as a GPU library's call is.
template <std::floating_point Real, ExecutionSpace Exec>
class BatchedFft {
 public:
  static constexpr bool is_available = has_fftw && HostExecutionSpace<Exec>;

  explicit BatchedFft(FftShape const& shape) : shape_(shape) {}

  /// Both buffers start an allocation. It overwrites `from` too.
  void operator()(Exec const& exec, Real* to, Real* from) {
    if constexpr (is_available) {
      if (!plan_) plan_.emplace(shape_, to, from, false);
      Kokkos::parallel_for("latkit::FourierPlan::fftw", Range<Exec>(exec, 0, 1),
                           [plan = &*plan_, to, from](std::int64_t) { (*plan)(to, from); });
    }
  }

 private:
  FftShape shape_;
  std::optional<FftwPlan<Real>> plan_;
};

#ifdef LATKIT_GPU_FFT
template <std::floating_point Real>
class BatchedFft<Real, Kokkos::DefaultExecutionSpace> {
 public:
  static constexpr bool is_available = true;

  explicit BatchedFft(FftShape const& shape) : shape_(shape) {
    check(LATKIT_GPU_FFT(Create)(&handle_));
    // NOLINTBEGIN(google-runtime-int): the libraries' own type
    long long points = shape.points;
    long long inputs = shape.inputs();
    long long outputs = shape.outputs();
    // NOLINTEND(google-runtime-int)
    std::size_t work_bytes = 0;
    Result const result = LATKIT_GPU_FFT(MakePlanMany64)(
        handle_, 1, &points, &inputs, shape.element_stride(), shape.line_stride(shape.inputs()),
        &outputs, shape.element_stride(), shape.line_stride(shape.outputs()), type(), shape.lines,
        &work_bytes);
    if (result != LATKIT_GPU_FFT_CONSTANT(SUCCESS)) LATKIT_GPU_FFT(Destroy)(handle_);
    check(result);
  }
  BatchedFft(BatchedFft const&) = delete;
  BatchedFft& operator=(BatchedFft const&) = delete;
  ~BatchedFft() { LATKIT_GPU_FFT(Destroy)(handle_); }

  void operator()(Kokkos::DefaultExecutionSpace const& exec, Real* to, Real* from) {
    Kokkos::Profiling::ScopedRegion const region("latkit::FourierPlan::gpu_fft");
#ifdef KOKKOS_ENABLE_CUDA
    check(cufftSetStream(handle_, exec.cuda_stream()));
#else
    check(hipfftSetStream(handle_, exec.hip_stream()));
#endif
    check(execute(to, from));
  }

 private:
  using Result = LATKIT_GPU_FFT(Result);
  static constexpr bool is_single = std::same_as<Real, float>;

  LATKIT_GPU_FFT(Type) type() const {
    if (!shape_.is_real) {
      return is_single ? LATKIT_GPU_FFT_CONSTANT(C2C) : LATKIT_GPU_FFT_CONSTANT(Z2Z);
    }
    if (shape_.is_forward) {
      return is_single ? LATKIT_GPU_FFT_CONSTANT(R2C) : LATKIT_GPU_FFT_CONSTANT(D2Z);
    }
    return is_single ? LATKIT_GPU_FFT_CONSTANT(C2R) : LATKIT_GPU_FFT_CONSTANT(Z2D);
  }

  /// Of the exponent. The libraries name the two values differently.
  int sign() const { return shape_.is_forward ? -1 : 1; }

  Result execute(float* to, float* from) const {
    auto* const to_pairs = reinterpret_cast<LATKIT_GPU_FFT(Complex)*>(to);
    auto* const from_pairs = reinterpret_cast<LATKIT_GPU_FFT(Complex)*>(from);
    if (!shape_.is_real) return LATKIT_GPU_FFT(ExecC2C)(handle_, from_pairs, to_pairs, sign());
    if (shape_.is_forward) return LATKIT_GPU_FFT(ExecR2C)(handle_, from, to_pairs);
    return LATKIT_GPU_FFT(ExecC2R)(handle_, from_pairs, to);
  }

  Result execute(double* to, double* from) const {
    auto* const to_pairs = reinterpret_cast<LATKIT_GPU_FFT(DoubleComplex)*>(to);
    auto* const from_pairs = reinterpret_cast<LATKIT_GPU_FFT(DoubleComplex)*>(from);
    if (!shape_.is_real) return LATKIT_GPU_FFT(ExecZ2Z)(handle_, from_pairs, to_pairs, sign());
    if (shape_.is_forward) return LATKIT_GPU_FFT(ExecD2Z)(handle_, from, to_pairs);
    return LATKIT_GPU_FFT(ExecZ2D)(handle_, from_pairs, to);
  }

  void check(Result result) const {
    if (result == LATKIT_GPU_FFT_CONSTANT(SUCCESS)) return;
    fail(result == LATKIT_GPU_FFT_CONSTANT(ALLOC_FAILED) ? ErrorKind::memory : ErrorKind::io, "",
         "FourierPlan: the GPU's FFT library gave error ", static_cast<int>(result), " for ",
         shape_.lines, " lines of ", shape_.points, " points");
  }

  FftShape shape_;
  LATKIT_GPU_FFT(Handle) handle_ = {};
};
#undef LATKIT_GPU_FFT
#undef LATKIT_GPU_FFT_CONSTANT
#endif

}  // namespace latkit::detail
