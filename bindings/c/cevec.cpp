// The files of compressed eigenvectors, in the C interface.
#include <latkit/io/cevec/info.hpp>
#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/save.hpp>

#include "eigen_handle.hpp"

namespace latkit::c {
namespace {

io::CevecLoadOptions<> load_options(Flags const& flags) {
  return {.verify = verify_mode(flags),
          .progress = progress_callback(),
          .keep_16bit = flags.has(LATKIT_KEEP_16BIT),
          .legacy_order = flags.has(LATKIT_LEGACY_ORDER)};
}

io::CevecSaveOptions save_options(int const* layout, int fp32_vectors, Flags const& flags) {
  return {.layout = layout != nullptr ? std::optional(coord_of<4>(layout)) : std::nullopt,
          .nsingle = unless_all(fp32_vectors),
          .sync = !flags.has(LATKIT_NO_SYNC),
          .overwrite = !flags.has(LATKIT_NO_OVERWRITE),
          .progress = progress_callback(),
          .kind = basis_kind(flags)};
}

/// Collective. Calls `work` with an execution space, the blocks, the basis and the coarse vectors.
template <class Work>
void with_set_in(latkit_cevec_fields const& set, Work const& work) {
  auto const& fine = lattice_of<5>(set.lattice);
  auto const& coarse_lattice = lattice_of<5>(set.coarse_lattice);
  if (!divides(coarse_lattice.extents(), fine.extents())) {
    refuse("the coarse lattice ", to_string(coarse_lattice.extents()), " does not divide ",
           to_string(fine.extents()));
  }
  BlockGrid<5> const grid(fine, fine.extents() / coarse_lattice.extents());
  Fields const basis = checked_fine(fine, set.basis, set.basis_size, "a basis vector");
  Fields const coarse = checked_fields(fine.comm(), set.coarse, set.vectors,
                                       {"a coarse vector", coarse_lattice.local_box().volume()});
  latkit_field sample{.type = LATKIT_COMPLEX64};
  if (!coarse.empty()) sample = coarse[0];
  if (!basis.empty() && !coarse.empty() && !are_alike(basis[0], sample)) {
    refuse("the basis and the coarse vectors differ in their type, memory or kind of layout");
  }
  if (!basis.empty()) sample = basis[0];
  if (sample.type != LATKIT_COMPLEX64) refuse("the fields of a set must be complex64");
  fine.comm().collectively([&] {
    if (set.eigenvalue_count < 0) refuse("there cannot be ", set.eigenvalue_count, " eigenvalues");
    if (set.eigenvalue_count > 0) required(set.eigenvalues, "eigenvalues");
  });
  on_space_of(sample.memory, [&]<class Exec>(Exec const& exec) {
    with_layout_of(sample, [&](auto layout) {
      using T = Kokkos::complex<float>;
      auto const wrapped_basis = wrap_fields<T, Exec>(fine, Parity::odd, basis, layout);
      auto const wrapped_coarse = wrap_fields<T, Exec>(coarse_lattice, Parity::all, coarse, layout);
      work(exec, grid, wrapped_basis, wrapped_coarse);
    });
  });
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_cevec_describe(MPI_Comm comm, char const* path, latkit_cevec_info* info) {
  return host_call([&] {
    auto const found = latkit::io::read_cevec_info(comm, required_text(path, "path"));
    required(info, "info") = {
        .basis_size = found.shape.nbasis,
        .fp32_vectors = found.shape.fp32_vectors(),
        .vectors = found.shape.neig,
        .eigenvalues = static_cast<int>(found.eigenvalues.size()),
        .has_optimal_basis = found.shape.kind == latkit::BasisKind::optimal ? 1 : 0};
    if (found.dims) copy_coord(*found.dims, info->extents);
    copy_coord(found.shape.block, info->block);
    keep_notices(found.notices);
  });
}

latkit_status latkit_cevec_load(char const* path, latkit_lattice const* lattice, int nmax,
                                int flags, latkit_eigen** eigen) {
  return make_handle(eigen, [&]() -> Eigenvectors {
    auto options =
        load_options({flags, LATKIT_NO_VERIFY | LATKIT_KEEP_16BIT | LATKIT_LEGACY_ORDER});
    options.nmax = unless_all(nmax);
    auto const loaded = latkit::io::load_cevec(Device(), required_text(path, "path"),
                                               lattice_of<5>(lattice), options);
    keep_notices(loaded.report.notices);
    return static_cast<Eigenvectors const&>(loaded);
  });
}

latkit_status latkit_cevec_save(char const* path, latkit_eigen const* eigen, int const* layout,
                                int fp32_vectors, int flags) {
  return call([&] {
    auto const options =
        save_options(layout, fp32_vectors, {flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE});
    auto const report = latkit::io::save_cevec(Device(), required_text(path, "path"),
                                               eigenvectors_of(eigen), options);
    keep_notices(report.notices);
  });
}

latkit_status latkit_cevec_load_fields(char const* path, latkit_cevec_fields const* fields,
                                       int flags) {
  return call([&] {
    auto const options = load_options({flags, LATKIT_NO_VERIFY | LATKIT_LEGACY_ORDER});
    std::string const folder = required_text(path, "path");
    std::vector<double> values;
    with_set_in(required(fields, "fields"), [&](auto const& exec, auto const&... set) {
      keep_notices(latkit::io::load_cevec_into(exec, folder, set..., values, options).notices);
    });
    if (fields->eigenvalue_count > std::ssize(values)) {
      latkit::detail::fail(latkit::ErrorKind::usage, folder, "has ", values.size(),
                           " eigenvalues, not ", fields->eigenvalue_count);
    }
    std::copy_n(values.begin(), fields->eigenvalue_count, fields->eigenvalues);
  });
}

latkit_status latkit_cevec_save_fields(char const* path, latkit_cevec_fields const* fields,
                                       int const* layout, int fp32_vectors, int flags) {
  return call([&] {
    auto const options = save_options(
        layout, fp32_vectors, {flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE | LATKIT_OPTIMAL_BASIS});
    std::string const folder = required_text(path, "path");
    with_set_in(required(fields, "fields"), [&](auto const& exec, auto const&... set) {
      std::span<double const> const values(fields->eigenvalues, fields->eigenvalue_count);
      keep_notices(latkit::io::save_cevec(exec, folder, set..., values, options).notices);
    });
  });
}
