// Copying a set's stored bytes into files of another layout, a buffer at a time.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cstring>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/detail/reader.hpp>
#include <latkit/io/cevec/detail/writer.hpp>

namespace latkit::detail::cevec {

/// Copies stored units to or from a buffer that has them slot by slot.
class UnitCopier final : public Converter {
 public:
  UnitCopier(Direction direction, std::span<BlockRef const> refs, VectorRange const& range,
             std::int64_t unit_bytes, std::byte* buffer)
      : direction_(direction),
        refs_(refs),
        range_(range),
        unit_bytes_(unit_bytes),
        buffer_(buffer) {}

  void convert(Chunk const& chunk, std::byte* data) const override {
    for (std::int64_t i = 0; i < chunk.pieces(); ++i) {
      ChunkPiece const piece = chunk.piece(i);
      std::int64_t const unit = refs_[piece.ref].slot * range_.count + piece.vector - range_.first;
      std::byte* const held = buffer_ + unit * unit_bytes_ + chunk.first_item * chunk.row.bytes();
      std::byte* const stored = data + piece.at;
      bool const loading = direction_ == Direction::load;
      std::memcpy(loading ? held : stored, loading ? stored : held, chunk.piece_bytes());
    }
  }

 private:
  Direction direction_;
  std::span<BlockRef const> refs_;
  VectorRange range_;
  std::int64_t unit_bytes_;
  std::byte* buffer_;
};

/// Copies one section of this rank's share of the new files, a buffer at a time. Local.
inline void copy_section(Section const& section, BlockShare const& share, FileGrid const& from,
                         Mover& reader, FileGrid const& to, Mover& writer) {
  if (section.vectors.count == 0 || share.size() == 0) return;
  Budget const& budget = reader.context().budget;
  std::int64_t const units = std::max<std::int64_t>(1, budget.exchange() / section.unit_bytes());
  // The index that runs fastest in the files gets the buffer first, for long reads and writes.
  std::int64_t const blocks =
      std::clamp<std::int64_t>(section.is_coarse ? units : units / section.vectors.count, 1,
                               std::min(share.size(), budget.table_blocks()));
  auto const vectors =
      static_cast<int>(std::min<std::int64_t>(section.vectors.count, units / blocks));
  auto const buffer = allocate<Kokkos::View<std::byte*, Kokkos::HostSpace>>(
      "latkit::cevec::exchange", blocks * vectors * section.unit_bytes());
  for (std::int64_t first = share.first; first < share.end; first += blocks) {
    auto const block_of = [&](std::int64_t slot) { return to.block_at(first + slot); };
    auto const sources = from.locate_all(std::min(blocks, share.end - first), block_of);
    auto const targets = to.locate_all(std::ssize(sources), block_of);
    for (int vector = section.vectors.first; vector < section.vectors.end(); vector += vectors) {
      VectorRange const range = section.vectors.clipped_to({vector, vectors});
      UnitCopier in(Direction::load, sources, range, section.unit_bytes(), buffer.data());
      reader.move(sources, range, &in);
      UnitCopier out(Direction::save, targets, range, section.unit_bytes(), buffer.data());
      writer.move(targets, range, &out);
    }
  }
}

inline Report repartition(OpenSet const& set, Context const& context,
                          std::string const& destination, Coord<4> const& layout,
                          io::CevecRepartitionOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::repartition_cevec");
  Communicator const& comm = set.comm();
  Meter meter(options.progress);
  io::CevecSaveOptions const save{.layout = layout,
                                  .record_lattice = options.record_lattice,
                                  .write_index = options.write_index,
                                  .sync = options.sync,
                                  .overwrite = options.overwrite,
                                  .buffer_bytes = options.buffer_bytes,
                                  .folders = options.folders};
  comm.require_same(digest(digest_of(destination, save), options.dims.value_or(Coord<5>{})),
                    "the paths or options of a repartition");
  FileGrid const from{set.shape(), set.info().checked_dims(options.dims)};
  FileGrid const to = arrange_files(destination, from.shape, from.dims, layout);
  set.require_sound();
  set.require_indexed_eigenvalues();

  BlockShare const share(comm, volume(to.coarse_dims()));
  Verified verified = Verified::no;
  auto const copy_all = [&](Mover& writer) {
    // The index is asked only about files that have no CRC.
    SetChecksums checksums(from.shape, set.info().files(), context.crc,
                           set.info().index == io::IndexState::valid, context.workers);
    Mover reader = reading_mover(set, context, checksums, meter);
    meter.expect(2 * share.size() * from.shape.block_bytes());
    comm.collectively([&] {
      for (Section const& section : sections(from.shape)) {
        copy_section(section, share, from, reader, to, writer);
      }
    });
    checksums.finish(comm);
    require_crcs(set, checksums);
    verified = Verified::crc;
    if (has_placeholders(set, checksums.crcs())) {
      if (checksums.hashes() != set.vector_hashes()) throw index_mismatch(set, true);
      verified = checksums.hashes().empty() ? Verified::no : Verified::index;
    }
  };
  auto notices =
      Writer(comm, set.policy(), destination, to, save, {set.info().path, set.first_file()})
          .write(context, meter, lossless_text(set.info().eigenvalues), copy_all);
  notices.insert(notices.begin(), set.info().notices.begin(), set.info().notices.end());
  // Nothing is decoded or encoded: that time is the copying through the buffer.
  Throughput& copying = meter.phases()[Phase::distribute];
  copying = std::exchange(meter.phases()[Phase::decode], {});
  copying.seconds += std::exchange(meter.phases()[Phase::encode], {}).seconds;
  return meter.finish(comm, Phase::write, verified, std::move(notices));
}

}  // namespace latkit::detail::cevec
