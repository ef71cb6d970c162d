// Reading what a gauge file's header or records state, on rank 0 and for all ranks.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/gauge/detail/ildg.hpp>
#include <latkit/io/gauge/detail/milc.hpp>
#include <latkit/io/gauge/detail/nersc.hpp>
#include <latkit/io/gauge/detail/openqcd.hpp>
#include <latkit/io/gauge/detail/site_list.hpp>
#include <latkit/io/storage/detail/pinned.hpp>

namespace latkit::detail::gauge {

struct Survey {
  io::GaugeFileInfo info;
  bool order_is_open = false;
  std::vector<SummedRecord> others;
  /// Where MILC's list of sites starts; 0 if there is none.
  std::int64_t site_list = 0;
  /// It keeps to the file that was surveyed.
  StoragePointer storage = {};

  /// Its links, if they are read with `layout`.
  StoredLinks links(std::string const& path, io::GaugeLayout const& layout) const {
    return {NumberedFiles::input(storage, path), path, layout, site_list};
  }
};

enum class Container { none, nersc, lime, milc, openqcd };

inline Container container_of(AnyFile& file) {
  if (find_lime_start(file)) return Container::lime;
  std::string const start = file.read_text(0, 255);
  if (starts_like_nersc(start)) return Container::nersc;
  if (find_milc_magic(start)) return Container::milc;
  return starts_like_openqcd(start, file.size()) ? Container::openqcd : Container::none;
}

inline Survey survey_alone(AnyStorage const& storage, std::string const& path,
                           io::GaugeLoadOptions const& options) {
  if (PathKind const kind = storage.kind(path); kind != PathKind::file) {
    fail(ErrorKind::usage, path,
         kind == PathKind::missing ? "does not exist" : "is a folder, not a gauge file");
  }
  require_file(storage, path);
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
         "is not a gauge file: it has neither BEGIN_HEADER nor LIME's or MILC's magic number at ",
         "byte 0, nor openQCD's header and length");
  }
  if (options.configuration != 0) {
    fail(ErrorKind::usage, path, "has one gauge field, so no number ", options.configuration);
  }
  if (container == Container::openqcd) return {read_openqcd_header(*file), false, {}};
  if (container == Container::milc) {
    MilcHeader const header(*file);
    return {header.info, false, {}, header.site_list};
  }
  NerscHeader const header(*file);
  return {header.info, header.order_is_open(), {}};
}

/// Collective. Rank 0 reads, and tells the others.
[[gnu::cold]] inline Survey survey(Communicator const& comm, StoragePointer const& policy,
                                   std::string const& path, io::GaugeLoadOptions const& options) {
  comm.require_same(digest(path, options.dims.value_or(Coord<4>{}), options.configuration,
                           options.require_checksum, options.require_plaquette, options.io_ranks),
                    "a gauge file's path or options");
  Ranks const ranks(comm);
  StoragePointer const storage = pin_file(ranks, policy, path);
  Survey found;
  io::GaugeFileInfo& info = found.info;
  comm.on_root([&] {
    found = survey_alone(*storage, path, options);
    if (options.dims && *options.dims != info.layout.dims) {
      fail(ErrorKind::usage, path, "holds the lattice ", to_string(info.layout.dims), ", not ",
           to_string(*options.dims));
    }
  });
  io::GaugeMetadata& metadata = info.metadata;
  ranks.broadcast(info.layout, info.file_bytes, info.configurations, info.checksum, info.plaquette,
                  info.link_trace, info.other_contents, info.notices, metadata.file_text,
                  metadata.record_text, metadata.logical_name, metadata.date, found.order_is_open,
                  found.others, found.site_list);
  for (auto* const pairs : {&metadata.entries, &metadata.records}) {
    std::size_t count = pairs->size();
    ranks.broadcast(count);
    pairs->resize(count);
    for (auto& [key, value] : *pairs) ranks.broadcast(key, value);
  }
  found.storage = storage;
  return found;
}

LATKIT_ENTRY_POINT io::GaugeFileInfo read_info(Communicator const& comm,
                                               StoragePointer const& storage,
                                               std::string const& path,
                                               io::GaugeLoadOptions const& options) {
  return survey(comm, storage, path, options).info;
}

LATKIT_ENTRY_POINT std::vector<io::GaugeLayout> read_layouts(Communicator const& comm,
                                                             StoragePointer const& storage,
                                                             std::string const& path,
                                                             io::GaugeLoadOptions options) {
  options.configuration = 0;
  Survey const first = survey(comm, storage, path, options);
  if (first.info.configurations == 1) return {first.info.layout};
  return Ranks(comm).from_root([&] {
    auto const file = first.storage->open(path);
    return LimeContents(*file, 0, options.dims).layouts(options.dims);
  });
}

LATKIT_ENTRY_POINT bool is_gauge_file(Communicator const& comm, AnyStorage const& storage,
                                      std::string const& path) {
  comm.require_same(digest(path), "a gauge file's path");
  return Ranks(comm).from_root([&] {
    return storage.kind(path) == PathKind::file && !storage.status(path).is_special &&
           container_of(*storage.open(path)) != Container::none;
  });
}

}  // namespace latkit::detail::gauge
