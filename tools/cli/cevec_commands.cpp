// The commands on sets of compressed eigenvectors.
#include <latkit/io/cevec/dump.hpp>
#include <latkit/io/cevec/repartition.hpp>
#include <latkit/io/cevec/verify.hpp>

#include "commands.hpp"
#include "display.hpp"

namespace latkit::cli {
namespace {

using Host = Kokkos::DefaultHostExecutionSpace;

/// --dims, with the fifth extent from the set if it was left out.
std::optional<Coord<5>> given_dims(Arguments const& arguments) {
  auto const& dims = arguments.dims;
  if (dims.empty()) return std::nullopt;
  int const fifth = dims.size() > 4
                        ? dims[4]
                        : io::read_cevec_info(arguments.comm, arguments.path).shape.file_extents[4];
  return Coord<5>{dims[0], dims[1], dims[2], dims[3], fifth};
}

Coord<5> required_dims(Arguments const& arguments) {
  auto const info = io::read_cevec_info(arguments.comm, arguments.path);
  auto const dims = given_dims(arguments);
  if (!dims && !info.dims) {
    refuse(arguments.path, "the set does not record its global lattice, only ", info.files(),
           " files of ", to_string(info.shape.file_extents), "; give --dims X.Y.Z.T.S");
  }
  return info.checked_dims(dims);
}

Outcome show_info(Arguments const& arguments) {
  auto const info = io::read_cevec_info(arguments.comm, arguments.path);
  io::CevecShape const& shape = info.shape;
  auto dims = given_dims(arguments);
  dims = dims ? info.checked_dims(dims) : info.dims;
  std::int64_t const loaded_bytes = info.files() * shape.blocks() * shape.nbasis *
                                    (96 * shape.block_sites() + std::int64_t{8} * shape.neig);
  std::optional<Coord<4>> layout;
  if (dims) layout = select_axes(*dims / shape.file_extents, Coord<4>{0, 1, 2, 3});
  Outcome outcome;
  outcome.facts = {{"dims", dims ? to_json(*dims) : Json()},
                   {"block", to_json(shape.block)},
                   {"file_dims", to_json(shape.file_extents)},
                   {"layout", layout ? to_json(*layout) : Json()},
                   {"files", info.files()},
                   {"nbasis", shape.nbasis},
                   {"nsingle", shape.nsingle},
                   {"basis_kind", shape.kind == BasisKind::optimal ? "optimal" : "leading"},
                   {"neig", shape.neig},
                   {"eigenvalues", info.eigenvalues.size()},
                   {"file_bytes", shape.file_bytes()},
                   {"bytes", info.total_bytes()},
                   {"loaded_bytes", loaded_bytes},
                   {"index", to_string(info.index)}};
  std::string values = concat(info.eigenvalues.size());
  if (!info.eigenvalues.empty()) {
    values += concat(", from ", exact_text(info.eigenvalues.front()), " to ",
                     exact_text(info.eigenvalues.back()));
  }
  outcome.text = labelled("format", "compressed eigenvectors") +
                 labelled("lattice", dims ? to_string(*dims) : "not recorded; give --dims") +
                 labelled("block", to_string(shape.block)) +
                 labelled("files", concat(info.files(), " of ", to_string(shape.file_extents),
                                          layout ? ", layout " + to_string(*layout) : "")) +
                 labelled("basis", concat(shape.nbasis, " vectors: ", shape.fp32_vectors(),
                                          " in 32 bits, ", shape.fp16_vectors(), " in 16",
                                          shape.kind == BasisKind::optimal
                                              ? "; optimal, so always loaded whole"
                                              : "")) +
                 labelled("eigenvectors", concat(shape.neig)) + labelled("eigenvalues", values) +
                 labelled("size", concat(size_text(info.total_bytes()), " on disk, ",
                                         size_text(loaded_bytes), " loaded")) +
                 labelled("index", std::string(to_string(info.index)));
  outcome.notices = info.notices;
  return outcome;
}

Outcome verify_set(Arguments const& arguments, io::CevecScanOptions const& options) {
  auto const verdict = io::verify_cevec(Host(), arguments.comm, arguments.path, options);
  Outcome outcome;
  outcome.facts["files"] = verdict.info.files();
  add_damage(outcome, verdict.damage);
  add_report(outcome, verdict.report);
  if (verdict.orthonormality_error) {
    outcome.facts["orthonormality_error"] = *verdict.orthonormality_error;
    outcome.facts["legacy_order"] = verdict.looks_like_legacy_order;
    outcome.text += labelled("orthonormal", concat("to ", std::scientific, std::setprecision(1),
                                                   *verdict.orthonormality_error));
  }
  if (!verdict.ok()) {
    outcome.text += concat("DAMAGED: ", verdict.damage.size(), " of the set's files\n");
  } else if (verdict.report.verified == Verified::no) {
    outcome.text += "no damage found, but files without a checksum could not be verified\n";
  } else {
    outcome.text += concat("ok: ", verdict.info.files(), " data files verified\n");
  }
  return outcome;
}

}  // namespace

Outcome run_cevec_command(Arguments const& arguments) {
  std::int64_t const buffer_bytes = arguments.buffer_mib << 20;
  Outcome outcome;
  if (arguments.command == "info") {
    outcome = show_info(arguments);
  } else if (arguments.command == "verify") {
    outcome = verify_set(arguments, {given_dims(arguments), buffer_bytes, arguments.progress,
                                     arguments.deep, arguments.legacy_order});
  } else if (arguments.command == "index") {
    add_report(outcome, io::index_cevec(Host(), arguments.comm, arguments.path,
                                        {given_dims(arguments), buffer_bytes, arguments.progress}));
    outcome.text += concat("indexed ", arguments.path, "\n");
  } else if (arguments.command == "dump") {
    add_report(outcome, io::dump_cevec(Host(), arguments.comm, arguments.path, arguments.output,
                                       {.dims = required_dims(arguments),
                                        .nmax = arguments.nmax,
                                        .verify = arguments.no_verify ? io::Verify::none
                                                                      : io::Verify::automatic,
                                        .overwrite = arguments.force,
                                        .buffer_bytes = buffer_bytes,
                                        .progress = arguments.progress,
                                        .legacy_order = arguments.legacy_order}));
    outcome.text += concat("wrote basis.npy, coarse.npy and evals.npy to ", arguments.output, "\n");
  } else {
    auto const& layout = arguments.layout;
    add_report(outcome, io::repartition_cevec(
                            Host(), arguments.comm, arguments.path, arguments.output,
                            {layout[0], layout[1], layout[2], layout[3]},
                            {.dims = required_dims(arguments),
                             .record_lattice = !arguments.no_gs,
                             .overwrite = arguments.force,
                             .buffer_bytes = buffer_bytes,
                             .progress = arguments.progress,
                             .folders = arguments.folders == "qlattice" ? io::CevecFolders::qlattice
                                                                        : io::CevecFolders::gpt}));
    outcome.text += concat("wrote ", arguments.output, "\n");
  }
  outcome.facts["format"] = "cevec";
  return outcome;
}

}  // namespace latkit::cli
