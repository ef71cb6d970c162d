// How a GPU runs a batch of bricks: a team for each. The host sees the jobs, and of the stream only
// what it has to.
#pragma once

#include <latkit/codec/bricks/detail/crew.hpp>
#include <latkit/codec/bricks/detail/engine.hpp>

namespace latkit::detail::bricks {

template <bool Encodes, class Threads>
struct CrewKernel {
  using Shared = Worker<Encodes, Crew<Threads>>;

  JobBatch batch;

  LATKIT_STAGE void operator()(Shared* scratch, int worker) const {
    Crew<Threads>::share(scratch, batch, worker).run(batch);
  }
};

/// Moves each job's coded bytes into its frame, or out of it.
template <bool Writes, class Threads>
struct FrameKernel {
  /// The job is copied, since the batch's are in the host's memory.
  struct Shared {
    Crew<Threads> team;
    Job job;

    LATKIT_STAGE explicit Shared(Job const& own) : job(own) {}
  };

  Job* jobs;
  uint8_t* coded;
  std::conditional_t<Writes, uint8_t, uint8_t const>* frames;
  uint64_t seed;
  int level;

  LATKIT_STAGE void operator()(Shared* scratch, int index) const {
    auto const& [team, job] = Crew<Threads>::share(scratch, jobs[index]);
    auto* const frame = frames + job.frame_start;
    uint8_t* const own = coded + job.first_byte;
    if constexpr (Writes) {
      frame_brick(team, frame, own, job.result, seed + job.number);
    } else if (job.bytes > 0) {
      CodedPart const part = open_frame(team, frame, job.bytes, level, seed + job.number);
      team.assign(static_cast<int>(part.bytes), own,
                  [first = frame + part.start](int i) { return first[i]; });
      team.set(jobs[index].bytes, part.bytes);
    }
  }
};

template <ExecutionSpace Exec, class Threads = GpuThreads>
class CrewEngine final : public EngineOn<Exec, PinnedSpace> {
  using Base = EngineOn<Exec, PinnedSpace>;
  using Base::batch, Base::exec, Base::limits, Base::with_room, Base::workers;
  using Memory = typename Exec::memory_space;

 public:
  using Base::Base;

  int64_t prepare(Settings const& settings, Model const& model, WorkspaceSize const& size,
                  bool encodes, int64_t bricks) override {
    constexpr int64_t usual_workspace_bytes = int64_t{2} << 30;
    this->describe(settings, model, size, encodes);
    batch.model = reinterpret_cast<KernelModel const*>(
        upload(model_, "latkit::bricks::model", reinterpret_cast<uint8_t const*>(batch.model),
               sizeof(KernelModel)));
    // The smallest teams keep the most bricks in flight. With fewer bricks, they grow.
    int const fewest_threads =
        std::max(limits.team_threads > 0 ? limits.team_threads : usual_threads,
                 int{Threads::warp_alignment});
    int64_t const resident = std::max(Threads::resident(exec), fewest_threads);
    int64_t const memory =
        limits.workspace_bytes > 0 ? limits.workspace_bytes : usual_workspace_bytes;
    int64_t const teams =
        std::clamp<int64_t>(memory / batch.workspace_bytes, 1, resident / fewest_threads);
    this->set_up_workers(teams, bricks);
    auto const share = static_cast<int>(std::bit_floor<uint64_t>(resident / workers));
    threads_ = limits.team_threads > 0 ? fewest_threads : std::min(share, int{most_crew_threads});
    // Two for each, so that a team with an easy brick goes on to another.
    return 2 * teams;
  }

  uint8_t* bytes(int64_t count) override {
    pending_bytes_ = count + stream_margin;
    return Base::bytes(count);
  }

  uint8_t* slots(int64_t count) override {
    pending_bytes_ = 0;
    batch.bytes = with_room(coded_, "latkit::bricks::coded", count);
    return batch.bytes;
  }

  uint8_t* write_frames(std::span<Job const> /*encoded*/, uint8_t* coded, uint64_t seed,
                        int64_t total, uint8_t* to) override {
    uint8_t* const frames =
        to != nullptr ? to : with_room(frames_, "latkit::bricks::frames", total);
    run_teams("latkit::bricks::write_frames", batch.count,
              FrameKernel<true, Threads>{batch.jobs, coded, frames, seed, 0});
    if (to != nullptr) return to;
    uint8_t* const on_host = Base::bytes(total);
    copy_between<PinnedSpace, Memory>(exec, on_host, frames, total);
    exec.fence("latkit::bricks: the host reads the frames");
    return on_host;
  }

  /// The bytes are copied, since a decoder reads beyond its own.
  bool read_frames(uint8_t const* stream, uint64_t seed, int64_t total) override {
    run_teams(
        "latkit::bricks::read_frames", batch.count,
        FrameKernel<false, Threads>{batch.jobs, slots(total), stream, seed, batch.settings.level});
    return true;
  }

  void decode(void* array, PhaseTimes& times) override {
    if (pending_bytes_ > 0) {
      Stopwatch clock;
      batch.bytes = upload(coded_, "latkit::bricks::coded", batch.bytes, pending_bytes_);
      clock.lap(times[Phase::distribute], pending_bytes_);
    }
    Base::decode(array, times);
  }

  int64_t held_bytes() const override {
    return Base::held_bytes() + Base::bytes_of(model_, coded_, frames_, unhashed_);
  }

 private:
  /// A second warp at least, for all but the entropy coders.
  static constexpr int usual_threads = 64;

  uint8_t* upload(Kokkos::View<uint8_t*, Memory>& device, std::string const& label,
                  uint8_t const* host, int64_t count) {
    uint8_t* const to = with_room(device, label, count);
    copy_between<Memory, PinnedSpace>(exec, to, host, count);
    exec.fence("latkit::bricks: the host may change its copy");
    return to;
  }

  template <class Kernel>
  void run_teams(std::string const& label, int64_t teams, Kernel const& kernel) {
    Threads::launch(label, exec, static_cast<int>(teams), threads_, kernel);
    exec.fence("latkit::bricks: the host reads the results");
  }

  void launch(std::string const& label, bool encodes) override {
    if (encodes) return run_teams(label, workers, CrewKernel<true, Threads>{batch});
    bool const hashes_on_host = batch.settings.version == 1;
    if (hashes_on_host) {
      reserve(unhashed_, "latkit::bricks::unhashed",
              batch.count * batch.size.values * batch.settings.word_bytes());
      batch.unhashed = unhashed_.data();
    }
    run_teams(label, workers, CrewKernel<false, Threads>{batch});
    if (hashes_on_host) hash_on_host(batch);
  }

  static void hash_on_host(JobBatch const& decoded) {
    Kokkos::DefaultHostExecutionSpace const host;
    Kokkos::parallel_for(
        "latkit::bricks::hash", Range<Kokkos::DefaultHostExecutionSpace>(host, 0, decoded.count),
        [&](int64_t i) {
          Job& job = decoded.jobs[i];
          if (job.result.bytes > 0)
            job.result.hash = decoded.first_version_hash(job, decoded.unhashed_of(i));
        });
    host.fence("latkit::bricks: the hashes are read next");
  }

  int threads_ = 0;
  /// Of the batch, which the host holds.
  int64_t pending_bytes_ = 0;
  Kokkos::View<uint8_t*, Memory> model_;
  Kokkos::View<uint8_t*, Memory> coded_;
  Kokkos::View<uint8_t*, Memory> frames_;
  Kokkos::View<uint8_t*, PinnedSpace> unhashed_;
};

}  // namespace latkit::detail::bricks
