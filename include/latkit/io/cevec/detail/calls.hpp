// The calls on sets, once their types are erased.
#pragma once

#include <latkit/io/cevec/detail/dump.hpp>
#include <latkit/io/cevec/detail/orthonormality.hpp>
#include <latkit/io/cevec/detail/repartition.hpp>
#include <latkit/io/cevec/detail/saver.hpp>
#include <latkit/io/cevec/detail/scan.hpp>

namespace latkit::detail::cevec {

LATKIT_ENTRY_POINT std::shared_ptr<OpenSet const> open_set(Communicator const& comm,
                                                           StoragePointer const& storage,
                                                           std::string const& path) {
  return share_new<OpenSet>(comm, storage, path);
}

LATKIT_ENTRY_POINT io::CevecInfo const& info_of(OpenSet const& set) { return set.info(); }

LATKIT_ENTRY_POINT void require_sound(OpenSet const& set, int io_ranks) {
  set.require_sound(io_ranks);
}

LATKIT_ENTRY_POINT io::CevecInfo read_info(MPI_Comm comm, StoragePointer const& storage,
                                           std::string const& path) {
  OpenSet const set(Communicator(comm), storage, path);
  set.require_small_files();
  return set.info();
}

LATKIT_ENTRY_POINT SplitReading start_reading(OpenSet const& set, Context const& context,
                                              ReadRequest const& request, io::Verify verify,
                                              Meter& meter) {
  auto const reading = share_new<Reading>(set, context, request, first_method(set, verify), meter);
  return {[reading] { reading->run_local(); },
          [&, reading] { return conclude(set, context, request, *reading, meter); }};
}

template <HostExecutionSpace Host>
io::CevecVerdict verify_set(SetCall const& call, io::CevecScanOptions const& options) {
  OpenSet const set(call.comm, call.storage, call.path);
  io::CevecVerdict verdict = verify(set, call.context, options);
  bool const data_is_whole =
      std::none_of(verdict.damage.begin(), verdict.damage.end(), [](Error const& error) {
        return !error.path().ends_with(".txt") && !error.path().ends_with(index_name);
      });
  if (options.deep && data_is_whole)
    check_orthonormality<Host>(set, call.context, options, verdict);
  return verdict;
}

LATKIT_ENTRY_POINT Report index_set(SetCall const& call, io::CevecScanOptions const& options) {
  return build_index(OpenSet(call.comm, call.storage, call.path), call.context, options);
}

LATKIT_ENTRY_POINT Report repartition_set(SetCall const& call, std::string const& destination,
                                          Coord<4> const& layout,
                                          io::CevecRepartitionOptions const& options) {
  return repartition(OpenSet(call.comm, call.storage, call.path), call.context, destination, layout,
                     options);
}

}  // namespace latkit::detail::cevec
