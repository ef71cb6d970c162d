// Entropy models that the library does not know, and arrays to try models on.
#pragma once

#include <latkit/codec/bricks.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::test {

/// It uses every source and operation, and resembles neither the tables nor the network.
inline detail::bricks::Program foreign_program(detail::bricks::Verdict verdict) {
  using namespace detail::bricks;
  using enum Operation;
  ProgramWriter writer({0, 1, 2, 3, 20, 83, -200, 200, -500, 500, 703, -30000, 30000});
  auto const number = [&](int value) { return writer.constant(value); };
  Run const has_up = writer.inputs({{Source::exists, {0, -1, 0}}});
  Run const misses = writer.inputs({{Source::miss, {-1, 0, 0}}, {Source::miss, {1, -1, 0}}});
  Run const levels = writer.inputs({{Source::activity, {2, 1, -1}}, {Source::prior, {2, 2, 2}}});
  Run const terms = writer.inputs(
      {{Source::value, {0, -2, 0}}, {Source::bend, {1, 0, 0}, 0}, {Source::bend, {0, -1, 0}, 1}});
  std::vector<int> by_set(std::size_t{3} * tap_sets);
  for (std::size_t i = 0; i < by_set.size(); ++i) by_set[i] = static_cast<int>(i % 5) - 2;
  Run const centre = writer.taps(terms, by_set, 6, number(-30000), number(30000));
  Run const logs = writer.apply(log, misses.through(levels), {given::size});
  Run const larger = writer.apply(greatest, logs[0], logs[1]);
  Run const own = writer.apply(log, {given::size}, number(0));
  Run const size = writer.apply(select, has_up, writer.apply(least, larger, logs[3]), own);
  if (verdict == Verdict::context) {
    Run const eighth = writer.apply(shift, size, number(3));
    return writer.finish(verdict, {writer.apply(clamp, eighth, number(0), number(83))});
  }
  std::vector<int> weights(std::size_t{5} * layer_block);
  weights[0] = weights[layer_block] = weights[2 * layer_block + 1] = 8;
  weights[3 * layer_block + 1] = 7;
  weights[4 * layer_block] = -300;
  Run const sums = writer.layer(logs, weights, 4, number(0), number(703));
  Run const is_small = writer.apply(less, size, number(200));
  Run const odds =
      writer.apply(select, is_small, number(20), writer.apply(subtract, number(1), number(20)));
  Run const mean =
      writer.apply(add, writer.apply(product, centre, number(3), number(2)), number(1));
  return writer.finish(verdict, {centre, mean, sums[0], sums[1], odds});
}

/// The built-in taps and tables, with a program that must pass the verifier.
inline std::shared_ptr<codec::BrickModel const> model_with(detail::bricks::Program const& program) {
  detail::bricks::Model model = detail::bricks::Model::built_in();
  model.program = detail::bricks::load_program(program.bytes(), "program");
  return std::make_shared<codec::BrickModel const>(model);
}

/// Noise, summed along each axis and leaking away: a rough field with a steep spectrum, from
/// integers alone.
inline Kokkos::View<float***, Kokkos::LayoutRight, Kokkos::HostSpace> rough_field(
    Coord<3> const& size, int seed) {
  std::vector<std::int64_t> sums(volume(size));
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = static_cast<std::int64_t>(detail::digest(i, seed) % 2001) - 1000;
  Coord<3> const strides{1, size[0], size[0] * size[1]};
  for (int pass = 0; pass < 9; ++pass) {
    for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
      if (point_at(i, size)[pass % 3] > 0) sums[i] += sums[i - strides[pass % 3]] * 5 / 8;
    }
  }
  Kokkos::View<float***, Kokkos::LayoutRight, Kokkos::HostSpace> const values("rough", size[2],
                                                                              size[1], size[0]);
  for (std::size_t i = 0; i < sums.size(); ++i) values.data()[i] = static_cast<float>(sums[i]);
  return values;
}

}  // namespace latkit::test
