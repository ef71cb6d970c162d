// The entry points for gauge files; see core/detail/compiled.hpp.
#pragma once

#include <latkit/io/gauge/detail/link_field.hpp>

namespace latkit::detail::gauge {

bool is_gauge_file(Communicator const& comm, AnyStorage const& storage, std::string const& path);
io::GaugeFileInfo read_info(Communicator const& comm, StoragePointer const& storage,
                            std::string const& path, io::GaugeLoadOptions const& options);
std::vector<io::GaugeLayout> read_layouts(Communicator const& comm, StoragePointer const& storage,
                                          std::string const& path, io::GaugeLoadOptions options);
io::GaugeReport load(AnyLinkField const& field, StoragePointer const& storage, CrcFunction crc,
                     std::string const& path, io::GaugeLoadOptions options);
io::GaugeReport save(AnyLinkField const& field, StoragePointer const& storage, CrcFunction crc,
                     std::string const& path, io::GaugeSaveOptions const& options);
io::GaugeReport verify(Communicator const& comm, HostWorkers const& workers,
                       StoragePointer const& storage, CrcFunction crc, std::string const& path,
                       io::GaugeLoadOptions const& options);
io::GaugeReport convert(Communicator const& comm, HostWorkers const& workers,
                        StoragePointer const& storage, CrcFunction crc, std::string const& from,
                        std::string const& to, io::GaugeLoadOptions const& reading,
                        io::GaugeSaveOptions writing);
io::GaugeReport dump(Communicator const& comm, HostWorkers const& workers,
                     StoragePointer const& storage, CrcFunction crc, std::string const& from,
                     std::string const& to, io::GaugeDumpOptions const& writing,
                     io::GaugeLoadOptions const& reading);

/// `options`, with `transport` folded into `plan`.
inline io::GaugeSaveOptions folded(io::GaugeSaveOptions options) {
  if (options.transport != Transport::automatic) options.plan.transport = options.transport;
  return options;
}

/// The same, and with `verify` folded into `require_checksum` and `require_plaquette`.
inline io::GaugeLoadOptions folded(io::GaugeLoadOptions options) {
  if (options.transport != Transport::automatic) options.plan.transport = options.transport;
  if (options.verify == io::Verify::none) {
    options.require_checksum = false;
    options.require_plaquette = false;
  }
  return options;
}

}  // namespace latkit::detail::gauge

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/gauge/detail/convert.hpp>
#endif
