// Where an output may go, and what it keeps of what was there.
#include <sys/xattr.h>

#include "support/field_sets.hpp"
#include "support/writers.hpp"

namespace latkit::test {

TEST_SUITE("publication") {
  namespace fs = std::filesystem;

  TEST_CASE("every writer resolves and checks its destination") {
    Writers const writers;
    for (Writer const& writer : writers.all()) {
      CAPTURE(writer.name);
      tools::Scratch const scratch;
      auto const write = [&](std::string const& name) {
        writer.write(scratch / name, 1, Faulty(), {});
      };
      std::string const ending = writer.name == "dump_field" ? ".npy" : "";
      on_root([&] {
        fs::create_symlink(scratch / "far/away", scratch / "link" + ending);
        fs::create_symlink("loop" + ending, scratch / "loop" + ending);
        CHECK(mkfifo((scratch / "pipe" + ending).c_str(), 0600) == 0);
      });
      write("link");
      CHECK((fs::is_symlink(scratch / "link" + ending) && fs::exists(scratch / "far/away")));
      write("missing/../plain");
      CHECK((fs::exists(scratch / "plain" + ending) && !fs::exists(scratch / "missing")));
      for (int again = 0; again < 2; ++again) write(std::string(245, 'n'));
      for (std::string const& name : {std::string("pipe"), std::string("loop"),
                                      std::string("a\0\0", 3), std::string(256, 'n')}) {
        CAPTURE(name);
        CHECK(detail::error_of([&] { write(name); }).has_value());
      }
      CHECK(fs::is_fifo(scratch / "pipe" + ending));
      CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 6);
    }
  }

  TEST_CASE("every writer keeps the mode and attributes of what it replaces") {
    Writers const writers;
    for (Writer const& writer : writers.all()) {
      CAPTURE(writer.name);
      tools::Scratch const scratch;
      std::string const path = scratch / "out.npy";
      auto const mode = static_cast<fs::perms>(writer.makes_folder ? 02770 : 0640);
      if (!writer.makes_folder) writer.write(path, 0, Faulty(), {});
      bool has_attribute = false;
      on_root([&] {
        if (writer.makes_folder) fs::create_directory(path);
        fs::permissions(path, mode);
        has_attribute = setxattr(path.c_str(), "user.stripes", "8", 1, 0) == 0;
      });
      // A folder is first filled, and then replaced.
      for (int const generation : {1, 2}) {
        CHECK(!mentions(writer.write(path, generation, Faulty(), {}), "attributes"));
        CHECK(fs::status(path).permissions() == mode);
        CHECK((!has_attribute || getxattr(path.c_str(), "user.stripes", nullptr, 0) == 1));
      }
    }
  }

  TEST_CASE(
      "a progress callback that throws on one rank fails every writer on all, without litter") {
    Writers const writers;
    for (Writer const& writer : writers.all()) {
      if (!writer.shows_progress) continue;
      CAPTURE(writer.name);
      tools::Scratch const scratch;
      std::int64_t caller = 0;
      writer.write(scratch / "out", 0, Faulty(), [&](Progress const&) { caller = world_rank(); });
      caller = Communicator(MPI_COMM_WORLD).all_reduce(caller, MPI_MAX);
      auto const before = snapshot(scratch.path());
      check_error(ErrorKind::io, {"enough"}, [&] {
        writer.write(scratch / "out", 2, Faulty(), [&](Progress const&) {
          if (world_rank() == caller) throw std::runtime_error("enough");
        });
      });
      CHECK((snapshot(scratch.path()) == before));
    }
  }

  TEST_CASE("a folder is replaced only if its contents show it to be a set of that kind") {
    Writers const writers;
    tools::Scratch const scratch;
    restore_files(scratch / "notes",
                  {{"metadata.txt", "my notes"}, {"100.zip", "photos"}, {"geon-info.txt", "more"}});
    save_formula(scratch / "cevec", small_set, options_for(small_set));
    make_set(scratch / "fields", {1, 1, 1, 1}, {{"a"}});
    auto const before = snapshot(scratch.path());
    for (Writer const& writer : writers.all()) {
      if (!writer.makes_folder || writer.name == "dump_cevec") continue;
      CAPTURE(writer.name);
      check_error(ErrorKind::usage, {"is not replaced"},
                  [&] { writer.write(scratch / "notes", 0, Faulty(), {}); });
      if (writer.name == "FieldWriter") continue;  // it adds a set to any other folder
      std::string const other = scratch / (writer.name.ends_with("cevec") ? "fields" : "cevec");
      check_error(ErrorKind::usage, {"is not replaced"},
                  [&] { writer.write(other, 0, Faulty(), {}); });
    }
    CHECK((snapshot(scratch.path()) == before));
  }

  TEST_CASE("an output destroys no input, even one that is named like a leftover") {
    tools::Scratch const scratch;
    auto const copy_cevec = [&](std::string const& from, std::string const& to, bool overwrite) {
      io::repartition_cevec(Exec(), MPI_COMM_WORLD, scratch / from, scratch / to, {1, 1, 1, 1},
                            {.overwrite = overwrite});
    };
    auto const copy_fields = [&](std::string const& from, std::string const& to, bool overwrite) {
      io::repartition_fields(Exec(), MPI_COMM_WORLD, scratch / from, scratch / to, {1, 1, 1, 1},
                             {.overwrite = overwrite});
    };
    save_formula(scratch / "k.latkit-new", small_set, options_for(small_set));
    make_set(scratch / "f.latkit-new", {2, 1, 1, 1}, {{"a"}});
    copy_cevec("k.latkit-new", "k", false);
    copy_fields("f.latkit-new", "f", false);
    for (char const* const name : {"k", "k.latkit-new"})
      CHECK(holds_formula(scratch / name, small_set));
    for (char const* const name : {"f", "f.latkit-new"}) check_set(scratch / name, {{"a"}});

    copy_cevec("k", "k/inner", false);
    copy_fields("f", "f/inner", false);
    auto const before = snapshot(scratch.path());
    check_error(ErrorKind::usage, {"contains the input"},
                [&] { copy_cevec("k/inner", "k", true); });
    check_error(ErrorKind::usage, {"contains the input"},
                [&] { copy_fields("f/inner", "f", true); });
    check_error(ErrorKind::usage, {"exists"}, [&] { copy_cevec("k", "new/../k/inner", false); });
    check_error(ErrorKind::usage, {"exists"}, [&] { copy_fields("f", "new/../f/inner", false); });
    CHECK((snapshot(scratch.path()) == before));
  }

  TEST_CASE("no link leads an output to harm an input, or a file that it does not write") {
    tools::Scratch const scratch;
    make_set(scratch / "fields", {1, 1, 1, 1}, {{"a"}});
    save_formula(scratch / "cevec", small_set, options_for(small_set));
    on_root([&] {
      fs::create_symlink(scratch / "fields/00/0000000000", scratch / "part.npy");
      fs::create_symlink(scratch / "cevec/metadata.txt", scratch / "dense.sites.npy");
      fs::create_directory(scratch / "farm");
      for (auto const& entry : fs::recursive_directory_iterator(scratch / "cevec")) {
        fs::path const twin = scratch / "farm" / entry.path().lexically_relative(scratch / "cevec");
        if (entry.is_directory()) {
          fs::create_directory(twin);
        } else {
          fs::create_symlink(entry.path(), twin);
        }
      }
    });
    auto const dump = [&](std::string const& name) {
      io::dump_field(Exec(), MPI_COMM_WORLD, scratch / "fields", "a", scratch / name,
                     {.overwrite = true});
    };
    check_error(ErrorKind::usage, {"a file of the input"}, [&] { dump("part"); });
    dump("dense");
    CHECK(!fs::is_symlink(scratch / "dense.sites.npy"));
    check_error(ErrorKind::usage, {"contains the input"}, [&] {
      io::repartition_cevec(Exec(), MPI_COMM_WORLD, scratch / "farm", scratch / "cevec",
                            {1, 1, 1, 1}, {.overwrite = true});
    });
    check_set(scratch / "fields", {{"a"}});
    CHECK(holds_formula(scratch / "farm", small_set));
  }

  TEST_CASE("the leftovers of latkit 0.1 are recovered") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    make_set(path + ".latkit-old", {1, 1, 1, 1}, {{"old"}});
    make_set(path + ".latkit-new", {1, 1, 1, 1}, {{"new"}});
    on_root([&] { write_all(path + ".latkit-new/latkit.flushed.partial", "torn"); });
    // To a writer of the folder above, they are not its own.
    tools::Scratch const elsewhere;
    make_set(elsewhere / "set", {1, 1, 1, 1}, {});
    on_root([&] { write_all(scratch / "other", "notes"); });
    check_error(ErrorKind::usage, {"not a field set"}, [&] {
      io::repartition_fields(Exec(), MPI_COMM_WORLD, elsewhere / "set", scratch.path(),
                             {1, 1, 1, 1});
    });
    on_root([&] { fs::remove_all(scratch / "other"); });
    check_set(path, {{"new"}});
    io::FieldWriter(MPI_COMM_WORLD, path, {.append = true}).close();
    check_set(path, {{"new"}});
    CHECK(!fs::exists(path + "/latkit.flushed.partial"));
    make_set(path, {1, 1, 1, 1}, {{"newer"}});
    on_root([&] { write_all(scratch / "u.latkit-new", "torn"); });
    io::save_npy(Exec(), scratch / "u", Sample().field(Lattice<4>(MPI_COMM_WORLD, Sample().dims)));
    CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 2);
  }
}

}  // namespace latkit::test
