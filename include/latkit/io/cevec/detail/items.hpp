// Where the sites and records of some blocks live in memory, and how host threads convert them.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/codec/fp16_row.hpp>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/io/cevec/detail/chunks.hpp>
#include <latkit/lattice/accessor.hpp>
#include <vector>

namespace latkit::detail::cevec {

/// Vectors at a fixed distance from each other, with contiguous rows.
template <class T>
struct StridedVectors {
  T* data;
  std::int64_t vector_stride;
  int components;

  KOKKOS_FUNCTION StridedAccessor<T> operator[](std::int64_t vector) const {
    return {data + vector * vector_stride, components, 1, {}};
  }
};

/// In 2020 GPT took each block's 16-bit vectors as [site][vector][24], cut each site's floats into
/// as many pieces as there are fp32 vectors, and stored [piece][site].
struct LegacyOrder {
  /// 0 for the usual order.
  int fp32_vectors = 0;
  Divisor<std::int64_t> piece_floats = {};
  Divisor<std::int64_t> sites = {};
  /// Vectors from this one on are not wanted.
  int end = 0;

  /// Whether the two orders differ for this shape, and whole floats could be cut so.
  static bool applies_to(io::CevecShape const& shape) {
    int const n32 = shape.fp32_vectors();
    return n32 > 0 && shape.fp16_vectors() > 0 && shape.fp16_vectors() != n32 &&
           24 * shape.fp16_vectors() % n32 == 0;
  }

  static LegacyOrder of(io::CevecShape const& shape, int end) {
    return {shape.fp32_vectors(),
            Divisor<std::int64_t>(24 * shape.fp16_vectors() / shape.fp32_vectors()),
            Divisor<std::int64_t>(shape.block_sites()), end};
  }

  KOKKOS_FUNCTION bool permutes(int vector) const {
    return fp32_vectors > 0 && vector >= fp32_vectors;
  }

  /// Turns the place of a stored float into the place where it belongs.
  KOKKOS_FUNCTION void correct(int& vector, std::int64_t& site, int& part) const {
    std::int64_t stored = (std::int64_t{vector - fp32_vectors} * sites.value() + site) * 24 + part;
    int const within_piece = piece_floats.split(stored);
    site = sites.split(stored);
    int const within_site = static_cast<int>(stored) * piece_floats.value() + within_piece;
    vector = fp32_vectors + within_site / 24;
    part = within_site % 24;
  }
};

/// `Vectors` gives an accessor for each vector from `first_vector` on.
template <class Vectors>
struct Items {
  using A = std::remove_cvref_t<decltype(std::declval<Vectors const&>()[0])>;
  using Element = std::remove_const_t<ElementOf<A>>;
  /// The rows are 16-bit words, just as the file has them.
  static constexpr bool stays_stored = std::is_same_v<Element, std::uint16_t>;
  using Float = std::conditional_t<std::is_const_v<ElementOf<A>>, float const, float>;

  Vectors vectors;
  int first_vector = 0;
  /// The items of the block in slot i are rows `first_row + i * slot_rows` and up, or else the rows
  /// that `table` lists from that position.
  std::int64_t first_row = 0;
  std::int64_t slot_rows = 0;
  std::int64_t const* table = nullptr;
  /// A block's sites with the same fifth coordinate.
  std::int64_t slice_items = 1;
  LegacyOrder legacy = {};

  KOKKOS_FUNCTION std::int64_t row(std::int64_t slot, std::int64_t item) const {
    std::int64_t const position = first_row + slot * slot_rows + item;
    return table != nullptr ? table[position] : position;
  }

  /// A vector's first float, if its rows are plain floats that follow each other.
  Float* dense_floats([[maybe_unused]] int vector,
                      [[maybe_unused]] codec::Fp16Row const& format) const {
    if constexpr (is_complex<Element> && sizeof(Element) == 2 * sizeof(float)) {
      return reinterpret_cast<Float*>(
          dense_data(vectors[vector - first_vector], format.floats() / 2));
    } else {
      return nullptr;
    }
  }

  KOKKOS_FUNCTION SiteRef<A> at(int vector, std::int64_t slot, std::int64_t item) const {
    return {vectors[vector - first_vector], row(slot, item)};
  }

  /// Sets the float that the file holds at this place of a vector that `legacy` permutes.
  KOKKOS_FUNCTION void set_permuted(int vector, std::int64_t slot, std::int64_t item, int part,
                                    float value) const {
    legacy.correct(vector, item, part);
    if (vector < legacy.end) part_of(at(vector, slot, item)[part / 2], part % 2) = value;
  }
};

/// The real and imaginary parts of a site's components, as floats.
template <Accessor A>
struct SiteFloats {
  SiteRef<A> site;

  KOKKOS_FUNCTION float operator()(int i) const {
    return static_cast<float>(part_of(site[i / 2], i % 2));
  }
  KOKKOS_FUNCTION void set(int i, float value) const { part_of(site[i / 2], i % 2) = value; }
};

/// Calls `visit(first item, step between items, count, floats)` for runs of items that are
/// consecutive in `floats`; it is null for a single item whose memory is not plain floats.
template <class Vectors, class Visit>
void for_each_run(Items<Vectors> const& items, Chunk const& chunk, int vector, std::int64_t slot,
                  Visit const& visit) {
  auto* const dense = items.dense_floats(vector, chunk.row);
  if (dense == nullptr) {
    for (std::int64_t item = 0; item < chunk.items; ++item) visit(item, 1, 1, dense);
    return;
  }
  auto const row = [&](std::int64_t item) { return items.row(slot, chunk.first_item + item); };
  if (items.table == nullptr) return visit(0, 1, chunk.items, dense + row(0) * chunk.row.floats());
  // Follow the order of memory, so that whole cache lines are written at a time.
  std::int64_t const slice = items.slice_items;
  std::int64_t const step = slice < chunk.items && row(slice) == row(0) + 1 ? slice : 1;
  for (std::int64_t start = 0; start < step; ++start) {
    for (std::int64_t item = start, count = 0; item < chunk.items; item += count * step) {
      std::int64_t const first_row = row(item);
      count = 1;
      while (item + count * step < chunk.items && row(item + count * step) == first_row + count) {
        ++count;
      }
      visit(item, step, count, dense + first_row * chunk.row.floats());
    }
  }
}

/// Copies a piece between the file's bytes and memory that keeps them.
template <class Vectors>
void copy_piece(Items<Vectors> const& items, Chunk const& chunk, int vector, std::int64_t slot,
                std::byte* code, bool loading, bool streaming) {
  std::int64_t const together = items.table == nullptr ? chunk.items : 1;
  std::int64_t const bytes = together * chunk.row.bytes();
  for (std::int64_t item = 0; item < chunk.items; item += together, code += bytes) {
    void* const held = &items.at(vector, slot, chunk.first_item + item)[0];
    simd::copy_bytes(loading ? held : code, loading ? code : held, bytes,
                     streaming && bytes > 4096);
  }
}

/// `scratch` holds one item's floats. After `streaming`, call `simd::finish_streaming`.
template <class Vectors>
void decode_piece(Items<Vectors> const& items, Chunk const& chunk, int vector, std::int64_t slot,
                  std::byte const* code, std::vector<float>& scratch, bool streaming) {
  codec::Fp16Row const row = chunk.row;
  if (items.legacy.permutes(vector)) {
    scratch.resize(row.floats());
    for (std::int64_t item = 0; item < chunk.items; ++item) {
      fp16::decode_rows(row, scratch.data(), code + item * row.bytes(), 1, false);
      for (int i = 0; i < row.floats(); ++i) {
        items.set_permuted(vector, slot, chunk.first_item + item, i, scratch[i]);
      }
    }
    return;
  }
  for_each_run(items, chunk, vector, slot,
               [&](std::int64_t item, std::int64_t step, std::int64_t count, float* floats) {
                 std::byte const* const in = code + item * row.bytes();
                 if (floats == nullptr) {
                   scratch.resize(row.floats());
                   fp16::decode_rows(row, scratch.data(), in, 1, false);
                   SiteFloats<typename Items<Vectors>::A> const site{
                       items.at(vector, slot, chunk.first_item + item)};
                   for (int i = 0; i < row.floats(); ++i) site.set(i, scratch[i]);
                   return;
                 }
                 // Streaming part of a cache line is slower than not streaming at all.
                 std::int64_t const bytes = 4 * count * row.floats();
                 bool const stream =
                     streaming &&
                     (bytes > 4096 || (reinterpret_cast<std::uintptr_t>(floats) | bytes) % 64 == 0);
                 if (step == 1) return fp16::decode_rows(row, floats, in, count, stream);
                 for (std::int64_t i = 0; i < count; ++i) {
                   fp16::decode_rows(row, floats + i * row.floats(), in + i * step * row.bytes(), 1,
                                     stream);
                 }
               });
}

/// Returns false if the 16-bit code cannot hold a value.
template <class Vectors>
bool encode_piece(Items<Vectors> const& items, Chunk const& chunk, int vector, std::int64_t slot,
                  std::byte* code, std::vector<float>& scratch) {
  codec::Fp16Row const row = chunk.row;
  bool good = true;
  for_each_run(items, chunk, vector, slot,
               [&](std::int64_t item, std::int64_t step, std::int64_t count, float const* floats) {
                 std::byte* const out = code + item * row.bytes();
                 if (floats == nullptr) {
                   scratch.resize(row.floats());
                   SiteFloats<typename Items<Vectors>::A> const site{
                       items.at(vector, slot, chunk.first_item + item)};
                   for (int i = 0; i < row.floats(); ++i) scratch[i] = site(i);
                   floats = scratch.data();
                 }
                 std::int64_t const together = step == 1 ? count : 1;
                 for (std::int64_t i = 0; i < count; i += together) {
                   good &= fp16::encode_rows(row, out + i * step * row.bytes(),
                                             floats + i * row.floats(), together);
                 }
               });
  return good;
}

}  // namespace latkit::detail::cevec
