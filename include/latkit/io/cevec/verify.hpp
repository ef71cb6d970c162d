// Checking a whole set, and indexing it. Neither needs the global lattice.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/cevec/orthonormality.hpp>
#include <latkit/io/cevec/reader.hpp>

namespace latkit {
namespace io {

/// The result of `verify_cevec`. Its members are local, and throw nothing.
struct CevecVerdict {
  CevecInfo info;
  /// One entry for each damaged file.
  std::vector<Error> damage;
  /// Its `verified` is `no` if a file has only a placeholder for a checksum, and no index helps.
  Report report;
  /// From a deep check: the largest entry of (B^dagger B - 1) in any block's basis B.
  std::optional<double> orthonormality_error = {};
  /// From a deep check: the basis is orthonormal only in GPT's order of 2020.
  bool looks_like_legacy_order = false;

  bool ok() const { return damage.empty(); }
};

}  // namespace io

namespace detail::cevec {

/// Every byte of the data files, checked.
struct Scan {
  Tally tally;
  std::vector<Error> damage;
  bool placeholders = false;
  /// The set has a valid index whose hashes differ from the data's.
  bool contradicts_index = false;
};

/// Collective. Goes on after a damaged file, so that all are named.
inline Scan scan_set(OpenSet const& set, Context const& context, bool keep_hashes, Meter& meter) {
  io::CevecShape const& shape = set.shape();
  int const files = set.info().files();
  Scan scan{Tally(shape, files, context.crc, keep_hashes), {}};
  Mover mover = reading_mover(set, context, scan.tally, meter);
  BlockShare const share(set.comm(), files * shape.blocks());
  meter.expect(share.size() * shape.block_bytes());
  set.comm().collectively([&] {
    for (std::int64_t first = share.first, end = 0; first < share.end; first = end) {
      auto const file = static_cast<int>(first / shape.blocks());
      end = std::min(share.end, (file + 1) * shape.blocks());
      try {
        if (auto const problem = set.size_problem(file)) throw Error(*problem);
        scan_blocks(mover, shape, first, end, {0, shape.nbasis + shape.neig});
      } catch (Error const& error) {
        if (error.path() != set.data_path(file)) throw;
        scan.damage.push_back(error);
      }
    }
  });
  scan.tally.finish(set.comm());
  std::map<std::string, Error> unreadable;
  for (Error const& error : set.comm().all_gather(scan.damage))
    unreadable.try_emplace(error.path(), error);
  scan.damage.clear();
  for (int file = 0; file < files; ++file) {
    if (auto const found = unreadable.find(set.data_path(file)); found != unreadable.end()) {
      scan.damage.push_back(found->second);
    } else if (auto const problem = crc_problem(set, file, scan.tally.crcs()[file])) {
      scan.damage.push_back(*problem);
    }
  }
  scan.placeholders = has_placeholders(set, scan.tally.crcs());
  scan.contradicts_index = set.info().index == io::IndexState::valid && scan.damage.empty() &&
                           scan.tally.hashes() != set.vector_hashes();
  return scan;
}

inline io::CevecVerdict verify(OpenSet const& set, Context const& context,
                               io::CevecScanOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::verify_cevec");
  Meter meter(options.progress);
  if (options.dims) set.info().checked_dims(options.dims);
  bool const indexed = set.info().index == io::IndexState::valid;
  Scan const scan = scan_set(set, context, indexed, meter);
  io::CevecVerdict verdict{set.info(), scan.damage, meter.finish(set.comm(), Phase::read)};
  verdict.report.verified = !scan.placeholders ? Verified::crc
                            : indexed          ? Verified::index
                                               : Verified::no;
  verdict.report.notices = set.info().notices;
  verdict.damage.insert(verdict.damage.end(), set.problems().begin(), set.problems().end());
  for (Error const& doubt : set.doubts()) {
    // The caller's lattice has confirmed the number of files.
    if (options.dims && file_name(doubt.path()) == metadata_name) continue;
    verdict.damage.push_back(doubt);
    std::erase(verdict.report.notices, doubt.what());
  }
  if (scan.contradicts_index) verdict.damage.push_back(index_mismatch(set, scan.placeholders));
  return verdict;
}

inline Report build_index(OpenSet const& set, Context const& context,
                          io::CevecScanOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::index_cevec");
  Meter meter(options.progress);
  if (options.dims) set.info().checked_dims(options.dims);
  set.require_sound();
  Scan const scan = scan_set(set, context, true, meter);
  if (!scan.damage.empty()) throw Error(scan.damage.front());
  if (scan.contradicts_index && scan.placeholders) throw index_mismatch(set, true);
  set.comm().on_root([&] {
    AnyStorage const& storage = *set.storage();
    std::string const& folder = set.info().path;
    std::string const draft = join_path(folder, index_draft_name);
    try {
      storage.write_file(
          draft, format_index(set.metadata(), set.info().eigenvalues, scan.tally.hashes()), true);
      storage.rename(draft, join_path(folder, index_name));
    } catch (Error const&) {
      if (storage.exists(draft)) storage.remove(draft);
      throw;
    }
    storage.sync_directory(folder);
  });
  Report report = meter.finish(set.comm(), Phase::read);
  report.verified = scan.placeholders ? Verified::no : Verified::crc;
  if (scan.placeholders) {
    report.notices.push_back(set.info().path +
                             ": files without a checksum were indexed as they are");
  }
  return report;
}

}  // namespace detail::cevec

namespace io {

/// Checks every file's size and CRC, the eigenvalues and the index. Collective; blocks. Damage is
/// returned; only unusable metadata or a wrong `dims` throws.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
CevecVerdict verify_cevec(Exec const& exec, MPI_Comm comm, std::string const& path,
                          CevecScanOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  OpenSet const set(Communicator(comm), detail::erase_storage(storage), path);
  Context const context = make_context<C>(exec, options.buffer_bytes);
  CevecVerdict verdict = verify(set, context, options);
  bool const data_is_whole =
      std::none_of(verdict.damage.begin(), verdict.damage.end(), [](Error const& error) {
        return !error.path().ends_with(".txt") && !error.path().ends_with(index_name);
      });
  if (options.deep && data_is_whole) {
    auto const deep = check_orthonormality(set, context, options);
    verdict.orthonormality_error = deep.worst;
    verdict.looks_like_legacy_order = deep.looks_like_legacy_order;
    verdict.damage.insert(verdict.damage.end(), deep.damage.begin(), deep.damage.end());
  }
  return verdict;
}

/// Writes the side index of a set, replacing any. Collective; blocks. Throws if the set is damaged.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
Report index_cevec(Exec const& exec, MPI_Comm comm, std::string const& path,
                   CevecScanOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  return build_index(OpenSet(Communicator(comm), detail::erase_storage(storage), path),
                     make_context<C>(exec, options.buffer_bytes), options);
}

}  // namespace io
}  // namespace latkit
