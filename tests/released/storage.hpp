// The released storage and checksum policies of io/.
#pragma once

#include "core.hpp"

namespace released {

using Entries = std::vector<latkit::DirectoryEntry>;

// Checksums.

static_assert(io::Checksum<OwnChecksum> && !io::Checksum<int>);

static_assert(requires(std::uint32_t crc, ConstBytes bytes) {
  { io::Crc32::update(crc, bytes) } -> same_as<std::uint32_t>;
  { io::ZlibCrc32::update(crc, bytes) } -> same_as<std::uint32_t>;
});

// POSIX.

static_assert(latkit::Storage<io::PosixStorage> && std::movable<io::PosixLock>);

static_assert(requires(io::PosixFile const file, io::PosixFile own, io::PosixFile other,
                       Bytes buffer, ConstBytes bytes) {
  io::PosixFile("path", 0);
  { io::PosixFile(std::move(other)) } noexcept;
  { own = std::move(other) } noexcept -> same_as<io::PosixFile&>;
  { file.descriptor() } -> same_as<int>;
  { file.size() } -> same_as<int64_t>;
  { file.read_at(0, buffer) } -> same_as<std::size_t>;
  { file.prefetch(0, 100) } -> same_as<void>;
  { file.write_at(0, bytes) } -> same_as<std::size_t>;
  { file.truncate(100) } -> same_as<void>;
  { file.reserve(100) } -> same_as<void>;
  { file.reserve_at(0, 100) } -> same_as<void>;
  { file.sync() } -> same_as<void>;
  { own.close() } -> same_as<void>;
});

static_assert(requires(string const path, latkit::WriteMode mode) {
  io::PosixLock{path};
  io::PosixStorage{};
  { io::PosixStorage::concurrent() } -> same_as<bool>;
  { io::PosixStorage::open(path) } -> same_as<io::PosixFile>;
  { io::PosixStorage::open_for_writing(path, mode) } -> same_as<io::PosixFile>;
  { io::PosixStorage::kind(path) } -> same_as<latkit::PathKind>;
  { io::PosixStorage::list(path) } -> same_as<Entries>;
  { io::PosixStorage::canonical(path) } -> same_as<string>;
  { io::PosixStorage::make_directory(path) } -> same_as<void>;
  { io::PosixStorage::sync_directory(path) } -> same_as<void>;
  { io::PosixStorage::rename(path, path) } -> same_as<void>;
  { io::PosixStorage::exchange(path, path) } -> same_as<bool>;
  { io::PosixStorage::remove(path) } -> same_as<void>;
  { io::PosixStorage::lock(path) } -> same_as<io::PosixLock>;
});

// MPI-IO.

static_assert(latkit::Storage<io::MpiIoStorage> &&
              std::derived_from<io::MpiIoStorage, io::PosixStorage>);

static_assert(requires(io::MpiFile const file, io::MpiFile own, io::MpiFile other, Bytes buffer,
                       ConstBytes bytes, string const path, latkit::WriteMode mode) {
  io::MpiFile(path, 0);
  { io::MpiFile(std::move(other)) } noexcept;
  { own = std::move(other) } noexcept -> same_as<io::MpiFile&>;
  { file.size() } -> same_as<int64_t>;
  { file.read_at(0, buffer) } -> same_as<std::size_t>;
  { file.write_at(0, bytes) } -> same_as<std::size_t>;
  { file.truncate(100) } -> same_as<void>;
  { file.sync() } -> same_as<void>;
  { own.close() } -> same_as<void>;
  io::MpiIoStorage{};
  { io::MpiIoStorage::concurrent() } -> same_as<bool>;
  { io::MpiIoStorage::uses_mpi() } -> same_as<bool>;
  { io::MpiIoStorage::open(path) } -> same_as<io::MpiFile>;
  { io::MpiIoStorage::open_for_writing(path, mode) } -> same_as<io::MpiFile>;
});

// Memory.

static_assert(latkit::Storage<io::MemoryStorage>);

static_assert(requires(io::MemoryFile const file, Bytes buffer, ConstBytes bytes) {
  { file.size() } -> same_as<int64_t>;
  { file.read_at(0, buffer) } -> same_as<std::size_t>;
  { file.write_at(0, bytes) } -> same_as<std::size_t>;
  { file.truncate(100) } -> same_as<void>;
  { file.sync() } -> same_as<void>;
  { file.close() } -> same_as<void>;
});

static_assert(requires(io::MemoryStorage const storage, string const path, latkit::WriteMode mode) {
  io::MemoryStorage();
  { io::MemoryStorage::concurrent() } -> same_as<bool>;
  { io::MemoryStorage::canonical(path) } -> same_as<string>;
  { storage.open(path) } -> same_as<io::MemoryFile>;
  { storage.open_for_writing(path, mode) } -> same_as<io::MemoryFile>;
  { storage.kind(path) } -> same_as<latkit::PathKind>;
  { storage.list(path) } -> same_as<Entries>;
  { storage.make_directory(path) } -> same_as<void>;
  { storage.sync_directory(path) } -> same_as<void>;
  { storage.rename(path, path) } -> same_as<void>;
  { storage.remove(path) } -> same_as<void>;
  { storage.lock(path) } -> same_as<std::shared_ptr<void const>>;
});

// Archives.

static_assert(latkit::ReadableStorage<io::QarStorage> && latkit::ReadableStorage<io::ZipStorage>);

static_assert(requires(io::QarStorage const storage, io::QarFile const file, io::QarFile own,
                       OwnReadableStorage const inner, string const path, Bytes buffer) {
  io::QarStorage();
  { io::QarStorage::over(inner) } -> same_as<io::QarStorage>;
  { storage.concurrent() } -> same_as<bool>;
  { storage.uses_mpi() } -> same_as<bool>;
  { storage.open(path) } -> same_as<io::QarFile>;
  { storage.kind(path) } -> same_as<latkit::PathKind>;
  { storage.list(path) } -> same_as<Entries>;
  { file.size() } -> same_as<int64_t>;
  { own.read_at(0, buffer) } -> same_as<std::size_t>;
  { file.prefetch(0, 100) } -> same_as<void>;
});

static_assert(requires(io::ZipStorage const storage, io::ZipFile const file, io::ZipFile own,
                       OwnReadableStorage const inner, string const path, Bytes buffer) {
  io::ZipStorage();
  { io::ZipStorage::over(inner) } -> same_as<io::ZipStorage>;
  { storage.concurrent() } -> same_as<bool>;
  { storage.uses_mpi() } -> same_as<bool>;
  { storage.open(path) } -> same_as<io::ZipFile>;
  { storage.kind(path) } -> same_as<latkit::PathKind>;
  { storage.list(path) } -> same_as<Entries>;
  { file.size() } -> same_as<int64_t>;
  { own.read_at(0, buffer) } -> same_as<std::size_t>;
  { file.prefetch(0, 100) } -> same_as<void>;
});

// Injected faults.

using Operation = io::StorageOperation;
using Faulty = io::FaultyStorage<io::PosixStorage>;
using FaultyFile = Faulty::File<io::PosixFile>;

static_assert(count_from_zero({Operation::open, Operation::size, Operation::read, Operation::write,
                               Operation::truncate, Operation::sync, Operation::close,
                               Operation::kind, Operation::list, Operation::make_directory,
                               Operation::sync_directory, Operation::rename, Operation::exchange,
                               Operation::remove, Operation::lock}));
static_assert(count_from_zero({io::Fault::none, io::Fault::error, io::Fault::disk_full,
                               io::Fault::partial, io::Fault::bit_flip, io::Fault::crash}));
static_assert(same_as<io::FaultyStorage<>, Faulty> && latkit::Storage<Faulty>);
static_assert(same_as<Faulty::Rule, std::function<io::Fault(io::StorageCall const&)>>);

RELEASED_STRUCT(io::StorageCall, (int64_t, number, 0), (Operation, operation, Operation::open),
                (string, path), (int64_t, offset, 0), (int64_t, bytes, 0));

static_assert(requires(Faulty const storage, Faulty::Rule const rule, io::PosixStorage const inner,
                       string const path, latkit::WriteMode mode) {
  Faulty();
  Faulty(rule, inner);
  { Faulty::at_call(3, io::Fault::error) } -> same_as<Faulty>;
  { Faulty::at_call(3, io::Fault::error, inner) } -> same_as<Faulty>;
  { storage.calls() } -> same_as<int64_t>;
  { storage.concurrent() } -> same_as<bool>;
  { storage.uses_mpi() } -> same_as<bool>;
  { storage.canonical(path) } -> same_as<string>;
  { storage.open(path) } -> same_as<FaultyFile>;
  { storage.open_for_writing(path, mode) } -> same_as<FaultyFile>;
  { storage.kind(path) } -> same_as<latkit::PathKind>;
  { storage.list(path) } -> same_as<Entries>;
  { storage.make_directory(path) } -> same_as<void>;
  { storage.sync_directory(path) } -> same_as<void>;
  { storage.rename(path, path) } -> same_as<void>;
  { storage.exchange(path, path) } -> same_as<bool>;
  { storage.remove(path) } -> same_as<void>;
  { storage.lock(path) } -> same_as<io::PosixLock>;
});

static_assert(requires(FaultyFile file, Bytes buffer, ConstBytes bytes) {
  { file.size() } -> same_as<int64_t>;
  { file.read_at(0, buffer) } -> same_as<std::size_t>;
  { file.write_at(0, bytes) } -> same_as<std::size_t>;
  { file.truncate(100) } -> same_as<void>;
  { file.sync() } -> same_as<void>;
  { file.close() } -> same_as<void>;
});

}  // namespace released
