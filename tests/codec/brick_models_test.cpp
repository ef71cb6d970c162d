// The brick codec's networks and shipped programs.
#include <latkit/codec/bricks/detail/models/mixture_gradient.hpp>
#include <latkit/codec/bricks/detail/stream_header.hpp>

#include "support/brick_programs.hpp"
#include "support/checks.hpp"
#include "support/golden_bricks.hpp"

namespace latkit::test::brick_model_tests {

namespace bricks = detail::bricks;
using bricks::Operation;
using bricks::Program;
using bricks::Verdict;
using codec::BrickFit;
using codec::BrickOptions;
using codec::ErrorTarget;
using Stream = std::vector<std::byte>;
using One = detail::simd::Ints<1>;

Stream encoded(Cube<float> const& values, BrickOptions const& options) {
  return codec::compress_bricks(
      Exec(), Kokkos::create_mirror_view_and_copy(Exec::memory_space(), values), options);
}

/// The bits of the values.
std::vector<std::int32_t> decoded(Stream const& stream,
                                  codec::BrickReadOptions const& options = {}) {
  auto const size = codec::read_brick_info(stream).extents_at(options.level);
  Kokkos::View<float***, Kokkos::LayoutRight, Exec::memory_space> const values("decoded", size[2],
                                                                               size[1], size[0]);
  codec::decompress_bricks(Exec(), values, stream, options);
  std::vector<std::int32_t> bits(values.size());
  std::memcpy(bits.data(), on_host(values).data(), bits.size() * sizeof(float));
  return bits;
}

std::string kind_of(Stream const& stream) { return codec::read_brick_info(stream).entropy_model; }

/// Outputs of a program, anywhere in their ranges.
std::array<int, bricks::output::count> random_outputs(Random& random) {
  int const most = 1 << random.between(0, 24);
  int const centre = random.between(-most, most);
  int const mean = std::clamp(centre + random.between(-most, most) / 16, -most, most);
  return {centre, mean, random.between(0, bricks::most_scale),
          random.between(0, bricks::most_scale),
          random.between(-bricks::most_odds, bricks::most_odds)};
}

TEST_SUITE("bricks") {
  TEST_CASE("a fitted network saves bytes, changes no value, and is kept only where it pays") {
    auto const values = rough_field({40, 36, 14}, 1);
    values(3, 4, 5) = NAN;
    values(9, 20, 30) = 4e6F;
    BrickOptions options{.target = ErrorTarget::absolute(40), .fit = BrickFit::taps_and_tables};
    Stream const plain = encoded(values, options);
    options.fit = BrickFit::neural;
    Stream const neural = encoded(values, options);
    CHECK(kind_of(plain) == "tables");
    CHECK(kind_of(neural) == "neural");
    CHECK(neural.size() < plain.size() * 97 / 100);
    CHECK(decoded(neural) == decoded(plain));
    CHECK(decoded(neural, {.level = 1}) == decoded(plain, {.level = 1}));

    options.ship_decoder = true;
    Stream const shipped = encoded(values, options);
    CHECK(kind_of(shipped) == "program");
    CHECK(shipped.size() < plain.size() + 8000);
    CHECK(decoded(shipped) == decoded(plain));
    // The network as a program codes each brick to the same size.
    CHECK(std::ssize(shipped) - codec::read_brick_info(shipped).header_bytes ==
          std::ssize(neural) - codec::read_brick_info(neural).header_bytes);

    // Too few values to learn from, too few to pay for the weights, and no bands at all.
    for (auto const& [size, bound] :
         {std::pair{Coord<3>{9, 8, 7}, 40.0}, {{64, 24, 1}, 3000.0}, {{40, 36, 4}, 0.0}}) {
      auto const small = rough_field(size, 2);
      CHECK(encoded(small, {.target = ErrorTarget::absolute(bound), .fit = BrickFit::neural}) ==
            encoded(small,
                    {.target = ErrorTarget::absolute(bound), .fit = BrickFit::taps_and_tables}));
    }
  }

  TEST_CASE("a pretrained network serves other fields, named, embedded or shipped") {
    BrickOptions options{.target = ErrorTarget::absolute(40)};
    codec::BrickTrainer trainer{Kokkos::DefaultHostExecutionSpace()};
    trainer.add(rough_field({24, 20, 12}, 3), options);
    codec::BrickModel const trained = trainer.train_neural();
    CHECK(trained.is_neural());
    CHECK(!trainer.train().is_neural());
    // It depends on nothing but the fields.
    CHECK(trained.bytes() == golden_bytes("model-v2.lkm"));

    auto const values = rough_field({30, 26, 14}, 4);
    Stream const plain = encoded(values, options);
    options.model = std::make_shared<codec::BrickModel>(
        codec::BrickModel::from_bytes(golden_bytes("model-v2.lkm")));
    Stream const named = encoded(values, options);
    CHECK(kind_of(named) == "neural");
    CHECK(named.size() < plain.size() * 97 / 100);
    check_local_error(ErrorKind::usage, {"needs the pretrained model"}, [&] { decoded(named); });
    auto const expected = decoded(named, {.model = options.model});
    options.embed_model = true;
    CHECK(decoded(encoded(values, options)) == expected);
    options.embed_model = false;
    options.ship_decoder = true;
    Stream const shipped = encoded(values, options);
    CHECK(!codec::read_brick_info(shipped).model_hash);
    CHECK(decoded(shipped) == expected);

    codec::BrickTrainer idle{Kokkos::DefaultHostExecutionSpace()};
    idle.add(values, {});
    check_local_error(ErrorKind::usage, {"a network needs"}, [&] { idle.train_neural(); });
  }

  TEST_CASE("a damaged model file, or one of a later version, is refused") {
    Stream const file = golden_bytes("model-v2.lkm");
    for (std::size_t i = 8; i < file.size(); i += 7) {
      Stream damaged = file;
      damaged[i] ^= std::byte{1};
      CHECK_THROWS_AS(codec::BrickModel::from_bytes(damaged, "m"), Error);
      CHECK_THROWS_AS(codec::BrickModel::from_bytes(std::span(file).first(i), "m"), Error);
    }
    Stream later = file;
    later.at(7) = std::byte{'3'};
    CHECK_THROWS_WITH_AS(codec::BrickModel::from_bytes(later, "m"), doctest::Contains("version 3"),
                         Error);
  }

  TEST_CASE("the reader decodes streams whose model it does not know") {
    Random random(5);
    std::array const programs{foreign_program(Verdict::context), foreign_program(Verdict::mixture)};
    for (int trial = 0; trial < 24; ++trial) {
      Coord<3> size{random.between(1, 50), random.between(1, 20), random.between(1, 9)};
      if (trial % 6 == 0) size = {random.between(600, 1500), 1, 1};
      auto const values = rough_field(size, trial);
      values.data()[random.bits() % values.size()] = trial % 3 == 0 ? INFINITY : 3e7F;
      BrickOptions options{.target = trial % 5 == 0 ? ErrorTarget::pointwise(1e-3)
                                                    : ErrorTarget::absolute(1 << trial % 11),
                           .lanes = 8 << trial % 3,
                           .fit = BrickFit::taps};
      INFO("trial ", trial, " of ", to_string(size));
      Stream const plain = encoded(values, options);
      options.ship_decoder = true;
      Stream const shipped = encoded(values, options);
      options.model = model_with(programs[trial % 2]);
      Stream const foreign = encoded(values, options);
      CHECK(kind_of(foreign) == "program");
      CHECK(decoded(foreign) == decoded(plain));
      CHECK(decoded(shipped) == decoded(plain));
      // The shipped tables give the built-in contexts.
      auto const body = [](Stream const& stream) {
        return std::ssize(stream) - codec::read_brick_info(stream).header_bytes;
      };
      CHECK(body(shipped) == body(plain));
    }
    // Those bytes do depend on the program.
    auto const values = rough_field({30, 26, 14}, 4);
    BrickOptions options{.target = ErrorTarget::absolute(40), .ship_decoder = true};
    std::size_t const usual = encoded(values, options).size();
    for (Program const& program : programs) {
      options.model = model_with(program);
      CHECK(encoded(values, options).size() > usual + 300);
    }
  }

  TEST_CASE("the verifier names what is wrong with a program") {
    using bricks::Source;
    auto const refuses = [](char const* why, std::function<void(Program&)> const& spoil) {
      // Register 7 is 0, 8 is 40, 9 is a truth, and 10 is the result.
      Program program{.constants = {0, 40},
                      .inputs = {{Source::exists}},
                      .instructions = {{Operation::select, 1, {9}, {7}, {8}}},
                      .outputs = {10}};
      CHECK(bricks::read_program(program.bytes(), "f") == program);
      spoil(program);
      check_local_error(ErrorKind::format, {"f: ", "program is refused", why},
                        [&] { bricks::read_program(program.bytes(), "f"); });
    };
    auto const refuses_instruction = [&](char const* why, bricks::Instruction const& own) {
      refuses(why, [&](Program& program) {
        program.instructions.push_back(own);
        if (bricks::has_weights(own.operation))
          program.weights.assign(std::size_t{1} * weight_rows(own) * weight_columns(own), 9000);
      });
    };
    refuses_instruction("not set yet", {Operation::add, 1, {7}, {11}});
    refuses_instruction("not set yet", {Operation::add, 2, {7}, {10, 1}});
    refuses_instruction("a truth for a number", {Operation::add, 1, {9}, {7}});
    refuses_instruction("a number for a truth", {Operation::select, 1, {7}, {7}, {8}});
    refuses_instruction("can overflow", {Operation::product, 1, {0}, {1}, {3}});
    refuses_instruction("can overflow", {Operation::taps, 1, {0, 1}, {7}, {8}, 1});
    refuses_instruction("more than 31 bits", {Operation::shift, 1, {0}, {8}});
    refuses_instruction("logarithm outside", {Operation::log, 1, {0}, {7}});
    refuses_instruction("over 16 bits", {Operation::layer, 8, {0, 1}, {7}, {8}, 2});
    refuses_instruction("shape", {Operation::layer, 7, {3, 1}, {7}, {8}, 2});
    refuses_instruction("no result", {Operation::add, 0, {7}, {7}});
    refuses_instruction("too many registers", {Operation::add, 380, {7}, {7}});
    refuses_instruction("too long", {Operation::layer, 320, {3, 1}, {7}, {8}, 8});
    refuses("cost too much", [](Program& program) {
      program.instructions.push_back({Operation::add, 30, {7}, {7}});
      program.instructions.push_back({Operation::layer, 104, {11, 1}, {7}, {8}, 30});
      program.weights.resize(std::size_t{31} * 104);
    });
    refuses("output 0 can leave", [](Program& program) { program.constants[1] = 84; });
    refuses("output 0 reads", [](Program& program) { program.outputs[0] = 11; });
    refuses("not decoded yet",
            [](Program& program) { program.inputs[0] = {Source::value, {-1, 1, 0}}; });
    refuses("not decoded yet", [](Program& program) { program.inputs[0] = {Source::miss}; });
    refuses("leaves its axis",
            [](Program& program) { program.inputs[0] = {Source::bend, {0, 1, 0}}; });
    refuses("malformed", [](Program& program) { program.inputs[0].offset[2] = -3; });
    refuses("malformed", [](Program& program) { program.verdict = Verdict::records; });
  }

  TEST_CASE("a program is verified once, and found again by its hash") {
    Program program = foreign_program(Verdict::mixture);
    auto const first = bricks::load_program(program.bytes(), "f");
    CHECK(*first == program);
    CHECK(bricks::load_program(program.bytes(), "g") == first);
    program.constants[1] = 5;
    CHECK(*bricks::load_program(program.bytes(), "f") == program);
  }

  TEST_CASE("the largest network is a sound program, and fits a header") {
    bricks::Model model = bricks::Model::built_in();
    bricks::Network& network = model.network.emplace();
    network.resize(bricks::Network::most_units);
    network.precision = bricks::Network::least_precision;
    for (auto* const weights : {&network.taps, &network.hidden.weights, &network.heads.weights})
      std::ranges::fill(*weights, +bricks::Network::most_weight);
    CHECK(model.as_program().program->verdict == Verdict::mixture);
    auto const file = codec::BrickModel(model).bytes();
    CHECK(codec::BrickModel::from_bytes(file).parts() == model);
  }

  TEST_CASE(
      "a mixture's bins share all slots, near the logistic distributions that it stands for") {
    int const* const table = bricks::logistic_tail.data();
    for (int z = -60000, before = 0; z < 60000; ++z) {
      int const value = bricks::logistic(table, One::all(z))[0];
      double const exact = 1 / (1 + std::exp2(-z / 2048.0));
      if (value < before || std::abs(value / 1048544.0 - exact) > 0.005) FAIL_CHECK("at ", z);
      before = value;
    }
    Random random(6);
    int mismatches = 0;
    for (int trial = 0; trial < 3000; ++trial) {
      auto const outputs = random_outputs(random);
      bricks::MixtureSlots<One> const slots(
          bricks::Mixture<One>([&](int place) { return One::all(outputs[place]); }), table);
      int const slot = random.between(0, bricks::escape_slot - 1);
      auto const found = slots.bin_at(One::all(slot), One::all(-1));
      mismatches += slot < found.first[0] || slot >= found.first[0] + found.slots[0] ? 1 : 0;
      if (found.raw_bits[0] > bricks::word_bits) continue;
      int const residual = found.lowest[0] + random.between(0, (1 << found.raw_bits[0]) - 1);
      auto const again = slots.bin_of(One::all(residual));
      mismatches += again.first[0] != found.first[0] || again.slots[0] != found.slots[0] ? 1 : 0;
    }
    CHECK(mismatches == 0);
  }

  TEST_CASE("the gradient in integers is that of a mixture's code length") {
    using V = bricks::MixtureGradient::V;
    bricks::MixtureGradient const gradient_of;
    std::array const basis{64, -20, 160};
    for (int const residual : {-5, 0, 2, 7}) {
      std::array const heads{32, 16, 0, 64, 32};
      auto const bits = [&](int place, double change) {
        auto const head = [&](int i) { return heads[i] + (i == place ? change : 0); };
        double const mean = (basis[0] + (head(0) * basis[0] + head(1) * basis[1]) / 64) / 32;
        auto const logistic = [](double z) { return 1 / (1 + std::exp2(-z)); };
        auto const share = [&](int i) {
          double const scale = std::exp2((head(i) + basis[2]) / 32 - 6);
          return logistic((residual + 0.5 - mean) / scale) -
                 logistic((residual - 0.5 - mean) / scale);
        };
        return -std::log2(std::lerp(share(3), share(2), logistic(head(4) / 32)));
      };
      std::array<V, bricks::head::count> own{};
      std::array<V, bricks::head::count> found{};
      std::ranges::transform(heads, own.begin(), &V::all);
      std::array const terms{V::all(basis[0]), V::all(basis[1]), V::all(basis[2])};
      gradient_of(own.data(), terms.data(), V::all(residual), found.data());
      for (int place = 0; place < bricks::head::count; ++place) {
        INFO("residual ", residual, ", output ", place);
        CHECK(std::abs(found[place][0] / 1024.0 - 32 * (bits(place, 0.5) - bits(place, -0.5))) <
              0.03);
      }
    }
  }
}

}  // namespace latkit::test::brick_model_tests
