// One target for each parser. Beside not crashing, each checks what must hold for any input.
#pragma once

#include <latkit/codec/bricks/detail/decoder.hpp>
#include <latkit/io/bricks/array_files.hpp>
#include <latkit/io/bricks/files.hpp>
#include <latkit/io/cevec/detail/eigenvalues.hpp>
#include <latkit/io/cevec/info.hpp>
#include <latkit/io/detail/tuning_text.hpp>
#include <latkit/io/eigenpacks/detail/eigenvalue_list.hpp>
#include <latkit/io/fields/upkeep.hpp>
#include <latkit/io/gauge/detail/survey.hpp>
#include <latkit/io/gauge/survey.hpp>
#include <latkit/io/storage/zip.hpp>
#include <latkit/io/tuning_file.hpp>

#include "brick_program_targets.hpp"
#include "field_file_targets.hpp"
#include "filter_targets.hpp"
#include "seeds.hpp"
#include "table_targets.hpp"

namespace latkit::fuzz {

inline void metadata(std::string const& input) {
  using namespace detail::cevec;
  Metadata const first = parse_metadata("f", input);
  Metadata const again = parse_metadata("", format_metadata(first));
  expect(again.shape == first.shape && again.dims == first.dims && again.crcs == first.crcs,
         "metadata changes when it is written again");
  expect(sections(first.shape)[2].end() == first.shape.file_bytes(), "the sections leave a gap");
}

inline void eigenvalues(std::string const& input) {
  using namespace detail::cevec;
  auto const values = parse_eigenvalues("f", input);
  expect(std::ranges::equal(
             values, parse_eigenvalues("", format_eigenvalues(values, 16)),
             [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }),
         "eigenvalues change when they are written again");
}

inline io::FieldVerdict check_set(detail::StoragePointer const& storage) {
  return detail::fieldset::verify_path(MPI_COMM_SELF, storage, &io::Crc32::update, {}, "s", {});
}

/// geon-info.txt and up to four part files.
inline void records(std::string const& input) {
  auto const files = split_files(input, 5);
  auto const storage = storage_with(set_files(files[0], std::span(files).subspan(1)));
  // A short text may announce a million files.
  if (!files[0].empty() && volume(detail::fieldset::parse_geon("f", files[0])) > 4) return;
  auto const before = check_set(storage).good;
  detail::fieldset::repair_set(Communicator(MPI_COMM_SELF), storage, &io::Crc32::update, {}, "s",
                               {.force = true});
  expect(check_set(storage).good == before, "a repair changes which fields are good");
}

/// The side files of sound sets: index.qar, latkit.flushed and latkit.index.
inline void indexes(std::string const& input) {
  using namespace detail;
  auto const files = split_files(input, 3);
  static auto const metadata = cevec::parse_metadata("", golden("cevec-index-v1/metadata.txt"));
  auto const index = cevec::parse_index(metadata, with_closing_hash(files[2]));
  expect(index.state != io::IndexState::valid ||
             std::ssize(index.vector_hashes) == metadata.shape.nbasis + metadata.shape.neig,
         "a valid index lacks a vector");

  static auto const sound = split_files(record_seeds()[0], 5);
  auto set = set_files(sound[0], std::span(sound).subspan(1));
  set["s/index.qar"] = files[0];
  auto const listed = [&] {
    return fieldset::open_reader(MPI_COMM_SELF, storage_with(set), &io::Crc32::update, "s", {})
        ->names()
        .names();
  };
  try {
    expect(listed() == std::vector<std::string>{"alpha", "beta", "gamma"}, "an index misleads");
  } catch (Error const& error) {
    throw Finding{error.what()};
  }
  set["s/latkit.flushed"] = with_closing_hash(files[1]);
  listed();
}

/// Reads the end and the start of the first files below `folder`.
inline void read_tree(detail::AnyStorage const& storage, std::string const& folder) {
  std::vector<std::string> paths{folder};
  for (std::size_t next = 0; next < std::min<std::size_t>(paths.size(), 32); ++next) {
    std::string const path = paths[next];
    if (storage.kind(path) == PathKind::directory) {
      for (auto const& entry : storage.list(path)) paths.push_back(path + "/" + entry.name);
      continue;
    }
    auto const file = storage.open(path);
    std::vector<std::byte> bytes(std::min<std::int64_t>(file->size(), 4096));
    file->read(file->size() - std::ssize(bytes), bytes);
    file->read(0, bytes);
  }
}

/// Two volumes.
inline void qar(std::string const& input) {
  auto const files = split_files(input, 2);
  auto const plain = storage_with({{"a.qar", files[0]}, {"a.qar.v1", files[1]}});
  read_tree(*detail::erase_storage(io::QarStorage(plain)), "a");
}

inline void zip(std::string const& input) {
  read_tree(*detail::erase_storage(io::ZipStorage(storage_with({{"s/00.zip", input}}))), "s/00");
}

inline void gauge_file(std::string const& input) {
  auto const found = detail::gauge::survey_alone(*storage_with({{"f", input}}), "f", {});
  expect(found.info.layout.offset + found.info.layout.payload_bytes() <= std::ssize(input),
         "the links run past the end");
  for (auto const& other : found.others) {
    expect(other.offset + other.sites * other.site_bytes <= std::ssize(input),
           "a field runs past the end");
  }
}

/// The header, and then the links by way of any list of sites.
inline void gauge_links(std::string const& input) {
  gauge_file(input);
  auto const report = detail::gauge::verify(
      Communicator(MPI_COMM_SELF), {}, storage_with({{"f", input}}), &io::Crc32::update, "f", {});
  expect(report.total.bytes >= report.info.layout.payload_bytes(), "some links were not read");
}

inline void attributes(std::string const& input) {
  if (std::ssize(input) > detail::max_attribute_bytes) return;
  expect(
      detail::encode_attributes("f", detail::decode_attributes("f", input)).size() == input.size(),
      "some bytes belong to no attribute");
}

inline void npy(std::string const& input) {
  using namespace detail;
  auto const storage = storage_with({{"f.npy", input}});
  auto const file = storage->open("f.npy");
  NpyHeader const header = read_npy_header(*file);
  expect(header.bytes <= std::ssize(input), "the header runs past the end");
  NpyLayout const layout("<f4", 4, 1, Coord<2>{2, 3}, {}, Parity::all);
  layout.check("f.npy", header);
  layout.read_trailer(*file, header.bytes);
  expect(bricks::open_training_file(storage, {"f.npy"})->shape.bytes() == layout.data_bytes(),
         "two readers disagree about the size");
}

/// The stream with every checksum made right, so that the decoder sees the damage.
inline std::vector<std::uint8_t> with_brick_checksums(std::string const& input) {
  using namespace detail::bricks;
  std::vector<std::uint8_t> bytes(input.begin(), input.end());
  auto const seal = [&](std::int64_t first, std::int64_t end, std::uint64_t seed, bool by_xxh3) {
    if (first < 0 || end < 0 || end > std::ssize(bytes) || end - first < checksum_bytes) return;
    std::int64_t const size = end - checksum_bytes - first;
    ByteWriter(&bytes[end - checksum_bytes])
        .fixed(by_xxh3 ? checksum_of(&bytes[first], size, seed)
                       : brick_checksum(Solo(), &bytes[first], size, seed),
               checksum_bytes);
  };
  seal(0, StreamHeader::length_from("f", bytes), 0, true);
  StreamSource source = StreamSource::of(std::as_bytes(std::span(bytes)));
  source.name = "f";
  StreamHeader const header = StreamDecoder({}, source, {}).header();
  ByteReader index(bytes.data() + header.bytes, std::ssize(bytes) - header.bytes);
  for (std::int64_t brick = 0, start = 0, end = 0; brick < header.grid().size(); ++brick) {
    index.fixed(end, header.entry_bytes());
    end &= detail::max_size - 1;
    seal(header.first_brick() + std::exchange(start, end), header.first_brick() + end,
         header.seed + brick, header.settings.version == 1);
  }
  return bytes;
}

/// A stream or a model.
inline void bricks(std::string const& input) {
  using namespace detail::bricks;
  if (auto const bytes = std::as_bytes(std::span(input));
      codec::BrickModel::starts_like_one(bytes)) {
    auto const model = codec::BrickModel::from_bytes(bytes, "f");
    return expect(codec::BrickModel::from_bytes(model.bytes()).hash() == model.hash(),
                  "a model changes when it is written again");
  }
  auto const bytes = with_brick_checksums(input);
  StreamSource source = StreamSource::of(std::as_bytes(std::span(bytes)));
  source.name = "f";
  StreamDecoder stream({}, source, {});
  if (stream.info().raw_bytes > 1 << 18) return;  // only slower
  auto const engine = make_engine(Kokkos::DefaultHostExecutionSpace(), 1);
  stream.decode(*engine, stream.header().grid().whole(), nullptr, true);
  StreamDecoder preview({}, source, {.level = 1});
  preview.decode(*engine, preview.header().grid().whole(), nullptr, true);
  stream.finish(true);
}

inline void tuning(std::string const& input) {
  using namespace detail;
  auto const first = parse_tuning_text(input);
  auto const again = parse_tuning_text(format_tuning_text(first.entries));
  expect(again.damage.empty() && std::ranges::equal(first.entries, again.entries,
                                                    [](auto const& a, auto const& b) {
                                                      return a.has_key_of(b) &&
                                                             a.choice == b.choice;
                                                    }),
         "entries change when they are written again");
  if (!first.damage.empty()) fail(ErrorKind::format, "f", first.damage);
}

inline void eigenvalue_list(std::string const& input) {
  auto const values = detail::eigenpacks::parse_eigenvalue_list("f", input, 3);
  expect(values.size() <= input.size(), "there are more eigenvalues than letters");
}

inline std::vector<Target> targets() {
  return {
      {"metadata", metadata, [] { return text_seeds("cevec-index-v1/metadata.txt"); }},
      {"eigenvalues", eigenvalues, [] { return text_seeds("cevec-index-v1/eigen-values.txt"); }},
      {"eigenvalue-list", eigenvalue_list,
       [] { return text_seeds("cevec-index-v1/eigen-values.txt"); }},
      {"records", records, record_seeds},
      {"indexes", indexes, index_seeds},
      {"qar", qar, qar_seeds},
      {"zip", zip, zip_seeds},
      {"nersc", gauge_file, [] { return std::vector{golden("gauge/2x1x1x2.nersc")}; }},
      {"lime", gauge_file, [] { return std::vector{golden("gauge/2x1x1x2.ildg")}; }},
      {"qlat-field", single_field_file, qlattice_field_seeds},
      {"qlat-folder", qlattice_folder, qlattice_folder_seeds},
      {"gpt-container", gpt_container, gpt_container_seeds},
      {"scidac", single_field_file, scidac_seeds},
      {"scidac-volumes", scidac_volumes, scidac_volume_seeds},
      {"openqcd-spinor", single_field_file, openqcd_spinor_seeds},
      {"milc", gauge_links, milc_seeds},
      {"openqcd", gauge_links, openqcd_seeds},
      {"table", table, table_seeds},
      {"point-text", point_text, point_text_seeds},
      {"table-archive", table_archive, table_archive_seeds},
      {"npy", npy, npy_seeds},
      {"attributes", attributes, attribute_seeds},
      {"bricks", bricks, brick_seeds},
      {"brick-program", brick_program, brick_program_seeds},
      {"hdf5-parameters", hdf5_parameters, hdf5_parameter_seeds},
      {"tuning", tuning, [] { return text_seeds("tuning-v1.txt"); }}};
}

}  // namespace latkit::fuzz
