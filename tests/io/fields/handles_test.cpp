// Readers and writers keep to the set that they opened, and harm no other.
#include <latkit/io/storage/faulty.hpp>

#include "support/field_sets.hpp"

namespace latkit::test {

TEST_SUITE("fields-handles") {
  namespace fs = std::filesystem;

  TEST_CASE("a writer stops when its set is moved, and follows it past a change of folder") {
    tools::Scratch const scratch;
    Samples const others{{"x", 7}, {"y", 8}};
    {
      io::FieldWriter writer(MPI_COMM_WORLD, scratch / "props", {.layout = {{2, 1, 1, 1}}});
      write_samples(writer, {{"a"}});
      writer.flush();
      on_root([&] { fs::rename(scratch / "props", scratch / "props.old"); });
      make_set(scratch / "props", {2, 1, 1, 1}, others);
      check_error(ErrorKind::io, {"props", "has been moved"},
                  [&] { write_samples(writer, {{"b"}}); });
    }
    check_set(scratch / "props", others);
    check_set(scratch / "props.old", {{"a"}});

    fs::path const start = fs::current_path();
    on_root([&] { fs::create_directory(scratch / "first"); });
    fs::current_path(scratch / "first");
    io::FieldWriter writer(MPI_COMM_WORLD, "props", {.layout = {{2, 1, 1, 1}}});
    fs::current_path(scratch.path());
    write_samples(writer, {{"c"}});
    writer.close();
    fs::current_path(start);
    check_set(scratch / "props", others);
    check_set(scratch / "first/props", {{"c"}});
  }

  TEST_CASE("a reader never mixes two sets") {
    tools::Scratch const scratch;
    Coord<4> const layout{4, 4, 4, 8};
    make_set(scratch / "set", layout, {{"a", 1}});
    io::FieldReader reader(MPI_COMM_WORLD, scratch / "set");
    CHECK(reads_back(reader, "a", {"a", 1}));
    make_set(scratch / "set", layout, {{"a", 2}});
    auto const error = detail::error_of([&] { CHECK(reads_back(reader, "a", {"a", 1})); });
    CHECK((!error || error->cause().starts_with("has been moved, replaced")));
  }

  TEST_CASE("an old set stays until its successor is first flushed") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    make_set(path, {1, 1, 1, 1}, {{"old"}});
    FileTree const before = files_below(scratch.path());
    {
      io::FieldWriter writer(MPI_COMM_WORLD, path, {.layout = {{3, 1, 1, 1}}, .overwrite = true});
      check_error(ErrorKind::usage, {"does not divide"}, [&] { write_samples(writer, {{"new"}}); });
    }
    CHECK((files_below(scratch.path()) == before));
    check_error(ErrorKind::io, {"the job fails"}, [&] {
      io::FieldWriter writer(MPI_COMM_WORLD, path, {.layout = {{2, 1, 1, 1}}, .overwrite = true});
      write_samples(writer, {{"new"}});
      detail::fail(ErrorKind::io, "", "the job fails");
    });
    CHECK((files_below(scratch.path()) == before));

    io::FieldWriter writer(MPI_COMM_WORLD, path, {.layout = {{2, 1, 1, 1}}, .overwrite = true});
    write_samples(writer, {{"new"}});
    check_set(path, {{"old"}});
    check_error(ErrorKind::io, {"another writer"},
                [&] { io::FieldWriter(MPI_COMM_WORLD, path, {.append = true}); });
    writer.flush();
    check_set(path, {{"new"}});
    write_samples(writer, {{"newer", 2}});
    writer.close();
    check_part_files(path, {2, 1, 1, 1}, {{"new"}, {"newer", 2}});
  }

  TEST_CASE("changing a snapshot of links leaves the original alone") {
    tools::Scratch const scratch;
    make_set(scratch / "set", {2, 1, 1, 1}, {{"a"}, {"b", 2}});
    FileTree const before = files_below(scratch / "set");
    auto const snapshot_by = [&](fs::copy_options links, std::string const& name) {
      on_root(
          [&] { fs::copy(scratch / "set", scratch / name, fs::copy_options::recursive | links); });
      return scratch / name;
    };
    for (auto const links :
         {fs::copy_options::create_hard_links, fs::copy_options::create_symlinks}) {
      std::string const copy = scratch / "cut";
      on_root([&] {
        fs::remove_all(copy);
        for (auto const& [name, bytes] : before) {
          fs::create_directories((fs::path(copy) / name).parent_path());
          fs::copy(fs::path(scratch / "set") / name, fs::path(copy) / name, links);
        }
      });
      io::truncate_fields(MPI_COMM_WORLD, copy, {"a"});
      check_set(copy, {{"a"}});
    }
    io::FieldWriter writer(MPI_COMM_WORLD,
                           snapshot_by(fs::copy_options::create_hard_links, "longer"),
                           {.append = true});
    write_samples(writer, {{"c", 3}});
    writer.close();
    restore_files(scratch / "linked", {{"geon-info.txt", before.at("geon-info.txt")}});
    on_root([&] {
      for (char const* const name : {"/00", "/01"})
        fs::create_symlink(scratch / "set" + name, scratch / "linked" + name);
    });
    check_error(ErrorKind::usage, {"link into the set"},
                [&] { io::truncate_fields(MPI_COMM_WORLD, scratch / "linked", {"a"}); });
    check_set(scratch / "longer", {{"a"}, {"b", 2}, {"c", 3}});
    CHECK((files_below(scratch / "set") == before));
  }

  TEST_CASE(
      "on a full disk the tail can go elsewhere or be dropped, and a failure leaves no litter") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    Samples const samples{{"a"}, {"b", 2}, {"c", 3}};
    make_set(path, {2, 1, 1, 1}, samples);
    // Only cutting a file makes room.
    auto const full_disk = [&] {
      auto const size = fs::file_size(part_path(path, {2, 1, 1, 1}, 0));
      return io::FaultyStorage<>([=](io::StorageCall const& call) {
        bool const is_full = call.operation == io::StorageOperation::write &&
                             call.path.starts_with(path) &&
                             fs::file_size(part_path(path, {2, 1, 1, 1}, 0)) == size;
        return is_full ? io::Fault::disk_full : io::Fault::none;
      });
    };
    FileTree const before = files_below(path);
    check_error(ErrorKind::io, {"No space", "--save-to"},
                [&] { io::truncate_fields(MPI_COMM_WORLD, path, {"a"}, full_disk()); });
    CHECK((files_below(path) == before));
    CHECK(!fs::exists(path + "/latkit-cut-0001"));
    auto const cut = io::truncate_fields(MPI_COMM_WORLD, path, {"a", "b"}, full_disk(),
                                         {.save_to = scratch / "other"});
    CHECK(cut.saved_in == scratch / "other/latkit-cut-0001");
    CHECK(files_below(cut.saved_in).begin()->second == samples[2].record({2, 1, 1, 1}, 0));
    CHECK(io::truncate_fields(MPI_COMM_WORLD, path, {"a"}, full_disk(), {.drop = true})
              .saved_in.empty());
    check_part_files(path, {2, 1, 1, 1}, {{"a"}});
    CHECK(files_below(path).size() == before.size());
    CHECK(io::read_field_set_info(MPI_COMM_WORLD, path).flushed == 1);
  }

  TEST_CASE("the ranks that remain learn that one has unwound") {
    if (world_size() == 1) return;
    tools::Scratch const scratch;
    Lattice<4> const lattice(MPI_COMM_WORLD, Sample().dims);
    auto const field = Sample().field(lattice);
    make_set(scratch / "set", {2, 1, 1, 1}, {{"a"}});
    for (int const leaver : {0, world_size() - 1}) {
      auto const outcome = [&](std::function<void(std::function<void()> const&)> const& job) {
        auto const error = detail::error_of([&] {
          job([&] {
            if (world_rank() == leaver) throw std::runtime_error("alone");
          });
        });
        MPI_Barrier(MPI_COMM_WORLD);
        return error &&
               error->cause().starts_with(world_rank() == leaver
                                              ? "alone"
                                              : detail::concat("rank ", leaver, " has dropped"));
      };
      CHECK(outcome([&](auto const& mishap) {
        io::FieldWriter writer(MPI_COMM_WORLD, scratch / "set", {.append = true});
        mishap();
        writer.write("b", field);
      }));
      CHECK(outcome([&](auto const& mishap) {
        io::FieldReader reader(MPI_COMM_WORLD, scratch / "set");
        mishap();
        reader.read("a", field);
      }));
    }
    check_set(scratch / "set", {{"a"}});
  }

  TEST_CASE("fields of different decompositions are refused") {
    if (world_size() == 1) return;
    tools::Scratch const scratch;
    Lattice<4> const by_z(MPI_COMM_WORLD, Sample().dims, {.ranks = {1, 1, 0, 1}});
    Lattice<4> const by_t(MPI_COMM_WORLD, Sample().dims, {.ranks = {1, 1, 1, 0}});
    std::array const fields{Sample().field(by_z), Sample().field(by_t)};
    auto const& mixed = fields[world_rank() % 2];
    io::FieldWriter writer(MPI_COMM_WORLD, scratch / "set", {.layout = {{2, 1, 1, 1}}});
    check_error(ErrorKind::usage, {"decomposition"}, [&] { writer.write("a", mixed); });
    writer.write("a", fields[0]);
    writer.close();
    check_set(scratch / "set", {{"a"}});
    io::FieldReader reader(MPI_COMM_WORLD, scratch / "set");
    check_error(ErrorKind::usage, {"decomposition"}, [&] { reader.read("a", mixed); });
  }

  TEST_CASE("floats that overflow get a notice, and are not taken for doubles") {
    tools::Scratch const scratch;
    Lattice<4> const lattice(MPI_COMM_WORLD, {2, 2, 2, 4});
    Field<double, 4> const field("field", lattice, 4);
    io::FieldWriter writer(MPI_COMM_WORLD, scratch / "set", {.layout = {{1, 1, 1, 2}}});
    for (double const last : {1e60, 3.4e38, double{INFINITY}, -3.5e38}) {
      assign(field, [=](Coord<4> const& x, int c) {
        return x == Coord<4>{1, 1, 1, 3} && c == 3 ? last : 1;
      });
      Report const report = writer.write("a", field, {.as_float = true});
      CHECK(mentions(report.notices, "too large for floats") == (last == 1e60 || last < 0));
    }
    writer.close();
    io::FieldReader reader(MPI_COMM_WORLD, scratch / "set");
    check_error(ErrorKind::usage, {"as_float"},
                [&] { reader.read_sparse<double>(Exec(), "a", lattice, {.components = 4}); });
    CHECK(reader.read_sparse<double>(Exec(), "a", lattice, {true, 4}).components() == 4);
  }
}

}  // namespace latkit::test
