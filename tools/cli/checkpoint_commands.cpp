// The commands on checkpoints, and on other .npy files.
#include "checkpoint_commands.hpp"

#include <filesystem>
#include <fstream>
#include <latkit/io/checkpoint.hpp>
#include <latkit/io/fields/names.hpp>

#include "display.hpp"

namespace latkit::cli {
namespace {

Json attribute_fact(std::int64_t value) { return value; }

/// JSON has no numbers for NaN and the infinities, so they become text that Python's float reads.
Json attribute_fact(double value) {
  return std::isfinite(value) ? Json(value) : Json(exact_text(value));
}

Json attribute_fact(std::string const& value) { return value; }

template <class Number>
Json attribute_fact(std::vector<Number> const& values) {
  Json list = Json::array();
  for (Number const value : values) list.push_back(attribute_fact(value));
  return list;
}

std::string value_text(std::int64_t value) { return concat(value); }

std::string value_text(double value) { return exact_text(value); }

std::string value_text(std::string const& value) {
  return concat("\"", io::printable_name(value), "\"");
}

template <class Number>
std::string value_text(std::vector<Number> const& values) {
  constexpr std::size_t most = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(most, values.size()); ++i) {
    text += (i > 0 ? ", " : "") + value_text(values[i]);
  }
  return concat("[", text, values.size() > most ? concat(", ... of ", values.size()) : "", "]");
}

}  // namespace

bool is_checkpoint(Arguments const& arguments) {
  Communicator const comm(arguments.comm);
  bool found = false;
  comm.on_root([&] {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(arguments.path, ignored)) return;
    std::string start(6, '\0');
    std::ifstream(arguments.path, std::ios::binary).read(start.data(), std::ssize(start));
    found = start == "\x93NUMPY";
  });
  comm.broadcast(found);
  return found;
}

Outcome run_checkpoint_command(Arguments const& arguments) {
  bool const verifies = arguments.command == "verify";
  io::CheckpointInfo const info = verifies
                                      ? io::verify_checkpoint(arguments.comm, arguments.path)
                                      : io::describe_checkpoint(arguments.comm, arguments.path);
  Outcome outcome;
  outcome.facts = {
      {"format", "npy"},
      {"type", info.type},
      {"shape", info.shape},
      {"fortran_order", info.fortran_order},
      {"bytes", info.bytes},
      {"parity", to_string(info.parity)},
      {"stated_checksum",
       info.crc ? Json(concat(std::hex, std::setfill('0'), std::setw(8), *info.crc)) : Json()},
      {"attributes", Json::object()}};
  outcome.text =
      labelled("format", info.crc ? "checkpoint" : "NumPy array") + labelled("type", info.type) +
      labelled("shape",
               concat(value_text(info.shape), info.fortran_order ? " in Fortran order" : "")) +
      labelled("size", size_text(info.bytes));
  if (info.parity != Parity::all)
    outcome.text += labelled("sites", std::string(to_string(info.parity)));
  for (auto const& [name, value] : info.attributes.all()) {
    outcome.facts["attributes"][name] =
        std::visit([](auto const& held) { return attribute_fact(held); }, value);
    std::string const shown = std::visit([](auto const& held) { return value_text(held); }, value);
    outcome.text += labelled("attribute", concat(io::printable_name(name), " = ", shown));
  }
  if (!verifies) return outcome;
  outcome.facts["verified_by"] = to_string(info.crc ? Verified::crc : Verified::no);
  if (info.crc) {
    outcome.text += labelled("checksum", "good");
  } else {
    outcome.notices.push_back(arguments.path + ": has no checksum, so only its size was checked");
  }
  return outcome;
}

}  // namespace latkit::cli
