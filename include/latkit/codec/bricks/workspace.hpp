// Memory that the brick codec keeps between calls.
#pragma once

#include <bit>
#include <latkit/codec/bricks/detail/engines.hpp>

namespace latkit::codec {

/// How the brick codec uses a GPU. No result depends on these, and a CPU ignores them.
struct BrickWorkspaceOptions {
  /// The most memory in which bricks are worked on; 0 is 2 GiB. It limits how many are in flight.
  /// The coded bytes of a batch come on top.
  std::int64_t device_bytes = 0;
  /// The threads for a brick: 32, 64, 128 or 256, and on AMD's GPUs at least 64. With 0 they are as
  /// many as fill the GPU.
  int team_threads = 0;
};

/// Keeps the codec's memory from one call to the next. Name it in the options of each:
///
/// @code
/// auto const workspace = std::make_shared<codec::BrickWorkspace>();
/// auto const stream = codec::compress_bricks(exec, view, {.workspace = workspace});
/// @endcode
///
/// It serves any arrays, options and execution spaces, and grows to fit the largest call. Calls
/// that overlap in time each get memory of their own. It holds Views, so it must be released or
/// destroyed before Kokkos is finalised. Its members are local.
class BrickWorkspace {
 public:
  /// It allocates nothing yet. Throws if the `options` make no sense.
  explicit BrickWorkspace(BrickWorkspaceOptions const& options = {}) : options_(options) {
    int const threads = options.team_threads;
    if (threads != 0 && threads != 32 && threads != 64 && threads != 128 && threads != 256)
      detail::fail_usage("a brick has 32, 64, 128 or 256 threads, not ", threads);
    if (options.device_bytes < 0)
      detail::fail_usage("a workspace cannot have ", options.device_bytes, " bytes");
  }

  /// The memory that it holds on the host and the device, without that of calls in progress. Throws
  /// nothing.
  std::int64_t bytes() const { return engines_.held_bytes(); }
  /// Frees that memory. Later calls allocate again. Throws nothing.
  void release() { engines_.clear(); }

  /// @cond
  template <ExecutionSpace Exec>
  std::shared_ptr<detail::bricks::Engine> lend(Exec const& exec, int threads) {
    return engines_.lend(exec, {threads, options_.team_threads, options_.device_bytes});
  }
  /// @endcond

 private:
  BrickWorkspaceOptions options_;
  detail::bricks::EnginePool engines_;
};

}  // namespace latkit::codec

namespace latkit::detail::bricks {

/// For one call, which the `options` outlive.
template <ExecutionSpace Exec, class Options>
std::shared_ptr<Engine> engine_for(Exec const& exec, Options const& options) {
  if (options.workspace) return options.workspace->lend(exec, options.threads);
  return make_engine(exec, options.threads);
}

}  // namespace latkit::detail::bricks
