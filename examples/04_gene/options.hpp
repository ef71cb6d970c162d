// The command line.
#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "model.hpp"

namespace gene {

struct Options {
  Parameters plasma;
  bool check = false;
  int steps = 4;
  /// 0 for one at which the linear terms are stable.
  double dt = 0;
  double amplitude = 1;
  /// Paths, which may be empty.
  std::string load;
  std::string save;
  std::string tuning;
};

inline constexpr char const* usage =
    "usage: 04_gene_rk4 [NX.NKY.NZ.NV.NMU.NSPECIES [TUNING_FILE]] [NAME=VALUE...]\n"
    "       04_gene_rk4 check\n"
    "The names are steps, dt, amplitude, load, save, dx, dky, tau, ripple, curvature,\n"
    "density_gradient, temperature_gradient and hyperdiffusion.";

inline bool read_extents(std::string const& word, Point& extents) {
  std::istringstream text(word);
  text >> extents[0];
  for (int axis = 1; axis < 6 && text.get() == '.'; ++axis) {
    if (text >> extents[axis] && axis == 5) return text.eof();
  }
  return false;
}

inline bool read_setting(std::string const& word, Options& options) {
  std::string const name = word.substr(0, word.find('='));
  std::string const value = word.substr(name.size() + 1);
  auto const sets = [&](char const* wanted, auto& number) {
    std::istringstream text(value);
    return name == wanted && text >> number && text.eof();
  };
  if (name == "load" || name == "save") {
    (name == "load" ? options.load : options.save) = value;
    return !value.empty();
  }
  Parameters& plasma = options.plasma;
  return sets("steps", options.steps) || sets("dt", options.dt) ||
         sets("amplitude", options.amplitude) || sets("dx", plasma.dx) || sets("dky", plasma.dky) ||
         sets("tau", plasma.tau) || sets("ripple", plasma.ripple) ||
         sets("curvature", plasma.curvature) || sets("density_gradient", plasma.density_gradient) ||
         sets("temperature_gradient", plasma.temperature_gradient) ||
         sets("hyperdiffusion", plasma.hyperdiffusion);
}

inline Options parse_options(std::vector<std::string> const& words) {
  Options options;
  options.check = words.size() == 1 && words[0] == "check";
  for (std::size_t i = 0; i < words.size() && !options.check; ++i) {
    bool const is_setting = words[i].find('=') != std::string::npos;
    if (!is_setting && i == 1 && words[0].find('=') == std::string::npos) {
      options.tuning = words[i];
    } else if (is_setting ? !read_setting(words[i], options)
                          : i > 0 || !read_extents(words[i], options.plasma.extents)) {
      throw std::invalid_argument("cannot read '" + words[i] + "'\n" + usage);
    }
  }
  Parameters const& plasma = options.plasma;
  if (options.steps < 0 || options.dt < 0 || plasma.hyperdiffusion < 0 || plasma.dx < 0.05 ||
      plasma.dky <= 0 || plasma.tau <= 0 || plasma.ripple < 0 || plasma.ripple > 0.9) {
    throw std::invalid_argument(
        "it takes steps, dt, hyperdiffusion >= 0; dky, tau > 0; dx >= 0.05; 0 <= ripple <= 0.9");
  }
  return options;
}

}  // namespace gene
