// What is damage in a gauge file and what is not, and what a conversion keeps.
#include <common/scratch.hpp>
#include <latkit/gauge/group.hpp>
#include <latkit/io/gauge/convert.hpp>

#include "support/links.hpp"

namespace latkit::test {
namespace {

struct GaugeFiles {
  tools::Scratch scratch;
  std::string path = scratch / "file";
  GaugeField<> links{"links", Lattice<4>(MPI_COMM_WORLD, {3, 2, 5, 4})};

  GaugeFiles() { set_random_links(Exec(), links, 1, 0.5); }

  std::string saved(io::GaugeSaveOptions options = {}) const {
    options.sync = false;
    io::save_gauge(Exec(), path, links, options);
    return read_all(path);
  }

  io::GaugeReport verify(std::string const& bytes) const {
    on_root([&] { write_all(path, bytes); });
    return io::verify_gauge(Exec(), MPI_COMM_WORLD, path);
  }

  io::GaugeReport convert(std::string const& from, io::GaugeSaveOptions const& options) const {
    return io::convert_gauge(Exec(), MPI_COMM_WORLD, from, path, options);
  }
};

constexpr auto as_ildg = io::GaugeFormat::ildg;

}  // namespace

TEST_SUITE("gauge-verdicts") {
  TEST_CASE(
      "a scan in any buffer finds what the kernels do, and a conversion writes what a save does") {
    GaugeFiles const files;
    std::string const ildg = files.saved({.format = as_ildg});
    std::string const nersc = files.saved();
    for (std::int64_t const sites : {0, 2, 3, 7, 13, 31, 70, 1000}) {
      CAPTURE(sites);
      io::GaugeLoadOptions const reading{.buffer_bytes = sites * 5 * 576, .io_ranks = 2};
      auto const report = io::verify_gauge(Exec(), MPI_COMM_WORLD, files.path, reading);
      CHECK((report.ok() && report.notices.empty()));
      CHECK(std::abs(report.plaquette - plaquette(Exec(), files.links)) < 1e-14);
      CHECK(std::abs(report.link_trace - link_trace(Exec(), files.links)) < 1e-14);
      io::convert_gauge(Exec(), MPI_COMM_WORLD, files.path, files.path, {.format = as_ildg},
                        reading);
      auto const layout = io::read_gauge_info(MPI_COMM_WORLD, files.path).layout;
      CHECK(ildg.find(read_all(files.path).substr(layout.offset)) != std::string::npos);
      io::convert_gauge(Exec(), MPI_COMM_WORLD, files.path, files.path, {}, reading);
      CHECK(read_all(files.path).ends_with(nersc.substr(nersc.find("END_HEADER"))));
    }
  }

  TEST_CASE("links that are not finite are damage, and links outside SU(3) get a notice") {
    GaugeFiles const files;
    std::string bytes =
        replaced(replaced(replaced(files.saved(), "CHECKSUM", "A"), "PLAQ", "B"), "LINK_T", "C");
    auto const with_last = [&](double entry) {
      detail::store_word(reinterpret_cast<std::byte*>(&bytes[bytes.size() - 8]),
                         std::bit_cast<std::uint64_t>(entry), true);
      return files.verify(bytes);
    };
    for (double const entry : {double{NAN}, -double{INFINITY}}) {
      CHECK(!with_last(entry).ok());
      check_error(ErrorKind::corrupt, {files.path, "link 3 at 2.1.4.3 is not finite"},
                  [&] { io::load_gauge(Exec(), files.path, files.links); });
    }
    auto const fat = with_last(100);
    CHECK((fat.ok() && mentions(fat.notices, "not in SU(3); the worst deviation is 1.0e+02")));
    CHECK(io::load_gauge(Exec(), files.path, files.links).su3_deviation ==
          doctest::Approx(fat.su3_deviation));
    with_last(1e60);
    check_error(ErrorKind::usage, {"too large for 32 bits"}, [&] {
      io::convert_gauge(Exec(), MPI_COMM_WORLD, files.path, files.scratch / "narrow", {.bits = 32});
    });
  }

  TEST_CASE("stray bytes around sound data are no damage, but a lost checksum record is") {
    GaugeFiles const files;
    for (auto const format : {io::GaugeFormat::nersc, as_ildg}) {
      std::string const bytes = files.saved({.format = format});
      for (char const* const before : {"", "\n", "\xEF\xBB\xBF", "job 7 starts\n"}) {
        for (std::string const& after : {std::string("\n"), std::string("\r\n"),
                                         std::string(100000, '\0'), std::string("done\n")}) {
          auto const report = files.verify(detail::concat(before, bytes, after));
          CHECK((report.ok() && report.verified == Verified::crc &&
                 mentions(report.notices, "ignores")));
        }
      }
    }
    CHECK(files.verify(replaced(files.saved(), "END_HEADER\n", "END_HEADER\n\n") + "\n").verified ==
          Verified::crc);
    std::string const ildg =
        files.saved({.format = as_ildg, .metadata = {.records = {{"note", "abc"}}}});
    CHECK(mentions(files.verify(ildg.substr(0, ildg.size() - 5)).notices, "padding"));
    std::size_t const sums = ildg.find("scidac-checksum") - 16;
    check_error(ErrorKind::corrupt, {"magic"}, [&] {
      files.verify(ildg.substr(0, sums) + std::string(ildg.size() - sums, '\0'));
    });
    std::size_t const format = ildg.find("ildg-format") - 16;
    check_error(ErrorKind::corrupt, {"magic"}, [&] {
      files.verify(ildg.substr(format, sums - format - 5000) + std::string(5300, '\0'));
    });
    for (std::string const& other :
         {replaced(ildg, "su3gauge", "su2gauge"), replaced(files.saved(), "SU3", "SU2")}) {
      auto const error = detail::error_of([&] { files.verify(other); });
      CHECK((error && error->is_unsupported()));
    }
  }

  TEST_CASE("a conversion in place goes ahead only if it loses nothing") {
    GaugeFiles const files;
    std::string const bytes =
        files.saved({.format = as_ildg, .metadata = {.records = {{"xlf-info", "beta = 6"}}}});
    check_error(ErrorKind::usage, {"would lose", "xlf-info"},
                [&] { files.convert(files.path, {}); });
    check_error(ErrorKind::usage, {"would lose digits"},
                [&] { files.convert(files.path, {as_ildg, 32}); });
    CHECK((read_all(files.path) == bytes));
    std::string const narrow = files.saved({.bits = 32});
    files.convert(files.path, {as_ildg, 64});
    files.convert(files.path, {.bits = 32});
    CHECK(read_all(files.path).ends_with(narrow.substr(narrow.find("END_HEADER"))));
  }
}

TEST_SUITE("gauge-conversions") {
  TEST_CASE("other programs' files keep their metadata, or a notice names it") {
    std::string const folder = fixture_folder("gauge-files");
    if (folder.empty()) return;
    GaugeFiles const files;
    std::string const cl2qcd = folder + "/cl2qcd-4x4x4x4-f64.ildg";
    auto const records = io::read_gauge_info(MPI_COMM_WORLD, cl2qcd).metadata.records;
    CHECK((records.size() == 1 && records[0].second.find("beta") != std::string::npos));
    CHECK(files.convert(cl2qcd, {.format = as_ildg}).notices.empty());
    CHECK(io::read_gauge_info(MPI_COMM_WORLD, files.path).metadata.records == records);
    CHECK(read_all(files.path).find("<suma> a3b09c8</suma>") != std::string::npos);
    CHECK(mentions(files.convert(cl2qcd, {}).notices, "xlf-info"));
    CHECK(mentions(
        files.convert(folder + "/qio-8x4x4x4-three-fields.scidac", {.format = as_ildg}).notices,
        "its other fields (2)"));
    CHECK(io::read_gauge_info(MPI_COMM_WORLD, files.path).metadata.date ==
          "Fri Nov 24 05:10:24 2006 UTC");

    std::string const milc = folder + "/milc-4x4x4x4-f32.ildg";
    files.convert(milc, {.rows = 2});
    auto const two_rows = io::verify_gauge(Exec(), MPI_COMM_WORLD, files.path);
    CHECK((two_rows.ok() && two_rows.notices.empty()));
    io::convert_gauge(Exec(), MPI_COMM_WORLD, milc, files.scratch / "wide");
    check_error(ErrorKind::usage, {"would change it by", "--precision 32"},
                [&] { files.convert(files.scratch / "wide", {.rows = 2}); });
    files.convert(files.scratch / "wide", {.bits = 32, .rows = 2});
  }
}

}  // namespace latkit::test
