// Any field as one .npy file, bit for bit: checkpoints that NumPy reads.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy_layout.hpp>
#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/npy_options.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/plan/copy_plan.hpp>

#ifdef LATKIT_SEPARATE_COMPILATION
namespace latkit::detail {
Report transfer_npy(Direction way, FieldTransfer const& field, NpyLayout const& layout,
                    std::string const& path, io::NpyOptions const& options,
                    StoragePointer const& storage, CrcFunction crc);
}
#else
#include <latkit/io/detail/npy_file.hpp>
#endif

namespace latkit::io {

/// Saves a field, without its ghosts, as an array with the slowest axis first and the components
/// last. The file does not depend on the ranks or the memory layout, and a stop leaves the old file
/// or the whole new one. Collective; blocks. Throws the same Error on every rank.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that gathers the sites.
/// @param path The file, the same on all ranks.
/// @param field Any field whose elements are plain data.
/// @param options The checksum, syncing, overwriting and working memory.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, FieldLike F>
Report save_npy(Exec const& exec, std::string const& path, F const& field,
                NpyOptions const& options = {}, S const& storage = S()) {
  Kokkos::Profiling::ScopedRegion const region("latkit::save_npy");
  auto const transfer = detail::FieldTransfer::of<detail::Direction::save>(exec, field);
  return detail::transfer_npy(detail::Direction::save, transfer, detail::npy_layout_of(field), path,
                              options, detail::erase_storage(storage), &C::update);
}

/// Fills a field, but not its ghosts, from a file of its type and shape. Collective; blocks. Throws
/// the same Error on every rank. A file of another type, shape, parity or size leaves the field as
/// it was; a failed read or a wrong CRC does not.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that scatters the sites.
/// @param path The file, the same on all ranks.
/// @param field What is filled, on any decomposition.
/// @param options The checking and the working memory.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, FieldLike F>
Report load_npy(Exec const& exec, std::string const& path, F const& field,
                NpyOptions const& options = {}, S const& storage = S()) {
  Kokkos::Profiling::ScopedRegion const region("latkit::load_npy");
  auto const transfer = detail::FieldTransfer::of<detail::Direction::load>(exec, field);
  return detail::transfer_npy(detail::Direction::load, transfer, detail::npy_layout_of(field), path,
                              options, detail::erase_storage(storage), &C::update);
}

}  // namespace latkit::io
