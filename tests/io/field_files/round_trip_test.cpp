// Writing field files and reading them on other boxes; what is refused; and damage.
#include <latkit/io/detail/scidac_sum.hpp>

#include "support/field_files.hpp"

namespace latkit::test {

namespace {

struct FileForm {
  FileFormat format;
  int axes;
  Parity parity;
  int components = 12;
  std::vector<int> layout = {};
  bool file_per_vector = false;

  int count() const { return format == FileFormat::qlat_field ? 1 : 3; }

  io::FieldFileWriterOptions options() const {
    io::FieldFileWriterOptions result{
        .format = format, .layout = layout, .file_per_vector = file_per_vector, .sync = false};
    if (format == FileFormat::gpt || format == FileFormat::hadrons ||
        format == FileFormat::milc_vectors) {
      result.eigenvalues = {0.001, 1.0 / 3, 0.1 + 0.2};
    }
    return result;
  }

  void write(std::string const& path, Lattice<5> const& lattice, int bits = 0,
             std::int64_t buffer_bytes = 1 << 20) const {
    io::FieldFileWriterOptions chosen = options();
    chosen.buffer_bytes = buffer_bytes;
    io::FieldFileWriter writer(MPI_COMM_WORLD, path, chosen);
    writer.write_vectors(Exec(), coded_vectors(lattice, count(), components, parity),
                         {.bits = bits, .axes = axes});
    writer.commit();
  }
};

std::vector<FileForm> file_forms() {
  using enum io::FieldFileFormat;
  return {{qlat_field, 4, Parity::all, 5},
          {qlat_field, 4, Parity::all, 1, {3, 1, 2, 2}},
          {gpt, 5, Parity::odd, 12, {1, 1, 1, 2}},
          {gpt, 5, Parity::even, 3, {2, 2, 2, 1, 3}},
          {gpt, 5, Parity::all, 7},
          {gpt, 4, Parity::even, 3},
          {gpt_lime, 5, Parity::odd},
          {gpt_lime, 4, Parity::all, 9},
          {scidac, 5, Parity::all, 144},
          {scidac, 4, Parity::all, 3, {2, 1, 1, 2}},
          {milc_vectors, 4, Parity::even, 3},
          {milc_vectors, 4, Parity::all, 3},
          {quda_vectors, 5, Parity::odd},
          {quda_vectors, 4, Parity::even, 3, {1, 2, 1, 1}},
          {grid, 5, Parity::all, 2},
          {hadrons, 5, Parity::odd},
          {hadrons, 4, Parity::even, 3, {}, true}};
}

std::vector<int> extents_for(FileForm const& form) { return {6, 2, 2, 4, form.axes == 5 ? 3 : 1}; }

void flip_byte_at(std::string const& path, std::int64_t offset) {
  on_root([&] {
    std::string bytes = read_all(path);
    bytes[offset] ^= 1;
    write_all(path, bytes);
  });
}

}  // namespace

TEST_SUITE_BEGIN("field-files");

TEST_CASE("SciDAC's sums, folded in any pieces, are those of the plain loop") {
  Random random(1);
  for (int const site_bytes : {1, 24, 96, 1024, 1025}) {
    std::vector<std::byte> bytes(std::size_t{100} * site_bytes);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.bits());
    detail::ScidacSum sum(io::Crc32::update, site_bytes);
    detail::ScidacChecksum plain{};
    for (std::int64_t site = 0, count = 0; site < 100; site += count) {
      count = random.between(1, static_cast<int>(100 - site));
      std::int64_t const first = random.bits();
      sum.add(std::span(bytes).subspan(site * site_bytes, count * site_bytes), first);
      for (std::int64_t i = 0; i < count; ++i) {
        std::uint32_t const crc =
            io::ZlibCrc32::update(0, std::span(bytes).subspan((site + i) * site_bytes, site_bytes));
        plain[0] ^= std::rotl(crc, static_cast<int>((first + i) % 29));
        plain[1] ^= std::rotl(crc, static_cast<int>((first + i) % 31));
      }
    }
    CHECK(sum.result() == plain);
  }
}

TEST_CASE("each format gives back its vectors, and its bytes depend on no boxes or buffers") {
  Random random(2);
  for (FileForm const& form : file_forms()) {
    INFO(to_string(form.format) << " " << form.axes << " " << to_string(form.parity));
    tools::Scratch const first;
    tools::Scratch const second;
    auto const lattice = [&] {
      return file_lattice(random, extents_for(form), form.format != FileFormat::quda_vectors);
    };
    int const bits = random.between(0, 1) * 64;
    form.write(first / "f", lattice(), bits);
    form.write(second / "f", lattice(), bits, 5000);
    CHECK((contents_of(first.path()) == contents_of(second.path())));

    io::FieldFileOptions reading{.ls = extents_for(form)[4],
                                 .buffer_bytes = random.between(1, 20000)};
    if (form.format == FileFormat::qlat_field && bits == 64)
      reading.type = io::NumberType::complex128;
    io::FieldFileReader const reader(MPI_COMM_WORLD, first / "f", reading);
    CHECK(reader.info().format == form.format);
    CHECK(reader.info().vectors.count == form.count());
    CHECK(reader.info().vectors.each.parity == form.parity);
    CHECK(reader.info().eigenvalues == form.options().eigenvalues.value_or(std::vector<double>()));
    CHECK(reader.verify(Exec()).ok());
    Lattice<5> const other = lattice();
    int const skipped = form.count() / 2;
    std::vector<FileField> vectors;
    for (int k = skipped; k < form.count(); ++k)
      vectors.emplace_back("read", other, form.components, form.parity);
    CHECK(reader.read_vectors(Exec(), skipped, vectors).verified == Verified::crc);
    for (int k = skipped; k < form.count(); ++k) {
      CHECK(count_differences(vectors[k - skipped], coded_values(other.extents(), k)) == 0);
    }
  }
}

TEST_CASE("GPT's container has the index, the files and the order of its description") {
  tools::Scratch const scratch;
  Random random(3);
  Lattice<5> const lattice = file_lattice(random, {4, 4, 4, 8, 3});
  io::FieldFileWriter writer(
      MPI_COMM_WORLD, scratch / "set",
      {.format = FileFormat::gpt, .eigenvalues = {{0.001, 1.0 / 3}}, .layout = {1, 1, 1, 2}});
  writer.write_vectors(Exec(), coded_vectors(lattice, 2, 12, Parity::odd));
  writer.commit();
  std::string const line =
      "lattice [3,4,4,4,8];single;redblack [1,1,1,1,2] ot_vector_spin_color(4,3);odd ";
  CHECK(read_all(scratch / "set/index") ==
        "(\n[\n" + line + "0 0\n" + line +
            "36929 36929\n]\n[\nfloat 0.001\nfloat 0.3333333333333333\n]\n)\n");
  // The second site of the second box has s = 1, and x = 1 to be odd.
  std::array<float, 2> value{};
  std::memcpy(value.data(), &read_all(scratch / "set/01/0000000001.field").at(36929 + 65 + 96), 8);
  CHECK(value == std::array<float, 2>{1 + 1 + 64 * 4 + 512, 1000});
}

TEST_CASE("names in GPT's container make a tree, and stay text") {
  tools::Scratch const scratch;
  Random random(4);
  // The fifth axis counts for the parity here.
  Lattice<5> const lattice = file_lattice(random, {2, 2, 2, 2, 2}, true, {1, 1, 1, 1, 1});
  FileField const field = coded_vectors(lattice, 1, 1, Parity::odd)[0];
  std::vector<std::string> const names{
      "/basis/0", "/a \\ \n\"\xC3\xA9\xE2\x82\xAC\xF0\x9F\x99\x82/x", "/basis/1"};
  io::FieldFileWriter writer(MPI_COMM_WORLD, scratch / "set",
                             {.format = FileFormat::gpt, .eigenvalues = {{2.5}}});
  for (std::string const& name : names) writer.write(Exec(), field, {.name = name});
  for (char const* const name : {"/basis", "/basis/0", "/basis/0/1", "basis", "/}", "/\xFF"}) {
    check_error(ErrorKind::usage, {scratch / "set"},
                [&] { writer.write(Exec(), field, {.name = name}); });
  }
  writer.commit();
  CHECK(read_all(scratch / "set/index").find("\na \\\\ \\n\"\\xe9\\u20ac\\U0001f642\n{\nx\n") !=
        std::string::npos);
  io::FieldFileReader const reader(MPI_COMM_WORLD, scratch / "set");
  CHECK(reader.info().records.at(2).name == names[1]);
  CHECK(reader.info().vectors.count == 2);
  CHECK(reader.info().eigenvalues == std::vector{2.5});
  assign(field, coded_values(lattice.extents(), 9));
  reader.read(Exec(), 2, field);
  CHECK(count_differences(field, coded_values(lattice.extents(), 0)) == 0);
}

TEST_CASE("a flipped bit or a missing end is damage, and names its file") {
  Random random(5);
  for (FileForm const& form : file_forms()) {
    INFO(to_string(form.format) << " " << form.layout.size());
    tools::Scratch const scratch;
    form.write(scratch / "f", file_lattice(random, extents_for(form), false));
    io::FieldFileOptions const reading{.ls = extents_for(form)[4]};
    io::FieldFileReader const reader(MPI_COMM_WORLD, scratch / "f", reading);
    auto const& catalog = reader.opened().catalog;
    int const record = static_cast<int>(catalog.stored.size()) - 1;
    auto const& part = catalog.stored[record].parts.back();
    std::string const path = catalog.files[part.file];
    std::int64_t const offset =
        part.offset + part.sites * catalog.info.records[record].site_bytes - 1;
    flip_byte_at(path, offset);
    io::FieldFileVerdict const verdict = reader.verify(Exec());
    CHECK(verdict.damaged == std::vector{record});
    CHECK(verdict.damage.at(0).path().starts_with(scratch / "f"));
    if (form.format != FileFormat::qlat_field) {
      check_error(ErrorKind::corrupt, {"but the file states"},
                  [&] { reader.dump(Exec(), record, scratch / "out"); });
      CHECK(!std::filesystem::exists(scratch / "out.npy"));
    }
    on_root([&] { write_all(path, read_all(path).substr(0, offset)); });
    check_error(ErrorKind::corrupt, {path, "truncated"}, [&] {
      throw Error(
          io::FieldFileReader(MPI_COMM_WORLD, scratch / "f", reading).verify(Exec()).damage.at(0));
    });
  }
}

TEST_CASE("a missing part, vector or volume, and a site that is listed twice, are damage") {
  tools::Scratch const scratch;
  Random random(6);
  Lattice<5> const lattice = file_lattice(random, {2, 2, 2, 4});
  auto const verify = [&](char const* name) {
    throw Error(io::FieldFileReader(MPI_COMM_WORLD, scratch / name).verify(Exec()).damage.at(0));
  };
  FileForm{FileFormat::gpt, 4, Parity::all, 1, {1, 1, 1, 4}}.write(scratch / "gpt", lattice);
  FileForm{FileFormat::hadrons, 4, Parity::odd, 3, {}, true}.write(scratch / "pack", lattice);
  FileForm const volumes{FileFormat::scidac, 4, Parity::all, 1, {1, 1, 1, 4}};
  volumes.write(scratch / "qio", lattice);
  flip_byte_at(scratch / "qio.vol0002", 144 + 3);
  check_error(ErrorKind::corrupt, {"repeat some sites"}, [&] { verify("qio"); });
  on_root([&] {
    for (char const* const name : {"gpt/02/0000000002.field", "pack/v1.bin", "qio.vol0001"}) {
      std::filesystem::remove(scratch / name);
    }
  });
  check_error(ErrorKind::corrupt, {"0000000002.field: is missing"}, [&] { verify("gpt"); });
  check_error(ErrorKind::corrupt, {"v1.bin: is missing"}, [&] { verify("pack"); });
  check_error(ErrorKind::corrupt, {"is a volume missing"}, [&] { verify("qio"); });
  check_error(ErrorKind::usage, {"qio.vol0002", "another layout"}, [&] {
    FileForm{FileFormat::scidac, 4, Parity::all, 1, {1, 1, 1, 2}}.write(scratch / "qio", lattice);
  });
}

TEST_CASE("a field that does not fit the record is refused, and floats never pass for doubles") {
  tools::Scratch const scratch;
  Random random(7);
  Lattice<5> const lattice = file_lattice(random, {2, 2, 2, 4});
  FileField const field = coded_vectors(lattice, 1, 4, Parity::all)[0];
  io::save_field(Exec(), scratch / "floats", field, {.format = FileFormat::qlat_field},
                 {.bits = 32, .axes = 4});
  io::save_field(Exec(), scratch / "doubles", field, {.format = FileFormat::qlat_field},
                 {.bits = 64, .axes = 4});
  FileForm{FileFormat::gpt, 4, Parity::odd, 4}.write(scratch / "gpt", lattice);
  DoubleFileField const wide("wide", lattice, 4);
  io::load_field(Exec(), scratch / "floats", wide);
  CHECK(count_differences(wide, coded_values(lattice.extents(), 0)) == 0);
  auto const refused = [&](char const* name, auto const& target, std::string const& cause) {
    check_error(ErrorKind::usage, {scratch / name, cause},
                [&] { io::load_field(Exec(), scratch / name, target); });
  };
  refused("floats", DoubleFileField("half", lattice, 2), "has 8 numbers of 4 bytes on a site");
  refused("doubles", FileField("twice", lattice, 8), "give its type");
  refused("gpt", FileField("even", lattice, 4, Parity::even), "has the odd sites, not the even");
  refused("gpt", FileField("other", file_lattice(random, {2, 2, 4, 2}), 4),
          "is on the lattice 2.2.2.4");
  refused("absent", field, "does not exist");
  check_error(ErrorKind::usage, {"no number 3"},
              [&] { io::FieldFileReader(MPI_COMM_WORLD, scratch / "gpt").read(Exec(), 3, field); });

  assign(wide, [](Coord<5> const&, int) { return 1e300; });
  std::string const before = read_all(scratch / "floats");
  check_error(ErrorKind::usage, {"too large for 32 bits"}, [&] {
    io::save_field(Exec(), scratch / "floats", wide, {.format = FileFormat::grid}, {.bits = 32});
  });
  CHECK(read_all(scratch / "floats") == before);
}

TEST_CASE("a writer refuses what its format cannot hold, and leaves nothing unless it commits") {
  tools::Scratch const scratch;
  Random random(8);
  FileField const odd = coded_vectors(file_lattice(random, {2, 2, 2, 4}), 1, 3, Parity::odd)[0];
  auto const refused = [&](io::FieldFileWriterOptions const& options, std::string const& cause) {
    check_error(ErrorKind::usage, {scratch / "f", cause},
                [&] { io::save_field(Exec(), scratch / "f", odd, options, {.axes = 4}); });
    on_root([&] { CHECK(std::filesystem::is_empty(scratch.path())); });
  };
  refused({.format = FileFormat::scidac}, "needs both parities");
  refused({.format = FileFormat::qlat_field}, "both parities");
  refused({.format = FileFormat::qlat_sfield}, "needs a field on a selection");
  refused({.format = FileFormat::hadrons}, "needs eigenvalues");
  refused({.format = FileFormat::hadrons, .eigenvalues = {{1, 2}}}, "a vector for each eigenvalue");
  refused({.format = FileFormat::milc_vectors, .eigenvalues = {{1}}}, "packs only the even sites");
  refused({.format = FileFormat::grid, .eigenvalues = {{1}}}, "holds no eigenvalues");
  refused({.format = FileFormat::gpt, .layout = {1, 1, 1, 3}}, "equal parts");
  refused({.format = FileFormat::gpt, .layout = {2, 2, 2, 4}}, "equal parts");
  refused({.format = FileFormat::gpt, .layout = {1 << 20, 1 << 20, 1, 1}}, "is not one of 1 to");
  io::save_field(Exec(), scratch / "f", odd, {.format = FileFormat::grid});
  check_error(ErrorKind::usage, {scratch / "f"},
              [&] { convert_to(FileFormat::gpt_lime, scratch / "f", scratch / "f"); });
}

TEST_CASE("texts with other line ends, spacing and letter case read like clean ones") {
  tools::Scratch const scratch;
  Random random(9);
  Lattice<5> const lattice = file_lattice(random, {2, 2, 2, 4});
  FileForm{FileFormat::gpt, 4, Parity::all, 1}.write(scratch / "gpt", lattice);
  FileForm{FileFormat::qlat_field, 4, Parity::all, 1, {1, 1, 1, 2}}.write(scratch / "qlat",
                                                                          lattice);
  on_root([&] {
    for (char const* const name :
         {"gpt/index", "gpt/index.crc32", "qlat/geo-info.txt", "qlat/checksums.txt"}) {
      write_all(scratch / name,
                "\xEF\xBB\xBF" + replaced(read_all(scratch / name), "\n", "\r\n") + "\r\n");
    }
    std::string const older =
        replaced(read_all(scratch / "qlat/geo-info.txt"), "geo.node_site", "GEO.nodeSite");
    write_all(scratch / "qlat/geo-info.txt", replaced(older, " = ", "="));
  });
  for (char const* const name : {"gpt", "qlat"}) {
    FileField const field("field", lattice, 1);
    CHECK(io::load_field(Exec(), scratch / name, field).verified == Verified::crc);
    CHECK(count_differences(field, coded_values(lattice.extents(), 0)) == 0);
  }
}

TEST_CASE("the first version of latkit's note of the parity is read") {
  io::FieldFileReader const reader(MPI_COMM_WORLD, LATKIT_GOLDEN "/field-files/even-v1.bin");
  CHECK(reader.info().records.at(0).parity == Parity::even);
  CHECK(!reader.info().records.at(0).parity_is_assumed);
  Random random(10);
  FileField const field("field", file_lattice(random, {2, 2, 2, 2}), 3, Parity::even);
  reader.read(Exec(), 0, field);
  CHECK(count_differences(field, coded_values(field.lattice().extents(), 0)) == 0);
}

TEST_SUITE_END();

TEST_SUITE("large") {
  TEST_CASE("fields that exceed the cache are streamed from either order of the axes") {
    tools::Scratch const scratch;
    Lattice<5> const lattice(MPI_COMM_WORLD, {16, 16, 16, 16, 3});
    FileField const field = coded_vectors(lattice, 1, 12, Parity::all)[0];
    for (FileFormat const format : {FileFormat::scidac, FileFormat::grid}) {
      io::save_field(Exec(), scratch / "f", field, {.format = format, .sync = false});
      FileField const loaded("loaded", lattice, 12);
      io::load_field(Exec(), scratch / "f", loaded);
      CHECK(count_differences(loaded, coded_values(lattice.extents(), 0)) == 0);
    }
  }
}

}  // namespace latkit::test
