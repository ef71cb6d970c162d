// Saving NERSC and ILDG gauge files.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/gauge/ildg.hpp>
#include <latkit/io/gauge/nersc.hpp>
#include <latkit/io/gauge/transfer.hpp>
#include <latkit/io/storage/file_replacement.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit {
namespace detail::gauge {

inline void check_save_options(io::GaugeSaveOptions const& options) {
  if (options.format == io::GaugeFormat::scidac) {
    fail_usage("plain SciDAC is not written; an ILDG file has all of its records");
  }
  if (options.bits != 32 && options.bits != 64) fail_usage("bits must be 32 or 64");
  if (options.rows != 2 && options.rows != 3) fail_usage("rows must be 2 or 3");
  if (options.format == io::GaugeFormat::ildg && (options.rows != 3 || !options.big_endian)) {
    fail_usage("ILDG stores three rows, big-endian");
  }
}

/// Writes beside the file and renames, so that a stop at any point leaves the old file or the new.
class Writer {
 public:
  Writer(FieldPort const& port, StoragePointer storage, CrcFunction crc,
         io::GaugeSaveOptions const& options)
      : port_(port),
        comm_(port.lattice.comm()),
        storage_(std::move(storage)),
        crc_(crc),
        options_(options) {}

  /// Collective.
  [[gnu::cold]] io::GaugeReport save(std::string const& path) {
    Kokkos::Profiling::ScopedRegion const region("latkit::save_gauge");
    try {
      describe(path);
      io::GaugeFileInfo& info = report_.info;
      comm_.on_root([&] {
        info.layout.offset = std::ssize(head());
        info.file_bytes = info.layout.offset + info.layout.payload_bytes() + std::ssize(tail());
      });
      comm_.broadcast(info.layout);
      comm_.broadcast(info.file_bytes);
      double const seconds =
          replace_on_all(Ranks(comm_), storage_, path,
                         {options_.sync, options_.overwrite, options_.io_ranks, info.file_bytes},
                         [this](std::shared_ptr<AnyFile> const& file) { write_links(*file); });
      if (options_.sync)
        meter_.phases()[Phase::sync] = {meter_.phases()[Phase::write].bytes, seconds};
    } catch (Error const& error) {
      throw error.naming(path);
    }
    static_cast<Report&>(report_) = meter_.finish(comm_, Phase::write);
    return report_;
  }

 private:
  bool is_nersc() const { return options_.format == io::GaugeFormat::nersc; }
  std::string head() const {
    return is_nersc() ? nersc_header(report_.info) : ildg_head(report_.info);
  }
  std::string tail() const { return is_nersc() ? "" : ildg_tail(report_.checksum); }

  void describe(std::string const& path) {
    comm_.require_same(digest(path, options_.format, options_.bits, options_.rows,
                              options_.big_endian, options_.sync, options_.overwrite),
                       "a gauge file's path or options");
    check_save_options(options_);
    port_.measure(report_);
    if (!std::isfinite(report_.plaquette) || !std::isfinite(report_.link_trace)) {
      fail_usage("the links are not all finite");
    }
    io::GaugeFileInfo& info = report_.info;
    info.layout = {options_.format, port_.lattice.extents(), options_.bits, options_.rows,
                   options_.big_endian};
    info.checksum = io::GaugeChecksum{};
    info.metadata = options_.metadata;
    if (is_nersc()) {
      info.plaquette = io::StatedValue{report_.plaquette, 1e-13};
      info.link_trace = io::StatedValue{report_.link_trace, 1e-13};
    }
  }

  void write_links(AnyFile& file) {
    io::GaugeLayout const& layout = report_.info.layout;
    report_.checksum =
        LinkTransfer(port_, layout, crc_, options_.buffer_bytes, options_.plan, meter_)
            .run(Flow::to_file, file, options_.io_ranks);
    report_.info.checksum = report_.checksum;
    comm_.on_root([&] {
      std::string const before = head();
      std::string const after = tail();
      file.write(layout.offset + layout.payload_bytes(), std::as_bytes(std::span(after)));
      file.write(0, std::as_bytes(std::span(before)));
    });
  }

  FieldPort const& port_;
  Communicator const& comm_;
  StoragePointer storage_;
  CrcFunction crc_;
  io::GaugeSaveOptions const& options_;
  Meter meter_{options_.progress};
  io::GaugeReport report_;
};

}  // namespace detail::gauge

namespace io {

/// Writes `links` with their checksum; rank 0's metadata counts. The bytes do not depend on the
/// ranks. Collective; blocks. Throws on all ranks, leaving any old file as it was, if the options
/// or the metadata do not suit the format, a link is not finite or does not fit in two rows, or the
/// storage fails.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, Su3LinkField U>
GaugeReport save_gauge(Exec const& exec, std::string const& path, U const& links,
                       GaugeSaveOptions const& options = {}, S const& storage = {}) {
  namespace gauge = detail::gauge;
  return gauge::Writer(gauge::port_of<gauge::Flow::to_file>(exec, links),
                       detail::erase_storage(storage), C::update, options)
      .save(path);
}

}  // namespace io
}  // namespace latkit
