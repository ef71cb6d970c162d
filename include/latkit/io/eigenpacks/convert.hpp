// Compressing, expanding and converting stored eigenvectors.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/eigenpacks/conversion.hpp>
#include <latkit/io/eigenpacks/detail/from_set.hpp>
#include <latkit/io/eigenpacks/detail/from_vectors.hpp>

namespace latkit::io {

/// Writes stored eigenvectors in another format.
///
/// Uncompressed vectors, in any field file, are compressed; only the basis and a batch of them are
/// in memory. A compressed set is loaded, and then written in another compressed format without
/// being compressed again, or expanded a batch at a time.
///
/// Collective; blocks. Throws on all ranks if the source is damaged, and before the work starts if
/// the output cannot hold it or may not be replaced. A stop leaves the old output or the whole new
/// one.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that does the work.
/// @param comm The ranks that share it; any number.
/// @param source A field file, or a set as for `read_eigenvectors_info`.
/// @param destination As for `save_eigenvectors` or FieldFileWriter.
/// @param options The new format, the compression, and how to read and write.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
EigenConversion convert_eigenvectors(Exec const& exec, MPI_Comm comm, std::string const& source,
                                     std::string const& destination,
                                     EigenConvertOptions const& options,
                                     S const& storage = S()) try {
  namespace packs = detail::eigenpacks;
  Kokkos::Profiling::ScopedRegion const region("latkit::convert_eigenvectors");
  detail::Stopwatch const clock;
  packs::ConversionJob job{packs::access_to<C>(Communicator(comm), storage), source, destination,
                           options};
  packs::Found const found = job.find_source();
  if (!found.set) {
    packs::convert_vectors(exec, job, found.file);
  } else if (found.set->info.shape.bits == 64 && !job.writes(EigenFormat::cevec)) {
    packs::SetConversion<double, Exec>(exec, job, *found.set).run();
  } else {
    packs::SetConversion<float, Exec>(exec, job, *found.set).run();
  }
  job.result.report.total.seconds = job.access.comm.all_reduce(clock.seconds(), MPI_MAX);
  return job.result;
} catch (Error const& error) {
  throw error.naming(source);
}

}  // namespace latkit::io
