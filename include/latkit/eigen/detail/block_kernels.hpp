// Between fine fields and the coefficients of a panel of blocks: the form for CPUs.
#pragma once

#include <latkit/core/detail/complex.hpp>
#include <latkit/eigen/detail/host_packed.hpp>
#include <latkit/eigen/detail/panels.hpp>

namespace latkit::detail {

/// Part of one block of a few fields, copied side by side into a thread's cache.
template <class T, Accessor A>
class FieldTile {
 public:
  using Real = typename T::value_type;
  static constexpr int max_fields = 16;

  /// One field gets long tiles, so that the basis streams from memory in long runs.
  static std::int64_t max_sites(BasisPanel<T> const& panel, int fields) {
    std::int64_t const reals = host::tile_length<Real> * (fields == 1 ? 32 : 1);
    return std::clamp<std::int64_t>(reals / (2 * panel.components), 1, panel.sites);
  }

  /// Whole cache lines, and an odd number of them, so that the rows fall into different cache sets.
  static std::int64_t stride(BasisPanel<T> const& panel, int fields) {
    constexpr std::int64_t line = 64 / sizeof(T);
    return (divide_up(max_sites(panel, fields) * panel.components, line) | 1) * line;
  }

  BasisPanel<T> const& panel;
  BlockOperands<T, A> const& operands;
  T* data;
  std::int64_t block;
  int first_field;
  int fields;
  std::int64_t first_site = 0;
  std::int64_t sites = 0;

  /// Moves on to the block's next sites, if there are any.
  bool advance() {
    first_site += sites;
    sites = std::min(max_sites(panel, operands.count), panel.sites - first_site);
    return sites > 0;
  }

  std::int64_t length() const { return 2 * sites * panel.components; }
  host::Rows<Real> rows() const { return real_rows(data, stride(panel, operands.count)); }

  host::Rows<Real const> plain_basis() const {
    return real_rows(panel.plain(block, 0) + first_site * panel.components, panel.dimension())
        .read_only();
  }
  host::Words packed_basis() const {
    return {panel.packed(block, panel.plain_vectors) + first_site * site_words,
            panel.sites * site_words};
  }

  /// Copies the fields into the tile, or with `Out` the tile into the fields.
  template <bool Out>
  void exchange(bool streaming) const {
    std::int64_t const* const table =
        operands.sites + (panel.first_block + block) * panel.sites + first_site;
    int const components = panel.components;
    for (int field = 0; field < fields; ++field) {
      A const& accessor = operands.fields[first_field + field];
      T* const row = data + field * stride(panel, operands.count);
      auto* const dense = dense_data(accessor, components);
      if (dense != nullptr && sizeof(*dense) == sizeof(T)) {
        exchange_runs<Out>(row, dense, table, streaming);
        continue;
      }
      for (std::int64_t i = 0; i < sites; ++i) {
        SiteRef<A> const site(accessor, table[i]);
        for (int c = 0; c < components; ++c) {
          if constexpr (Out) {
            convert_into(site[c], row[i * components + c]);
          } else {
            convert_into(row[i * components + c], site[c]);
          }
        }
      }
    }
  }

 private:
  template <bool Out>
  void exchange_runs(T* row, ElementOf<A>* dense, std::int64_t const* table, bool streaming) const {
    int const components = panel.components;
    std::size_t const site_bytes = sizeof(T) * components;
    for (std::int64_t i = 0, count = 0; i < sites; i += count) {
      for (count = 1; i + count < sites && table[i + count] == table[i] + count;) ++count;
      ElementOf<A>* const run = dense + table[i] * components;
      std::size_t const bytes = count * site_bytes;
      if constexpr (Out) {
        bool const whole_lines = (reinterpret_cast<std::uintptr_t>(run) | bytes) % 64 == 0;
        simd::copy_bytes(run, row + i * components, bytes, streaming && whole_lines);
      } else {
        // The runs are short and scattered, so the processor does not see the next ones coming.
        constexpr std::int64_t distance = 48;
        if (first_site + i + distance < panel.sites) {
          host::Ahead const ahead(host::Rows<ElementOf<A>>{dense, 0}, 0,
                                  table[i + distance] * components, 1);
          for (std::size_t at = 0; at < bytes; at += 64) ahead.fetch(at);
        }
        std::memcpy(static_cast<void*>(row + i * components), run, bytes);
      }
    }
  }
};

/// Calls `body(tile, thread)` for each block and each batch of fields.
template <HostExecutionSpace Exec, class T, Accessor A, class Body>
void for_each_field_tile(std::string const& label, AlgebraWorkspace<Exec, T>& work,
                         BasisPanel<T> const& panel, BlockOperands<T, A> const& operands,
                         Body const& body) {
  using Tile = FieldTile<T, A>;
  int const batch = std::min(Tile::max_fields, operands.count);
  std::int64_t const size = batch * Tile::stride(panel, operands.count);
  reserve(work.tiles, "latkit::blocks::tiles", work.exec->concurrency() * size);
  for_each_task(label, *work.exec, panel.blocks, [&](std::int64_t thread, std::int64_t block) {
    for (int first = 0; first < operands.count; first += batch) {
      Tile tile{panel, operands, work.tiles.data() + thread * size,
                block, first,    std::min(batch, operands.count - first)};
      body(tile, thread);
    }
  });
}

template <HostExecutionSpace Exec, class T, Accessor A>
void project_by_tile(AlgebraWorkspace<Exec, T>& work, BasisPanel<T> const& panel,
                     BlockOperands<T, A> const& operands) {
  using Tile = FieldTile<T, A>;
  std::int64_t const size = std::int64_t{Tile::max_fields} * operands.width;
  reserve(work.sums, "latkit::blocks::sums", work.exec->concurrency() * size);
  for_each_field_tile(
      "latkit::project::tiles", work, panel, operands, [&](Tile& tile, std::int64_t thread) {
        host::Sums const sums{work.sums.data() + thread * size, operands.width};
        std::fill_n(sums.data, tile.fields * sums.stride, host::Sum());
        while (tile.advance()) {
          tile.template exchange<false>(false);
          host::add_inner_products<typename Tile::Real>(
              sums, tile.plain_basis(), panel.plain_vectors, tile.rows().read_only(), tile.fields,
              tile.length());
          if constexpr (std::is_same_v<typename Tile::Real, float>) {
            if (panel.packed_vectors == 0) continue;
            host::add_inner_products(sums.from(0, panel.plain_vectors), tile.packed_basis(),
                                     panel.packed_vectors, tile.rows().read_only(), tile.fields,
                                     tile.sites);
          }
        }
        for (int r = 0; r < tile.fields; ++r) {
          for (int i = 0; i < operands.width; ++i) {
            convert_into(operands.coefficient(panel, tile.first_field + r, tile.block, i),
                         sums[r][i]);
          }
        }
      });
}

template <HostExecutionSpace Exec, class T, Accessor A>
void promote_by_tile(AlgebraWorkspace<Exec, T>& work, BasisPanel<T> const& panel,
                     BlockOperands<T, A> const& operands) {
  using Tile = FieldTile<T, A>;
  // The basis passes through the cache meanwhile, so its size decides whether the output would
  // stay.
  bool const streaming = panel.blocks * panel.dimension() * (panel.vectors() + operands.count) * 8 >
                         simd::streaming_threshold_bytes;
  for_each_field_tile(
      "latkit::promote::tiles", work, panel, operands, [&](Tile& tile, std::int64_t) {
        auto const coefficient = [&](int i, int r) {
          return operands.coefficient(panel, tile.first_field + r, tile.block, i);
        };
        while (tile.advance()) {
          for (int r = 0; r < tile.fields && panel.plain_vectors == 0; ++r)
            std::fill_n(tile.rows()[r], tile.length(), 0);
          host::combine<typename Tile::Real>(tile.rows(), tile.fields, tile.plain_basis(),
                                             panel.plain_vectors, tile.length(), coefficient,
                                             false);
          if constexpr (std::is_same_v<typename Tile::Real, float>) {
            if (panel.packed_vectors > 0) {
              host::add_combination(
                  tile.rows(), tile.fields, tile.packed_basis(), panel.packed_vectors, tile.sites,
                  [&](int i, int r) { return coefficient(panel.plain_vectors + i, r); });
            }
          }
          tile.template exchange<true>(streaming);
        }
        simd::finish_streaming();
      });
}

}  // namespace latkit::detail
