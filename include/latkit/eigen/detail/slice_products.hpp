// Inner products between the rows of two lists of fields, summed over each of a rank's slices.
//
// A block of each list is copied into rows, a tile of sites at a time, and the products are those
// of block algebra. On a CPU each thread has its own tiles, and the left block stays in its L2
// cache. A GPU takes one long tile after another. Sums over tiles are in double.
#pragma once

#include <algorithm>
#include <functional>
#include <latkit/eigen/detail/projection.hpp>
#include <latkit/eigen/detail/slice_sites.hpp>
#include <latkit/eigen/vector_source.hpp>
#include <memory>
#include <span>
#include <vector>

namespace latkit::detail {

/// A list of fields of any type, of which a batch is in memory at a time.
template <class T>
struct SliceOperand {
  int count;
  int components;
  Parity parity;
  int batch;
  /// Collective. Brings the batch that starts at this field.
  std::function<void(int first)> load;
  /// Copies a tile of fields of that batch: with a CPU's forms at once, on the calling thread, and
  /// otherwise by a kernel.
  std::function<void(T* to, int first, int fields, SiteTile const& tile)> gather;
};

/// The fields must outlive the result, and have the same parity and components.
template <class T, ExecutionSpace Exec, FieldLike F>
SliceOperand<T> operand_of_fields(Exec const& exec, std::span<F const> fields) {
  SliceOperand<T> operand{static_cast<int>(fields.size()),
                          fields[0].components(),
                          fields[0].parity(),
                          static_cast<int>(fields.size()),
                          [](int) {},
                          {}};
  if constexpr (CpuForms<Exec>) {
    operand.gather = [fields](T* to, int first, int count, SiteTile const& tile) {
      gather_tile(to, fields, first, count, tile);
    };
  } else {
    auto const store = share_new<AccessorStore<typename Exec::memory_space>>();
    operand.gather = [exec, store, table = accessors_of(exec, *store, fields),
                      components = operand.components](T* to, int first, int count,
                                                       SiteTile const& tile) {
      for_each_item("latkit::contract::gather", exec, std::int64_t{count} * tile.padded,
                    GatherTile<AccessorOf<F>, T>{table, to, tile, first, components,
                                                 Divisor<std::int64_t>(tile.padded)});
    };
  }
  return operand;
}

/// Collective. It owns `batch` fields, into which it reads `source`.
template <class T, ExecutionSpace Exec, class Element, int N>
SliceOperand<T> operand_of_source(Exec const& exec, Lattice<N> const& lattice,
                                  VectorSource<Element, N, Exec> const& source, int batch) {
  using Held = Field<Element, N, Exec>;
  auto const fields = share_new<std::vector<Held>>();
  while (std::ssize(*fields) < std::clamp(source.count, 1, batch)) {
    fields->emplace_back("latkit::contract::batch", lattice, source.components, source.parity);
  }
  SliceOperand<T> operand = operand_of_fields<T>(exec, std::span<Held const>(*fields));
  operand.count = source.count;
  operand.load = [exec, source, fields, held = -1](int first) mutable {
    if (std::exchange(held, first) == first) return;
    auto const count = std::min<std::size_t>(fields->size(), source.count - first);
    source.read(first, std::span<Held const>(*fields).first(count));
    exec.fence("latkit::contract: the host's threads may read the batch next");
  };
  return operand;
}

/// The sums of a block of each list, on the host.
struct SliceBlock {
  host::Sum const* conjugates;
  int left_first;
  int left_fields;
  int right_first;
  int right_fields;
  int left_rows;
  int right_rows;
  int insertions;

  /// Of this rank's slice number `slice`, with rows that count from the block's first.
  host::Sum at(int slice, int insertion, int left_row, int right_row) const {
    std::int64_t const matrix = std::int64_t{slice} * insertions + insertion;
    return Kokkos::conj(conjugates[(matrix * left_rows + left_row) * right_rows + right_row]);
  }
};

/// The fields of a list that are multiplied at a time.
inline constexpr int fields_per_block = 64;

template <ExecutionSpace Exec, class T>
class SliceProducts {
 public:
  using Memory = typename Exec::memory_space;
  using Real = typename T::value_type;

  /// @param insertions Each gives a product. Their phases are in the order of `sites`.
  /// @param row_components So many consecutive components of a field form one row.
  SliceProducts(Exec const& exec, SliceSites<Memory> const& sites, SliceOperand<T> const& left,
                SliceOperand<T> const& right, std::vector<Insertion<T>> insertions,
                int row_components, AlgebraOptions const& options)
      : sites_(sites),
        left_(left),
        right_(right),
        insertions_(std::move(insertions)),
        row_components_(row_components) {
    work_.exec = exec;
    work_.options = options;
  }

  /// Collective, since it loads the batches. Calls `use` for each pair of blocks.
  void run(FunctionRef<void(SliceBlock const&)> use) {
    // Fields that are cut into spins have four rows each, and the block must stay in the cache.
    int const left_step = rows_of(left_, 1) > 1 ? fields_per_block / 2 : fields_per_block;
    for_each_piece(0, left_.count, left_.batch, [&](Piece left_batch) {
      left_.load(left_batch.first);
      for_each_piece(0, right_.count, right_.batch, [&](Piece right_batch) {
        right_.load(right_batch.first);
        if (sites_.largest() == 0) return;
        for_each_piece(0, left_batch.count, left_step, [&](Piece left) {
          for_each_piece(0, right_batch.count, fields_per_block, [&](Piece right) {
            use({multiply(left, right), left_batch.first + left.first, left.count,
                 right_batch.first + right.first, right.count, rows_of(left_, left.count),
                 rows_of(right_, right.count), static_cast<int>(insertions_.size())});
          });
        });
      });
    });
    work_.exec->fence("latkit::contract: the tables and buffers go away");
  }

 private:
  /// Consecutive fields.
  struct Piece {
    int first;
    int count;
  };

  /// How the product of two blocks is cut up.
  struct Tiling {
    Piece left;
    Piece right;
    /// The right fields that are copied at a time.
    int group;
    int tile_sites;
    /// The parts of a slice that are summed apart.
    int shares;
  };

  static void for_each_piece(int first, int count, int step, FunctionRef<void(Piece)> visit) {
    for (int done = 0; done < count; done += std::min(step, count - done)) {
      visit({first + done, std::min(step, count - done)});
    }
  }

  int rows_of(SliceOperand<T> const& operand, int fields) const {
    return fields * (operand.components / row_components_);
  }

  /// The elements of the buffers for one site: the left block, and a right group twice.
  std::int64_t elements_per_site(Piece left, int group) const {
    return std::int64_t{left.count} * left_.components +
           std::int64_t{2} * group * right_.components;
  }

  Tiling tiling_of(Piece left, Piece right) const {
    // Two passes of the CPU's kernel, which takes three rows.
    constexpr int cpu_group = 6;
    int const group = CpuForms<Exec> ? std::min(cpu_group, right.count) : right.count;
    std::int64_t const site_bytes = elements_per_site(left, group) * std::int64_t{sizeof(T)};
    std::int64_t sites =
        std::min(work_.options.buffer_bytes / site_bytes, max_row_length / row_components_);
    if constexpr (CpuForms<Exec>) {
      constexpr std::int64_t cache_bytes = 640 << 10;
      sites = std::min(cache_bytes / site_bytes, host::tile_length<Real> / (2 * row_components_));
    }
    std::int64_t const granules = std::clamp<std::int64_t>(
        sites / site_granule, 1, divide_up(sites_.largest(), site_granule));
    auto const tile_sites = static_cast<int>(site_granule * granules);
    // Enough tasks that the threads finish together.
    std::int64_t const threads = CpuForms<Exec> ? work_.exec->concurrency() : 1;
    std::int64_t const shares = std::min(threads > 1 ? divide_up(4 * threads, sites_.slices()) : 1,
                                         divide_up(sites_.largest(), tile_sites));
    return {left, right, group, tile_sites, static_cast<int>(shares)};
  }

  /// The conjugated sums, by (slice, insertion, left row, right row), on the host.
  host::Sum const* multiply(Piece left, Piece right) {
    Exec const& exec = *work_.exec;
    Tiling const tiling = tiling_of(left, right);
    std::int64_t const task_size =
        std::ssize(insertions_) * rows_of(left_, left.count) * rows_of(right_, right.count);
    std::int64_t const size = sites_.slices() * task_size;
    std::int64_t const buffer_size = elements_per_site(left, tiling.group) * tiling.tile_sites;
    reserve(work_.sums, "latkit::contract::sums", tiling.shares * size);
    reserve(work_.tiles, "latkit::contract::tiles",
            (CpuForms<Exec> ? exec.concurrency() : 1) * buffer_size);
    host::Sum* const sums = work_.sums.data();
    set_zero(exec, sums, tiling.shares * size);
    auto const task = [&](std::int64_t thread, std::int64_t number) {
      add_share(sums + number * task_size, work_.tiles.data() + thread * buffer_size, tiling,
                number % sites_.slices(), number / sites_.slices());
    };
    if constexpr (CpuForms<Exec>) {
      for_each_task("latkit::contract::tiles", exec, tiling.shares * sites_.slices(), task);
      add_shares(exec, VectorBatch<host::Sum>{sums, 1}, sums, {tiling.shares, size, 1, 1},
                 Result::assign);
      exec.fence("latkit::contract: the host reads the sums");
      return sums;
    } else {
      for (int slice = 0; slice < sites_.slices(); ++slice) task(0, slice);
      reserve(work_.host_amplitudes, "latkit::contract::host_sums", size);
      copy_between<PinnedSpace, Memory>(exec, work_.host_amplitudes.data(), sums, size);
      exec.fence("latkit::contract: the host reads the sums");
      return work_.host_amplitudes.data();
    }
  }

  void add_share(host::Sum* sums, T* buffer, Tiling const& tiling, std::int64_t slice,
                 std::int64_t share) {
    std::int64_t const end = sites_.starts[slice + 1];
    std::int64_t const tiles = divide_up(end - sites_.starts[slice], tiling.tile_sites);
    for (std::int64_t number = tiles * share / tiling.shares;
         number < tiles * (share + 1) / tiling.shares; ++number) {
      std::int64_t const start = sites_.starts[slice] + number * tiling.tile_sites;
      auto const count = static_cast<int>(std::min<std::int64_t>(tiling.tile_sites, end - start));
      auto const padded = static_cast<int>(site_granule * divide_up(count, site_granule));
      add_tile(sums, buffer, tiling, {sites_.sites.data() + start, count, padded}, start);
    }
  }

  void add_tile(host::Sum* sums, T* buffer, Tiling const& tiling, SiteTile const& tile,
                std::int64_t start) {
    TileBlock<T> const left{buffer, tiling.left.count, left_.components, tile.padded};
    T* const copied = buffer + std::int64_t{left.fields} * left.components * tile.padded;
    T* const inserted = copied + std::int64_t{tiling.group} * right_.components * tile.padded;
    int const stride = rows_of(right_, tiling.right.count);
    left_.gather(left.data, tiling.left.first, left.fields, tile);
    for_each_piece(tiling.right.first, tiling.right.count, tiling.group, [&](Piece group) {
      TileBlock<T> const right{copied, group.count, right_.components, tile.padded};
      right_.gather(copied, group.first, group.count, tile);
      host::Sums out{sums + rows_of(right_, group.first - tiling.right.first), stride};
      for (Insertion<T> insertion : insertions_) {
        if (insertion.phases != nullptr) insertion.phases += start;
        add_products(out, left, with_insertion(inserted, right, insertion));
        out = out.from(rows_of(left_, left.fields));
      }
    });
  }

  TileBlock<T> with_insertion(T* to, TileBlock<T> block, Insertion<T> const& insertion) const {
    if (insertion.is_trivial()) return block;
    if constexpr (CpuForms<Exec>) {
      host::insert(to, block, insertion);
    } else {
      queue_insertion(*work_.exec, to, block, insertion, work_.options.launch);
    }
    block.data = to;
    return block;
  }

  /// The kernels conjugate the rows that pass by, which are the right ones.
  void add_products(host::Sums out, TileBlock<T> const& left, TileBlock<T> const& right) {
    std::int64_t const length = std::int64_t{row_components_} * left.padded;
    int const left_rows = rows_of(left_, left.fields);
    int const right_rows = rows_of(right_, right.fields);
    if constexpr (CpuForms<Exec>) {
      host::add_inner_products<Real>(out, real_rows(right.data, length).read_only(), right_rows,
                                     real_rows(left.data, length).read_only(), left_rows,
                                     2 * length);
    } else {
      MatrixBatch<T> const matrix{
          .plain = {right.data, 0, length}, .batches = 1, .rows = right_rows, .length = length};
      inner_products(work_, VectorBatch<host::Sum>{out.data, 0, out.stride}, matrix,
                     VectorBatch<T>{left.data, 0, length}, left_rows, Result::accumulate);
    }
  }

  SliceSites<Memory> const& sites_;
  SliceOperand<T> const& left_;
  SliceOperand<T> const& right_;
  std::vector<Insertion<T>> insertions_;
  int row_components_;
  AlgebraWorkspace<Exec, T> work_;
};

}  // namespace latkit::detail
