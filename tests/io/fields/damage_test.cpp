// Sets that were damaged at rest. A set without latkit.flushed stands for one of Qlattice's.
#include <latkit/io/fields/repartition.hpp>
#include <latkit/io/storage/faulty.hpp>

#include "support/field_sets.hpp"

namespace latkit::test {
namespace {

enum class SideFiles { all, index, none };

/// A set whose files are edited in memory, and then put on disk.
struct EditedSet {
  tools::Scratch scratch;
  std::string path = scratch / "set";
  Coord<4> layout;
  Samples samples;
  FileTree files;

  EditedSet(Coord<4> const& grid, Samples fields, SideFiles sides)
      : layout(grid), samples(std::move(fields)) {
    make_set(path, layout, samples);
    files = files_below(path);
    if (sides != SideFiles::all) files.erase("latkit.flushed");
    if (sides == SideFiles::none) files.erase("index.qar");
  }

  std::string& part(int file) { return files[part_path("", layout, file).substr(1)]; }

  std::size_t start(int file, std::size_t record) const {
    std::size_t bytes = 0;
    for (std::size_t k = 0; k < record; ++k) bytes += samples[k].record(layout, file).size();
    return bytes;
  }

  void flip(int file, std::size_t at, int bit = 1) {
    part(file)[at] = static_cast<char>(part(file)[at] ^ (1 << bit));
  }

  void store() const { restore_files(path, files); }

  Names append_new() const {
    io::FieldWriter writer(MPI_COMM_WORLD, path, {.append = true, .sync = false});
    write_samples(writer, {{"new", 9, 4, 0, 0, samples[0].dims}});
    writer.close();
    return writer.notices();
  }

  io::FieldVerdict verdict() const { return io::verify_fields(Exec(), MPI_COMM_WORLD, path); }

  /// The field `bad` is refused, and all the others read.
  void check_only_damaged(std::size_t bad, bool keeps_name = true) const {
    io::FieldReader reader(MPI_COMM_WORLD, path);
    for (std::size_t k = 0; k < samples.size(); ++k) {
      io::FieldId const id = io::FieldNumber{static_cast<std::int64_t>(k)};
      if (k != bad) CHECK(reads_back(reader, id, samples[k]));
      if (k == bad) check_error(ErrorKind::corrupt, {path + "/0"}, [&] { reader.read_bytes(id); });
      if (k != bad || keeps_name) CHECK(reader.list().at(k) == samples[k].name);
    }
  }

  void check_append_is_refused(Names const& parts) const {
    check_error(ErrorKind::corrupt, parts, [&] { append_new(); });
    CHECK((files_below(path) == files));
  }
};

Samples four_samples() {
  Coord<4> const dims{2, 2, 2, 4};
  return {{"alpha", 1, 8, 0, 0, dims},
          {"beta", 2, 12, 2, 5, dims},
          {"gamma", 3, 6, 0, 0, dims},
          {"delta", 4, 4, 0, 0, dims}};
}

Coord<4> const two_files{1, 1, 1, 2};

}  // namespace

TEST_SUITE("fields-damage") {
  TEST_CASE("a flipped bit in any byte of a header spoils that field alone, and nothing is cut") {
    Random random(11);
    for (SideFiles const sides : {SideFiles::all, SideFiles::index, SideFiles::none}) {
      EditedSet set(two_files, four_samples(), sides);
      FileTree const sound = set.files;

      for (int at = world_size() - 1; at < 3 * 62; at += 3 * world_size() - 2) {
        std::size_t const record = 1 + at / 62;
        // Without a mark, a last record that fails its CRC or cannot be found counts as torn.
        bool const fails_crc = at % 62 >= 58 || (at % 62 >= 10 && at % 62 < 14);
        bool const is_lost = at % 62 < 4 && sides == SideFiles::none;
        if (record == 3 && sides != SideFiles::all && (fails_crc || is_lost)) continue;
        int const file = random.between(0, 1);
        int const bit = random.between(0, 7);
        INFO("byte " << at % 62 << " bit " << bit << " of " << record << " in file " << file);
        set.files = sound;
        set.flip(file, set.start(file, record) + at % 62, bit);
        set.store();
        bool const keeps_name = sides != SideFiles::none || file == 1;
        set.check_only_damaged(record, keeps_name);
        CHECK(set.verdict().good.size() == 3);
        CHECK(!mentions(set.append_new(), "cut"));
        CHECK(io::repair_fields(Exec(), MPI_COMM_WORLD, set.path, {.all = true}).bytes == 0);
        set.check_only_damaged(record, keeps_name);
        CHECK(set.verdict().good.back() == "new");
      }
    }
  }

  TEST_CASE("with one file, later fields are found again after a wrong length or axis count") {
    for (int const at : {14, 50, 51, 55}) {
      EditedSet set({1, 1, 1, 1}, four_samples(), SideFiles::none);
      set.flip(0, set.start(0, 2) + at, 6);
      set.store();
      set.append_new();
      set.check_only_damaged(2);
    }
  }

  TEST_CASE("a lost block that hides several records of one name does not shift the files") {
    Samples samples;
    for (int key = 1; key <= 7; ++key) samples.push_back({"same", key, 4, 0, 0, {2, 2, 2, 4}});
    EditedSet set(two_files, samples, SideFiles::none);
    std::fill(&set.part(0)[set.start(0, 1)], &set.part(0)[set.start(0, 4) - 9], '\0');
    set.store();
    io::FieldReader reader(MPI_COMM_WORLD, set.path);
    CHECK(set.verdict().damaged.size() == 3);
    for (int const k : {0, 4, 5, 6}) CHECK(reads_back(reader, io::FieldNumber{k}, samples[k]));
  }

  TEST_CASE("damage to one version of a name is found, and the other is neither cut nor served") {
    Samples samples = four_samples();
    samples[2].name = "alpha";
    for (std::size_t const bad : {0, 2}) {
      EditedSet set(two_files, samples, SideFiles::index);
      set.flip(1, set.start(1, bad) + 80);
      set.store();
      CHECK(set.verdict().damaged == Names{"alpha"});
      CHECK(io::verify_fields(Exec(), MPI_COMM_WORLD, set.path, {.all = false}).ok());
      CHECK(io::check_fields(Exec(), MPI_COMM_WORLD, set.path).damaged == Names{"alpha"});
      CHECK(io::check_fields(Exec(), MPI_COMM_WORLD, set.path, io::FieldCheckOptions{.all = false})
                .ok());
      auto const cut = io::repair_fields(Exec(), MPI_COMM_WORLD, set.path, {.all = true});
      CHECK((cut.bytes == 0 && cut.damage.size() == 1));
      set.check_only_damaged(bad);
      check_error(ErrorKind::corrupt, {"CRC"}, [&] {
        io::repartition_fields(Exec(), MPI_COMM_WORLD, set.path, set.path, {2, 1, 1, 1},
                               {.overwrite = true});
      });
      set.check_only_damaged(bad);
    }
    EditedSet set(two_files, samples, SideFiles::none);
    set.flip(0, set.start(0, 2) + 5);
    set.store();
    check_error(ErrorKind::corrupt, {"header"},
                [&] { io::FieldReader(MPI_COMM_WORLD, set.path).read_bytes("alpha"); });
  }

  TEST_CASE("a record torn at any byte is not listed, and is kept aside by an append") {
    Samples samples = four_samples();
    samples[3].name = "alpha";
    EditedSet set(two_files, samples, SideFiles::index);
    FileTree const sound = set.files;
    samples.pop_back();
    Samples appended = samples;
    appended.push_back({"new", 9, 4, 0, 0, samples[0].dims});
    for (std::size_t kept = world_size() - 1; kept < 70; kept += 4 * world_size() - 3) {
      set.files = sound;
      set.part(1).resize(set.start(1, 3) + kept);
      if (kept % 2 != 0) set.part(0).resize(set.start(0, 3) + 70 - kept);
      set.store();
      check_set(set.path, samples);
      CHECK(!set.verdict().ok());
      CHECK(io::repair_fields(Exec(), MPI_COMM_WORLD, set.path, {.dry_run = true}).bytes > 0);
      CHECK((files_below(set.path) == set.files));
      CHECK(mentions(set.append_new(), set.path + "/latkit-cut-0001"));
      check_part_files(set.path, two_files, appended);
      CHECK(no_byte_is_lost(set.files, files_below(set.path)));
    }
  }

  TEST_CASE("a last record with its full length but wrong bytes is torn, unless it was flushed") {
    for (SideFiles const sides : {SideFiles::all, SideFiles::index}) {
      EditedSet set(two_files, four_samples(), sides);
      set.flip(1, set.part(1).size() - 1);
      set.store();
      set.check_only_damaged(3);
      CHECK(mentions(set.append_new(), "torn tail") == (sides == SideFiles::index));
      CHECK(set.verdict().ok() == (sides == SideFiles::index));
    }
    // After the mark it hides no flushed field of its name, even from a reader.
    EditedSet set(two_files, four_samples(), SideFiles::all);
    for (int const file : {0, 1})
      set.part(file) += Sample{"alpha", 8, 8, 0, 0, {2, 2, 2, 4}}.record(two_files, file);
    set.flip(1, set.part(1).size() - 1);
    set.store();
    check_set(set.path, set.samples);
  }

  TEST_CASE("records inside a torn payload are not taken for fields") {
    EditedSet set({1, 1, 1, 1}, four_samples(), SideFiles::none);
    set.part(0) += Sample{"torn", 1, 200}.record(set.layout, 0).substr(0, 99) + set.part(0);
    set.store();
    check_set(set.path, set.samples);
    set.check_append_is_refused({"hides later fields"});
  }

  TEST_CASE("files shorter than the mark are damage, which only an explicit call accepts") {
    Samples samples = four_samples();
    samples[3].name = "alpha";
    EditedSet set(two_files, samples, SideFiles::all);
    set.part(1).pop_back();
    set.store();
    set.check_only_damaged(3);
    CHECK(!set.verdict().ok());
    set.check_append_is_refused({"0000000001", "were flushed"});
    check_error(ErrorKind::corrupt, {"--force"},
                [&] { io::repair_fields(Exec(), MPI_COMM_WORLD, set.path); });
    CHECK(io::repair_fields(Exec(), MPI_COMM_WORLD, set.path, {.force = true}).kept.size() == 3);
    CHECK(no_byte_is_lost(set.files, files_below(set.path)));
    CHECK(set.verdict().ok());
  }

  TEST_CASE("without a mark, only a small tail is cut unasked") {
    Samples large;
    for (int key = 0; key < 4; ++key) large.push_back({std::to_string(key), key, 1500});
    for (std::size_t const whole : {1, 2}) {
      EditedSet set(two_files, large, SideFiles::index);
      set.part(1).resize(set.start(1, whole));
      set.store();
      if (whole == 2) {
        CHECK(mentions(set.append_new(), "torn tail"));
      } else {
        set.check_append_is_refused({"latkit repair"});
        CHECK(io::repair_fields(Exec(), MPI_COMM_WORLD, set.path).kept == Names{"0"});
      }
      CHECK(no_byte_is_lost(set.files, files_below(set.path)));
    }
    EditedSet set(two_files, four_samples(), SideFiles::none);
    set.part(1).resize(set.start(1, 1));
    set.store();
    CHECK(mentions(set.append_new(), "torn tail"));
    set.part(1).clear();
    set.store();
    set.check_append_is_refused({"unfinished copy"});
  }

  TEST_CASE("a missing file or a wrong layout is named, and nothing is touched") {
    EditedSet set({1, 1, 2, 2}, four_samples(), SideFiles::none);
    FileTree const sound = set.files;
    set.files.erase("01/0000000001");
    set.files.erase("03/0000000003");
    set.store();
    check_error(ErrorKind::corrupt, {"0000000001: is missing"},
                [&] { io::list_fields(MPI_COMM_WORLD, set.path); });
    set.check_append_is_refused({"0000000001: is missing"});
    CHECK(set.verdict().damage.size() == 2);
    set.files = sound;
    for (Coord<4> const& wrong :
         {Coord<4>{2, 2, 1, 1}, Coord<4>{1, 1, 1, 2}, Coord<4>{2, 1, 2, 2}}) {
      set.files["geon-info.txt"] = detail::fieldset::format_geon(wrong);
      set.store();
      set.check_append_is_refused({"geon-info.txt", "written with 1.1.2.2"});
    }
    set.files.erase("geon-info.txt");
    set.store();
    check_set(set.path, set.samples);
    set.append_new();
    CHECK(read_all(set.path + "/geon-info.txt") == sound.at("geon-info.txt"));
  }

  TEST_CASE("the mark finds what the format cannot: swapped files, and a changed name or lattice") {
    EditedSet swapped(two_files, four_samples(), SideFiles::all);
    std::swap(swapped.part(0), swapped.part(1));
    swapped.store();
    check_error(ErrorKind::corrupt, {"mixed up"},
                [&] { io::list_fields(MPI_COMM_WORLD, swapped.path); });

    EditedSet set({1, 1, 1, 1}, four_samples(), SideFiles::all);
    FileTree const sound = set.files;
    set.flip(0, set.start(0, 2) + 5);
    set.store();
    set.check_only_damaged(2);
    set.files.erase("index.qar");
    set.store();
    CHECK(!set.verdict().ok());
    set.files = sound;
    set.part(0)[18] = 4;
    set.store();
    set.check_append_is_refused({"name or lattice"});
  }

  TEST_CASE("a stale or damaged side file changes nothing that is read, and is rebuilt") {
    EditedSet set(two_files, four_samples(), SideFiles::all);
    FileTree const sound = set.files;
    std::string const& index = sound.at("index.qar");
    std::vector<std::pair<std::string, std::string>> edits{
        {"index.qar", replaced(index, "gamma", "other")},
        {"index.qar", index + index},
        {"index.qar.idx", ""},
        {"latkit.flushed", ""},
        {"latkit.flushed", std::string(56, 'x')}};
    for (std::size_t at = 0; at < index.size(); at += 6 * world_size() - 5) {
      edits.emplace_back("index.qar", index).second[at] ^= 1;
      if (at % 16 == 0) edits.emplace_back("index.qar", index.substr(0, at));
    }
    for (auto const& [name, bytes] : edits) {
      INFO(name << ": " << bytes);
      set.files = sound;
      set.files[name] = bytes;
      set.store();
      check_set(set.path, set.samples);
      io::FieldWriter(MPI_COMM_WORLD, set.path, {.append = true, .sync = false}).close();
      io::index_fields(MPI_COMM_WORLD, set.path);
      CHECK((files_below(set.path) == sound));
    }
  }

  TEST_CASE("reading writes nothing, and a fault in any call is an error or harmless") {
    EditedSet set(two_files, four_samples(), SideFiles::none);
    set.part(0) += "torn";
    set.store();
    Lattice<4> const lattice(MPI_COMM_WORLD, set.samples[1].dims);
    Field<Byte, 4> const field("field", lattice, 12);
    for (io::Fault const fault : {io::Fault::error, io::Fault::partial, io::Fault::bit_flip}) {
      bool reached = true;
      for (std::int64_t number = 0; reached; ++number) {
        io::FaultyStorage<> const storage([&](io::StorageCall const& call) {
          using Operation = io::StorageOperation;
          CHECK((call.operation <= Operation::read || call.operation == Operation::close ||
                 call.operation == Operation::kind || call.operation == Operation::list));
          return call.number == number && world_rank() == number % 2 * (world_size() - 1)
                     ? fault
                     : io::Fault::none;
        });
        try {
          io::FieldReader(MPI_COMM_WORLD, set.path, {}, storage).read("beta", field);
          CHECK(count_differences(field, [&](Coord<4> const& point, int b) {
                  return set.samples[1].has(point) ? set.samples[1].byte(point, b) : Byte{0};
                }) == 0);
        } catch (Error const& error) {
          CHECK((fault != io::Fault::partial && !error.path().empty()));
        }
        reached = lattice.comm().all_reduce(storage.calls(), MPI_MAX) > number;
      }
    }
  }
}

}  // namespace latkit::test
