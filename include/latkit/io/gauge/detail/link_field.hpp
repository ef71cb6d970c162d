// Links between the caller's field and a file: the codec, and the plan for each order of sites.
#pragma once

#include <latkit/io/detail/transfer_sites.hpp>
#include <latkit/io/gauge/detail/openqcd_patches.hpp>
#include <latkit/io/gauge/detail/site_list.hpp>
#include <latkit/io/gauge/detail/tally.hpp>
#include <latkit/io/gauge/transfer.hpp>

namespace latkit::detail::gauge {

/// The caller's field, behind an interface that is not a template. All functions are collective.
class AnyLinkField {
 public:
  /// Makes the windows of a route.
  template <Move M>
  using WindowMaker = std::function<std::shared_ptr<ShareWindows>(Route<M>, PlanOptions const&)>;

  /// It refers to its arguments.
  template <Direction Way, ExecutionSpace Exec, Su3LinkField U>
  static AnyLinkField of(Exec const& exec, U const& links) {
    constexpr std::size_t element_bytes = sizeof(typename U::value_type);
    links.lattice().comm().collectively([&] { require_links("a gauge file", links, 3); });
    links.lattice().comm().require_same(element_bytes, "the precision of the links");
    AnyLinkField field{FieldTransfer::of<Way>(exec, links),
                       links.lattice(),
                       HostWorkers(exec),
                       {.bits = 4 * static_cast<int>(element_bytes), .big_endian = false},
                       [&] { return mean_plaquette(exec, links, true); },
                       [&] { return latkit::link_trace(exec, links); },
                       window_maker<Way, Patch>(exec, LinkRows<U>{links})};
    if constexpr (Way == Direction::load) {
      field.windows_of_sites = window_maker<Way, CopyRun>(exec, links);
    }
    return field;
  }

  /// For files in the natural order.
  FieldTransfer transfer;
  Lattice<4> lattice;
  HostWorkers workers;
  /// How the field holds a site.
  io::GaugeLayout native;
  std::function<double()> plaquette;
  std::function<double()> link_trace;
  /// For openQCD's files, and for those with a list of sites.
  WindowMaker<Patch> windows_of_links;
  WindowMaker<CopyRun> windows_of_sites = {};

  /// It measures no plaquette, and for a save no trace.
  LinkFindings move(Direction direction, StoredLinks const& stored, CrcFunction crc,
                    TransferOptions const& options, Meter& meter) const {
    io::GaugeLayout const& layout = stored.layout;
    Communicator const& comm = lattice.comm();
    bool const has_records = layout.format == io::GaugeFormat::openqcd;
    Share const share = has_records             ? share_of_records(options)
                        : stored.site_list != 0 ? share_of_listed(stored, options)
                                                : Share();
    int const row_links = has_records ? 1 : 4;
    std::int64_t const row_bytes = row_links * layout.site_bytes() / 4;
    std::vector<LinkTally> tallies(transfer.threads, {layout, crc});
    auto const checksum = [&](SiteChunk const& chunk, int thread) {
      tallies[thread].sum.add(chunk.stored, chunk.first, row_bytes);
    };
    auto const convert = [&](SiteChunk const& chunk, int thread) {
      LinkChunk const links{chunk.first * row_links, chunk.sites * row_links, chunk.stored.data(),
                            chunk.values.data()};
      if (direction == Direction::save) return encode(links, layout);
      decode(links, layout, share.link_number, tallies[thread]);
    };
    SiteFile const file{stored.file, layout.offset};
    SiteCodec const codec{row_bytes, checksum, convert};
    if (share.windows) {
      transfer_share(direction, comm, share.first, share.end, file, codec, *share.windows, workers,
                     options, meter);
    } else {
      transfer.run(file, codec, options, meter);
    }
    LinkFindings found = LinkTally::total(comm, tallies);
    // Summed site by site, its bits do not depend on where chunks end.
    if (has_records && direction == Direction::load) found.link_trace = link_trace();
    return found;
  }

 private:
  /// Gives the number on the lattice of the link at a place in the file.
  using LinkNumber = std::function<std::int64_t(std::int64_t place)>;

  /// This rank's rows of a file. In the natural order `transfer` finds them.
  struct Share {
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::shared_ptr<ShareWindows> windows;
    LinkNumber link_number = std::identity();
  };

  /// Consecutive links of a file, as it and as the field hold them.
  struct LinkChunk {
    std::int64_t first;
    std::int64_t count;
    std::byte* stored;
    std::byte* values;
  };

  template <Direction Way, Move M, ExecutionSpace Exec, FieldLike F>
  static WindowMaker<M> window_maker(Exec const& exec, F const& rows) {
    return [&exec, rows](Route<M> route, PlanOptions const& options) {
      return share_new<FieldWindows<Way, Exec, F, M>>(
          exec, rows, share_new<WindowState<Exec>>(Way, exec, rows.lattice().comm(), options),
          share_new<Route<M>>(std::move(route)));
    };
  }

  Share share_of_records(TransferOptions const& options) const {
    RecordShare const records(lattice);
    auto route = negotiate<Patch>(lattice.comm(), options.plan, [&] { return records.patches(); });
    return {records.first_link(), records.end_link(),
            windows_of_links(std::move(route), options.plan),
            [this](std::int64_t place) { return openqcd_link_number(place, lattice.extents()); }};
  }

  Share share_of_listed(StoredLinks const& stored, TransferOptions const& options) const {
    Communicator const& comm = lattice.comm();
    std::int64_t const first = share_start(lattice.volume(), comm.rank(), comm.size());
    std::int64_t const end = share_start(lattice.volume(), comm.rank() + 1, comm.size());
    std::vector<std::uint32_t> sites;
    comm.in_turns(options.io_ranks, [&] { sites = stored.listed_sites(first, end); });
    auto windows =
        windows_of_sites(route_of_listed(stored, sites, lattice, options.plan), options.plan);
    return {first, end, std::move(windows), [first, listed = std::move(sites)](std::int64_t place) {
              return 4 * std::int64_t{listed[place / 4 - first]} + place % 4;
            }};
  }

  void decode(LinkChunk const& chunk, io::GaugeLayout const& layout, LinkNumber const& link_number,
              LinkTally& tally) const {
    std::int64_t const stored_bytes = layout.site_bytes() / 4;
    std::int64_t const held_bytes = native.site_bytes() / 4;
    for (std::int64_t at = 0; at < chunk.count; at += 4) {
      // openQCD's chunks may end in fewer than four links.
      auto const link = [&](int i) {
        if (at + i >= chunk.count) return unit_link;
        return decode_link(layout, chunk.stored + (at + i) * stored_bytes);
      };
      SiteLinks const links{link(0), link(1), link(2), link(3)};
      for (int i = 0; i < 4 && at + i < chunk.count; ++i)
        encode_link(native, links[i], chunk.values + (at + i) * held_bytes);
      tally.inspect(links, [&](int i) { return link_number(chunk.first + at + i); }, native.bits);
    }
  }

  void encode(LinkChunk const& chunk, io::GaugeLayout const& layout) const {
    for (std::int64_t i = 0; i < chunk.count; ++i) {
      Link const link = decode_link(native, chunk.values + i * (native.site_bytes() / 4));
      // Only files in the natural order refuse any link.
      require_storable(layout, link, chunk.first + i, 64);
      encode_link(layout, link, chunk.stored + i * (layout.site_bytes() / 4));
    }
  }
};

}  // namespace latkit::detail::gauge
