// Passes over a gauge file's links that need no field, and so only bounded memory.
//
// They take the lattice in boxes, which are whole along as many of a file's fastest axes as fit, so
// that they lie there in few runs. The faces beside a box are read from the file again.
#pragma once

#include <atomic>
#include <latkit/io/gauge/detail/link_boxes.hpp>
#include <latkit/io/gauge/detail/tally.hpp>

namespace latkit::detail::gauge {

/// How a pass measures the plaquette and the trace.
struct Measuring {
  /// A new header gets them, so the pass makes sure that all links were read right each time.
  bool for_header = false;
  /// They are those of links whose third row is rebuilt.
  bool as_two_rows = false;
};

/// One pass. Its calls are collective.
class LinkScan {
 public:
  /// It gets each link and its number before that is written, and may throw.
  using LinkCheck = std::function<void(Link const&, std::int64_t)>;

  LinkScan(Communicator const& comm, HostWorkers const& workers, StoredLinks const& stored,
           CrcFunction crc, io::GaugeLoadOptions const& options, Meter& meter)
      : comm_(comm),
        workers_(workers),
        path_(stored.path),
        layout_(stored.layout),
        is_listed_(stored.site_list != 0),
        crc_(crc),
        io_ranks_(options.io_ranks),
        buffer_bytes_(comm.all_reduce(options.buffer_bytes, MPI_MIN)),
        meter_(meter),
        reader_(stored, buffer_bytes_ / reordering_areas) {}

  LinkFindings measure(Measuring const& how) {
    std::vector<LinkTally> tallies(workers_.count(), {layout_, crc_});
    std::atomic<std::uint32_t> balance = 0;
    for_each_box(box_extents(layout_.format), [&] {
      read_faces(true);
      for_each_line([&](int worker, Line const& line) {
        add_to_sum(line, tallies[worker]);
        if (how.for_header) balance += face_balance(line);
        for (int i = 0; i < line.sites; ++i)
          measure_site(line, i, how.as_two_rows, tallies[worker]);
      });
    });
    if (comm_.all_reduce(balance.load(), MPI_SUM) != 0) {
      fail(ErrorKind::io, path_, "changed while it was read");
    }
    return LinkTally::total(comm_, tallies);
  }

  /// Writes the links to `output` in another layout, and returns their checksum there. Throws
  /// unless they still have the checksum `expected`.
  io::GaugeChecksum copy_to(NumberedFiles const& output, io::GaugeLayout const& to,
                            io::GaugeChecksum const& expected, LinkCheck const& check) {
    bool const makes_records = to.format == io::GaugeFormat::openqcd;
    std::vector<LinkTally> read(workers_.count(), {layout_, crc_});
    std::vector<LinkTally> encoded(workers_.count(), {to, crc_});
    PayloadSum recorded(to.format, to.big_endian, crc_);
    for_each_box(box_extents(to.format), [&] {
      encoded_.resize(own_.box.volume() * to.site_bytes());
      for_each_line([&](int worker, Line const& line) {
        auto const sites =
            std::span(encoded_).subspan(line.row * to.site_bytes(), line.sites * to.site_bytes());
        for (std::int64_t i = 0; i < std::int64_t{4} * line.sites; ++i) {
          Link const link = link_in(own_, line.row + i / 4, static_cast<int>(i % 4));
          check(link, 4 * line.number + i);
          encode_link(to, link, sites.data() + i * (to.site_bytes() / 4));
        }
        add_to_sum(line, read[worker]);
        encoded[worker].sum.add(sites, line.number, to.site_bytes());
      });
      auto const runs = (makes_records ? record_runs : site_runs)(own_.box, to.dims);
      if (makes_records) recorded.add(make_records(runs, to), 0, record_bytes);
      auto const& bytes = makes_records ? records_ : encoded_;
      Stopwatch clock;
      write_runs(*output.open(0), to.offset, runs, makes_records ? record_bytes : to.site_bytes(),
                 bytes);
      clock.lap(meter_.phases()[Phase::write], std::ssize(bytes));
    });
    io::GaugeChecksum const written = LinkTally::total(comm_, encoded).checksum;
    // Records also have links from the faces, which were read a second time.
    bool const faces_agree = !makes_records || recorded.total(comm_) == written;
    if (!LinkTally::total(comm_, read).has_checksum(expected) || !faces_agree) {
      fail(ErrorKind::io, path_, "changed while it was converted");
    }
    return written;
  }

 private:
  /// Sites of the box that follow each other along x.
  struct Line {
    Coord<4> start;
    /// Of the first, in the box and on the lattice.
    std::int64_t row;
    std::int64_t number;
    int sites;
  };

  /// So many times a box's bytes are held: for it and its faces, and then for changing their order.
  static constexpr std::int64_t plain_areas = 5;
  static constexpr std::int64_t reordering_areas = 8;

  /// For a pass that also uses a file of the format `other`.
  Coord<4> box_extents(io::GaugeFormat other) const {
    bool const reads_records = layout_.format == io::GaugeFormat::openqcd;
    bool const uses_records = reads_records || other == io::GaugeFormat::openqcd;
    std::int64_t const areas = uses_records || is_listed_ ? reordering_areas : plain_areas;
    std::int64_t room = std::clamp<std::int64_t>(buffer_bytes_ / areas / (site_reals * 8), 1,
                                                 divide_up(volume(layout_.dims), comm_.size()));
    Coord<4> axes = uses_records ? z_fastest(ascending<4>) : ascending<4>;
    // One file has x fastest and the other z, and both continue along y.
    if (uses_records && other != layout_.format) axes = {0, 2, 1, 3};
    Coord<4> extents = ones<4>;
    for (int const axis : axes.values) {
      extents[axis] = static_cast<int>(std::min<std::int64_t>(room, layout_.dims[axis]));
      room /= extents[axis];
    }
    return extents;
  }

  /// Calls `body` with each of this rank's boxes in `own_`.
  void for_each_box(Coord<4> const& extents, std::function<void()> const& body) {
    Coord<4> const counts = (layout_.dims - ones<4>) / extents + ones<4>;
    auto const box_at = [&](std::int64_t number) {
      Box<4> box{point_at(number, counts) * extents, extents};
      for (int axis = 0; axis < 4; ++axis)
        box.extents[axis] = std::min(extents[axis], layout_.dims[axis] - box.origin[axis]);
      return box;
    };
    std::int64_t const first = share_start(volume(counts), comm_.rank(), comm_.size());
    std::int64_t const end = share_start(volume(counts), comm_.rank() + 1, comm_.size());
    std::int64_t sites = 0;
    for (std::int64_t number = first; number < end; ++number) sites += box_at(number).volume();
    meter_.expect(sites * layout_.site_bytes());
    for (std::int64_t round = 0; round < divide_up(volume(counts), comm_.size()); ++round) {
      comm_.in_turns(io_ranks_, [&] {
        if (first + round >= end) return;
        Stopwatch clock;
        reader_.read(own_, box_at(first + round), {true, true, true, true});
        clock.lap(meter_.phases()[Phase::read], std::ssize(own_.bytes));
        meter_.advance(std::ssize(own_.bytes));
        body();
      });
    }
  }

  void for_each_line(std::function<void(int worker, Line const&)> const& body) {
    Stopwatch clock;
    int const count = workers_.count();
    std::int64_t const sites = own_.box.volume();
    workers_.run("latkit::gauge::scan", count, [&](int worker) {
      std::int64_t const end = share_start(sites, worker + 1, count);
      for (auto row = share_start(sites, worker, count); row < end;) {
        Coord<4> const start = own_.box.point(row);
        auto const length = static_cast<int>(
            std::min<std::int64_t>(end - row, own_.box.origin[0] + own_.box.extents[0] - start[0]));
        body(worker, {start, row, linear_index(start, layout_.dims), length});
        row += length;
      }
    });
    clock.lap(meter_.phases()[Phase::decode], std::ssize(own_.bytes));
  }

  /// Plaquettes need the links that lie in the faces `ahead`, and records those that lead into the
  /// box from behind.
  void read_faces(bool ahead) {
    Stopwatch clock;
    for (int axis = 0; axis < 4; ++axis) {
      std::array<bool, 4> wanted{ahead, ahead, ahead, ahead};
      wanted[axis] = !ahead;
      reader_.read(faces_[axis], face_of(own_.box, axis, ahead, layout_.dims), wanted);
    }
    clock.lap(meter_.phases()[Phase::read], 0);
  }

  /// The records `runs` of the box, for an openQCD file.
  std::span<std::byte const> make_records(std::vector<StoredRun> const& runs,
                                          io::GaugeLayout const& to) {
    read_faces(false);
    Stopwatch clock;
    records_.resize(count_in(runs) * record_bytes);
    auto const put = [&](Coord<4> const& start, int mu, std::byte* link) {
      if (own_.box.contains(start)) {
        std::memcpy(link, &encoded_[(4 * own_.box.index(start) + mu) * openqcd_link_bytes],
                    openqcd_link_bytes);
      } else {
        encode_link(to, link_in(faces_[mu], faces_[mu].box.index(start), mu), link);
      }
    };
    for_each_recorded_link(runs, to.dims, records_.data(), put);
    clock.lap(meter_.phases()[Phase::encode], std::ssize(records_));
    return records_;
  }

  Link link_in(LinkBox const& links, std::int64_t row, int mu) const {
    return decode_link(layout_, links.bytes.data() + (4 * row + mu) * (layout_.site_bytes() / 4));
  }

  void add_to_sum(Line const& line, LinkTally& tally) const {
    std::int64_t const site_bytes = layout_.site_bytes();
    auto const bytes =
        std::span(own_.bytes).subspan(line.row * site_bytes, line.sites * site_bytes);
    if (!is_listed_) return tally.sum.add(bytes, line.number, site_bytes);
    for (int i = 0; i < line.sites; ++i) {
      tally.sum.add(bytes.subspan(i * site_bytes, site_bytes), own_.places[line.row + i],
                    site_bytes);
    }
  }

  /// No checksum covers the faces. But each is the first layer of another box, so over all boxes
  /// the words of the two cancel.
  std::uint32_t face_balance(Line const& line) const {
    std::uint32_t balance = 0;
    for (int axis = 0; axis < 4; ++axis) {
      LinkBox const& face = faces_[axis];
      if (face.bytes.empty()) continue;
      for (Coord<4> site = line.start; site[0] < line.start[0] + line.sites; ++site[0]) {
        if (site[axis] != own_.box.origin[axis]) continue;
        Coord<4> across = site;
        across[axis] = face.box.origin[axis];
        balance += words_in_layer(face, across, axis) - words_in_layer(own_, site, axis);
      }
    }
    return balance;
  }

  /// The sum of the words of a site's links, except that along `axis`.
  std::uint32_t words_in_layer(LinkBox const& links, Coord<4> const& site, int axis) const {
    std::int64_t const link_bytes = layout_.site_bytes() / 4;
    auto const all =
        std::span(links.bytes).subspan(4 * links.box.index(site) * link_bytes, 4 * link_bytes);
    return sum_of_words<false>(all.first(axis * link_bytes)) +
           sum_of_words<false>(all.subspan((axis + 1) * link_bytes));
  }

  void measure_site(Line const& line, int step, bool as_two_rows, LinkTally& tally) const {
    auto const as_wanted = [=](Link link) {
      if (as_two_rows) rebuild_third_row(link);
      return link;
    };
    Coord<4> const site = line.start + Coord<4>{step, 0, 0, 0};
    SiteLinks here{};
    std::array<LinkBox const*, 4> next_box{};
    std::array<std::int64_t, 4> next_row{};
    for (int mu = 0; mu < 4; ++mu) {
      here[mu] = as_wanted(link_in(own_, line.row + step, mu));
      Coord<4> next = site;
      next[mu] = site[mu] + 1 == layout_.dims[mu] ? 0 : site[mu] + 1;
      next_box[mu] = own_.box.contains(next) ? &own_ : &faces_[mu];
      next_row[mu] = next_box[mu]->box.index(next);
    }
    tally.inspect(here, [&](int mu) { return 4 * (line.number + step) + mu; });
    tally.measure(
        here, [&](int mu, int nu) { return as_wanted(link_in(*next_box[nu], next_row[nu], mu)); });
  }

  Communicator const& comm_;
  HostWorkers const& workers_;
  std::string path_;
  io::GaugeLayout layout_;
  bool is_listed_;
  CrcFunction crc_;
  int io_ranks_;
  std::int64_t buffer_bytes_;
  Meter& meter_;
  BoxReader reader_;
  LinkBox own_;
  std::array<LinkBox, 4> faces_;
  /// The box as the new file encodes it, and for openQCD also in that file's order.
  std::vector<std::byte> encoded_;
  std::vector<std::byte> records_;
};

}  // namespace latkit::detail::gauge
