// The header of a MILC gauge file.
#pragma once

#include <latkit/io/gauge/detail/file_length.hpp>
#include <limits>
#include <utility>

namespace latkit::detail::gauge {

inline constexpr std::uint32_t milc_magic = 20103;
/// That of MILC's versions 1 to 4.
inline constexpr std::uint32_t old_milc_magic = 59354;
/// With its closing NUL.
inline constexpr std::size_t milc_date_bytes = 64;

/// One of the magic numbers of MILC's files, as a file starts with it.
struct MilcMagic {
  std::uint32_t number;
  /// What such a file holds, if it is not read.
  std::string_view other_contents = {};
  bool big_endian = false;
};

inline std::optional<MilcMagic> find_milc_magic(std::string_view start) {
  constexpr std::array<MilcMagic, 8> known{{{milc_magic},
                                            {old_milc_magic},
                                            {53546, "a gauge field in MILC's format of 1996"},
                                            {0x71626434, "a field in Fermilab's format"},
                                            {12781, "one of MILC's Wilson propagators"},
                                            {48291, "one of MILC's Wilson propagators"},
                                            {23209, "one of MILC's staggered propagators"},
                                            {230201, "one of MILC's staggered propagators"}}};
  if (start.size() < 4) return std::nullopt;
  for (MilcMagic const& magic : known) {
    for (bool const big_endian : {false, true}) {
      if (word_in<std::uint32_t>(start, 0, big_endian) != magic.number) continue;
      return MilcMagic{magic.number, magic.other_contents, big_endian};
    }
  }
  return std::nullopt;
}

class MilcHeader {
 public:
  io::GaugeFileInfo info;
  /// Where the list of the stored sites starts; 0 if they are in their natural order.
  std::int64_t site_list = 0;

  [[gnu::cold]] explicit MilcHeader(AnyFile& file) : file_(file) {
    auto const found = find_milc_magic(file.read_text(0, 4));
    if (!found) fail(ErrorKind::format, file.path(), "does not start with MILC's magic number");
    MilcMagic const& magic = *found;
    if (!magic.other_contents.empty()) {
      fail_unsupported(file.path(), "is ", magic.other_contents, " (magic number ", magic.number,
                       "), which latkit does not read");
    }
    info.file_bytes = file.size();
    io::GaugeLayout& layout = info.layout;
    layout = {.format = io::GaugeFormat::milc, .bits = 32, .big_endian = magic.big_endian};
    take(4);
    for (int axis = 0; axis < 4; ++axis) layout.dims[axis] = static_cast<int>(take_word());
    if (std::ranges::min(layout.dims.values) < 1) {
      fail(ErrorKind::format, file.path(), "its MILC header has the extents ",
           to_string(layout.dims), ", which are not all positive");
    }
    if (magic.number == old_milc_magic) {
      read_parameters();
    } else {
      read_order_and_sums();
    }
    check_file_length(info, file);
  }

 private:
  /// The header's next bytes.
  std::string take(std::int64_t bytes) {
    std::int64_t& at = info.layout.offset;
    if (at + bytes > info.file_bytes) {
      fail(ErrorKind::corrupt, file_.path(), "is truncated: its MILC header",
           site_list != 0 ? ", which announces a list of sites," : "", " runs past the end at ",
           info.file_bytes);
    }
    std::string text(bytes, '\0');
    file_.read(std::exchange(at, at + bytes), std::as_writable_bytes(std::span(text)));
    return text;
  }

  std::uint32_t take_word() { return word_in<std::uint32_t>(take(4), 0, info.layout.big_endian); }

  void read_parameters() {
    std::string const first = format_number(std::bit_cast<float>(take_word()));
    std::string const second = format_number(std::bit_cast<float>(take_word()));
    info.other_contents.push_back(concat("the parameters ", first, " and ", second));
  }

  void read_order_and_sums() {
    std::string const date = take(milc_date_bytes);
    info.metadata.date = date.substr(0, date.find('\0'));
    if (take_word() != 0) {
      auto const sites = checked_volume(info.layout.dims);
      if (!sites || *sites > std::numeric_limits<int>::max()) {
        fail(ErrorKind::format, file_.path(), "announces a list of sites, but one of 32-bit ",
             "numbers cannot cover the lattice ", to_string(info.layout.dims));
      }
      site_list = info.layout.offset;
      info.layout.offset += 4 * *sites;
    }
    std::uint32_t const sum29 = take_word();
    info.checksum = io::GaugeChecksum{sum29, take_word()};
  }

  AnyFile& file_;
};

/// For sites in their natural order. A date that does not fit is left out.
inline std::string milc_header(io::GaugeFileInfo const& info) {
  auto const word = [&](std::uint32_t value) { return word_bytes(value, info.layout.big_endian); };
  std::string header = word(milc_magic);
  for (int const extent : info.layout.dims.values) header += word(extent);
  std::string date = info.metadata.date.size() < milc_date_bytes ? info.metadata.date : "";
  date.resize(milc_date_bytes);
  return header + date + word(0) + word(info.checksum->a) + word(info.checksum->b);
}

}  // namespace latkit::detail::gauge
