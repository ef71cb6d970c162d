// The pipeline of files in global order, through a format of its own.
#include <common/scratch.hpp>
#include <condition_variable>
#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/fields/reader.hpp>
#include <latkit/io/fields/writer.hpp>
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
    std::uint64_t const sum =
        transfer<detail::Direction::save>(field, detail::NumberedFiles::output(*storage_, file));
    comm.on_root([&] { file->write(data_bytes(field), std::as_bytes(std::span(&sum, 1))); });
    std::vector<std::string> notices;
    output.commit({data_bytes(field) + 8}, notices);
  }

  /// Returns whether the sum is right.
  template <FieldLike F>
  bool load(F const& field) {
    std::uint64_t stated = 0;
    field.lattice().comm().collectively([&] {
      storage_->open(path_)->read(data_bytes(field), std::as_writable_bytes(std::span(&stated, 1)));
    });
    return transfer<detail::Direction::load>(
               field, detail::NumberedFiles::input(storage_, path_)) == stated;
  }

 private:
  template <FieldLike F>
  static std::int64_t data_bytes(F const& field) {
    return field.lattice().global_sites(field.parity()).size() * field.components() * 8;
  }

  template <detail::Direction Way, FieldLike F>
  std::uint64_t transfer(F const& field, detail::NumberedFiles const& file) {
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
    detail::transfer_sites<Way>(Exec(), field, {file, 0},
                                {std::int64_t{8} * field.components(), {}, convert}, options_,
                                meter);
    return field.lattice().comm().all_reduce(sum.load(), MPI_SUM);
  }

  detail::StoragePointer storage_;
  std::string path_;
  detail::TransferOptions options_;
};

/// Who reads. Each read of more than a sum is slow, and those of threads other than the caller's
/// wait until `wanted` have been under way at once.
struct ReadWatch {
  std::mutex mutex;
  std::condition_variable changed;
  std::set<std::thread::id> threads;
  std::thread::id caller = std::this_thread::get_id();
  int wanted = 1;
  int under_way = 0;
  int most = 0;

  void pass() {
    std::unique_lock lock(mutex);
    threads.insert(std::this_thread::get_id());
    most = std::max(most, ++under_way);
    changed.notify_all();
    // The long limit only turns a hang into a failure.
    bool const is_caller = std::this_thread::get_id() == caller;
    changed.wait_for(lock, std::chrono::milliseconds(is_caller ? 1 : 60'000),
                     [&] { return !is_caller && most >= wanted; });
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

  TEST_CASE("slow reads overlap with one host thread, but only if the policy allows it") {
    tools::Scratch const scratch;
    std::string const path = scratch / "f";
    std::string contents(64 << 10, '\0');
    Random random(3);
    for (char& byte : contents) byte = static_cast<char>(random.between(0, 127));
    Communicator(MPI_COMM_WORLD).on_root([&] {
      detail::erase_storage(io::PosixStorage())->write_file(path, contents, false);
    });
    for (bool const is_concurrent : {true, false}) {
      ReadWatch watch;
      watch.wanted = 16;
      auto const storage = detail::erase_storage(WatchedStorage{{}, &watch, is_concurrent});
      detail::FilePipeline files(detail::Direction::load,
                                 detail::NumberedFiles::input(storage, path), {{}, 48 << 20});
      std::vector<detail::FileRange> ranges;
      for (std::int64_t at = 0; at < std::ssize(contents); at += 128)
        ranges.push_back({0, at, 128});
      std::string loaded(contents.size(), '\0');
      auto const copy = [&](std::size_t i, std::span<std::byte> stored, int /*thread*/) {
        std::memcpy(&loaded[ranges[i].offset], stored.data(), stored.size());
      };
      detail::Meter meter;
      files.run(ranges, {.codec = copy}, meter);
      CHECK(loaded == contents);
      CHECK(files.is_slow());
      CHECK((is_concurrent ? watch.most >= 16 : watch.threads == std::set{watch.caller}));
    }
  }

  TEST_CASE("a field set's slow reads overlap too, into place and through windows") {
    // Further host threads would wait in the watch. Jobs of several ranks have none.
    if (detail::HostWorkers(Exec()).count() > 1) return;
    tools::Scratch const scratch;
    Lattice<4> const lattice(MPI_COMM_WORLD, {1, 1, 1, 192}, {.ranks = {1, 1, 1, 0}});
    Field<double, 4> const saved("saved", lattice, 2048);
    assign_labels(saved);
    io::FieldWriter(MPI_COMM_WORLD, scratch / "set", {.layout = {{1, 1, 1, 192}}, .sync = false})
        .write("a", saved);
    for (int const ghosts : {0, 1}) {
      ReadWatch watch;
      watch.wanted = 4;
      Field<double, 4> const loaded("loaded", lattice, 2048, Parity::all, {0, 0, 0, ghosts});
      io::FieldReader(MPI_COMM_WORLD, scratch / "set", {}, WatchedStorage{{}, &watch, true})
          .read("a", loaded);
      CHECK(has_labels(loaded));
      CHECK(watch.most >= 4);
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
