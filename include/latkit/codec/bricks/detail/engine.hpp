// What the drivers see of an execution space, and how a CPU's threads run a batch of bricks.
#pragma once

#include <latkit/codec/bricks/detail/entropy_model.hpp>
#include <latkit/codec/bricks/detail/jobs.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/report.hpp>
#include <span>

namespace latkit::detail::bricks {

/// All calls are local, and block. The defaults are for an engine that works in host memory.
class Engine {
 public:
  Engine() = default;
  Engine(Engine const&) = delete;
  Engine& operator=(Engine const&) = delete;
  virtual ~Engine() = default;

  /// Returns how many bricks a batch should have; no more teams than `bricks` are set up.
  virtual int64_t prepare(Settings const& settings, Model const& model, WorkspaceSize const& size,
                          bool encodes, int64_t bricks) = 0;
  /// Host memory for the next batch. What it held is lost.
  virtual std::span<Job> jobs(int64_t count) = 0;
  virtual uint8_t* bytes(int64_t count) = 0;

  /// The engine's own memory for the bricks that it encodes next.
  virtual uint8_t* slots(int64_t count) { return bytes(count); }
  /// Adds the batch's sums to `sums`, for a task that has any.
  virtual void encode(Task task, void const* array, std::vector<int64_t>& sums) = 0;
  /// Puts the bricks of the last `encode` into their frames, `total` bytes in all. They go to `to`,
  /// which the engine reaches, or if that is null to host memory. Returns where they are.
  virtual uint8_t* write_frames(std::span<Job const> encoded, uint8_t* coded, uint64_t seed,
                                int64_t /*total*/, uint8_t* to) {
    uint8_t* const frames = to != nullptr ? to : coded;
    for (Job const& job : encoded) {
      frame_brick(Solo(), frames + job.frame_start, coded + job.first_byte, job.result,
                  seed + job.number);
    }
    return frames;
  }

  /// In place of `bytes`, for a `stream` that the engine reaches, where the jobs' bytes are those
  /// of their frames, `total` in all. It checks them and keeps the coded bytes that the settings'
  /// level needs; a damaged brick is left with none. Returns false if the host is to do that.
  virtual bool read_frames(uint8_t const* /*stream*/, uint64_t /*seed*/, int64_t /*total*/) {
    return false;
  }
  virtual void decode(void* array, PhaseTimes& times) = 0;

  /// The memory that it holds.
  virtual int64_t held_bytes() const { return 0; }
};

/// What an engine may use. Zeros leave the choice to it.
struct EngineLimits {
  /// Of a CPU.
  int threads = 0;
  /// Of a GPU: the threads for a brick, and the memory of all teams' workspaces.
  int team_threads = 0;
  int64_t workspace_bytes = 0;
};

/// What the engines of Kokkos's spaces share. The host and the kernels both reach `Shared` memory.
template <ExecutionSpace Exec, MemorySpace Shared>
class EngineOn : public Engine {
 public:
  EngineOn(Exec const& space, EngineLimits const& allowed) : exec(space), limits(allowed) {}

  /// For the next call of the codec. No kernel of the last one is still running.
  void reuse(Exec const& space, EngineLimits const& allowed) {
    exec = space;
    limits = allowed;
  }

  std::span<Job> jobs(int64_t count) final {
    reserve(jobs_, "latkit::bricks::jobs", count);
    batch.jobs = jobs_.data();
    batch.count = count;
    return {jobs_.data(), static_cast<std::size_t>(count)};
  }

  uint8_t* bytes(int64_t count) override {
    batch.bytes = with_room(host_bytes_, "latkit::bricks::host_bytes", count);
    return batch.bytes;
  }

  void encode(Task task, void const* array, std::vector<int64_t>& sums) final {
    batch.task = task;
    run("latkit::bricks::encode", true, const_cast<void*>(array));
    if (!batch.has_sums()) return;
    auto const own = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), sums_);
    for (int i = 0; i < encoder_sums; ++i) sums[i] += own(i);
  }

  void decode(void* array, PhaseTimes& times) override {
    Stopwatch clock;
    run("latkit::bricks::decode", false, array);
    int64_t decoded = 0;
    for (int64_t i = 0; i < batch.count; ++i) decoded += batch.value_bytes(jobs_(i));
    clock.lap(times[Phase::decode], decoded);
  }

  int64_t held_bytes() const override {
    return bytes_of(workspaces_, sums_, model_, jobs_, host_bytes_);
  }

 protected:
  using Memory = typename Exec::memory_space;

  /// Sets all of the batch that does not depend on the jobs, with the model in `Shared` memory.
  void describe(Settings const& settings, Model const& model, WorkspaceSize const& size,
                bool encodes) {
    batch.settings = settings;
    batch.size = size;
    batch.workspace_bytes =
        Workspace(nullptr, batch.size, settings, encodes ? encoder_sums : 0).bytes;
    reserve(sums_, "latkit::bricks::sums", encoder_sums + 1);
    batch.sums = sums_.data();
    batch.model = prepare_model(model, !encodes);
  }

  /// At least one, and no more than there are bricks.
  void set_up_workers(int64_t most, int64_t bricks) {
    workers = std::max<int64_t>(1, std::min(most, bricks));
    reserve(workspaces_, "latkit::bricks::workspaces", workers * batch.workspace_bytes);
    batch.workspaces = workspaces_.data();
  }

  /// Runs the workers, and waits for them.
  virtual void launch(std::string const& label, bool encodes) = 0;

  /// For coded bytes: with their margin, and room to spare so that later batches fit too.
  template <class View>
  static uint8_t* with_room(View& view, std::string const& label, int64_t count) {
    count += stream_margin;
    if (std::ssize(view) < count) reserve(view, label, count + count / 4);
    return view.data();
  }

  template <class... Views>
  static int64_t bytes_of(Views const&... views) {
    return static_cast<int64_t>((... + (views.size() * sizeof(typename Views::value_type))));
  }

  Exec exec;
  EngineLimits limits;
  JobBatch batch{};
  int64_t workers = 0;

 private:
  /// Most streams have the same tables, and laying them out takes as long as a small brick does.
  KernelModel const* prepare_model(Model const& model, bool for_decoding) {
    bool const is_new = prepared_ == nullptr;
    reserve(model_, "latkit::bricks::host_model", sizeof(KernelModel));
    KernelModel* const kernel = is_new ? new (model_.data()) KernelModel : prepared_;
    bool const can_keep = !is_new && (can_decode_ || !for_decoding);
    model.prepare(*kernel, for_decoding, can_keep ? &tables_ : nullptr);
    prepared_ = kernel;
    can_decode_ = for_decoding || (can_decode_ && tables_ == model.tables);
    tables_ = model.tables;
    return kernel;
  }

  void run(std::string const& label, bool encodes, void* array) {
    batch.array = array;
    Kokkos::deep_copy(exec, sums_, 0);
    launch(label, encodes);
  }

  Kokkos::View<uint8_t*, Memory> workspaces_;
  Kokkos::View<int64_t*, Memory> sums_;
  /// Bytes, since nvcc does not finish the copy kernel of so large an element.
  Kokkos::View<uint8_t*, Shared> model_;
  /// What that holds: these tables, and perhaps the part of them that only a decoder needs.
  KernelModel* prepared_ = nullptr;
  Model::Tables tables_{};
  bool can_decode_ = false;
  Kokkos::View<Job*, Shared> jobs_;
  Kokkos::View<uint8_t*, Shared> host_bytes_;
};

/// A thread for each brick.
template <HostExecutionSpace Exec>
class SoloEngine final : public EngineOn<Exec, Kokkos::HostSpace> {
  using Base = EngineOn<Exec, Kokkos::HostSpace>;
  using Base::batch, Base::exec, Base::limits;

 public:
  using Base::Base;

  int64_t prepare(Settings const& settings, Model const& model, WorkspaceSize const& size,
                  bool encodes, int64_t bricks) override {
    constexpr int64_t batch_values = 1 << 20;
    int const threads =
        limits.threads > 0 ? std::min(limits.threads, exec.concurrency()) : exec.concurrency();
    this->describe(settings, model, size, encodes);
    this->set_up_workers(threads, bricks);
    return threads * std::clamp<int64_t>(batch_values / std::max(1, size.values), 8, 256);
  }

 private:
  void launch(std::string const& label, bool encodes) override {
    Range<Exec> const range(exec, 0, this->workers);
    if (encodes) {
      Kokkos::parallel_for(label, range, SoloKernel<true>{batch});
    } else {
      Kokkos::parallel_for(label, range, SoloKernel<false>{batch});
    }
    exec.fence("latkit::bricks: the host reads the results");
  }
};

}  // namespace latkit::detail::bricks
