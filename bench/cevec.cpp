// Loading and saving compressed eigenvectors.
#include <sched.h>

#include <common/formula.hpp>
#include <common/scratch.hpp>
#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/save.hpp>
#include <latkit/io/cevec/verify.hpp>
#include <semaphore>
#include <thread>

#include "bus_limits.hpp"
#include "grid_vectors.hpp"
#include "peak_memory.hpp"
#include "standard_set.hpp"

namespace latkit::bench {
namespace {

using tools::Action;
using tools::apply_formula;
using tools::FormulaSet;
namespace cevec = detail::cevec;

constexpr std::array<std::uint32_t, 2> gpt_crcs{0x333F9710, 0x318E40BF};
constexpr char const* read_and_fill =
    on_host ? "read the same files + fill the output" : read_and_upload;

/// The files are cut along t and the ranks are not, so every rank reads part of every file.
Lattice<5> lattice_across_files(FormulaSet const& set) {
  return {MPI_COMM_WORLD,
          set.dims,
          {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {0, 0, 0, 1, 1}, .granularity = set.block}};
}

io::CevecSaveOptions save_options(FormulaSet const& set, bool sync) {
  return {.layout = set.layout, .nsingle = set.nsingle, .sync = sync};
}

/// The stored bytes of the first `nmax` vectors.
FileRanges ranges_of(io::CevecInfo const& info, int nmax = std::numeric_limits<int>::max()) {
  FileRanges ranges;
  for (int file = 0; file < info.files(); ++file) {
    std::string const path =
        info.path + "/" + cevec::folder_name(file, info.files()) + "/" + cevec::data_name(file);
    for (cevec::Section const& section : cevec::sections(info.shape)) {
      int const wanted = std::clamp(section.is_coarse ? nmax : nmax - section.vectors.first, 0,
                                    section.vectors.count);
      std::int64_t const runs =
          section.is_coarse || wanted == section.vectors.count ? 1 : section.blocks;
      for (std::int64_t block = 0; block < runs; ++block) {
        ranges.add(path, section.offset(block, section.vectors.first),
                   wanted * section.unit_bytes() * section.blocks / runs);
      }
    }
  }
  return ranges;
}

std::vector<Bytes> outputs_of(io::CevecSystem<> const& system) {
  return {bytes_of(system.basis.view()), bytes_of(system.coarse.view()),
          bytes_of(system.basis.packed_view()), bytes_of(system.coarse.packed_view())};
}

/// The outputs are spoilt before each load, so that what is checked is what the last one wrote. On
/// a CPU the limit does that itself.
Timing race_load(Step const& load, FileRanges const& ranges, std::vector<Bytes> const& outputs,
                 int rounds) {
  if (on_host) return race(load, read_fill_limits(ranges, [&] { return outputs; }), rounds);
  return race(load, upload_limits(ranges), rounds, [&] {
    for (Bytes const output : outputs) Kokkos::deep_copy(Exec(), on_device(output), 1);
  });
}

std::map<std::string, double> phase_seconds(Report const& report) {
  std::map<std::string, double> seconds;
  for (Phase const phase : all_phases) {
    if (report.phases[phase].bytes > 0)
      seconds[detail::concat(to_string(phase), "_seconds")] = report.phases[phase].seconds;
  }
  return seconds;
}

/// Removes a set's files but keeps its folders, for the limit to write into.
void remove_files(std::string const& path) {
  if (tools::world_rank() != 0) return;
  std::vector<std::filesystem::path> files;
  for (auto const& entry : std::filesystem::recursive_directory_iterator(path)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  for (auto const& file : files) std::filesystem::remove(file);
}

/// Both sides write new files; removing the last round's is not timed.
void measure_save(std::string const& name, FormulaSet const& set, io::CevecSystem<> const& system,
                  tools::Scratch const& scratch, bool sync, int rounds) {
  std::string const plain = scratch / "plain";
  std::string const path = scratch / "set";
  io::save_cevec(Exec(), plain, system, save_options(set, false));
  auto const expected = io::read_cevec_info(MPI_COMM_WORLD, plain);
  Report report;
  Step const save = [&] { report = io::save_cevec(Exec(), path, system, save_options(set, sync)); };
  Step const clear = [&] {
    remove_files(plain);
    if (tools::world_rank() == 0) std::filesystem::remove_all(path);
  };
  // A CPU's limit writes from the basis itself, which is larger than the files.
  Bytes const basis = bytes_of(system.basis.view());
  if (on_host && std::ssize(basis) < expected.total_bytes() / tools::world_size() + 4096) {
    throw Error(ErrorKind::usage, "", "the blocks are spread too unevenly over these ranks");
  }
  FileRanges const ranges = ranges_of(expected);
  Timing const timing =
      race(save, on_host ? write_limits(ranges, basis, sync) : download_limits(ranges, sync),
           rounds, clear);
  auto extra = phase_seconds(report);
  clear();
  extra["peak_extra_mib"] = peak_extra_mib(save);
  auto const verdict = io::verify_cevec(Exec(), MPI_COMM_WORLD, path);
  // GPT wrote the CPU's set. Any other is loaded again.
  auto const is_right = [&] {
    if (set.nbasis == cpu_set.nbasis) return std::ranges::equal(verdict.info.crcs, gpt_crcs);
    auto loaded = system;
    for (Bytes const output : outputs_of(loaded)) Kokkos::deep_copy(Exec(), on_device(output), 1);
    io::load_cevec_into(Exec(), path, loaded);
    bool const same = apply_formula(Action::compare, set, loaded) == 0;
    apply_formula(Action::fill, set, system);
    return same;
  };
  std::string const limit =
      on_host ? "plain write of as many bytes from memory" : download_and_write;
  record({name, timing, limit + (sync ? ", with fsync" : ""), expected.total_bytes(),
          verdict.ok() && is_right(), extra});
  if (tools::world_rank() == 0) std::filesystem::remove_all(plain);
}

/// A set on disk, synced so that write-back does not disturb the timings.
struct StoredSet {
  FormulaSet set;
  tools::Scratch scratch;
  std::string path = scratch / "set";
  Lattice<5> lattice = lattice_across_files(set);
  io::CevecInfo info;

  /// With a `name`, the save is measured too.
  explicit StoredSet(FormulaSet const& formula, std::string const& name = "") : set(formula) {
    auto const system = tools::make_system(set, lattice);
    if (name.empty()) {
      io::save_cevec(Exec(), path, system, save_options(set, true));
    } else {
      measure_save(name, set, system, scratch, true, 1);
    }
    info = io::read_cevec_info(MPI_COMM_WORLD, path);
  }
};

/// Whether a system that keeps 16 bits holds the stored set: saved again, it has the same CRCs.
bool holds_stored_bytes(io::CevecSystem<> const& system, StoredSet const& stored) {
  std::string const path = stored.scratch / "again";
  io::save_cevec(Exec(), path, system, save_options(stored.set, false));
  return io::read_cevec_info(MPI_COMM_WORLD, path).crcs == stored.info.crcs;
}

void measure_system_load(std::string const& name, StoredSet const& stored,
                         Lattice<5> const& lattice, io::CevecLoadOptions<> const& options,
                         Verified method, int rounds) {
  auto system = io::load_cevec(Exec(), stored.path, lattice, options);
  FileRanges const ranges =
      ranges_of(stored.info, options.nmax.value_or(std::numeric_limits<int>::max()));
  Report report;
  Step const load = [&] { report = io::load_cevec_into(Exec(), stored.path, system, options); };
  Timing const timing = race_load(load, ranges, outputs_of(system), rounds);
  bool const is_right = options.keep_16bit
                            ? holds_stored_bytes(system, stored)
                            : apply_formula(Action::compare, stored.set, system) == 0;
  record({name, timing,
          std::string(read_and_fill) + (options.nmax ? ", for just the needed bytes" : ""),
          ranges.bytes(), is_right && report.verified == method, phase_seconds(report)});
}

void measure_fresh_load(std::string const& name, StoredSet const& stored, int rounds) {
  auto const memory = io::cevec_load_memory(stored.info, stored.lattice);
  std::int64_t const result_bytes = memory.basis + memory.coarse;
  std::optional<io::CevecSystem<>> system;
  Kokkos::View<std::byte*, Exec> fresh;
  Step const release = [&] {
    system.reset();
    fresh = {};
  };
  Step const load = [&] {
    system = io::load_cevec(Exec(), stored.path, stored.lattice, {.verify = io::Verify::crc});
  };
  auto const allocate = [&] {
    fresh = detail::allocate<decltype(fresh)>("fresh", result_bytes);
    return std::vector{bytes_of(fresh)};
  };
  FileRanges const ranges = ranges_of(stored.info);
  std::vector<Step> limits = on_host ? read_fill_limits(ranges, allocate) : upload_limits(ranges);
  for (Step& limit : limits) {
    if (!on_host)
      limit = [limit, allocate] {
        allocate();
        limit();
      };
  }
  Timing const timing = race(load, limits, rounds, release);
  release();
  double const extra = peak_extra_mib(load, on_gpu ? 0 : result_bytes);
  record({name,
          timing,
          on_host ? "read the same files + fill fresh huge pages"
                  : std::string("allocate + ") + read_and_upload,
          stored.info.total_bytes(),
          system && apply_formula(Action::compare, stored.set, *system) == 0,
          {{"peak_extra_mib", extra}}});
}

template <FieldRange Vectors>
void measure_load_into(std::string const& name, StoredSet const& stored, BlockGrid<5> const& grid,
                       Vectors const& basis, Vectors const& coarse,
                       std::vector<Bytes> const& outputs) {
  std::vector<double> eigenvalues;
  Step const load = [&] {
    io::load_cevec_into(Exec(), stored.path, grid, basis, coarse, eigenvalues,
                        {.verify = io::Verify::crc});
  };
  double const extra = peak_extra_mib(load);
  Timing const timing = race_load(load, ranges_of(stored.info), outputs, 5);
  record({name,
          timing,
          read_and_fill,
          stored.info.total_bytes(),
          apply_formula(Action::compare, stored.set, grid, basis) +
                  apply_formula(Action::compare, stored.set, grid, coarse) ==
              0,
          {{"peak_extra_mib", extra}}});
}

void measure_field_load(std::string const& name, StoredSet const& stored,
                        Lattice<5> const& lattice) {
  using Vectors = std::vector<Field<Kokkos::complex<float>, 5>>;
  BlockGrid<5> const grid = stored.info.block_grid(lattice);
  Vectors basis;
  Vectors coarse;
  std::vector<Bytes> outputs;
  outputs.reserve(stored.set.nbasis + stored.set.neig);
  for (int i = 0; i < stored.set.nbasis; ++i) {
    outputs.push_back(bytes_of(basis.emplace_back("basis", lattice, 12, Parity::odd).view()));
  }
  for (int j = 0; j < stored.set.neig; ++j) {
    outputs.push_back(
        bytes_of(coarse.emplace_back("coarse", grid.coarse(), stored.set.nbasis).view()));
  }
  measure_load_into(name, stored, grid, basis, coarse, outputs);
}

/// As GPT holds a set: the fifth axis first, and coarse vectors in pieces of 10 components.
void measure_grid_load(std::string const& name, StoredSet const& stored, Lattice<5> const& lattice,
                       int lanes) {
  FormulaSet const& set = stored.set;
  BlockGrid<5> const grid = stored.info.block_grid(lattice);
  GridLayout<5> const layout{grid_lanes<5>(lanes)};
  GridVectors const basis(set.nbasis, lattice, 12, Parity::odd, layout);
  GridVectors const coarse(set.neig, grid.coarse(), set.nbasis, Parity::all, layout,
                           set.nbasis / 10);
  std::vector<Bytes> outputs;
  for (GridVectors const* const vectors : {&basis, &coarse}) {
    for (auto const& array : vectors->arrays) outputs.push_back(bytes_of(array));
  }
  measure_load_into(name, stored, grid, basis.fields, coarse.fields, outputs);
}

/// A parallel file system's latency: each read of data takes 2 ms longer, and 32 are served at
/// once.
struct DistantStorage : io::PosixStorage {
  struct File {
    io::PosixFile inner;
    bool is_data;

    std::int64_t size() const { return inner.size(); }
    std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
      static std::counting_semaphore<32> servers(32);
      if (is_data) {
        servers.acquire();
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        servers.release();
      }
      return inner.read_at(offset, bytes);
    }
  };

  bool is_delayed = false;

  File open(std::string const& path) const {
    return {PosixStorage::open(path), is_delayed && path.ends_with(".compressed")};
  }
};

/// Kokkos's `partition_space` would keep all threads, unless OpenMP's nesting is on.
template <ExecutionSpace Space>
Space with_one_thread() {
#ifdef KOKKOS_ENABLE_OPENMP
  if constexpr (std::same_as<Space, Kokkos::OpenMP>) return Space(1);
#endif
  return {};
}

void measure_latency(std::string const& name, StoredSet const& stored) {
  Exec const alone = with_one_thread<Exec>();
  if (!on_gpu && alone.concurrency() != 1) throw Error(ErrorKind::usage, "", "needs one thread");
  auto system = io::load_cevec(Exec(), stored.path, stored.lattice);
  auto const load = [&](bool is_delayed) {
    return [&, is_delayed] {
      io::load_cevec_into(alone, stored.path, system, {.verify = io::Verify::crc},
                          DistantStorage{{}, is_delayed});
    };
  };
  Step const spoil = [&] {
    for (Bytes const output : outputs_of(system)) Kokkos::deep_copy(Exec(), on_device(output), 1);
  };
  // The readers inherit this binding, and so gain no second core.
  cpu_set_t all_cores;
  cpu_set_t one_core{};
  sched_getaffinity(0, sizeof(all_cores), &all_cores);
  CPU_SET(sched_getcpu(), &one_core);
  if (!on_gpu) sched_setaffinity(0, sizeof(one_core), &one_core);
  Timing const timing = race(load(true), {load(false)}, 5, spoil);
  sched_setaffinity(0, sizeof(all_cores), &all_cores);
  record({name,
          timing,
          "the same load without the delay",
          stored.info.total_bytes(),
          apply_formula(Action::compare, stored.set, system) == 0,
          {},
          {},
          on_gpu ? 0 : 1});
}

void measure_loads() {
  StoredSet const stored(standard_set);
  // A set from GPT has no index, so the target is for the CRC.
  measure_system_load("cevec-load", stored, stored.lattice, {.verify = io::Verify::crc},
                      Verified::crc, 12);
  measure_system_load("cevec-load/indexed", stored, stored.lattice, {}, Verified::index, 5);
  measure_system_load("cevec-load/16-bit", stored, stored.lattice,
                      {.verify = io::Verify::crc, .keep_16bit = true}, Verified::crc, 5);
  measure_fresh_load("cevec-load/fresh-memory", stored, 3);
  measure_field_load("cevec-load/fields", stored, stored.lattice);
  cevec::AxisMap axes;
  axes.lattice_axes = {4, 0, 1, 2, 3};
  Lattice<5> const s_first{MPI_COMM_WORLD,
                           axes.to_lattice(stored.set.dims),
                           {.checkerboard = {0, 1, 1, 1, 1},
                            .ranks = axes.to_lattice(stored.lattice.rank_grid()),
                            .granularity = axes.to_lattice(stored.set.block)}};
  measure_field_load("cevec-load/fields-s-first", stored, s_first);
  if (tools::world_size() == 1) {
    measure_grid_load("cevec-load/grid-layout", stored, s_first, 8);
    measure_grid_load("cevec-load/grid-layout-4-lanes", stored, s_first, 4);
    return measure_latency("cevec-load/latency", stored);
  }
  measure_field_load("cevec-load/fields-cut-blocks", stored,
                     {MPI_COMM_WORLD,
                      stored.set.dims,
                      {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {1, 1, 1, 1, 0}}});
}

void measure_partial_load() {
  StoredSet const stored(standard_set);
  measure_system_load("cevec-load-partial", stored, stored.lattice, {.nmax = 10}, Verified::index,
                      25);
  measure_system_load("cevec-load-partial/no-index", stored, stored.lattice,
                      {.nmax = 10, .verify = io::Verify::crc}, Verified::crc, 5);
}

void measure_saves() {
  tools::Scratch const scratch;
  // One file for each rank if there are two, as GPT saves.
  Lattice<5> const lattice(MPI_COMM_WORLD, standard_set.dims,
                           {.checkerboard = {1, 1, 1, 1, 0}, .granularity = standard_set.block});
  auto const system = tools::make_system(standard_set, lattice);
  measure_save("cevec-save", standard_set, system, scratch, false, on_gpu ? 3 : 10);
  measure_save("cevec-save/fsync", standard_set, system, scratch, true, on_gpu ? 1 : 2);
}

void measure_verify(std::string const& name, StoredSet const& stored, int rounds) {
  bool ok = false;
  Step const verify = [&] { ok = io::verify_cevec(Exec(), MPI_COMM_WORLD, stored.path).ok(); };
  Timing const timing =
      race(verify, read_fill_limits(ranges_of(stored.info), [] { return std::vector<Bytes>(); }),
           rounds);
  record({name,
          timing,
          "read the same files",
          stored.info.total_bytes(),
          ok,
          {{"peak_extra_mib", peak_extra_mib(verify)}}});
}

/// Ten times the vectors, in one file of 8.6 GB. It needs 13 GB of memory.
void measure_large_set() {
  FormulaSet const set{cpu_set.dims, cpu_set.block, {1, 1, 1, 1}, 600, 200, 2000};
  StoredSet const stored(set, "cevec-large/save");
  measure_verify("cevec-large/verify", stored, 1);
  measure_fresh_load("cevec-large/load", stored, 1);
}

Case const load_case("cevec-load", measure_loads);
Case const partial_case("cevec-load-partial", measure_partial_load);
Case const save_case("cevec-save", measure_saves);
Case const large_case("cevec-large", measure_large_set);

}  // namespace
}  // namespace latkit::bench
