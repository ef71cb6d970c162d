// Included before all else, this makes std::int64_t `long long`, as on macOS, where glibc has
// `long`. Code that mixes it with std::size_t or std::ptrdiff_t in std::min then fails to compile
// here too.
#pragma once

#if __has_include(<bits/stdint-intn.h>)
// The guards of glibc's own definitions.
#define _BITS_STDINT_INTN_H 1   // NOLINT(readability-identifier-naming)
#define _BITS_STDINT_UINTN_H 1  // NOLINT(readability-identifier-naming)
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long long;
#endif

#include <cstdint>
#include <type_traits>

static_assert(std::is_same_v<std::int64_t, long long>);
