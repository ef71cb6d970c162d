// Writing a new set beside the old one and putting it in place.
#pragma once

#include <cmath>
#include <functional>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/detail/folder_listing.hpp>
#include <latkit/io/cevec/detail/mover.hpp>
#include <latkit/io/cevec/options.hpp>
#include <latkit/io/storage/detail/output.hpp>
#include <optional>

namespace latkit::detail::cevec {

/// The files for a `layout`; `shape` gives all but their extents. Throws if they cannot be.
inline FileGrid arrange_files(std::string const& path, io::CevecShape shape, Coord<5> const& dims,
                              Coord<4> const& layout) {
  Coord<5> const files{layout[0], layout[1], layout[2], layout[3], 1};
  if (!divides(files, dims / shape.block)) {
    fail(ErrorKind::usage, path, "the layout ", to_string(layout), " does not divide the ",
         to_string(dims / shape.block), " blocks of the lattice ", to_string(dims));
  }
  shape.file_extents = dims / files;
  // More means the same, but Qlattice refuses it.
  shape.nsingle = std::min(shape.nsingle, shape.nbasis);
  shape.check(ErrorKind::usage, path);
  check_set_size(shape, checked_volume(files).value_or(max_size), ErrorKind::usage, path);
  return {shape, dims};
}

/// GPT's 16 digits where they give back the same values, and otherwise 17, which always do.
inline std::string lossless_text(std::span<double const> eigenvalues) {
  std::string const text = format_eigenvalues(eigenvalues);
  bool const same = digest(parse_eigenvalues("", text)) == digest(eigenvalues);
  return same ? text : format_eigenvalues(eigenvalues, 16);
}

/// Which programs cannot read such files.
inline std::vector<std::string> remarks_on_readers(FileGrid const& files,
                                                   io::CevecFolders folders) {
  std::vector<std::string> remarks;
  if (!gpt_reads_basis(files.shape.nbasis, files.shape.nsingle)) {
    remarks.emplace_back(
        "GPT cannot read this set: it needs nbasis to be a multiple of 4 or 10, and nbasis - "
        "nsingle of 10");
  }
  if (std::int64_t const count = volume(files.files()); count > 32 && count % 32 != 0) {
    bool const is_gpts = folders == io::CevecFolders::gpt;
    remarks.push_back(concat(is_gpts ? "Qlattice" : "GPT", " cannot open this set: it looks for ",
                             count, " files in other folders; for it, choose the folders of ",
                             is_gpts ? "qlattice" : "gpt"));
  }
  return remarks;
}

class Writer {
 public:
  /// A set that `is_lossless` may replace the first of its `inputs`.
  Writer(Communicator comm, StoragePointer storage, std::string path, FileGrid const& files,
         io::CevecSaveOptions options, std::vector<std::string> inputs = {},
         bool is_lossless = true)
      : comm_(std::move(comm)),
        storage_(std::move(storage)),
        inputs_(std::move(inputs)),
        is_lossless_(is_lossless),
        path_(std::move(path)),
        files_(files),
        count_(static_cast<int>(volume(files.files()))),
        options_(std::move(options)) {}

  /// Collective, as are `finish` and `abandon`. Creates the files, and returns what fills them.
  Mover& begin(Context context, Meter& meter) {
    context.io_ranks = options_.io_ranks;
    create_files();
    checksums_.emplace(files_.shape, count_, context.crc, options_.write_index, context.workers);
    return mover_.emplace(
        Direction::save, context, output_->storage(), files_.shape,
        [this](int file) { return data_path(file); }, *checksums_, meter);
  }

  void record_kind(BasisKind kind) { files_.shape.kind = kind; }

  /// Local. Each rank syncs what it wrote, since other machines cannot flush its cache.
  void sync_data() {
    if (!options_.sync) return;
    Stopwatch clock;
    mover_->files().sync_files();
    PhaseTimes& phases = mover_->meter().phases();
    clock.lap(phases[Phase::sync], phases[Phase::write].bytes);
  }

  /// Once each byte has been written and synced, over all ranks. Returns notices.
  std::vector<std::string> finish(std::string const& eigenvalue_text) {
    checksums_->finish(comm_);
    Stopwatch clock;
    std::vector<std::string> notices;
    std::vector<std::string> remarks;
    output_->commit([&] { remarks = complete(eigenvalue_text); }, notices);
    clock.lap(mover_->meter().phases()[Phase::sync], 0);
    comm_.broadcast(remarks);
    for (std::string const& remark : remarks) notices.push_back(concat(path_, ": ", remark));
    return notices;
  }

  /// For an error that every rank has. None returns before the new folder is gone and the lock is
  /// free.
  [[noreturn]] void abandon(Error const& error) {
    output_.reset();
    comm_.barrier();
    throw error.naming(path_);
  }

  /// All the steps, around a collective `pass` that writes the data.
  std::vector<std::string> write(Context const& context, Meter& meter,
                                 std::string const& eigenvalue_text,
                                 std::function<void(Mover&)> const& pass) {
    try {
      pass(begin(context, meter));
      comm_.in_turns(options_.io_ranks, [this] { sync_data(); });
      return finish(eigenvalue_text);
    } catch (Error const& error) {
      abandon(error);
    }
  }

 private:
  std::string folder_of(int file) const {
    return options_.folders == io::CevecFolders::gpt ? folder_name(file, count_)
                                                     : qlattice_folder_name(file, count_);
  }

  std::string data_path(int file) const {
    return join_path(join_path(output_->draft(), folder_of(file)), data_name(file));
  }

  void for_each_folder(std::function<void(std::string const&)> const& action) const {
    for (int file = 0; file < count_; ++file) {
      if (file == 0 || folder_of(file) != folder_of(file - 1)) action(parent_path(data_path(file)));
    }
  }

  void create_files() {
    output_.emplace(Ranks(comm_), storage_,
                    OutputRequest{path_, options_.sync, options_.overwrite, inputs_, is_lossless_},
                    set_format);
    comm_.on_root([&] {
      for_each_folder([&](std::string const& folder) { storage_->make_directory(folder); });
    });
    comm_.in_turns(options_.io_ranks, [&] {
      for (int file = comm_.rank(); file < count_; file += comm_.size()) {
        auto const created = storage_->open_for_writing(data_path(file), WriteMode::create);
        created->reserve(files_.shape.file_bytes());
        created->truncate(files_.shape.file_bytes());
        created->close();
      }
    });
  }

  /// On rank 0. Returns what the user should know of the set.
  std::vector<std::string> complete(std::string const& eigenvalue_text) const {
    SetChecksums const& checksums = *checksums_;
    auto const put = [&](char const* name, std::string const& contents) {
      storage_->write_file(join_path(output_->draft(), name), contents, options_.sync);
    };
    for (int file = 0; file < count_; ++file) {
      output_->storage()->check_size(data_path(file), files_.shape.file_bytes());
    }
    if (options_.sync) {
      for_each_folder([&](std::string const& folder) { storage_->sync_directory(folder); });
    }
    Metadata metadata{files_.shape, std::nullopt, checksums.crcs()};
    if (options_.record_lattice) metadata.dims = files_.dims;
    // The text rounds the values, and the index must match what a reader gets.
    auto const eigenvalues = parse_eigenvalues(path_, eigenvalue_text);
    put(eigenvalues_name, eigenvalue_text);
    if (options_.write_index)
      put(index_name, format_index(metadata, eigenvalues, checksums.hashes()));
    put(metadata_name, format_metadata(metadata));

    return remarks_on(eigenvalues);
  }

  std::vector<std::string> remarks_on(std::vector<double> const& eigenvalues) const {
    std::vector<std::string> remarks = remarks_on_readers(files_, options_.folders);
    if (!std::ranges::all_of(eigenvalues, [](double value) { return std::isfinite(value); })) {
      remarks.emplace_back("some eigenvalues are NaN or infinite");
    }
    if (!eigenvalues.empty() && std::ssize(eigenvalues) < files_.shape.neig) {
      remarks.push_back(concat("has only ", eigenvalues.size(), " eigenvalues for ",
                               files_.shape.neig, " eigenvectors"));
    }
    return remarks;
  }

  Communicator comm_;
  StoragePointer storage_;
  std::vector<std::string> inputs_;
  bool is_lossless_;
  std::string path_;
  FileGrid files_;
  int count_;
  io::CevecSaveOptions options_;
  std::optional<OutputSet> output_;
  std::optional<SetChecksums> checksums_;
  std::optional<Mover> mover_;
};

/// The options that all ranks must agree on.
inline std::uint64_t digest_of(std::string const& path, io::CevecSaveOptions const& options) {
  return digest(path, options.layout.value_or(Coord<4>{}), options.nsingle.value_or(-1),
                options.sync, options.write_index, options.buffer_bytes, options.transport,
                options.io_ranks, options.overwrite, options.record_lattice, options.folders);
}

}  // namespace latkit::detail::cevec
