// The pipeline of files in global order, through a format of its own.
#include <common/scratch.hpp>
#include <condition_variable>
#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/storage/detail/output.hpp>
#include <latkit/io/storage/posix.hpp>
#include <set>

#include "support/events.hpp"
#include "support/stencils.hpp"

namespace latkit::test {
namespace {

/// A whole format: big-endian doubles, then the sum of their bits.
class SummedDoubles {
 public:
  SummedDoubles(detail::StoragePointer storage, std::string path, std::int64_t buffer_bytes)
      : storage_(std::move(storage)), path_(std::move(path)), options_{buffer_bytes, 0, {}} {}

  template <FieldLike F>
  void save(F const& field) {
    Communicator const& comm = field.lattice().comm();
    detail::OutputFiles output(detail::Ranks(comm), storage_);
    auto const file = output.add({path_, false, true});
    std::uint64_t const sum = transfer<detail::Direction::save>(field, *file);
    comm.on_root([&] { file->write(data_bytes(field), std::as_bytes(std::span(&sum, 1))); });
    std::vector<std::string> notices;
    output.commit({data_bytes(field) + 8}, notices);
  }

  /// Returns whether the sum is right.
  template <FieldLike F>
  bool load(F const& field) {
    std::unique_ptr<detail::AnyFile> file;
    std::uint64_t stated = 0;
    field.lattice().comm().collectively([&] {
      file = storage_->open(path_);
      file->read(data_bytes(field), std::as_writable_bytes(std::span(&stated, 1)));
    });
    return transfer<detail::Direction::load>(field, *file) == stated;
  }

 private:
  template <FieldLike F>
  static std::int64_t data_bytes(F const& field) {
    return field.lattice().global_sites(field.parity()).size() * field.components() * 8;
  }

  template <detail::Direction Way, FieldLike F>
  std::uint64_t transfer(F const& field, detail::AnyFile& file) {
    constexpr bool loading = Way == detail::Direction::load;
    std::atomic<std::uint64_t> sum = 0;
    auto const convert = [&](detail::SiteChunk const& chunk, int /*thread*/) {
      std::byte const* const from = loading ? chunk.stored.data() : chunk.values.data();
      std::byte* const to = loading ? chunk.values.data() : chunk.stored.data();
      for (std::size_t at = 0; at < chunk.stored.size(); at += 8) {
        std::reverse_copy(from + at, from + at + 8, to + at);
        std::uint64_t bits = 0;
        std::memcpy(&bits, chunk.values.data() + at, 8);
        sum += bits;
      }
    };
    detail::Meter meter;
    detail::transfer_sites<Way>(
        Exec(), field, {file, 0, *storage_, path_},
        {std::int64_t{8} * field.components(), true, Phase::decode, convert}, options_, meter);
    return field.lattice().comm().all_reduce(sum.load(), MPI_SUM);
  }

  detail::StoragePointer storage_;
  std::string path_;
  detail::TransferOptions options_;
};

/// Who reads. Each read of more than a sum waits until `wanted` of them have been under way at
/// once.
struct ReadWatch {
  std::mutex mutex;
  std::condition_variable changed;
  std::set<std::thread::id> threads;
  int wanted = 1;
  int under_way = 0;
  int most = 0;

  void pass() {
    std::unique_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
    most = std::max(most, ++under_way);
    changed.notify_all();
    // The limit only turns a hang into a failure.
    if (!changed.wait_for(lock, std::chrono::seconds(60), [this] { return most >= wanted; })) {
      wanted = 1;
    }
    --under_way;
  }
};

struct WatchedStorage : io::PosixStorage {
  struct File {
    io::PosixFile inner;
    ReadWatch* watch;

    std::int64_t size() const { return inner.size(); }
    std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
      if (bytes.size() > 8) watch->pass();
      return inner.read_at(offset, bytes);
    }
  };

  ReadWatch* watch;
  bool is_concurrent;

  bool concurrent() const { return is_concurrent; }
  File open(std::string const& path) const { return {PosixStorage::open(path), watch}; }
};

TEST_SUITE("site-file") {
  TEST_CASE("any share of any lattice passes through windows of any size") {
    tools::Scratch const scratch;
    std::string const path = scratch / "f";
    for (unsigned seed = 0; seed < 60; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      Coord<4> const board{random.between(0, 1), random.between(0, 1), 1, random.between(0, 1)};
      Coord<4> extents;
      for (int axis = 0; axis < 4; ++axis) extents[axis] = random.between(1, 3) << board[axis];
      auto const parity = static_cast<Parity>(seed % 3);
      int const components = random.between(1, 5);
      Lattice<4> const from(MPI_COMM_WORLD, extents, random_boxes(random, extents, board));
      Lattice<4> const to(MPI_COMM_WORLD, extents, random_boxes(random, extents, board));
      Field<double, 4> const saved("saved", from, components, parity);
      Field<double, 4> const loaded("loaded", to, components, parity, {0, int(seed % 2), 0, 0});
      assign_labels(saved);
      SummedDoubles format(detail::erase_storage(io::PosixStorage()), path,
                           std::int64_t{64} * components * random.between(1, 100));
      format.save(saved);
      std::string expected;
      for (auto const& point : walk<4>({{}, extents}, board, parity)) {
        for (int c = 0; c < components; ++c) {
          auto const bytes = std::bit_cast<std::array<char, 8>>(double{label(point, c)});
          expected.append(bytes.rbegin(), bytes.rend());
        }
      }
      CHECK(read_all(path).substr(0, expected.size()) == expected);
      CHECK(format.load(loaded));
      CHECK(has_labels(loaded));
    }
  }

  TEST_CASE("reads overlap whatever the host's threads, but only if the policy allows it") {
    tools::Scratch const scratch;
    Lattice<2> const lattice(MPI_COMM_WORLD, {16, 48}, {.ranks = {0, 1}});
    Field<double, 2> const field("field", lattice, 2);
    assign_labels(field);
    SummedDoubles(detail::erase_storage(io::PosixStorage()), scratch / "f", 2048).save(field);
    for (bool const is_concurrent : {true, false}) {
      ReadWatch watch;
      watch.wanted = is_concurrent ? 4 : 1;
      Field<double, 2> const loaded("loaded", lattice, 2);
      WatchedStorage const storage{{}, &watch, is_concurrent};
      CHECK(SummedDoubles(detail::erase_storage(storage), scratch / "f", 2048).load(loaded));
      CHECK(has_labels(loaded));
      CHECK(watch.most == (is_concurrent ? 4 : 1));
      CHECK((watch.threads == std::set{std::this_thread::get_id()}) == !is_concurrent);
    }
  }

  TEST_CASE("more chunks build no more plans") {
    tools::Scratch const scratch;
    Lattice<2> const lattice(MPI_COMM_WORLD, {12, 480}, {.ranks = {0, 1}});
    Field<double, 2> const field("field", lattice, 1);
    auto const allocations = [&](std::int64_t chunk_lines) {
      SummedDoubles format(detail::erase_storage(io::PosixStorage()), scratch / "f",
                           chunk_lines * 12 * 64);
      return observe([&] { format.save(field); }).allocations.size();
    };
    CHECK(allocations(1) == allocations(20));
  }
}

}  // namespace
}  // namespace latkit::test
