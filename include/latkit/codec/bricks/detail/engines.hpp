// Which engine an execution space gets, and keeping engines between calls.
#pragma once

#include <latkit/codec/bricks/detail/crew_engine.hpp>
#include <list>
#include <memory>
#include <mutex>
#include <typeindex>

namespace latkit::detail::bricks {

/// A positive `threads` limits a CPU's.
template <ExecutionSpace Exec>
std::unique_ptr<Engine> make_engine(Exec const& exec, int threads) {
  if constexpr (HostExecutionSpace<Exec>) {
    return std::make_unique<SoloEngine<Exec>>(exec, EngineLimits{threads});
  } else {
    return std::make_unique<CrewEngine<Exec>>(exec, EngineLimits{});
  }
}

#ifdef LATKIT_SEPARATE_COMPILATION
extern template std::unique_ptr<Engine> make_engine(Kokkos::DefaultHostExecutionSpace const&, int);
#endif

/// Engines that no call is using. Any thread may use it.
class EnginePool {
 public:
  /// An engine of the pool's, or a new one. It goes back when the pointer is dropped.
  template <ExecutionSpace Exec>
  std::shared_ptr<Engine> lend(Exec const& exec, EngineLimits const& limits) {
    auto lent = take(typeid(Exec));
    if (lent->empty()) lent->push_back({typeid(Exec), make_engine(exec, limits.threads)});
    Engine* const engine = lent->front().engine.get();
    using Shared = std::conditional_t<HostExecutionSpace<Exec>, Kokkos::HostSpace, PinnedSpace>;
    static_cast<EngineOn<Exec, Shared>*>(engine)->reuse(exec, limits);
    return {engine, [this, lent](Engine*) {
              std::lock_guard const lock(mutex_);
              idle_.splice(idle_.begin(), *lent);
            }};
  }

  int64_t held_bytes() const {
    std::lock_guard const lock(mutex_);
    int64_t bytes = 0;
    for (Entry const& entry : idle_) bytes += entry.engine->held_bytes();
    return bytes;
  }

  void clear() {
    std::lock_guard const lock(mutex_);
    idle_.clear();
  }

 private:
  struct Entry {
    std::type_index space;
    std::unique_ptr<Engine> engine;
  };

  /// One entry or none. As a list, it can go back without an allocation that might throw.
  std::shared_ptr<std::list<Entry>> take(std::type_index space) {
    auto taken = std::make_shared<std::list<Entry>>();
    std::lock_guard const lock(mutex_);
    auto const found = std::ranges::find(idle_, space, &Entry::space);
    if (found != idle_.end()) taken->splice(taken->begin(), idle_, found);
    return taken;
  }

  mutable std::mutex mutex_;
  std::list<Entry> idle_;
};

}  // namespace latkit::detail::bricks
