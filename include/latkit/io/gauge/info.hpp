// What a gauge file says of itself, and the options of the calls that read and write one.
#pragma once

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

/// `scidac` is LIME without the ILDG records. It is read, but not written.
enum class GaugeFormat { nersc, ildg, scidac };

/// Its name. Local; throws nothing.
constexpr std::string_view to_string(GaugeFormat format) {
  return format == GaugeFormat::nersc ? "nersc" : format == GaugeFormat::ildg ? "ildg" : "scidac";
}

/// What a file holds beside its links, their layout and their checks.
struct GaugeMetadata {
  /// NERSC's further keys, in their order. ILDG keeps them in its record text.
  std::vector<std::pair<std::string, std::string>> entries = {};
  /// LIME's two user records, which NERSC has no place for.
  std::string file_text = {};
  std::string record_text = {};
  /// ILDG's logical file name.
  std::string logical_name = {};
  /// SciDAC's date of the links, as text.
  std::string date = {};
  /// LIME's further records, such as `xlf-info`, as type and contents. NERSC has no place for them.
  std::vector<std::pair<std::string, std::string>> records = {};
};

/// NERSC's sum is `a` alone; SciDAC's are `a` and `b`. Its members are local, and throw nothing.
struct GaugeChecksum {
  std::uint32_t a = 0;
  std::uint32_t b = 0;

  bool operator==(GaugeChecksum const&) const = default;
};

/// `sum` as a file of this `format` states it: one word of eight hexadecimal digits for NERSC, and
/// otherwise two. Local; throws nothing.
inline std::string checksum_text(GaugeFormat format, GaugeChecksum const& sum) {
  auto const word_text = [](std::uint32_t word) {
    std::string const digits = detail::format_number(word, 16);
    return std::string(8 - digits.size(), '0') + digits;
  };
  if (format == GaugeFormat::nersc) return word_text(sum.a);
  return word_text(sum.a) + " " + word_text(sum.b);
}

/// A number as a header prints it.
struct StatedValue {
  double value = 0;
  /// One unit of its last digit.
  double resolution = 0;
};

/// How the links lie in a file. Its members are local, and throw nothing.
struct GaugeLayout {
  GaugeFormat format = GaugeFormat::nersc;
  Coord<4> dims;
  /// 32 or 64.
  int bits = 64;
  /// Stored rows of each link: 2 or 3.
  int rows = 3;
  bool big_endian = true;
  std::int64_t offset = 0;

  std::int64_t site_bytes() const { return std::int64_t{3} * rows * bits; }
  std::int64_t payload_bytes() const { return volume(dims) * site_bytes(); }
};

/// The result of `read_gauge_info`.
struct GaugeFileInfo {
  GaugeLayout layout;
  std::int64_t file_bytes = 0;
  /// A LIME file may hold several.
  int configurations = 1;
  /// As stated, where they are.
  std::optional<GaugeChecksum> checksum;
  std::optional<StatedValue> plaquette;
  std::optional<StatedValue> link_trace;
  GaugeMetadata metadata;
  /// Names what else the file holds, and a copy made from the links and the metadata would lack.
  std::vector<std::string> other_contents = {};
  /// What is untidy about it, but harmless.
  std::vector<std::string> notices = {};
};

/// All ranks pass the same options.
struct GaugeLoadOptions {
  /// The lattice of a bare ILDG file, for calls that are given no lattice.
  std::optional<Coord<4>> dims = {};
  /// Which of a LIME file's gauge fields, from 0.
  int configuration = 0;
  /// Whether a mismatch, or a link that is not finite, is an error. Otherwise it is a notice.
  bool require_checksum = true;
  /// The same for the stated plaquette and link trace.
  bool require_plaquette = true;
  /// A bound on each rank's working memory, beside any field and its plaquette's table.
  std::int64_t buffer_bytes = default_buffer_bytes;
  PlanOptions plan = {};
  ProgressCallback progress = {};
  /// At most this many ranks use the storage at once; 0 is all.
  int io_ranks = 0;
  Verify verify = Verify::automatic;
  Transport transport = Transport::automatic;
};

/// All ranks pass the same options.
struct GaugeSaveOptions {
  /// `nersc` or `ildg`.
  GaugeFormat format = GaugeFormat::nersc;
  /// 32 or 64.
  int bits = 64;
  /// 2 leaves out each link's third row, which only NERSC can, and only for SU(3) links.
  int rows = 3;
  /// ILDG is always big-endian.
  bool big_endian = true;
  GaugeMetadata metadata = {};
  /// Without it a save still survives a killed job, but not a failed machine.
  bool sync = true;
  /// Replace a file that exists.
  bool overwrite = true;
  std::int64_t buffer_bytes = default_buffer_bytes;
  PlanOptions plan = {};
  ProgressCallback progress = {};
  /// At most this many ranks use the storage at once; 0 is all.
  int io_ranks = 0;
  Transport transport = Transport::automatic;
};

/// The same on every rank. Its members are local, and throw nothing.
struct GaugeReport : Report {
  GaugeFileInfo info;
  /// As computed. The plaquette takes every axis as periodic, as the formats do.
  GaugeChecksum checksum;
  double plaquette = 0;
  double link_trace = 0;
  /// The checks that failed. A load throws the first, so only `verify_gauge` returns any.
  std::vector<Error> damage;
  /// How far the worst link that was read is from SU(3): about the error of its entries.
  double su3_deviation = 0;

  bool ok() const { return damage.empty(); }
};

}  // namespace latkit::io
