// The entry points for eigenvector sets; see core/detail/compiled.hpp.
#pragma once

#include <latkit/io/cevec/detail/set_call.hpp>

namespace latkit::detail::cevec {

io::CevecVerdict verify_set(SetCall const& call, io::CevecScanOptions const& options);
Report index_set(SetCall const& call, io::CevecScanOptions const& options);
Report repartition_set(SetCall const& call, std::string const& destination, Coord<4> const& layout,
                       io::CevecRepartitionOptions const& options);

}  // namespace latkit::detail::cevec

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/cevec/detail/calls.hpp>
#endif
