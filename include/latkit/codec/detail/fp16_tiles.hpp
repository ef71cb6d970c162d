// The 16-bit code as GPUs run it. A team takes a tile of whole rows. Its words pass through scratch
// memory in 16-byte pieces, whatever the rows' own alignment, and its floats move in pairs.
//
// The floats may live anywhere: a `Floats` object has `get<W>(row, first)` or `put(row, first,
// values)` for W neighbouring floats of a row of the tile.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/codec/fp16_row.hpp>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/core/detail/wide.hpp>
#include <latkit/core/launch.hpp>

namespace latkit::detail::fp16 {

using Word = std::uint16_t;

/// Where the floats of a row are stored.
struct RowLayout {
  /// Two words make a float: the halves of an exact one, or else an exponent and a code.
  struct Place {
    int first;
    int second;
    bool is_exact;
  };

  codec::Fp16Row row;
  Divisor<int> group;

  explicit RowLayout(codec::Fp16Row const& format) : row(format), group(format.group) {}

  KOKKOS_FORCEINLINE_FUNCTION int words() const { return words_; }

  KOKKOS_FORCEINLINE_FUNCTION int group_start(int number) const {
    return 2 * row.exact + number * (row.group + 1);
  }

  KOKKOS_FORCEINLINE_FUNCTION Place place(int index) const {
    if (index < row.exact) return {2 * index, 2 * index + 1, true};
    int number = index - row.exact;
    int const within = group.split(number);
    return {group_start(number), group_start(number) + 1 + within, false};
  }

 private:
  int words_ = static_cast<int>(row.words());
};

KOKKOS_FORCEINLINE_FUNCTION float join_halves(std::uint32_t low, std::uint32_t high) {
  return Kokkos::bit_cast<float>(low | high << 16);
}

inline constexpr int tile_floats = 3072;
inline constexpr int piece_words = 8;

/// Whether rows can go through scratch memory, in pairs. Others take a slower form of the kernels.
inline bool suits_scratch(codec::Fp16Row const& row) {
  return row.floats() <= tile_floats && row.exact % 2 == 0 &&
         (row.coded == 0 || row.group % 2 == 0);
}

/// How rows of one format are cut into tiles and shared out among a team's threads.
struct TileLayout : RowLayout {
  int rows;
  /// The floats, or pairs of them, of a row.
  Divisor<int> units;
  /// What is encoded independently in a row: each exact float, and each group.
  Divisor<int> parts;

  TileLayout(codec::Fp16Row const& format, bool in_scratch)
      : RowLayout(format),
        rows(std::max(1, tile_floats / format.floats())),
        units(format.floats() / (in_scratch ? 2 : 1)),
        parts(format.exact + format.groups()) {}

  /// With room to start at any place in a piece.
  KOKKOS_FORCEINLINE_FUNCTION int scratch_words() const { return rows * words() + piece_words; }

  /// A gap after every 32 floats sends the threads of neighbouring groups to different banks.
  KOKKOS_FORCEINLINE_FUNCTION static int banked(int index) { return index + (index >> 5); }

  std::int64_t scratch_bytes(bool encodes) const {
    return 2 * scratch_words() + (encodes ? 4 * banked(tile_floats) + scratch_alignment : 0);
  }
};

/// How far into a 16-byte piece a word lies.
KOKKOS_FORCEINLINE_FUNCTION int place_in_piece(Word const* word) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(word) / sizeof(Word) % piece_words);
}

/// Scratch memory for a tile's words, which starts at the same place in a piece as `stored`.
template <class Team>
KOKKOS_FORCEINLINE_FUNCTION Word* scratch_like(Team const& team, TileLayout const& tile,
                                               Word const* stored) {
  return team_scratch<Word>(team, tile.scratch_words()) + place_in_piece(stored);
}

/// Both start at the same place in a piece. Nothing outside them is touched.
template <class Team>
KOKKOS_FORCEINLINE_FUNCTION void copy_words(Team const& team, Word* to, Word const* from,
                                            int count) {
  int const head = Kokkos::min(count, (piece_words - place_in_piece(from)) % piece_words);
  int const pieces = (count - head) / piece_words;
  share_out(team, pieces, [&](int piece) {
    int const at = head + piece * piece_words;
    store_wide(reinterpret_cast<std::uint32_t*>(to + at),
               load_wide<4>(reinterpret_cast<std::uint32_t const*>(from + at)));
  });
  share_out(team, count - pieces * piece_words, [&](int loose) {
    int const at = loose < head ? loose : loose + pieces * piece_words;
    to[at] = from[at];
  });
}

template <int W>
KOKKOS_FORCEINLINE_FUNCTION Wide<float, W> decode_floats(RowLayout const& layout, Word const* row,
                                                         int first) {
  auto const place = layout.place(first);
  Wide<float, W> values;
  for (int i = 0; i < W; ++i) {
    values.at[i] = place.is_exact
                       ? join_halves(row[place.first + 2 * i], row[place.second + 2 * i])
                       : decode_word(row[place.second + i], row[place.first] - exponent_bias);
  }
  return values;
}

template <bool InScratch, class Team, class Floats>
KOKKOS_FORCEINLINE_FUNCTION void decode_tile(Team const& team, TileLayout const& tile, int rows,
                                             Floats const& floats, Word const* stored) {
  constexpr int width = InScratch ? 2 : 1;
  Word const* words = stored;
  if constexpr (InScratch) {
    Word* const held = scratch_like(team, tile, stored);
    copy_words(team, held, stored, rows * tile.words());
    team.team_barrier();
    words = held;
  }
  share_out(team, rows * tile.units.value(), [&](int unit) {
    int row = unit;
    int const first = width * tile.units.split(row);
    floats.put(row, first, decode_floats<width>(tile, words + row * tile.words(), first));
  });
}

/// Encodes one part of the row `value(0), value(1), ...`. Returns false if it cannot be held.
template <class Values>
KOKKOS_FORCEINLINE_FUNCTION bool encode_part(RowLayout const& layout, Word* words,
                                             Values const& value, int part) {
  if (part < layout.row.exact) {
    auto const bits = Kokkos::bit_cast<std::uint32_t>(value(part));
    words[2 * part] = static_cast<Word>(bits);
    words[2 * part + 1] = static_cast<Word>(bits >> 16);
    return true;
  }
  int const count = layout.row.group;
  int const first = layout.row.exact + (part - layout.row.exact) * count;
  auto const member = [&](int i) { return value(first + i); };
  Word* const group = words + layout.group_start(part - layout.row.exact);
  int const k = exponent_for(largest_magnitude(member, count));
  if (!is_ordinary(k)) return encode_group(reinterpret_cast<std::byte*>(group), member, count);
  group[0] = static_cast<Word>(k + exponent_bias);
  Quantizer const quantizer(k);
  for (int i = 0; i < count; ++i) group[1 + i] = quantizer.word(member(i));
  return true;
}

/// Calls `refuse(row)` for a row that the code cannot hold.
template <bool InScratch, class Team, class Floats, class Refuse>
KOKKOS_FORCEINLINE_FUNCTION void encode_tile(Team const& team, TileLayout const& tile, int rows,
                                             Word* stored, Floats const& floats,
                                             Refuse const& refuse) {
  auto const encode_into = [&](Word* words, auto const& value) {
    share_out(team, rows * tile.parts.value(), [&](int number) {
      int row = number;
      int const part = tile.parts.split(row);
      auto const in_row = [&](int index) { return value(row, index); };
      if (!encode_part(tile, words + row * tile.words(), in_row, part)) refuse(row);
    });
  };
  if constexpr (InScratch) {
    Word* const words = scratch_like(team, tile, stored);
    float* const held = team_scratch<float>(team, TileLayout::banked(tile_floats));
    share_out(team, rows * tile.units.value(), [&](int unit) {
      int row = unit;
      int const first = 2 * tile.units.split(row);
      auto const pair = floats.template get<2>(row, first);
      for (int i = 0; i < 2; ++i) held[TileLayout::banked(2 * unit) + i] = pair.at[i];
    });
    team.team_barrier();
    encode_into(words, [&](int row, int index) {
      return held[TileLayout::banked(row * tile.row.floats() + index)];
    });
    team.team_barrier();
    copy_words(team, stored, words, rows * tile.words());
  } else {
    encode_into(stored,
                [&](int row, int index) { return floats.template get<1>(row, index).at[0]; });
  }
}

/// Rows of floats that follow each other.
template <class Float>
struct FlatFloats {
  Float* data;
  int row_floats;

  template <int W>
  KOKKOS_FORCEINLINE_FUNCTION Wide<float, W> get(int row, int first) const {
    return load_wide<W>(data + (row * row_floats + first));
  }
  template <int W>
  KOKKOS_FORCEINLINE_FUNCTION void put(int row, int first, Wide<float, W> const& values) const {
    store_wide(data + (row * row_floats + first), values);
  }
};

/// A team for each tile of two flat arrays. It decodes if the floats are writable.
template <bool InScratch, class Float>
struct TileKernel {
  using Bounds = LightBounds;
  using value_type = std::int64_t;
  static constexpr bool encodes = std::is_const_v<Float>;

  TileLayout tile;
  Float* values;
  std::conditional_t<encodes, Word, Word const>* words;
  std::int64_t rows;

  TeamGrid grid(LaunchShape const& shape) const {
    // A thread for each group of 24.
    int const threads = team_threads<TileKernel>(shape, tile_floats / 24);
    return {divide_up(rows, tile.rows), threads, 1, InScratch ? tile.scratch_bytes(encodes) : 0};
  }

  /// An encoder also finds the first row that cannot be held.
  template <class Team, class... FirstBad>
  KOKKOS_FUNCTION void operator()(Team const& team, FirstBad&... first_bad) const {
    std::int64_t const first = std::int64_t{team.league_rank()} * tile.rows;
    auto const count = static_cast<int>(Kokkos::min<std::int64_t>(tile.rows, rows - first));
    FlatFloats<Float> const floats{values + first * tile.row.floats(), tile.row.floats()};
    if constexpr (encodes) {
      int refused = count;
      encode_tile<InScratch>(team, tile, count, words + first * tile.words(), floats,
                             [&](int row) { refused = Kokkos::min(refused, row); });
      if (refused < count) ((first_bad = Kokkos::min(first_bad, first + refused)), ...);
      // A GPU's team goes on to its next tile, in the same scratch memory.
      team.team_barrier();
    } else {
      decode_tile<InScratch>(team, tile, count, floats, words + first * tile.words());
    }
  }
};

/// Calls `use(kernel)` with the form that fits these rows.
template <class Float, class Words, class Use>
void with_tile_kernel(codec::Fp16Row row, Float* values, Words* words, std::int64_t rows,
                      Use const& use) {
  if (row.exact == 0) {
    // Short rows make even tiles.
    rows *= row.groups();
    row.coded = row.group;
  }
  if (suits_scratch(row) && is_aligned(values, 2 * sizeof(float))) {
    use(TileKernel<true, Float>{{row, true}, values, words, rows});
  } else {
    use(TileKernel<false, Float>{{row, false}, values, words, rows});
  }
}

template <ExecutionSpace Exec>
void decode_by_tile(Exec const& exec, codec::Fp16Row const& row, float* values, Word const* words,
                    std::int64_t rows, LaunchShape const& shape) {
  with_tile_kernel(row, values, words, rows, [&](auto const& kernel) {
    launch_teams("latkit::fp16::decode", exec, kernel.grid(shape), kernel);
  });
}

/// Returns the first row that cannot be held, or else `rows`. Blocks.
template <ExecutionSpace Exec>
std::int64_t encode_by_tile(Exec const& exec, codec::Fp16Row const& row, Word* words,
                            float const* values, std::int64_t rows, LaunchShape const& shape) {
  std::int64_t first_bad = rows;
  if (rows == 0) return first_bad;
  with_tile_kernel(row, values, words, rows, [&]<class Kernel>(Kernel const& kernel) {
    Kokkos::parallel_reduce("latkit::fp16::encode", team_policy<Kernel>(exec, kernel.grid(shape)),
                            kernel, Kokkos::Min<std::int64_t>(first_bad));
    first_bad = std::min(first_bad, kernel.rows) / (kernel.rows / rows);
  });
  return first_bad;
}

}  // namespace latkit::detail::fp16
