// A field as a .npy file: its type and shape, and reading a header.
// docs/formats/checkpoints.md describes the bytes.
#pragma once

#include <array>
#include <cstring>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/sizes.hpp>
#include <latkit/io/detail/npy.hpp>
#include <latkit/io/detail/npy_trailer.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/lattice/concepts.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <optional>

namespace latkit::detail {

inline constexpr std::int64_t max_npy_header_bytes = 1 << 16;

/// NumPy's name for a type. One that it lacks is so many raw bytes.
template <class T>
std::string npy_type() {
  constexpr bool number = std::is_arithmetic_v<T> && sizeof(T) <= 8;
  std::string_view const kind = is_complex<T> && sizeof(T) <= 16 ? "c"
                                : !number                        ? "V"
                                : std::is_same_v<T, bool>        ? "b"
                                : std::is_floating_point_v<T>    ? "f"
                                : std::is_signed_v<T>            ? "i"
                                                                 : "u";
  return concat(kind == "V" || sizeof(T) == 1 ? "|" : "<", kind, sizeof(T));
}

/// Without the mark of a byte order that is this machine's.
inline std::string_view bare_npy_type(std::string_view name) {
  return name.substr(name.find_first_of("<|=") == 0 ? 1 : 0);
}

struct NpyHeader {
  std::string type;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
  /// Where the data starts.
  std::int64_t bytes = 0;
};

/// The Python dictionary of a header, in any order, spacing and quotes.
class NpyDictionary {
 public:
  NpyDictionary(std::string const& path, std::string_view text) : path_(path), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::array<int, 3> seen{};
    expect("{");
    while (!take("}")) {
      std::string_view const key = string();
      expect(":");
      if (key == "descr" && seen[0]++ == 0) {
        if (take("[")) fail(ErrorKind::usage, path_, "holds records with named fields");
        header.type = string();
      } else if (key == "fortran_order" && seen[1]++ == 0) {
        header.fortran_order = take("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape" && seen[2]++ == 0) {
        header.shape = tuple();
      } else {
        fail(ErrorKind::format, path_, "its header has an unknown or repeated key ", quote(key));
      }
      if (!take(",") && !trim(rest_).starts_with('}')) stumble("a comma");
    }
    if (seen != std::array<int, 3>{1, 1, 1}) {
      fail(ErrorKind::format, path_, "its header lacks descr, fortran_order or shape");
    }
    if (!trim(rest_).empty()) stumble("its end");
    return header;
  }

 private:
  [[noreturn]] void stumble(std::string_view wanted) const {
    fail(ErrorKind::format, path_, "its header has ", quote(trim(rest_)), " in place of ", wanted);
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) stumble(token);
  }

  std::string_view string() {
    char const mark = take("'") ? '\'' : take("\"") ? '"' : '\0';
    auto const end = rest_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) stumble("a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  std::vector<std::int64_t> tuple() {
    std::vector<std::int64_t> values;
    expect("(");
    while (!take(")")) {
      std::string_view const digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
      auto const value = parse_number<std::int64_t>(digits);
      if (!value) stumble("an extent");
      values.push_back(*value);
      rest_.remove_prefix(digits.size());
      take("L");  // Python 2's long integers
      if (!take(",") && !rest_.starts_with(')')) stumble("a comma");
    }
    return values;
  }

  std::string const& path_;
  std::string_view rest_;
};

/// Versions 1 to 3.
inline NpyHeader read_npy_header(AnyFile& file) {
  std::string const start = file.read_text(0, 12);
  if (!start.starts_with("\x93NUMPY")) fail(ErrorKind::usage, file.path(), "is not a .npy file");
  if (start.size() < 12)
    fail(ErrorKind::corrupt, file.path(), "is truncated: it ends in its header");
  if (start[6] < 1 || start[6] > 3) {
    fail_unsupported(file.path(), "has the unknown .npy version ", int{start[6]});
  }
  std::int64_t const prefix = start[6] == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, start.data() + 8, prefix - 8);
  if (length > max_npy_header_bytes) {
    fail(ErrorKind::format, file.path(), "has a header of ", length,
         " bytes, more than the limit of ", max_npy_header_bytes);
  }
  std::string text(length, '\0');
  file.read(prefix, std::as_writable_bytes(std::span(text)));
  NpyHeader header = NpyDictionary(file.path(), normalize_text(text)).parse();
  header.bytes = prefix + length;
  return header;
}

/// The bytes of the array that a header describes.
inline std::int64_t npy_data_bytes(std::string const& path, NpyHeader const& header) {
  std::string_view type = bare_npy_type(header.type);
  if (type.starts_with('>')) type.remove_prefix(1);
  auto bytes =
      type.find_first_of("biufcV") == 0 ? parse_number<std::int64_t>(type.substr(1)) : std::nullopt;
  if (!bytes || *bytes < 1) fail_unsupported(path, "holds elements of type ", quote(header.type));
  for (std::int64_t const extent : header.shape) {
    bytes = checked_product({*bytes, extent});
    if (!bytes) fail(ErrorKind::format, path, "its array would have more than 2^60 bytes");
  }
  return *bytes;
}

/// What a field looks like in a file.
struct NpyLayout {
  std::string type;
  /// Slowest axis first, and then the components.
  std::vector<std::int64_t> shape;
  std::int64_t site_bytes = 0;
  std::int64_t sites = 0;
  Parity parity = Parity::all;
  std::uint16_t checkerboard = 0;

  template <int N>
  NpyLayout(std::string element, std::int64_t element_bytes, int components,
            Coord<N> const& extents, Coord<N> const& board, Parity held)
      : type(std::move(element)), site_bytes(element_bytes * components), parity(held) {
    sites = 1;
    shape.push_back(components);
    for (int axis = 0; axis < N; ++axis) {
      bool const counts = parity != Parity::all && board[axis] != 0;
      shape.insert(shape.begin(), counts && checkerboard == 0 ? extents[axis] / 2 : extents[axis]);
      if (counts) checkerboard |= static_cast<std::uint16_t>(1 << axis);
      sites *= shape[0];
    }
  }

  std::int64_t data_bytes() const { return sites * site_bytes; }

  /// One component gets no axis.
  std::vector<std::int64_t> written_shape() const {
    return {shape.begin(), shape.end() - (shape.back() == 1 ? 1 : 0)};
  }

  NpyTrailer trailer(std::uint32_t crc) const { return NpyTrailer::of(parity, checkerboard, crc); }

  /// The layout with the type `stored`, if that is its own in the other precision, or else itself.
  NpyLayout in_precision_of(std::string_view stored) const {
    NpyLayout result = *this;
    auto const is_pair = [](std::string_view narrow, std::string_view wide) {
      return (narrow == "f4" && wide == "f8") || (narrow == "c8" && wide == "c16");
    };
    if (is_pair(bare_npy_type(type), bare_npy_type(stored))) result.site_bytes *= 2;
    if (is_pair(bare_npy_type(stored), bare_npy_type(type))) result.site_bytes /= 2;
    if (result.site_bytes != site_bytes) result.type = stored;
    return result;
  }

  /// A Fortran-ordered array with the reverse shape has the same bytes.
  void check(std::string const& path, NpyHeader header) const {
    if (bare_npy_type(header.type) != bare_npy_type(type)) {
      fail(ErrorKind::usage, path, "holds ", quote(header.type), ", but the field ", quote(type),
           "; convert it with NumPy's astype");
    }
    std::string const stated = comma_separated(header.shape);
    if (header.fortran_order) std::reverse(header.shape.begin(), header.shape.end());
    if (header.shape != shape && header.shape != written_shape()) {
      fail(ErrorKind::usage, path, "has the shape (", stated,
           header.fortran_order ? ") in Fortran order" : ")", ", but the field needs (",
           comma_separated(written_shape()), ") in C order");
    }
  }

  /// Whether a file that has passed `check` could as well be meant as its transpose.
  static bool may_be_transposed(NpyHeader const& header) {
    auto const& extents = header.shape;
    return header.fortran_order && std::equal(extents.begin(), extents.end(), extents.rbegin()) &&
           std::ranges::count_if(extents, [](std::int64_t extent) { return extent > 1; }) > 1;
  }

  /// What follows the array, if anything does.
  std::optional<NpyTail> read_trailer(AnyFile& file, std::int64_t header_bytes) const {
    auto tail = read_npy_tail(file, header_bytes + data_bytes());
    if (!tail) return tail;
    NpyTrailer const& found = tail->trailer;
    if (static_cast<Parity>(found.parity) != parity || found.checkerboard != checkerboard) {
      fail(ErrorKind::usage, file.path(), "holds ", to_string(static_cast<Parity>(found.parity)),
           " sites, but the field ", to_string(parity), " sites",
           static_cast<Parity>(found.parity) == parity ? " of another checkerboard" : "");
    }
    return tail;
  }
};

template <FieldLike F>
NpyLayout npy_layout_of(F const& field) {
  using T = std::remove_const_t<typename F::value_type>;
  static_assert(std::is_trivially_destructible_v<T> && !std::is_pointer_v<T>,
                "latkit: only elements that are plain data can be saved");
  return NpyLayout(npy_type<T>(), sizeof(T), field.components(), field.lattice().extents(),
                   field.lattice().checkerboard(), field.parity());
}

}  // namespace latkit::detail
