// What a field file says of itself. A field file holds fields in a format of Qlattice, GPT, QIO,
// Grid, Hadrons or openQCD.
#pragma once

#include <array>
#include <cstdint>
#include <latkit/core/report.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace latkit::io {

/// The kinds of field file.
enum class FieldFileFormat {
  qlat_field,        ///< Qlattice's .field, one file or a folder: one field on four axes
  qlat_sfield,       ///< Qlattice's .sfield: one field on a selection that it does not record
  gpt,               ///< the folder that GPT's `g.save` writes
  gpt_lime,          ///< GPT's LIME file: one record, whose items are its lattices
  scidac,            ///< any file of QIO, whole or in volumes, that is none of the next three
  usqcd_propagator,  ///< QIO's, with sources and solutions
  milc_vectors,      ///< QIO's, with MILC's staggered eigenvectors; those on even sites are packed
  quda_vectors,      ///< QIO's, with one record whose items are QUDA's vectors
  grid,              ///< Grid's dialect of SciDAC
  hadrons,           ///< Grid's, with an eigenvalue for each field: one file, or a folder of them
  openqcd_spinor     ///< openQCD's spinor field; it is read, but not written
};

/// The names of the formats, in the order of their enumerators, as the command line spells them.
inline constexpr std::array<std::string_view, 11> field_file_format_names{
    "qlat-field",   "qlat-sfield",  "gpt",  "gpt-lime", "scidac",        "usqcd-propagator",
    "milc-vectors", "quda-vectors", "grid", "hadrons",  "openqcd-spinor"};

/// The name of `format`. Local; throws nothing.
constexpr std::string_view to_string(FieldFileFormat format) {
  return field_file_format_names[static_cast<std::size_t>(format)];
}

/// The type of the numbers in a file.
enum class NumberType {
  unknown,    ///< the file does not say, as Qlattice's do not
  bytes,      ///< none of the others: the bytes are taken as they are
  int32,      ///< a signed integer of 32 bits
  int64,      ///< a signed integer of 64 bits
  float32,    ///< a float
  float64,    ///< a double
  complex64,  ///< two floats, the real part first
  complex128  ///< two doubles
};

/// The names of the types, in the order of their enumerators.
inline constexpr std::array<std::string_view, 8> number_type_names{
    "unknown", "bytes", "int32", "int64", "float32", "float64", "complex64", "complex128"};

/// The name of `type`, as its enumerator spells it. Local; throws nothing.
constexpr std::string_view to_string(NumberType type) {
  return number_type_names[static_cast<std::size_t>(type)];
}

/// The bytes of one number of `type`; 1 if that is unknown. Local; throws nothing.
constexpr int bytes_of(NumberType type) {
  constexpr std::array<int, number_type_names.size()> sizes{1, 1, 4, 8, 4, 8, 8, 16};
  return sizes[static_cast<std::size_t>(type)];
}

/// What a record has values for.
enum class RecordKind {
  lattice,    ///< the sites of a lattice: all, or those of one parity
  box,        ///< the sites of a box within a lattice
  selection,  ///< selected sites, which the file does not name
  array       ///< no sites: SciDAC's global fields, and GPT's arrays and tensors
};

/// One piece of data in a field file. Axes are in latkit's order, with a fifth one last. Its
/// members are local, and throw nothing.
struct FieldRecord {
  /// What it has values for.
  RecordKind kind = RecordKind::lattice;
  /// Its path in a GPT container, such as "/0/17". Other formats have no names.
  std::string name = {};
  /// Those of the whole lattice. An array has its shape here, as NumPy gives it.
  std::vector<int> extents = {};
  /// Which of the lattice's sites it has.
  Parity parity = Parity::all;
  /// Grid does not record which parity. A read then takes it from the field, if that has one.
  bool parity_is_assumed = false;
  /// 1 on the axes that count towards the parity; empty if it has all sites.
  std::vector<int> checkerboard = {};
  /// The lowest corner of a box.
  std::vector<int> box_origin = {};
  /// The extents of a box.
  std::vector<int> box_extents = {};
  /// The type of its numbers.
  NumberType type = NumberType::unknown;
  /// How many sites it stores; 1 for an array.
  std::int64_t sites = 0;
  /// The bytes of each.
  std::int64_t site_bytes = 0;
  /// A site is so many equal items: Qlattice's multiplicity, or SciDAC's `datacount`.
  int items = 1;
  /// The format's own name for an item, such as "ot_vector_spin_color(4,3)".
  std::string datatype = {};
  /// The user's text that goes with it in a SciDAC file.
  std::string text = {};
  /// Of an eigenvector.
  std::optional<double> eigenvalue = {};
  /// The spin of the source, for a solution in a USQCD propagator.
  std::optional<int> spin = {};
  /// The colour of that source.
  std::optional<int> colour = {};

  /// The numbers on a site; its bytes, if their type is unknown.
  int components() const { return static_cast<int>(site_bytes / bytes_of(type)); }
};

/// A file's list of equal fields, such as eigenvectors, however it stores them.
struct StoredVectors {
  /// How many there are; 0 if its fields differ.
  int count = 0;
  /// The record of the first one.
  int first_record = 0;
  /// Whether all are items of that record. Otherwise each is a record.
  bool are_items = false;
  /// The lattice, parity, type and size of one.
  FieldRecord each = {};
};

/// All that a field file says without its data being read.
struct FieldFileInfo {
  /// The kind of file.
  FieldFileFormat format = FieldFileFormat::scidac;
  /// In the file's order. A GPT container's arrays come after its lattices.
  std::vector<FieldRecord> records = {};
  /// Its vectors. Of a GPT container's several lists, this is the last.
  StoredVectors vectors = {};
  /// Those of the vectors, if it has any. In GPT's container they may be more or fewer.
  std::vector<double> eigenvalues = {};
  /// The user's text about a whole SciDAC file.
  std::string text = {};
  /// The numbers, strings and grids in a GPT container: each one's path, and its line in the index.
  std::vector<std::pair<std::string, std::string>> entries = {};
  /// The number of files that hold its data.
  std::int64_t files = 1;
  /// Names what else it holds, and a copy of its records would lack.
  std::vector<std::string> other_contents = {};
  /// What is untidy about it, but harmless.
  std::vector<std::string> notices = {};
};

/// What checking a whole field file found; the same on every rank. Its members are local, and throw
/// nothing.
struct FieldFileVerdict : Report {
  /// The numbers of the records that failed a check.
  std::vector<int> damaged;
  /// What is wrong, for each damaged file.
  std::vector<Error> damage;

  /// Whether no check failed.
  bool ok() const { return damage.empty(); }
};

}  // namespace latkit::io
