// Loading compressed eigenvectors.
//
// These calls are collective over the lattice's ranks and block. They throw the same Error on every
// rank; memory that was being filled then holds nothing usable. The lattice has five axes, with the
// checkerboard on x, y, z and t and the fifth axis last or first.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/reader.hpp>

namespace latkit {
namespace detail::cevec {

template <class Chosen, ExecutionSpace Exec>
using MemoryOr = typename std::conditional_t<std::is_void_v<Chosen>, Exec, Chosen>::memory_space;

/// A set that has been checked against the caller's lattice and options.
class Loader {
 public:
  template <class Options>
  Loader(Context context, StoragePointer storage, std::string const& path,
         Lattice<5> const& lattice, Options const& options)
      : context_(std::move(context)),
        meter_(options.progress),
        set_(lattice.comm(), std::move(storage), path),
        nmax_(options.nmax),
        verify_(options.verify),
        grid_(set_.info().block_grid(lattice)),
        files_{set_.shape(), AxisMap(lattice, path).to_file(lattice.extents())} {
    set_.comm().require_same(
        digest(path, nmax_.value_or(-1), verify_, options.buffer_bytes, options.transport),
        "the path or options of a load");
    set_.require_sound();
  }

  io::CevecInfo const& info() const { return set_.info(); }
  BlockGrid<5> const& grid() const { return grid_; }
  int nbasis() const { return first_vectors(info().path, nmax_, files_.shape.nbasis); }
  int neig() const { return first_vectors(info().path, nmax_, files_.shape.neig); }

  template <ExecutionSpace Exec, class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
  Report load(Exec const& exec, EigenSystem<T, 5, BasisMemory, CoarseMemory>& system) {
    check_destination(system.grid(), system.basis.size(), system.coarse.size(), [&] {
      check_system(info().path, system);
      if (system.coarse.width() != files_.shape.nbasis) {
        fail(ErrorKind::usage, info().path, "its coarse vectors have ", files_.shape.nbasis,
             " coefficients, not ", system.coarse.width());
      }
    });
    return run(system.basis.size(), system.coarse.size(), grid_.local_blocks(), system.eigenvalues,
               [&](Mover& mover) {
                 move_system<Direction::load>(exec, set_.comm(), mover, files_, system);
               });
  }

  template <ExecutionSpace Exec, FieldLike Fine, FieldLike Coarse>
  Report load(Exec const& exec, BlockGrid<5> const& grid, std::span<Fine const> basis,
              std::span<Coarse const> coarse, std::vector<double>& eigenvalues) {
    check_destination(grid, std::ssize(basis), std::ssize(coarse),
                      [&] { check_fields(info().path, grid, basis, coarse, files_.shape.nbasis); });
    return run(static_cast<int>(basis.size()), static_cast<int>(coarse.size()),
               coarse_box({}, coarse).volume(), eigenvalues, [&](Mover& mover) {
                 move_fields<Direction::load>(exec, set_.comm(), mover, files_, grid, basis,
                                              coarse);
               });
  }

 private:
  void check_destination(BlockGrid<5> const& grid, std::int64_t basis, std::int64_t coarse,
                         std::function<void()> const& check_more) const {
    set_.comm().collectively([&] {
      if (grid.block() != grid_.block()) {
        fail(ErrorKind::usage, info().path, "its blocks are ", to_string(grid_.block()), ", not ",
             to_string(grid.block()));
      }
      if (nmax_ ? basis != nbasis() || coarse != neig() : basis > nbasis() || coarse > neig()) {
        fail(ErrorKind::usage, info().path, "it gives ", nbasis(), " basis and ", neig(),
             " coarse vectors, but the destination has ", basis, " and ", coarse);
      }
      check_more();
    });
    set_.comm().require_same(digest(basis, coarse), "the number of vectors to load");
  }

  Report run(int basis, int coarse, std::int64_t coarse_blocks, std::vector<double>& eigenvalues,
             std::function<void(Mover&)> pass) {
    ReadRequest const request{
        basis, coarse,
        local_bytes(files_.shape, grid_.local_blocks(), basis, coarse_blocks, coarse),
        std::move(pass)};
    Report report = read_and_report(set_, context_, request, verify_, meter_);
    eigenvalues = info().eigenvalues;
    return report;
  }

  Context context_;
  Meter meter_;
  OpenSet set_;
  std::optional<int> nmax_;
  io::Verify verify_;
  BlockGrid<5> grid_;
  FileGrid files_;
};

}  // namespace detail::cevec

namespace io {

/// An EigenSystem, with the report of the load that made it.
template <MemorySpace BasisMemory, MemorySpace CoarseMemory>
struct LoadedCevec : CevecSystem<BasisMemory, CoarseMemory> {
  Report report;
};

/// Loads a set into new memory. Where the lattice's boxes cut blocks, the result is on the
/// decomposition `grid().aligned()`.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec,
          class BasisSpace = void, class CoarseSpace = BasisSpace>
LoadedCevec<detail::cevec::MemoryOr<BasisSpace, Exec>, detail::cevec::MemoryOr<CoarseSpace, Exec>>
load_cevec(Exec const& exec, std::string const& path, Lattice<5> const& lattice,
           CevecLoadOptions<BasisSpace, CoarseSpace> const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  Kokkos::Profiling::ScopedRegion const region("latkit::load_cevec");
  Loader loader(make_context<C>(exec, options.buffer_bytes, options.transport),
                detail::erase_storage(storage), path, lattice, options);
  try {
    CevecSystem<MemoryOr<BasisSpace, Exec>, MemoryOr<CoarseSpace, Exec>> system{
        {"latkit::cevec::basis", loader.grid(), loader.nbasis(), cevec_components, Parity::odd},
        {"latkit::cevec::coarse", loader.grid(), loader.neig(), loader.info().shape.nbasis},
        {}};
    Report report = loader.load(exec, system);
    return {std::move(system), std::move(report)};
  } catch (Error const& error) {
    throw error.naming(path);
  }
}

/// Loads the first vectors of a set into an EigenSystem, as many as that has.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, class Real,
          MemorySpace BasisMemory, MemorySpace CoarseMemory>
Report load_cevec_into(Exec const& exec, std::string const& path,
                       EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory>& system,
                       CevecLoadOptions<> const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  Kokkos::Profiling::ScopedRegion const region("latkit::load_cevec");
  return Loader(make_context<C>(exec, options.buffer_bytes, options.transport),
                detail::erase_storage(storage), path, system.grid().fine(), options)
      .load(exec, system);
}

/// Loads the first vectors of a set into the caller's fields, one for each. `basis` is on the odd
/// sites of `grid.fine()`, whose boxes may cut blocks. `coarse` is on any decomposition of the
/// coarse lattice, with a component for each basis vector of the set.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec,
          CevecFields Basis, CevecFields Coarse>
Report load_cevec_into(Exec const& exec, std::string const& path, BlockGrid<5> const& grid,
                       Basis const& basis, Coarse const& coarse, std::vector<double>& eigenvalues,
                       CevecLoadOptions<> const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  Kokkos::Profiling::ScopedRegion const region("latkit::load_cevec");
  return Loader(make_context<C>(exec, options.buffer_bytes, options.transport),
                detail::erase_storage(storage), path, grid.fine(), options)
      .load(exec, grid, detail::operand_span(basis), detail::operand_span(coarse), eigenvalues);
}

/// One rank's memory, in bytes.
struct CevecMemory {
  std::int64_t basis = 0;
  std::int64_t coarse = 0;
  /// An upper bound on what is used only during the load.
  std::int64_t working = 0;

  std::int64_t total() const { return basis + coarse + working; }
};

/// What `load_cevec` will need on this rank. Local; it reads and allocates nothing.
template <class BasisSpace = void, class CoarseSpace = BasisSpace>
CevecMemory cevec_load_memory(CevecInfo const& info, Lattice<5> const& lattice,
                              CevecLoadOptions<BasisSpace, CoarseSpace> const& options = {}) {
  using detail::cevec::first_vectors;
  CevecShape const& shape = info.shape;
  std::int64_t const blocks = info.block_grid(lattice).local_blocks();
  std::int64_t const unit = 96 * shape.block_sites();
  std::int64_t const record = std::int64_t{8} * shape.nbasis;
  std::int64_t const lists =
      64 * (std::int64_t{info.files()} + shape.nbasis + shape.neig + std::ssize(info.eigenvalues));
  return {blocks * unit * first_vectors(info.path, options.nmax, shape.nbasis),
          blocks * record * first_vectors(info.path, options.nmax, shape.neig),
          std::max(options.buffer_bytes, 4 * std::max(unit, record)) + lists};
}

}  // namespace io
}  // namespace latkit
