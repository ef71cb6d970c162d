// Calling MPI: its state, its errors and its data types.
#pragma once

#include <mpi.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <latkit/core/error.hpp>
#include <string>

namespace latkit::detail {

/// No single message, read or write is larger, so that every count fits an int.
inline constexpr std::size_t max_transfer_bytes = std::size_t{1} << 30;

inline bool mpi_is_active() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

inline std::string mpi_error_text(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  return MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS ? text.data() : concat(code);
}

/// Calls return errors where the caller's communicator has MPI_ERRORS_RETURN.
inline void check_mpi(int code) {
  if (code != MPI_SUCCESS) fail(ErrorKind::io, "", "MPI failed: ", mpi_error_text(code));
}

template <class T>
concept Reducible = std::same_as<T, double> || std::same_as<T, std::int64_t> ||
                    std::same_as<T, std::uint64_t> || std::same_as<T, std::uint32_t>;

template <Reducible T>
MPI_Datatype mpi_type() {
  if (std::same_as<T, double>) return MPI_DOUBLE;
  if (std::same_as<T, std::int64_t>) return MPI_INT64_T;
  return std::same_as<T, std::uint64_t> ? MPI_UINT64_T : MPI_UINT32_T;
}

}  // namespace latkit::detail
