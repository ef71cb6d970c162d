// The uncompressed eigenvectors in a field file, as a source for `compress`.
#pragma once

#include <latkit/io/eigenpacks/detail/streaming.hpp>
#include <latkit/io/eigenpacks/options.hpp>

namespace latkit::io {

/// A VectorSource that reads a file, which it keeps open.
template <class T, int N, ExecutionSpace Exec>
struct StreamedVectors : VectorSource<T, N, Exec> {
  /// Those of the vectors, as far as the file has them.
  std::vector<double> eigenvalues;
  /// For `CompressOptions::batch`: the most that is of use and keeps the fine vectors in memory
  /// within `buffer_bytes`. QUDA's file is read whole for each batch, so give that all you can.
  int batch = 1;
  /// All reads so far.
  std::shared_ptr<Report const> report;
};

/// Opens a list of eigenvectors in a field file of any format. They are read, and their checksums
/// verified, a batch at a time. Collective; blocks. Throws on all ranks if the file holds no such
/// list, or one on another lattice.
/// @tparam Real The precision in which the vectors are read, whatever the file's is.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that scatters the sites.
/// @param path As for FieldFileReader.
/// @param lattice That of the block grid, with a fifth axis last. Further axes have extent 1.
/// @param options Which vectors and sites to take, and how to read.
/// @param storage The policy's object, if it has a state.
template <std::floating_point Real = float, ReadableStorage S = PosixStorage, Checksum C = Crc32,
          ExecutionSpace Exec, int N>
StreamedVectors<Kokkos::complex<Real>, N, Exec> stream_vectors(
    Exec const& exec, std::string const& path, Lattice<N> const& lattice,
    VectorStreamOptions const& options = {}, S const& storage = S()) {
  namespace packs = detail::eigenpacks;
  using T = Kokkos::complex<Real>;
  packs::Series const series;
  auto const file =
      packs::access_to<C>(lattice.comm(), storage).open(path, packs::for_reader(options, series));
  FieldFileInfo const& info = packs::info_of(file);
  EigenShape const shape = packs::selected_vectors(path, info, options);
  packs::require_lattice(path, info.vectors.each.extents, info.vectors.each.checkerboard, lattice);
  if (detail::axes_in_files(lattice) != detail::ascending<N>) {
    detail::fail(ErrorKind::usage, path, "vectors are streamed with their fifth axis last");
  }
  std::vector<double> eigenvalues = info.eigenvalues;
  if (options.nmax && std::ssize(eigenvalues) > shape.vectors) eigenvalues.resize(shape.vectors);
  auto const report = detail::share_new<Report>();
  return {packs::source_over<T, N>(exec, file, shape, series, report), std::move(eigenvalues),
          packs::batch_for<T>(info, shape, lattice, options.file.buffer_bytes), report};
}

}  // namespace latkit::io
