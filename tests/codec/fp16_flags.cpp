// Built with several instruction sets and floating-point flags: all must give the same bits.
#include <cstdio>
#include <latkit/codec/fp16_row.hpp>
#include <latkit/core/hash.hpp>

#include "../support/fp16_reference.hpp"

int main() {
  namespace fp16 = latkit::detail::fp16;
  std::uint64_t by_vector = 0;
  std::uint64_t by_value = 0;
  for (int const group : {24, 10, 3}) {
    constexpr int groups = 20000;
    auto const values = latkit::test::hard_groups(groups, group);
    std::vector<std::byte> code(groups * fp16::group_bytes(group));
    std::vector<float> decoded(values.size());
    if (!fp16::encode_groups(code.data(), values.data(), groups, group)) return 1;
    fp16::decode_groups(decoded.data(), code.data(), groups, group, false);
    by_vector = latkit::detail::digest(by_vector, code, decoded);
    for (int g = 0; g < groups; ++g) {
      std::byte* const stored = code.data() + g * fp16::group_bytes(group);
      fp16::encode_group(stored, fp16::FloatsAt{values.data() + g * group}, group);
      for (int i = 0; i < group; ++i) decoded[g * group + i] = fp16::decode_value(stored, i);
    }
    by_value = latkit::detail::digest(by_value, code, decoded);
  }
  bool const good = by_vector == latkit::test::hard_groups_digest && by_value == by_vector;
  std::printf("%s: %s\n", latkit::detail::simd::name, good ? "the expected bits" : "OTHER BITS");
  return good ? 0 : 1;
}
