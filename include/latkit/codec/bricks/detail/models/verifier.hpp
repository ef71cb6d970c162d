// What a program from a stream must pass before it runs. Each register gets a type and a range,
// which prove that no operation overflows and that the coder can use every output.
#pragma once

#include <latkit/codec/bricks/detail/models/program.hpp>
#include <latkit/core/hash.hpp>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace latkit::detail::bricks {

/// All that a register can hold. A truth is 0 or -1.
struct Interval {
  int64_t low = 0;
  int64_t high = 0;
  bool is_truth = false;

  static Interval truth() { return {-1, 0, true}; }
  static Interval around_zero(int64_t most) { return {-most, most}; }

  bool lies_in(int64_t least, int64_t most) const { return low >= least && high <= most; }
  int64_t magnitude() const { return std::max(-low, high); }
};

/// It takes a program that `Program::transfer` has read.
class Verifier {
 public:
  explicit Verifier(Program const& program) : program_(program) {
    registers_ = {Interval::around_zero(most_fine_value),
                  {0, most_size_input},
                  {least_given_size, most_given_size},
                  {0, Pyramid::most_levels - 1}};
    registers_.resize(given::count, {0, 1});
    for (int const constant : program.constants) registers_.push_back({constant, constant});
    for (std::size_t i = 0; i < program.inputs.size(); ++i) {
      enter("input", i);
      registers_.push_back(check(program.inputs[i]));
    }
    for (std::size_t i = 0; i < program.instructions.size() && problem_.empty(); ++i) {
      enter("instruction", i);
      check(program.instructions[i]);
    }
    for (int i = 0; i < program.output_count(); ++i) {
      enter("output", i);
      check_output(i);
    }
  }

  /// The first that it found; empty if the program is sound.
  std::string const& problem() const { return problem_; }
  std::vector<Interval> const& registers() const { return registers_; }

 private:
  void enter(char const* part, std::size_t index) {
    part_ = part;
    index_ = index;
  }

  bool require(bool holds, char const* otherwise) {
    if (!holds && problem_.empty()) problem_ = concat(part_, " ", index_, " ", otherwise);
    return problem_.empty();
  }

  Interval check(Input const& input) {
    constexpr int input_cost = 4;
    cost_ += input_cost;
    auto const [x, y, z] = input.offset.values;
    bool const is_earlier = z != 0 ? z < 0 : y != 0 ? y < 0 : x < 0;
    Source const source = input.source;
    bool const is_own =
        source == Source::value || source == Source::miss || source == Source::activity;
    require(!is_own || is_earlier, "reads a sample that is not decoded yet");
    int const along = std::abs(input.offset[input.axis]);
    require(source != Source::bend ||
                (along < most_reach && std::abs(x) + std::abs(y) + std::abs(z) == along),
            "is a bend that leaves its axis or reaches too far");
    if (source == Source::exists) return Interval::truth();
    if (source == Source::miss) return Interval::around_zero(most_size_input);
    if (source == Source::value || source == Source::bend)
      return Interval::around_zero(most_fine_value);
    return {0, most_size_input};
  }

  void check(Instruction const& own) {
    known_ = static_cast<int>(registers_.size());
    cost_ += own.count * (1 + own.terms);
    require(own.count > 0, "has no result");
    require(known_ + own.count <= most_registers, "needs too many registers");
    require(cost_ <= most_program_cost, "makes the program cost too much");
    if (has_weights(own.operation)) {
      bool const fits = own.operation == Operation::taps
                            ? own.count == 1
                            : own.count % layer_block == 0 && own.terms % 2 == 0;
      require(fits && own.terms > 0 && own.a.step == 1 && own.b.step == 0 && own.c.step == 0,
              "has a shape that its operation does not allow");
    }
    for (int i = 0; i < own.count && problem_.empty(); ++i) {
      registers_.push_back(has_weights(own.operation) ? weighted(own, i) : plain(own, i));
      require_no_overflow(registers_.back());
    }
  }

  bool require_no_overflow(Interval const& range) {
    return require(range.lies_in(INT32_MIN, INT32_MAX), "can overflow");
  }

  Interval read(int index, bool is_truth = false) {
    if (!require(index < known_, "reads a register that is not set yet")) return {};
    require(registers_[index].is_truth == is_truth,
            is_truth ? "takes a number for a truth" : "takes a truth for a number");
    return registers_[index];
  }

  Interval shifted(Interval const& value, Interval const& bits) {
    if (!require(bits.lies_in(0, 31), "can shift by less than 0 or more than 31 bits")) return {};
    return {std::min(value.low >> bits.low, value.low >> bits.high),
            std::max(value.high >> bits.low, value.high >> bits.high)};
  }

  static Interval clamp(Interval const& a, Interval const& low, Interval const& high) {
    return {std::min(std::max(a.low, low.low), high.low),
            std::min(std::max(a.high, low.high), high.high)};
  }

  Interval log(Interval const& a, Interval const& b) {
    Interval const sum{std::max({a.low, -a.high, int64_t{0}}) + b.low, a.magnitude() + b.high};
    if (!require(sum.lies_in(1, 1 << 24), "can take a logarithm outside 1 to 2^24")) return {};
    auto const of = [](int64_t value) {
      return fine_log(simd::Ints<1>::all(static_cast<int32_t>(value)))[0];
    };
    return {of(sum.low), of(sum.high)};
  }

  Interval plain(Instruction const& own, int index) {
    Interval const a = read(own.a.first + index * own.a.step, own.operation == Operation::select);
    Interval const b = read(own.b.first + index * own.b.step);
    Interval const c =
        operand_count(own.operation) > 2 ? read(own.c.first + index * own.c.step) : Interval{};
    switch (own.operation) {
      case Operation::add:
        return {a.low + b.low, a.high + b.high};
      case Operation::subtract:
        return {a.low - b.high, a.high - b.low};
      case Operation::product: {
        auto const [low, high] =
            std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
        require_no_overflow({low, high});
        return shifted({low, high}, c);
      }
      case Operation::shift:
        return shifted(a, b);
      case Operation::least:
        return clamp(a, a, b);
      case Operation::greatest:
        return {std::max(a.low, b.low), std::max(a.high, b.high)};
      case Operation::clamp:
        return clamp(a, b, c);
      case Operation::log:
        return log(a, b);
      case Operation::less:
        return Interval::truth();
      default:
        return {std::min(b.low, c.low), std::max(b.high, c.high)};
    }
  }

  /// The sum of the terms' magnitudes bounds every partial sum.
  Interval weighted(Instruction const& own, int index) {
    bool const is_layer = own.operation == Operation::layer;
    int const* const weights = &program_.weights[own.first_weight];
    int64_t most = 0;
    for (int set = 0; set < (is_layer ? 1 : tap_sets); ++set) {
      int64_t sum = is_layer ? std::abs(weights[own.terms * own.count + index]) : 0;
      for (int i = 0; i < own.terms; ++i) {
        Interval const term = read(own.a.first + i);
        require(!is_layer || term.lies_in(INT16_MIN, INT16_MAX), "has a term of over 16 bits");
        sum += term.magnitude() *
               std::abs(weights[is_layer ? i * own.count + index : set * own.terms + i]);
      }
      most = std::max(most, sum + (1 << own.shift >> 1));
    }
    require_no_overflow({0, most});
    Interval const result = shifted(Interval::around_zero(most), {own.shift, own.shift});
    Interval const low = read(own.b.first);
    return clamp(result, low, read(own.c.first));
  }

  void check_output(int place) {
    known_ = static_cast<int>(registers_.size());
    Interval allowed{0, most_context};
    if (program_.verdict == Verdict::mixture) {
      allowed = place < output::scales ? Interval::around_zero(most_mean)
                : place < output::odds ? Interval{0, most_scale}
                                       : Interval::around_zero(most_odds);
    }
    require(read(program_.outputs[place]).lies_in(allowed.low, allowed.high),
            "can leave its range");
  }

  Program const& program_;
  std::vector<Interval> registers_;
  /// The registers that the instruction at hand may read.
  int known_ = 0;
  int cost_ = 0;
  char const* part_ = "";
  std::size_t index_ = 0;
  std::string problem_;
};

/// Throws unless the bytes are a sound program. `name` is for the message.
inline Program read_program(std::span<uint8_t const> bytes, std::string const& name) {
  auto const refuse = [&](std::string const& why) {
    fail(ErrorKind::format, name, "its decoder program is refused: ", why);
  };
  if (bytes.size() > most_program_bytes) refuse("it is too long");
  ByteReader reader(bytes.data(), std::ssize(bytes));
  Program program;
  program.transfer(reader);
  if (!reader.good() || reader.left() != 0) refuse("it is malformed or too large");
  if (Verifier const verifier(program); !verifier.problem().empty()) refuse(verifier.problem());
  return program;
}

/// As `read_program`, but the last few are kept by their hash: many streams, such as the chunks of
/// one array, carry the same. Any thread may call it.
inline std::shared_ptr<Program const> load_program(std::span<uint8_t const> bytes,
                                                   std::string const& name) {
  struct Entry {
    uint64_t hash;
    std::vector<uint8_t> bytes;
    std::shared_ptr<Program const> program;
  };
  struct Cache {
    std::mutex mutex;
    /// The latest first.
    std::list<Entry> entries;
  };
  constexpr std::size_t most_entries = 16;
  // Never destroyed, since HDF5 still runs filters after the destructors of statics.
  static auto* const cache = new Cache;
  uint64_t const hash = xxh3(std::as_bytes(bytes));
  std::scoped_lock const lock(cache->mutex);
  auto& entries = cache->entries;
  // The hash is not cryptographic, so it only finds a candidate.
  auto const found = std::ranges::find_if(entries, [&](Entry const& entry) {
    return entry.hash == hash && std::ranges::equal(entry.bytes, bytes);
  });
  if (found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
  } else {
    auto program = std::make_shared<Program const>(read_program(bytes, name));
    entries.push_front({hash, {bytes.begin(), bytes.end()}, std::move(program)});
    if (entries.size() > most_entries) entries.pop_back();
  }
  return entries.front().program;
}

}  // namespace latkit::detail::bricks
