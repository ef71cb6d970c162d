// The commands on brick streams and their models.
#include <sys/stat.h>

#include <latkit/io/bricks/array_files.hpp>
#include <latkit/io/bricks/files.hpp>
#include <latkit/io/bricks/pipes.hpp>

#include "brick_display.hpp"
#include "commands.hpp"
#include "interruption.hpp"

namespace latkit::cli {
namespace {

using BrickHost = Kokkos::DefaultHostExecutionSpace;

/// Collective. For calls that are local.
template <class Result>
Result on_every_rank(Arguments const& arguments, std::function<Result()> const& call) {
  Result result{};
  Communicator(arguments.comm).collectively([&] { result = call(); });
  return result;
}

bool names_a_file(std::string const& model) {
  return !model.empty() && model != "builtin" && model != "fitted" && model != "neural";
}

std::shared_ptr<codec::BrickModel const> pretrained_model(Arguments const& arguments) {
  std::string const& name = arguments.bricks.model;
  if (!names_a_file(name)) return nullptr;
  return on_every_rank<std::shared_ptr<codec::BrickModel const>>(
      arguments, [&] { return io::load_brick_model(name); });
}

/// An output replaces neither the model nor the fields that it is made from.
io::FileSaveOptions saving_options(Arguments const& arguments) {
  io::FileSaveOptions saving{.overwrite = arguments.force,
                             .inputs = arguments.names,
                             .buffer_bytes = arguments.buffer_mib << 20};
  if (names_a_file(arguments.bricks.model)) saving.inputs.push_back(arguments.bricks.model);
  return saving;
}

/// All but the target.
codec::BrickOptions encoding_options(Arguments const& all) {
  BrickArguments const& arguments = all.bricks;
  codec::BrickOptions options{.lanes = arguments.lanes,
                              .fill = arguments.fill,
                              .model = pretrained_model(all),
                              .embed_model = arguments.embed_model,
                              .axes = arguments.axes,
                              .bound_modulus = arguments.modulus,
                              .range = arguments.range,
                              .ship_decoder = arguments.ship_decoder};
  if (arguments.preset == "best") options.preset = codec::BrickPreset::best;
  if (arguments.preset == "fast") options.preset = codec::BrickPreset::fast;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (arguments.brick.size() != 1 && axis >= arguments.brick.size()) break;
    options.brick.values[axis] = static_cast<int>(
        std::min<std::int64_t>(arguments.brick[axis % arguments.brick.size()], INT32_MAX));
  }
  if (arguments.model == "builtin") options.fit = codec::BrickFit::nothing;
  if (arguments.model == "fitted") options.fit = codec::BrickFit::taps_and_tables;
  if (arguments.model == "neural") options.fit = codec::BrickFit::neural;
  if (arguments.embed_model && !options.model) refuse("", "--embed-model needs --model FILE");
  return options;
}

void set_target(codec::BrickOptions& options, TargetArgument const& target,
                BrickArguments const& arguments) {
  using Kind = codec::ErrorTarget::Kind;
  std::map<std::string, Kind> const kinds{{"--abs", Kind::absolute},
                                          {"--rel", Kind::relative},
                                          {"--pwrel", Kind::pointwise},
                                          {"--psnr", Kind::psnr},
                                          {"--ratio", Kind::ratio}};
  options.target = {kinds.at(target.option), std::ranges::max(target.values)};
  options.component_bounds.clear();
  if (target.values.size() == 1) return;
  if (!arguments.has_components) {
    refuse("", target.option, " has ", target.values.size(),
           " bounds; give --components if the fastest axis holds as many components");
  }
  options.component_bounds = target.values;
}

io::ArrayFile input_file(BrickArguments const& arguments, std::string const& path,
                         std::size_t number) {
  auto const& dims = arguments.dims;
  return {.path = path,
          .extents = dims.empty() ? std::vector<std::int64_t>() : dims[number % dims.size()],
          .type = arguments.type,
          .has_components = arguments.has_components};
}

/// Collective. Only rank 0 has the pipes, so it works alone on them, and only it gets their
/// outcome.
Outcome through_pipes_or_files(Arguments const& arguments, std::function<Outcome()> const& on_pipes,
                               std::function<Outcome()> const& on_files) {
  Communicator const ranks(arguments.comm);
  bool has_pipe = false;
  Outcome outcome;
  ranks.on_root([&] {
    has_pipe = io::is_pipe(arguments.path) || io::is_pipe(arguments.output);
    if (has_pipe) outcome = on_pipes();
  });
  ranks.broadcast(has_pipe);
  if (!has_pipe) outcome = on_files();
  outcome.text +=
      concat("wrote ", arguments.output == "-" ? "standard output" : arguments.output, "\n");
  return outcome;
}

Outcome compress_array(Arguments const& arguments) {
  BrickArguments const& own = arguments.bricks;
  if (own.targets.size() != 1) refuse("", "give one of --abs, --rel, --pwrel, --psnr and --ratio");
  if (own.dims.size() > 1) refuse("", "give --dims once");
  codec::BrickOptions options = encoding_options(arguments);
  set_target(options, own.targets[0], own);
  options.progress = arguments.progress;
  io::ArrayFile const array = input_file(own, arguments.path, 0);
  io::FileSaveOptions const saving = saving_options(arguments);
  std::string const& output = arguments.output;
  auto const describe = [&](codec::BrickReport const& report) {
    Outcome outcome = describe_work(report);
    if (own.modulus && !report.info.is_complex)
      outcome.notices.push_back("--modulus changes nothing, since the values are not complex");
    return outcome;
  };
  return through_pipes_or_files(
      arguments,
      [&] { return describe(io::compress_pipe(BrickHost(), array, output, options, saving)); },
      [&] {
        return describe(
            io::compress_file(BrickHost(), arguments.comm, array, output, options, saving));
      });
}

codec::BrickReadOptions reading_options(Arguments const& arguments) {
  return {.origin = arguments.bricks.box_origin,
          .model = pretrained_model(arguments),
          .progress = arguments.progress,
          .level = arguments.bricks.level,
          .steps = arguments.bricks.box_steps};
}

Outcome decompress_stream(Arguments const& arguments) {
  codec::BrickReadOptions const options = reading_options(arguments);
  io::ArrayFile array{arguments.output, arguments.bricks.box_extents};
  if (arguments.to == "raw") array.format = io::ArrayFormat::raw;
  if (arguments.to == "npy") array.format = io::ArrayFormat::npy;
  io::FileSaveOptions const saving = saving_options(arguments);
  std::string const& path = arguments.path;
  auto const describe = [&](codec::BrickReport const& report) {
    return describe_decoding(report, options.level, array.extents);
  };
  return through_pipes_or_files(
      arguments,
      [&] { return describe(io::decompress_pipe(BrickHost(), path, array, options, saving)); },
      [&] {
        return describe(
            io::decompress_file(BrickHost(), arguments.comm, path, array, options, saving));
      });
}

Outcome train_model(Arguments const& arguments) {
  BrickArguments const& own = arguments.bricks;
  auto targets = own.targets;
  if (targets.empty()) {
    targets = {{"--psnr", {60}},
               {"--psnr", {80}},
               {"--psnr", {100}},
               {"--rel", {1e-3}},
               {"--rel", {1e-4}}};
  }
  if (own.dims.size() > 1 && own.dims.size() != arguments.names.size())
    refuse("", "give --dims once, or once for each field");
  codec::BrickOptions options = encoding_options(arguments);
  if (own.neural) options.fit = codec::BrickFit::neural;
  Outcome outcome;
  Communicator(arguments.comm).on_root([&] {
    // Leaving out MODEL would otherwise replace the first field.
    std::string const place = io::PosixStorage::canonical(arguments.path);
    if (io::PosixStorage::kind(place) != PathKind::missing &&
        io::brick_file_kind(place) != io::BrickFile::model) {
      refuse(arguments.path, "exists and is not a model, so it is not replaced");
    }
    codec::BrickTrainer<BrickHost> trainer{BrickHost()};
    for (std::size_t i = 0; i < arguments.names.size(); ++i) {
      for (TargetArgument const& target : targets) {
        set_target(options, target, own);
        io::add_training_file(trainer, input_file(own, arguments.names[i], i), options);
      }
    }
    codec::BrickModel const model = trainer.train();
    outcome = describe_model(model);
    catch_signals();
    io::save_brick_model(arguments.path, model, outcome.notices, saving_options(arguments));
  });
  outcome.text += concat("wrote ", arguments.path, "\n");
  return outcome;
}

Outcome run_on_stream(Arguments const& arguments) {
  std::string const& path = arguments.path;
  if (arguments.command == "info") {
    return describe_stream(
        on_every_rank<codec::BrickInfo>(arguments, [&] { return io::read_brick_info(path); }));
  }
  auto const report =
      io::verify_bricks(BrickHost(), arguments.comm, path, reading_options(arguments));
  Outcome outcome = describe_work(report);
  add_damage(outcome, report.damage);
  outcome.text += report.ok() ? "ok\n" : "DAMAGED\n";
  return outcome;
}

io::BrickFile kind_of_brick_file(Arguments const& arguments) {
  io::BrickFile kind = io::BrickFile::no;
  Communicator const ranks(arguments.comm);
  ranks.on_root([&] { kind = io::brick_file_kind(arguments.path); });
  ranks.broadcast(kind);
  return kind;
}

}  // namespace

bool writes_to_standard_output(Arguments const& arguments) {
  if (arguments.output == "-")
    return arguments.command.empty() || arguments.command.ends_with("compress");
  struct stat output{};
  struct stat standard{};
  return arguments.command.ends_with("compress") && arguments.output != "/dev/null" &&
         stat(arguments.output.c_str(), &output) == 0 && fstat(STDOUT_FILENO, &standard) == 0 &&
         output.st_dev == standard.st_dev && output.st_ino == standard.st_ino;
}

bool is_brick_file(Arguments const& arguments) {
  return kind_of_brick_file(arguments) != io::BrickFile::no;
}

Outcome run_brick_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  if (command == "train") return train_model(arguments);
  if (command == "compress") return compress_array(arguments);
  if (command == "decompress") return decompress_stream(arguments);
  if (command != "info" && command != "verify") {
    refuse(arguments.path, "is a brick stream or model, which \"", command, "\" does not take");
  }
  if (kind_of_brick_file(arguments) == io::BrickFile::model) {
    return describe_model(*on_every_rank<std::shared_ptr<codec::BrickModel const>>(
        arguments, [&] { return io::load_brick_model(arguments.path); }));
  }
  return run_on_stream(arguments);
}

}  // namespace latkit::cli
