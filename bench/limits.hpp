// The plain loops that operations are measured against. Each comes in several forms, and the
// fastest counts.
#pragma once

#include <common/session.hpp>
#include <cstring>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/detail/simd.hpp>
#include <latkit/core/detail/workers.hpp>
#include <latkit/io/storage/posix.hpp>
#include <span>

#include "harness.hpp"

namespace latkit::bench {

using Bytes = std::span<std::byte>;
using HostBytes = Kokkos::View<std::byte*, Kokkos::HostSpace>;

/// The lattice of the gauge cases and of shifts.
inline constexpr Coord<4> link_extents =
    on_gpu ? Coord<4>{32, 32, 32, 32} : Coord<4>{16, 16, 16, 32};

template <class View>
Bytes bytes_of(View const& view) {
  return {reinterpret_cast<std::byte*>(view.data()), view.span() * sizeof(*view.data())};
}

/// Share `part` of `parts`, cut at cache lines.
inline Bytes share_of(Bytes all, std::int64_t part, std::int64_t parts) {
  auto const start = [&](std::int64_t i) {
    return std::min<std::size_t>(
        all.size(), 64 * detail::share_start(detail::divide_up(std::ssize(all), 64), i, parts));
  };
  return all.subspan(start(part), start(part + 1) - start(part));
}

/// Runs `body(thread, threads)` on each host thread.
inline void on_threads(std::function<void(int, int)> const& body) {
  detail::HostWorkers const workers{Exec()};
  workers.run("bench::limit", workers.count(), [&](int thread) { body(thread, workers.count()); });
}

inline void fill_host(Bytes bytes, bool streaming) {
  namespace simd = detail::simd;
  std::size_t at = 0;
  for (; streaming && at + simd::vector_bytes <= bytes.size(); at += simd::vector_bytes) {
    simd::stream(bytes.data() + at, simd::Vector{} + 1);
  }
  simd::finish_streaming();
  std::memset(bytes.data() + at, 1, bytes.size() - at);
}

inline detail::Span<unsigned char, Exec::memory_space> on_device(Bytes bytes) {
  return detail::Span<unsigned char, Exec::memory_space>(
      reinterpret_cast<unsigned char*>(bytes.data()), bytes.size());
}

/// Copies within the memory of `Exec`.
inline std::vector<Step> copy_limits(Bytes to, Bytes from) {
  if (!on_host) return {[=] { Kokkos::deep_copy(Exec(), on_device(to), on_device(from)); }};
  std::vector<Step> forms;
  for (bool const streaming : {false, true}) {
    forms.emplace_back([=] {
      on_threads([&](int thread, int threads) {
        Bytes const part = share_of(to, thread, threads);
        detail::simd::copy_bytes(part.data(), share_of(from, thread, threads).data(), part.size(),
                                 streaming);
        detail::simd::finish_streaming();
      });
    });
  }
  return forms;
}

/// A copy that reads and writes `bytes` in all, between buffers of its own.
inline std::vector<Step> traffic_limits(std::int64_t bytes) {
  using Buffer = Kokkos::View<unsigned char*>;
  auto const from = detail::allocate<Buffer>("bench::from", bytes / 2);
  auto const to = detail::allocate<Buffer>("bench::to", bytes / 2);
  Kokkos::deep_copy(from, 1);
  std::vector<Step> forms = copy_limits(bytes_of(to), bytes_of(from));
  for (Step& form : forms) form = [form, from, to] { form(); };
  return forms;
}

/// Ranges of files, shared out evenly and in order over the threads of all ranks.
class FileRanges {
 public:
  void add(std::string const& path, std::int64_t offset, std::int64_t bytes) {
    if (!ranges_.empty() && ranges_.back().path == path &&
        ranges_.back().offset + ranges_.back().bytes == offset) {
      ranges_.back().bytes += bytes;
    } else {
      ranges_.push_back({path, offset, bytes});
    }
    total_ += bytes;
  }

  std::int64_t bytes() const { return total_; }

  /// Calls `visit(file, offset, bytes)` for this thread's share, at most `step` bytes at a time.
  template <class Visit>
  void for_share(int thread, int threads, int flags, std::int64_t step, Visit const& visit) const {
    int const part = tools::world_rank() * threads + thread;
    int const parts = tools::world_size() * threads;
    std::int64_t first = detail::share_start(total_, part, parts);
    std::int64_t end = detail::share_start(total_, part + 1, parts);
    std::optional<io::PosixFile> file;
    std::string open_path;
    for (Range const& range : ranges_) {
      std::int64_t const stop = std::min(end, range.bytes);
      for (std::int64_t at = std::max<std::int64_t>(first, 0); at < stop; at += step) {
        if (!file || open_path != range.path) file.emplace(open_path = range.path, flags);
        visit(*file, range.offset + at, std::min(step, stop - at));
      }
      first -= range.bytes;
      end -= range.bytes;
    }
  }

 private:
  struct Range {
    std::string path;
    std::int64_t offset;
    std::int64_t bytes;
  };
  std::vector<Range> ranges_;
  std::int64_t total_ = 0;
};

inline constexpr std::int64_t largest_step = 4 << 20;

/// A warm buffer of `largest_step` bytes for each thread.
inline HostBytes thread_buffers() {
  auto const buffers = detail::allocate<HostBytes>(
      "bench::buffers", detail::HostWorkers(Exec()).count() * largest_step);
  std::memset(buffers.data(), 1, buffers.size());
  return buffers;
}

inline void read_all_of(io::PosixFile const& file, std::int64_t offset, Bytes bytes) {
  if (std::cmp_not_equal(file.read_at(offset, bytes), bytes.size())) {
    throw std::runtime_error("a short read in the limit");
  }
}

/// Reads the ranges through a small buffer, then fills `outputs()`, which are in host memory.
inline std::vector<Step> read_fill_limits(FileRanges const& ranges,
                                          std::function<std::vector<Bytes>()> const& outputs) {
  std::vector<Step> forms;
  for (auto const& form :
       {std::pair{128 << 10, true}, {128 << 10, false}, {1 << 20, true}, {4 << 20, true}}) {
    forms.emplace_back([=, buffers = thread_buffers()] {
      auto const targets = outputs();
      on_threads([&](int thread, int threads) {
        std::byte* const buffer = buffers.data() + thread * largest_step;
        ranges.for_share(thread, threads, O_RDONLY, form.first,
                         [&](io::PosixFile const& file, std::int64_t offset, std::int64_t bytes) {
                           read_all_of(file, offset, Bytes(buffer, bytes));
                         });
        for (Bytes const target : targets)
          fill_host(share_of(target, thread, threads), form.second);
      });
    });
  }
  return forms;
}

struct WriteForm {
  std::int64_t step;
  bool reserves;
};

inline constexpr std::array<WriteForm, 3> write_forms{
    {{largest_step, false}, {largest_step, true}, {512 << 10, true}}};

/// Writes one thread's share of the ranges as new files. `next(count)` gives the next bytes.
inline void write_share(FileRanges const& ranges, int thread, int threads, WriteForm const& form,
                        bool sync, std::function<Bytes(std::int64_t)> const& next) {
  auto const each_range = [&](std::int64_t step, auto const& visit) {
    ranges.for_share(thread, threads, O_WRONLY | O_CREAT, step, visit);
  };
  if (form.reserves) {
    each_range(ranges.bytes(), [](io::PosixFile const& file, std::int64_t offset,
                                  std::int64_t bytes) { file.reserve(offset + bytes); });
  }
  each_range(form.step, [&](io::PosixFile const& file, std::int64_t offset, std::int64_t bytes) {
    if (std::cmp_not_equal(file.write_at(offset, next(bytes)), bytes)) {
      throw std::runtime_error("a short write in the limit");
    }
  });
  if (sync) {
    each_range(ranges.bytes(),
               [](io::PosixFile const& file, std::int64_t, std::int64_t) { file.sync(); });
  }
}

/// Writes `contents`, of which each thread has an equal share, to the ranges as new files.
inline std::vector<Step> write_limits(FileRanges const& ranges, Bytes contents, bool sync) {
  std::vector<Step> forms;
  forms.reserve(write_forms.size());
  for (WriteForm const& form : write_forms) {
    forms.emplace_back([=] {
      on_threads([&](int thread, int threads) {
        std::byte* rest = contents.data() + contents.size() / threads * thread;
        write_share(ranges, thread, threads, form, sync, [&](std::int64_t bytes) {
          return Bytes(std::exchange(rest, rest + bytes), bytes);
        });
      });
    });
  }
  return forms;
}

}  // namespace latkit::bench
