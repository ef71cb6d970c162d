// Which of a field file's vectors to take, and reading them a batch at a time.
#pragma once

#include <latkit/eigen/options.hpp>
#include <latkit/eigen/vector_source.hpp>
#include <latkit/io/cevec/detail/requests.hpp>
#include <latkit/io/eigenpacks/detail/entry_points.hpp>
#include <latkit/io/eigenpacks/detail/lattice_match.hpp>

namespace latkit::detail::eigenpacks {

inline io::FieldFileOptions for_reader(io::VectorStreamOptions const& options,
                                       Series const& series) {
  io::FieldFileOptions file = options.file;
  if (options.parity && *options.parity != Parity::all) file.parity = *options.parity;
  file.progress = series.telling(options.file.progress);
  return file;
}

/// The sites and the number of the vectors that the options select.
inline io::EigenShape selected_vectors(std::string const& path, io::FieldFileInfo const& info,
                                       io::VectorStreamOptions const& options) {
  io::FieldRecord const& each = info.vectors.each;
  if (info.vectors.count == 0 || each.kind != io::RecordKind::lattice) {
    fail(ErrorKind::usage, path, "holds no list of equal fields on a lattice, so no eigenvectors");
  }
  if (!field_files::is_complex_type(each.type)) {
    fail(ErrorKind::usage, path, "its numbers are ", to_string(each.type),
         ", but eigenvectors are complex",
         each.type == io::NumberType::unknown ? "; give its type" : "");
  }
  bool const has_two_halves =
      info.format == io::FieldFileFormat::milc_vectors && each.parity == Parity::all;
  Parity const parity = options.parity.value_or(has_two_halves ? Parity::even : each.parity);
  if (each.parity != Parity::all && parity != each.parity) {
    fail(ErrorKind::usage, path, "its vectors are on ", to_string(each.parity), " sites, not on ",
         to_string(parity), " ones");
  }
  return {parity, each.components(), 0,
          cevec::first_vectors(path, options.nmax, info.vectors.count), 4 * bytes_of(each.type)};
}

/// How many vectors to hold at a time, if `copies` of each must fit `bytes` on every rank.
template <int N>
int vectors_within(std::int64_t bytes, int copies, Lattice<N> const& lattice, Parity parity,
                   std::int64_t site_bytes, int most) {
  std::int64_t const sites = lattice.comm().all_reduce(lattice.local_sites(parity).size(), MPI_MAX);
  return static_cast<int>(
      std::clamp<std::int64_t>(bytes / copies / sites / site_bytes, 1, std::max(1, most)));
}

/// Collective.
template <class T, int N>
int batch_for(io::FieldFileInfo const& info, io::EigenShape const& shape, Lattice<N> const& lattice,
              std::int64_t buffer_bytes) {
  // A compression holds each vector twice. Interleaved ones take a third copy while they are read,
  // and each batch of them is a pass over the whole file.
  bool const are_items = info.vectors.are_items;
  return vectors_within(buffer_bytes, are_items ? 3 : 2, lattice, shape.parity,
                        shape.components * std::int64_t{sizeof(T)},
                        are_items ? shape.vectors : CompressOptions().batch);
}

template <class T, int N, ExecutionSpace Exec>
VectorSource<T, N, Exec> source_over(Exec const& exec, FilePointer const& file,
                                     io::EigenShape const& shape, Series const& series,
                                     std::shared_ptr<Report> const& report) {
  using Source = VectorSource<T, N, Exec>;
  add_notices(report->notices, info_of(file).notices);
  return {
      shape.vectors, shape.components, shape.parity, [=](int first, typename Source::Batch batch) {
        std::size_t const step = info_of(file).vectors.are_items ? batch.size() : 1;
        for (std::size_t i = 0; i < batch.size(); i += step) {
          int const number = first + static_cast<int>(i);
          series.set(number / static_cast<int>(step),
                     static_cast<int>(divide_up(shape.vectors, step)));
          auto const some = batch.subspan(i, step);
          add_report(*report,
                     field_files::read_vectors(*file, exec, number, field_files::VectorList(some)));
        }
      }};
}

}  // namespace latkit::detail::eigenpacks
