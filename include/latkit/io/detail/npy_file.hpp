// Saving and loading a field as a .npy file: the header, the trailer and the CRC.
#pragma once

#include <atomic>
#include <latkit/io/checkpoint_info.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy_check.hpp>
#include <latkit/io/detail/npy_layout.hpp>
#include <latkit/io/detail/number_bytes.hpp>
#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/npy_options.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail {

/// All functions are collective.
struct NpyFile {
  FieldTransfer const& field;
  NpyLayout const& layout;
  std::string const& path;
  io::NpyOptions const& options;
  StoragePointer storage;
  CrcFunction update_crc;
  /// A load may change the precision.
  bool converts = false;
  /// As the file holds them, on rank 0 for a save, and on all ranks after a load.
  std::string attributes = {};
  Meter meter{options.progress};
  std::atomic<bool> overflowed = false;

  void check_request() const {
    field.comm.require_same(
        digest(path, layout.type, layout.shape, layout.parity, options.checksum, options.sync,
               options.overwrite, options.buffer_bytes, options.io_ranks, options.verify, converts),
        "the path, field or options of a .npy file");
    if (options.buffer_bytes < 1) fail(ErrorKind::usage, path, "buffer_bytes must be positive");
    if (!checked_product({layout.sites, layout.site_bytes})) {
      fail(ErrorKind::usage, path, "would have more than 2^60 bytes");
    }
  }

  Report save() {
    std::string const header = npy_header(layout.type, layout.written_shape());
    std::int64_t const end = std::ssize(header) + layout.data_bytes();
    OutputFiles output(Ranks(field.comm), storage, options.io_ranks);
    auto const file = output.add({path, options.sync, options.overwrite}, end);
    std::uint32_t const crc = transfer(
        layout, {NumberedFiles::output(*storage, file), std::ssize(header)}, options.checksum);
    std::string tail = options.checksum ? npy_tail_bytes(layout.trailer(crc), attributes) : "";
    field.comm.broadcast(tail);
    field.comm.on_root([&] {
      file->write_text(0, header);
      file->write_text(end, tail);
    });
    std::vector<std::string> notices;
    output.commit({end + std::ssize(tail)}, notices, &meter.phases()[Phase::sync]);
    Report report = meter.finish(field.comm, Phase::write);
    report.notices = std::move(notices);
    return report;
  }

  Report load() {
    std::int64_t start = 0;
    std::int64_t stated = -1;
    bool may_be_transposed = false;
    std::string type;
    storage = pin_file(Ranks(field.comm), storage, path);
    field.comm.on_root([&] {
      require_file(*storage, path);
      auto const file = storage->open(path);
      NpyHeader const header = read_npy_header(*file);
      NpyLayout const stored = converts ? layout.in_precision_of(header.type) : layout;
      stored.check(path, header);
      type = stored.type;
      start = header.bytes;
      may_be_transposed = NpyLayout::may_be_transposed(header);
      if (auto const tail = stored.read_trailer(*file, start)) {
        stated = tail->trailer.crc;
        attributes = encode_attributes(path, tail->attributes);
      }
    });
    field.comm.broadcast(type);
    field.comm.broadcast(attributes);
    field.comm.broadcast(start);
    field.comm.broadcast(stated);
    field.comm.broadcast(may_be_transposed);
    bool const verifies = options.checksum && options.verify != io::Verify::none && stated >= 0;
    NpyLayout const stored = layout.in_precision_of(type);
    std::uint32_t const crc =
        transfer(stored, {NumberedFiles::input(storage, path), start}, verifies);
    if (verifies) require_npy_crc(path, crc, static_cast<std::uint32_t>(stated));
    Report report = meter.finish(field.comm, Phase::read);
    if (verifies) report.verified = Verified::crc;
    if (stored.site_bytes > layout.site_bytes) {
      // Only now, since damage would also make such values, and is the better explanation.
      if (field.comm.all_reduce<std::int64_t>(overflowed, MPI_MAX) != 0) {
        fail(ErrorKind::usage, path, "holds values that are too large for single precision");
      }
      report.notices.push_back(path + ": holds doubles, which were rounded to single precision");
    }
    if (stated < 0) report.notices.push_back(path + ": has no checksum, so it was not verified");
    if (may_be_transposed) {
      report.notices.push_back(
          path +
          ": is in Fortran order, so its first axis was taken for the fastest; "
          "for NumPy's indices, which are the transpose, save it in C order");
    }
    return report;
  }

  /// Moves the data of a file with the layout `stored`. Returns its CRC, if `with_crc`.
  std::uint32_t transfer(NpyLayout const& stored, SiteFile const& file, bool with_crc) {
    CrcTerms sum(update_crc, 1, stored.data_bytes(), field.threads);
    SiteCodec codec{stored.site_bytes};
    if (with_crc) {
      codec.checksum = [&](SiteChunk const& chunk, int thread) {
        sum.add(0, chunk.first * stored.site_bytes, chunk.stored, thread);
      };
    }
    if (stored.site_bytes < layout.site_bytes) {
      codec.convert = [](SiteChunk const& chunk, int) {
        widen_floats(chunk.stored, chunk.values.data());
      };
    } else if (stored.site_bytes > layout.site_bytes) {
      codec.convert = [&](SiteChunk const& chunk, int) {
        if (narrow_doubles(chunk.values, chunk.stored.data())) overflowed = true;
      };
    }
    field.run(file, codec, {options.buffer_bytes, options.io_ranks, {options.transport}}, meter);
    return crc_from_terms(field.comm.all_reduce(sum.terms()[0], MPI_BXOR), stored.data_bytes());
  }
};

LATKIT_ENTRY_POINT Report transfer_npy(Direction way, FieldTransfer const& field,
                                       NpyLayout const& layout, std::string const& path,
                                       io::NpyOptions const& options, StoragePointer const& storage,
                                       CrcFunction crc) {
  NpyFile file{field, layout, path, options, storage, crc};
  file.check_request();
  return way == Direction::load ? file.load() : file.save();
}

LATKIT_ENTRY_POINT Report write_checkpoint(FieldTransfer const& field, NpyLayout const& layout,
                                           std::string const& path,
                                           io::Attributes const& attributes,
                                           io::NpyOptions const& options,
                                           StoragePointer const& storage, CrcFunction crc) {
  NpyFile file{field, layout, path, options, storage, crc};
  file.check_request();
  field.comm.on_root([&] {
    if (!options.checksum && !attributes.empty()) {
      fail(ErrorKind::usage, path, "cannot have attributes without the checksum that they follow");
    }
    file.attributes = encode_attributes(path, attributes);
  });
  return file.save();
}

LATKIT_ENTRY_POINT io::CheckpointReport read_checkpoint(
    FieldTransfer const& field, NpyLayout const& layout, std::string const& path,
    io::NpyOptions const& options, StoragePointer const& storage, CrcFunction crc) {
  NpyFile file{field, layout, path, options, storage, crc, true};
  file.check_request();
  Report const report = file.load();
  return {report, decode_attributes(path, file.attributes)};
}

LATKIT_ENTRY_POINT io::CheckpointInfo survey_checkpoint(Communicator const& comm,
                                                        std::string const& path, bool verifies,
                                                        StoragePointer const& given) {
  comm.require_same(digest(path, verifies), "the path of a checkpoint");
  StoragePointer const storage = pin_file(Ranks(comm), given, path);
  io::CheckpointInfo info;
  std::int64_t start = 0;
  std::string attributes;
  comm.on_root([&] {
    require_file(*storage, path);
    auto const file = storage->open(path);
    NpyHeader const header = read_npy_header(*file);
    info = {header.type, header.shape, header.fortran_order, npy_data_bytes(path, header)};
    start = header.bytes;
    if (auto const tail = read_npy_tail(*file, start + info.bytes)) {
      info.parity = static_cast<Parity>(tail->trailer.parity);
      info.crc = tail->trailer.crc;
      attributes = encode_attributes(path, tail->attributes);
    }
  });
  auto const share = [&](auto&... values) { (comm.broadcast(values), ...); };
  share(info.type, info.shape, info.fortran_order, info.bytes, info.parity, info.crc, start,
        attributes);
  info.attributes = decode_attributes(path, attributes);
  if (verifies && info.crc)
    check_npy_trailer(Ranks(comm), NumberedFiles::input(storage, path), start, info.bytes);
  return info;
}

}  // namespace latkit::detail
