// JSON that keeps names and paths apart even where they are not UTF-8.
#pragma once

#include <algorithm>
#include <bit>

#include "commands.hpp"
#include "messages.hpp"

namespace latkit::cli {

/// A byte XX that is not UTF-8 becomes \udcXX, which is how Python reads and writes such names.
inline std::string json_string(std::string const& bytes) {
  auto const escaped = [](std::string const& part) {
    std::string const quoted = Json(part).dump(-1, ' ', false, Json::error_handler_t::ignore);
    return quoted.substr(1, quoted.size() - 2);
  };
  std::string text = "\"";
  for (std::size_t at = 0; at < bytes.size();) {
    auto const first = static_cast<unsigned char>(bytes[at]);
    std::string const character = bytes.substr(at, std::max(1, std::countl_one(first)));
    bool const is_valid = first < 0x80 || escaped(character) == character;
    text += is_valid ? escaped(character) : concat("\\udc", std::hex, int{first});
    at += is_valid ? character.size() : 1;
  }
  return text + "\"";
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the value
inline std::string json_text(Json const& value) {
  if (value.is_string()) return json_string(value.get<std::string>());
  if (!value.is_structured()) return value.dump();
  std::string members;
  for (auto const& member : value.items()) {
    if (!members.empty()) members += ',';
    if (value.is_object()) members += json_string(member.key()) + ":";
    members += json_text(member.value());
  }
  return value.is_object() ? "{" + members + "}" : "[" + members + "]";
}

/// The one object that --json prints.
inline std::string json_summary(Arguments const& arguments, Outcome const& outcome) {
  Json all = {{"ok", outcome.damage.empty()}, {"path", arguments.path}};
  all.update(outcome.facts);
  all["notices"] = outcome.notices;
  return json_text(all);
}

}  // namespace latkit::cli
