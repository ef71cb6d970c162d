// MILC's two checksums: the XOR of all words of the links, with word i rotated by i mod 29 or 31.
#pragma once

#include <algorithm>
#include <bit>
#include <latkit/io/detail/number_bytes.hpp>
#include <latkit/io/gauge/info.hpp>
#include <span>
#include <vector>

namespace latkit::detail::gauge {

/// Words whose numbers differ by 29 * 31 are rotated alike, so they are XORed together first.
class MilcSums {
 public:
  /// `bytes` are the words from number `first` on.
  void add(std::span<std::byte const> bytes, std::int64_t first, bool big_endian) {
    folds_.resize(2 * period);
    for (std::int64_t at = first % period; !bytes.empty(); at = 0) {
      auto const part = bytes.first(std::min<std::size_t>(bytes.size(), 4 * (period - at)));
      (big_endian ? fold<true> : fold<false>)(part, &folds_[at], &folds_[period + at]);
      bytes = bytes.subspan(part.size());
    }
  }

  void merge(MilcSums const& other) {
    folds_.resize(2 * period);
    for (std::size_t i = 0; i < other.folds_.size(); ++i) folds_[i] ^= other.folds_[i];
  }

  /// Around 1999 MILC rotated by two shifts of a signed word. A negative one then gives ones
  /// wherever its left shift lands.
  io::GaugeChecksum sums(bool signed_shift) const {
    io::GaugeChecksum sum;
    for (int i = 0; i < period && !folds_.empty(); ++i) {
      auto const term = [&](int shift) {
        std::uint32_t const wrapped = std::rotl(folds_[i], shift) & ((1U << shift) - 1);
        return (folds_[signed_shift ? period + i : i] << shift) | wrapped;
      };
      sum.a ^= term(i % 29);
      sum.b ^= term(i % 31);
    }
    return sum;
  }

 private:
  static constexpr std::int64_t period = std::int64_t{29} * 31;

  template <bool BigEndian>
  static void fold(std::span<std::byte const> bytes, std::uint32_t* plain, std::uint32_t* filled) {
#ifdef _OPENMP
#pragma omp simd
#endif
    for (std::size_t i = 0; i < bytes.size() / 4; ++i) {
      auto const word = load_word<std::uint32_t>(bytes.data() + 4 * i, BigEndian);
      plain[i] ^= word;
      filled[i] ^= word | (0U - (word >> 31));
    }
  }

  /// A period of the words, and one in which the negative words count as all ones. Other formats
  /// leave it empty.
  std::vector<std::uint32_t> folds_;
};

}  // namespace latkit::detail::gauge
