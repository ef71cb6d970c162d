// Writing a compressed set as field files: Hadrons' pair of packs, or GPT's container.
#pragma once

#include <latkit/io/eigenpacks/detail/entry_points.hpp>
#include <latkit/io/eigenpacks/detail/head.hpp>
#include <latkit/io/eigenpacks/detail/pair_publication.hpp>

namespace latkit::detail::eigenpacks {

/// What the two formats share: the count of the records, and their options.
class RecordOutput : public PackOutput {
 public:
  void write(FunctionRef<void(field_files::AnyWriter&, io::RecordOptions const&)> one) final {
    bool const is_coarse = written_ >= plan_.set.nbasis;
    auto const number = static_cast<int>(is_coarse ? written_ - plan_.set.nbasis : written_);
    series_.set(number, static_cast<int>(is_coarse ? plan_.set.vectors : plan_.set.nbasis));
    io::RecordOptions record{.bits = plan_.bits, .axes = plan_.axes};
    one(prepare(is_coarse, number, record), record);
    ++written_;
  }

 protected:
  RecordOutput(SavePlan plan, io::EigenSaveOptions const& options)
      : plan_(std::move(plan)),
        file_options_{.sync = options.sync,
                      .buffer_bytes = options.buffer_bytes,
                      .io_ranks = options.io_ranks,
                      .transport = options.transport,
                      .progress = series_.telling(options.progress)} {}

  /// Completes the options of a record, and returns its file.
  virtual field_files::AnyWriter& prepare(bool is_coarse, int number,
                                          io::RecordOptions& record) = 0;

  SavePlan const& plan() const { return plan_; }
  io::FieldFileWriterOptions const& file_options() const { return file_options_; }

 private:
  SavePlan plan_;
  Series series_;
  io::FieldFileWriterOptions file_options_;
  std::int64_t written_ = 0;
};

class GptOutput final : public RecordOutput {
 public:
  GptOutput(Access const& access, std::string path, SavePlan const& wanted,
            std::vector<double> const& eigenvalues, io::EigenSaveOptions const& options)
      : RecordOutput(wanted, options), path_(std::move(path)) {
    io::FieldFileWriterOptions container = file_options();
    container.format = io::FieldFileFormat::gpt;
    container.eigenvalues = eigenvalues;
    container.overwrite = options.overwrite;
    container.sources = options.sources;
    if (options.layout) {
      container.layout.assign(options.layout->values, options.layout->values + 4);
      container.layout.resize(wanted.axes, 1);
    }
    writer_ = access.create(path_, container);
  }

  bool needs_hash() const override { return false; }
  void start(std::uint64_t /*basis_hash*/) override {}

  io::SavedEigenvectors commit() override {
    return {writer_->commit(), io::EigenFormat::gpt_lc, {path_}};
  }

 private:
  field_files::AnyWriter& prepare(bool is_coarse, int number, io::RecordOptions& record) override {
    record.name = concat(is_coarse ? "/1/" : "/0/", number);
    if (is_coarse)
      record.datatype = concat("ot_vector_complex_additive_group(", plan().set.nbasis, ")");
    return *writer_;
  }

  std::string path_;
  WriterPointer writer_;
};

class HadronsOutput final : public RecordOutput {
 public:
  HadronsOutput(Access access, std::string const& path, SavePlan const& wanted,
                std::vector<double> const& eigenvalues, io::EigenSaveOptions const& options)
      : RecordOutput(wanted, options),
        access_(std::move(access)),
        names_(names_for_saving(path, options.file_per_vector)),
        text_(options.text),
        eigenvalues_{options.basis_eigenvalues.empty() ? eigenvalues : options.basis_eigenvalues,
                     eigenvalues} {
    fit_eigenvalues();
    bool is_shadowed = false;
    access_.comm.on_root([&] {
      place_.emplace(access_.storage,
                     OutputRequest{"", options.sync, options.overwrite, options.sources}, names_);
      drafts_ = place_->create_drafts();
      is_shadowed = !pair_named_by(path) && access_.storage->exists(path);
    });
    access_.comm.broadcast(drafts_);
    access_.comm.broadcast(is_shadowed);
    if (is_shadowed) {
      report_.notices.push_back(
          concat(path, ": exists too; to mean the new set, name one of its packs, such as ",
                 names_.coarse()));
    }
  }

  bool needs_hash() const override { return true; }

  void start(std::uint64_t basis_hash) override {
    text_ = head_with(text_, xml_element(basis_tag, hex_digits(basis_hash, 15)) + count_);
    open(0);
  }

  io::SavedEigenvectors commit() override {
    close(1);
    std::vector<std::string> notices;
    access_.comm.on_root([&] {
      notices = place_->commit();
      place_.reset();
    });
    access_.comm.broadcast(notices);
    add_notices(report_.notices, notices);
    return {report_, io::EigenFormat::hadrons_lc, {names_.fine(), names_.coarse()}};
  }

 private:
  /// The packs have a place for just one eigenvalue with each vector.
  void fit_eigenvalues() {
    std::int64_t const given = std::ssize(eigenvalues_[1]);
    std::int64_t const modes = plan().set.vectors;
    if (given < modes) {
      count_ = xml_element(count_tag, concat(given));
      report_.notices.push_back(concat(names_.coarse(), ": has only ", given, " eigenvalues for ",
                                       modes, " eigenvectors; Hadrons reads 0 for the others"));
    } else if (given > modes) {
      report_.notices.push_back(concat(names_.coarse(), ": holds only the first ", modes,
                                       " of the ", given,
                                       " eigenvalues, one for each eigenvector"));
    }
    if (given >= modes && std::ssize(eigenvalues_[0]) < plan().set.nbasis) {
      report_.notices.push_back(concat(names_.fine(), ": has the eigenvalue 0 from basis vector ",
                                       given, " on, since the set has no more"));
    }
    eigenvalues_[0].resize(plan().set.nbasis);
    eigenvalues_[1].resize(modes);
  }

  void open(int pack) {
    io::FieldFileWriterOptions options = file_options();
    options.format = io::FieldFileFormat::hadrons;
    options.eigenvalues = eigenvalues_[pack];
    options.file_per_vector = names_.are_folders;
    options.text = text_;
    writer_ = access_.create(drafts_[pack], options);
  }

  void close(int pack) {
    Report part = writer_->commit();
    writer_.reset();
    for (std::string& notice : part.notices) {
      if (!notice.starts_with(drafts_[pack])) continue;
      notice.replace(0, drafts_[pack].size(), pack == 0 ? names_.fine() : names_.coarse());
    }
    add_report(report_, part);
  }

  field_files::AnyWriter& prepare(bool is_coarse, int number, io::RecordOptions& record) override {
    if (!is_coarse) return *writer_;
    if (number == 0) {
      close(0);
      open(1);
    }
    record.items = static_cast<int>(plan().set.nbasis);
    record.datatype =
        concat("GRID_", record.bits == 32 ? "F" : "D", "_LorentzVector", record.items);
    return *writer_;
  }

  Access access_;
  PackNames names_;
  std::string text_;
  std::string count_;
  /// Of the fine pack, and of the coarse one.
  std::array<std::vector<double>, 2> eigenvalues_;
  std::vector<std::string> drafts_;
  Report report_;
  /// On rank 0.
  std::optional<PairPublication> place_;
  // Last, so that its files are closed before their folder is removed.
  WriterPointer writer_;
};

LATKIT_ENTRY_POINT std::unique_ptr<PackOutput> create_packs(Access const& access,
                                                            std::string const& path,
                                                            SavePlan const& plan,
                                                            std::vector<double> const& eigenvalues,
                                                            io::EigenSaveOptions const& options) {
  std::vector<double> values = eigenvalues;
  access.comm.broadcast(values);
  if (path.empty()) fail_usage("the path of the output is empty");
  if (plan.format == io::EigenFormat::gpt_lc) {
    return std::make_unique<GptOutput>(access, path, plan, values, options);
  }
  return std::make_unique<HadronsOutput>(access, path, plan, values, options);
}

}  // namespace latkit::detail::eigenpacks
