// SHA-256, for fixtures that state their results by hash.
#pragma once

#include <common/scratch.hpp>
#include <span>

#include "checks.hpp"

namespace latkit::test {

/// Local. The folder reaches the shell as a variable, so any path works.
inline std::string sha256(std::span<std::byte const> bytes) {
  tools::Scratch const scratch(MPI_COMM_SELF);
  write_all(scratch / "bytes", {reinterpret_cast<char const*>(bytes.data()), bytes.size()});
  setenv("LATKIT_TEST_FOLDER", scratch.path().c_str(), 1);
  CHECK(std::system("cd \"$LATKIT_TEST_FOLDER\" && sha256sum bytes > sum") == 0);
  return read_all(scratch / "sum").substr(0, 64);
}

}  // namespace latkit::test
