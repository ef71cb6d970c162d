// The arithmetic that assembles a file's CRC from pieces in any order.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace latkit::detail {

using CrcFunction = std::uint32_t (*)(std::uint32_t, std::span<std::byte const>);

// Without its inversions at both ends a CRC is linear: a file's is the XOR of those of its pieces,
// each taken as if the rest of the file were zero. These are called terms here.

inline std::uint32_t extend_term(CrcFunction crc, std::uint32_t term,
                                 std::span<std::byte const> bytes) {
  return ~crc(~term, bytes);
}

inline std::uint32_t extend_term_by_zeros(std::uint32_t term, std::int64_t zeros) {
  static_assert(sizeof(z_off_t) == 8, "latkit needs 64-bit file offsets");
  return static_cast<std::uint32_t>(crc32_combine(term, 0, zeros));
}

inline std::uint32_t crc_from_terms(std::uint32_t terms, std::int64_t file_bytes) {
  return ~(terms ^ extend_term_by_zeros(0xFFFFFFFF, file_bytes));
}

/// Sums the terms of some files of the same length, from pieces that threads add in any order.
class CrcTerms {
 public:
  CrcTerms(CrcFunction crc, int files, std::int64_t file_bytes, int threads)
      : crc_(crc), file_bytes_(file_bytes), terms_(files), partial_(threads) {}

  void allow_threads(std::size_t threads) { partial_.resize(std::max(partial_.size(), threads)); }

  void add(int file, std::int64_t offset, std::span<std::byte const> bytes, int thread) {
    PartialTerm& partial = partial_[thread];
    if (file != partial.file || offset < partial.end) flush(partial);
    if (partial.term != 0 && offset > partial.end)
      partial.term = extend_term_by_zeros(partial.term, offset - partial.end);
    partial = {file, offset + std::ssize(bytes), extend_term(crc_, partial.term, bytes)};
  }

  /// Once the threads have finished. The ranks' terms combine by XOR.
  std::vector<std::uint32_t>& terms() {
    for (PartialTerm& partial : partial_) flush(partial);
    return terms_;
  }

 private:
  /// One thread's term so far. Moving it on is far cheaper than moving it to the file's end.
  struct alignas(64) PartialTerm {
    int file = 0;
    std::int64_t end = 0;
    std::uint32_t term = 0;
  };

  void flush(PartialTerm& partial) {
    PartialTerm const done = std::exchange(partial, {});
    if (done.term == 0) return;
    std::atomic_ref(terms_[done.file]) ^= extend_term_by_zeros(done.term, file_bytes_ - done.end);
  }

  CrcFunction crc_;
  std::int64_t file_bytes_;
  std::vector<std::uint32_t> terms_;
  std::vector<PartialTerm> partial_;
};

}  // namespace latkit::detail
