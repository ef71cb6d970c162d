// The start of a brick stream, and where its index and bricks lie. docs/brick-format.md describes
// it.
#pragma once

#include <latkit/codec/bricks/detail/grid.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

inline constexpr std::string_view stream_magic = "LKBR";
inline constexpr int stream_version = 1;
inline constexpr int checksum_bytes = 4;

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
  static constexpr int lead_bytes = 7;
  /// The hash of the values and the checksum.
  static constexpr int tail_bytes = 8 + checksum_bytes;
  static constexpr int most_bytes = 160 + Model::most_bytes;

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
    lead.fixed(bytes, 2);
    seed = xxh3(std::as_bytes(std::span(out.data(), bytes - tail_bytes)));
    ByteWriter tail(&out[bytes - tail_bytes]);
    tail.fixed(value_hash, 8);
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
    if (lead[4] != stream_version) {
      fail_unsupported(name, "has version ", lead[4],
                       " of the brick format, which this latkit does not know");
    }
    int64_t const length = lead[5] | lead[6] << 8;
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
    tail.fixed(header.value_hash, 8);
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
  template <ByteStream Stream>
  void transfer(Stream& stream) {
    int flags = shape.value_bytes / 8 | int{settings.has_fill} << 1 |
                int{model_hash.has_value()} << 2 | static_cast<int>(target.kind) << 5 |
                int{shape.is_complex} << 3 | int{shape.is_fortran} << 4;
    stream.number(flags, 95);
    shape.is_complex = (flags & 8) != 0;
    shape.is_fortran = (flags & 16) != 0;
    settings.value_bytes = shape.value_bytes = (flags & 1) != 0 ? 8 : 4;
    settings.has_fill = (flags & 2) != 0;
    target.kind = static_cast<codec::ErrorTarget::Kind>(flags >> 5);
    stream.number(shape.axes, most_array_axes);
    for (int axis = 0; axis < shape.axes; ++axis) stream.number(shape.extents[axis], max_size);
    stream.number(shape.components, INT32_MAX);
    for (int& edge : edges.values) stream.number(edge, most_brick_values);
    stream.number(settings.lanes, most_lanes);
    stream.number(settings.transform, interpolation_transform);
    stream.signed_number(settings.unit, 4096);
    stream.number(settings.step, 1 << 15);
    auto value = std::bit_cast<uint64_t>(target.value);
    stream.fixed(value, 8);
    target.value = std::bit_cast<double>(value);
    if (settings.has_fill) stream.fixed(settings.fill, shape.value_bytes);
    if ((flags & 4) != 0) stream.fixed(model_hash.emplace(model_hash.value_or(0)), 8);
  }

  bool makes_sense() const {
    return shape.axes >= 1 && shape.components >= 1 &&
           (!shape.is_complex || shape.components % 2 == 0) && shape.bytes() &&
           BrickGrid::allows(shape, edges) && settings.lanes >= 8 &&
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
    std::ranges::sort(axes);
    return "dct-" + axes;
  }
};

}  // namespace latkit::detail::bricks
