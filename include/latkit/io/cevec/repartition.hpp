// Rewriting a set in another file layout, without decoding it.
#pragma once

#include <latkit/io/cevec/detail/repartition.hpp>
#include <latkit/io/cevec/options.hpp>

namespace latkit::io {

/// Writes `source` as `layout` files along x, y, z and t, moving the stored bytes unchanged in
/// bounded memory. The new set appears, atomically, only once the source has passed its CRCs; the
/// two paths may be the same. Collective; blocks. Throws on all ranks if the source is damaged, or
/// the layout cuts blocks.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
Report repartition_cevec(Exec const& exec, MPI_Comm comm, std::string const& source,
                         std::string const& destination, Coord<4> const& layout,
                         CevecRepartitionOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  OpenSet const set(Communicator(comm), detail::erase_storage(storage), source);
  return repartition(set, make_context<C>(exec, set.comm(), options.buffer_bytes), destination,
                     layout, options);
}

}  // namespace latkit::io
