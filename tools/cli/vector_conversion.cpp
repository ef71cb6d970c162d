// The kernels of `convert` on eigenvectors.
#include "vector_conversion.hpp"

#include <latkit/io/eigenpacks/convert.hpp>

namespace latkit::cli {

io::EigenConversion convert_on_host(MPI_Comm comm, std::string const& source,
                                    std::string const& destination,
                                    io::EigenConvertOptions const& options) {
  return io::convert_eigenvectors(Kokkos::DefaultHostExecutionSpace(), comm, source, destination,
                                  options);
}

}  // namespace latkit::cli
