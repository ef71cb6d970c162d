#include <latkit/io/fields/detail/record.hpp>
#include <latkit/io/fields/repartition.hpp>
#include <latkit/io/storage/faulty.hpp>
#include <latkit/io/storage/memory.hpp>
#include <latkit/io/storage/mpi_io.hpp>
#include <latkit/lattice/fingerprint.hpp>

#include "support/events.hpp"
#include "support/field_sets.hpp"

namespace latkit::test {
namespace {

bool holds_sample(Field<Byte, 4> const& field, Sample const& sample) {
  return count_differences(field, [&](Coord<4> const& point, int b) {
           return sample.has(point) ? sample.byte(point, b) : Byte{0};
         }) == 0;
}

bool holds_sample(SelectedField<Byte, 4> const& field, Sample const& sample) {
  auto const rows = on_host(field.view());
  bool same = field.components() == sample.site_bytes;
  for (std::int64_t row = 0; row < field.selection().local_size(); ++row) {
    for (int b = 0; b < field.components(); ++b) {
      same &= rows(row, b) == sample.byte(field.selection().point(row), b);
    }
  }
  return same;
}

/// Reads the sample into every kind of target.
void check_all_reads(io::FieldReader<>& reader, Sample const& sample, Lattice<4> const& lattice) {
  Field<Byte, 4> const whole = Sample{"", 99, sample.site_bytes, 0, 0, sample.dims}.field(lattice);
  Report const report = reader.read(Exec(), sample.name, whole);
  CHECK(holds_sample(whole, sample));
  CHECK(report.verified == Verified::crc);
  CHECK(reader.is_sparse(sample.name) == (sample.one_in > 0));
  auto const selection = sample.selection(lattice);
  CHECK(reader.read_selection(sample.name, lattice) == selection);
  CHECK(reader.info(sample.name).sites == selection.global_size());
  auto const stored = reader.read_sparse<Byte>(Exec(), sample.name, lattice);
  CHECK(stored.selection() == selection);
  CHECK((selection.global_size() == 0 || holds_sample(stored, sample)));
  auto const subset = Selection<4>::where(lattice, [&](Coord<4> const& point) {
    return sample.has(point) && (point[0] + point[3]) % 3 != 0;
  });
  for (auto const& wanted : {selection, subset}) {
    SelectedField<Byte, 4> const part("part", wanted, sample.site_bytes);
    reader.read(sample.name, part);
    CHECK(holds_sample(part, sample));
  }
}

struct Triple {
  float values[3];
};

}  // namespace

TEST_SUITE("fields") {
  TEST_CASE("the formula's fields have Qlattice's CRCs, and the golden set is reproduced") {
    tools::Scratch const scratch;
    Samples const samples{{"alpha", 1, 8}, {"beta", 2, 12, 4}, {"gamma", 3, 6}};
    Coord<4> const layout{1, 1, 2, 2};
    make_set(scratch / "set", layout, samples);
    std::array<std::array<std::uint32_t, 4>, 3> const crcs{
        {{0x0414d455, 0x3e7e3293, 0x4f98549a, 0x01c4a81a},
         {0xc14f5d2c, 0xf6f38e1d, 0x0c1e53c7, 0x40f4099a},
         {0x6666495c, 0x02fcb3fb, 0xb50f067d, 0xc26c13ae}}};
    for (int file = 0; file < 4; ++file) {
      std::string const bytes = read_all(part_path(scratch / "set", layout, file));
      for (int k = 0; k < 3; ++k) {
        std::size_t const at = bytes.find(samples[k].name) + samples[k].name.size() + 1;
        CHECK(detail::fieldset::load_raw<std::uint32_t>(bytes, at) == crcs[k][file]);
      }
    }
    std::string const golden = LATKIT_GOLDEN "/fields-flushed-v1";
    CHECK((files_below(scratch / "set") == files_below(golden)));
    CHECK(io::read_field_set_info(MPI_COMM_WORLD, golden).flushed == 3);
    check_set(golden + "/geon-info.txt", samples);
  }

  TEST_CASE("any layout, boxes and buffers give the plain writer's bytes, and read back") {
    tools::Scratch const scratch;
    Random random(7);
    ReversedWorld const reversed;
    for (int trial = 0; trial < 16; ++trial) {
      INFO("trial " << trial);
      Coord<4> layout;
      Coord<4> dims;
      for (int axis = 0; axis < 4; ++axis) {
        layout[axis] = trial % 5 == 0 ? 1 : random.between(1, 3);
        dims[axis] = layout[axis] * random.between(1, 3);
      }
      int const site_bytes = random.between(1, 40);
      Samples const samples{{"dense", 1, site_bytes, 0, 0, dims},
                            {"sparse", 2, site_bytes, random.between(1, 5), trial, dims},
                            {"again", 3, 3, 0, 0, dims}};
      std::int64_t const buffer_bytes = trial % 2 == 0 ? random.between(1, 2000) : 1 << 20;
      std::string const path = scratch / std::to_string(trial) + "/set";
      for (Sample const& sample : samples) {
        io::FieldWriter writer(MPI_COMM_WORLD, path,
                               {.layout = layout,
                                .append = true,
                                .sync = false,
                                .asynchronous = trial % 3 == 0,
                                .staging_bytes = 4096,
                                .buffer_bytes = buffer_bytes});
        CHECK(writer.notices().empty());
        write_sample(writer, sample, {reversed.handle(), dims, random_boxes(random, dims, {})});
      }
      check_part_files(path, layout, samples);
      io::FieldReader reader(MPI_COMM_WORLD, path, {buffer_bytes});
      CHECK(reader.notices().empty());
      Lattice<4> const lattice(trial % 4 == 0 ? reversed.handle() : MPI_COMM_WORLD, dims,
                               random_boxes(random, dims, {}));
      check_all_reads(reader, samples[0], lattice);
      check_all_reads(reader, samples[1], lattice);

      Coord<4> const other{dims[0], 1, layout[2], dims[3] / layout[3]};
      io::repartition_fields(Exec(), MPI_COMM_WORLD, path, path, other,
                             {.overwrite = true, .sync = false, .buffer_bytes = buffer_bytes});
      make_set(scratch / "direct", other, samples);
      CHECK((files_below(path) == files_below(scratch / "direct")));
    }
  }

  TEST_CASE("large fields, more files than stay open, and each storage policy") {
    tools::Scratch const scratch;
    Coord<4> const dims{4, 2, 2, 12};
    Samples const large{{"dense", 1, 50001, 0, 0, dims}, {"sparse", 2, 110001, 2, 5, dims}};
    Lattice<4> const by_t(MPI_COMM_WORLD, dims, {.ranks = {1, 1, 1, world_size()}});
    // From the field itself, packed by its holder, and shuffled to the files' owners.
    for (int const way : {0, 1, 2}) {
      Coord<4> const layout = way == 0 ? by_t.rank_grid() : Coord<4>{2, 1, 1, 1};
      io::FieldWriter writer(MPI_COMM_WORLD, scratch / "large",
                             {.layout = layout,
                              .overwrite = true,
                              .sync = false,
                              .asynchronous = way == 2,
                              .staging_bytes = 1 << 20});
      for (Sample const& sample : large) write_sample(writer, sample, by_t);
      writer.close();
      check_part_files(scratch / "large", layout, large);
      if (way < 2) check_set(scratch / "large", large);
    }
    // Large enough to be stored around the cache.
    Field<Byte, 4> const huge("huge", by_t, world_size() * 90001);
    Kokkos::deep_copy(huge.view(), 1);
    Kokkos::deep_copy(Kokkos::subview(huge.view(), Kokkos::ALL, 77), 2);
    auto const expected = fingerprint(huge);
    for (int const x_files : {1, 2}) {
      io::FieldWriter(MPI_COMM_WORLD, scratch / "large",
                      {.layout = {{x_files, 1, 1, world_size()}}, .overwrite = true, .sync = false})
          .write("huge", huge);
      Kokkos::deep_copy(huge.view(), 0);
      io::FieldReader(MPI_COMM_WORLD, scratch / "large").read("huge", huge);
      CHECK(fingerprint(huge) == expected);
    }
    Samples const samples{{"a", 1, 5}, {"b", 2, 4, 3}};
    make_set(scratch / "many", {4, 4, 4, 4}, samples);
    check_part_files(scratch / "many", {4, 4, 4, 4}, samples);
    check_set(scratch / "many", samples);

    io::FieldWriter<io::MpiIoStorage, io::ZlibCrc32> writer(MPI_COMM_WORLD, scratch / "mpi",
                                                            {.layout = {{2, 1, 1, 1}}});
    write_samples(writer, samples);
    writer.close();
    check_part_files(scratch / "mpi", {2, 1, 1, 1}, samples);
    CHECK(io::verify_fields<io::MpiIoStorage>(Exec(), MPI_COMM_WORLD, scratch / "mpi").ok());

    io::MemoryStorage const memory;
    Lattice<4> const alone(MPI_COMM_SELF, samples[0].dims);
    io::FieldWriter(MPI_COMM_SELF, "set", {.layout = {{1, 2, 1, 1}}}, memory)
        .write("a", samples[0].field(alone));
    Field<Byte, 4> const back("back", alone, 5);
    io::FieldReader(MPI_COMM_SELF, "set", {}, memory).read("a", back);
    CHECK(holds_sample(back, samples[0]));
  }

  TEST_CASE("holders read long spans of any file themselves, and all learn of damage in one") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    int const ranks = world_size();
    // A rank holds two runs of each file, and each of its spans has 1 MiB.
    Lattice<4> const lattice(MPI_COMM_WORLD, {1, 1, 4, 2 * ranks}, {.ranks = {1, 1, 1, ranks}});
    Field<double, 4> const saved("saved", lattice, 1 << 15);
    Field<double, 4> const loaded("loaded", lattice, 1 << 15);
    assign_labels(saved);
    io::FieldWriter(MPI_COMM_WORLD, path, {.layout = {{1, 1, 2, 1}}, .sync = false})
        .write("a", saved);
    for (int const io_ranks : {0, 1}) {
      Kokkos::deep_copy(loaded.view(), 0);
      std::atomic<std::int64_t> bytes = 0;
      io::FaultyStorage<> const storage([&](io::StorageCall const& call) {
        if (call.operation == io::StorageOperation::read && call.bytes >= 256 << 10)
          bytes += call.bytes;
        return io::Fault::none;
      });
      io::FieldReader reader(MPI_COMM_WORLD, path, {.io_ranks = io_ranks}, storage);
      bytes = 0;
      reader.read("a", loaded);
      CHECK(has_labels(loaded));
      int const shares = io_ranks == 0 ? 1 : world_rank() == 0 ? ranks : 0;
      CHECK(bytes == shares * (2 << 20));
    }
    std::string const part = part_path(path, {1, 1, 2, 1}, 0);
    on_root([&] {
      std::string bytes = read_all(part);
      bytes.back() ^= 1;
      write_all(part, bytes);
    });
    check_error(ErrorKind::corrupt, {part, "CRC"},
                [&] { io::FieldReader(MPI_COMM_WORLD, path).read("a", loaded); });
  }

  TEST_CASE("doubles as floats, structs, ghosts and a solver's own order") {
    tools::Scratch const scratch;
    Coord<4> const layout{1, 2, 1, 1};
    Sample const wide{.name = "d64", .site_bytes = 48, .content = Content::f64};
    Sample const narrow{.name = "d32", .site_bytes = 24, .content = Content::f32};
    Sample const sparse{.name = "s32", .site_bytes = 24, .one_in = 3, .content = Content::f32};
    Lattice<4> const lattice(MPI_COMM_WORLD, wide.dims);
    auto const value = [&](Coord<4> const& point, int c) {
      return formula_double(1, linear_index(point, wide.dims), c);
    };
    Field<double, 4> const plain("plain", lattice, 6);
    Field<double, 4> const ghosted("ghosted", lattice, 6, Parity::all, {1, 0, 2, 1});
    auto const lanes = lane_field<double>(lattice, 6, Parity::all);
    assign(plain, value);
    assign(ghosted, value);
    assign(lanes, value);
    io::FieldWriter writer(MPI_COMM_WORLD, scratch / "set", {.layout = layout, .sync = false});
    CHECK(writer.write("d64", lanes).total.bytes == 512 * 48);
    CHECK(writer.write("d32", plain, {.as_float = true}).total.bytes == 512 * 24);
    writer.write_selected(Exec(), "s32", ghosted, sparse.selection(lattice), {.as_float = true});
    writer.close();
    check_part_files(scratch / "set", layout, {wide, narrow, sparse});

    io::FieldReader reader(MPI_COMM_WORLD, scratch / "set");
    assign_labels(ghosted);
    reader.read("d64", ghosted);
    CHECK(count_differences(ghosted, value) == 0);
    reader.read("s32", lanes, {.as_float = true});
    CHECK(count_differences(lanes, [&](Coord<4> const& point, int c) {
            return sparse.has(point) ? double{static_cast<float>(value(point, c))} : 0.0;
          }) == 0);
    reader.read("d32", plain, {.as_float = true});
    CHECK(count_differences(plain, [&](Coord<4> const& point, int c) {
            return double{static_cast<float>(value(point, c))};
          }) == 0);
    auto const triples = reader.read_sparse<Triple>(Exec(), "s32", lattice);
    auto const rows = on_host(triples.view());
    CHECK(triples.components() == 2);
    for (std::int64_t row = 0; row < triples.selection().local_size(); ++row) {
      CHECK(rows(row, 1).values[2] == static_cast<float>(value(triples.selection().point(row), 5)));
    }
    check_error(ErrorKind::usage, {"24 bytes a site", "as_float?"},
                [&] { reader.read("d32", plain); });
  }

  TEST_CASE("a repeated write or read builds no plan and allocates no View") {
    tools::Scratch const scratch;
    Sample const sample{"s", 1, 8, 3};
    Lattice<4> const lattice(MPI_COMM_WORLD, sample.dims);
    auto const field = sample.field(lattice);
    SelectedField<Byte, 4> const selected("selected", sample.selection(lattice), 8);
    io::FieldWriter writer(MPI_COMM_WORLD, scratch / "set",
                           {.layout = {{2, 1, 2, 1}}, .sync = false});
    auto const write = [&] {
      writer.write("dense", field);
      writer.write("sparse", selected);
    };
    CHECK(!observe(write).allocations.empty());
    CHECK(observe(write).allocations.empty());
    writer.close();
    io::FieldReader reader(MPI_COMM_WORLD, scratch / "set");
    auto const read = [&] {
      reader.read("dense", field);
      reader.read("sparse", selected);
      reader.read("sparse", field);
    };
    read();
    CHECK(observe(read).allocations.empty());
    CHECK(selected.selection().plan_cache().size() == 2);
  }

  TEST_CASE("names are any bytes, and the last of a name is read") {
    tools::Scratch const scratch;
    Samples samples;
    for (std::string const& name :
         Names{"", "a b", "../up/f.field", "\"q\" 'q'\n%s", "π⁰ → γγ", std::string("nul\0in", 6),
               std::string(1 << 20, 'n'), "a b"}) {
      samples.push_back({name, static_cast<int>(samples.size()), 2, 0, 0, {2, 2, 2, 2}});
    }
    make_set(scratch / "set", {2, 1, 1, 1}, samples);
    check_set(scratch / "set", samples);
    auto opened = io::open_fields(MPI_COMM_WORLD, scratch / "set", "r");
    auto& reader = std::get<io::FieldReader<>>(opened);
    CHECK(reader.notices().empty());
    CHECK(reader.has_duplicates());
    CHECK(!reader.contains("nul"));
    CHECK(!reader.is_sparse("nul"));
    CHECK(reads_back(reader, "a b", samples.back()));
    CHECK(io::find_duplicate_fields(MPI_COMM_WORLD, scratch / "set") == Names{"a b"});
  }

  TEST_CASE("a name is shown without its control characters") {
    CHECK(io::printable_name("a b\n\x1b[K\x7f\xc3\xa9") == "a b\\x0a\\x1b[K\\x7f\xc3\xa9");
  }

  TEST_CASE("wrong calls give one clear error, and change nothing") {
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    Samples samples{{"dense", 1, 8}, {"sparse", 2, 8, 4}};
    make_set(path, {1, 1, 1, 4}, samples);
    FileTree const before = files_below(path);
    Lattice<4> const lattice(MPI_COMM_WORLD, {4, 4, 4, 8}, {.checkerboard = {1, 1, 1, 1}});
    Field<Byte, 4> const field("field", lattice, 8);
    Field<Byte, 4> const elsewhere("elsewhere", {MPI_COMM_WORLD, {4, 4, 8, 6}}, 8);
    auto const refused = [&](Names parts, std::function<void()> const& call) {
      parts.push_back(path);
      check_error(ErrorKind::usage, parts, call);
    };
    io::FieldReader reader(MPI_COMM_WORLD, path);
    refused({"no field \"nope\""}, [&] { reader.read("nope", field); });
    refused({"no number 2"}, [&] { reader.read(io::FieldNumber{2}, field); });
    refused({"4.4.4.8, not 4.4.8.6"}, [&] { reader.read("dense", elsewhere); });
    refused({"8 bytes a site", "takes 7"},
            [&] { reader.read("sparse", Field<Byte, 4>("f", lattice, 7)); });
    refused({"multiple of 12"}, [&] { reader.read_sparse<Triple>(Exec(), "sparse", lattice); });
    refused({"as_float"}, [&] { reader.read("dense", field, {.as_float = true}); });
    std::vector<Coord<4>> absent{{0, 3, 3, 7}};
    while (samples[1].has(absent[0])) ++absent[0][0];
    refused({"\"sparse\" does not store the site " + to_string(absent[0])}, [&] {
      reader.read("sparse",
                  SelectedField<Byte, 4>("f", Selection<4>::from_points(lattice, absent), 8));
    });
    refused({"exists"},
            [&] { io::open_fields(MPI_COMM_WORLD, path, "w", {.layout = {{1, 1, 1, 1}}}); });
    refused({"not r, w or a"}, [&] { io::open_fields(MPI_COMM_WORLD, path, "rw"); });
    refused({"needs a layout"}, [&] { io::open_fields(MPI_COMM_WORLD, path + "2", "a"); });
    refused({"1048576 files"},
            [&] { io::FieldWriter(MPI_COMM_WORLD, path + "2", {.layout = {{64, 64, 64, 64}}}); });
    refused({"does not exist"}, [&] { io::list_fields(MPI_COMM_WORLD, path + "2"); });
    refused({"holds no field set"}, [&] { io::list_fields(MPI_COMM_WORLD, path + "/00"); });
    refused({"not \"sparse\""}, [&] { io::truncate_fields(MPI_COMM_WORLD, path, {"sparse"}); });
    refused({"has 2 fields"},
            [&] { io::truncate_fields(MPI_COMM_WORLD, path, {"dense", "sparse", "x"}); });
    refused({"does not divide"}, [&] {
      io::repartition_fields(Exec(), MPI_COMM_WORLD, path, path, {3, 1, 1, 1}, {.overwrite = true});
    });
    refused({"exists"},
            [&] { io::repartition_fields(Exec(), MPI_COMM_WORLD, path, path, {2, 1, 1, 1}); });

    io::FieldWriter writer(MPI_COMM_WORLD, path, {.append = true, .sync = false});
    refused({"1048577 bytes"}, [&] { writer.write(std::string((1 << 20) + 1, 'n'), field); });
    refused({"does not divide"}, [&] { writer.write("x", elsewhere); });
    refused({"parity"}, [&] { writer.write("x", Field<Byte, 4>("f", lattice, 8, Parity::odd)); });
    refused({"selection"},
            [&] { writer.write_selected(Exec(), "x", elsewhere, samples[1].selection(lattice)); });
    if (world_size() > 1) {
      check_error(ErrorKind::usage, {"disagree"},
                  [&] { writer.write(std::to_string(world_rank()), field); });
    }
    writer.close();
    refused({"closed"}, [&] { writer.write("x", field); });
    CHECK((files_below(path) == before));
    CHECK(reads_back(reader, "sparse", samples[1]));
  }

  TEST_CASE("one writer at a time, and all of them can be described") {
    tools::Scratch const scratch;
    std::string const path = scratch / "deep/set";
    Samples const samples{{"a", 1, 8}, {"b", 2, 8}};
    io::FieldWriter writer(MPI_COMM_WORLD, path, {.layout = {{1, 1, 2, 1}}, .sync = false});
    write_samples(writer, samples);
    writer.flush();
    CHECK(writer.list() == names_of(samples));
    CHECK((writer.contains("b") && !writer.contains("c") && writer.path() == path));
    check_set(path, samples);
    for (std::function<void()> const& call : std::vector<std::function<void()>>{
             [&] { io::open_fields(MPI_COMM_WORLD, path + "/", "a"); },
             [&] { make_set(path, {1, 1, 1, 1}, {}); },
             [&] { io::index_fields(MPI_COMM_WORLD, path); },
             [&] { io::truncate_fields(MPI_COMM_WORLD, path, {}); },
             [&] { io::repair_fields(Exec(), MPI_COMM_WORLD, path); }}) {
      check_error(ErrorKind::io, {path, "another writer"}, call);
    }
    for (auto const& found : {io::open_field_writers(), io::find_field_writers(scratch.path())}) {
      CHECK(found.size() == 1);
      CHECK(to_string(found.at(0))
                .starts_with(
                    detail::concat(path, ": layout 1.1.2.1, ", world_size(), " ranks, process ")));
      CHECK(found.at(0).state == io::WriterState::running);
    }
    writer.close();
    CHECK(io::open_field_writers().empty());
    CHECK(io::find_field_writers(scratch.path()).empty());
    on_root([&] { write_all(path + "/notes.txt", "mine"); });
    make_set(path, {2, 1, 1, 1}, {samples[1]});
    check_set(path, {samples[1]});
    CHECK(read_all(path + "/notes.txt") == "mine");
  }

  TEST_CASE("an asynchronous write returns before the storage does, and reports late") {
    tools::Scratch const scratch;
    Sample const sample{"a", 1, 100};
    Lattice<4> const lattice(MPI_COMM_WORLD, sample.dims);
    std::atomic<bool> held = false;
    std::atomic<bool> failing = false;
    io::FaultyStorage<> const storage([&](io::StorageCall const& call) {
      held.wait(true);
      return failing && call.operation == io::StorageOperation::write ? io::Fault::disk_full
                                                                      : io::Fault::none;
    });
    io::FieldWriter writer(MPI_COMM_WORLD, scratch / "set",
                           {.layout = {{2, 1, 1, 1}}, .sync = false, .asynchronous = true},
                           storage);
    auto const write_while_held = [&] {
      held = true;
      auto const field = sample.field(lattice);
      writer.write("a", field);
      Kokkos::deep_copy(field.view(), 0);
      held = false;
      held.notify_all();
    };
    write_while_held();
    writer.flush();
    failing = world_rank() == 0;
    write_while_held();
    check_error(ErrorKind::io, {"0000000000", "No space"}, [&] { writer.flush(); });
    check_error(ErrorKind::io, {"No space"}, [&] { writer.write("b", sample.field(lattice)); });
    check_error(ErrorKind::io, {"No space"}, [&] { writer.close(); });
    check_set(scratch / "set", {sample});
  }

  TEST_CASE("geon-info.txt as people save it, and file names at production sizes") {
    using detail::fieldset::parse_geon;
    std::string const clean = detail::fieldset::format_geon({2, 3, 1, 12});
    for (std::string const& text :
         {"\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n\r\n"), replaced(clean, " = ", "\t=+"),
          detail::ascii_upper(clean) + "# comment\nother = 3\n" + clean}) {
      CHECK(parse_geon("g", text) == Coord<4>{2, 3, 1, 12});
    }
    for (auto const& [text, cause] :
         std::map<std::string, std::string>{{"", "no line"},
                                            {replaced(clean, "72", "71"), "contradicts"},
                                            {replaced(clean, "12", "1.2e1"), "whole number"},
                                            {replaced(clean, "12", "2000000000"), "more than"},
                                            {clean + "geon.size_node[0] = 4", "both"}}) {
      check_local_error(ErrorKind::format, {cause},
                        [&contents = text] { parse_geon("g", contents); });
    }
    CHECK(part_path("s", {5, 7, 1, 1}, 34) == "s/17/0000000034");
    CHECK(part_path("s", {8, 8, 8, 16}, 8191) == "s/31/0000008191");
    detail::fieldset::PartGrid const grid{"s", {8, 8, 8, 16}};
    CHECK(grid.file_at({192, 192, 192, 768}, {191, 191, 191, 767}) == 8191);
  }
}

}  // namespace latkit::test
