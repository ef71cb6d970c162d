// Folding the options that all formats share into those that the gauge code reads.
#pragma once

#include <latkit/io/gauge/info.hpp>

namespace latkit::detail::gauge {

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
