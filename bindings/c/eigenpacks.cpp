// Eigenvectors of any kind and in any format, in the C interface.
#include <latkit/io/eigenpacks/load.hpp>
#include <latkit/io/eigenpacks/save.hpp>
#include <latkit/io/eigenpacks/stream.hpp>

#include "eigen_handle.hpp"

namespace latkit::c {
namespace {

/// Collective. A lattice of four axes gets a fifth one, which changes no site's rank or number.
Lattice<5> with_five_axes(latkit_lattice const* handle) {
  auto const* const four = std::get_if<Lattice<4>>(&required(handle, "a lattice").contents());
  if (four == nullptr) return lattice_of<5>(handle);
  auto const widened = [](Coord<4> const& point, int fifth) {
    return Coord<5>{point[0], point[1], point[2], point[3], fifth};
  };
  auto const& cuts = four->decomposition().cuts();
  Decomposition<5> const boxes({cuts[0], cuts[1], cuts[2], cuts[3], {0, 1}},
                               widened(four->decomposition().rank_strides(), 1));
  return Lattice<5>(four->comm().handle(), widened(four->extents(), 1))
      .with_decomposition(boxes, widened(four->checkerboard(), 0));
}

/// Collective. `block` has an entry for each axis of the caller's lattice.
BlockGrid<5> blocks_on(latkit_lattice const* handle, int const* block) {
  Lattice<5> const lattice = with_five_axes(handle);
  Coord<5> extents = Coord<5>::filled(1);
  std::copy_n(&required(block, "block"), handle->contents().index() == 0 ? 4 : 5, extents.values);
  return {lattice, extents};
}

std::optional<Parity> chosen_parity(latkit_sites const* sites) {
  if (sites == nullptr) return std::nullopt;
  return parity_of_sites(*sites);
}

io::EigenSaveOptions options_of(latkit_eigen_files const* files) {
  if (files == nullptr) return {};
  if (files->format < LATKIT_ANY_FORMAT || files->format > LATKIT_GPT_LC) {
    refuse("the format is none that latkit knows");
  }
  io::EigenSaveOptions options{.bits = files->bits, .file_per_vector = files->file_per_vector != 0};
  if (files->format != LATKIT_ANY_FORMAT) {
    options.format = static_cast<io::EigenFormat>(files->format - LATKIT_CEVEC);
  }
  if (files->layout != nullptr) options.layout = coord_of<4>(files->layout);
  if (files->fp32_vectors != nullptr) options.nsingle = *files->fp32_vectors;
  return options;
}

void tell_format(io::EigenFormat format, latkit_eigen_format* place) {
  if (place == nullptr) return;
  *place = static_cast<latkit_eigen_format>(LATKIT_CEVEC + static_cast<int>(format));
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_eigen_load(char const* path, latkit_lattice const* lattice, int nmax,
                                latkit_sites const* sites, int flags, latkit_eigen** eigen) {
  return make_handle(eigen, [&]() -> Eigenvectors {
    Flags const chosen(flags, LATKIT_NO_VERIFY | LATKIT_KEEP_16BIT | LATKIT_LEGACY_ORDER);
    auto const parity = chosen_parity(sites);
    std::string const source = required_text(path, "path");
    auto const loaded = latkit::io::load_eigenvectors(
        Device(), source, with_five_axes(lattice),
        {.nmax = unless_all(nmax),
         .parity = parity == latkit::Parity::even ? *parity : latkit::Parity::odd,
         .verify = verify_mode(chosen),
         .keep_16bit = chosen.has(LATKIT_KEEP_16BIT),
         .legacy_order = chosen.has(LATKIT_LEGACY_ORDER),
         .progress = progress_callback()});
    if (parity.value_or(loaded.basis.parity()) != loaded.basis.parity()) {
      latkit::detail::fail(latkit::ErrorKind::usage, source, "its vectors are on ",
                           to_string(loaded.basis.parity()), " sites");
    }
    keep_notices(loaded.report.notices);
    return static_cast<Eigenvectors const&>(loaded);
  });
}

latkit_status latkit_eigen_check_savable(latkit_lattice const* lattice, int const* block,
                                         latkit_sites sites, int components, int basis_size,
                                         int vectors, latkit_eigen_files const* files,
                                         latkit_eigen_format* format) {
  return call([&] {
    auto const grid = blocks_on(lattice, block);
    auto const found = latkit::io::check_savable(
        "the set", grid, {parity_of_sites(sites), components, basis_size, vectors},
        options_of(files));
    keep_notices(found.notices);
    tell_format(found.format, format);
  });
}

latkit_status latkit_eigen_save(char const* path, latkit_eigen const* eigen,
                                latkit_eigen_files const* files, int flags,
                                latkit_eigen_format* format) {
  return call([&] {
    Flags const chosen(flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE);
    auto options = options_of(files);
    options.sync = !chosen.has(LATKIT_NO_SYNC);
    options.overwrite = !chosen.has(LATKIT_NO_OVERWRITE);
    options.progress = progress_callback();
    auto const saved = latkit::io::save_eigenvectors(Device(), required_text(path, "path"),
                                                     eigenvectors_of(eigen), options);
    keep_notices(saved.notices);
    tell_format(saved.format, format);
  });
}

latkit_status latkit_eigen_compress_sites(latkit_lattice const* lattice, int const* block,
                                          latkit_sites sites, latkit_field const* vectors,
                                          double const* eigenvalues, int count, int basis_size,
                                          int flags, latkit_eigen** eigen) {
  return make_handle(eigen, [&] {
    Flags const chosen(flags, LATKIT_OPTIMAL_BASIS);
    auto const grid = blocks_on(lattice, block);
    latkit::Parity const parity = parity_of_sites(sites);
    int const components = count > 0 && vectors != nullptr ? vectors[0].components : 0;
    Fields const fields =
        checked_fine(grid.fine(), vectors, count, "an eigenvector", parity, components);
    Source const source = source_in_memory(grid.fine(), parity, fields);
    return compress_source(grid, source, {&required(eigenvalues, "eigenvalues"), fields.size()},
                           basis_size, basis_kind(chosen), latkit::CompressOptions().batch);
  });
}

latkit_status latkit_eigen_compress_file(char const* path, latkit_lattice const* lattice,
                                         int const* block, latkit_vector_stream const* stream,
                                         int basis_size, int flags, latkit_eigen** eigen) {
  return make_handle(eigen, [&] {
    Flags const chosen(flags, LATKIT_OPTIMAL_BASIS | LATKIT_NO_VERIFY);
    auto const given = stream != nullptr ? *stream : latkit_vector_stream{};
    auto const grid = blocks_on(lattice, block);
    latkit::io::VectorStreamOptions options{.parity = chosen_parity(given.sites),
                                            .file = {.ls = grid.fine().extents()[4],
                                                     .verify = verify_mode(chosen),
                                                     .progress = progress_callback()}};
    if (given.nmax != 0) options.nmax = given.nmax;
    if (given.buffer_bytes != 0) options.file.buffer_bytes = given.buffer_bytes;
    auto const source =
        latkit::io::stream_vectors(Device(), required_text(path, "path"), grid.fine(), options);
    std::span<double const> values = source.eigenvalues;
    if (given.eigenvalues != nullptr) {
      if (given.eigenvalue_count < source.count) {
        refuse("there are ", given.eigenvalue_count, " eigenvalues for ", source.count, " vectors");
      }
      values = {given.eigenvalues, static_cast<std::size_t>(source.count)};
    }
    auto made = compress_source(grid, source, values, basis_size, basis_kind(chosen), source.batch);
    keep_notices(source.report->notices);
    return made;
  });
}

latkit_status latkit_eigen_describe_vectors(latkit_eigen const* eigen, latkit_vectors_info* info) {
  return host_call([&] {
    auto const& basis = eigenvectors_of(eigen).basis;
    required(info, "info") = {.sites = sites_of_parity(basis.parity()),
                              .local_sites = basis.grid().fine().local_sites(basis.parity()).size(),
                              .components = basis.components(),
                              .errors = eigen->errors.empty() ? nullptr : eigen->errors.data()};
  });
}
