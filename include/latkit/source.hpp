// The heavy parts of latkit, for programs that define LATKIT_SEPARATE_COMPILATION. Exactly one of
// their source files includes this header; see docs/reference/building.md.
#pragma once

#ifndef LATKIT_SEPARATE_COMPILATION
#error "latkit/source.hpp is for programs that define LATKIT_SEPARATE_COMPILATION in every file"
#endif

#include <latkit/core/detail/compiled.hpp>

// clang-tidy would take the definitions for a mistake in a header.
#ifndef __clang_analyzer__
#undef LATKIT_ENTRY_POINT
#define LATKIT_ENTRY_POINT
#endif

#include <latkit/codec/bricks/detail/chunk_coding.hpp>
#include <latkit/codec/bricks/detail/in_memory.hpp>
#include <latkit/core/detail/xxh3.hpp>
#include <latkit/io/bricks/detail/calls.hpp>
#include <latkit/io/cevec/detail/calls.hpp>
#include <latkit/io/detail/npy_file.hpp>
#include <latkit/io/detail/tuning_file.hpp>
#include <latkit/io/eigenpacks/detail/calls.hpp>
#include <latkit/io/field_files/detail/calls.hpp>
#include <latkit/io/fields/detail/calls.hpp>
#include <latkit/io/gauge/detail/convert.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/io/tables/detail/calls.hpp>

/// @cond
namespace latkit::detail {

template std::uint32_t fastest_crc<CrcLibrary>(std::uint32_t, std::span<std::byte const>);
template StoragePointer erase_storage(io::PosixStorage);
template std::unique_ptr<bricks::Engine> bricks::make_engine(
    Kokkos::DefaultHostExecutionSpace const&, int);
template io::CevecVerdict cevec::verify_set<Kokkos::DefaultHostExecutionSpace>(
    cevec::SetCall const&, io::CevecScanOptions const&);
template Report cevec::dump_set(Kokkos::DefaultHostExecutionSpace const&, cevec::SetCall const&,
                                StoragePointer const&, std::string const&,
                                io::CevecDumpOptions const&);

}  // namespace latkit::detail
/// @endcond
