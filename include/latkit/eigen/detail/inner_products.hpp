// Inner products of a matrix's rows with a few vectors, on a GPU: a batched cgemm with a long
// inner dimension.
//
// The rows are cut into shares. A warp takes one share of a few rows and a few vectors, and keeps
// their sums in registers. A second kernel adds the shares in double. Shares depend on the rows'
// length alone, so no bit depends on the launch shape or on the other matrices of the batch.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/eigen/detail/row_readers.hpp>
#include <latkit/eigen/detail/workspace.hpp>

namespace latkit::detail {

/// Real numbers that a warp sums together.
template <class Real, int Count>
struct SumArray {
  Real at[Count] = {};

  KOKKOS_FORCEINLINE_FUNCTION SumArray& operator+=(SumArray const& other) {
    LATKIT_UNROLL
    for (int i = 0; i < Count; ++i) at[i] += other.at[i];
    return *this;
  }
};

/// `sum += a * b`, or `conj(a) * b`, for complex numbers with their real parts first.
template <bool Conjugate, class Real>
KOKKOS_FORCEINLINE_FUNCTION void add_complex_product(Real* sum, Real const* a, Real const* b) {
  Real const imaginary = Conjugate ? -a[1] : a[1];
  sum[0] = Kokkos::fma(a[0], b[0], Kokkos::fma(-imaginary, b[1], sum[0]));
  sum[1] = Kokkos::fma(a[0], b[1], Kokkos::fma(imaginary, b[0], sum[1]));
}

/// An item is one share of `Rows` rows and `Vectors` vectors. Neighbouring warps have the same
/// rows or the same vectors, and so find them in the cache.
template <RowReader Reader, class T, int Rows, int Vectors>
struct InnerProductKernel {
  using Bounds = Kokkos::LaunchBounds<256, Vectors <= 4 ? 2 : 1>;
  using Real = typename T::value_type;
  using Sums = SumArray<Real, 2 * Rows * Vectors>;
  static constexpr int width = Reader::width;

  Reader matrix;
  VectorBatch<T> x;
  /// By (share, batch, vector, row).
  T* partial;
  int const* active;
  std::int64_t batches;
  int rows;
  int vectors;
  int packs;
  int share_packs;
  Divisor<std::int64_t> vector_groups;
  Divisor<std::int64_t> row_groups;
  Divisor<std::int64_t> shares;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team const& team, std::int64_t item) const {
    int const first_vector = Vectors * vector_groups.split(item);
    int const first_row = Rows * row_groups.split(item);
    int const share = shares.split(item);
    std::int64_t const batch = item;
    if (active != nullptr && active[batch] == 0) return;
    Sums const sums = sum_share(team, batch, first_row, first_vector, share * share_packs);
    T* const out =
        partial + ((share * batches + batch) * vectors + first_vector) * rows + first_row;
    Kokkos::single(Kokkos::PerThread(team), [&] {
      LATKIT_UNROLL
      for (int n = 0; n < Rows * Vectors; ++n) {
        if (first_vector + n / Rows < vectors && first_row + n % Rows < rows) {
          store_parts(out[std::int64_t{rows} * (n / Rows) + n % Rows], sums.at[2 * n],
                      sums.at[2 * n + 1]);
        }
      }
    });
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION Sums sum_share(Team const& team, std::int64_t batch, int first_row,
                                             int first_vector, int first_pack) const {
    // A group that sticks out repeats the last row or vector, so that the loop has no branch.
    decltype(matrix.rows.data) row[Rows];
    T const* vector[Vectors];
    LATKIT_UNROLL
    for (int i = 0; i < Rows; ++i) {
      row[i] = matrix.rows.at(batch, Kokkos::min(first_row + i, rows - 1));
    }
    LATKIT_UNROLL
    for (int r = 0; r < Vectors; ++r) {
      vector[r] = x.at(batch, Kokkos::min(first_vector + r, vectors - 1));
    }
    int const end = Kokkos::min(packs, first_pack + share_packs);
    return warp_sum<Sums>(team, first_pack, end, [&](int pack, Sums& sums) {
      auto const column = matrix.column(pack);
      Pack<T, width> left[Rows];
      LATKIT_UNROLL
      for (int i = 0; i < Rows; ++i) left[i] = matrix.load(row[i], column);
      LATKIT_UNROLL
      for (int r = 0; r < Vectors; ++r) {
        Pack<T, width> const right = load_pack<width>(vector[r], pack);
        LATKIT_UNROLL
        for (int n = 0; n < Rows * width; ++n) {
          int const part = 2 * (n % width);
          add_complex_product<true>(sums.at + 2 * (r * Rows + n / width), left[n / width].at + part,
                                    right.at + part);
        }
      }
    });
  }
};

/// How a result meets its destination.
enum class Result { assign, negate, accumulate };

/// Adds up an array by (share, batch, vector, element) over its shares.
template <class To, class From>
struct AddShares {
  using Bounds = LightBounds;

  VectorBatch<To> out;
  From const* partial;
  Result result;
  int shares;
  std::int64_t share_size;
  Divisor<std::int64_t> elements;
  Divisor<std::int64_t> vectors;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    host::Sum total;
    for (int share = 0; share < shares; ++share) total += widen(partial[share * share_size + item]);
    int const element = elements.split(item);
    int const vector = vectors.split(item);
    To& target = out.at(item, vector)[element];
    if (result == Result::negate) total = -total;
    if (result == Result::accumulate) total += widen(target);
    convert_into(target, total);
  }
};

struct PartialShape {
  int shares;
  std::int64_t batches;
  int vectors;
  std::int64_t elements;

  std::int64_t share_size() const { return batches * vectors * elements; }
};

template <ExecutionSpace Exec, class To, class From>
void add_shares(Exec const& exec, VectorBatch<To> const& out, From const* partial,
                PartialShape const& shape, Result result) {
  for_each_item("latkit::blocks::add_shares", exec, shape.share_size(),
                AddShares<To, From>{out, partial, result, shape.shares, shape.share_size(),
                                    Divisor<std::int64_t>(shape.elements),
                                    Divisor<std::int64_t>(shape.vectors)});
}

/// The vectors that meet a matrix in one pass over it.
inline constexpr int vectors_per_pass = 16;

/// Leaves the sums of the shares in the workspace.
template <int Rows, int Vectors, ExecutionSpace Exec, class T, RowReader Reader>
PartialShape sum_shares(AlgebraWorkspace<Exec, T>& work, Reader const& reader,
                        MatrixBatch<T> const& matrix, VectorBatch<T> const& x, int vectors) {
  // Short, so that a few blocks fill a GPU; longer where more sums must be gathered from the lanes.
  constexpr int longest_share = Vectors == 1 ? 512 : 1024;
  auto const packs = static_cast<int>(matrix.length / Reader::width);
  auto const shares = static_cast<int>(divide_up(packs, longest_share));
  auto const share_packs = static_cast<int>(warp_lanes * divide_up(packs, warp_lanes * shares));
  PartialShape const shape{shares, matrix.batches, vectors, matrix.rows};
  reserve(work.partial, "latkit::blocks::partial", shares * shape.share_size());
  std::int64_t const vector_groups = divide_up(vectors, Vectors);
  std::int64_t const row_groups = divide_up(matrix.rows, Rows);
  for_each_item_by_warp(
      "latkit::blocks::inner_products", *work.exec,
      matrix.batches * shares * row_groups * vector_groups,
      InnerProductKernel<Reader, T, Rows, Vectors>{
          reader, x, work.partial.data(), matrix.active, matrix.batches, matrix.rows, vectors,
          packs, share_packs, Divisor<std::int64_t>(vector_groups),
          Divisor<std::int64_t>(row_groups), Divisor<std::int64_t>(shares)},
      work.options.launch);
  return shape;
}

/// Element i of `out(batch, r)` becomes the inner product of row i with `x(batch, r)`, for r below
/// `vectors`. For a matrix that is skipped it becomes meaningless.
template <ExecutionSpace Exec, class T, class To>
void inner_products(AlgebraWorkspace<Exec, T>& work, VectorBatch<To> const& out,
                    MatrixBatch<T> const& matrix, VectorBatch<T> const& x, int vectors,
                    Result result = Result::assign) {
  // 64 registers of sums are as many as do not spill.
  constexpr int tall = sizeof(T) == 8 ? 4 : 2;
  for (int first = 0; first < vectors && matrix.rows > 0; first += vectors_per_pass) {
    int const count = std::min(vectors - first, int{vectors_per_pass});
    PartialShape shape{};
    with_reader(matrix, [&](auto const& reader) {
      if (count == 1) {
        shape = sum_shares<2 * tall, 1>(work, reader, matrix, x.from(0, first), count);
      } else if (count <= 4) {
        shape = sum_shares<tall, 4>(work, reader, matrix, x.from(0, first), count);
      } else {
        shape = sum_shares<tall, 8>(work, reader, matrix, x.from(0, first), count);
      }
    });
    add_shares(*work.exec, out.from(0, first), work.partial.data(), shape, result);
  }
}

}  // namespace latkit::detail

template <class Real, int Count>
struct Kokkos::reduction_identity<latkit::detail::SumArray<Real, Count>> {
  KOKKOS_FORCEINLINE_FUNCTION static latkit::detail::SumArray<Real, Count> sum() { return {}; }
};
