// Bad input, failing storage and killed writers.
#include "support/events.hpp"
#include "support/sets.hpp"

namespace latkit::test {
namespace {

namespace fs = std::filesystem;
using Faulty = io::FaultyStorage<>;

constexpr FormulaSet old_set{{2, 2, 4, 4, 1}, {2, 2, 2, 2, 1}, {1, 1, 1, 2}, 6, 1, 2, 1};
constexpr FormulaSet new_set{old_set.dims, old_set.block, {1, 1, 2, 1}, 6, 1, 2, 2};

/// Runs `attempt` with a fault in each storage call of rank `victim` in turn, until there is none
/// left. `inspect` learns whether the attempt failed.
void for_each_fault(int victim, io::Fault fault, bool can_exchange,
                    std::function<void(Faulty const&)> const& attempt,
                    std::function<void(bool)> const& inspect) {
  Communicator const comm(MPI_COMM_WORLD);
  std::int64_t number = 0;
  for (std::int64_t struck = 1; struck != 0; ++number) {
    CAPTURE(number);
    struck = 0;
    Faulty const storage([&](io::StorageCall const& call) {
      if (comm.rank() == victim && call.number == number) {
        struck = 1;
        return fault;
      }
      return call.operation == io::StorageOperation::exchange && !can_exchange ? io::Fault::partial
                                                                               : io::Fault::none;
    });
    std::string message;
    try {
      attempt(storage);
    } catch (Error const& error) {
      message = error.what();
      CHECK(!error.path().empty());
    }
    comm.require_same(detail::digest(message), "the outcome");
    struck = comm.all_reduce(struck, MPI_MAX);
    inspect(!message.empty());
  }
  CHECK(number > 3);
}

TEST_SUITE("cevec-faults") {
  TEST_CASE("a damaged data file is named on all ranks, and nothing on disk changes") {
    std::vector<std::pair<std::string, std::function<void(std::string const&)>>> const damages{
        {"truncated",
         [](std::string const& path) { fs::resize_file(path, fs::file_size(path) - 1); }},
        {"truncated", [](std::string const& path) { fs::resize_file(path, 0); }},
        {"too long", [](std::string const& path) { write_all(path, read_all(path) + "x"); }},
        {"missing", [](std::string const& path) { fs::remove_all(fs::path(path).parent_path()); }},
        {"CRC",
         [](std::string const& path) { write_all(path, read_all(path).replace(5000, 1, "?")); }}};
    for (auto const& options : {gpt_options(small_set), options_for(small_set)}) {
      for (auto const& damage : damages) {
        SavedSet const saved(options);
        on_root([&] { damage.second(saved.last_file); });
        auto const before = snapshot(saved.scratch.path());
        std::vector<std::string> const parts{saved.last_file, damage.first};
        check_error(ErrorKind::corrupt, parts, [&] { saved.load(); });
        check_error(ErrorKind::corrupt, parts, [&] {
          io::repartition_cevec(Exec(), MPI_COMM_WORLD, saved.path, saved.path, {2, 1, 1, 1},
                                {.dims = small_set.dims});
        });
        check_error(ErrorKind::corrupt, parts, [&] {
          io::dump_cevec(Exec(), MPI_COMM_WORLD, saved.path, saved.scratch.path(),
                         {.dims = small_set.dims});
        });
        CHECK(snapshot(saved.scratch.path()) == before);

        flip_bit(saved.path + "/01/0000000001.compressed", 7);
        auto const verdict = saved.verify();
        CHECK((verdict.damage.size() == 2 && verdict.damage[0].path().ends_with("1.compressed") &&
               verdict.damage[1].path() == saved.last_file));
      }
    }
  }

  TEST_CASE("missing text files and wrong paths are named") {
    SavedSet const saved(gpt_options(small_set));
    edit_file(saved.metadata,
              [](std::string const& text) { return text.substr(0, text.find("crc32[1]")); });
    check_error(ErrorKind::usage, {"takes 4 files"}, [&] { saved.load(); });
    CHECK(!saved.verify().ok());
    CHECK(!io::read_cevec_info(MPI_COMM_WORLD, saved.path).dims);
    on_root([&] { fs::remove(saved.eigenvalues); });
    check_error(ErrorKind::corrupt, {saved.eigenvalues, "missing"},
                [&] { io::read_cevec_info(MPI_COMM_WORLD, saved.path); });
    on_root([&] { fs::resize_file(saved.metadata, 1L << 33); });
    check_error(ErrorKind::format, {saved.metadata, "limit"}, [&] { saved.load(); });
    on_root([&] { fs::remove(saved.metadata); });
    check_error(ErrorKind::corrupt, {saved.metadata, "missing"}, [&] { saved.load(); });
    for (auto const& path : {saved.scratch / "nothing", saved.scratch.path(), saved.last_file}) {
      check_error(ErrorKind::usage, {path}, [&] { io::load_cevec(Exec(), path, saved.lattice); });
    }
  }

  TEST_CASE("metadata that claims more than the files hold is refused before allocating") {
    SavedSet const saved;
    edit_file(saved.metadata, [](std::string const& text) {
      return replaced(text, "neig = 14", "neig = 1000000");
    });
    CHECK(observe([&] {
            check_error(ErrorKind::corrupt, {"truncated"}, [&] { saved.load(); });
          }).allocations.empty());
  }

  TEST_CASE("a lattice or destination that does not match is refused") {
    SavedSet const ours;
    SavedSet const foreign(gpt_options(small_set));
    auto const refused = [](SavedSet const& saved, Coord<5> dims, Coord<5> board,
                            std::string const& part) {
      Lattice<5> const lattice(MPI_COMM_WORLD, dims, {.checkerboard = board});
      check_error(ErrorKind::usage, {saved.path, part},
                  [&] { io::load_cevec(Exec(), saved.path, lattice); });
    };
    refused(ours, {8, 2, 4, 4, 2}, s_last, "lattice is 4.4.4.4.2");
    refused(foreign, {4, 4, 4, 2, 2}, s_last, "takes 2 files");
    refused(foreign, {4, 4, 4, 4, 4}, s_last, "do not tile");
    refused(foreign, {4, 4, 4, 4, 2}, {}, "checkerboard");
    check_error(ErrorKind::usage, {"does not record"}, [&] {
      io::dump_cevec(Exec(), MPI_COMM_WORLD, foreign.path, foreign.scratch / "out");
    });
    check_error(ErrorKind::usage, {"negative"}, [&] { ours.load({.nmax = -1}); });
    if (world_size() > 1)
      check_error(ErrorKind::usage, {"disagree"}, [&] { ours.load({.nmax = world_rank()}); });

    FormulaSet larger = small_set;
    larger.neig = 15;
    auto system = tools::make_system(larger, ours.lattice);
    check_error(ErrorKind::usage, {"14 coarse", "15"},
                [&] { io::load_cevec_into(Exec(), ours.path, system); });
    std::vector const even{Field<Complex, 5>("even", ours.lattice, 12, Parity::even)};
    check_error(ErrorKind::usage, {"basis field 0", "odd"}, [&] {
      io::load_cevec_into(Exec(), ours.path, system.grid(), even, std::vector<Field<Complex, 5>>(),
                          system.eigenvalues);
    });
  }

  TEST_CASE("a refused save harms nothing") {
    SavedSet const saved;
    on_root([&] { write_all(saved.scratch / "notes", "mine"); });
    auto const before = snapshot(saved.scratch.path());
    auto const system = tools::make_system(small_set, saved.lattice);
    auto const refused = [&](std::string const& path, io::CevecSaveOptions const& options,
                             std::string const& part) {
      check_error(ErrorKind::usage, {path, part},
                  [&] { io::save_cevec(Exec(), path, system, options); });
    };
    refused(saved.path, {.layout = {{3, 1, 1, 1}}}, "does not divide");
    refused(saved.path, {.nsingle = 3}, "groups of 10");
    refused(saved.path, {.overwrite = false}, "exists");
    refused(saved.scratch / "notes", {}, "not an eigenvector set");
    refused(saved.scratch.path(), {}, "not an eigenvector set");
    check_error(ErrorKind::usage, {"nmax"},
                [&] { io::save_cevec(Exec(), saved.path, saved.load({.nmax = 3})); });
    for (Transport const transport : {Transport::automatic, Transport::staged}) {
      apply_formula(Action::fill, small_set, system);
      if (world_rank() == 0)
        Kokkos::deep_copy(Kokkos::subview(system.coarse.view(), 9, 0, 11), Complex(0, INFINITY));
      refused(saved.path, {.nsingle = 2, .transport = transport},
              "coarse vector 9 has NaN, infinity");
      if (world_rank() == 0)
        Kokkos::deep_copy(Kokkos::subview(system.basis.view(), 0, 5, 17), Complex(NAN, 0));
      refused(saved.path, {.nsingle = 2, .transport = transport}, "basis vector 5 has NaN");
    }
    Faulty const full([](io::StorageCall const& call) {
      return world_rank() == world_size() / 2 && call.operation == io::StorageOperation::write
                 ? io::Fault::disk_full
                 : io::Fault::none;
    });
    check_error(ErrorKind::io, {".compressed", "No space"},
                [&] { io::save_cevec(Exec(), saved.path, system, {}, full); });
    {
      std::optional<io::PosixLock> lock;
      on_root([&] { lock.emplace(saved.path + ".latkit-lock"); });
      check_error(ErrorKind::io, {"another writer"},
                  [&] { io::save_cevec(Exec(), saved.path, system); });
    }
    CHECK(snapshot(saved.scratch.path()) == before);
  }

  TEST_CASE("replacing a set keeps the user's files and links") {
    SavedSet const saved;
    on_root([&] {
      fs::create_directories(saved.path + "/logs");
      write_all(saved.path + "/logs/run", "log");
      write_all(saved.path + "/03/note", "note");
      for (char const* name : {"/2024", "/2024.zip"}) write_all(saved.path + name, "mine");
      fs::rename(saved.path + "/02", saved.scratch / "elsewhere");
      fs::create_directory_symlink(saved.scratch / "elsewhere", saved.path + "/02");
      fs::create_directory_symlink(saved.path, saved.scratch / "link");
    });
    CHECK(holds_formula(saved.scratch / "link", small_set));
    save_formula(saved.scratch / "link", new_set, options_for(new_set));
    CHECK(holds_formula(saved.path, new_set));
    CHECK(fs::is_symlink(saved.scratch / "link"));
    CHECK(read_all(saved.path + "/logs/run") == "log");
    CHECK(read_all(saved.path + "/03/note") == "note");
    for (char const* name : {"/2024", "/2024.zip"}) CHECK(read_all(saved.path + name) == "mine");
    CHECK(fs::exists(saved.scratch / "elsewhere/0000000002.compressed"));
    CHECK(!fs::exists(saved.last_file));
  }

  TEST_CASE("a save that stops at any storage call leaves the old set or the new one") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    save_formula(path, old_set, options_for(old_set));
    on_root([&] { write_all(path + "/notes", "mine"); });
    auto const pristine = snapshot(scratch.path());
    auto const system = tools::make_system(new_set, lattice_for(new_set));
    auto options = options_for(new_set);
    options.sync = true;
    auto const sweep = [&](int victim, io::Fault fault, bool can_exchange) {
      int olds = 0;
      int news = 0;
      for_each_fault(
          victim, fault, can_exchange,
          [&](Faulty const& storage) { io::save_cevec(Exec(), path, system, options, storage); },
          [&](bool failed) {
            bool const is_new = holds_formula(path, new_set);
            CHECK((is_new || (failed && holds_formula(path, old_set))));
            ++(is_new ? news : olds);
            // The next save clears up, and brings back the user's file.
            save_formula(path, old_set, options_for(old_set));
            CHECK(snapshot(scratch.path()) == pristine);
          });
      CHECK((olds > 0 && news > 0));
    };
    sweep(0, io::Fault::crash, false);
    if (world_size() == 1) {
      sweep(0, io::Fault::crash, true);
      sweep(0, io::Fault::error, false);
    } else {
      sweep(world_size() / 2, io::Fault::error, true);
    }
  }

  TEST_CASE("a reader that cannot write still finds the new set between the two renames") {
    SavedSet const saved;
    save_formula(saved.path + ".latkit-new", new_set, options_for(new_set));
    on_root([&] { fs::rename(saved.path, saved.path + ".latkit-old"); });
    Faulty const read_only([](io::StorageCall const& call) {
      return call.operation == io::StorageOperation::lock ? io::Fault::error : io::Fault::none;
    });
    CHECK(apply_formula(Action::compare, new_set,
                        io::load_cevec(Exec(), saved.path, lattice_for(new_set), {}, read_only)) ==
          0);
    CHECK(!fs::exists(saved.path));
  }

  TEST_CASE("a fault at any storage call of a load gives an error or the right data") {
    tools::Scratch const scratch;
    save_formula(scratch / "set", old_set, options_for(old_set));
    Lattice<5> const lattice = lattice_for(old_set);
    for (io::Fault const fault : {io::Fault::error, io::Fault::bit_flip, io::Fault::partial}) {
      for (int const victim : {0, world_size() / 2}) {
        int failures = 0;
        for_each_fault(
            victim, fault, true,
            [&](Faulty const& storage) {
              CHECK(apply_formula(Action::compare, old_set,
                                  io::load_cevec(Exec(), scratch / "set", lattice, {}, storage)) ==
                    0);
            },
            [&](bool failed) { failures += failed; });
        if (fault != io::Fault::bit_flip) CHECK((failures > 0) == (fault == io::Fault::error));
      }
    }
  }
}

}  // namespace
}  // namespace latkit::test
