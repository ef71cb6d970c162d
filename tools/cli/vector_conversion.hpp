// The one call of the command line that computes, and so is compiled with optimisation.
#pragma once

#include <latkit/io/eigenpacks/conversion.hpp>

namespace latkit::cli {

/// `io::convert_eigenvectors` on the host.
io::EigenConversion convert_on_host(MPI_Comm comm, std::string const& source,
                                    std::string const& destination,
                                    io::EigenConvertOptions const& options);

}  // namespace latkit::cli
