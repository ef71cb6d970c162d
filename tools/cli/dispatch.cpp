// Which format's command is meant.
#include <latkit/io/foreign.hpp>

#include "checkpoint_commands.hpp"
#include "field_file_options.hpp"
#include "messages.hpp"

namespace latkit::cli {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_among(std::string_view name, Names names) {
  return std::ranges::find(names, name) != names.end();
}

bool has_any(Arguments const& arguments, Names options) {
  return std::ranges::any_of(arguments.given,
                             [&](std::string const& name) { return is_among(name, options); });
}

/// Refuses options that the format at PATH has no use for, so that none is silently ignored.
void refuse_options(Arguments const& arguments, std::string_view format,
                    std::initializer_list<Names> unused) {
  for (std::string const& name : arguments.given) {
    for (Names const& names : unused) {
      if (is_among(name, names)) refuse(arguments.path, name, " is not for ", format);
    }
  }
}

}  // namespace

Outcome run_command(Arguments const& arguments) {
  Names const of_sets{"--deep", "--last", "--legacy-order"};
  Names const of_gauge{"--no-plaquette", "--configuration", "--two-rows"};
  Names const of_field_files{
      "--type",        "--little-endian", "--parity",          "--ls",
      "--fifth-first", "--keep-order",    "--file-per-vector", "--selection"};
  std::string const& command = arguments.command;
  if (command == "writers") return show_field_writers(arguments);
  if (is_among(command, {"compress", "decompress", "train"})) return run_brick_command(arguments);
  if (converts_vectors(arguments)) {
    if (!is_field_file(arguments)) io::refuse_foreign_file(arguments.comm, arguments.path);
    refuse_options(arguments, "eigenvectors",
                   {{"--number", "--keep-order", "--selection"}, of_gauge});
    return convert_vectors(arguments);
  }
  if (command == "convert") {
    refuse_options(
        arguments, "this conversion, which neither makes nor takes a compressed set",
        {{"--block", "--basis", "--optimal", "--nsingle", "--nmax", "--eigenvalues", "--folders"}});
  }
  if (arguments.field_files.parity == "all") {
    refuse(arguments.path, "--parity all is only for compressing vectors");
  }
  if (!arguments.bricks.model.empty() || is_brick_file(arguments)) {
    refuse_options(arguments, "brick streams", {{"--dims"}, of_sets, of_gauge, of_field_files});
    return run_brick_command(arguments);
  }
  if (is_among(command, {"info", "verify"}) && is_checkpoint(arguments)) {
    refuse_options(arguments, "checkpoints",
                   {{"--dims", "--field", "--number"}, of_sets, of_gauge, of_field_files});
    return run_checkpoint_command(arguments);
  }
  if (is_table_file(arguments)) {
    refuse_options(arguments, "tables and point lists",
                   {{"--nmax", "--precision", "--layout"}, of_sets, of_gauge, of_field_files});
    return run_table_command(arguments);
  }
  bool const wants_gauge =
      has_any(arguments, of_gauge) || is_among(arguments.to, {"nersc", "ildg", "milc", "openqcd"});
  if (!(wants_gauge && is_gauge_file(arguments)) && is_field_file(arguments)) {
    refuse_options(arguments, "field files", {{"--nmax", "--duplicates"}, of_sets, of_gauge});
    return run_field_file_command(arguments);
  }
  bool const is_gauge = is_gauge_file(arguments);
  if (!is_gauge) io::refuse_foreign_file(arguments.comm, arguments.path);
  if (command == "convert" || wants_gauge || is_gauge) {
    refuse_options(arguments, "gauge files", {{"--layout"}, of_sets, of_field_files});
    return run_gauge_command(arguments);
  }
  if (is_among(command, {"list", "repair", "truncate"}) ||
      has_any(arguments, {"--field", "--number", "--last"}) || is_field_set(arguments)) {
    refuse_options(
        arguments, "field sets",
        {{"--nmax", "--no-verify", "--no-gs", "--folders", "--legacy-order"}, of_field_files});
    return run_fields_command(arguments);
  }
  refuse_options(arguments, "eigenvector sets", {of_field_files});
  return run_cevec_command(arguments);
}

}  // namespace latkit::cli
