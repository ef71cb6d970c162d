// What a caller may choose about a Fourier transform.
#pragma once

#include <latkit/plan/transport.hpp>

namespace latkit {

/// Which direction is divided by n, the number of grid points along the transformed axes.
enum class FourierScaling {
  forward,   ///< so modes are amplitudes, which do not depend on the size of the grid
  backward,  ///< as in NumPy
  unitary,   ///< both, by the square root of n
  none       ///< neither, as in FFTW
};

/// For a Fourier transform. All ranks pass the same ones.
struct FourierOptions {
  /// Which direction is divided by the number of grid points.
  FourierScaling scaling = FourierScaling::forward;
  /// FFTW times its algorithms for axes of up to 4096 points. Otherwise it guesses, which is slower
  /// but gives the same bits in every run.
  bool measure = true;
  /// How the messages travel, if the ranks cut a transformed axis.
  PlanOptions plan = {};
};

}  // namespace latkit
