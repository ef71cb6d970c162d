// Between fine fields and the coefficients of a panel of blocks: the forms for CPUs and for GPUs.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/complex.hpp>
#include <latkit/eigen/host_packed.hpp>
#include <latkit/eigen/workspace.hpp>

namespace latkit::detail {

template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION void convert_into(To& to, From const& from) {
  using Real = typename To::value_type;
  part_of(to, 0) = static_cast<Real>(part_of(from, 0));
  part_of(to, 1) = static_cast<Real>(part_of(from, 1));
}

/// Fields, and the coefficients of each of them in each local block.
template <class T, Accessor A>
struct BlockOperands {
  AccessorTable<A> fields;
  int count;
  std::int64_t const* sites;
  T* coefficients;
  std::int64_t blocks;
  int width;

  /// These take the block's number within the panel.
  KOKKOS_FUNCTION SiteRef<A> site(BasisPanel<T> const& panel, int field, std::int64_t block,
                                  std::int64_t index) const {
    return {fields[field], sites[(panel.first_block + block) * panel.sites + index]};
  }
  KOKKOS_FUNCTION T& coefficient(BasisPanel<T> const& panel, int field, std::int64_t block,
                                 int vector) const {
    return coefficients[(field * blocks + panel.first_block + block) * width + vector];
  }
};

/// A team for each coefficient.
template <ExecutionSpace Exec, class T, Accessor A>
void project_by_team(Exec const& exec, BasisPanel<T> const& panel,
                     BlockOperands<T, A> const& operands) {
  using Policy = Kokkos::TeamPolicy<Exec>;
  // Launches of bounded size, since a league is counted in an int.
  std::int64_t const total = panel.blocks * operands.width * operands.count;
  for (std::int64_t first = 0; first < total; first += 1 << 24) {
    Kokkos::parallel_for(
        "latkit::project::teams",
        Policy(exec, static_cast<int>(std::min<std::int64_t>(1 << 24, total - first)),
               Kokkos::AUTO),
        KOKKOS_LAMBDA(typename Policy::member_type const& team) {
          std::int64_t const n = first + team.league_rank();
          auto const field = static_cast<int>(n % operands.count);
          auto const vector = static_cast<int>(n / operands.count % operands.width);
          std::int64_t const block = n / operands.count / operands.width;
          host::Sum total_sum;
          Kokkos::parallel_reduce(
              Kokkos::TeamThreadRange(team, vector < panel.vectors() ? panel.sites : 0),
              [&](std::int64_t index, host::Sum& sum) {
                auto const site = operands.site(panel, field, block, index);
                T at_site;
                for (int c = 0; c < panel.components; ++c) {
                  T value;
                  convert_into(value, site[c]);
                  at_site += Kokkos::conj(panel(block, vector, index, c)) * value;
                }
                sum += widen(at_site);
              },
              total_sum);
          if (team.team_rank() == 0)
            convert_into(operands.coefficient(panel, field, block, vector), total_sum);
        });
  }
}

/// A thread for each element.
template <ExecutionSpace Exec, class T, Accessor A>
void promote_by_element(Exec const& exec, BasisPanel<T> const& panel,
                        BlockOperands<T, A> const& operands) {
  Kokkos::parallel_for(
      "latkit::promote::elements",
      Range<Exec>(exec, 0, panel.blocks * operands.count * panel.dimension()),
      KOKKOS_LAMBDA(std::int64_t n) {
        auto const c = static_cast<int>(n % panel.components);
        std::int64_t const index = n / panel.components % panel.sites;
        auto const field = static_cast<int>(n / panel.dimension() % operands.count);
        std::int64_t const block = n / panel.dimension() / operands.count;
        T sum;
        for (int i = 0; i < panel.vectors(); ++i) {
          sum += operands.coefficient(panel, field, block, i) * panel(block, i, index, c);
        }
        convert_into(operands.site(panel, field, block, index)[c], sum);
      });
}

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
    return {panel.packed(block, panel.plain_vectors) + first_site * host::site_words,
            panel.sites * host::site_words};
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
        constexpr std::int64_t distance = 16;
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
