// Writing GPT's container.
#pragma once

#include <latkit/io/field_files/detail/format_writer.hpp>
#include <latkit/io/field_files/detail/gpt_index.hpp>

namespace latkit::detail::field_files {

inline constexpr SetFormat gpt_folder{
    "a GPT container", gpt_crc_name,
    [](AnyStorage const& storage, std::string const& folder) {
      auto const has = [&](char const* name) {
        return storage.kind(join_path(folder, name)) == PathKind::file;
      };
      return has(gpt_crc_name) || (has("global") && (has("index") || has("00/0000000000.field")));
    },
    [](AnyStorage const&, std::string const&, std::string const& prefix,
       DirectoryEntry const& entry) {
      std::string const& name = entry.name;
      return is_numbered_part(prefix, entry, ".field") ||
             (prefix.empty() && entry.kind == PathKind::file &&
              (name == gpt_crc_name || name == "index" || name == "global"));
    }};

/// The tree of an index, by the paths of its values.
class GptTree {
 public:
  /// Throws a usage error unless a value can have this path.
  void check(std::string const& name) const {
    gpt_escaped(name);
    bool fits = (name.empty() || name[0] == '/') && name.size() <= 1024 && !nodes_.contains(name) &&
                std::ranges::count(name, '/') < io::gpt_max_depth;
    for (std::size_t at = name.find('/'); at != std::string::npos; at = name.find('/', at + 1)) {
      auto const parent = nodes_.find(name.substr(0, at));
      std::string const key = name.substr(at + 1, name.find('/', at + 1) - at - 1);
      // Such a key would end its dictionary.
      fits &= key != "}" && !key.starts_with("} ");
      fits &= parent == nodes_.end() || parent->second.lines.empty();
    }
    if (!fits) fail_usage("the name ", quote(name), " is taken, or is no path such as \"/0/17\"");
  }

  void add(std::string name, std::string lines) {
    nodes_[name].lines = std::move(lines);
    for (bool is_new = true; is_new && !name.empty();) {
      std::size_t const slash = name.rfind('/');
      std::string key = name.substr(slash + 1);
      name.resize(slash);
      is_new = !nodes_.contains(name);
      nodes_[name].keys.push_back(std::move(key));
    }
  }

  /// The path of a further value beside the top-level ones.
  std::string next_name(std::string const& key) const {
    Node const& root = nodes_.at("");
    return "/" + (is_list(root) ? concat(root.keys.size()) : key);
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the limit
  void print(std::string& text, std::string const& name, bool as_tuple) const {
    Node const& node = nodes_.at(name);
    text += node.lines;
    if (node.keys.empty()) return;
    std::string_view const brackets = !is_list(node) ? "{}" : as_tuple ? "()" : "[]";
    text += {brackets[0], '\n'};
    for (std::string const& key : node.keys) {
      if (brackets == "{}") text += gpt_escaped(key) + "\n";
      print(text, concat(name, "/", key), false);
    }
    text += {brackets[1], '\n'};
  }

 private:
  struct Node {
    std::string lines;
    std::vector<std::string> keys;
  };

  static bool is_list(Node const& node) {
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      if (node.keys[i] != concat(i)) return false;
    }
    return true;
  }

  std::map<std::string, Node> nodes_;
};

class GptWriter final : public FormatWriter {
 public:
  GptWriter(io::FieldFileWriterOptions const& options, CrcFunction crc)
      : FormatWriter(options), crc_(crc) {
    folder = &gpt_folder;
  }

  StoredRecord place(io::FieldRecord const& about, io::RecordOptions const& wanted) override {
    require(wanted.items <= 1, "holds each lattice as one item");
    std::string const type = gpt_type_text(about, about.components(), wanted.datatype);
    StoredRecord record{{gpt_layout(about), ByteOrder::little, SumKind::crc}};
    cut(record.layout, about);
    name_ = wanted.name.value_or(concat(options().eigenvalues ? "/0/" : "/", records));
    require(!name_.empty() || !options().eigenvalues, "has no eigenvalues beside a lone lattice");
    tree_.check(name_);

    axes_ = about.extents.size();
    site_bytes_ = about.site_bytes;
    std::int64_t const parts = volume(record.layout.cuts);
    while (std::ssize(draft.names) < parts) {
      draft.add_file(gpt_part_name(std::ssize(draft.names), parts));
    }
    std::string line = concat("lattice ", gpt_grid_text(about), " ",
                              gpt_list(record.layout.cuts, axes_), " ", type);
    std::int64_t const header_bytes = std::ssize(header(record, 0, 0));
    for (int part = 0; part < parts; ++part) {
      line += concat(" ", draft.extend(part, header_bytes));
      draft.add_part(record, part, about);
    }
    tree_.add(name_, line + "\n");
    return record;
  }

  void seal(StoredRecord const& record, Sums const& sums) override {
    for (StoredPart const& part : record.parts) {
      std::string const text = header(record, sums.crcs[part.file], part.sites * site_bytes_);
      draft.put(part.file, part.offset - std::ssize(text), text);
    }
  }

  void close() override {
    GptTree tree = tree_;
    if (options().eigenvalues) {
      std::string lines = "[\n";
      for (double const value : *options().eigenvalues) lines += "float " + real_text(value) + "\n";
      std::string const name = tree.next_name("eigenvalues");
      tree.check(name);
      tree.add(name, lines + "]\n");
    }
    std::string index;
    tree.print(index, "", options().eigenvalues.has_value());
    require(std::ssize(index) <= io::gpt_max_index_bytes, "would have too long an index");
    std::uint32_t const crc = crc_(0, std::as_bytes(std::span(index)));
    draft.add_file("global");
    draft.add_file("index", std::move(index));
    draft.add_file(gpt_crc_name, ascii_upper(format_number(crc, 16)) + "\n");
  }

 private:
  /// GPT's sixteen digits, unless they lose the last bit.
  static std::string real_text(double value) {
    std::string text = format_number(value, std::chars_format::general, 16);
    if (parse_number<double>(text) == value) return text;
    return format_number(value, std::chars_format::general, 17);
  }

  std::string header(StoredRecord const& record, std::uint32_t crc, std::int64_t bytes) const {
    return GptRecordHeader::text(name_, record.layout, axes_, crc, bytes);
  }

  CrcFunction crc_;
  GptTree tree_;
  /// Of the last record.
  std::string name_;
  std::size_t axes_ = 0;
  std::int64_t site_bytes_ = 0;
};

}  // namespace latkit::detail::field_files
