// Field sets whose values follow a formula, and a plain serial writer of their files.
#pragma once

#include <zlib.h>

#include <common/scratch.hpp>
#include <latkit/io/fields/upkeep.hpp>
#include <map>

#include "fields.hpp"

namespace latkit::test {

using Byte = unsigned char;
using Names = std::vector<std::string>;
using FileTree = std::map<std::string, std::string>;

inline std::uint64_t formula_word(std::uint64_t key, std::uint64_t site, std::uint64_t number) {
  std::uint64_t z = (key << 48) + (site << 16) + number + 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

inline double formula_double(int key, std::int64_t site, int number) {
  return static_cast<double>(formula_word(key, site, number) >> 11) * 0x1p-52 - 1;
}

enum class Content { bytes, f32, f64 };

struct Sample {
  std::string name;
  int key = 1;
  int site_bytes = 8;
  /// Sparse if positive: about one site in so many is stored.
  int one_in = 0;
  int selection_key = 5;
  Coord<4> dims = {4, 4, 4, 8};
  std::int64_t site_limit = INT64_MAX;
  Content content = Content::bytes;

  bool has(Coord<4> const& point) const {
    std::int64_t const site = linear_index(point, dims);
    return one_in == 0 ||
           (site < site_limit && formula_word(selection_key, site, 65535) % one_in == 0);
  }

  Byte byte(Coord<4> const& point, int number) const {
    std::int64_t const site = linear_index(point, dims);
    if (content == Content::f32) {
      auto const value = static_cast<float>(formula_double(key, site, number / 4));
      return static_cast<Byte>(std::bit_cast<std::uint32_t>(value) >> (number % 4 * 8));
    }
    std::uint64_t const word =
        content == Content::f64
            ? std::bit_cast<std::uint64_t>(formula_double(key, site, number / 8))
            : formula_word(key, site, number / 8);
    return static_cast<Byte>(word >> (number % 8 * 8));
  }

  Selection<4> selection(Lattice<4> const& lattice) const {
    return Selection<4>::where(lattice, [this](Coord<4> const& point) { return has(point); });
  }

  Field<Byte, 4> field(Lattice<4> const& lattice) const {
    Field<Byte, 4> result("sample", lattice, std::max(1, site_bytes));
    assign(result, [this](Coord<4> const& point, int number) { return byte(point, number); });
    return result;
  }

  /// One part file's record, straight from the format's description.
  std::string record(Coord<4> const& layout, int file) const {
    Coord<4> const extents = dims / layout;
    auto const points = walk(Box<4>{point_at(file, layout) * extents, extents}, {}, Parity::all);
    std::string payload(one_in > 0 ? (points.size() + 7) / 8 : 0, '\0');
    for (std::size_t site = 0; site < points.size(); ++site) {
      if (!has(points[site])) continue;
      if (one_in > 0) payload[site / 8] = static_cast<char>(payload[site / 8] | 1 << site % 8);
      for (int b = 0; b < site_bytes; ++b) payload += static_cast<char>(byte(points[site], b));
    }
    auto const number = [](std::int64_t value, int width) {
      std::string digits;
      for (int i = 0; i < width; ++i) digits += static_cast<char>(value >> (8 * i));
      return digits;
    };
    auto const crc = crc32_z(0, reinterpret_cast<Byte const*>(payload.data()), payload.size());
    std::string bytes = number(std::ssize(name) + 1, 4) + name + '\0' +
                        number(static_cast<std::int64_t>(crc), 4) + number(4, 4);
    for (int axis = 0; axis < 4; ++axis) {
      bytes += number(axis == 0 && one_in > 0 ? -dims[0] : dims[axis], 4);
    }
    for (int axis = 0; axis < 4; ++axis) bytes += number(layout[axis], 4);
    return bytes + number(std::ssize(payload), 8) + payload;
  }
};

using Samples = std::vector<Sample>;

inline Names names_of(Samples const& samples) {
  Names names;
  for (Sample const& sample : samples) names.push_back(sample.name);
  return names;
}

template <class Writer>
void write_sample(Writer& writer, Sample const& sample, Lattice<4> const& lattice) {
  if (sample.one_in == 0) {
    writer.write(Exec(), sample.name, sample.field(lattice));
  } else {
    writer.write_selected(Exec(), sample.name, sample.field(lattice), sample.selection(lattice));
  }
}

template <class Writer>
void write_samples(Writer& writer, Samples const& samples) {
  for (Sample const& sample : samples) {
    write_sample(writer, sample, Lattice<4>(MPI_COMM_WORLD, sample.dims));
  }
}

inline void make_set(std::string const& path, Coord<4> const& layout, Samples const& samples) {
  io::FieldWriter writer(MPI_COMM_WORLD, path,
                         {.layout = layout, .overwrite = true, .sync = false});
  write_samples(writer, samples);
  writer.close();
}

/// Whether the set returns exactly the sample's sites and bytes.
inline bool reads_back(io::FieldReader<>& reader, io::FieldId const& id, Sample const& sample) {
  io::FieldBytes const stored = reader.read_bytes(id);
  bool same = stored.lattice.extents() == sample.dims &&
              stored.selection.has_value() == (sample.one_in > 0) &&
              stored.data.extent_int(1) == sample.site_bytes;
  std::size_t row = 0;
  for (Coord<4> const& point : walk(stored.lattice.local_box(), {}, Parity::all)) {
    if (!same || !sample.has(point)) continue;
    same = row < stored.data.extent(0) &&
           (!stored.selection || stored.selection->point(static_cast<std::int64_t>(row)) == point);
    for (int b = 0; same && b < sample.site_bytes; ++b)
      same = stored.data(row, b) == sample.byte(point, b);
    ++row;
  }
  return same && row == stored.data.extent(0);
}

/// Checks that the set holds just these fields.
inline void check_set(std::string const& path, Samples const& samples) {
  io::FieldReader reader(MPI_COMM_WORLD, path);
  CHECK(reader.list() == names_of(samples));
  for (std::int64_t i = 0; i < std::min(std::ssize(samples), std::ssize(reader.list())); ++i) {
    CHECK(reads_back(reader, io::FieldNumber{i}, samples[i]));
  }
}

inline std::string part_path(std::string const& set, Coord<4> const& layout, int file) {
  return detail::fieldset::PartGrid{set, layout}.path(file);
}

/// Checks the part files against the plain writer.
inline void check_part_files(std::string const& path, Coord<4> const& layout,
                             Samples const& samples) {
  for (int file = world_rank(); file < volume(layout); file += world_size()) {
    std::string expected;
    for (Sample const& sample : samples) expected += sample.record(layout, file);
    CHECK((read_all(part_path(path, layout, file)) == expected));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

/// Collective. Every file below a folder, by its relative path.
inline FileTree files_below(std::string const& folder) {
  MPI_Barrier(MPI_COMM_WORLD);
  FileTree files;
  for (auto const& entry : std::filesystem::recursive_directory_iterator(folder)) {
    std::string const path = entry.path().string();
    if (entry.is_regular_file()) files[path.substr(folder.size() + 1)] = read_all(path);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return files;
}

/// Collective. Makes a folder hold just these files.
inline void restore_files(std::string const& folder, FileTree const& files) {
  on_root([&] {
    std::filesystem::remove_all(folder);
    for (auto const& [name, bytes] : files) {
      std::filesystem::create_directories((std::filesystem::path(folder) / name).parent_path());
      write_all(detail::join_path(folder, name), bytes);
    }
  });
}

/// Whether every byte that the part files had is still in them, or saved in a cut's folder.
inline bool no_byte_is_lost(FileTree const& before, FileTree const& after) {
  for (auto const& [name, bytes] : before) {
    if (name.size() != 13 || name[2] != '/') continue;
    std::string const& now = after.at(name);
    bool kept = now.starts_with(bytes);
    for (auto const& [other, saved] : after) {
      auto const at = other.find(name.substr(2) + ".from-");
      if (kept || at == std::string::npos) continue;
      kept = now.substr(0, std::stoul(other.substr(at + 17))) + saved == bytes;
    }
    if (!kept) return false;
  }
  return true;
}

}  // namespace latkit::test
