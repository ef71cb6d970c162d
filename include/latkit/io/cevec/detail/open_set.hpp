// Opening a set: rank 0 reads its small files, and tells the other ranks.
#pragma once

#include <cmath>
#include <latkit/core/communicator.hpp>
#include <latkit/io/cevec/detail/folder_listing.hpp>
#include <latkit/io/cevec/results.hpp>
#include <latkit/io/storage/detail/pinned.hpp>
#include <latkit/io/storage/qar.hpp>
#include <optional>
#include <string>
#include <vector>

namespace latkit::detail::cevec {

/// A set whose small files have been read. The same on every rank.
class OpenSet {
 public:
  /// Collective. Only unusable metadata throws here; see `require_sound`.
  OpenSet(Communicator comm, StoragePointer storage, std::string const& path)
      : comm_(std::move(comm)), policy_(std::move(storage)) {
    comm_.require_same(digest(path), "the path of a set");
    comm_.on_root([&] { read_small_files(path); });
    comm_.broadcast(info_.path);
    pin_on_others(Ranks(comm_), storage_, policy_, info_.path, first_file());
    comm_.broadcast(packed_);
    if (!comm_.is_root()) choose_storage(packed_);
    Ranks(comm_).broadcast(info_.shape, info_.dims, info_.crcs, info_.eigenvalues, info_.index,
                           info_.has_meta_files, info_.notices, folders_, folder_of_,
                           vector_hashes_);
    problems_ = comm_.all_gather(problems_);
    doubts_ = comm_.all_gather(doubts_);
  }

  Communicator const& comm() const { return comm_; }
  /// The caller's, for other paths than the set's.
  StoragePointer const& policy() const { return policy_; }
  /// It throws once the set is no longer at its path.
  PinnedPointer const& storage() const { return storage_; }
  /// For reading the files, which may be in archives.
  StoragePointer const& data_storage() const { return data_storage_; }
  io::CevecInfo const& info() const { return info_; }
  io::CevecShape const& shape() const { return info_.shape; }
  Metadata metadata() const { return {info_.shape, info_.dims, info_.crcs}; }
  std::vector<std::uint64_t> const& vector_hashes() const { return vector_hashes_; }

  std::string data_path(int file) const {
    return join_path(join_path(info_.path, folders_[folder_of_[file]]), data_name(file));
  }

  /// Damage to the small files that stops a load.
  std::vector<Error> const& problems() const { return problems_; }

  /// Signs of damage that a load only reports, since the data itself may be sound.
  std::vector<Error> const& doubts() const { return doubts_; }

  /// Why a data file cannot be whole, judged by its size.
  std::optional<Error> size_problem(int file) const {
    std::string const path = data_path(file);
    try {
      if (!data_storage_->exists(path)) fail(ErrorKind::corrupt, path, "is missing");
      std::int64_t const bytes = data_storage_->open(path)->size();
      std::int64_t const expected = shape().file_bytes();
      if (bytes == expected) return std::nullopt;
      fail(ErrorKind::corrupt, path, bytes < expected ? "is truncated" : "is too long", ": it has ",
           bytes, " bytes, but the metadata gives ", expected);
    } catch (Error const& error) {
      if (!is_damage(error)) throw;
      return error;
    }
  }

  void require_small_files() const {
    if (!problems_.empty()) throw Error(problems_.front());
  }

  /// For a call that writes the eigenvalues anew, after which no index could tell of damage.
  void require_indexed_eigenvalues() const {
    for (Error const& doubt : doubts_) {
      if (doubt.path() == inside(eigenvalues_name)) throw Error(doubt);
    }
  }

  /// Collective. Throws unless every file is there with its size. It precedes any large allocation.
  void require_sound(int io_ranks = 0) const {
    require_small_files();
    comm_.in_turns(io_ranks, [&] {
      for (int file = comm_.rank(); file < info_.files(); file += comm_.size()) {
        if (auto const problem = size_problem(file)) throw Error(*problem);
      }
    });
  }

  std::string first_file() const {
    return join_path(join_path(info_.path, folder_name(0, 1)), data_name(0));
  }

 private:
  std::string inside(char const* name) const { return join_path(info_.path, name); }

  void choose_storage(bool packed) {
    packed_ = packed;
    data_storage_ = erase_storage(packed ? io::ZipStorage::over(io::QarStorage(storage_))
                                         : io::ZipStorage(storage_));
  }

  /// Plain files come first, so that an old archive beside a set adds nothing to it.
  FolderListing find_files(std::string const& path) {
    if (storage_->kind(info_.path) == PathKind::directory) {
      FolderListing plain(*data_storage_, info_.path);
      if (!plain.data.empty() && !plain.has_packed_folder) return plain;
    }
    choose_storage(true);
    PathKind const kind = data_storage_->kind(info_.path);
    if (kind != PathKind::directory) {
      fail(
          ErrorKind::usage, path,
          kind == PathKind::missing ? "does not exist" : "is not the folder of an eigenvector set");
    }
    return {*data_storage_, info_.path};
  }

  void read_small_files(std::string const& path) {
    if (path.empty()) fail_usage("the path of the set is empty");
    info_.path = resolve_folder(*policy_, path, set_format, Unfinished::finish);
    bool const names_archive = without_qar_extension(*policy_, info_.path) != info_.path;
    info_.path = without_qar_extension(*policy_, info_.path);
    storage_ = pin(policy_, info_.path, first_file());
    choose_storage(names_archive);
    FolderListing const listing = find_files(path);
    if (!listing.found_a_set()) {
      fail(ErrorKind::usage, path, "holds no eigenvector set: no metadata.txt and no data files");
    }
    Metadata const metadata = read_metadata(listing);
    info_.shape = metadata.shape;
    info_.dims = metadata.dims;
    info_.crcs = metadata.crcs;
    place_files(listing);
    read_eigenvalues(listing);
    read_index(metadata);
    for (Error const& doubt : doubts_) info_.notices.emplace_back(doubt.what());
  }

  Metadata read_metadata(FolderListing const& listing) {
    std::string const path = inside(metadata_name);
    if (listing.has_metadata)
      return parse_metadata(path, data_storage_->read_file(path, max_text_bytes));
    if (listing.meta_paths.empty()) fail(ErrorKind::corrupt, path, "is missing");
    info_.has_meta_files = true;
    return read_meta_files(*data_storage_, info_.path, listing);
  }

  void place_files(FolderListing const& listing) {
    for (int file = 0; file < info_.files(); ++file) {
      std::string const folder = listing.folder_of(file, info_.files());
      if (folders_.empty() || folders_.back() != folder) folders_.push_back(folder);
      folder_of_.push_back(static_cast<int>(folders_.size()) - 1);
    }
    auto const extra = listing.data.lower_bound(info_.files());
    if (extra != listing.data.end() && !info_.dims) {
      doubts_.emplace_back(
          ErrorKind::corrupt, inside(metadata_name),
          concat("has no crc32[] line for ", extra->second.front(), "/", data_name(extra->first),
                 ": it is truncated, or that file is left from another set"));
    } else if (info_.files() == 1 && !info_.has_meta_files) {
      info_.dims = info_.shape.file_extents;
    }
    auto const unchecked = std::count(info_.crcs.begin(), info_.crcs.end(), 0U);
    if (unchecked > 0) {
      info_.notices.push_back(concat(info_.path, ": ", unchecked, " of ", info_.files(),
                                     " data files have the placeholder 0 for a checksum"));
    }
  }

  void read_eigenvalues(FolderListing const& listing) {
    std::string const path = inside(eigenvalues_name);
    try {
      if (data_storage_->exists(path)) {
        info_.eigenvalues = parse_eigenvalues(path, data_storage_->read_file(path, max_text_bytes));
      } else if (listing.meta_paths.empty()) {
        fail(ErrorKind::corrupt, path, "is missing; for a set without eigenvalues it holds just 0");
      }
    } catch (Error const& error) {
      if (!is_damage(error)) throw;
      problems_.push_back(error);
    }
    if (!std::all_of(info_.eigenvalues.begin(), info_.eigenvalues.end(),
                     [](double value) { return std::isfinite(value); })) {
      info_.notices.push_back(path + ": some eigenvalues are NaN or infinite");
    }
  }

  void read_index(Metadata const& metadata) {
    std::string const path = inside(index_name);
    Index index;
    try {
      if (data_storage_->exists(path)) {
        index = parse_index(metadata, data_storage_->read_file(path, max_index_bytes));
      }
    } catch (Error const& error) {
      if (is_damage(error)) index.state = io::IndexState::damaged;
      if (!is_damage(error)) info_.notices.push_back(concat(error.what(), "; it is ignored"));
    }
    info_.index = index.state;
    vector_hashes_ = index.vector_hashes;
    if (index.state == io::IndexState::stale) {
      info_.notices.push_back(path + ": is stale and ignored; `latkit index` rebuilds it");
    } else if (index.state == io::IndexState::damaged) {
      doubts_.emplace_back(ErrorKind::corrupt, path,
                           "is damaged and ignored; `latkit index` rebuilds it");
    } else if (index.state == io::IndexState::valid && problems_.empty() &&
               index.eigenvalue_hash != hash_eigenvalues(info_.eigenvalues)) {
      doubts_.emplace_back(ErrorKind::corrupt, inside(eigenvalues_name),
                           "has changed since the set was indexed; if that was meant, run "
                           "`latkit index`");
    }
  }

  Communicator comm_;
  StoragePointer policy_;
  PinnedPointer storage_;
  StoragePointer data_storage_;
  bool packed_ = false;
  io::CevecInfo info_;
  std::vector<std::string> folders_;
  std::vector<int> folder_of_;
  std::vector<std::uint64_t> vector_hashes_;
  std::vector<Error> problems_;
  std::vector<Error> doubts_;
};

}  // namespace latkit::detail::cevec
