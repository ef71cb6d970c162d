// The steps of `compress`: find a basis, project every vector on it, and measure what is lost.
#pragma once

#include <functional>
#include <latkit/core/hash.hpp>
#include <latkit/eigen/detail/optimal_basis.hpp>
#include <latkit/eigen/options.hpp>
#include <latkit/eigen/reports.hpp>
#include <latkit/eigen/vector_source.hpp>
#include <latkit/lattice/reductions.hpp>
#include <span>

namespace latkit::detail {

/// The directions that the search for an optimal basis keeps.
inline int search_size(CompressOptions const& options) {
  return options.search.value_or(std::max(2 * options.nbasis, 128));
}

template <ExecutionSpace Exec, Accessor A>
double local_distance2(Exec const& exec, A const& a, A const& b, std::int64_t sites,
                       int components) {
  double total = 0;
  Kokkos::parallel_reduce(
      "latkit::compress::error", Range<Exec>(exec, 0, sites),
      KOKKOS_LAMBDA(std::int64_t site, double& sum) {
        for (int c = 0; c < components; ++c) {
          sum += squared_modulus(widen(a(site, c)) - widen(b(site, c)));
        }
      },
      total);
  return total;
}

template <class Real, ExecutionSpace Exec, class T, int N>
class Compressor {
 public:
  using Element = Kokkos::complex<Real>;
  using Memory = typename Exec::memory_space;
  using Basis = BlockBasis<Element, N, Memory>;
  using Batch = typename VectorSource<T, N, Exec>::Batch;

  Compressor(Exec const& exec, BlockGrid<N> const& grid, VectorSource<T, N, Exec> const& source,
             CompressOptions const& options)
      : exec_(exec),
        grid_(grid),
        source_(source),
        options_(options),
        algebra_{.transport = options.transport, .launch = options.launch} {
    comm().collectively([&] { check(); });
    comm().require_same(digest(source.count, source.components, source.parity, options.nbasis,
                               options.kind, options.batch, options.search.value_or(0)),
                        "the source or options of a compression");
    norms2_.resize(source.count);
    for (int i = 0; i < std::min(options.batch, source.count); ++i) {
      batch_.emplace_back("latkit::compress::batch", grid.fine(), source.components, source.parity);
    }
  }

  /// Each vector's squared norm, once `run` is done.
  std::vector<double> const& norms2() const { return norms2_; }

  Compressed<Element, N, Memory> run() {
    Basis const basis = allocate_basis();
    CoarseVectors<Element, N, Memory> const coarse("latkit::compress::coarse", grid_, source_.count,
                                                   options_.nbasis);
    find_basis(basis);
    project_all(basis, coarse, [](int, int) {});
    return {{basis, coarse, {}}, report_};
  }

  /// The steps of `run`, for a caller who passes the coefficients on and does not keep them.
  Basis allocate_basis() const {
    return {"latkit::compress::basis", grid_,          options_.nbasis,
            source_.components,        source_.parity, {.kind = options_.kind}};
  }

  void find_basis(Basis const& basis) {
    if (options_.kind == BasisKind::optimal) {
      find_optimal_basis(basis);
    } else {
      for_each_batch(options_.nbasis, [&](int first, Batch batch) {
        set_vectors(exec_, basis, first, batch, algebra_);
      });
    }
    report_.deficient_blocks = orthonormalize(exec_, basis, algebra_).deficient_blocks;
  }

  /// `coarse` has room for all vectors, or else for one batch, and is then used again for each. The
  /// errors come from promoting again: a difference of norms would lose the small ones.
  void project_all(Basis const& basis, CoarseVectors<Element, N, Memory> const& coarse,
                   FunctionRef<void(int first, int count)> when_projected) {
    decltype(batch_) restored;
    while (restored.size() < batch_.size()) {
      restored.emplace_back("latkit::compress::restored", grid_.fine(), source_.components,
                            source_.parity);
    }
    std::vector<double>& errors = report_.errors;
    for_each_batch(source_.count, [&](int first, Batch batch) {
      auto const count = static_cast<int>(batch.size());
      auto const fields = coarse.fields(coarse.size() == source_.count ? first : 0, count);
      project(exec_, fields, basis, batch, algebra_);
      promote(exec_, Batch(restored.data(), batch.size()), basis, fields, algebra_);
      for (std::size_t r = 0; r < batch.size(); ++r) {
        errors.push_back(local_distance2(exec_, batch[r].accessor(), restored[r].accessor(),
                                         batch[r].sites(), source_.components));
      }
      when_projected(first, count);
    });
    comm().all_reduce(std::span(errors), MPI_SUM);
    for (std::size_t j = 0; j < errors.size(); ++j)
      errors[j] = norms2_[j] > 0 ? std::sqrt(errors[j] / norms2_[j]) : 0;
    count_bytes(report_);
  }

  CompressReport const& report() const { return report_; }

 private:
  Communicator const& comm() const { return grid_.fine().comm(); }
  std::int64_t dimension() const {
    return grid_.sites_per_block(source_.parity) * source_.components;
  }

  void check() const {
    if (!source_.read || source_.components < 1)
      fail_usage("compress: the source has no reader or no components");
    if (options_.nbasis > dimension()) {
      fail_usage("compress: a basis of ", options_.nbasis,
                 " vectors is larger than a block's dimension, ", dimension());
    }
    if (options_.nbasis < 1 || options_.nbasis > source_.count) {
      fail_usage("compress: nbasis is ", options_.nbasis, ", not from 1 to the ", source_.count,
                 " vectors of the source");
    }
    if (options_.batch < 1 || options_.nsingle.value_or(0) < 0 ||
        options_.search.value_or(options_.nbasis) < options_.nbasis) {
      fail_usage(
          "compress: batch must be positive, nsingle not negative, and search at least nbasis");
    }
  }

  void for_each_batch(int count, std::function<void(int, Batch)> const& use) {
    for (int first = 0; first < count; first += static_cast<int>(batch_.size())) {
      Batch const batch(batch_.data(), std::min<std::size_t>(batch_.size(), count - first));
      exec_.fence("latkit::compress: the source may use any instance");
      comm().collectively([&] { source_.read(first, batch); });
      for (std::size_t r = 0; r < batch.size(); ++r) {
        norms2_[first + r] = norm2(exec_, batch[r]);
        if (!std::isfinite(norms2_[first + r]))
          fail_usage("compress: vector ", first + r, " has NaN or infinity");
      }
      use(first, batch);
    }
  }

  void find_optimal_basis(Basis const& basis) {
    std::int64_t const most = std::min<std::int64_t>(source_.count, dimension());
    std::int64_t const keep = std::min<std::int64_t>(most, search_size(options_));
    std::int64_t const capacity =
        std::min(most, keep + std::max<std::int64_t>(keep / 2, std::ssize(batch_)));
    OptimalBasisSearch<Exec, Element, N> search(exec_, basis, static_cast<int>(keep),
                                                static_cast<int>(capacity), algebra_);
    for_each_batch(source_.count, [&](int, Batch batch) { search.add(batch); });
    search.finish();
  }

  void count_bytes(CompressReport& report) const {
    std::int64_t const blocks = grid_.coarse().volume();
    std::int64_t const sites = grid_.sites_per_block(source_.parity);
    std::int64_t const exact =
        std::min(options_.nbasis, options_.nsingle.value_or(options_.nbasis));
    std::int64_t const coded = options_.nbasis - exact;
    std::int64_t const elements = dimension() + source_.count;
    report.original_bytes = source_.count * blocks * dimension() * std::int64_t{sizeof(T)};
    report.memory_bytes = blocks * options_.nbasis * elements * std::int64_t{sizeof(Element)};
    // A site shares one exponent word, and so do five coefficients.
    report.file_bytes = blocks * ((8 * exact + 4 * coded) * elements + 2 * coded * sites +
                                  2 * divide_up(coded, 5) * source_.count);
  }

  Exec exec_;
  BlockGrid<N> grid_;
  VectorSource<T, N, Exec> const& source_;
  CompressOptions options_;
  AlgebraOptions algebra_;
  std::vector<Field<T, N, Exec>> batch_;
  std::vector<double> norms2_;
  CompressReport report_;
};

/// For each vector and basis vector, the squared coefficient summed over all blocks. Collective.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
std::vector<double> coefficient_weights(Exec const& exec,
                                        CoarseVectors<T, N, Memory> const& coarse) {
  std::int64_t const width = coarse.width();
  auto const weights =
      allocate<Kokkos::View<double*, Memory>>("latkit::compress::weights", coarse.size() * width);
  auto const view = coarse.view();
  Kokkos::parallel_for(
      "latkit::compress::weights", Range<Exec>(exec, 0, weights.size()),
      KOKKOS_LAMBDA(std::int64_t n) {
        double sum = 0;
        for (std::size_t block = 0; block < view.extent(1); ++block) {
          sum += squared_modulus(widen(view(n / width, block, n % width)));
        }
        weights(n) = sum;
      });
  std::vector<double> result(weights.size());
  copy_between<Kokkos::HostSpace, Memory>(exec, result.data(), weights.data(), std::ssize(result));
  exec.fence("latkit::compress: MPI sums the weights");
  coarse.lattice().comm().all_reduce(std::span(result), MPI_SUM);
  return result;
}

}  // namespace latkit::detail
