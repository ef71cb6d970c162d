// Publishing small files and archives, which rank 0 writes alone.
#pragma once

#include <latkit/io/storage/detail/output.hpp>
#include <latkit/io/tables/detail/archive.hpp>
#include <latkit/io/tables/detail/call.hpp>
#include <latkit/io/tables/detail/point_format.hpp>
#include <latkit/io/tables/options.hpp>
#include <set>

namespace latkit::detail::tables {

inline OutputRequest request_for(AnyStorage const& storage, std::string const& path,
                                 io::TableSaveOptions const& options) {
  OutputRequest request{path, options.sync, options.overwrite};
  if (options.source.empty()) return request;
  if (storage.kind(options.source) == PathKind::file) request.inputs.push_back(options.source);
  for (std::string at = without_trailing_slashes(options.source); at != parent_path(at);
       at = parent_path(at)) {
    if (storage.kind(at + ".qar") == PathKind::file) request.inputs.push_back(at + ".qar");
  }
  return request;
}

/// Collective. Gives all ranks what rank 0 has written.
inline Report shared_report(Communicator const& comm, Report report) {
  Ranks(comm).broadcast(report.total, report.verified, report.notices);
  return report;
}

/// Collective. The file is what `make_text` returns on rank 0, and then `numbers`.
inline Report publish(Call const& call, io::TableSaveOptions const& options,
                      FunctionRef<std::string()> make_text,
                      std::span<std::byte const> numbers = {}) {
  Communicator const comm = call.start();
  Report report;
  comm.on_root([&] {
    Stopwatch clock;
    std::string const text = make_text();
    std::int64_t const bytes = std::ssize(text) + std::ssize(numbers);
    OutputFiles output(Ranks(), call.storage);
    auto const draft = output.add(request_for(*call.storage, call.path, options));
    draft->write_text(0, text);
    draft->write(std::ssize(text), numbers);
    output.commit({bytes}, report.notices);
    clock.lap(report.total, bytes);
  });
  return shared_report(comm, report);
}

/// An archive in the making, and its index. One rank uses it.
class ArchiveDraft {
 public:
  ArchiveDraft(StoragePointer const& storage, std::string const& path,
               io::TableSaveOptions const& options)
      : path_(path), output_(Ranks(), storage) {
    if (!path.ends_with(".qar") || file_name(path) == ".qar") {
      fail(ErrorKind::usage, path, "the name of an archive must end in .qar");
    }
    if (storage->exists(path + ".v1")) {
      fail(ErrorKind::usage, path, "has further volumes, which would pass for the new archive's; ",
           "remove them first");
    }
    if (std::string const folder = path.substr(0, path.size() - 4); storage->exists(folder)) {
      report_.notices.push_back(concat(path, ": files in ", folder, " hide members of their name"));
    }
    archive_ = output_.add(request_for(*storage, path, options));
    index_ = output_.add(request_for(*storage, path + ".idx", options));
    archive_->write_text(0, qar::magic);
  }

  /// Throws for a name that no reader would find, or find first.
  void check_name(std::string const& name) const {
    auto const refuse = [&](std::string_view cause) {
      fail(ErrorKind::usage, path_, "the member's name ", quote(name), cause);
    };
    if (name == checkpoint_name) refuse(" is kept for the end, where closing adds it");
    if (names_.contains(name)) refuse(" is taken");
    if (std::ssize(name) > qar::max_name_bytes) refuse(" is longer than 64 KiB");
    if (name.find_first_of(std::string_view("\n\0", 2)) != std::string::npos) {
      refuse(" holds a line feed or a null");
    }
    std::string const enclosed = concat("/", name, "/");
    for (char const* const part : {"//", "/./", "/../"}) {
      if (enclosed.find(part) != std::string::npos) refuse(" is not a plain, relative path");
    }
    if (builder_.members() + 1 >= max_archive_members) {
      fail(ErrorKind::usage, path_, "would exceed the limit of ", max_archive_members, " members");
    }
  }

  void add(std::string const& name, std::string_view data) {
    Stopwatch clock;
    std::int64_t const at = builder_.size();
    archive_->write_text(at, builder_.add(name, data));
    names_.insert(name);
    clock.lap(report_.total, builder_.size() - at);
  }

  Report commit() {
    add(checkpoint_name, "");
    Stopwatch clock;
    index_->write_text(0, builder_.table());
    output_.commit({builder_.size(), std::ssize(builder_.table())}, report_.notices);
    clock.lap(report_.total, std::ssize(qar::magic));
    return report_;
  }

 private:
  static constexpr char const* checkpoint_name = "checkpoint.txt";

  std::string path_;
  OutputFiles output_;
  std::shared_ptr<AnyFile> archive_;
  std::shared_ptr<AnyFile> index_;
  qar::Builder builder_;
  std::set<std::string> names_;
  Report report_;
};

class ArchiveWriter final : public AnyArchiveWriter {
 public:
  ArchiveWriter(Call const& call, io::TableSaveOptions const& options)
      : comm_(call.start()), crc_(call.crc), path_(call.path) {
    comm_.on_root([&] { draft_ = std::make_unique<ArchiveDraft>(call.storage, path_, options); });
  }

  void add_table(std::string const& name, io::Table const& table) override {
    add(name, [&] { return concat(header_of(table, crc_, name), as_text(table.bytes())); });
  }
  void add_points(std::string const& name, io::PointList const& list) override {
    add(name, [&] { return format_points(name, list, std::nullopt, crc_); });
  }
  void add_text(std::string const& name, std::string_view text) override {
    add(name, [&] { return std::string(text); });
  }

  Report close() override {
    Report report;
    comm_.on_root([&] {
      require_open();
      report = std::exchange(draft_, nullptr)->commit();
    });
    return shared_report(comm_, report);
  }

 private:
  void require_open() const {
    if (!draft_) fail(ErrorKind::usage, path_, "is closed, or an earlier write has failed");
  }

  void add(std::string const& name, FunctionRef<std::string()> make_data) {
    comm_.on_root([&] {
      require_open();
      draft_->check_name(name);
      std::string const data = make_data();
      // A write that fails leaves a hole, and then takes the draft with it.
      auto draft = std::move(draft_);
      draft->add(name, data);
      draft_ = std::move(draft);
    });
  }

  Communicator comm_;
  CrcFunction crc_;
  std::string path_;
  /// On rank 0, while it is open.
  std::unique_ptr<ArchiveDraft> draft_;
};

}  // namespace latkit::detail::tables
