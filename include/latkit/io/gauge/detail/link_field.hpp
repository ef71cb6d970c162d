// Links between the caller's field and a file: the codec that `transfer_sites` applies.
#pragma once

#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/gauge/detail/tally.hpp>
#include <latkit/io/gauge/transfer.hpp>

namespace latkit::detail::gauge {

/// The caller's field, behind an interface that is not a template. All functions are collective.
class AnyLinkField {
 public:
  /// It refers to its arguments.
  template <Direction Way, ExecutionSpace Exec, Su3LinkField U>
  static AnyLinkField of(Exec const& exec, U const& links) {
    constexpr std::size_t element_bytes = sizeof(typename U::value_type);
    links.lattice().comm().collectively([&] { require_links("a gauge file", links, 3); });
    links.lattice().comm().require_same(element_bytes, "the precision of the links");
    return {FieldTransfer::of<Way>(exec, links),
            links.lattice().extents(),
            {.bits = 4 * static_cast<int>(element_bytes), .big_endian = false},
            [&] { return mean_plaquette(exec, links, true); },
            [&] { return latkit::link_trace(exec, links); }};
  }

  FieldTransfer transfer;
  Coord<4> dims;
  /// How the field holds a site.
  io::GaugeLayout native;
  std::function<double()> plaquette;
  std::function<double()> link_trace;

  /// It measures no plaquette, and for a save no trace.
  LinkFindings move(Direction direction, SiteFile const& file, io::GaugeLayout const& layout,
                    CrcFunction crc, TransferOptions const& options, Meter& meter) const {
    bool const loading = direction == Direction::load;
    std::vector<LinkTally> tallies(transfer.threads, {layout, crc});
    auto const checksum = [&](SiteChunk const& chunk, int thread) {
      tallies[thread].sum.add(chunk.stored, chunk.first, layout.site_bytes());
    };
    auto const convert = [&](SiteChunk const& chunk, int thread) {
      if (loading) return decode(chunk, layout, tallies[thread]);
      encode(chunk, layout);
    };
    transfer.run(file, {layout.site_bytes(), checksum, convert}, options, meter);
    return LinkTally::total(transfer.comm, tallies, volume(dims));
  }

 private:
  void decode(SiteChunk const& chunk, io::GaugeLayout const& layout, LinkTally& tally) const {
    std::int64_t const stored_bytes = layout.site_bytes() / 4;
    std::int64_t const held_bytes = native.site_bytes() / 4;
    for (std::int64_t site = 0; site < chunk.sites; ++site) {
      auto const link = [&](int mu) {
        return decode_link(layout, chunk.stored.data() + (4 * site + mu) * stored_bytes);
      };
      SiteLinks const links{link(0), link(1), link(2), link(3)};
      for (int mu = 0; mu < 4; ++mu)
        encode_link(native, links[mu], chunk.values.data() + (4 * site + mu) * held_bytes);
      tally.inspect(links, chunk.first + site, native.bits);
    }
  }

  void encode(SiteChunk const& chunk, io::GaugeLayout const& layout) const {
    for (std::int64_t i = 0; i < 4 * chunk.sites; ++i) {
      Link const link = decode_link(native, chunk.values.data() + i * (native.site_bytes() / 4));
      require_storable(layout, link, 4 * chunk.first + i, 64);
      encode_link(layout, link, chunk.stored.data() + i * (layout.site_bytes() / 4));
    }
  }
};

}  // namespace latkit::detail::gauge
