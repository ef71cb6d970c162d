// The 16-bit code, memory to memory.
#include <common/formula.hpp>
#include <latkit/codec/fp16.hpp>

#include "limits.hpp"

namespace latkit::bench {
namespace {

using Floats = Kokkos::View<float*, Exec>;
using Words = Kokkos::View<std::uint16_t*, Exec>;

void fill_floats(Floats const& values) {
  Kokkos::parallel_for(
      "bench::fill", detail::Range<Exec>(0, values.size() / 24), KOKKOS_LAMBDA(std::int64_t row) {
        tools::FormulaRow const formula(1, 2, tools::Stream::fine, 0, row, 24);
        for (int i = 0; i < 24; ++i) values(24 * row + i) = formula(i);
      });
}

/// Compares the words and the decoded values with the scalar code's, group by group.
bool matches_scalar_code(Floats const& values, Words const& code, Floats const& decoded,
                         int group) {
  std::int64_t total = 0;
  Kokkos::parallel_reduce(
      "bench::check", detail::Range<Exec>(0, values.size() / group),
      KOKKOS_LAMBDA(std::int64_t g, std::int64_t& wrong) {
        std::uint16_t words[25];
        auto* const bytes = reinterpret_cast<std::byte*>(words);
        detail::fp16::encode_group(bytes, detail::fp16::FloatsAt{&values(g * group)}, group);
        for (int i = 0; i <= group; ++i) wrong += words[i] != code(g * (group + 1) + i);
        for (int i = 0; i < group; ++i)
          wrong += detail::fp16::decode_value(bytes, i) != decoded(g * group + i);
      },
      total);
  return total == 0;
}

void measure_codec(std::string const& name, bool encoding) {
  std::int64_t const count =
      std::int64_t{on_gpu ? 960'000'000 : 96'000'000} / tools::world_size() / 120 * 120;
  auto const values = detail::allocate<Floats>("values", count);
  auto const decoded = detail::allocate<Floats>("decoded", count);
  fill_floats(values);
  for (int const group : {24, 10}) {
    auto const code = detail::allocate<Words>("code", codec::fp16_words(count, group));
    Kokkos::deep_copy(code, 0);
    Kokkos::deep_copy(decoded, 0);
    Step const encode = tuned([&](LaunchShape const& launch) {
      codec::fp16_encode(Exec(), code, values, group, launch);
    });
    Step const decode = tuned([&](LaunchShape const& launch) {
      codec::fp16_decode(Exec(), decoded, code, group, launch);
    });
    if (!encoding) encode();
    std::int64_t const traffic = std::ssize(bytes_of(values)) + std::ssize(bytes_of(code));
    Timing const timing = race(encoding ? encode : decode, traffic_limits(traffic), 15);
    if (encoding) decode();
    record({group == 24 ? name : name + "/groups-of-10", timing,
            "its compulsory traffic at the copy rate", 4 * count * tools::world_size(),
            matches_scalar_code(values, code, decoded, group)});
  }
}

Case const fp16_decode_case("fp16-decode", [] { measure_codec("fp16-decode", false); });
Case const fp16_encode_case("fp16-encode", [] { measure_codec("fp16-encode", true); });

}  // namespace
}  // namespace latkit::bench
