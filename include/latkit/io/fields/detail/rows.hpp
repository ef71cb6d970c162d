// The caller's field as rows of stored bytes. Only this part of field I/O depends on its type.
#pragma once

#include <latkit/core/detail/forms.hpp>
#include <latkit/core/detail/simd.hpp>
#include <latkit/core/detail/workers.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/part_io.hpp>
#include <latkit/io/fields/detail/shuffle.hpp>
#include <latkit/io/fields/storable.hpp>
#include <latkit/lattice/selected_field.hpp>

namespace latkit::detail::fieldset {

using RowBuffer = Kokkos::View<std::byte*, PinnedSpace>;

struct RowShape {
  std::int64_t element_bytes = 0;
  int components = 0;
  Parity parity = Parity::all;
  bool as_float = false;
  bool holds_doubles = false;

  std::int64_t site_bytes() const { return element_bytes * components / (as_float ? 2 : 1); }
};

/// A field's rows behind virtual calls, so that the reader and the writer compile once.
class AnyRows {
 public:
  AnyRows(Placement where, RowShape const& form, HostWorkers threads)
      : placement(std::move(where)), shape(form), workers(std::move(threads)) {}
  AnyRows(AnyRows const&) = delete;
  AnyRows& operator=(AnyRows const&) = delete;
  virtual ~AnyRows() = default;

  Placement placement;
  RowShape shape;
  HostWorkers workers;
  /// Row 0, if the host has the rows just as they are stored.
  std::byte* direct = nullptr;
  bool on_device = false;
  /// In pinned memory. `move` sets it if a finite double becomes an infinite float.
  int* overflowed = nullptr;

  /// Queues the copy of `count` of the plan's rows, from `first` on, to or from pinned memory.
  virtual void move(Shuffle const& plan, std::int64_t first, std::int64_t count,
                    std::byte* buffer) const = 0;
  /// Queues setting every row to zero bytes.
  virtual void clear() const = 0;
  virtual void wait() const = 0;

  /// Local. Throws unless a set with this layout can hold such a field.
  void check(Communicator const& comm, PartGrid const& parts, std::string const& name) const {
    auto const refuse = [&](auto const&... cause) {
      fail(ErrorKind::usage, parts.folder, "field ", quote_name(name), ": ", cause...);
    };
    require_same_processes(comm, placement.lattice.comm());
    if (placement.selection && placement.selection->lattice() != placement.lattice) {
      refuse("the selection is on another lattice, or other boxes, than the field");
    }
    if (shape.parity != Parity::all) refuse("a set holds fields on all sites, not on one parity");
    if (shape.as_float && !shape.holds_doubles) refuse("as_float needs elements made of doubles");
    if (shape.site_bytes() > io::fields_max_site_bytes) {
      refuse("a site has ", shape.site_bytes(), " bytes, more than ", io::fields_max_site_bytes);
    }
  }

  std::uint64_t signature(Communicator const& comm) const {
    return digest(boxes_digest(comm, placement.lattice), shape.site_bytes(), shape.as_float,
                  placement.selection.has_value(), placement.rows_are_sites,
                  placement.selection ? placement.selection->hash() : 0);
  }
};

/// A class is taken at its word if it is aligned as doubles are.
template <class T>
constexpr bool is_made_of_doubles() {
  if constexpr (is_complex<T>) {
    return std::is_same_v<typename T::value_type, double>;
  } else {
    return std::is_same_v<T, double> || (std::is_class_v<T> && alignof(T) % sizeof(double) == 0);
  }
}

template <Direction Way, Accessor A>
struct MoveRows {
  using T = std::remove_const_t<ElementOf<A>>;

  SiteListRef list;
  A field;
  std::byte* buffer;
  std::int64_t first;
  std::int64_t end;
  std::int64_t rows_per_task;
  int components;
  bool as_float;
  bool streaming;
  int* overflowed;

  KOKKOS_FUNCTION void operator()(std::int64_t task) const {
    std::int64_t position = first + task * rows_per_task;
    std::int64_t const stop = Kokkos::min(end, position + rows_per_task);
    std::int64_t const site_bytes = components * std::int64_t{sizeof(T)} / (as_float ? 2 : 1);
    for (auto piece = find_piece(list.starts, list.pieces, position); position < stop; ++piece) {
      Run const run = list.run_at(piece, position);
      std::int64_t const length = Kokkos::min(run.length, stop - position);
      move_run(run.first, length, buffer + (position - first) * site_bytes);
      position += length;
    }
#ifndef LATKIT_DEVICE_PASS
    if (streaming) simd::finish_streaming();
#endif
  }

  KOKKOS_FUNCTION void move_run(std::int64_t row, std::int64_t length, std::byte* stored) const {
    if (auto* const dense = dense_data(field, components)) {
      return move_elements(dense + row * components, length * components, stored);
    }
    for (std::int64_t i = 0; i < length; ++i) {
      SiteRef<A> const site(field, row + i);
      for (int c = 0; c < components; ++c, stored += sizeof(T) / (as_float ? 2 : 1)) {
        if (as_float) {
          convert(&site[c], 1, stored);
        } else if constexpr (Way == Direction::save) {
          memcpy(stored, static_cast<void const*>(&site[c]), sizeof(T));
        } else {
          memcpy(static_cast<void*>(&site[c]), stored, sizeof(T));
        }
      }
    }
  }

  KOKKOS_FUNCTION void move_elements(ElementOf<A>* held, std::int64_t count,
                                     std::byte* stored) const {
    if (as_float) return convert(held, count, stored);
    if constexpr (Way == Direction::save) {
      memcpy(stored, static_cast<void const*>(held), count * sizeof(T));
    } else {
#ifdef LATKIT_DEVICE_PASS
      memcpy(static_cast<void*>(held), stored, count * sizeof(T));
#else
      simd::copy_bytes(held, stored, count * sizeof(T), streaming);
#endif
    }
  }

  KOKKOS_FUNCTION void convert(ElementOf<A>* held, std::int64_t count, std::byte* stored) const {
    using Byte = std::conditional_t<std::is_const_v<ElementOf<A>>, std::byte const, std::byte>;
    auto* const wide = reinterpret_cast<Byte*>(held);
    constexpr double largest = Kokkos::Experimental::finite_max_v<double>;
    constexpr double rounds_to_infinity = 0x1.ffffffp127;
    std::int64_t too_large = 0;
    for (std::int64_t i = 0; i < count * std::int64_t{sizeof(T) / 8}; ++i) {
      if constexpr (Way == Direction::save) {
        auto const value = simd::load_unaligned<double>(wide + 8 * i);
        simd::store_unaligned(stored + 4 * i, static_cast<float>(value));
        double const size = Kokkos::abs(value);
        too_large += (size >= rounds_to_infinity ? 1 : 0) - (size > largest ? 1 : 0);
      } else {
        simd::store_unaligned(wide + 8 * i, double{simd::load_unaligned<float>(stored + 4 * i)});
      }
    }
    if (too_large != 0) Kokkos::atomic_store(overflowed, 1);
  }
};

template <Accessor A>
struct ClearRows {
  A field;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    SiteRef<A> const site(field, row);
    for (int c = 0; c < components; ++c) memset(static_cast<void*>(&site[c]), 0, sizeof(site[c]));
  }
};

template <Direction Way, ExecutionSpace Exec, Accessor A>
class TypedRows final : public AnyRows {
 public:
  using T = std::remove_const_t<ElementOf<A>>;
  static_assert(std::is_trivially_copyable_v<T>, "latkit: a stored element is trivially copyable");
  static_assert(Way == Direction::save || !std::is_const_v<ElementOf<A>>,
                "latkit: a field that is read into must be writable");

  TypedRows(Exec const& exec, Placement where, A const& field, int components, Parity parity,
            bool as_float)
      : AnyRows(std::move(where),
                {sizeof(T), components, parity, as_float, is_made_of_doubles<T>()},
                HostWorkers(exec)),
        exec_(exec),
        field_(field) {
    on_device = !CpuForms<Exec>;
    if (!on_device && !as_float) {
      direct = reinterpret_cast<std::byte*>(const_cast<T*>(dense_data(field, components)));
    }
  }

  void move(Shuffle const& plan, std::int64_t first, std::int64_t count,
            std::byte* buffer) const override {
    std::int64_t const step = on_device ? 1 : divide_up(64 << 10, shape.site_bytes());
    bool const streaming = Way == Direction::load && !on_device &&
                           plan.rows.size() * shape.site_bytes() > simd::streaming_threshold_bytes;
    Kokkos::parallel_for(
        "latkit::fields::rows", Range<Exec>(exec_, 0, divide_up(count, step)),
        MoveRows<Way, A>{plan.rows_on(exec_), field_, buffer, first, first + count, step,
                         shape.components, shape.as_float, streaming, overflowed});
  }

  void clear() const override {
    if constexpr (Way == Direction::load) {
      Kokkos::parallel_for("latkit::fields::clear",
                           Range<Exec>(exec_, 0, placement.lattice.local_box().volume()),
                           ClearRows<A>{field_, shape.components});
    }
  }

  void wait() const override { exec_.fence("latkit::fields: the host or MPI uses the rows next"); }

 private:
  Exec exec_;
  A field_;
};

/// The rows of a whole field, or of its selected sites.
template <Direction Way, ExecutionSpace Exec, FieldLike F>
TypedRows<Way, Exec, AccessorOf<F>> rows_of(Exec const& exec, F const& field, bool as_float,
                                            std::optional<Selection<4>> selection = {}) {
  static_assert(F::axes == 4, "latkit: a field set holds fields on four axes");
  static_assert(Reaches<Exec, typename F::memory_space>,
                "latkit: the execution space cannot reach the field");
  return {exec,
          {field.lattice(), std::move(selection)},
          field.accessor(),
          field.components(),
          field.parity(),
          as_float};
}

template <Direction Way, ExecutionSpace Exec, class T, class S, class Layout>
TypedRows<Way, Exec, StridedAccessor<T>> rows_of(Exec const& exec,
                                                 SelectedField<T, 4, S, Layout> const& field,
                                                 bool as_float) {
  static_assert(Reaches<Exec, typename S::memory_space>,
                "latkit: the execution space cannot reach the field");
  return {exec,
          {field.lattice(), field.selection(), false},
          field.accessor(),
          field.components(),
          Parity::all,
          as_float};
}

}  // namespace latkit::detail::fieldset
