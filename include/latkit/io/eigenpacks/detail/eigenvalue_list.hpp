// Eigenvalues in a user's text file: one a line or all on one, perhaps after their count.
#pragma once

#include <latkit/io/cevec/detail/eigenvalues.hpp>
#include <latkit/io/eigenpacks/detail/entry_points.hpp>

namespace latkit::detail::eigenpacks {

/// `stored` is the number of vectors that the list is for.
inline std::vector<double> parse_eigenvalue_list(std::string const& path, std::string_view bytes,
                                                 int stored) {
  std::string const text = normalize_text(bytes);
  std::vector<double> values;
  std::optional<std::int64_t> count;
  std::int64_t lines = 0;
  std::int64_t crowded_line = 0;
  for_each_line(text, [&](std::int64_t line, std::string_view rest) {
    ++lines;
    for (std::string_view word; !rest.empty(); rest = trim(rest.substr(word.size()))) {
      if (!word.empty() && crowded_line == 0) crowded_line = line;
      word = rest.substr(0, rest.find_first_of(blanks));
      if (values.empty() && is_digits(word)) count = parse_number<std::int64_t>(word);
      values.push_back(cevec::parse_eigenvalue(path, line, word));
    }
  });
  if (lines > 1 && crowded_line > 0) {
    fail(ErrorKind::format, path, "line ", crowded_line,
         " has several numbers; give one eigenvalue a line, and nothing else");
  }
  std::int64_t const after_first = std::ssize(values) - 1;
  if (!count || *count == 0 || (std::ssize(values) == stored && *count < stored - 1)) return values;
  if (*count != after_first || std::ssize(values) == stored) {
    fail(ErrorKind::format, path, "starts with ", *count,
         ", which may be a count or an eigenvalue: ", after_first, " values follow, for ", stored,
         " vectors; mend the count, or give the eigenvalue a decimal point");
  }
  values.erase(values.begin());
  return values;
}

LATKIT_ENTRY_POINT std::vector<double> read_eigenvalues(Access const& access,
                                                        std::string const& path, int stored,
                                                        int needed) {
  std::vector<double> values;
  access.comm.on_root([&] {
    if (access.storage->kind(path) != PathKind::file) {
      fail(ErrorKind::usage, path, "is not a file of eigenvalues");
    }
    constexpr std::int64_t most_bytes = 32 * cevec::max_eigenvalues;
    values = parse_eigenvalue_list(path, access.storage->read_file(path, most_bytes), stored);
    if (std::ssize(values) < needed) {
      fail(ErrorKind::usage, path, "has ", values.size(), " eigenvalues for ", needed, " vectors");
    }
  });
  access.comm.broadcast(values);
  return values;
}

}  // namespace latkit::detail::eigenpacks
