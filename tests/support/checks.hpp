// What all tests share. They use CHECK, never REQUIRE, so that the ranks stay in step.
#pragma once

#include <doctest/doctest.h>

#include <Kokkos_Core.hpp>
#include <common/session.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <latkit/core/communicator.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/core/hash.hpp>
#include <random>
#include <sstream>
#include <string>

namespace latkit::test {

using Exec = Kokkos::DefaultExecutionSpace;
using Complex = Kokkos::complex<float>;
using tools::world_rank;
using tools::world_size;

/// On a GPU, a stream of its own. Partitioning OpenMP would only give the default instance again.
template <ExecutionSpace E = Exec>
E another_instance() {
  if constexpr (HostExecutionSpace<E> && std::constructible_from<E, int>) {
    return E(E().concurrency());
  } else {
    return Kokkos::Experimental::partition_space(E(), std::vector<int>{1})[0];
  }
}

inline bool& skipped() {
  static bool value = false;
  return value;
}

/// A folder of files that other programs wrote, or an empty string and a skip if it is absent.
inline std::string fixture_folder(std::string const& name) {
  char const* const root = std::getenv("LATKIT_FIXTURES");
  if (root != nullptr && std::filesystem::is_directory(root + ("/" + name)))
    return root + ("/" + name);
  MESSAGE("skipped: LATKIT_FIXTURES has no folder " << name);
  skipped() = true;
  return {};
}

/// The same sequence on every rank.
class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}
  std::uint32_t bits() { return static_cast<std::uint32_t>(engine_()); }
  /// From `low` to `high`, both included.
  int between(int low, int high) { return low + static_cast<int>(bits() % (high - low + 1)); }

 private:
  std::mt19937 engine_;
};

/// Checks that `call` throws an Error of `kind` whose message has each of `parts`.
inline std::string check_local_error(ErrorKind kind, std::vector<std::string> const& parts,
                                     std::function<void()> const& call) {
  std::string message = "nothing was thrown";
  std::string_view thrown = "none";
  try {
    call();
  } catch (Error const& error) {
    message = error.what();
    thrown = to_string(error.kind());
  }
  INFO(message);
  CHECK(std::string(thrown) == std::string(to_string(kind)));
  for (std::string const& part : parts) {
    INFO("expected: " << part);
    CHECK(message.find(part) != std::string::npos);
  }
  return message;
}

/// The same, and that all ranks have the same message.
inline void check_error(ErrorKind kind, std::vector<std::string> const& parts,
                        std::function<void()> const& call) {
  std::string const mine = check_local_error(kind, parts, call);
  std::string first = mine;
  Communicator(MPI_COMM_WORLD).broadcast(first);
  CHECK(mine == first);
}

/// Rank 0 acts while the others wait.
inline void on_root(std::function<void()> const& action) {
  MPI_Barrier(MPI_COMM_WORLD);
  Communicator(MPI_COMM_WORLD).on_root(action);
}

inline std::string read_all(std::string const& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

inline void write_all(std::string const& path, std::string const& contents) {
  std::ofstream(path, std::ios::binary) << contents;
}

inline std::string replaced(std::string text, std::string const& from, std::string const& to) {
  CHECK(text.find(from) != std::string::npos);
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// The world's ranks in reverse order.
class ReversedWorld {
 public:
  MPI_Comm handle() const { return comm_.handle(); }

 private:
  Communicator comm_ = Communicator(MPI_COMM_WORLD).split(0, -world_rank());
};

template <class View>
auto on_host(View const& view) {
  Kokkos::fence();
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
}

inline bool mentions(std::vector<std::string> const& notices, std::string const& part) {
  return std::ranges::any_of(
      notices, [&](std::string const& notice) { return notice.find(part) != std::string::npos; });
}

}  // namespace latkit::test
