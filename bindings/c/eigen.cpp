// Computing with compressed eigenvectors, in the C interface.
#include <latkit/core/detail/complex.hpp>
#include <latkit/eigen/compress.hpp>
#include <latkit/eigen/deflate.hpp>

#include "eigen_handle.hpp"
#include "on_device.hpp"

namespace latkit::c {
namespace {

/// Calls `work` with a function that wraps fields like `sample` as fine vectors on the GPU.
template <class Work>
void with_wrapper(Lattice<5> const& lattice, Parity parity, latkit_field const& sample,
                  Work const& work) {
  with_complex(sample.type, [&]<class T>(T /*element*/) {
    with_layout_of(sample, [&](auto layout) {
      work([&](Fields fields) { return wrap_fields<T, Device>(lattice, parity, fields, layout); });
    });
  });
}

template <Accessor From, Accessor To>
struct ToSinglePrecision {
  From from;
  To to;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    for (int c = 0; c < components; ++c) detail::convert_into(to(site, c), from(site, c));
  }
};

/// Collective. Only one of the `vectors` is staged at a time.
void read_batch(Lattice<5> const& lattice, Fields vectors, Source::Batch batch) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    OnDevice const vector(lattice.comm(), vectors.subspan(i, 1));
    vector.upload();
    with_wrapper(lattice, batch[i].parity(), vectors[i], [&](auto const& wrapped) {
      auto const from = wrapped(vector.fields());
      using Copy = ToSinglePrecision<AccessorOf<decltype(from[0])>, AccessorOf<decltype(batch[i])>>;
      Kokkos::parallel_for("latkit::c::to_single_precision",
                           Kokkos::RangePolicy<Device>(0, batch[i].sites()),
                           Copy{from[0].accessor(), batch[i].accessor(), batch[i].components()});
      Device().fence("latkit::c: the staged vector goes away");
    });
  }
}

}  // namespace

Source source_in_memory(Lattice<5> const& lattice, Parity parity, Fields vectors) {
  if (vectors.empty()) refuse("there are no vectors to compress");
  return {
      static_cast<int>(vectors.size()), vectors[0].components, parity,
      [=](int first, Source::Batch batch) { read_batch(lattice, vectors.subspan(first), batch); }};
}

latkit_eigen::Compressed compress_source(BlockGrid<5> const& grid, Source const& source,
                                         std::span<double const> eigenvalues, int basis_size,
                                         BasisKind kind, int batch) {
  return compress(Device(), grid, source, eigenvalues,
                  {.nbasis = basis_size, .kind = kind, .batch = batch});
}

}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_eigen_compress(latkit_lattice const* lattice, int const* block,
                                    latkit_field const* vectors, double const* eigenvalues,
                                    int count, int basis_size, int flags, double* errors,
                                    latkit_eigen** eigen) {
  return make_handle(eigen, [&] {
    auto const& fine = lattice_of<5>(lattice);
    Flags const chosen(flags, LATKIT_OPTIMAL_BASIS);
    Fields const fields = checked_fine(fine, vectors, count, "an eigenvector");
    Source const source = source_in_memory(fine, latkit::Parity::odd, fields);
    latkit::BlockGrid<5> const grid(fine, coord_of<5>(&required(block, "block")));
    std::span const values(&required(eigenvalues, "eigenvalues"), fields.size());
    auto compressed = compress_source(grid, source, values, basis_size, basis_kind(chosen),
                                      latkit::CompressOptions().batch);
    if (errors != nullptr) std::ranges::copy(compressed.report.errors, errors);
    return compressed;
  });
}

latkit_status latkit_eigen_describe(latkit_eigen const* eigen, latkit_eigen_info* info) {
  return host_call([&] {
    Eigenvectors const& system = eigenvectors_of(eigen);
    required(info, "info") = {.basis_size = system.basis.size(),
                              .vectors = system.coarse.size(),
                              .eigenvalue_count = static_cast<int>(system.eigenvalues.size()),
                              .eigenvalues = system.eigenvalues.data()};
    copy_coord(system.grid().block(), info->block);
  });
}

latkit_status latkit_eigen_deflate(latkit_eigen const* eigen, latkit_field const* x,
                                   latkit_field const* b, int count, int modes) {
  return call([&] {
    Eigenvectors const& system = eigenvectors_of(eigen);
    auto const& lattice = system.grid().fine();
    Fields const sources = checked_fine(system, b, count, "a source");
    Fields const results = checked_fine(system, x, count, "a result");
    lattice.comm().require_same(modes, "the number of modes");
    if (count == 0) return;
    if (!are_alike(results[0], sources[0])) {
      refuse("the results must have the type, memory and kind of layout of the sources");
    }
    OnDevice const in(lattice.comm(), sources);
    OnDevice const out(lattice.comm(), results);
    in.upload();
    with_wrapper(lattice, system.basis.parity(), sources[0], [&](auto const& wrapped) {
      auto const wrapped_in = wrapped(in.fields());
      auto const wrapped_out = wrapped(out.fields());
      latkit::deflate(Device(), wrapped_out, system, wrapped_in, {.modes = unless_all(modes)});
      Device().fence("latkit::c: the wrapped fields go away");
    });
    out.download();
  });
}

latkit_status latkit_eigen_reconstruct(latkit_eigen const* eigen, latkit_field const* vectors,
                                       int count, int first) {
  return call([&] {
    Eigenvectors const& system = eigenvectors_of(eigen);
    auto const& lattice = system.grid().fine();
    Fields const results = checked_fine(system, vectors, count, "a result");
    lattice.comm().require_same(first, "the first eigenvector's number");
    if (count == 0) return;
    OnDevice const out(lattice.comm(), results);
    with_wrapper(lattice, system.basis.parity(), results[0], [&](auto const& wrapped) {
      auto const wrapped_out = wrapped(out.fields());
      latkit::reconstruct(Device(), wrapped_out, system, first);
      Device().fence("latkit::c: the wrapped fields go away");
    });
    out.download();
  });
}

void latkit_eigen_free(latkit_eigen* eigen) { free_handle(eigen); }
