// MILC's and openQCD's gauge files and ILDG's with two rows: against plain loops, and real files.
#include <common/scratch.hpp>
#include <latkit/gauge/group.hpp>
#include <latkit/io/gauge/convert.hpp>
#include <nlohmann/json.hpp>
#include <numeric>

#include "support/links.hpp"
#include "support/sha256.hpp"

namespace latkit::test {
namespace {

constexpr auto as_milc = io::GaugeFormat::milc;
constexpr auto as_openqcd = io::GaugeFormat::openqcd;

template <class Value>
std::string stored_as(Value value, bool big_endian = false) {
  std::string bytes(reinterpret_cast<char const*>(&value), sizeof(value));
  if (big_endian) std::ranges::reverse(bytes);
  return bytes;
}

struct MilcStyle {
  bool big_endian = true;
  bool signed_shift = false;
  /// The list of sites, if the file has one.
  std::vector<int> sites = {};
};

std::string plain_milc_file(WholeField<4> const& links, MilcStyle const& style) {
  std::string list;
  std::string payload;
  std::array<std::uint32_t, 2> sums{};
  for (int place = 0; place < volume(links.extents); ++place) {
    int const site = style.sites.empty() ? place : style.sites[place];
    if (!style.sites.empty()) list += stored_as(site, style.big_endian);
    for (int real = 0; real < 72; ++real) {
      Number const entry = links.values[36 * site + real / 2];
      auto const word = std::bit_cast<std::uint32_t>(
          static_cast<float>(real % 2 == 0 ? entry.real() : entry.imag()));
      payload += stored_as(word, style.big_endian);
      std::int64_t const wide =
          style.signed_shift ? std::int64_t{static_cast<int>(word)} : std::int64_t{word};
      for (int which = 0; which < 2; ++which) {
        int const shift = (72 * place + real) % (29 + 2 * which);
        sums[which] ^= word << shift | static_cast<std::uint32_t>(wide >> (32 - shift));
      }
    }
  }
  std::string header = stored_as(20103, style.big_endian);
  for (int const extent : links.extents.values) header += stored_as(extent, style.big_endian);
  return header + std::string(64, '\0') + stored_as(list.empty() ? 0 : 1, style.big_endian) + list +
         stored_as(sums[0], style.big_endian) + stored_as(sums[1], style.big_endian) + payload;
}

/// All that follows the header.
std::string plain_openqcd_links(WholeField<4> const& links) {
  Coord<4> const& dims = links.extents;
  std::string payload;
  for (int i = 0; i < volume(dims); ++i) {
    Coord<4> site = point_at(i, Coord<4>{dims[2], dims[1], dims[0], dims[3]});
    std::swap(site[0], site[2]);
    if ((site[0] + site[1] + site[2] + site[3]) % 2 == 0) continue;
    for (int const mu : {3, 0, 1, 2}) {
      for (Coord<4> const& start : {site, site - unit_step<4>(mu)}) {
        for (Number const entry : links.matrix(start, mu).entries) payload += stored_as(entry);
      }
    }
  }
  return payload;
}

/// The number in openQCD's header, with a sum that loses nothing to speak of.
double plain_mean_trace(WholeField<4> const& u) {
  long double sum = 0;
  for (Coord<4> const& x : u.points()) {
    for (int mu = 1; mu < 4; ++mu) {
      for (int nu = 0; nu < mu; ++nu) {
        PlainMatrix const back = (u.matrix(x, nu) * u.matrix(x + unit_step<4>(nu), mu)).adjoint();
        sum += (u.matrix(x, mu) * u.matrix(x + unit_step<4>(mu), nu) * back).trace().real();
      }
    }
  }
  return static_cast<double>(sum / (6 * volume(u.extents)));
}

double mean_trace_in(std::string const& openqcd_file) {
  double stated = 0;
  std::memcpy(&stated, &openqcd_file[16], sizeof(stated));
  return stated;
}

std::vector<int> shuffled_sites(Random& random, std::int64_t count) {
  std::vector<int> sites(count);
  std::iota(sites.begin(), sites.end(), 0);
  for (int i = 1; i < count; ++i) std::swap(sites[i], sites[random.between(0, i)]);
  return sites;
}

/// Random links in random boxes, and a file for them.
struct LinksAndFile {
  tools::Scratch scratch;
  std::string path = scratch / "file";
  Random random;
  GaugeField<> links;

  explicit LinksAndFile(Coord<4> const& dims, int seed = 0)
      : random(seed),
        links("links", Lattice<4>(MPI_COMM_WORLD, dims, random_boxes<4>(random, dims, {}))) {
    set_random_links(Exec(), links, seed, 0.5);
  }

  void hold(std::string const& bytes) const {
    on_root([&] { write_all(path, bytes); });
  }

  std::string saved(io::GaugeSaveOptions options) const {
    options.sync = false;
    io::save_gauge(Exec(), path, links, options);
    return read_all(path);
  }

  io::GaugeReport load(io::GaugeLoadOptions const& options = {}) const {
    set_unit_links(Exec(), links);
    return io::load_gauge(Exec(), path, links, options);
  }

  io::GaugeReport verify(io::GaugeLoadOptions const& options = {}) const {
    return io::verify_gauge(Exec(), MPI_COMM_WORLD, path, options);
  }

  io::GaugeReport convert(std::string const& name, io::GaugeSaveOptions writing,
                          io::GaugeLoadOptions const& reading = {}) const {
    writing.sync = false;
    return io::convert_gauge(Exec(), MPI_COMM_WORLD, path, scratch / name, writing, reading);
  }

  std::string converted(io::GaugeSaveOptions const& writing, std::int64_t buffer_bytes) const {
    convert("converted", writing, {.buffer_bytes = buffer_bytes});
    return read_all(scratch / "converted");
  }

  /// A load and a conversion take different routes to the links, and must both see the damage.
  void refuses(std::string const& bytes, std::string const& cause,
               ErrorKind kind = ErrorKind::corrupt) const {
    hold(bytes);
    check_error(kind, {path, cause}, [&] { load(); });
    check_error(kind, {path, cause}, [&] { convert("converted", {}); });
  }
};

/// For a scan in boxes of so many sites.
std::int64_t buffer_for_sites(int sites) { return std::int64_t{sites} * 8 * 576; }

}  // namespace

TEST_SUITE("gauge-files") {
  TEST_CASE("openQCD's files are those of a plain loop, for any boxes and buffers") {
    constexpr std::array<Coord<4>, 4> lattices{
        {{2, 2, 2, 2}, {4, 2, 6, 2}, {6, 4, 2, 4}, {2, 6, 4, 6}}};
    constexpr std::array box_sites{0, 3, 9, 25, 5, 100, 19, 1000};
    for (int seed = 0; seed < 8; ++seed) {
      CAPTURE(seed);
      LinksAndFile const sample(lattices[seed % 4], seed);
      std::int64_t const buffer = buffer_for_sites(box_sites[seed]);
      PlanOptions const plan = seed % 3 == 1 ? PlanOptions{Transport::staged, 300} : PlanOptions();
      WholeField<4> const whole(sample.links);
      std::string const nersc = sample.saved({});
      std::string const converted = sample.converted({.format = as_openqcd}, buffer);
      std::string const bytes =
          sample.saved({.format = as_openqcd, .buffer_bytes = buffer, .plan = plan});
      CHECK(bytes.starts_with(stored_as(select_axes(whole.extents, Coord<4>{3, 0, 1, 2}))));
      for (std::string const& file : {bytes, converted}) {
        CHECK((file.substr(24) == plain_openqcd_links(whole)));
        // openQCD allows 2e-15 on the smallest lattice.
        CHECK(std::abs(mean_trace_in(file) - plain_mean_trace(whole)) < 1e-15);
      }
      auto const loaded = sample.load({.buffer_bytes = buffer, .plan = plan});
      CHECK((WholeField<4>(sample.links).values == whole.values));
      auto const verified = sample.verify({.buffer_bytes = buffer});
      CHECK((verified.ok() && verified.verified == Verified::no && verified.notices.size() == 1));
      CHECK(verified.checksum == loaded.checksum);
      CHECK(std::abs(verified.link_trace - loaded.link_trace) < 1e-15);
      CHECK((sample.converted({}, buffer) == nersc));
      CHECK((sample.converted({.format = as_openqcd}, buffer) == converted));
    }
  }

  TEST_CASE("openQCD's files fill and take links of another layout and precision") {
    LinksAndFile const sample({4, 2, 2, 4});
    sample.saved({.format = as_openqcd});
    GaugeField<float, 3, 4, Exec, ComponentMajor> const single("u", sample.links.lattice(),
                                                               {1, 0, 0, 0});
    io::load_gauge(Exec(), sample.path, single);
    WholeField<4> const rounded(single);
    CHECK(distance(WholeField<4>(sample.links).values, rounded.values) < 1e-7);
    CHECK(io::save_gauge(Exec(), sample.path, single, {as_milc}).notices.empty());
    io::save_gauge(Exec(), sample.path, single, {as_openqcd});
    CHECK((read_all(sample.path).substr(24) == plain_openqcd_links(rounded)));
    CHECK(std::abs(mean_trace_in(read_all(sample.path)) - plain_mean_trace(rounded)) < 1e-15);
  }

  TEST_CASE("MILC's files are those of a plain loop, in any order of bytes and of sites") {
    constexpr std::array box_sites{0, 2, 7, 40, 1000, 13};
    for (int seed = 0; seed < 6; ++seed) {
      CAPTURE(seed);
      LinksAndFile sample(seed == 3 ? Coord<4>{5, 6, 4, 5} : Coord<4>{1 + seed, 3, 2, 3}, seed);
      // Schroedinger-functional files have links that are not unitary.
      if (seed == 4) set_random_momenta(Exec(), sample.links, 1);
      std::int64_t const buffer = buffer_for_sites(box_sites[seed]);
      WholeField<4> const whole(sample.links);
      MilcStyle style{.big_endian = seed % 2 == 0};
      std::string const plain = plain_milc_file(whole, style);
      io::GaugeSaveOptions const options{as_milc, 64, 3, style.big_endian, {}, false, true, buffer};
      auto const saved = io::save_gauge(Exec(), sample.path, sample.links, options);
      CHECK((saved.info.layout.bits == 32 && mentions(saved.notices, "64-bit links were rounded")));
      CHECK((read_all(sample.path) == plain));

      style.signed_shift = seed % 3 == 0;
      if (seed > 0) style.sites = shuffled_sites(sample.random, volume(whole.extents));
      if (seed == 5) std::sort(style.sites.begin() + 9, style.sites.end());
      sample.hold(plain_milc_file(whole, style));
      io::GaugeLoadOptions const reading{.buffer_bytes = buffer, .io_ranks = seed % 3};
      for (auto const& report : {sample.load(reading), sample.verify(reading)}) {
        CHECK((report.ok() && report.verified == Verified::crc));
        CHECK(mentions(report.notices, "signed shift") == style.signed_shift);
        CHECK(mentions(report.notices, "not in SU(3)") == (seed == 4));
        CHECK(std::abs(report.plaquette - plain_mean_trace(whole) / 3) < 1e-6);
      }
      CHECK((sample.saved(options) == plain));
      sample.hold(plain_milc_file(whole, style));
      CHECK((sample.converted(options, buffer) == plain));
    }
  }

  TEST_CASE("MILC's sums count words in 64 bits") {
    detail::gauge::PayloadSum sum(as_milc, false, io::Crc32::update);
    std::array<std::uint32_t, 72> const site{1};
    sum.add(std::as_bytes(std::span(site)), (std::int64_t{29} * 31 << 23) + 1, 288);
    CHECK(sum.total(Communicator(MPI_COMM_SELF)) == io::GaugeChecksum{1 << 72 % 29, 1 << 72 % 31});
  }

  TEST_CASE("damaged MILC files give one clear error on all ranks") {
    LinksAndFile sample({2, 3, 2, 2});
    WholeField<4> const whole(sample.links);
    std::string const bytes = sample.saved({.format = as_milc, .big_endian = false});
    auto const with = [](std::string file, int at, int word) {
      return file.replace(at, 4, stored_as(word));
    };
    for (std::size_t const length : {std::size_t{4}, std::size_t{95}, bytes.size() - 1})
      sample.refuses(bytes.substr(0, length), "truncated");
    sample.refuses(bytes + bytes, "need 6912");
    sample.refuses(with(bytes, 88, 0), "checksum");
    sample.refuses(with(bytes, 1000, 0), "checksum");
    sample.refuses(with(bytes, 84, 1), "truncated");
    sample.refuses(with(bytes, 8, -3), "2.-3.2.2", ErrorKind::format);
    sample.refuses(with(bytes, 8, 1 << 30), "truncated");
    sample.refuses(with(with(bytes, 8, 1 << 30), 84, 1), "32-bit", ErrorKind::format);
    sample.hold(bytes + "done\n");
    CHECK(mentions(sample.load().notices, "5 bytes after its links"));

    std::vector<int> const sites = shuffled_sites(sample.random, 24);
    std::string const listed = plain_milc_file(whole, {.big_endian = false, .sites = sites});
    sample.refuses(listed.substr(0, 100), "announces a list of sites");
    sample.refuses(with(listed, 88, 24), "has the number 24");
    sample.refuses(with(listed, 88, -1), "has the number 4294967295");
    sample.refuses(with(listed, 88, sites[23]), "no permutation");
    sample.hold(with(listed, 96 + 4 * 24 + 288 * 5 + 72, 0x7FC00000));
    std::string const name = "link 1 at " + to_string(point_at(sites[5], whole.extents));
    for (auto const& report :
         {sample.load({.require_checksum = false}), sample.verify({.require_checksum = false})}) {
      CHECK(mentions(report.notices, name + " is not finite"));
    }

    for (auto const& [magic, kind] : {std::pair{53546, "1996"},
                                      {0x71626434, "Fermilab"},
                                      {12781, "Wilson"},
                                      {48291, "Wilson"},
                                      {23209, "staggered"},
                                      {230201, "staggered"}}) {
      sample.hold(stored_as(magic, magic % 2 == 0) + bytes.substr(4));
      auto const error = detail::error_of([&] { sample.verify(); });
      CHECK((error && error->is_unsupported() && mentions({error->what()}, kind)));
    }
  }

  TEST_CASE("damaged openQCD files give one clear error on all ranks") {
    LinksAndFile const sample({2, 4, 2, 2});
    std::string const bytes = sample.saved({.format = as_openqcd});
    auto const with = [&](int at, auto value) {
      return std::string(bytes).replace(at, sizeof(value), stored_as(value));
    };
    // The third of these lengths is a spinor's.
    for (std::size_t const length : {24, 168, 24 + 192 * 32, 24 + 576 * 32 - 1})
      sample.refuses(bytes.substr(0, length), "openQCD gauge file that is truncated");
    sample.refuses(bytes + "\n", "padded");
    sample.refuses(with(0, 1 << 30), "truncated or mislabelled");
    sample.refuses(with(0, 3), "not all even", ErrorKind::format);
    sample.refuses(with(0, 0), "not a gauge file", ErrorKind::usage);
    sample.refuses(with(24 + 144 * 3, double{NAN}), "link 0 at 1.0.1.0 is not finite");
    sample.refuses(with(16, double{NAN}), "stated plaquette");
    sample.refuses(with(24 + 144 * 100, 0.0), "stated plaquette");
    sample.refuses(with(16, mean_trace_in(bytes) + 1e-11), "Schroedinger-functional");
    io::GaugeLoadOptions const waived{.require_plaquette = false};
    CHECK(mentions(sample.load(waived).notices, "stated plaquette"));
    check_error(ErrorKind::usage, {"would lose the plaquette"},
                [&] { sample.convert("file", {as_openqcd}, waived); });
    sample.convert("mended", {as_openqcd}, waived);
    CHECK(io::verify_gauge(Exec(), MPI_COMM_WORLD, sample.scratch / "mended").ok());
  }

  TEST_CASE("open boundaries are named, and never stored as two rows") {
    LinksAndFile const sample({2, 2, 4, 4});
    WholeField<4> const whole(sample.links);
    for (bool const is_whole_slice : {false, true}) {
      assign(sample.links, [&](Coord<4> const& x, int c) {
        bool const is_cut = x[3] == 3 && c >= 27 && (is_whole_slice || x[0] == 0);
        return Kokkos::complex<double>(is_cut ? 0 : whole(x, c));
      });
      sample.saved({.format = as_openqcd});
      for (auto const& report : {sample.load({.buffer_bytes = 9000}), sample.verify()}) {
        CHECK(mentions(report.notices, "open boundaries") == is_whole_slice);
        CHECK(mentions(report.notices, "not in SU(3)") != is_whole_slice);
      }
    }
    check_error(ErrorKind::usage, {"is zero", "three rows"},
                [&] { sample.convert("two", {.rows = 2}); });
    check_error(ErrorKind::usage, {"is zero", "three rows"},
                [&] { sample.saved({.format = io::GaugeFormat::ildg, .rows = 2}); });
  }

  TEST_CASE("a conversion to MILC or openQCD names what it leaves, and in place loses nothing") {
    LinksAndFile const sample({2, 2, 2, 2});
    std::string const date(63, 'd');
    sample.saved({.format = io::GaugeFormat::ildg,
                  .metadata = {.entries = {{"BETA", "6"}}, .logical_name = "lfn", .date = date}});
    auto const notices = sample.convert("milc", {as_milc}).notices;
    CHECK(mentions(notices, "MILC has no place for the keys (1), the logical name"));
    CHECK((mentions(notices, "rounded") && !mentions(notices, "date")));
    CHECK(io::read_gauge_info(MPI_COMM_WORLD, sample.scratch / "milc").metadata.date == date);
    CHECK(mentions(sample.convert("openqcd", {as_openqcd}).notices, "the date"));
    check_error(ErrorKind::usage, {"would lose the keys"},
                [&] { sample.convert("file", {as_openqcd}); });

    sample.saved({.format = as_openqcd});
    check_error(ErrorKind::usage, {"would lose digits"},
                [&] { sample.convert("file", {as_milc}); });
    std::string const milc = sample.saved({.format = as_milc});
    sample.convert("file", {as_openqcd});
    sample.convert("file", {as_milc});
    CHECK((read_all(sample.path) == milc));
  }

  TEST_CASE("ILDG 1.2 has NERSC's two rows, and is written only when asked") {
    LinksAndFile const sample({3, 2, 2, 2});
    WholeField<4> const whole(sample.links);
    CHECK(sample.saved({.format = io::GaugeFormat::ildg}).find("<rows>") == std::string::npos);
    std::string const nersc = sample.saved({.bits = 32, .rows = 2});
    std::string const bytes = sample.saved({io::GaugeFormat::ildg, 32, 2});
    CHECK(mentions({bytes}, "<version>1.2</version><field>su3gauge</field><rows>2</rows>"));
    CHECK(mentions({bytes}, nersc.substr(nersc.size() - 24 * 48 * 4)));
    // Grid's fork describes the links in its memory.
    sample.hold(replaced(bytes, "<precision>F", "<precision>D"));
    auto const loaded = sample.load();
    CHECK((loaded.verified == Verified::crc && loaded.info.layout.rows == 2));
    CHECK(distance(WholeField<4>(sample.links).values, whole.values) < 2e-7);
    sample.refuses(replaced(bytes, "<rows>2", "<rows>3"), "truncated or mislabelled");
    sample.refuses(replaced(bytes, "<rows>2", "<rows>1"), "2 or 3", ErrorKind::format);
  }
}

TEST_SUITE("gauge-fixtures") {
  TEST_CASE("MILC's and openQCD's own files are read as is known of them, and written again") {
    std::string const folder = fixture_folder("milc-openqcd");
    if (folder.empty()) return;
    auto const expected = nlohmann::json::parse(read_all(folder + "/expected.json"));
    CHECK(expected.size() == 8);
    for (auto const& item : expected.items()) {
      std::string const& name = item.key();
      nlohmann::json const& known = item.value();
      CAPTURE(name);
      LinksAndFile const sample(
          {known["dims"][0], known["dims"][1], known["dims"][2], known["dims"][3]});
      std::string const bytes = read_all(detail::concat(folder, "/", name));
      sample.hold(bytes);
      CHECK(io::is_gauge_file(MPI_COMM_WORLD, sample.path) != name.ends_with(".sfld"));
      if (name.ends_with(".sfld")) continue;

      bool const is_milc = name.ends_with(".milc");
      bool const has_sums = is_milc && !known["sums"].is_null();
      bool const is_signed = known.value("signed_sums", false);
      auto const loaded = sample.load();
      for (auto const& report : {loaded, sample.verify({.buffer_bytes = buffer_for_sites(20)})}) {
        CHECK((report.ok() && (report.verified == Verified::crc) == has_sums));
        CHECK(std::abs(report.plaquette - known["plaquette"].get<double>()) < 1e-14);
        CHECK(std::abs(report.link_trace - known["link_trace"].get<double>()) < 1e-14);
        CHECK(mentions(report.notices, "signed shift") == is_signed);
        CHECK(mentions(report.notices, "open boundaries") == name.ends_with("open.cnfg"));
        CHECK(report.info.metadata.date == known.value("date", ""));
        if (has_sums)
          CHECK(checksum_text(as_milc, report.checksum) == known["sums"].get<std::string>());
      }
      std::string values;
      for (Number const value : WholeField<4>(sample.links).values)
        values += is_milc ? stored_as(std::complex<float>(value)) : stored_as(value);
      CHECK(sha256(std::as_bytes(std::span(values))) == known["sha256"].get<std::string>());
      io::dump_gauge(Exec(), MPI_COMM_WORLD, sample.path, sample.path, {.sync = false});
      CHECK(read_all(sample.path + ".npy").ends_with(values));

      io::GaugeLayout const& layout = loaded.info.layout;
      io::GaugeSaveOptions const options{.format = layout.format,
                                         .big_endian = layout.big_endian,
                                         .metadata = loaded.info.metadata};
      for (std::string const& again : {sample.converted(options, 1 << 20), sample.saved(options)}) {
        CHECK(again.ends_with(bytes.substr(layout.offset)));
        if (has_sums && !is_signed) CHECK((again == bytes));
        if (is_signed) CHECK(again.substr(88, 8) == stored_as(0x653F4512B3933947));
        if (!is_milc) CHECK(std::abs(mean_trace_in(again) - known["stated"].get<double>()) < 5e-16);
      }
    }
  }

  TEST_CASE("MILC's samples convert to the bytes that MILC wrote in the other format") {
    std::string const milc = fixture_folder("milc-openqcd");
    std::string const lime = fixture_folder("gauge-files");
    if (milc.empty() || lime.empty()) return;
    LinksAndFile const sample({4, 4, 4, 8});
    std::string const theirs = read_all(milc + "/milc-4x4x4x8-be.milc");
    sample.hold(read_all(lime + "/milc-4x4x4x8-f32.scidac"));
    CHECK((sample.converted({as_milc}, 1 << 20).substr(84) == theirs.substr(84)));
    sample.hold(theirs);
    CHECK(sample.convert("ildg", {io::GaugeFormat::ildg, 32}).checksum ==
          io::GaugeChecksum{0x1c5a6cb5, 0x5dea327a});
  }
}

}  // namespace latkit::test
