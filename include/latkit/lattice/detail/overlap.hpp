// Whether two fields share memory, for calls whose output must not be their input.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <latkit/lattice/accessor.hpp>
#include <span>
#include <vector>

namespace latkit::detail {

/// `count` stretches of `length` bytes, `stride` bytes apart.
struct Stretches {
  std::intptr_t first;
  std::int64_t length;
  std::int64_t stride;
  std::int64_t count;

  std::intptr_t end() const { return first + (count - 1) * stride + length; }
};

/// Stretches that interleave are apart if they have one stride, as columns of one array have.
inline bool stretches_overlap(Stretches const& a, Stretches const& b) {
  if (a.first == b.first) return a.first != 0;
  if (a.length * a.count == 0 || b.length * b.count == 0) return false;
  if (a.end() <= b.first || b.end() <= a.first) return false;
  if (a.stride != b.stride || a.stride == 0) return true;
  std::int64_t const lead = ((b.first - a.first) % a.stride + a.stride) % a.stride;
  return lead < a.length || lead + b.length > a.stride;
}

/// The accessor's rows are a whole array.
template <class A>
concept WholeArrayAccessor = requires(A const& accessor) { accessor.map.is_identity(); };

template <FieldLike F>
Stretches stretches_of(F const& field) {
  auto const accessor = field.accessor();
  std::int64_t rows = field.lattice().local_sites(field.parity()).size();
  if constexpr (requires { accessor.map.rows(); }) rows = accessor.map.rows().size();
  auto const first = reinterpret_cast<std::intptr_t>(accessor.data);
  if (rows == 0) return {first, 0, 0, 0};
  constexpr std::int64_t size = sizeof(typename F::value_type);
  std::int64_t const columns = field.components();
  if (columns == 1 || accessor.row_stride > accessor.component_stride) {
    return {first, ((columns - 1) * accessor.component_stride + 1) * size,
            accessor.row_stride * size, rows};
  }
  return {first, ((rows - 1) * accessor.row_stride + 1) * size, accessor.component_stride * size,
          columns};
}

template <FieldLike F>
bool has_sites(F const& field) {
  return field.lattice().local_sites(field.parity()).size() > 0;
}

/// Local. Any overlap of Fields and plainly wrapped Views is found. Behind a site map or accessor
/// of the caller's own, only the very same memory is.
template <FieldLike A, FieldLike B>
bool fields_overlap(A const& a, B const& b) {
  if constexpr (WholeArrayAccessor<AccessorOf<A>> && WholeArrayAccessor<AccessorOf<B>>) {
    return stretches_overlap(stretches_of(a), stretches_of(b));
  } else {
    auto const& left = a.accessor();
    auto const& right = b.accessor();
    if (!has_sites(a) || !has_sites(b)) return false;
    if constexpr (std::same_as<typename A::memory_space, Kokkos::HostSpace> &&
                  std::same_as<typename B::memory_space, Kokkos::HostSpace>) {
      return static_cast<void const*>(&left(0, 0)) == static_cast<void const*>(&right(0, 0));
    } else {
      // The host must not call an accessor of device memory.
      return sizeof(left) == sizeof(right) &&
             std::memcmp(static_cast<void const*>(&left), static_cast<void const*>(&right),
                         std::min(sizeof(left), sizeof(right))) == 0;
    }
  }
}

template <FieldLike Out, FieldLike In>
void require_no_overlap(std::string_view caller, Out const& out, In const& in) {
  if (fields_overlap(out, in)) {
    fail_usage(caller, ": the output aliases the input; it needs memory of its own");
  }
}

/// Local. Whether two of the fields share memory, as copies of one Field do.
template <FieldLike F>
bool any_two_overlap(std::span<F const> fields) {
  if (fields.size() < 2 || !has_sites(fields[0])) return false;
  if constexpr (WholeArrayAccessor<AccessorOf<F>>) {
    std::vector<Stretches> all;
    all.reserve(fields.size());
    for (F const& field : fields) all.push_back(stretches_of(field));
    std::sort(all.begin(), all.end(),
              [](auto const& a, auto const& b) { return a.first < b.first; });
    for (auto a = all.begin(); a != all.end(); ++a) {
      for (auto b = a + 1; b != all.end() && b->first < a->end(); ++b) {
        if (stretches_overlap(*a, *b)) return true;
      }
    }
  } else if constexpr (std::same_as<typename F::memory_space, Kokkos::HostSpace>) {
    std::vector<void const*> firsts;
    firsts.reserve(fields.size());
    for (F const& field : fields) {
      if (has_sites(field)) firsts.push_back(&field.accessor()(0, 0));
    }
    std::ranges::sort(firsts);
    return std::ranges::adjacent_find(firsts) != firsts.end();
  } else {
    for (std::size_t a = 0; a < fields.size(); ++a) {
      for (F const& b : fields.subspan(a + 1)) {
        if (fields_overlap(fields[a], b)) return true;
      }
    }
  }
  return false;
}

template <FieldLike F>
void require_distinct_outputs(std::string_view caller, std::span<F const> outputs) {
  if (any_two_overlap(outputs)) {
    fail_usage(caller, ": one output aliases another; copies of a Field share its memory");
  }
}

/// Whether each site of the two is at the same place, so that a copy between them changes nothing.
template <FieldLike A, FieldLike B>
bool is_same_field(A const& a, B const& b) {
  if constexpr (WholeArrayAccessor<AccessorOf<A>> && WholeArrayAccessor<AccessorOf<B>>) {
    auto const left = a.accessor();
    auto const right = b.accessor();
    return a.lattice() == b.lattice() && left.row_stride == right.row_stride &&
           left.component_stride == right.component_stride &&
           stretches_of(a).first == stretches_of(b).first &&
           stretches_of(a).end() == stretches_of(b).end();
  } else {
    return static_cast<void const*>(&a) == static_cast<void const*>(&b);
  }
}

}  // namespace latkit::detail
