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
void with_wrapper(Lattice<5> const& lattice, latkit_field const& sample, Work const& work) {
  with_complex(sample.type, [&]<class T>(T /*element*/) {
    with_layout_of(sample, [&](auto layout) {
      work([&](Fields fields) {
        return wrap_fields<T, Device>(lattice, Parity::odd, fields, layout);
      });
    });
  });
}

template <Accessor From, Accessor To>
struct ToSinglePrecision {
  From from;
  To to;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    for (int c = 0; c < io::cevec_components; ++c) detail::convert_into(to(site, c), from(site, c));
  }
};

using Source = VectorSource<Kokkos::complex<float>, 5, Device>;

/// Collective. Only one of the `vectors` is staged at a time.
void read_batch(Lattice<5> const& lattice, Fields vectors, Source::Batch batch) {
  for (std::size_t i = 0; i < batch.size(); ++i) {
    OnDevice const vector(lattice.comm(), vectors.subspan(i, 1));
    vector.upload();
    with_wrapper(lattice, vectors[i], [&](auto const& wrapped) {
      auto const from = wrapped(vector.fields());
      using Copy = ToSinglePrecision<AccessorOf<decltype(from[0])>, AccessorOf<decltype(batch[i])>>;
      Kokkos::parallel_for("latkit::c::to_single_precision",
                           Kokkos::RangePolicy<Device>(0, batch[i].sites()),
                           Copy{from[0].accessor(), batch[i].accessor()});
      Device().fence("latkit::c: the staged vector goes away");
    });
  }
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_eigen_compress(latkit_lattice const* lattice, int const* block,
                                    latkit_field const* vectors, double const* eigenvalues,
                                    int count, int basis_size, int flags, double* errors,
                                    latkit_eigen** eigen) {
  return make_handle(eigen, [&]() -> Eigenvectors {
    auto const& fine = lattice_of<5>(lattice);
    Flags const chosen(flags, LATKIT_OPTIMAL_BASIS);
    Fields const fields = checked_fine(fine, vectors, count, "an eigenvector");
    if (fields.empty()) refuse("there are no vectors to compress");
    latkit::BlockGrid<5> const grid(fine, coord_of<5>(&required(block, "block")));
    Source const source{
        count, latkit::io::cevec_components, latkit::Parity::odd,
        [&](int first, Source::Batch batch) { read_batch(fine, fields.subspan(first), batch); }};
    std::span const values(&required(eigenvalues, "eigenvalues"), fields.size());
    auto const compressed = latkit::compress(Device(), grid, source, values,
                                             {.nbasis = basis_size, .kind = basis_kind(chosen)});
    if (errors != nullptr) std::ranges::copy(compressed.report.errors, errors);
    return static_cast<Eigenvectors const&>(compressed);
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
    Fields const sources = checked_fine(lattice, b, count, "a source");
    Fields const results = checked_fine(lattice, x, count, "a result");
    lattice.comm().require_same(modes, "the number of modes");
    if (count == 0) return;
    if (!are_alike(results[0], sources[0])) {
      refuse("the results must have the type, memory and kind of layout of the sources");
    }
    OnDevice const in(lattice.comm(), sources);
    OnDevice const out(lattice.comm(), results);
    in.upload();
    with_wrapper(lattice, sources[0], [&](auto const& wrapped) {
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
    Fields const results = checked_fine(lattice, vectors, count, "a result");
    lattice.comm().require_same(first, "the first eigenvector's number");
    if (count == 0) return;
    OnDevice const out(lattice.comm(), results);
    with_wrapper(lattice, results[0], [&](auto const& wrapped) {
      auto const wrapped_out = wrapped(out.fields());
      latkit::reconstruct(Device(), wrapped_out, system, first);
      Device().fence("latkit::c: the wrapped fields go away");
    });
    out.download();
  });
}

void latkit_eigen_free(latkit_eigen* eigen) { free_handle(eigen); }
