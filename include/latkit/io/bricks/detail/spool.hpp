// Bytes that are needed again before a call ends: in memory while they are few, then in a temporary
// file.
#pragma once

#include <cstdlib>
#include <cstring>
#include <latkit/io/detail/file_ranges.hpp>
#include <latkit/io/storage/posix_file.hpp>

namespace latkit::detail::bricks {

/// A WritableFile. Its temporary file, in TMPDIR, has no name, so not even a crash leaves it
/// behind.
class Spool {
 public:
  /// `name` is for messages.
  static std::shared_ptr<AnyFile> open(std::string const& name, int64_t memory_bytes) {
    return share_new<FileModel<Spool>>(name, Spool(memory_bytes));
  }

  int64_t size() const { return file_ ? file_->size() : std::ssize(memory_); }

  std::size_t read_at(int64_t offset, std::span<std::byte> bytes) const {
    if (file_) return file_->read_at(offset, bytes);
    int64_t const count = std::clamp<int64_t>(size() - offset, 0, std::ssize(bytes));
    if (count > 0) std::memcpy(bytes.data(), &memory_[offset], count);
    return count;
  }

  std::size_t write_at(int64_t offset, std::span<std::byte const> bytes) {
    resize_or_spill(std::max(std::ssize(memory_), offset + std::ssize(bytes)));
    if (file_) return file_->write_at(offset, bytes);
    std::ranges::copy(bytes, memory_.begin() + offset);
    return bytes.size();
  }

  void truncate(int64_t bytes) {
    resize_or_spill(bytes);
    if (file_) file_->truncate(bytes);
  }
  void sync() const {}
  void close() const {}

 private:
  explicit Spool(int64_t memory_bytes) : memory_bytes_(memory_bytes) {}

  static io::PosixFile temporary_file() {
    char const* const chosen = std::getenv("TMPDIR");
    std::string const folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    std::string path = folder + "/latkit-spool-XXXXXX";
    int const descriptor = mkstemp(path.data());
    if (descriptor < 0) fail_errno(folder, "make a temporary file (TMPDIR chooses the folder)");
    ::close(descriptor);
    try {
      io::PosixFile file(path, O_RDWR);
      unlink(path.c_str());
      return file;
    } catch (Error const&) {
      unlink(path.c_str());
      throw;
    }
  }

  void resize_or_spill(int64_t bytes) {
    if (file_) return;
    if (bytes <= memory_bytes_) return memory_.resize(bytes);
    file_ = temporary_file();
    for (std::size_t done = 0; done < memory_.size();)
      done += file_->write_at(static_cast<int64_t>(done), std::span(memory_).subspan(done));
    memory_ = std::vector<std::byte>();
  }

  int64_t memory_bytes_;
  std::vector<std::byte> memory_;
  std::optional<io::PosixFile> file_;
};

}  // namespace latkit::detail::bricks
