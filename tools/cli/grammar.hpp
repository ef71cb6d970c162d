// The commands and options that the program takes.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <common/extents.hpp>
#include <latkit/io/eigenpacks/info.hpp>
#include <latkit/io/field_files/info.hpp>

#include "commands.hpp"
#include "messages.hpp"

namespace latkit::cli {

/// Extents as "16.16.16.32"; commas and "x" separate them too.
inline std::vector<int> parse_extents(std::string const& option, std::string_view text) {
  std::vector<int> extents;
  for (std::string_view const part : tools::split_at(text, ".,xX")) {
    extents.push_back(tools::number_in<int>(part).value_or(0));
  }
  if (extents.size() < 4 || extents.size() > 5 ||
      *std::min_element(extents.begin(), extents.end()) < 1) {
    throw CLI::ValidationError(option, in_quotes(text) + " is not four or five positive extents");
  }
  return extents;
}

/// Decimal only: CLI11 would read "010" as octal.
inline int parse_count(std::string const& option, std::string const& text, int smallest) {
  int const count = tools::number_in<int>(text).value_or(-1);
  if (count < smallest) {
    throw CLI::ValidationError(option,
                               concat(in_quotes(text), " is not a whole number from ", smallest));
  }
  return count;
}

inline CLI::Option* add_parsed(CLI::App* command, std::string const& name, std::string const& type,
                               std::string const& help,
                               std::function<void(std::string const&)> const& parse) {
  return command->add_option_function<std::string>(name, parse, help)->type_name(type);
}

inline CLI::App* add_path_command(CLI::App& app, Arguments& arguments, std::string const& name,
                                  std::string const& help) {
  CLI::App* const command = app.add_subcommand(name, help);
  command->callback([&arguments, command, name] {
    arguments.command = name;
    for (CLI::Option const* const option : command->parse_order()) {
      arguments.given.push_back(option->get_name());
    }
  });
  command->add_option("PATH", arguments.path, "The set's folder, or the file")->required();
  command->add_flag("--json", arguments.json, "Print one JSON object");
  return command;
}

inline void add_buffer_option(CLI::App* command, Arguments& arguments) {
  add_parsed(
      command, "--buffer", "MIB", "Working memory of each rank (default 64)",
      [&](std::string const& text) { arguments.buffer_mib = parse_count("--buffer", text, 1); });
}

inline void define_field_set_commands(CLI::App& app, Arguments& arguments) {
  add_path_command(app, arguments, "list", "Print a set's names or a file's records, one a line")
      ->add_flag("--duplicates", arguments.duplicates, "Only those that repeat");

  CLI::App* const repair =
      add_path_command(app, arguments, "repair", "Move a field set's torn tail aside");
  repair->add_flag("--all", arguments.all, "Also check every field, and name the damaged ones");
  repair->add_flag("--dry-run", arguments.dry_run, "Change nothing");
  repair->add_flag("--force", arguments.force, "Go on although flushed fields are lost");

  CLI::App* const truncate = add_path_command(
      app, arguments, "truncate", "Keep a field set's first fields, and move the rest aside");
  // Not as "extra arguments", which CLI11 splits at the commas if they are in brackets.
  CLI::Option* const names =
      truncate->add_option("NAME", arguments.names, "The fields to keep, in order")
          ->expected(-(1 << 24))
          ->allow_extra_args(false)
          ->take_all()
          ->option_text("...");
  add_parsed(truncate, "--keep", "N", "Keep the first N, in place of their names",
             [&](std::string const& text) { arguments.keep = parse_count("--keep", text, 0); })
      ->excludes(names);
  for (CLI::App* const command : {repair, truncate}) {
    CLI::Option* const save_to =
        command->add_option("--save-to", arguments.save_to, "Keep what is cut below this folder");
    command->add_flag("--drop-tail", arguments.drop_tail, "Do not keep what is cut")
        ->excludes(save_to);
    add_buffer_option(command, arguments);
  }

  add_path_command(app, arguments, "writers",
                   "Describe the writers of field sets in or below PATH");
}

inline void define_conversion(CLI::App* convert, Arguments& arguments) {
  std::vector<std::string> formats{"nersc", "ildg", "milc", "openqcd", "lat", "lati", "txt"};
  for (std::string_view const name : io::field_file_format_names) {
    if (name != "openqcd-spinor") formats.emplace_back(name);
  }
  formats.insert(formats.end(), io::eigen_format_names.begin(), io::eigen_format_names.end());
  convert->add_option("DST", arguments.output, "The new file or folder")->required();
  convert->add_option("--to", arguments.to, "Its format")
      ->transform(CLI::IsMember(formats, CLI::ignore_case))
      ->required();
  convert
      ->add_option("--precision", arguments.bits,
                   "Bits of each number (default: as they are; 64 for links, 32 for MILC's)")
      ->check(CLI::IsMember({32, 64}));
  add_parsed(convert, "--number", "K", "Only this record, or table of an archive, from 0",
             [&](std::string const& text) { arguments.number = parse_count("--number", text, 0); });
  add_parsed(convert, "--layout", "X.Y.Z.T[.S]", "Files along each axis",
             [&](std::string const& text) { arguments.layout = parse_extents("--layout", text); });
  convert->add_flag("--no-verify", arguments.no_verify, "Go on although a check of PATH fails");
  convert->add_flag("--force", arguments.force, "Replace what exists");
}

inline void define_vector_options(CLI::App* convert, Arguments& arguments) {
  VectorArguments& own = arguments.vectors;
  add_parsed(convert, "--block", "X.Y.Z.T[.S]", "Compress eigenvectors in such blocks",
             [&](std::string const& text) { own.block = parse_extents("--block", text); });
  add_parsed(convert, "--basis", "N", "The number of basis vectors",
             [&](std::string const& text) { own.basis = parse_count("--basis", text, 1); });
  convert->add_flag("--optimal", own.optimal, "Fit the basis to all vectors");
  add_parsed(convert, "--nsingle", "N", "For cevec: only N basis vectors keep 32 bits",
             [&](std::string const& text) { own.nsingle = parse_count("--nsingle", text, 0); });
  add_parsed(convert, "--nmax", "N", "Only the first N eigenvectors",
             [&](std::string const& text) { arguments.nmax = parse_count("--nmax", text, 0); });
  convert->add_option("--eigenvalues", own.eigenvalues, "A text file with one a line")
      ->type_name("FILE");
  convert->add_flag("--legacy-order", arguments.legacy_order, "The set has GPT's order of 2020");
  convert->add_option("--folders", arguments.folders, "Whose rule puts a cevec set into folders")
      ->transform(CLI::IsMember({"gpt", "qlattice"}, CLI::ignore_case));
}

inline void define_field_file_options(CLI::App& app, FieldFileArguments& own) {
  std::map<std::string, std::string> types{{"f32", "float32"},   {"f64", "float64"},
                                           {"c64", "complex64"}, {"c128", "complex128"},
                                           {"i32", "int32"},     {"i64", "int64"}};
  for (std::string_view const name : std::span(io::number_type_names).subspan(1)) {
    types.emplace(name, name);
  }
  for (char const* const name : {"info", "list", "verify", "dump", "convert"}) {
    CLI::App* const command = app.get_subcommand(name);
    command->add_option("--type", own.type, "The numbers of a Qlattice file, such as f32 or c128")
        ->transform(CLI::CheckedTransformer(types, CLI::ignore_case).description("TYPE"));
    command->add_flag("--little-endian", own.little_endian,
                      "Qlattice's save_direct wrote the file");
    command->add_option("--parity", own.parity, "Of Grid's fields on half the sites (default odd)")
        ->transform(CLI::IsMember({"even", "odd", "all"}, CLI::ignore_case));
    add_parsed(command, "--ls", "N", "The fifth extent of QUDA's vectors",
               [&](std::string const& text) { own.ls = parse_count("--ls", text, 1); });
    command->add_flag("--fifth-first", own.fifth_axis_first,
                      "A file of QIO lists its fifth axis first");
  }
  CLI::App* const convert = app.get_subcommand("convert");
  convert->add_flag("--keep-order", own.keep_order,
                    "Do not reorder a propagator's indices from or for Qlattice");
  convert->add_option("--selection", own.selection, "The field selection of an .sfield");
  convert->add_flag("--file-per-vector", own.file_per_vector, "Write a Hadrons pack as a folder");
}

inline void define_gauge_options(CLI::App& app, Arguments& arguments) {
  CLI::App* const convert = app.get_subcommand("convert");
  convert->add_flag("--two-rows", arguments.two_rows,
                    "For NERSC and ILDG: leave out each link's third row");
  add_parsed(app.get_subcommand("list"), "--dims", "X.Y.Z.T", "The lattice of a bare ILDG file",
             [&](std::string const& text) { arguments.dims = parse_extents("--dims", text); });
  CLI::App* const verify = app.get_subcommand("verify");
  for (CLI::App* const command : {verify, convert}) {
    command->add_flag("--no-plaquette", arguments.no_plaquette,
                      "A gauge file's stated plaquette and link trace may be wrong");
  }
  for (CLI::App* const command : {app.get_subcommand("info"), verify, convert}) {
    add_parsed(command, "--configuration", "K", "Which gauge field of a LIME file, from 0",
               [&](std::string const& text) {
                 arguments.configuration = parse_count("--configuration", text, 0);
               });
  }
}

inline double parse_real(std::string const& option, std::string const& text) {
  auto const number = tools::number_in<double>(text);
  if (!number)
    throw CLI::ValidationError(option, in_quotes(text) + " is not a number such as 0.001 or 1e-3");
  return *number;
}

inline std::vector<std::int64_t> parse_sizes(std::string const& option, std::string const& text,
                                             std::size_t most) {
  auto const sizes = tools::parse_sizes(text);
  if (!sizes || sizes->size() > most) {
    throw CLI::ValidationError(
        option, concat(in_quotes(text), " is not 1 to ", most, " extents such as 64x64x32"));
  }
  return *sizes;
}

inline void parse_box(std::string const& text, BrickArguments& arguments) {
  for (std::string_view const part : tools::split_at(text, ",")) {
    auto const ends = tools::parse_sizes(part, ":");
    if (!ends || ends->size() < 2 || ends->size() > 3 || (*ends)[0] >= (*ends)[1] ||
        ends->back() == 0) {
      throw CLI::ValidationError(
          "--box", in_quotes(part) + " is not a range FIRST:END[:STEP] with FIRST below END");
    }
    std::int64_t const step = ends->size() == 3 ? ends->back() : 1;
    arguments.box_origin.push_back((*ends)[0]);
    arguments.box_extents.push_back(((*ends)[1] - (*ends)[0] - 1) / step + 1);
    arguments.box_steps.push_back(step);
  }
}

/// One bound, or one for each component.
inline std::vector<double> parse_bounds(std::string const& option, std::string const& text) {
  auto const parts = tools::split_at(text, ",");
  auto const is_digits = [](std::string_view part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  // "0,001" and "1,5e-3" may be one number with a decimal comma.
  if (parts.size() == 2 && is_digits(parts[0]) &&
      is_digits(parts[1].substr(0, parts[1].find_first_of("eE")))) {
    throw CLI::ValidationError(
        option, concat(in_quotes(text), " is ambiguous: write ", parts[0], ".", parts[1],
                       " for one bound, or ", parts[0], ".0,", parts[1], " for two components"));
  }
  std::vector<double> bounds;
  bounds.reserve(parts.size());
  for (std::string_view const part : parts) bounds.push_back(parse_real(option, std::string(part)));
  return bounds;
}

/// As "0,1,3", where x, y and z may stand for 0, 1 and 2.
inline std::vector<int> parse_axes(std::string const& text) {
  std::vector<int> axes;
  for (std::string_view const part : tools::split_at(text, ",")) {
    auto const letter =
        part.size() == 1 ? std::string_view("xyzXYZ").find(part) : std::string::npos;
    axes.push_back(letter != std::string::npos ? static_cast<int>(letter % 3)
                                               : tools::number_in<int>(part).value_or(-1));
    if (axes.back() < 0 || axes.size() > 3) {
      throw CLI::ValidationError("--axes",
                                 in_quotes(text) + " is not 1 to 3 axes such as x,y or 0,1,3");
    }
  }
  return axes;
}

inline void define_encoding_options(CLI::App* command, BrickArguments& own) {
  auto const add_repeated = [&](std::string const& name, std::string const& type,
                                std::string const& help,
                                std::function<void(std::string const&)> const& parse) {
    add_parsed(command, name, type, help, parse)->trigger_on_parse();
  };
  add_repeated(
      "--dims", "NXxNYxNZ", "A raw file's extents, x fastest",
      [&](std::string const& text) { own.dims.push_back(parse_sizes("--dims", text, 9)); });
  command
      ->add_option("--type", own.type,
                   "A raw file's type, if its ending does not say: f16, f32, f64, c64, c128, i8 to "
                   "i64, u8 to u64")
      ->type_name("TYPE");
  command->add_flag("--components", own.has_components,
                    "The fastest axis holds each point's components");
  auto const add_target = [&](std::string const& name, std::string const& type,
                              std::string const& help) {
    add_repeated(
        name, type, help, [&own, name, takes_list = type.ends_with(']')](auto const& text) {
          own.targets.push_back(
              {name, takes_list ? parse_bounds(name, text) : std::vector{parse_real(name, text)}});
        });
  };
  add_target("--abs", "E[,E...]", "The largest error, or each component's; 0 is lossless");
  add_target("--rel", "E[,E...]", "The same, over the range of the values");
  add_target("--pwrel", "E[,E...]", "The same, over each value's magnitude; keeps signs and zeros");
  add_target("--psnr", "DB", "The least peak signal-to-noise ratio");
  add_target("--ratio", "R", "The least size of the values, over that of the stream");
  command->add_flag("--modulus", own.modulus,
                    "--abs or --rel bounds a complex error's modulus, not just each part");
  add_parsed(command, "--range", "R", "For --rel and --psnr, in place of the values' own range",
             [&](std::string const& text) { own.range = parse_real("--range", text); });
  command->add_option("--preset", own.preset, "best is smaller and slower, and fast the reverse")
      ->transform(CLI::IsMember({"default", "best", "fast"}, CLI::ignore_case));
  add_parsed(command, "--axes", "A[,B[,C]]",
             "The axes that a brick spans, where x is 0 (default: the smooth ones)",
             [&](std::string const& text) { own.axes = parse_axes(text); });
  add_parsed(command, "--brick", "N|NXxNYxNZ", "A brick's extents",
             [&](std::string const& text) { own.brick = parse_sizes("--brick", text, 3); });
  add_parsed(command, "--lanes", "8|16|32", "Interleaved entropy coders",
             [&](std::string const& text) { own.lanes = parse_count("--lanes", text, 1); });
  add_parsed(command, "--fill", "VALUE", "A marker for missing values, which is kept exactly",
             [&](std::string const& text) { own.fill = parse_real("--fill", text); });
}

inline void define_brick_commands(CLI::App& app, Arguments& arguments) {
  BrickArguments& own = arguments.bricks;
  CLI::App* const compress = add_path_command(app, arguments, "compress",
                                              "Compress a .npy or raw file within an error bound");
  compress->get_option("PATH")->description("The array; - is standard input");
  compress->add_option("OUT", arguments.output, "The brick stream; - is standard output")
      ->required();
  define_encoding_options(compress, own);
  compress->add_option("--model", own.model,
                       "builtin, fitted, neural, or a file from `latkit train`");
  compress->add_flag("--embed-model", own.embed_model, "Put that file's model into the stream");
  compress->add_flag("--ship-decoder", own.ship_decoder,
                     "Put the entropy model into the stream as a program");

  CLI::App* const decompress =
      add_path_command(app, arguments, "decompress", "Decode a brick stream, or a box of it");
  decompress->get_option("PATH")->description("The brick stream; - is standard input");
  decompress
      ->add_option("OUT", arguments.output,
                   "A raw file, or by its ending a .npy file; - is standard output")
      ->required();
  decompress->add_option("--to", arguments.to, "The format of OUT, whatever its ending")
      ->transform(CLI::IsMember({"raw", "npy"}, CLI::ignore_case));
  add_parsed(decompress, "--box", "X0:X1,Y0:Y1,Z0:Z1", "Half-open ranges; X0:X1:2 takes steps",
             [&](std::string const& text) { parse_box(text, own); });
  add_parsed(decompress, "--level", "N",
             "A preview at 1/2^N of the resolution, whose points --box then counts",
             [&](std::string const& text) { own.level = parse_count("--level", text, 0); });
  for (CLI::App* const command : {decompress, app.get_subcommand("verify")}) {
    command->add_option("--model", own.model, "The model file that a brick stream names");
  }

  CLI::App* const train = add_path_command(
      app, arguments, "train", "Train a brick model on your fields, and write it to PATH");
  train->add_option("FIELD", arguments.names, ".npy or raw files")->required();
  define_encoding_options(train, own);
  train->add_flag("--neural", own.neural, "Also train a network: smaller streams, slower decoding");
  for (CLI::App* const command : {compress, decompress, train}) {
    command->add_flag("--force", arguments.force, "Replace a file that exists");
    add_buffer_option(command, arguments);
  }
}

inline void define_commands(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", "latkit " LATKIT_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Exit status: 0 good, 1 damaged data or a failed check, 2 wrong usage, or not a kind of file "
      "that latkit reads.");
  app.add_flag("--json", arguments.json, "Print one JSON object");
  auto const add_command = [&](std::string const& name, std::string const& help) {
    CLI::App* const command = add_path_command(app, arguments, name, help);
    add_parsed(command, "--dims", "X.Y.Z.T[.S]", "The global lattice, where the set lacks it",
               [&](std::string const& text) { arguments.dims = parse_extents("--dims", text); });
    add_buffer_option(command, arguments);
    return command;
  };
  add_command("info", "Show geometry, contents and sizes");
  CLI::App* const verify =
      add_command("verify", "Check every checksum, and name each damaged file");
  verify->add_flag("--deep", arguments.deep, "Also check that each block's basis is orthonormal");
  verify->add_flag("--last", arguments.last, "Of a field set, read only the last field");
  add_command("index", "Build a set's index")
      ->add_flag("--force", arguments.force, "Not needed: an index is always rebuilt");

  CLI::App* const dump = add_command("dump", "Write the contents as NumPy files");
  dump->add_option("-o,--output", arguments.output, "The folder to write to; for a field, the file")
      ->required();
  CLI::Option* const field = add_parsed(dump, "--field", "NAME", "The field of a field set",
                                        [&](std::string const& text) { arguments.field = text; });
  add_parsed(dump, "--number", "K", "The field or record by its place in the list, from 0",
             [&](std::string const& text) { arguments.number = parse_count("--number", text, 0); })
      ->excludes(field);
  add_parsed(dump, "--nmax", "N", "Only the first N vectors",
             [&](std::string const& text) { arguments.nmax = parse_count("--nmax", text, 0); });
  dump->add_flag("--no-verify", arguments.no_verify, "Skip the checksums");
  for (CLI::App* const command : {verify, dump}) {
    command->add_flag("--legacy-order", arguments.legacy_order, "The set has GPT's order of 2020");
  }
  dump->add_flag("--force", arguments.force, "Overwrite files that exist");

  CLI::App* const repartition = add_command("repartition", "Copy a set to another file layout");
  repartition->add_option("DST", arguments.output, "The new set's folder")->required();
  add_parsed(repartition, "--layout", "X.Y.Z.T", "Files along each axis",
             [&](std::string const& text) {
               arguments.layout = parse_extents("--layout", text);
               if (arguments.layout.size() == 5 && arguments.layout[4] != 1) {
                 throw CLI::ValidationError("--layout",
                                            "the fifth axis cannot be split over files");
               }
             })
      ->required();
  repartition->add_flag("--no-gs", arguments.no_gs, "Do not record the lattice: GPT's exact text");
  repartition->add_option("--folders", arguments.folders, "Whose rule puts the files into folders")
      ->transform(CLI::IsMember({"gpt", "qlattice"}, CLI::ignore_case));
  repartition->add_flag("--force", arguments.force, "Replace a set that exists");
  define_field_set_commands(app, arguments);
  define_brick_commands(app, arguments);
  define_conversion(add_command("convert", "Write a file or a set in another format"), arguments);
  define_vector_options(app.get_subcommand("convert"), arguments);
  define_gauge_options(app, arguments);
  define_field_file_options(app, arguments.field_files);
}

}  // namespace latkit::cli
