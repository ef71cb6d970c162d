// What the public templates hand to the code that is the same for all types.
#pragma once

#include <latkit/io/cevec/detail/move_vectors.hpp>
#include <latkit/io/cevec/options.hpp>
#include <latkit/io/detail/background.hpp>

namespace latkit::detail::cevec {

/// Collective.
template <ExecutionSpace Exec>
Context make_context(Exec const& exec, Communicator const& comm, CrcFunction crc,
                     std::int64_t buffer_bytes, Transport transport) {
  comm.collectively([&] {
    if (buffer_bytes < 1) fail_usage("buffer_bytes must be positive, not ", buffer_bytes);
  });
  return {
      HostWorkers(exec), crc, {std::min(buffer_bytes, max_size)}, transport == Transport::staged};
}

template <io::Checksum C, ExecutionSpace Exec>
Context make_context(Exec const& exec, Communicator const& comm, std::int64_t buffer_bytes,
                     Transport transport = Transport::automatic) {
  return make_context(exec, comm, &C::update, buffer_bytes, transport);
}

template <io::Checksum C, ExecutionSpace Exec, class Options>
Context background_context(Exec const& exec, Communicator const& comm, AnyStorage const& storage,
                           std::string const& path, Options const& options) {
  comm.collectively([&] {
    check_background(storage, path, options.threads);
    if (options.io_ranks != 0)
      fail(ErrorKind::usage, path,
           "io_ranks is not for the background, whose threads cannot take turns");
  });
  exec.fence("latkit::cevec: the background thread does not wait for earlier work");
  Context context = make_context<C>(exec, comm, options.buffer_bytes, options.transport);
  context.workers = HostWorkers::separate(options.threads);
  context.in_background = true;
  return context;
}

/// A call on a whole set.
struct SetCall {
  Communicator comm;
  Context context;
  StoragePointer storage;
  std::string path;
};

/// Collective.
template <io::Checksum C, ExecutionSpace Exec, ReadableStorage S>
SetCall whole_set(Exec const& exec, MPI_Comm comm, S const& storage, std::string const& path,
                  std::int64_t buffer_bytes) {
  Communicator const ranks(comm);
  return {ranks, make_context<C>(exec, ranks, buffer_bytes), erase_storage(storage), path};
}

/// The first vectors of a set, and how to get them into memory.
struct ReadRequest {
  int nbasis = 0;
  int neig = 0;
  /// This rank's share of the reading, for the progress.
  std::int64_t local_bytes = 0;
  /// Together, and over all ranks, they move each wanted byte exactly once. They may be run again.
  std::function<void(Mover&)> collective_pass = {};
  std::function<void(Mover&)> local_pass = {};

  std::array<VectorRange, 2> wanted(io::CevecShape const& shape) const {
    return {VectorRange{0, nbasis}, VectorRange{shape.nbasis, neig}};
  }
  std::array<VectorRange, 2> unwanted(io::CevecShape const& shape) const {
    return {VectorRange{nbasis, shape.nbasis - nbasis},
            VectorRange{shape.nbasis + neig, shape.neig - neig}};
  }
};

/// The two parts of a reading in the background. They refer to all that it was started with.
struct SplitReading {
  std::function<void()> run_local;
  /// Collective.
  std::function<Report()> conclude;
};

/// How many of `available` vectors an `nmax` selects.
inline int first_vectors(std::string const& path, std::optional<int> const& nmax, int available) {
  if (nmax && *nmax < 0) fail(ErrorKind::usage, path, "nmax is negative: ", *nmax);
  return std::min(nmax.value_or(available), available);
}

inline int first_basis_vectors(io::CevecInfo const& info, std::optional<int> const& nmax) {
  int const leading = first_vectors(info.path, nmax, info.shape.nbasis);
  return info.shape.kind == BasisKind::optimal ? info.shape.nbasis : leading;
}

/// The vectors to save, whatever holds them.
struct SaveRequest {
  BlockGrid<5> grid;
  std::int64_t nbasis;
  std::int64_t neig;
  std::int64_t coarse_blocks;
  std::span<double const> eigenvalues;
  /// How the vectors are held: their kind, and unless they are plain their nsingle and group. The
  /// kind is read after `pass`, which may be the first to know it.
  io::CevecShape held;
  /// Local. Throws if the containers do not fit the format.
  std::function<void(FileGrid const&)> check;
  std::function<void(Mover&, FileGrid const&)> pass;
  Parity parity = Parity::odd;
  int components = io::cevec_components;
  /// What the set is made from, and so must not replace.
  std::vector<std::string> inputs = {};
  /// The eigenvalues get a digit more than GPT writes, if one of them needs it.
  bool exact_eigenvalues = false;
};

template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
io::CevecShape held_shape(EigenSystem<T, N, BasisMemory, CoarseMemory> const& system) {
  auto const& basis = system.basis;
  io::CevecShape held{.nsingle = basis.size() - basis.packed_size(), .kind = basis.kind()};
  if (system.coarse.is_packed()) {
    held.nsingle = system.coarse.packed_row().exact / 2;
    held.group = system.coarse.packed_row().group;
  }
  return held;
}

/// Its `pass` is local, and keeps the vectors alive.
template <ExecutionSpace Exec, class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
SaveRequest system_request(Exec const& exec, std::string const& path,
                           EigenSystem<T, 5, BasisMemory, CoarseMemory> const& system) {
  auto const& basis = system.basis;
  auto const check = [&](FileGrid const& files) {
    check_system(path, system);
    if (basis.size() != system.coarse.width()) {
      fail(ErrorKind::usage, path, "the coarse vectors need ", system.coarse.width(),
           " basis vectors, but there are ", basis.size(), "; was nmax used?");
    }
    check_packing(path, files.shape, system);
  };
  return {system.grid(),
          basis.size(),
          system.coarse.size(),
          system.grid().local_blocks(),
          system.eigenvalues,
          held_shape(system),
          check,
          [exec, system](Mover& mover, FileGrid const& files) {
            move_system<Direction::save>(exec, mover, files, system);
          },
          basis.parity(),
          basis.components()};
}

}  // namespace latkit::detail::cevec
