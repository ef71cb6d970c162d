// The bytes of a gauge file's sites: byte order, precision, the third row and checksums.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/gauge/info.hpp>
#include <span>

namespace latkit::detail::gauge {

using Link = std::array<double, 18>;

inline constexpr int site_reals = 72;

template <std::unsigned_integral Word>
Word load_word(std::byte const* from, bool big_endian) {
  Word word = 0;
  std::memcpy(&word, from, sizeof(Word));
  return big_endian ? Kokkos::byteswap(word) : word;
}

template <std::unsigned_integral Word>
void store_word(std::byte* to, Word word, bool big_endian) {
  if (big_endian) word = Kokkos::byteswap(word);
  std::memcpy(to, &word, sizeof(Word));
}

inline void rebuild_third_row(Link& link) {
  auto const entry = [&](int i) { return Kokkos::complex<double>(link[2 * i], link[2 * i + 1]); };
  for (int i = 0; i < 3; ++i) {
    int const j = (i + 1) % 3;
    int const k = (i + 2) % 3;
    auto const cross = entry(j) * entry(3 + k) - entry(k) * entry(3 + j);
    link[12 + 2 * i] = cross.real();
    link[13 + 2 * i] = -cross.imag();
  }
}

inline Link decode_link(io::GaugeLayout const& layout, std::byte const* from) {
  Link link{};
  for (int i = 0; i < 6 * layout.rows; ++i) {
    link[i] = layout.bits == 64
                  ? std::bit_cast<double>(load_word<std::uint64_t>(from + 8 * i, layout.big_endian))
                  : std::bit_cast<float>(load_word<std::uint32_t>(from + 4 * i, layout.big_endian));
  }
  if (layout.rows == 2) rebuild_third_row(link);
  return link;
}

inline void encode_link(io::GaugeLayout const& layout, Link const& link, std::byte* to) {
  for (int i = 0; i < 6 * layout.rows; ++i) {
    if (layout.bits == 64) {
      store_word(to + 8 * i, std::bit_cast<std::uint64_t>(link[i]), layout.big_endian);
    } else {
      store_word(to + 4 * i, std::bit_cast<std::uint32_t>(static_cast<float>(link[i])),
                 layout.big_endian);
    }
  }
}

/// The largest error of the third row, if a reader had to rebuild it.
inline double third_row_error(Link const& link) {
  Link rebuilt = link;
  rebuild_third_row(rebuilt);
  double error = 0;
  for (int i = 12; i < 18; ++i) error = std::max(error, std::abs(link[i] - rebuilt[i]));
  return error;
}

/// The square of a distance from SU(3): two orthonormal rows, and their cross product as the third.
/// It is not finite if an entry is not.
inline double su3_misfit(Link const& link) {
  Link rebuilt = link;
  rebuild_third_row(rebuilt);
  std::array<double, 4> errors{-1, -1, 0, 0};  // two norms, and a complex inner product
  double misfit = 0;
  for (int i = 0; i < 6; ++i) {
    errors[0] += link[i] * link[i];
    errors[1] += link[6 + i] * link[6 + i];
    errors[2] += link[i] * link[6 + i];
    errors[3] += (i % 2 == 0 ? link[i] : -link[i]) * link[6 + (i ^ 1)];
    misfit += (link[12 + i] - rebuilt[12 + i]) * (link[12 + i] - rebuilt[12 + i]);
  }
  for (double const error : errors) misfit += error * error;
  return misfit;
}

/// `number` counts four links a site.
inline std::string link_text(Coord<4> const& dims, std::int64_t number) {
  return concat("link ", number % 4, " at ", to_string(point_at(number / 4, dims)));
}

inline std::string deviation_text(double deviation) {
  return format_number(deviation, std::chars_format::scientific, 1);
}

/// Throws unless a reader gets the link back, well within the tolerance of the stated plaquette.
/// Its numbers are good to `known_bits`.
inline void require_storable(io::GaugeLayout const& layout, Link const& link, std::int64_t number,
                             int known_bits) {
  auto const overflows = [](double entry) { return std::isinf(static_cast<float>(entry)); };
  if (layout.bits == 32 && std::ranges::any_of(link, overflows)) {
    fail_usage(link_text(layout.dims, number), " is too large for 32 bits");
  }
  if (layout.rows == 3) return;
  double const error = third_row_error(link);
  if (error <= (std::min(layout.bits, known_bits) == 64 ? 1e-11 : 1e-6)) return;
  fail_usage(link_text(layout.dims, number), " is not in SU(3): two rows would change it by ",
             deviation_text(error), ". They allow 1e-11 in 64 bits, and 1e-6 in 32 bits ",
             "(--precision 32); three rows hold any link");
}

/// Either format's checksum, over sites in any order.
class PayloadSum {
 public:
  PayloadSum(io::GaugeFormat format, bool big_endian, CrcFunction crc)
      : nersc_(format == io::GaugeFormat::nersc), big_endian_(big_endian), crc_(crc) {}

  /// `bytes` are whole sites, from number `site` on.
  void add(std::span<std::byte const> bytes, std::int64_t site, std::int64_t site_bytes) {
    for (std::size_t at = 0; nersc_ && at < bytes.size(); at += 4) {
      sum_.a += load_word<std::uint32_t>(bytes.data() + at, big_endian_);
    }
    for (std::size_t at = 0; !nersc_ && at < bytes.size(); at += site_bytes) {
      add_crc(crc_(0, bytes.subspan(at, site_bytes)), site++);
    }
  }

  void add_crc(std::uint32_t crc, std::int64_t site) {
    sum_.a ^= std::rotl(crc, static_cast<int>(site % 29));
    sum_.b ^= std::rotl(crc, static_cast<int>(site % 31));
  }

  void merge(PayloadSum const& other) {
    sum_ = {nersc_ ? sum_.a + other.sum_.a : sum_.a ^ other.sum_.a, sum_.b ^ other.sum_.b};
  }

  /// Collective.
  io::GaugeChecksum total(Communicator const& comm) const {
    std::array<std::uint32_t, 2> parts{sum_.a, sum_.b};
    comm.all_reduce(std::span<std::uint32_t>(parts), nersc_ ? MPI_SUM : MPI_BXOR);
    return {parts[0], parts[1]};
  }

 private:
  bool nersc_;
  bool big_endian_;
  CrcFunction crc_;
  io::GaugeChecksum sum_;
};

inline std::optional<std::uint32_t> parse_hex_word(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_number<std::uint32_t>(text, 16);
}

/// Nothing if it exceeds 2^60.
inline std::optional<std::int64_t> checked_payload_bytes(io::GaugeLayout const& layout) {
  auto const sites = checked_volume(layout.dims);
  return sites ? checked_product({*sites, layout.site_bytes()}) : std::nullopt;
}

inline void require_payload_bytes(std::string const& path, io::GaugeLayout const& layout,
                                  std::int64_t bytes) {
  auto const needed = checked_payload_bytes(layout);
  if (needed == bytes) return;
  fail(ErrorKind::corrupt, path, needed && bytes < *needed ? "is truncated or mislabelled: " : "",
       "the links at byte ", layout.offset, " have ", bytes, " bytes, but SU(3) links of ",
       layout.rows, " rows and ", layout.bits, " bits on ", to_string(layout.dims), " need ",
       needed ? concat(*needed) : "more than 2^60");
}

}  // namespace latkit::detail::gauge
