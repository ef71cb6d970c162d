// A tuner's results as a text file. docs/tuning.md describes it.
#pragma once

#include <array>
#include <chrono>
#include <cmath>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/pinned.hpp>
#include <latkit/io/storage/detail/publication.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/stencil/tuning_cache.hpp>
#include <thread>

namespace latkit {
namespace detail {

inline constexpr std::int64_t max_tuning_file_bytes = 16 << 20;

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

class TuningFile final : public TuningCache {
 public:
  TuningFile(StoragePointer storage, std::string path)
      : storage_(std::make_shared<AnchoredStorage>(std::move(storage))), path_(std::move(path)) {}

  std::string name() const override { return path_; }

  std::vector<TuningEntry> load(std::vector<std::string>& notices) const override {
    TuningText text = parse_tuning_text(read(path_));
    if (!text.damage.empty()) {
      notices.push_back(concat(path_, ": damaged entries are ignored; ", text.damage));
    }
    return std::move(text.entries);
  }

  /// Reads again under the lock, so that jobs that share the file lose nothing.
  void store(TuningEntry const& entry, std::vector<std::string>& notices) const override {
    auto const place = lock();
    std::string const old = read(place->target());
    TuningText text = parse_tuning_text(old);
    if (!text.damage.empty()) {
      // It may be some other file of the user's, given by mistake.
      std::string kept = path_ + ".damaged";
      for (int i = 2; storage_->exists(kept); ++i) kept = concat(path_, ".damaged-", i);
      FilePublication copy(storage_, {.path = kept, .overwrite = false});
      copy.commit_contents(old);
      notices.push_back(concat(path_, ": its old contents are kept as ", kept));
    }
    std::erase_if(text.entries, [&](TuningEntry const& other) { return other.has_key_of(entry); });
    text.entries.push_back(entry);
    std::string const contents = format_tuning_text(text.entries);
    if (std::ssize(contents) > max_tuning_file_bytes) {
      fail(ErrorKind::usage, path_, "would exceed the limit of ", max_tuning_file_bytes, " bytes");
    }
    place->commit_contents(contents);
    notices.insert(notices.end(), place->notices().begin(), place->notices().end());
  }

 private:
  std::string read(std::string const& path) const {
    return storage_->exists(path) ? storage_->read_file(path, max_tuning_file_bytes) : "";
  }

  /// Another job holds it only for a moment.
  std::unique_ptr<FilePublication> lock() const {
    for (int milliseconds = 2;; milliseconds *= 2) {
      try {
        return std::make_unique<FilePublication>(storage_, OutputRequest{path_});
      } catch (Error const& error) {
        if (error.kind() != ErrorKind::io || milliseconds > 128) throw;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    }
  }

  StoragePointer storage_;
  std::string path_;
};

}  // namespace detail

namespace io {

/// Local. A file, which need not exist yet, for `TunerOptions::cache`. Each result is merged into
/// it as soon as it is known. Throws nothing.
template <Storage S = PosixStorage>
std::shared_ptr<TuningCache const> tuning_file(std::string const& path, S const& storage = S()) {
  return std::make_shared<detail::TuningFile const>(detail::erase_storage(storage), path);
}

}  // namespace io
}  // namespace latkit
