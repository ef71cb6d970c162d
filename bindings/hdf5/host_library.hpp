// The HDF5 library that called the plug-in.
//
// A process may hold several, as with the wheels of h5py and netCDF4, and none need be visible to
// the linker. So the plug-in links with none, and looks up its caller's functions. The little of
// HDF5's interface that is declared here has been the same since version 1.10.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <latkit/core/error.hpp>

namespace latkit::hdf5 {

/// hid_t.
using Id = std::int64_t;

/// H5Z_class2_t.
struct FilterClass {
  int version;
  int number;
  unsigned has_encoder;
  unsigned has_decoder;
  char const* name;
  int (*can_apply)(Id properties, Id type, Id space);
  int (*set_local)(Id properties, Id type, Id space);
  std::size_t (*filter)(unsigned flags, std::size_t count, unsigned const* words, std::size_t bytes,
                        std::size_t* room, void** buffer);
};

inline constexpr int filter_class_version = 1;   // H5Z_CLASS_T_VERS
inline constexpr int filter_plugin = 0;          // H5PL_TYPE_FILTER
inline constexpr unsigned reverse_flag = 0x100;  // H5Z_FLAG_REVERSE
inline constexpr int most_dataset_axes = 32;     // H5S_MAX_RANK
inline constexpr int integer_class = 0;          // H5T_INTEGER
inline constexpr int float_class = 1;            // H5T_FLOAT
inline constexpr int compound_class = 6;         // H5T_COMPOUND
inline constexpr int complex_class = 11;         // H5T_COMPLEX, since version 2.0
inline constexpr int little_endian = 0;          // H5T_ORDER_LE
inline constexpr int big_endian = 1;             // H5T_ORDER_BE
inline constexpr int unsigned_sign = 0;          // H5T_SGN_NONE
inline constexpr int fill_undefined = 0;         // H5D_FILL_VALUE_UNDEFINED
inline constexpr int fill_never = 1;             // H5D_FILL_TIME_NEVER

class HostLibrary {
 public:
  /// The library that has code at this address. If that is the program itself, the global symbols.
  explicit HostLibrary(void const* caller) {
    // Finding it searches a whole table of symbols, which takes longer than a small chunk.
    thread_local void const* last_caller = nullptr;
    thread_local void* last_handle = nullptr;
    if (caller != last_caller) {
      Dl_info place{};
      bool const is_known = dladdr(caller, &place) != 0;
      last_handle = is_known ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
      last_caller = caller;
    }
    handle_ = last_handle != nullptr ? last_handle : RTLD_DEFAULT;
  }

  /// Calls a function whose parameters have exactly the arguments' types. Throws if there is none,
  /// or if its result is negative.
  template <class Result = int, class... Arguments>
  Result call(char const* name, Arguments... arguments) const {
    auto* const function = find<Result(Arguments...)>(name);
    if (function == nullptr) detail::fail_usage("this program's HDF5 does not export ", name);
    Result const result = function(arguments...);
    if constexpr (std::is_signed_v<Result>) {
      if (result < 0) detail::fail(ErrorKind::io, "", name, " failed");
    }
    return result;
  }

  /// Memory that HDF5 may free. Throws if there is none.
  void* allocate(std::size_t bytes) const {
    auto* const function = find<void*(std::size_t, unsigned)>("H5allocate_memory");
    void* const memory = function != nullptr ? function(bytes, 0) : std::malloc(bytes);
    if (memory == nullptr) detail::fail(ErrorKind::memory, "", "cannot allocate ", bytes, " bytes");
    return memory;
  }

  void release(void* memory) const {
    if (auto* const function = find<int(void*)>("H5free_memory")) {
      function(memory);
    } else {
      std::free(memory);
    }
  }

  /// Puts `error` on this thread's stack. Any later call of HDF5 clears that.
  void report(char const* place, Error const& error) const {
    auto* const push =
        find<int(Id, char const*, char const*, unsigned, Id, Id, Id, char const*, ...)>("H5Epush2");
    Id const* const family = find<Id>("H5E_ERR_CLS_g");
    Id const* const major = find<Id>("H5E_PLINE_g");
    Id const* const minor =
        find<Id>(error.kind() == ErrorKind::usage ? "H5E_BADVALUE_g" : "H5E_CANTFILTER_g");
    if (push == nullptr || family == nullptr || major == nullptr || minor == nullptr) return;
    int const pauses = resume_errors();
    push(default_stack, "liblatkit-hdf5", place, 0, *family, *major, *minor, "latkit: %s",
         error.what());
    if (pauses == 0) return;
    // Pausing clears the stack, so its entries are set aside.
    Id const entries = find<Id()>("H5Eget_current_stack")();
    for (int i = 0; i < pauses; ++i) find<int(Id)>("H5Epause_stack")(default_stack);
    find<int(Id)>("H5Eset_current_stack")(entries);
  }

 private:
  static constexpr Id default_stack = 0;

  /// Recent versions pause the stack while a filter runs. Returns how many pauses it has ended.
  int resume_errors() const {
    auto* const is_paused = find<int(Id, bool*)>("H5Eis_paused");
    auto* const resume = find<int(Id)>("H5Eresume_stack");
    if (is_paused == nullptr || resume == nullptr) return 0;
    int pauses = 0;
    bool paused = false;
    while (is_paused(default_stack, &paused) >= 0 && paused && resume(default_stack) >= 0) ++pauses;
    return pauses;
  }

  template <class T>
  T* find(char const* name) const {
    return reinterpret_cast<T*>(dlsym(handle_, name));
  }

  void* handle_;
};

}  // namespace latkit::hdf5
