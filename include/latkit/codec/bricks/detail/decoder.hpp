// Reading a stream's header, and decoding the bricks that touch a box.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/detail/stream_buffer.hpp>
#include <latkit/codec/bricks/detail/stream_header.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

struct StreamSource {
  /// For messages.
  std::string name;
  int64_t size = 0;
  /// Local. It is asked only for bytes that are there.
  std::function<void(int64_t offset, std::span<uint8_t>)> read;
  /// All its bytes, if the engine reaches them.
  uint8_t const* resident = nullptr;
  /// For a source that cannot go back: it is told where each brick of a batch lies, with `is_first`
  /// for the first. Until the next batch, no other bricks are read.
  std::function<void(int64_t offset, int64_t bytes, bool is_first)> fetch = {};

  static StreamSource of(StreamBuffer const& buffer) {
    return {
        "", buffer.size,
        [copy = buffer.copy](int64_t offset, std::span<uint8_t> to) { copy(offset, to, false); },
        buffer.resident};
  }

  static StreamSource of(std::span<std::byte const> bytes) {
    return {"", std::ssize(bytes), [bytes](int64_t offset, std::span<uint8_t> to) {
              if (!to.empty()) std::memcpy(to.data(), bytes.data() + offset, to.size());
            }};
  }
};

/// All calls are collective.
class StreamDecoder {
 public:
  /// Throws if the header is not sound, or the index cannot be there.
  StreamDecoder(Ranks ranks, StreamSource source, codec::BrickReadOptions options)
      : ranks_(std::move(ranks)),
        source_(std::move(source)),
        options_(std::move(options)),
        header_(read_header()) {
    if (options_.level < 0 || options_.level > Pyramid::most_levels) {
      fail(ErrorKind::usage, source_.name, "has previews at levels 1 to ", Pyramid::most_levels,
           ", not ", options_.level);
    }
    if (std::ssize(options_.steps) > most_array_axes ||
        std::ranges::any_of(options_.steps, [](int64_t step) { return step < 1; })) {
      fail(ErrorKind::usage, source_.name, "a box has at most ", most_array_axes,
           " steps, each at least 1");
    }
    header_.settings.level = options_.level;
  }

  codec::BrickInfo info() const { return header_.info(source_.size); }
  StreamHeader const& header() const { return header_; }

  /// The stream's shape at the options' level.
  ArrayShape preview_shape() const {
    ArrayShape shape = header_.shape;
    for (int64_t& extent : shape.extents) extent = divide_up(extent, int64_t{1} << options_.level);
    return shape;
  }

  /// The box that `values` stand for. Throws if they do not fit the stream.
  Region box_for(ArrayShape const& target) const {
    ArrayShape const own = preview_shape();
    Region box{{}, target.extents};
    bool fits = target.value_bytes == own.value_bytes && target.number_kind == own.number_kind &&
                target.components == own.components &&
                std::ssize(options_.origin) <= most_array_axes;
    std::string from;
    for (int axis = 0; axis < most_array_axes; ++axis) {
      int64_t const extent = own.extents[axis];
      int64_t origin = 0;
      if (axis < std::ssize(options_.origin)) {
        origin = options_.origin[axis];
        from += concat(axis == 0 ? " from " : ",", origin);
      }
      int64_t const step = std::min(axis < std::ssize(options_.steps) ? options_.steps[axis] : 1,
                                    std::max<int64_t>(extent, 1));
      fits &= origin >= 0 && origin <= extent;
      if (!fits) continue;
      int64_t const room = divide_up(extent - origin, step);
      fits = options_.origin.empty() ? box.extents[axis] == room : box.extents[axis] <= room;
      box.origin[axis] = origin << options_.level;
      box.steps[axis] = step << options_.level;
    }
    if (fits) return box;
    fail(ErrorKind::usage, source_.name, "holds ", own.text(),
         options_.level > 0 ? concat(" at level ", options_.level) : "", ", which do not give ",
         target.text(), from, options_.steps.empty() ? "" : " with these steps");
  }

  /// Without `values` it only checks. With `tolerant`, damage goes into the report.
  void decode(Engine& engine, Region const& box, Values* values, bool tolerant = false) {
    Kokkos::Profiling::ScopedRegion const region("latkit::bricks::decompress");
    BrickGrid const grid = header_.grid();
    int64_t const count = grid.count_in(box);
    WorkspaceSize const size = header_.workspace_size();
    int64_t batch = 0;
    ranks_.collectively([&] {
      require_model();
      batch = engine.prepare(header_.settings, header_.model, size, false, count);
    });
    meter_.expect((source_.size - header_.first_brick()) / ranks_.size());
    uint64_t hash = 0;
    bool const joins = values != nullptr && values->joins_components();
    if (values != nullptr) batch = std::max(batch, values->least_batch(grid));
    auto const batches = ranks_.rounds(count, batch, joins ? header_.shape.components : 1);
    if (values != nullptr) {
      values->begin_pass(grid, box, batches, [&](int64_t i) { return grid.number_in(box, i); });
    }
    for (Ranks::Part const& own : batches) {
      std::span<Job> jobs;
      auto const stop_at_damage = [&] {
        if (!tolerant && !damage_.empty()) throw Error(damage_.front());
      };
      ranks_.collectively([&] {
        jobs = engine.jobs(own.count);
        for (int64_t i = 0; i < own.count; ++i) {
          int64_t const number = grid.number_in(box, own.first + i);
          jobs[i] = {.number = number,
                     .place = grid.place(number, box, {}, 0),
                     .quantiser = header_.quantiser_of(number)};
        }
        read_bricks(engine, jobs);
        stop_at_damage();
      });
      void* const array = values != nullptr ? values->place(grid, box, jobs, false) : nullptr;
      ranks_.collectively([&] {
        engine.decode(array, meter_.phases());
        for (Job const& job : jobs) {
          if (job.result.bytes != job.bytes)
            note_damage(job, "cannot be decoded, although its checksum is right");
          hash += job.result.hash;
        }
        stop_at_damage();
      });
      if (values != nullptr) values->deliver();
    }
    hash_ += ranks_.reduce(hash, MPI_SUM);
    bricks_ += count;
  }

  /// With `whole`, every brick has been decoded once, so the stream's length and hash are checked,
  /// unless that was for a preview.
  codec::BrickReport finish(bool whole, bool tolerant = false) {
    codec::BrickReport report{{}, info(), bricks_, 0, ranks_.all_gather(damage_)};
    if (int64_t const more = ranks_.reduce(unlisted_, MPI_SUM); more > 0) {
      report.damage.emplace_back(ErrorKind::corrupt, source_.name,
                                 concat(more, " more bricks are damaged"));
    }
    if (whole && options_.level == 0 && report.ok()) {
      if (auto const problem = length_problem(ranks_.reduce(end_, MPI_MAX)))
        report.damage.push_back(*problem);
      if (hash_ != header_.value_hash) {
        report.damage.emplace_back(ErrorKind::corrupt, source_.name,
                                   concat("the decoded values have the hash ", hex_text(hash_),
                                          ", not ", hex_text(header_.value_hash)));
      }
    }
    if (!tolerant && !report.ok()) throw Error(report.damage.front());
    static_cast<Report&>(report) = ranks_.finish(meter_, Phase::read);
    report.verified = Verified::crc;
    return report;
  }

  codec::BrickReport decode_into(Engine& engine, Values& values) {
    ranks_.require_same(
        digest(values.shape.extents, values.shape.components, values.shape.value_bytes,
               options_.origin, options_.steps, options_.level),
        "the box to decode, or its values");
    Region const box = box_for(values.shape);
    decode(engine, box, &values);
    return finish(box.extents == header_.shape.extents);
  }

  /// Local. The stream's length, as the end of its index has it.
  int64_t indexed_size() {
    int64_t const count = header_.grid().size();
    return header_.first_brick() + (count > 0 ? read_ends(count - 1, 1)[1] : 0);
  }

  /// Local. Whether the stream is that long.
  std::optional<Error> check_length() {
    return length_problem(indexed_size() - header_.first_brick());
  }

 private:
  StreamHeader read_header() {
    std::vector<uint8_t> bytes;
    ranks_.on_root([&] {
      bytes.resize(std::min<int64_t>(source_.size, StreamHeader::lead_bytes));
      read(0, bytes);
      int64_t const length = StreamHeader::length_from(source_.name, bytes);
      if (length > source_.size)
        fail(ErrorKind::corrupt, source_.name, "is truncated: it ends in its header");
      bytes.resize(length);
      read(StreamHeader::lead_bytes, std::span(bytes).subspan(StreamHeader::lead_bytes));
    });
    ranks_.broadcast(bytes, source_.size);
    StreamHeader header = StreamHeader::parse(source_.name, bytes, options_.model.get());
    if (header.grid().size() > (source_.size - header.bytes) / std::max(1, header.entry_bytes())) {
      fail(ErrorKind::corrupt, source_.name, "is truncated: it ends in its index");
    }
    return header;
  }

  void require_model() const {
    if (!header_.model_hash || (options_.model && options_.model->hash() == *header_.model_hash))
      return;
    fail(ErrorKind::usage, source_.name, "needs the pretrained model ",
         hex_text(*header_.model_hash),
         options_.model ? ", not " + hex_text(options_.model->hash()) : "");
  }

  std::optional<Error> length_problem(int64_t end) const {
    end += header_.first_brick();
    if (end == source_.size) return std::nullopt;
    return Error(ErrorKind::corrupt, source_.name,
                 concat(end > source_.size ? "is truncated" : "is too long", ": it has ",
                        source_.size, " bytes, and its index ends it at ", end));
  }

  void read(int64_t offset, std::span<uint8_t> to) {
    Stopwatch clock;
    source_.read(offset, to);
    clock.lap(meter_.phases()[Phase::read], std::ssize(to));
  }

  /// Where brick `first` starts, and where it and the next ones end.
  std::vector<int64_t> read_ends(int64_t first, int64_t count) {
    int const width = header_.entry_bytes();
    int64_t const lead = first > 0 ? 1 : 0;
    std::vector<uint8_t> bytes((count + lead) * width);
    read(header_.bytes + (first - lead) * width, bytes);
    ByteReader entries(bytes.data(), std::ssize(bytes));
    std::vector<int64_t> ends(count + 1);
    for (int64_t i = 1 - lead; i <= count; ++i) {
      entries.fixed(ends[i], width);
      // A damaged entry must not overflow the sums that it enters.
      ends[i] &= 4 * max_size - 1;
    }
    return ends;
  }

  void note_damage(Job const& job, std::string_view cause) {
    constexpr std::size_t most_listed = 100;
    if (damage_.size() == most_listed) {
      ++unlisted_;
      return;
    }
    damage_.emplace_back(ErrorKind::corrupt, source_.name,
                         concat(header_.grid().describe(job.number), " ", cause));
  }

  /// Where the bytes that a job needs lie in the stream.
  struct Extent {
    int64_t start = 0;
    /// Only for the part of a brick that a preview needs.
    std::optional<uint32_t> checksum;
  };

  /// Sets the jobs' sizes from the index. A damaged brick is left with no bytes.
  std::vector<Extent> find_bricks(std::span<Job> jobs) {
    int64_t const first_brick = header_.first_brick();
    std::vector<Extent> extents(jobs.size());
    // Look up each run of consecutive bricks.
    for (std::size_t first = 0, end = 0; first < jobs.size(); first = end) {
      while (++end < jobs.size() && jobs[end].number == jobs[end - 1].number + 1) continue;
      auto const ends = read_ends(jobs[first].number, static_cast<int64_t>(end - first));
      for (std::size_t i = first; i < end; ++i) {
        Job& job = jobs[i];
        int64_t const start = ends[i - first];
        int64_t const size = ends[i - first + 1] - start;
        if (size <= checksum_bytes ||
            size > volume(job.place.size) * header_.shape.value_bytes + header_.brick_overhead()) {
          note_damage(job, "has a damaged entry in the index");
        } else if (start + size > source_.size - first_brick) {
          note_damage(job, "lies past the end: the stream is truncated, or its index is damaged");
        } else {
          job.bytes = size;
          extents[i].start = first_brick + start;
          if (source_.fetch) source_.fetch(extents[i].start, size, i == 0);
          end_ = std::max(end_, start + size);
        }
      }
    }
    return extents;
  }

  bool lists_levels(Job const& job) const {
    return header_.settings.version > 1 && job.bytes >= least_listing_bytes;
  }

  /// A brick whose list is damaged is read whole, and then fails its checksum.
  void narrow_to_preview(Job& job, Extent& extent) {
    std::array<uint8_t, most_list_bytes> first{};
    read(extent.start, first);
    LevelList const list(first.data(), job.bytes, options_.level);
    if (!list.is_sound || list.part == 0) return;
    job.bytes = list.part;
    extent = {extent.start + list.bytes, list.checksum};
  }

  /// Leaves the job with the coded bytes alone. Returns whether they are sound.
  bool check_frame(Job& job, Extent const& extent, uint8_t const* bytes) const {
    uint64_t const seed = header_.seed + job.number;
    if (extent.checksum) return extent.checksum == brick_checksum(Solo(), bytes, job.bytes, seed);
    if (header_.settings.version == 1) {
      job.bytes -= checksum_bytes;
      return simd::load_unaligned<uint32_t>(bytes + job.bytes) ==
             checksum_of(bytes, job.bytes, seed);
    }
    CodedPart const part = open_frame(Solo(), bytes, job.bytes, 0, seed);
    job.first_byte += part.start;
    job.bytes = part.bytes;
    return part.bytes > 0;
  }

  /// Has the engine check the bricks where they lie. Returns false if it leaves that to the host.
  bool read_resident(Engine& engine, std::span<Job> jobs, std::span<Extent const> extents) {
    if (source_.resident == nullptr || header_.settings.version == 1) return false;
    int64_t total = 0;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      jobs[i].frame_start = extents[i].start;
      jobs[i].first_byte = total;
      total += jobs[i].bytes;
    }
    Stopwatch clock;
    if (!engine.read_frames(source_.resident, header_.seed, total)) return false;
    // An extent that starts at 0 is one that the index has already shown to be damaged.
    for (Job const& job : jobs) {
      if (job.frame_start > 0 && job.bytes == 0) note_damage(job, "fails its checksum");
    }
    clock.lap(meter_.phases()[Phase::read], total);
    meter_.advance(total);
    return true;
  }

  /// A damaged brick is left with no bytes.
  void read_bricks(Engine& engine, std::span<Job> jobs) {
    std::vector<Extent> extents = find_bricks(jobs);
    if (read_resident(engine, jobs, extents)) return;
    int64_t total = 0;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (options_.level > 0 && lists_levels(jobs[i])) narrow_to_preview(jobs[i], extents[i]);
      jobs[i].first_byte = total;
      total += jobs[i].bytes;
    }
    // Read each run that is contiguous in the stream, then check every brick.
    uint8_t* const bytes = engine.bytes(total);
    for (std::size_t first = 0, end = 0; first < jobs.size(); first = end) {
      while (++end < jobs.size() &&
             extents[end].start == extents[end - 1].start + jobs[end - 1].bytes)
        continue;
      uint8_t* const stop = bytes + (end < jobs.size() ? jobs[end].first_byte : total);
      if (stop > bytes + jobs[first].first_byte)
        read(extents[first].start, {bytes + jobs[first].first_byte, stop});
    }
    Stopwatch clock;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      Job& job = jobs[i];
      if (job.bytes == 0 || check_frame(job, extents[i], bytes + job.first_byte)) continue;
      note_damage(job, "fails its checksum");
      job.bytes = 0;
    }
    clock.lap(meter_.phases()[Phase::checksum], total);
    meter_.advance(total);
  }

  Ranks ranks_;
  StreamSource source_;
  codec::BrickReadOptions options_;
  Meter meter_{options_.progress};
  StreamHeader header_;
  std::vector<Error> damage_;
  int64_t unlisted_ = 0;
  int64_t bricks_ = 0;
  int64_t end_ = 0;
  uint64_t hash_ = 0;
};

}  // namespace latkit::detail::bricks
