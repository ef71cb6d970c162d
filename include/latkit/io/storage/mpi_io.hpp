// A storage policy that reads and writes through MPI-IO.
#pragma once

#include <mpi.h>

#include <latkit/core/communicator.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// A file of an MpiIoStorage, which one rank opens by itself. Its members are local, and throw an
/// Error that names the path.
class MpiFile {
 public:
  /// Opens `path` with the `mode` of `MPI_File_open`.
  MpiFile(std::string path, int mode) : path_(std::move(path)) {
    // ROMIO takes what precedes a colon for the name of a file system driver.
    std::string name = detail::system_path(path_);
#ifdef MPICH_VERSION
    if (name.find(':') != std::string::npos) name = "ufs:" + name;
#endif
    check(MPI_File_open(MPI_COMM_SELF, name.c_str(), mode, MPI_INFO_NULL, &file_), "open");
    check(MPI_File_set_errhandler(file_, MPI_ERRORS_RETURN), "open");
  }

  /// Takes over the file of `other`.
  MpiFile(MpiFile&& other) noexcept
      : path_(std::move(other.path_)),
        file_(std::exchange(other.file_, MPI_FILE_NULL)),
        sharing_(std::move(other.sharing_)) {}

  MpiFile& operator=(MpiFile&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(file_, other.file_);
    std::swap(sharing_, other.sharing_);
    return *this;
  }

  ~MpiFile() {
    if (file_ != MPI_FILE_NULL && detail::mpi_is_active()) MPI_File_close(&file_);
  }

  /// The size in bytes.
  std::int64_t size() const {
    MPI_Offset bytes = 0;
    check(MPI_File_get_size(file_, &bytes), "get the size");
    return bytes;
  }

  /// Reads into `bytes` from `offset`. Returns how many it read: perhaps fewer, but 0 only at the
  /// end.
  std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
    MPI_Status status;
    check(MPI_File_read_at(file_, offset, bytes.data(), limit(bytes.size()), MPI_BYTE, &status),
          "read");
    return transferred(status);
  }

  /// Writes `bytes` at `offset`. Returns how many it wrote, perhaps fewer.
  std::size_t write_at(std::int64_t offset, std::span<std::byte const> bytes) const {
    MPI_Status status;
    check(MPI_File_write_at(file_, offset, bytes.data(), limit(bytes.size()), MPI_BYTE, &status),
          "write");
    return transferred(status);
  }

  /// As `PosixFile::share`, whose lock counts for every descriptor of the file on this machine.
  void share() { sharing_.emplace(path_, O_RDWR).share(); }

  /// Sets the size to `bytes`.
  void truncate(std::int64_t bytes) const {
    check(MPI_File_set_size(file_, bytes), "set the size");
  }

  /// Returns once what was written is on disk.
  void sync() const { check(MPI_File_sync(file_), "sync"); }

  /// Closes the file, and throws any error that came late. Closing again does nothing.
  void close() {
    if (file_ == MPI_FILE_NULL) return;
    MPI_File closing = std::exchange(file_, MPI_FILE_NULL);
    check(MPI_File_close(&closing), "close");
    sharing_.reset();
  }

 private:
  static int limit(std::size_t bytes) {
    return static_cast<int>(std::min(bytes, detail::max_transfer_bytes));
  }

  std::size_t transferred(MPI_Status const& status) const {
    int count = 0;
    check(MPI_Get_count(&status, MPI_BYTE, &count), "count the bytes");
    return static_cast<std::size_t>(std::max(count, 0));
  }

  void check(int code, std::string_view action) const {
    if (code == MPI_SUCCESS) return;
    detail::fail(ErrorKind::io, path_, "cannot ", action, ": ", detail::mpi_error_text(code));
  }

  std::string path_;
  MPI_File file_ = MPI_FILE_NULL;
  std::optional<PosixFile> sharing_;
};

/// A storage policy that reads and writes through independent MPI-IO. MPI has no folders or
/// renames, so those go through POSIX. Its members are local, and throw an Error that names the
/// path.
struct MpiIoStorage : PosixStorage {
  /// Only the calling thread uses it, whatever MPI's thread level: MPI-IO libraries share state
  /// between files.
  static bool concurrent() { return false; }
  /// It calls MPI, so I/O in the background needs `MPI_THREAD_MULTIPLE`.
  static bool uses_mpi() { return true; }

  /// Opens `path` for reading.
  static MpiFile open(std::string const& path) { return {path, MPI_MODE_RDONLY}; }

  /// Opens `path` for reading and writing; `mode` says whether as a new file.
  static MpiFile open_for_writing(std::string const& path, WriteMode mode) {
    if (mode == WriteMode::existing) return {path, MPI_MODE_RDWR};
    MpiFile file(path, MPI_MODE_RDWR | MPI_MODE_CREATE);
    file.truncate(0);
    return file;
  }
};

}  // namespace latkit::io
