// The fuzz targets for field files, and their seeds.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy.hpp>
#include <latkit/io/field_files/detail/vector_lists.hpp>

#include "support.hpp"

namespace latkit::fuzz {

using FileNames = std::vector<std::string>;

/// Dumps the first records, without the checksums, which no fuzzer would guess.
inline void check_field_file(FileNames const& names, std::string const& input,
                             std::map<std::string, std::string> files = {}) {
  using namespace detail::field_files;
  std::vector<std::string> const contents = split_files(input, names.size());
  for (std::size_t i = 0; i < names.size(); ++i) files[names[i]] = contents[i];
  auto const storage = storage_with(files);
  auto const file = open_file(Communicator(MPI_COMM_SELF), storage, io::Crc32::update, "f",
                              {.type = io::NumberType::bytes, .verify = io::Verify::none});
  auto const& records = file->catalog.info.records;
  for (int k = 0; k < std::ssize(records) && k < 4; ++k) {
    dump(*file, {}, k, storage, "out", true);
    expect(storage->open("out.npy")->size() >= records[k].sites * records[k].site_bytes,
           "a dump lacks some sites");
  }
}

/// The files that a writer makes of a vector of zeros on 2.2.2.4, as one input.
inline std::string field_file_seed(FileNames const& names,
                                   io::FieldFileWriterOptions const& options,
                                   Parity parity = Parity::all,
                                   io::RecordOptions const& record = {}) {
  using namespace detail::field_files;
  using Words = Kokkos::View<std::uint32_t**, SiteMajor, Kokkos::HostSpace>;
  Lattice<4> const lattice(MPI_COMM_SELF, {2, 2, 2, 4}, {.checkerboard = {1, 1, 1, 1}});
  FieldSites const sites(lattice, parity);
  std::array const vectors{Words("vector", sites.rows(), 6)};
  auto const storage = storage_with({});
  auto const writer = create_file(lattice.comm(), storage, io::Crc32::update, "f", options);
  write_vectors(*writer, Kokkos::DefaultHostExecutionSpace(),
                VectorList<Words>(vectors, sites, io::NumberType::complex64), record);
  writer->commit();
  std::string input;
  for (std::string const& name : names) input += storage->read_file(name, 1 << 20) + file_break;
  return input;
}

inline void single_field_file(std::string const& input) { check_field_file({"f"}, input); }

inline std::vector<std::string> qlattice_field_seeds() {
  std::string const field = field_file_seed({"f"}, {.format = io::FieldFileFormat::qlat_field});
  return {field, "BEGIN_SELECTED_FIELD_HEADER\nselected_field_crc32 = 0\n" + field.substr(19)};
}

inline std::vector<std::string> scidac_seeds() {
  using enum io::FieldFileFormat;
  return {field_file_seed({"f"}, {.format = scidac}, Parity::all,
                          {.box_origin = {1, 0, 0, 1}, .box_extents = {1, 1, 1, 2}}),
          field_file_seed({"f"}, {.format = milc_vectors, .eigenvalues = {{1}}}, Parity::even),
          field_file_seed({"f"}, {.format = quda_vectors}, Parity::odd),
          field_file_seed({"f"}, {.format = hadrons, .eigenvalues = {{1}}}, Parity::odd),
          field_file_seed({"f"}, {.format = gpt_lime}, Parity::odd)};
}

inline std::vector<std::string> openqcd_spinor_seeds() {
  constexpr std::array<std::int32_t, 7> head{2, 2, 2, 2, 1};
  return {std::string(reinterpret_cast<char const*>(head.data()), 28) + std::string(1536, '\0')};
}

inline FileNames volume_names() { return {"f.vol0000", "f.vol0001"}; }

inline void scidac_volumes(std::string const& input) { check_field_file(volume_names(), input); }

inline std::vector<std::string> scidac_volume_seeds() {
  return {field_file_seed(volume_names(), {.layout = {2, 1, 1, 1}})};
}

inline FileNames qlattice_folder_names() {
  return {"f/geo-info.txt", "f/checksums.txt", "f/00/0000000000", "f/01/0000000001"};
}

inline void qlattice_folder(std::string const& input) {
  check_field_file(qlattice_folder_names(), input, {{"f/checkpoint", "\n"}});
}

inline std::vector<std::string> qlattice_folder_seeds() {
  return {field_file_seed(qlattice_folder_names(),
                          {.format = io::FieldFileFormat::qlat_field, .layout = {1, 1, 1, 2}})};
}

/// The index gets its CRC.
inline void gpt_container(std::string const& input) {
  std::string const index = split_files(input, 1)[0];
  std::uint32_t const crc = io::Crc32::update(0, std::as_bytes(std::span(index)));
  check_field_file({"f/index", "f/00/0000000000.field", "f/global"}, input,
                   {{"f/index.crc32", detail::hex_digits(crc, 8)}});
}

inline std::vector<std::string> gpt_container_seeds() {
  std::string const vectors =
      field_file_seed({"f/index", "f/00/0000000000.field"},
                      {.format = io::FieldFileFormat::gpt, .eigenvalues = {{0.5}}}, Parity::odd);
  std::string const array = "CRC." + detail::npy_header("<i4", {1, 2}) + "12345678";
  return {detail::concat("{\nk\\xe9y\ntensor ot_singlet 0 ", array.size(),
                         "\nd\ndomain.sparse <\n[2];single;full\n>\ns\nstr a\\n\n}\n", vectors,
                         array)};
}

}  // namespace latkit::fuzz
