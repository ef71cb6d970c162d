// The 16-bit code on whole Views: checks of their sizes, and sharing rows among the host's threads.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/codec/detail/fp16_tiles.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/error.hpp>

namespace latkit::detail::fp16 {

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

}  // namespace latkit::detail::fp16
