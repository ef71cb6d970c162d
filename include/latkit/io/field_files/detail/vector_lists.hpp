// Reading and writing lists of vectors, which most formats store as a record each, and QUDA's and
// GPT's LIME files site by site as the items of one.
#pragma once

#include <latkit/io/field_files/detail/entry_points.hpp>

namespace latkit::detail::field_files {

/// Equal fields, or plain rows that stand for such.
template <PlanOperand Rows>
struct VectorList {
  std::span<Rows const> vectors;
  /// Unset if there are none.
  std::optional<FieldSites> sites = {};
  io::NumberType type = number_type_of<std::remove_const_t<typename Rows::value_type>>();

  VectorList(std::span<Rows const> rows, FieldSites const& on, io::NumberType holding)
      : vectors(rows), sites(on), type(holding) {}

  /// Collective. Throws unless they are alike.
  template <FieldRange Fields>
  explicit VectorList(Fields const& fields) : vectors(fields) {
    if (vectors.empty()) return;
    Rows const& first = vectors[0];
    sites.emplace(first.lattice(), first.parity());
    first.lattice().comm().collectively([&] {
      for (Rows const& other : vectors) {
        if (other.lattice() != first.lattice() || other.parity() != first.parity() ||
            other.components() != first.components()) {
          fail_usage("the vectors differ in their lattice, parity or components");
        }
      }
    });
  }

  int size() const { return static_cast<int>(vectors.size()); }
};

template <FieldRange Fields>
VectorList(Fields const&) -> VectorList<std::ranges::range_value_t<Fields>>;

/// Copies between a vector and its items. Each slice of its fifth axis is an item.
template <Direction Way, Accessor Vector, class T>
struct CopyItems {
  Vector vector;
  /// Of the first row.
  T* items;
  std::int64_t row_length;
  std::int64_t slice_sites;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    SiteRef<Vector> const values(vector, site);
    T* const item = items + site % slice_sites * row_length + site / slice_sites * components;
    for (int c = 0; c < components; ++c) {
      if constexpr (Way == Direction::load) {
        values[c] = item[c];
      } else {
        item[c] = values[c];
      }
    }
  }
};

/// One field whose items are a list's vectors.
template <ExecutionSpace Exec, PlanOperand Rows>
class InterleavedVectors {
 public:
  /// Collective. With `has_slices`, a fifth axis becomes items too.
  InterleavedVectors(Exec const& exec, VectorList<Rows> const& list, bool has_slices)
      : exec_(exec), list_(list), sites_(*list.sites) {
    WideLattice& lattice = sites_.lattice;
    lattice.comm.require_same(digest(list.size(), components()), "the number of vectors");
    if (has_slices && lattice.axes > 4) drop_fifth_axis(lattice);
    auto const length = checked_product({list.size(), slices_, components()});
    if (!length || *length > io::field_file_max_site_bytes / std::int64_t{sizeof(T)}) {
      fail_usage(list.size(), " vectors exceed ", io::field_file_max_site_bytes, " bytes a site");
    }
    lattice.comm.collectively(
        [&] { items_ = allocate<Items>("latkit::io::interleaved", sites_.rows(), *length); });
  }

  int slices() const { return slices_; }

  template <Direction Way>
  AnyField field() const {
    return any_field<Way>(exec_, items_, sites_, list_.type);
  }

  /// Blocks. A load copies from the items to the vectors.
  template <Direction Way>
  void copy() const {
    std::int64_t const rows = sites_.rows();
    for (std::int64_t i = 0; i < list_.size() && rows > 0; ++i) {
      Kokkos::parallel_for(
          "latkit::io::interleave", Range<Exec>(exec_, 0, rows * slices_),
          CopyItems<Way, OperandAccessor<Rows>, T>{operand_accessor(list_.vectors[i]),
                                                   items_.data() + i * slices_ * components(),
                                                   items_.extent_int(1), rows, components()});
    }
    exec_.fence("latkit::io: the interleaved vectors go away");
  }

 private:
  using T = std::remove_const_t<typename Rows::value_type>;
  using Items = Kokkos::View<T**, Kokkos::LayoutRight, typename Exec::memory_space>;

  int components() const { return operand_components(list_.vectors[0]); }

  void drop_fifth_axis(WideLattice& lattice) {
    auto cuts = lattice.decomposition.cuts();
    if (cuts[4].size() > 2 || (sites_.parity != Parity::all && lattice.checkerboard[4] != 0)) {
      fail_usage("the fifth axis of QUDA's vectors can neither be split, nor count for the parity");
    }
    slices_ = std::exchange(lattice.extents[4], 1);
    lattice.axes = 4;
    cuts[4] = {0, 1};
    lattice.decomposition = {cuts, lattice.decomposition.rank_strides()};
  }

  Exec exec_;
  VectorList<Rows> const& list_;
  FieldSites sites_;
  int slices_ = 1;
  Items items_;
};

template <ExecutionSpace Exec, PlanOperand Rows>
Report read_vectors(OpenFile const& file, Exec const& exec, int first,
                    VectorList<Rows> const& list) {
  constexpr Direction load = Direction::load;
  io::StoredVectors const& stored = file.catalog.info.vectors;
  file.comm.require_same(digest(first, list.size()), "the vectors to read");
  if (first < 0 || list.size() > stored.count - first) {
    fail(ErrorKind::usage, file.path, "has ", stored.count, " vectors, so not ", list.size(),
         " from number ", first, " on");
  }
  Report report;
  if (!stored.are_items) {
    for (int i = 0; i < list.size(); ++i) {
      AnyField const field = any_field<load>(exec, list.vectors[i], *list.sites, list.type);
      add_step(report, read_record(file, stored.first_record + first + i, field, {}));
    }
  } else if (list.sites) {
    bool const is_quda = file.catalog.info.format == io::FieldFileFormat::quda_vectors;
    InterleavedVectors const items(exec, list, is_quda);
    AnyField const field = items.template field<load>();
    std::int64_t const numbers = field.site_bytes / word_bytes(list.type) / list.size();
    int const slices = is_quda ? file.options.ls : 1;
    if (items.slices() != slices ||
        numbers != slices * stored.each.site_bytes / word_bytes(stored.each.type)) {
      fail(ErrorKind::usage, file.path, "has vectors of ", stored.each.components(),
           " components on ", joined(stored.each.extents, "."), ", which the fields are not");
    }
    report = read_record(file, stored.first_record, field, first * slices);
    items.template copy<load>();
  }
  return report;
}

template <ExecutionSpace Exec, PlanOperand Rows>
void write_vectors(AnyWriter& writer, Exec const& exec, VectorList<Rows> const& list,
                   io::RecordOptions options) {
  constexpr Direction save = Direction::save;
  if (!interleaves_vectors(writer.options.format) || (list.size() == 1 && options.items != 0)) {
    for (Rows const& vector : list.vectors) {
      writer.write(any_field<save>(exec, vector, *list.sites, list.type), options);
    }
  } else if (list.sites) {
    bool const is_quda = writer.options.format == io::FieldFileFormat::quda_vectors;
    InterleavedVectors const items(exec, list, is_quda);
    items.template copy<save>();
    options.items = list.size() * items.slices();
    if (is_quda) options.axes = 0;
    writer.write(items.template field<save>(), options);
  }
}

}  // namespace latkit::detail::field_files
