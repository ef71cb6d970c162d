// The header of a NERSC file.
#pragma once

#include <algorithm>
#include <cmath>
#include <latkit/io/gauge/detail/file_length.hpp>
#include <map>

namespace latkit::detail::gauge {

/// NERSC has no key for it.
inline constexpr std::string_view logical_name_key = "ILDG_LFN";

inline bool starts_like_nersc(std::string_view start) {
  std::size_t const at = ascii_upper(start).find("BEGIN_HEADER");
  if (at == std::string::npos) return false;
  std::string const before(start.substr(0, at));
  return is_blank(before) || (is_stray_text(before) && before.ends_with('\n'));
}

/// The keys that describe the payload, and so are written anew with it.
inline bool is_layout_key(std::string const& upper) {
  constexpr std::array<std::string_view, 10> keys{
      "DATATYPE",       "DIMENSION_1", "DIMENSION_2", "DIMENSION_3", "DIMENSION_4",
      "FLOATING_POINT", "CHECKSUM",    "PLAQUETTE",   "LINK_TRACE",  "CRC32HASH"};
  return std::find(keys.begin(), keys.end(), upper) != keys.end();
}

/// Also with a decimal comma or Fortran's D.
inline std::optional<io::StatedValue> parse_stated(std::string_view written) {
  std::string text = ascii_upper(written);
  std::replace(text.begin(), text.end(), ',', '.');
  std::replace(text.begin(), text.end(), 'D', 'E');
  auto const value = parse_number<double>(text);
  if (!value) return std::nullopt;
  std::size_t const end = std::min(text.find('E'), text.size());
  std::size_t const point = std::min(text.find('.'), end);
  // A whole number, such as the 1 of unit links, was printed without its trailing zeros.
  if (point + 1 >= text.size()) return io::StatedValue{*value, 0};
  double const exponent =
      end < text.size() ? parse_number<int>(text.substr(end + 1)).value_or(0) : 0;
  auto const decimals = static_cast<double>(end - std::min(end, point + 1));
  return io::StatedValue{*value, std::pow(10.0, exponent - decimals)};
}

class NerscHeader {
 public:
  io::GaugeFileInfo info;

  [[gnu::cold]] explicit NerscHeader(AnyFile& file) : path_(file.path()) {
    info.file_bytes = file.size();
    std::string const start = file.read_text(0, max_text_bytes);
    std::size_t const end = read_lines(start);
    interpret();
    io::GaugeLayout& layout = info.layout;
    layout.offset = static_cast<std::int64_t>(end + (start.substr(end, 2) == "\r\n" ? 2 : 1));
    skip_blanks(file, start, static_cast<std::int64_t>(end));
    check_file_length(info, file);
    if (order_is_open_)
      layout.big_endian = misfit(file, layout.offset, true) <= misfit(file, layout.offset, false);
  }

  /// The label is a bare IEEE32 or IEEE64, which programs take for either byte order.
  bool order_is_open() const { return order_is_open_; }

 private:
  /// Returns where the line END_HEADER ends, before its line break.
  std::size_t read_lines(std::string_view text) {
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
      end = text.find_first_of("\r\n", at);
      if (end == std::string_view::npos) break;
      std::string const clean = normalize_text(text.substr(at, end - at));
      std::string_view const line = trim(clean);
      if (ascii_upper(line) == "END_HEADER") return end;
      std::size_t const equals = line.find('=');
      if (equals != std::string_view::npos && equals > 0) {
        add(std::string(trim(line.substr(0, equals))), std::string(trim(line.substr(equals + 1))));
      } else if (!line.empty() && !starts_like_nersc(line) && info.other_contents.empty()) {
        info.other_contents.emplace_back("the free text in its header");
      }
    }
    if (std::ssize(text) == max_text_bytes) {
      fail(ErrorKind::format, path_, "has no END_HEADER within ", max_text_bytes, " bytes");
    }
    fail(ErrorKind::corrupt, path_, "is truncated or damaged: its header has no END_HEADER");
  }

  void add(std::string const& key, std::string const& value) {
    std::string const upper = ascii_upper(key);
    if (upper == logical_name_key) {
      info.metadata.logical_name = value;
    } else if (!is_layout_key(upper)) {
      info.metadata.entries.emplace_back(key, value);
    } else if (!value.empty()) {
      // Blocks of another program's own keys are in lower case, and must not override the format's.
      auto& values = key == upper ? keys_ : loose_keys_;
      auto const [held, is_new] = values.emplace(upper, value);
      if (!is_new && key == upper && held->second != value) {
        fail(ErrorKind::format, path_, upper, " is both ", quote(held->second), " and ",
             quote(value));
      }
    }
  }

  /// Empty if it is absent.
  std::string value(std::string const& key) const {
    for (auto const* values : {&keys_, &loose_keys_}) {
      if (auto const found = values->find(key); found != values->end()) return found->second;
    }
    return {};
  }

  [[noreturn]] void refuse(std::string const& key, std::string_view expected) const {
    if (value(key).empty()) fail(ErrorKind::format, path_, "the header has no ", key);
    // Sound files hold other fields and other kinds of numbers.
    throw Error(ErrorKind::format, path_,
                concat(key, " is ", quote(value(key)), ", not ", expected),
                key == "DATATYPE" || key == "FLOATING_POINT");
  }

  std::optional<io::StatedValue> stated(std::string const& key) const {
    auto const number = parse_stated(value(key));
    if (!number && !value(key).empty()) refuse(key, "a number");
    return number;
  }

  void interpret() {
    io::GaugeLayout& layout = info.layout;
    std::string const type = ascii_upper(value("DATATYPE"));
    if (type != "4D_SU3_GAUGE" && type != "4D_SU3_GAUGE_3X3") {
      refuse("DATATYPE", "4D_SU3_GAUGE or 4D_SU3_GAUGE_3x3");
    }
    layout.rows = type.ends_with("3X3") ? 3 : 2;
    for (int axis = 0; axis < 4; ++axis) {
      std::string const key = concat("DIMENSION_", axis + 1);
      layout.dims[axis] = parse_number<int>(value(key)).value_or(0);
      if (layout.dims[axis] < 1) refuse(key, "a positive extent");
    }
    std::string const label = value("FLOATING_POINT");
    std::string const number = label.empty() ? "IEEE32BIG" : ascii_upper(label);
    std::string const order = number.substr(std::min<std::size_t>(6, number.size()));
    if ((!number.starts_with("IEEE32") && !number.starts_with("IEEE64")) ||
        (!order.empty() && order != "BIG" && order != "LITTLE")) {
      refuse("FLOATING_POINT", "IEEE32 or IEEE64, with BIG or LITTLE");
    }
    layout.bits = number.starts_with("IEEE64") ? 64 : 32;
    layout.big_endian = order != "LITTLE";
    order_is_open_ = order.empty();
    if (!value("CHECKSUM").empty()) {
      auto const sum = parse_hex_word(value("CHECKSUM"));
      if (!sum) refuse("CHECKSUM", "32 bits in hexadecimal");
      info.checksum = io::GaugeChecksum{*sum};
    }
    info.plaquette = stated("PLAQUETTE");
    info.link_trace = stated("LINK_TRACE");
  }

  /// The links start directly after the line break, unless an editor has left more white space.
  /// They may start with such bytes themselves, so the place is taken where they are in SU(3).
  /// Failing that, the length decides, if a checksum can show that nothing was appended instead.
  void skip_blanks(AnyFile& file, std::string const& start, std::int64_t end) {
    io::GaugeLayout& layout = info.layout;
    std::int64_t const by_length =
        info.file_bytes - checked_payload_bytes(layout).value_or(max_size);
    if (by_length <= end || by_length == layout.offset) return;
    auto const follows_blanks = [&](std::int64_t at) {
      return at <= std::ssize(start) && trim(normalize_text(start.substr(end, at - end))).empty();
    };
    auto const holds_su3 = [&](std::int64_t at) {
      return misfit(file, at, layout.big_endian) < 1e-6 ||
             (order_is_open_ && misfit(file, at, !layout.big_endian) < 1e-6);
    };
    std::vector<std::int64_t> places{by_length};
    for (auto at = end + 1; at < std::min(by_length, end + 256); ++at) places.push_back(at);
    auto const found = std::ranges::find_if(
        places, [&](std::int64_t at) { return follows_blanks(at) && holds_su3(at); });
    if (found != places.end()) {
      layout.offset = *found;
    } else if (follows_blanks(by_length) && info.checksum) {
      layout.offset = by_length;
    }
  }

  /// How far from SU(3) the first links are, if they are read this way.
  double misfit(AnyFile& file, std::int64_t offset, bool big_endian) const {
    io::GaugeLayout layout = info.layout;
    layout.big_endian = big_endian;
    std::vector<std::byte> bytes(std::min(layout.payload_bytes(), 16 * layout.site_bytes()));
    file.read(offset, bytes);
    double sum = 0;
    for (std::size_t at = 0; at < bytes.size(); at += layout.site_bytes() / 4) {
      sum += std::fmin(1, su3_misfit(decode_link(layout, bytes.data() + at)));
    }
    return sum;
  }

  std::string path_;
  std::map<std::string, std::string> keys_;
  std::map<std::string, std::string> loose_keys_;
  bool order_is_open_ = false;
};

/// Its length does not depend on the checksum. Throws if an entry would not read back as it is.
[[gnu::cold]] inline std::string nersc_header(io::GaugeFileInfo const& info) {
  io::GaugeLayout const& layout = info.layout;
  auto entries = info.metadata.entries;
  if (!info.metadata.logical_name.empty()) {
    entries.emplace_back(logical_name_key, info.metadata.logical_name);
  }
  std::string text = "BEGIN_HEADER\n";
  auto const add = [&](std::string const& key, std::string const& value) {
    text += concat(key, " = ", value, "\n");
  };
  auto const add_unless_given = [&](std::string const& key, std::string const& value) {
    if (std::none_of(entries.begin(), entries.end(),
                     [&](auto const& e) { return e.first == key; })) {
      add(key, value);
    }
  };
  add_unless_given("HDR_VERSION", "1.0");
  add("DATATYPE", layout.rows == 3 ? "4D_SU3_GAUGE_3x3" : "4D_SU3_GAUGE");
  add_unless_given("STORAGE_FORMAT", "1.0");
  for (int axis = 0; axis < 4; ++axis)
    add(concat("DIMENSION_", axis + 1), concat(layout.dims[axis]));
  add("LINK_TRACE", format_number(info.link_trace->value, std::chars_format::fixed, 13));
  add("PLAQUETTE", format_number(info.plaquette->value, std::chars_format::fixed, 13));
  for (int axis = 0; axis < 4; ++axis) add_unless_given(concat("BOUNDARY_", axis + 1), "PERIODIC");
  add("CHECKSUM", checksum_text(io::GaugeFormat::nersc, *info.checksum));
  add("FLOATING_POINT", concat("IEEE", layout.bits, layout.big_endian ? "BIG" : "LITTLE"));
  add_unless_given("SEQUENCE_NUMBER", "0");
  for (auto const& [key, value] : entries) {
    if (trim(key).empty() || key.find_first_of("=\r\n") != std::string::npos ||
        is_layout_key(ascii_upper(trim(key)))) {
      fail_usage("a NERSC header cannot take the further key ", quote(key));
    }
    if (value.find_first_of("\r\n") != std::string::npos) {
      fail_usage("the value of ", quote(key),
                 " has a line break, which a NERSC header cannot hold");
    }
    add(key, value);
  }
  text += "END_HEADER\n";
  if (std::ssize(text) > max_text_bytes)
    fail_usage("the header exceeds ", max_text_bytes, " bytes");
  return text;
}

}  // namespace latkit::detail::gauge
