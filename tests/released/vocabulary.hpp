// What the uses of released names are written with.
#pragma once

#include <doctest/doctest.h>

#include <Kokkos_Core.hpp>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "headers.hpp"

// Outside namespace latkit, as a user's program is. Names are qualified, so that one that moves to
// another namespace is not found by its arguments.
namespace released {

namespace codec = latkit::codec;
namespace io = latkit::io;
using std::int64_t;
using std::same_as;
using std::string;
using std::uint64_t;

using Exec = Kokkos::DefaultExecutionSpace;
using Host = Kokkos::DefaultHostExecutionSpace;
using Memory = Exec::memory_space;
using Complex = Kokkos::complex<float>;
using DoubleComplex = Kokkos::complex<double>;
using Bytes = std::span<std::byte>;
using ConstBytes = std::span<std::byte const>;
using Strings = std::vector<string>;
using Errors = std::vector<latkit::Error>;
using Coord4 = latkit::Coord<4>;
using Coord5 = latkit::Coord<5>;
using Box4 = latkit::Box<4>;
using Lattice4 = latkit::Lattice<4>;
using Lattice5 = latkit::Lattice<5>;
using Scalars = latkit::Field<double, 4>;
using Spinors = latkit::Field<Complex, 5>;

// A user's own types, with no more than the released concepts ask for. They are never run.

struct OwnMap {
  int64_t operator()(int64_t site) const;
};

template <class T>
struct OwnAccessor {
  T& operator()(int64_t site, int component) const;
};

template <class T, int N>
struct OwnField {
  static constexpr int axes = N;
  using value_type = T;
  using memory_space = Memory;

  latkit::Lattice<N> const& lattice() const;
  latkit::Parity parity() const;
  int components() const;
  OwnAccessor<T> accessor() const;
};

struct OwnLinks : OwnField<DoubleComplex, 4> {
  static constexpr int colours = 3;
};

struct OwnReadableFile {
  int64_t size();
  std::size_t read_at(int64_t offset, Bytes bytes);
};

struct OwnWritableFile : OwnReadableFile {
  std::size_t write_at(int64_t offset, ConstBytes bytes);
  void truncate(int64_t bytes);
  void sync();
  void close();
};

struct OwnReadableStorage {
  OwnReadableFile open(string const& path);
  latkit::PathKind kind(string const& path);
  std::vector<latkit::DirectoryEntry> list(string const& path);
};

struct OwnStorage : OwnReadableStorage {
  OwnWritableFile open_for_writing(string const& path, latkit::WriteMode mode);
  void make_directory(string const& path);
  void sync_directory(string const& path);
  void rename(string const& from, string const& to);
  void remove(string const& path);
  std::unique_ptr<int> lock(string const& path);
};

struct OwnChecksum {
  static std::uint32_t update(std::uint32_t crc, ConstBytes bytes);
};

/// Whether the enumerators have the values 0, 1, 2 and so on.
template <class Enum, std::size_t Count>
constexpr bool count_from_zero(Enum const (&enumerators)[Count]) {
  for (std::size_t i = 0; i < Count; ++i) {
    if (static_cast<std::size_t>(enumerators[i]) != i) return false;
  }
  return true;
}

/// Whether `constant` has both the type and the value.
template <class T, class Actual>
constexpr bool is_constant(Actual constant, T value) {
  return same_as<Actual, T> && constant == value;
}

}  // namespace released
