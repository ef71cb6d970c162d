// The operands of block algebra's kernels: parts of a basis and of coarse vectors, and fields.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/eigen/detail/row_readers.hpp>
#include <latkit/eigen/detail/workspace.hpp>

namespace latkit::detail {

/// Calls `visit(data, first, count)` for stretches of slices in `From`, with `data` where kernels
/// can reach it. With `write_back`, changes to the plain data are kept.
template <MemorySpace From, ExecutionSpace Exec, class T, class Visit>
void for_each_stretch(AlgebraWorkspace<Exec, T>& work, Slices<T> const& all, bool write_back,
                      Visit const& visit) {
  if (all.count == 0) return;
  if (Reaches<Exec, From> && work.options.transport != Transport::staged) {
    visit(all.data, 0, all.count);
  } else {
    work.stream.template run<From>(*work.exec, all, work.options.buffer_bytes, write_back, visit);
  }
}

/// Some blocks of a basis, where kernels can reach them. Blocks count from the panel's first.
template <class T>
struct BasisPanel {
  Stored<T> data;
  int plain_vectors;
  int packed_vectors;
  int components;
  std::int64_t sites;
  std::int64_t first_block;
  std::int64_t blocks;

  int vectors() const { return plain_vectors + packed_vectors; }
  std::int64_t dimension() const { return sites * components; }

  VectorBatch<T> plain_rows() const {
    return {data.plain, plain_vectors * dimension(), dimension()};
  }
  VectorBatch<std::uint16_t> packed_rows() const {
    return {data.packed, packed_vectors * sites * site_words, sites * site_words};
  }
  T* plain(std::int64_t block, int vector) const { return plain_rows().at(block, vector); }
  std::uint16_t* packed(std::int64_t block, int vector) const {
    return packed_rows().at(block, vector - plain_vectors);
  }

  /// At most `count` blocks from `first` on.
  BasisPanel part(std::int64_t first, std::int64_t count) const {
    BasisPanel result = *this;
    result.data = {plain(first, 0), packed(first, plain_vectors)};
    result.first_block += first;
    result.blocks = std::min(count, blocks - first);
    return result;
  }
};

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory, class Visit>
void for_each_panel(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                    bool write_back, Visit const& visit) {
  int const plain = basis.size() - basis.packed_size();
  std::int64_t const sites = basis.grid().sites_per_block(basis.parity());
  Slices<T> const blocks{{basis.view().data(), basis.packed_view().data()},
                         plain * basis.block_dimension(),
                         basis.packed_size() * sites * site_words,
                         basis.grid().local_blocks()};
  for_each_stretch<Memory>(work, blocks, write_back,
                           [&](Stored<T> const& data, std::int64_t first, std::int64_t count) {
                             visit(BasisPanel<T>{data, plain, basis.packed_size(),
                                                 basis.components(), sites, first, count});
                           });
}

/// Some coarse vectors, where kernels can reach them. Vectors count from the panel's first.
template <class T>
struct CoarsePanel {
  Stored<T> data;
  /// Of packed vectors; it has no coded floats for plain ones.
  codec::Fp16Row row;
  std::int64_t blocks;
  int width;
  int first;
  int count;

  bool is_packed() const { return row.coded != 0; }
  /// The coefficients of one vector.
  std::int64_t length() const { return blocks * width; }
};

/// Calls `visit(panel)` for the coarse vectors `first .. first + count - 1`.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory, class Visit>
void for_each_panel(AlgebraWorkspace<Exec, T>& work, CoarseVectors<T, N, Memory> const& coarse,
                    int first, int count, Visit const& visit) {
  std::int64_t const blocks = coarse.lattice().local_box().volume();
  std::int64_t const plain = coarse.is_packed() ? 0 : blocks * coarse.width();
  std::int64_t const packed = coarse.is_packed() ? blocks * coarse.packed_row().words() : 0;
  Slices<T> const vectors{
      {coarse.view().data() + first * plain, coarse.packed_view().data() + first * packed},
      plain,
      packed,
      blocks > 0 ? count : 0};
  for_each_stretch<Memory>(work, vectors, false,
                           [&](Stored<T> const& data, std::int64_t start, std::int64_t some) {
                             visit(CoarsePanel<T>{data, coarse.packed_row(), blocks, coarse.width(),
                                                  static_cast<int>(start), static_cast<int>(some)});
                           });
}

/// Fields, and the coefficients of each of them in each local block.
template <class T, Accessor A>
struct BlockOperands {
  AccessorTable<A> fields;
  int count;
  /// The local site of each (block, site within it).
  std::int64_t const* sites;
  T* coefficients;
  std::int64_t blocks;
  int width;
  /// How many of the call's fields come before these.
  int before = 0;

  /// By (block of the panel, field).
  VectorBatch<T> coefficient_rows(BasisPanel<T> const& panel) const {
    return {coefficients + panel.first_block * width, width, blocks * width};
  }
  T& coefficient(BasisPanel<T> const& panel, int field, std::int64_t block, int vector) const {
    return coefficient_rows(panel).at(block, field)[vector];
  }
};

/// Coefficients (field, block, i) and their amplitudes (field, mode) in the eigenvectors.
template <class T>
struct ModeOperands {
  T* coefficients;
  host::Sum* amplitudes;
  int fields;
  int modes;
};

template <ExecutionSpace Exec, class T>
void set_zero(Exec const& exec, T* data, std::int64_t count) {
  Kokkos::parallel_for(
      "latkit::blocks::zero", Range<Exec>(exec, 0, count),
      KOKKOS_LAMBDA(std::int64_t i) { data[i] = T(); });
}

}  // namespace latkit::detail
