// The 16-bit shared-exponent code of compressed eigenvectors, on Views. It is not IEEE half
// precision: each group of floats shares an exponent, and the error is at most 2.2e-5 of the
// group's largest magnitude.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cstdint>
#include <latkit/codec/detail/fp16_tiles.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/error.hpp>

namespace latkit {
namespace detail::fp16 {

inline constexpr int max_row_floats = 1 << 28;

template <class View, class T, class Exec>
concept FlatViewOf = ViewOfRank<View, 1> && std::same_as<typename View::non_const_value_type, T> &&
                     Reaches<Exec, typename View::memory_space>;

inline void check_row(codec::Fp16Row const& row) {
  if (row.group < 1 || row.exact < 0 || row.coded < 0 || row.coded % row.group != 0 ||
      row.exact > max_row_floats || row.coded > max_row_floats || row.floats() == 0) {
    fail_usage("fp16: a row of ", row.exact, " exact and ", row.coded,
               " coded floats in groups of ", row.group,
               " is invalid; it needs 1 to 2^28 of either, in whole groups");
  }
}

template <class Values, class Code>
std::int64_t count_rows(codec::Fp16Row const& row, Values const& values, Code const& code) {
  check_row(row);
  if (!values.span_is_contiguous() || !code.span_is_contiguous()) {
    fail_usage("fp16: the Views must be contiguous");
  }
  auto const floats = static_cast<std::int64_t>(values.size());
  std::int64_t const rows = floats / row.floats();
  if (floats % row.floats() != 0) {
    fail_usage("fp16: ", floats, " floats are not a multiple of ", row.floats());
  }
  if (static_cast<std::int64_t>(code.size()) != rows * row.words()) {
    fail_usage("fp16: ", floats, " floats take ", rows * row.words(), " words, not ", code.size());
  }
  return rows;
}

/// How many rows a host thread takes at a time.
inline std::int64_t rows_per_task(codec::Fp16Row const& row) {
  return 16 * divide_up(1024, row.floats());
}

template <HostExecutionSpace Exec>
void decode_by_vector(Exec const& exec, codec::Fp16Row row, float* values, std::byte const* code,
                      std::int64_t rows) {
  std::int64_t const step = rows_per_task(row);
  bool const streaming = 4 * rows * row.floats() > simd::streaming_threshold_bytes;
  Kokkos::parallel_for("latkit::fp16::decode", Range<Exec>(exec, 0, divide_up(rows, step)),
                       [=](std::int64_t task) {
                         std::int64_t const first = task * step;
                         decode_rows(row, values + first * row.floats(), code + first * row.bytes(),
                                     std::min(step, rows - first), streaming);
                         if (streaming) simd::finish_streaming();
                       });
}

template <HostExecutionSpace Exec>
std::int64_t encode_by_vector(Exec const& exec, codec::Fp16Row row, std::byte* code,
                              float const* values, std::int64_t rows) {
  std::int64_t const step = rows_per_task(row);
  std::int64_t first_bad = 0;
  Kokkos::parallel_reduce(
      "latkit::fp16::encode", Range<Exec>(exec, 0, divide_up(rows, step)),
      [=](std::int64_t task, std::int64_t& bad) {
        auto const encode = [&](std::int64_t first, std::int64_t count) {
          return encode_rows(row, code + first * row.bytes(), values + first * row.floats(), count);
        };
        std::int64_t r = task * step;
        if (encode(r, std::min(step, rows - r))) return;
        while (encode(r, 1)) ++r;
        bad = std::min(bad, r);
      },
      Kokkos::Min<std::int64_t>(first_bad));
  return first_bad;
}

/// Queues the form that suits `exec`.
template <ExecutionSpace Exec>
void decode_on(Exec const& exec, codec::Fp16Row const& row, float* values, Word const* words,
               std::int64_t rows, [[maybe_unused]] LaunchShape const& launch) {
  if constexpr (CpuForms<Exec>) {
    decode_by_vector(exec, row, values, reinterpret_cast<std::byte const*>(words), rows);
  } else {
    decode_by_tile(exec, row, values, words, rows, launch);
  }
}

}  // namespace detail::fp16

namespace codec {

/// The 16-bit words that `floats` values take in groups of `group`. Local. Throws unless
/// `group` is positive.
constexpr std::int64_t fp16_words(std::int64_t floats, int group) {
  if (group < 1) detail::fail_usage("fp16: a group cannot have ", group, " floats");
  return floats + floats / group;
}

/// Decodes rows. Local; queued on `exec`. Throws if the sizes do not fit the row.
template <ExecutionSpace Exec, detail::fp16::FlatViewOf<float, Exec> Values,
          detail::fp16::FlatViewOf<std::uint16_t, Exec> Code>
void fp16_decode(Exec const& exec, Values const& values, Code const& code, Fp16Row const& row,
                 LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::fp16_decode");
  std::int64_t const rows = detail::fp16::count_rows(row, values, code);
  detail::fp16::decode_on(exec, row, values.data(), code.data(), rows, launch);
}

/// Encodes rows. Local; blocks. Throws if the sizes do not fit the row, or if a coded value is NaN,
/// infinite or above 2.6e33 in magnitude.
template <ExecutionSpace Exec, detail::fp16::FlatViewOf<std::uint16_t, Exec> Code,
          detail::fp16::FlatViewOf<float, Exec> Values>
void fp16_encode(Exec const& exec, Code const& code, Values const& values, Fp16Row const& row,
                 [[maybe_unused]] LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::fp16_encode");
  std::int64_t const rows = detail::fp16::count_rows(row, values, code);
  std::int64_t bad = 0;
  if constexpr (detail::CpuForms<Exec>) {
    auto* const bytes = reinterpret_cast<std::byte*>(code.data());
    bad = detail::fp16::encode_by_vector(exec, row, bytes, values.data(), rows);
  } else {
    bad = detail::fp16::encode_by_tile(exec, row, code.data(), values.data(), rows, launch);
  }
  if (bad < rows) {
    detail::fail_usage("fp16: floats ", bad * row.floats(), " to ", (bad + 1) * row.floats() - 1,
                       " include ", detail::fp16::unencodable);
  }
}

/// Decodes plain groups of `group` floats. Local; queued on `exec`. Throws if the sizes do not fit.
template <ExecutionSpace Exec, ViewOfRank<1> Values, ViewOfRank<1> Code>
void fp16_decode(Exec const& exec, Values const& values, Code const& code, int group,
                 LaunchShape const& launch = {}) {
  fp16_decode(exec, values, code, Fp16Row{0, group, group}, launch);
}

/// Encodes plain groups of `group` floats. Local; blocks. Throws if the sizes do not fit, or the
/// code cannot hold a value.
template <ExecutionSpace Exec, ViewOfRank<1> Code, ViewOfRank<1> Values>
void fp16_encode(Exec const& exec, Code const& code, Values const& values, int group,
                 LaunchShape const& launch = {}) {
  fp16_encode(exec, code, values, Fp16Row{0, group, group}, launch);
}

}  // namespace codec
}  // namespace latkit
