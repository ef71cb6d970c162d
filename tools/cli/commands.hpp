// What the command line asks for, and what a command answers.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <latkit/core/report.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace latkit::cli {

using Json = nlohmann::ordered_json;

/// One of --psnr, --rel, --abs, --pwrel and --ratio.
struct TargetArgument {
  std::string option;
  /// Several are the bounds of the components.
  std::vector<double> values;
};

struct BrickArguments {
  /// One for each time that --dims is given.
  std::vector<std::vector<std::int64_t>> dims;
  std::string type;
  bool has_components = false;
  std::vector<TargetArgument> targets;
  bool modulus = false;
  std::optional<double> range;
  std::string preset;
  std::vector<int> axes;
  std::vector<std::int64_t> brick;
  int lanes = 0;
  std::optional<double> fill;
  std::string model;
  bool embed_model = false;
  bool ship_decoder = false;
  bool neural = false;
  std::vector<std::int64_t> box_origin;
  std::vector<std::int64_t> box_extents;
  std::vector<std::int64_t> box_steps;
  int level = 0;
};

struct FieldFileArguments {
  std::string type;
  std::string parity;
  std::string selection;
  std::optional<int> ls;
  bool little_endian = false;
  bool fifth_axis_first = false;
  bool keep_order = false;
  bool file_per_vector = false;
};

struct VectorArguments {
  std::vector<int> block;
  std::optional<int> basis;
  std::optional<int> nsingle;
  bool optimal = false;
  std::string eigenvalues;
};

struct Arguments {
  MPI_Comm comm = MPI_COMM_WORLD;
  ProgressCallback progress;
  /// Shows a notice at once, where the user should not have to wait for the outcome.
  std::function<void(std::string const&)> warn;
  std::string command;
  /// The long names of the options that were given.
  std::vector<std::string> given;
  std::string path;
  std::string output;
  std::vector<int> dims;
  std::vector<int> layout;
  std::optional<int> nmax;
  std::int64_t buffer_mib = 64;
  bool force = false;
  bool json = false;
  bool no_verify = false;
  bool no_gs = false;
  bool deep = false;
  bool legacy_order = false;
  std::string folders;
  // For field sets.
  std::optional<std::string> field;
  std::optional<int> number;
  std::vector<std::string> names;
  std::optional<int> keep;
  bool duplicates = false;
  bool last = false;
  bool all = false;
  bool dry_run = false;
  std::string save_to;
  bool drop_tail = false;
  // For gauge files.
  std::string to;
  /// 0 unless --precision is given.
  int bits = 0;
  std::optional<int> configuration;
  bool two_rows = false;
  bool no_plaquette = false;
  FieldFileArguments field_files;
  VectorArguments vectors;
  BrickArguments bricks;
};

struct Outcome {
  /// For --json.
  Json facts = Json::object();
  /// For people, on standard output.
  std::string text;
  /// For standard error. Any damage makes the exit status 1.
  std::vector<std::string> notices;
  std::vector<std::string> damage;
};

/// Local. Whether the command's data goes to standard output, so that its report must not.
bool writes_to_standard_output(Arguments const& arguments);

// All of these are collective.

/// Detects the format, and runs its command.
Outcome run_command(Arguments const& arguments);

Outcome run_cevec_command(Arguments const& arguments);

bool converts_vectors(Arguments const& arguments);
Outcome convert_vectors(Arguments const& arguments);

bool is_field_set(Arguments const& arguments);
Outcome run_fields_command(Arguments const& arguments);
Outcome show_field_writers(Arguments const& arguments);

bool is_brick_file(Arguments const& arguments);
Outcome run_brick_command(Arguments const& arguments);

bool is_field_file(Arguments const& arguments);
Outcome run_field_file_command(Arguments const& arguments);

bool is_table_file(Arguments const& arguments);
Outcome run_table_command(Arguments const& arguments);

bool is_gauge_file(Arguments const& arguments);
Outcome run_gauge_command(Arguments const& arguments);

}  // namespace latkit::cli
