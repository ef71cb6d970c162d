// The command line.
#pragma once

#include <sstream>

#include "dirac.hpp"

namespace wall {

struct Options {
  std::string job;
  std::string folder;
  /// A NERSC or ILDG file. Without one, links are made on `dims` at the coupling `beta`.
  std::string gauge;
  latkit::Coord<4> dims{4, 4, 4, 8};
  double beta = 5.7;
  int ls = 4;
  Action action;
  int modes = 40;
  int basis = 30;
  /// Otherwise the basis is the first modes, as in GPT.
  bool optimal = false;
  latkit::Coord<4> block{2, 2, 2, 2};
  int sources = 2;
  double tolerance = 1e-8;
};

inline std::istream& operator>>(std::istream& text, latkit::Coord<4>& extents) {
  text >> extents[0];
  for (int axis = 1; axis < 4; ++axis) text.ignore() >> extents[axis];
  return text;
}

inline Options parse_options(std::vector<std::string> const& words) {
  if (words.size() < 2 || (words[0] != "modes" && words[0] != "solve")) {
    throw std::invalid_argument("usage: 07-domain-wall modes|solve FOLDER [NAME=VALUE...]");
  }
  Options options{words[0], words[1]};
  for (std::string const& word : std::span(words).subspan(2)) {
    std::string const text = word.substr(word.find('=') + 1);
    auto const sets = [&](char const* name, auto& value) {
      std::istringstream stream(text);
      return word.starts_with(name) && stream >> value && stream.eof();
    };
    if (word.starts_with("gauge=")) {
      options.gauge = text;
    } else if (!(sets("dims=", options.dims) || sets("beta=", options.beta) ||
                 sets("ls=", options.ls) || sets("mass=", options.action.mass) ||
                 sets("modes=", options.modes) || sets("basis=", options.basis) ||
                 sets("optimal=", options.optimal) || sets("block=", options.block) ||
                 sets("sources=", options.sources) || sets("tolerance=", options.tolerance))) {
      throw std::invalid_argument("cannot read the option '" + word + "'");
    }
  }
  if (options.ls < 2 || options.basis < 1 || options.basis > options.modes || options.sources < 1 ||
      options.sources > components) {
    throw std::invalid_argument("it takes 2 <= ls, 1 <= basis <= modes and 1 <= sources <= 12");
  }
  return options;
}

}  // namespace wall
