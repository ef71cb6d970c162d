// Reproducible eigenvector data of any size, for tests and benchmarks. GPT has saved the same data,
// so the checksums that it must give are known.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/io/cevec/containers.hpp>
#include <vector>

namespace latkit::tools {

KOKKOS_INLINE_FUNCTION std::uint32_t mix(std::uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7FEB352DU;
  x = (x ^ (x >> 15)) * 0x846CA68BU;
  return x ^ (x >> 16);
}

enum class Stream { basis, coarse, fine };

/// The floats of one site or block of one vector.
class FormulaRow {
 public:
  KOKKOS_FUNCTION FormulaRow(int seed, int spread, Stream stream, int vector, std::int64_t row,
                             int floats)
      : key_(mix(mix(4 * seed + static_cast<int>(stream)) + vector)),
        first_(static_cast<std::uint32_t>(row * floats)) {
    std::uint32_t const r = mix(~key_ ^ mix(static_cast<std::uint32_t>(row)));
    int const power = static_cast<int>((r >> 8) % (2 * spread + 1)) - spread;
    scale_ = ldexpf(static_cast<float>(128 + (r & 127)), power - 31);
  }

  KOKKOS_FUNCTION float operator()(int i) const {
    auto const bits = static_cast<std::int32_t>(mix(key_ ^ mix(first_ + i)));
    return detail::simd::multiply(static_cast<float>((bits >> 8) | 1), scale_);
  }

 private:
  std::uint32_t key_;
  std::uint32_t first_;
  float scale_;
};

/// A whole set. Coordinates are x, y, z, t, s.
struct FormulaSet {
  Coord<5> dims;
  Coord<5> block;
  Coord<4> layout{1, 1, 1, 1};
  int nbasis = 0;
  int nsingle = 0;
  int neig = 0;
  int seed = 1;
  /// Rows are scaled by powers of two up to this.
  int spread = 0;

  KOKKOS_FUNCTION FormulaRow basis_row(int vector, Coord<5> const& site) const {
    return {seed, spread, Stream::basis, vector, linear_index(site, dims) / 2, 24};
  }

  KOKKOS_FUNCTION FormulaRow coarse_row(int vector, Coord<5> const& at) const {
    return {seed, spread, Stream::coarse, vector, linear_index(at, dims / block), 2 * nbasis};
  }

  KOKKOS_FUNCTION codec::Fp16Row basis_format(int vector) const {
    return {vector < nsingle ? 24 : 0, vector < nsingle ? 0 : 24, 24};
  }

  KOKKOS_FUNCTION codec::Fp16Row coarse_format() const {
    int const exact = Kokkos::min(nsingle, nbasis);
    return {2 * exact, 2 * (nbasis - exact), 10};
  }

  std::vector<double> eigenvalues() const {
    std::vector<double> values;
    for (int j = 1; j <= neig; ++j) values.push_back(1.0 * j * j / 30000);
    return values;
  }
};

enum class Action {
  fill,    ///< write the formula's values
  compare  ///< count the floats that differ from what a save and a load make of them
};

template <Accessor A>
KOKKOS_FUNCTION std::int64_t apply_row(Action action, FormulaRow const& values,
                                       codec::Fp16Row const& format, A const& field,
                                       std::int64_t row) {
  detail::SiteRef<A> const elements(field, row);
  auto const site = [&](int i) -> auto& { return detail::part_of(elements[i / 2], i % 2); };
  std::int64_t wrong = 0;
  for (int i = 0; i < (action == Action::fill ? format.floats() : format.exact); ++i) {
    if (action == Action::fill) site(i) = values(i);
    wrong += static_cast<float>(site(i)) != values(i);
  }
  for (int first = format.exact; action == Action::compare && first < format.floats();
       first += format.group) {
    std::byte code[detail::fp16::group_bytes(24)];
    detail::fp16::encode_group(code, [&](int i) { return values(first + i); }, format.group);
    for (int i = 0; i < format.group; ++i) {
      wrong += static_cast<float>(site(first + i)) != detail::fp16::decode_value(code, i);
    }
  }
  return wrong;
}

/// Rows in `cells` boxes of equal shape: one for a field, and one for each block for a basis.
struct RowLayout {
  Coord<5> file_axes;
  Coord<5> checkerboard;
  Parity parity;
  Box<5> first_cell;
  Coord<5> cells;
  std::int64_t cell_stride;
};

template <ExecutionSpace Exec, Accessor A>
std::int64_t apply_vector(Exec const& exec, Action action, FormulaSet set, int vector,
                          A const& field, RowLayout layout) {
  std::int64_t const rows =
      SiteIndexer<5>(layout.first_cell, layout.checkerboard, layout.parity).size();
  std::int64_t total = 0;
  Kokkos::parallel_reduce(
      "latkit::formula", detail::Range<Exec>(exec, 0, volume(layout.cells) * rows),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& wrong) {
        Box<5> cell = layout.first_cell;
        cell.origin = cell.origin + point_at(i / rows, layout.cells) * cell.extents;
        Coord<5> const point =
            select_axes(SiteIndexer<5>(cell, layout.checkerboard, layout.parity).point(i % rows),
                        layout.file_axes);
        bool const fine = layout.parity == Parity::odd;
        wrong +=
            apply_row(action, fine ? set.basis_row(vector, point) : set.coarse_row(vector, point),
                      fine ? set.basis_format(vector) : set.coarse_format(), field,
                      i / rows * layout.cell_stride + i % rows);
      },
      total);
  return total;
}

/// Acts on fields, which are basis vectors if odd and otherwise coarse vectors. Local.
template <FieldRange Fields>
std::int64_t apply_formula(Action action, FormulaSet const& set, BlockGrid<5> const& grid,
                           Fields const& fields) {
  std::int64_t wrong = 0;
  int vector = 0;
  for (auto const& field : fields) {
    using Exec = typename std::ranges::range_value_t<Fields>::memory_space::execution_space;
    wrong +=
        apply_vector(Exec(), action, set, vector++, field.accessor(),
                     {detail::cevec::AxisMap(grid.fine(), "").file_axes, grid.fine().checkerboard(),
                      field.parity(), field.lattice().local_box(), Coord<5>::filled(1), 0});
  }
  return wrong;
}

template <class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
std::int64_t apply_formula(Action action, FormulaSet const& set,
                           EigenSystem<T, 5, BasisMemory, CoarseMemory> const& system) {
  BlockGrid<5> const& grid = system.grid();
  auto const& basis = system.basis;
  RowLayout const layout{detail::cevec::AxisMap(grid.fine(), "").file_axes,
                         grid.fine().checkerboard(),
                         Parity::odd,
                         {grid.aligned().local_box().origin, grid.block()},
                         grid.coarse().local_box().extents,
                         basis.size() * grid.sites_per_block(Parity::odd)};
  std::int64_t wrong = 0;
  for (int v = 0; v < basis.size() && grid.local_blocks() > 0; ++v) {
    wrong += apply_vector(
        typename BasisMemory::execution_space(), action, set, v,
        StridedAccessor<T>{basis.view().data() + v * basis.block_dimension(), 12, 1, {}}, layout);
  }
  return wrong + apply_formula(action, set, grid, system.coarse.fields(0, system.coarse.size()));
}

/// Collective. The formula's values, before any rounding, on a lattice in either axis order.
inline io::CevecSystem<> make_system(FormulaSet const& set, Lattice<5> const& lattice) {
  BlockGrid<5> const grid(lattice, detail::cevec::AxisMap(lattice, "").to_lattice(set.block));
  io::CevecSystem<> system{{"basis", grid, set.nbasis, 12, Parity::odd},
                           {"coarse", grid, set.neig, set.nbasis},
                           set.eigenvalues()};
  apply_formula(Action::fill, set, system);
  return system;
}

}  // namespace latkit::tools
