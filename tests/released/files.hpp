// The released names of io/ for NumPy, brick, gauge and tuning files, and those that formats share.
// Each function is called with its fewest arguments, and with all of them and explicit policies.
#pragma once

#include "codec.hpp"
#include "plan.hpp"

namespace released {

// Shared by the formats.

static_assert(is_constant<int64_t>(io::default_buffer_bytes, 64 << 20));
static_assert(count_from_zero({io::IndexState::absent, io::IndexState::valid, io::IndexState::stale,
                               io::IndexState::damaged}));
static_assert(same_as<decltype(io::to_string(io::IndexState::valid)), std::string_view>);

static_assert(requires(io::Pending<int> pending, io::Pending<int> const fixed,
                       std::function<void()> const work,
                       std::function<int(std::optional<latkit::Error> const&)> const finish) {
  io::Pending<int>(work, finish);
  { io::Pending<int>(std::move(pending)) } noexcept;
  { fixed.ready() } -> same_as<bool>;
  { pending.wait() } -> same_as<int>;
});

// NumPy and tuning files.

RELEASED_STRUCT(io::NpyOptions, (bool, checksum, true), (bool, sync, true), (bool, overwrite, true),
                (int64_t, buffer_bytes, 64 << 20),
                (latkit::Transport, transport, latkit::Transport::automatic),
                (latkit::ProgressCallback, progress), (int, io_ranks, 0));

static_assert(requires(Exec const exec, string const path, OwnField<double, 4> const field,
                       io::NpyOptions const options, OwnStorage const storage,
                       OwnReadableStorage const readable) {
  { io::save_npy(exec, path, field) } -> same_as<latkit::Report>;
  {
    io::save_npy<OwnStorage, OwnChecksum>(exec, path, field, options, storage)
  } -> same_as<latkit::Report>;
  { io::load_npy(exec, path, field) } -> same_as<latkit::Report>;
  {
    io::load_npy<OwnReadableStorage, OwnChecksum>(exec, path, field, options, readable)
  } -> same_as<latkit::Report>;
  { io::tuning_file(path) } -> same_as<std::shared_ptr<latkit::TuningCache const>>;
  {
    io::tuning_file<OwnStorage>(path, storage)
  } -> same_as<std::shared_ptr<latkit::TuningCache const>>;
});

// Brick files.

static_assert(count_from_zero({io::BrickFile::no, io::BrickFile::stream, io::BrickFile::model}));
static_assert(io::BrickArray<Scalars> && io::BrickArray<Kokkos::View<float***>> &&
              !io::BrickArray<OwnField<bool, 4>>);

RELEASED_STRUCT(io::FileSaveOptions, (bool, sync, true), (bool, overwrite, true));
RELEASED_STRUCT(io::ArrayFile, (string, path), (std::vector<int64_t>, extents),
                (int, value_bytes, 0));

static_assert(requires(Exec const exec, MPI_Comm comm, string const path,
                       Kokkos::View<float***> const view, OwnField<double, 4> const field,
                       codec::BrickOptions const options, codec::BrickReadOptions const reading,
                       io::FileSaveOptions const saving, OwnStorage const storage,
                       OwnReadableStorage const readable) {
  { io::save_bricks(exec, path, view, options) } -> same_as<codec::BrickReport>;
  {
    io::save_bricks<OwnStorage>(exec, path, field, options, saving, storage)
  } -> same_as<codec::BrickReport>;
  { io::load_bricks(exec, path, view) } -> same_as<codec::BrickReport>;
  {
    io::load_bricks<OwnReadableStorage>(exec, path, field, reading, readable)
  } -> same_as<codec::BrickReport>;
  { io::verify_bricks(exec, comm, path) } -> same_as<codec::BrickReport>;
  {
    io::verify_bricks<OwnReadableStorage>(exec, comm, path, reading, readable)
  } -> same_as<codec::BrickReport>;
});

static_assert(requires(string const path, codec::BrickModel const model,
                       io::FileSaveOptions const saving, OwnStorage const storage,
                       OwnReadableStorage const readable) {
  { io::read_brick_info(path) } -> same_as<codec::BrickInfo>;
  { io::read_brick_info<OwnReadableStorage>(path, readable) } -> same_as<codec::BrickInfo>;
  { io::brick_file_kind(path) } -> same_as<io::BrickFile>;
  { io::brick_file_kind<OwnReadableStorage>(path, readable) } -> same_as<io::BrickFile>;
  { io::save_brick_model(path, model) } -> same_as<void>;
  io::save_brick_model<OwnStorage>(path, model, saving, storage);
  { io::load_brick_model(path) } -> same_as<SharedModel>;
  { io::load_brick_model<OwnReadableStorage>(path, readable) } -> same_as<SharedModel>;
});

static_assert(requires(Host const host, MPI_Comm comm, io::ArrayFile const array, string const path,
                       codec::BrickOptions const options, codec::BrickReadOptions const reading,
                       io::FileSaveOptions const saving, codec::BrickTrainer<Host> trainer,
                       OwnStorage const storage, OwnReadableStorage const readable) {
  { io::compress_file(host, comm, array, path, options) } -> same_as<codec::BrickReport>;
  {
    io::compress_file<OwnStorage>(host, comm, array, path, options, saving, storage)
  } -> same_as<codec::BrickReport>;
  { io::decompress_file(host, comm, path, array) } -> same_as<codec::BrickReport>;
  {
    io::decompress_file<OwnStorage>(host, comm, path, array, reading, saving, storage)
  } -> same_as<codec::BrickReport>;
  { io::add_training_file(trainer, array, options) } -> same_as<void>;
  { io::add_training_file<OwnReadableStorage>(trainer, array, options, readable) } -> same_as<void>;
});

// Gauge files.

using HeaderEntries = std::vector<std::pair<string, string>>;

static_assert(count_from_zero({io::GaugeFormat::nersc, io::GaugeFormat::ildg,
                               io::GaugeFormat::scidac}));
static_assert(latkit::Su3LinkField<OwnLinks> &&
              !latkit::Su3LinkField<latkit::GaugeField<double, 2>>);

RELEASED_STRUCT(io::GaugeMetadata, (HeaderEntries, entries), (string, file_text),
                (string, record_text), (string, logical_name));
RELEASED_STRUCT(io::GaugeChecksum, (std::uint32_t, a, 0), (std::uint32_t, b, 0));
RELEASED_STRUCT(io::StatedValue, (double, value, 0), (double, resolution, 0));
RELEASED_STRUCT(io::GaugeLayout, (io::GaugeFormat, format, io::GaugeFormat::nersc), (Coord4, dims),
                (int, bits, 64), (int, rows, 3), (bool, big_endian, true), (int64_t, offset, 0));
RELEASED_STRUCT(io::GaugeFileInfo, (io::GaugeLayout, layout), (int64_t, file_bytes, 0),
                (int, configurations, 1), (std::optional<io::GaugeChecksum>, checksum),
                (std::optional<io::StatedValue>, plaquette),
                (std::optional<io::StatedValue>, link_trace), (io::GaugeMetadata, metadata));
RELEASED_STRUCT(io::GaugeLoadOptions, (std::optional<Coord4>, dims), (int, configuration, 0),
                (bool, require_checksum, true), (bool, require_plaquette, true),
                (int64_t, buffer_bytes, 64 << 20), (latkit::PlanOptions, plan),
                (latkit::ProgressCallback, progress), (int, io_ranks, 0));
RELEASED_STRUCT(io::GaugeSaveOptions, (io::GaugeFormat, format, io::GaugeFormat::nersc),
                (int, bits, 64), (int, rows, 3), (bool, big_endian, true),
                (io::GaugeMetadata, metadata), (bool, sync, true), (bool, overwrite, true),
                (int64_t, buffer_bytes, 64 << 20), (latkit::PlanOptions, plan),
                (latkit::ProgressCallback, progress), (int, io_ranks, 0));
RELEASED_STRUCT(io::GaugeReport, (io::GaugeFileInfo, info), (io::GaugeChecksum, checksum),
                (double, plaquette, 0), (double, link_trace, 0), (Errors, damage));
static_assert(std::derived_from<io::GaugeReport, latkit::Report>);

static_assert(requires(io::GaugeReport const report, io::GaugeLayout const layout) {
  { report.ok() } -> same_as<bool>;
  { report.checksum == io::GaugeChecksum() } -> same_as<bool>;
  { layout.site_bytes() } -> same_as<int64_t>;
  { layout.payload_bytes() } -> same_as<int64_t>;
  { io::to_string(layout.format) } -> same_as<std::string_view>;
});

static_assert(requires(Exec const exec, MPI_Comm comm, string const path, OwnLinks const links,
                       io::GaugeLoadOptions const loading, io::GaugeSaveOptions const saving,
                       OwnStorage const storage, OwnReadableStorage const readable) {
  { io::save_gauge(exec, path, links) } -> same_as<io::GaugeReport>;
  {
    io::save_gauge<OwnStorage, OwnChecksum>(exec, path, links, saving, storage)
  } -> same_as<io::GaugeReport>;
  { io::load_gauge(exec, path, links) } -> same_as<io::GaugeReport>;
  {
    io::load_gauge<OwnReadableStorage, OwnChecksum>(exec, path, links, loading, readable)
  } -> same_as<io::GaugeReport>;
  { io::verify_gauge(exec, comm, path) } -> same_as<io::GaugeReport>;
  {
    io::verify_gauge<OwnReadableStorage, OwnChecksum>(exec, comm, path, loading, readable)
  } -> same_as<io::GaugeReport>;
  { io::is_gauge_file(comm, path) } -> same_as<bool>;
  { io::is_gauge_file<OwnReadableStorage>(comm, path, readable) } -> same_as<bool>;
  { io::read_gauge_info(comm, path) } -> same_as<io::GaugeFileInfo>;
  {
    io::read_gauge_info<OwnReadableStorage>(comm, path, loading, readable)
  } -> same_as<io::GaugeFileInfo>;
});

}  // namespace released
