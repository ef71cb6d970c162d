// A thread that runs writes in order, each with its bytes in a ring of fixed size.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/detail/workers.hpp>
#include <latkit/core/error.hpp>
#include <mutex>
#include <optional>
#include <thread>

namespace latkit::detail::fieldset {

/// One thread queues. After a task has failed, the later ones are dropped.
class StagingQueue {
 public:
  /// The ring's pages are touched only as it fills.
  explicit StagingQueue(std::int64_t bytes)
      : capacity_(bytes),
        ring_(std::make_unique_for_overwrite<std::byte[]>(bytes)),
        thread_(start_thread([this] { work(); })) {
    prefer_huge_pages(ring_.get(), bytes);
  }

  StagingQueue(StagingQueue const&) = delete;
  StagingQueue& operator=(StagingQueue const&) = delete;

  /// Lets the queued tasks finish.
  ~StagingQueue() {
    {
      std::scoped_lock const guard(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
  }

  std::int64_t max_task_bytes() const { return std::min<std::int64_t>(capacity_ / 4, 4 << 20); }

  /// Blocks until there is room for the next task.
  std::byte* claim(std::int64_t bytes) {
    bytes = divide_up(std::min(bytes, max_task_bytes()), 64) * 64;
    std::unique_lock guard(mutex_);
    auto const skipped = [&] { return head_ + bytes > capacity_ ? capacity_ - head_ : 0; };
    changed_.wait(guard, [&] { return used_ == 0 || used_ + skipped() + bytes <= capacity_; });
    if (used_ == 0) head_ = 0;
    claimed_ = skipped() + bytes;
    used_ += claimed_;
    head_ = (head_ + bytes > capacity_ ? 0 : head_) + bytes;
    return ring_.get() + head_ - bytes;
  }

  /// The task frees the last claim.
  void push(std::function<void()> task) {
    {
      std::scoped_lock const guard(mutex_);
      tasks_.push_back({std::move(task), std::exchange(claimed_, 0)});
    }
    changed_.notify_all();
  }

  void drain() {
    std::unique_lock guard(mutex_);
    changed_.wait(guard, [this] { return tasks_.empty(); });
  }

  void throw_if_failed() {
    std::scoped_lock const guard(mutex_);
    if (failure_) throw Error(*failure_);
  }

 private:
  struct Task {
    std::function<void()> run;
    std::int64_t bytes;
  };

  void work() {
    std::unique_lock guard(mutex_);
    while (true) {
      changed_.wait(guard, [this] { return stopping_ || !tasks_.empty(); });
      if (tasks_.empty()) return;
      Task const& task = tasks_.front();
      std::optional<Error> failure = failure_;
      guard.unlock();
      if (!failure) failure = error_of(task.run);
      guard.lock();
      failure_ = failure;
      used_ -= task.bytes;
      tasks_.pop_front();
      changed_.notify_all();
    }
  }

  std::int64_t capacity_;
  std::unique_ptr<std::byte[]> ring_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  std::int64_t head_ = 0;
  std::int64_t used_ = 0;
  std::int64_t claimed_ = 0;
  std::optional<Error> failure_;
  bool stopping_ = false;
  // Last, so that it starts after the others exist and is joined before they go.
  std::jthread thread_;
};

}  // namespace latkit::detail::fieldset
