// Reading every byte of a set, to check it or to index it.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/cevec/detail/reader.hpp>
#include <latkit/io/cevec/results.hpp>
#include <latkit/io/storage/detail/publication.hpp>
#include <map>

namespace latkit::detail::cevec {

/// Every byte of the data files, checked.
struct ScanResult {
  SetChecksums checksums;
  std::vector<Error> damage;
  bool placeholders = false;
  /// The set has a valid index whose hashes differ from the data's.
  bool contradicts_index = false;
};

/// Collective. Goes on after a damaged file, so that all are named.
inline ScanResult scan_set(OpenSet const& set, Context const& context, bool keep_hashes,
                           Meter& meter) {
  io::CevecShape const& shape = set.shape();
  int const files = set.info().files();
  ScanResult scan{SetChecksums(shape, files, context.crc, keep_hashes, context.workers), {}};
  Mover mover = reading_mover(set, context, scan.checksums, meter);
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
        if (!is_damage(error) || error.path() != set.data_path(file)) throw;
        scan.damage.push_back(error);
      }
    }
  });
  scan.checksums.finish(set.comm());
  std::map<std::string, Error> unreadable;
  for (Error const& error : set.comm().all_gather(scan.damage))
    unreadable.try_emplace(error.path(), error);
  scan.damage.clear();
  for (int file = 0; file < files; ++file) {
    if (auto const found = unreadable.find(set.data_path(file)); found != unreadable.end()) {
      scan.damage.push_back(found->second);
    } else if (auto const problem = crc_problem(set, file, scan.checksums.crcs()[file])) {
      scan.damage.push_back(*problem);
    }
  }
  scan.placeholders = has_placeholders(set, scan.checksums.crcs());
  scan.contradicts_index = set.info().index == io::IndexState::valid && scan.damage.empty() &&
                           scan.checksums.hashes() != set.vector_hashes();
  return scan;
}

/// Collective. It also checks the lattice, if that is given.
inline void require_same_options(OpenSet const& set, io::CevecScanOptions const& options) {
  set.comm().require_same(digest(options.dims.value_or(Coord<5>{}), options.buffer_bytes,
                                 options.deep, options.legacy_order),
                          "the options of a check");
  if (options.dims) set.info().checked_dims(options.dims);
}

inline io::CevecVerdict verify(OpenSet const& set, Context const& context,
                               io::CevecScanOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::verify_cevec");
  Meter meter(options.progress);
  require_same_options(set, options);
  bool const indexed = set.info().index == io::IndexState::valid;
  ScanResult const scan = scan_set(set, context, indexed, meter);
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
  require_same_options(set, options);
  set.require_sound();
  std::optional<FilePublication> place;
  set.comm().on_root([&] {
    if (set.storage()->kind(set.info().path) != PathKind::directory) {
      fail(ErrorKind::usage, set.info().path, "is packed in an archive, and so cannot be changed");
    }
    place.emplace(set.storage(), OutputRequest{join_path(set.info().path, index_name)});
  });
  ScanResult const scan = scan_set(set, context, true, meter);
  if (!scan.damage.empty()) throw Error(scan.damage.front());
  if (scan.contradicts_index && scan.placeholders) throw index_mismatch(set, true);
  auto notices = Ranks(set.comm()).from_root([&] {
    place->commit_contents(
        format_index(set.metadata(), set.info().eigenvalues, scan.checksums.hashes()));
    auto found = place->notices();
    place.reset();
    // The draft of latkit 0.1.
    std::string const old_draft = join_path(set.info().path, concat(index_name, ".new"));
    if (set.storage()->exists(old_draft)) set.storage()->remove(old_draft);
    return found;
  });
  if (scan.placeholders) {
    notices.push_back(set.info().path + ": files without a checksum were indexed as they are");
  }
  return meter.finish(set.comm(), Phase::read, scan.placeholders ? Verified::no : Verified::crc,
                      std::move(notices));
}

}  // namespace latkit::detail::cevec
