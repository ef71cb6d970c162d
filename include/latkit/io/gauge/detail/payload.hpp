// The bytes of a gauge file's sites: byte order, precision, the third row and checksums.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <latkit/core/detail/simd.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/number_bytes.hpp>
#include <latkit/io/detail/scidac_sum.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/gauge/detail/milc_sums.hpp>
#include <latkit/io/gauge/info.hpp>
#include <span>

namespace latkit::detail::gauge {

/// A link's reals, or those of several links in the lanes of packs.
template <class Real>
using LinkOf = std::array<Real, 18>;
using Link = LinkOf<double>;
using SiteLinks = std::array<Link, 4>;

inline constexpr int site_reals = 72;
inline constexpr Link unit_link{1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0};

/// The word at byte `at` of a binary header.
template <std::unsigned_integral Word>
Word word_in(std::string_view header, int at, bool big_endian) {
  return load_word<Word>(reinterpret_cast<std::byte const*>(header.data()) + at, big_endian);
}

/// `word` as a part of a binary header.
template <std::unsigned_integral Word>
std::string word_bytes(Word word, bool big_endian) {
  std::string bytes(sizeof(Word), '\0');
  store_word(reinterpret_cast<std::byte*>(bytes.data()), word, big_endian);
  return bytes;
}

/// As are the links across an open boundary.
inline bool is_zero(Link const& link) { return link == Link{}; }

template <class Real>
[[gnu::always_inline]] inline void rebuild_third_row(LinkOf<Real>& link) {
  // The parts of entry a of the first row times entry b of the second.
  auto const real = [&](int a, int b) {
    return link[2 * a] * link[6 + 2 * b] - link[2 * a + 1] * link[7 + 2 * b];
  };
  auto const imag = [&](int a, int b) {
    return link[2 * a] * link[7 + 2 * b] + link[2 * a + 1] * link[6 + 2 * b];
  };
  LATKIT_UNROLL_ON_HOST
  for (int i = 0; i < 3; ++i) {
    int const j = (i + 1) % 3;
    int const k = (i + 2) % 3;
    link[12 + 2 * i] = real(j, k) - real(k, j);
    link[13 + 2 * i] = (imag(j, k) - imag(k, j)) * -1.0;
  }
}

/// Calls `visit(Real(), i, big_endian)` for each stored real of a link, in a loop without branches.
template <class Visit>
[[gnu::always_inline]] inline void for_each_real(io::GaugeLayout const& layout,
                                                 Visit const& visit) {
  int const rows = layout.rows;
  auto const loop = [&](auto real, auto big_endian) {
    simd::unrolled<12>([&](int i) { visit(real, i, big_endian); });
    if (rows == 3) simd::unrolled<6>([&](int i) { visit(real, 12 + i, big_endian); });
  };
  auto const with_order = [&](auto real) {
    if (layout.big_endian) return loop(real, std::true_type());
    loop(real, std::false_type());
  };
  if (layout.bits == 64) return with_order(double());
  with_order(float());
}

template <std::floating_point Real>
using WordOf = std::conditional_t<sizeof(Real) == 8, std::uint64_t, std::uint32_t>;

[[gnu::flatten]] inline Link decode_link(io::GaugeLayout const& layout, std::byte const* from) {
  Link link;
  for_each_real(layout, [&]<class Real>(Real, int i, bool big_endian) {
    link[i] = std::bit_cast<Real>(load_word<WordOf<Real>>(from + sizeof(Real) * i, big_endian));
  });
  if (layout.rows != 3) rebuild_third_row(link);
  return link;
}

[[gnu::flatten]] inline void encode_link(io::GaugeLayout const& layout, Link const& link,
                                         std::byte* to) {
  for_each_real(layout, [&]<class Real>(Real, int i, bool big_endian) {
    auto const word = std::bit_cast<WordOf<Real>>(static_cast<Real>(link[i]));
    store_word(to + sizeof(Real) * i, word, big_endian);
  });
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
template <class Real>
[[gnu::flatten]] Real su3_misfit(LinkOf<Real> const& link) {
  LinkOf<Real> rebuilt = link;
  rebuild_third_row(rebuilt);
  std::array<Real, 4> errors{};  // two norms, and a complex inner product
  Real misfit{};
  simd::unrolled<6>([&](int i) {
    errors[0] = errors[0] + link[i] * link[i];
    errors[1] = errors[1] + link[6 + i] * link[6 + i];
    errors[2] = errors[2] + link[i] * link[6 + i];
    Real const crossed = link[i] * link[6 + (i ^ 1)];
    errors[3] = i % 2 == 0 ? errors[3] + crossed : errors[3] - crossed;
    misfit = misfit + (link[12 + i] - rebuilt[12 + i]) * (link[12 + i] - rebuilt[12 + i]);
  });
  simd::unrolled<4>([&](int i) {
    Real const error = errors[i] - (i < 2 ? 1.0 : 0.0);
    misfit = misfit + error * error;
  });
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
  // Other programs make a link unitary as they rebuild it.
  if (is_zero(link)) {
    fail_usage(link_text(layout.dims, number), " is zero, as at an open boundary, and so needs ",
               "three rows");
  }
  double const error = third_row_error(link);
  if (error <= (std::min(layout.bits, known_bits) == 64 ? 1e-11 : 1e-6)) return;
  fail_usage(link_text(layout.dims, number), " is not in SU(3): two rows would change it by ",
             deviation_text(error), ". They allow 1e-11 in 64 bits, and 1e-6 in 32 bits ",
             "(--precision 32); three rows hold any link");
}

template <bool BigEndian>
std::uint32_t sum_of_words(std::span<std::byte const> bytes) {
  std::uint32_t sum = 0;
#ifdef _OPENMP
#pragma omp simd reduction(+ : sum)
#endif
  for (std::size_t i = 0; i < bytes.size() / 4; ++i)
    sum += load_word<std::uint32_t>(bytes.data() + 4 * i, BigEndian);
  return sum;
}

/// Any format's checksum, over sites in any order.
class PayloadSum {
 public:
  PayloadSum(io::GaugeFormat format, bool big_endian, CrcFunction crc)
      : adds_words_(format == io::GaugeFormat::nersc || format == io::GaugeFormat::openqcd),
        is_milc_(format == io::GaugeFormat::milc),
        big_endian_(big_endian),
        crc_(crc) {}

  /// `bytes` are whole sites, from place `site` in the file on. NERSC's sum takes any words.
  void add(std::span<std::byte const> bytes, std::int64_t site, std::int64_t site_bytes) {
    if (is_milc_) return milc_.add(bytes, site * site_reals, big_endian_);
    if (adds_words_) {
      sum_.a += big_endian_ ? sum_of_words<true>(bytes) : sum_of_words<false>(bytes);
      return;
    }
    if (!scidac_) scidac_.emplace(crc_, site_bytes);
    scidac_->add(bytes, site);
  }

  /// For a site of a SciDAC record that is too long to hold.
  void add_crc(std::uint32_t crc, std::int64_t site) {
    sum_.a ^= std::rotl(crc, static_cast<int>(site % 29));
    sum_.b ^= std::rotl(crc, static_cast<int>(site % 31));
  }

  void merge(PayloadSum const& other) {
    if (is_milc_) milc_.merge(other.milc_);
    io::GaugeChecksum const theirs = other.with_scidac_sum();
    sum_ = {adds_words_ ? sum_.a + theirs.a : sum_.a ^ theirs.a, sum_.b ^ theirs.b};
  }

  /// Collective. With `signed_shift`, MILC's sums are those that it once made by mistake.
  io::GaugeChecksum total(Communicator const& comm, bool signed_shift = false) const {
    io::GaugeChecksum const own = is_milc_ ? milc_.sums(signed_shift) : with_scidac_sum();
    std::array<std::uint32_t, 2> parts{own.a, own.b};
    comm.all_reduce(std::span<std::uint32_t>(parts), adds_words_ ? MPI_SUM : MPI_BXOR);
    return {parts[0], parts[1]};
  }

 private:
  io::GaugeChecksum with_scidac_sum() const {
    auto const [a, b] = scidac_ ? scidac_->result() : ScidacChecksum{};
    return {sum_.a ^ a, sum_.b ^ b};
  }

  bool adds_words_;
  bool is_milc_;
  bool big_endian_;
  CrcFunction crc_;
  io::GaugeChecksum sum_;
  MilcSums milc_;
  std::optional<ScidacSum> scidac_;
};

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
