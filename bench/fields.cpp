// Writing, reading and opening field sets.
#include <common/scratch.hpp>
#include <filesystem>
#include <latkit/io/fields/upkeep.hpp>

#include "bus_limits.hpp"
#include "peak_memory.hpp"

namespace latkit::bench {
namespace {

using FieldWords = Kokkos::View<std::uint64_t**, DefaultLayout<Exec>, Exec::memory_space>;
constexpr int site_words = 144;  // 1152 bytes

KOKKOS_INLINE_FUNCTION std::uint64_t word_at(std::int64_t row, int component, int seed) {
  return (row * site_words + component + 1) * 0x9E3779B97F4A7C15 + seed;
}

/// Fills a View, or counts the words in which it differs.
std::int64_t apply_words(FieldWords const& view, int seed, bool fill) {
  std::int64_t wrong = 0;
  Kokkos::parallel_reduce(
      "bench::words", detail::Range<Exec>(0, view.extent(0)),
      KOKKOS_LAMBDA(std::int64_t row, std::int64_t& count) {
        for (int c = 0; c < view.extent_int(1); ++c) {
          if (fill) view(row, c) = word_at(row, c, seed);
          count += view(row, c) != word_at(row, c, seed) ? 1 : 0;
        }
      },
      wrong);
  return wrong;
}

void remove_on_root(std::string const& path) {
  if (tools::world_rank() == 0) std::filesystem::remove_all(path);
}

/// 604 MB of fields in one allocation, on ranks that are cut along t.
class Workload {
 public:
  explicit Workload(bool sparse)
      : lattice_(MPI_COMM_WORLD, sparse ? Coord<4>{32, 32, 32, 32} : Coord<4>{16, 16, 16, 32},
                 {.ranks = {1, 1, 1, tools::world_size()}}),
        count_(sparse ? 8 : 4) {
    if (sparse) selection_ = Selection<4>::random_per_slice(lattice_, 2048, 1);
    rows_ = sparse ? selection_->local_size() : lattice_.local_box().volume();
    memory_ = detail::allocate<decltype(memory_)>("fields", count_ * rows_ * site_words);
    apply(true);
  }

  Bytes bytes() const { return bytes_of(memory_); }

  /// Fills the fields, or says whether they are right.
  bool apply(bool fill) const {
    std::int64_t wrong = 0;
    for (int i = 0; i < count_; ++i)
      wrong += apply_words(view(i), 64 * tools::world_rank() + i, fill);
    return wrong == 0;
  }

  void clear() const { Kokkos::deep_copy(memory_, 0); }

  /// Opens and closes the set too.
  void write(std::string const& path, io::FieldWriterOptions const& options) const {
    io::FieldWriter writer(MPI_COMM_WORLD, path, options);
    for_each(
        [&](std::string const& name, auto const& field) { writer.write(Exec(), name, field); });
    writer.close();
  }

  void read(std::string const& path) const {
    io::FieldReader reader(MPI_COMM_WORLD, path);
    for_each([&](std::string const& name, auto const& field) { reader.read(Exec(), name, field); });
  }

 private:
  FieldWords view(int i) const {
    return FieldWords(memory_.data() + i * rows_ * site_words, rows_, site_words);
  }

  template <class Visit>
  void for_each(Visit const& visit) const {
    for (int i = 0; i < count_; ++i) {
      std::string const name = detail::concat("field ", i);
      selection_ ? visit(name, SelectedField<std::uint64_t, 4>(*selection_, view(i)))
                 : visit(name, wrap(lattice_, view(i)));
    }
  }

  Lattice<4> lattice_;
  int count_;
  std::optional<Selection<4>> selection_;
  std::int64_t rows_ = 0;
  Kokkos::View<std::uint64_t*, Exec::memory_space> memory_;
};

Coord<4> layout_for(bool shuffled) {
  int const ranks = tools::world_size();
  if (32 % ranks != 0) throw Error(ErrorKind::usage, "", "the rank count must divide 32");
  return shuffled ? Coord<4>{2, 1, 1, std::max(1, ranks / 2)} : Coord<4>{1, 1, 1, ranks};
}

void measure_field_writes(std::string const& name, bool sparse, bool shuffled) {
  tools::Scratch const scratch;
  Workload const work(sparse);
  FileRanges plain;
  for (int rank = 0; rank < tools::world_size(); ++rank) {
    plain.add(scratch / detail::concat("plain", rank), 0, std::ssize(work.bytes()));
  }
  std::string const path = scratch / "set";
  Step const write = [&] { work.write(path, {.layout = layout_for(shuffled), .sync = false}); };
  Step const clear = [&] {
    std::filesystem::remove(scratch / detail::concat("plain", tools::world_rank()));
    remove_on_root(path);
  };
  Timing const timing = race(
      write, on_host ? write_limits(plain, work.bytes(), false) : download_limits(plain, false), 7,
      clear);
  clear();
  double const extra = peak_extra_mib(write);
  work.clear();
  work.read(path);
  record({name,
          timing,
          on_host ? "plain write of the same bytes" : download_and_write,
          plain.bytes(),
          work.apply(false),
          {{"peak_extra_mib", extra}}});
}

FileRanges part_ranges(std::string const& path, Coord<4> const& layout) {
  detail::fieldset::PartGrid const parts{path, layout};
  FileRanges ranges;
  for (int file = 0; file < parts.files(); ++file) {
    ranges.add(parts.path(file), 0, io::PosixStorage::open(parts.path(file)).size());
  }
  return ranges;
}

/// Reads the ranges into `target`, and starts at its beginning again where it ends.
std::vector<Step> read_limits(FileRanges const& ranges, Bytes target) {
  std::vector<Step> forms;
  for (std::int64_t const step : {std::int64_t{256} << 10, largest_step}) {
    forms.emplace_back([=] {
      on_threads([&](int thread, int threads) {
        Bytes const share = share_of(target, thread, threads);
        std::int64_t at = 0;
        ranges.for_share(thread, threads, O_RDONLY, std::min(step, std::ssize(share)),
                         [&](io::PosixFile const& file, std::int64_t offset, std::int64_t bytes) {
                           if (at + bytes > std::ssize(share)) at = 0;
                           read_all_of(file, offset, share.subspan(at, bytes));
                           at += bytes;
                         });
      });
    });
  }
  return forms;
}

void measure_field_reads(std::string const& name, bool sparse, bool shuffled) {
  tools::Scratch const scratch;
  Workload const work(sparse);
  std::string const path = scratch / "set";
  // Synced, so that write-back does not disturb the timings.
  work.write(path, {.layout = layout_for(shuffled)});
  FileRanges const ranges = part_ranges(path, layout_for(shuffled));
  Step const read = [&] { work.read(path); };
  Timing const timing =
      race(read, on_host ? read_limits(ranges, work.bytes()) : upload_limits(ranges), 9);
  work.clear();
  double const extra = peak_extra_mib(read);
  record({name,
          timing,
          on_host ? "plain read of the same bytes into the fields' memory" : read_and_upload,
          ranges.bytes(),
          work.apply(false),
          {{"peak_extra_mib", extra}}});
}

/// Appends `count` small fields, and opens the set with and without its index.
void measure_listing(std::string const& name, Coord<4> const& dims, Coord<4> const& layout,
                     int count) {
  tools::Scratch const scratch;
  std::string const path = scratch / "set";
  Lattice<4> const lattice(MPI_COMM_WORLD, dims);
  FieldWords const view("small", lattice.local_box().volume(), 2);
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.push_back(detail::concat("field ", i));
  double const append_seconds = time_once([&] {
    io::FieldWriter writer(MPI_COMM_WORLD, path, {.layout = layout, .sync = false});
    for (std::string const& field : names) writer.write(Exec(), field, wrap(lattice, view));
    writer.close();
  });
  FileRanges const ranges = part_ranges(path, layout);
  HostBytes const small("bench::buffer", (256 << 10) * detail::HostWorkers(Exec()).count());
  for (bool const indexed : {true, false}) {
    if (!indexed) remove_on_root(path + "/index.qar");
    std::vector<std::string> listed;
    Timing const timing = race([&] { listed = io::list_fields(MPI_COMM_WORLD, path); },
                               read_limits(ranges, bytes_of(small)), 5);
    Measurement result{indexed ? name : name + "/no-index",
                       timing,
                       "plain read of the set through a small buffer",
                       ranges.bytes(),
                       listed == names,
                       {{"microseconds_per_field", 1e6 * timing.seconds / count}}};
    if (indexed) result.extra["append_microseconds_per_field"] = 1e6 * append_seconds / count;
    record(result);
  }
}

void measure_field_listing() {
  measure_listing("fields-open", {8, 8, 8, 8}, {2, 2, 2, 4}, 4000);
  for (int const count : {1000, 10000, 100000}) {
    measure_listing(detail::concat("fields-open/", count), {4, 4, 4, 4}, {1, 1, 2, 2}, count);
  }
}

Case const fields_cases[] = {
    {"fields-write", [] { measure_field_writes("fields-write", false, false); }},
    {"fields-write-shuffled", [] { measure_field_writes("fields-write-shuffled", false, true); }},
    {"fields-write-sparse", [] { measure_field_writes("fields-write-sparse", true, false); }},
    {"fields-read", [] { measure_field_reads("fields-read", false, false); }},
    {"fields-read-shuffled", [] { measure_field_reads("fields-read-shuffled", false, true); }},
    {"fields-read-sparse", [] { measure_field_reads("fields-read-sparse", true, false); }},
    {"fields-open", measure_field_listing}};

}  // namespace
}  // namespace latkit::bench
