// The memory that the variants of a tuning run write, and the copies that keep it unchanged.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstring>
#include <functional>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/detail/simd.hpp>
#include <latkit/stencil/window.hpp>
#include <vector>

namespace latkit {

/// A field with its ghosts, a Window or a View. It must outlive this object. Local. Making one
/// throws nothing.
class TunedData {
 public:
  // Asking whether this class is an operand would ask whether it can be copied, and so on.
  template <class F>
    requires(!std::same_as<F, TunedData> && StencilOperand<F>)
  TunedData(F const& field) {
    auto const whole = window(field).shape();
    describe<typename F::value_type, typename F::memory_space>(whole.memory, whole.memory_bytes);
  }

  /// For a field with a site order or an accessor of its own, give the View under it.
  template <class... Properties>
  TunedData(Kokkos::View<Properties...> const& view) {
    using View = Kokkos::View<Properties...>;
    describe<typename View::value_type, typename View::memory_space>(
        view.data(), view.span() * sizeof(typename View::value_type));
  }

  using Copy = Kokkos::View<unsigned char*, Kokkos::HostSpace>;

  /// For latkit's own use. Copies are in host memory, since devices have little to spare.
  Copy allocate_copy() const { return detail::allocate<Copy>("latkit::Tuner::copy", bytes_); }
  void save(Copy const& copy) const { move_(copy.data(), true); }
  void restore(Copy const& copy) const { move_(copy.data(), false); }

  /// Floating-point numbers may differ by `tolerance` times the largest; others must be equal.
  bool agree(Copy const& a, Copy const& b, std::optional<double> const& tolerance) const {
    if (bytes_ == 0 || std::memcmp(a.data(), b.data(), bytes_) == 0) return true;
    if (real_bytes_ == sizeof(float)) return close<float>(a, b, tolerance.value_or(1e-4));
    return real_bytes_ == sizeof(double) && close<double>(a, b, tolerance.value_or(1e-10));
  }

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
      detail::Span<unsigned char, Memory> const own(data, bytes);
      detail::Span<unsigned char, Kokkos::HostSpace> const host(copy, bytes);
      if (bytes > 0) saving ? Kokkos::deep_copy(host, own) : Kokkos::deep_copy(own, host);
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

namespace detail {

/// Puts the data back when it goes, also if a variant threw.
class Snapshot {
 public:
  explicit Snapshot(std::vector<TunedData> const& data) : data_(data) {
    for (TunedData const& item : data) {
      copies_.push_back({item.allocate_copy(), item.allocate_copy(), item.allocate_copy()});
      item.save(copies_.back().original);
    }
  }
  Snapshot(Snapshot const&) = delete;
  Snapshot& operator=(Snapshot const&) = delete;
  ~Snapshot() { restore(); }

  void restore() const {
    for (std::size_t i = 0; i < data_.size(); ++i) data_[i].restore(copies_[i].original);
  }

  void keep_as_reference() const {
    for (std::size_t i = 0; i < data_.size(); ++i) data_[i].save(copies_[i].reference);
  }

  bool matches_reference(std::optional<double> const& tolerance) const {
    for (std::size_t i = 0; i < data_.size(); ++i) {
      data_[i].save(copies_[i].result);
      if (!data_[i].agree(copies_[i].reference, copies_[i].result, tolerance)) return false;
    }
    return true;
  }

 private:
  struct Copies {
    TunedData::Copy original;
    TunedData::Copy reference;
    TunedData::Copy result;
  };

  std::vector<TunedData> const& data_;
  std::vector<Copies> copies_;
};

}  // namespace detail
}  // namespace latkit
