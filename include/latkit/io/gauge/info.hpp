// What a gauge file says of itself, and the options of the calls that read and write one.
#pragma once

#include <array>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/buffer_bound.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/verify_mode.hpp>
#include <latkit/plan/transport.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace latkit::io {

/// The kinds of gauge file.
enum class GaugeFormat {
  nersc,   ///< a text header, and then the links
  ildg,    ///< LIME records, with ILDG's description of the links
  scidac,  ///< LIME without the ILDG records; it is read, but not written
  milc,    ///< MILC's own: a binary header with two sums, and then the links in 32 bits
  openqcd  ///< openQCD's: the extents and the plaquette, and then eight links for each odd site
};

/// The name of `format`. Local; throws nothing.
constexpr std::string_view to_string(GaugeFormat format) {
  constexpr std::array<std::string_view, 5> names{"nersc", "ildg", "scidac", "milc", "openqcd"};
  return names[static_cast<std::size_t>(format)];
}

/// What a file holds beside its links, their layout and their checks. MILC has a place only for the
/// date, and openQCD for nothing.
struct GaugeMetadata {
  /// NERSC's further keys, in their order. ILDG keeps them in its record text.
  std::vector<std::pair<std::string, std::string>> entries = {};
  /// LIME's user record about the file, which NERSC has no place for.
  std::string file_text = {};
  /// LIME's user record about the links, which NERSC has no place for either.
  std::string record_text = {};
  /// ILDG's logical file name.
  std::string logical_name = {};
  /// SciDAC's or MILC's date of the links, as text.
  std::string date = {};
  /// LIME's further records, such as `xlf-info`, as type and contents. NERSC has no place for them.
  std::vector<std::pair<std::string, std::string>> records = {};
};

/// The checksum of a file's links. Its members are local, and throw nothing.
struct GaugeChecksum {
  /// NERSC's sum, SciDAC's `suma` or MILC's `sum29`. openQCD states none, and is summed as NERSC
  /// is.
  std::uint32_t a = 0;
  /// SciDAC's `sumb` or MILC's `sum31`; otherwise 0.
  std::uint32_t b = 0;

  bool operator==(GaugeChecksum const&) const = default;
};

/// `sum` as a file of this `format` states it: one word of eight hexadecimal digits for NERSC and
/// openQCD, and otherwise two. Local; throws nothing.
inline std::string checksum_text(GaugeFormat format, GaugeChecksum const& sum) {
  if (format == GaugeFormat::nersc || format == GaugeFormat::openqcd) {
    return detail::hex_digits(sum.a, 8);
  }
  return detail::hex_digits(sum.a, 8) + " " + detail::hex_digits(sum.b, 8);
}

/// A number as a header prints it.
struct StatedValue {
  /// What the digits say.
  double value = 0;
  /// One unit of its last digit. For openQCD's binary number, the error of a long sum.
  double resolution = 0;
};

/// How the links lie in a file. Its members are local, and throw nothing.
struct GaugeLayout {
  /// The kind of file.
  GaugeFormat format = GaugeFormat::nersc;
  /// The global lattice x, y, z, t.
  Coord<4> dims;
  /// Of each real number: 32 or 64.
  int bits = 64;
  /// Stored rows of each link: 2 or 3.
  int rows = 3;
  /// The byte order of the numbers.
  bool big_endian = true;
  /// Where the first link starts in the file, in bytes.
  std::int64_t offset = 0;

  /// The bytes of a site's four links.
  std::int64_t site_bytes() const { return std::int64_t{3} * rows * bits; }
  /// The bytes of all links.
  std::int64_t payload_bytes() const { return volume(dims) * site_bytes(); }
};

/// The result of `read_gauge_info`.
struct GaugeFileInfo {
  /// The lattice, and how its links are stored.
  GaugeLayout layout;
  /// The size of the whole file.
  std::int64_t file_bytes = 0;
  /// How many gauge fields the file holds; only a LIME file can have several.
  int configurations = 1;
  /// The checksum that the file states, if any.
  std::optional<GaugeChecksum> checksum;
  /// The mean plaquette that it states, if any.
  std::optional<StatedValue> plaquette;
  /// The mean link trace that it states, if any.
  std::optional<StatedValue> link_trace;
  /// What else it says, as a save takes it.
  GaugeMetadata metadata;
  /// Names what else the file holds, and a copy made from the links and the metadata would lack.
  std::vector<std::string> other_contents = {};
  /// What is untidy about it, but harmless.
  std::vector<std::string> notices = {};
};

/// For the calls that read a gauge file. All ranks pass the same ones.
struct GaugeLoadOptions {
  /// The lattice of a bare ILDG file, for calls that are given no lattice.
  std::optional<Coord<4>> dims = {};
  /// Which of a LIME file's gauge fields, from 0.
  int configuration = 0;
  /// Whether a wrong checksum, or a link that is not finite, is an error. Otherwise it is a notice.
  bool require_checksum = true;
  /// The same for the stated plaquette and link trace.
  bool require_plaquette = true;
  /// A bound on each rank's working memory in bytes, beside any field and its plaquette's table.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// How `load_gauge` sends the links to the ranks that own them.
  PlanOptions plan = {};
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit.
  int io_ranks = 0;
  /// `none` turns off both `require_checksum` and `require_plaquette`. The other values leave them
  /// as they are.
  Verify verify = Verify::automatic;
  /// The same as `plan.transport`, which it overrides unless it is `automatic`.
  Transport transport = Transport::automatic;
};

/// For the calls that write a gauge file. All ranks pass the same ones.
struct GaugeSaveOptions {
  /// Any but `scidac`.
  GaugeFormat format = GaugeFormat::nersc;
  /// Of each real number in the file: 32 or 64. MILC always gets 32, with a notice if that rounds
  /// 64-bit links, and openQCD needs 64.
  int bits = 64;
  /// 2 leaves out each link's third row, which NERSC and ILDG 1.2 can, for SU(3) links.
  int rows = 3;
  /// The byte order of the numbers. ILDG must be big-endian, and openQCD is always little-endian.
  bool big_endian = true;
  /// What to store beside the links. A notice names what the format has no place for.
  GaugeMetadata metadata = {};
  /// Wait until the output is on disk. Without it a save still survives a killed job, but not a
  /// failed machine.
  bool sync = true;
  /// Replace a file that exists, as is the default.
  bool overwrite = true;
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// How `save_gauge` fetches the links from the ranks that own them.
  PlanOptions plan = {};
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit.
  int io_ranks = 0;
  /// The same as `plan.transport`, which it overrides unless it is `automatic`.
  Transport transport = Transport::automatic;
};

/// For `dump_gauge`. All ranks pass the same ones.
struct GaugeDumpOptions {
  /// Replace a file that exists.
  bool overwrite = false;
  /// Wait until the output is on disk.
  bool sync = true;
};

/// What a call on a gauge file did and found; the same on every rank. Its members are local, and
/// throw nothing.
struct GaugeReport : Report {
  /// What the file states.
  GaugeFileInfo info;
  /// As computed from the file's bytes.
  GaugeChecksum checksum;
  /// The mean plaquette, as computed. It takes every axis as periodic, as the formats do.
  double plaquette = 0;
  /// The mean link trace, as computed.
  double link_trace = 0;
  /// The checks that failed. A load throws the first, so only `verify_gauge` returns any.
  std::vector<Error> damage;
  /// How far the worst link that was read is from SU(3): about the error of its entries. The zero
  /// links of open boundaries do not count.
  double su3_deviation = 0;

  /// Whether no check failed.
  bool ok() const { return damage.empty(); }
};

}  // namespace latkit::io
