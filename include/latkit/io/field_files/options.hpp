// The options of the calls on field files.
#pragma once

#include <latkit/io/buffer_bound.hpp>
#include <latkit/io/field_files/info.hpp>
#include <latkit/io/verify_mode.hpp>
#include <latkit/plan/transport.hpp>

namespace latkit::io {

/// Which SciDAC files with gauge links count as field files.
enum class WithGauge {
  any,            ///< all of them
  beside_others,  ///< those that have other fields too
  none            ///< none that the calls on gauge files take
};

/// For reading a field file: what only the caller can know of it, and the resources to use. All
/// ranks pass the same ones.
struct FieldFileOptions {
  /// The type of a Qlattice file's numbers. By default it is that of the field that is read into,
  /// or floats where the header shows Qlattice's `save_float_from_double`.
  NumberType type = NumberType::unknown;
  /// Whether a Qlattice file is little-endian, as `save_direct` writes it.
  bool little_endian = false;
  /// The parity of Grid's and Hadrons' fields on half the sites, where no field says it.
  Parity parity = Parity::odd;
  /// The extent of the fifth axis of QUDA's vectors; 1 if they have none.
  int ls = 1;
  /// Whether a file of QIO with five axes lists the fifth one first, as Grid's and GPT's always do.
  bool fifth_axis_first = false;
  /// `none` reads without the checksums.
  Verify verify = Verify::automatic;
  /// A bound on each rank's working memory in bytes, beside the tables of irregular orders.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit.
  int io_ranks = 0;
  /// How sites travel to the ranks that own them.
  Transport transport = Transport::automatic;
  /// Told of this rank's progress through each record. If it throws, the call fails on all ranks.
  ProgressCallback progress = {};
};

/// For writing a field file. All ranks pass the same ones.
struct FieldFileWriterOptions {
  /// The kind of file.
  FieldFileFormat format = FieldFileFormat::scidac;
  /// One for each vector to come. Hadrons' and MILC's files need them. GPT's container then holds
  /// (vectors, eigenvalues), and takes any number. No other format has a place for them.
  std::optional<std::vector<double>> eigenvalues = {};
  /// Cuts each field into so many files along each axis: for GPT's container, Qlattice's folder
  /// form and QIO's volumes. By default there is one file.
  std::vector<int> layout = {};
  /// Whether a Hadrons pack is a folder with a file for each vector.
  bool file_per_vector = false;
  /// The user's text about a whole SciDAC file. Hadrons needs XML with the root `eigenPackPar`.
  std::string text = {};
  /// Wait until the output is on disk. Without it a save still survives a killed job, but not a
  /// failed machine.
  bool sync = true;
  /// Replace what exists, as is the default.
  bool overwrite = true;
  /// What the output is made from. It is refused if it would replace one of these paths.
  std::vector<std::string> sources = {};
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit.
  int io_ranks = 0;
  /// How sites travel from the ranks that own them.
  Transport transport = Transport::automatic;
  /// Told of this rank's progress through each record. If it throws, the call fails on all ranks.
  ProgressCallback progress = {};
};

/// How one field is stored. All ranks pass the same ones.
struct RecordOptions {
  /// Of each real number in the file: 32 or 64. By default it is as in the field.
  int bits = 0;
  /// The equal items that a site consists of; by default as the format's own programs have it.
  int items = 0;
  /// The format's own name for an item; by default the usual one for its number of components.
  std::string datatype = {};
  /// Its path in a GPT container, such as "/basis/3". Keys that count from 0 make a list, and
  /// others a dictionary; "" is a lone lattice. By default the fields make one list.
  std::optional<std::string> name = {};
  /// The user's text that goes with it in a SciDAC file, in place of the format's usual one.
  std::string text = {};
  /// The spin of the source, for a solution in a USQCD propagator. Staggered ones have none.
  std::optional<int> spin = {};
  /// The colour of that source. A field without it is a source.
  std::optional<int> colour = {};
  /// For QIO's files: the lowest corner of a box, outside which nothing is stored.
  std::vector<int> box_origin = {};
  /// The extents of that box.
  std::vector<int> box_extents = {};
  /// The axes that the file states, if the lattice's last ones have extent 1 and are left out.
  int axes = 0;
};

/// For `convert_field_file`. All ranks pass the same ones.
struct FieldConversionOptions {
  /// Of each real number in the copy: 32 or 64. By default it is as in the original.
  int bits = 0;
  /// Copy only this record, from 0.
  std::optional<int> record = {};
  /// A site of 144 complex numbers is taken for a propagator, and goes between Qlattice's order of
  /// the indices and that of the other formats. This leaves it as it is.
  bool keep_order = false;
  /// The path of Qlattice's field selection, if either file is an .sfield.
  std::string selection = {};
};

}  // namespace latkit::io
