// One vector as a field that a file can take, and its copies from and to memory that is arranged
// block by block.
#pragma once

#include <latkit/codec/fp16.hpp>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/eigen/eigen_system.hpp>
#include <latkit/io/cevec/detail/limits.hpp>

namespace latkit::detail::eigenpacks {

/// One vector in memory that is arranged by blocks. A block's rows follow each other.
template <class T>
struct BlockedRows {
  T* data;
  std::int64_t block_stride;
  std::int64_t rows_per_block;
  int width;
};

/// Copies such rows to the rows of an array that a table lists, or back.
template <class T>
struct CopyRows {
  using Bounds = LightBounds;

  BlockedRows<T> blocked;
  T* array;
  /// Without it the order is kept.
  std::int64_t const* table;
  bool to_array;
  /// An item is `run` elements of a row.
  int run;
  Divisor<std::int64_t> runs;
  Divisor<std::int64_t> rows_per_block;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    int const first = run * runs.split(item);
    T* const listed = array + (table != nullptr ? table[item] : item) * blocked.width + first;
    std::int64_t const row = rows_per_block.split(item);
    T* const in_block = blocked.data + item * blocked.block_stride + row * blocked.width + first;
    T* const to = to_array ? listed : in_block;
    T const* const from = to_array ? in_block : listed;
    for (int i = 0; i < run; ++i) to[i] = from[i];
  }
};

template <ExecutionSpace Exec, class T>
void copy_rows(Exec const& exec, BlockedRows<T> const& blocked, T* array, std::int64_t const* table,
               std::int64_t rows, bool to_array) {
  int const run = CpuForms<Exec> ? blocked.width : 1;
  for_each_item(
      "latkit::eigenpacks::copy_rows", exec, rows * (blocked.width / run),
      CopyRows<T>{blocked, array, table, to_array, run, Divisor<std::int64_t>(blocked.width / run),
                  Divisor<std::int64_t>(blocked.rows_per_block)});
}

/// For each (block, site within it), its number among `sites`, whose axes are `order`.
template <ExecutionSpace Exec, int N>
void list_sites(Exec const& exec, std::int64_t* table, SiteIndexer<N> sites, Coord<N> order,
                Box<N> blocks, Coord<N> block, Coord<N> checkerboard) {
  std::int64_t const each = sites.size() / std::max<std::int64_t>(1, blocks.volume());
  Kokkos::parallel_for(
      "latkit::eigenpacks::list_sites", Range<Exec>(exec, 0, sites.size()),
      KOKKOS_LAMBDA(std::int64_t i) {
        SiteIndexer<N> const in_block({blocks.point(i / each) * block, block}, checkerboard,
                                      sites.parity());
        table[i] = sites.index(select_axes(in_block.point(i % each), order));
      });
}

/// Its calls are collective, and their work is queued on `Exec`, which reaches `Memory`.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
class Stage {
 public:
  using Vector = WrappedField<N, typename Exec::memory_space, StridedAccessor<T>>;

  static Stage for_basis(Exec const& exec, BlockGrid<N> const& grid, Parity parity,
                         int components) {
    return {exec, grid, grid.aligned(), grid.block(), parity, components};
  }
  static Stage for_coarse(Exec const& exec, BlockGrid<N> const& grid, int width) {
    return {exec, grid, grid.coarse(), ones<N>, Parity::all, width};
  }

  Exec const& exec() const { return exec_; }

  /// Its axes are in the files' order.
  Vector field() const { return {lattice_, width_, parity_, {values_.data(), width_, 1, {}}}; }

  void take(BlockBasis<T, N, Memory> const& basis, int vector) {
    int const packed = vector - (basis.size() - basis.packed_size());
    if (packed < 0) return copy(rows_of(basis.view(), vector, width_), values_.data(), true);
    codec::Fp16Row const site{0, 2 * width_, 2 * width_};
    decode(rows_of(basis.packed_view(), packed, static_cast<int>(site.words())), site);
  }

  void take(CoarseVectors<T, N, Memory> const& coarse, int vector) {
    if (coarse.is_packed()) {
      decode(records_of(coarse.packed_view(), vector), coarse.packed_row());
    } else {
      copy(records_of(coarse.view(), vector), values_.data(), true);
    }
  }

  void give(BlockBasis<T, N, Memory> const& basis, int vector) const {
    copy(rows_of(basis.view(), vector, width_), values_.data(), false);
  }

  void give(CoarseVectors<T, N, Memory> const& coarse, int vector) const {
    copy(records_of(coarse.view(), vector), values_.data(), false);
  }

 private:
  template <class Element>
  using Buffer = Kokkos::View<Element*, typename Exec::memory_space>;
  template <class Element>
  using Vectors = Kokkos::View<Element***, Kokkos::LayoutRight, Memory>;

  Stage(Exec const& exec, BlockGrid<N> const& grid, Lattice<N> const& lattice,
        Coord<N> const& block, Parity parity, int width)
      : exec_(exec), lattice_(lattice), parity_(parity), width_(width) {
    Coord<N> const order = axes_in_files(grid.fine());
    if (order != ascending<N>) lattice_ = lattice.sub_lattice(order);
    SiteIndexer<N> const sites = lattice_.local_sites(parity);
    lattice.comm().collectively([&] {
      reserve(table_, "latkit::eigenpacks::sites", sites.size());
      reserve(values_, "latkit::eigenpacks::vector", sites.size() * width);
    });
    list_sites(exec, table_.data(), sites, order, grid.coarse().local_box(), block,
               lattice.checkerboard());
  }

  std::int64_t rows() const { return static_cast<std::int64_t>(table_.size()); }

  /// Of a View of (block, vector, element).
  template <class Element>
  static BlockedRows<Element> rows_of(Vectors<Element> const& view, int vector, int width) {
    auto const length = static_cast<std::int64_t>(view.extent(2));
    return {view.extent(0) > 0 ? view.data() + vector * length : nullptr,
            view.extent_int(1) * length, length / width, width};
  }

  /// Of a View of (vector, block, element).
  template <class Element>
  static BlockedRows<Element> records_of(Vectors<Element> const& view, int vector) {
    int const width = view.extent_int(2);
    return {view.data() + vector * view.extent(1) * view.extent(2), width, 1, width};
  }

  template <class Element>
  void copy(BlockedRows<Element> const& blocked, Element* array, bool to_array) const {
    copy_rows(exec_, blocked, array, table_.data(), rows(), to_array);
  }

  void decode(BlockedRows<std::uint16_t> const& blocked, codec::Fp16Row const& row) {
    lattice_.comm().collectively(
        [&] { reserve(words_, "latkit::eigenpacks::words", rows() * blocked.width); });
    copy(blocked, words_.data(), true);
    fp16::decode_on(exec_, row, reinterpret_cast<float*>(values_.data()), words_.data(), rows(),
                    {});
  }

  Exec exec_;
  Lattice<N> lattice_;
  Parity parity_;
  int width_;
  Buffer<std::int64_t> table_;
  Buffer<T> values_;
  Buffer<std::uint16_t> words_;
};

}  // namespace latkit::detail::eigenpacks
