// The commands on brick streams and their models.
#include <latkit/io/bricks/array_files.hpp>
#include <latkit/io/bricks/files.hpp>

#include "commands.hpp"
#include "display.hpp"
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
  return !model.empty() && model != "builtin" && model != "fitted";
}

std::shared_ptr<codec::BrickModel const> pretrained_model(Arguments const& arguments) {
  std::string const& name = arguments.bricks.model;
  if (!names_a_file(name)) return nullptr;
  return on_every_rank<std::shared_ptr<codec::BrickModel const>>(
      arguments, [&] { return io::load_brick_model(name); });
}

/// An output replaces neither the model nor the fields that it is made from.
io::FileSaveOptions saving_options(Arguments const& arguments) {
  io::FileSaveOptions saving{.overwrite = arguments.force, .inputs = arguments.names};
  if (names_a_file(arguments.bricks.model)) saving.inputs.push_back(arguments.bricks.model);
  return saving;
}

std::string extents_text(std::span<std::int64_t const> extents) {
  std::string text;
  for (std::int64_t const extent : extents) text += concat(text.empty() ? "" : "x", extent);
  return text;
}

std::string hash_text(std::uint64_t hash) {
  return concat(std::hex, std::setfill('0'), std::setw(16), hash);
}

Outcome describe_stream(codec::BrickInfo const& info) {
  double const ratio = static_cast<double>(info.raw_bytes) / static_cast<double>(info.stream_bytes);
  double const bits = info.raw_bytes > 0 ? 8 * info.value_bytes / ratio : 0;
  std::string const type = info.value_bytes == 4 ? "f32" : "f64";
  Outcome outcome;
  outcome.facts = {
      {"format", "bricks"},
      {"version", info.version},
      {"type", type},
      {"dims", info.extents},
      {"components", info.components},
      {"brick", to_json(info.brick)},
      {"bricks", info.bricks},
      {"lanes", info.lanes},
      {"transform", info.transform},
      {"target", {{"kind", to_string(info.target.kind)}, {"value", info.target.value}}},
      {"fill", info.fill ? Json(*info.fill) : Json()},
      {"model", info.model_hash ? Json(hash_text(*info.model_hash)) : Json()},
      {"value_hash", hash_text(info.value_hash)},
      {"bytes", info.stream_bytes},
      {"header_bytes", info.header_bytes},
      {"index_bytes", info.index_bytes},
      {"raw_bytes", info.raw_bytes},
      {"ratio", ratio},
      {"bits_per_value", bits}};
  outcome.text =
      labelled("format", concat("brick stream, version ", info.version)) +
      labelled("values",
               concat(extents_text(info.extents), " ", type,
                      info.components > 1 ? concat(", ", info.components, " components") : "")) +
      labelled("target", concat(to_string(info.target.kind), " ", exact_text(info.target.value))) +
      (info.fill ? labelled("fill", exact_text(*info.fill)) : "") +
      labelled("bricks", concat(info.bricks, " of ", info.brick[0], "x", info.brick[1], "x",
                                info.brick[2], ", ", info.transform, ", ", info.lanes, " lanes")) +
      (info.model_hash ? labelled("model", hash_text(*info.model_hash)) : "") +
      labelled("size", concat(size_text(info.stream_bytes), ", ratio ", fixed(ratio, 2), ", ",
                              fixed(bits, 3), " bits a value")) +
      labelled("value hash", hash_text(info.value_hash));
  return outcome;
}

Outcome describe_work(codec::BrickReport const& report, std::string const& written) {
  Outcome outcome = describe_stream(report.info);
  add_report(outcome, report);
  if (!written.empty()) outcome.text += concat("wrote ", written, "\n");
  return outcome;
}

codec::BrickOptions encoding_options(Arguments const& all, codec::ErrorTarget const& target) {
  BrickArguments const& arguments = all.bricks;
  codec::BrickOptions options{.target = target,
                              .preset = arguments.preset == "best" ? codec::BrickPreset::best
                                                                   : codec::BrickPreset::standard,
                              .lanes = arguments.lanes,
                              .fill = arguments.fill,
                              .model = pretrained_model(all),
                              .embed_model = arguments.embed_model};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (arguments.brick.size() != 1 && axis >= arguments.brick.size()) break;
    options.brick.values[axis] = static_cast<int>(
        std::min<std::int64_t>(arguments.brick[axis % arguments.brick.size()], INT32_MAX));
  }
  if (arguments.model == "builtin") options.fit = codec::BrickFit::nothing;
  if (arguments.model == "fitted") options.fit = codec::BrickFit::taps_and_tables;
  if (arguments.embed_model && !options.model) refuse("", "--embed-model needs --model FILE");
  return options;
}

std::vector<codec::ErrorTarget> targets_of(BrickArguments const& arguments) {
  std::vector<codec::ErrorTarget> targets;
  targets.reserve(arguments.psnr.size() + arguments.relative.size() + arguments.absolute.size());
  for (double const value : arguments.psnr) targets.push_back(codec::ErrorTarget::psnr(value));
  for (double const value : arguments.relative)
    targets.push_back(codec::ErrorTarget::relative(value));
  for (double const value : arguments.absolute)
    targets.push_back(codec::ErrorTarget::absolute(value));
  return targets;
}

io::ArrayFile input_file(BrickArguments const& arguments, std::string const& path,
                         std::size_t number) {
  auto const& dims = arguments.dims;
  return {path, dims.empty() ? std::vector<std::int64_t>() : dims[number % dims.size()],
          arguments.type == "f32"   ? 4
          : arguments.type == "f64" ? 8
                                    : 0};
}

Outcome compress_array(Arguments const& arguments) {
  auto const targets = targets_of(arguments.bricks);
  if (targets.size() != 1) refuse("", "give one of --psnr, --rel and --abs");
  if (arguments.bricks.dims.size() > 1) refuse("", "give --dims once");
  codec::BrickOptions options = encoding_options(arguments, targets[0]);
  options.progress = arguments.progress;
  return describe_work(io::compress_file(BrickHost(), arguments.comm,
                                         input_file(arguments.bricks, arguments.path, 0),
                                         arguments.output, options, saving_options(arguments)),
                       arguments.output);
}

Outcome describe_model(codec::BrickModel const& model) {
  std::string const hash = hash_text(model.hash());
  return {{{"format", "brick-model"}, {"model", hash}},
          labelled("format", "brick model") + labelled("model", hash)};
}

Outcome train_model(Arguments const& arguments) {
  BrickArguments const& own = arguments.bricks;
  auto targets = targets_of(own);
  if (targets.empty())
    targets = {codec::ErrorTarget::psnr(60), codec::ErrorTarget::psnr(80),
               codec::ErrorTarget::psnr(100), codec::ErrorTarget::relative(1e-3),
               codec::ErrorTarget::relative(1e-4)};
  if (own.dims.size() > 1 && own.dims.size() != arguments.names.size())
    refuse("", "give --dims once, or once for each field");
  codec::BrickOptions options = encoding_options(arguments, targets[0]);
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
      for (codec::ErrorTarget const& target : targets) {
        options.target = target;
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
  codec::BrickReadOptions const options{.origin = arguments.bricks.box_origin,
                                        .model = pretrained_model(arguments),
                                        .progress = arguments.progress};
  if (arguments.command == "decompress") {
    auto const report = io::decompress_file(BrickHost(), arguments.comm, path,
                                            {arguments.output, arguments.bricks.box_extents},
                                            options, saving_options(arguments));
    Outcome outcome = describe_work(report, arguments.output);
    outcome.facts["bytes_read"] = report.total.bytes;
    outcome.facts["bricks_read"] = report.bricks;
    return outcome;
  }
  auto const report = io::verify_bricks(BrickHost(), arguments.comm, path, options);
  Outcome outcome = describe_work(report, "");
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

bool is_brick_file(Arguments const& arguments) {
  return kind_of_brick_file(arguments) != io::BrickFile::no;
}

Outcome run_brick_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  if (command == "train") return train_model(arguments);
  if (command == "compress") return compress_array(arguments);
  if (command != "info" && command != "verify" && command != "decompress") {
    refuse(arguments.path, "is a brick stream or model, which \"", command, "\" does not take");
  }
  if (command != "decompress" && kind_of_brick_file(arguments) == io::BrickFile::model) {
    return describe_model(*on_every_rank<std::shared_ptr<codec::BrickModel const>>(
        arguments, [&] { return io::load_brick_model(arguments.path); }));
  }
  return run_on_stream(arguments);
}

}  // namespace latkit::cli
