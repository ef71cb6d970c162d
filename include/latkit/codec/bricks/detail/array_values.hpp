// What the drivers see of the caller's values.
#pragma once

#include <latkit/codec/bricks/detail/engine.hpp>
#include <latkit/codec/bricks/detail/grid.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/ranks.hpp>

namespace latkit::detail::bricks {

/// The values that are encoded, or that a decoder fills.
class Values {
 public:
  explicit Values(ArrayShape const& held) : shape(held) {}
  Values(Values const&) = delete;
  Values& operator=(Values const&) = delete;
  virtual ~Values() = default;

  /// Announces the batches of the next calls of `place`. `number_at` gives their bricks.
  /// Collective.
  virtual void begin_pass(BrickGrid const& /*grid*/, Region const& /*box*/,
                          std::span<Ranks::Part const> /*batches*/,
                          std::function<int64_t(int64_t)> const& /*number_at*/) {}
  /// Sets the jobs' places, and returns what they refer to, in memory that the engine reaches. With
  /// `fetch` the values are there. Collective, as is `deliver`.
  virtual void* place(BrickGrid const& grid, Region const& box, std::span<Job> jobs,
                      bool fetch) = 0;
  /// The bricks of the last `place` have been decoded.
  virtual void deliver() {}
  /// Whether a batch must hold all components of its bricks.
  virtual bool joins_components() const { return false; }
  /// The fewest consecutive bricks that are worth a batch.
  virtual int64_t least_batch(BrickGrid const& /*grid*/) const { return 1; }

  ArrayShape const shape;
};

/// Values that every rank has whole; strides count real numbers.
class StridedValues final : public Values {
 public:
  StridedValues(ArrayShape const& held, void const* data, Sizes const& strides)
      : Values(held), data_(const_cast<void*>(data)), strides_(strides) {}

  /// x fastest, after the components.
  static Sizes dense(Sizes const& extents, int components) {
    Sizes strides{components};
    for (int axis = 1; axis < most_array_axes; ++axis)
      strides[axis] = strides[axis - 1] * extents[axis - 1];
    return strides;
  }

  void* place(BrickGrid const& grid, Region const& box, std::span<Job> jobs,
              bool /*fetch*/) override {
    for (Job& job : jobs) job.place = grid.place(job.number, box, strides_, 1);
    return data_;
  }

 private:
  void* data_;
  Sizes strides_;
};

/// Values that a model learns from.
struct TrainingExample {
  std::shared_ptr<Values> values;
  codec::BrickOptions options;
  /// Keeps the values alive.
  std::shared_ptr<void const> owner;
};

/// Where Kokkos has no such type, its `half_t` is a float in disguise.
template <class T>
concept Half = sizeof(T) == 2 && (std::same_as<T, Kokkos::Experimental::half_t>
#if defined(__FLT16_MANT_DIG__) && !defined(__CUDACC__)
                                  || std::same_as<T, _Float16>
#endif
                                 );

template <class T>
concept Compressible = std::same_as<T, float> || std::same_as<T, double> || Half<T> ||
                       (std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8) ||
                       (is_complex<T> && (sizeof(T) == 8 || sizeof(T) == 16));

template <Compressible T>
inline constexpr codec::NumberKind number_kind_of =
    std::unsigned_integral<T> ? codec::NumberKind::unsigned_integer
    : std::integral<T>        ? codec::NumberKind::signed_integer
                              : codec::NumberKind::floating;

template <Compressible T>
inline constexpr int reals_in = is_complex<T> ? 2 : 1;

template <class V>
  requires Compressible<typename V::non_const_value_type>
std::unique_ptr<Values> values_of(V const& view, codec::IndexOrder order) {
  using T = typename V::non_const_value_type;
  ArrayShape shape{.axes = static_cast<int>(V::rank()),
                   .components = reals_in<T>,
                   .value_bytes = sizeof(T) / reals_in<T>,
                   .is_complex = is_complex<T>,
                   .number_kind = number_kind_of<T>};
  Sizes strides{};
  for (int axis = 0; axis < shape.axes; ++axis) {
    int const index = order == codec::IndexOrder::first_is_x ? axis : shape.axes - 1 - axis;
    shape.extents[axis] = static_cast<int64_t>(view.extent(index));
    strides[axis] = static_cast<int64_t>(view.stride(index)) * reals_in<T>;
  }
  return std::make_unique<StridedValues>(shape, view.data(), strides);
}

}  // namespace latkit::detail::bricks
