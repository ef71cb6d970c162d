// Which format's command is meant.
#include "commands.hpp"
#include "messages.hpp"

namespace latkit::cli {
namespace {

/// Refuses options that the format at PATH has no use for, so that none is silently ignored.
void refuse_options(Arguments const& arguments, std::string_view format,
                    std::vector<std::pair<std::string_view, bool>> const& options) {
  for (auto const& [name, given] : options) {
    if (given) refuse(arguments.path, name, " is not for ", format);
  }
}

}  // namespace

Outcome run_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  if (command == "writers") return show_field_writers(arguments);
  if (command == "compress" || command == "decompress" || command == "train" ||
      !arguments.bricks.model.empty() || is_brick_file(arguments)) {
    refuse_options(arguments, "brick streams",
                   {{"--dims", !arguments.dims.empty()},
                    {"--deep", arguments.deep},
                    {"--last", arguments.last},
                    {"--legacy-order", arguments.legacy_order},
                    {"--no-plaquette", arguments.no_plaquette},
                    {"--configuration", arguments.configuration.has_value()}});
    return run_brick_command(arguments);
  }
  if (is_table_file(arguments)) {
    refuse_options(arguments, "tables and point lists",
                   {{"--deep", arguments.deep},
                    {"--last", arguments.last},
                    {"--nmax", arguments.nmax.has_value()},
                    {"--legacy-order", arguments.legacy_order},
                    {"--two-rows", arguments.two_rows},
                    {"--precision", arguments.precision != 64},
                    {"--no-plaquette", arguments.no_plaquette},
                    {"--configuration", arguments.configuration.has_value()}});
    return run_table_command(arguments);
  }
  if (command == "convert" || arguments.no_plaquette || arguments.configuration ||
      is_gauge_file(arguments)) {
    refuse_options(arguments, "gauge files",
                   {{"--deep", arguments.deep},
                    {"--last", arguments.last},
                    {"--legacy-order", arguments.legacy_order}});
    return run_gauge_command(arguments);
  }
  if (command == "list" || command == "repair" || command == "truncate" || arguments.field ||
      arguments.number || arguments.last || is_field_set(arguments)) {
    refuse_options(arguments, "field sets",
                   {{"--nmax", arguments.nmax.has_value()},
                    {"--no-verify", arguments.no_verify},
                    {"--no-gs", arguments.no_gs},
                    {"--folders", !arguments.folders.empty()},
                    {"--legacy-order", arguments.legacy_order}});
    return run_fields_command(arguments);
  }
  return run_cevec_command(arguments);
}

}  // namespace latkit::cli
