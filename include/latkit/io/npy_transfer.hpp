// The part of saving and loading a .npy file that does not depend on the field's type.
#pragma once

#include <functional>
#include <latkit/core/hash.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/buffer_bound.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy_layout.hpp>
#include <latkit/io/storage/detail/output.hpp>
#include <latkit/plan/transport.hpp>

namespace latkit {
namespace io {

/// All ranks pass the same ones.
struct NpyOptions {
  /// A save appends the parity and a CRC, which NumPy ignores, and a load checks the CRC if it is
  /// there. A file saved without them is exactly NumPy's.
  bool checksum = true;
  /// Without it a save still survives a killed job, but not a failed machine.
  bool sync = true;
  /// Replace a file that exists.
  bool overwrite = true;
  /// A rough bound on each rank's working memory.
  std::int64_t buffer_bytes = default_buffer_bytes;
  Transport transport = Transport::automatic;
  ProgressCallback progress = {};
  /// At most this many ranks use the storage at once; 0 is all.
  int io_ranks = 0;
};

}  // namespace io

namespace detail {

/// Each rank reads or writes one contiguous share of the file, a piece at a time, however the
/// lattice is cut. All functions are collective.
class NpyTransfer {
 public:
  /// Collective. Moves `count` sites from number `first` between the field and the buffer.
  using Move = std::function<void(std::int64_t first, std::int64_t count)>;

  NpyTransfer(Communicator const& comm, StoragePointer storage, CrcFunction crc, std::string path,
              NpyLayout layout, io::NpyOptions const& options)
      : comm_(comm),
        storage_(std::move(storage)),
        crc_(crc),
        path_(std::move(path)),
        layout_(std::move(layout)),
        options_(options),
        meter_(options.progress) {
    comm.require_same(
        digest(path_, layout_.type, layout_.shape, layout_.parity, options.checksum, options.sync,
               options.overwrite, options.buffer_bytes, options.io_ranks),
        "the path, field or options of a .npy file");
    if (options.buffer_bytes < 1) fail(ErrorKind::usage, path_, "buffer_bytes must be positive");
    if (!checked_product({layout_.sites, layout_.site_bytes})) {
      fail(ErrorKind::usage, path_, "would have more than 2^60 bytes");
    }
  }

  /// The most sites in a piece. The plan's messages and tables need room too.
  std::int64_t piece_sites() const {
    return std::clamp<std::int64_t>(options_.buffer_bytes / 4 / (layout_.site_bytes + 16), 1,
                                    divide_up(layout_.sites, comm_.size()));
  }

  Report save(std::byte const* buffer, Move const& gather) {
    std::string const header = npy_header(layout_.type, layout_.written_shape());
    std::int64_t const end = std::ssize(header) + layout_.data_bytes();
    OutputFiles output(Ranks(comm_), storage_, options_.io_ranks);
    auto const file = output.add({path_, options_.sync, options_.overwrite}, end);
    std::uint32_t const crc = for_each_piece([&](std::int64_t first, std::int64_t count) {
      std::span const bytes(buffer, count * layout_.site_bytes);
      timed(Phase::distribute, bytes, [&] { gather(first, count); });
      comm_.in_turns(options_.io_ranks, [&] {
        timed(Phase::write, bytes,
              [&] { file->write(std::ssize(header) + first * layout_.site_bytes, bytes); });
        account(bytes);
      });
    });
    NpyTrailer const trailer = layout_.trailer(crc);
    auto const tail = std::as_bytes(std::span(&trailer, options_.checksum ? 1 : 0));
    comm_.on_root([&] {
      file->write(0, std::as_bytes(std::span(header)));
      file->write(end, tail);
    });
    std::vector<std::string> notices;
    output.commit({end + std::ssize(tail)}, notices, &meter_.phases()[Phase::sync]);
    Report report = meter_.finish(comm_, Phase::write);
    report.notices = std::move(notices);
    return report;
  }

  Report load(std::byte* buffer, Move const& scatter) {
    std::unique_ptr<AnyFile> file;
    std::int64_t start = 0;
    std::int64_t stated = -1;
    bool may_be_transposed = false;
    storage_ = pin_file(Ranks(comm_), storage_, path_);
    comm_.on_root([&] {
      require_file(*storage_, path_);
      file = storage_->open(path_);
      NpyHeader const header = read_npy_header(*file);
      layout_.check(path_, header);
      start = header.bytes;
      may_be_transposed = NpyLayout::may_be_transposed(header);
      if (auto const crc = layout_.read_trailer(*file, start)) stated = *crc;
    });
    comm_.broadcast(start);
    comm_.broadcast(stated);
    comm_.broadcast(may_be_transposed);
    options_.checksum &= stated >= 0;
    comm_.in_turns(options_.io_ranks, [&] {
      if (!file) file = storage_->open(path_);
    });
    std::uint32_t const crc = for_each_piece([&](std::int64_t first, std::int64_t count) {
      std::span const bytes(buffer, count * layout_.site_bytes);
      comm_.in_turns(options_.io_ranks, [&] {
        timed(Phase::read, bytes, [&] { file->read(start + first * layout_.site_bytes, bytes); });
        account(bytes);
      });
      timed(Phase::distribute, bytes, [&] { scatter(first, count); });
    });
    if (options_.checksum) require_npy_crc(path_, crc, static_cast<std::uint32_t>(stated));
    Report report = meter_.finish(comm_, Phase::read);
    if (options_.checksum) report.verified = Verified::crc;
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
  /// All ranks take the same number of pieces, some of them empty. Returns the CRC of the data.
  std::uint32_t for_each_piece(Move const& visit) {
    std::int64_t const first = share_start(layout_.sites, comm_.rank(), comm_.size());
    std::int64_t const end = share_start(layout_.sites, comm_.rank() + 1, comm_.size());
    meter_.expect((end - first) * layout_.site_bytes);
    for (std::int64_t done = 0; done < divide_up(layout_.sites, comm_.size());
         done += piece_sites()) {
      visit(first + done, std::clamp<std::int64_t>(end - first - done, 0, piece_sites()));
    }
    std::uint32_t const mine =
        extend_term_by_zeros(term_, (layout_.sites - end) * layout_.site_bytes);
    return crc_from_terms(comm_.all_reduce(mine, MPI_BXOR), layout_.data_bytes());
  }

  void account(std::span<std::byte const> bytes) {
    if (options_.checksum) {
      timed(Phase::checksum, bytes, [&] { term_ = extend_term(crc_, term_, bytes); });
    }
    meter_.advance(std::ssize(bytes));
  }

  void timed(Phase phase, std::span<std::byte const> bytes, std::function<void()> const& work) {
    Stopwatch clock;
    work();
    clock.lap(meter_.phases()[phase], std::ssize(bytes));
  }

  Communicator comm_;
  StoragePointer storage_;
  CrcFunction crc_;
  std::string path_;
  NpyLayout layout_;
  io::NpyOptions options_;
  Meter meter_;
  std::uint32_t term_ = 0;
};

}  // namespace detail
}  // namespace latkit
