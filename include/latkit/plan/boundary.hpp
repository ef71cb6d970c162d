// What a field holds beyond the edge of its lattice.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/hash.hpp>
#include <memory>
#include <optional>

namespace latkit {

/// A value beyond the edge is `phase` times the value at `point`.
template <int N>
struct BoundaryImage {
  Coord<N> point;                       ///< in global coordinates
  Kokkos::complex<double> phase = 1.0;  ///< a complex one needs a complex field
};

/// Where a mirror stands, shown for the lower end of an axis.
enum class MirrorAt {
  face,  ///< half a step beyond the last site: f(-1) is the image of f(0)
  site   ///< on the last site: f(-1) is the image of f(1)
};

/// The rule for both ends of one axis. A default one follows the lattice: it is periodic on a
/// periodic axis, and otherwise open. Its members are local, and throw only where they say so.
class Boundary {
 public:
  /// Which function made it.
  enum class Kind {
    lattice,   ///< the default constructor
    periodic,  ///< `periodic` or `antiperiodic`
    open,      ///< `open`
    kept,      ///< `kept`
    mapped,    ///< `mapped`
    mirror,    ///< `mirror`
    fixed,     ///< `fixed`
    ends       ///< `ends`
  };
  /// A map on points that are padded with zeros to `max_axes` axes.
  using Map = std::function<std::optional<BoundaryImage<max_axes>>(Coord<max_axes> const&)>;

  Boundary() = default;

  /// f(x + extent) = phase * f(x). Throws if `phase` is zero or not finite.
  static Boundary periodic(Kokkos::complex<double> const& phase = 1.0) {
    double const size = Kokkos::abs(phase);
    if (!std::isfinite(size) || size == 0) {
      detail::fail_usage("a boundary's phase must be finite and not zero");
    }
    Boundary result(Kind::periodic);
    result.phase_ = phase;
    return result;
  }

  /// f(x + extent) = -f(x), as for fermions along time.
  static Boundary antiperiodic() { return periodic(-1.0); }

  /// Zero beyond the edge.
  static Boundary open() { return Boundary(Kind::open); }

  /// What would come from beyond the edge is not written, so the caller's own values stay.
  static Boundary kept() { return Boundary(Kind::kept); }

  /// The sites inside, reflected in the plane `at` and times `sign`. A mirror at a face changes a
  /// site's parity, so on a checkerboard axis it needs a field of all sites. Throws unless `sign`
  /// is 1 or -1.
  static Boundary mirror(int sign = 1, MirrorAt at = MirrorAt::face) {
    if (sign != 1 && sign != -1) detail::fail_usage("a mirror's sign must be 1 or -1, not ", sign);
    Boundary result(Kind::mirror);
    result.phase_ = sign;
    result.mirror_at_ = at;
    return result;
  }

  /// Every component is `value` beyond the edge. Throws if that is not finite.
  static Boundary fixed(Kokkos::complex<double> const& value) {
    if (!std::isfinite(value.real()) || !std::isfinite(value.imag())) {
      detail::fail_usage("a boundary's value must be finite");
    }
    Boundary result(Kind::fixed);
    result.value_ = value;
    return result;
  }

  /// One rule for the `lower` end, and another for the `upper` one. Throws unless each is open,
  /// kept, a mirror or fixed.
  static Boundary ends(Boundary const& lower, Boundary const& upper) {
    for (Kind const kind : {lower.kind(), upper.kind()}) {
      if (kind != Kind::open && kind != Kind::kept && kind != Kind::mirror && kind != Kind::fixed) {
        detail::fail_usage("the rule of one end must be open, kept, a mirror or fixed");
      }
    }
    Boundary result(Kind::ends);
    result.ends_ = std::make_shared<std::array<Boundary, 2> const>(std::array{lower, upper});
    return result;
  }

  /// `map(point)` gives the image of a global point beyond the edge, or nothing for zero. It runs
  /// on the host while a plan is built, and must not communicate. The image has the point's parity.
  /// If it lies beyond an edge too, that axis's rule applies to it; on this axis it must be nearer.
  template <int N, std::invocable<Coord<N> const&> Function>
  static Boundary mapped(Function map) {
    Boundary result(Kind::mapped);
    result.map_axes_ = N;
    result.map_ = std::make_shared<Map const>([map](Coord<max_axes> const& wide) {
      Coord<N> point;
      for (int axis = 0; axis < N; ++axis) point[axis] = wide[axis];
      std::optional<BoundaryImage<N>> const image = map(point);
      std::optional<BoundaryImage<max_axes>> wide_image;
      if (image) {
        wide_image = BoundaryImage<max_axes>{{}, image->phase};
        for (int axis = 0; axis < N; ++axis) wide_image->point[axis] = image->point[axis];
      }
      return wide_image;
    });
    return result;
  }

  /// Which rule it is.
  Kind kind() const { return kind_; }
  /// That of a periodic rule, the sign of a mirror, and otherwise 1.
  Kokkos::complex<double> const& phase() const { return phase_; }
  /// That of a fixed rule, and otherwise 0.
  Kokkos::complex<double> const& value() const { return value_; }
  /// Where a mirror stands.
  MirrorAt mirror_at() const { return mirror_at_; }

  /// The rule of the lower end: this one, unless `ends` made it.
  Boundary const& lower() const { return ends_ ? ends_->front() : *this; }
  /// The rule of the upper end.
  Boundary const& upper() const { return ends_ ? ends_->back() : *this; }

  /// The map of a rule that has one.
  Map const& map() const { return *map_; }
  /// The axes of the lattice that the map is meant for, or 0.
  int map_axes() const { return map_axes_; }

  /// Equal on ranks that made the boundary alike. It cannot tell one map from another.
  std::uint64_t digest() const {
    return detail::digest(lower().own_digest(), upper().own_digest());
  }

  /// Tells maps apart too, for as long as a copy of the boundary lives.
  std::uint64_t cache_key() const {
    return detail::digest(digest(), reinterpret_cast<std::uintptr_t>(map_.get()));
  }

 private:
  explicit Boundary(Kind kind) : kind_(kind) {}

  std::uint64_t own_digest() const {
    auto const bits = [](double number) { return Kokkos::bit_cast<std::uint64_t>(number + 0.0); };
    return detail::digest(kind_, mirror_at_, bits(phase_.real()), bits(phase_.imag()),
                          bits(value_.real()), bits(value_.imag()));
  }

  Kind kind_ = Kind::lattice;
  MirrorAt mirror_at_ = MirrorAt::face;
  Kokkos::complex<double> phase_ = 1.0;
  Kokkos::complex<double> value_ = 0.0;
  std::shared_ptr<std::array<Boundary, 2> const> ends_;
  std::shared_ptr<Map const> map_;
  int map_axes_ = 0;
};

}  // namespace latkit
