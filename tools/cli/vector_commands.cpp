// `convert` on eigenvectors: compressing them, expanding a set, and going between sets' formats.
#include <latkit/io/eigenpacks/find.hpp>

#include "commands.hpp"
#include "display.hpp"
#include "field_file_options.hpp"
#include "vector_conversion.hpp"

namespace latkit::cli {
namespace {

io::EigenConvertOptions conversion_options(Arguments const& arguments) {
  VectorArguments const& own = arguments.vectors;
  io::EigenConvertOptions options{
      .block = own.block,
      .nbasis = own.basis,
      .kind = own.optimal ? BasisKind::optimal : BasisKind::leading,
      .input = {.nmax = arguments.nmax, .file = field_file_options(arguments)},
      .eigenvalue_file = own.eigenvalues,
      .dims = arguments.dims,
      .legacy_order = arguments.legacy_order,
      .nsingle = own.nsingle,
      .folders =
          arguments.folders == "qlattice" ? io::CevecFolders::qlattice : io::CevecFolders::gpt,
      .bits = arguments.bits,
      .file_per_vector = arguments.field_files.file_per_vector,
      .overwrite = arguments.force};
  if (auto const set = named<io::EigenFormat>(io::eigen_format_names, arguments.to)) {
    options.to = *set;
  } else if (auto const file = field_file_format(arguments.to)) {
    options.to = *file;
  } else {
    refuse(arguments.path, "eigenvectors cannot be written as ", arguments.to);
  }
  for (Parity const parity : {Parity::even, Parity::odd, Parity::all}) {
    if (arguments.field_files.parity == to_string(parity)) options.input.parity = parity;
  }
  if (auto const& layout = arguments.layout; !layout.empty()) {
    if (layout.size() < 4 || (layout.size() > 4 && layout[4] != 1)) {
      refuse(arguments.output, "--layout gives the files along x, y, z and t");
    }
    options.layout = Coord<4>{layout[0], layout[1], layout[2], layout[3]};
  }
  return options;
}

std::string error_table(std::vector<double> const& errors) {
  std::string text = "vector  relative error\n";
  for (std::size_t j = 0; j < errors.size(); ++j) {
    text += concat(std::setw(6), j, "  ", std::scientific, std::setprecision(3), errors[j], "\n");
  }
  return text;
}

}  // namespace

bool converts_vectors(Arguments const& arguments) {
  if (arguments.command != "convert") return false;
  if (named<io::EigenFormat>(io::eigen_format_names, arguments.to)) return true;
  return field_file_format(arguments.to) && !arguments.number &&
         io::is_compressed_set(arguments.comm, arguments.path);
}

Outcome convert_vectors(Arguments const& arguments) {
  io::EigenConvertOptions options = conversion_options(arguments);
  std::vector<std::string> shown;
  if (arguments.warn && !arguments.json) {
    options.warn = [&](std::string const& notice) { arguments.warn(shown.emplace_back(notice)); };
  }
  auto const done = convert_on_host(arguments.comm, arguments.path, arguments.output, options);
  io::EigenShape const& shape = done.shape;
  std::int64_t const written = done.report.phases[Phase::write].bytes;
  Outcome outcome;
  outcome.facts = {{"format", arguments.to},
                   {"output", arguments.output},
                   {"from", done.from},
                   {"paths", done.paths},
                   {"dims", done.extents},
                   {"block", done.block},
                   {"parity", to_string(shape.parity)},
                   {"components", shape.components},
                   {"nbasis", shape.nbasis},
                   {"vectors", shape.vectors},
                   {"precision", shape.bits},
                   {"uncompressed_bytes", done.uncompressed_bytes},
                   {"bytes", written}};
  if (!done.errors.empty()) {
    double const largest = *std::ranges::max_element(done.errors);
    outcome.facts["errors"] = done.errors;
    outcome.facts["max_error"] = largest;
    outcome.text =
        error_table(done.errors) +
        labelled("largest error", concat(std::scientific, std::setprecision(3), largest));
  }
  outcome.text += labelled("eigenvectors", concat(shape.vectors, " on ", to_string(shape.parity),
                                                  " sites, in a basis of ", shape.nbasis)) +
                  labelled("size", concat(size_text(written), "; uncompressed ",
                                          size_text(done.uncompressed_bytes)));
  add_report(outcome, done.report);
  std::erase_if(outcome.notices,
                [&](std::string const& notice) { return std::ranges::count(shown, notice) > 0; });
  for (std::string const& path : done.paths) outcome.text += concat("wrote ", path, "\n");
  return outcome;
}

}  // namespace latkit::cli
