// Calls that are wrong, or that differ between the ranks, get an error and not a hang or wrong
// values.
#include <latkit/io/detail/npy.hpp>

#include "support/sets.hpp"

namespace latkit::test {

TEST_SUITE("careless") {
  TEST_CASE("aliased outputs are refused") {
    Lattice<2> const lattice(MPI_COMM_WORLD, {12, 12}, {.ranks = {1, 0}});
    AxisOrder<2> const transposed(lattice, Parity::all, {1, 0});
    Field<double, 2> const field("field", lattice, 1);
    check_local_error(ErrorKind::usage, {"alias"}, [&] {
      redistribute(Exec(), wrap(lattice, field.view(), Parity::all, transposed),
                   wrap(lattice, field.view()));
    });
    SavedSet const saved;
    auto system = saved.load();
    std::vector const copies(small_set.nbasis,
                             Field<Complex, 5>("one", saved.lattice, 12, Parity::odd));
    check_error(ErrorKind::usage, {"aliases"}, [&] {
      io::load_cevec_into(Exec(), saved.path, system.grid(), copies,
                          std::vector<Field<Complex, 5>>(), system.eigenvalues);
    });
  }

  TEST_CASE("a 4-d communicator splits the checkerboard's axes of a 5-d lattice") {
    std::array const parts{1, 1, 1, world_size()};
    std::array const periods{1, 1, 1, 1};
    MPI_Comm cartesian = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 4, parts.data(), periods.data(), 0, &cartesian);
    auto const lattice =
        Lattice<5>::from_cartesian(cartesian, {2, 4, 4, 4, 24}, {.checkerboard = {0, 1, 1, 1, 1}});
    CHECK(lattice.local_box().extents == Coord<5>{2, 4, 4, 4, 24 / world_size()});
    MPI_Comm_free(&cartesian);
  }

  TEST_CASE("a square array in Fortran's order gets a notice") {
    tools::Scratch const scratch;
    for (int const length : {4, 6}) {
      Field<double, 2> const field("field", Lattice<2>(MPI_COMM_WORLD, {4, length}), 1);
      std::string const header = replaced(detail::npy_header("<f8", {4, length}), "False", "True ");
      on_root([&] {
        write_all(scratch / "a.npy", header + std::string(std::size_t{32} * length, '\0'));
      });
      CHECK(mentions(io::load_npy(Exec(), scratch / "a.npy", field).notices, "Fortran") ==
            (length == 4));
    }
  }

  TEST_CASE("a set that its readers would misread gets a notice") {
    tools::Scratch const scratch;
    auto system = tools::make_system(small_set, lattice_for(small_set));
    auto const notices = [&](io::CevecSaveOptions options) {
      options.sync = false;
      return io::save_cevec(Exec(), scratch / "set", system, options).notices;
    };
    CHECK(notices({.nsingle = 100}).empty());
    CHECK(io::read_cevec_info(MPI_COMM_WORLD, scratch / "set").shape.nsingle == small_set.nbasis);
    system.eigenvalues[3] = NAN;
    CHECK(mentions(notices({.nsingle = 2}), "finite"));
    system.eigenvalues.resize(2);
    CHECK(mentions(notices({.nsingle = 2}), "2 eigenvalues"));

    FormulaSet const many{{6, 6, 4, 4, 1}, {2, 2, 2, 2, 1}, {3, 3, 2, 2}, 2, 2, 2};
    system = tools::make_system(many, lattice_for(many));
    CHECK(mentions(notices({.layout = many.layout}), "Qlattice"));
    CHECK(std::filesystem::exists(scratch / "set/35/0000000035.compressed"));
    notices({.layout = many.layout, .folders = io::CevecFolders::qlattice});
    CHECK(std::filesystem::exists(scratch / "set/17/0000000035.compressed"));
    CHECK(holds_formula(scratch / "set", many));
  }

  TEST_CASE("what one rank gets wrong in a file call or a callback fails on all") {
    if (world_size() == 1) return;
    tools::Scratch const scratch;
    bool const errs = world_rank() == world_size() - 1;
    Lattice<4> const lattice(MPI_COMM_WORLD, {2, 2, 2, 4});
    GaugeField<> const links("links", lattice);
    set_unit_links(Exec(), links);
    io::save_gauge(Exec(), scratch / "u", links);
    check_error(ErrorKind::usage, {"dims"}, [&] {
      io::load_gauge(Exec(), scratch / "u", links, {.dims = Coord<4>{2, 2, 2, errs ? 8 : 4}});
    });
    std::array const fields{Field<double, 4>("one", lattice, 1),
                            Field<double, 4>("two", lattice, 2)};
    io::save_bricks(Exec(), scratch / "b", fields[0], {});
    io::save_npy(Exec(), scratch / "n", fields[0]);
    auto const& mixed = fields[errs ? 1 : 0];
    check_error(ErrorKind::usage, {}, [&] { io::load_bricks(Exec(), scratch / "b", mixed); });
    check_error(ErrorKind::usage, {}, [&] { io::save_bricks(Exec(), scratch / "b", mixed, {}); });
    check_error(ErrorKind::usage, {}, [&] { io::load_npy(Exec(), scratch / "n", mixed); });
    check_error(ErrorKind::usage, {}, [&] { io::save_npy(Exec(), scratch / "n", mixed); });

    auto const system = tools::make_system(small_set, lattice_for(small_set));
    Field<Complex, 5> const source("source", system.grid().fine(), 12, Parity::odd);
    check_error(ErrorKind::io, {"no weight"}, [&] {
      apply_spectral(Exec(), source, system, source, [=](double value) {
        if (errs) throw std::runtime_error("no weight");
        return value;
      });
    });
    check_error(ErrorKind::io, {"no sites"}, [&] {
      Selection<4>::where(lattice, [=](Coord<4> const&) {
        if (errs) throw std::runtime_error("no sites");
        return true;
      });
    });
  }

  TEST_CASE("the checking mode names a difference between the ranks") {
    if (world_size() == 1) return;
    int const odd = world_rank() == world_size() - 1 ? 1 : 0;
    Lattice<5> const lattice(MPI_COMM_WORLD, small_set.dims,
                             {.checkerboard = s_last, .check_calls = true});
    std::array const in{Field<double, 5>("in", lattice, 1), Field<double, 5>("in", lattice, 2)};
    std::array const out{Field<double, 5>("out", lattice, 1), Field<double, 5>("out", lattice, 2)};
    for (int const distance : {1, 2}) cshift(Exec(), out[0], in[0], 3, distance);
    auto const differs = [](std::string const& name, std::function<void()> const& call) {
      check_error(ErrorKind::usage, {"the ranks disagree: rank 0 calls", name}, call);
    };
    differs("distance 2", [&] { cshift(Exec(), out[0], in[0], 3, 1 + odd); });
    differs("2 components", [&] { cshift(Exec(), out[odd], in[odd], 3, 1); });
    differs("Field", [&] { Field<double, 5>("f", lattice, 1 + odd); });
    auto const system = tools::make_system(small_set, lattice);
    Field<Complex, 5> const source("source", lattice, 12, Parity::odd);
    differs("modes 4", [&] { deflate(Exec(), source, system, source, {.modes = 3 + odd}); });
    cshift(Exec(), out[1], in[1], 3, 1);
  }

  TEST_CASE("a message of the wrong length is an error under MPI_ERRORS_RETURN") {
    if (world_size() != 2) return;
    Communicator const returning(MPI_COMM_WORLD);
    MPI_Comm_set_errhandler(returning.handle(), MPI_ERRORS_RETURN);
    Lattice<2> const lattice(returning.handle(), {4, 4}, {.ranks = {1, 2}});
    std::array const in{Field<double, 2>("in", lattice, 1), Field<double, 2>("in", lattice, 2)};
    std::array const out{Field<double, 2>("out", lattice, 1), Field<double, 2>("out", lattice, 2)};
    cshift(Exec(), out[0], in[0], 1, 1);
    check_local_error(ErrorKind::io, {"MPI"},
                      [&] { cshift(Exec(), out[world_rank()], in[world_rank()], 1, 1); });
  }
}

}  // namespace latkit::test
