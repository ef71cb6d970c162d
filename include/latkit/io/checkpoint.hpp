// Checkpoints: .npy files that carry attributes, and load in either precision.
#pragma once

#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/attributes.hpp>
#include <latkit/io/checkpoint_info.hpp>
#include <latkit/io/npy_field.hpp>

#ifdef LATKIT_SEPARATE_COMPILATION
namespace latkit::detail {
Report write_checkpoint(FieldTransfer const& field, NpyLayout const& layout,
                        std::string const& path, io::Attributes const& attributes,
                        io::NpyOptions const& options, StoragePointer const& storage,
                        CrcFunction crc);
io::CheckpointReport read_checkpoint(FieldTransfer const& field, NpyLayout const& layout,
                                     std::string const& path, io::NpyOptions const& options,
                                     StoragePointer const& storage, CrcFunction crc);
io::CheckpointInfo survey_checkpoint(Communicator const& comm, std::string const& path,
                                     bool verifies, StoragePointer const& given);
}  // namespace latkit::detail
#endif

namespace latkit::io {

/// Saves a field as `save_npy` does, with attributes after the array, where NumPy does not look.
/// Collective; blocks. Throws the same Error on every rank.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that gathers the sites.
/// @param path The file, the same on all ranks.
/// @param field Any field whose elements are plain data.
/// @param attributes Those of rank 0 are stored. They may take 1 MiB, and a name 1 to 255 bytes.
/// @param options Syncing, overwriting and working memory. Attributes need the checksum.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, FieldLike F>
Report save_checkpoint(Exec const& exec, std::string const& path, F const& field,
                       Attributes const& attributes, NpyOptions const& options = {},
                       S const& storage = S()) {
  Kokkos::Profiling::ScopedRegion const region("latkit::save_checkpoint");
  auto const transfer = detail::FieldTransfer::of<detail::Direction::save>(exec, field);
  return detail::write_checkpoint(transfer, detail::npy_layout_of(field), path, attributes, options,
                                  detail::erase_storage(storage), &C::update);
}

/// Fills a field as `load_npy` does, but from a file in single or double precision, and returns the
/// attributes too. Rounding gets a notice. Collective; blocks. Throws the same Error on every rank;
/// also, with the field filled, if a value was too large for it.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that scatters the sites.
/// @param path The file, the same on all ranks.
/// @param field What is filled, on any decomposition.
/// @param options The checking and the working memory.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, FieldLike F>
CheckpointReport load_checkpoint(Exec const& exec, std::string const& path, F const& field,
                                 NpyOptions const& options = {}, S const& storage = S()) {
  Kokkos::Profiling::ScopedRegion const region("latkit::load_checkpoint");
  auto const transfer = detail::FieldTransfer::of<detail::Direction::load>(exec, field);
  return detail::read_checkpoint(transfer, detail::npy_layout_of(field), path, options,
                                 detail::erase_storage(storage), &C::update);
}

/// The type, shape and attributes of the checkpoint at `path` in `storage`, without reading its
/// array. Collective over `comm`; blocks. Throws the same Error on every rank.
template <ReadableStorage S = PosixStorage>
CheckpointInfo describe_checkpoint(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  return detail::survey_checkpoint(Communicator(comm), path, false, detail::erase_storage(storage));
}

/// Like `describe_checkpoint` with `comm`, `path` and `storage`, but it also reads the array if the
/// file states a CRC, and throws if that is wrong.
template <ReadableStorage S = PosixStorage>
CheckpointInfo verify_checkpoint(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  return detail::survey_checkpoint(Communicator(comm), path, true, detail::erase_storage(storage));
}

}  // namespace latkit::io
