// The C interface's state: who started Kokkos, which handles live, and each thread's last call.
#ifdef _OPENMP
#include <omp.h>
#endif

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <latkit/core/detail/processor.hpp>
#include <latkit/core/version.hpp>
#include <map>
#include <thread>

#include "handles.hpp"

namespace latkit::c {
namespace {

struct Runtime {
  std::recursive_mutex lock;
  /// In the order of their making, which is the same on all ranks, since closing is collective.
  std::map<std::uint64_t, AnyHandle*> handles;
  std::uint64_t handles_made = 0;
  bool started_kokkos = false;
  bool watches_kokkos = false;
};

/// It is never destroyed, since a static object of the caller's may yet free a handle.
Runtime& runtime() {
  static auto* const state = new Runtime;
  return *state;
}

struct LastCall {
  std::string message;
  std::string path;
  std::vector<std::string> notices;
};

thread_local LastCall last_call;
thread_local latkit_progress progress_function = nullptr;
thread_local void* progress_context = nullptr;

/// As the launcher tells it. MPI is not asked: it may not be running, and not all ranks may call.
int ranks_on_this_machine() {
  for (char const* const name : {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PMI_LOCAL_SIZE",
                                 "SLURM_STEP_TASKS_PER_NODE"}) {
    if (char const* const text = std::getenv(name)) {
      return static_cast<int>(std::max(1L, std::strtol(text, nullptr, 10)));
    }
  }
  return 1;
}

void start_kokkos() {
  Kokkos::InitializationSettings settings;
  settings.set_disable_warnings(true);
#ifdef _OPENMP
  int const callers_threads = omp_get_max_threads();
  if (std::getenv("OMP_NUM_THREADS") == nullptr && std::getenv("KOKKOS_NUM_THREADS") == nullptr) {
    int const cores = static_cast<int>(std::thread::hardware_concurrency());
    settings.set_num_threads(std::clamp(cores / ranks_on_this_machine(), 1, callers_threads));
  }
#endif
  Kokkos::initialize(settings);
#ifdef _OPENMP
  // Kokkos names its number of threads at each launch, so the caller's OpenMP code keeps its own.
  omp_set_num_threads(callers_threads);
#endif
  runtime().started_kokkos = true;
}

void require_kokkos() {
  detail::require_own_instructions();
  if (Kokkos::is_finalized()) refuse("Kokkos has stopped, and cannot start again");
  if (!Kokkos::is_initialized()) start_kokkos();
  if (std::exchange(runtime().watches_kokkos, true)) return;
  Kokkos::push_finalize_hook([] {
    std::scoped_lock const lock(call_lock());
    for (auto const& entry : runtime().handles) entry.second->clear();
  });
}

}  // namespace

std::recursive_mutex& call_lock() { return runtime().lock; }

latkit_status host_call(std::function<void()> const& work) noexcept {
  std::scoped_lock const lock(call_lock());
  return unlocked_call(work);
}

latkit_status unlocked_call(std::function<void()> const& work) noexcept {
  last_call = {};
  try {
    work();
    return LATKIT_OK;
  } catch (...) {
    Error const error = detail::current_error();
    last_call.message = error.what();
    last_call.path = error.path();
    static_assert(LATKIT_ERROR_MEMORY - LATKIT_ERROR_USAGE == static_cast<int>(ErrorKind::memory));
    return static_cast<latkit_status>(LATKIT_ERROR_USAGE + static_cast<int>(error.kind()));
  }
}

latkit_status call(std::function<void()> const& work) noexcept {
  return host_call([&] {
    require_kokkos();
    Kokkos::fence("latkit::c: the caller's own kernels may still use its memory");
    work();
    Kokkos::fence("latkit::c: the caller may use the results at once");
  });
}

void keep_notices(std::vector<std::string> const& notices) { last_call.notices = notices; }

ProgressCallback progress_callback() {
  if (progress_function == nullptr) return {};
  return [function = progress_function, context = progress_context](Progress const& progress) {
    if (function(progress.done, progress.total, context) != 0) {
      throw Error(ErrorKind::io, "", "stopped by the progress callback");
    }
  };
}

AnyHandle::AnyHandle() : number_(runtime().handles_made++) { runtime().handles[number_] = this; }

AnyHandle::~AnyHandle() { runtime().handles.erase(number_); }

}  // namespace latkit::c

using namespace latkit::c;

char const* latkit_last_message() { return last_call.message.c_str(); }

char const* latkit_last_path() { return last_call.path.c_str(); }

char const* latkit_last_notice(int number) {
  auto const& notices = last_call.notices;
  return number >= 0 && number < std::ssize(notices) ? notices[number].c_str() : nullptr;
}

void latkit_set_progress(latkit_progress callback, void* context) {
  progress_function = callback;
  progress_context = context;
}

char const* latkit_version() {
  static std::string const text(latkit::version);
  return text.c_str();
}

char const* latkit_backend() {
#if defined(KOKKOS_ENABLE_CUDA)
  return "cuda";
#elif defined(KOKKOS_ENABLE_HIP)
  return "hip";
#else
  return "cpu";
#endif
}

latkit_status latkit_device_number(int* number) {
  return call([&] { required(number, "number") = Kokkos::device_id(); });
}

void latkit_finalize() {
  std::scoped_lock const lock(call_lock());
  if (std::exchange(runtime().started_kokkos, false) && !Kokkos::is_finalized()) Kokkos::finalize();
}
