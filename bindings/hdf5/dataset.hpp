// What HDF5 says of a dataset that is being created.
#pragma once

#include <array>
#include <latkit/codec/bricks.hpp>
#include <limits>

#include "host_library.hpp"
#include "parameters.hpp"

namespace latkit::hdf5 {

inline void swap_bytes(std::span<std::byte> numbers, int value_bytes) {
  for (auto first = numbers.begin(); first != numbers.end(); first += value_bytes) {
    std::reverse(first, first + value_bytes);
  }
}

class NewDataset {
 public:
  NewDataset(HostLibrary const& library, Id properties, Id type)
      : library_(library), properties_(properties), type_(type) {}

  /// Adds the chunks' format to the filter's parameters. Throws if the filter cannot serve.
  void complete_parameters() const {
    // No caller's parameter lies beyond these.
    std::array<unsigned, type_word> given{};
    std::size_t count = given.size();
    unsigned flags = 0;
    int const first_filter =
        library_.call("H5Pget_filter2", properties_, 0U, &flags, &count, given.data(),
                      std::size_t{0}, static_cast<char*>(nullptr), static_cast<unsigned*>(nullptr));
    if (first_filter != LATKIT_HDF5_FILTER) {
      detail::fail_usage(
          "the filter needs the numbers themselves, so it must come first, and not "
          "after filter ",
          first_filter, " (1 is deflate, 2 shuffle, 3 Fletcher-32)");
    }
    std::vector<unsigned> words = callers_words({given.data(), std::min(count, given.size())});
    ChunkFormat const format = chunk_format(words);
    // This checks the options, whose faults would otherwise show only when a chunk is flushed.
    codec::max_brick_stream_bytes(format.shape,
                                  options_in(words, static_cast<int>(format.shape.extents.size())));
    append(words, format);
    library_.call("H5Pmodify_filter", properties_, int{LATKIT_HDF5_FILTER}, flags, words.size(),
                  std::as_const(words).data());
  }

 private:
  [[noreturn]] static void refuse_type() {
    detail::fail_usage(
        "the filter takes integers of 1, 2, 4 or 8 bytes, IEEE floats of 2, 4 or 8, "
        "and complex numbers of 8 or 16, but not this dataset's type");
  }

  std::size_t size_of(Id type) const { return library_.call<std::size_t>("H5Tget_size", type); }

  bool is_ieee(Id type) const {
    std::size_t const bits = 8 * size_of(type);
    std::size_t const exponent_bits = bits == 16 ? 5 : bits == 32 ? 8 : 11;
    std::size_t const fraction_bits = bits - 1 - exponent_bits;
    // The sign's place, and the place and length of the exponent and of the fraction.
    std::array<std::size_t, 5> fields{};
    library_.call("H5Tget_fields", type, &fields[0], &fields[1], &fields[2], &fields[3],
                  &fields[4]);
    return bits >= 16 &&
           fields == std::array<std::size_t, 5>{bits - 1, fraction_bits, exponent_bits, 0,
                                                fraction_bits} &&
           library_.call<std::size_t>("H5Tget_ebias", type) == (1U << (exponent_bits - 1)) - 1;
  }

  ChunkFormat format_of_real(Id type) const {
    int const family = library_.call("H5Tget_class", type);
    if (family != integer_class && family != float_class) refuse_type();
    std::size_t const size = size_of(type);
    int const order = library_.call("H5Tget_order", type);
    if (!std::has_single_bit(size) || size > 8 || (order != little_endian && order != big_endian) ||
        library_.call<std::size_t>("H5Tget_precision", type) != 8 * size ||
        (family == float_class && !is_ieee(type))) {
      refuse_type();
    }
    ChunkFormat format{.shape = {.value_bytes = static_cast<int>(size)},
                       .is_big_endian = order == big_endian};
    if (family == integer_class) {
      format.shape.number_kind = library_.call("H5Tget_sign", type) == unsigned_sign
                                     ? codec::NumberKind::unsigned_integer
                                     : codec::NumberKind::signed_integer;
    }
    return format;
  }

  /// It closes the type of the `part`.
  ChunkFormat format_of_complex(Id part) const {
    ChunkFormat format;
    auto const error = detail::error_of([&] { format = format_of_real(part); });
    library_.call("H5Tclose", part);
    if (error || format.shape.number_kind != codec::NumberKind::floating ||
        format.shape.value_bytes < 4 || size_of(type_) != 2 * format.point_bytes()) {
      refuse_type();
    }
    format.shape.components = 2;
    format.shape.is_complex = true;
    return format;
  }

  /// Before version 2.0, and in h5py, a complex number is a compound of two equal floats.
  ChunkFormat format_of_type() const {
    int const family = library_.call("H5Tget_class", type_);
    if (family == complex_class) return format_of_complex(library_.call<Id>("H5Tget_super", type_));
    if (family != compound_class) return format_of_real(type_);
    if (library_.call("H5Tget_nmembers", type_) != 2) refuse_type();
    ChunkFormat real = format_of_complex(library_.call<Id>("H5Tget_member_type", type_, 0U));
    ChunkFormat const imaginary =
        format_of_complex(library_.call<Id>("H5Tget_member_type", type_, 1U));
    if (real.is_big_endian != imaginary.is_big_endian) refuse_type();
    return real;
  }

  /// The fastest first. The axes that the codec has no room for are merged with its slowest.
  std::vector<std::int64_t> chunk_extents(Words words) const {
    constexpr int most_axes = detail::bricks::most_array_axes;
    std::array<std::uint64_t, most_dataset_axes> slowest_first{};
    int const axes =
        library_.call("H5Pget_chunk", properties_, most_dataset_axes, slowest_first.data());
    if (axes > most_axes && words[flags_word] >= LATKIT_HDF5_AXIS) {
      detail::fail_usage("the bricks' axes can be chosen for at most ", most_axes, " axes, not ",
                         axes);
    }
    std::vector<std::int64_t> extents(std::min(axes, most_axes), 1);
    for (int axis = 0; axis < axes; ++axis) {
      std::int64_t& merged = extents[std::min(axis, most_axes - 1)];
      std::uint64_t const extent = slowest_first[axes - 1 - axis];
      if (extent > static_cast<std::uint64_t>(std::numeric_limits<unsigned>::max() / merged)) {
        detail::fail_usage("a chunk's extents must be less than 2^32");
      }
      merged *= static_cast<std::int64_t>(extent);
    }
    return extents;
  }

  ChunkFormat chunk_format(Words words) const {
    ChunkFormat format = format_of_type();
    format.shape.extents = chunk_extents(words);
    format.fill_value.resize(format.point_bytes());
    int fill_state = 0;
    int fill_time = 0;
    library_.call("H5Pfill_value_defined", properties_, &fill_state);
    library_.call("H5Pget_fill_time", properties_, &fill_time);
    if (fill_state != fill_undefined) {
      library_.call("H5Pget_fill_value", properties_, type_,
                    static_cast<void*>(format.fill_value.data()));
    }
    if (format.is_big_endian) swap_bytes(format.fill_value, format.shape.value_bytes);
    format.pads_with_zeros = fill_time == fill_never;
    return format;
  }

  HostLibrary library_;
  Id properties_;
  Id type_;
};

}  // namespace latkit::hdf5
