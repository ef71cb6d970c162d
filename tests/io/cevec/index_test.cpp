// The side index.
#include <xxhash.h>

#include "support/sets.hpp"

namespace latkit::test {
namespace {

constexpr FormulaSet golden_set{{2, 2, 2, 4, 1}, {2, 2, 2, 1, 1}, {1, 1, 1, 2}, 6, 1, 3, 5, 1};

/// The vectors' hashes, by the loop that docs/formats/cevec-format.md describes.
std::vector<std::uint64_t> documented_hashes(std::string const& path, FormulaSet const& set) {
  std::int64_t const files = volume(set.layout);
  std::int64_t const blocks = volume(set.dims / set.block) / files;
  std::int64_t const sites = volume(set.block) / 2;
  std::int64_t const pieces = (sites + 511) / 512;
  std::vector<std::uint64_t> hashes(set.nbasis + set.neig);
  for (int file = 0; file < files; ++file) {
    std::string const bytes =
        read_all(detail::concat(path, "/0", file, "/000000000", file, ".compressed"));
    char const* next = bytes.data();
    auto const add = [&](int vector, std::int64_t block, std::int64_t piece, std::int64_t length) {
      hashes[vector] +=
          XXH3_64bits_withSeed(next, length, (file * blocks + block) * pieces + piece);
      next += length;
    };
    for (auto const& [first, end, site_bytes] :
         {std::array{0, set.nsingle, 96}, {set.nsingle, set.nbasis, 50}}) {
      for (std::int64_t unit = 0; unit < blocks * (end - first); ++unit) {
        for (std::int64_t piece = 0; piece < pieces; ++piece) {
          add(first + static_cast<int>(unit % (end - first)), unit / (end - first), piece,
              std::min<std::int64_t>(512, sites - 512 * piece) * site_bytes);
        }
      }
    }
    for (std::int64_t unit = 0; unit < set.neig * blocks; ++unit) {
      add(set.nbasis + static_cast<int>(unit / blocks), unit % blocks, 0,
          8 * set.nsingle + (set.nbasis - set.nsingle) / 5 * 22);
    }
  }
  return hashes;
}

TEST_SUITE("cevec-index") {
  TEST_CASE("the index holds the documented hashes, whether saved or added later") {
    for (FormulaSet const& set :
         {small_set, FormulaSet{{4, 4, 8, 8, 6}, {4, 4, 4, 4, 6}, {1, 1, 1, 2}, 6, 1, 2}}) {
      tools::Scratch const scratch;
      save_formula(scratch / "ours", set, options_for(set));
      save_formula(scratch / "foreign", set, gpt_options(set));
      io::index_cevec(Exec(), MPI_COMM_WORLD, scratch / "foreign", {.buffer_bytes = 1});
      std::string const index = read_all(scratch / "ours/latkit.index");
      CHECK(read_all(scratch / "foreign/latkit.index") == index);
      auto const hashes = documented_hashes(scratch / "ours", set);
      CHECK(index.substr(32, index.size() - 40) ==
            std::string(reinterpret_cast<char const*>(hashes.data()), 8 * hashes.size()));
    }
  }

  TEST_CASE("version 1 of the index is still read") {
    auto const loaded = io::load_cevec(Exec(), LATKIT_GOLDEN "/cevec-index-v1",
                                       lattice_for(golden_set), {.nmax = 2});
    CHECK(loaded.report.verified == Verified::index);
    CHECK(loaded.report.notices.empty());
    CHECK(apply_formula(Action::compare, golden_set, loaded) == 0);
  }

  TEST_CASE("a partial load reads only what it needs, and verifies all of that") {
    SavedSet const saved;
    std::int64_t bytes = 0;
    io::FaultyStorage<> const counting([&](io::StorageCall const& call) {
      if (call.operation == io::StorageOperation::read && call.path.ends_with(".compressed"))
        bytes += call.bytes;
      return io::Fault::none;
    });
    io::load_cevec(Exec(), saved.path, saved.lattice, {.nmax = 3}, counting);
    CHECK(saved.lattice.comm().all_reduce(bytes, MPI_SUM) == 16 * (16 * (2 * 96 + 50) + 3 * 60));

    flip_bit(saved.last_file, -1);
    CHECK(saved.load({.nmax = 3}).report.verified == Verified::index);
    check_error(ErrorKind::corrupt, {saved.last_file},
                [&] { saved.load({.nmax = 3, .verify = io::Verify::crc}); });
    flip_bit(saved.last_file, -1);
    // In an fp32 vector, in the third basis vector, and in the third coarse vector.
    for (std::int64_t const offset :
         {0, 4 * 2 * 16 * 96 + 799, 4 * 16 * (2 * 96 + 10 * 50) + 3 * 4 * 60 - 1}) {
      flip_bit(saved.last_file, offset);
      check_error(ErrorKind::corrupt, {saved.last_file, "CRC"}, [&] { saved.load({.nmax = 3}); });
      flip_bit(saved.last_file, offset);
    }
  }

  TEST_CASE("without an index a partial load checks every byte, unless told not to") {
    SavedSet const saved(gpt_options(small_set));
    flip_bit(saved.last_file, -1);
    check_error(ErrorKind::corrupt, {saved.last_file}, [&] { saved.load({.nmax = 3}); });
    CHECK(saved.load({.nmax = 3, .verify = io::Verify::none}).report.verified == Verified::no);
    check_error(ErrorKind::corrupt, {saved.last_file},
                [&] { io::index_cevec(Exec(), MPI_COMM_WORLD, saved.path); });
    CHECK(!std::filesystem::exists(saved.index));
  }

  TEST_CASE("a stale, damaged or lying index is never trusted") {
    SavedSet const saved;
    std::string const good = read_all(saved.index);
    auto const info = io::read_cevec_info(MPI_COMM_WORLD, saved.path);
    auto const falls_back = [&](std::string const& index, std::string const& notice,
                                bool is_damage) {
      edit_file(saved.index, [&](std::string const&) { return index; });
      auto const loaded = saved.load({.nmax = 5});
      CHECK(loaded.report.verified == Verified::crc);
      CHECK(mentions(loaded.report.notices, notice));
      CHECK(apply_formula(Action::compare, small_set, loaded) == 0);
      CHECK(saved.verify().ok() == !is_damage);
      io::index_cevec(Exec(), MPI_COMM_WORLD, saved.path);
      CHECK(read_all(saved.index) == good);
    };
    for (std::size_t const at : {0UL, 17UL, 40UL, good.size() - 1}) {
      std::string flipped = good;
      flipped[at] ^= 1;
      falls_back(flipped, "damaged", true);
      falls_back(good.substr(0, at), "damaged", true);
    }
    FormulaSet other = small_set;
    other.seed = 99;
    save_formula(saved.scratch / "other", other, options_for(other));
    falls_back(read_all(saved.scratch / "other/latkit.index"), "stale", false);
    falls_back(detail::cevec::format_index({info.shape, info.dims, info.crcs}, info.eigenvalues,
                                           std::vector<std::uint64_t>(26, 7)),
               "does not match", true);
  }

  TEST_CASE("the index survives re-saved text, and notices changed eigenvalues") {
    SavedSet const saved;
    for (auto const& path : {saved.metadata, saved.eigenvalues}) {
      edit_file(path, [](std::string const& text) { return replaced(text, "\n", "\r\n"); });
    }
    CHECK(saved.load().report.verified == Verified::index);
    CHECK(saved.verify().ok());
    edit_file(saved.eigenvalues,
              [](std::string const& text) { return replaced(text, "E-05", "E-04"); });
    CHECK(mentions(saved.load().report.notices, "eigen-values.txt: has changed"));
    CHECK(!saved.verify().ok());
  }
}

}  // namespace
}  // namespace latkit::test
