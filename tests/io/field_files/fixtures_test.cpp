// Field files that Qlattice, GPT, QIO, MILC, Grid, Hadrons and openQCD wrote.
#include <nlohmann/json.hpp>

#include "support/field_files.hpp"
#include "support/sha256.hpp"

namespace latkit::test {

namespace {

nlohmann::json stated_in(std::string const& folder) {
  return nlohmann::json::parse(read_all(folder + "/expected.json"));
}

/// Of a record's dump, without the header.
std::string dumped_hash(io::FieldFileReader<> const& reader, int record) {
  tools::Scratch const scratch;
  reader.dump(Exec(), record, scratch / "out");
  std::string hash;
  on_root([&] {
    std::string const file = read_all(scratch / "out.npy");
    hash = sha256(std::as_bytes(std::span(file).subspan(file.find('\n', 10) + 1)));
  });
  Communicator(MPI_COMM_WORLD).broadcast(hash);
  return hash;
}

io::NumberType type_named(std::string const& name) {
  return static_cast<io::NumberType>(std::ranges::find(io::number_type_names, name) -
                                     io::number_type_names.begin());
}

/// The checksums in a LIME file's text.
std::vector<std::uint32_t> stated_sums(std::string const& path) {
  std::string const file = read_all(path);
  std::vector<std::uint32_t> sums;
  for (auto at = file.find("<sum"); at != std::string::npos; at = file.find("<sum", at + 1)) {
    sums.push_back(static_cast<std::uint32_t>(std::stoul(file.substr(at + 6, 8), nullptr, 16)));
  }
  return sums;
}

}  // namespace

TEST_SUITE_BEGIN("field-files-fixtures");

TEST_CASE("every record of the SciDAC files verifies, and dumps to its stated hash") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  nlohmann::json stated = stated_in(folder);
  for (char const* const name : {"qio-parts", "qio-multi.vol0002", "qio-partdir/field"}) {
    stated[name] = stated["qio-single.scidac"];
  }
  for (char const* const name : {"hadrons-multi.1000/v0.bin", "hadrons-multi.1000/v1.bin"}) {
    stated["hadrons-multi.1000"].push_back(stated[name][0]);
  }
  for (auto const& file : stated.items()) {
    INFO(file.key());
    nlohmann::json const& records = file.value();
    io::FieldFileReader const reader(MPI_COMM_WORLD, detail::join_path(folder, file.key()),
                                     {.buffer_bytes = 30000});
    CHECK(reader.info().records.size() == records.size());
    CHECK(reader.verify(Exec()).verified == Verified::crc);
    // The first ones, and then every third: each hash takes a process.
    for (int k = 0; k < std::ssize(records); k += k < 2 ? 1 : 3) {
      io::FieldRecord const& record = reader.info().records[k];
      CHECK(record.datatype == records[k]["datatype"].get<std::string>());
      CHECK(dumped_hash(reader, k) == records[k]["sha256"].get<std::string>());
    }
  }
}

TEST_CASE("the coded SciDAC fields land on their sites, on any boxes") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  Random random(1);
  for (char const* const name :
       {"qio-single.scidac", "qio-parts", "qio-multi", "qio-partdir/field", "qio-5d.scidac",
        "usqcd-dirac-prop.scidac", "like-milc-packed.scidac", "grid-three-fields.scidac",
        "hadrons-pack.1000.bin", "hadrons-multi.1000", "hadrons-staggered.1000.bin"}) {
    io::FieldFileReader const reader(MPI_COMM_WORLD, detail::join_path(folder, name));
    for (int k = 0; k < std::min<int>(3, static_cast<int>(reader.info().records.size())); ++k) {
      INFO(std::string(name) << " " << k);
      io::FieldRecord const& record = reader.info().records[k];
      if (record.kind == io::RecordKind::array) {
        std::array<double, 6> values{};
        std::ranges::copy(reader.read_array(k), std::as_writable_bytes(std::span(values)).begin());
        CHECK(values == std::array<double, 6>{1, 1000, 1, 1001, 1, 1002});
        continue;
      }
      Lattice<5> const lattice = file_lattice(random, record.extents);
      Box<5> box{{}, lattice.extents()};
      std::ranges::copy(record.box_origin, box.origin.values);
      std::ranges::copy(record.box_extents, box.extents.values);
      auto const stored = lattice.global_sites(record.parity);
      for (Parity const parity :
           {Parity::all, record.parity == Parity::all ? Parity::even : record.parity}) {
        if (parity != Parity::all && !lattice.is_checkerboarded()) continue;
        FileField const field("field", lattice, record.components(), parity);
        assign(field, coded_values(lattice.extents(), 9));
        CHECK(reader.read(Exec(), k, field).verified == Verified::crc);
        CHECK(count_differences(field, [&](Coord<5> const& point, int c) {
                bool const is_stored = box.contains(point) && stored.selects(point);
                return is_stored ? coded_values(lattice.extents(), k)(point, c) : Complex();
              }) == 0);
      }
    }
  }
}

TEST_CASE("eigenvalues, QUDA's interleaved vectors and the sources of solutions are found") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  auto const info = [&](char const* name) {
    return io::FieldFileReader(MPI_COMM_WORLD, detail::join_path(folder, name)).info();
  };
  CHECK(info("hadrons-pack.1000.bin").eigenvalues == std::vector{1.0 / 3000, 2.0 / 3000});
  CHECK(info("hadrons-pack.1000.bin").vectors.each.extents == std::vector{6, 4, 4, 8, 2});
  CHECK(info("milc-eigenvectors-12.scidac").eigenvalues.at(11) ==
        doctest::Approx(1.688185196844386).epsilon(1e-15));
  CHECK(info("usqcd-dirac-prop.scidac").records[6].spin == 1);
  CHECK(info("usqcd-dirac-prop.scidac").records[6].colour == 2);

  Random random(2);
  io::FieldFileReader const quda(MPI_COMM_WORLD, folder + "/like-quda-odd.scidac", {.ls = 2});
  CHECK(quda.info().vectors.count == 2);
  Lattice<5> const lattice = file_lattice(random, quda.info().vectors.each.extents, false);
  std::vector<FileField> const vectors{{"second", lattice, 12, Parity::odd}};
  quda.read_vectors(Exec(), 1, vectors);
  CHECK(count_differences(vectors[0], [&](Coord<5> point, int c) {
          int const item = 2 + std::exchange(point[4], 0);
          return coded_values(lattice.extents(), 0)(point, 12 * item + c);
        }) == 0);
}

TEST_CASE("SciDAC files written anew have the checksums that QIO and Grid computed") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  tools::Scratch const scratch;
  for (char const* const name :
       {"qio-5d.scidac", "usqcd-dirac-prop.scidac", "usqcd-ks-prop.scidac",
        "like-milc-packed.scidac", "like-quda-odd.scidac", "grid-three-fields.scidac",
        "hadrons-pack.1000.bin", "hadrons-lc_coarse.1000.bin", "hadrons-staggered.1000.bin"}) {
    INFO(std::string(name));
    std::string const path = detail::join_path(folder, name);
    io::FieldFileInfo const original = io::FieldFileReader(MPI_COMM_WORLD, path).info();
    convert_to(original.format, path, scratch / "copy");
    CHECK(stated_sums(scratch / "copy") == stated_sums(path));
    io::FieldFileInfo const copy = io::FieldFileReader(MPI_COMM_WORLD, scratch / "copy").info();
    CHECK(copy.format == original.format);
    CHECK(copy.eigenvalues == original.eigenvalues);
    CHECK(copy.records.back().datatype == original.records.back().datatype);
  }
  // The second of QIO's volumes holds no text.
  convert_to(FileFormat::scidac, folder + "/qio-single.scidac", scratch / "parts", {}, {1, 1, 1, 2},
             {.record = 0});
  std::string const volume = read_all(scratch / "parts.vol0001");
  CHECK(volume == read_all(folder + "/qio-parts.vol0002").substr(0, volume.size()));
}

TEST_CASE("Qlattice's fields dump to their hashes, and are written again byte for byte") {
  std::string const folder = fixture_folder("qlattice-files");
  if (folder.empty()) return;
  tools::Scratch const scratch;
  nlohmann::json const stated = stated_in(folder);
  for (auto const& file : stated.items()) {
    std::string const& name = file.key();
    if (!name.ends_with("field")) continue;
    INFO(name);
    io::FieldFileOptions const reading{.type = type_named(file.value()["dtype"]),
                                       .little_endian = name == "complex-native.field"};
    io::FieldFileReader const reader(MPI_COMM_WORLD, detail::join_path(folder, name), reading);
    CHECK(reader.verify(Exec()).verified == Verified::crc);
    CHECK(dumped_hash(reader, 0) == file.value()["sha256"].get<std::string>());
    if (name.ends_with(".sfield") || reading.little_endian) continue;
    convert_to(FileFormat::qlat_field, detail::join_path(folder, name), scratch / name, reading,
               file.value().value("layout", std::vector<int>()));
    CHECK((contents_of(scratch / name) == contents_of(detail::join_path(folder, name))));
  }
  // Qlattice itself made this one from the other, for GPT.
  convert_to(FileFormat::gpt, folder + "/prop-f32.field", scratch / "gpt",
             {.type = io::NumberType::complex64});
  CHECK(dumped_hash({MPI_COMM_WORLD, scratch / "gpt"}, 0) ==
        stated["prop-gpt-order-f32.field"]["sha256"].get<std::string>());
  convert_to(FileFormat::qlat_field, scratch / "gpt", scratch / "back", {}, {}, {.bits = 32});
  CHECK(read_all(scratch / "back") == read_all(folder + "/prop-f32.field"));
}

TEST_CASE("Qlattice's selections keep their ranks, and its selected fields their sites") {
  std::string const folder = fixture_folder("qlattice-files");
  if (folder.empty()) return;
  tools::Scratch const scratch;
  Random random(3);
  for (std::string const kind : {"", "-empty"}) {
    Coord<4> const extents{4, 2, 3, 6};
    Lattice<4> const lattice(MPI_COMM_WORLD, extents, random_boxes(random, extents, {}));
    io::RankedSelection const ranked =
        io::load_selection(detail::concat(folder, "/fsel", kind, ".field"), lattice);
    CHECK(ranked.selection.global_size() == (kind.empty() ? 23 : 0));
    io::save_selection(scratch / "selection", ranked);
    CHECK(read_all(scratch / "selection") ==
          read_all(detail::concat(folder, "/fsel", kind, ".field")));

    std::string const path =
        folder + (kind.empty() ? "/weight-f64.sfield" : "/weight-empty.sfield");
    SelectedField<double, 4> const weights("weights", ranked.selection, 1);
    CHECK(io::load_field(Exec(), path, weights).verified == Verified::crc);
    auto const values = on_host(weights.view());
    for (std::int64_t row = 0; row < ranked.selection.local_size(); ++row) {
      auto const site = static_cast<double>(linear_index(ranked.selection.point(row), extents));
      CHECK(values(row, 0) == (1000 * site + 4) / 7);
    }
    io::save_field(Exec(), scratch / "weights", weights, {.format = FileFormat::qlat_sfield});
    CHECK(read_all(scratch / "weights") == read_all(path));
    if (kind.empty()) continue;
    check_error(ErrorKind::usage, {"has 23 sites, but the selection has 0"},
                [&] { io::load_field(Exec(), folder + "/weight-f64.sfield", weights); });
  }
}

TEST_CASE("an .sfield is made from a whole field, and through one, as Qlattice made it") {
  std::string const folder = fixture_folder("qlattice-files");
  if (folder.empty()) return;
  tools::Scratch const scratch;
  io::FieldConversionOptions options{.selection = folder + "/fsel.field"};
  convert_to(FileFormat::qlat_sfield, folder + "/weight-f64.field", scratch / "picked",
             {.type = io::NumberType::float64}, {}, options);
  CHECK(read_all(scratch / "picked") == read_all(folder + "/weight-f64.sfield"));
  std::string const propagator = folder + "/prop-f32.sfield";
  convert_to(FileFormat::gpt, propagator, scratch / "whole", {.type = io::NumberType::complex64},
             {}, options);
  options.bits = 32;
  convert_to(FileFormat::qlat_sfield, scratch / "whole", scratch / "back", {}, {}, options);
  CHECK(read_all(scratch / "back") == read_all(propagator));
  check_error(ErrorKind::usage, {"give its selection"},
              [&] { convert_to(FileFormat::gpt, propagator, scratch / "whole"); });
}

TEST_CASE("GPT's containers, plain and deflated, dump to their hashes") {
  std::string const folder = fixture_folder("gpt-files");
  if (folder.empty()) return;
  nlohmann::json const stated = stated_in(folder);
  for (auto const& set : stated.items()) {
    INFO(set.key());
    io::FieldFileReader const reader(MPI_COMM_WORLD, detail::join_path(folder, set.key()));
    CHECK(reader.verify(Exec()).verified == Verified::crc);
    auto const& records = reader.info().records;
    CHECK(records.back().name == "/header/all_positions");
    CHECK(records.back().extents == std::vector{64, 4});
    for (int const k :
         {0, 4, static_cast<int>(records.size()) - 2, static_cast<int>(records.size()) - 1}) {
      CHECK(dumped_hash(reader, k) ==
            set.value()["entries"][records[k].name]["sha256"].get<std::string>());
    }
  }
}

TEST_CASE("openQCD's spinors dump to their hashes") {
  std::string const folder = fixture_folder("milc-openqcd");
  if (folder.empty()) return;
  for (std::string const name : {"openqcd-4x4x4x4-hop.sfld", "openqcd-4x4x4x4-source.sfld"}) {
    io::FieldFileReader const reader(MPI_COMM_WORLD, detail::join_path(folder, name));
    CHECK(dumped_hash(reader, 0) == stated_in(folder)[name]["sha256"].get<std::string>());
    // Through a field, which takes another route.
    tools::Scratch const scratch;
    convert_to(FileFormat::scidac, detail::join_path(folder, name), scratch / "copy");
    CHECK(dumped_hash({MPI_COMM_WORLD, scratch / "copy"}, 0) ==
          stated_in(folder)[name]["sha256"].get<std::string>());
  }
}

TEST_SUITE_END();

}  // namespace latkit::test
