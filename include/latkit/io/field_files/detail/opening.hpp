// Finding out which format a path holds, reading its catalog on rank 0, and telling the others.
#pragma once

#include <latkit/core/detail/parcel.hpp>
#include <latkit/io/field_files/detail/gpt_writer.hpp>
#include <latkit/io/field_files/detail/openqcd_spinor.hpp>
#include <latkit/io/field_files/detail/qlattice.hpp>
#include <latkit/io/field_files/detail/reading.hpp>
#include <latkit/io/field_files/detail/scidac_reader.hpp>
#include <latkit/io/storage/detail/pinned.hpp>
#include <latkit/io/storage/qar.hpp>
#include <latkit/io/storage/zip.hpp>

namespace latkit::detail::field_files {

enum class Container { none, gpt, qlattice_parts, hadrons_files, qlattice_file, lime, openqcd };

struct Location {
  Container container = Container::none;
  std::string path = {};
  /// A file that belongs to it.
  std::string witness = {};
};

/// For what is at `path`. If that is no archive and lies in none, those around it do not matter.
inline StoragePointer through_archives(StoragePointer const& storage, std::string const& path) {
  if (storage->exists(path)) return erase_storage(io::ZipStorage(storage));
  return erase_storage(io::ZipStorage::of_any_folder(erase_storage(io::QarStorage(storage))));
}

inline Location locate_folder(AnyStorage const& plain, AnyStorage const& files,
                              std::string const& path) {
  std::array const formats{std::pair{Container::gpt, &gpt_folder},
                           std::pair{Container::qlattice_parts, &qlattice_folder},
                           std::pair{Container::hadrons_files, &hadrons_folder}};
  for (auto const& [container, format] : formats) {
    // Where a replacement stopped, the whole new folder is beside its place or inside it.
    std::optional<Sibling> draft;
    error_of([&, wanted = format] {
      draft = SetFolder(plain, plain.canonical(path), *wanted).unfinished();
    });
    bool const is_its_draft = draft && plain.exists(join_path(draft->path, format->last_name));
    std::string const folder =
        is_its_draft ? resolve_folder(plain, path, *format, Unfinished::leave) : path;
    if (files.kind(folder) == PathKind::directory && format->holds_set(files, folder)) {
      return {container, folder, join_path(folder, format->last_name)};
    }
  }
  return {};
}

inline Location locate(StoragePointer const& plain, std::string path) {
  if (path.empty()) return {};
  path = without_trailing_slashes(path);
  if (!plain->exists(path) && plain->kind(path + volume_ending(0)) == PathKind::file) {
    path += volume_ending(0);
  }
  StoragePointer files = through_archives(plain, path);
  if (files->kind(path) == PathKind::file) {
    if (plain->status(path).is_special) return {};
    auto const file = files->open(path);
    if (qlattice_format_of(*file)) return {Container::qlattice_file, path, path};
    if (find_lime_start(*file)) return {Container::lime, path, path};
    if (read_openqcd_spinor(*file)) return {Container::openqcd, path, path};
    if (!path.ends_with(".zip") && !path.ends_with(".qar")) return {};
    path.resize(path.size() - 4);
    files = through_archives(plain, path);
  } else if (!files->exists(path)) {
    std::vector<std::string> volumes;
    // A folder may let a reader pass without letting it list.
    error_of([&] { volumes = find_volumes(*files, path); });
    if (!volumes.empty()) return {Container::lime, volumes[0], volumes[0]};
  }
  return locate_folder(*plain, *files, path);
}

LATKIT_ENTRY_POINT bool is_field_file(Communicator const& comm, StoragePointer const& policy,
                                      std::string const& path, io::WithGauge with_gauge) {
  comm.require_same(digest(path, with_gauge), "a field file's path");
  return Ranks(comm).from_root([&] {
    Location const found = locate(policy, path);
    if (found.container != Container::lime || with_gauge == io::WithGauge::any) {
      return found.container != Container::none;
    }
    auto const file = through_archives(policy, found.path)->open(found.path);
    io::FieldFileInfo untidy;
    // Either reader reports a damaged LIME file alike, but only this one looks into archives.
    bool is_gauge = policy->exists(path);
    auto const problem = error_of([&] {
      is_gauge &=
          LimeFields(*file, untidy).holds_links(*file, with_gauge == io::WithGauge::beside_others);
    });
    if (problem && problem->kind() == ErrorKind::io) throw Error(*problem);
    return !is_gauge;
  });
}

inline Catalog read_gpt_container(AnyStorage const& files, std::string const& folder,
                                  CrcFunction crc) {
  GptIndex index(files, folder, crc);
  io::FieldFileInfo& info = index.catalog.info;
  if (index.eigenvalue_array) {
    auto const bytes = read_array_alone(files, index.catalog, *index.eigenvalue_array, crc);
    io::FieldRecord const& array = info.records[*index.eigenvalue_array];
    info.eigenvalues.resize(array.components());
    auto const values = std::as_writable_bytes(std::span(info.eigenvalues));
    if (array.type == io::NumberType::float32) {
      widen_floats(bytes, values.data());
    } else {
      std::ranges::copy(bytes, values.begin());
    }
  }
  for (int i = 0; i < info.vectors.count && i < std::ssize(info.eigenvalues); ++i) {
    info.records[info.vectors.first_record + i].eigenvalue = info.eigenvalues[i];
  }
  return std::move(index.catalog);
}

/// Adds what the caller knows of a file of Qlattice's. Others say it themselves.
inline void apply_options(Catalog& catalog, std::string const& path,
                          io::FieldFileOptions const& options) {
  io::FieldFileInfo& info = catalog.info;
  if (info.format > io::FieldFileFormat::qlat_sfield) {
    if (!options.little_endian) return;
    fail(ErrorKind::usage, path, "is no file of Qlattice's, so its byte order is known");
  }
  io::FieldRecord& about = info.records[0];
  about.type = options.type;
  if (options.little_endian) catalog.stored[0].byte_order = ByteOrder::little;
  std::int64_t const element_bytes = about.site_bytes / about.items;
  if (about.site_bytes % io::bytes_of(about.type) != 0 ||
      element_bytes % word_bytes(about.type) != 0) {
    fail(ErrorKind::usage, path, "has ", about.items, " elements of ", element_bytes,
         " bytes on a site, which are not ", to_string(about.type));
  }
}

/// Local.
inline Catalog read_catalog(AnyStorage const& files, Location const& found, CrcFunction crc,
                            io::FieldFileOptions const& options) {
  Catalog catalog;
  if (found.container == Container::gpt) {
    catalog = read_gpt_container(files, found.path, crc);
  } else if (found.container == Container::qlattice_parts) {
    catalog = read_qlattice_folder(files, found.path, crc);
  } else if (found.container == Container::hadrons_files) {
    catalog = ScidacReader(files, options).read_hadrons_folder(found.path);
  } else if (found.container == Container::lime) {
    catalog = ScidacReader(files, options).read_file(found.path);
  } else {
    auto const file = files.open(found.path);
    auto const format = qlattice_format_of(*file);
    auto single = format ? read_qlattice_file(*file, *format) : read_openqcd_spinor(*file);
    if (!single) fail(ErrorKind::io, found.path, "has changed while it was opened");
    catalog = std::move(*single);
  }
  io::FieldFileInfo& info = catalog.info;
  apply_options(catalog, found.path, options);
  if (info.records.size() == 1 && info.vectors.count == 0) take_as_vectors(info, 0, 1);
  info.files = std::ssize(catalog.files) - (info.format == io::FieldFileFormat::gpt ? 1 : 0);
  return catalog;
}

/// Puts a catalog into a parcel, or takes it out.
class CatalogParcel {
 public:
  Parcel parcel;
  bool is_packing;

  void move(Catalog& catalog) {
    io::FieldFileInfo& info = catalog.info;
    io::StoredVectors& vectors = info.vectors;
    plain(info.format, info.eigenvalues, info.text, info.files, vectors.count, vectors.first_record,
          vectors.are_items, catalog.site_lists);
    move(vectors.each);
    for (io::FieldRecord& record : sized(info.records)) move(record);
    for (auto& [name, line] : sized(info.entries)) plain(name, line);
    for (StoredRecord& record : sized(catalog.stored))
      plain(static_cast<Encoding&>(record), record.parts);
    for (auto* const texts : {&info.other_contents, &info.notices, &catalog.files}) {
      for (std::string& text : sized(*texts)) plain(text);
    }
  }

 private:
  template <class... Values>
  void plain(Values&... values) {
    if (is_packing) return parcel.put(values...);
    parcel.take(values...);
  }

  template <class T>
  std::vector<T>& sized(std::vector<T>& list) {
    std::size_t size = list.size();
    plain(size);
    list.resize(size);
    return list;
  }

  void move(io::FieldRecord& record) {
    plain(record.kind, record.name, record.extents, record.parity, record.parity_is_assumed,
          record.checkerboard, record.box_origin, record.box_extents, record.type, record.sites,
          record.site_bytes, record.items, record.datatype, record.text, record.eigenvalue,
          record.spin, record.colour);
  }
};

LATKIT_ENTRY_POINT std::shared_ptr<OpenFile const> open_file(Communicator const& comm,
                                                             StoragePointer const& policy,
                                                             CrcFunction crc,
                                                             std::string const& path,
                                                             io::FieldFileOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::open_field_file");
  comm.require_same(digest(path, options.type, options.little_endian, options.parity, options.ls,
                           options.fifth_axis_first, options.verify, options.buffer_bytes,
                           options.io_ranks, options.transport),
                    "the path or options of a field file");
  if (options.parity == Parity::all || options.ls < 1 || options.buffer_bytes < 1) {
    fail(ErrorKind::usage, path,
         "the parity must be even or odd, and ls and buffer_bytes positive");
  }
  OpenFile file{comm, {}, crc, path, options, {}};
  Location found;
  PinnedPointer pinned;
  CatalogParcel message{{}, comm.is_root()};
  comm.on_root([&] {
    found = locate(policy, path);
    if (found.container == Container::none) {
      fail(ErrorKind::usage, path,
           through_archives(policy, path)->exists(path)
               ? "is no field file of Qlattice, GPT, QIO, Grid, Hadrons or openQCD"
               : "does not exist");
    }
    pinned = pin(policy, path, found.witness);
    file.storage = through_archives(pinned, found.path);
    file.catalog = read_catalog(*file.storage, found, crc, options);
    if (comm.size() > 1) message.move(file.catalog);
  });
  Ranks(comm).broadcast(found.path, found.witness, message.parcel.words());
  pin_on_others(Ranks(comm), pinned, policy, path, found.witness);
  comm.collectively([&] {
    if (comm.is_root()) return;
    file.storage = through_archives(pinned, found.path);
    message.move(file.catalog);
  });
  return share_new<OpenFile const>(std::move(file));
}

}  // namespace latkit::detail::field_files
