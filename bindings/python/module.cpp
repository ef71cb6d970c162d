// The module latkit._core, and its errors, progress and exit. _core.pyi describes it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "calls.hpp"
#include "ranks.hpp"

namespace latkit::python {
namespace {

using Clock = std::chrono::steady_clock;

/// A thread's callback. It is called rarely, since each call waits for the GIL.
struct Watcher {
  nb::handle callback;
  Clock::time_point next_call;
  std::exception_ptr raised;
};

thread_local Watcher watcher;

/// The thread that runs Python's exit, once that has begun.
std::atomic<std::thread::id> exiting_thread;
bool job_has_failed = false;

bool another_thread_exits() {
  std::thread::id const exiting = exiting_thread;
  return exiting != std::thread::id() && exiting != std::this_thread::get_id();
}

int report_progress(int64_t done, int64_t total, void* /*context*/) {
  if (another_thread_exits()) return 1;
  if (Clock::now() < watcher.next_call && done < total) return 0;
  nb::gil_scoped_acquire const gil;
  try {
    watcher.callback(done, total);
  } catch (...) {
    watcher.raised = std::current_exception();
    return 1;
  }
  watcher.next_call = Clock::now() + std::chrono::milliseconds(100);
  return 0;
}

void set_progress(nb::handle callback) {
  watcher = {.callback = callback};
  latkit_set_progress(callback.is_none() ? nullptr : report_progress, nullptr);
}

nb::list last_notices() {
  nb::list notices;
  for (int i = 0; latkit_last_notice(i) != nullptr; ++i) {
    notices.append(nb::bytes(latkit_last_notice(i)));
  }
  return notices;
}

nb::bytes mpi_library() {
  char text[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(text, &length);
  return nb::bytes(text);
}

void begin_exit(bool has_failed) {
  job_has_failed = has_failed;
  exiting_thread = std::this_thread::get_id();
  without_gil(latkit_finalize);
  // After Python's own exit handlers, since GPT's stops MPI whoever started it.
  Py_AtExit([] { stop_mpi(job_has_failed); });
}

}  // namespace

void without_gil(std::function<void()> const& work) {
  nb::gil_scoped_release const released;
  work();
  // An exiting Python kills a daemon thread that asks for the GIL, which would abort the process.
  while (another_thread_exits()) std::this_thread::sleep_for(std::chrono::hours(1));
}

void checked(std::function<latkit_status()> const& call) {
  latkit_status status = LATKIT_OK;
  without_gil([&] { status = call(); });
  if (watcher.raised) std::rethrow_exception(std::exchange(watcher.raised, nullptr));
  if (status == LATKIT_OK) return;
  nb::bytes const message(latkit_last_message());
  nb::bytes const path(latkit_last_path());
  nb::module_::import_("latkit.errors").attr("_raise")(static_cast<int>(status), message, path);
}

void define_runtime(nb::module_& module) {
  module.attr("version") = latkit_version();
  module.attr("backend") = latkit_backend();
  module.def("device_number", [] {
    int number = 0;
    checked([&] { return latkit_device_number(&number); });
    return number;
  });
  module.def("set_progress", set_progress, nb::arg("callback").none());
  module.def("last_notices", last_notices);
  module.def("mpi_library", mpi_library);
  module.def("begin_exit", begin_exit);

  nb::class_<Ranks>(module, "Ranks")
      .def(
          "__init__",
          [](Ranks* self, std::optional<int> handle, std::optional<int> colour) {
            Ranks made;
            checked([&] { return make_ranks(handle, colour, made); });
            new (self) Ranks(made);
          },
          nb::arg("fortran_handle").none(), nb::arg("colour").none())
      .def_ro("rank", &Ranks::rank)
      .def_ro("size", &Ranks::size);

  module.def("run_words", [](Ranks const& ranks, std::vector<nb::bytes> const& given) {
    std::vector<std::string> words(given.size());
    std::ranges::transform(given, words.begin(), &nb::bytes::c_str);
    std::string json;
    checked([&] { return run_words(ranks, words, json); });
    return json;
  });
  module.def("inspect", [](Ranks const& ranks, std::string const& command, nb::bytes const& path,
                           std::vector<int> const& dims, bool deep) {
    Inspection const request{command, path.c_str(), dims, deep};
    std::string json;
    checked([&] { return inspect(ranks, request, json); });
    return json;
  });
}

}  // namespace latkit::python

NB_MODULE(_core, module) {  // NOLINT: nanobind's macro
  // Whatever is alive at the exit is harmless.
  nanobind::set_leak_warnings(false);
  latkit::python::define_runtime(module);
  latkit::python::define_arrays(module);
  latkit::python::define_codec(module);
  latkit::python::define_formats(module);
  latkit::python::define_eigenpacks(module);
  latkit::python::define_field_files(module);
  latkit::python::define_tables(module);
  latkit::python::define_contractions(module);
}
