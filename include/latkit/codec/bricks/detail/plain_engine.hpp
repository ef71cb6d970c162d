// The CPU's kernels without Kokkos's runtime, for a plug-in. It cannot start Kokkos: its host may
// do so later, may fork, and may call it after Kokkos's static objects have been destroyed.
#pragma once

#include <latkit/codec/bricks/detail/engine.hpp>
#include <memory>
#include <new>
#include <thread>
#include <vector>

namespace latkit::detail::bricks {

/// Uninitialised memory on a cache line's boundary.
class PlainMemory {
 public:
  /// Room for `count` elements. What it held is lost.
  template <class T = uint8_t>
  T* reserve(int64_t count) {
    if (int64_t const wanted = count * int64_t{sizeof(T)}; wanted > bytes_) {
      bytes_ = 0;
      memory_.reset();
      memory_.reset(::operator new(wanted, alignment));
      bytes_ = wanted;
    }
    return static_cast<T*>(memory_.get());
  }

 private:
  static constexpr std::align_val_t alignment{64};
  struct Release {
    void operator()(void* memory) const { ::operator delete(memory, alignment); }
  };

  std::unique_ptr<void, Release> memory_;
  int64_t bytes_ = 0;
};

/// It works on the caller's thread, and on further ones that live as long as a batch.
class PlainEngine final : public Engine {
 public:
  explicit PlainEngine(int threads) : threads_(std::max(1, threads)) {}

  int64_t prepare(Settings const& settings, Model const& model, WorkspaceSize const& size,
                  bool encodes, int64_t bricks) override {
    constexpr int64_t batch_values = 1 << 20;
    batch_.settings = settings;
    batch_.size = size;
    batch_.workspace_bytes = Workspace(nullptr, size, settings, encodes ? encoder_sums : 0).bytes;
    workers_ = std::clamp<int64_t>(bricks, 1, threads_);
    batch_.workspaces = workspaces_.reserve(workers_ * batch_.workspace_bytes);
    auto* const prepared = new (model_.reserve<KernelModel>(1)) KernelModel;
    model.prepare(*prepared, !encodes);
    batch_.model = prepared;
    return threads_ * std::clamp<int64_t>(batch_values / std::max(1, size.values), 8, 256);
  }

  std::span<Job> jobs(int64_t count) override {
    jobs_.assign(count, {});
    batch_.jobs = jobs_.data();
    batch_.count = count;
    return jobs_;
  }

  uint8_t* bytes(int64_t count) override {
    batch_.bytes = bytes_.reserve(count + stream_margin);
    return batch_.bytes;
  }

  void encode(Task task, void const* array, std::vector<int64_t>& sums) override {
    batch_.task = task;
    run<true>(const_cast<void*>(array));
    if (!batch_.has_sums()) return;
    for (int i = 0; i < encoder_sums; ++i) sums[i] += sums_[i];
  }

  void decode(void* array, PhaseTimes& /*times*/) override { run<false>(array); }

 private:
  template <bool Encodes>
  void run(void* array) {
    sums_.assign(encoder_sums + 1, 0);
    batch_.sums = sums_.data();
    batch_.array = array;
    SoloKernel<Encodes> const kernel{batch_};
    std::vector<std::jthread> others;
    for (int64_t worker = 1; worker < workers_; ++worker) others.emplace_back(kernel, worker);
    kernel(0);
  }

  int threads_;
  int64_t workers_ = 1;
  JobBatch batch_{};
  PlainMemory workspaces_;
  PlainMemory model_;
  PlainMemory bytes_;
  std::vector<Job> jobs_;
  std::vector<int64_t> sums_;
};

}  // namespace latkit::detail::bricks
