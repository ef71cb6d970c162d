// The plans that a lattice keeps for its one-line calls.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/core/detail/erased.hpp>
#include <memory>
#include <typeindex>
#include <vector>

namespace latkit::detail {

/// Drops the least recently used plan. That depends only on the order of calls, so ranks that make
/// the same collective calls evict alike.
class PlanCache : public std::enable_shared_from_this<PlanCache> {
 public:
  explicit PlanCache(int capacity) : capacity_(capacity) {}

  int capacity() const { return capacity_; }
  int size() const { return static_cast<int>(entries_.size()); }

  /// The plan under `key`, built by `make()` if absent. A plan that involves a second object names
  /// it as `partner`, and is found again only for that very object.
  template <class Plan, class Make>
  Plan get(std::uint64_t key, std::shared_ptr<void const> const& partner, Make const& make) {
    auto const found = find<Plan>(key, partner);
    if (found != entries_.end()) {
      std::rotate(found, found + 1, entries_.end());
      return *std::static_pointer_cast<Plan>(entries_.back().plan);
    }
    auto const plan = share_new<Plan>(make());
    empty_at_finalize();
    entries_.push_back({key, typeid(Plan), partner, plan});
    if (size() > capacity_) entries_.erase(entries_.begin());
    return *plan;
  }

  template <class Plan>
  bool has(std::uint64_t key) {
    return find<Plan>(key, {}) != entries_.end();
  }

 private:
  struct Entry {
    std::uint64_t key;
    std::type_index type;
    std::weak_ptr<void const> partner;
    std::shared_ptr<void> plan;
  };

  template <class Plan>
  std::vector<Entry>::iterator find(std::uint64_t key, std::shared_ptr<void const> const& partner) {
    return std::find_if(entries_.begin(), entries_.end(), [&](Entry const& entry) {
      return entry.key == key && entry.type == typeid(Plan) &&
             !entry.partner.owner_before(partner) && !partner.owner_before(entry.partner);
    });
  }

  // Plans hold Views, which must go before Kokkos does even if the lattice lives on.
  void empty_at_finalize() {
    if (std::exchange(hooked_, true)) return;
    Kokkos::push_finalize_hook([weak = weak_from_this()] {
      if (auto const cache = weak.lock()) cache->entries_.clear();
    });
  }

  int capacity_;
  bool hooked_ = false;
  std::vector<Entry> entries_;
};

/// A View or an execution space in an object that may outlive Kokkos. It goes when Kokkos does.
template <std::default_initializable T>
class UntilFinalize {
 public:
  T& get() const {
    return *cache_->get<std::shared_ptr<T>>(0, {}, [] { return share_new<T>(); });
  }

 private:
  std::shared_ptr<PlanCache> cache_ = std::make_shared<PlanCache>(1);
};

}  // namespace latkit::detail
