// Brick streams of distributed fields, against those of one process's Views.
#include <common/scratch.hpp>
#include <latkit/io/bricks/files.hpp>
#include <latkit/io/storage/faulty.hpp>

#include "support/brick_programs.hpp"
#include "support/fields.hpp"

namespace latkit::test::brick_file_tests {

template <int N>
double swell(Coord<N> const& point, int component) {
  double phase = component;
  for (int axis = 0; axis < N; ++axis) phase += 0.1 * (axis + 1) * point[axis];
  return std::sin(phase);
}

std::string text_of(std::vector<std::byte> const& bytes) {
  return {reinterpret_cast<char const*>(bytes.data()), bytes.size()};
}

TEST_SUITE("brick-files") {
  TEST_CASE("a field's file is the stream of the whole array, and any box of it loads") {
    tools::Scratch const scratch;
    Kokkos::DefaultHostExecutionSpace const host;
    Random random(3);
    for (int trial = 0; trial < 6; ++trial) {
      Coord<4> const extents{random.between(1, 50), random.between(1, 40), random.between(1, 20),
                             random.between(1, 3)};
      Field<double, 4> const field(
          "field", Lattice<4>(MPI_COMM_WORLD, extents, random_boxes(random, extents, {})), 1,
          Parity::all, {trial % 2, 0, 0, 0});
      assign(field, swell<4>);
      Kokkos::View<double****, Kokkos::LayoutRight, Kokkos::HostSpace> const whole(
          "whole", extents[3], extents[2], extents[1], extents[0]);
      for (std::int64_t i = 0; i < volume(extents); ++i)
        whole.data()[i] = swell(point_at(i, extents), 0);
      codec::BrickOptions const options{.target = trial % 2 == 0
                                                      ? codec::ErrorTarget::psnr(70)
                                                      : codec::ErrorTarget::relative(1e-4),
                                        .brick = Coord<3>::filled(trial < 2 ? 4 : 12),
                                        .fit = codec::BrickFit::taps_and_tables};
      auto const report = io::save_bricks(Exec(), scratch / "f", field, options, {.sync = false});
      auto const stream = codec::compress_bricks(host, whole, options);
      CHECK(read_all(scratch / "f") == text_of(stream));
      CHECK(report.total.bytes == std::ssize(stream));
      codec::decompress_bricks(host, whole, stream);

      Box<4> box;
      for (int axis = 0; axis < 4; ++axis) {
        box.origin[axis] = trial == 0 ? 0 : random.between(0, extents[axis] - 1);
        box.extents[axis] =
            trial == 0 ? extents[axis] : random.between(1, extents[axis] - box.origin[axis]);
      }
      auto const part = lane_field<double>(
          Lattice<4>(MPI_COMM_WORLD, box.extents, random_boxes(random, box.extents, {})), 1,
          Parity::all);
      io::load_bricks(Exec(), scratch / "f", part,
                      {.origin = {box.origin.values, box.origin.values + 4}});
      CHECK(count_differences(part, [&](Coord<4> const& at, int) {
              return whole.data()[linear_index(at + box.origin, extents)];
            }) == 0);
    }
  }

  TEST_CASE("ranks fit the network that one thread does") {
    tools::Scratch const scratch;
    Random random(7);
    Coord<3> const extents{48, 24, 7};
    auto const whole = rough_field(extents, 7);
    Field<float, 3> const field(
        "field", Lattice<3>(MPI_COMM_WORLD, extents, random_boxes(random, extents, {})), 1);
    assign(field, [&](Coord<3> const& at, int) { return whole(at[2], at[1], at[0]); });
    codec::BrickOptions options{.target = codec::ErrorTarget::absolute(30),
                                .brick = {16, 12, 8},
                                .fit = codec::BrickFit::neural};
    auto const report = io::save_bricks(Exec(), scratch / "f", field, options, {.sync = false});
    CHECK(report.info.entropy_model == "neural");
    options.threads = 1;
    CHECK(read_all(scratch / "f") ==
          text_of(codec::compress_bricks(Kokkos::DefaultHostExecutionSpace(), whole, options)));
    CHECK(io::load_bricks(Exec(), scratch / "f", field).ok());
  }

  TEST_CASE("axes, bounds and a ratio are found alike on any ranks, and previews load") {
    tools::Scratch const scratch;
    Kokkos::DefaultHostExecutionSpace const host;
    Random random(9);
    Coord<4> const extents{5, 20, 18, 22};
    auto const value = [](Coord<4> at, int component) {
      return 2 + swell(Coord<3>{at[1] + 99 * at[0] * at[0], at[2], at[3]}, component);
    };
    auto const field_on = [&](Coord<4> const& size) {
      return Field<double, 4>("field",
                              Lattice<4>(MPI_COMM_WORLD, size, random_boxes(random, size, {})), 2,
                              Parity::all);
    };
    auto const field = field_on(extents);
    assign(field, value);
    std::vector<double> whole(2 * volume(extents));
    for (std::int64_t i = 0; i < std::ssize(whole); ++i)
      whole[i] = value(point_at(i / 2, extents), static_cast<int>(i % 2));
    for (codec::BrickOptions const& options :
         {codec::BrickOptions{.target = codec::ErrorTarget::ratio(30)},
          codec::BrickOptions{.target = codec::ErrorTarget::pointwise(1e-3)},
          codec::BrickOptions{.target = codec::ErrorTarget::relative(0),
                              .component_bounds = {1e-2, 1e-5}}}) {
      auto const report = io::save_bricks(Exec(), scratch / "f", field, options, {.sync = false});
      auto const stream = codec::compress_bricks(
          host, codec::BrickBuffer<>{whole.data(), {5, 20, 18, 22}, 8, 2}, options);
      CHECK(report.info.brick_axes == std::vector{1, 2, 3});
      CHECK(read_all(scratch / "f") == text_of(stream));
      Coord<4> const coarse{3, 10, 9, 11};
      std::vector<double> expected(2 * volume(coarse));
      codec::decompress_bricks(host, codec::BrickBuffer<>{expected.data(), {3, 10, 9, 11}, 8, 2},
                               stream, {.level = 1});
      auto const preview = field_on(coarse);
      io::load_bricks(Exec(), scratch / "f", preview, {.level = 1});
      CHECK(count_differences(preview, [&](Coord<4> const& at, int component) {
              return expected[2 * linear_index(at, coarse) + component];
            }) == 0);
      CHECK(io::verify_bricks(host, MPI_COMM_WORLD, scratch / "f", {.level = 1}).ok());
    }
  }

  TEST_CASE("complex components on one parity keep their places") {
    tools::Scratch const scratch;
    Random random(4);
    Coord<3> const extents{24, 10, 9};
    auto const value = [](Coord<3> const& at, int c) {
      return Complex(Kokkos::complex<double>(swell(at, c), c));
    };
    auto const make = [&] {
      return Field<Complex, 3>(
          "f", Lattice<3>(MPI_COMM_WORLD, extents, random_boxes(random, extents, {1, 1, 0})), 3,
          Parity::odd);
    };
    auto const saved = make();
    auto const loaded = make();
    assign(saved, value);
    auto const info =
        io::save_bricks(Exec(), scratch / "f", saved, {.brick = {4, 4, 4}}, {.sync = false}).info;
    CHECK(info.extents == std::vector<std::int64_t>{12, 10, 9});
    CHECK(info.components == 6);
    io::load_bricks(Exec(), scratch / "f", loaded);
    CHECK(count_differences(loaded, value) == 0);
    Field<Complex, 3> const other("other", saved.lattice(), 2, Parity::odd);
    check_error(ErrorKind::usage, {scratch / "f", "6 components", "4 components"},
                [&] { io::load_bricks(Exec(), scratch / "f", other); });
  }

  TEST_CASE("a field of many batches, with an axis ahead of its checkerboard, keeps its order") {
    tools::Scratch const scratch;
    Random random(5);
    // 2400 bricks are several batches on each rank.
    Coord<5> const extents{3, 8, 4, 6, 400};
    auto const make = [&] {
      Lattice<5> const lattice(MPI_COMM_WORLD, extents,
                               random_boxes(random, extents, {0, 1, 1, 1, 1}));
      return Field<double, 5>("f", lattice, 1, Parity::even);
    };
    auto const saved = make();
    auto const loaded = make();
    assign(saved, swell<5>);
    io::save_bricks(Exec(), scratch / "f", saved, {.brick = {4, 4, 4}}, {.sync = false});
    io::load_bricks(Exec(), scratch / "f", loaded);
    CHECK(count_differences(loaded, swell<5>) == 0);
    Kokkos::View<double*****, Kokkos::LayoutRight, Kokkos::HostSpace> const whole("whole", 400, 6,
                                                                                  4, 4, 3);
    io::load_bricks(Kokkos::DefaultHostExecutionSpace(), scratch / "f", whole);
    saved.lattice().comm().barrier();  // that load is local, and the folder is about to go
    std::int64_t site = 0;
    std::int64_t wrong = 0;
    for (auto const& point : walk<5>({{}, extents}, {0, 1, 1, 1, 1}, Parity::even))
      wrong += whole.data()[site++] != swell(point, 0);
    CHECK(wrong == 0);
  }

  TEST_CASE("damage and faults give one error on all ranks, and lose no file") {
    tools::Scratch const scratch;
    std::string const path = scratch / "f";
    Field<double, 2> const field("field", Lattice<2>(MPI_COMM_WORLD, {64, 16}), 1);
    assign(field, swell<2>);
    codec::BrickOptions const options{.brick = {16, 16, 4}};
    io::save_bricks(Exec(), path, field, options);
    std::string const sound = read_all(path);
    check_error(ErrorKind::usage, {"overwriting"},
                [&] { io::save_bricks(Exec(), path, field, options, {.overwrite = false}); });
    check_error(ErrorKind::usage, {"no such file"},
                [&] { io::load_bricks(Exec(), path + "x", field); });
    for (bool const saves : {true, false}) {
      for (std::int64_t call = 0, calls = 1; call < calls; ++call) {
        on_root([&] { write_all(path, saves ? "old" : sound); });
        int const victim = saves ? 0 : world_size() - 1;
        auto const storage =
            io::FaultyStorage<>::at_call(world_rank() == victim ? call : -1, io::Fault::error);
        bool done = true;
        try {
          saves ? io::save_bricks(Exec(), path, field, options, {.sync = false}, storage)
                : io::load_bricks(Exec(), path, field, {}, storage);
        } catch (Error const& error) {
          done = false;
          CHECK(error.kind() == ErrorKind::io);
        }
        CHECK(read_all(path) == (done || !saves ? sound : "old"));
        calls = storage.calls() + (done ? 0 : 1);
        field.lattice().comm().broadcast(calls, victim);
      }
    }
    CHECK(count_differences(field, swell<2>) == 0);
    std::string damaged = sound;
    damaged[damaged.size() - 9] ^= 1;
    damaged[io::read_brick_info(path).header_bytes + 20] ^= 1;
    on_root([&] { write_all(path, damaged); });
    check_error(ErrorKind::corrupt, {path, "brick 0 (0:16,0:16)"},
                [&] { io::load_bricks(Exec(), path, field); });
    CHECK(io::verify_bricks(Exec(), MPI_COMM_WORLD, path).damage.size() == 2);
    Field<double, 2> const middle("middle", Lattice<2>(MPI_COMM_WORLD, {32, 16}), 1);
    io::load_bricks(Exec(), path, middle, {.origin = {16, 0}});
    CHECK(count_differences(
              middle, [](Coord<2> const& at, int) { return swell(at + Coord<2>{16, 0}, 0); }) == 0);
    on_root([&] { write_all(path, sound.substr(0, sound.size() - 1)); });
    check_error(ErrorKind::corrupt, {path, "truncated"},
                [&] { io::load_bricks(Exec(), path, field); });
    check_error(ErrorKind::corrupt, {path, "truncated"}, [&] { io::read_brick_info(path); });
  }
}

}  // namespace latkit::test::brick_file_tests
