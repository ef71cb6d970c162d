// The work of a load: checking the destination against the set, and filling it.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/detail/entry_points.hpp>

namespace latkit::detail::cevec {

template <class Chosen, ExecutionSpace Exec>
using MemoryOr = typename std::conditional_t<std::is_void_v<Chosen>, Exec, Chosen>::memory_space;

/// A set that has been checked against the caller's lattice and options. Its calls are collective.
class Loader {
 public:
  template <class Options>
  Loader(Communicator const& comm, Context context, StoragePointer const& storage,
         std::string const& path, Lattice<5> const& lattice, Options const& options)
      : comm_(comm),
        context_(std::move(context)),
        meter_(options.progress),
        set_(open_set(comm, storage, path)),
        nmax_(options.nmax),
        verify_(options.verify),
        keep_16bit_(options.keep_16bit),
        grid_(agreed_grid(lattice)),
        files_{info().shape, AxisMap(lattice, path).to_file(lattice.extents())} {
    context_.legacy_order = options.legacy_order;
    context_.io_ranks = options.io_ranks;
    comm_.require_same(
        digest(path, nmax_.value_or(-1), verify_, options.buffer_bytes, options.transport,
               keep_16bit_, options.legacy_order, options.io_ranks),
        "the path or options of a load");
    require_sound(*set_, options.io_ranks);
  }

  io::CevecInfo const& info() const { return info_of(*set_); }
  /// The vectors that `nmax` selects.
  int nbasis() const { return first_basis_vectors(info(), nmax_); }
  int neig() const { return first_vectors(info().path, nmax_, files_.shape.neig); }

  template <MemorySpace BasisMemory, MemorySpace CoarseMemory>
  io::CevecSystem<BasisMemory, CoarseMemory> allocate() const {
    return allocate<float, BasisMemory, CoarseMemory>(nbasis(), neig());
  }

  /// Room for so many of the first vectors.
  template <class Real, MemorySpace BasisMemory, MemorySpace CoarseMemory>
  EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory> allocate(int basis,
                                                                            int coarse) const {
    io::CevecShape const& shape = files_.shape;
    int const packed = keep_16bit_ ? std::max(0, basis - shape.fp32_vectors()) : 0;
    try {
      return {{"latkit::cevec::basis",
               grid_,
               basis,
               io::cevec_components,
               Parity::odd,
               {shape.kind, packed, shape.nbasis}},
              {"latkit::cevec::coarse", grid_, coarse, shape.nbasis,
               keep_16bit_ ? shape.record() : codec::Fp16Row()},
              {}};
    } catch (Error const& error) {
      throw error.naming(info().path);
    }
  }

  /// Makes `system` the destination.
  template <ExecutionSpace Exec, class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
  void aim_at(Exec const& exec, EigenSystem<T, 5, BasisMemory, CoarseMemory> const& system) {
    prepare(system.grid(), system.basis.size(), system.coarse.size(), grid_.local_blocks(), [&] {
      check_system(info().path, system);
      check_packing(info().path, files_.shape, system);
      if (system.coarse.width() != files_.shape.nbasis) {
        fail(ErrorKind::usage, info().path, "its coarse vectors have ", files_.shape.nbasis,
             " coefficients, not ", system.coarse.width());
      }
    });
    request_.local_pass = [exec, system, files = files_](Mover& mover) {
      move_system<Direction::load>(exec, mover, files, system);
    };
  }

  template <ExecutionSpace Exec, FieldLike Fine, FieldLike Coarse>
  void aim_at(Exec const& exec, BlockGrid<5> const& grid, std::span<Fine const> basis,
              std::span<Coarse const> coarse) {
    prepare(grid, std::ssize(basis), std::ssize(coarse), coarse_box({}, coarse).volume(), [&] {
      check_vectors(info().path, grid, basis, coarse, files_.shape.nbasis);
      if (any_two_overlap(basis) || any_two_overlap(coarse)) {
        fail(ErrorKind::usage, info().path,
             "one destination aliases another; copies of a Field share its memory");
      }
    });
    require_same_coarse_boxes(comm_, coarse);
    request_.collective_pass = [=, this](Mover& mover) {
      move_fields<Direction::load>(exec, comm_, mover, files_, grid, basis, coarse);
    };
  }

  SplitReading const& start() {
    return reading_ = start_reading(*set_, context_, request_, verify_, meter_);
  }

  Report run(std::vector<double>& eigenvalues) {
    Report report = read_and_report(*set_, context_, request_, verify_, meter_);
    eigenvalues = info().eigenvalues;
    return report;
  }

 private:
  BlockGrid<5> agreed_grid(Lattice<5> const& lattice) const {
    comm_.require_same(digest(cuts_text(lattice.decomposition()), lattice.checkerboard()),
                       "the lattice or its decomposition");
    return info().block_grid(lattice);
  }

  void prepare(BlockGrid<5> const& grid, std::int64_t basis, std::int64_t coarse,
               std::int64_t coarse_blocks, FunctionRef<void()> check_more) {
    comm_.collectively([&] {
      if (grid.block() != grid_.block()) {
        fail(ErrorKind::usage, info().path, "its blocks are ", to_string(grid_.block()), ", not ",
             to_string(grid.block()));
      }
      bool const whole_basis = nmax_ || (files_.shape.kind == BasisKind::optimal && basis > 0);
      if (basis > nbasis() || coarse > neig() || (whole_basis && basis != nbasis()) ||
          (nmax_ && coarse != neig())) {
        fail(ErrorKind::usage, info().path, "it gives ", nbasis(), " basis and ", neig(),
             " coarse vectors, but the destination has ", basis, " and ", coarse);
      }
      check_more();
    });
    comm_.require_same(digest(basis, coarse), "the number of vectors to load");
    request_.nbasis = basis_to_read(context_, files_.shape, static_cast<int>(basis));
    request_.neig = static_cast<int>(coarse);
    request_.local_bytes = local_bytes(files_.shape, grid_.local_blocks(), request_.nbasis,
                                       coarse_blocks, request_.neig);
  }

  Communicator comm_;
  Context context_;
  Meter meter_;
  std::shared_ptr<OpenSet const> set_;
  std::optional<int> nmax_;
  io::Verify verify_;
  bool keep_16bit_;
  BlockGrid<5> grid_;
  FileGrid files_;
  ReadRequest request_;
  SplitReading reading_;
};

}  // namespace latkit::detail::cevec
