// Decoding a set tile by tile into .npy files.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/detail/placement.hpp>
#include <latkit/io/cevec/detail/reader.hpp>
#include <latkit/io/detail/npy.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail::cevec {

/// One output file.
struct DumpArray {
  std::string path;
  std::string header;
  VectorRange range;
  int components = 0;
  /// Of the values after the header.
  std::int64_t bytes = 0;
};

/// Writes the rows of a box to their places in the array. Local.
inline void write_rows(AnyFile& file, std::int64_t vector_offset, SiteIndexer<5> const& part,
                       SiteIndexer<5> const& whole, std::span<std::byte const> rows) {
  std::int64_t const row_bytes = std::ssize(rows) / part.size();
  int run_axes = 1;
  while (run_axes < 5 && part.box().extents[run_axes - 1] == whole.box().extents[run_axes - 1]) {
    ++run_axes;
  }
  for (std::int64_t row = 0, count = 0; row < part.size(); row += count) {
    Coord<5> const point = part.point(row);
    count = part.sites_left_in_slab(point, row, run_axes);
    file.write(vector_offset + whole.index(point) * row_bytes,
               rows.subspan(row * row_bytes, count * row_bytes));
  }
}

/// The tiles and batches of vectors in which the ranks take turns to write an array.
class DumpRounds {
 public:
  DumpRounds(Communicator const& comm, FileGrid const& files, DumpArray array,
             Context const& context)
      : comm_(comm),
        array_(std::move(array)),
        unit_(files.shape, array_.range),
        all_{{}, files.coarse_dims()},
        together_(needs_legacy_order(context, files.shape, array_.range) ? array_.range.count : 1),
        units_(std::max(together_,
                        context.budget.exchange() * 4 / (8 * array_.components * unit_.items()))),
        tiles_(all_, std::min(units_ / together_, divide_up(all_.volume(), comm.size()))) {}

  std::int64_t local_blocks() const {
    std::int64_t blocks = 0;
    for (std::int64_t i = comm_.rank(); i < tiles_.size(); i += comm_.size())
      blocks += tiles_[i].volume();
    return blocks;
  }

  template <HostExecutionSpace Host>
  void run(Placer<Direction::load, Host> const& placer, AnyFile& file) const {
    using T = Kokkos::complex<float>;
    VectorRange const& range = array_.range;
    if (range.count == 0) return;
    auto const step =
        static_cast<int>(std::min<std::int64_t>(range.count, units_ / tiles_.max_volume()));
    auto const buffer = allocate<Kokkos::View<T*, Kokkos::HostSpace>>(
        "latkit::cevec::dump", step * tiles_.max_volume() * unit_.items() * array_.components);
    auto const whole = unit_.items_of(all_);
    std::int64_t const vector_bytes = 8 * whole.size() * array_.components;
    for (std::int64_t i = comm_.rank(); i < tiles_.size(); i += comm_.size()) {
      auto const part = unit_.items_of(tiles_[i]);
      StridedVectors<T> const vectors{buffer.data(), part.size() * array_.components,
                                      array_.components};
      for (int first = range.first; first < range.end(); first += step) {
        VectorRange const some = range.clipped_to({first, step});
        placer.move_by_rows({tiles_[i], some}, vectors, FieldRows<SameOrder>{{}, part, {}});
        Stopwatch clock;
        for (int v = 0; v < some.count; ++v) {
          write_rows(file, std::ssize(array_.header) + (first - range.first + v) * vector_bytes,
                     part, whole, std::as_bytes(std::span(vectors[v].data, vectors.vector_stride)));
        }
        clock.lap(placer.mover().meter().phases()[Phase::write],
                  8 * some.count * vectors.vector_stride);
      }
    }
  }

 private:
  Communicator comm_;
  DumpArray array_;
  UnitGeometry unit_;
  Box<5> all_;
  /// Vectors that must be read at once.
  std::int64_t together_;
  std::int64_t units_;
  Tiling<5> tiles_;
};

inline std::array<DumpArray, 3> dump_arrays(io::CevecInfo const& info, FileGrid const& files,
                                            std::string const& folder, std::optional<int> nmax) {
  int const width = files.shape.nbasis;
  int const nbasis = first_basis_vectors(info, nmax);
  int const neig = first_vectors(info.path, nmax, files.shape.neig);
  std::string values = npy_header("<f8", {std::ssize(info.eigenvalues)});
  for (std::byte const byte : std::as_bytes(std::span(info.eigenvalues)))
    values += static_cast<char>(byte);
  return {DumpArray{join_path(folder, "basis.npy"),
                    npy_header("<c8", {nbasis, volume(files.dims) / 2, io::cevec_components}),
                    {0, nbasis},
                    io::cevec_components,
                    8 * nbasis * (volume(files.dims) / 2) * io::cevec_components},
          DumpArray{join_path(folder, "coarse.npy"),
                    npy_header("<c8", {neig, volume(files.coarse_dims()), width}),
                    {width, neig},
                    width,
                    8 * neig * volume(files.coarse_dims()) * width},
          DumpArray{join_path(folder, "evals.npy"), values, {}, 1}};
}

template <HostExecutionSpace Host>
Report dump_set(Host const& host, SetCall const& call, StoragePointer const& storage,
                std::string const& folder, io::CevecDumpOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::dump_cevec");
  OpenSet const set(call.comm, call.storage, call.path);
  Communicator const& comm = set.comm();
  Context context = call.context;
  Meter meter(options.progress);
  context.legacy_order = options.legacy_order;
  comm.require_same(digest(folder, options.dims.value_or(Coord<5>{}), options.nmax.value_or(-1),
                           options.verify, options.buffer_bytes, options.legacy_order),
                    "the paths or options of a dump");
  FileGrid const files{set.shape(), set.info().checked_dims(options.dims)};
  auto const arrays = dump_arrays(set.info(), files, folder, options.nmax);
  set.require_sound();
  set.require_indexed_eigenvalues();
  if (folder.empty()) fail_usage("the path of the output is empty");
  OutputFiles output(Ranks(comm), storage);
  std::vector<std::shared_ptr<AnyFile>> drafts;
  std::vector<std::int64_t> sizes;
  for (DumpArray const& array : arrays) {
    drafts.push_back(output.add({array.path, true, options.overwrite, {set.info().path}}));
    sizes.push_back(std::ssize(array.header) + array.bytes);
    comm.on_root([&] { drafts.back()->write_text(0, array.header); });
  }

  DumpRounds const basis(comm, files, arrays[0], context);
  DumpRounds const coarse(comm, files, arrays[1], context);
  int const nbasis = basis_to_read(context, files.shape, arrays[0].range.count);
  auto const pass = [&](Mover& mover) {
    Placer<Direction::load, Host> const placer(host, mover, files);
    basis.run(placer, *drafts[0]);
    coarse.run(placer, *drafts[1]);
  };
  int const neig = arrays[1].range.count;
  std::int64_t const bytes =
      local_bytes(files.shape, basis.local_blocks(), nbasis, coarse.local_blocks(), neig);
  ReadRequest const request{nbasis, neig, bytes, {}, pass};
  Report report = read_and_report(set, context, request, options.verify, meter);
  output.commit(sizes, report.notices);
  return report;
}

}  // namespace latkit::detail::cevec
