// Halos in the C interface.
#include <latkit/plan/halo.hpp>

#include "padded_array.hpp"

namespace latkit::c {
namespace {

struct Halo {
  HaloPlan<Device> plan;
  /// Completes the exchange that has begun, if there is one.
  std::function<void()> finish = {};
};

Boundary mapped_boundary(latkit_boundary const& given) {
  if (given.map == nullptr) refuse("a mapped boundary has no map");
  return Boundary::mapped<max_axes>(
      [given](WideCoord point) -> std::optional<BoundaryImage<max_axes>> {
        double phase[2] = {1, 0};
        given.map(point.values, phase, given.context);
        if (phase[0] == 0 && phase[1] == 0) return std::nullopt;
        return BoundaryImage<max_axes>{point, {phase[0], phase[1]}};
      });
}

Boundary boundary_of(latkit_boundary const& given) {
  Kokkos::complex<double> const value(given.value[0], given.value[1]);
  Kokkos::complex<double> const factor = value == 0.0 ? 1.0 : value;
  switch (given.kind) {
    case LATKIT_PERIODIC:
      return Boundary::periodic(factor);
    case LATKIT_KEPT:
      return Boundary::kept();
    case LATKIT_FIXED:
      return Boundary::fixed(value);
    case LATKIT_MIRROR:
    case LATKIT_MIRROR_AT_SITE:
      if (factor != 1.0 && factor != -1.0) refuse("a mirror's value must be 1 or -1");
      return Boundary::mirror(factor == 1.0 ? 1 : -1,
                              given.kind == LATKIT_MIRROR ? MirrorAt::face : MirrorAt::site);
    case LATKIT_MAPPED:
      return mapped_boundary(given);
  }
  refuse("a boundary is of no kind that latkit knows");
}

Boundary boundary_of(latkit_boundary const& lower, latkit_boundary const& upper) {
  Boundary const first = boundary_of(lower);
  Boundary const second = boundary_of(upper);
  bool const are_equal =
      first.digest() == second.digest() && lower.map == upper.map && lower.context == upper.context;
  return are_equal ? first : Boundary::ends(first, second);
}

void begin_halo(Halo& halo, latkit_padded const* first, int count) {
  if (halo.finish) refuse("the halo's last exchange has not been waited for");
  if (count < 0) refuse("a list has ", count, " arrays");
  if (count == 0) return;
  std::vector<PaddedArray> arrays;
  for (latkit_padded const& given : std::span(&required(first, "the list of arrays"), count)) {
    arrays.emplace_back(&given, "an array of a halo").require_type(first->type);
  }
  with_number(first->type, [&]<class T>(T) {
    std::vector<PaddedArray::AsField<T>> fields;
    fields.reserve(arrays.size());
    for (PaddedArray const& array : arrays) fields.push_back(array.field<T>());
    using Pending = PendingExchange<Device, StridedAccessor<T>>;
    halo.finish = [pending = std::make_shared<Pending>(halo.plan.begin(Device(), fields))] {
      pending->wait();
    };
  });
  // A copy that came back later would undo what the caller had written in the meantime.
  if (std::ranges::none_of(arrays, &PaddedArray::is_copy)) return;
  std::exchange(halo.finish, [] {})();
  for (PaddedArray const& array : arrays) array.publish();
}

void finish_halo(Halo& halo) {
  if (halo.finish) std::exchange(halo.finish, nullptr)();
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

struct latkit_halo : Handle<Halo> {
  using Handle::Handle;
};

latkit_status latkit_halo_create(latkit_padded const* like, int const* widths,
                                 latkit_boundary const* boundaries, latkit_boundary const* upper,
                                 int flags, latkit_halo** halo) {
  return make_handle(halo, [&] {
    Domain const& domain = domain_of(required(like, "the array").domain);
    latkit::HaloOptions<latkit::max_axes> options;
    domain.together([&] {
      options.corners = !Flags(flags, LATKIT_NO_CORNERS).has(LATKIT_NO_CORNERS);
      if (widths != nullptr) options.widths = domain.coord(widths);
      for (int axis = 0; axis < domain.axes; ++axis) {
        latkit_boundary const lower = boundaries != nullptr ? boundaries[axis] : latkit_boundary{};
        options.boundaries[axis] = boundary_of(lower, upper != nullptr ? upper[axis] : lower);
      }
    });
    return domain.made_together([&] {
      return Halo{
          {Device(), domain.lattice, latkit::Parity::all, domain.coord(like->ghosts), options}};
    });
  });
}

latkit_status latkit_halo_exchange(latkit_halo* halo, latkit_padded const* arrays, int count) {
  return call([&] {
    begin_halo(required(halo, "the halo").contents(), arrays, count);
    finish_halo(halo->contents());
  });
}

latkit_status latkit_halo_begin(latkit_halo* halo, latkit_padded const* arrays, int count) {
  return call([&] { begin_halo(required(halo, "the halo").contents(), arrays, count); });
}

latkit_status latkit_halo_wait(latkit_halo* halo) {
  return call([&] { finish_halo(required(halo, "the halo").contents()); });
}

void latkit_halo_free(latkit_halo* halo) { free_handle(halo); }
