// Streams that are written slab by slab, against the whole array and its stream.
#include <common/scratch.hpp>
#include <filesystem>
#include <latkit/codec/bricks.hpp>
#include <latkit/io/bricks/slab_writer.hpp>

#include "support/fields.hpp"

namespace latkit::test::slab_tests {

using SlabHost = Kokkos::DefaultHostExecutionSpace;
using Extents = std::vector<std::int64_t>;
using codec::ErrorTarget;

/// Waves from -1 to 1, x fastest. The writer is local, so each rank has a file of its own.
struct Waves {
  explicit Waves(Extents const& all) : extents(all) {
    std::int64_t count = 1;
    for (std::int64_t const extent : all) count *= extent;
    for (std::int64_t i = 0; i < count; ++i) {
      double phase = 0;
      for (std::int64_t rest = i; std::int64_t const extent : all) {
        phase += 0.13 * static_cast<double>(rest % extent);
        rest /= extent;
      }
      values.push_back(static_cast<float>(std::sin(phase)));
    }
  }

  codec::BrickBuffer<> slab(std::int64_t first, std::int64_t planes) {
    Extents own = extents;
    own.back() = planes;
    return {values.data() + first * std::ssize(values) / std::max<std::int64_t>(1, extents.back()),
            own};
  }
  codec::BrickBuffer<> whole() { return slab(0, extents.back()); }

  /// In slabs of random thickness, some of them empty.
  std::string write(Random& random, codec::BrickOptions const& options, std::int64_t buffer_bytes) {
    io::BrickSlabWriter writer(SlabHost(), path, extents, options,
                               {.sync = false, .buffer_bytes = buffer_bytes});
    do {
      int const left = static_cast<int>(extents.back() - writer.planes());
      writer.append(slab(writer.planes(), random.between(0, std::min(left, 1 + left / 3))));
    } while (writer.planes() < extents.back());
    codec::BrickReport const report = writer.finish();
    std::string stream = read_all(path);
    CHECK(report.info.stream_bytes == std::ssize(stream));
    return stream;
  }

  std::string stream_of_whole(codec::BrickOptions const& options) {
    auto const bytes = codec::compress_bricks(SlabHost(), whole(), options);
    return {reinterpret_cast<char const*>(bytes.data()), bytes.size()};
  }

  /// How many decoded values are further off than `absolute`, plus `pointwise` of their own size.
  std::int64_t count_misses(std::string const& stream, double absolute, double pointwise) const {
    std::vector<float> decoded(values.size());
    codec::decompress_bricks(SlabHost(), codec::BrickBuffer<>{decoded.data(), extents},
                             std::as_bytes(std::span(stream)));
    std::int64_t misses = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      double const error = std::abs(double{decoded[i]} - values[i]);
      misses += error <= absolute + pointwise * std::abs(values[i]) ? 0 : 1;
    }
    return misses;
  }

  Extents extents;
  std::vector<float> values;
  tools::Scratch scratch{MPI_COMM_SELF};
  std::string path = scratch / "slabs";
};

/// Unlike `check_error`, it is local.
void check_refusal(std::string_view words, detail::FunctionRef<void()> call) {
  Error const error = detail::error_of(call).value_or(Error(ErrorKind::io, "", "no error"));
  CAPTURE(error.cause());
  CHECK(error.kind() == ErrorKind::usage);
  CHECK(error.cause().find(words) != std::string::npos);
}

TEST_SUITE("brick-files") {
  TEST_CASE("slabs of any thickness give one stream, which keeps its bound") {
    Random random(11);
    struct Bounded {
      codec::BrickOptions options;
      double absolute;
      double pointwise;
    };
    std::vector<Bounded> const targets{
        {{.target = ErrorTarget::absolute(1e-3)}, 1e-3, 0},
        {{.target = ErrorTarget::pointwise(1e-2)}, 0, 1e-2},
        {{.target = ErrorTarget::relative(1e-3), .range = 4}, 4e-3, 0},
        {{}, 0, 0}};
    std::vector<Extents> const shapes{{900},           {21, 70},       {17, 9, 43}, {30, 50, 1},
                                      {9, 8, 10, 21},  {3, 1, 12, 40}, {5, 0, 3},   {5, 0},
                                      {6, 5, 4, 3, 9}, {1, 1}};
    for (std::size_t trial = 0; trial < 2 * shapes.size(); ++trial) {
      CAPTURE(trial);
      Waves waves(shapes[trial / 2]);
      auto [options, absolute, pointwise] = targets[(trial + trial / 4) % targets.size()];
      options.brick = Coord<3>::filled(random.between(4, 12));
      if (trial % 2 == 1 && waves.extents.size() > 2) options.axes = {0, 2};
      std::int64_t const buffer_bytes = random.between(1, 2 * 900);
      std::string const stream = waves.write(random, options, buffer_bytes);
      CHECK(waves.count_misses(stream, absolute, pointwise) == 0);
      CHECK(waves.write(random, options, buffer_bytes) == stream);
    }
  }

  TEST_CASE("slabs that all fit the buffer, or that are spooled, give the whole array's stream") {
    Random random(12);
    Waves waves({20, 12, 30});
    for (ErrorTarget const target :
         {ErrorTarget::relative(1e-3), ErrorTarget::psnr(60), ErrorTarget::ratio(8)}) {
      codec::BrickOptions const options{.target = target, .brick = {8, 8, 8}};
      CHECK(waves.write(random, options, 1000) == waves.stream_of_whole(options));
    }
    codec::BrickOptions const options{.target = ErrorTarget::absolute(1e-3)};
    CHECK(waves.write(random, options, 1 << 20) == waves.stream_of_whole(options));
  }

  TEST_CASE("first slabs that are unlike the rest cost little") {
    Random random(14);
    codec::BrickOptions const options{.target = ErrorTarget::absolute(1e-3), .brick = {16, 16, 16}};
    for (float const first : {0.0F, 1e20F}) {
      Waves waves({32, 32, 64});
      std::fill_n(waves.values.begin(), 32 * 32 * 16, first);
      std::string const stream = waves.write(random, options, 1);
      CHECK(waves.count_misses(stream, 1e-3, 0) == 0);
      CHECK(stream.size() < waves.values.size() * sizeof(float) / 10);
    }
  }

  TEST_CASE("a slab may be a strided View or a single plane, in any execution space") {
    using Value = Kokkos::complex<float>;
    tools::Scratch const scratch(MPI_COMM_SELF);
    // The fastest index is z, and the writer takes the last for x.
    Kokkos::View<Value***, Kokkos::LayoutLeft, Exec::memory_space> const array("array", 19, 6, 7);
    auto const original = Kokkos::create_mirror(array);
    for (int i = 0; i < std::ssize(original); ++i)
      original.data()[i] = Value(1, -2) * static_cast<float>(i);
    Kokkos::deep_copy(array, original);
    for (ErrorTarget const target : {ErrorTarget::lossless(), ErrorTarget::psnr(400)}) {
      io::BrickSlabWriter writer(Exec(), scratch / "f", {7, 6, 19},
                                 {.target = target, .brick = {4, 4, 4}},
                                 {.sync = false, .buffer_bytes = 100});
      writer.append(Kokkos::subview(array, std::pair(0, 18), Kokkos::ALL, Kokkos::ALL));
      writer.append(Kokkos::subview(array, 18, Kokkos::ALL, Kokkos::ALL));
      CHECK(writer.finish().info.is_complex);
      auto const decoded = Kokkos::create_mirror(array);
      std::string const stream = read_all(scratch / "f");
      codec::decompress_bricks(SlabHost(), decoded, std::as_bytes(std::span(stream)));
      CHECK(std::equal(decoded.data(), decoded.data() + decoded.size(), original.data()));
    }
  }

  TEST_CASE("wrong slabs are refused, and an unfinished stream replaces nothing") {
    Waves waves({8, 6, 20});
    write_all(waves.path, "old");
    auto const open = [&] {
      return io::BrickSlabWriter(SlabHost(), waves.path, waves.extents, {.brick = {4, 4, 4}},
                                 {.sync = false, .buffer_bytes = 1});
    };
    open().append(waves.slab(0, 19));
    CHECK(read_all(waves.path) == "old");
    auto const files = std::filesystem::directory_iterator(waves.scratch / ".");
    CHECK(std::distance(begin(files), end(files)) == 1);

    auto writer = open();
    writer.append(waves.slab(0, 12));
    for (codec::BrickBuffer<> const& wrong : {codec::BrickBuffer<>{waves.values.data(), {6, 8, 2}},
                                              {waves.values.data(), {8, 6, 2, 2}},
                                              {waves.values.data(), {8, 6, 2}, 8}}) {
      check_refusal("no slab of 8x6x20", [&] { writer.append(wrong); });
    }
    check_refusal("8 more planes, not 9", [&] { writer.append(waves.slab(0, 9)); });
    check_refusal("12 of its 20 planes", [&] { writer.finish(); });
    CHECK(read_all(waves.path) == "old");
    writer.append(waves.slab(12, 8));
    writer.finish();
    CHECK(waves.count_misses(read_all(waves.path), 0, 0) == 0);
    check_refusal("has finished", [&] { writer.finish(); });
  }
}

}  // namespace latkit::test::slab_tests
