// A tuning cache in a file that several jobs may share.
#pragma once

#include <chrono>
#include <latkit/io/detail/tuning_text.hpp>
#include <latkit/io/storage/detail/pinned.hpp>
#include <latkit/io/storage/detail/publication.hpp>
#include <thread>

namespace latkit::detail {

inline constexpr std::int64_t max_tuning_file_bytes = 16 << 20;

class TuningFile final : public TuningCache {
 public:
  TuningFile(StoragePointer storage, std::string path)
      : storage_(share_new<AnchoredStorage>(std::move(storage))), path_(std::move(path)) {}

  std::string name() const override { return path_; }

  std::vector<TuningEntry> load(std::vector<std::string>& notices) const override {
    TuningText text = parse_tuning_text(read(path_));
    if (!text.damage.empty()) {
      notices.push_back(concat(path_, ": damaged entries are ignored; ", text.damage));
    }
    return std::move(text.entries);
  }

  /// Reads again under the lock, so that jobs that share the file lose nothing.
  void store(TuningEntry const& entry, std::vector<std::string>& notices) const override {
    auto const place = lock();
    std::string const old = read(place->target());
    TuningText text = parse_tuning_text(old);
    if (!text.damage.empty()) {
      // It may be some other file of the user's, given by mistake.
      std::string kept = path_ + ".damaged";
      for (int i = 2; storage_->exists(kept); ++i) kept = concat(path_, ".damaged-", i);
      FilePublication copy(storage_, {.path = kept, .overwrite = false});
      copy.commit_contents(old);
      notices.push_back(concat(path_, ": its old contents are kept as ", kept));
    }
    std::erase_if(text.entries, [&](TuningEntry const& other) { return other.has_key_of(entry); });
    text.entries.push_back(entry);
    std::string const contents = format_tuning_text(text.entries);
    if (std::ssize(contents) > max_tuning_file_bytes) {
      fail(ErrorKind::usage, path_, "would exceed the limit of ", max_tuning_file_bytes, " bytes");
    }
    place->commit_contents(contents);
    notices.insert(notices.end(), place->notices().begin(), place->notices().end());
  }

 private:
  std::string read(std::string const& path) const {
    return storage_->exists(path) ? storage_->read_file(path, max_tuning_file_bytes) : "";
  }

  /// Another job holds it only for a moment.
  std::unique_ptr<FilePublication> lock() const {
    for (int milliseconds = 2;; milliseconds *= 2) {
      try {
        return std::make_unique<FilePublication>(storage_, OutputRequest{path_});
      } catch (Error const& error) {
        if (error.kind() != ErrorKind::io || milliseconds > 128) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    }
  }

  StoragePointer storage_;
  std::string path_;
};

LATKIT_ENTRY_POINT std::shared_ptr<TuningCache const> open_tuning_file(
    StoragePointer const& storage, std::string const& path) {
  return share_new<TuningFile>(storage, path);
}

}  // namespace latkit::detail
