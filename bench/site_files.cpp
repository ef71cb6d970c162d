// Loading gauge files, checkpoints and field files, against a plain read of the same bytes.
#include <common/scratch.hpp>
#include <latkit/gauge/group.hpp>
#include <latkit/io/field_files/reader.hpp>
#include <latkit/io/field_files/writer.hpp>
#include <latkit/io/gauge/load.hpp>
#include <latkit/io/gauge/save.hpp>
#include <latkit/io/npy_field.hpp>
#include <latkit/lattice/fingerprint.hpp>
#include <latkit/lattice/linear.hpp>

#include "limits.hpp"

namespace latkit::bench {
namespace {

/// Reads each thread's share of the files into its share of `memory`, in steps of several sizes.
std::vector<Step> plain_reads(std::vector<std::string> const& paths, std::int64_t bytes) {
  // Whole cache lines for each thread, and no more than the files have.
  std::int64_t const granule = 64 * std::ssize(paths) * detail::HostWorkers(Exec()).count();
  auto const memory = detail::allocate_zeroed<HostBytes>(
      "bench::read", bytes / tools::world_size() / granule * granule);
  FileRanges ranges;
  for (std::string const& path : paths) {
    ranges.add(path, 0,
               static_cast<std::int64_t>(memory.size() / paths.size()) * tools::world_size());
  }
  std::vector<Step> forms;
  for (std::int64_t const step : {256 << 10, 4 << 20}) {
    forms.emplace_back([=] {
      on_threads([&](int thread, int threads) {
        std::byte* next = memory.data() + memory.size() / threads * thread;
        ranges.for_share(thread, threads, O_RDONLY, step,
                         [&](io::PosixFile const& file, std::int64_t offset, std::int64_t count) {
                           read_all_of(file, offset,
                                       Bytes(std::exchange(next, next + count), count));
                         });
      });
    });
  }
  return forms;
}

using LinkFileCall = std::function<void(std::string const&, GaugeField<> const&)>;

void measure_link_load(std::string const& name, LinkFileCall const& save,
                       LinkFileCall const& load) {
  tools::Scratch const scratch;
  std::string const path = scratch / "links";
  Lattice<4> const lattice(MPI_COMM_WORLD, {24, 24, 24, 48});
  GaugeField<> const saved("saved", lattice);
  GaugeField<> const loaded("loaded", lattice);
  set_random_links(Exec(), saved, 1, 0.5);
  save(path, saved);
  std::int64_t const bytes = 576 * lattice.volume();
  Timing const timing = race([&] { load(path, loaded); }, plain_reads({path}, bytes), 7);
  record({name, timing, "plain read of the same bytes into host memory", bytes,
          fingerprint(loaded) == fingerprint(saved)});
}

void measure_gauge_load() {
  measure_link_load(
      "gauge-load",
      [](auto const& path, auto const& links) {
        io::save_gauge(Exec(), path, links, {.sync = false});
      },
      [](auto const& path, auto const& links) { io::load_gauge(Exec(), path, links); });
}

void measure_npy_load() {
  measure_link_load(
      "npy-load",
      [](auto const& path, auto const& links) {
        io::save_npy(Exec(), path, links, {.sync = false});
      },
      [](auto const& path, auto const& links) { io::load_npy(Exec(), path, links); });
}

/// Opens a file of vectors in single precision, and reads them all, with their checksums.
void measure_vector_load(std::string const& name, io::FieldFileWriterOptions options,
                         Coord<5> const& extents, Parity parity, int components, int count) {
  using Vector = Field<Kokkos::complex<float>, 5>;
  tools::Scratch const scratch;
  std::string const path = scratch / "vectors";
  Lattice<5> const lattice(MPI_COMM_WORLD, extents,
                           {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {0, 0, 0, 0, 1}});
  std::vector<Vector> saved;
  std::vector<Vector> loaded;
  for (int k = 0; k < count; ++k) {
    set_gaussian(Exec(), saved.emplace_back("saved", lattice, components, parity), k);
    loaded.emplace_back("loaded", lattice, components, parity);
  }
  options.sync = false;
  io::FieldFileWriter writer(MPI_COMM_WORLD, path, options);
  writer.write_vectors(Exec(), saved, {.axes = extents[4] > 1 ? 5 : 4});
  std::int64_t const bytes = writer.commit().total.bytes;
  std::vector<std::string> files{path};
  if (options.format == io::FieldFileFormat::gpt) {
    files = {path + "/00/0000000000.field", path + "/01/0000000001.field"};
  }
  auto const load = [&] {
    io::FieldFileReader(MPI_COMM_WORLD, path).read_vectors(Exec(), 0, loaded);
  };
  Timing const timing = race(load, plain_reads(files, bytes), 7);
  bool same = true;
  for (int k = 0; k < count; ++k) same &= fingerprint(loaded[k]) == fingerprint(saved[k]);
  record({name, timing, "plain read of the same bytes into host memory", bytes, same});
}

constexpr Coord<5> domain_wall_extents{16, 16, 16, 32, 12};

void measure_scidac_load() {
  measure_vector_load("scidac-load", {.format = io::FieldFileFormat::scidac}, {24, 24, 24, 48, 1},
                      Parity::all, 12, 6);
  measure_vector_load("scidac-load/hadrons",
                      {.format = io::FieldFileFormat::hadrons, .eigenvalues = {{1, 2, 3, 4, 5}}},
                      domain_wall_extents, Parity::odd, 12, 5);
}

void measure_gpt_load() {
  measure_vector_load("gpt-load", {.format = io::FieldFileFormat::gpt, .layout = {1, 1, 1, 2}},
                      domain_wall_extents, Parity::odd, 12, 5);
}

void measure_qlat_field_load() {
  measure_vector_load("qlat-field-load", {.format = io::FieldFileFormat::qlat_field},
                      {24, 24, 24, 24, 1}, Parity::all, 144, 1);
}

Case const scidac_load_case("scidac-load", measure_scidac_load);
Case const gpt_load_case("gpt-load", measure_gpt_load);
Case const qlat_field_load_case("qlat-field-load", measure_qlat_field_load);
Case const gauge_load_case("gauge-load", measure_gauge_load);
Case const npy_load_case("npy-load", measure_npy_load);

}  // namespace
}  // namespace latkit::bench
