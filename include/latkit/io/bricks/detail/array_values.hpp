// A caller's View or field, as the values that the codec reads and writes.
#pragma once

#include <latkit/codec/bricks.hpp>
#include <latkit/io/bricks/detail/buffered_values.hpp>

namespace latkit::detail::bricks {

template <ExecutionSpace Exec, class A>
  requires codec::BrickView<A> || FieldLike<A>
std::pair<Ranks, std::unique_ptr<Values>> ranks_and_values(Exec const& exec, A const& array,
                                                           codec::IndexOrder order) {
  static_assert(Reaches<Exec, typename A::memory_space>,
                "latkit: the execution space cannot reach the array");
  if constexpr (codec::BrickView<A>) {
    return {Ranks(), values_of(array, order)};
  } else {
    require_same_boxes(array.lattice());
    return {Ranks(array.lattice().comm()), std::make_unique<FieldValues<Exec, A>>(exec, array)};
  }
}

}  // namespace latkit::detail::bricks
