// A model's tables, taps and network or program: their bytes in a stream, and their form for the
// kernels.
#pragma once

#include <algorithm>
#include <array>
#include <latkit/codec/bricks/detail/brick_coder.hpp>
#include <latkit/codec/bricks/detail/built_in_model.hpp>
#include <latkit/codec/bricks/detail/models/network.hpp>
#include <latkit/codec/bricks/detail/models/verifier.hpp>
#include <optional>
#include <vector>

namespace latkit::detail::bricks {

using Taps = std::array<std::int8_t, tap_count>;
/// A byte for each token: 0 for one that must escape, else a tiny floating-point number.
using Weights = std::array<uint8_t, table_tokens>;
using Slots = std::array<int, table_tokens>;

/// The steps of a weight's byte in each doubling.
inline constexpr int weight_steps = 16;

inline int64_t weight_of(int byte) {
  return byte == 0 ? 0 : int64_t{weight_steps + byte % weight_steps} << byte / weight_steps;
}

/// The escape always has a slot, and the first of the likeliest tokens takes up the rounding.
inline Slots slots_of(Weights const& weights) {
  int64_t total = 0;
  for (int const byte : weights) total += weight_of(byte);
  constexpr int scale_bits = 32;
  constexpr int64_t half = int64_t{1} << (scale_bits - 1);
  int64_t const scale = (int64_t{table_slots} << scale_bits) / std::max<int64_t>(total, 1);
  Slots slots{};
  int left = table_slots;
  for (int token = 0; token < table_tokens; ++token) {
    if (weights[token] == 0 && token != escape_token) continue;
    slots[token] =
        std::max(1, static_cast<int>((weight_of(weights[token]) * scale + half) >> scale_bits));
    left -= slots[token];
  }
  *std::max_element(slots.begin(), slots.end()) += left;
  return slots;
}

struct Model {
  using Tables = std::array<Weights, table_count>;

  std::array<Taps, tap_sets> taps{};
  Tables tables{};
  /// It gives the distributions in bands. It has no units if it is that of a model which the
  /// reader lacks.
  std::optional<Network> network = {};
  /// It does so in place of a network, and makes the model need no other. It must be sound.
  std::shared_ptr<Program const> program = {};

  bool operator==(Model const&) const = default;

  bool runs_program() const { return network || program; }
  bool lacks_network() const { return network && network->hidden.units == 0; }
  char const* kind_name() const { return program ? "program" : network ? "neural" : "tables"; }

  /// As in version 2 of both formats. Before reading, it must equal `base`. Throws if it reads a
  /// program that is not sound; `name` is for that message.
  template <ByteStream Stream>
  void transfer_whole(Stream& stream, Model const& base, std::string const& name = {}) {
    int kind = kind_against(base);
    stream.number(kind, shipped);
    if constexpr (std::same_as<Stream, ByteReader>) {
      if (kind == shipped) *this = {};
      program = nullptr;
      if (kind == plain) network.reset();
      if (kind == own_network || (kind == base_network && !network)) network.emplace();
    }
    transfer(stream, kind == shipped ? Model() : base);
    if (network && kind != shipped) network->transfer_taps(stream);
    if (network && kind == own_network) network->transfer_layers(stream);
    if (kind == shipped) transfer_program(stream, name);
  }

  /// Reads or writes how its taps and tables differ from those of `base`. Before reading, they must
  /// equal them.
  template <ByteStream Stream>
  void transfer(Stream& stream, Model const& base) {
    for_each_change(stream, taps, base.taps, 0, tap_sets, [&](Taps& set) {
      for (std::int8_t& tap : set) stream.fixed(tap, 1);
    });
    for (int first = 0; first < table_count; first += tables_in_set) {
      for_each_change(stream, tables, base.tables, first, tables_in_set, [&](Weights& weights) {
        int used = escape_token;
        while (used > 0 && weights[used - 1] == 0) --used;
        stream.number(used, escape_token);
        std::fill(weights.begin() + used, weights.end() - 1, 0);
        for (int token = 0; token < used; ++token) stream.fixed(weights[token], 1);
        stream.fixed(weights[escape_token], 1);
      });
    }
  }

  /// As in a model file, which has version 1 unless the model runs a program.
  std::vector<uint8_t> bytes() const {
    std::vector<uint8_t> result(most_bytes);
    ByteWriter writer(result.data());
    if (runs_program()) {
      Model(*this).transfer_whole(writer, {});
    } else {
      Model(*this).transfer(writer, {});
    }
    result.resize(writer.size());
    return result;
  }

  /// The kind and a length; three masks of changes, as varints; the taps; the tables, each with a
  /// count; and a program, which is no shorter than the largest network.
  static constexpr int most_bytes = 3 + 3 * most_varint_bytes + tap_sets * tap_count +
                                    table_count * (table_tokens + 1) + most_program_bytes;

  static Model const& built_in() {
    // Never destroyed, since HDF5 still runs filters after the destructors of statics.
    static Model const* const model = [] {
      auto* const parsed = new Model;
      ByteReader reader(built_in_model, sizeof(built_in_model));
      parsed->transfer(reader, {});
      return parsed;
    }();
    return *model;
  }

  /// Taps are learnt on the wavelet, and do not carry over to another transform.
  Model for_transform(int transform) const {
    return transform == wavelet_transform ? *this : Model{{}, tables, network, program};
  }

  Model tables_only() const { return {taps, tables}; }

  /// The same distributions, from a program.
  Model as_program() const {
    if (program) return *this;
    Program const own = network ? NetworkWriter::program(*network) : context_program();
    Model result{taps, tables, {}, load_program(own.bytes(), {})};
    // A network leaves only the planes to the tables.
    if (network) std::fill_n(result.tables.begin(), tables_in_set, Weights{});
    return result;
  }

  /// Unless null, `held` are the tables that `kernel` already has in the form that is wanted.
  void prepare(KernelModel& kernel, bool for_decoding, Tables const* held = nullptr) const {
    kernel.program.verdict = Verdict::none;
    if (program) {
      program->prepare(kernel.program);
    } else if (network) {
      NetworkWriter::program(*network).prepare(kernel.program);
    }
    for (int set = 0; set < tap_sets; ++set)
      std::copy_n(taps[set].data(), tap_count, kernel.taps[set]);
    for (int table = 0; table < table_count; ++table) {
      if (held != nullptr && (*held)[table] == tables[table]) continue;
      Slots const slots = slots_of(tables[table]);
      for (int token = 0, first = 0; token < table_tokens; ++token) {
        kernel.tables.ranges[table * table_pitch + token] =
            first % table_slots | token << probability_bits | slots[token] << slots_shift;
        if (for_decoding)
          std::fill_n(&kernel.tables.tokens[table * table_slots + first], slots[token], token);
        first += slots[token];
      }
    }
  }

 private:
  enum Kind { plain, base_network, own_network, shipped };

  Kind kind_against(Model const& base) const {
    if (program) return shipped;
    if (!network) return plain;
    return base.network && network->has_layers_of(*base.network) ? base_network : own_network;
  }

  void transfer_program(ByteWriter& writer, std::string const& /*name*/) const {
    std::vector<uint8_t> const own = program->bytes();
    writer.number(own.size(), most_program_bytes);
    for (uint8_t const byte : own) writer.fixed(byte, 1);
  }

  void transfer_program(ByteReader& reader, std::string const& name) {
    std::size_t size = 0;
    reader.number(size, most_program_bytes);
    std::vector<uint8_t> own(size);
    for (uint8_t& byte : own) reader.fixed(byte, 1);
    if (reader.good()) program = load_program(own, name);
  }

  template <class Stream, class Entries, class Visit>
  static void for_each_change(Stream& stream, Entries& own, Entries const& base, int first,
                              int count, Visit const& visit) {
    uint64_t changed = 0;
    for (int i = 0; i < count; ++i) changed |= uint64_t{own[first + i] != base[first + i]} << i;
    stream.number(changed, (uint64_t{1} << count) - 1);
    for (int i = 0; i < count; ++i) {
      if ((changed >> i & 1) != 0) visit(own[first + i]);
    }
  }
};

}  // namespace latkit::detail::bricks
