// Gauge files: other programs' files, round trips, and damaged files and storage.
#include <common/scratch.hpp>
#include <latkit/gauge/group.hpp>
#include <latkit/io/gauge/convert.hpp>
#include <latkit/io/gauge/save.hpp>
#include <latkit/io/gauge/verify.hpp>
#include <latkit/io/storage/faulty.hpp>
#include <locale>

#include "support/links.hpp"

namespace latkit::test {
namespace {

using io::GaugeFormat;

GaugeField<> random_links(Coord<4> const& dims, int seed, MPI_Comm comm = MPI_COMM_WORLD) {
  Random random(seed);
  GaugeField<> links("u", Lattice<4>(comm, dims,
                                     comm == MPI_COMM_SELF ? LatticeOptions<4>()
                                                           : random_boxes<4>(random, dims, {})));
  set_random_links(Exec(), links, 1, 0.5);
  return links;
}

io::GaugeReport verify_file(std::string const& path, io::GaugeLoadOptions const& options = {}) {
  return io::verify_gauge(Exec(), MPI_COMM_WORLD, path, options);
}

/// A sound file, and changed copies of it.
struct GaugeSample {
  tools::Scratch scratch;
  std::string path = scratch / "sample";
  GaugeField<> links = random_links({2, 3, 2, 4}, 0);
  io::GaugeReport saved;
  std::string bytes;

  explicit GaugeSample(io::GaugeSaveOptions options) {
    options.sync = false;
    saved = io::save_gauge(Exec(), path, links, options);
    bytes = read_all(path);
  }

  io::GaugeReport load(std::string const& contents,
                       io::GaugeLoadOptions const& options = {}) const {
    on_root([&] { write_all(path, contents); });
    return io::load_gauge(Exec(), path, links, options);
  }

  void refuses(std::string const& contents, ErrorKind kind, std::string const& cause) const {
    check_error(kind, {path, cause}, [&] { load(contents); });
  }

  std::string flipped(std::int64_t at) const {
    std::string copy = bytes;
    copy[at] ^= 1;
    return copy;
  }
};

struct GaugeCommaNumbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  std::string do_grouping() const override { return "\1"; }
};

}  // namespace

TEST_SUITE("gauge-files") {
  TEST_CASE("every form survives a round trip, with bytes that do not depend on the layout") {
    tools::Scratch const scratch;
    ReversedWorld const reversed;
    auto const before = std::locale::global(std::locale(std::locale(), new GaugeCommaNumbers));
    for (int seed = 0; seed < 10; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      Coord<4> const dims{random.between(1, 11), random.between(1, 4), 2, random.between(1, 5)};
      io::GaugeSaveOptions options{.bits = seed % 2 == 0 ? 64 : 32, .sync = seed == 0};
      options.format = seed < 8 ? GaugeFormat::nersc : GaugeFormat::ildg;
      options.rows = seed / 2 % 2 == 0 ? 3 : 2;
      options.big_endian = seed / 4 != 1;
      options.metadata = {
          {{"CREATOR", "<a> & \"b\" = </value>"}, {"EMPTY", ""}}, "", "", "lfn://x"};
      std::string const alone = scratch / detail::concat("alone", world_rank());
      io::save_gauge(Exec(), alone, random_links(dims, 0, MPI_COMM_SELF), options);
      options.buffer_bytes = 20000 * (seed % 3);
      if (seed % 4 == 1) options.plan = {Transport::staged, 300};
      auto const links = random_links(dims, seed, reversed.handle());
      auto const saved = io::save_gauge(Exec(), scratch / "new/file", links, options);
      CHECK((read_all(alone) == read_all(scratch / "new/file")));
      CHECK(std::ssize(read_all(alone)) == saved.info.file_bytes);

      auto const copy = random_links(dims, seed + 100);
      set_unit_links(Exec(), copy);
      std::int64_t done = 0;
      auto const loaded = io::load_gauge(Exec(), scratch / "new/file", copy,
                                         {.buffer_bytes = 20000 * ((seed + 1) % 3),
                                          .progress = [&](Progress const& p) { done = p.done; }});
      CHECK(copy.lattice().comm().all_reduce(done, MPI_SUM) ==
            volume(dims) * 3 * options.rows * options.bits);
      CHECK(loaded.verified == Verified::crc);
      CHECK(loaded.notices.empty());
      CHECK(loaded.info.metadata.logical_name == "lfn://x");
      for (auto const& entry : options.metadata.entries) {
        CHECK(std::ranges::count(loaded.info.metadata.entries, entry) == 1);
      }
      double const tolerance = options.bits == 32 ? 2e-7 : options.rows == 2 ? 1e-14 : 0;
      CHECK(distance(WholeField<4>(links).values, WholeField<4>(copy).values) <= tolerance);
      if (seed == 0) {
        GaugeField<float, 3, 4, Exec, ComponentMajor> const single("u", copy.lattice(),
                                                                   {1, 0, 0, 0});
        io::load_gauge(Exec(), scratch / "new/file", single);
        CHECK(distance(WholeField<4>(links).values, WholeField<4>(single).values) < 1e-7);
      }
      MPI_Barrier(MPI_COMM_WORLD);
    }
    std::locale::global(before);
  }

  TEST_CASE("the golden files are read, and written again byte for byte") {
    tools::Scratch const scratch;
    for (auto const format : {GaugeFormat::nersc, GaugeFormat::ildg}) {
      std::string const golden = detail::concat(LATKIT_GOLDEN "/gauge/2x1x1x2.", to_string(format));
      auto const links = random_links({2, 1, 1, 2}, 0);
      auto const loaded = io::load_gauge(Exec(), golden, links);
      CHECK(loaded.info.metadata.entries.back().second == "a < b");
      io::save_gauge(
          Exec(), scratch / "copy", links,
          {.format = format, .bits = 32, .metadata = loaded.info.metadata, .sync = false});
      CHECK((read_all(scratch / "copy") == read_all(golden)));
    }
  }

  TEST_CASE("NERSC headers as editors and other programs write them") {
    GaugeSample const sample({.big_endian = false});
    std::string const header = sample.bytes.substr(0, sample.saved.info.layout.offset);
    std::string const payload = sample.bytes.substr(header.size());
    std::string lower = header;
    std::ranges::transform(lower, lower.begin(), detail::ascii_lower);
    for (std::string const& text :
         {replaced(header, "\n", "\r\n"), replaced(header, "\n", "\r"),
          replaced(header, "\n", " \n\n"), "\xEF\xBB\xBF\n" + header,
          replaced(header, " = ", "\t=\xC2\xA0"), lower, replaced(header, "= 0.", "= 0,"),
          replaced(header, "LITTLE", ""),
          replaced(header, "CHECKSUM = ", "free text\nchecksum = 0\nCHECKSUM = 0x0")}) {
      CAPTURE(text);
      auto const report = sample.load(text + payload);
      CHECK(report.verified == Verified::crc);
      CHECK(report.notices.empty());
      CHECK(report.info.plaquette.has_value());
    }
    auto const unsummed =
        sample.load(replaced(replaced(header, "CHECKSUM", "SUM"), "LITTLE", "") + payload);
    CHECK(unsummed.verified == Verified::no);
    CHECK(mentions(unsummed.notices, "no checksum"));
    CHECK(unsummed.plaquette == sample.saved.plaquette);
  }

  TEST_CASE("damaged NERSC files give one clear error on all ranks") {
    GaugeSample const sample({});
    std::string const& bytes = sample.bytes;
    std::int64_t const size = std::ssize(bytes);
    std::int64_t const offset = sample.saved.info.layout.offset;
    auto const corrupt = ErrorKind::corrupt;
    auto const format = ErrorKind::format;
    sample.refuses("", ErrorKind::usage, "not a gauge file");
    for (std::int64_t const length : {std::int64_t{40}, offset - 1, offset, size / 2, size - 1}) {
      sample.refuses(bytes.substr(0, length), corrupt, "truncated");
    }
    sample.refuses(bytes + bytes.substr(offset), corrupt, "55296 bytes");
    for (std::int64_t const at : {offset + 7, size - 1})
      sample.refuses(sample.flipped(at), corrupt, "checksum");
    CHECK(mentions(sample.load(sample.flipped(size - 1), {.require_checksum = false}).notices,
                   "checksum"));
    sample.refuses(replaced(bytes, "SU3_GAUGE_3x3", "SU2_GAUGE_2x2"), format, "DATATYPE");
    sample.refuses(replaced(bytes, "GAUGE_3x3", "GAUGE"), corrupt, "need 18432");
    sample.refuses(replaced(bytes, "IEEE64BIG", "VAX"), format, "FLOATING_POINT");
    sample.refuses(replaced(bytes, "DIMENSION_3 = 2", ""), format, "no DIMENSION_3");
    sample.refuses(replaced(bytes, "DIMENSION_3 = 2", "DIMENSION_3 = -2"), format, "positive");
    sample.refuses(replaced(bytes, "HDR_VERSION", "DIMENSION_3"), format, "is both");
    sample.refuses(replaced(bytes, " = 2\n", " = 2000000000\n"), corrupt, "more than 2^60");
    sample.refuses(replaced(replaced(bytes, "_1 = 2", "_1 = 3"), "_2 = 3", "_2 = 2"),
                   ErrorKind::usage, "3.2.2.4");

    // The sum is blind to order, so only the plaquette shows that two sites changed places.
    std::string swapped = bytes;
    std::swap_ranges(swapped.end() - 576, swapped.end(), swapped.end() - 1152);
    sample.refuses(swapped, corrupt, "the checksum is right");
    CHECK(verify_file(sample.path).damage.size() == 1);
    CHECK(mentions(sample.load(swapped, {.require_plaquette = false}).notices, "stated plaquette"));
    sample.refuses(replaced(bytes, "LINK_TRACE = 0.", "LINK_TRACE = 1."), corrupt, "link trace");
    check_error(ErrorKind::usage, {"absent", "does not exist"},
                [&] { verify_file(sample.scratch / "absent"); });
  }

  TEST_CASE("a checksum is shown as its format states it") {
    CHECK(io::checksum_text(GaugeFormat::nersc, {0xBEEF, 1}) == "0000beef");
    CHECK(io::checksum_text(GaugeFormat::ildg, {0xFEDCBA98, 1}) == "fedcba98 00000001");
  }

  TEST_CASE("`verify` waives a gauge file's checks, and `transport` reaches its plans") {
    GaugeSample const sample({});
    // The flip spoils the checksum, and the edit the stated link trace.
    std::string const spoilt = replaced(sample.flipped(std::ssize(sample.bytes) - 1),
                                        "LINK_TRACE = 0.", "LINK_TRACE = 1.");
    on_root([&] { write_all(sample.path, spoilt); });
    CHECK(verify_file(sample.path, {.verify = io::Verify::crc}).damage.size() == 2);
    io::GaugeLoadOptions const waived{.verify = io::Verify::none};
    for (auto const& report :
         {verify_file(sample.path, waived),
          io::convert_gauge(Exec(), MPI_COMM_WORLD, sample.path, sample.scratch / "copy",
                            {.sync = false}, waived)}) {
      CHECK(report.ok());
      CHECK(report.verified == Verified::no);
      CHECK(mentions(report.notices, "checksum"));
      CHECK(mentions(report.notices, "stated link trace"));
    }

    // The results do not depend on the transport, so only the folded options can show it.
    auto const check_transport = []<class Options>(Options options) {
      options.plan = {Transport::direct, 300};
      CHECK(detail::gauge::folded(options).plan.transport == Transport::direct);
      options.transport = Transport::staged;
      CHECK(detail::gauge::folded(options).plan.transport == Transport::staged);
      CHECK(detail::gauge::folded(options).plan.max_message_bytes == 300);
    };
    check_transport(io::GaugeLoadOptions());
    check_transport(io::GaugeSaveOptions());
  }

  TEST_CASE("damaged LIME files give one clear error on all ranks") {
    GaugeSample const sample({.format = GaugeFormat::ildg, .bits = 32});
    std::string const& bytes = sample.bytes;
    std::int64_t const offset = sample.saved.info.layout.offset;
    std::int64_t const end = offset + sample.saved.info.layout.payload_bytes();
    auto const corrupt = ErrorKind::corrupt;
    auto const format = ErrorKind::format;
    for (std::int64_t const length :
         {std::int64_t{4}, offset - 144, offset, end - 1, end + 10, std::ssize(bytes) - 8}) {
      sample.refuses(bytes.substr(0, length), corrupt, "truncated");
    }
    CHECK(mentions(sample.load(bytes.substr(0, end)).notices, "no checksum"));
    sample.refuses(sample.flipped(end - 1), corrupt, "checksum");
    sample.refuses(sample.flipped(end), corrupt, detail::concat("magic number at byte ", end));
    sample.refuses(sample.flipped(offset - 136), corrupt, "runs past the end");
    sample.refuses(replaced(bytes, "<volfmt>0", "<volfmt>2"), format, "part files");
    sample.refuses(replaced(bytes, "su3gauge", "su2gauge"), format, "su2gauge");
    sample.refuses(replaced(bytes, "<lx>2", "<lx>4"), format, "4.3.2.4");
    sample.refuses(replaced(bytes, "<precision>32", "<precision>64"), format, "64 bits");
    sample.refuses(replaced(bytes, "<suma>", "<sumx>"), format, "<suma>");
    sample.refuses(replaced(replaced(bytes, "<lx>2", "<lx>4"), "<dims>2", "<dims>4"), corrupt,
                   "need 27648");

    CHECK(sample.load(bytes + sample.flipped(end - 1)).info.configurations == 2);
    CHECK(verify_file(sample.path).damage.size() == 1);
    check_error(corrupt, {"checksum"},
                [&] { io::load_gauge(Exec(), sample.path, sample.links, {.configuration = 1}); });
    check_error(ErrorKind::usage, {"no number 2"},
                [&] { verify_file(sample.path, {.configuration = 2}); });

    CHECK(sample.load(bytes.substr(offset - 144, end - offset + 144)).checksum ==
          sample.saved.checksum);
    check_error(ErrorKind::usage, {"give its dims"}, [&] { verify_file(sample.path); });
    check_error(ErrorKind::usage, {"do not fit"},
                [&] { verify_file(sample.path, {.dims = Coord<4>{2, 2, 2, 2}}); });
  }

  TEST_CASE("sizes and checksums count sites in 64 bits") {
    io::GaugeLayout const layout{.dims = {192, 192, 192, 384}};
    CHECK(layout.payload_bytes() == 1565515579392);
    detail::gauge::PayloadSum sum(GaugeFormat::ildg, true, io::Crc32::update);
    sum.add_crc(1, (std::int64_t{29} * 31 << 23) + 30);
    CHECK(sum.total(Communicator(MPI_COMM_SELF)) == io::GaugeChecksum{2, 1U << 30});
  }

  TEST_CASE("a save that is refused or fails leaves the old file") {
    GaugeSample const sample({});
    auto const refused = [&](io::GaugeSaveOptions const& options, std::string const& cause) {
      check_error(ErrorKind::usage, {sample.path, cause},
                  [&] { io::save_gauge(Exec(), sample.path, sample.links, options); });
      MPI_Barrier(MPI_COMM_WORLD);
      CHECK((read_all(sample.path) == sample.bytes));
      CHECK(std::distance(std::filesystem::directory_iterator(sample.scratch.path()), {}) == 1);
    };
    refused({.overwrite = false}, "exists");
    refused({.format = GaugeFormat::ildg, .big_endian = false}, "big-endian");
    refused({.format = GaugeFormat::milc, .rows = 2}, "three rows");
    refused({.format = GaugeFormat::openqcd, .bits = 32}, "64 bits");
    refused({.format = GaugeFormat::openqcd}, "even extents, but the lattice is 2.3.2.4");
    refused({.bits = 16}, "32 or 64");
    refused({.metadata = {{{"NOTE", "a\nEND_HEADER"}}}}, "line break");
    refused({.metadata = {{{"checksum", "0"}}}}, "further key");
    set_random_momenta(Exec(), sample.links, 1);
    refused({.rows = 2}, "not in SU(3)");
    set_random_links(Exec(), sample.links, 1, NAN);
    refused({}, "not all finite");

    set_unit_links(Exec(), sample.links);
    using Faulty = io::FaultyStorage<>;
    Communicator const& comm = sample.links.lattice().comm();
    auto const fails = [&](std::function<void()> const& call) {
      std::int64_t failed = 0;
      try {
        call();
      } catch (Error const& error) {
        failed = 1;
        CHECK(error.path().starts_with(sample.scratch.path()));
      }
      CHECK(comm.all_reduce(failed, MPI_SUM) == failed * world_size());
      return failed != 0;
    };
    for (int const victim : {0, world_size() - 1}) {
      auto const at = [&](int call, io::Fault fault) {
        return Faulty::at_call(world_rank() == victim ? call : -1, fault);
      };
      int call = 0;
      for (; fails([&] {
             io::save_gauge(Exec(), sample.path, sample.links, {.sync = false},
                            at(call, io::Fault::crash));
           });
           ++call) {
        CHECK((read_all(sample.path) == sample.bytes));
      }
      CHECK(call >= 3);
      for (call = 0; fails([&] {
             io::load_gauge(Exec(), sample.path, sample.links, {}, at(call, io::Fault::error));
           });)
        ++call;
      CHECK(call >= 2);
      auto const halving = Faulty([](io::StorageCall const&) { return io::Fault::partial; });
      CHECK(io::load_gauge(Exec(), sample.path, sample.links, {}, halving).plaquette == 1);
      on_root([&] { write_all(sample.path, sample.bytes); });
    }
  }
}

TEST_SUITE("gauge-fixtures") {
  TEST_CASE("other programs' gauge files read, or fail their check, as is known of them") {
    std::string const folder = fixture_folder("gauge-files");
    if (folder.empty()) return;
    struct Known {
      char const* name;
      Coord<4> dims;
      io::GaugeChecksum checksum;
      double plaquette;
      double link_trace;
    };
    std::vector<Known> const files{
        {"toolbox-8x8x8x4-3x3-f64be.nersc",
         {8, 8, 8, 4},
         {0xb379560a},
         0.503866446950,
         0.005406083858},
        {"glu-4x4x4x8-2row-f64le.nersc",
         {4, 4, 4, 8},
         {0xf2ee7c36},
         0.598545559083,
         -0.000774184638},
        {"szin-4x4x4x4-2row-f32be.nersc",
         {4, 4, 4, 4},
         {0x717938df},
         0.038242289324,
         0.463032209838},
        {"szin-6x6x6x6-ieee32-label.nersc",
         {6, 6, 6, 6},
         {0xbcf2ae1f},
         0.501745775251,
         0.732285830915},
        {"milc-4x4x4x4-no-float-key.nersc",
         {4, 4, 4, 4},
         {0xffc4bb26},
         0.594850157931,
         0.646758737128},
        {"simulateqcd-8x8x8x4-not-unitary.nersc",
         {8, 8, 8, 4},
         {0xee94d949},
         -0.407127281226,
         0.006559968480},
        {"milc-4x4x4x4-f32.ildg",
         {4, 4, 4, 4},
         {0x37affb9c, 0x2fc07bbf},
         0.594850158947,
         0.646758737419},
        {"milc-4x4x4x8-f32.scidac",
         {4, 4, 4, 8},
         {0x1c5a6cb5, 0x5dea327a},
         0.569055724369,
         0.069216590061},
        {"milc-4x4x4x8-bad-xml.ildg",
         {4, 4, 4, 8},
         {0x1c5a6cb5, 0x5dea327a},
         0.569055724369,
         0.069216590061},
        {"chroma-4x4x4x8-f64.ildg",
         {4, 4, 4, 8},
         {0xa2c41090, 0x11193c39},
         0.994804132267,
         0.379449348715},
        {"qdpxx-4x4x4x4-f64.ildg",
         {4, 4, 4, 4},
         {0xe6ca40a6, 0x59cdeef1},
         0.038242289410,
         0.463032210005},
        {"tmlqcd-4x4x4x4-unit.ildg", {4, 4, 4, 4}, {0x35b49a1b, 0xb49a1b35}, 1, 1},
        {"cl2qcd-4x4x4x4-f64.ildg",
         {4, 4, 4, 4},
         {0x0a3b09c8, 0xd7a6d9a1},
         0.571077111695,
         -0.004703155105},
        {"julia-4x4x2x2-bare.ildg",
         {4, 4, 2, 2},
         {0xc2824e38, 0xa814d059},
         0.583296079127,
         0.008137807819},
    };
    for (Known const& known : files) {
      std::string const name = known.name;
      std::string const path = detail::concat(folder, "/", name);
      CAPTURE(name);
      bool const bare = name.starts_with("julia");
      bool const summed = !bare && !name.ends_with("bad-xml.ildg");
      auto const report =
          verify_file(path, {.dims = bare ? std::optional(known.dims) : std::nullopt});
      CHECK(report.info.layout.dims == known.dims);
      CHECK(name.ends_with(to_string(report.info.layout.format)));
      CHECK(report.checksum == known.checksum);
      CHECK((report.verified == Verified::crc) == summed);
      CHECK(report.notices.size() == (summed && !name.ends_with("not-unitary.nersc") ? 0 : 1));
      CHECK(std::abs(report.plaquette - known.plaquette) < 1e-12);
      CHECK(std::abs(report.link_trace - known.link_trace) < 1e-12);
      CHECK(report.ok() != name.starts_with("simulateqcd"));
      if (report.ok()) continue;
      check_error(ErrorKind::corrupt, {path, "stated plaquette", "the checksum is right"},
                  [&] { io::load_gauge(Exec(), path, random_links(known.dims, 1)); });
    }

    // Link mu at site n is n + 100 mu times the unit matrix.
    std::string const three_fields = folder + "/qio-8x4x4x4-three-fields.scidac";
    auto const links = random_links({8, 4, 4, 4}, 2);
    io::load_gauge(Exec(), three_fields, links);
    CHECK(count_differences(links, [](Coord<4> const& x, int c) {
            auto const value = linear_index(x, {8, 4, 4, 4}) + 100 * (c / 9);
            return c % 9 % 4 == 0 ? static_cast<double>(value) : 0.0;
          }) == 0);
    CHECK(verify_file(three_fields).ok());
    tools::Scratch const scratch;
    std::string damaged = read_all(three_fields);
    damaged[damaged.find("scidac-binary-data") + 200] ^= 1;
    on_root([&] { write_all(scratch / "damaged", damaged); });
    CHECK(verify_file(scratch / "damaged").damage.size() == 1);
  }

  TEST_CASE("saved links have the bytes and checksums that other programs wrote") {
    std::string const grid = fixture_folder("gauge");
    std::string const others = fixture_folder("gauge-files");
    if (grid.empty() || others.empty()) return;
    tools::Scratch const scratch;
    for (std::string const& path :
         {grid + "/links_3x3.nersc", grid + "/links_2row.nersc",
          others + "/glu-4x4x4x8-2row-f64le.nersc", others + "/milc-4x4x4x4-no-float-key.nersc",
          others + "/milc-4x4x4x4-f32.ildg", others + "/chroma-4x4x4x8-f64.ildg"}) {
      CAPTURE(path);
      auto const info = io::read_gauge_info(MPI_COMM_WORLD, path);
      io::GaugeLayout const& layout = info.layout;
      auto const links = random_links(layout.dims, 3);
      io::load_gauge(Exec(), path, links);
      auto const saved = io::save_gauge(
          Exec(), scratch / "copy", links,
          {layout.format, layout.bits, layout.rows, layout.big_endian, info.metadata, false});
      CHECK(saved.checksum == *info.checksum);
      CHECK((read_all(scratch / "copy").substr(saved.info.layout.offset, layout.payload_bytes()) ==
             read_all(path).substr(layout.offset, layout.payload_bytes())));
      CHECK(verify_file(scratch / "copy").info.metadata.record_text == info.metadata.record_text);
    }
  }
}

}  // namespace latkit::test
