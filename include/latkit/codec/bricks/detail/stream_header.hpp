// The start of a brick stream, and where its index and bricks lie. docs/formats/brick-format.md
// describes it.
#pragma once

#include <latkit/codec/bricks/detail/brick_frame.hpp>
#include <latkit/codec/bricks/detail/grid.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/core/detail/format_number.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

inline constexpr std::string_view stream_magic = "LKBR";

/// The header's flags.
namespace stream_flag {
/// The lowest bit means the first in version 1, and the second since.
inline constexpr int is_double = 1 << 0;
inline constexpr int has_component_bounds = 1 << 0;
inline constexpr int has_fill = 1 << 1;
inline constexpr int names_model = 1 << 2;
inline constexpr int is_complex = 1 << 3;
inline constexpr int is_fortran = 1 << 4;
/// The error target's kind lies above them.
inline constexpr int kind_shift = 5;
}  // namespace stream_flag

inline std::string hex_text(uint64_t value) {
  std::string text(16, '0');
  for (int i = 15; i >= 0; --i, value /= 16) text[i] = "0123456789abcdef"[value % 16];
  return text;
}

struct StreamHeader {
  /// The magic, the version and the header's length.
  static constexpr int version_at = static_cast<int>(stream_magic.size());
  static constexpr int length_at = version_at + 1;
  static constexpr int length_bytes = 2;
  static constexpr int lead_bytes = length_at + length_bytes;
  static constexpr std::size_t most_component_bounds = 1024;
  /// Room for all but the changes to the model and the components' bounds.
  static constexpr int most_plain_bytes = 192;
  static constexpr int most_component_bytes = 16;
  static constexpr int most_bytes =
      most_plain_bytes + most_component_bounds * most_component_bytes + Model::most_bytes;
  static_assert(most_bytes < 1 << 8 * length_bytes);
  /// Limits on the magnitudes of `Settings::unit` and `Settings::step`.
  static constexpr int most_unit = 4096;
  static constexpr int most_step = 1 << 15;

  ArrayShape shape;
  BrickCut cut;
  Settings settings;
  codec::ErrorTarget target;
  std::optional<uint64_t> model_hash;
  Model model;
  bool bound_modulus = false;
  /// Both are empty unless each component has its own bound.
  std::vector<double> component_bounds;
  std::vector<Quantiser> quantisers;
  /// The bits of a double, stored for a relative target.
  int64_t absolute_bound = 0;

  // These are known only once all bricks are coded.
  uint64_t value_hash = 0;
  /// The bits of a double.
  int64_t largest_error = 0;
  /// The high half of a double's bits: the largest relative or pointwise error, or the PSNR.
  uint32_t reached = 0;

  /// Set by `format` and `parse`.
  int64_t bytes = 0;
  /// A brick's checksum is seeded with this plus its number, so it fits nowhere else.
  uint64_t seed = 0;

  BrickGrid grid() const { return {shape, cut}; }
  WorkspaceSize workspace_size() const {
    WorkspaceSize size = grid().workspace_size(settings.lanes);
    size.runs_program = model.runs_program();
    return size;
  }

  /// Which of `quantisers` a brick has, or 0.
  int group_of(int64_t number) const {
    if (quantisers.empty()) return 0;
    return static_cast<int>(number % shape.components) / (shape.is_complex ? 2 : 1);
  }
  Quantiser quantiser_of(int64_t number) const {
    return quantisers.empty() ? Quantiser(settings) : quantisers[group_of(number)];
  }

  /// From the shape and the target.
  void set_value_type() {
    static_cast<ValueType&>(settings) = {shape.value_bytes, shape.number_kind,
                                         target.kind == Kind::pointwise};
  }

  void set_reached(int64_t bits, bool rounds_up) {
    reached = static_cast<uint32_t>((bits + (rounds_up ? UINT32_MAX : 0)) >> 32);
  }

  /// A brick is never larger than its values and so many bytes.
  int brick_overhead() const {
    return 1 + checksum_bytes + (settings.version > 1 ? most_list_bytes : 0);
  }
  int64_t most_brick_bytes() const {
    // Each term is below 2^60 in any array that could be stored.
    return shape.bytes().value_or(0) +
           std::min(grid().size(), max_size / brick_overhead()) * brick_overhead();
  }
  /// With any model.
  int64_t most_header_bytes() const {
    return most_plain_bytes + std::ssize(quantisers) * most_component_bytes + Model::most_bytes;
  }
  int entry_bytes() const { return static_cast<int>(divide_up(bit_length(most_brick_bytes()), 8)); }
  int64_t first_brick() const { return bytes + grid().size() * entry_bytes(); }

  /// `base` is the model that `model_hash` names, or the built-in one.
  std::vector<uint8_t> format(Model const& base) {
    std::vector<uint8_t> out(most_header_bytes());
    ByteWriter body(&out[lead_bytes]);
    transfer(body);
    transfer_model(body, base, {});
    bytes = lead_bytes + body.size() + tail_bytes();
    ByteWriter lead(out.data());
    for (char const letter : stream_magic) lead.fixed(letter, 1);
    lead.fixed(settings.version, 1);
    lead.fixed(bytes, length_bytes);
    seed = xxh3(std::as_bytes(std::span(out.data(), bytes - tail_bytes())));
    ByteWriter tail(&out[bytes - tail_bytes()]);
    transfer_tail(tail);
    tail.fixed(checksum_of(out.data(), bytes - checksum_bytes, 0), checksum_bytes);
    out.resize(bytes);
    return out;
  }

  /// From the first `lead_bytes`, or as many as there are.
  static int64_t length_from(std::string const& name, std::vector<uint8_t> const& lead) {
    if (lead.size() < stream_magic.size() ||
        !std::equal(stream_magic.begin(), stream_magic.end(), lead.begin())) {
      fail(ErrorKind::usage, name, "is not a brick stream");
    }
    if (lead.size() < lead_bytes)
      fail(ErrorKind::corrupt, name, "is truncated: it ends in its header");
    if (lead[version_at] < 1 || lead[version_at] > stream_version) {
      fail_unsupported(name, "has version ", lead[version_at],
                       " of the brick format, which this latkit does not know");
    }
    int64_t const length = lead[length_at] | lead[length_at + 1] << 8;
    if (length < lead_bytes + tail_bytes_of(lead[version_at]) || length > most_bytes)
      fail(ErrorKind::corrupt, name, "its header is damaged");
    return length;
  }

  /// The model is right only if `pretrained` is the one that the stream names, if any.
  static StreamHeader parse(std::string const& name, std::vector<uint8_t> const& in,
                            codec::BrickModel const* pretrained) {
    StreamHeader header;
    header.bytes = std::ssize(in);
    header.settings.version = in[version_at];
    int const tail_bytes = header.tail_bytes();
    ByteReader tail(&in[in.size() - tail_bytes], tail_bytes);
    uint32_t checksum = 0;
    header.transfer_tail(tail);
    tail.fixed(checksum, checksum_bytes);
    if (checksum != checksum_of(in.data(), header.bytes - checksum_bytes, 0)) {
      fail(ErrorKind::corrupt, name, "its header is damaged");
    }
    header.seed = xxh3(std::as_bytes(std::span(in.data(), in.size() - tail_bytes)));
    ByteReader body(&in[lead_bytes], header.bytes - lead_bytes - tail_bytes);
    header.transfer(body);
    Model const& base =
        header.model_hash && pretrained != nullptr ? pretrained->parts() : Model::built_in();
    header.model = base.for_transform(header.settings.transform);
    header.transfer_model(body, base, name);
    bool const has_base =
        !header.model_hash || (pretrained != nullptr && pretrained->hash() == *header.model_hash);
    body.require(!has_base || !header.model.lacks_network());
    if (!body.good() || body.left() != 0 || !header.makes_sense()) {
      fail(ErrorKind::format, name, "its header makes no sense");
    }
    return header;
  }

  codec::BrickInfo info(int64_t stream_bytes) const {
    codec::BrickInfo result{settings.version,
                            shape.value_bytes,
                            {shape.extents.begin(), shape.extents.begin() + shape.axes},
                            shape.components,
                            cut.edges,
                            grid().size(),
                            settings.lanes,
                            transform_name(),
                            target};
    result.is_complex = shape.is_complex;
    result.number_kind = shape.number_kind;
    result.brick_axes = cut.axes();
    std::erase_if(result.brick_axes, [&](int axis) { return axis >= shape.axes; });
    result.component_bounds = component_bounds;
    result.bound_modulus = bound_modulus;
    if (settings.has_fill) result.fill = fill_value();
    result.model_hash = model_hash;
    result.entropy_model = settings.is_fast() ? "none" : model.kind_name();
    result.value_hash = value_hash;
    result.stream_bytes = stream_bytes;
    result.header_bytes = bytes;
    result.index_bytes = first_brick() - bytes;
    result.raw_bytes = shape.bytes().value_or(0);
    describe_errors(result);
    return result;
  }

  /// The shortest text that gives the fill value.
  std::string fill_text() const {
    bool const is_float = settings.is_floating() && shape.value_bytes == 4;
    return is_float ? format_number(static_cast<float>(fill_value())) : format_number(fill_value());
  }

 private:
  using Kind = codec::ErrorTarget::Kind;

  /// `name` is for the message about a program that is not sound.
  template <ByteStream Stream>
  void transfer_model(Stream& stream, Model const& base, std::string const& name) {
    Model const start = base.for_transform(settings.transform);
    if (settings.version > 1) return model.transfer_whole(stream, start, name);
    model = model.tables_only();
    model.transfer(stream, start);
  }

  /// What follows the model: the hash of the values, the errors, and the checksum.
  static int tail_bytes_of(int version) {
    return hash_bytes + (version > 1 ? int{sizeof(largest_error) + sizeof(reached)} : 0) +
           checksum_bytes;
  }
  int tail_bytes() const { return tail_bytes_of(settings.version); }

  template <ByteStream Stream>
  void transfer_tail(Stream& stream) {
    stream.fixed(value_hash, hash_bytes);
    if (settings.version == 1) return;
    stream.fixed(largest_error, sizeof(largest_error));
    stream.fixed(reached, sizeof(reached));
  }

  double fill_value() const {
    ValueType const type{shape.value_bytes, shape.number_kind};
    bool const is_double = type.is_floating() && type.value_bytes == 8;
    return std::bit_cast<double>(is_double ? settings.fill : type.real_of(settings.fill));
  }

  void describe_errors(codec::BrickInfo& result) const {
    if (target.kind == Kind::absolute) result.absolute_bound = target.value;
    if (settings.version == 1) return;
    auto const largest = std::bit_cast<double>(largest_error);
    auto const rounded = std::bit_cast<double>(uint64_t{reached} << 32);
    result.largest_error = largest;
    if (target.kind == Kind::absolute) {
      result.reached = largest;
      return;
    }
    result.absolute_bound =
        target.kind == Kind::relative ? std::bit_cast<double>(absolute_bound) : largest;
    // Rounding must not make it seem that the target was missed.
    result.reached = target.kind == Kind::psnr ? std::max(rounded, target.value)
                                               : std::min(rounded, target.value);
    if (target.kind == Kind::ratio)
      result.reached =
          static_cast<double>(result.raw_bytes) / static_cast<double>(result.stream_bytes);
  }

  template <ByteStream Stream>
  static void transfer_double(Stream& stream, double& value) {
    auto bits = std::bit_cast<uint64_t>(value);
    stream.fixed(bits, sizeof(bits));
    value = std::bit_cast<double>(bits);
  }

  template <ByteStream Stream>
  static void transfer_quantiser(Stream& stream, Quantiser& quantiser) {
    stream.signed_number(quantiser.unit, most_unit);
    stream.number(quantiser.step, most_step);
  }

  /// The fields that version 2 has after the flags.
  template <ByteStream Stream>
  void transfer_type(Stream& stream) {
    // Two bits for the logarithm of the size, one for the modulus, and the kind above them.
    int type = std::countr_zero<unsigned>(shape.value_bytes) | (bound_modulus ? 4 : 0) |
               static_cast<int>(shape.number_kind) << 3;
    stream.number(type, static_cast<int>(codec::NumberKind::unsigned_integer) << 3 | 7);
    shape.value_bytes = 1 << (type & 3);
    bound_modulus = (type & 4) != 0;
    shape.number_kind = static_cast<codec::NumberKind>(type >> 3);
    stream.number(cut.spanned, (1 << most_array_axes) - 1);
  }

  /// Reads or writes the fields between the lead and the model.
  template <ByteStream Stream>
  void transfer(Stream& stream) {
    int flags = static_cast<int>(target.kind) << stream_flag::kind_shift;
    bool const is_first_version = settings.version == 1;
    if (is_first_version ? shape.value_bytes == 8 : !quantisers.empty()) flags |= 1;
    if (settings.has_fill) flags |= stream_flag::has_fill;
    if (model_hash) flags |= stream_flag::names_model;
    if (shape.is_complex) flags |= stream_flag::is_complex;
    if (shape.is_fortran) flags |= stream_flag::is_fortran;
    int const kinds = static_cast<int>(is_first_version ? Kind::psnr : Kind::ratio) + 1;
    stream.number(flags, (kinds << stream_flag::kind_shift) - 1);
    if (is_first_version) {
      shape.value_bytes = (flags & stream_flag::is_double) != 0 ? 8 : 4;
    } else {
      transfer_type(stream);
    }
    shape.is_complex = (flags & stream_flag::is_complex) != 0;
    shape.is_fortran = (flags & stream_flag::is_fortran) != 0;
    settings.has_fill = (flags & stream_flag::has_fill) != 0;
    target.kind = static_cast<codec::ErrorTarget::Kind>(flags >> stream_flag::kind_shift);
    set_value_type();

    stream.number(shape.axes, most_array_axes);
    for (int axis = 0; axis < shape.axes; ++axis) stream.number(shape.extents[axis], max_size);
    stream.number(shape.components, INT32_MAX);
    for (int& edge : cut.edges.values) stream.number(edge, most_brick_values);
    stream.number(settings.lanes, most_lanes);
    stream.number(settings.transform, is_first_version ? interpolation_transform : fast_transform);
    transfer_quantiser(stream, settings);
    transfer_double(stream, target.value);
    if (!is_first_version && target.kind == Kind::relative)
      stream.fixed(absolute_bound, sizeof(absolute_bound));
    if (!is_first_version && (flags & stream_flag::has_component_bounds) != 0) {
      quantisers.resize(std::min<std::size_t>(shape.whole_components(), most_component_bounds));
      component_bounds.resize(quantisers.size());
    }
    for (std::size_t i = 0; i < quantisers.size(); ++i) {
      transfer_quantiser(stream, quantisers[i]);
      transfer_double(stream, component_bounds[i]);
    }
    if (settings.has_fill) stream.fixed(settings.fill, shape.value_bytes);
    settings.fill = settings.word_of(settings.fill);
    if ((flags & stream_flag::names_model) != 0)
      stream.fixed(model_hash.emplace(model_hash.value_or(0)), hash_bytes);
  }

  bool makes_sense() const {
    return shape.axes >= 1 && shape.components >= 1 &&
           (!shape.is_complex || shape.components % 2 == 0) && shape.bytes() &&
           shape.has_valid_type() &&
           (quantisers.empty() || std::ssize(quantisers) == shape.whole_components()) &&
           BrickGrid::allows(shape, cut) && settings.lanes >= fewest_lanes &&
           std::has_single_bit<unsigned>(settings.lanes) &&
           (settings.cosine_axes() == 0 || workspace_size().longest <= longest_cosine);
  }

  std::string transform_name() const {
    if (settings.step == 0) return "lossless";
    if (settings.is_fast()) return "fast wavelet";
    if (settings.cosine_axes() == 0) return settings.interpolates() ? "interpolation" : "wavelet";
    std::string axes;
    for (int i = 0; i < 3; ++i) {
      if ((settings.cosine_axes() >> i & 1) != 0) axes += "xyz34567"[grid().axis(i)];
    }
    std::sort(axes.begin(), axes.end());
    return "dct-" + axes;
  }
};

}  // namespace latkit::detail::bricks
