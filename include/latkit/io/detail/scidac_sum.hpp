// SciDAC's checksum: the XOR over all sites n of their CRCs, rotated by n mod 29 and by n mod 31.
//
// A CRC is linear but for a constant, so sites with the same rotation can be XORed together first.
// That takes 120 CRCs in all, where the CRC of each short site would cost more than reading it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <latkit/io/detail/crc_terms.hpp>
#include <latkit/io/detail/number_bytes.hpp>
#include <vector>

namespace latkit::detail {

/// `suma` and `sumb`. Those of threads and ranks combine by XOR.
using ScidacChecksum = std::array<std::uint32_t, 2>;

/// One thread's part, over sites in any order. It has cache lines of its own.
class alignas(64) ScidacSum {
 public:
  ScidacSum(CrcFunction crc, std::int64_t site_bytes) : crc_(crc), site_bytes_(site_bytes) {}

  /// `bytes` are whole sites, with the numbers from `first` on.
  void add(std::span<std::byte const> bytes, std::int64_t first) {
    if (site_bytes_ <= most_folded_bytes) {
      for (Rotations& sum : sums_) fold(sum, bytes, first);
      return;
    }
    for (; !bytes.empty(); bytes = bytes.subspan(site_bytes_), ++first) {
      std::uint32_t const crc = crc_(0, bytes.first(site_bytes_));
      for (Rotations& sum : sums_) sum.done ^= std::rotl(crc, static_cast<int>(first % sum.period));
    }
  }

  ScidacChecksum result() const { return {finish(sums_[0]), finish(sums_[1])}; }

 private:
  /// The folded sites stay in the L1 or L2 cache. Longer ones have a quick CRC anyway.
  static constexpr std::int64_t most_folded_bytes = 1024;

  struct Rotations {
    int period;
    std::uint32_t done = 0;
    /// For each rotation, the XOR of its sites, and a bit that is set if their number is odd. They
    /// go round twice, so that a whole period fits from any start.
    std::vector<std::byte> folded = {};
    std::uint64_t odd_counts = 0;
  };

  /// Adds so many runs of `bytes` that follow each other. Several at once save stores.
  template <int Runs>
  static void xor_into(std::byte* __restrict to, std::byte const* __restrict from,
                       std::int64_t bytes) {
    static_assert(Runs == 1 || Runs == 3);
#ifdef _OPENMP
#pragma omp simd
#endif
    for (std::int64_t i = 0; i < bytes; ++i)
      to[i] ^= Runs == 1 ? from[i] : from[i] ^ from[bytes + i] ^ from[2 * bytes + i];
  }

  void fold(Rotations& sum, std::span<std::byte const> bytes, std::int64_t first) const {
    std::int64_t const period = sum.period;
    sum.folded.resize(2 * period * site_bytes_);
    std::int64_t const rotation = first % period;
    std::byte* const start = &sum.folded[rotation * site_bytes_];
    for (std::int64_t left = std::ssize(bytes) / site_bytes_; left > 0;) {
      std::int64_t const sites = std::min(left, period);
      std::int64_t const runs = left >= 3 * period ? 3 : 1;
      (runs == 3 ? xor_into<3> : xor_into<1>)(start, bytes.data(), sites * site_bytes_);
      sum.odd_counts ^= ((std::uint64_t{1} << sites) - 1) << rotation;
      bytes = bytes.subspan(runs * sites * site_bytes_);
      left -= runs * sites;
    }
  }

  std::uint32_t finish(Rotations const& sum) const {
    std::uint32_t word = sum.done;
    if (sum.folded.empty()) return word;
    std::uint32_t const constant = crc_from_terms(0, site_bytes_);
    for (int rotation = 0; rotation < 2 * sum.period; ++rotation) {
      auto const site = std::span(sum.folded).subspan(rotation * site_bytes_, site_bytes_);
      bool const is_odd = (sum.odd_counts >> rotation & 1U) != 0;
      word ^= std::rotl(crc_(0, site) ^ (is_odd ? 0 : constant), rotation % sum.period);
    }
    return word;
  }

  CrcFunction crc_;
  std::int64_t site_bytes_;
  std::array<Rotations, 2> sums_{{{29}, {31}}};
};

}  // namespace latkit::detail
