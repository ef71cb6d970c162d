// What a conversion between field files reads, how it describes that anew, and what it leaves out.
#pragma once

#include <latkit/io/field_files/detail/handles.hpp>
#include <set>

namespace latkit::detail::field_files {

/// Some equal fields that are read, and then written.
struct ConversionStep {
  /// They are vectors from number `first` on, or else that record.
  bool takes_vectors = false;
  int first = 0;
  int count = 1;
  WideCoord extents = {};
  LatticeOptions<max_axes> boxes = {};
  Parity parity = Parity::all;
  io::NumberType type = io::NumberType::unknown;
  /// Of 32 bits, on a site.
  int words = 0;
  io::RecordOptions record = {};
  /// A propagator's sites are matrices of (4, rows, columns, 3) that get their middle indices
  /// exchanged; 0 if they stay as they are.
  int rows = 0;

  void reorder(std::span<std::uint32_t> values) const {
    if (rows == 0) return;
    int const columns = 12 / rows;
    int const line = words / 48;
    std::vector<std::uint32_t> block(words / 4);
    for (; !values.empty(); values = values.subspan(block.size())) {
      std::copy_n(values.begin(), block.size(), block.begin());
      for (std::ptrdiff_t i = 0; i < 12; ++i) {
        std::copy_n(&block[i * line], line, &values[(i % columns * rows + i / columns) * line]);
      }
    }
  }
};

class ConversionPlan {
 public:
  io::FieldFileWriterOptions writing;
  std::vector<ConversionStep> steps;
  std::vector<std::string> notices;

  /// Throws alike on all ranks. It refers to its arguments.
  ConversionPlan(OpenFile const& file, io::FieldFileWriterOptions wanted,
                 io::FieldConversionOptions const& options)
      : writing(std::move(wanted)),
        notices(file.catalog.info.notices),
        file_(file),
        options_(options) {
    file.comm.require_same(
        digest(options.bits, options.record.value_or(-1), options.keep_order, options.selection),
        "the options of a conversion");
    for (std::string const& input : file.inputs()) writing.sources.push_back(input);
    std::vector<std::string> left = info().other_contents;
    int const count = static_cast<int>(info().records.size());
    if (options.record && (*options.record < 0 || *options.record >= count)) {
      refuse("has ", count, count == 1 ? " record" : " records", ", so no number ",
             *options.record);
    }
    std::vector<int> chosen;
    for (int number = 0; number < count; ++number) {
      if (options.record.value_or(number) != number) continue;
      if (info().records[number].kind != io::RecordKind::array) {
        chosen.push_back(number);
      } else {
        left.push_back(concat("the array that is record ", number));
      }
    }
    if (chosen.empty()) refuse("has no field to convert");
    check_selection(chosen);
    carry_eigenvalues(chosen, left);
    if (writing.text.empty() && has_free_texts()) writing.text = info().text;
    if (writing.text.empty() && writing.format == Format::hadrons && is_same_format()) {
      writing.text = info().text;
    }
    if (writing.text.empty() &&
        (info().format == Format::scidac || info().format >= Format::grid) &&
        !info().text.empty()) {
      left.emplace_back("its texts");
    }
    add_steps(chosen);
    if (!left.empty()) note("the copy lacks " + comma_separated(left));
  }

 private:
  using Format = io::FieldFileFormat;

  io::FieldFileInfo const& info() const { return file_.catalog.info; }
  bool is_same_format() const { return info().format == writing.format; }

  bool has_free_texts() const {
    return is_same_format() && (writing.format == Format::scidac || writing.format == Format::grid);
  }

  template <class... Parts>
  [[noreturn]] void refuse(Parts const&... cause) const {
    fail(ErrorKind::usage, file_.path, cause...);
  }

  void note(std::string const& text) {
    std::string notice = concat(file_.path, ": ", text);
    if (std::ranges::find(notices, notice) == notices.end()) notices.push_back(std::move(notice));
  }

  void check_selection(std::vector<int> const& chosen) const {
    bool const has_selection = !options_.selection.empty();
    if (has_selection !=
        (info().format == Format::qlat_sfield || writing.format == Format::qlat_sfield)) {
      refuse(has_selection ? "only a conversion from or to an .sfield takes a selection"
                           : "an .sfield does not record its sites; give its selection");
    }
    if (has_selection && (chosen.size() != 1 || info().vectors.are_items)) {
      refuse("an .sfield holds one field, so choose a record that is one");
    }
  }

  void carry_eigenvalues(std::vector<int> const& chosen, std::vector<std::string>& left) {
    if (writing.eigenvalues || info().eigenvalues.empty()) return;
    std::vector<double> values;
    for (int const number : chosen) {
      if (auto const value = info().records[number].eigenvalue) values.push_back(*value);
    }
    if (writing.format == Format::gpt && !options_.record) {
      writing.eigenvalues = info().eigenvalues;
    } else if (values.size() == chosen.size() &&
               (writing.format == Format::hadrons || writing.format == Format::milc_vectors)) {
      writing.eigenvalues = values;
    } else {
      left.emplace_back("its eigenvalues");
    }
  }

  void add_steps(std::vector<int> const& chosen) {
    io::StoredVectors const& vectors = info().vectors;
    bool const interleaves = interleaves_vectors(writing.format);
    if (!vectors.are_items && (!interleaves || chosen.size() == 1)) {
      std::set<std::string> names;
      for (int const number : chosen) names.insert(info().records[number].name);
      for (int const number : chosen) {
        io::FieldRecord const& about = info().records[number];
        steps.push_back(step_for(about, number));
        bool const keeps_name =
            is_same_format() && !options_.record && names.size() == chosen.size();
        if (keeps_name && writing.format == Format::gpt) steps.back().record.name = about.name;
      }
      return;
    }
    if (!vectors.are_items && std::cmp_not_equal(vectors.count, chosen.size())) {
      refuse("has fields that differ, which the format ", to_string(writing.format),
             " cannot hold");
    }
    // Each batch reads all the items, so it takes the whole of the working memory.
    std::int64_t const bytes =
        divide_up(vectors.each.sites, file_.comm.size()) * vectors.each.site_bytes;
    std::int64_t const batch =
        interleaves ? vectors.count
                    : std::max<std::int64_t>(1, file_.options.buffer_bytes / 2 / bytes);
    for (int first = 0; first < vectors.count; first += steps.back().count) {
      steps.push_back(step_for(vectors.each, first));
      steps.back().takes_vectors = true;
      steps.back().count = static_cast<int>(std::min<std::int64_t>(batch, vectors.count - first));
    }
  }

  ConversionStep step_for(io::FieldRecord const& about, int first) {
    Format const to = writing.format;
    if (about.type == io::NumberType::unknown) {
      refuse("does not record what its numbers are; give its type");
    }
    if (about.type == io::NumberType::bytes) refuse("holds bytes that are no numbers");
    ConversionStep step{.first = first,
                        .extents = widen_list(about.extents, 1),
                        .parity = about.parity,
                        .type = about.type,
                        .words = static_cast<int>(about.site_bytes / 4)};
    step.boxes.checkerboard = widen_list(about.checkerboard, 0);
    step.boxes.ranks[4] = 1;  // as QUDA's vectors need
    if (about.parity != Parity::all && (to <= Format::qlat_sfield || to == Format::scidac)) {
      step.parity = Parity::all;
      note(concat("the copy has zeros beside its ", to_string(about.parity), " sites"));
    }
    if (about.parity_is_assumed) {
      note(concat("does not record its parity, which was taken as ", to_string(about.parity)));
    }
    step.record = describe_anew(about);
    bool const was_qlattice = info().format <= Format::qlat_sfield;
    if (was_qlattice != (to <= Format::qlat_sfield) && !options_.keep_order &&
        is_complex_type(about.type) && about.components() == 144) {
      step.rows = was_qlattice ? 3 : 4;
      note("was taken for a propagator, whose indices Qlattice has in another order");
    }
    return step;
  }

  io::RecordOptions describe_anew(io::FieldRecord const& about) const {
    Format const to = writing.format;
    io::RecordOptions record{.bits = options_.bits, .axes = static_cast<int>(about.extents.size())};
    bool const keeps_type = options_.bits == 0 || options_.bits == 8 * word_bytes(about.type);
    bool const is_gpt = to == Format::gpt || to == Format::gpt_lime;
    bool const was_gpt = info().format == Format::gpt || info().format == Format::gpt_lime;
    if (is_gpt ? was_gpt : is_same_format() && keeps_type) record.datatype = about.datatype;
    bool const stays_qlattice = info().format <= Format::qlat_sfield && to <= Format::qlat_sfield;
    if (stays_qlattice ? keeps_type : is_same_format()) record.items = about.items;
    if (has_free_texts()) record.text = about.text;
    if (to == Format::usqcd_propagator) {
      record.spin = about.spin;
      record.colour = about.colour;
    }
    if (to == Format::usqcd_propagator || (to == Format::scidac && writing.layout.empty())) {
      record.box_origin = about.box_origin;
      record.box_extents = about.box_extents;
    }
    return record;
  }

  OpenFile const& file_;
  io::FieldConversionOptions const& options_;
};

}  // namespace latkit::detail::field_files
