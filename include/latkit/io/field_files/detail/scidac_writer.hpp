// Writing LIME files: QIO's with MILC's, QUDA's and USQCD's conventions, Grid's, Hadrons' and
// GPT's. No date is stored, so that equal fields give equal files.
#pragma once

#include <latkit/io/field_files/detail/scidac_reader.hpp>

namespace latkit::detail::field_files {

/// The items of a site, as QIO and Grid describe them.
struct SiteItems {
  int count;
  /// Of each.
  std::int64_t bytes;
  int colours = 1;
  int spins = 1;
  /// "F" or "D".
  std::string precision;
  /// The ends of QIO's and of Grid's name for one.
  std::string qio_name = "Complex";
  std::string grid_name = {};

  /// Numbers that make no known item are each one.
  SiteItems(io::FieldRecord const& about, int wanted) : count(wanted) {
    struct Known {
      int components, colours, spins;
      std::string_view qio_name, grid_name;
    };
    constexpr std::array<Known, 4> items{
        {{3, 3, 1, "ColorVector", "_ColourVector3"},
         {9, 3, 1, "ColorMatrix", "_ColourMatrix3"},
         {12, 3, 4, "DiracFermion", "_SpinVector4_ColourVector3"},
         {144, 3, 4, "DiracPropagator", "_SpinMatrix4_ColourMatrix3"}}};
    if (!is_floating(about.type)) fail_usage("SciDAC files are written with floats or doubles");
    auto const find = [&](int components) {
      return is_complex_type(about.type) ? std::ranges::find(items, components, &Known::components)
                                         : items.end();
    };
    int const components = about.components();
    if (count == 0) count = find(components) != items.end() ? 1 : components;
    if (wanted == 0 && components == 36 && is_complex_type(about.type)) count = 4;
    if (components % count != 0) fail_usage(components, " components are not ", count, " items");
    bytes = about.site_bytes / count;
    precision = word_bytes(about.type) == 4 ? "F" : "D";
    if (!is_complex_type(about.type)) qio_name = "Real";
    if (auto const* const known = find(components / count); known != items.end()) {
      colours = known->colours;
      spins = known->spins;
      qio_name = known->qio_name;
      grid_name = known->grid_name;
    }
  }

  /// The private record. `sites` are its tags about those.
  std::string description(std::string_view version, std::string const& sites,
                          std::string const& datatype) const {
    return concat(xml_prolog, "<scidacRecord><version>", version, "</version><date>unknown</date>",
                  sites, xml_element("datatype", xml_escaped(datatype)),
                  xml_element("precision", precision), "<colors>", colours, "</colors><spins>",
                  spins, "</spins><typesize>", bytes, "</typesize><datacount>", count,
                  "</datacount></scidacRecord>");
  }
};

/// What the three kinds of LIME writer share.
class LimeWriter : public FormatWriter {
 protected:
  explicit LimeWriter(io::FieldFileWriterOptions const& options) : FormatWriter(options) {
    check_text(options.text);
  }

  static void check_text(std::string const& text) {
    if (std::ssize(text) < max_text_bytes / 8 && text.find('\0') == std::string::npos) return;
    fail_usage("a text must have no NUL, and fewer than ", max_text_bytes / 8, " bytes");
  }

  static std::string xml(std::string_view root, std::string const& markup) {
    return concat(xml_prolog, xml_element(root, markup));
  }

  static std::string exact_text(double value) {
    return format_number(value, std::chars_format::scientific, 16);
  }

  /// QIO's first record.
  static std::string lattice_record(SiteLayout const& layout, std::size_t axes, int volfmt) {
    return lime_text_record(
        "scidac-private-file-xml",
        xml("scidacFile", concat("<version>1.1</version><spacetime>", axes, "</spacetime><dims>",
                                 joined(leading(layout.extents, axes), " "), " </dims><volfmt>",
                                 volfmt, "</volfmt>")),
        InMessage::first);
  }

  /// Adds the next part of `record` to a file, as a LIME record.
  void add_data(StoredRecord& record, int file, io::FieldRecord const& about, std::string_view type,
                InMessage place) {
    std::int64_t const bytes = about.sites / volume(record.layout.cuts) * about.site_bytes;
    draft.append(file, lime_header(type, bytes, place));
    draft.add_part(record, file, about);
    draft.append(file, std::string(-bytes & 7, '\0'));
  }

  /// GPT compares the sums as text, padded with blanks; the other readers skip those.
  static std::string checksum_text(Sums const& sums) {
    auto const padded = [&](int word) {
      std::string const digits = format_number(sums.scidac[word], 16);
      return std::string(8 - digits.size(), ' ') + digits;
    };
    return xml("scidacChecksum", concat("<version>1.0</version>", xml_element("suma", padded(0)),
                                        xml_element("sumb", padded(1))));
  }

  double next_eigenvalue() const {
    require(std::cmp_less(records, options().eigenvalues->size()),
            "needs an eigenvalue for each vector");
    return (*options().eigenvalues)[records];
  }

  void require_all_vectors() const {
    require(!options().eigenvalues || std::cmp_equal(records, options().eigenvalues->size()),
            "needs a vector for each eigenvalue");
  }
};

class QioWriter final : public LimeWriter {
 public:
  explicit QioWriter(io::FieldFileWriterOptions const& options) : LimeWriter(options) {
    std::int64_t const volumes = volume(widen_list(options.layout, 1));
    require(volumes <= io::scidac_max_written_volumes,
            concat("is written in at most ", io::scidac_max_written_volumes, " volumes"));
    require(options.text.empty() || options.format != Format::milc_vectors,
            "has a text of its own");
    for (int file = 0; file < volumes; ++file) {
      draft.add_file(has_volumes() ? volume_ending(file) : "");
    }
  }

  StoredRecord place(io::FieldRecord const& about, io::RecordOptions const& wanted) override {
    check_text(wanted.text);
    SiteItems const items(about, wanted.items);
    StoredRecord record{{arrange(about, items), ByteOrder::big, SumKind::scidac}};
    SiteLayout const& layout = record.layout;
    std::size_t const axes = about.extents.size();
    bool const is_box = layout.box.extents != layout.extents || about.kind == io::RecordKind::box;
    require(!is_box || !has_volumes(), "is not written in volumes with a box or packed vectors");
    require(records == 0 || (about.extents == first_.extents && about.parity == first_.parity),
            "needs all fields on the same sites");
    cut(record.layout, about);
    std::string datatype = wanted.datatype;
    if (datatype.empty()) datatype = datatype_of(items);
    std::string const text = user_text(about, items, wanted, datatype);

    if (records == 0) start(about, layout);
    std::string sites = xml_element("recordtype", is_box ? "2" : "0");
    if (is_box) {
      WideCoord const upper = layout.box.origin + layout.box.extents - ones<max_axes>;
      sites += xml_element("spacetime", concat(axes)) +
               xml_element("hyperlower", joined(leading(layout.box.origin, axes), " ") + " ") +
               xml_element("hyperupper", joined(leading(upper, axes), " ") + " ");
    }
    draft.append(0, lime_text_record("scidac-private-record-xml",
                                     items.description("1.1", sites, datatype), InMessage::first) +
                        lime_text_record("scidac-record-xml", text, InMessage::middle));
    for (int file = 0; file < std::ssize(draft.names); ++file) {
      add_data(record, file, about, "scidac-binary-data",
               file == 0 ? InMessage::middle : InMessage::alone);
    }
    return record;
  }

  void seal(StoredRecord const& /*record*/, Sums const& sums) override {
    draft.append(0, lime_text_record("scidac-checksum", checksum_text(sums), InMessage::last));
  }

  void close() override {
    require_all_vectors();
    if (options().format != Format::usqcd_propagator) return;
    draft.put(0, file_text_offset_, file_record(propagator_text(propagator_type())));
  }

 private:
  using Format = io::FieldFileFormat;

  bool has_volumes() const { return !options().layout.empty(); }

  /// Only QUDA and MILC have a way to store one parity.
  SiteLayout arrange(io::FieldRecord const& about, SiteItems const& items) const {
    Format const format = options().format;
    SiteLayout layout = SiteLayout::of(about);
    if (format != Format::scidac) require(about.extents.size() == 4, "needs fields on four axes");
    if (format == Format::milc_vectors) {
      require(items.qio_name == "ColorVector" && items.count == 1, "needs vectors of 3 colours");
    }
    if (about.parity == Parity::all) return layout;
    require(format == Format::milc_vectors || format == Format::quda_vectors,
            "needs both parities; the formats gpt, grid and hadrons hold one");
    require(about.checkerboard == spacetime_checkerboard(4) && about.extents[0] % 2 == 0,
            "needs a checkerboard on all four axes, and an even extent of x");
    if (format == Format::quda_vectors) {
      layout.halve();
      layout.extents = layout.box.extents;
    } else {
      require(about.parity == Parity::even && can_fold(about.extents),
              "packs only the even sites, of a time extent that 4 divides");
      layout.packing = Packing::folded;
      layout.box.extents[3] /= 2;
    }
    return layout;
  }

  std::string datatype_of(SiteItems const& items) const {
    if (options().format == Format::quda_vectors) {
      require(items.qio_name == "ColorVector" || items.qio_name == "DiracFermion",
              "needs vectors of 3 or 12 components, or a datatype");
      return concat("QUDA_", items.precision, "Ns", items.spins, "Nc3_ColorSpinorField");
    }
    return items.colours == 1 ? concat("QLA_", items.precision, "_", items.qio_name)
                              : concat("USQCD_", items.precision, "3_", items.qio_name);
  }

  /// The last step that may refuse a field.
  std::string user_text(io::FieldRecord const& about, SiteItems const& items,
                        io::RecordOptions const& wanted, std::string const& datatype) {
    Format const format = options().format;
    if (format == Format::scidac) return wanted.text;
    if (format == Format::usqcd_propagator) return propagator_record_text(items, wanted);
    require(wanted.text.empty(), "has texts of its own");
    if (format == Format::milc_vectors) {
      return xml("info", xml_element("eigVal", exact_text(next_eigenvalue())) + "<resid>0</resid>");
    }
    bool const is_full = about.parity == Parity::all;
    std::string const info =
        concat(xml_element("subset", is_full ? "full" : "parity"),
               xml_element("parity", is_full ? "full" : to_string(about.parity)), "<nColor>",
               items.colours, "</nColor><nSpin>", items.spins, "</nSpin>");
    return xml(items.spins == 4     ? "qudaWilsonColorSpinorField"
               : items.colours == 3 ? "qudaStaggeredColorSpinorField"
                                    : "qudaMGColorSpinorField",
               "<version>BETA</version>" + xml_element("type", xml_escaped(datatype)) +
                   xml_element("info", info));
  }

  std::string propagator_record_text(SiteItems const& items, io::RecordOptions const& wanted) {
    std::string const info = xml_element("info", xml_escaped(wanted.text));
    bool const is_dirac = items.qio_name == "DiracFermion";
    bool const is_vector = is_dirac || items.qio_name == "ColorVector";
    require(items.count == 1 && (is_vector || (!wanted.colour && items.qio_name == "Complex")),
            "needs sources and solutions of 3 or 12 components, or sources of 1");
    if (!wanted.colour) {
      roles_ += is_vector ? 'v' : 'c';
      return xml("usqcdSourceInfo", "<version>1.0</version>" + info);
    }
    require(wanted.spin.has_value() == is_dirac, "needs a spin for just the Dirac solutions");
    roles_ += is_dirac ? 'D' : 'S';
    return xml(
        is_dirac ? "usqcdPropInfo" : "usqcdKSPropInfo",
        concat("<version>1.0</version>", is_dirac ? xml_element("spin", concat(*wanted.spin)) : "",
               "<color>", *wanted.colour, "</color>", info));
  }

  std::string propagator_type() const {
    if (roles_ == "c" + std::string(12, 'D')) return "USQCD_DiracFermion_ScalarSource_TwelveSink";
    if (roles_ == "cSSS") return "USQCD_ColorVector_ScalarSource_ThreeSink";
    std::string const pair = roles_.substr(0, 2);
    bool is_pairs = roles_.size() % 2 == 0 && pair[0] >= 'a' && pair[1] < 'a';
    for (std::size_t at = 0; at < roles_.size(); at += 2) is_pairs &= roles_.substr(at, 2) == pair;
    require(is_pairs,
            "needs a complex source and all its solutions, or pairs of source and solution");
    return concat("USQCD_", pair[1] == 'D' ? "DiracFermion" : "ColorVector",
                  pair[0] == 'c' ? "_ScalarSource" : "_Source", "_Sink_Pairs");
  }

  /// Its length does not depend on the type, which only the last field decides.
  std::string propagator_text(std::string const& type) const {
    std::string const info = xml_element("info", xml_escaped(options().text));
    std::string text = xml(type.starts_with("USQCD_Color") ? "usqcdKSPropFile" : "usqcdPropFile",
                           "<version>1.0</version>" + xml_element("type", type) + info);
    text.resize(info.size() + 160, ' ');
    return text;
  }

  static std::string file_record(std::string const& text) {
    return lime_text_record("scidac-file-xml", text, InMessage::last);
  }

  void start(io::FieldRecord const& about, SiteLayout const& layout) {
    first_ = about;
    draft.append(0, lattice_record(layout, about.extents.size(), has_volumes() ? 2 : 0));
    for (int file = 0; has_volumes() && file < std::ssize(draft.names); ++file) {
      add_site_list(file, layout);
    }
    file_text_offset_ = draft.sizes[0];
    if (options().format == Format::usqcd_propagator) {
      draft.extend(0, std::ssize(file_record(propagator_text(""))));
    } else if (options().format == Format::milc_vectors) {
      std::string const packed = about.parity == Parity::all ? "" : "<format>Packed</format>";
      draft.append(
          0, file_record(xml("info", concat("<title>KS eigenvalues and vectors</title><Nvecs>",
                                            options().eigenvalues->size(), "</Nvecs>", packed))));
    } else {
      draft.append(0, file_record(options().text));
    }
  }

  void add_site_list(int file, SiteLayout const& layout) {
    WideBox const box = layout.part(file).box();
    auto const number = [=](std::int64_t site) {
      return linear_index(box.point(site), layout.extents);
    };
    int const word = volume(layout.extents) > std::int64_t{1} << 32 ? 8 : 4;
    std::int64_t const bytes = box.volume() * word;
    draft.append(file, lime_header("scidac-sitelist", bytes,
                                   file == 0 ? InMessage::middle : InMessage::alone));
    auto const write = [=, start = draft.extend(file, bytes)](AnyFile& to) {
      constexpr std::int64_t block_sites = 1 << 16;
      std::vector<std::byte> block;
      for (std::int64_t first = 0; first < box.volume(); first += block_sites) {
        block.resize(std::min(block_sites, box.volume() - first) * word);
        for (std::int64_t i = 0; i < std::ssize(block) / word; ++i) {
          if (word == 4)
            store_word(&block[4 * i], static_cast<std::uint32_t>(number(first + i)), true);
          if (word == 8)
            store_word(&block[8 * i], static_cast<std::uint64_t>(number(first + i)), true);
        }
        to.write(start + first * word, block);
      }
    };
    draft.edits.push_back({file, write});
    draft.append(file, std::string(bytes % 8, '\0'));
  }

  io::FieldRecord first_;
  std::int64_t file_text_offset_ = 0;
  /// A letter for each field of a propagator: a complex or vector source, and a Dirac or staggered
  /// solution.
  std::string roles_;
};

/// Grid's dialect, and Hadrons' packs in it.
class GridWriter final : public LimeWriter {
 public:
  explicit GridWriter(io::FieldFileWriterOptions const& options) : LimeWriter(options) {
    require(!is_pack() || options.text.empty() || xml_value(options.text, "eigenPackPar"),
            "needs a text with the root <eigenPackPar>");
    if (options.file_per_vector) {
      folder = &hadrons_folder;
    } else {
      draft.add_file("");
    }
  }

  StoredRecord place(io::FieldRecord const& about, io::RecordOptions const& wanted) override {
    check_text(wanted.text);
    std::size_t const axes = about.extents.size();
    SiteItems const items(about, wanted.items);
    StoredRecord record{{gpt_layout(about), ByteOrder::big, SumKind::scidac}};
    if (about.parity != Parity::all) {
      require(about.checkerboard == spacetime_checkerboard(axes) && about.extents[0] % 2 == 0,
              "needs a checkerboard on just x, y, z and t, and an even extent of x");
      record.layout.halve();
    }
    std::string text = wanted.text.empty() ? empty_text() : wanted.text;
    if (is_pack()) {
      require(wanted.text.empty(), "has texts of its own");
      text = xml("VecRecord", concat("<index>", records, "</index>",
                                     xml_element("eval", exact_text(next_eigenvalue()))));
    }
    std::string datatype = wanted.datatype;
    if (datatype.empty()) {
      datatype = concat("GRID_", items.precision,
                        items.count > 1 ? concat("_LorentzVector", items.count) : "",
                        items.count == 1 && items.grid_name.empty() ? "_Complex" : items.grid_name);
    }

    if (folder != nullptr) file_ = draft.add_file(hadrons_file_name(records));
    if (draft.sizes[file_] == 0) draft.append(file_, head(record.layout, axes));
    draft.append(file_,
                 lime_record("grid-format", field_text(about, record.layout), InMessage::first) +
                     lime_record("scidac-record-xml", text, InMessage::middle) +
                     lime_record("scidac-private-record-xml",
                                 items.description("1", "<recordtype>0</recordtype>", datatype),
                                 InMessage::middle));
    add_data(record, file_, about, "ildg-binary-data", InMessage::middle);
    return record;
  }

  void seal(StoredRecord const& /*record*/, Sums const& sums) override {
    draft.append(file_, lime_record("scidac-checksum", checksum_text(sums), InMessage::last));
  }

  void close() override { require_all_vectors(); }

 private:
  bool is_pack() const { return options().format == io::FieldFileFormat::hadrons; }

  static std::string empty_text() { return xml("emptyUserRecord", "<dummy>0</dummy>"); }

  std::string head(SiteLayout const& layout, std::size_t axes) const {
    std::string text = options().text;
    if (text.empty()) text = is_pack() ? xml("eigenPackPar", "<operator/><solver/>") : empty_text();
    if (is_pack()) return lime_record("scidac-file-xml", text, InMessage::alone);
    return lattice_record(layout, axes, 0) + lime_record("scidac-file-xml", text, InMessage::last);
  }

  static std::string field_text(io::FieldRecord const& about, SiteLayout const& layout) {
    std::string extents;
    std::string boundaries;
    for (int const extent : leading(layout.extents, about.extents.size())) {
      extents += xml_element("elem", concat(extent));
      boundaries += xml_element("elem", "PERIODIC");
    }
    std::string markup = xml_element("nd", concat(about.extents.size())) +
                         xml_element("dimension", extents) + xml_element("boundary", boundaries);
    for (char const* const tag : {"data_start", "link_trace", "plaquette", "checksum",
                                  "scidac_checksuma", "scidac_checksumb", "sequence_number"}) {
      markup += xml_element(tag, "0");
    }
    for (char const* const tag :
         {"hdr_version", "storage_format", "data_type", "ensemble_id", "ensemble_label", "ildg_lfn",
          "creator", "creator_hardware", "creation_date", "archive_date"}) {
      markup += xml_element(tag, "");
    }
    markup +=
        xml_element("floating_point", word_bytes(about.type) == 4 ? "IEEE32BIG" : "IEEE64BIG");
    if (about.parity != Parity::all) markup += xml_element(parity_tag, to_string(about.parity));
    return xml("FieldMetaData", markup);
  }

  int file_ = 0;
};

class GptLimeWriter final : public LimeWriter {
 public:
  explicit GptLimeWriter(io::FieldFileWriterOptions const& options) : LimeWriter(options) {
    draft.add_file("");
  }

  StoredRecord place(io::FieldRecord const& about, io::RecordOptions const& wanted) override {
    int const lattices = std::max(1, wanted.items);
    require(about.components() % lattices == 0, "needs items of whole complex numbers");
    std::string const type = gpt_type_text(about, about.components() / lattices, wanted.datatype);
    StoredRecord record{{gpt_layout(about), ByteOrder::big_pairs, SumKind::scidac}};
    cut(record.layout, about);
    require(volume(record.layout.extents) <= max_gpt_lime_sites, "holds at most 2^32 sites");
    format_text_ =
        xml("gptFormat", xml_element("grid", gpt_grid_text(about)) +
                             xml_element("n", concat(lattices)) + xml_element("otype", type));
    add_data(record, 0, about, "gpt-binary-data", InMessage::first);
    return record;
  }

  void seal(StoredRecord const& /*record*/, Sums const& sums) override {
    draft.append(0, lime_record("scidac-checksum", checksum_text(sums), InMessage::middle) +
                        lime_record("gpt-format", format_text_, InMessage::last));
  }

 private:
  std::string format_text_;
};

}  // namespace latkit::detail::field_files
