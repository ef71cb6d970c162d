// The 16-bit shared-exponent code of compressed eigenvectors, on Views. It is not IEEE half
// precision: each group of floats shares an exponent, and the error is at most 2.2e-5 of the
// group's largest magnitude.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cstdint>
#include <latkit/codec/detail/fp16_views.hpp>
#include <latkit/codec/fp16_row.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/core/error.hpp>

namespace latkit::codec {

/// The 16-bit words that `floats` values take in groups of `group`. Local. Throws unless
/// `group` is positive.
constexpr std::int64_t fp16_words(std::int64_t floats, int group) {
  if (group < 1) detail::fail_usage("fp16: a group cannot have ", group, " floats");
  return floats + floats / group;
}

/// Decodes rows of the 16-bit shared-exponent code. Local; queued on `exec`. Throws if the sizes
/// do not fit the row.
///
/// @param exec It must reach both Views.
/// @param values The output: a contiguous 1-D View of float, with `row.floats()` for each row.
/// @param code A contiguous 1-D View of std::uint16_t, with `row.words()` for each row.
/// @param row The form of every row.
/// @param launch How a GPU shares out the work. It changes no result.
template <ExecutionSpace Exec, detail::fp16::FlatViewOf<float, Exec> Values,
          detail::fp16::FlatViewOf<std::uint16_t, Exec> Code>
void fp16_decode(Exec const& exec, Values const& values, Code const& code, Fp16Row const& row,
                 LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::fp16_decode");
  std::int64_t const rows = detail::fp16::count_rows(row, values, code);
  detail::fp16::decode_on(exec, row, values.data(), code.data(), rows, launch);
}

/// Encodes rows in the 16-bit shared-exponent code. A coded value is off by at most 2.2e-5 of its
/// group's largest magnitude.
///
/// Local; blocks. Throws if the sizes do not fit the row, or if a coded value is NaN, infinite or
/// above 2.6e33 in magnitude.
///
/// @param exec It must reach both Views.
/// @param code The output: a contiguous 1-D View of std::uint16_t, with `row.words()` for each
///   row.
/// @param values A contiguous 1-D View of float, with `row.floats()` for each row.
/// @param row The form of every row.
/// @param launch How a GPU shares out the work. It changes no result.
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

/// Decodes groups with no exact floats between them. Local; queued on `exec`. Throws if the sizes
/// do not fit.
///
/// @param exec It must reach both Views.
/// @param values The output: a contiguous View of float, in whole groups.
/// @param code A contiguous View of `fp16_words(values.size(), group)` std::uint16_t.
/// @param group How many floats share an exponent.
/// @param launch How a GPU shares out the work. It changes no result.
template <ExecutionSpace Exec, ViewOfRank<1> Values, ViewOfRank<1> Code>
void fp16_decode(Exec const& exec, Values const& values, Code const& code, int group,
                 LaunchShape const& launch = {}) {
  fp16_decode(exec, values, code, Fp16Row{0, group, group}, launch);
}

/// Encodes groups with no exact floats between them. Local; blocks. Throws if the sizes do not
/// fit, or the code cannot hold a value.
///
/// @param exec It must reach both Views.
/// @param code The output: a contiguous View of `fp16_words(values.size(), group)` std::uint16_t.
/// @param values A contiguous View of float, in whole groups.
/// @param group How many floats share an exponent.
/// @param launch How a GPU shares out the work. It changes no result.
template <ExecutionSpace Exec, ViewOfRank<1> Code, ViewOfRank<1> Values>
void fp16_encode(Exec const& exec, Code const& code, Values const& values, int group,
                 LaunchShape const& launch = {}) {
  fp16_encode(exec, code, values, Fp16Row{0, group, group}, launch);
}

}  // namespace latkit::codec
