// Gamma matrices, meson fields, slice sums and domain walls, in the C interface.
#include <cstring>
#include <latkit/eigen/amplitudes.hpp>
#include <latkit/eigen/contract.hpp>
#include <latkit/lattice/walls.hpp>

#include "eigen_handle.hpp"
#include "vector_lists.hpp"

namespace latkit::c {
namespace {

using detail::SliceOperand;
using Sum = Kokkos::complex<double>;

GammaBasis gamma_basis_of(latkit_gamma_basis basis) {
  if (basis < LATKIT_DEGRAND_ROSSI || basis > LATKIT_OPENQCD_GAMMAS) {
    refuse("there is no gamma basis ", static_cast<int>(basis));
  }
  return static_cast<GammaBasis>(basis);
}

/// In place of an axis, -1 asks for the usual one.
std::optional<int> unless_usual(int axis) {
  return axis == -1 ? std::nullopt : std::optional(axis);
}

/// Collective.
template <int N>
VectorList<N> dense_list(Lattice<N> const& lattice, latkit_vectors const& given, char const* name,
                         bool complex = true) {
  lattice.comm().require_same(given.sites, "the sites of a list");
  Parity const parity = given.sites == LATKIT_EVEN_SITES  ? Parity::even
                        : given.sites == LATKIT_ODD_SITES ? Parity::odd
                                                          : Parity::all;
  VectorList<N> list(lattice, parity, given, {name, 0, 0, complex, false});
  list.staged().upload();
  return list;
}

/// Collective. Checks what both kinds of sum are given, and the address of their result.
template <int N>
SliceOptions<N> slice_options(Lattice<N> const& lattice, latkit_slicing const* given,
                              double const* result) {
  SliceOptions<N> options;
  lattice.comm().collectively([&] {
    check_address(result, false, LATKIT_COMPLEX128, LATKIT_HOST);
    if (given == nullptr) return;
    if (given->momentum_count < 0) refuse("there are ", given->momentum_count, " momenta");
    options.time_axis = unless_usual(given->time_axis);
    for (std::int64_t p = 0; p < given->momentum_count; ++p) {
      std::copy_n(&required(given->momenta, "momenta") + 5 * p, N,
                  options.momenta.emplace_back().begin());
    }
    detail::Slicing<N>("the slicing", lattice, options.momenta, options.time_axis);
  });
  lattice.comm().require_same(
      detail::digest(options.momenta.size(), options.time_axis.value_or(-1)),
      "the number of momenta, or the time axis");
  return options;
}

/// It keeps the fields.
template <class T, FieldLike F>
SliceOperand<T> owning_operand(std::vector<F> fields) {
  auto const owned = detail::share_new<std::vector<F> const>(std::move(fields));
  auto operand = detail::operand_of_fields<T>(Device(), std::span(*owned));
  operand.load = [owned](int /*first*/) {};
  return operand;
}

/// Collective. The list is complex.
template <class T, int N>
SliceOperand<T> operand_of_list(VectorList<N> const& list) {
  SliceOperand<T> operand{};
  with_complex(list.sample().type, [&]<class Element>(Element /*element*/) {
    if constexpr (sizeof(Element) <= sizeof(T)) {
      operand = list.has_columns() ? owning_operand<T>(list.template picked<Element>())
                                   : owning_operand<T>(list.template whole<Element>());
    }
  });
  return operand;
}

/// One of the two lists of a meson field: the caller's fields, or eigenvectors.
template <int N>
class MesonSide {
 public:
  /// Collective.
  MesonSide(Lattice<N> const& lattice, latkit_vectors const& given, char const* name)
      : lattice_(lattice), given_(given) {
    if (given.eigen == nullptr) {
      if (list_.emplace(dense_list(lattice, given, name)).empty()) refuse("a list has no fields");
    } else {
      lattice.comm().require_same(detail::digest(given.first, given.count), "the range of modes");
    }
  }

  bool is_double() const { return list_ && list_->sample().type == LATKIT_COMPLEX128; }

  /// Collective.
  template <class T>
  SliceOperand<T> operand(int batch) const {
    if constexpr (N == 5) {
      if (!list_) {
        auto const modes = modes_of(Device(), eigenvectors_of(given_.eigen),
                                    {given_.first, unless_all(given_.count)});
        return detail::meson_operand<T>(Device(), lattice_, modes, batch);
      }
    }
    return operand_of_list<T>(list_.value());
  }

 private:
  Lattice<N> lattice_;
  latkit_vectors given_;
  std::optional<VectorList<N>> list_;
};

template <int N>
void find_meson_fields(Lattice<N> const& lattice, latkit_vectors const& left,
                       latkit_vectors const& right, std::span<double const> gammas,
                       latkit_slicing const* slicing, int batch, double* result) {
  lattice.comm().require_same(
      detail::digest(gammas.size(), batch, left.eigen != nullptr, right.eigen != nullptr),
      "the number of gamma matrices, the batch, or which lists are eigenvectors");
  auto const [momenta, time_axis] = slice_options(lattice, slicing, result);
  MesonOptions<N> options{std::vector<SpinMatrix>(gammas.size() / 32), momenta, time_axis};
  if (batch != 0) options.batch = batch;
  std::ranges::copy(gammas, reinterpret_cast<double*>(options.gammas.data()));
  MesonSide<N> const rows(lattice, left, "a left field");
  MesonSide<N> const columns(lattice, right, "a right field");
  bool const is_double = rows.is_double() || columns.is_double();
  with_complex(is_double ? LATKIT_COMPLEX128 : LATKIT_COMPLEX64, [&]<class T>(T /*element*/) {
    auto const first = rows.template operand<T>(options.batch);
    auto const second = columns.template operand<T>(detail::right_batch(options.batch));
    detail::contract_mesons(Device(), lattice, first, second, options,
                            reinterpret_cast<Sum*>(result));
  });
}

template <int N>
void find_slice_sums(Lattice<N> const& lattice, latkit_vectors const& given,
                     latkit_slicing const* slicing, double* result) {
  SliceOptions<N> const options = slice_options(lattice, slicing, result);
  VectorList<N> const list = dense_list(lattice, given, "a field", false);
  if (list.empty()) refuse("a list has no fields");
  latkit_type const type = list.sample().type;
  if (type == LATKIT_BYTE) refuse("slice sums need real or complex floating-point numbers");
  SliceOperand<Sum> const fields = is_complex(type) ? operand_of_list<Sum>(list)
                                   : type == LATKIT_FLOAT32
                                       ? owning_operand<Sum>(list.template whole<float>())
                                       : owning_operand<Sum>(list.template whole<double>());
  detail::sum_slices(Device(), lattice, fields, options, reinterpret_cast<Sum*>(result));
}

/// Collective the first time. The lattice keeps it.
Lattice<4> kept_wall_lattice(Lattice<5> const& lattice, int fifth_axis) {
  lattice.comm().require_same(fifth_axis, "the fifth axis");
  return lattice.plan_cache().get<Lattice<4>>(
      fifth_axis, nullptr, [&] { return wall_lattice(lattice, unless_usual(fifth_axis)); });
}

/// Moves each field of one list to its partner in the other.
template <bool ToWalls>
void cross_walls(Lattice<5> const& lattice, latkit_vectors const& bulk, latkit_vectors const& walls,
                 latkit_wall_options const* given) {
  auto const chosen = given != nullptr ? *given : latkit_wall_options{.fifth_axis = -1};
  lattice.comm().require_same(detail::digest(chosen.basis, chosen.swap_chiralities),
                              "the gamma basis, or the walls' chiralities");
  WallOptions const options{gamma_basis_of(chosen.basis), chosen.swap_chiralities != 0,
                            unless_usual(chosen.fifth_axis)};
  Lattice<4> const four = kept_wall_lattice(lattice, chosen.fifth_axis);
  VectorList<5> const inner = dense_list(lattice, bulk, "a field on five axes");
  // Copies of the walls have communicators of their own, which must all learn of an error.
  std::optional<VectorList<4>> outer;
  lattice.comm().throw_if_any(
      detail::error_of([&] { outer.emplace(dense_list(four, walls, "a field on four axes")); }));
  lattice.comm().require_same(outer.value().size(), "the number of fields on four axes");
  if (inner.size() != outer->size()) {
    refuse("there are ", inner.size(), " fields on five axes, but ", outer->size(), " on four");
  }
  if (inner.empty()) return;
  with_complex(inner.sample().type, [&]<class Inner>(Inner /*element*/) {
    with_complex(outer->sample().type, [&]<class Outer>(Outer /*element*/) {
      auto const fives = inner.picked<Inner>();
      auto const fours = outer->picked<Outer>();
      for (std::size_t i = 0; i < fives.size(); ++i) {
        if constexpr (ToWalls) {
          to_walls(Device(), fives[i], fours[i], options);
        } else {
          from_walls(Device(), fours[i], fives[i], options);
        }
      }
    });
  });
  Device().fence("latkit::c: the results are complete");
  (ToWalls ? inner.staged() : outer->staged()).download();
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_gamma_matrix(char const* name, latkit_gamma_basis basis, double* entries) {
  return host_call([&] {
    auto const matrix = latkit::gamma_matrix(required_text(name, "name"), gamma_basis_of(basis));
    std::memcpy(&required(entries, "entries"), &matrix.entries, sizeof(matrix.entries));
  });
}

latkit_status latkit_meson_fields(latkit_lattice const* lattice, latkit_vectors const* left,
                                  latkit_vectors const* right, double const* gammas,
                                  int gamma_count, latkit_slicing const* slicing, int batch,
                                  double* result) {
  return call([&] {
    if (gamma_count < 0) refuse("there are ", gamma_count, " gamma matrices");
    if (gamma_count > 0) required(gammas, "gammas");
    auto const find = [&](auto const& on) {
      find_meson_fields(on, *left, *right, {gammas, std::size_t{32} * gamma_count}, slicing, batch,
                        result);
    };
    latkit_eigen const* const on_the_right = required(right, "right").eigen;
    latkit_eigen const* const eigen =
        required(left, "left").eigen != nullptr ? left->eigen : on_the_right;
    if (eigen != nullptr) return find(eigenvectors_of(eigen).grid().fine());
    std::visit(find, required(lattice, "the lattice").contents());
  });
}

latkit_status latkit_slice_sums(latkit_lattice const* lattice, latkit_vectors const* fields,
                                latkit_slicing const* slicing, double* result) {
  return call([&] {
    std::visit(
        [&](auto const& on) { find_slice_sums(on, required(fields, "fields"), slicing, result); },
        required(lattice, "the lattice").contents());
  });
}

latkit_status latkit_wall_lattice(latkit_lattice const* lattice, int fifth_axis,
                                  latkit_lattice** walls, MPI_Comm* comm) {
  return make_handle(walls, [&]() -> std::variant<latkit::Lattice<4>, latkit::Lattice<5>> {
    auto made = kept_wall_lattice(lattice_of<5>(lattice), fifth_axis);
    if (comm != nullptr) *comm = made.comm().handle();
    return made;
  });
}

latkit_status latkit_to_walls(latkit_lattice const* lattice, latkit_vectors const* out,
                              latkit_vectors const* in, latkit_wall_options const* options) {
  return call([&] {
    cross_walls<true>(lattice_of<5>(lattice), required(out, "out"), required(in, "in"), options);
  });
}

latkit_status latkit_from_walls(latkit_lattice const* lattice, latkit_vectors const* out,
                                latkit_vectors const* in, latkit_wall_options const* options) {
  return call([&] {
    cross_walls<false>(lattice_of<5>(lattice), required(in, "in"), required(out, "out"), options);
  });
}
