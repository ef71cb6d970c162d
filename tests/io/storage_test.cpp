#include <common/scratch.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/io/storage/faulty.hpp>
#include <latkit/io/storage/memory.hpp>
#include <latkit/io/storage/mpi_io.hpp>

#include "support/checks.hpp"

namespace latkit::test {
namespace {

void check_policy(detail::StoragePointer const& storage, std::string const& root) {
  std::string const folder = root + "/a b:c/ünï";
  std::string const path = folder + "/file";
  storage->make_directories(folder, true);
  storage->write_file(path, "a longer text", true);
  storage->write_file(path, "hello", true);
  {
    auto const file = storage->open_for_writing(path, WriteMode::existing);
    file->write(7, std::as_bytes(std::span("world", 5)));
    file->truncate(11);
    file->close();
  }
  CHECK(storage->read_file(path, 11) == std::string("hello\0\0worl", 11));
  check_local_error(ErrorKind::format, {path, "limit"}, [&] { storage->read_file(path, 10); });
  std::array<std::byte, 4> bytes{};
  check_local_error(ErrorKind::corrupt, {path, "truncated"},
                    [&] { storage->open(path)->read(9, bytes); });
  check_local_error(ErrorKind::io, {path + "2"}, [&] { storage->open(path + "2"); });
  check_local_error(ErrorKind::io, {folder}, [&] { storage->remove(folder); });
  {
    auto const lock = storage->lock(root + "/lock");
    check_local_error(ErrorKind::io, {"another writer"}, [&] { storage->lock(root + "/lock"); });
  }
  CHECK(storage->lock(root + "/lock").held != nullptr);
  storage->rename(folder, root + "/moved");
  CHECK(storage->kind(path) == PathKind::missing);
  CHECK(storage->kind(root + "/moved") == PathKind::directory);
  auto const entries = storage->list(root + "/moved");
  CHECK((entries.size() == 1 && entries[0].name == "file" && entries[0].kind == PathKind::file));
  storage->remove(root + "/moved/file");
  CHECK(storage->list(root + "/moved").empty());
}

std::uint32_t bitwise_crc(std::span<std::byte const> bytes) {
  std::uint32_t crc = 0xFFFFFFFF;
  for (std::byte const byte : bytes) {
    crc ^= std::to_integer<std::uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

TEST_SUITE("large") {
  TEST_CASE("one read of more than 2 GiB is whole") {
    tools::Scratch const scratch;
    constexpr std::int64_t size = (std::int64_t{1} << 31) + 4096;
    auto const buffer = detail::allocate<Kokkos::View<char*, Kokkos::HostSpace>>("large", size);
    auto const bytes = std::as_writable_bytes(std::span(buffer.data(), size));
    for (auto const& storage :
         {detail::erase_storage(io::PosixStorage()), detail::erase_storage(io::MpiIoStorage())}) {
      // The file is nearly all a hole.
      auto const file = storage->open_for_writing(scratch / "large", WriteMode::create);
      file->write(size - 1, std::as_bytes(std::span("x", 1)));
      for (std::int64_t at = 0; at < size; at += 4096) buffer(at + 4095) = '?';
      file->read(0, bytes);
      std::int64_t zeros = 0;
      for (std::int64_t at = 0; at < size; at += 4096) zeros += buffer(at + 4095) == 0;
      CHECK(zeros == size / 4096 - 1);
      CHECK(buffer(size - 1) == 'x');
    }
  }
}

TEST_SUITE("storage") {
  TEST_CASE("all policies behave alike, and short transfers are continued") {
    tools::Scratch const scratch(MPI_COMM_SELF);
    check_policy(detail::erase_storage(io::PosixStorage()), scratch / "posix");
    check_policy(detail::erase_storage(io::MpiIoStorage()), scratch / "mpi");
    check_policy(detail::erase_storage(io::MemoryStorage()), "memory");
    check_policy(detail::erase_storage(io::FaultyStorage<>(
                     [](io::StorageCall const&) { return io::Fault::partial; })),
                 scratch / "short");
  }

  TEST_CASE("CRCs equal the bitwise definition, whole and from pieces in any order") {
    Random random(10);
    std::vector<std::byte> data(9000);
    for (std::byte& byte : data) byte = static_cast<std::byte>(random.bits());
    for (int trial = 0; trial < 300; ++trial) {
      auto const bytes =
          std::span<std::byte const>(data).subspan(random.between(0, 99), random.between(0, 8000));
      auto const cut = random.between(0, static_cast<int>(bytes.size()));
      for (detail::CrcFunction const crc : {&io::Crc32::update, &io::ZlibCrc32::update}) {
        CHECK(crc(crc(0, bytes.first(cut)), bytes.subspan(cut)) == bitwise_crc(bytes));
        std::uint32_t const terms =
            detail::extend_term(crc, 0, bytes.subspan(cut)) ^
            detail::extend_term_by_zeros(detail::extend_term(crc, 0, bytes.first(cut)),
                                         std::ssize(bytes) - cut);
        CHECK(detail::crc_from_terms(terms, std::ssize(bytes)) == bitwise_crc(bytes));
      }
    }
    // The known CRC-32 of 5 GiB of zeros.
    CHECK(detail::crc_from_terms(0, 5L << 30) == 0x193838C3);
  }
}

}  // namespace
}  // namespace latkit::test
