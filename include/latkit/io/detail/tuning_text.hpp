// The text of a tuner's cache file. docs/guide/tuning.md describes it.
#pragma once

#include <array>
#include <cmath>
#include <latkit/io/detail/text.hpp>
#include <latkit/stencil/tuning_cache.hpp>
#include <vector>

namespace latkit::detail {

/// In the order in which they are written. The last shows that an entry was not cut short.
inline constexpr std::array<std::string_view, 6> tuning_keys{"problem",  "hardware", "version",
                                                             "variants", "choice",   "seconds"};

/// Writes as %XX whatever an editor or the reader might change.
inline std::string escape_tuning_text(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto const byte = static_cast<unsigned char>(text[i]);
    bool const lone_space = byte == ' ' && i > 0 && i + 1 < text.size() && text[i - 1] != ' ';
    if (lone_space || (byte > ' ' && byte <= '~' && byte != '#' && byte != '%')) {
      result += text[i];
    } else {
      result += concat(byte < 16 ? "%0" : "%", ascii_upper(format_number(int{byte}, 16)));
    }
  }
  return result;
}

inline std::optional<std::string> unescape_tuning_text(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (blanks.find(text[i]) != std::string_view::npos) {
      if (i > 0 && blanks.find(text[i - 1]) == std::string_view::npos) result += ' ';
    } else if (text[i] != '%') {
      result += text[i];
    } else {
      auto const byte = parse_number<unsigned char>(text.substr(i + 1, 2), 16);
      if (!byte || i + 2 >= text.size()) return std::nullopt;
      result += static_cast<char>(*byte);
      i += 2;
    }
  }
  return result;
}

inline std::string format_tuning_text(std::vector<TuningEntry> const& entries) {
  std::string text = "# latkit tuning cache. Remove an entry to have it measured again.\n";
  for (TuningEntry const& entry : entries) {
    std::array<std::string, tuning_keys.size()> const values{
        entry.problem, entry.hardware,
        entry.version, entry.variants,
        entry.choice,  format_number(entry.seconds, std::chars_format::general, 4)};
    text += '\n';
    for (std::size_t i = 0; i < values.size(); ++i) {
      text += concat(tuning_keys[i], " = ", escape_tuning_text(values[i]), "\n");
    }
  }
  return text;
}

struct TuningText {
  std::vector<TuningEntry> entries;
  /// The first fault; empty if there is none.
  std::string damage;
};

/// An entry runs from one `problem` to the next. One that is not whole is left out.
inline TuningText parse_tuning_text(std::string_view bytes) {
  TuningText result;
  std::array<std::string, tuning_keys.size()> values;
  std::int64_t start = 0;
  bool broken = false;
  auto const damage = [&](std::int64_t line, std::string_view cause) {
    if (result.damage.empty()) result.damage = concat("line ", line, ": ", cause);
    broken = true;
  };
  auto const finish_entry = [&] {
    for (std::size_t i = 0; i < values.size() && start > 0; ++i) {
      if (values[i].empty()) damage(start, concat("the entry has no ", tuning_keys[i]));
    }
    double const seconds = parse_number<double>(values[5]).value_or(-1);
    if (start > 0 && !(std::isfinite(seconds) && seconds >= 0)) {
      damage(start, concat("the entry's seconds are ", quote(values[5])));
    }
    if (start > 0 && !broken) {
      result.entries.push_back({values[0], values[1], values[2], values[3], values[4], seconds});
    }
    values = {};
    broken = false;
  };
  std::string const text = normalize_text(bytes);
  for_each_line(text, [&](std::int64_t number, std::string_view line) {
    auto const equals = line.find('=');
    std::string key(trim(line.substr(0, equals)));
    std::transform(key.begin(), key.end(), key.begin(), ascii_lower);
    std::size_t const index =
        std::find(tuning_keys.begin(), tuning_keys.end(), key) - tuning_keys.begin();
    if (index == 0) {
      finish_entry();
      start = number;
    }
    auto const value = unescape_tuning_text(trim(line.substr(equals + 1)));
    if (equals == std::string_view::npos || index == values.size() || start == 0 || !value ||
        !values[index].empty()) {
      return damage(number, concat(quote(line), " makes no sense here"));
    }
    values[index] = *value;
  });
  finish_entry();
  return result;
}

}  // namespace latkit::detail
