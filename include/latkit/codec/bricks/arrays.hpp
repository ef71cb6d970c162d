// What the drivers see of the caller's values, and of the ranks that share the work.
#pragma once

#include <latkit/codec/bricks/engine.hpp>
#include <latkit/codec/bricks/grid.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/core/complex.hpp>

namespace latkit {
namespace detail::bricks {

/// A communicator, or one process that needs no MPI. All calls are collective.
class Ranks {
 public:
  Ranks() = default;
  explicit Ranks(Communicator const& comm) : comm_(comm) {}

  int rank() const { return comm_ ? comm_->rank() : 0; }
  int size() const { return comm_ ? comm_->size() : 1; }

  void collectively(std::function<void()> const& work) const {
    comm_ ? comm_->collectively(work) : work();
  }

  void require_same(uint64_t hash, std::string_view what) const {
    if (comm_) comm_->require_same(hash, what);
  }

  template <Reducible T>
  T reduce(T value, MPI_Op operation) const {
    return comm_ ? comm_->all_reduce(value, operation) : value;
  }

  void add_up(std::vector<int64_t>& values) const {
    if (comm_) comm_->all_reduce(std::span(values), MPI_SUM);
  }

  /// Over the ranks before this one.
  int64_t sum_before(int64_t value) const {
    int64_t sum = 0;
    if (comm_) MPI_Exscan(&value, &sum, 1, MPI_INT64_T, MPI_SUM, comm_->handle());
    return rank() == 0 ? 0 : sum;
  }

  template <class T>
  void broadcast(T& value) const {
    if (comm_) comm_->broadcast(value);
  }

  std::vector<Error> all_gather(std::vector<Error> const& mine) const {
    return comm_ ? comm_->all_gather(mine) : mine;
  }

  Report finish(Meter const& meter, Phase phase) const {
    return comm_ ? meter.finish(*comm_, phase) : meter.finish_alone(phase);
  }

  /// `body(first, count)` for this rank's part of each round over `total` things. The parts of a
  /// round follow each other, and start at multiples of `granule`.
  void in_rounds(int64_t total, int64_t batch, int64_t granule,
                 std::function<void(int64_t, int64_t)> const& body) const {
    int64_t const each = divide_up(reduce(batch, MPI_MIN), granule);
    for (int64_t done = 0, all = divide_up(total, granule); done < all; done += each * size()) {
      int64_t const round = std::min(all - done, each * size());
      auto const start = [&](int part) {
        return std::min(total, (done + share_start(round, part, size())) * granule);
      };
      body(start(rank()), start(rank() + 1) - start(rank()));
    }
  }

 private:
  std::optional<Communicator> comm_;
};

/// The values that are encoded, or that a decoder fills.
class Values {
 public:
  explicit Values(ArrayShape const& held) : shape(held) {}
  Values(Values const&) = delete;
  Values& operator=(Values const&) = delete;
  virtual ~Values() = default;

  /// Sets the jobs' places, and returns what they refer to, in memory that the engine reaches. With
  /// `fetch` the values are there. Collective, as is `deliver`.
  virtual void* place(BrickGrid const& grid, Region const& box, std::span<Job> jobs,
                      bool fetch) = 0;
  /// The bricks of the last `place` have been decoded.
  virtual void deliver() {}
  /// Whether a batch must hold all components of its bricks.
  virtual bool joins_components() const { return false; }

  ArrayShape const shape;
};

/// Values that every rank has whole; strides count floats or doubles.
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

template <class T>
concept Compressible = std::same_as<T, float> || std::same_as<T, double> ||
                       (is_complex<T> && (sizeof(T) == 8 || sizeof(T) == 16));

template <Compressible T>
inline constexpr int reals_in = is_complex<T> ? 2 : 1;

}  // namespace detail::bricks

namespace codec {

/// A View of 1 to 8 axes and any strides, of float or double, real or complex.
template <class V>
concept BrickView = Kokkos::is_view<V>::value && (V::rank() >= 1) &&
                    detail::bricks::Compressible<typename V::non_const_value_type>;

}  // namespace codec

namespace detail::bricks {

template <codec::BrickView V>
std::unique_ptr<Values> values_of(V const& view, codec::IndexOrder order) {
  using T = typename V::non_const_value_type;
  ArrayShape shape{.axes = static_cast<int>(V::rank()),
                   .components = reals_in<T>,
                   .value_bytes = sizeof(T) / reals_in<T>,
                   .is_complex = is_complex<T>};
  Sizes strides{};
  for (int axis = 0; axis < shape.axes; ++axis) {
    int const index = order == codec::IndexOrder::first_is_x ? axis : shape.axes - 1 - axis;
    shape.extents[axis] = static_cast<int64_t>(view.extent(index));
    strides[axis] = static_cast<int64_t>(view.stride(index)) * reals_in<T>;
  }
  return std::make_unique<StridedValues>(shape, view.data(), strides);
}

}  // namespace detail::bricks
}  // namespace latkit
