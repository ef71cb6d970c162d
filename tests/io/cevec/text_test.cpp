// The format's arithmetic and text, without any data.
#include <latkit/io/cevec/detail/chunks.hpp>
#include <latkit/io/cevec/detail/eigenvalues.hpp>
#include <locale>

#include "support/checks.hpp"

namespace latkit::test {
namespace {

namespace cevec = detail::cevec;

std::string const clean_metadata =
    "s[0] = 4\ns[1] = 4\ns[2] = 4\ns[3] = 4\ns[4] = 2\nb[0] = 2\nb[1] = 2\nb[2] = 2\nb[3] = 2\n"
    "b[4] = 2\nnb[0] = 2\nnb[1] = 2\nnb[2] = 2\nnb[3] = 2\nnb[4] = 1\nneig = 1000\nnkeep = 12\n"
    "nkeep_single = 2\nblocks = 16\nFP16_COEF_EXP_SHARE_FLOATS = 10\ncrc32[0] = FC34F8AD\n"
    "crc32[1] = ABC\n";

/// The ways in which editors and people change a text without changing its meaning.
std::vector<std::string> resaved(std::string const& text) {
  std::string utf16 = "\xFF\xFE";
  for (char const letter : replaced(text, "\n", "\r\n")) utf16 += {letter, '\0'};
  std::string lower = text;
  std::ranges::transform(lower, lower.begin(), detail::ascii_lower);
  return {replaced(text, "\n", "\r\n"),
          replaced(text, "\n", "\r"),
          "\xEF\xBB\xBF" + text,
          "\n# a note\n" + replaced(text, "\n", " \t\n\n  "),
          replaced(text, "\n", "\xC2\xA0# why\n"),
          text.substr(0, text.size() - 1),
          text + "\x1A",
          utf16,
          lower,
          detail::ascii_upper(text)};
}

struct GermanNumbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

TEST_SUITE("cevec-text") {
  TEST_CASE("offsets hold for 8192 files of 34 GB") {
    io::CevecShape const shape{{12, 12, 12, 24, 12}, {4, 4, 4, 4, 12}, 2000, 400, 9000};
    shape.check(ErrorKind::usage, "");
    std::int64_t const fp32 = 162L * 400 * 1536 * 96;
    std::int64_t const fp16 = 162L * 1600 * 1536 * 50;
    std::int64_t const record = 8 * 400 + 320 * 22;
    CHECK(shape.file_bytes() == fp32 + fp16 + 9000L * 162 * record);
    CHECK(shape.file_bytes() > 34'000'000'000);
    auto const parts = cevec::sections(shape);
    CHECK(parts[1].offset(161, 1999) == fp32 + fp16 - 1536L * 50);
    CHECK(parts[2].offset(161, 2000 + 8999) == shape.file_bytes() - record);

    cevec::FileGrid const grid{shape, {96, 96, 96, 384, 12}};
    CHECK(volume(grid.files()) == 8192);
    auto const last = grid.locate({23, 23, 23, 95, 0}, 0);
    CHECK((last.file == 8191 && last.block == 161));
    CHECK(grid.locate({3, 0, 0, 6, 0}, 0).file == 1 + 512);
    CHECK(cevec::folder_name(8191, 8192) + "/" + cevec::data_name(8191) ==
          "31/0000008191.compressed");
    CHECK(cevec::folder_name(62, 63) == "62");
    CHECK(cevec::folder_name(69, 70) == "34");

    std::int64_t next = 0;
    std::int64_t misplaced = 0;
    auto const refs = grid.locate_all({{21, 21, 21, 90, 0}, shape.file_blocks()});
    cevec::for_each_chunk(shape, refs, {0, 11000}, 256 << 10, [&](cevec::Chunk const& chunk) {
      misplaced += chunk.file != 8191 || chunk.offset != next || chunk.bytes() > 256 << 10;
      next += chunk.bytes();
    });
    CHECK(misplaced == 0);
    CHECK(next == shape.file_bytes());
  }

  TEST_CASE("metadata reads alike however it was saved") {
    auto variants = resaved(clean_metadata);
    variants.push_back(replaced(clean_metadata, " = ", "="));
    variants.push_back(replaced(replaced(clean_metadata, "= ", "= \""), "\n", "\"\n"));
    variants.push_back(replaced(replaced(clean_metadata, "[", " [ "), "ABC", "0x00000abc"));
    variants.push_back("crc32[1] = ABC\nwriter = some = one\n" +
                       replaced(clean_metadata, "crc32[1] = ABC\n", "neig = +1000\n"));
    for (std::string const& text : variants) {
      CHECK(cevec::format_metadata(cevec::parse_metadata("m", text)) == clean_metadata);
    }
    auto const four = clean_metadata + "gs[0] = 4\ngs[1] = 4\ngs[2] = 8\ngs[3] = 4\n";
    CHECK(cevec::parse_metadata("m", four).dims == Coord<5>{4, 4, 8, 4, 2});
  }

  TEST_CASE("absent, contradictory and absurd metadata is named") {
    std::vector<std::array<std::string, 3>> const cases{
        {"nkeep = 12\n", "", "nkeep is missing"},
        {"crc32[0] = FC34F8AD\n", "", "crc32[0] is missing"},
        {"crc32[0] = FC34F8AD\ncrc32[1] = ABC\n", "", "no crc32"},
        {"neig = 1000", "neig 1000", "line 16"},
        {"neig = 1000", "neig = 1,000", "whole number"},
        {"neig = 1000", "neig = 1000\nneig = 7", "contradicts an earlier"},
        {"neig = 1000", "neig = -1", "neig"},
        {"neig = 1000", "neig = 2000000000", "neig"},
        {"neig = 1000", "neig = 4294967297", "out of range"},
        {"nkeep = 12", "nkeep = 0", "nkeep"},
        {"nkeep_single = 2", "nkeep_single = 3", "groups of 10"},
        {"nkeep_single = 2", "nkeep_single = -8", "negative"},
        {"FLOATS = 10", "FLOATS = 0", "groups of 0"},
        {"\nb[0] = 2", "\nb[0] = 0", "do not divide"},
        {"nb[0] = 2", "nb[0] = 1", "contradicts s[] / b[]"},
        {"blocks = 16", "blocks = 8", "contradicts nb[]"},
        {" = 4\n", " = 500000000\n", "2^60"},
        {"s[4] = 2", "s[4] = 2\ns[5] = 2", "five axes"},
        {"ABC", "1FFFFFFFF", "hexadecimal"},
        {"crc32[1]", "crc32[99999999]", "index below"},
        {"ABC\n", "ABC\ngs[0] = 4\n", "gs[1] is missing"},
        {"ABC\n", "ABC\ngs[0] = 8\ngs[1] = 8\ngs[2] = 4\ngs[3] = 4\n", "takes 4 files"}};
    for (auto const& entry : cases) {
      check_local_error(ErrorKind::format, {"dir/m: ", entry[2]}, [&] {
        cevec::parse_metadata("dir/m", replaced(clean_metadata, entry[0], entry[1]));
      });
    }
  }

  TEST_CASE("eigenvalues read alike however they were saved, in any locale") {
    std::vector<double> const values{3.333333333333333E-05, -1234.5, 1e-300};
    std::string const text =
        "3\n3.333333333333333E-05\n-1.234500000000000E+03\n1.000000000000000E-300\n";
    auto const before = std::locale::global(std::locale(std::locale(), new GermanNumbers));
    CHECK(cevec::format_eigenvalues(values) == text);
    CHECK(cevec::format_metadata(cevec::parse_metadata("m", clean_metadata)) == clean_metadata);
    auto variants = resaved(text);
    variants.insert(variants.end(), {replaced(text, ".", ","), replaced(text, "E", "D"),
                                     replaced(text, "\n", " ")});
    for (std::string const& variant : variants)
      CHECK(cevec::parse_eigenvalues("e", variant) == values);
    CHECK(cevec::parse_eigenvalues("e", "2\n0,125\n+7") == std::vector{0.125, 7.0});
    std::locale::global(before);
  }

  TEST_CASE("damaged eigenvalues are named, wherever the file was cut") {
    std::string const text = "2\n3.333333333333333E-05\n1.250000000000000E-04\n";
    for (std::size_t length = 0; length + 1 < text.size(); ++length) {
      CAPTURE(length);
      CHECK_THROWS_AS(cevec::parse_eigenvalues("e", text.substr(0, length)), Error);
    }
    check_local_error(ErrorKind::corrupt, {"more than the 2"},
                      [&] { cevec::parse_eigenvalues("e", text + "1\n"); });
    check_local_error(ErrorKind::format, {"line 2", "thousands"},
                      [] { cevec::parse_eigenvalues("e", "1\n1,234\n"); });
    check_local_error(ErrorKind::format, {"not a number"},
                      [] { cevec::parse_eigenvalues("e", "1\n1.5x\n"); });
    check_local_error(ErrorKind::format, {"count"},
                      [] { cevec::parse_eigenvalues("e", "99999999999\n"); });
  }
}

}  // namespace
}  // namespace latkit::test
