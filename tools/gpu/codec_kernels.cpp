// Instantiates the brick codec's kernels, for check_kernels.py. It is never run.
#include <latkit/codec/bricks/detail/engines.hpp>

namespace latkit::codec_kernels {

std::unique_ptr<detail::bricks::Engine> use_bricks() {
  return detail::bricks::make_engine(Kokkos::DefaultExecutionSpace(), 0);
}

}  // namespace latkit::codec_kernels
