// Saving and loading a field as a .npy file: the header, the trailer and the CRC.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy_layout.hpp>
#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/npy_options.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail {

/// All functions are collective.
class NpyFile {
 public:
  NpyFile(FieldTransfer field, NpyLayout layout, std::string path, io::NpyOptions const& options,
          StoragePointer storage, CrcFunction crc)
      : field_(std::move(field)),
        layout_(std::move(layout)),
        path_(std::move(path)),
        options_(options),
        storage_(std::move(storage)),
        crc_(crc),
        meter_(options.progress) {
    comm().require_same(
        digest(path_, layout_.type, layout_.shape, layout_.parity, options.checksum, options.sync,
               options.overwrite, options.buffer_bytes, options.io_ranks, options.verify),
        "the path, field or options of a .npy file");
    if (options.buffer_bytes < 1) fail(ErrorKind::usage, path_, "buffer_bytes must be positive");
    if (!checked_product({layout_.sites, layout_.site_bytes})) {
      fail(ErrorKind::usage, path_, "would have more than 2^60 bytes");
    }
  }

  Report save() {
    std::string const header = npy_header(layout_.type, layout_.written_shape());
    std::int64_t const end = std::ssize(header) + layout_.data_bytes();
    OutputFiles output(Ranks(comm()), storage_, options_.io_ranks);
    auto const file = output.add({path_, options_.sync, options_.overwrite}, end);
    std::uint32_t const crc =
        transfer({NumberedFiles::output(*storage_, file), std::ssize(header)}, options_.checksum);
    NpyTrailer const trailer = layout_.trailer(crc);
    auto const tail = std::as_bytes(std::span(&trailer, options_.checksum ? 1 : 0));
    comm().on_root([&] {
      file->write(0, std::as_bytes(std::span(header)));
      file->write(end, tail);
    });
    std::vector<std::string> notices;
    output.commit({end + std::ssize(tail)}, notices, &meter_.phases()[Phase::sync]);
    Report report = meter_.finish(comm(), Phase::write);
    report.notices = std::move(notices);
    return report;
  }

  Report load() {
    std::int64_t start = 0;
    std::int64_t stated = -1;
    bool may_be_transposed = false;
    storage_ = pin_file(Ranks(comm()), storage_, path_);
    comm().on_root([&] {
      require_file(*storage_, path_);
      auto const file = storage_->open(path_);
      NpyHeader const header = read_npy_header(*file);
      layout_.check(path_, header);
      start = header.bytes;
      may_be_transposed = NpyLayout::may_be_transposed(header);
      if (auto const crc = layout_.read_trailer(*file, start)) stated = *crc;
    });
    comm().broadcast(start);
    comm().broadcast(stated);
    comm().broadcast(may_be_transposed);
    bool const verifies = options_.checksum && options_.verify != io::Verify::none && stated >= 0;
    std::uint32_t const crc = transfer({NumberedFiles::input(storage_, path_), start}, verifies);
    if (verifies) require_npy_crc(path_, crc, static_cast<std::uint32_t>(stated));
    Report report = meter_.finish(comm(), Phase::read);
    if (verifies) report.verified = Verified::crc;
    if (stated < 0) report.notices.push_back(path_ + ": has no checksum, so it was not verified");
    if (may_be_transposed) {
      report.notices.push_back(
          path_ +
          ": is in Fortran order, so its first axis was taken for the fastest; "
          "for NumPy's indices, which are the transpose, save it in C order");
    }
    return report;
  }

 private:
  Communicator const& comm() const { return field_.comm; }

  /// Moves the data. Returns its CRC, if `with_crc`.
  std::uint32_t transfer(SiteFile const& file, bool with_crc) {
    CrcTerms sum(crc_, 1, layout_.data_bytes(), field_.threads);
    SiteCodec codec{layout_.site_bytes};
    if (with_crc) {
      codec.checksum = [&](SiteChunk const& chunk, int thread) {
        sum.add(0, chunk.first * layout_.site_bytes, chunk.stored, thread);
      };
    }
    field_.run(file, codec, {options_.buffer_bytes, options_.io_ranks, {options_.transport}},
               meter_);
    return crc_from_terms(comm().all_reduce(sum.terms()[0], MPI_BXOR), layout_.data_bytes());
  }

  FieldTransfer field_;
  NpyLayout layout_;
  std::string path_;
  io::NpyOptions options_;
  StoragePointer storage_;
  CrcFunction crc_;
  Meter meter_;
};

LATKIT_ENTRY_POINT Report transfer_npy(Direction way, FieldTransfer const& field,
                                       NpyLayout const& layout, std::string const& path,
                                       io::NpyOptions const& options, StoragePointer const& storage,
                                       CrcFunction crc) {
  NpyFile file(field, layout, path, options, storage, crc);
  return way == Direction::load ? file.load() : file.save();
}

}  // namespace latkit::detail
