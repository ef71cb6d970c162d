// Compressed sets in every format, and the streaming of uncompressed vectors.
#include <latkit/io/eigenpacks/detail/eigenvalue_list.hpp>
#include <latkit/io/eigenpacks/stream.hpp>

#include "support/eigenpacks.hpp"
#include "support/sets.hpp"

namespace latkit::test {
namespace {

using io::EigenFormat;

/// Saves a random set on random boxes, and loads it on others.
template <class Real, int N>
void check_set_comes_back(Random& random, Coord<N> const& extents, Coord<N> const& checkerboard,
                          Coord<N> const& block, io::EigenShape const& shape,
                          io::EigenSaveOptions options) {
  INFO(to_string(extents) << " " << to_string(shape.parity) << " " << to_string(*options.format));
  tools::Scratch const scratch;
  options.sync = false;
  auto const some_lattice = [&] {
    return Lattice<N>(MPI_COMM_WORLD, extents, random_boxes(random, extents, checkerboard));
  };
  auto const system =
      random_system<Kokkos::complex<Real>, N>(random, {some_lattice(), block}, shape);
  auto const saved = io::save_eigenvectors(Exec(), scratch / "set.40", system, options);
  CHECK(saved.format == *options.format);
  auto const loaded = io::load_eigenvectors(Exec(), scratch / "set.40", some_lattice(),
                                            io::EigenLoadOptions<Real>{});
  CHECK(loaded.report.verified != Verified::no);
  CHECK(loaded.grid().block() == block);
  CHECK(loaded.basis.parity() == shape.parity);
  CHECK(loaded.basis.kind() == BasisKind::optimal);
  CHECK(loaded.eigenvalues == system.eigenvalues);
  bool const is_exact = saved.format != EigenFormat::hadrons_lc;
  CHECK(largest_distance(plain_modes(loaded), plain_modes(system)) <=
        (is_exact ? 0 : 8 * std::numeric_limits<Real>::epsilon()));
}

template <int N>
std::vector<Dense> plain_records(std::string const& path, Lattice<N> const& lattice,
                                 Parity parity) {
  io::FieldFileReader<> const reader(MPI_COMM_WORLD, path);
  Field<Complex, N> const field("field", lattice, reader.info().vectors.each.components(), parity);
  std::vector<Dense> vectors;
  for (int j = 0; j < reader.info().vectors.count; ++j) {
    reader.read(Exec(), j, field);
    vectors.push_back(dense_of(field));
  }
  return vectors;
}

struct SmallPair {
  tools::Scratch scratch;
  Random random{5};
  Lattice<5> lattice{MPI_COMM_WORLD, {4, 2, 2, 4, 2}, {.checkerboard = s_last}};
  BlockGrid<5> grid{lattice, {2, 2, 2, 2, 2}};
  io::CevecSystem<> system = make();

  io::CevecSystem<> make() { return random_system<Complex>(random, grid, {Parity::odd, 12, 3, 4}); }
  io::SavedEigenvectors save(std::string const& name, io::EigenSaveOptions options = {}) const {
    options.format = EigenFormat::hadrons_lc;
    options.sync = false;
    return io::save_eigenvectors(Exec(), scratch / name, system, options);
  }
  auto load(std::string const& name) const {
    return io::load_eigenvectors(Exec(), scratch / name, lattice);
  }
};

}  // namespace

TEST_SUITE_BEGIN("eigenpacks");

TEST_CASE("whatever can be compressed comes back from a format that holds it") {
  Random random(1);
  for (EigenFormat const format : {EigenFormat::hadrons_lc, EigenFormat::gpt_lc}) {
    bool const is_gpts = format == EigenFormat::gpt_lc;
    check_set_comes_back<float, 5>(random, {4, 2, 4, 6, 4}, s_last, {2, 2, 1, 3, 2},
                                   {Parity::even, 12, 3, 5}, {.format = format});
    check_set_comes_back<float, 5>(random, {3, 4, 2, 2, 6}, {0, 1, 1, 1, 1}, {3, 2, 2, 1, 3},
                                   {Parity::odd, 12, 12, 2},
                                   {.format = format, .bits = 64, .file_per_vector = !is_gpts});
    check_set_comes_back<float, 5>(random, {3, 2, 2, 4, 1}, {}, {1, 2, 2, 2, 1},
                                   {Parity::all, 3, 2, 3}, {.format = format});
    check_set_comes_back<double, 4>(
        random, {4, 4, 2, 6}, {1, 1, 1, 1}, {2, 2, 2, 3}, {Parity::even, 3, 4, 6},
        {.format = format, .layout = is_gpts ? std::optional(Coord<4>{2, 1, 1, 2}) : std::nullopt});
  }
  check_set_comes_back<float, 5>(random, {4, 2, 4, 6, 2}, s_last, {2, 2, 1, 3, 2},
                                 {Parity::odd, 12, 4, 5}, {.format = EigenFormat::cevec});
}

TEST_CASE("the files have the fifth axis last, whichever way the lattice has it") {
  SmallPair const some;
  some.save("set");
  Lattice<5> const turned(MPI_COMM_WORLD, {2, 4, 2, 2, 4}, {.checkerboard = {0, 1, 1, 1, 1}});
  auto const found = plain_modes(io::load_eigenvectors(Exec(), some.scratch / "set", turned));
  std::vector<Dense> expected = plain_modes(some.system);
  for (Dense& mode : expected) {
    Dense const last = mode;
    for (auto const& point : walk<5>({{}, some.lattice.extents()}, {}, Parity::all)) {
      std::copy_n(
          &last[12 * linear_index(point, some.lattice.extents())], 12,
          &mode[12 * linear_index(select_axes(point, Coord<5>{4, 0, 1, 2, 3}), turned.extents())]);
    }
  }
  CHECK(largest_distance(found, expected) < 1e-6);
}

TEST_CASE("a set that is kept in 16 bits, or loaded in part, is saved as it is") {
  SavedSet const stored;
  std::string const copy = stored.scratch / "copy";
  for (std::optional<int> const nmax : {std::optional<int>(), std::optional(7)}) {
    // The coefficients of the basis vectors that are not loaded count for nothing.
    auto const whole = stored.load();
    auto basis = plain_basis(whole.basis);
    std::fill(basis.vectors.begin() + nmax.value_or(small_set.nbasis), basis.vectors.end(),
              Dense(basis.vectors[0].size()));
    std::vector<Dense> expected(nmax.value_or(small_set.neig));
    for (int j = 0; j < std::ssize(expected); ++j) {
      expected[j] = basis.promote(dense_of(whole.coarse[j]));
    }
    auto const packed = stored.load({.nmax = nmax, .keep_16bit = true});
    for (EigenFormat const format : {EigenFormat::gpt_lc, EigenFormat::cevec}) {
      on_root([&] { std::filesystem::remove_all(copy); });
      io::save_eigenvectors(Exec(), copy, packed, {.format = format, .sync = false});
      auto const loaded = io::load_eigenvectors(Exec(), copy, stored.lattice);
      CHECK(loaded.coarse.width() == nmax.value_or(small_set.nbasis));
      bool const is_encoded_again = nmax && format == EigenFormat::cevec;
      CHECK(largest_distance(plain_modes(loaded), expected) <= (is_encoded_again ? 1e-4 : 0));
    }
  }
}

TEST_CASE("the limits of GPT's format are known beforehand, with a format that would do") {
  SmallPair const some;
  auto const refuses = [&](auto const& grid, io::EigenShape const& shape,
                           std::string const& cause) {
    check_error(ErrorKind::usage, {"out", cause, "gpt-lc"},
                [&] { io::check_savable("out", grid, shape, {.format = EigenFormat::cevec}); });
    CHECK(io::check_savable("out", grid, shape).format == EigenFormat::gpt_lc);
  };
  refuses(some.grid, {Parity::even, 12, 4, 4}, "not 12 on even sites");
  refuses(some.grid, {Parity::odd, 3, 4, 4}, "not 3 on odd sites");
  refuses(some.grid, {Parity::odd, 12, 4, 4, 64}, "double precision");
  refuses(some.grid, {Parity::odd, 12, 4, (1 << 20) + 1}, "neig");
  Lattice<4> const four(MPI_COMM_WORLD, {4, 4, 4, 4}, {.checkerboard = {1, 1, 1, 1}});
  refuses(BlockGrid<4>(four, {2, 2, 2, 2}), {Parity::odd, 12, 4, 4}, "five axes");

  auto const sound = io::check_savable("out", some.grid, {Parity::odd, 12, 4, 4});
  CHECK((sound.format == EigenFormat::cevec && sound.notices.empty()));
  CHECK(
      mentions(io::check_savable("out", some.grid, {Parity::odd, 12, 3, 4}).notices, "GPT cannot"));
  check_error(ErrorKind::usage, {"nsingle"}, [&] {
    io::check_savable("out", some.grid, {Parity::odd, 12, 4, 4}, {.nsingle = 1});
  });
  check_error(ErrorKind::usage, {"no 16-bit code"}, [&] { some.save("out", {.nsingle = 1}); });
  Random random(2);
  auto const even = random_system<Complex>(random, some.grid, {Parity::even, 12, 2, 2});
  check_error(ErrorKind::usage, {"even sites", "hadrons-lc or gpt-lc"},
              [&] { io::save_cevec(Exec(), some.scratch / "out", even); });
  CHECK(snapshot(some.scratch.path()).empty());
}

TEST_CASE("a pair of packs is found by its stem or by either name") {
  SmallPair const some;
  auto const expected = plain_modes(some.system);
  CHECK(some.save("a.100").paths ==
        std::vector{some.scratch / "a_fine.100.bin", some.scratch / "a_coarse.100.bin"});
  CHECK(some.save("b_fine", {.file_per_vector = true}).paths[1] == some.scratch / "b_coarse");
  some.save("m0.01");
  for (char const* name : {"a", "a.100", "a.100.bin", "a_fine.100.bin", "a_coarse.100.bin", "b",
                           "b_coarse/", "m0.01", "m0.01_fine.bin"}) {
    INFO(name);
    CHECK(largest_distance(plain_modes(some.load(name)), expected) < 1e-6);
  }
  some.save("a.200");
  check_error(ErrorKind::usage, {"a_coarse.100.bin", "a_coarse.200.bin"}, [&] { some.load("a"); });
  check_error(ErrorKind::usage, {"does not exist"}, [&] { some.load("a.300"); });
  on_root([&] { std::filesystem::remove(some.scratch / "a_coarse.200.bin"); });
  check_error(ErrorKind::usage, {"a_coarse.200.bin is missing"},
              [&] { some.load("a_fine.200.bin"); });
  on_root([&] { std::filesystem::remove(some.scratch / "a_fine.100.bin"); });
  check_error(ErrorKind::corrupt, {"a_fine.100.bin: is missing"}, [&] { some.load("a.100"); });
}

TEST_CASE("packs from two saves are refused, and a save keeps what is not its own") {
  SmallPair some;
  some.save("a");
  some.system = some.make();
  some.save("b");
  auto const before = snapshot(some.scratch.path());
  check_error(ErrorKind::usage, {"overwriting"}, [&] { some.save("a", {.overwrite = false}); });
  check_error(ErrorKind::usage, {"is an input"},
              [&] { some.save("a", {.sources = {some.scratch / "a_coarse.bin"}}); });
  CHECK((snapshot(some.scratch.path()) == before));
  on_root(
      [&] { std::filesystem::rename(some.scratch / "b_fine.bin", some.scratch / "a_fine.bin"); });
  check_error(ErrorKind::corrupt, {"a_coarse.bin", "two saves"}, [&] { some.load("a"); });

  some.save("c", {.file_per_vector = true});
  on_root([&] { write_all(some.scratch / "c_coarse/notes.txt", "mine"); });
  check_error(ErrorKind::usage, {"notes.txt"}, [&] { some.save("c", {.file_per_vector = true}); });
}

TEST_CASE("packs keep fewer eigenvalues than vectors, and show a leading basis") {
  SmallPair some;
  auto const fields = fields_of<Complex>(plain_modes(some.system), some.lattice, Parity::odd);
  some.system =
      compress(Exec(), some.grid, source_of(Exec(), fields), std::array{0.25}, {.nbasis = 3});
  CHECK(mentions(some.save("a").notices, "only 1 eigenvalues"));
  auto const loaded = some.load("a");
  CHECK(loaded.eigenvalues == std::vector{0.25});
  CHECK(loaded.basis.kind() == BasisKind::leading);
}

TEST_CASE("streamed vectors compress as those in memory do") {
  SmallPair some;
  auto const values = random_vectors(some.random, 7, some.lattice, Parity::odd, 12);
  auto const fields = fields_of<Complex>(values, some.lattice, Parity::odd);
  std::vector<double> const eigenvalues{1, 2, 3, 4, 5, 6, 7};
  auto const expected =
      compress(Exec(), some.grid, source_of(Exec(), std::span(fields).first(6)), {}, {.nbasis = 4});
  using enum io::FieldFileFormat;
  for (auto const format : {gpt, hadrons, quda_vectors}) {
    std::string const path = some.scratch / std::string(to_string(format));
    io::FieldFileWriter<> writer(
        MPI_COMM_WORLD, path,
        {.format = format,
         .eigenvalues = format == quda_vectors ? std::nullopt : std::optional(eigenvalues),
         .sync = false});
    writer.write_vectors(Exec(), fields);
    writer.commit();
    std::int64_t const vector_bytes =
        some.lattice.comm().all_reduce(96 * fields[0].sites(), MPI_MAX);
    auto const source = io::stream_vectors(
        Exec(), path, some.lattice,
        {.nmax = 6,
         .file = {.ls = format == quda_vectors ? 2 : 1, .buffer_bytes = 10 * vector_bytes}});
    CHECK(source.batch == (format == quda_vectors ? 3 : 5));
    CHECK(source.eigenvalues.size() == (format == quda_vectors ? 0 : 6));
    auto const found =
        compress(Exec(), some.grid, source, {}, {.nbasis = 4, .batch = source.batch});
    CHECK(largest_distance(plain_modes(found), plain_modes(expected)) < 1e-6);
    CHECK(source.report->verified == Verified::crc);
  }
  Lattice<5> const other(MPI_COMM_WORLD, {4, 2, 4, 2, 2}, {.checkerboard = s_last});
  check_error(ErrorKind::usage, {"its lattice is 4.2.2.4.2"},
              [&] { io::stream_vectors(Exec(), some.scratch / "gpt", other); });
  check_error(ErrorKind::usage, {"no compressed eigenvectors"}, [&] { some.load("gpt"); });
}

TEST_CASE("a list of eigenvalues may start with its count") {
  auto const parse = [](char const* text) {
    return detail::eigenpacks::parse_eigenvalue_list("f", text, 3);
  };
  for (char const* text : {"1\n0.5\n2e-3", "3\n1\n.5\n0.002\n",
                           "\xEF\xBB\xBF# low\r\n1.0\r\n\r\n0,5\r\n2D-3", "1 0.5\t0.002\n"}) {
    CHECK(parse(text) == std::vector{1.0, 0.5, 0.002});
  }
  check_local_error(ErrorKind::format, {"count"}, [&] { parse("3\n0.1\n0.2\n"); });
  check_local_error(ErrorKind::format, {"line 1", "several"},
                    [&] { parse("0 0.1\n1 0.2\n2 0.3"); });
  check_local_error(ErrorKind::format, {"line 2", "not a number"}, [&] { parse("0.1\nlow\n0.3"); });
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("eigenpacks-fixtures");

TEST_CASE("Hadrons' packs give the mode that Grid makes of them") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  Lattice<5> const lattice(MPI_COMM_WORLD, {6, 4, 4, 8, 4}, {.checkerboard = s_last});
  auto const eigen = io::load_eigenvectors(Exec(), folder + "/hadrons-lc", lattice);
  CHECK(eigen.grid().block() == Coord<5>::filled(2));
  CHECK(eigen.report.notices.empty());
  CHECK(eigen.eigenvalues.size() == 4);
  CHECK(eigen.basis.kind() == BasisKind::optimal);
  CHECK(plain_basis(eigen.basis).orthonormality_error() < 3e-7);
  auto const mode = plain_records(folder + "/hadrons-lc_mode3.1000.bin", lattice, Parity::odd);
  CHECK(relative_distance(plain_modes(eigen).at(3), mode.at(0)) < 3e-7);
  auto const first =
      io::load_eigenvectors(Exec(), folder + "/hadrons-lc_coarse.1000.bin", lattice, {.nmax = 2});
  CHECK((first.coarse.size() == 2 && first.basis.size() == 3));
}

TEST_CASE("MILC's eigenvectors are streamed on their even sites, where they are orthonormal") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  Lattice<5> const lattice(MPI_COMM_WORLD, {4, 4, 4, 4, 1}, {.checkerboard = s_last});
  auto const source = io::stream_vectors(Exec(), folder + "/milc-eigenvectors-12.scidac", lattice);
  CHECK((source.parity == Parity::even && source.components == 3 && source.count == 12));
  CHECK(source.eigenvalues.at(0) == 0.9439834498040314);
  auto const modes = plain_modes(
      compress(Exec(), BlockGrid<5>(lattice, {2, 2, 2, 2, 1}), source, {}, {.nbasis = 12}));
  for (std::size_t i = 0; i < modes.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      CHECK(std::abs(dot(modes[i], modes[j]) - (i == j ? 1.0 : 0.0)) < 1e-5);
    }
  }
}

TEST_SUITE_END();

}  // namespace latkit::test
