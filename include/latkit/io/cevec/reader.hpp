// Reading a set and proving that what was read is what was written.
#pragma once

#include <functional>
#include <latkit/io/cevec/info.hpp>
#include <latkit/io/cevec/mover.hpp>
#include <latkit/io/cevec/options.hpp>

namespace latkit::detail::cevec {

template <io::Checksum C, ExecutionSpace Exec>
Context make_context(Exec const& exec, std::int64_t buffer_bytes,
                     Transport transport = Transport::automatic) {
  if (buffer_bytes < 1) fail_usage("buffer_bytes must be positive, not ", buffer_bytes);
  return {HostWorkers(exec),
          &C::update,
          {std::min(buffer_bytes, max_size)},
          transport == Transport::staged};
}

/// This rank's even share of a set's blocks, counted file by file.
struct BlockShare {
  std::int64_t first;
  std::int64_t end;

  BlockShare(Communicator const& comm, std::int64_t blocks)
      : first(share_start(blocks, comm.rank(), comm.size())),
        end(share_start(blocks, comm.rank() + 1, comm.size())) {}

  std::int64_t size() const { return end - first; }
};

/// Checksums these vectors of the blocks `first .. end - 1`, counted file by file. Local.
inline void scan_blocks(Mover& mover, io::CevecShape const& shape, std::int64_t first,
                        std::int64_t end, VectorRange const& range) {
  std::vector<BlockRef> refs;
  while (first < end && range.count > 0) {
    refs.clear();
    for (; first < end && std::ssize(refs) < mover.context().budget.table_blocks(); ++first) {
      refs.push_back({static_cast<int>(first / shape.blocks()), first % shape.blocks(), 0});
    }
    mover.move(refs, range, nullptr);
  }
}

inline Mover reading_mover(OpenSet const& set, Context const& context, Tally& tally, Meter& meter) {
  return {Direction::load,
          context,
          set.storage(),
          set.shape(),
          [&set](int file) { return set.data_path(file); },
          tally,
          meter};
}

inline std::optional<Error> crc_problem(OpenSet const& set, int file, std::uint32_t computed) {
  std::uint32_t const recorded = set.info().crcs[file];
  if (recorded == computed || recorded == 0) return std::nullopt;
  return Error(ErrorKind::corrupt, set.data_path(file),
               concat("is corrupt: its CRC-32 checksum is ", format_crc(computed),
                      ", but the metadata records ", format_crc(recorded)));
}

inline void require_crcs(OpenSet const& set, Tally const& tally) {
  for (int file = 0; file < set.info().files(); ++file) {
    if (auto const problem = crc_problem(set, file, tally.crcs()[file])) throw Error(*problem);
  }
}

/// Whether a placeholder left a file unchecked.
inline bool has_placeholders(OpenSet const& set, std::vector<std::uint32_t> const& computed) {
  for (std::size_t file = 0; file < computed.size(); ++file) {
    if (set.info().crcs[file] == 0 && computed[file] != 0) return true;
  }
  return false;
}

/// What it means that the data passes its CRCs but not its index.
inline Error index_mismatch(OpenSet const& set, bool placeholders) {
  return {ErrorKind::corrupt, join_path(set.info().path, index_name),
          placeholders
              ? "does not match the data, and files without a checksum may be corrupt"
              : "does not match the data, which passes its CRCs; `latkit index` rebuilds it"};
}

/// The first vectors of a set, and how to get them into memory.
struct ReadRequest {
  int nbasis = 0;
  int neig = 0;
  /// This rank's share of the reading, for the progress.
  std::int64_t local_bytes = 0;
  /// Collective. Moves each wanted byte exactly once, over all ranks. It may be run twice.
  std::function<void(Mover&)> pass;

  std::array<VectorRange, 2> wanted(io::CevecShape const& shape) const {
    return {VectorRange{0, nbasis}, VectorRange{shape.nbasis, neig}};
  }
  std::array<VectorRange, 2> unwanted(io::CevecShape const& shape) const {
    return {VectorRange{nbasis, shape.nbasis - nbasis},
            VectorRange{shape.nbasis + neig, shape.neig - neig}};
  }
};

/// Collective. Runs the request once and sums what `method` checks.
inline Tally read_once(OpenSet const& set, Context const& context, ReadRequest const& request,
                       Verified method, Meter& meter) {
  io::CevecShape const& shape = set.shape();
  bool const by_crc = method == Verified::crc;
  Tally tally(shape, set.info().files(), by_crc ? context.crc : nullptr, method == Verified::index);
  Mover mover = reading_mover(set, context, tally, meter);
  BlockShare const share(set.comm(), by_crc ? set.info().files() * shape.blocks() : 0);
  auto const rest = request.unwanted(shape);
  meter.expect(request.local_bytes +
               share.size() * (block_bytes(shape, rest[0]) + block_bytes(shape, rest[1])));
  request.pass(mover);
  set.comm().collectively([&] {
    for (VectorRange const& range : rest) scan_blocks(mover, shape, share.first, share.end, range);
  });
  tally.finish(set.comm());
  return tally;
}

/// Collective. Runs the request and verifies it. The index only ever confirms data: where it
/// disagrees, the request runs again under the CRCs, which name the damaged file or clear the data.
inline Verified read_verified(OpenSet const& set, Context const& context,
                              ReadRequest const& request, io::Verify verify, Meter& meter,
                              std::vector<std::string>& notices) {
  if (verify == io::Verify::none) {
    read_once(set, context, request, Verified::no, meter);
    return Verified::no;
  }
  bool const try_index =
      verify == io::Verify::automatic && set.info().index == io::IndexState::valid;
  if (try_index) {
    Tally const tally = read_once(set, context, request, Verified::index, meter);
    bool matches = true;
    for (VectorRange const& range : request.wanted(set.shape())) {
      matches &=
          std::equal(tally.hashes().begin() + range.first, tally.hashes().begin() + range.end(),
                     set.vector_hashes().begin() + range.first);
    }
    if (matches) return Verified::index;
  }
  Tally const tally = read_once(set, context, request, Verified::crc, meter);
  require_crcs(set, tally);
  bool const placeholders = has_placeholders(set, tally.crcs());
  if (try_index && placeholders) throw index_mismatch(set, true);
  if (try_index) notices.emplace_back(index_mismatch(set, false).what());
  return placeholders ? Verified::no : Verified::crc;
}

/// Collective. `read_verified`, with the report of the whole call.
inline Report read_and_report(OpenSet const& set, Context const& context,
                              ReadRequest const& request, io::Verify verify, Meter& meter) {
  std::vector<std::string> notices = set.info().notices;
  Verified const verified = read_verified(set, context, request, verify, meter, notices);
  Report report = meter.finish(set.comm(), Phase::read);
  report.verified = verified;
  report.notices = std::move(notices);
  return report;
}

/// How many of `available` vectors an `nmax` selects.
inline int first_vectors(std::string const& path, std::optional<int> const& nmax, int available) {
  if (nmax && *nmax < 0) fail(ErrorKind::usage, path, "nmax is negative: ", *nmax);
  return std::min(nmax.value_or(available), available);
}

}  // namespace latkit::detail::cevec
