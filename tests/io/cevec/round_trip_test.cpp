// Saving and loading good sets.
#include "support/events.hpp"
#include "support/sets.hpp"

namespace latkit::test {
namespace {

struct RandomCase {
  FormulaSet set;
  Random random;

  explicit RandomCase(int seed) : random(seed) {
    set.seed = seed;
    set.spread = random.between(0, 30);
    for (int axis = 0; axis < 4; ++axis) {
      set.block[axis] = axis == seed % 4 ? 2 : random.between(1, 3);
      set.layout[axis] = random.between(1, 2);
      int const per_file = set.block[axis] * set.layout[axis] % 2 == 1 ? 2 : random.between(1, 2);
      set.dims[axis] = set.block[axis] * set.layout[axis] * per_file;
    }
    set.block[4] = random.between(1, 2);
    set.dims[4] = set.block[4] * random.between(1, 2);
    set.nsingle = random.between(0, 3);
    set.nbasis = set.nsingle + 5 * random.between(set.nsingle == 0, 1);
    set.neig = random.between(0, 7);
  }

  Lattice<5> lattice(MPI_Comm comm) {
    Coord<5> const order =
        random.between(0, 1) == 0 ? Coord<5>{0, 1, 2, 3, 4} : Coord<5>{4, 0, 1, 2, 3};
    Coord<5> const dims = select_axes(set.dims, order);
    return {comm, dims, random_boxes(random, dims, select_axes(s_last, order))};
  }

  std::int64_t buffer_bytes() {
    return std::array{20'000, 300'000, 64'000'000}[random.between(0, 2)];
  }
  Transport transport() {
    return random.between(0, 1) == 0 ? Transport::automatic : Transport::staged;
  }
};

/// Loads into the fields that `make` gives, and saves them again.
template <class MakeField>
void check_fields(std::string const& path, std::string const& copy, RandomCase& trial,
                  MakeField const& make) {
  FormulaSet const& set = trial.set;
  auto const info = io::read_cevec_info(MPI_COMM_WORLD, path);
  BlockGrid<5> const grid = info.block_grid(trial.lattice(MPI_COMM_WORLD));
  Lattice<5> const blocks(MPI_COMM_WORLD, grid.coarse().extents(),
                          random_boxes(trial.random, grid.coarse().extents(), {}));
  std::vector<decltype(make(blocks, 1, Parity::all))> basis;
  decltype(basis) coarse;
  while (std::ssize(basis) < set.nbasis) basis.push_back(make(grid.fine(), 12, Parity::odd));
  while (std::ssize(coarse) < set.neig) coarse.push_back(make(blocks, set.nbasis, Parity::all));
  std::vector<double> eigenvalues;
  io::load_cevec_into(Exec(), path, grid, basis, coarse, eigenvalues,
                      {.buffer_bytes = trial.buffer_bytes(), .transport = trial.transport()});
  CHECK(apply_formula(Action::compare, set, grid, basis) == 0);
  CHECK(apply_formula(Action::compare, set, grid, coarse) == 0);
  apply_formula(Action::fill, set, grid, basis);
  apply_formula(Action::fill, set, grid, coarse);
  auto options = options_for(set);
  options.buffer_bytes = trial.buffer_bytes();
  options.transport = trial.transport();
  io::save_cevec(Exec(), copy, grid, basis, coarse, eigenvalues, options);
  CHECK(snapshot(copy) == snapshot(path));
}

/// Has only what a reader needs, and is not thread-safe.
struct ReadOnlyStorage {
  struct File {
    io::PosixFile file;
    std::int64_t size() const { return file.size(); }
    std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
      CHECK(std::this_thread::get_id() == owner);
      return file.read_at(offset, bytes);
    }
    std::thread::id owner = std::this_thread::get_id();
  };
  static File open(std::string const& path) { return {io::PosixStorage::open(path)}; }
  static PathKind kind(std::string const& path) { return io::PosixStorage::kind(path); }
  static std::vector<DirectoryEntry> list(std::string const& path) {
    return io::PosixStorage::list(path);
  }
};

TEST_SUITE("cevec") {
  TEST_CASE("the formula's sets get the checksums that GPT gave them") {
    std::vector<std::pair<FormulaSet, std::vector<std::uint32_t>>> const pinned{
        {{{4, 4, 4, 8, 2}, {2, 2, 2, 2, 2}, {1, 1, 1, 1}, 20, 10, 24, 2, 0}, {0x393050AD}},
        {{{8, 4, 4, 8, 2}, {2, 2, 2, 2, 2}, {2, 1, 1, 2}, 12, 2, 10, 4, 1},
         {0xB54ACB36, 0x3C4A6729, 0x39DF0581, 0xFC0E4AC7}},
        {{{6, 6, 4, 4, 3}, {3, 3, 2, 1, 3}, {2, 2, 1, 1}, 12, 2, 10, 7, 1},
         {0xFC34F8AD, 0x13D1BA5B, 0x9E795D65, 0xC8CD9F12}},
        {{{4, 4, 4, 4, 6}, {2, 2, 2, 2, 2}, {1, 2, 1, 1}, 12, 2, 10, 8, 0},
         {0xBA6FDECD, 0x19F52B19}},
        {{{4, 4, 4, 4, 2}, {2, 2, 2, 2, 2}, {1, 1, 1, 2}, 12, 2, 20, 9, 100},
         {0x5E26CC71, 0x2DD53316}},
        {{{4, 4, 4, 4, 2}, {2, 2, 2, 2, 2}, {1, 1, 2, 1}, 10, 0, 12, 3, 0},
         {0xE41596DB, 0xC22302F8}},
        {{{4, 4, 4, 4, 2}, {2, 2, 2, 2, 2}, {1, 1, 1, 1}, 8, 8, 12, 1, 0}, {0x6CE614F2}}};
    tools::Scratch const scratch;
    for (auto const& [set, crcs] : pinned) {
      save_formula(scratch / "set", set, gpt_options(set));
      CHECK(io::read_cevec_info(MPI_COMM_WORLD, scratch / "set").crcs == crcs);
      CHECK(holds_formula(scratch / "set", set));
    }
  }

  TEST_CASE("any rank layout writes the bytes that one rank writes, and reads them back") {
    ReversedWorld const reversed;
    for (int seed = 1; seed <= 16; ++seed) {
      CAPTURE(seed);
      RandomCase trial(seed);
      FormulaSet const& set = trial.set;
      tools::Scratch const scratch;
      on_root([&] {
        io::save_cevec(Exec(), scratch / "serial",
                       tools::make_system(set, lattice_for(set, MPI_COMM_SELF)), options_for(set));
      });
      auto options = options_for(set);
      options.buffer_bytes = trial.buffer_bytes();
      options.transport = trial.transport();
      io::save_cevec(Exec(), scratch / "set",
                     tools::make_system(set, trial.lattice(reversed.handle())), options);
      CHECK(snapshot(scratch / "set") == snapshot(scratch / "serial"));

      int const nmax = trial.random.between(0, 9);
      auto const verify = static_cast<io::Verify>(seed % 3);
      auto const loaded = io::load_cevec(Exec(), scratch / "set", trial.lattice(MPI_COMM_WORLD),
                                         {.nmax = nmax,
                                          .verify = verify,
                                          .buffer_bytes = trial.buffer_bytes(),
                                          .transport = trial.transport()});
      CHECK(apply_formula(Action::compare, set, loaded) == 0);
      CHECK(loaded.basis.size() == std::min(nmax, set.nbasis));
      CHECK(loaded.coarse.size() == std::min(nmax, set.neig));
      CHECK(std::ssize(loaded.eigenvalues) == set.neig);
      CHECK(loaded.report.verified ==
            std::array{Verified::index, Verified::crc, Verified::no}[seed % 3]);
    }
  }

  TEST_CASE("the caller's fields load and save, on boxes that cut blocks and in any site order") {
    for (int seed = 21; seed <= 32; ++seed) {
      CAPTURE(seed);
      RandomCase trial(seed);
      tools::Scratch const scratch;
      save_formula(scratch / "set", trial.set, options_for(trial.set));
      if (seed % 3 == 0) {
        check_fields(scratch / "set", scratch / "copy", trial,
                     [&](Lattice<5> const& lattice, int components, Parity parity) {
                       return Field<Complex, 5>("f", lattice, components, parity,
                                                {0, trial.random.between(0, 1), 0, 0, 0});
                     });
      } else if (seed % 3 == 1) {
        check_fields(scratch / "set", scratch / "copy", trial,
                     [](Lattice<5> const& lattice, int components, Parity parity) {
                       Kokkos::View<Complex**, ComponentMajor> const view(
                           "v", lattice.local_sites(parity).size(), components);
                       return wrap(lattice, view, parity,
                                   AxisOrder<5>(lattice, parity, {4, 0, 1, 2, 3}));
                     });
      } else {
        check_fields(scratch / "set", scratch / "copy", trial,
                     lane_field<Kokkos::complex<double>, 5>);
      }
    }
  }

  TEST_CASE("blocks larger than a chunk move in pieces, and working memory keeps its bound") {
    FormulaSet const set{{8, 8, 4, 8, 10}, {4, 4, 4, 4, 10}, {1, 1, 1, 2}, 12, 2, 3};
    tools::Scratch const scratch;
    save_formula(scratch / "set", set, options_for(set));
    auto system = tools::make_system(set, lattice_for(set));
    for (Transport const transport : {Transport::automatic, Transport::staged}) {
      auto options = options_for(set);
      options.buffer_bytes = 600'000;
      options.transport = transport;
      apply_formula(Action::fill, set, system);
      CHECK(observe([&] {
              io::save_cevec(Exec(), scratch / "copy", system, options);
            }).peak_bytes <= 600'000);
      CHECK(snapshot(scratch / "copy") == snapshot(scratch / "set"));
      io::CevecLoadOptions<> const load{.buffer_bytes = 600'000, .transport = transport};
      CHECK(observe([&] {
              io::load_cevec_into(Exec(), scratch / "set", system, load);
            }).peak_bytes <= 600'000);
      CHECK(apply_formula(Action::compare, set, system) == 0);

      auto const memory = io::cevec_load_memory(
          io::read_cevec_info(MPI_COMM_WORLD, scratch / "set"), lattice_for(set), load);
      CHECK(memory.basis == 8 * static_cast<std::int64_t>(system.basis.view().size()));
      CHECK(memory.coarse == 8 * static_cast<std::int64_t>(system.coarse.view().size()));
      Events const events =
          observe([&] { io::load_cevec(Exec(), scratch / "set", lattice_for(set), load); });
      CHECK(events.peak_bytes <= memory.total());
      for (auto const& labels : {events.kernels, events.allocations}) {
        for (auto const& name : labels)
          CHECK((name.starts_with("latkit::") || name.starts_with("Kokkos::")));
      }
    }
  }

  TEST_CASE("repartition gives what a save to that layout gives, also in place") {
    for (int seed = 41; seed <= 48; ++seed) {
      RandomCase trial(seed);
      FormulaSet other = trial.set;
      for (int axis = 0; axis < 4; ++axis) {
        other.layout[axis] =
            trial.random.between(0, 2) > 0 ? 1 : other.dims[axis] / other.block[axis];
      }
      tools::Scratch const scratch;
      save_formula(scratch / "set", trial.set, gpt_options(trial.set));
      save_formula(scratch / "expected", other, options_for(other));
      std::string const destination = scratch / (seed % 2 == 0 ? "set" : "new");
      io::repartition_cevec(
          Exec(), MPI_COMM_WORLD, scratch / "set", destination, other.layout,
          {.dims = other.dims, .sync = false, .buffer_bytes = trial.buffer_bytes()});
      CHECK(snapshot(destination) == snapshot(scratch / "expected"));
    }
  }

  TEST_CASE("other storage policies and memory spaces give the same") {
    SavedSet const saved;
    auto const system = tools::make_system(small_set, saved.lattice);
    io::save_cevec<io::MpiIoStorage, io::ZlibCrc32>(Exec(), saved.scratch / "mpi", system,
                                                    options_for(small_set));
    CHECK(snapshot(saved.scratch / "mpi") == snapshot(saved.path));
    CHECK(apply_formula(Action::compare, small_set,
                        io::load_cevec<io::MpiIoStorage>(Exec(), saved.path, saved.lattice)) == 0);
    auto const split = io::load_cevec<ReadOnlyStorage>(
        Exec(), saved.path, saved.lattice, io::CevecLoadOptions<Kokkos::HostSpace, Exec>{});
    static_assert(std::same_as<decltype(split.basis)::memory_space, Kokkos::HostSpace>);
    CHECK(apply_formula(Action::compare, small_set, split) == 0);

    io::MemoryStorage const memory;
    auto const alone = tools::make_system(small_set, lattice_for(small_set, MPI_COMM_SELF));
    for (int time = 0; time < 2; ++time)
      io::save_cevec(Exec(), "a/set", alone, options_for(small_set), memory);
    CHECK(memory.list("a").size() == 1);
    CHECK(apply_formula(Action::compare, small_set,
                        io::load_cevec(Exec(), "a/set", saved.lattice, {}, memory)) == 0);
  }

  TEST_CASE("by default a save is lossless, NaN included, and zero vectors survive 16 bits") {
    tools::Scratch const scratch;
    auto system = tools::make_system(small_set, lattice_for(small_set));
    Kokkos::deep_copy(Kokkos::subview(system.coarse.view(), 3, Kokkos::ALL, Kokkos::ALL),
                      Complex(NAN, INFINITY));
    io::save_cevec(Exec(), scratch / "deep/er/set/", system);
    auto const exact = io::load_cevec(Exec(), scratch / "deep/er/set", system.grid().fine());
    for (int j : {2, 3}) CHECK(fingerprint(exact.coarse[j]) == fingerprint(system.coarse[j]));

    Kokkos::deep_copy(system.basis.view(), Complex());
    Kokkos::deep_copy(system.coarse.view(), Complex());
    auto const report = io::save_cevec(Exec(), scratch / "zero", system, {.nsingle = 7});
    CHECK(mentions(report.notices, "GPT cannot read"));
    auto const zero = io::load_cevec(Exec(), scratch / "zero", system.grid().fine());
    auto const basis = on_host(zero.basis.view());
    CHECK(std::all_of(basis.data(), basis.data() + basis.size(),
                      [](Complex const& z) { return z == Complex(); }));
    CHECK(norm2(Exec(), zero.coarse[0]) == 0);
  }

  TEST_CASE("the report and the progress count every byte") {
    SavedSet const saved;
    std::int64_t const bytes = io::read_cevec_info(MPI_COMM_WORLD, saved.path).total_bytes();
    Progress last;
    auto const report =
        saved.load({.progress = [&](Progress const& progress) { last = progress; }}).report;
    CHECK(last.done == last.total);
    CHECK(saved.lattice.comm().all_reduce(last.done, MPI_SUM) == bytes);
    for (Phase const phase : {Phase::read, Phase::checksum, Phase::decode}) {
      CHECK(report.phases[phase].bytes == bytes);
      CHECK(report.phases[phase].seconds > 0);
    }
    check_error(ErrorKind::io, {"cancelled"}, [&] {
      saved.load({.progress = [](Progress const&) {
        if (world_rank() == 0) throw std::runtime_error("cancelled");
      }});
    });
  }

  TEST_CASE("other writers' variants load") {
    FormulaSet set{{6, 6, 4, 4, 1}, {2, 2, 2, 2, 1}, {3, 3, 2, 2}, 4, 100, 2};
    tools::Scratch const scratch;
    std::string const path = scratch / "set";
    save_formula(path, set, gpt_options(set));
    // Qlattice and CPS round the files of a folder up, and Grid leaves empty folders.
    on_root([&] {
      for (int file = 1; file < 36; ++file) {
        auto const name = [&](int folder) {
          return path + "/" + detail::zero_padded(folder, 2) + "/" + detail::cevec::data_name(file);
        };
        std::filesystem::rename(name(file), name(file / 2));
      }
    });
    CHECK(holds_formula(path, set));

    edit_file(path + "/metadata.txt", [](std::string const& text) {
      return text.substr(0, text.find("crc32[35]")) + "crc32[35] = 0\n";
    });
    auto const unchecked = io::load_cevec(Exec(), path, lattice_for(set));
    CHECK(apply_formula(Action::compare, set, unchecked) == 0);
    CHECK(unchecked.report.verified == Verified::no);
    CHECK(mentions(unchecked.report.notices, "placeholder"));
  }

  TEST_CASE("eigen-comp's .meta files stand in for metadata.txt") {
    SavedSet const saved(gpt_options(small_set));
    auto const crcs = io::read_cevec_info(MPI_COMM_WORLD, saved.path).crcs;
    auto const meta = [&](int file) {
      return detail::concat(saved.path, "/0", file, "/000000000", file, ".meta");
    };
    on_root([&] {
      std::string const text = read_all(saved.metadata);
      for (int file = 0; file < 4; ++file) {
        write_all(meta(file),
                  detail::concat("crc32 = ", detail::cevec::format_crc(crcs[file]), "\n",
                                 text.substr(0, text.find("crc32")), "index = ", file, "\n"));
      }
      std::filesystem::remove(saved.metadata);
      std::filesystem::remove(saved.eigenvalues);
    });
    CHECK(holds_formula(saved.path, small_set));
    edit_file(meta(2),
              [](std::string const& text) { return replaced(text, "neig = 14", "neig = 13"); });
    check_error(ErrorKind::format, {meta(2), "contradicts"}, [&] { saved.load(); });
    on_root([&] { std::filesystem::remove(meta(2)); });
    check_error(ErrorKind::corrupt, {"0000000002.meta is missing"}, [&] { saved.load(); });
  }
}

}  // namespace
}  // namespace latkit::test
