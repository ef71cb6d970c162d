// Loading gauge files and checkpoints, against a plain read of the same bytes.
#include <common/scratch.hpp>
#include <latkit/gauge/group.hpp>
#include <latkit/io/gauge/load.hpp>
#include <latkit/io/gauge/save.hpp>
#include <latkit/io/npy_field.hpp>
#include <latkit/lattice/fingerprint.hpp>

#include "limits.hpp"

namespace latkit::bench {
namespace {

/// Reads each thread's share of the file into its share of `memory`, in steps of several sizes.
std::vector<Step> plain_reads(std::string const& path, HostBytes const& memory) {
  FileRanges ranges;
  ranges.add(path, 0, static_cast<std::int64_t>(memory.size()) * tools::world_size());
  std::vector<Step> forms;
  for (std::int64_t const step : {256 << 10, 4 << 20}) {
    forms.emplace_back([=] {
      on_threads([&](int thread, int threads) {
        std::byte* next = memory.data() + memory.size() / threads * thread;
        ranges.for_share(thread, threads, O_RDONLY, step,
                         [&](io::PosixFile const& file, std::int64_t offset, std::int64_t bytes) {
                           read_all_of(file, offset,
                                       Bytes(std::exchange(next, next + bytes), bytes));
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
  // Whole cache lines for each thread, and no more than the file has.
  std::int64_t const granule = std::int64_t{64} * detail::HostWorkers(Exec()).count();
  auto const memory = detail::allocate_zeroed<HostBytes>(
      "bench::read", bytes / tools::world_size() / granule * granule);
  Timing const timing = race([&] { load(path, loaded); }, plain_reads(path, memory), 7);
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

Case const gauge_load_case("gauge-load", measure_gauge_load);
Case const npy_load_case("npy-load", measure_npy_load);

}  // namespace
}  // namespace latkit::bench
