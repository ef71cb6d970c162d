// Window: a field's memory addressed by global coordinates, ghosts included.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <latkit/lattice/field.hpp>
#include <latkit/stencil/detail/window_shape.hpp>

namespace latkit {

/// The components of one site. Local, and usable in kernels; throws nothing.
template <class T, int N>
class Site {
 public:
  /// The site at the global `point`, whose components start at `first` and are `stride` elements
  /// apart.
  KOKKOS_FUNCTION Site(T* first, std::int64_t stride, Coord<N> const& point)
      : first_(first), stride_(stride), point_(point) {}

  /// The element `component`, which is not checked.
  KOKKOS_FUNCTION T& operator[](int component) const { return first_[component * stride_]; }

  /// Where the site is, in global coordinates.
  KOKKOS_FUNCTION Coord<N> const& point() const { return point_; }

  /// Read access to `other`, which is writable.
  template <class Other>
    requires std::same_as<Other const, T> && (!std::is_const_v<Other>)
  KOKKOS_FUNCTION Site(Site<Other, N> const& other)
      : first_(other.first_), stride_(other.stride_), point_(other.point_) {}

 private:
  friend class Site<T const, N>;

  T* first_;
  std::int64_t stride_;
  Coord<N> point_;
};

/// A field's memory, addressed by global coordinates, ghosts included. Like a span, it does not own
/// the memory, and kernels may capture it. Members are local, and throw only where they say so.
/// @tparam T The type of an element; const for read access.
/// @tparam N The number of axes.
/// @tparam Memory Where the elements lie.
template <class T, int N, MemorySpace Memory = DefaultMemorySpace>
class Window {
 public:
  /// The number of axes.
  static constexpr int axes = N;
  /// The type of an element.
  using value_type = T;
  /// Where the elements lie.
  using memory_space = Memory;

  /// Describes any strided array of the caller's that covers the local box and its ghosts, on both
  /// parities. Throws without a component, or if a stride or a ghost width is negative.
  /// @param lattice The sites, and which rank owns them.
  /// @param data The first component of the first ghost.
  /// @param strides From a site to the next along each axis, in elements.
  /// @param components The elements on each site.
  /// @param component_stride From a component to the next, in elements.
  /// @param ghosts Further sites on both sides of each axis; at most 2^28.
  Window(Lattice<N> const& lattice, T* data, std::array<std::int64_t, N> const& strides,
         int components = 1, std::int64_t component_stride = 0, Coord<N> const& ghosts = {})
      : data_(data), shape_(detail::shape_on(lattice, components, ghosts)) {
    std::int64_t all[max_axes] = {};
    bool valid = components >= 1 && component_stride >= 0;
    for (int axis = 0; axis < N; ++axis) {
      all[axis] = strides[axis];
      valid &= strides[axis] >= 0 && ghosts[axis] >= 0 && ghosts[axis] <= max_extent / 2;
    }
    if (!valid) detail::fail_usage("Window: needs a component, and no negative stride or ghosts");
    shape_.set_strides(all, component_stride);
    shape_.set_memory(data, sizeof(T));
  }

  /// @cond
  // For latkit's own use.
  Window(T* data, detail::WindowShape const& shape) : data_(data), shape_(shape) {}
  KOKKOS_FUNCTION detail::WindowShape const& shape() const { return shape_; }
  /// @endcond

  /// The element `component` at a global `point`, which may be a ghost and must have the field's
  /// parity. Neither is checked.
  KOKKOS_FUNCTION T& operator()(Coord<N> const& point, int component = 0) const {
    return at(point)[component];
  }

  /// All components at a global `point`, under the same conditions.
  KOKKOS_FUNCTION Site<T, N> at(Coord<N> const& point) const {
    return {data_ + shape_.addressing.index(point), shape_.addressing.component_stride, point};
  }

  /// The sites that a stencil writes if this is its output.
  KOKKOS_FUNCTION Box<N> box() const { return detail::resized<N>(shape_.box); }
  /// The ghost sites on each side of each axis.
  KOKKOS_FUNCTION Coord<N> ghosts() const { return detail::resized<N>(shape_.ghosts); }
  /// The number of elements on each site.
  KOKKOS_FUNCTION int components() const { return shape_.components; }
  /// Which sites the memory holds.
  KOKKOS_FUNCTION Parity parity() const { return shape_.parity(); }

  /// The first component of the first ghost.
  KOKKOS_FUNCTION T* data() const { return data_; }

  /// The same memory, with only the sites in `part` as its box.
  Window within(Box<N> const& part) const {
    Window result = *this;
    result.shape_.box = intersect(shape_.box, detail::resized<max_axes>(part));
    return result;
  }

  /// The same sites, with only `count` components from `first` on. Throws if there are fewer.
  Window component(int first, int count = 1) const {
    if (first < 0 || count < 1 || count > components() - first) {
      detail::fail_usage("Window: cannot take ", count, " from component ", first, " of ",
                         components());
    }
    Window result = *this;
    if (shape_.memory_bytes > 0) result.data_ += first * shape_.addressing.component_stride;
    result.shape_.first_component += first;
    result.shape_.components = count;
    return result;
  }

 private:
  T* data_;
  detail::WindowShape shape_;
};

/// A Field, or a View that is wrapped in its own order or with PaddedOrder.
template <class F>
concept RegularField = FieldLike<F> && detail::has_linear_rows<AccessorOf<F>, F::axes>;

/// The whole of `field` as a Window, which the field must outlive. Local; throws nothing.
template <RegularField F>
Window<typename F::value_type, F::axes, typename F::memory_space> window(F const& field) {
  auto const accessor = field.accessor();
  Coord<F::axes> ghosts;
  if constexpr (requires { accessor.map.ghosts(); }) ghosts = accessor.map.ghosts();
  auto shape = detail::shape_on(field.lattice(), field.components(), ghosts);
  shape.set_rows(field.parity(), accessor.row_stride, accessor.component_stride);
  shape.set_memory(accessor.data, sizeof(*accessor.data));
  return {accessor.data, shape};
}

/// Returns `same`, so that generic code can take fields and Windows alike. Local; throws nothing.
template <class T, int N, MemorySpace Memory>
Window<T, N, Memory> window(Window<T, N, Memory> const& same) {
  return same;
}

/// What stencils read and write: a RegularField or a Window.
template <class F>
concept StencilOperand = requires(F const& field) { latkit::window(field); };

/// A field of a sub-lattice as a read-only Window of `N` axes, constant along those that it lacks.
/// Local. Throws unless the axes are distinct, and for a field of one parity ascending.
/// @param field It must outlive the result.
/// @param axes Axis i of the field is axis `axes[i]` of the result, as in `sub_lattice`.
template <int N, StencilOperand F>
  requires(F::axes <= N)
Window<typename F::value_type const, N, typename F::memory_space> broadcast(
    F const& field, Coord<F::axes> const& axes) {
  detail::check_distinct_axes(axes, N);
  auto const own = window(field);
  return {own.data(), detail::spread_axes(own.shape(), detail::resized<max_axes>(axes), F::axes)};
}

}  // namespace latkit
