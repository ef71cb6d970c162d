// The definitions of the entry points: rank 0 does the work, and the other ranks get its result.
#pragma once

#include <latkit/io/detail/npy.hpp>
#include <latkit/io/tables/detail/source_file.hpp>
#include <latkit/io/tables/detail/writing.hpp>

namespace latkit::detail::tables {

inline void put_layout(Parcel& parcel, io::TableLayout const& layout) {
  parcel.put(layout.type, layout.axes.size());
  for (io::TableAxis const& axis : layout.axes) {
    parcel.put(axis.name, axis.size, axis.labels.size());
    for (std::string const& label : axis.labels) parcel.put(label);
  }
}

inline io::TableLayout take_layout(Parcel& parcel) {
  io::TableLayout layout;
  std::size_t count = 0;
  parcel.take(layout.type, count);
  layout.axes.resize(count);
  for (io::TableAxis& axis : layout.axes) {
    parcel.take(axis.name, axis.size, count);
    axis.labels.resize(count);
    for (std::string& label : axis.labels) parcel.take(label);
  }
  return layout;
}

LATKIT_ENTRY_POINT io::Table load_table(Call const& call, io::TableLoadOptions const& options) {
  Communicator const comm = call.start(options.number.value_or(0));
  io::Table table;
  Parcel parcel;
  comm.on_root([&] {
    table = SourceFile(call.storage, call.crc, call.path).table(options);
    parcel.put(table.bytes().size());
    put_layout(parcel, table.layout());
  });
  comm.broadcast(parcel.words());
  comm.collectively([&] {
    if (comm.is_root()) return;
    std::size_t bytes = 0;
    parcel.take(bytes);
    table = {take_layout(parcel), std::vector<std::byte>(bytes)};
  });
  comm.broadcast_in_place(table.bytes());
  return table;
}

LATKIT_ENTRY_POINT io::PointList load_points(Call const& call,
                                             io::TableLoadOptions const& options) {
  Communicator const comm = call.start(options.number.value_or(0));
  io::PointList list;
  comm.on_root([&] { list = SourceFile(call.storage, call.crc, call.path).points(options); });
  Ranks(comm).broadcast(list.points, list.dims, list.notices);
  return list;
}

LATKIT_ENTRY_POINT bool is_table_file(Call const& call) {
  return Ranks(call.start()).from_root([&] {
    return !call.path.empty() && SourceFile(call.storage, call.crc, call.path).is_ours();
  });
}

LATKIT_ENTRY_POINT io::TableSurvey survey(Call const& call, io::Verify verify) {
  Communicator const comm = call.start();
  io::TableSurvey found;
  Parcel parcel;
  comm.on_root([&] {
    Stopwatch const clock;
    found = SourceFile(call.storage, call.crc, call.path).survey(verify);
    found.report.total.seconds = clock.seconds();
    for (io::TableEntry const& entry : found.entries) {
      parcel.put(entry.name, entry.bytes, entry.is_table, entry.damaged, entry.crc,
                 entry.layout.has_value());
      if (entry.layout) put_layout(parcel, *entry.layout);
    }
  });
  Ranks(comm).broadcast(found.is_archive, parcel.words());
  while (!comm.is_root() && parcel.has_more()) {
    io::TableEntry& entry = found.entries.emplace_back();
    bool has_layout = false;
    parcel.take(entry.name, entry.bytes, entry.is_table, entry.damaged, entry.crc, has_layout);
    if (has_layout) entry.layout = take_layout(parcel);
  }
  found.damage = comm.all_gather(found.damage);
  found.report = shared_report(comm, found.report);
  return found;
}

LATKIT_ENTRY_POINT Report save_table(Call const& call, io::Table const& table,
                                     io::TableSaveOptions const& options) {
  auto const header = [&] { return header_of(table, call.crc, call.path); };
  return publish(call, options, header, table.bytes());
}

inline std::string numpy_header(io::TableLayout const& layout) {
  bool const is_integer =
      layout.type == io::TableType::int32 || layout.type == io::TableType::int64;
  std::vector<std::int64_t> shape;
  shape.reserve(layout.axes.size());
  for (io::TableAxis const& axis : layout.axes) shape.push_back(axis.size);
  if (is_integer || !layout.is_complex()) {
    return npy_header(concat(is_integer ? "<i" : "<f", number_bytes(layout.type)), shape);
  }
  shape.pop_back();
  return npy_header(concat("<c", 2 * number_bytes(layout.type)), shape);
}

LATKIT_ENTRY_POINT Report dump_table(Call const& call, io::Table const& table,
                                     io::TableSaveOptions const& options) {
  return publish(call, options, [&] { return numpy_header(table.layout()); }, table.bytes());
}

LATKIT_ENTRY_POINT Report save_points(Call const& call, io::PointList const& list,
                                      io::TableSaveOptions const& options) {
  return publish(call, options,
                 [&] { return format_points(call.path, list, options.point_format, call.crc); });
}

LATKIT_ENTRY_POINT std::unique_ptr<AnyArchiveWriter> start_archive(
    Call const& call, io::TableSaveOptions const& options) {
  return std::make_unique<ArchiveWriter>(call, options);
}

}  // namespace latkit::detail::tables
