// The start of a brick stream, and where its index and bricks lie. docs/formats/brick-format.md
// describes it.
#pragma once

#include <latkit/codec/bricks/detail/grid.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

inline constexpr std::string_view stream_magic = "LKBR";
inline constexpr int stream_version = 1;
/// A checksum is the low bytes of an XXH3 hash.
inline constexpr int checksum_bytes = 4;

/// The header's flags.
namespace stream_flag {
inline constexpr int is_double = 1 << 0;
inline constexpr int has_fill = 1 << 1;
inline constexpr int names_model = 1 << 2;
inline constexpr int is_complex = 1 << 3;
inline constexpr int is_fortran = 1 << 4;
/// The error target's kind lies above them.
inline constexpr int kind_shift = 5;
inline constexpr int most =
    ((static_cast<int>(codec::ErrorTarget::Kind::psnr) + 1) << kind_shift) - 1;
}  // namespace stream_flag

inline uint32_t checksum_of(uint8_t const* bytes, int64_t size, uint64_t seed) {
  return static_cast<uint32_t>(xxh3(std::as_bytes(std::span(bytes, size)), seed));
}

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
  /// The hash of the values and the checksum.
  static constexpr int tail_bytes = hash_bytes + checksum_bytes;
  /// Room for all but the changes to the model.
  static constexpr int most_bytes_without_model = 160;
  static constexpr int most_bytes = most_bytes_without_model + Model::most_bytes;
  /// Limits on the magnitudes of `Settings::unit` and `Settings::step`.
  static constexpr int most_unit = 4096;
  static constexpr int most_step = 1 << 15;

  ArrayShape shape;
  Coord<3> edges;
  Settings settings;
  codec::ErrorTarget target;
  std::optional<uint64_t> model_hash;
  Model model;
  uint64_t value_hash = 0;

  /// Set by `format` and `parse`.
  int64_t bytes = 0;
  /// A brick's checksum is seeded with this plus its number, so it fits nowhere else.
  uint64_t seed = 0;

  BrickGrid grid() const { return {shape, edges}; }

  /// A brick is never larger than its values, a byte and its checksum.
  int64_t most_brick_bytes() const {
    return shape.bytes().value_or(0) + grid().size() * (1 + checksum_bytes);
  }
  int entry_bytes() const { return static_cast<int>(divide_up(bit_length(most_brick_bytes()), 8)); }
  int64_t first_brick() const { return bytes + grid().size() * entry_bytes(); }

  /// `base` is the model that `model_hash` names, or the built-in one.
  std::vector<uint8_t> format(Model const& base) {
    std::vector<uint8_t> out(most_bytes);
    ByteWriter body(&out[lead_bytes]);
    transfer(body);
    model.transfer(body, base.for_transform(settings.transform));
    bytes = lead_bytes + body.size() + tail_bytes;
    ByteWriter lead(out.data());
    for (char const letter : stream_magic) lead.fixed(letter, 1);
    lead.fixed(stream_version, 1);
    lead.fixed(bytes, length_bytes);
    seed = xxh3(std::as_bytes(std::span(out.data(), bytes - tail_bytes)));
    ByteWriter tail(&out[bytes - tail_bytes]);
    tail.fixed(value_hash, hash_bytes);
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
    if (lead[version_at] != stream_version) {
      fail_unsupported(name, "has version ", lead[version_at],
                       " of the brick format, which this latkit does not know");
    }
    int64_t const length = lead[length_at] | lead[length_at + 1] << 8;
    if (length < lead_bytes + tail_bytes || length > most_bytes)
      fail(ErrorKind::corrupt, name, "its header is damaged");
    return length;
  }

  /// The model is right only if `pretrained` is the one that the stream names, if any.
  static StreamHeader parse(std::string const& name, std::vector<uint8_t> const& in,
                            codec::BrickModel const* pretrained) {
    StreamHeader header;
    header.bytes = std::ssize(in);
    ByteReader tail(&in[in.size() - tail_bytes], tail_bytes);
    uint32_t checksum = 0;
    tail.fixed(header.value_hash, hash_bytes);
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
    header.model.transfer(body, Model(header.model));
    if (!body.good() || body.left() != 0 || !header.makes_sense()) {
      fail(ErrorKind::format, name, "its header makes no sense");
    }
    return header;
  }

  codec::BrickInfo info(int64_t stream_bytes) const {
    codec::BrickInfo result{stream_version,
                            shape.value_bytes,
                            {shape.extents.begin(), shape.extents.begin() + shape.axes},
                            shape.components,
                            edges,
                            grid().size(),
                            settings.lanes,
                            transform_name(),
                            target};
    result.is_complex = shape.is_complex;
    if (settings.has_fill) {
      result.fill = shape.value_bytes == 4
                        ? std::bit_cast<float>(static_cast<int32_t>(settings.fill))
                        : std::bit_cast<double>(settings.fill);
    }
    result.model_hash = model_hash;
    result.value_hash = value_hash;
    result.stream_bytes = stream_bytes;
    result.header_bytes = bytes;
    result.index_bytes = first_brick() - bytes;
    result.raw_bytes = shape.bytes().value_or(0);
    return result;
  }

 private:
  /// Reads or writes the fields between the lead and the model.
  template <ByteStream Stream>
  void transfer(Stream& stream) {
    int flags = static_cast<int>(target.kind) << stream_flag::kind_shift;
    if (shape.value_bytes == 8) flags |= stream_flag::is_double;
    if (settings.has_fill) flags |= stream_flag::has_fill;
    if (model_hash) flags |= stream_flag::names_model;
    if (shape.is_complex) flags |= stream_flag::is_complex;
    if (shape.is_fortran) flags |= stream_flag::is_fortran;
    stream.number(flags, stream_flag::most);
    shape.value_bytes = (flags & stream_flag::is_double) != 0 ? 8 : 4;
    shape.is_complex = (flags & stream_flag::is_complex) != 0;
    shape.is_fortran = (flags & stream_flag::is_fortran) != 0;
    settings.value_bytes = shape.value_bytes;
    settings.has_fill = (flags & stream_flag::has_fill) != 0;
    target.kind = static_cast<codec::ErrorTarget::Kind>(flags >> stream_flag::kind_shift);

    stream.number(shape.axes, most_array_axes);
    for (int axis = 0; axis < shape.axes; ++axis) stream.number(shape.extents[axis], max_size);
    stream.number(shape.components, INT32_MAX);
    for (int& edge : edges.values) stream.number(edge, most_brick_values);
    stream.number(settings.lanes, most_lanes);
    stream.number(settings.transform, interpolation_transform);
    stream.signed_number(settings.unit, most_unit);
    stream.number(settings.step, most_step);
    auto value = std::bit_cast<uint64_t>(target.value);
    stream.fixed(value, sizeof(value));
    target.value = std::bit_cast<double>(value);
    if (settings.has_fill) stream.fixed(settings.fill, shape.value_bytes);
    if ((flags & stream_flag::names_model) != 0)
      stream.fixed(model_hash.emplace(model_hash.value_or(0)), hash_bytes);
  }

  bool makes_sense() const {
    return shape.axes >= 1 && shape.components >= 1 &&
           (!shape.is_complex || shape.components % 2 == 0) && shape.bytes() &&
           BrickGrid::allows(shape, edges) && settings.lanes >= fewest_lanes &&
           std::has_single_bit<unsigned>(settings.lanes) &&
           (settings.cosine_axes() == 0 ||
            grid().workspace_size(settings.lanes).longest <= longest_cosine);
  }

  std::string transform_name() const {
    if (settings.step == 0) return "lossless";
    if (settings.cosine_axes() == 0) return settings.interpolates() ? "interpolation" : "wavelet";
    std::string axes;
    for (int i = 0; i < 3; ++i) {
      if ((settings.cosine_axes() >> i & 1) != 0) axes += "xyz"[grid().axis(i)];
    }
    std::sort(axes.begin(), axes.end());
    return "dct-" + axes;
  }
};

}  // namespace latkit::detail::bricks
