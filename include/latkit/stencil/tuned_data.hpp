// The memory that the variants of a tuning run write.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstring>
#include <functional>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/detail/simd_registers.hpp>
#include <latkit/stencil/window.hpp>
#include <optional>

namespace latkit {

/// Memory that the variants of a tuning run write: a field with its ghosts, a Window or a View. The
/// memory must outlive this object. Making one is local, and throws nothing.
class TunedData {
 public:
  /// All the memory of `field`, which may be a Window.
  template <class F>
  // Asking whether this class is an operand would ask whether it can be copied, and so on.
    requires(!std::same_as<F, TunedData> && StencilOperand<F>)
  TunedData(F const& field) {
    auto const whole = window(field).shape();
    describe<typename F::value_type, typename F::memory_space>(whole.memory, whole.memory_bytes);
  }

  /// All the memory of `view`. For a field with a site order or an accessor of its own, give the
  /// View under it.
  template <class... Properties>
  TunedData(Kokkos::View<Properties...> const& view) {
    using View = Kokkos::View<Properties...>;
    describe<typename View::value_type, typename View::memory_space>(
        view.data(), view.span() * sizeof(typename View::value_type));
  }

  /// @cond
  // For latkit's own use. Copies are in host memory, since devices have little to spare.
  using Copy = Kokkos::View<unsigned char*, Kokkos::HostSpace>;

  Copy allocate_copy() const { return detail::allocate<Copy>("latkit::Tuner::copy", bytes_); }
  void save(Copy const& copy) const { move_(copy.data(), true); }
  void restore(Copy const& copy) const { move_(copy.data(), false); }

  /// Floating-point numbers may differ by `tolerance` times the largest; others must be equal.
  bool agree(Copy const& a, Copy const& b, std::optional<double> const& tolerance) const {
    if (bytes_ == 0 || std::memcmp(a.data(), b.data(), bytes_) == 0) return true;
    if (real_bytes_ == sizeof(float)) return close<float>(a, b, tolerance.value_or(1e-4));
    return real_bytes_ == sizeof(double) && close<double>(a, b, tolerance.value_or(1e-10));
  }
  /// @endcond

 private:
  template <class T, class Memory>
  void describe(void const* memory, std::size_t bytes) {
    static_assert(!std::is_const_v<T>, "latkit::TunedData: list only what the variants write");
    bytes_ = bytes;
    if (std::is_floating_point_v<T>) real_bytes_ = sizeof(T);
    if (detail::is_complex<T>) real_bytes_ = sizeof(T) / 2;
    move_ = mover<Memory>(static_cast<unsigned char*>(const_cast<void*>(memory)), bytes);
  }

  template <class Memory>
  static std::function<void(unsigned char*, bool)> mover(unsigned char* data, std::size_t bytes) {
    return [=](unsigned char* copy, bool saving) {
      if (bytes == 0) return;
      detail::Span<unsigned char, Memory> const own(data, bytes);
      detail::Span<unsigned char, Kokkos::HostSpace> const host(copy, bytes);
      if (saving) {
        Kokkos::deep_copy(host, own);
      } else {
        Kokkos::deep_copy(own, host);
      }
    };
  }

  template <class Real>
  bool close(Copy const& a, Copy const& b, double tolerance) const {
    double largest = 0;
    double error = 0;
    for (std::size_t at = 0; at < bytes_; at += sizeof(Real)) {
      double const x = detail::simd::load_unaligned<Real>(a.data() + at);
      double const y = detail::simd::load_unaligned<Real>(b.data() + at);
      if (std::isfinite(x) && std::isfinite(y)) {
        largest = std::max(largest, std::abs(x));
        error = std::max(error, std::abs(x - y));
      } else if (x != y && !(std::isnan(x) && std::isnan(y))) {
        return false;
      }
    }
    return error <= tolerance * largest;
  }

  std::size_t bytes_ = 0;
  std::size_t real_bytes_ = 0;
  std::function<void(unsigned char*, bool)> move_;
};

}  // namespace latkit
