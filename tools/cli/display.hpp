// Sizes, rates and damage as the commands show them.
#pragma once

#include <iomanip>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/report.hpp>

#include "commands.hpp"
#include "messages.hpp"

namespace latkit::cli {

inline std::string fixed(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

inline std::string size_text(std::int64_t bytes) {
  constexpr std::array<char const*, 6> units{"kB", "MB", "GB", "TB", "PB", "EB"};
  if (bytes < 1000) return concat(bytes, " bytes");
  double value = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; value >= 1000; ++unit) value /= 1000;
  return fixed(value, 2) + " " + units[unit];
}

inline std::string labelled(std::string_view label, std::string const& value) {
  constexpr std::size_t width = 14;
  return concat(label, std::string(width - std::min(width - 1, label.size()), ' '), value, "\n");
}

template <int N>
Json to_json(Coord<N> const& coord) {
  return std::vector<int>(coord.values, coord.values + N);
}

inline Json to_json(Error const& error) {
  return {{"kind", to_string(error.kind())}, {"path", error.path()}, {"cause", error.cause()}};
}

inline void add_damage(Outcome& outcome, std::vector<Error> const& damage) {
  outcome.facts["damaged"] = Json::array();
  if (!damage.empty()) outcome.facts["error"] = to_json(damage.front());
  for (Error const& error : damage) {
    outcome.facts["damaged"].push_back({{"path", error.path()}, {"cause", error.cause()}});
    outcome.damage.emplace_back(error.what());
  }
}

inline void add_report(Outcome& outcome, Report const& report) {
  auto const add = [&](Json& to, std::string_view name, Throughput const& phase) {
    to = {{"bytes", phase.bytes},
          {"seconds", phase.seconds},
          {"gb_per_s", phase.gigabytes_per_second()}};
    outcome.text += labelled(name, size_text(phase.bytes) + " in " + fixed(phase.seconds, 3) +
                                       " s, " + fixed(phase.gigabytes_per_second(), 2) + " GB/s");
  };
  outcome.facts["verified_by"] = to_string(report.verified);
  for (Phase const phase : all_phases) {
    std::string const name(to_string(phase));
    if (report.phases[phase].bytes > 0)
      add(outcome.facts["phases"][name], name, report.phases[phase]);
  }
  add(outcome.facts["total"], "total", report.total);
  outcome.notices = report.notices;
}

}  // namespace latkit::cli
