// Residuals as rANS tokens and raw bits, in lanes that share one stream of 16-bit words.
//
// A residual is folded to a number that is not negative. Its low bits are stored raw, and its high
// part as a token from the table of its context. docs/formats/brick-format.md has the formulas.
#pragma once

#include <latkit/codec/bricks/detail/team.hpp>
#include <latkit/codec/bricks/detail/values.hpp>

namespace latkit::detail::bricks {

/// A table shares its slots among the tokens, in proportion to their probabilities.
inline constexpr int probability_bits = 12;
inline constexpr int table_slots = 1 << probability_bits;

/// Tokens and contexts both cut each octave of magnitude into four.
inline constexpr int quarter_bits = 2;
inline constexpr int per_octave = 1 << quarter_bits;

/// A high part below this is its own token. Each further octave has four.
inline constexpr int direct_tokens = 8;
/// A high part from here on gets the last token, which says that the residual follows in full.
inline constexpr int least_escaping = 256;
inline constexpr int escape_token = 28;
inline constexpr int table_tokens = escape_token + 1;
/// After an escape, so many bits give the residual's length.
inline constexpr int escape_length_bits = 5;
/// No high part counts for more towards later contexts.
inline constexpr int most_high_part = 1 << 12;

/// In memory, a table has room for every token of this many bits.
inline constexpr int token_bits = 5;
inline constexpr int table_pitch = 1 << token_bits;
/// Where a token's number of slots starts in `CodingTables::ranges`.
inline constexpr int slots_shift = probability_bits + token_bits;

/// Up to this octave of contexts only the sign is raw. Each further one makes one more bit raw.
inline constexpr int last_fine_octave = 9;
/// The contexts of those further octaves share the four tables from this one on.
inline constexpr int first_coarse_context = per_octave * (last_fine_octave + 1);
inline constexpr int tables_in_set = first_coarse_context + per_octave;
/// One set for the bands of a transform, and one for whole planes.
inline constexpr int table_count = 2 * tables_in_set;
/// The bits that a context takes in `SymbolBuffer::contexts`.
inline constexpr int context_bits = 8;

/// A lane's state has two words. It takes in a word whenever it falls below `lowest_state`.
inline constexpr int word_bits = 16;
inline constexpr int32_t lowest_state = 1 << word_bits;
inline constexpr int bytes_per_state = 4;
/// The words that one symbol can take from a damaged stream: one after its token, one after its raw
/// bits, and three in an escape.
inline constexpr int most_refills = 5;
/// What a decoder may read past its bytes, or an encoder write before its own: a vector of symbols,
/// and room for a wide load or store.
inline constexpr int stream_margin = most_refills * (word_bits / 8) * most_lanes + 32;

struct CodingTables {
  /// From the lowest bit: a token's first slot in 12 bits, the token in 5, and its number of slots.
  int32_t ranges[table_count * table_pitch];
  /// Only a decoder needs them.
  uint8_t tokens[table_count * table_slots];
};

/// A program's mixture needs no table, and so can afford more slots. The last is the escape's.
inline constexpr int bin_probability_bits = 15;
inline constexpr int escape_slot = (1 << bin_probability_bits) - 1;

/// Of a high part up to 2^24.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V token_of_high(V const& high) {
  // The logarithm in quarters of an octave, less one octave, continues the direct tokens.
  V const quarters = float_bits(high) >> (float_fraction_bits - quarter_bits);
  return exceeds(high, direct_tokens - 1).select(quarters - per_octave * (float_bias + 1), high);
}

/// 0, -1, 1, -2 become 0, 1, 2, 3.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V fold_sign(V const& residual) {
  return (residual << 1) ^ (residual >> 31);
}

template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V unfold_sign(V const& folded) {
  return shift_unsigned(folded, 1) ^ (V::all(0) - (folded & 1));
}

/// A mixture's symbol: a range of residuals, and its slots.
template <simd::IntLanes V>
struct Bin {
  V first;
  V slots;
  V lowest;
  V raw_bits;
};

/// A bin and its residual, as they wait in a `SymbolBuffer`.
template <simd::IntLanes V>
struct BufferedBin {
  /// The first slot, and above it their number; negative where a cell holds no sample.
  V range;
  /// The raw bits, and above them their number; or the residual, if it escapes.
  V rest;

  KOKKOS_FORCEINLINE_FUNCTION static BufferedBin of(Bin<V> const& bin, V const& residual) {
    return {bin.first | bin.slots << bin_probability_bits,
            equals(bin.first, escape_slot)
                .select(residual, (residual - bin.lowest) | bin.raw_bits << word_bits)};
  }
};

/// What a context says: the table, and how many low bits are raw, the sign among them.
template <simd::IntLanes V>
struct Split {
  V context;
  V table;
  V raw_bits;
  /// 1 where zero has a token of its own.
  V lone_zero;

  KOKKOS_FORCEINLINE_FUNCTION explicit Split(V const& own)
      : context(own),
        table(least(context, (context & (per_octave - 1)) + first_coarse_context)),
        raw_bits(greatest(context >> quarter_bits, last_fine_octave) - (last_fine_octave - 1)),
        lone_zero(shift_unsigned(context - first_coarse_context, 31)) {}

  /// From an entry of `SymbolBuffer::contexts`.
  KOKKOS_FORCEINLINE_FUNCTION static Split from_buffered(V const& entry) {
    Split split(entry & ((1 << context_bits) - 1));
    split.table = split.table + (entry >> context_bits);
    return split;
  }

  /// Signs go into the lowest bit: 0, -1, 1, -2 become 0, 1, 2, 3, plus `lone_zero`.
  KOKKOS_FORCEINLINE_FUNCTION V fold(V const& residual) const {
    return fold_sign(residual) + lone_zero;
  }

  /// Without the raw bits, and at most `most_high_part`.
  KOKKOS_FORCEINLINE_FUNCTION V high_part(V const& folded) const {
    return least(shift_unsigned(folded, raw_bits), most_high_part);
  }

  KOKKOS_FORCEINLINE_FUNCTION V token_of(V const& folded) const {
    V const token = token_of_high(least(high_part(folded), least_escaping));
    return exceeds(extra_bits(token) + raw_bits, word_bits).select(V::all(escape_token), token);
  }

  /// The bits of the magnitude that the token leaves open.
  KOKKOS_FORCEINLINE_FUNCTION static V extra_bits(V const& token) {
    return greatest((token >> quarter_bits) - 1, 0);
  }

  KOKKOS_FORCEINLINE_FUNCTION V bits_after(V const& token) const {
    return least(extra_bits(token) + raw_bits - (equals(token, 0) & lone_zero), word_bits);
  }
};

template <simd::IntLanes V>
struct Coded {
  V residual;
  /// `Split::high_part`, right in its three leading bits. The token alone gives those, so the next
  /// context need not wait for the raw bits.
  V high;
};

struct WordReader {
  uint8_t const* at;
  uint8_t const* end;
  int32_t* states;
};

/// Holds a reader's states in registers.
template <Wave W>
class SymbolDecoder {
 public:
  using V = typename W::Ints;

  KOKKOS_FORCEINLINE_FUNCTION SymbolDecoder(W const& wave, WordReader const& reader,
                                            CodingTables const& tables, int first_table)
      : wave_(wave),
        tokens_(tables.tokens + first_table * table_slots),
        ranges_(tables.ranges + first_table * table_pitch),
        at_(reader.at),
        end_(reader.end),
        state_(wave.load(reader.states)) {}

  /// Lanes that are not `present` give zero and take nothing.
  KOKKOS_FORCEINLINE_FUNCTION Coded<V> next(Split<V> const& split, V const& present) {
    V const slot = state_ & (table_slots - 1);
    V const range =
        look_up((split.table << probability_bits) + slot, split.table * table_pitch,
                [this](uint32_t at, uint32_t first) { return ranges_ + (first + tokens_[at]); });
    V const token = (range >> probability_bits) & (table_pitch - 1);
    state_ = present.select((range >> slots_shift) * shift_unsigned(state_, probability_bits) +
                                (slot - (range & (table_slots - 1))),
                            state_);
    refill();
    V const escapes = equals(token, escape_token) & present;
    V const raw = take(split.bits_after(token) & (present ^ escapes));
    V const extra = split.extra_bits(token);
    V high = (token - (extra << quarter_bits)) << extra;
    V folded = greatest((high << split.raw_bits) + raw - split.lone_zero, 0);
    if (wave_.any(escapes)) [[unlikely]] {
      folded = escapes.select(take_escaped(escapes), folded);
      high = escapes.select(split.high_part(folded + split.lone_zero), high);
    }
    stay_within();
    return {unfold_sign(folded) & present, high};
  }

  /// What decides the next bin.
  KOKKOS_FORCEINLINE_FUNCTION V bin_slot() const { return state_ & escape_slot; }

  /// The residual in the bin that has `bin_slot`.
  KOKKOS_FORCEINLINE_FUNCTION V next(Bin<V> const& bin, V const& present) {
    state_ = present.select(
        bin.slots * shift_unsigned(state_, bin_probability_bits) + (bin_slot() - bin.first),
        state_);
    refill();
    V const escapes = equals(bin.first, escape_slot) & present;
    V residual = bin.lowest + take(least(bin.raw_bits, word_bits) & (present ^ escapes));
    if (wave_.any(escapes)) [[unlikely]]
      residual = escapes.select(unfold_sign(take_escaped(escapes)), residual);
    stay_within();
    return residual & present;
  }

  /// Returns where the next word is.
  KOKKOS_FORCEINLINE_FUNCTION uint8_t const* leave(int32_t* states) const {
    wave_.store(states, state_);
    return at_;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION void refill() {
    V const low = equals(shift_unsigned(state_, word_bits), 0);
    state_ = low.select(state_ << word_bits | wave_.take_words(low, at_), state_);
  }

  KOKKOS_FORCEINLINE_FUNCTION V take(V const& count) {
    V const bits = low_bits(state_, count);
    state_ = shift_unsigned(state_, count);
    refill();
    return bits;
  }

  KOKKOS_FORCEINLINE_FUNCTION V take_escaped(V const& escapes) {
    V const count = take(escapes & escape_length_bits);
    V const low = take(least(count, word_bits));
    V const rest = take(greatest(count - word_bits, 0));
    return (low | rest << word_bits | V::all(1) << count) - 1;
  }

  /// A damaged stream stays just past its end.
  KOKKOS_FORCEINLINE_FUNCTION void stay_within() {
    if (at_ > end_) [[unlikely]]
      at_ = end_ + 1;
  }

  W const& wave_;
  uint8_t const* tokens_;
  int32_t const* ranges_;
  uint8_t const* at_;
  uint8_t const* end_;
  V state_;
};

/// All of a brick's cells in coding order, since rANS encodes backwards.
struct SymbolBuffer {
  int32_t* residuals;
  /// The context, and above it the first table of its set; -1 where a cell holds no sample.
  int32_t* contexts;
  int cells;
};

/// It moves backwards.
struct WordWriter {
  uint8_t* at;
  uint8_t const* limit;
  int32_t* states;
};

template <Wave W>
class SymbolEncoder {
 public:
  using V = typename W::Ints;

  KOKKOS_FORCEINLINE_FUNCTION SymbolEncoder(W const& wave, WordWriter const& writer)
      : wave_(wave), at_(writer.at), state_(wave.load(writer.states)) {}

  KOKKOS_FORCEINLINE_FUNCTION void prepend(V const& context, V const& residual,
                                           int32_t const* ranges) {
    V const present = exceeds(context, -1);
    auto const split = Split<V>::from_buffered(greatest(context, 0));
    V const folded = split.fold(residual);
    V token = split.token_of(folded);
    auto const find_range = [&] {
      return look_up(split.table * table_pitch + token, token,
                     [=](uint32_t at, uint32_t) { return ranges + at; });
    };
    V range = find_range();
    V const escapes = (equals(token, escape_token) | equals(range >> slots_shift, 0)) & present;
    if (wave_.any(escapes)) [[unlikely]] {
      put_escaped(folded - split.lone_zero, escapes);
      token = escapes.select(V::all(escape_token), token);
      range = find_range();
    }
    put(folded, split.bits_after(token) & (present ^ escapes));
    range = present.select(range, V::all(table_slots << slots_shift));
    V const slots = range >> slots_shift;
    spill(exceeds(shift_unsigned(state_, 32 - probability_bits) + 1, slots));
    state_ = state_ + quotient(state_, slots) * (V::all(table_slots) - slots) +
             (range & (table_slots - 1));
  }

  KOKKOS_FORCEINLINE_FUNCTION void prepend(BufferedBin<V> const& bin) {
    constexpr int all_slots = 1 << bin_probability_bits;
    V const present = exceeds(bin.range, -1);
    V const first = bin.range & escape_slot & present;
    V const escapes = equals(first, escape_slot);
    if (wave_.any(escapes)) [[unlikely]]
      put_escaped(fold_sign(bin.rest), escapes);
    put(bin.rest, (bin.rest >> word_bits) & (present ^ escapes));
    V const slots = present.select(bin.range >> bin_probability_bits, V::all(all_slots));
    spill(exceeds(shift_unsigned(state_, 32 - bin_probability_bits) + 1, slots));
    state_ = state_ + quotient(state_, slots) * (V::all(all_slots) - slots) + first;
  }

  KOKKOS_FORCEINLINE_FUNCTION uint8_t* at() const { return at_; }

  /// Returns where the words start.
  KOKKOS_FORCEINLINE_FUNCTION uint8_t* leave(int32_t* states) const {
    wave_.store(states, state_);
    return at_;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION void spill(V const& full) {
    wave_.put_words(full, state_, at_);
    state_ = full.select(shift_unsigned(state_, word_bits), state_);
  }

  KOKKOS_FORCEINLINE_FUNCTION void put(V const& bits, V const& count) {
    spill(exceeds(shift_unsigned(shift_unsigned(state_, 1), V::all(31) - count), 0));
    state_ = state_ << count | low_bits(bits, count);
  }

  KOKKOS_FORCEINLINE_FUNCTION void put_escaped(V const& folded, V const& escapes) {
    V const whole = folded + 1;
    V const top = shift_unsigned(whole, word_bits);
    // The place of the leading bit, from whichever word has it: a float holds a word exactly.
    V const as_float = equals(top, 0).select(float_bits(whole),
                                             float_bits(top) + (word_bits << float_fraction_bits));
    V const count = (as_float >> float_fraction_bits) - float_bias;
    put(top, greatest(count - word_bits, 0) & escapes);
    put(whole, least(count, word_bits) & escapes);
    put(count, escapes & escape_length_bits);
  }

  W const& wave_;
  uint8_t* at_;
  V state_;
};

/// Prepends the symbols from cell `first` on. It gives up once the words pass the writer's limit.
template <Team T>
LATKIT_FLAT_STAGE void encode_symbols(T const& team, int lanes, SymbolBuffer const symbols,
                                      int first, CodingTables const& tables, WordWriter& writer) {
  writer.at = team.in_lanes(lanes, [&](auto const wave) {
    SymbolEncoder<std::remove_const_t<decltype(wave)>> encoder(wave, writer);
    uint8_t const* const limit = writer.limit;
    for (int cell = symbols.cells - wave.lanes(); cell >= first && encoder.at() >= limit;
         cell -= wave.lanes()) {
      encoder.prepend(wave.load(symbols.contexts + cell), wave.load(symbols.residuals + cell),
                      tables.ranges);
    }
    return encoder.leave(writer.states);
  });
}

/// Adds to `counts`, which is laid out like `CodingTables::ranges`.
template <Team T>
LATKIT_STAGE void count_tokens(T const& team, SymbolBuffer const& symbols, int64_t* counts) {
  using V = simd::Ints<1>;
  team.each_in_turn(symbols.cells, [=](int cell) {
    if (symbols.contexts[cell] < 0) return;
    auto const split = Split<V>::from_buffered(V::load(symbols.contexts + cell));
    V const token = split.token_of(split.fold(V::load(symbols.residuals + cell)));
    T::add(counts + split.table[0] * table_pitch + token[0], int64_t{1});
  });
}

}  // namespace latkit::detail::bricks
