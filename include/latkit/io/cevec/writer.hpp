// Writing a new set beside the old one and putting it in place.
#pragma once

#include <functional>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/mover.hpp>
#include <latkit/io/cevec/options.hpp>
#include <latkit/io/cevec/survey.hpp>
#include <latkit/io/storage/folder_swap.hpp>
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
  shape.check(ErrorKind::usage, path);
  check_set_size(shape, checked_volume(files).value_or(max_size), ErrorKind::usage, path);
  return {shape, dims};
}

class Writer {
 public:
  Writer(Communicator comm, StoragePointer storage, std::string path, FileGrid const& files,
         io::CevecSaveOptions options)
      : comm_(std::move(comm)),
        storage_(std::move(storage)),
        path_(std::move(path)),
        files_(files),
        count_(static_cast<int>(volume(files.files()))),
        options_(std::move(options)) {}

  /// Collective, as are `finish` and `abandon`. Creates the files, and returns what fills them.
  Mover& begin(Context context, Meter& meter) {
    context.io_ranks = options_.io_ranks;
    create_files();
    tally_.emplace(files_.shape, count_, context.crc, options_.write_index);
    return mover_.emplace(
        Direction::save, context, storage_, files_.shape,
        [this](int file) { return data_path(file); }, *tally_, meter);
  }

  /// Local. Each rank syncs what it wrote, since other machines cannot flush its cache.
  void sync_data() {
    if (!options_.sync) return;
    Stopwatch clock;
    sync_files(mover_->context(), mover_->touched_files());
    PhaseTimes& phases = mover_->meter().phases();
    clock.lap(phases[Phase::sync], phases[Phase::write].bytes);
  }

  /// Once each byte has been written and synced, over all ranks. Returns notices.
  std::vector<std::string> finish(std::string const& eigenvalue_text) {
    tally_->finish(comm_);
    Stopwatch clock;
    std::vector<std::string> notices;
    comm_.on_root([&] { notices = commit(*tally_, eigenvalue_text); });
    clock.lap(mover_->meter().phases()[Phase::sync], 0);
    comm_.broadcast(notices);
    return notices;
  }

  /// For an error that every rank has. None returns before the new folder is gone and the lock is
  /// free.
  [[noreturn]] void abandon(Error const& error) {
    swap_.reset();
    MPI_Barrier(comm_.handle());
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
  std::string data_path(int file) const {
    return join_path(join_path(folder_, folder_name(file, count_)), data_name(file));
  }

  void for_each_folder(std::function<void(std::string const&)> const& action) const {
    for (int file = 0; file < count_; file += std::max(1, count_ / 32)) {
      action(parent_path(data_path(file)));
    }
  }

  void check_target() const {
    if (path_.empty()) fail_usage("the path of the set is empty");
    std::string const target = resolve_folder(*storage_, path_);
    PathKind const kind = storage_->kind(target);
    if (kind == PathKind::missing ||
        (kind == PathKind::directory && storage_->list(target).empty())) {
      return;
    }
    if (kind == PathKind::file || !Survey(*storage_, target).found_a_set()) {
      fail(ErrorKind::usage, path_, "exists and is not an eigenvector set, so it is not replaced");
    }
    if (!options_.overwrite)
      fail(ErrorKind::usage, path_, "exists, and overwriting is not allowed");
  }

  void create_files() {
    comm_.on_root([&] {
      check_target();
      swap_ = std::make_unique<FolderSwap>(storage_, path_, is_set_entry, options_.sync);
      folder_ = swap_->fresh_folder();
      for_each_folder([&](std::string const& folder) { storage_->make_directory(folder); });
    });
    comm_.broadcast(folder_);
    comm_.in_turns(options_.io_ranks, [&] {
      for (int file = comm_.rank(); file < count_; file += comm_.size()) {
        auto const created = storage_->open_for_writing(data_path(file), WriteMode::create);
        created->reserve(files_.shape.file_bytes());
        created->truncate(files_.shape.file_bytes());
        created->close();
      }
    });
  }

  void sync_files(Context const& context, std::vector<int> const& files) const {
    int const threads = storage_->concurrent() ? context.workers.count() : 1;
    context.workers.run("latkit::cevec::sync", threads, [&](int worker) {
      for (std::size_t i = worker; i < files.size(); i += threads) {
        auto const file = storage_->open_for_writing(data_path(files[i]), WriteMode::existing);
        file->sync();
        file->close();
      }
    });
  }

  std::vector<std::string> commit(Tally const& tally, std::string const& eigenvalue_text) {
    auto const put = [&](char const* name, std::string const& contents) {
      storage_->write_file(join_path(folder_, name), contents, options_.sync);
    };
    if (options_.sync) {
      for_each_folder([&](std::string const& folder) { storage_->sync_directory(folder); });
    }
    Metadata metadata{files_.shape, std::nullopt, tally.crcs()};
    if (options_.record_lattice) metadata.dims = files_.dims;
    // The text rounds the values, and the index must match what a reader gets.
    auto const eigenvalues = parse_eigenvalues(path_, eigenvalue_text);
    put(eigenvalues_name, eigenvalue_text);
    if (options_.write_index) put(index_name, format_index(metadata, eigenvalues, tally.hashes()));
    put(metadata_name, format_metadata(metadata));

    std::vector<std::string> notices;
    if (std::string const left = swap_->commit(); !left.empty())
      notices.push_back(path_ + ": " + left);
    swap_.reset();
    if (!gpt_reads_basis(files_.shape.nbasis, files_.shape.nsingle)) {
      notices.push_back(path_ +
                        ": GPT cannot read this set: it needs nbasis to be a multiple of 4 or 10, "
                        "and nbasis - nsingle of 10");
    }
    return notices;
  }

  Communicator comm_;
  StoragePointer storage_;
  std::string path_;
  FileGrid files_;
  int count_;
  io::CevecSaveOptions options_;
  std::unique_ptr<FolderSwap> swap_;
  std::string folder_;
  std::optional<Tally> tally_;
  std::optional<Mover> mover_;
};

/// The options that all ranks must agree on.
inline std::uint64_t digest_of(std::string const& path, io::CevecSaveOptions const& options) {
  return digest(path, options.layout.value_or(Coord<4>{}), options.nsingle.value_or(-1),
                options.sync, options.write_index, options.buffer_bytes, options.transport,
                options.io_ranks);
}

}  // namespace latkit::detail::cevec
