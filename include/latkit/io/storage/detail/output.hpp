// Outputs that all ranks write, and that rank 0 publishes once it has seen what they wrote.
#pragma once

#include <latkit/core/detail/parcel.hpp>
#include <latkit/io/storage/detail/pinned.hpp>
#include <latkit/io/storage/detail/set_publication.hpp>

namespace latkit::detail {

/// The storage through which a rank writes drafts. It remembers the end of its last write.
class DraftStorage final : public AnchoredStorage {
 public:
  using AnchoredStorage::AnchoredStorage;

  std::unique_ptr<AnyFile> open_for_writing(std::string const& path,
                                            WriteMode mode) const override {
    auto file = AnchoredStorage::open_for_writing(path, mode);
    file->observe_writes([last = last_, path](std::int64_t offset, auto bytes) {
      auto const end = bytes.last(std::min(bytes.size(), sample_bytes));
      std::scoped_lock const guard(last->mutex);
      last->path = path;
      last->offset = offset + std::ssize(bytes) - std::ssize(end);
      last->bytes.assign(reinterpret_cast<char const*>(end.data()), end.size());
    });
    return file;
  }

  /// Collective, once all files are closed. Throws unless rank 0 finds the last bytes that the
  /// other ranks wrote, which shows that they wrote to its files. Of many ranks it asks a few.
  void check_writes(Ranks const& ranks) const {
    constexpr int most_ranks = 16;
    auto const stride = static_cast<int>(divide_up(ranks.size() - 1, most_ranks));
    Parcel mine;
    if (ranks.rank() > 0 && (ranks.size() - 1 - ranks.rank()) % stride == 0) {
      mine.put(last_->path, last_->offset, last_->bytes);
    }
    ListsByRank samples = ranks.send_to_root(mine.words());
    ranks.on_root([&] {
      for (auto& [rank, words] : samples) check_sample(rank, Parcel(std::move(words)));
    });
  }

  /// Local. Throws unless a draft has the size that was written.
  void check_size(std::string const& path, std::int64_t written) const {
    std::int64_t const found = open(path)->size();
    if (found == written) return;
    fail(ErrorKind::io, path, "has ", found, " bytes, although ", written, " were written");
  }

 private:
  static constexpr std::size_t sample_bytes = 64;

  struct Sample {
    std::mutex mutex;
    std::string path;
    std::int64_t offset = 0;
    std::string bytes;
  };

  void check_sample(int rank, Parcel parcel) const {
    Sample sample;
    parcel.take(sample.path, sample.offset, sample.bytes);
    if (sample.bytes.empty()) return;
    if (open(sample.path)->read_text(sample.offset, std::ssize(sample.bytes)) == sample.bytes)
      return;
    fail(ErrorKind::io, sample.path, "lacks what rank ", rank, " wrote at byte ", sample.offset,
         "; do all ranks see the same file system?");
  }

  std::shared_ptr<Sample> last_ = share_new<Sample>();
};

/// Files that appear together. All calls are collective, and dropping it removes the drafts.
class OutputFiles {
 public:
  OutputFiles(Ranks ranks, StoragePointer const& storage, int io_ranks = 0)
      : ranks_(std::move(ranks)), storage_(share_new<DraftStorage>(storage)), io_ranks_(io_ranks) {}

  /// Checks and locks the place of a file, and returns its draft, open on every rank. Rank 0's
  /// `bytes`, if positive, are set aside.
  std::shared_ptr<AnyFile> add(OutputRequest const& request, std::int64_t bytes = 0) {
    ranks_.require_same(digest(request.path, request.sync, request.overwrite, io_ranks_),
                        "the path or options of a save");
    sync_ = request.sync;
    std::string draft;
    ranks_.on_root([&] {
      FilePublication& place =
          *places_.emplace_back(std::make_unique<FilePublication>(storage_, request));
      draft = place.draft();
      auto const file = place.create();
      if (bytes > 0) file->reserve(bytes);
      file->close();
    });
    ranks_.broadcast(draft);
    std::shared_ptr<AnyFile> file;
    ranks_.in_turns(io_ranks_,
                    [&] { file = storage_->open_for_writing(draft, WriteMode::existing); });
    return files_.emplace_back(file);
  }

  /// A file that would be taken for part of the output, and so goes when that appears.
  void add_obsolete(OutputRequest const& request) {
    ranks_.on_root([&] { obsolete_ = std::make_unique<FilePublication>(storage_, request); });
  }

  /// Once the files have these sizes. Adds the notices and this rank's time to the arguments.
  void commit(std::vector<std::int64_t> const& sizes, std::vector<std::string>& notices,
              Throughput* syncing = nullptr) {
    ranks_.in_turns(io_ranks_, [&] {
      Stopwatch clock;
      for (auto const& file : files_) {
        if (sync_) file->sync();
        file->close();
      }
      if (syncing != nullptr) clock.lap(*syncing, 0);
    });
    storage_->check_writes(ranks_);
    std::vector<std::string> added;
    ranks_.on_root([&] {
      for (std::size_t i = 0; i < places_.size(); ++i) {
        storage_->check_size(places_[i]->draft(), sizes[i]);
      }
      publish();
      for (auto const& place : places_) {
        added.insert(added.end(), place->notices().begin(), place->notices().end());
      }
      places_.clear();
      obsolete_.reset();
    });
    ranks_.broadcast(added);
    notices.insert(notices.end(), added.begin(), added.end());
  }

 private:
  /// The old files go before the first new one comes, so a stop in between leaves some missing, but
  /// never old beside new.
  void publish() const {
    if (places_.size() > 1 || obsolete_) places_.back()->exclude_rivals();
    for (auto const& place : places_) place->require_unchanged();
    if (obsolete_) obsolete_->remove_name();
    for (std::size_t i = 1; i < places_.size(); ++i) places_[i]->remove_old();
    for (auto const& place : places_) place->commit();
  }

  Ranks ranks_;
  std::shared_ptr<DraftStorage const> storage_;
  int io_ranks_;
  bool sync_ = true;
  /// On rank 0.
  std::vector<std::unique_ptr<FilePublication>> places_;
  std::unique_ptr<FilePublication> obsolete_;
  // Last, so that they are closed before their drafts are removed.
  std::vector<std::shared_ptr<AnyFile>> files_;
};

/// A set in the making. All calls are collective, and dropping it removes the draft.
class OutputSet {
 public:
  /// `prepare` runs on rank 0, once the place is locked and the empty draft exists.
  OutputSet(Ranks ranks, StoragePointer const& storage, OutputRequest const& request,
            SetFormat const& format, std::function<void(SetPublication&)> const& prepare = {},
            SetPublication::Beside beside = SetPublication::Beside::nothing)
      : ranks_(std::move(ranks)), storage_(share_new<DraftStorage>(storage)) {
    ranks_.on_root([&] {
      place_ = std::make_unique<SetPublication>(storage, request, format, beside);
      draft_ = place_->draft();
      if (prepare) prepare(*place_);
    });
    ranks_.broadcast(draft_);
  }

  /// Local, as is `storage`, through which the draft is written.
  std::string const& draft() const { return draft_; }
  std::shared_ptr<DraftStorage const> const& storage() const { return storage_; }

  /// Once all ranks have closed their files. Rank 0 first runs `complete`, which checks their sizes
  /// and writes what is missing. Adds to the notices.
  void commit(FunctionRef<void()> complete, std::vector<std::string>& notices) {
    storage_->check_writes(ranks_);
    std::vector<std::string> added;
    ranks_.on_root([&] {
      complete();
      place_->commit();
      added = place_->notices();
      place_.reset();
    });
    ranks_.broadcast(added);
    notices.insert(notices.end(), added.begin(), added.end());
  }

 private:
  Ranks ranks_;
  std::shared_ptr<DraftStorage const> storage_;
  std::string draft_;
  /// On rank 0.
  std::unique_ptr<SetPublication> place_;
};

}  // namespace latkit::detail
