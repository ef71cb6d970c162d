// Fields as .npy files. NumPy wrote the arrays of the golden files.
#include <bit>
#include <common/scratch.hpp>
#include <latkit/io/checkpoint.hpp>
#include <latkit/io/storage/faulty.hpp>
#include <latkit/io/storage/mpi_io.hpp>

#include "support/stencils.hpp"

namespace latkit::test {
namespace {

using Checkpoint = Field<double, 3>;

std::string golden_npy(std::string const& name) { return LATKIT_GOLDEN "/npy/" + name + ".npy"; }

/// The data that a file must hold, by a plain loop over the whole lattice.
std::string labels_in_order(Lattice<3> const& lattice, Parity parity, int components) {
  std::string bytes;
  for (auto const& point : walk<3>({{}, lattice.extents()}, lattice.checkerboard(), parity)) {
    for (int c = 0; c < components; ++c) {
      double const value = label(point, c);
      bytes.append(reinterpret_cast<char const*>(&value), sizeof value);
    }
  }
  return bytes;
}

/// Those of the golden file of version 2.
io::Attributes golden_attributes() {
  return {{"step", 1200},
          {"time", 0.1},
          {"species", "D\xC2\xB2 \"ions\"\n"},
          {"grid", std::vector<std::int64_t>{4, -2, 1LL << 40}},
          {"weights", std::vector{0.5, -1e300}}};
}

}  // namespace

TEST_SUITE("npy") {
  TEST_CASE("a file does not depend on boxes, layouts or buffers") {
    tools::Scratch const scratch;
    ReversedWorld const reversed;
    std::string const path = scratch / "new folder/f.npy";
    for (unsigned seed = 0; seed < 18; ++seed) {
      INFO("seed " << seed);
      Random random(seed);
      Coord<3> const board{random.between(0, 1), 1, random.between(0, 1)};
      Coord<3> extents;
      for (int axis = 0; axis < 3; ++axis) extents[axis] = random.between(1, 4) << board[axis];
      auto const parity = static_cast<Parity>(seed % 3);
      int const components = random.between(1, 3);
      Lattice<3> const from(MPI_COMM_WORLD, extents, random_boxes(random, extents, board));
      Lattice<3> const to(reversed.handle(), extents, random_boxes(random, extents, board));
      Checkpoint const saved("saved", from, components, parity, {1, 0, 2});
      auto const loaded = lane_field<double>(to, components, parity);
      assign_labels(saved);
      io::NpyOptions const options{
          .sync = seed == 0,
          .buffer_bytes = 1 << random.between(9, 14),
          .transport = seed % 2 == 0 ? Transport::staged : Transport::automatic};
      Report const report = seed == 1 ? io::save_npy<io::MpiIoStorage>(Exec(), path, saved, options)
                                      : io::save_npy(Exec(), path, saved, options);
      std::string const data = labels_in_order(from, parity, components);
      CHECK(report.total.bytes == std::ssize(data));
      CHECK(read_all(path).size() == 128 + data.size() + 24);
      CHECK(read_all(path).substr(128, data.size()) == data);
      CHECK(io::load_npy(Exec(), path, loaded, options).verified == Verified::crc);
      CHECK(has_labels(loaded));
    }
  }

  TEST_CASE("files are NumPy's, byte for byte") {
    tools::Scratch const scratch;
    Lattice<3> const lattice(MPI_COMM_WORLD, {4, 2, 3}, {.checkerboard = {1, 1, 0}});
    for (std::string const name : {"plain", "fortran", "version-2"}) {
      Checkpoint const field("field", lattice, 2);
      Report const report = io::load_npy(Exec(), golden_npy(name), field);
      CHECK(has_labels(field));
      CHECK(report.verified == Verified::no);
      CHECK(report.notices.size() == 1);
      io::save_npy(Exec(), scratch / "plain.npy", field, {.checksum = false, .sync = false});
      CHECK(read_all(scratch / "plain.npy") == read_all(golden_npy("plain")));
    }
    Checkpoint const odd("odd", lattice, 1, Parity::odd);
    CHECK(io::load_npy(Exec(), golden_npy("odd-v1"), odd).verified == Verified::crc);
    CHECK(has_labels(odd));
    io::save_npy(Exec(), scratch / "odd.npy", odd, {.sync = false});
    CHECK(read_all(scratch / "odd.npy") == read_all(golden_npy("odd-v1")));

    // Any bits survive, even those of signalling NaNs.
    auto const host = Kokkos::create_mirror_view(odd.view());
    for (std::size_t i = 0; i < host.size(); ++i)
      host(i, 0) = std::bit_cast<double>(0x7FF0000000000001 + i);
    Kokkos::deep_copy(odd.view(), host);
    io::save_npy(Exec(), scratch / "odd.npy", odd, {.sync = false});
    Checkpoint const back("back", lattice, 1, Parity::odd);
    io::load_npy(Exec(), scratch / "odd.npy", back);
    auto const again = on_host(back.view());
    for (std::size_t i = 0; i < host.size(); ++i) {
      CHECK(std::bit_cast<std::uint64_t>(again(i, 0)) == 0x7FF0000000000001 + i);
    }
    CHECK(detail::npy_type<Complex>() == "<c8");
    CHECK(detail::npy_type<std::complex<double>>() == "<c16");
    CHECK(detail::npy_type<std::int8_t>() == "|i1");
    CHECK(detail::npy_type<std::uint32_t>() == "<u4");
    CHECK(detail::npy_type<Coord<3>>() == "|V12");
  }

  TEST_CASE("a wrong or damaged file fails on all ranks") {
    tools::Scratch const scratch;
    std::string const path = scratch / "f.npy";
    Lattice<3> const lattice(MPI_COMM_WORLD, {4, 2, 3}, {.checkerboard = {1, 1, 0}});
    Checkpoint const odd("odd", lattice, 1, Parity::odd);
    std::string const good = read_all(golden_npy("odd-v1"));
    auto const refused = [&](std::string const& bytes, ErrorKind kind, std::string const& cause) {
      on_root([&] { write_all(path, bytes); });
      check_error(kind, {path, cause}, [&] { io::load_npy(Exec(), path, odd); });
    };
    auto const flipped = [&](std::size_t at) {
      std::string bytes = good;
      bytes[at] ^= 4;
      return bytes;
    };
    check_error(ErrorKind::usage, {path, "no such file"}, [&] { io::load_npy(Exec(), path, odd); });
    assign_labels(odd, 5);
    refused("", ErrorKind::usage, "not a .npy file");
    for (std::size_t const size :
         {std::size_t{8}, std::size_t{60}, std::size_t{200}, good.size() - 1}) {
      refused(good.substr(0, size), ErrorKind::corrupt, "truncated");
    }
    refused(good + "x", ErrorKind::corrupt, "too long");
    refused(flipped(6), ErrorKind::format, "version 5");
    refused(flipped(good.size() - 10), ErrorKind::corrupt, "checksum record");
    refused(replaced(good, "<f8", ">f8"), ErrorKind::usage, "\">f8\", but the field \"<f8\"");
    refused(replaced(good, "(3, 2, 2)", "(2, 2, 3)"), ErrorKind::usage, "needs (3, 2, 2)");
    refused(replaced(good, "False", "True "), ErrorKind::usage, "Fortran order");
    refused(replaced(good, "(3, 2, 2)", "(3, -2,2)"), ErrorKind::format, "an extent");
    refused(replaced(good, "shape", "shapf"), ErrorKind::format, "unknown or repeated key");
    refused(std::string("\x93NUMPY\2\0\xFF\xFF\xFF\x7F", 12), ErrorKind::format, "limit of 65536");
    CHECK(has_labels(odd, 5));
    refused(flipped(good.size() - 30), ErrorKind::corrupt, "CRC");
    CHECK(io::load_npy(Exec(), path, odd, {.verify = io::Verify::none}).verified == Verified::no);
    check_error(ErrorKind::usage, {"holds odd sites, but the field even"}, [&] {
      io::load_npy(Exec(), golden_npy("odd-v1"), Checkpoint("even", lattice, 1, Parity::even));
    });
    check_error(ErrorKind::usage, {path, "overwriting"},
                [&] { io::save_npy(Exec(), path, odd, {.overwrite = false}); });
    check_error(ErrorKind::usage, {"is a folder"},
                [&] { io::save_npy(Exec(), scratch.path(), odd); });
  }

  TEST_CASE("attributes follow the array, and damage to any of their bytes is found") {
    tools::Scratch const scratch;
    std::string const path = scratch / "f.npy";
    Lattice<3> const lattice(MPI_COMM_WORLD, {4, 2, 3}, {.checkerboard = {1, 1, 0}});
    Checkpoint const odd("odd", lattice, 1, Parity::odd);
    auto const loaded = io::load_checkpoint(Exec(), golden_npy("odd-v2"), odd);
    CHECK(has_labels(odd));
    CHECK(loaded.verified == Verified::crc);
    CHECK(loaded.attributes == golden_attributes());
    CHECK(loaded.attributes.integer("step") == 1200);
    CHECK(loaded.attributes.real("step") == 1200.0);
    CHECK(loaded.attributes.reals("weights").back() == -1e300);
    check_error(ErrorKind::usage, {"\"time\" is not an integer"},
                [&] { loaded.attributes.integer("time"); });
    check_error(ErrorKind::usage, {"no attribute \"dt\""}, [&] { loaded.attributes.real("dt"); });
    CHECK(io::load_npy(Exec(), golden_npy("odd-v2"), odd).verified == Verified::crc);
    CHECK(io::load_checkpoint(Exec(), golden_npy("odd-v1"), odd).attributes.empty());

    std::string const good = read_all(golden_npy("odd-v2"));
    io::save_checkpoint(Exec(), path, odd,
                        world_rank() == 0 ? golden_attributes() : io::Attributes(),
                        {.sync = false});
    CHECK(read_all(path) == good);
    io::CheckpointInfo const info = io::verify_checkpoint(MPI_COMM_WORLD, path);
    CHECK(info.type == "<f8");
    CHECK(info.shape == std::vector<std::int64_t>{3, 2, 2});
    CHECK(info.parity == Parity::odd);
    CHECK(info.attributes == golden_attributes());
    CHECK(!io::verify_checkpoint(MPI_COMM_WORLD, golden_npy("plain")).crc);

    auto const refused = [&](io::Attributes const& attributes, bool checksum,
                             std::string const& cause) {
      check_error(ErrorKind::usage, {path, cause}, [&] {
        io::save_checkpoint(Exec(), path, odd, attributes, {.checksum = checksum});
      });
      CHECK(read_all(path) == good);
    };
    refused({{"step", 1}}, false, "without the checksum");
    refused({{"", 1}}, true, "1 to 255 bytes");
    refused({{"long", std::string(1 << 20, 'x')}}, true, "limit of 1048576");
    io::save_checkpoint(Exec(), path, odd, {}, {.sync = false});
    CHECK(read_all(path) == read_all(golden_npy("odd-v1")));

    constexpr std::size_t array_end = 128 + 12 * sizeof(double);
    for (std::size_t at = array_end - 1; at < good.size(); at += at < array_end + 40 ? 1 : 7) {
      CAPTURE(at);
      std::string bytes = good;
      bytes[at] ^= 16;
      on_root([&] { write_all(path, bytes); });
      check_error(ErrorKind::corrupt, {path}, [&] { io::verify_checkpoint(MPI_COMM_WORLD, path); });
      if (at <= array_end) continue;
      on_root([&] { write_all(path, good.substr(0, at)); });
      check_error(ErrorKind::corrupt, {path, "truncated"},
                  [&] { io::load_checkpoint(Exec(), path, odd); });
    }
  }

  TEST_CASE("a checkpoint loads into the other precision") {
    tools::Scratch const scratch;
    std::string const path = scratch / "f.npy";
    Random random(5);
    Coord<3> const extents{7, 5, 3};
    Lattice<3> const lattice(MPI_COMM_WORLD, extents);
    Checkpoint const wide("wide", lattice, 2);
    Field<float, 3> const narrow(
        "narrow", Lattice<3>(MPI_COMM_WORLD, extents, random_boxes(random, extents, {})), 2,
        Parity::all, {1, 1, 0});
    auto const exact = [](Coord<3> const& point, int c) { return label(point, c) / 3; };
    auto const rounded = [&](Coord<3> const& point, int c) {
      return static_cast<float>(exact(point, c));
    };
    io::NpyOptions const options{.sync = false, .buffer_bytes = 1000};
    assign(wide, exact);
    io::save_npy(Exec(), path, wide, options);
    CHECK(mentions(io::load_checkpoint(Exec(), path, narrow, options).notices, "rounded"));
    CHECK(count_differences(narrow, rounded) == 0);

    io::save_checkpoint(Exec(), path, narrow, {{"step", 3}}, options);
    check_error(ErrorKind::usage, {"\"<f4\", but the field"},
                [&] { io::load_npy(Exec(), path, wide); });
    auto const widened = io::load_checkpoint(Exec(), path, wide, options);
    CHECK(widened.verified == Verified::crc);
    CHECK(widened.notices.empty());
    CHECK(count_differences(
              wide, [&](Coord<3> const& point, int c) { return double{rounded(point, c)}; }) == 0);

    assign(wide,
           [](Coord<3> const& point, int) { return point == Coord<3>{6, 4, 2} ? 1e39 : 1.0; });
    io::save_npy(Exec(), path, wide, options);
    check_error(ErrorKind::usage, {path, "too large"},
                [&] { io::load_checkpoint(Exec(), path, narrow); });
    on_root([&] { write_all(path, replaced(read_all(path), "<f8", "<c8")); });
    check_error(ErrorKind::usage, {"\"<c8\", but the field"},
                [&] { io::load_checkpoint(Exec(), path, narrow); });
  }

  TEST_CASE("a fault at any call of a save leaves the old file or the new one") {
    tools::Scratch const scratch;
    std::string const path = scratch / "f.npy";
    Lattice<3> const lattice(MPI_COMM_WORLD, {4, 2, 3}, {.checkerboard = {1, 1, 0}});
    Checkpoint const odd("odd", lattice, 1, Parity::odd);
    assign_labels(odd);
    std::string const fresh = read_all(golden_npy("odd-v1"));
    for (io::Fault const fault : {io::Fault::error, io::Fault::crash, io::Fault::partial}) {
      for (int const victim : {0, world_size() - 1}) {
        for (std::int64_t call = 0, calls = 1; call < calls; ++call) {
          on_root([&] { write_all(path, "old"); });
          auto const storage =
              io::FaultyStorage<>::at_call(world_rank() == victim ? call : -1, fault);
          bool saved = true;
          try {
            io::save_npy(Exec(), path, odd, {.sync = false, .buffer_bytes = 400}, storage);
          } catch (Error const& error) {
            saved = false;
            CHECK(error.kind() == ErrorKind::io);
          }
          CHECK(read_all(path) == (saved ? fresh : "old"));
          if (fault == io::Fault::partial) CHECK(saved);
          calls = storage.calls() + (saved ? 0 : 1);
          lattice.comm().broadcast(calls, victim);
        }
      }
    }
    CHECK(std::distance(std::filesystem::directory_iterator(scratch.path()), {}) == 1);
  }
}

}  // namespace latkit::test
