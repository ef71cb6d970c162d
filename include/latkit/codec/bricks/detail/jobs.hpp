// What the kernels do: teams take one brick of a batch after another, each in a workspace of its
// own. A batch holds only plain pointers.
#pragma once

#include <latkit/codec/bricks/detail/brick_decoder.hpp>
#include <latkit/codec/bricks/detail/brick_encoder.hpp>
#include <latkit/codec/bricks/detail/brick_frame.hpp>

namespace latkit::detail::bricks {

struct Job {
  int64_t number = 0;
  BrickPlace place;
  /// Where its coded bytes start, and when decoding how many there are; 0 to skip it.
  int64_t first_byte = 0;
  int64_t bytes = 0;
  /// Where its frame starts, for an engine that writes or checks that.
  int64_t frame_start = 0;
  /// A decoder sets only the hash, and `bytes` if the brick made sense.
  BrickResult result;
  Quantiser quantiser;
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
  /// A device has no XXH3, so it leaves the values of version 1 here for the host.
  uint8_t* unhashed;
  Task task;

  KOKKOS_FUNCTION int64_t value_bytes(Job const& job) const {
    return volume(job.place.size) * settings.word_bytes();
  }
  KOKKOS_FUNCTION uint8_t* unhashed_of(int64_t job) const {
    return unhashed + job * size.values * settings.word_bytes();
  }
  KOKKOS_FUNCTION bool has_sums() const { return task == Task::moments || task == Task::tokens; }

  uint64_t first_version_hash(Job const& job, void const* values) const {
    return xxh3({static_cast<std::byte const*>(values), static_cast<std::size_t>(value_bytes(job))},
                job.number);
  }
};

/// A team's coder and its job. There is one for all the team's threads.
template <bool Encodes, Team T>
class Worker {
 public:
  LATKIT_STAGE Worker(JobBatch const& batch, int64_t number)
      : Worker(batch, Workspace(batch.workspaces + number * batch.workspace_bytes, batch.size,
                                batch.settings, Encodes ? encoder_sums : 0)) {}

  LATKIT_STAGE void run(JobBatch const& batch) {
    int const sum_count = Encodes && batch.has_sums() ? encoder_sums : 0;
    int64_t* const sums = sums_;
    team_.each(sum_count, [=](int i) { sums[i] = 0; });
    while (take_job(batch)) {
      code(batch);
      if (job_.result.bytes > 0 && (!Encodes || batch.task == Task::encode)) hash_values(batch);
      team_.once([&] { batch.jobs[index_].result = job_.result; });
    }
    team_.each(sum_count, [&](int i) {
      if (sums[i] != 0) Kokkos::atomic_add(batch.sums + i, sums[i]);
    });
  }

 private:
  LATKIT_STAGE Worker(JobBatch const& batch, Workspace const& memory)
      : decoded_(memory.decoded),
        sums_(memory.sums),
        coder_(team_, memory, batch.settings, *batch.model) {}

  /// Returns false if none is left.
  LATKIT_STAGE bool take_job(JobBatch const& batch) {
    team_.once([&] {
      index_ = Kokkos::atomic_fetch_add(batch.sums + encoder_sums, 1);
      if (index_ >= batch.count) return;
      job_ = batch.jobs[index_];
      job_.result = {};
      coder_.use(job_.quantiser);
    });
    return index_ < batch.count;
  }

  LATKIT_STAGE void code(JobBatch const& batch) {
    uint8_t* const bytes = batch.bytes + job_.first_byte;
    if constexpr (Encodes) {
      team_.set(job_.result, coder_.run(batch.task, job_.number, job_.place, batch.array, bytes));
    } else if (job_.bytes > 0 && coder_.decode(job_.place, bytes, job_.bytes, batch.array)) {
      team_.set(job_.result.bytes, job_.bytes);
    }
  }

  LATKIT_STAGE void hash_values(JobBatch const& batch) {
    int64_t const bytes = batch.value_bytes(job_);
    if (Encodes || batch.settings.version > 1) {
      team_.set(job_.result.hash, brick_hash(team_, decoded_, bytes, job_.number));
    } else if constexpr (std::same_as<T, Solo>) {
      KOKKOS_IF_ON_HOST((job_.result.hash = batch.first_version_hash(job_, decoded_);))
    } else {
      team_.assign(static_cast<int>(bytes / 4),
                   reinterpret_cast<int32_t*>(batch.unhashed_of(index_)),
                   [words = static_cast<int32_t const*>(decoded_)](int i) { return words[i]; });
    }
  }

  T team_;
  void const* decoded_;
  int64_t* sums_;
  int64_t index_ = 0;
  Job job_;
  std::conditional_t<Encodes, BrickEncoder<T>, BrickDecoder<T>> coder_;
};

template <bool Encodes>
struct SoloKernel {
  JobBatch batch;

  void operator()(int64_t worker) const { Worker<Encodes, Solo>(batch, worker).run(batch); }
};

}  // namespace latkit::detail::bricks
