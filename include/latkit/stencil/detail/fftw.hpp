// FFTW's plans, in either precision.
#pragma once

#include <concepts>
#include <latkit/core/error.hpp>
#include <latkit/stencil/detail/fft_shape.hpp>
#include <memory>
#include <mutex>
#include <type_traits>
#ifdef LATKIT_HAVE_FFTW
#include <fftw3.h>
#endif

namespace latkit::detail {

#ifdef LATKIT_HAVE_FFTW
inline constexpr bool has_fftw = true;

/// Only FFTW's execute functions may run on several threads at once.
inline std::mutex fftw_planner;

template <std::floating_point Real>
class FftwPlan {
 public:
  /// With `measure`, it overwrites both buffers.
  FftwPlan(FftShape const& shape, Real* to, Real* from, bool measure) : shape_(shape) {
    fftw_iodim64 const line{shape.points, shape.element_stride(), shape.element_stride()};
    fftw_iodim64 const lines{shape.lines, shape.line_stride(shape.inputs()),
                             shape.line_stride(shape.outputs())};
    unsigned const flags = FFTW_DESTROY_INPUT | (measure ? FFTW_MEASURE : FFTW_ESTIMATE);
    std::scoped_lock const lock(fftw_planner);
    if (!shape.is_real) {
      plan_.reset(pick<fftwf_plan_guru64_dft, fftw_plan_guru64_dft>()(
          1, &line, 1, &lines, pairs(from), pairs(to),
          shape.is_forward ? FFTW_FORWARD : FFTW_BACKWARD, flags));
    } else if (shape.is_forward) {
      plan_.reset(pick<fftwf_plan_guru64_dft_r2c, fftw_plan_guru64_dft_r2c>()(
          1, &line, 1, &lines, from, pairs(to), flags));
    } else {
      plan_.reset(pick<fftwf_plan_guru64_dft_c2r, fftw_plan_guru64_dft_c2r>()(
          1, &line, 1, &lines, pairs(from), to, flags));
    }
    if (!plan_) fail_usage("FourierPlan: FFTW has no plan for ", shape.points, " points");
  }

  /// The buffers are aligned as those of the constructor were. It overwrites `from` too.
  void operator()(Real* to, Real* from) const {
    if (!shape_.is_real) {
      pick<fftwf_execute_dft, fftw_execute_dft>()(plan_.get(), pairs(from), pairs(to));
    } else if (shape_.is_forward) {
      pick<fftwf_execute_dft_r2c, fftw_execute_dft_r2c>()(plan_.get(), from, pairs(to));
    } else {
      pick<fftwf_execute_dft_c2r, fftw_execute_dft_c2r>()(plan_.get(), pairs(from), to);
    }
  }

 private:
  static constexpr bool is_single = std::same_as<Real, float>;
  using Plan = std::conditional_t<is_single, fftwf_plan_s, fftw_plan_s>;
  using Pair = std::conditional_t<is_single, fftwf_complex, fftw_complex>;

  template <auto Single, auto Double>
  static constexpr auto pick() {
    if constexpr (is_single) {
      return Single;
    } else {
      return Double;
    }
  }

  static Pair* pairs(Real* reals) { return reinterpret_cast<Pair*>(reals); }

  struct Destroy {
    void operator()(Plan* plan) const {
      std::scoped_lock const lock(fftw_planner);
      pick<fftwf_destroy_plan, fftw_destroy_plan>()(plan);
    }
  };

  FftShape shape_;
  std::unique_ptr<Plan, Destroy> plan_;
};
#else
inline constexpr bool has_fftw = false;

/// Never made: FourierPlan refuses first.
template <std::floating_point Real>
struct FftwPlan {
  FftwPlan(FftShape const& /*shape*/, Real* /*to*/, Real* /*from*/, bool /*measure*/) {}
  void operator()(Real* /*to*/, Real* /*from*/) const {}
};
#endif

}  // namespace latkit::detail
