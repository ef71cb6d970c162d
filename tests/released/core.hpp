// The released names of core/.
#pragma once

#include "structs.hpp"

namespace released {

static_assert(same_as<decltype(latkit::version), std::string_view const>);

// Concepts.

static_assert(latkit::ExecutionSpace<Exec> && !latkit::ExecutionSpace<Memory>);
static_assert(latkit::MemorySpace<Memory> && !latkit::MemorySpace<Exec>);
static_assert(latkit::Space<Exec> && latkit::Space<Memory> && !latkit::Space<int>);
static_assert(latkit::ViewOfRank<Kokkos::View<int**>, 2>);
static_assert(!latkit::ViewOfRank<Kokkos::View<int**>, 1>);
static_assert(latkit::Reaches<Exec, Memory>);
static_assert(latkit::HostExecutionSpace<Host> && !latkit::HostExecutionSpace<Kokkos::HostSpace>);
static_assert(same_as<latkit::DefaultMemorySpace, Memory>);

// Coordinates.

static_assert(is_constant<int>(latkit::max_axes, 6));
static_assert(same_as<decltype(Coord4::values), int[4]>);
static_assert(Coord4{.values = {1, 2, 3, 4}} == Coord4{1, 2, 3, 4});
static_assert(Coord4::filled(0) == Coord4());

static_assert(requires(Coord4 point, Coord4 const fixed, latkit::Coord<2> const axes) {
  { point[0] } -> same_as<int&>;
  { fixed[0] } -> same_as<int>;
  { Coord4::filled(1) } -> same_as<Coord4>;
  { fixed + point } -> same_as<Coord4>;
  { fixed - point } -> same_as<Coord4>;
  { fixed* point } -> same_as<Coord4>;
  { fixed / point } -> same_as<Coord4>;
  { latkit::volume(fixed) } -> same_as<int64_t>;
  { latkit::linear_index(point, fixed) } -> same_as<int64_t>;
  { latkit::point_at(0, fixed) } -> same_as<Coord4>;
  { latkit::select_axes(fixed, axes) } -> same_as<latkit::Coord<2>>;
  { latkit::divides(point, fixed) } -> same_as<bool>;
  { latkit::to_string(fixed) } -> same_as<string>;
});

// The types do not show the order of these arguments.
static_assert(latkit::linear_index<2>({1, 2}, {4, 8}) == 9);
static_assert(latkit::divides<2>({2, 2}, {4, 8}));

RELEASED_STRUCT(Box4, (Coord4, origin), (Coord4, extents));

static_assert(requires(Box4 const box, Box4 const other, Coord4 const point) {
  { box.volume() } -> same_as<int64_t>;
  { box.contains(point) } -> same_as<bool>;
  { box.point(0) } -> same_as<Coord4>;
  { box.index(point) } -> same_as<int64_t>;
  { box == other } -> same_as<bool>;
  { latkit::intersect(box, other) } -> same_as<Box4>;
});

// Errors and hashes.

static_assert(count_from_zero({latkit::ErrorKind::usage, latkit::ErrorKind::format,
                               latkit::ErrorKind::corrupt, latkit::ErrorKind::io,
                               latkit::ErrorKind::memory}));
static_assert(std::derived_from<latkit::Error, std::runtime_error> && std::copyable<latkit::Error>);

static_assert(requires(latkit::Error const error, latkit::ErrorKind kind, ConstBytes bytes) {
  latkit::Error(kind, "path", "cause");
  { error.kind() } noexcept -> same_as<latkit::ErrorKind>;
  { error.path() } noexcept -> same_as<string const&>;
  { error.cause() } noexcept -> same_as<string const&>;
  { error.naming("path") } -> same_as<latkit::Error>;
  { latkit::to_string(kind) } -> same_as<std::string_view>;
  { latkit::xxh3(bytes) } -> same_as<uint64_t>;
  { latkit::xxh3(bytes, 7) } -> same_as<uint64_t>;
});

// Communicators.

static_assert(std::copyable<latkit::Communicator>);

static_assert(requires(latkit::Communicator const comm, MPI_Comm handle, MPI_Op operation,
                       std::span<double> values, string text, Errors const errors,
                       std::optional<latkit::Error> const error, std::function<void()> const work) {
  latkit::Communicator(handle).rank();
  { comm.handle() } -> same_as<MPI_Comm>;
  { comm.rank() } -> same_as<int>;
  { comm.size() } -> same_as<int>;
  { comm.is_root() } -> same_as<bool>;
  { comm.next_tag() } -> same_as<int>;
  { comm.split(0, 0) } -> same_as<latkit::Communicator>;
  { comm.all_reduce(values, operation) } -> same_as<void>;
  { comm.all_reduce(1.0, operation) } -> same_as<double>;
  { comm.all_reduce(int64_t{1}, operation) } -> same_as<int64_t>;
  { comm.all_reduce(uint64_t{1}, operation) } -> same_as<uint64_t>;
  { comm.all_reduce(std::uint32_t{1}, operation) } -> same_as<std::uint32_t>;
  { comm.broadcast(text) } -> same_as<void>;
  { comm.broadcast(text, 1) } -> same_as<void>;
  { comm.all_gather(errors) } -> same_as<Errors>;
  { comm.throw_if_any(error) } -> same_as<void>;
  { comm.collectively(work) } -> same_as<void>;
  { comm.in_turns(2, work) } -> same_as<void>;
  { comm.on_root(work) } -> same_as<void>;
  { comm.require_same(7, "what") } -> same_as<void>;
});

// Reports.

static_assert(count_from_zero({latkit::Phase::read, latkit::Phase::checksum, latkit::Phase::decode,
                               latkit::Phase::distribute, latkit::Phase::encode,
                               latkit::Phase::write, latkit::Phase::sync}));
static_assert(is_constant<std::array<latkit::Phase, 7>>(
    latkit::all_phases,
    {latkit::Phase::read, latkit::Phase::checksum, latkit::Phase::decode, latkit::Phase::distribute,
     latkit::Phase::encode, latkit::Phase::write, latkit::Phase::sync}));
static_assert(count_from_zero({latkit::Verified::no, latkit::Verified::crc,
                               latkit::Verified::index}));
static_assert(same_as<latkit::ProgressCallback, std::function<void(latkit::Progress const&)>>);

RELEASED_STRUCT(latkit::Throughput, (int64_t, bytes, 0), (double, seconds, 0));
RELEASED_STRUCT(latkit::Report, (latkit::Throughput, total), (latkit::PhaseTimes, phases),
                (latkit::Verified, verified, latkit::Verified::no), (Strings, notices));
RELEASED_STRUCT(latkit::Progress, (int64_t, done, 0), (int64_t, total, 0),
                (latkit::PhaseTimes, phases));

static_assert(requires(latkit::PhaseTimes times, latkit::PhaseTimes const fixed,
                       latkit::Throughput const throughput, latkit::Phase phase) {
  { times[phase] } -> same_as<latkit::Throughput&>;
  { fixed[phase] } -> same_as<latkit::Throughput const&>;
  { throughput.gigabytes_per_second() } -> same_as<double>;
  { latkit::to_string(phase) } -> same_as<std::string_view>;
  { latkit::to_string(latkit::Verified::crc) } -> same_as<std::string_view>;
});

// The storage concepts.

static_assert(count_from_zero({latkit::PathKind::missing, latkit::PathKind::file,
                               latkit::PathKind::directory}));
static_assert(count_from_zero({latkit::WriteMode::create, latkit::WriteMode::existing}));

RELEASED_STRUCT(latkit::DirectoryEntry, (string, name),
                (latkit::PathKind, kind, latkit::PathKind::file), (bool, is_link, false));

static_assert(latkit::ReadableFile<OwnReadableFile> && !latkit::ReadableFile<int>);
static_assert(latkit::WritableFile<OwnWritableFile> && !latkit::WritableFile<OwnReadableFile>);
static_assert(latkit::ReadableStorage<OwnReadableStorage> && !latkit::ReadableStorage<int>);
static_assert(latkit::Storage<OwnStorage> && !latkit::Storage<OwnReadableStorage>);

}  // namespace released
