// Every writer on mimics of a cluster's file systems. Each rank is a machine.
#include "support/writers.hpp"

namespace latkit::test {

TEST_SUITE("cluster") {
  TEST_CASE("every writer makes the same bytes in each mode, and leaves nothing else") {
    using enum io::ClusterMode;
    Writers const writers;
    for (Writer const& writer : writers.all()) {
      std::vector<std::map<std::string, std::string>> expected;
      for (int generation = 0; generation < Writers::generations; ++generation) {
        tools::Scratch const plain;
        writer.write(plain / "out", generation, Faulty(), {});
        expected.push_back(snapshot(plain.path()));
      }
      for (auto const mode : {local_locks, no_locks, page_write_back, stale_names, try_again}) {
        INFO(writer.name << " in mode " << static_cast<int>(mode));
        tools::Scratch const scratch;
        std::array const machines{Faulty::on_cluster(mode), Faulty::on_cluster(mode)};
        for (int generation = 0; generation < Writers::generations; ++generation) {
          Notices const notices =
              writer.write(scratch / "out", generation, machines[generation % 2], {});
          CHECK(mentions(notices, "no locks") == (mode == no_locks));
          CHECK((snapshot(scratch.path()) == expected[generation]));
        }
      }
    }
  }

  TEST_CASE("so do the writers that work in place or on one rank") {
    using enum io::ClusterMode;
    auto const model = io::load_brick_model(LATKIT_GOLDEN "/bricks/model-v1.lkm");
    GaugeField<> const links("links", Lattice<4>(MPI_COMM_WORLD, {2, 2, 2, 4}));
    set_random_links(Exec(), links, 1);
    auto const files_made = [&](io::ClusterMode mode) {
      tools::Scratch const scratch;
      Faulty const machine = Faulty::on_cluster(mode);
      save_formula(scratch / "cevec", small_set, gpt_options(small_set));
      for (char const* const name : {"a", "b"}) {
        io::FieldWriter(MPI_COMM_WORLD, scratch / "fields",
                        {.layout = {{2, 1, 1, 1}}, .append = true, .asynchronous = *name == 'b'},
                        machine)
            .write(name, links);
        io::index_cevec(Exec(), MPI_COMM_WORLD, scratch / "cevec", {}, machine);
        io::TableArchiveWriter archive(MPI_COMM_WORLD, scratch / "tables.qar", {}, machine);
        archive.add(name, {});
        archive.close();
        on_root([&] {
          Notices notices;
          io::save_brick_model(scratch / "model", *model, notices, {}, machine);
          io::tuning_file(scratch / "cache", machine)
              ->store({name, "h", "v", "1", "a", 1}, notices);
          CHECK(notices.size() == (mode == no_locks ? 2 : 0));
        });
      }
      io::truncate_fields(MPI_COMM_WORLD, scratch / "fields", {"a"}, machine);
      io::repair_fields(Exec(), MPI_COMM_WORLD, scratch / "fields", {}, machine);
      io::index_fields(MPI_COMM_WORLD, scratch / "fields", machine);
      CHECK(io::verify_fields(Exec(), MPI_COMM_WORLD, scratch / "fields", {}, machine).ok());
      return snapshot(scratch.path());
    };
    auto const expected = files_made(none);
    for (auto const mode : {local_locks, no_locks, page_write_back, stale_names, try_again}) {
      CAPTURE(static_cast<int>(mode));
      CHECK((files_made(mode) == expected));
    }
  }

  TEST_CASE("each mode harms a writer that takes no care") {
    using enum io::ClusterMode;
    tools::Scratch const scratch(MPI_COMM_SELF);
    std::string const path = scratch / "file";
    for (bool const shares : {false, true}) {
      write_all(path, "..");
      auto first = Faulty::on_cluster(page_write_back).open_for_writing(path, WriteMode::existing);
      auto second = Faulty::on_cluster(page_write_back).open_for_writing(path, WriteMode::existing);
      if (shares) first.share();
      if (shares) second.share();
      first.write_at(0, std::as_bytes(std::span("a", 1)));
      second.write_at(1, std::as_bytes(std::span("b", 1)));
      first.close();
      second.close();
      CHECK(read_all(path) == (shares ? "ab" : ".b"));
    }

    Faulty const stale = Faulty::on_cluster(stale_names);
    CHECK(stale.open(path).size() == 2);
    std::filesystem::rename(path, scratch / "live");
    write_all(path, "new");
    CHECK(stale.open(path).size() == 2);

    Faulty const machine = Faulty::on_cluster(local_locks);
    auto const lock_on = [&](Faulty const& storage) {
      return detail::erase_storage(storage)->lock(scratch / "lock");
    };
    auto const held = lock_on(machine);
    CHECK(lock_on(Faulty::on_cluster(local_locks)).is_effective);
    check_local_error(ErrorKind::io, {"another writer"}, [&] { lock_on(machine); });
    CHECK(!lock_on(Faulty::on_cluster(no_locks)).is_effective);
    CHECK_THROWS_AS(Faulty::on_cluster(try_again).open(path), TryAgain);
  }

  TEST_CASE("a rank whose writes do not reach rank 0's files stops the save") {
    if (world_size() == 1) return;
    struct Forgetful : io::PosixStorage {
      static io::PosixFile open_for_writing(std::string const& path, WriteMode mode) {
        if (world_rank() == 0) return PosixStorage::open_for_writing(path, mode);
        return {detail::parent_path(path) + "/elsewhere", O_RDWR | O_CREAT};
      }
    };
    tools::Scratch const scratch;
    GaugeField<> const links("links", Lattice<4>(MPI_COMM_WORLD, {2, 2, 2, 4}));
    set_random_links(Exec(), links, 1);
    on_root([&] { write_all(scratch / "file", "old"); });
    check_error(ErrorKind::io, {"lacks what rank 1 wrote"},
                [&] { io::save_gauge(Exec(), scratch / "file", links, {}, Forgetful()); });
    CHECK(read_all(scratch / "file") == "old");
  }

  TEST_CASE(
      "a machine that still sees a set that has been moved does not mix it with the new one") {
    if (world_size() == 1) return;
    Writers const writers;
    Writer const& writer = *std::ranges::find(writers.all(), "FieldWriter", &Writer::name);
    tools::Scratch const scratch;
    Faulty const machine =
        world_rank() == 1 ? Faulty::on_cluster(io::ClusterMode::stale_names) : Faulty();
    auto const check = [&] {
      return io::verify_fields(Exec(), MPI_COMM_WORLD, scratch / "set", {}, machine);
    };
    writer.write(scratch / "set", 0, Faulty(), {});
    CHECK(check().ok());
    on_root([&] { std::filesystem::rename(scratch / "set", scratch / "old"); });
    writer.write(scratch / "set", 1, Faulty(), {});
    check_error(ErrorKind::io, {"is not the same on rank 1"}, check);
    check_error(ErrorKind::io, {"has been moved"}, [&] {
      io::FieldWriter(MPI_COMM_WORLD, scratch / "set", {.append = true}, machine);
    });
  }

  TEST_CASE("a mount's options tell whether its locks are local") {
    tools::Scratch const scratch(MPI_COMM_SELF);
    write_all(
        scratch / "mounts",
        "a / ext4 rw 0 0\nb /lustre lustre rw,localflock 0 0\nc /lustre/x lustre rw,flock 0 0\n"
        "d /home nfs rw,local_lock=none 0 0\ne /nfs nfs rw,nolock 0 0\nf /bee beegfs rw 0 0\n");
    std::string local;
    for (char const* path :
         {"/f", "/lustre/f", "/lustre/x/f", "/lustre2/f", "/home/f", "/nfs/f", "/bee/f"}) {
      if (detail::has_local_locks(path, (scratch / "mounts").c_str())) local += path;
    }
    CHECK(local == "/lustre/f/nfs/f/bee/f");
  }
}

}  // namespace latkit::test
