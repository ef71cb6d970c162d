// Sets that stay in 16 bits, have an optimal basis or the 2020 order, or move in the background.
#include <future>

#include "support/algebra.hpp"
#include "support/grid_fields.hpp"
#include "support/sets.hpp"

namespace latkit::test {
namespace {

using Spinors = std::vector<Field<Complex, 5>>;

/// Permutes the 16-bit vectors as GPT did in 2020, so that a plain save stores that order.
void apply_2020_order(io::CevecSystem<> const& system, int n32) {
  auto const view = Kokkos::create_mirror(system.basis.view());
  Kokkos::deep_copy(view, system.basis.view());
  std::size_t const n16 = view.extent(1) - n32;
  std::size_t const sites = view.extent(2) / 12;
  for (std::size_t block = 0; block < view.extent(0); ++block) {
    auto* stored = reinterpret_cast<float*>(&view(block, n32, 0));
    std::vector<float> by_site;
    for (std::size_t n = 0; n < sites * n16; ++n) {
      float const* const site = stored + (n % n16 * sites + n / n16) * 24;
      by_site.insert(by_site.end(), site, site + 24);
    }
    std::size_t const piece = 24 * n16 / n32;
    for (std::size_t n = 0; n < n32 * sites; ++n)
      stored = std::copy_n(&by_site[(n % sites * n32 + n / sites) * piece], piece, stored);
  }
  Kokkos::deep_copy(system.basis.view(), view);
}

/// Loads the set into fields in Grid's layout, and saves them again. All ranks are along t.
template <class T>
void check_grid_round_trip(FormulaSet const& set, tools::Scratch const& scratch, bool s_first,
                           Coord<5> const& lanes, std::int64_t buffer_bytes, Transport transport) {
  Coord<5> const grid_order{4, 0, 1, 2, 3};
  Coord<5> const axes = s_first ? grid_order : Coord<5>{0, 1, 2, 3, 4};
  Coord<5> const order = s_first ? Coord<5>{0, 1, 2, 3, 4} : grid_order;
  Lattice<5> const lattice(MPI_COMM_WORLD, select_axes(set.dims, axes),
                           {.checkerboard = select_axes(s_last, axes),
                            .ranks = select_axes(Coord<5>{1, 1, 1, world_size(), 1}, axes)});
  BlockGrid<5> const grid(lattice, select_axes(set.block, axes));
  GridFields<T, 5> const basis(set.nbasis, lattice, 12, Parity::odd,
                               {select_axes(lanes, axes), order}, lanes[0]);
  GridFields<T, 5> const coarse(set.neig, grid.coarse(), set.nbasis, Parity::all,
                                {grid_lanes(2, order), order}, 2);
  std::vector<double> eigenvalues;
  io::load_cevec_into(Exec(), scratch / "set", grid, basis.fields, coarse.fields, eigenvalues,
                      {.buffer_bytes = buffer_bytes, .transport = transport});
  CHECK(apply_formula(Action::compare, set, grid, basis.fields) == 0);
  CHECK(apply_formula(Action::compare, set, grid, coarse.fields) == 0);

  auto options = options_for(set);
  options.buffer_bytes = buffer_bytes;
  options.transport = transport;
  auto const save = [&] {
    io::save_cevec(Exec(), scratch / "copy", grid, basis.fields, coarse.fields, eigenvalues,
                   options);
  };
  apply_formula(Action::fill, set, grid, basis.fields);
  apply_formula(Action::fill, set, grid, coarse.fields);
  save();
  CHECK(snapshot(scratch / "copy") == snapshot(scratch / "set"));
  Kokkos::deep_copy(Kokkos::subview(basis.arrays.back().pieces[0], 1), T(NAN, 0));
  check_error(ErrorKind::usage, {"basis vector 5", "NaN"}, save);
}

TEST_SUITE("cevec-forms") {
  TEST_CASE("sets move to and from Grid's layout, whether or not its lanes hold whole blocks") {
    // Blocks that are odd along z have different patterns of odd sites in two lanes.
    FormulaSet const set{{4, 4, 6, 4 * world_size(), 2}, {2, 2, 3, 2, 2}, {1, 2, 1, 1}, 6, 1, 5};
    tools::Scratch const scratch;
    save_formula(scratch / "set", set, options_for(set));
    int trial = 0;
    for (Coord<5> const& lanes :
         {Coord<5>{2, 2, 1, 2, 1}, Coord<5>{1, 2, 1, 2, 1}, Coord<5>{1, 1, 1, 1, 1},
          Coord<5>{1, 1, 2, 2, 1}, Coord<5>{1, 4, 1, 1, 2}}) {
      for (std::int64_t const buffer_bytes : {1, 200'000, 64 << 20}) {
        CAPTURE(trial);
        check_grid_round_trip<Complex>(set, scratch, trial % 2 == 0, lanes, buffer_bytes,
                                       trial % 4 == 1 ? Transport::staged : Transport::automatic);
        ++trial;
      }
    }
    check_grid_round_trip<Kokkos::complex<double>>(set, scratch, true, {2, 1, 1, 2, 1}, 64 << 20,
                                                   Transport::staged);

    // These blocks are longer than a lane's share of the buffers.
    FormulaSet const tall{{4, 8, 4, 4 * world_size(), 34}, {4, 4, 2, 2, 34}, {1, 1, 1, 2}, 6, 1, 1};
    save_formula(scratch / "set", tall, options_for(tall));
    check_grid_round_trip<Complex>(tall, scratch, true, {1, 2, 2, 2, 1}, 12 << 20,
                                   Transport::automatic);
  }

  TEST_CASE("records that are longer than a GPU's tile are saved and loaded") {
    FormulaSet const set{{2, 2, 2, 4, 1}, {2, 2, 2, 1, 1}, {1, 1, 1, 2}, 1540, 20, 3};
    tools::Scratch const scratch;
    save_formula(scratch / "set", set, options_for(set));
    CHECK(holds_formula(scratch / "set", set));
  }

  TEST_CASE("a set kept in 16 bits takes the file's size, computes alike and saves unchanged") {
    for (int trial = 0; trial < 6; ++trial) {
      CAPTURE(trial);
      Random random(trial);
      FormulaSet const set{{4, 4, 4, 6, 3}, {2, trial < 2 ? 4 : 2, 4, trial < 2 ? 3 : 1, 3},
                           {2, 1, 1, 1},    10 + trial % 3,
                           trial % 3,       15};
      tools::Scratch const scratch;
      save_formula(scratch / "set", set, options_for(set));
      Coord<5> const order = trial % 2 == 0 ? Coord<5>{0, 1, 2, 3, 4} : Coord<5>{4, 0, 1, 2, 3};
      Lattice<5> const lattice(MPI_COMM_WORLD, select_axes(set.dims, order),
                               {.checkerboard = select_axes(s_last, order)});
      Transport const transport = trial % 4 >= 2 ? Transport::staged : Transport::automatic;
      io::CevecLoadOptions<> options{.nmax = trial == 4 ? 7 : 100, .transport = transport};
      auto const decoded = io::load_cevec(Exec(), scratch / "set", lattice, options);
      options.keep_16bit = true;
      auto const packed = io::load_cevec(Exec(), scratch / "set", lattice, options);
      auto const info = io::read_cevec_info(MPI_COMM_WORLD, scratch / "set");
      auto const memory = io::cevec_load_memory(info, lattice, options);
      CHECK(std::cmp_equal(
          memory.basis + memory.coarse,
          8 * packed.basis.view().size() +
              2 * (packed.basis.packed_view().size() + packed.coarse.packed_view().size())));

      auto const plain = plain_basis(decoded.basis);
      for (int const count : {1, 3}) {
        auto const sources = random_vectors(random, count, lattice, Parity::odd, 12);
        Spinors const x = fields_of<Complex>(sources, lattice, Parity::odd);
        Spinors const y = fields_of<Complex>(sources, lattice, Parity::odd);
        Field<Complex, 5> const coarse("coarse", decoded.grid().coarse(), decoded.basis.size());
        project(Exec(), coarse, packed.basis, x[0], {1, transport});
        CHECK(relative_distance(dense_of(coarse), plain.project(sources[0])) < 1e-6);
        deflate(Exec(), x, decoded, x);
        deflate(Exec(), y, packed, y, {.buffer_bytes = 1, .transport = transport});
        CHECK(relative_distance(dense_of(y.back()), dense_of(x.back())) < 2e-6);
        promote(Exec(), x, decoded.basis, decoded.coarse.fields(2, count));
        reconstruct(Exec(), y, packed, 2, {1, transport});
        CHECK(relative_distance(dense_of(y.back()), dense_of(x.back())) < 1e-6);
      }
      if (trial == 4) continue;
      CHECK(lattice.comm().all_reduce(memory.basis + memory.coarse, MPI_SUM) == info.total_bytes());
      io::save_cevec(Exec(), scratch / "copy", packed,
                     {.layout = set.layout, .sync = false, .transport = transport});
      CHECK(snapshot(scratch / "copy") == snapshot(scratch / "set"));
      check_error(ErrorKind::usage, {"another nsingle"},
                  [&] { io::save_cevec(Exec(), scratch / "copy", packed, {.nsingle = 20}); });
      check_error(ErrorKind::usage, {"16 bits"}, [&] { orthonormalize(Exec(), packed.basis); });
    }
  }

  TEST_CASE("an optimal basis is recorded, and stays whole on a partial load") {
    Random random(16);
    tools::Scratch const scratch;
    Lattice<5> const lattice = lattice_for(small_set);
    auto const fields = fields_of<Complex>(random_vectors(random, 14, lattice, Parity::odd, 12),
                                           lattice, Parity::odd);
    auto const made =
        compress(Exec(), BlockGrid<5>(lattice, small_set.block), source_of(Exec(), fields),
                 small_set.eigenvalues(), {12, BasisKind::optimal, 2});
    CHECK(io::save_cevec(Exec(), scratch / "set", made, gpt_options(small_set)).total.bytes ==
          made.report.file_bytes);
    io::repartition_cevec(Exec(), MPI_COMM_WORLD, scratch / "set", scratch / "set", {2, 1, 1, 1},
                          {.dims = small_set.dims});
    auto const loaded = io::load_cevec(Exec(), scratch / "set", lattice, {.nmax = 3});
    CHECK((loaded.basis.kind() == BasisKind::optimal && loaded.basis.size() == 12 &&
           loaded.coarse.size() == 3));
    Dense const original = dense_of(fields[2]);
    reconstruct(Exec(), fields[2], loaded, 2);
    CHECK(std::abs(relative_distance(dense_of(fields[2]), original) - made.report.errors[2]) <
          1e-4);
    auto const verdict = io::verify_cevec(Exec(), MPI_COMM_WORLD, scratch / "set", {.deep = true});
    CHECK((verdict.ok() && verdict.orthonormality_error.value_or(1) < 1e-4));
  }

  TEST_CASE("a deep check tells a wrong basis from the 2020 order, which an option reads") {
    FormulaSet set = small_set;
    set.nbasis = 14;
    set.nsingle = 4;
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    auto const verify = [&](bool legacy) {
      return io::verify_cevec(Exec(), MPI_COMM_WORLD, path,
                              {.buffer_bytes = 200'000, .deep = true, .legacy_order = legacy});
    };
    auto const system = tools::make_system(set, lattice_for(set));
    io::save_cevec(Exec(), path, system, options_for(set));
    CHECK(io::verify_cevec(Exec(), MPI_COMM_WORLD, path).ok());
    CHECK((verify(false).damage.size() == 4 && !verify(false).looks_like_legacy_order));

    orthonormalize(Exec(), system.basis);
    auto const expected = plain_basis(system.basis).vectors;
    apply_2020_order(system, 4);
    io::save_cevec(Exec(), path, system, options_for(set));
    CHECK((!verify(false).ok() && verify(false).looks_like_legacy_order));
    CHECK(verify(true).ok());
    for (int const nmax : {3, 9, 14}) {
      auto const loaded =
          io::load_cevec(Exec(), path, lattice_for(set), {.nmax = nmax, .legacy_order = true});
      CHECK(loaded.report.verified == Verified::index);
      CHECK(relative_distance(plain_basis(loaded.basis).vectors.back(), expected[nmax - 1]) < 1e-4);
    }
    Spinors const basis =
        fields_of<Complex>(std::vector(6, expected[0]), system.grid().fine(), Parity::odd);
    std::vector<double> eigenvalues;
    io::load_cevec_into(Exec(), path, system.grid(), basis, Spinors(), eigenvalues,
                        {.buffer_bytes = 100'000, .legacy_order = true});
    CHECK(relative_distance(dense_of(basis[5]), expected[5]) < 1e-4);
    check_error(ErrorKind::usage, {"2020"}, [&] {
      io::load_cevec(Exec(), path, lattice_for(set), {.keep_16bit = true, .legacy_order = true});
    });
  }

  TEST_CASE("loads and saves run while the caller computes and communicates") {
    SavedSet const saved;
    Lattice<5> const s_first(MPI_COMM_WORLD, {2, 4, 4, 4, 4}, {.checkerboard = {0, 1, 1, 1, 1}});
    for (int trial = 0; trial < 4; ++trial) {
      Lattice<5> const& lattice = trial < 2 ? saved.lattice : s_first;
      auto const system = tools::make_system(small_set, lattice);
      double const size = norm2(Exec(), system.coarse[0]);
      // The data cannot move until the caller has done its own work.
      std::promise<void> gate;
      io::FaultyStorage<> const gated(
          [opened = gate.get_future().share(),
           caller = std::this_thread::get_id()](io::StorageCall const&) {
            if (std::this_thread::get_id() != caller) opened.wait();
            return io::Fault::none;
          });
      Transport const transport = trial % 2 == 0 ? Transport::automatic : Transport::staged;
      auto loading = io::load_cevec_async(Exec(), saved.path, lattice,
                                          {.transport = transport, .threads = 1 + trial}, gated);
      CHECK(norm2(Exec(), system.coarse[0]) == doctest::Approx(size));
      if (system.grid().local_blocks() > 0) CHECK(!loading.ready());
      gate.set_value();
      auto options = options_for(small_set);
      options.transport = transport;
      auto saving = io::save_cevec_async(Exec(), saved.scratch / "copy", system, options);
      while (!loading.ready() || !saving.ready()) std::this_thread::yield();
      CHECK(saving.wait().total.bytes > 0);
      auto const loaded = loading.wait();
      CHECK(apply_formula(Action::compare, small_set, loaded) == 0);
      CHECK((loaded.report.verified == Verified::index && loaded.eigenvalues.size() == 14));
      CHECK(snapshot(saved.scratch / "copy") == snapshot(saved.path));
    }
  }

  TEST_CASE("errors in the background reach every rank at the wait, and harm nothing") {
    SavedSet const saved;
    auto const system = tools::make_system(small_set, saved.lattice);
    check_error(ErrorKind::usage, {"MPI_THREAD_MULTIPLE"}, [&] {
      io::load_cevec_async<io::MpiIoStorage>(Exec(), saved.path, saved.lattice).wait();
    });
    {
      auto const dropped =
          io::save_cevec_async(Exec(), saved.scratch / "dropped", system, options_for(small_set));
    }
    CHECK(holds_formula(saved.scratch / "dropped", small_set));
    flip_bit(saved.last_file, 9);
    auto const before = snapshot(saved.scratch.path());
    auto loading = io::load_cevec_async(Exec(), saved.path, saved.lattice);
    check_error(ErrorKind::corrupt, {saved.last_file}, [&] { loading.wait(); });
    if (world_rank() == 0) Kokkos::deep_copy(system.basis.view(), Complex(NAN, 0));
    auto saving = io::save_cevec_async(Exec(), saved.path, system, options_for(small_set));
    check_error(ErrorKind::usage, {saved.path, "NaN"}, [&] { saving.wait(); });
    check_error(ErrorKind::usage, {"already"}, [&] { saving.wait(); });
    CHECK(snapshot(saved.scratch.path()) == before);
  }
}

}  // namespace
}  // namespace latkit::test
