// Sets that Qlattice wrote, each with an expected.json.
#include <nlohmann/json.hpp>

#include "support/field_sets.hpp"

namespace latkit::test {
namespace {

Coord<4> four_of(nlohmann::json const& list) { return {list[0], list[1], list[2], list[3]}; }

Sample sample_of(nlohmann::json const& record) {
  Sample sample{record["name"], record["key"], record["bytes_per_site"]};
  sample.dims = four_of(record["lattice"]);
  if (record["sparse"]) {
    sample.one_in = record["selection"]["mod"];
    sample.selection_key = record["selection"]["selkey"];
    sample.site_limit = record["selection"]["limit"];
  }
  if (record["content"] != "bytes")
    sample.content = record["content"] == "f32" ? Content::f32 : Content::f64;
  return sample;
}

void check_reads(std::string const& path, nlohmann::json const& expected, Names const& names) {
  io::FieldReader reader(MPI_COMM_WORLD, path);
  CHECK(reader.list() == names);
  CHECK(reader.layout() == four_of(expected["layout"]));
  CHECK(reader.has_duplicates() == expected["has_duplicates"].get<bool>());
  for (auto const& entry : expected["should_read"].items()) {
    Sample const sample = sample_of(expected["records"][entry.value().get<int>()]);
    CHECK(reads_back(reader, entry.key(), sample));
    CHECK(reader.is_sparse(entry.key()) == (sample.one_in > 0));
  }
  for (std::string const name : expected["should_fail"]) {
    check_error(ErrorKind::corrupt, {path, name}, [&] { reader.read_bytes(name); });
  }
  for (std::int64_t number = 0; number < std::ssize(expected["records"]); ++number) {
    auto const& record = expected["records"][number];
    if (record["state"] == "good")
      CHECK(reads_back(reader, io::FieldNumber{number}, sample_of(record)));
  }
}

void check_changes(std::string const& path, FileTree const& files, nlohmann::json const& expected) {
  Coord<4> const layout = four_of(expected["layout"]);
  Names names = expected["names"];
  for (bool const all : {false, true}) {
    restore_files(path, files);
    CHECK(io::repair_fields(Exec(), MPI_COMM_WORLD, path, {.all = all}).kept == names);
    check_reads(path, expected, names);
    FileTree const after = files_below(path);
    CHECK(no_byte_is_lost(files, after));
    for (int file = 0; expected.contains("sizes_after_repair") && file < volume(layout); ++file) {
      CHECK(after.at(part_path("", layout, file).substr(1)).size() ==
            expected["sizes_after_repair"][file].get<std::size_t>());
    }
  }
  restore_files(path, files);
  io::FieldWriter writer(MPI_COMM_WORLD, path, {.append = true, .sync = false});
  CHECK(mentions(writer.notices(), "torn tail") == expected.contains("sizes_after_repair"));
  write_samples(writer, {{"new", 9, 4, 0, 0, layout}});
  writer.close();
  names.emplace_back("new");
  check_reads(path, expected, names);
  CHECK(no_byte_is_lost(files, files_below(path)));
}

}  // namespace

TEST_SUITE("fields-fixtures") {
  TEST_CASE("Qlattice's sets read, repair and append as expected, and are reproduced") {
    std::string const root = fixture_folder("fields");
    if (root.empty()) return;
    tools::Scratch const scratch;
    int cases = 0;
    for (DirectoryEntry const& entry : detail::erase_storage(io::PosixStorage())->list(root)) {
      if (entry.kind != PathKind::directory) continue;
      ++cases;
      INFO(entry.name);
      std::string const folder = root + "/" + entry.name;
      auto const expected = nlohmann::json::parse(read_all(folder + "/expected.json"));
      std::string const path = folder + "/" + expected["set"].get<std::string>();
      check_reads(path, expected, expected["names"]);
      CHECK(io::verify_fields(Exec(), MPI_COMM_WORLD, path).ok() ==
            (expected["should_fail"].empty() && !expected.contains("sizes_after_repair")));
      if (expected["packed"]) {
        restore_files(scratch / "packed", files_below(folder));
        std::string const copy = scratch / "packed/" + expected["set"].get<std::string>();
        check_error(ErrorKind::usage, {"packed"},
                    [&] { io::open_fields(MPI_COMM_WORLD, copy, "a"); });
        CHECK((files_below(scratch / "packed") == files_below(folder)));
        continue;
      }
      FileTree const files = files_below(path);
      check_changes(scratch / "copy", files, expected);
      if (!expected["edited"].is_null()) continue;
      Samples samples;
      for (auto const& record : expected["records"]) samples.push_back(sample_of(record));
      make_set(scratch / "ours", four_of(expected["layout"]), samples);
      FileTree ours = files_below(scratch / "ours");
      ours.erase("latkit.flushed");
      CHECK((ours == files));
    }
    CHECK(cases >= 24);
  }
}

}  // namespace latkit::test
