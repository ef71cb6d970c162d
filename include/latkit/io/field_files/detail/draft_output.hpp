// Makes the files that a format has planned, as single files or in a folder, and publishes them.
#pragma once

#include <latkit/io/field_files/detail/format_writer.hpp>
#include <latkit/io/storage/detail/output.hpp>
#include <set>

namespace latkit::detail::field_files {

/// All calls but `files_of` are collective, and dropping it removes the draft.
class DraftOutput {
 public:
  /// Without a `folder` format, the output is single files.
  DraftOutput(Communicator const& comm, StoragePointer const& storage, OutputRequest request,
              SetFormat const* folder, int io_ranks)
      : comm_(comm), storage_(storage), request_(std::move(request)), io_ranks_(io_ranks) {
    if (folder != nullptr) {
      set_ = std::make_unique<OutputSet>(Ranks(comm), storage, request_, *folder);
    } else {
      single_ = std::make_unique<OutputFiles>(Ranks(comm), storage, io_ranks);
    }
  }

  /// Creates the files that are new, and makes the edits. Each file's are one rank's.
  void update(DraftFiles& draft) {
    for (std::size_t file = handles_.size(); single_ && file < draft.names.size(); ++file) {
      OutputRequest request = request_;
      request.path += draft.names[file];
      handles_.push_back(single_->add(request));
    }
    if (set_) create_members(draft.names);
    auto const edits = std::exchange(draft.edits, {});
    comm_.in_turns(io_ranks_, [&] {
      for (DraftFiles::Edit const& edit : edits) {
        if (!is_mine(edit.file)) continue;
        auto const file = open(edit.file, WriteMode::existing);
        edit.apply(*file);
        if (set_) file->close();
      }
    });
  }

  /// Local. The files of a record's parts, for a rank that writes this share. They refer to both.
  NumberedFiles files_of(StoredRecord const& record, Share const& share) {
    for (StoredSites const& span : share.spans) written_.insert(record.parts[span.file].file);
    if (single_) {
      return {[&](int part) { return handles_[record.parts[part].file]; }, storage_->concurrent(),
              true};
    }
    return NumberedFiles::at_paths(Direction::save, set_->storage(),
                                   [&](int part) { return paths_[record.parts[part].file]; });
  }

  void commit(DraftFiles& draft, std::vector<std::string>& notices, Throughput& syncing) {
    update(draft);
    if (single_) return single_->commit(draft.sizes, notices, &syncing);
    // Each rank must sync what it wrote, since other machines cannot flush its cache.
    comm_.in_turns(io_ranks_, [&] {
      Stopwatch clock;
      for (int const file : request_.sync ? written_ : std::set<int>()) {
        open(file, WriteMode::existing)->fill("", true);
      }
      clock.lap(syncing, 0);
    });
    auto const complete = [&] {
      for (std::size_t file = 0; file < paths_.size(); ++file) {
        set_->storage()->check_size(paths_[file], draft.sizes[file]);
      }
      for (std::string const& folder : folders_) {
        if (request_.sync) set_->storage()->sync_directory(folder);
      }
    };
    set_->commit(complete, notices);
  }

 private:
  bool is_mine(int file) const { return file % comm_.size() == comm_.rank(); }

  std::shared_ptr<AnyFile> open(int file, WriteMode mode) {
    if (single_) return handles_[file];
    written_.insert(file);
    return set_->storage()->open_for_writing(paths_[file], mode);
  }

  void create_members(std::vector<std::string> const& names) {
    int const known = static_cast<int>(paths_.size());
    if (known == std::ssize(names)) return;
    for (std::size_t file = known; file < names.size(); ++file) {
      paths_.push_back(join_path(set_->draft(), names[file]));
    }
    comm_.on_root([&] {
      for (std::string const& path : std::span(paths_).subspan(known)) {
        std::string const folder = parent_path(path);
        if (folder != set_->draft() && folders_.insert(folder).second) {
          set_->storage()->make_directory(folder);
        }
      }
    });
    comm_.in_turns(io_ranks_, [&] {
      for (int file = known; file < std::ssize(paths_); ++file) {
        if (is_mine(file)) open(file, WriteMode::create)->close();
      }
    });
  }

  Communicator comm_;
  StoragePointer storage_;
  OutputRequest request_;
  int io_ranks_;
  std::unique_ptr<OutputFiles> single_;
  std::unique_ptr<OutputSet> set_;
  /// Of single files. After `single_`, so that they are closed before their drafts are removed.
  std::vector<std::shared_ptr<AnyFile>> handles_;
  /// Of a folder's files, and on rank 0 of its subfolders.
  std::vector<std::string> paths_;
  std::set<std::string> folders_;
  std::set<int> written_;
};

}  // namespace latkit::detail::field_files
