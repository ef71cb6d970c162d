// Domains in the C interface, and the shapes of arrays on them.
#include "domain.hpp"

#include <latkit/core/hash.hpp>

namespace latkit::c {
namespace {

/// What a rank says of itself along one axis. They sort as the parts do.
struct GivenRange {
  int position;
  int origin;
  int extent;

  auto operator<=>(GivenRange const&) const = default;
};

/// Collective. The lattice on which each rank has the `box` that it names.
Lattice<max_axes> lattice_of_boxes(Communicator const& comm, WideCoord const& extents,
                                   Box<max_axes> const& box, WideCoord const& given_position) {
  LatticeOptions<max_axes> options;
  WideCoord position;
  for (int axis = 0; axis < max_axes; ++axis) {
    GivenRange const mine{given_position[axis], box.origin[axis], box.extents[axis]};
    std::vector<GivenRange> parts(comm.size());
    detail::check_mpi(MPI_Allgather(&mine, 3, MPI_INT, parts.data(), 3, MPI_INT, comm.handle()));
    std::ranges::sort(parts);
    parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
    position[axis] = static_cast<int>(std::ranges::find(parts, mine) - parts.begin());
    auto& cuts = options.cuts[axis] = {0};
    for (GivenRange const& part : parts) {
      if (part.origin != cuts.back() || part.extent < 0 ||
          part.extent > extents[axis] - part.origin) {
        refuse("the ranks' boxes do not form a grid: along axis ", axis, ", one has ", part.extent,
               " sites after the first ", part.origin, ", where those before it have ", cuts.back(),
               " of ", extents[axis]);
      }
      cuts.push_back(part.origin + part.extent);
    }
    if (cuts.back() != extents[axis]) {
      refuse("the ranks' boxes cover ", cuts.back(), " of the ", extents[axis],
             " sites along axis ", axis);
    }
  }
  return Lattice<max_axes>::from_position(comm.handle(), extents, position, options);
}

Domain make_domain(MPI_Comm handle, int axes, int const* extents,
                   latkit_domain_options const& given) {
  Communicator const comm(handle);
  bool const has_box = given.origin != nullptr;
  comm.collectively([&] {
    required(extents, "extents");
    if (axes < 1 || axes > max_axes) refuse("a domain has 1 to ", max_axes, " axes, not ", axes);
    if (has_box != (given.local_extents != nullptr) ||
        (has_box ? given.ranks : given.position) != nullptr) {
      refuse("a domain takes either a whole box, with or without its position, or the ranks");
    }
  });
  auto const coord = [&](int const* entries, int rest) {
    return Domain::wide_coord(entries, axes, rest);
  };
  WideCoord const global = coord(extents, 1);
  comm.require_same(detail::digest(axes, global, has_box, given.position != nullptr),
                    "the domain's extents, or whether they give their boxes and positions");
  WideCoord ranks = coord(given.ranks, 1);
  if (given.ranks == nullptr) std::fill_n(ranks.values, axes, 0);
  Lattice<max_axes> const lattice =
      has_box
          ? lattice_of_boxes(comm, global, {coord(given.origin, 0), coord(given.local_extents, 1)},
                             coord(given.position, 0))
          : Lattice<max_axes>(handle, global, {.ranks = ranks});
  return {lattice, axes, lattice, {0, 1, 2, 3, 4, 5}};
}

Domain select_domain(Domain const& whole, int const* axes, int count) {
  std::vector<int> kept;
  whole.together([&] { kept = checked_axes(whole, axes, count); });
  whole.root.comm().require_same(detail::digest(kept), "the axes of a subdomain");
  Communicator const& comm = whole.lattice.comm();
  Decomposition<max_axes> const& boxes = whole.lattice.decomposition();
  WideCoord among_copies = boxes.position(comm.rank());
  WideCoord position;
  WideCoord extents = WideCoord::filled(1);
  WideCoord root_axes;
  LatticeOptions<max_axes> options;
  for (int axis = 0; axis < count; ++axis) {
    position[axis] = std::exchange(among_copies[kept[axis]], 0);
    extents[axis] = whole.lattice.extents()[kept[axis]];
    root_axes[axis] = whole.root_axes[kept[axis]];
    options.cuts[axis] = boxes.cuts()[kept[axis]];
  }
  int const copy = boxes.rank_at(among_copies);
  Communicator const group = comm.split(copy, comm.rank());
  return {Lattice<max_axes>::from_position(group.handle(), extents, position, options), count,
          whole.root, root_axes, whole.is_first_copy && copy == 0};
}

Domain resize_domain(Domain domain, int const* extents) {
  domain.together([&] { required(extents, "extents"); });
  Lattice<max_axes> const old = domain.lattice;
  WideCoord const wanted = domain.coord(extents, 1);
  domain.root.comm().require_same(detail::digest(wanted), "the new extents of a domain");
  auto cuts = detail::decompose(wanted, {.ranks = old.rank_grid()}, old.comm().size()).cuts();
  for (int axis = 0; axis < max_axes; ++axis) {
    if (wanted[axis] == old.extents()[axis]) cuts[axis] = old.decomposition().cuts()[axis];
  }
  domain.lattice = old.with_decomposition({cuts, old.decomposition().rank_strides()}, {});
  return domain;
}

void set_padded_shape(latkit_padded& array, std::int64_t const* first, int indices) {
  Domain const& domain = domain_of(array.domain);
  if (indices != domain.axes && indices != domain.axes + 1) {
    refuse("an array of ", indices, " indices does not fit a domain of ", domain.axes, " axes");
  }
  std::vector<std::int64_t> shape(&required(first, "the shape"), first + indices);
  std::int64_t components = 1;
  if (indices > domain.axes) {
    int const place = array.axes_before_components;
    if (place < 0 || place > domain.axes)
      refuse("the components cannot follow ", place, " axes of ", domain.axes);
    components = shape[place];
    shape.erase(shape.begin() + place);
  }
  if (components < 1 || components > max_extent)
    refuse("an array cannot have ", components, " components");
  array.components = static_cast<int>(components);
  for (int axis = 0; axis < domain.axes; ++axis) {
    int const own = domain.lattice.local_box().extents[axis];
    if (shape[axis] < own || shape[axis] - own > max_extent || (shape[axis] - own) % 2 != 0) {
      refuse("along axis ", axis, ", an array's ", shape[axis], " elements are not this rank's ",
             own, " sites with equally many ghosts on both sides");
    }
    array.ghosts[axis] = static_cast<int>((shape[axis] - own) / 2);
  }
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_domain_create(MPI_Comm comm, int axes, int const* extents,
                                   latkit_domain_options const* options, latkit_domain** domain) {
  return make_handle(domain, [&] {
    return make_domain(comm, axes, extents,
                       options != nullptr ? *options : latkit_domain_options{});
  });
}

latkit_status latkit_domain_create_fortran(MPI_Fint comm, int axes, int const* extents,
                                           latkit_domain_options const* options,
                                           latkit_domain** domain) {
  // Without MPI the conversion would abort, where the call gives an error.
  return latkit_domain_create(latkit::detail::mpi_is_active() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL,
                              axes, extents, options, domain);
}

latkit_status latkit_domain_select(latkit_domain const* domain, int const* kept, int count,
                                   latkit_domain** subdomain) {
  return make_handle(subdomain, [&] { return select_domain(domain_of(domain), kept, count); });
}

latkit_status latkit_domain_resize(latkit_domain const* domain, int const* extents,
                                   latkit_domain** resized) {
  return make_handle(resized, [&] { return resize_domain(domain_of(domain), extents); });
}

latkit_status latkit_domain_describe(latkit_domain const* domain, latkit_domain_info* info) {
  return host_call([&] {
    Domain const& held = domain_of(domain);
    required(info, "info").axes = held.axes;
    copy_coord(held.lattice.extents(), info->extents);
    copy_coord(held.lattice.rank_grid(), info->ranks);
    copy_coord(held.lattice.local_box().origin, info->origin);
    copy_coord(held.lattice.local_box().extents, info->local_extents);
  });
}

void latkit_domain_free(latkit_domain* domain) { free_handle(domain); }

latkit_status latkit_padded_set_shape(latkit_padded* array, int64_t const* shape, int indices) {
  return host_call([&] { set_padded_shape(required(array, "the array"), shape, indices); });
}
