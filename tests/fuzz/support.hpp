// What the fuzz targets share.
#pragma once

#include <fstream>
#include <latkit/core/hash.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/io/storage/memory.hpp>
#include <sstream>

namespace latkit::fuzz {

/// `run` returns, or throws an Error to refuse its input. It accepts each of its `seeds`.
struct Target {
  std::string name;
  void (*run)(std::string const& input);
  std::vector<std::string> (*seeds)();
};

/// Not a std::exception, so that the library cannot pass it off as an Error.
struct Finding {
  std::string what;
};

inline void expect(bool holds, char const* what) {
  if (!holds) throw Finding{what};
}

/// Whether the input was accepted. A refusal must name the file, and blame its contents.
inline bool accepts(Target const& target, std::string const& input) {
  try {
    target.run(input);
    return true;
  } catch (Error const& error) {
    if (error.path().empty() || error.kind() == ErrorKind::memory) throw Finding{error.what()};
    return false;
  }
}

inline std::string golden(std::string const& name) {
  std::ostringstream contents;
  contents << std::ifstream(LATKIT_GOLDEN "/" + name, std::ios::binary).rdbuf();
  expect(!contents.str().empty(), "a golden file is missing");
  return contents.str();
}

/// One input stands for several files, with this between them.
inline constexpr char const* file_break = "\n--next file--\n";

/// `count` files, of which the last ones may be empty.
inline std::vector<std::string> split_files(std::string_view input, std::size_t count) {
  std::vector<std::string> files;
  while (files.size() < count) {
    files.emplace_back(input.substr(0, input.find(file_break)));
    input.remove_prefix(std::min(input.size(), files.back().size() + std::strlen(file_break)));
  }
  return files;
}

/// Empty files are left out.
inline detail::StoragePointer storage_with(std::map<std::string, std::string> const& files) {
  auto storage = detail::erase_storage(io::MemoryStorage());
  for (auto const& [path, contents] : files) {
    storage->make_directories(detail::parent_path(path), false);
    if (!contents.empty()) storage->write_file(path, contents, false);
  }
  return storage;
}

/// Ends `bytes` with the hash of the rest, which no fuzzer would guess.
inline std::string with_closing_hash(std::string bytes) {
  if (bytes.size() < 8) return bytes;
  std::uint64_t const hash = xxh3(std::as_bytes(std::span(bytes).first(bytes.size() - 8)));
  std::memcpy(&bytes[bytes.size() - 8], &hash, 8);
  return bytes;
}

}  // namespace latkit::fuzz
