// Which sites of a box a record stores, and the row of each.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <span>
#include <vector>

namespace latkit::detail::fieldset {

class SiteBits {
 public:
  /// If sparse, no site is stored yet; call `count_rows` after the last change.
  SiteBits(std::int64_t sites, bool sparse) : sites_(sites), words_(sparse ? sites / 64 + 1 : 0) {}

  bool is_sparse() const { return !words_.empty(); }
  std::span<std::uint64_t> words() { return words_; }

  /// As a payload starts; empty if all sites are stored.
  std::span<std::byte> bytes() { return std::as_writable_bytes(words()).first(byte_count()); }
  std::span<std::byte const> bytes() const {
    return std::as_bytes(std::span(words_)).first(byte_count());
  }

  void set(std::int64_t site) { words_[site / 64] |= std::uint64_t{1} << (site % 64); }

  /// Also clears the spare bits, which readers must ignore.
  void count_rows() {
    if (!is_sparse()) return;
    words_.back() &= below(sites_);
    before_.assign(1, 0);
    for (std::uint64_t const word : words_) before_.push_back(before_.back() + std::popcount(word));
  }

  std::int64_t rows_before(std::int64_t site) const {
    return is_sparse() ? before_[site / 64] + std::popcount(words_[site / 64] & below(site)) : site;
  }
  std::int64_t rows() const { return rows_before(sites_); }
  bool has(std::int64_t site) const { return rows_before(site + 1) > rows_before(site); }

  /// Calls `visit(site)` for the stored sites of a sparse record from `first` up to `end`.
  template <std::invocable<std::int64_t> Visit>
  void for_each(std::int64_t first, std::int64_t end, Visit const& visit) const {
    for (std::int64_t word = first / 64; word * 64 < end; ++word) {
      for (std::uint64_t left = words_[word]; left != 0; left &= left - 1) {
        std::int64_t const site = word * 64 + std::countr_zero(left);
        if (site >= first && site < end) visit(site);
      }
    }
  }

 private:
  static std::uint64_t below(std::int64_t site) { return (std::uint64_t{1} << (site % 64)) - 1; }
  std::size_t byte_count() const { return is_sparse() ? divide_up(sites_, 8) : 0; }

  std::int64_t sites_;
  std::vector<std::uint64_t> words_;
  std::vector<std::int64_t> before_;
};

/// The rows of one rank's part files, numbered through from file to file.
struct Stream {
  /// Ascending.
  std::vector<int> files;
  std::vector<SiteBits> bits;
  std::vector<std::int64_t> first_rows{0};

  std::int64_t rows() const { return first_rows.back(); }
  std::size_t slot_of(int file) const {
    return std::ranges::lower_bound(files, file) - files.begin();
  }

  void add(int file, SiteBits stored) {
    stored.count_rows();
    files.push_back(file);
    first_rows.push_back(rows() + stored.rows());
    bits.push_back(std::move(stored));
  }
};

}  // namespace latkit::detail::fieldset
