// What surrounds every call of the C interface: the lock, Kokkos's start, and the last error.
#pragma once

#include <latkit.h>

#include <functional>
#include <latkit/core/error.hpp>
#include <latkit/core/report.hpp>
#include <mutex>
#include <string>
#include <vector>

namespace latkit::c {

/// Held during every call. A progress callback may free a handle, so it is recursive.
std::recursive_mutex& call_lock();

/// Runs `work` with Kokkos started and the GPU idle, and turns what it throws into a status.
latkit_status call(std::function<void()> const& work) noexcept;

/// The same for `work` that uses neither Kokkos nor a GPU.
latkit_status host_call(std::function<void()> const& work) noexcept;

/// The same for `work` that also shares nothing with other threads, whose calls go on meanwhile.
latkit_status unlocked_call(std::function<void()> const& work) noexcept;

/// Keeps them for latkit_last_notice.
void keep_notices(std::vector<std::string> const& notices);

/// This thread's callback, as the C++ calls take it.
ProgressCallback progress_callback();

template <class... Parts>
[[noreturn]] void refuse(Parts const&... cause) {
  detail::fail_usage(cause...);
}

/// What `pointer` points to. Throws if it is NULL.
template <class T>
T& required(T* pointer, char const* name) {
  if (pointer == nullptr) refuse(name, " is NULL");
  return *pointer;
}

inline std::string required_text(char const* text, char const* name) {
  return &required(text, name);
}

/// A function's options. Throws for any that are not among the `allowed`.
class Flags {
 public:
  Flags(int given, int allowed) : given_(given) {
    if ((given & ~allowed) != 0) refuse("this call does not take the flags ", given & ~allowed);
  }
  bool has(int flag) const { return (given_ & flag) != 0; }

 private:
  int given_;
};

}  // namespace latkit::c
