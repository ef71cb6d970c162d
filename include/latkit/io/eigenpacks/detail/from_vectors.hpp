// Converting uncompressed vectors: each batch's coefficients are written as soon as they are known.
#pragma once

#include <latkit/eigen/detail/compressor.hpp>
#include <latkit/io/eigenpacks/detail/conversion_job.hpp>

namespace latkit::detail::eigenpacks {

/// Fills in the job's result, and returns the blocks.
inline BlockGrid<5> describe_vectors(ConversionJob& job, io::FieldFileInfo const& info) {
  io::EigenConvertOptions const& options = job.options;
  if (job.expands()) job.refuse("holds no compressed eigenvectors to expand");
  io::EigenShape const stored = selected_vectors(job.source, info, options.input);
  if (options.block.empty() || !options.nbasis) {
    job.refuse("holds uncompressed vectors; give the block and the size of the basis");
  }
  if (options.legacy_order) job.refuse("only cevec sets have a 2020 order");
  io::FieldRecord const& each = info.vectors.each;
  // Spinors are odd by Hadrons' custom, but staggered vectors may well be even.
  if (each.parity_is_assumed && !options.input.parity &&
      stored.components != io::cevec_components) {
    job.result.report.notices.push_back(concat(
        job.source, ": does not record its parity, which was taken as ", to_string(each.parity)));
  }
  job.result.from = to_string(info.format);
  job.result.extents = job.confirmed_extents(each.extents);
  job.result.block = job.given_block();
  job.result.shape = {stored.parity, stored.components, *options.nbasis, stored.vectors,
                      options.bits != 0 ? options.bits : 32};
  bool const takes_half = each.parity == Parity::all && stored.parity != Parity::all;
  return job.make_grid(
      takes_half ? field_files::spacetime_checkerboard(job.axes()) : each.checkerboard,
      stored.bits);
}

template <ExecutionSpace Exec>
void convert_vectors(Exec const& exec, ConversionJob& job, FilePointer const& file) {
  using T = Kokkos::complex<float>;
  using Memory = typename Exec::memory_space;
  io::FieldFileInfo const& info = info_of(file);
  job.inputs = file->inputs();
  BlockGrid<5> const grid = describe_vectors(job, info);
  io::EigenShape const shape = job.result.shape;
  auto const reading = share_new<Report>();
  auto const source = source_over<T, 5>(exec, file, shape, job.series, reading);
  CompressOptions const how{.nbasis = shape.nbasis,
                            .kind = job.options.kind,
                            .batch = job.worthwhile_batch(batch_for<T>(
                                info, shape, grid.fine(), job.resources().buffer_bytes))};
  Compressor<float, Exec, T, 5> compressor(exec, grid, source, how);
  std::optional<BlockBasis<T, 5, Memory>> basis;
  auto const find_basis = [&] {
    compressor.find_basis(basis.emplace(compressor.allocate_basis()));
    return *basis;
  };
  auto const project_all = [&](typename Feed<T, 5, Memory>::Take take) {
    CoarseVectors<T, 5, Memory> const batch("latkit::convert::coarse", grid, how.batch, how.nbasis);
    compressor.project_all(*basis, batch, [&](int first, int count) { take(first, count, batch); });
  };
  Feed<T, 5, Memory> const feed{grid,
                                shape,
                                {.nsingle = shape.nbasis},
                                job.choose_eigenvalues(info.eigenvalues, info.vectors.count),
                                find_basis,
                                project_all};
  job.save(exec, feed,
           job.save_options(info.format == io::FieldFileFormat::hadrons ? info.text : ""));
  add_report(job.result.report, *reading);
  job.result.errors = compressor.report().errors;
}

}  // namespace latkit::detail::eigenpacks
