// The catalogs of LIME files: QIO's with MILC's, QUDA's and USQCD's conventions, Grid's, Hadrons'
// and GPT's.
#pragma once

#include <latkit/io/field_files/detail/gpt_record.hpp>
#include <latkit/io/field_files/detail/lime_fields.hpp>
#include <latkit/io/field_files/detail/scidac_names.hpp>

namespace latkit::detail::field_files {

/// latkit's own tag in Grid's description, which other readers pass over.
inline constexpr std::string_view parity_tag = "latkit_parity";
/// GPT numbers the sites in 32 bits.
inline constexpr std::int64_t max_gpt_lime_sites = std::int64_t{1} << 32;

/// Whether MILC's packing of the even sites is one to one.
inline bool can_fold(std::vector<int> const& extents) {
  return extents.size() == 4 && extents[0] % 2 == 0 && extents[3] % 4 == 0;
}

class ScidacReader {
 public:
  /// It refers to its arguments.
  ScidacReader(AnyStorage const& storage, io::FieldFileOptions const& options)
      : storage_(storage), options_(options) {}

  /// A whole file, or any one of a set of volumes.
  [[gnu::cold]] Catalog read_file(std::string const& path) && {
    file_ = storage_.open(path);
    io::FieldFileInfo untidy;
    if (!LimeFields(*file_, untidy).site_list) {
      add_file(path);
      return finish(path);
    }
    std::string const name = volumes_name(path);
    std::vector<std::string> volumes = find_volumes(storage_, name);
    if (volumes.empty()) volumes = {path};
    add_file(volumes[0]);
    for (std::string const& volume : std::span(volumes).subspan(1)) add_volume(volume);
    require_all_sites(name);
    return finish(name);
  }

  [[gnu::cold]] Catalog read_hadrons_folder(std::string const& folder) && {
    is_folder_ = true;
    int last = 0;
    for (DirectoryEntry const& entry : storage_.list(folder)) {
      last = std::max(last, number_between(entry.name, "v", ".bin").value_or(0));
    }
    for (int number = 0; number <= last; ++number) {
      add_file(join_path(folder, hadrons_file_name(number)));
      if (std::ssize(catalog_.stored) != number + 1 || !catalog_.site_lists.empty()) {
        refuse(ErrorKind::format, "is not a file of one vector");
      }
    }
    return finish(folder);
  }

 private:
  using Format = io::FieldFileFormat;

  template <class... Parts>
  [[noreturn]] void refuse(ErrorKind kind, Parts const&... cause) const {
    fail(kind, file_->path(), cause...);
  }

  LimeFields open(std::string const& path) {
    file_ = open_member(storage_, path);
    catalog_.files.push_back(path);
    return {*file_, catalog_.info};
  }

  StoredPart part_of(LimeRecord const& data, std::int64_t site_bytes) const {
    if (data.bytes % site_bytes != 0) {
      refuse(ErrorKind::corrupt, "the data at byte ", data.offset, " has ", data.bytes,
             " bytes, which are not sites of ", site_bytes);
    }
    return {static_cast<int>(catalog_.files.size()) - 1, 0, data.offset, data.bytes / site_bytes};
  }

  /// A file with descriptions: a whole one, or the first of some volumes.
  void add_file(std::string const& path) {
    LimeFields const lime = open(path);
    if (lime.fields.empty() || lime.ends_early) {
      refuse(ErrorKind::corrupt, "ends before the data of a field; is it truncated?");
    }
    if (lime.gpt_format) return add_gpt_lattices(lime);
    if (lime.site_list && !lime.head) {
      refuse(ErrorKind::corrupt, "is one of QIO's volumes, whose first is missing");
    }
    XmlRecord const head(*file_, lime.head);
    XmlRecord const user(*file_, lime.user);
    if (XmlRecord(*file_, lime.ildg_format).value("rows") == "2" || !lime.fields[0].description) {
      fail_unsupported(path, "has no SciDAC description of its data; it may be a gauge file");
    }
    if (!lime.site_list && head.count("volfmt", 0, 0) != 0) {
      refuse(ErrorKind::corrupt, "is one of QIO's volumes, but has no site list");
    }
    io::FieldFileInfo& info = catalog_.info;
    info.text = user.text;
    info.format = format_of(lime.fields[0], user);
    for (LimeFields::Field const& field : lime.fields)
      add_field(field, head, user, lime.site_list.has_value());
    if (lime.site_list) add_site_list(*lime.site_list);
    int promised = info.format == Format::milc_vectors ? user.count("Nvecs", 0) : 0;
    if (user.value("type").ends_with("_TwelveSink")) promised = 13;
    if (user.value("type").ends_with("_ThreeSink")) promised = 4;
    if (user.value("type").ends_with("_Pairs"))
      promised = static_cast<int>(lime.fields.size() + 1) / 2 * 2;
    if (std::ssize(lime.fields) < promised) {
      refuse(ErrorKind::corrupt, "has only ", lime.fields.size(), " of its ", promised,
             " fields; is it truncated?");
    }
  }

  Format format_of(LimeFields::Field const& first, XmlRecord const& user) const {
    if (first.grid_format) {
      return XmlRecord(*file_, first.user).has("VecRecord") ? Format::hadrons : Format::grid;
    }
    if (XmlRecord(*file_, first.description).value("datatype").starts_with("QUDA_")) {
      return Format::quda_vectors;
    }
    if (user.has("usqcdPropFile") || user.has("usqcdKSPropFile")) return Format::usqcd_propagator;
    bool const is_milc = user.has("Nvecs") && XmlRecord(*file_, first.user).has("eigVal");
    return is_milc ? Format::milc_vectors : Format::scidac;
  }

  /// What a private record says of a site.
  static io::FieldRecord describe_site(XmlRecord const& description) {
    io::FieldRecord about{.items = description.count("datacount", 1)};
    int const item_bytes = description.count("typesize", 1);
    about.site_bytes = std::int64_t{item_bytes} * about.items;
    about.datatype = xml_unescaped(description.value("datatype"));
    std::string const precision = description.value("precision");
    int const word = precision == "F" ? 4 : precision == "D" ? 8 : 0;
    about.type = io::NumberType::bytes;
    if (word != 0 && item_bytes % word == 0) {
      bool const is_real = item_bytes / word % 2 != 0 || about.datatype.ends_with("Real");
      about.type = floating_type(word, !is_real);
    }
    return about;
  }

  void add_field(LimeFields::Field const& field, XmlRecord const& head, XmlRecord const& file_user,
                 bool is_volume) {
    XmlRecord const description(*file_, field.description);
    XmlRecord const user(*file_, field.user);
    io::FieldRecord about = describe_site(description);
    about.text = user.text;
    if (!field.checksum) {
      refuse(ErrorKind::corrupt, "the data at byte ", field.data.offset,
             " has no checksum after it; is it truncated?");
    }
    StoredRecord record{
        {.sum = SumKind::scidac, .scidac = XmlRecord(*file_, field.checksum).checksum()}};
    record.parts = {part_of(field.data, about.site_bytes)};
    int const type = description.count("recordtype", 0, description.count("globaldata", 0, 0));
    if (type > 2) fail_unsupported(file_->path(), "has a field of the unknown record type ", type);
    if (type == 1) {
      if (about.site_bytes > io::field_file_max_array_bytes) {
        fail_unsupported(file_->path(), "has a global field of more than ",
                         io::field_file_max_array_bytes, " bytes");
      }
      about.kind = io::RecordKind::array;
      about.extents = {about.components()};
      about.sites = 1;
    } else {
      XmlRecord const grid(*file_, field.grid_format);
      record.layout = field.grid_format ? place_as_grid(about, grid, record.parts[0].sites)
                                        : place_as_qio(about, head, description, type == 2);
      apply_conventions(about, record.layout, user, file_user);
      about.sites = record.layout.box.volume();
      checked_bytes(file_->path(), about.sites, about.site_bytes);
    }
    if (record.parts[0].sites != about.sites && (!is_volume || type == 1)) {
      refuse(ErrorKind::corrupt, "the data at byte ", field.data.offset, " has ",
             record.parts[0].sites, " sites of ", about.site_bytes, " bytes, not ", about.sites);
    }
    catalog_.info.records.push_back(std::move(about));
    catalog_.stored.push_back(std::move(record));
  }

  /// Sets the record's extents from the file's, and returns the order of the file's axes.
  SiteLayout take_extents(io::FieldRecord& about, std::vector<int> const& extents,
                          bool fifth_axis_first) const {
    check_extents(file_->path(), extents);
    SiteLayout const order{SiteLayout::fifth_axis_first(fifth_axis_first ? extents.size() : 0)};
    about.extents = leading(order.to_lattice(widen_list(extents, 1)), extents.size());
    return order;
  }

  /// Only the length of the data shows that it has one parity.
  SiteLayout place_as_grid(io::FieldRecord& about, XmlRecord const& grid,
                           std::int64_t sites) const {
    WideCoord const axes = take_extents(about, grid.counts("dimension"), true).axes;
    if (about.extents[0] % 2 != 0 || sites != volume(widen_list(about.extents, 1)) / 2) {
      return SiteLayout::of(about, axes);
    }
    about.parity_is_assumed = !grid.has(parity_tag);
    about.parity = about.parity_is_assumed ? options_.parity : parity_in(grid, parity_tag);
    about.checkerboard = spacetime_checkerboard(about.extents.size());
    SiteLayout layout = SiteLayout::of(about, axes);
    layout.halve();
    return layout;
  }

  SiteLayout place_as_qio(io::FieldRecord& about, XmlRecord const& head,
                          XmlRecord const& description, bool is_box) const {
    std::vector<int> const extents = head.counts("dims");
    if (extents.empty()) head.refuse("dims", "the extents of the lattice");
    SiteLayout const order = take_extents(about, extents, options_.fifth_axis_first);
    if (!is_box) return SiteLayout::of(about, order.axes);
    std::vector<int> const lower = description.counts("hyperlower");
    std::vector<int> sizes = description.counts("hyperupper");
    for (std::size_t axis = 0; axis < std::min(lower.size(), sizes.size()); ++axis) {
      int const upper = std::clamp(sizes[axis], -1, max_extent);
      sizes[axis] = upper + 1 - std::clamp(lower[axis], 0, max_extent);
    }
    if (!is_box_within(extents, lower, sizes)) {
      description.refuse("hyperupper", "a site of the lattice that is not below <hyperlower>");
    }
    about.kind = io::RecordKind::box;
    about.box_origin = leading(order.to_lattice(widen_list(lower, 0)), extents.size());
    about.box_extents = leading(order.to_lattice(widen_list(sizes, 1)), extents.size());
    return SiteLayout::of(about, order.axes);
  }

  static Parity parity_in(XmlRecord const& record, std::string_view tag) {
    std::string const parity = record.value(tag);
    if (parity != "even" && parity != "odd") record.refuse(tag, "even or odd");
    return parity == "even" ? Parity::even : Parity::odd;
  }

  /// What the users' texts mean to the programs that wrote them.
  void apply_conventions(io::FieldRecord& about, SiteLayout& layout, XmlRecord const& user,
                         XmlRecord const& file_user) {
    Format const format = catalog_.info.format;
    auto const take_half = [&](Parity parity, Packing packing) {
      about.parity = layout.parity = parity;
      about.checkerboard = spacetime_checkerboard(4);
      layout.checkerboard = widen_list(about.checkerboard, 0);
      layout.packing = packing;
    };
    if (format == Format::hadrons) {
      about.eigenvalue = user.real("eval");
      // A file of a folder may be opened by itself.
      if (catalog_.stored.empty() && !is_folder_) next_index_ = user.count("index", 0);
      if (user.count("index", 0) != next_index_) user.refuse("index", concat(next_index_));
      ++next_index_;
    } else if (format == Format::usqcd_propagator && !user.has("usqcdSourceInfo")) {
      if (user.has("spin")) about.spin = user.count("spin", 0);
      if (user.has("color")) about.colour = user.count("color", 0);
    } else if (format == Format::quda_vectors && user.value("subset") == "parity") {
      if (about.extents.size() != 4 || about.kind != io::RecordKind::lattice) {
        fail_unsupported(file_->path(), "has QUDA's vectors on other than a whole 4-d lattice");
      }
      take_half(parity_in(user, "parity"), Packing::halved);
      about.extents[0] = about.extents[0] > max_extent / 2 ? -1 : 2 * about.extents[0];
      check_extents(file_->path(), about.extents);
    } else if (format == Format::milc_vectors) {
      about.eigenvalue = user.real("eigVal");
      if (file_user.value("format") != "Packed") return;
      WideBox first_half{{}, layout.extents};
      first_half.extents[3] /= 2;
      if (!can_fold(about.extents) || layout.box != first_half) {
        fail_unsupported(file_->path(), "has MILC's packed vectors on ", joined(about.extents, "."),
                         ", but they need the first half of a time extent that 4 divides");
      }
      take_half(Parity::even, Packing::folded);
      about.kind = io::RecordKind::lattice;
      about.box_origin = about.box_extents = {};
    }
  }

  /// Its numbers are as wide as the sites of a whole field show.
  void add_site_list(LimeRecord const& record) {
    SiteList list{record.offset};
    for (StoredRecord const& stored : catalog_.stored) {
      StoredPart const& part = stored.parts.back();
      std::int64_t const points = volume(stored.layout.extents);
      if (points > std::int64_t{1} << 32) list.word_bytes = 8;
      if (points == 1 || stored.layout.box.volume() != points || part.sites == 0) continue;
      list.word_bytes = record.bytes == 8 * part.sites ? 8 : 4;
      break;
    }
    list.sites = record.bytes / list.word_bytes;
    catalog_.site_lists.push_back(list);
  }

  /// The other volumes have a site list, and data for each field that is not global.
  void add_volume(std::string const& path) {
    LimeFields const lime = open(path);
    auto next = lime.fields.begin();
    for (std::size_t i = 0; i < catalog_.stored.size(); ++i) {
      io::FieldRecord const& about = catalog_.info.records[i];
      if (about.kind == io::RecordKind::array) continue;
      if (next == lime.fields.end()) {
        refuse(ErrorKind::corrupt, "ends before the data of field ", i, "; is it truncated?");
      }
      catalog_.stored[i].parts.push_back(part_of(next++->data, about.site_bytes));
    }
    if (!lime.site_list || lime.head || next != lime.fields.end()) {
      refuse(ErrorKind::corrupt, "does not have the records of a volume beside ",
             catalog_.files[0]);
    }
    add_site_list(*lime.site_list);
  }

  void require_all_sites(std::string const& name) const {
    if (catalog_.site_lists.size() != catalog_.files.size()) {
      fail(ErrorKind::corrupt, catalog_.files[0], "is named as a volume, but has no site list");
    }
    for (std::size_t i = 0; i < catalog_.stored.size(); ++i) {
      std::int64_t sites = 0;
      for (StoredPart const& part : catalog_.stored[i].parts) sites += part.sites;
      if (sites == catalog_.info.records[i].sites) continue;
      fail(ErrorKind::corrupt, name, "its ", catalog_.files.size(), " volumes hold ", sites,
           " sites of field ", i, ", not ", catalog_.info.records[i].sites,
           "; is a volume missing, or left from another set?");
    }
  }

  void add_gpt_lattices(LimeFields const& lime) {
    XmlRecord const format(*file_, lime.gpt_format);
    LimeFields::Field const& field = lime.fields.back();
    io::FieldRecord about =
        parse_gpt_lattice(file_->path(), format.value("grid"), format.value("otype"));
    about.items = format.count("n", 1);
    StoredRecord record{{gpt_layout(about), ByteOrder::big_pairs}};
    if (!record.layout.has_equal_parts() || volume(record.layout.extents) > max_gpt_lime_sites) {
      fail_unsupported(file_->path(), "has more than 2^32 sites, or one parity of an odd number");
    }
    set_gpt_site_bytes(file_->path(), about, about.sites, field.data.bytes);
    record.parts = {part_of(field.data, about.site_bytes)};
    if (field.checksum) {
      record.sum = SumKind::scidac;
      record.scidac = XmlRecord(*file_, field.checksum).checksum();
    }
    catalog_.info.format = Format::gpt_lime;
    catalog_.info.records.push_back(std::move(about));
    catalog_.stored.push_back(std::move(record));
  }

  Catalog finish(std::string const& path) {
    io::FieldFileInfo& info = catalog_.info;
    io::FieldRecord const& first = info.records[0];
    bool const is_quda = info.format == Format::quda_vectors && info.records.size() == 1 &&
                         first.kind == io::RecordKind::lattice && first.extents.size() == 4;
    if (is_quda && options_.ls > 1 && first.parity == Parity::all) {
      fail_unsupported(path, "has 5-d vectors on all sites, whose slices QUDA saves out of order");
    }
    if (is_quda && first.items % options_.ls != 0) {
      fail(ErrorKind::usage, path, "has ", first.items, " items a site, which are not vectors of ",
           options_.ls, " slices");
    }
    if (is_quda || info.format == Format::gpt_lime) {
      take_items_as_vectors(info, is_quda ? options_.ls : 1);
    } else {
      take_as_vectors(info, 0, static_cast<int>(info.records.size()));
    }
    for (io::FieldRecord const& record : info.records) {
      if (record.eigenvalue) info.eigenvalues.push_back(*record.eigenvalue);
    }
    return std::move(catalog_);
  }

  AnyStorage const& storage_;
  io::FieldFileOptions const& options_;
  /// The one being read.
  std::unique_ptr<AnyFile> file_;
  Catalog catalog_;
  bool is_folder_ = false;
  /// Of a Hadrons pack.
  std::int64_t next_index_ = 0;
};

}  // namespace latkit::detail::field_files
