// A brick stream of an array that arrives slab by slab, and is never in memory as a whole.
#pragma once

#include <latkit/io/bricks/detail/entry_points.hpp>
#include <latkit/io/bricks/options.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// Writes an ordinary brick stream from consecutive slabs along the array's slowest axis.
///
/// It gathers `FileSaveOptions::buffer_bytes` of values, or a layer of bricks if that is more, and
/// encodes them. A target that depends on all values (a ratio, a PSNR, or a relative bound without
/// `BrickOptions::range`) keeps a larger array in a temporary file in TMPDIR until `finish`.
/// The stream does not depend on the slabs' thickness, and appears only in `finish`: dropping the
/// writer leaves what was at its path. Everything here is local, blocks, and needs no MPI.
/// @tparam Exec Where the slabs are encoded.
template <ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class BrickSlabWriter {
 public:
  /// The first slab gives the type of the values, and the output is not touched before it. Throws
  /// unless the extents make sense.
  /// @tparam S the storage policy
  /// @param exec the instance that the work is queued on
  /// @param path the stream to write
  /// @param extents 1 to 8 extents of the whole array, x first, so the last is the slowest
  /// @param options the error target, and how to encode
  /// @param saving how much to gather, whether to sync, and whether to replace a file that exists
  /// @param storage the policy's state, if it has any
  template <Storage S = PosixStorage>
  BrickSlabWriter(Exec const& exec, std::string path, std::vector<std::int64_t> extents,
                  codec::BrickOptions options, FileSaveOptions saving = {}, S const& storage = S())
      : exec_(exec),
        device_(detail::share_new<detail::bricks::SlabDeviceOn<Exec>>(exec, options)),
        storage_(detail::erase_storage(storage)),
        path_(std::move(path)),
        extents_(std::move(extents)),
        options_(std::move(options)),
        saving_(std::move(saving)) {
    // A buffer's shape is checked like any array's.
    shape_ = detail::bricks::values_of(codec::BrickBuffer<>{.extents = extents_}, {})->shape;
  }

  /// Adds the next planes, which are copied before it returns.
  ///
  /// A slab that does not fit the array is refused, and changes nothing. It also throws as
  /// `save_bricks` does, after which the writer is closed.
  /// @param slab A View or a BrickBuffer with the array's extents but for the slowest, which may be
  ///     any. One that lacks that axis is a single plane.
  template <codec::BrickValues V>
    requires Reaches<Exec, typename V::memory_space>
  void append(V const& slab) {
    auto const own = detail::bricks::values_of(slab, options_.order)->shape;
    std::int64_t const planes = planes_in(own);
    closing_on_failure([&] {
      if (!encoder_) open_for(own);
      for (std::int64_t done = 0, all = own.bytes().value_or(0); done < all;) {
        std::span<std::byte> room = encoder_->room();
        room = room.first(std::min<std::int64_t>(std::ssize(room), all - done));
        copy_part(room, slab, own, done);
        encoder_->advance(std::ssize(room));
        done += std::ssize(room);
      }
    });
    planes_ += planes;
  }

  /// How many planes have been appended. Throws nothing.
  std::int64_t planes() const { return planes_; }

  /// Completes the stream, puts it in its place, and closes the writer. Throws if planes are
  /// missing, which may then still be appended; or as `save_bricks` does.
  codec::BrickReport finish() {
    require_open();
    if (planes_ < extents_.back() || !encoder_) {
      detail::fail(ErrorKind::usage, path_, "has been given ", planes_, " of its ", extents_.back(),
                   " planes", encoder_ ? "" : ", and no slab that shows their type");
    }
    codec::BrickReport report;
    closing_on_failure([&] { report = encoder_->finish(); });
    close();
    return report;
  }

 private:
  using Shape = detail::bricks::ArrayShape;

  void require_open() const {
    if (!device_) detail::fail(ErrorKind::usage, path_, "its writer has finished or failed");
  }

  void close() {
    encoder_.reset();
    device_.reset();
  }

  void closing_on_failure(detail::FunctionRef<void()> work) {
    try {
      work();
    } catch (...) {
      close();
      throw;
    }
  }

  Shape with_type_of(Shape slab) const {
    slab.axes = shape_.axes;
    slab.extents = shape_.extents;
    return slab;
  }

  /// Throws unless such a slab may come next.
  std::int64_t planes_in(Shape const& slab) const {
    require_open();
    int const slowest = shape_.axes - 1;
    Shape const whole = encoder_ ? shape_ : with_type_of(slab);
    auto expected = whole.extents;
    expected[slowest] = slab.extents[slowest];
    if (slab.extents != expected || slab.components != whole.components ||
        slab.value_bytes != whole.value_bytes || slab.number_kind != whole.number_kind) {
      detail::fail(ErrorKind::usage, path_, slab.text(), " are no slab of ", whole.text());
    }
    if (slab.extents[slowest] > extents_.back() - planes_) {
      detail::fail(ErrorKind::usage, path_, "has room for ", extents_.back() - planes_,
                   " more planes, not ", slab.extents[slowest]);
    }
    return slab.extents[slowest];
  }

  void open_for(Shape const& slab) {
    shape_ = with_type_of(slab);
    encoder_ = detail::bricks::open_slabs(device_, shape_, storage_, path_, options_, saving_);
  }

  /// Fills `to` with the slab's bytes from `first` on, as if it were dense.
  template <codec::BrickValues V>
  void copy_part(std::span<std::byte> to, V const& slab, Shape const& own, std::int64_t first) {
    if constexpr (codec::BrickView<V>) {
      using T = typename V::non_const_value_type;
      constexpr auto size = static_cast<std::int64_t>(sizeof(T));
      detail::bricks::GatherPoints<T> gather{reinterpret_cast<T*>(to.data()), slab.data(),
                                             first / size, own.axes};
      bool is_dense = true;
      for (std::int64_t axis = 0, dense = 1; axis < own.axes; dense *= own.extents[axis++]) {
        bool const is_x_first = options_.order == codec::IndexOrder::first_is_x;
        gather.extents[axis] = own.extents[axis];
        gather.strides[axis] =
            static_cast<std::int64_t>(slab.stride(is_x_first ? axis : own.axes - 1 - axis));
        is_dense &= gather.strides[axis] == dense || own.extents[axis] == 1;
      }
      if (is_dense) return copy_dense(to, slab.data(), first);
      Kokkos::parallel_for("latkit::bricks::gather_slab",
                           detail::Range<Exec>(exec_, 0, std::ssize(to) / size), gather);
      exec_.fence("latkit::bricks: the slab may change");
    } else {
      copy_dense(to, slab.data, first);
    }
  }

  void copy_dense(std::span<std::byte> to, void const* slab, std::int64_t first) {
    device_->copy(to.data(), static_cast<std::byte const*>(slab) + first, std::ssize(to));
  }

  Exec exec_;
  /// Null once the writer is closed.
  std::shared_ptr<detail::bricks::SlabDevice> device_;
  detail::StoragePointer storage_;
  std::string path_;
  std::vector<std::int64_t> extents_;
  codec::BrickOptions options_;
  FileSaveOptions saving_;
  /// Its type is known once there is an encoder.
  Shape shape_;
  std::unique_ptr<detail::bricks::SlabConsumer> encoder_;
  std::int64_t planes_ = 0;
};

}  // namespace latkit::io
