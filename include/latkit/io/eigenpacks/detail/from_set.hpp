// Converting a compressed set: into another compressed format, or into a field file of its vectors.
#pragma once

#include <latkit/eigen/deflate.hpp>
#include <latkit/eigen/detail/compressor.hpp>
#include <latkit/io/eigenpacks/detail/conversion_job.hpp>
#include <latkit/io/eigenpacks/detail/loader.hpp>
#include <latkit/lattice/linear.hpp>

namespace latkit::detail::eigenpacks {

/// What the output must not replace. Collective.
inline std::vector<std::string> files_of(ConversionJob const& job, StoredSet const& set) {
  if (!set.cevec) {
    std::vector<std::string> files = set.basis.file->inputs();
    std::ranges::copy(set.coarse.file->inputs(), std::back_inserter(files));
    return files;
  }
  std::string const& folder = set.cevec->path;
  std::vector<std::string> files{folder, job.source, folder + ".qar"};
  // A set may have a million files, so only the one that is in danger is named.
  bool is_inside = false;
  job.access.comm.on_root([&] {
    AnyStorage const& storage = *job.access.storage;
    is_inside = storage.exists(job.destination) &&
                storage.canonical(job.destination).starts_with(storage.canonical(folder) + "/");
  });
  job.access.comm.broadcast(is_inside);
  if (is_inside) files.push_back(job.destination);
  return files;
}

/// Fills in the job's result, and returns the blocks.
inline BlockGrid<5> describe_set(ConversionJob& job, StoredSet const& set) {
  io::EigenConvertOptions const& options = job.options;
  io::EigenSetInfo const& info = set.info;
  io::EigenConversion& result = job.result;
  job.inputs = files_of(job, set);
  result.from = to_string(info.format);
  result.block = info.block;
  if (set.cevec) {
    std::optional<Coord<5>> given;
    if (!options.dims.empty()) given = on_five_axes(options.dims, set.cevec->shape.file_extents[4]);
    Coord<5> const extents = set.cevec->checked_dims(given);
    // With Ls = 1 it stands for a set on four axes.
    result.extents.assign(extents.values, extents.values + (extents[4] == 1 ? 4 : 5));
    result.block.resize(result.extents.size());
  } else {
    result.extents = job.confirmed_extents(info.extents);
  }
  if ((!options.block.empty() && job.given_block() != result.block) ||
      options.kind != BasisKind::leading) {
    job.refuse("is compressed already, in blocks of ", dotted(result.block),
               "; to compress it anew, expand it first");
  }
  io::EigenShape& shape = result.shape = info.shape;
  if (options.input.parity.value_or(shape.parity) != shape.parity) {
    job.refuse("its vectors are on ", to_string(shape.parity), " sites");
  }
  shape.vectors = cevec::first_vectors(job.source, options.input.nmax, shape.vectors);
  shape.nbasis = options.nbasis.value_or(shape.nbasis);
  if (shape.nbasis < 1 || shape.nbasis > info.shape.nbasis) {
    job.refuse("it cannot keep ", shape.nbasis, " of its ", info.shape.nbasis, " basis vectors");
  }
  if (options.bits != 0) shape.bits = options.bits;
  if (options.bits == 0 && job.writes(io::EigenFormat::cevec)) shape.bits = 32;
  return job.make_grid(info.checkerboard, info.shape.bits);
}

/// For the field file that a set is expanded into.
inline io::FieldFileWriterOptions expansion_options(ConversionJob& job,
                                                    std::vector<double> eigenvalues,
                                                    std::string const& head) {
  using enum io::FieldFileFormat;
  io::EigenConvertOptions const& options = job.options;
  io::FieldFileFormat const format = std::get<io::FieldFileFormat>(options.to);
  io::FieldFileWriterOptions writing{.format = format,
                                     .file_per_vector = options.file_per_vector,
                                     .text = format == hadrons ? head : "",
                                     .sync = options.sync,
                                     .overwrite = options.overwrite,
                                     .sources = job.inputs,
                                     .buffer_bytes = job.resources().buffer_bytes,
                                     .io_ranks = job.resources().io_ranks,
                                     .transport = job.resources().transport,
                                     .progress = job.series.telling(job.resources().progress)};
  int const vectors = job.result.shape.vectors;
  if (options.nsingle) job.refuse(to_string(format), " has no 16-bit code, so no nsingle");
  if (vectors < 1) job.refuse("there are no eigenvectors to expand");
  if (options.layout) {
    writing.layout.assign(options.layout->values, options.layout->values + 4);
    writing.layout.resize(job.axes(), 1);
  }
  if (format == hadrons || format == milc_vectors) {
    if (std::ssize(eigenvalues) < vectors) {
      job.refuse("has ", eigenvalues.size(), " eigenvalues for ", vectors, " eigenvectors, but ",
                 to_string(format), " needs one for each; give a file of them");
    }
    eigenvalues.resize(vectors);
  }
  if (format == hadrons || format == milc_vectors || format == gpt) {
    writing.eigenvalues = std::move(eigenvalues);
  } else if (!eigenvalues.empty()) {
    job.result.report.notices.push_back(
        concat(job.destination, ": ", to_string(format), " has no place for the eigenvalues"));
  }
  return writing;
}

template <ExecutionSpace Exec, class T>
void fill_arbitrarily(Exec const& exec, T* values, std::int64_t count) {
  Kokkos::parallel_for(
      "latkit::convert::probe", Range<Exec>(exec, 0, count),
      KOKKOS_LAMBDA(std::int64_t i) { values[i] = arbitrary_element<T>(i, 0); });
}

/// The set is loaded only once the output has been checked and locked.
template <class Real, ExecutionSpace Exec>
class SetConversion {
 public:
  SetConversion(Exec const& exec, ConversionJob& job, StoredSet const& set)
      : exec_(exec),
        job_(job),
        set_(set),
        grid_(describe_set(job, set)),
        eigenvalues_(job.choose_eigenvalues(set.info.eigenvalues, set.info.shape.vectors)) {}

  void run() { job_.expands() ? expand() : pass_on(); }

 private:
  using T = Kokkos::complex<Real>;
  using Memory = typename Exec::memory_space;
  using System = EigenSystem<T, 5, Memory>;
  using Basis = BlockBasis<T, 5, Memory>;
  using Batch = std::span<Field<T, 5, Exec> const>;
  using Take = typename Feed<T, 5, Memory>::Take;

  io::EigenShape const& shape() const { return job_.result.shape; }

  System load(int vectors, bool keep_16bit) const {
    io::FieldFileOptions const& resources = job_.resources();
    bool const legacy_order = job_.options.legacy_order;
    LoadRequest const request{{.nmax = vectors,
                               .verify = resources.verify,
                               .buffer_bytes = resources.buffer_bytes,
                               .transport = resources.transport,
                               .progress = resources.progress,
                               .keep_16bit = keep_16bit && !legacy_order,
                               .legacy_order = legacy_order,
                               .io_ranks = resources.io_ranks},
                              shape().nbasis};
    Report& report = job_.result.report;
    if constexpr (std::same_as<Real, float>) {
      if (set_.cevec) {
        require_separable(set_.cevec->shape.kind);
        return load_cevec<Real, Memory, Memory>(exec_, job_.access, set_.info.paths[0],
                                                grid_.fine(), request, report);
      }
    }
    System system =
        load_packs<Real, Memory, Memory>(exec_, set_, grid_.fine(), request, job_.series, report);
    require_separable(system.basis.kind());
    return system;
  }

  void require_separable(BasisKind kind) const {
    int const stored = set_.info.shape.nbasis;
    if (shape().nbasis == stored || kind == BasisKind::leading) return;
    job_.refuse("each of its eigenvectors needs all of its ", stored, " basis vectors");
  }

  void make_batch(std::optional<int> size = {}) {
    int const within_bound =
        vectors_within(job_.resources().buffer_bytes, 1, grid_.fine(), shape().parity,
                       shape().components * std::int64_t{sizeof(T)}, CompressOptions().batch);
    while (std::ssize(batch_) < size.value_or(job_.worthwhile_batch(within_bound))) {
      batch_.emplace_back("latkit::convert::batch", grid_.fine(), shape().components,
                          shape().parity);
    }
  }

  void for_each_expanded(System const& system, FunctionRef<void(int first, Batch)> use) const {
    for (int first = 0; first < shape().vectors; first += static_cast<int>(batch_.size())) {
      Batch const batch(batch_.data(),
                        std::min<std::size_t>(batch_.size(), shape().vectors - first));
      reconstruct(exec_, batch, system, first);
      use(first, batch);
    }
  }

  /// Zeros on both parities, if the format needs more sites than the vectors have.
  std::optional<Field<T, 5, Exec>> whole_field_for(io::FieldFileFormat format) const {
    using enum io::FieldFileFormat;
    bool const cannot_pack = format == milc_vectors && shape().parity == Parity::even &&
                             grid_.fine().extents()[3] % 4 != 0;
    if (shape().parity == Parity::all ||
        (format != scidac && format != qlat_field && !cannot_pack)) {
      return std::nullopt;
    }
    job_.result.report.notices.push_back(
        concat(job_.destination, ": has zeros beside the ", to_string(shape().parity), " sites"));
    return Field<T, 5, Exec>("latkit::convert::whole", grid_.fine(), shape().components);
  }

  void expand() {
    io::FieldFileWriterOptions const writing =
        expansion_options(job_, eigenvalues_, set_.info.text);
    WriterPointer const writer = job_.access.create(job_.destination, writing);
    bool const interleaves = field_files::interleaves_vectors(writing.format);
    make_batch(interleaves ? std::optional(shape().vectors) : std::nullopt);
    auto const whole = whole_field_for(writing.format);
    io::RecordOptions const record{.bits = shape().bits, .axes = job_.axes()};
    for_each_expanded(load(shape().vectors, true), [&](int first, Batch batch) {
      std::size_t const step = interleaves ? batch.size() : 1;
      for (std::size_t i = 0; i < batch.size(); i += step) {
        job_.series.set(first + static_cast<int>(i), interleaves ? 1 : shape().vectors);
        if (whole) assign(exec_, *whole, batch[i]);
        Batch const some = whole ? Batch(&*whole, 1) : batch.subspan(i, step);
        field_files::write_vectors(*writer, exec_, field_files::VectorList(some), record);
      }
    });
    add_report(job_.result.report, writer->commit());
    job_.result.paths = {job_.destination};
  }

  void pass_on() {
    io::EigenSaveOptions saving = job_.save_options(set_.info.text);
    saving.progress = job_.resources().progress;
    saving.basis_eigenvalues = set_.info.basis_eigenvalues;
    // A fine pack needs as many as the basis has vectors, however few modes are kept.
    if (saving.basis_eigenvalues.empty() && job_.options.eigenvalue_file.empty() &&
        std::ssize(set_.info.eigenvalues) >= shape().nbasis) {
      saving.basis_eigenvalues = set_.info.eigenvalues;
    }
    io::CevecShape held{.nsingle = shape().nbasis};
    bool keep_16bit = true;
    if (set_.cevec && job_.writes(io::EigenFormat::cevec)) {
      io::CevecShape const& stored = set_.cevec->shape;
      saving.nsingle = saving.nsingle.value_or(stored.nsingle);
      keep_16bit = saving.nsingle == stored.nsingle;
      if (keep_16bit) held.group = stored.group;
    }
    std::optional<System> system;
    std::optional<Basis> other_basis;
    auto const basis = [&] {
      system.emplace(load(shape().vectors, keep_16bit));
      other_basis = orthonormal_substitute(system->basis);
      return other_basis.value_or(system->basis);
    };
    auto const coarse = [&](Take take) {
      if (other_basis) return project_anew(*system, *other_basis, take);
      feed_of(exec_, job_.source, *system).coarse(take);
    };
    job_.save(exec_, Feed<T, 5, Memory>{grid_, shape(), held, eigenvalues_, basis, coarse}, saving);
  }

  /// Whoever reads Hadrons' packs orthonormalises the basis, and keeps the coefficients. Any other
  /// basis would give them other eigenvectors.
  std::optional<Basis> orthonormal_substitute(Basis const& basis) {
    if (!job_.writes(io::EigenFormat::hadrons_lc) ||
        set_.info.format == io::EigenFormat::hadrons_lc) {
      return std::nullopt;
    }
    make_batch();
    if (is_orthonormal(basis)) return std::nullopt;
    job_.result.report.notices.push_back(
        concat(job_.source, ": its basis is not orthonormal in the blocks, as Hadrons' must be; ",
               "the same eigenvectors are written in one that is"));
    Basis substitute = load(0, false).basis;
    orthonormalize(exec_, substitute);
    substitute.describe_set(basis.kind(), substitute.size());
    return substitute;
  }

  /// Only such a basis gives arbitrary coefficients back.
  bool is_orthonormal(Basis const& basis) const {
    enum { given, returned, zero };
    CoarseVectors<T, 5, Memory> const probes("latkit::convert::probes", grid_, 3, basis.size());
    std::int64_t const length = grid_.local_blocks() * basis.size();
    fill_arbitrarily(exec_, probes.view().data() + given * length, length);
    set_zero(exec_, probes.view().data() + zero * length, length);
    Batch const fine(batch_.data(), 1);
    promote(exec_, fine, basis, probes.fields(given, 1));
    project(exec_, probes.fields(returned, 1), basis, fine);
    auto const distance2 = [&](int other) {
      return grid_.fine().comm().all_reduce(
          local_distance2(exec_, probes[given].accessor(), probes[other].accessor(),
                          grid_.local_blocks(), basis.size()),
          MPI_SUM);
    };
    // Above the rounding of the 16-bit code.
    constexpr double tolerance = 2e-4;
    double const change = distance2(returned);
    return change <= tolerance * tolerance * distance2(zero);
  }

  void project_anew(System const& system, Basis const& basis, Take take) const {
    CoarseVectors<T, 5, Memory> const coarse("latkit::convert::coarse", grid_,
                                             static_cast<int>(batch_.size()), basis.size());
    for_each_expanded(system, [&](int first, Batch batch) {
      auto const count = static_cast<int>(batch.size());
      project(exec_, coarse.fields(0, count), basis, batch);
      take(first, count, coarse);
    });
  }

  Exec exec_;
  ConversionJob& job_;
  StoredSet const& set_;
  BlockGrid<5> grid_;
  std::vector<double> eigenvalues_;
  std::vector<Field<T, 5, Exec>> batch_;
};

}  // namespace latkit::detail::eigenpacks
