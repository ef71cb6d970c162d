// Eigenvector sets for tests.
#pragma once

#include <common/formula.hpp>
#include <common/scratch.hpp>
#include <latkit/latkit.hpp>
#include <map>

#include "fields.hpp"

namespace latkit::test {

using tools::Action;
using tools::apply_formula;
using tools::FormulaSet;

inline constexpr Coord<5> s_last{1, 1, 1, 1, 0};
inline constexpr FormulaSet small_set{
    {4, 4, 4, 4, 2}, {2, 2, 2, 2, 2}, {1, 2, 1, 2}, 12, 2, 14, 3, 2};

inline Lattice<5> lattice_for(FormulaSet const& set, MPI_Comm comm = MPI_COMM_WORLD) {
  return {comm, set.dims, {.checkerboard = s_last}};
}

inline io::CevecSaveOptions options_for(FormulaSet const& set) {
  return {.layout = set.layout, .nsingle = set.nsingle, .sync = false};
}

/// As GPT would save it: no index, and no record of the lattice.
inline io::CevecSaveOptions gpt_options(FormulaSet const& set) {
  return {.layout = set.layout,
          .nsingle = set.nsingle,
          .record_lattice = false,
          .write_index = false,
          .sync = false};
}

inline void save_formula(std::string const& path, FormulaSet const& set,
                         io::CevecSaveOptions const& options) {
  io::save_cevec(Exec(), path, tools::make_system(set, lattice_for(set)), options);
}

/// Collective. Whether the set at `path` loads as the formula's.
inline bool holds_formula(std::string const& path, FormulaSet const& set) {
  auto const loaded = io::load_cevec(Exec(), path, lattice_for(set));
  return loaded.grid().fine().comm().all_reduce(apply_formula(Action::compare, set, loaded),
                                                MPI_SUM) == 0 &&
         loaded.basis.size() == set.nbasis && loaded.coarse.size() == set.neig;
}

/// Collective. Every file and folder under `root`, with its contents.
inline std::map<std::string, std::string> snapshot(std::string const& root) {
  MPI_Barrier(MPI_COMM_WORLD);
  std::map<std::string, std::string> files;
  for (auto const& entry : std::filesystem::recursive_directory_iterator(root)) {
    files[entry.path().lexically_relative(root)] =
        entry.is_directory() ? "" : read_all(entry.path());
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return files;
}

inline void edit_file(std::string const& path,
                      std::function<std::string(std::string)> const& change) {
  on_root([&] { write_all(path, change(read_all(path))); });
}

inline void flip_bit(std::string const& path, std::int64_t offset) {
  edit_file(path, [&](std::string bytes) {
    bytes.at(offset < 0 ? bytes.size() + offset : offset) ^= 4;
    return bytes;
  });
}

/// The small set, saved.
struct SavedSet {
  tools::Scratch scratch;
  std::string path = scratch / "set";
  std::string metadata = path + "/metadata.txt";
  std::string eigenvalues = path + "/eigen-values.txt";
  std::string index = path + "/latkit.index";
  std::string last_file = path + "/03/0000000003.compressed";
  Lattice<5> lattice = lattice_for(small_set);

  explicit SavedSet(io::CevecSaveOptions const& options = options_for(small_set)) {
    save_formula(path, small_set, options);
  }

  auto load(io::CevecLoadOptions<> const& options = {}) const {
    return io::load_cevec(Exec(), path, lattice, options);
  }
  io::CevecVerdict verify() const { return io::verify_cevec(Exec(), MPI_COMM_WORLD, path); }
};

}  // namespace latkit::test
