// Shifts against a copy of the field, and halos against PETSc's ghost update.
#include <latkit/lattice/field.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/plan/shift.hpp>

#include "limits.hpp"
#include "petsc_halo.hpp"

namespace latkit::bench {
namespace {

enum class Numbering { write_own, check_all };

/// Each element stands for its global index at `displacement`. Returns how many do not.
template <int N>
std::int64_t number_elements(Numbering action, Field<double, N> const& field,
                             Coord<N> const& displacement = {}) {
  auto const view = field.view();
  auto const rows = field.rows();
  auto const own = field.lattice().local_box();
  auto const extents = field.lattice().extents();
  std::int64_t wrong = 0;
  Kokkos::parallel_reduce(
      "bench::number", detail::Range<Exec>(0, rows.size()),
      KOKKOS_LAMBDA(std::int64_t row, std::int64_t& count) {
        Coord<N> const far = rows.point(row) + displacement + extents;
        auto const site = linear_index(far - far / extents * extents, extents);
        for (int c = 0; c < view.extent_int(1); ++c) {
          auto const value = static_cast<double>(site * view.extent_int(1) + c);
          if (action == Numbering::write_own) {
            view(row, c) = own.contains(rows.point(row)) ? value : -1;
          }
          count += view(row, c) != value;
        }
      },
      wrong);
  return wrong;
}

/// One timing of several calls, so that neither side meets the cache as the other left it.
Step repeated(Step const& step, int count) {
  return [=] {
    for (int i = 0; i < count; ++i) step();
  };
}

Timing race_repeatedly(Step const& operation, std::vector<Step> limits, int count, int rounds) {
  for (Step& limit : limits) limit = repeated(limit, count);
  Timing const timing = race(repeated(operation, count), limits, rounds);
  return {timing.seconds / count, timing.limit_seconds / count};
}

void measure_cshift() {
  Lattice<4> const lattice(MPI_COMM_WORLD, link_extents);
  Field<double, 4> const in("in", lattice, 18);
  Field<double, 4> const out("out", lattice, 18);
  number_elements(Numbering::write_own, in);
  Measurement worst{"cshift", {0, 1}, "repeated copy of the field", 144 * lattice.volume(), true};
  for (int axis = 0; axis < 4; ++axis) {
    Measurement one = worst;
    one.name = detail::concat("cshift/", std::string(1, "xyzt"[axis]));
    one.timing = race_repeatedly([&] { cshift(Exec(), out, in, axis, 1); },
                                 copy_limits(bytes_of(out.view()), bytes_of(in.view())), 5, 30);
    Coord<4> step;
    step[axis] = 1;
    one.verified = number_elements(Numbering::check_all, out, step) == 0;
    record(one);
    worst.verified &= one.verified;
    if (one.timing.seconds / one.timing.limit_seconds >
        worst.timing.seconds / worst.timing.limit_seconds) {
      worst.timing = one.timing;
    }
  }
  record(worst);
}

/// What a careful programmer writes for slabs in z on a CPU: wrap x and y, then send whole planes.
void exchange_by_hand(Field<double, 3> const& field) {
  Coord<3> const padded = field.rows().box().extents;
  int const width = field.ghosts()[0];
  double* const data = field.view().data();
  std::int64_t const line = std::int64_t{padded[0]} * field.components();
  std::int64_t const plane = line * padded[1];
  auto const wrap_ends = [width](double* first, std::int64_t length, std::int64_t unit) {
    std::int64_t const layers = width * unit;
    for (std::int64_t i = 0; i < layers; ++i) {
      first[i] = first[length - 2 * layers + i];
      first[length - layers + i] = first[layers + i];
    }
  };
  for (int z = width; z < padded[2] - width; ++z) {
    for (int y = width; y < padded[1] - width; ++y) {
      wrap_ends(data + z * plane + y * line, line, field.components());
    }
    wrap_ends(data + z * plane, plane, line);
  }
  int const ranks = tools::world_size();
  int const up = (tools::world_rank() + 1) % ranks;
  int const down = (tools::world_rank() + ranks - 1) % ranks;
  auto const count = static_cast<int>(width * plane);
  double* const end = data + padded[2] * plane;
  MPI_Sendrecv(data + count, count, MPI_DOUBLE, down, 0, end - count, count, MPI_DOUBLE, up, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(end - 2 * count, count, MPI_DOUBLE, up, 1, data, count, MPI_DOUBLE, down, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void measure_halo_of(std::string const& name, int extent, int components, int width) {
  Lattice<3> const lattice(MPI_COMM_WORLD, Coord<3>::filled(extent), {.ranks = {1, 1, 0}});
  Field<double, 3> const field("field", lattice, components, Parity::all, Coord<3>::filled(width));
  HaloPlan const plan(Exec(), field);
  std::int64_t const bytes =
      lattice.comm().all_reduce(8 * components * (field.rows().size() - field.sites()), MPI_SUM);
  auto const measure = [&](std::string const& title, std::string const& limit,
                           std::vector<Step> const& forms,
                           std::function<bool()> const& limit_is_right) {
    Timing const timing = race_repeatedly([&] { plan(Exec(), field); }, forms, 10, 30);
    number_elements(Numbering::write_own, field);
    plan(Exec(), field);
    bool const right = number_elements(Numbering::check_all, field) == 0;
    record({title, timing, limit, bytes, right && limit_is_right()});
  };
  auto const same_as_ours = [&](std::span<double> theirs) {
    auto const ours = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), field.view());
    return std::ranges::equal(theirs, std::span(ours.data(), ours.size()));
  };
  Field<double, 3> const other("other", lattice, components, Parity::all, field.ghosts());
  number_elements(Numbering::write_own, other);
  std::span const other_elements(other.view().data(), other.view().size());
  if (!on_host || extent / tools::world_size() < width) {
    Bytes const ghosts =
        bytes_of(other.view()).first(8 * components * (field.rows().size() - field.sites()));
    return measure(name, "copy of as many bytes as the ghosts hold",
                   copy_limits(ghosts, bytes_of(field.view()).first(ghosts.size())),
                   [] { return true; });
  }
  bool const has_petsc = PetscHalo::available();
  if (has_petsc) {
    PetscHalo const petsc(lattice, components, width, true);
    auto const sites = other.accessor();
    for (std::size_t i = 0; auto& element : petsc.owned()) {
      element = sites(i / components, static_cast<int>(i % components));
      ++i;
    }
    measure(name, "PETSc's DMDA ghost update, in place or from the global vector",
            {[&] { petsc.global_to_local(); }, [&] { petsc.in_place(); }},
            [&] { return same_as_ours(petsc.ghosted()); });
  }
  measure(has_petsc ? name + "/by-hand" : name, "an exchange written by hand for this layout",
          {[&] { exchange_by_hand(other); }}, [&] { return same_as_ours(other_elements); });
}

void measure_halo() {
  measure_halo_of("halo", 128, 1, 2);
  measure_halo_of("halo/thin", 128, 1, 1);
  measure_halo_of("halo/small", 32, 4, 1);
}

Case const cshift_case("cshift", measure_cshift);
Case const halo_case("halo", measure_halo);

}  // namespace
}  // namespace latkit::bench
