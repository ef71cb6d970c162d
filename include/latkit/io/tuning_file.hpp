// A tuner's results as a text file. docs/guide/tuning.md describes it.
#pragma once

#include <latkit/io/storage/posix.hpp>
#include <latkit/stencil/tuning_cache.hpp>

#ifdef LATKIT_SEPARATE_COMPILATION
namespace latkit::detail {
std::shared_ptr<TuningCache const> open_tuning_file(StoragePointer const& storage,
                                                    std::string const& path);
}
#else
#include <latkit/io/detail/tuning_file.hpp>
#endif

namespace latkit::io {

/// A file for `TunerOptions::cache`. Each result is merged into it as soon as it is known, so
/// several jobs may share it. Local; throws nothing.
/// @tparam S the storage policy
/// @param path the file, which need not exist yet
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage>
std::shared_ptr<TuningCache const> tuning_file(std::string const& path, S const& storage = S()) {
  return detail::open_tuning_file(detail::erase_storage(storage), path);
}

}  // namespace latkit::io
