// Reading a set and proving that what was read is what was written.
#pragma once

#include <latkit/io/cevec/detail/open_set.hpp>
#include <latkit/io/cevec/detail/requests.hpp>

namespace latkit::detail::cevec {

/// This rank's even share of a set's blocks, counted file by file.
struct BlockShare {
  std::int64_t first;
  std::int64_t end;

  BlockShare(Communicator const& comm, std::int64_t blocks)
      : first(share_start(blocks, comm.rank(), comm.size())),
        end(share_start(blocks, comm.rank() + 1, comm.size())) {}

  std::int64_t size() const { return end - first; }
};

/// The blocks `first .. end - 1`, counted file by file, with slots from 0.
inline std::vector<BlockRef> counted_blocks(io::CevecShape const& shape, std::int64_t first,
                                            std::int64_t end) {
  std::vector<BlockRef> refs;
  for (std::int64_t block = first; block < end; ++block) {
    refs.push_back(
        {static_cast<int>(block / shape.blocks()), block % shape.blocks(), block - first});
  }
  return refs;
}

/// Checksums these vectors of the blocks `first .. end - 1`, counted file by file. Local.
inline void scan_blocks(Mover& mover, io::CevecShape const& shape, std::int64_t first,
                        std::int64_t end, VectorRange const& range) {
  std::int64_t const step = mover.context().budget.table_blocks();
  for (; first < end && range.count > 0; first += step) {
    mover.move(counted_blocks(shape, first, std::min(end, first + step)), range, nullptr);
  }
}

inline Mover reading_mover(OpenSet const& set, Context const& context, SetChecksums& checksums,
                           Meter& meter) {
  return {Direction::load,
          context,
          set.data_storage(),
          set.shape(),
          [&set](int file) { return set.data_path(file); },
          checksums,
          meter};
}

inline std::optional<Error> crc_problem(OpenSet const& set, int file, std::uint32_t computed) {
  std::uint32_t const recorded = set.info().crcs[file];
  if (recorded == computed || recorded == 0) return std::nullopt;
  return Error(ErrorKind::corrupt, set.data_path(file),
               concat("is corrupt: its CRC-32 checksum is ", format_crc(computed),
                      ", but the metadata records ", format_crc(recorded)));
}

inline void require_crcs(OpenSet const& set, SetChecksums const& checksums) {
  for (int file = 0; file < set.info().files(); ++file) {
    if (auto const problem = crc_problem(set, file, checksums.crcs()[file])) throw Error(*problem);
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

/// One run of a request, which sums what `method` checks.
class Reading {
 public:
  Reading(OpenSet const& set, Context const& context, ReadRequest const& request, Verified method,
          Meter& meter)
      : set_(set),
        request_(request),
        method_(method),
        checksums_(set.shape(), set.info().files(), method == Verified::crc ? context.crc : nullptr,
                   method == Verified::index, context.workers),
        mover_(reading_mover(set, context, checksums_, meter)),
        rest_(set.comm(), method == Verified::crc ? set.info().files() * set.shape().blocks() : 0) {
    std::int64_t bytes = request.local_bytes;
    for (VectorRange const& range : request.unwanted(set.shape()))
      bytes += rest_.size() * block_bytes(set.shape(), range);
    meter.expect(bytes);
  }

  Verified method() const { return method_; }

  /// The part that needs no other rank.
  void run_local() {
    if (request_.local_pass) request_.local_pass(mover_);
    for (VectorRange const& range : request_.unwanted(set_.shape()))
      scan_blocks(mover_, set_.shape(), rest_.first, rest_.end, range);
  }

  /// Collective, as is `finish`.
  void run() {
    if (request_.collective_pass) request_.collective_pass(mover_);
    set_.comm().in_turns(mover_.context().io_ranks, [this] { run_local(); });
  }

  SetChecksums const& finish() {
    checksums_.finish(set_.comm());
    return checksums_;
  }

 private:
  OpenSet const& set_;
  ReadRequest const& request_;
  Verified method_;
  SetChecksums checksums_;
  Mover mover_;
  BlockShare rest_;
};

inline Verified first_method(OpenSet const& set, io::Verify verify) {
  if (verify == io::Verify::none) return Verified::no;
  return verify == io::Verify::automatic && set.info().index == io::IndexState::valid
             ? Verified::index
             : Verified::crc;
}

inline bool matches_index(OpenSet const& set, ReadRequest const& request,
                          SetChecksums const& checksums) {
  auto const ranges = request.wanted(set.shape());
  return std::all_of(ranges.begin(), ranges.end(), [&](VectorRange const& range) {
    return std::equal(checksums.hashes().begin() + range.first,
                      checksums.hashes().begin() + range.end(),
                      set.vector_hashes().begin() + range.first);
  });
}

/// Collective. Judges a reading that has run. The index only ever confirms data: where it
/// disagrees, the request runs again under the CRCs, which name the damaged file or clear the data.
inline Report conclude(OpenSet const& set, Context const& context, ReadRequest const& request,
                       Reading& first, Meter& meter) {
  std::vector<std::string> notices = set.info().notices;
  Verified verified = first.method();
  SetChecksums const* checksums = &first.finish();
  std::optional<Reading> second;
  if (verified == Verified::index && !matches_index(set, request, *checksums)) {
    verified = Verified::crc;
    second.emplace(set, context, request, verified, meter).run();
    checksums = &second->finish();
    notices.emplace_back(index_mismatch(set, false).what());
  }
  if (verified == Verified::crc) {
    require_crcs(set, *checksums);
    if (has_placeholders(set, checksums->crcs())) verified = Verified::no;
    if (second && verified == Verified::no) throw index_mismatch(set, true);
  }
  return meter.finish(set.comm(), Phase::read, verified, std::move(notices));
}

/// Collective. Runs the request and verifies it.
LATKIT_ENTRY_POINT Report read_and_report(OpenSet const& set, Context const& context,
                                          ReadRequest const& request, io::Verify verify,
                                          Meter& meter) {
  Reading first(set, context, request, first_method(set, verify), meter);
  first.run();
  return conclude(set, context, request, first, meter);
}

}  // namespace latkit::detail::cevec
