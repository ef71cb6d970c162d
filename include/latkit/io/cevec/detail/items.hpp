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

  KOKKOS_FUNCTION std::int64_t position(std::int64_t slot, std::int64_t item) const {
    return first_row + slot * slot_rows + item;
  }

  KOKKOS_FUNCTION std::int64_t row(std::int64_t slot, std::int64_t item) const {
    return table != nullptr ? table[position(slot, item)] : position(slot, item);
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

/// Decodes sites whose rows a table lists. Rows are short, so nothing is called for each.
template <bool Streaming>
void decode_listed_sites(float* floats, std::span<std::int64_t const> rows, std::int64_t step,
                         codec::Fp16Row const& format, std::byte const* code) {
  constexpr int site_floats = 2 * io::cevec_components;
  auto const for_each_site = [&](auto const& decode) {
    for (std::int64_t start = 0; start < step; ++start) {
      for (std::int64_t item = start; item < std::ssize(rows); item += step)
        decode(floats + rows[item] * site_floats, item);
    }
  };
  if (format.coded > 0) {
    return for_each_site([=](float* site, std::int64_t item) {
      fp16::decode_group_simd<Streaming>(site, code + item * fp16::group_bytes(site_floats),
                                         std::integral_constant<int, site_floats>());
    });
  }
  for_each_site([=](float* site, std::int64_t item) {
    constexpr std::size_t site_bytes = site_floats * sizeof(float);
    for (int at = 0; at < site_floats; at += fp16::lanes) {
      auto const part =
          fp16::Floats::load(reinterpret_cast<float const*>(code + item * site_bytes) + at);
      if constexpr (Streaming) {
        simd::stream(site + at, part.part[0]);
      } else {
        part.store(site + at);
      }
    }
  });
}

/// The same, in the order of memory, so that whole cache lines are written at a time.
inline void decode_listed_sites(float* floats, std::span<std::int64_t const> rows,
                                std::int64_t slice_items, Chunk const& chunk, std::byte const* code,
                                bool streaming) {
  bool const slices_interleave = slice_items < chunk.items && rows[slice_items] == rows[0] + 1;
  std::int64_t const step = slices_interleave ? slice_items : 1;
  // Streaming part of a cache line is slower than not streaming at all. Two sites fill three lines.
  bool const fills_lines = reinterpret_cast<std::uintptr_t>(floats) % 64 == 0 &&
                           step < chunk.items && rows[0] % 2 == 0 && rows[step] == rows[0] + 1;
  if (streaming && fills_lines)
    return decode_listed_sites<true>(floats, rows, step, chunk.row, code);
  decode_listed_sites<false>(floats, rows, step, chunk.row, code);
}

/// `scratch` holds one item's floats. After `streaming`, call `simd::finish_streaming`.
template <class Vectors>
void decode_piece(Items<Vectors> const& items, Chunk const& chunk, int vector, std::int64_t slot,
                  std::byte const* code, std::vector<float>& scratch, bool streaming) {
  codec::Fp16Row const row = chunk.row;
  bool const permutes = items.legacy.permutes(vector);
  float* const dense = permutes ? nullptr : items.dense_floats(vector, row);
  std::int64_t const first = items.position(slot, chunk.first_item);
  if (dense != nullptr && (items.table == nullptr || chunk.is_coarse)) {
    float* const floats = dense + items.row(slot, chunk.first_item) * row.floats();
    std::int64_t const bytes = 4 * chunk.items * row.floats();
    bool const fills_lines =
        bytes > 4096 || (reinterpret_cast<std::uintptr_t>(floats) | bytes) % 64 == 0;
    return fp16::decode_rows(row, floats, code, chunk.items, streaming && fills_lines);
  }
  if (dense != nullptr) {
    return decode_listed_sites(dense, std::span(items.table + first, chunk.items),
                               items.slice_items, chunk, code, streaming);
  }
  scratch.resize(row.floats());
  for (std::int64_t item = chunk.first_item; item < chunk.first_item + chunk.items; ++item) {
    fp16::decode_rows(row, scratch.data(), code, 1, false);
    code += row.bytes();
    if (permutes) {
      for (int i = 0; i < row.floats(); ++i) items.set_permuted(vector, slot, item, i, scratch[i]);
      continue;
    }
    auto const site = items.at(vector, slot, item);
    for (int c = 0; 2 * c < row.floats(); ++c)
      store_parts(site[c], scratch[2 * c], scratch[2 * c + 1]);
  }
}

/// Returns false if the 16-bit code cannot hold a value.
template <class Vectors>
bool encode_piece(Items<Vectors> const& items, Chunk const& chunk, int vector, std::int64_t slot,
                  std::byte* code, std::vector<float>& scratch) {
  codec::Fp16Row const row = chunk.row;
  float const* const dense = items.dense_floats(vector, row);
  auto const floats_of = [&](std::int64_t item) {
    return dense + items.row(slot, chunk.first_item + item) * row.floats();
  };
  if (dense != nullptr && items.table == nullptr)
    return fp16::encode_rows(row, code, floats_of(0), chunk.items);
  // The encoder is fast only on many consecutive rows, so they are gathered first.
  std::int64_t const together = std::min<std::int64_t>(chunk.items, 64);
  scratch.resize(together * row.floats());
  bool good = true;
  for (std::int64_t first = 0; first < chunk.items; first += together) {
    std::int64_t const count = std::min(together, chunk.items - first);
    for (std::int64_t item = first; item < first + count; ++item) {
      float* const gathered = &scratch[(item - first) * row.floats()];
      if (dense != nullptr) {
        std::copy_n(floats_of(item), row.floats(), gathered);
        continue;
      }
      auto const site = items.at(vector, slot, chunk.first_item + item);
      for (int i = 0; i < row.floats(); ++i)
        gathered[i] = static_cast<float>(part_of(site[i / 2], i % 2));
    }
    good &= fp16::encode_rows(row, code + first * row.bytes(), scratch.data(), count);
  }
  return good;
}

}  // namespace latkit::detail::cevec
