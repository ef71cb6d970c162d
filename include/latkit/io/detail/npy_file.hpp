// Saving and loading a field as a .npy file: the header, the trailer and the CRC.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy_layout.hpp>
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
  Meter meter{options.progress};

  Report save() {
    std::string const header = npy_header(layout.type, layout.written_shape());
    std::int64_t const end = std::ssize(header) + layout.data_bytes();
    OutputFiles output(Ranks(field.comm), storage, options.io_ranks);
    auto const file = output.add({path, options.sync, options.overwrite}, end);
    std::uint32_t const crc =
        transfer({NumberedFiles::output(*storage, file), std::ssize(header)}, options.checksum);
    NpyTrailer const trailer = layout.trailer(crc);
    auto const tail = std::as_bytes(std::span(&trailer, options.checksum ? 1 : 0));
    field.comm.on_root([&] {
      file->write_text(0, header);
      file->write(end, tail);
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
    storage = pin_file(Ranks(field.comm), storage, path);
    field.comm.on_root([&] {
      require_file(*storage, path);
      auto const file = storage->open(path);
      NpyHeader const header = read_npy_header(*file);
      layout.check(path, header);
      start = header.bytes;
      may_be_transposed = NpyLayout::may_be_transposed(header);
      if (auto const crc = layout.read_trailer(*file, start)) stated = *crc;
    });
    field.comm.broadcast(start);
    field.comm.broadcast(stated);
    field.comm.broadcast(may_be_transposed);
    bool const verifies = options.checksum && options.verify != io::Verify::none && stated >= 0;
    std::uint32_t const crc = transfer({NumberedFiles::input(storage, path), start}, verifies);
    if (verifies) require_npy_crc(path, crc, static_cast<std::uint32_t>(stated));
    Report report = meter.finish(field.comm, Phase::read);
    if (verifies) report.verified = Verified::crc;
    if (stated < 0) report.notices.push_back(path + ": has no checksum, so it was not verified");
    if (may_be_transposed) {
      report.notices.push_back(
          path +
          ": is in Fortran order, so its first axis was taken for the fastest; "
          "for NumPy's indices, which are the transpose, save it in C order");
    }
    return report;
  }

  /// Moves the data. Returns its CRC, if `with_crc`.
  std::uint32_t transfer(SiteFile const& file, bool with_crc) {
    CrcTerms sum(update_crc, 1, layout.data_bytes(), field.threads);
    SiteCodec codec{layout.site_bytes};
    if (with_crc) {
      codec.checksum = [&](SiteChunk const& chunk, int thread) {
        sum.add(0, chunk.first * layout.site_bytes, chunk.stored, thread);
      };
    }
    field.run(file, codec, {options.buffer_bytes, options.io_ranks, {options.transport}}, meter);
    return crc_from_terms(field.comm.all_reduce(sum.terms()[0], MPI_BXOR), layout.data_bytes());
  }
};

LATKIT_ENTRY_POINT Report transfer_npy(Direction way, FieldTransfer const& field,
                                       NpyLayout const& layout, std::string const& path,
                                       io::NpyOptions const& options, StoragePointer const& storage,
                                       CrcFunction crc) {
  field.comm.require_same(
      digest(path, layout.type, layout.shape, layout.parity, options.checksum, options.sync,
             options.overwrite, options.buffer_bytes, options.io_ranks, options.verify),
      "the path, field or options of a .npy file");
  if (options.buffer_bytes < 1) fail(ErrorKind::usage, path, "buffer_bytes must be positive");
  if (!checked_product({layout.sites, layout.site_bytes})) {
    fail(ErrorKind::usage, path, "would have more than 2^60 bytes");
  }
  NpyFile file{field, layout, path, options, storage, crc};
  return way == Direction::load ? file.load() : file.save();
}

}  // namespace latkit::detail
