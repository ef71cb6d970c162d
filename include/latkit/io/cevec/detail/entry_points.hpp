// The entry points for eigenvector sets; see core/detail/compiled.hpp.
#pragma once

#include <latkit/io/cevec/detail/requests.hpp>
#include <latkit/io/pending.hpp>

namespace latkit::detail::cevec {

class OpenSet;

std::shared_ptr<OpenSet const> open_set(Communicator const& comm, StoragePointer const& storage,
                                        std::string const& path);
io::CevecInfo const& info_of(OpenSet const& set);
void require_sound(OpenSet const& set, int io_ranks);
io::CevecInfo read_info(MPI_Comm comm, StoragePointer const& storage, std::string const& path);
SplitReading start_reading(OpenSet const& set, Context const& context, ReadRequest const& request,
                           io::Verify verify, Meter& meter);
Report read_and_report(OpenSet const& set, Context const& context, ReadRequest const& request,
                       io::Verify verify, Meter& meter);
std::vector<std::string> check_save(std::string const& path, SaveRequest const& request,
                                    io::CevecSaveOptions const& options);
Report save(Context const& context, StoragePointer const& storage, std::string const& path,
            SaveRequest const& request, io::CevecSaveOptions const& options);
io::Pending<Report> save_in_background(Communicator const& comm, Context const& context,
                                       StoragePointer const& storage, std::string const& path,
                                       SaveRequest const& request,
                                       io::CevecSaveOptions const& options);
Report index_set(SetCall const& call, io::CevecScanOptions const& options);
Report repartition_set(SetCall const& call, std::string const& destination, Coord<4> const& layout,
                       io::CevecRepartitionOptions const& options);

// These two have kernels. As templates they cost nothing until they are called; source.hpp has them
// for the default host space.
template <HostExecutionSpace Host>
io::CevecVerdict verify_set(SetCall const& call, io::CevecScanOptions const& options);
template <HostExecutionSpace Host>
Report dump_set(Host const& host, SetCall const& call, StoragePointer const& storage,
                std::string const& folder, io::CevecDumpOptions const& options);

}  // namespace latkit::detail::cevec

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/cevec/detail/calls.hpp>
#endif
