// Any field as one .npy file, bit for bit: checkpoints that NumPy reads.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/npy_transfer.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/plan/copy_plan.hpp>
#include <latkit/plan/detail/global_order.hpp>

namespace latkit {
namespace detail {

template <bool Saving, ExecutionSpace Exec, FieldLike F>
Report transfer_npy(Exec const& exec, std::string const& path, F const& field,
                    io::NpyOptions const& options, StoragePointer storage, CrcFunction crc) {
  using T = std::remove_const_t<typename F::value_type>;
  using Rows = Kokkos::View<T**, Kokkos::LayoutRight, PinnedSpace>;
  static_assert(std::is_trivially_destructible_v<T> && !std::is_pointer_v<T>,
                "latkit: only elements that are plain data can be saved");
  auto const& lattice = field.lattice();
  require_same_boxes(lattice);
  NpyTransfer transfer(lattice.comm(), std::move(storage), crc, path,
                       NpyLayout(npy_type<T>(), sizeof(T), field.components(), lattice.extents(),
                                 lattice.checkerboard(), field.parity()),
                       options);
  Rows buffer;
  lattice.comm().collectively([&] {
    buffer = allocate<Rows>("latkit::npy::buffer", transfer.piece_sites(), field.components());
  });
  auto const move = [&](std::int64_t first, std::int64_t count) {
    CopyPlan<Exec> const plan(exec, lattice.comm(), transfer.piece_sites(),
                              lattice.local_sites(field.parity()).size(),
                              runs_in_file_order(lattice, field.parity(), first, count),
                              {.transport = options.transport});
    if constexpr (Saving) {
      plan(exec, buffer, field);
    } else {
      plan.reversed()(exec, field, buffer);
    }
    exec.fence("latkit::npy: the host uses the buffer next");
  };
  auto* const bytes = reinterpret_cast<std::byte*>(buffer.data());
  return Saving ? transfer.save(bytes, move) : transfer.load(bytes, move);
}

}  // namespace detail

namespace io {

/// Saves a field, without its ghosts, as an array with the slowest axis first and the components
/// last. The file does not depend on the ranks or the memory layout, and a stop leaves the old file
/// or the whole new one. Collective; blocks. Throws the same Error on every rank.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, FieldLike F>
Report save_npy(Exec const& exec, std::string const& path, F const& field,
                NpyOptions const& options = {}, S const& storage = S()) {
  Kokkos::Profiling::ScopedRegion const region("latkit::save_npy");
  return detail::transfer_npy<true>(exec, path, field, options, detail::erase_storage(storage),
                                    &C::update);
}

/// Fills a field, but not its ghosts, from a file of its type and shape. Collective; blocks. Throws
/// the same Error on every rank. A file of another type, shape, parity or size leaves the field as
/// it was; a failed read or a wrong CRC does not.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, FieldLike F>
Report load_npy(Exec const& exec, std::string const& path, F const& field,
                NpyOptions const& options = {}, S const& storage = S()) {
  Kokkos::Profiling::ScopedRegion const region("latkit::load_npy");
  return detail::transfer_npy<false>(exec, path, field, options, detail::erase_storage(storage),
                                     &C::update);
}

}  // namespace io
}  // namespace latkit
