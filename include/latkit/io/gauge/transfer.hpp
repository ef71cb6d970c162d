// Which fields the gauge formats hold.
#pragma once

#include <latkit/gauge/plaquette.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/gauge/info.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/plan/copy_plan.hpp>

namespace latkit {

/// What the gauge formats hold: SU(3) links on four axes, in either precision.
template <class F>
concept Su3LinkField = LinkField<F> && (F::colours == 3) && (F::axes == 4);

}  // namespace latkit
