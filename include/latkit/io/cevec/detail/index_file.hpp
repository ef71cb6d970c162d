// The side index: a hash for each vector, so that part of a set can be checked without the rest.
// docs/formats/cevec-format.md gives its layout.
#pragma once

#include <cstdint>
#include <cstring>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/detail/metadata.hpp>
#include <latkit/io/index_state.hpp>
#include <string>
#include <vector>

namespace latkit::detail::cevec {

inline constexpr char const* index_name = "latkit.index";

/// A unit is hashed in pieces of this many sites, so that none needs a large buffer.
inline constexpr std::int64_t piece_items = 512;

struct Index {
  io::IndexState state = io::IndexState::absent;
  std::uint64_t eigenvalue_hash = 0;
  std::vector<std::uint64_t> vector_hashes;
};

inline constexpr std::uint64_t index_magic = 0x584954494B54414C;  // "LATKITIX"
inline constexpr std::uint64_t index_version = 1;
inline constexpr std::size_t index_header_words = 4;
inline constexpr std::int64_t max_index_bytes = 16 << 20;

inline std::uint64_t hash_eigenvalues(std::span<double const> values) {
  return xxh3(std::as_bytes(values));
}

/// Ties an index to one set's shape and checksums, however their text is spelt.
inline std::uint64_t set_identity(Metadata metadata) {
  metadata.dims.reset();
  std::string const text = format_metadata(metadata);
  return xxh3(std::as_bytes(std::span(text)));
}

inline std::string format_index(Metadata const& metadata, std::span<double const> eigenvalues,
                                std::span<std::uint64_t const> vector_hashes) {
  std::vector<std::uint64_t> words{index_magic, index_version, set_identity(metadata),
                                   hash_eigenvalues(eigenvalues)};
  for (std::uint64_t const hash : vector_hashes) words.push_back(hash);
  words.push_back(xxh3(std::as_bytes(std::span(words))));
  return {reinterpret_cast<char const*>(words.data()), 8 * words.size()};
}

inline Index parse_index(Metadata const& metadata, std::string_view bytes) {
  if (bytes.size() % 8 != 0 || bytes.size() / 8 <= index_header_words) {
    return {io::IndexState::damaged, 0, {}};
  }
  std::vector<std::uint64_t> words(bytes.size() / 8);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  auto const body = std::span(words).first(words.size() - 1);
  if (words[0] != index_magic || words.back() != xxh3(std::as_bytes(body))) {
    return {io::IndexState::damaged, 0, {}};
  }
  auto const hashes = body.subspan(index_header_words);
  if (words[1] != index_version || words[2] != set_identity(metadata) ||
      std::ssize(hashes) != metadata.shape.nbasis + metadata.shape.neig) {
    return {io::IndexState::stale, 0, {}};
  }
  return {io::IndexState::valid, words[3], {hashes.begin(), hashes.end()}};
}

}  // namespace latkit::detail::cevec
