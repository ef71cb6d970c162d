// The fast preset's bytes against a plain reading of docs/formats/brick-fast.md. The other brick
// tests cover its streams.
#include <latkit/codec/bricks/detail/fast/coder.hpp>
#include <map>
#include <random>
#include <set>
#include <tuple>

#include "support/checks.hpp"

namespace latkit::test::fast_preset {
namespace {

namespace bricks = detail::bricks;
namespace fast = bricks::fast;
using Numbers = std::vector<std::int32_t>;
using Bytes = std::vector<std::uint8_t>;

/// An axis as the format's page has it.
struct PlainAxis {
  /// What is left after each number of splits.
  std::vector<int> kept;

  PlainAxis(int length, bool is_linked) : kept{length} {
    while (is_linked && kept.size() <= 8 && kept.back() > 8) kept.push_back((kept.back() + 1) / 2);
  }
  int splits() const { return static_cast<int>(kept.size()) - 1; }
  int band_at(int place) const {
    return std::min(std::countr_zero(static_cast<unsigned>(place)), splits());
  }
  /// The coarsest preview that needs a place.
  int level_at(int place) const { return band_at(place) == splits() ? 8 : band_at(place); }
  int weight_at(int place) const {
    int const band = band_at(place);
    if (band == splits()) return band == 0 ? 4096 : (band % 2 != 0 ? 3236 : 4577) >> band / 2;
    return band == 0 ? 5061 : (band % 2 != 0 ? 4300 : 6100) >> band / 2;
  }
  void synthesise(std::int32_t* line, int stride) const {
    for (int level = splits() - 1; level >= 0; --level) {
      int const length = kept[level];
      for (int const parity : {0, 1}) {
        auto const other = [&](int i) {
          int const last = length - 1 - (length + parity) % 2;
          return line[(std::clamp(i, 1 - parity, last) << level) * stride];
        };
        for (int i = parity; i < length; i += 2) {
          int const inner = other(i - 1) + other(i + 1);
          int const cubic = inner + ((inner - other(i - 3) - other(i + 3)) >> 3);
          line[(i << level) * stride] += parity == 0 ? -((cubic + 2) >> 2) : (cubic + 1) >> 1;
        }
      }
    }
  }
};

/// A brick's samples from its bytes, a bit at a time.
class PlainDecoder {
 public:
  PlainDecoder(bricks::BrickShape const& shape, Bytes const& bytes)
      : size_(shape.size),
        values_(shape.values),
        cuts_(size_[1] * size_[2] % 8 != 0 && size_[0] >= 16 * size_[1] * size_[2] ? 8 : 1),
        length_(cuts_ > 1 ? (size_[0] + 63) / 64 * 8 : size_[0]),
        x_(length_, true),
        y_(size_[1], shape.linked_axes > 1),
        z_(size_[2], shape.linked_axes > 2),
        bytes_(bytes) {}

  Numbers decode(int step, int half_width) {
    sort_places();
    read_tiles();
    int const pitch = cuts_ * length_;
    Numbers grid(pitch * size_[1] * size_[2]);
    for (int line = 0; line < std::ssize(lines_); ++line) {
      auto const [y, z, cut] = lines_[line];
      std::int32_t* const own = &grid[(z * size_[1] + y) * pitch + cut * length_];
      int const line_step = (y_.weight_at(y) * z_.weight_at(z) >> 12) * step >> 12;
      for (int i = 0; i < length_; ++i) {
        int const number = tiles_[{line / 8, i / 8}][i % 8 * 8 + line % 8];
        own[places_[i]] = (number % 2 != 0 ? -(number + 1) / 2 : number / 2) *
                          std::max(1, (line_step * x_.weight_at(places_[i]) + 32768) >> 16);
      }
      x_.synthesise(own, 1);
    }
    for (int i = 0; i < pitch * size_[1]; ++i) z_.synthesise(&grid[i], pitch * size_[1]);
    for (int i = 0; i < pitch * size_[2]; ++i)
      y_.synthesise(&grid[i / pitch * pitch * size_[1] + i % pitch], pitch);
    Numbers samples(values_);
    for (int i = 0; i < values_; ++i) samples[i] = grid[i / size_[0] * pitch + i % size_[0]];
    for (int chunk = 0; chunk * 128 < values_; ++chunk) {
      for (int left = tiles_[{counting, chunk / 64}][chunk % 64]; left > 0; --left) {
        int const sign = take(1) != 0 ? -1 : 1;
        samples.at(128 * chunk + take(7)) += sign * (2 * half_width + 1);
      }
    }
    CHECK(bit_ == 8 * bytes_.size());
    return samples;
  }

 private:
  /// In place of a bundle, for the tiles that count corrections.
  static constexpr int counting = -1;

  int take(int count) {
    int value = 0;
    for (int i = 0; i < count; ++i, ++bit_) value |= (bytes_.at(bit_ / 8) >> bit_ % 8 & 1) << i;
    return value;
  }

  int level_of(int y, int z) const { return std::min(y_.level_at(y), z_.level_at(z)); }

  void sort_places() {
    std::map<std::array<int, 7>, std::array<int, 3>> lines;
    for (int line = 0; line < cuts_ * size_[1] * size_[2]; ++line) {
      auto const at = point_at(line, Coord<3>{cuts_, size_[1], size_[2]});
      int const band = z_.band_at(at[2]);
      int const slab = (at[2] >> std::min(band + 1, z_.splits())) / 4;
      lines[{-level_of(at[1], at[2]), -band, -y_.band_at(at[1]), slab, at[1], at[2], at[0]}] = {
          at[1], at[2], at[0]};
    }
    for (auto const& entry : lines) lines_.push_back(entry.second);
    for (int band = x_.splits(); band >= 0; --band) {
      for (int x = 0; x < length_; ++x) {
        if (x_.band_at(x) == band) places_.push_back(x);
      }
    }
  }

  void read_tiles() {
    int const top = std::max({x_.splits(), y_.splits(), z_.splits()});
    for (int level = top; level >= 0; --level) {
      std::vector<std::pair<int, int>> section;
      for (int line = 0; line < std::ssize(lines_); line += 8) {
        for (int i = 0; i < length_; i += 8) {
          int const own = level_of(lines_[line][0], lines_[line][1]);
          if (std::min({top, own, x_.level_at(places_[i])}) == level)
            section.emplace_back(line / 8, i / 8);
        }
      }
      for (int i = 0; level == 0 && i * 64 * 128 < values_; ++i) section.emplace_back(counting, i);
      Numbers heads(section.size());
      for (int& head : heads) head = take(1);
      bit_ = (bit_ + 7) / 8 * 8;
      for (int& head : heads) head = take(8 * head);
      Numbers widths;
      for (int const head : heads) {
        for (int group = 0; group < 8; ++group) widths.push_back(head % 32 + take(head / 32));
      }
      for (std::size_t i = 0; i < 64 * section.size(); ++i)
        tiles_[section[i / 64]][i % 64] = take(widths[i / 8]);
    }
  }

  Coord<3> size_;
  int values_;
  int cuts_;
  int length_;
  PlainAxis x_;
  PlainAxis y_;
  PlainAxis z_;
  Bytes const& bytes_;
  std::size_t bit_ = 0;
  /// Each has y, z and its cut.
  std::vector<std::array<int, 3>> lines_;
  Numbers places_;
  std::map<std::pair<int, int>, std::array<int, 64>> tiles_;
};

/// One thread's way from samples to bytes and back.
struct Brick {
  bricks::BrickShape shape;
  int step;
  int half_width;
  std::vector<std::int64_t> memory;
  Numbers targets;
  Numbers samples;
  Bytes bytes;

  /// A wave with noise of so many bits.
  Brick(Coord<3> const& size, int noise_bits, int half, std::mt19937& random)
      : shape(size),
        step(26 * half + 16),
        half_width(half),
        memory(fast::layout_bytes(shape) / 8),
        targets(shape.padded()),
        samples(shape.padded()),
        bytes(40 * shape.padded() + 1000) {
    for (int i = 0; i < shape.padded(); ++i) {
      auto const at = point_at(i, shape.size);
      targets[i] = static_cast<int>(3e4 * std::sin(0.1 * at[0] + 0.07 * at[1] - 0.2 * at[2])) +
                   static_cast<int>(random() % (1U << noise_bits));
    }
    bricks::Solo const team;
    fast::set_layout(team, shape, reinterpret_cast<std::uint8_t*>(memory.data()));
    fast::quantise(team, layout(), step, targets.data(), samples.data());
    CHECK(fast::correct(team, layout(), half_width, targets.data(), samples.data()));
    bytes.resize(write(bytes.data(), static_cast<int>(bytes.size()) - 8));
    samples.resize(shape.values);
  }

  fast::Layout const& layout() const {
    return *reinterpret_cast<fast::Layout const*>(memory.data());
  }
  int write(std::uint8_t* to, int room) const {
    int level_ends[bricks::listed_levels];
    return fast::write_samples(bricks::Solo(), layout(), to, 0, room, level_ends).end;
  }
  /// Nothing unless it uses exactly these bytes.
  std::optional<Numbers> read(Bytes from) const {
    auto const size = static_cast<int>(from.size());
    from.resize(size + 16);
    Numbers decoded(shape.padded());
    bool const is_sound = fast::read_samples(bricks::Solo(), layout(), step, half_width, 0,
                                             from.data(), size, decoded.data());
    decoded.resize(shape.values);
    return is_sound ? std::optional(decoded) : std::nullopt;
  }
};

TEST_CASE("fast bricks of any shape and width decode as the format says" *
          doctest::test_suite("bricks")) {
  std::mt19937 random(15);
  std::vector<Coord<3>> sizes{{2, 1, 1},   {17, 1, 1},  {1300, 1, 1}, {200, 3, 1}, {2500, 8, 1},
                              {150, 3, 3}, {64, 70, 1}, {33, 20, 19}, {9, 9, 40},  {3, 3, 3}};
  for (int i = 0; i < 30; ++i) {
    auto const below = [&](unsigned end) { return static_cast<int>(random() % end); };
    sizes.push_back({2 + below(40), 1 + below(20), 1 + below(12)});
  }
  std::set<int> widths;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    INFO(to_string(sizes[i]));
    Brick const brick(sizes[i], static_cast<int>(i % 24), i % 3 == 0 ? 100 : 2, random);
    int worst = 0;
    for (int j = 0; j < brick.shape.values; ++j)
      worst = std::max(worst, std::abs(brick.samples[j] - brick.targets[j]));
    CHECK(worst <= brick.half_width);
    CHECK(brick.read(brick.bytes) == brick.samples);
    widths.insert(brick.layout().widths, brick.layout().widths + 8 * brick.layout().tiles);
    CHECK(PlainDecoder(brick.shape, brick.bytes).decode(brick.step, brick.half_width) ==
          brick.samples);
  }
  CHECK(widths.size() > 22);
}

TEST_CASE("a fast brick keeps within its room, and damage within the workspace" *
          doctest::test_suite("bricks")) {
  std::mt19937 random(16);
  Brick const brick({19, 11, 3}, 9, 100, random);
  auto const size = static_cast<int>(brick.bytes.size());
  for (int room = 0; room < size; room += 7) {
    Bytes out(size + 16, 0xA5);
    CHECK(brick.write(out.data(), room) > room);
    CHECK(std::count(out.begin() + room + 8, out.end(), 0xA5) == size + 8 - room);
  }
  for (int kept = 0; kept < size; kept += 5)
    CHECK(!brick.read({brick.bytes.begin(), brick.bytes.begin() + kept}));
  for (int at = 0; at < size; ++at) {
    Bytes damaged = brick.bytes;
    damaged[at] = static_cast<std::uint8_t>(random());
    brick.read(damaged);
  }
  CHECK(!brick.read(Bytes(size, 0xFF)));
  CHECK(brick.read(brick.bytes) == brick.samples);
}

}  // namespace
}  // namespace latkit::test::fast_preset
