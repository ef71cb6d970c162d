// Tables, point lists and their archives, against Qlattice's files and plain loops.
#include <latkit/io/storage/faulty.hpp>
#include <latkit/io/storage/qar.hpp>
#include <latkit/io/tables/archive_writer.hpp>
#include <latkit/io/tables/files.hpp>
#include <latkit/io/tables/point_values.hpp>
#include <nlohmann/json.hpp>

#include "support/fields.hpp"
#include "support/sha256.hpp"

namespace latkit::test {

namespace {

io::TableSaveOptions const unsynced_table{.sync = false};

io::Table random_table(Random& random) {
  auto const text = [&] {
    std::string letters(random.between(0, 4), ' ');
    for (char& letter : letters) letter = " a:[]\\\r\xC3#"[random.between(0, 8)];
    return letters;
  };
  io::TableLayout layout{static_cast<io::TableType>(random.between(0, 3))};
  layout.axes.resize(random.between(0, 4));
  for (io::TableAxis& axis : layout.axes) {
    axis = {text(), random.between(0, 4)};
    axis.labels.resize(random.between(0, static_cast<int>(axis.size)));
    std::ranges::generate(axis.labels, text);
  }
  if (random.between(0, 1) == 1) layout.axes.push_back({"re-im", 2, {"re", "im"}});
  io::Table table(layout);
  for (std::byte& byte : table.bytes()) byte = static_cast<std::byte>(random.bits());
  return table;
}

io::Table two_numbers() { return io::Table::of({{"t", 2, {"a"}}}, std::array{1.5, -2.0}); }

void check_table_against(io::Table const& table, nlohmann::json const& expected) {
  std::vector<io::TableAxis> axes;
  for (auto const& axis : expected["dims"]) {
    axes.push_back({axis["name"].get<std::string>(), axis["size"].get<std::int64_t>(),
                    axis["labels"].get<std::vector<std::string>>()});
  }
  CHECK((table.axes() == axes));
  std::string type(to_string(table.type()));
  if (table.is_complex()) type = type == "float64" ? "complex128" : "complex64";
  CHECK(type == expected["dtype"].get<std::string>());
  if (world_rank() == world_size() - 1) {
    CHECK(sha256(table.bytes()) == expected["sha256"].get<std::string>());
  }
}

/// Whether loading `path` fails, and blames the file.
bool table_is_refused_as_damage(std::string const& path) {
  auto const error = detail::error_of([&] { io::load_table(MPI_COMM_WORLD, path); });
  return error && detail::is_damage(*error);
}

}  // namespace

TEST_SUITE_BEGIN("tables-fixtures");

TEST_CASE("Qlattice's tables and point lists load, and are written again byte for byte") {
  std::string const folder = fixture_folder("qlattice-files");
  if (folder.empty()) return;
  auto const expected = nlohmann::json::parse(read_all(folder + "/expected.json"));
  tools::Scratch const scratch;
  for (std::string const name : {"scalar.lat", "table.lat", "table.latf", "table.latl",
                                 "weight-points.lat", "psel.lati", "psel-empty.lati"}) {
    INFO(name);
    std::string const path = detail::join_path(folder, name);
    io::Table const table = io::load_table(MPI_COMM_WORLD, path);
    check_table_against(table, expected[name]);
    io::save_table(MPI_COMM_WORLD, scratch / name, table, unsynced_table);
    CHECK((read_all(scratch / name) == read_all(path)));
    CHECK(io::verify_tables(MPI_COMM_WORLD, path).ok());
  }
  for (std::string const name : {"psel.lati", "psel-empty.lati", "psel.txt"}) {
    INFO(name);
    std::string const path = detail::join_path(folder, name);
    io::PointList const list = io::load_points(MPI_COMM_WORLD, path);
    std::vector<std::array<int, 4>> points;
    points.reserve(list.points.size());
    for (Coord<4> const& point : list.points) points.push_back(std::to_array(point.values));
    CHECK((nlohmann::json(points) == expected[name]["points"]));
    CHECK((name == "psel.txt" ? !list.dims : list.dims == Coord<4>{4, 2, 3, 6}));
    io::save_points(MPI_COMM_WORLD, scratch / ("new-" + name), list, unsynced_table);
    CHECK((read_all(scratch / ("new-" + name)) == read_all(path)));
  }
}

TEST_CASE("a propagator's values at points make Qlattice's archive, byte for byte") {
  std::string const folder = fixture_folder("qlattice-files");
  if (folder.empty()) return;
  auto const expected = nlohmann::json::parse(read_all(folder + "/expected.json"));
  io::PointList const list = io::load_points(MPI_COMM_WORLD, folder + "/psel.lati");
  Coord<4> const dims = list.dims.value_or(Coord<4>{});
  Field<Kokkos::complex<double>, 4> const propagator("propagator", {MPI_COMM_WORLD, dims}, 144);
  assign(propagator, [&](Coord<4> const& point, int component) {
    auto const real = static_cast<double>(1000 * linear_index(point, dims) + 2 * component + 5);
    return Kokkos::complex<double>(real / 7, (real + 1) / 7);
  });
  std::string const tag = "xg=(2,1,1,2) ; type=0 ; accuracy=1";
  for (std::string const& name : {tag + ".lat", tag + " ; wsnk.lat"}) {
    check_table_against(io::load_table(MPI_COMM_WORLD, detail::concat(folder, "/psel-prop/", name)),
                        expected["psel-prop.qar"]["members"][name]);
  }
  // The sums' last bits depend on the order of adding, so they are Qlattice's.
  io::Table const sums = io::load_table(MPI_COMM_WORLD, folder + "/psel-prop.qar", {.number = 1});
  tools::Scratch const scratch;
  io::TableArchiveWriter archive(MPI_COMM_WORLD, scratch / "a.qar", unsynced_table);
  archive.add(tag + ".lat", io::values_at_points(Exec(), propagator, list.points));
  archive.add(tag + " ; wsnk.lat",
              io::Table::of(io::point_value_axes(6, 144), sums.values<std::complex<double>>()));
  archive.close();
  CHECK((read_all(scratch / "a.qar") == read_all(folder + "/psel-prop.qar")));
  CHECK((read_all(scratch / "a.qar.idx") == read_all(folder + "/psel-prop.qar.idx")));
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("tables");

TEST_CASE("a table's file has the documented bytes, with any checksum policy") {
  tools::Scratch const scratch;
  std::string const numbers("\0\0\0\0\0\0\xF8\x3F\0\0\0\0\0\0\0\xC0", 16);
  io::save_table<io::PosixStorage, io::ZlibCrc32>(MPI_COMM_WORLD, scratch / "t", two_numbers());
  CHECK(read_all(scratch / "t") ==
        "#!/usr/bin/env lat-io-glimpse\ndata_size\n16\nndim: 1\n\"t\"[2]: \"a\"\n"
        "crc32: 85CC4A8B\nEND_HEADER\n" +
            numbers);
  check_error(ErrorKind::usage, {"overwriting"},
              [&] { io::save_table(MPI_COMM_WORLD, scratch / "t", {}, {.overwrite = false}); });
  CHECK((io::load_table(MPI_COMM_WORLD, scratch / "t") == two_numbers()));
}

TEST_CASE("random tables come back from files, and from an archive by path and by number") {
  Random random(3);
  tools::Scratch const scratch;
  io::TableArchiveWriter archive(MPI_COMM_WORLD, scratch / "a.qar", unsynced_table);
  std::vector<io::Table> tables;
  for (int i = 0; i < 30; ++i) {
    tables.push_back(random_table(random));
    io::save_table(MPI_COMM_WORLD, scratch / "t", tables[i], unsynced_table);
    CHECK((io::load_table(MPI_COMM_WORLD, scratch / "t") == tables[i]));
    archive.add(detail::concat("in folder/", i), tables[i]);
    archive.add_text(detail::concat(i, ".txt"), "1\n0 1 2 3 4\n");
  }
  archive.close();
  io::TableSurvey const survey = io::verify_tables(MPI_COMM_WORLD, scratch / "a");
  CHECK((survey.ok() && survey.has_checkpoint() && survey.entries.size() == 61));
  io::QarStorage const kept;
  for (int i = 0; i < 30; ++i) {
    std::string const path = scratch / detail::concat("a/in folder/", i);
    CHECK((io::load_table(MPI_COMM_WORLD, path, {}, kept) == tables[i]));
    CHECK((io::load_table(MPI_COMM_WORLD, scratch / "a.qar", {.number = i}) == tables[i]));
    CHECK((survey.entries.at(2 * i).layout == tables[i].layout()));
  }
  CHECK(
      (io::load_points(MPI_COMM_WORLD, scratch / "a/7.txt").points.at(0) == Coord<4>{1, 2, 3, 4}));
  check_error(ErrorKind::usage, {"no member of"},
              [&] { io::load_table(MPI_COMM_WORLD, scratch / "a/b.lat"); });
  check_error(ErrorKind::usage, {"it holds 30"},
              [&] { io::load_table(MPI_COMM_WORLD, scratch / "a.qar", {.number = 30}); });
}

TEST_CASE("what a table's file cannot hold is refused") {
  auto const refused = [](std::vector<io::TableAxis> const& axes, std::string const& cause) {
    check_local_error(ErrorKind::usage, {cause}, [&] { io::Table::zeros<double>(axes); });
  };
  refused({{"a\"b", 1}}, "double quote");
  refused({{"a", 1, {"two\nlines"}}}, "line feed");
  refused({{"a", 1, {"x", "y"}}}, "2 labels for 1");
  refused({{"a", -1}}, "size -1");
  refused({{"re-im", 2}}, "must have the size 2 and the labels");
  refused({{"a", 1 << 30}, {"b", 1 << 30}, {"c", 1 << 30}}, "limit");
  refused(std::vector<io::TableAxis>(33, {"a", 1}), "at most 32 axes");
  check_local_error(ErrorKind::usage, {"3 entries", "2 values"},
                    [] { io::Table::of({{"t", 3}}, std::array{1, 2}); });
  check_local_error(ErrorKind::usage, {"real float64, not complex"},
                    [] { two_numbers().values<std::complex<double>>(); });
  tools::Scratch const scratch;
  auto const wordy = io::Table::zeros<float>({{std::string(io::table_max_header_bytes, 'a'), 1}});
  check_error(ErrorKind::usage, {"limit"},
              [&] { io::save_table(MPI_COMM_WORLD, scratch / "t", wordy); });
  CHECK(std::filesystem::is_empty(scratch.path()));
}

TEST_CASE("a table that is cut or changed is never taken for sound") {
  tools::Scratch const scratch;
  std::string const path = scratch / "t.lat";
  io::save_table(MPI_COMM_WORLD, path, two_numbers(), unsynced_table);
  std::string const sound = read_all(path);
  auto const check_damaged = [&](std::string const& contents) {
    INFO(contents);
    on_root([&] { write_all(path, contents); });
    CHECK(table_is_refused_as_damage(path));
    CHECK(!io::verify_tables(MPI_COMM_WORLD, path).ok());
  };
  for (std::size_t size = 0; size < sound.size(); ++size) check_damaged(sound.substr(0, size));
  for (auto const& [from, to] : std::map<std::string, std::string>{{"\n", "\r\n"},
                                                                   {"\n16\n", "\n8\n"},
                                                                   {"[2]", "[99999999999999]"},
                                                                   {"\"a\"", "\"a\" "},
                                                                   {"ndim: 1", "ndim: 2"},
                                                                   {"END_", "more\nEND_"},
                                                                   {"glimpse", "glimpsf"}}) {
    check_damaged(replaced(sound, from, to));
  }
  for (std::size_t at = sound.size() - 16; at < sound.size(); ++at) {
    std::string flipped = sound;
    flipped[at] ^= 4;
    check_damaged(flipped);
  }
  CHECK((io::load_table(MPI_COMM_WORLD, path, {.verify = io::Verify::none}) != two_numbers()));
  on_root([&] { write_all(path, sound + "!"); });
  CHECK(mentions(io::verify_tables(MPI_COMM_WORLD, path).report.notices, "1 bytes follow"));
  on_root([&] { write_all(path, replaced(sound, "io-glimpse", "io-half-glimpse")); });
  auto const unknown = detail::error_of([&] { io::verify_tables(MPI_COMM_WORLD, path); });
  CHECK((unknown && unknown->is_unsupported()));
}

TEST_CASE("point lists keep their order and repeats, and their text may be typed") {
  tools::Scratch const scratch;
  io::PointList const list{{{3, 0, 1, 2}, {-1, -1, -1, 1234}, {3, 0, 1, 2}}, Coord<4>{4, 4, 4, 8}};
  for (std::string const name : {"p.lati", "p.txt"}) {
    io::save_points(MPI_COMM_WORLD, scratch / name, list, unsynced_table);
    CHECK((io::load_points(MPI_COMM_WORLD, scratch / name).points == list.points));
  }
  auto const load_text = [&](std::string const& text) {
    on_root([&] { write_all(scratch / "p.txt", text); });
    return io::load_points(MPI_COMM_WORLD, scratch / "p.txt");
  };
  auto const typed = load_text("\xEF\xBB\xBF 3\r\n\r\n0\t3 0 1 2 x\r\n1 -1 -1 -1 +1234\r2 3 0 1 2");
  CHECK((typed.points == list.points && typed.notices.empty() && !typed.dims));
  CHECK(mentions(load_text("1\n0 1 1 1 1\n1 2 2 2 2\n").notices, "line 3"));
  check_error(ErrorKind::corrupt, {"1 of its 99999999999"},
              [&] { load_text("99999999999\n0 1 1 1 1\n"); });
  check_error(ErrorKind::format, {"line 2", "index 0"}, [&] { load_text("1\n1 1 1 1 1\n"); });
  check_error(ErrorKind::format, {"line 2", "five"}, [&] { load_text("1\n0 1 1 1.5 1\n"); });
  check_error(ErrorKind::format, {"number of points"}, [&] { load_text("0 1 1 1 1\n"); });
  check_error(ErrorKind::usage, {"dims"},
              [&] { io::save_points(MPI_COMM_WORLD, scratch / "q.lati", typed); });
  check_error(ErrorKind::usage, {".lati or .txt"},
              [&] { io::save_points(MPI_COMM_WORLD, scratch / "q", list); });
  io::save_table(MPI_COMM_WORLD, scratch / "t.lati", two_numbers(), unsynced_table);
  check_error(ErrorKind::usage, {"not a point list"},
              [&] { io::load_points(MPI_COMM_WORLD, scratch / "t.lati"); });
}

TEST_CASE("an archive appears whole or not at all, and every cut of it is found") {
  tools::Scratch const scratch;
  std::string const path = scratch / "a.qar";
  io::TableArchiveWriter archive(MPI_COMM_WORLD, path, unsynced_table);
  archive.add("t.lat", two_numbers());
  for (std::string const name : {"t.lat", "checkpoint.txt", "", "/a", "a/", "a/../b", "a\nb"}) {
    check_error(ErrorKind::usage, {"member's name"}, [&] { archive.add_text(name, ""); });
  }
  archive.add_points("p.lati", {.dims = Coord<4>{1, 2, 3, 4}});
  on_root([&] { CHECK(!std::filesystem::exists(path)); });
  archive.close();
  check_error(ErrorKind::usage, {"closed"}, [&] { archive.close(); });
  CHECK((io::load_points(MPI_COMM_WORLD, scratch / "a/p.lati").dims == Coord<4>{1, 2, 3, 4}));
  std::string const sound = read_all(path);
  io::TableArchiveWriter(MPI_COMM_WORLD, path).add("dropped.lat", {});
  check_error(ErrorKind::usage, {"is an input"},
              [&] { io::save_table(MPI_COMM_WORLD, path, {}, {.source = scratch / "a/t.lat"}); });
  CHECK((read_all(path) == sound));
  CHECK(std::ranges::distance(std::filesystem::directory_iterator(scratch.path())) == 2);

  for (std::size_t size = 0; size < sound.size(); ++size) {
    CAPTURE(size);
    on_root([&] { write_all(path, sound.substr(0, size)); });
    CHECK(!io::verify_tables(MPI_COMM_WORLD, path).ok());
  }
  on_root([&] { write_all(path, sound.substr(0, sound.find("total_site"))); });
  CHECK((io::load_table(MPI_COMM_WORLD, scratch / "a/t.lat") == two_numbers()));
  CHECK(table_is_refused_as_damage(scratch / "a/p.lati"));
  on_root([&] { write_all(path, replaced(sound, "env lat-io-glimpse", "env lat-oi-glimpse")); });
  auto const survey = io::verify_tables(MPI_COMM_WORLD, path);
  CHECK((survey.entries.at(0).damaged && !survey.entries.at(1).damaged));
}

TEST_CASE("an archive's volumes are read, and are not left beside a new archive") {
  tools::Scratch const scratch;
  for (std::string const name : {"a", "b"}) {
    io::TableArchiveWriter archive(MPI_COMM_WORLD, scratch / (name + ".qar"), unsynced_table);
    archive.add(name + ".lat", name == "b" ? two_numbers() : io::Table());
    archive.close();
  }
  on_root([&] { std::filesystem::rename(scratch / "b.qar", scratch / "a.qar.v1"); });
  CHECK((io::load_table(MPI_COMM_WORLD, scratch / "a.qar", {.number = 1}) == two_numbers()));
  check_error(ErrorKind::usage, {"volumes"},
              [&] { io::TableArchiveWriter const archive(MPI_COMM_WORLD, scratch / "a.qar"); });
}

TEST_CASE("an archive that has lost a write cannot be closed") {
  tools::Scratch const scratch;
  int failures = 0;
  for (int call = 0; call < 60; ++call) {
    detail::error_of([&] {
      io::TableArchiveWriter archive(MPI_COMM_WORLD, scratch / "a.qar", unsynced_table,
                                     io::FaultyStorage<>::at_call(call, io::Fault::error));
      if (!detail::error_of([&] { archive.add("t.lat", {}); })) return;
      ++failures;
      check_error(ErrorKind::usage, {"earlier write"}, [&] { archive.close(); });
    });
  }
  CHECK(failures > 0);
}

TEST_CASE("values go between a field and a list of points, on any boxes") {
  using Value = Kokkos::complex<double>;
  Random random(5);
  Coord<4> const dims{4, 2, 3, 6};
  for (int round = 0; round < 6; ++round) {
    Lattice<4> const lattice(MPI_COMM_WORLD, dims, random_boxes<4>(random, dims, {}));
    Field<Value, 4> const field("field", lattice, 6);
    assign_labels(field);
    std::vector<Coord<4>> points(8 * round);
    for (Coord<4>& point : points) point = point_at(4 * random.between(0, 35), dims);
    io::Table table = io::values_at_points(Exec(), field, points, 2);
    std::vector<Value> expected;
    for (Coord<4> const& point : points) {
      for (int c = 0; c < 6; ++c) expected.emplace_back(label(point, c));
    }
    CHECK((table == io::Table::of({{"idx", 8 * round}, {"m", 2}, {"v", 3}}, expected)));

    for (int number = 0; Value & value : table.values<Value>()) value = Value(0, ++number);
    io::set_values_at_points(Exec(), field, points, table);
    CHECK(count_differences(field, [&](Coord<4> const& point, int c) {
            Value value = label(point, c);
            for (int row = 0; row < std::ssize(points); ++row) {
              if (points[row] == point) value = Value(0, 6 * row + c + 1);
            }
            return value;
          }) == 0);

    points.push_back({-1, -1, -1, 0});
    check_error(ErrorKind::usage, {}, [&] { io::values_at_points(Exec(), field, points); });
    check_error(ErrorKind::usage, {"rows of 6"},
                [&] { io::set_values_at_points(Exec(), field, points, table); });
    check_error(ErrorKind::usage, {"divide"},
                [&] { io::values_at_points(Exec(), field, points, 4); });
    if (world_size() == 1) continue;
    points.back() = {0, 0, 0, world_rank()};
    check_error(ErrorKind::usage, {"disagree"},
                [&] { io::values_at_points(Exec(), field, points); });
  }
}

TEST_SUITE_END();

}  // namespace latkit::test
