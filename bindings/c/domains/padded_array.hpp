// The caller's padded arrays as fields and Windows. All kernels run on one execution space, so a
// GPU gets copies of host arrays.
#pragma once

#include <latkit/plan/detail/transport_choice.hpp>
#include <latkit/stencil/options.hpp>
#include <latkit/stencil/window.hpp>

#include "../memory.hpp"
#include "domain.hpp"

namespace latkit::c {

/// Calls `work` with a value of the real or complex `type`.
template <class Work>
  requires std::invocable<Work const&, float>
auto with_number(latkit_type type, Work const& work) {
  if (type == LATKIT_FLOAT32) return work(float{});
  if (type == LATKIT_FLOAT64) return work(double{});
  if (type == LATKIT_COMPLEX64) return work(Kokkos::complex<float>());
  if (type != LATKIT_COMPLEX128) refuse("an array's elements must be real or complex numbers");
  return work(Kokkos::complex<double>());
}

template <class T>
inline constexpr latkit_type type_code =
    !detail::is_complex<T> ? (sizeof(T) == 4 ? LATKIT_FLOAT32 : LATKIT_FLOAT64)
                           : (sizeof(T) == 8 ? LATKIT_COMPLEX64 : LATKIT_COMPLEX128);

inline char const* type_name(latkit_type type) {
  if (is_complex(type)) return type == LATKIT_COMPLEX64 ? "complex64" : "complex128";
  return type == LATKIT_FLOAT32 ? "float32" : "float64";
}

/// Calls `work` with a value of `type`, if `Factor`s can multiply that.
template <class Factor, class Work>
void with_multiplied(latkit_type type, char const* factors, Work const& work) {
  using Complex = Kokkos::complex<detail::RealPartOf<Factor>>;
  if (type != type_code<Factor> && type != type_code<Complex>) {
    refuse(factors, " of ", type_name(type_code<Factor>), " cannot act on arrays of ",
           type_name(type));
  }
  if (type == type_code<Complex>) return work(Complex());
  work(Factor());
}

inline Update update_of(Flags const& flags) {
  return flags.has(LATKIT_ACCUMULATE) ? Update::accumulate : Update::assign;
}

/// An array for the length of one call. All members are local.
class PaddedArray {
 public:
  template <class T>
  using AsField =
      WrappedField<max_axes, Device::memory_space, StridedAccessor<T, PaddedOrder<max_axes>>>;

  /// Throws if the description makes no sense. `name` is for messages.
  [[gnu::noinline]] PaddedArray(latkit_padded const* given, char const* name)
      : given_(required(given, name)),
        name_(name),
        domain_(&domain_of(given_.domain)),
        order_(domain_->lattice, Parity::all, domain_->coord(given_.ghosts)),
        components_(given_.components == 0 ? 1 : given_.components),
        data_(given_.data) {
    if (type() < LATKIT_FLOAT32 || type() > LATKIT_COMPLEX128) {
      refuse(name, " must hold floats or doubles, real or complex");
    }
    if (components_ < 1) refuse(name, " has ", components_, " components");
    if (given_.axes_before_components < 0 || given_.axes_before_components > domain_->axes) {
      refuse("the components of ", name, " cannot follow ", given_.axes_before_components,
             " axes of ", domain_->axes);
    }
    auto const bytes =
        detail::checked_product({order_.rows().size(), components_, element_bytes(type())});
    if (!bytes) refuse(name, " would have more than 2^60 bytes");
    check_address(data_, *bytes == 0, type(), given_.memory);
    // The setting lets a CPU run this too.
    static bool const stages =
        !std::same_as<Device, Host> || detail::transport_from_environment() == Transport::staged;
    if (!stages || given_.memory != LATKIT_HOST || *bytes == 0) return;
    copy_ = detail::allocate<Bytes>("latkit::c::staged", *bytes);
    data_ = copy_.data();
    Kokkos::deep_copy(copy_, original());
  }

  Domain const& domain() const { return *domain_; }
  latkit_type type() const { return given_.type; }
  int components() const { return components_; }
  bool is_copy() const { return data_ != given_.data; }

  void require_type(latkit_type wanted) const {
    if (type() != wanted) refuse(name_, " holds ", type_name(type()), ", not ", type_name(wanted));
  }

  /// Throws if it cannot be a field.
  void require_rows() const {
    if (components_ > 1 && given_.axes_before_components % domain_->axes != 0) {
      refuse("this call needs the components of ", name_, " before or after all axes");
    }
  }

  /// Gives the caller what kernels have written.
  [[gnu::noinline]] void publish() const {
    if (is_copy()) Kokkos::deep_copy(original(), copy_);
  }

  template <class T>
  AsField<T> field() const {
    require_rows();
    bool const by_site = given_.axes_before_components == 0;
    return {domain_->lattice,
            components_,
            Parity::all,
            {static_cast<T*>(data_), by_site ? components_ : 1, by_site ? 1 : order_.rows().size(),
             order_}};
  }

  /// With the axes of `whole`. It lacks those that its own domain does.
  template <class T>
  Window<T, max_axes> window_on(Domain const& whole) const {
    require_type(type_code<std::remove_const_t<T>>);
    return {static_cast<T*>(data_), shape_on(whole)};
  }

 private:
  using Bytes = Kokkos::View<unsigned char*, Device::memory_space>;

  detail::Span<unsigned char, Kokkos::HostSpace> original() const {
    return detail::Span<unsigned char, Kokkos::HostSpace>(static_cast<unsigned char*>(given_.data),
                                                          copy_.size());
  }

  [[gnu::noinline]] detail::WindowShape shape_on(Domain const& whole) const {
    auto shape = detail::shape_on(domain_->lattice, components_, order_.ghosts());
    std::int64_t strides[max_axes] = {};
    std::int64_t component_stride = 0;
    std::int64_t stride = 1;
    for (int axis = 0; axis <= max_axes; ++axis) {
      if (axis == given_.axes_before_components)
        component_stride = std::exchange(stride, stride * components_);
      if (axis < max_axes)
        strides[axis] = std::exchange(stride, stride * shape.padded().extents[axis]);
    }
    shape.set_strides(strides, component_stride);
    shape.set_memory(data_, element_bytes(type()));
    // The axes that only fill up `whole` count as this array's, so that no call sums along them.
    WideCoord places;
    int count = 0;
    for (; count < domain_->axes; ++count) places[count] = place_in(whole, count);
    for (int axis = whole.axes; axis < max_axes; ++axis) places[count++] = axis;
    return detail::spread_axes(shape, places, count);
  }

  /// Which axis of `whole` this array's `axis` is.
  int place_in(Domain const& whole, int axis) const {
    if (domain_->root.identity() != whole.root.identity()) {
      if (domain_->axes == whole.axes) return axis;
    } else {
      for (int place = 0; place < whole.axes; ++place) {
        if (whole.root_axes[place] == domain_->root_axes[axis]) return place;
      }
    }
    refuse(name_, " is neither on the domain of this call nor on a subdomain of it");
  }

  latkit_padded given_;
  char const* name_;
  Domain const* domain_;
  PaddedOrder<max_axes> order_;
  int components_;
  void* data_;
  Bytes copy_;
};

/// Collective. Throws on all ranks unless each has a sound array, of one type and components.
inline PaddedArray agreed_array(Domain const& domain, latkit_padded const* given,
                                char const* name) {
  PaddedArray const array = domain.made_together([&] { return PaddedArray(given, name); });
  domain.root.comm().require_same(detail::digest(array.type(), array.components()),
                                  detail::concat("the type or components of ", name));
  return array;
}

}  // namespace latkit::c
