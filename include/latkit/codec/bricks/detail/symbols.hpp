// Residuals as rANS tokens and raw bits, in lanes that share one stream of 16-bit words.
#pragma once

#include <latkit/codec/bricks/detail/team.hpp>

namespace latkit::detail::bricks {

inline constexpr int probability_bits = 12;
inline constexpr int table_slots = 1 << probability_bits;
/// Tokens 0 to 7 are themselves; then come four for each octave up to 255; the last escapes.
inline constexpr int escape_token = 28;
inline constexpr int table_tokens = escape_token + 1;
inline constexpr int table_pitch = 32;
/// Four for each octave of the expected magnitude. Above 8, low bits are raw and the last four
/// serve.
inline constexpr int tables_in_set = 44;
/// One set for the bands of a transform, and one for whole planes.
inline constexpr int table_count = 2 * tables_in_set;
inline constexpr int32_t lowest_state = 1 << 16;
/// What a decoder may read past its bytes, or an encoder write before its own.
inline constexpr int stream_margin = 4 * 2 * most_lanes + 32;

inline constexpr int slots_shift = probability_bits + 5;

struct CodingTables {
  /// From the lowest bit: a token's first slot in 12 bits, the token in 5, and its number of slots.
  int32_t ranges[table_count * table_pitch];
  /// Only a decoder needs them.
  uint8_t tokens[table_count * table_slots];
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
        table(least(context, (context & 3) + (tables_in_set - 4))),
        raw_bits(greatest(context >> 2, 9) - 8),
        lone_zero(shift_unsigned(context - (tables_in_set - 4), 31)) {}

  /// From a tape's context, which has the first table of its set in the bits from 8 up.
  KOKKOS_FORCEINLINE_FUNCTION static Split from_tape(V const& entry) {
    Split split(entry & 255);
    split.table = split.table + (entry >> 8);
    return split;
  }

  /// Signs go into the lowest bit: 0, -1, 1, -2 become 0, 1, 2, 3, plus `lone_zero`.
  KOKKOS_FORCEINLINE_FUNCTION V fold(V const& residual) const {
    return ((residual << 1) ^ (residual >> 31)) + lone_zero;
  }

  /// Without the raw bits, and at most 2^12.
  KOKKOS_FORCEINLINE_FUNCTION V high_part(V const& folded) const {
    return least(shift_unsigned(folded, raw_bits), 1 << 12);
  }

  KOKKOS_FORCEINLINE_FUNCTION V token_of(V const& folded) const {
    V const high = least(high_part(folded), 256);
    V const token = exceeds(high, 7).select((high.float_bits() >> 21) - 512, high);
    return exceeds(extra_bits(token) + raw_bits, 16).select(V::all(escape_token), token);
  }

  /// The bits of the magnitude that the token leaves open.
  KOKKOS_FORCEINLINE_FUNCTION static V extra_bits(V const& token) {
    return greatest((token >> 2) - 1, 0);
  }

  KOKKOS_FORCEINLINE_FUNCTION V bits_after(V const& token) const {
    return least(extra_bits(token) + raw_bits - (equals(token, 0) & lone_zero), 16);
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
    V const range = ((split.table << probability_bits) + slot)
                        .look_up(split.table * table_pitch, [this](uint32_t at, uint32_t first) {
                          return ranges_ + (first + tokens_[at]);
                        });
    V const token = (range >> probability_bits) & (table_pitch - 1);
    state_ = present.select((range >> slots_shift) * shift_unsigned(state_, probability_bits) +
                                (slot - (range & (table_slots - 1))),
                            state_);
    refill();
    V const escapes = equals(token, escape_token) & present;
    V const raw = take(split.bits_after(token) & (present ^ escapes));
    V const extra = split.extra_bits(token);
    V high = (token - (extra << 2)) << extra;
    V folded = greatest((high << split.raw_bits) + raw - split.lone_zero, 0);
    if (wave_.any(escapes)) [[unlikely]] {
      V const count = take(escapes & 5);
      V const low = take(least(count, 16));
      V const rest = take(greatest(count - 16, 0));
      folded = escapes.select((low | rest << 16 | V::all(1) << count) - 1, folded);
      high = escapes.select(split.high_part(folded + split.lone_zero), high);
    }
    // A damaged stream stays just past its end.
    if (at_ > end_) [[unlikely]]
      at_ = end_ + 1;
    return {(shift_unsigned(folded, 1) ^ (V::all(0) - (folded & 1))) & present, high};
  }

  KOKKOS_FORCEINLINE_FUNCTION void leave(WordReader& reader) const {
    wave_.sync();
    wave_.store(reader.states, state_);
    reader.at = at_;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION void refill() {
    V const low = equals(shift_unsigned(state_, 16), 0);
    state_ = low.select(state_ << 16 | wave_.take_words(low, at_), state_);
  }

  KOKKOS_FORCEINLINE_FUNCTION V take(V const& count) {
    V const bits = low_bits(state_, count);
    state_ = shift_unsigned(state_, count);
    refill();
    return bits;
  }

  W const& wave_;
  uint8_t const* tokens_;
  int32_t const* ranges_;
  uint8_t const* at_;
  uint8_t const* end_;
  V state_;
};

/// All of a brick's cells in coding order, since rANS encodes backwards.
struct Tape {
  int32_t* residuals;
  /// -1 where a cell holds no sample.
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
    auto const split = Split<V>::from_tape(greatest(context, 0));
    V const folded = split.fold(residual);
    V token = split.token_of(folded);
    auto const find_range = [&] {
      return (split.table * table_pitch + token).look_up(token, [=](uint32_t at, uint32_t) {
        return ranges + at;
      });
    };
    V range = find_range();
    V const escapes = (equals(token, escape_token) | equals(range >> slots_shift, 0)) & present;
    if (wave_.any(escapes)) [[unlikely]] {
      V const whole = folded - split.lone_zero + 1;
      V const top = shift_unsigned(whole, 16);
      V const count =
          (equals(top, 0).select(whole.float_bits(), top.float_bits() + (16 << 23)) >> 23) - 127;
      put(top, greatest(count - 16, 0) & escapes);
      put(whole, least(count, 16) & escapes);
      put(count, escapes & 5);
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

  KOKKOS_FORCEINLINE_FUNCTION uint8_t* at() const { return at_; }

  KOKKOS_FORCEINLINE_FUNCTION void leave(WordWriter& writer) const {
    wave_.sync();
    wave_.store(writer.states, state_);
    writer.at = at_;
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION void spill(V const& full) {
    wave_.put_words(full, state_, at_);
    state_ = full.select(shift_unsigned(state_, 16), state_);
  }

  KOKKOS_FORCEINLINE_FUNCTION void put(V const& bits, V const& count) {
    spill(exceeds(shift_unsigned(shift_unsigned(state_, 1), V::all(31) - count), 0));
    state_ = state_ << count | low_bits(bits, count);
  }

  W const& wave_;
  uint8_t* at_;
  V state_;
};

/// Prepends the tape from cell `first` on. It gives up once the words pass the writer's limit.
template <Team T>
LATKIT_FLAT_STAGE void encode_tape(T const& team, int lanes, Tape const tape, int first,
                                   CodingTables const& tables, WordWriter& writer) {
  team.in_lanes(lanes, [&](auto const wave) {
    SymbolEncoder<std::remove_const_t<decltype(wave)>> encoder(wave, writer);
    uint8_t const* const limit = writer.limit;
    for (int cell = tape.cells - wave.lanes(); cell >= first && encoder.at() >= limit;
         cell -= wave.lanes()) {
      encoder.prepend(wave.load(tape.contexts + cell), wave.load(tape.residuals + cell),
                      tables.ranges);
    }
    encoder.leave(writer);
  });
}

/// Adds to `counts`, which is laid out like `CodingTables::ranges`.
template <Team T>
LATKIT_STAGE void count_tokens(T const& team, Tape const& tape, int64_t* counts) {
  using V = simd::PlainInts<1>;
  team.sync();
  for (int cell = 0; cell < tape.cells && team.leads(); ++cell) {
    if (tape.contexts[cell] < 0) continue;
    auto const split = Split<V>::from_tape(V::load(tape.contexts + cell));
    V const token = split.token_of(split.fold(V::load(tape.residuals + cell)));
    ++counts[split.table.lane[0] * table_pitch + token.lane[0]];
  }
  team.sync();
}

}  // namespace latkit::detail::bricks
