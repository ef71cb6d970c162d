// Telling a gauge file's format and layout, without reading its links.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/gauge/ildg.hpp>
#include <latkit/io/gauge/nersc.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit {
namespace detail::gauge {

struct Survey {
  io::GaugeFileInfo info;
  bool order_is_open = false;
  std::vector<SummedRecord> others;
};

enum class Container { none, nersc, lime };

inline Container container_of(AnyFile& file) {
  std::string start(std::min<std::int64_t>(file.size(), 255), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (start.starts_with(lime_magic)) return Container::lime;
  return starts_like_nersc(start) ? Container::nersc : Container::none;
}

inline Survey survey_alone(AnyStorage const& storage, std::string const& path,
                           io::GaugeLoadOptions const& options) {
  if (PathKind const kind = storage.kind(path); kind != PathKind::file) {
    fail(ErrorKind::usage, path,
         kind == PathKind::missing ? "does not exist" : "is a folder, not a gauge file");
  }
  for (int axis = 0; options.dims && axis < 4; ++axis) {
    if ((*options.dims)[axis] < 1) fail(ErrorKind::usage, path, "the given dims must be positive");
  }
  auto const file = storage.open(path);
  Container const container = container_of(*file);
  if (container == Container::lime) {
    LimeContents const contents(*file, options.configuration, options.dims);
    return {contents.info, false, contents.others};
  }
  if (container == Container::none) {
    fail(ErrorKind::usage, path,
         "is not a gauge file: it has neither BEGIN_HEADER nor LIME's magic number at byte 0");
  }
  if (options.configuration != 0) {
    fail(ErrorKind::usage, path, "has one gauge field, so no number ", options.configuration);
  }
  NerscHeader const header(*file);
  return {header.info, header.order_is_open(), {}};
}

/// Collective. Rank 0 reads, and tells the others.
[[gnu::cold]] inline Survey survey(Communicator const& comm, AnyStorage const& storage,
                                   std::string const& path, io::GaugeLoadOptions const& options) {
  comm.require_same(digest(path, options.dims.value_or(Coord<4>{}), options.configuration,
                           options.require_checksum, options.require_plaquette, options.io_ranks),
                    "a gauge file's path or options");
  Survey found;
  io::GaugeFileInfo& info = found.info;
  comm.on_root([&] {
    found = survey_alone(storage, path, options);
    if (options.dims && *options.dims != info.layout.dims) {
      fail(ErrorKind::usage, path, "holds the lattice ", to_string(info.layout.dims), ", not ",
           to_string(*options.dims));
    }
  });
  auto const share = [&](auto&... parts) { (comm.broadcast(parts), ...); };
  std::size_t entries = info.metadata.entries.size();
  share(info.layout, info.file_bytes, info.configurations, info.checksum, info.plaquette,
        info.link_trace, info.metadata.file_text, info.metadata.record_text,
        info.metadata.logical_name, found.order_is_open, found.others, entries);
  info.metadata.entries.resize(entries);
  for (auto& [key, value] : info.metadata.entries) share(key, value);
  return found;
}

}  // namespace detail::gauge

namespace io {

/// Whether `path` is a file that starts as NERSC or LIME files do. Collective; blocks. Throws on
/// all ranks if the storage fails.
template <ReadableStorage S = PosixStorage>
bool is_gauge_file(MPI_Comm comm, std::string const& path, S const& storage = {}) {
  Communicator const ranks(comm);
  bool found = false;
  ranks.on_root([&] {
    auto const files = detail::erase_storage(storage);
    found = files->kind(path) == PathKind::file &&
            detail::gauge::container_of(*files->open(path)) != detail::gauge::Container::none;
  });
  ranks.broadcast(found);
  return found;
}

/// What the file states, checked against its length. Collective; blocks. Throws on all ranks if it
/// is no gauge file, is truncated, contradicts itself or `options.dims`, or needs those and lacks
/// them.
template <ReadableStorage S = PosixStorage>
GaugeFileInfo read_gauge_info(MPI_Comm comm, std::string const& path,
                              GaugeLoadOptions const& options = {}, S const& storage = {}) {
  return detail::gauge::survey(Communicator(comm), *detail::erase_storage(storage), path, options)
      .info;
}

}  // namespace io
}  // namespace latkit
