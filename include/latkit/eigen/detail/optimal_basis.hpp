// Each block's truncated singular value decomposition, from vectors that pass by once.
//
// An orthonormal working basis grows with each batch, and a small matrix holds the sum of c
// c^dagger over all vectors' coefficients c in it. That matrix's leading eigenvectors are the
// leading singular vectors. When the working basis is full, it is cut back to them.
#pragma once

#include <latkit/core/detail/workers.hpp>
#include <latkit/eigen/deflate.hpp>
#include <latkit/eigen/detail/hermitian.hpp>
#include <latkit/eigen/orthonormalize.hpp>

namespace latkit::detail {

template <ExecutionSpace Exec, class T, int N>
class OptimalBasisSearch {
 public:
  using Memory = typename Exec::memory_space;
  using Basis = BlockBasis<T, N, Memory>;

  /// Collective. It always keeps `keep` directions, and has room for `capacity >= keep`.
  OptimalBasisSearch(Exec const& exec, Basis const& result, int keep, int capacity,
                     AlgebraOptions const& options)
      : exec_(exec),
        result_(result),
        options_(options),
        keep_(keep),
        working_("latkit::compress::working", result.grid(), capacity, result.components(),
                 result.parity()) {
    comm().collectively([&] {
      covariance_ = Kokkos::View<host::Sum***, Kokkos::LayoutRight, Kokkos::HostSpace>(
          "latkit::compress::covariance", blocks(), capacity, capacity);
    });
    set_zero(exec, working_.view().data(), static_cast<std::int64_t>(working_.view().size()));
  }

  /// Collective. A batch is no larger than `capacity - keep`, unless nothing need ever be dropped.
  template <FieldLike F>
  void add(std::span<F const> batch) {
    bool const can_span_all = working_.size() == working_.block_dimension();
    if (filled_ + std::ssize(batch) > working_.size() && !can_span_all) cut_back(working_, keep_);
    int const fresh = std::min(static_cast<int>(batch.size()), working_.size() - filled_);
    set_vectors(exec_, working_, filled_, batch.first(fresh), options_);
    orthonormalize_range(exec_, working_, filled_, filled_ + fresh, options_);
    filled_ += fresh;
    auto& work = workspace_of(exec_, working_, options_);
    project_fields(work, working_, batch);
    std::vector<T> coefficients(batch.size() * blocks() * working_.size());
    copy_between<Kokkos::HostSpace, Memory>(exec_, coefficients.data(), work.coefficients.data(),
                                            std::ssize(coefficients));
    exec_.fence("latkit::compress: the host reads the coefficients");
    for_each_block([&](std::int64_t block) {
      for (std::int64_t r = 0; r < std::ssize(batch); ++r) {
        T const* const c = &coefficients[(r * blocks() + block) * working_.size()];
        for (int i = 0; i < filled_; ++i) {
          for (int j = 0; j < filled_; ++j)
            covariance_(block, i, j) += widen(c[i]) * Kokkos::conj(widen(c[j]));
        }
      }
    });
  }

  /// Collective. Fills the result, the most important directions first.
  void finish() { cut_back(result_, result_.size()); }

 private:
  Communicator const& comm() const { return result_.grid().fine().comm(); }
  std::int64_t blocks() const { return result_.grid().local_blocks(); }

  void for_each_block(std::function<void(std::int64_t)> const& body) const {
    HostWorkers const workers(exec_);
    WorkQueue queue(blocks(), workers.count());
    comm().collectively([&] {
      workers.run("latkit::compress::blocks", workers.count(), [&](int worker) {
        while (auto const block = queue.take(worker)) body(*block);
      });
    });
  }

  /// Puts the `count` leading directions into `target`, which may be the working basis.
  void cut_back(Basis const& target, int count) {
    std::vector<T> mixing(blocks() * count * filled_);
    for_each_block([&](std::int64_t block) {
      std::vector<host::Sum> matrix;
      for (int i = 0; i < filled_; ++i)
        matrix.insert(matrix.end(), &covariance_(block, i, 0), &covariance_(block, i, 0) + filled_);
      HermitianEigen const eigen(std::move(matrix), filled_);
      std::fill_n(&covariance_(block, 0, 0), covariance_.stride(0), host::Sum());
      for (int r = 0; r < count; ++r) {
        covariance_(block, r, r) = eigen.value(r);
        for (int i = 0; i < filled_; ++i)
          convert_into(mixing[(block * count + r) * filled_ + i], eigen.vector(r)[i]);
      }
    });
    comm().collectively(
        [&] { rotate(target, count, upload(exec_, "latkit::compress::mixing", mixing).data()); });
    filled_ = count;
  }

  /// Vector r of each block of `target` becomes the sum over i of `mixing(block, r, i)` times
  /// vector i of the working basis.
  void rotate(Basis const& target, int count, T* mixing) const {
    std::int64_t const dimension = working_.block_dimension();
    std::int64_t const block_size = count * dimension;
    // A CPU keeps one block in its cache; a GPU needs many to be busy.
    std::int64_t const fitting = options_.buffer_bytes / (block_size * std::int64_t{sizeof(T)});
    std::int64_t const step = CpuForms<Exec> ? 1 : std::max<std::int64_t>(1, fitting);
    auto const scratch = allocate<Kokkos::View<T*, Memory>>("latkit::compress::rotated",
                                                            std::min(step, blocks()) * block_size);
    VectorBatch<T> const rotated{scratch.data(), block_size, dimension};
    VectorBatch<T> const vectors{working_.view().data(), working_.size() * dimension, dimension};
    VectorBatch<T> const factors{mixing, std::int64_t{count} * filled_, filled_};
    for (std::int64_t first = 0; first < blocks(); first += step) {
      MatrixBatch<T> const matrix{.plain = vectors.from(first, 0),
                                  .batches = std::min(step, blocks() - first),
                                  .rows = filled_,
                                  .length = dimension};
      mix(rotated, count, matrix, factors.from(first, 0));
      for (std::int64_t i = 0; i < matrix.batches; ++i) {
        T* const home = target.view().data() + (first + i) * target.size() * dimension;
        copy_between<Memory, Memory>(exec_, home, rotated.at(i, 0), block_size);
      }
    }
    exec_.fence("latkit::compress: the mixing and the scratch go away");
  }

  void mix(VectorBatch<T> const& out, int count, MatrixBatch<T> const& matrix,
           VectorBatch<T> const& factors) const {
    if constexpr (CpuForms<Exec>) {
      using Real = typename T::value_type;
      std::int64_t const step = host::tile_length<Real> / 2;
      auto const tile = [&](std::int64_t, std::int64_t task) {
        host::combine<Real>(
            real_rows(out.data + task * step, matrix.length), count,
            real_rows(matrix.plain.data + task * step, matrix.length).read_only(), matrix.rows,
            2 * std::min(step, matrix.length - task * step),
            [&](int i, int r) { return factors.at(0, r)[i]; }, false);
      };
      for_each_task("latkit::compress::rotate", exec_, divide_up(matrix.length, step), tile);
    } else {
      combine_rows(workspace_of(exec_, working_, options_), out, count, matrix, factors, false);
    }
  }

  Exec exec_;
  Basis result_;
  AlgebraOptions options_;
  int keep_;
  int filled_ = 0;
  Basis working_;
  Kokkos::View<host::Sum***, Kokkos::LayoutRight, Kokkos::HostSpace> covariance_;
};

}  // namespace latkit::detail
