// Writers that stop at every storage call.
#include <latkit/io/fields/repartition.hpp>
#include <latkit/io/storage/faulty.hpp>

#include "support/field_sets.hpp"

namespace latkit::test {
namespace {

using Faulty = io::FaultyStorage<>;

Coord<4> const crash_layout{2, 1, 1, 1};

/// Small and large records are written in different ways. A name repeats.
Sample numbered_sample(int number) {
  return {"field " + std::to_string(number == 3 ? 0 : number),
          number,
          number % 2 == 0 ? 6 : 2100,
          number % 3 == 2 ? 2 : 0,
          number,
          {2, 2, 2, 4}};
}

Samples first_samples(std::size_t count) {
  Samples samples;
  while (samples.size() < count)
    samples.push_back(numbered_sample(static_cast<int>(samples.size())));
  return samples;
}

/// The set holds at least `flushed` fields, all exact, and takes another.
void check_survivor(std::string const& path, std::size_t flushed) {
  bool const exists = io::is_field_set(MPI_COMM_WORLD, path);
  Samples samples = first_samples(exists ? io::list_fields(MPI_COMM_WORLD, path).size() : 0);
  CHECK(samples.size() >= flushed);
  if (exists) check_set(path, samples);
  io::FieldWriter writer(MPI_COMM_WORLD, path,
                         {.layout = crash_layout, .append = true, .sync = false});
  samples.push_back(numbered_sample(6));
  write_samples(writer, {samples.back()});
  writer.close();
  check_part_files(path, writer.layout(), samples);
  CHECK(io::read_field_set_info(MPI_COMM_WORLD, path).index == io::IndexState::valid);
}

/// Runs `job` once for each of its storage calls on the first and on the last rank, with a fault
/// in that call. `job` keeps its argument at the number of fields that must survive.
void stop_everywhere(std::string const& path, FileTree const& start, io::Fault fault,
                     std::function<void(Faulty const&, std::size_t&)> const& job,
                     bool keeps_bytes = true) {
  Communicator const world(MPI_COMM_WORLD);
  // Rank 0 makes the same calls on any rank count, so several ranks sample them.
  int const stride = world_size() == 1 ? 1 : 2 * world_size() + 1;
  std::int64_t stops = 0;
  for (int const victim : std::set{0, std::min(1, world_size() - 1)}) {
    for (std::int64_t number = 0;; number += victim == 0 ? stride : world_size() - 1) {
      INFO("call " << number << " of rank " << victim);
      on_root([&] {
        std::filesystem::remove_all(detail::parent_path(path));
        std::filesystem::create_directory(detail::parent_path(path));
      });
      restore_files(path, start);
      Faulty const storage = Faulty::at_call(world_rank() == victim ? number : -1, fault);
      std::size_t flushed = 0;
      std::int64_t failed = 0;
      try {
        job(storage, flushed);
      } catch (Error const&) {
        failed = 1;
      }
      failed = world.all_reduce(failed, MPI_SUM);
      CHECK((failed == 0 || (failed == world_size() && fault != io::Fault::partial)));
      check_survivor(path, flushed);
      if (keeps_bytes) CHECK(no_byte_is_lost(start, files_below(path)));
      if (world.all_reduce(world_rank() == victim ? storage.calls() : 0, MPI_MAX) <= number) break;
      ++stops;
    }
  }
  CHECK(stops > 40 / stride);
}

/// Two flushed fields, a whole third one, and a torn fourth.
FileTree crashed_set(std::string const& path) {
  make_set(path, crash_layout, first_samples(2));
  FileTree files = files_below(path);
  for (int const file : {0, 1}) {
    files[part_path("", crash_layout, file).substr(1)] +=
        numbered_sample(2).record(crash_layout, file) +
        numbered_sample(3).record(crash_layout, file).substr(0, 30 + 900 * file);
  }
  return files;
}

void append_two(std::string const& path, Faulty const& storage, bool asynchronous,
                std::size_t& flushed) {
  io::FieldWriter writer(MPI_COMM_WORLD, path,
                         {.layout = crash_layout, .append = true, .asynchronous = asynchronous},
                         storage);
  write_samples(writer, {numbered_sample(static_cast<int>(writer.list().size()))});
  writer.flush();
  flushed = writer.list().size();
  write_samples(writer, {numbered_sample(static_cast<int>(writer.list().size()))});
  writer.close();
  ++flushed;
}

}  // namespace

TEST_SUITE("fields-crash") {
  TEST_CASE("creating and writing") {
    tools::Scratch const scratch;
    for (io::Fault const fault : {io::Fault::crash, io::Fault::disk_full}) {
      stop_everywhere(scratch / "set", {}, fault, [&](Faulty const& storage, std::size_t& flushed) {
        append_two(scratch / "set", storage, fault == io::Fault::disk_full, flushed);
      });
    }
  }

  TEST_CASE("recovering and appending") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    stop_everywhere(path, crashed_set(path), io::Fault::crash,
                    [&](Faulty const& storage, std::size_t& flushed) {
                      append_two(path, storage, false, flushed = 3);
                    });
    restore_files(path, crashed_set(path));
    std::size_t flushed = 0;
    append_two(path, Faulty([](io::StorageCall const&) { return io::Fault::partial; }), false,
               flushed);
    check_part_files(path, crash_layout, first_samples(5));
  }

  TEST_CASE("writing a field whose holders write to each other's files") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    Lattice<4> const lattice(MPI_COMM_WORLD, {2, 1, 1, 4}, {.ranks = {1, 1, 1, world_size()}});
    Field<Byte, 4> const field("large", lattice, (1 << 20) + 1);
    Kokkos::deep_copy(field.view(), 7);
    for (std::int64_t stop = 0, stopped = 1; stopped != 0; stop += world_size()) {
      make_set(path, crash_layout, first_samples(1));
      std::int64_t writes = 0;
      Faulty const storage([&](io::StorageCall const& call) {
        bool const counts = call.operation == io::StorageOperation::write &&
                            call.path.find("/000000000") != std::string::npos;
        return counts && world_rank() == world_size() / 2 && writes++ == stop ? io::Fault::crash
                                                                              : io::Fault::none;
      });
      try {
        io::FieldWriter(MPI_COMM_WORLD, path, {.append = true, .sync = false}, storage)
            .write("large", field);
        stopped = 0;
        CHECK((stop > 0 && io::verify_fields(Exec(), MPI_COMM_WORLD, path).good.size() == 2));
      } catch (Error const&) {
        check_survivor(path, 1);
      }
    }
  }

  TEST_CASE("repairing, truncating and repartitioning") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    FileTree files = crashed_set(path);
    files.erase("latkit.flushed");
    stop_everywhere(path, files, io::Fault::crash,
                    [&](Faulty const& storage, std::size_t& flushed) {
                      flushed = 3;
                      io::repair_fields(Exec(), MPI_COMM_WORLD, path, {}, storage);
                    });
    make_set(path, crash_layout, first_samples(5));
    files = files_below(path);
    stop_everywhere(
        path, files, io::Fault::crash, [&](Faulty const& storage, std::size_t& flushed) {
          flushed = 1;
          CHECK(io::truncate_fields(MPI_COMM_WORLD, path, {"field 0"}, storage).kept.size() == 1);
        });
    make_set(path, crash_layout, first_samples(2));
    stop_everywhere(
        path, files_below(path), io::Fault::crash,
        [&](Faulty const& storage, std::size_t& flushed) {
          flushed = 2;
          io::repartition_fields(Exec(), MPI_COMM_WORLD, path, path, {1, 1, 1, 2},
                                 {.overwrite = true, .sync = false}, storage);
        },
        false);
  }

  TEST_CASE("nothing is marked as flushed, or cut, before what it depends on is synced") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    restore_files(path, crashed_set(path));
    std::set<std::string> unsynced;
    int commits = 0;
    Faulty const storage([&](io::StorageCall const& call) {
      using Operation = io::StorageOperation;
      bool const is_cache =
          call.path.find("index") != std::string::npos || call.path.ends_with("writer");
      if (call.operation == Operation::write && !is_cache) unsynced.insert(call.path);
      if (call.operation == Operation::sync) unsynced.erase(call.path);
      if (call.operation == Operation::sync_directory) unsynced.erase(call.path);
      if (call.operation == Operation::truncate ||
          (call.operation == Operation::rename && !is_cache)) {
        CHECK(unsynced.empty());
        if (call.operation == Operation::rename) unsynced.insert(path);
        ++commits;
      }
      return io::Fault::none;
    });
    std::size_t flushed = 0;
    append_two(path, storage, false, flushed);
    CHECK(unsynced.empty());
    CHECK((world_rank() > 0 || commits >= 4));
  }
}

// Not a test by itself: cli/fields_test.py starts it, and kills it. It appends without end.
TEST_CASE("a writer to be killed" * doctest::skip()) {
  char const* const path = std::getenv("LATKIT_KILLED_SET");
  auto const sample = [](std::size_t number) {
    auto const key = static_cast<int>(number);
    return Sample{std::to_string(key % 7), key % 7, key % 7 < 2 ? 4200 : 40, key % 7 % 2 * 2};
  };
  auto const say = [](char const* what, std::int64_t number) {
    // One write, on a line of its own: MPICH leaves the output unbuffered, and mixes the ranks'.
    std::fputs(detail::concat("\n", what, " ", number, "\n").c_str(), stdout);
    std::fflush(stdout);
  };
  say("process", getpid());
  Lattice<4> const lattice(MPI_COMM_WORLD, sample(0).dims);
  std::vector<SelectedField<Byte, 4>> selected;
  std::vector<Field<Byte, 4>> fields;
  for (std::size_t number = 0; number < 7; ++number) {
    fields.push_back(sample(number).field(lattice));
    selected.emplace_back("selected", sample(number).selection(lattice),
                          fields.back().components());
    gather(Exec(), selected.back(), fields.back());
  }
  io::FieldWriter writer(MPI_COMM_WORLD, path,
                         {.layout = crash_layout,
                          .append = true,
                          .sync = false,
                          .asynchronous = std::getenv("LATKIT_KILLED_ASYNCHRONOUS") != nullptr});
  if (world_rank() == 0) say("found", std::ssize(writer.list()));
  for (std::size_t number = writer.list().size(); number < 100000; ++number) {
    std::string const name = sample(number).name;
    sample(number).one_in > 0 ? writer.write(name, selected[number % 7])
                              : writer.write(name, fields[number % 7]);
    if (number % 3 != 0) continue;
    writer.flush();
    if (world_rank() == 0) say("flushed", std::ssize(writer.list()));
  }
  FAIL("it was never killed");
}

}  // namespace latkit::test
