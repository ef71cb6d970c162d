// Gauge files and the plaquette, in the C interface.
#include <latkit/gauge/plaquette.hpp>
#include <latkit/io/gauge/load.hpp>
#include <latkit/io/gauge/save.hpp>
#include <latkit/io/gauge/survey.hpp>

#include "memory.hpp"

namespace latkit::c {
namespace {

static_assert(LATKIT_NERSC == static_cast<int>(io::GaugeFormat::nersc) &&
              LATKIT_ILDG == static_cast<int>(io::GaugeFormat::ildg) &&
              LATKIT_SCIDAC == static_cast<int>(io::GaugeFormat::scidac) &&
              LATKIT_MILC == static_cast<int>(io::GaugeFormat::milc) &&
              LATKIT_OPENQCD == static_cast<int>(io::GaugeFormat::openqcd));

/// Collective. Calls `work` with an execution space and the links.
template <class Work>
void with_links(latkit_lattice const* lattice_handle, latkit_field const* links, Work const& work) {
  constexpr int components = 4 * 3 * 3;
  auto const& lattice = lattice_of<4>(lattice_handle);
  checked_fields(lattice.comm(), links, 1,
                 {.name = "the gauge field",
                  .sites = lattice.local_box().volume(),
                  .components = components,
                  .allows_grid = false});
  on_space_of(links->memory, [&]<class Exec>(Exec const& exec) {
    with_complex(links->type, [&]<class T>(T /*element*/) {
      work(exec, as_links(wrap_field<T, Exec>(lattice, Parity::all, *links)));
    });
  });
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_gauge_describe(MPI_Comm comm, char const* path, int configuration,
                                    latkit_gauge_info* info) {
  return host_call([&] {
    auto const found = latkit::io::read_gauge_info(comm, required_text(path, "path"),
                                                   {.configuration = configuration});
    required(info, "info") = {.format = static_cast<latkit_gauge_format>(found.layout.format),
                              .bits = found.layout.bits,
                              .rows = found.layout.rows,
                              .configurations = found.configurations};
    copy_coord(found.layout.dims, info->extents);
    keep_notices(found.notices);
  });
}

latkit_status latkit_gauge_load(char const* path, latkit_lattice const* lattice,
                                latkit_field const* links, int configuration, int flags) {
  return call([&] {
    latkit::io::GaugeLoadOptions options{.configuration = configuration,
                                         .progress = progress_callback()};
    if (Flags(flags, LATKIT_NO_VERIFY).has(LATKIT_NO_VERIFY)) {
      options.verify = latkit::io::Verify::none;
    }
    std::string const file = required_text(path, "path");
    with_links(lattice, links, [&](auto const& exec, auto const& field) {
      keep_notices(latkit::io::load_gauge(exec, file, field, options).notices);
    });
  });
}

latkit_status latkit_gauge_save(char const* path, latkit_lattice const* lattice,
                                latkit_field const* links, latkit_gauge_format format, int bits,
                                int rows, int flags) {
  return call([&] {
    Flags const chosen(flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE);
    if (format != LATKIT_NERSC && format != LATKIT_ILDG && format != LATKIT_MILC &&
        format != LATKIT_OPENQCD) {
      refuse("only NERSC, ILDG, MILC and openQCD are written");
    }
    latkit::io::GaugeSaveOptions const options{
        .format = static_cast<latkit::io::GaugeFormat>(format),
        .bits = bits,
        .rows = rows,
        .sync = !chosen.has(LATKIT_NO_SYNC),
        .overwrite = !chosen.has(LATKIT_NO_OVERWRITE),
        .progress = progress_callback()};
    std::string const file = required_text(path, "path");
    with_links(lattice, links, [&](auto const& exec, auto const& field) {
      keep_notices(latkit::io::save_gauge(exec, file, field, options).notices);
    });
  });
}

latkit_status latkit_plaquette(latkit_lattice const* lattice, latkit_field const* links,
                               double* plaquette) {
  return call([&] {
    with_links(lattice, links, [&](auto const& exec, auto const& field) {
      double const mean = latkit::plaquette(exec, field);
      required(plaquette, "plaquette") = mean;
    });
  });
}
