// How GPT describes a lattice: its grid and type as text, and the header of a record in a file.
#pragma once

#include <latkit/io/field_files/detail/catalog.hpp>

namespace latkit::detail::field_files {

struct GptRecordHeader {
  std::int64_t bytes = 0;
  std::int64_t payload_bytes = 0;
  std::uint32_t crc = 0;

  /// As GPT does, it skips the path, the extents and the writer's ranks.
  GptRecordHeader(AnyFile& file, std::int64_t offset, std::size_t axes) {
    std::array<std::byte, 16 + 8 * max_axes> words{};
    auto const after_path = std::span(words).first(16 + 8 * axes);
    require_bytes(file, offset, 4);
    file.read(offset, after_path.first(4));
    bytes =
        std::int64_t{4} + load_word<std::uint32_t>(words.data(), false) + std::ssize(after_path);
    require_bytes(file, offset, bytes);
    file.read(offset + bytes - std::ssize(after_path), after_path);
    crc = load_word<std::uint32_t>(words.data(), false);
    auto const length = load_word<std::uint64_t>(after_path.last(8).data(), false);
    if (load_word<std::uint32_t>(&words[4], false) != axes || std::cmp_greater(length, max_size)) {
      fail(ErrorKind::corrupt, file.path(), "has no record of ", axes, " axes at byte ", offset);
    }
    payload_bytes = static_cast<std::int64_t>(length);
  }

  /// The layout stands in for the writer's ranks, so that the bytes do not depend on ours.
  static std::string text(std::string const& name, SiteLayout const& layout, std::size_t axes,
                          std::uint32_t crc, std::int64_t payload_bytes) {
    std::string text;
    auto const add = [&](auto word) {
      text.append(reinterpret_cast<char const*>(&word), sizeof(word));
    };
    WideCoord extents = layout.extents;
    for (int axis = 0; axis < max_axes && layout.parity != Parity::all; ++axis) {
      if (layout.checkerboard[layout.axes[axis]] == 0) continue;
      extents[axis] /= 2;
      break;
    }
    add(static_cast<std::uint32_t>(name.size() + 1));
    text += name + '\0';
    add(crc);
    add(static_cast<std::uint32_t>(axes));
    for (int const extent : leading(extents, axes)) add(extent);
    for (int const parts : leading(layout.cuts, axes)) add(parts);
    add(payload_bytes);
    return text;
  }
};

/// "[4,4,4,8]"
inline std::vector<int> parse_gpt_list(std::string_view text) {
  return whole_numbers(words_of(text, "[], "));
}

inline std::string gpt_list(WideCoord const& values, std::size_t axes) {
  return "[" + joined(leading(values, axes), ",") + "]";
}

/// The checkerboard of a "redblack" grid, on GPT's axes.
inline std::vector<int> redblack_checkerboard(std::size_t axes) {
  std::vector<int> checkerboard = spacetime_checkerboard(axes);
  std::ranges::reverse(checkerboard);
  return checkerboard;
}

inline SiteLayout gpt_layout(io::FieldRecord const& about) {
  return SiteLayout::of(about, SiteLayout::fifth_axis_first(about.extents.size()));
}

/// From "EXTENTS;PRECISION;KIND" and "OTYPE;PARITY". The size of a site is left open.
inline io::FieldRecord parse_gpt_lattice(std::string const& path, std::string_view grid,
                                         std::string_view type) {
  auto const triple = words_of(grid, ";");
  auto const pair = words_of(type, ";");
  auto const refuse = [&] {
    fail(ErrorKind::format, path, "has no lattice of GPT's in ", quote(grid), " and ", quote(type));
  };
  if (triple.size() < 3 || pair.size() != 2) refuse();
  std::vector<int> const extents = parse_gpt_list(triple[0]);
  check_extents(path, extents);
  std::size_t const axes = extents.size();
  SiteLayout const order{SiteLayout::fifth_axis_first(axes)};
  io::FieldRecord about{.extents = leading(order.to_lattice(widen_list(extents, 1)), axes)};
  about.datatype = pair[0];
  if (triple[1] != "single" && !triple[1].starts_with("double")) refuse();
  about.type = floating_type(triple[1] == "single" ? 4 : 8, true);

  auto const kind = words_of(triple[2], "_");
  bool const is_general = kind.size() == 4 && kind[0] == "general";
  if (triple[2] == "redblack" || (is_general && kind[1] == "2")) {
    std::vector<int> const counted =
        is_general ? parse_gpt_list(kind[2]) : redblack_checkerboard(axes);
    auto const is_flag = [](int flag) { return flag == 0 || flag == 1; };
    if (counted.size() != axes || !std::ranges::all_of(counted, is_flag)) refuse();
    if (pair[1] != "even" && pair[1] != "odd") refuse();
    about.parity = pair[1] == "even" ? Parity::even : Parity::odd;
    about.checkerboard = leading(order.to_lattice(widen_list(counted, 0)), axes);
  } else if (triple[2] != "full" && !(is_general && kind[1] == "1")) {
    fail_unsupported(path, "has a grid of the unknown kind ", quote(triple[2]));
  }
  about.sites = gpt_layout(about).part(0).size();
  return about;
}

/// Sets the size of a site from the bytes that so many take.
inline void set_gpt_site_bytes(std::string const& path, io::FieldRecord& about, std::int64_t sites,
                               std::int64_t bytes) {
  about.site_bytes = bytes / sites;
  if (about.site_bytes == 0 || bytes % sites != 0 ||
      about.site_bytes % (std::int64_t{about.items} * io::bytes_of(about.type)) != 0) {
    fail(ErrorKind::corrupt, path, "has a record of ", bytes, " bytes, which ", sites, " sites of ",
         to_string(about.type), " do not make");
  }
  checked_bytes(path, about.sites, about.site_bytes);
}

inline std::string gpt_grid_text(io::FieldRecord const& about) {
  SiteLayout const layout = gpt_layout(about);
  std::size_t const axes = about.extents.size();
  WideCoord const counted = layout.to_file(layout.checkerboard);
  std::string kind = "full";
  if (about.parity != Parity::all) {
    kind = leading(counted, axes) == redblack_checkerboard(axes)
               ? "redblack"
               : concat("general_2_", gpt_list(counted, axes), "_", gpt_list(ones<max_axes>, axes));
  }
  return concat(gpt_list(layout.extents, axes), ";",
                about.type == io::NumberType::complex64 ? "single;" : "double;", kind);
}

/// Throws a usage error for a field or a name that GPT cannot take.
inline std::string gpt_type_text(io::FieldRecord const& about, int components, std::string name) {
  if (!is_complex_type(about.type)) fail_usage("GPT's lattices are complex, even its real ones");
  if (name.empty()) {
    name = components == 1     ? "ot_complex_additive_group"
           : components == 3   ? "ot_vector_color(3)"
           : components == 9   ? "ot_matrix_su_n_fundamental_group(3)"
           : components == 12  ? "ot_vector_spin_color(4,3)"
           : components == 144 ? "ot_matrix_spin_color(4,3)"
                               : concat("ot_vector_complex_additive_group(", components, ")");
  }
  if (!name.starts_with("ot_") ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_(,)") != std::string::npos) {
    fail_usage(quote(name), " is not the name of a type of GPT's");
  }
  return concat(name, ";", about.parity == Parity::all ? "none" : to_string(about.parity));
}

inline std::string gpt_part_name(std::int64_t part, std::int64_t parts) {
  std::int64_t const in_folder = std::max<std::int64_t>(1, parts / 32);
  return zero_padded(part / in_folder, 2) + "/" + zero_padded(part, 10) + ".field";
}

}  // namespace latkit::detail::field_files
