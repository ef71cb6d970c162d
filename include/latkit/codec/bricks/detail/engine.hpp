// The kernels: teams take one brick of a batch after another, each in a workspace of its own.
#pragma once

#include <latkit/codec/bricks/detail/brick_decoder.hpp>
#include <latkit/codec/bricks/detail/brick_encoder.hpp>
#include <latkit/codec/bricks/detail/entropy_model.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/core/report.hpp>
#include <span>

namespace latkit::detail::bricks {

struct Job {
  int64_t number = 0;
  BrickPlace place;
  /// Where its coded bytes start, and when decoding how many there are; 0 to skip it.
  int64_t first_byte = 0;
  int64_t bytes = 0;
  /// A decoder sets only the hash, and `bytes` if the brick made sense.
  BrickResult result;
  Quantiser quantiser;
};

/// What the drivers see of an execution space. All calls are local, and block.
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
  /// Adds the batch's sums to `sums`, for a task that has any.
  virtual void encode(Task task, void const* array, std::vector<int64_t>& sums) = 0;
  virtual void decode(void* array, PhaseTimes& times) = 0;
};

struct JobBatch {
  Settings settings;
  WorkspaceSize size;
  KernelModel const* model;
  uint8_t* workspaces;
  int64_t workspace_bytes;
  Job* jobs;
  int64_t count;
  uint8_t* bytes;
  void* array;
  /// `encoder_sums` of them, and then the next job.
  int64_t* sums;
  /// A device has no XXH3, so it leaves each brick's values here for the host.
  uint8_t* unhashed;
  Task task;

  KOKKOS_FUNCTION int64_t value_bytes(Job const& job) const {
    return volume(job.place.size) * settings.word_bytes();
  }
  KOKKOS_FUNCTION uint8_t* unhashed_of(int64_t job) const {
    return unhashed + job * size.values * settings.word_bytes();
  }

  void hash(Job& job, void const* values) const {
    job.result.hash =
        xxh3({static_cast<std::byte const*>(values), static_cast<std::size_t>(value_bytes(job))},
             job.number);
  }

  template <bool Encodes, Team T>
  KOKKOS_FUNCTION void work(T const& team, int64_t worker) const {
    Workspace const memory(workspaces + worker * workspace_bytes, size, settings,
                           Encodes ? encoder_sums : 0);
    int const sum_count =
        Encodes && (task == Task::moments || task == Task::tokens) ? encoder_sums : 0;
    team.each(sum_count, [=](int i) { memory.sums[i] = 0; });
    std::conditional_t<Encodes, BrickEncoder<T>, BrickDecoder<T>> coder(team, memory, settings,
                                                                        *model);
    while (true) {
      auto const index = team.template sum<int64_t>(
          1, [&](int) { return Kokkos::atomic_fetch_add(sums + encoder_sums, 1); });
      if (index >= count) break;
      Job const job = jobs[index];
      coder.use(job.quantiser);
      BrickResult result;
      if constexpr (Encodes) {
        result = coder.run(task, job.number, job.place, array, bytes + job.first_byte);
      } else if (job.bytes > 0 &&
                 coder.decode(job.place, bytes + job.first_byte, job.bytes, array)) {
        result.bytes = job.bytes;
      }
      team.sync();
      if (team.leads()) jobs[index].result = result;
      if (result.bytes == 0) continue;
      if constexpr (std::same_as<T, Solo>) {
        KOKKOS_IF_ON_HOST((hash(jobs[index], memory.decoded);))
      } else {
        team.each(static_cast<int>(value_bytes(job) / 4), [&](int i) {
          simd::store_unaligned(
              unhashed_of(index) + 4 * i,
              simd::load_unaligned<int32_t>(static_cast<uint8_t*>(memory.decoded) + 4 * i));
        });
      }
    }
    team.each(sum_count, [&](int i) {
      if (memory.sums[i] != 0) Kokkos::atomic_add(sums + i, memory.sums[i]);
    });
  }
};

template <bool Encodes>
struct SoloKernel {
  JobBatch batch;

  void operator()(int64_t worker) const { batch.work<Encodes>(Solo(), worker); }
};

template <bool Encodes, class Member>
struct CrewKernel {
  JobBatch batch;

  KOKKOS_FUNCTION void operator()(Member const& member) const {
    batch.work<Encodes>(Crew<Member>(member), member.league_rank());
  }
};

/// A CPU can run the teams of a GPU too, if it has 32 threads.
template <ExecutionSpace Exec, bool InTeams = !HostExecutionSpace<Exec>>
class EngineOn final : public Engine {
 public:
  explicit EngineOn(Exec const& exec, int threads = 0)
      : exec_(exec),
        threads_(threads > 0 ? std::min(threads, exec.concurrency()) : exec.concurrency()) {}

  int64_t prepare(Settings const& settings, Model const& model, WorkspaceSize const& size,
                  bool encodes, int64_t bricks) override {
    constexpr int64_t device_bytes = int64_t{2} << 30;
    constexpr int64_t batch_values = 1 << 20;
    batch_.settings = settings;
    batch_.size = size;
    batch_.workspace_bytes = Workspace(nullptr, size, settings, encodes ? encoder_sums : 0).bytes;
    int64_t const teams = InTeams ? std::min<int64_t>(exec_.concurrency() / most_lanes,
                                                      device_bytes / batch_.workspace_bytes)
                                  : threads_;
    workers_ = std::max<int64_t>(1, std::min(teams, bricks));
    reserve(workspaces_, "latkit::bricks::workspaces", workers_ * batch_.workspace_bytes);
    reserve(sums_, "latkit::bricks::sums", encoder_sums + 1);
    reserve(host_model_, "latkit::bricks::model", sizeof(KernelModel));
    model.prepare(*new (host_model_.data()) KernelModel, !encodes);
    batch_.model = reinterpret_cast<KernelModel const*>(
        to_device(model_, host_model_.data(), sizeof(KernelModel)));
    return InTeams ? std::max<int64_t>(1, teams)
                   : teams * std::clamp<int64_t>(batch_values / std::max(1, size.values), 8, 256);
  }

  std::span<Job> jobs(int64_t count) override {
    reserve(jobs_, "latkit::bricks::jobs", count);
    batch_.count = count;
    return {jobs_.data(), static_cast<std::size_t>(count)};
  }

  uint8_t* bytes(int64_t count) override {
    byte_count_ = count + stream_margin;
    // With room to spare, so that later batches fit too.
    if (std::ssize(host_bytes_) < byte_count_)
      reserve(host_bytes_, "latkit::bricks::bytes", byte_count_ + byte_count_ / 4);
    return host_bytes_.data();
  }

  void encode(Task task, void const* array, std::vector<int64_t>& sums) override {
    batch_.task = task;
    batch_.bytes = host_bytes_.data();
    launch<true>("latkit::bricks::encode", const_cast<void*>(array));
    if (task != Task::moments && task != Task::tokens) return;
    auto const own = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), sums_);
    for (int i = 0; i < encoder_sums; ++i) sums[i] += own(i);
  }

  void decode(void* array, PhaseTimes& times) override {
    Stopwatch clock;
    batch_.bytes = to_device(bytes_, host_bytes_.data(), byte_count_);
    clock.lap(times[Phase::distribute], CpuForms<Exec> ? 0 : byte_count_);
    launch<false>("latkit::bricks::decode", array);
    int64_t bytes = 0;
    for (int64_t i = 0; i < batch_.count; ++i) bytes += batch_.value_bytes(jobs_(i));
    clock.lap(times[Phase::decode], bytes);
  }

 private:
  using Memory = typename Exec::memory_space;
  using Shared = std::conditional_t<CpuForms<Exec>, Kokkos::HostSpace, PinnedSpace>;

  uint8_t* to_device(Kokkos::View<uint8_t*, Memory>& device, uint8_t* host, int64_t count) {
    if constexpr (CpuForms<Exec>) {
      return host;
    } else {
      reserve(device, "latkit::bricks::upload", count);
      copy_between<Memory, Shared>(exec_, device.data(), host, count);
      exec_.fence("latkit::bricks: the host may change its copy");
      return device.data();
    }
  }

  template <bool Encodes>
  void launch(std::string const& label, void* array) {
    batch_.workspaces = workspaces_.data();
    batch_.jobs = jobs_.data();
    batch_.array = array;
    batch_.sums = sums_.data();
    Kokkos::deep_copy(exec_, sums_, 0);
    if constexpr (InTeams) {
      using Policy = Kokkos::TeamPolicy<Exec>;
      using Member = typename Policy::member_type;
      reserve(unhashed_, "latkit::bricks::unhashed",
              batch_.count * batch_.size.values * batch_.settings.word_bytes());
      batch_.unhashed = unhashed_.data();
      Kokkos::parallel_for(
          label,
          Policy(exec_, static_cast<int>(workers_), int{most_lanes})
              .set_scratch_size(0, Kokkos::PerTeam(Crew<Member>::scratch_bytes + 8)),
          CrewKernel<Encodes, Member>{batch_});
      exec_.fence("latkit::bricks: the host reads the results");
      Kokkos::DefaultHostExecutionSpace const host;
      Kokkos::parallel_for("latkit::bricks::hash",
                           Range<Kokkos::DefaultHostExecutionSpace>(host, 0, batch_.count),
                           [&](int64_t i) {
                             if (batch_.jobs[i].result.bytes > 0)
                               batch_.hash(batch_.jobs[i], batch_.unhashed_of(i));
                           });
      host.fence("latkit::bricks: the hashes are read next");
    } else {
      Kokkos::parallel_for(label, Range<Exec>(exec_, 0, workers_), SoloKernel<Encodes>{batch_});
      exec_.fence("latkit::bricks: the host reads the results");
    }
  }

  Exec exec_;
  int threads_;
  JobBatch batch_{};
  int64_t workers_ = 0;
  int64_t byte_count_ = 0;
  Kokkos::View<uint8_t*, Memory> workspaces_;
  Kokkos::View<int64_t*, Memory> sums_;
  /// Bytes, since nvcc does not finish the copy kernel of so large an element.
  Kokkos::View<uint8_t*, Memory> model_;
  Kokkos::View<uint8_t*, Memory> bytes_;
  Kokkos::View<uint8_t*, Shared> host_model_;
  Kokkos::View<Job*, Shared> jobs_;
  Kokkos::View<uint8_t*, Shared> host_bytes_;
  Kokkos::View<uint8_t*, Shared> unhashed_;
};

/// A positive `threads` limits a CPU's.
template <ExecutionSpace Exec>
std::unique_ptr<Engine> make_engine(Exec const& exec, int threads) {
  return std::make_unique<EngineOn<Exec>>(exec, threads);
}

#ifdef LATKIT_SEPARATE_COMPILATION
extern template std::unique_ptr<Engine> make_engine(Kokkos::DefaultHostExecutionSpace const&, int);
#endif

}  // namespace latkit::detail::bricks
