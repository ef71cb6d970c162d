// What `convert_eigenvectors` is asked for, and what it reports.
#pragma once

#include <functional>
#include <latkit/io/eigenpacks/options.hpp>
#include <variant>

namespace latkit::io {

/// For `convert_eigenvectors`. All ranks pass the same ones.
struct EigenConvertOptions {
  /// A compressed format, or a field file's, into which a compressed set is expanded.
  std::variant<EigenFormat, FieldFileFormat> to = EigenFormat::cevec;
  /// For uncompressed vectors: a block's extents along x, y, z and t, and perhaps the fifth axis,
  /// which it otherwise spans. With it, the path of a fine pack means that pack alone.
  std::vector<int> block = {};
  /// For uncompressed vectors: the size of the basis. A set with a leading basis keeps so many of
  /// its basis vectors, and by default all.
  std::optional<int> nbasis = {};
  /// For uncompressed vectors: how the basis is made.
  BasisKind kind = BasisKind::leading;
  /// Which vectors and sites to take, and how to read them. Its `file` also bounds the memory of
  /// the output, and has the progress callback.
  VectorStreamOptions input = {};
  /// A text file of eigenvalues, one a line and perhaps after their count, in place of the
  /// source's.
  std::string eigenvalue_file = {};
  /// For a cevec set that does not record them: the extents x, y, z, t, and perhaps s.
  std::vector<int> dims = {};
  /// As `CevecLoadOptions::legacy_order`.
  bool legacy_order = false;
  /// The files along x, y, z and t, where the format has a choice.
  std::optional<Coord<4>> layout = {};
  /// For a cevec set: as `CevecSaveOptions::nsingle`. By default one keeps that of its source.
  std::optional<int> nsingle = {};
  /// As `CevecSaveOptions::folders`.
  CevecFolders folders = CevecFolders::gpt;
  /// Of each real number in the output: 32 or 64. By default it is that of a compressed source, and
  /// 32 after a compression, which computes in single precision.
  int bits = 0;
  /// Whether Hadrons' packs are folders with a file for each vector.
  bool file_per_vector = false;
  /// Wait until the output is on disk.
  bool sync = true;
  /// Replace what exists, as is the default. The source is never replaced.
  bool overwrite = true;
  /// Is told, before the work starts, which programs will not be able to read the output. The
  /// report has these notices too.
  std::function<void(std::string const&)> warn = {};
};

/// What `convert_eigenvectors` did; the same on every rank.
struct EigenConversion {
  /// The name of the source's format.
  std::string from;
  /// What was written: one path, or Hadrons' two packs.
  std::vector<std::string> paths;
  /// Those of the fine lattice, with a fifth axis last.
  std::vector<int> extents;
  /// The extents of a block.
  std::vector<int> block;
  /// The vectors that were written, and the basis that they are in or came from.
  EigenShape shape;
  /// After a compression, each vector's relative error; see CompressReport.
  std::vector<double> errors;
  /// The size of the vectors as uncompressed fields, in the source's precision.
  std::int64_t uncompressed_bytes = 0;
  /// All reading and writing.
  Report report;
};

}  // namespace latkit::io
