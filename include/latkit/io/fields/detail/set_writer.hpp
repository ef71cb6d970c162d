// The work of a FieldWriter, for any policies and field types.
#pragma once

#include <latkit/core/detail/roll_call.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/detail/background.hpp>
#include <latkit/io/fields/detail/appender.hpp>
#include <latkit/io/fields/detail/handles.hpp>
#include <latkit/io/fields/detail/recovery.hpp>
#include <latkit/io/fields/detail/row_transfer.hpp>
#include <latkit/io/fields/detail/staging.hpp>
#include <latkit/io/fields/detail/writer_note.hpp>
#include <latkit/io/pending.hpp>

namespace latkit::detail::fieldset {

class SetWriter final : public AnyWriter {
 public:
  SetWriter(Communicator comm, StoragePointer storage, CrcFunction crc, std::string const& path,
            io::FieldWriterOptions const& options)
      : comm_(std::move(comm)),
        roll_call_(comm_, path),
        storage_(share_new<AnchoredStorage>(std::move(storage))),
        crc_(crc),
        path_(path),
        options_(options) {
    comm_.require_same(
        digest(path, options.layout.value_or(Coord<4>{}), options.append, options.overwrite,
               options.sync, options.asynchronous, options.io_ranks),
        "the path or options of a field writer");
    comm_.collectively([&] { prepare(path); });
    options_.buffer_bytes = comm_.all_reduce(options.buffer_bytes, MPI_MIN);
    open();
  }

  ~SetWriter() override {
    // Closing is collective, and a rank that unwinds may be the only one that does. Nor should a
    // job that fails replace a set.
    if (std::uncaught_exceptions() > exceptions_ && (comm_.size() > 1 || replacement_)) return;
    error_of([this] { close(); });  // only an explicit `close` can report it
  }

  PartGrid const& parts() const override { return parts_; }
  NameList const& names() const override { return names_; }
  std::vector<std::string> const& notices() const override { return notices_; }
  bool is_open() const override { return io_.has_value(); }

  Report write(std::string const& name, AnyRows const& rows) override {
    Kokkos::Profiling::ScopedRegion const region("latkit::FieldWriter::write");
    Meter meter;
    require_usable();
    roll_call_.take();
    was_asked_to_write_ = true;
    Placement const& placement = rows.placement;
    comm_.collectively([&] {
      check_field(name, rows);
      if (locked_ && comm_.is_root()) locked_->location().storage->confirm();
    });
    comm_.require_same(digest(name, rows.signature(comm_)),
                       "the name, shape or decomposition of a field to write");
    // Each file keeps one owner, so that its headers appear in order.
    if (owners_.empty()) owners_ = choose_owners(comm_, parts_, placement.lattice, stride_);
    auto const shares = find_shares(comm_, parts_, owners_, placement);
    FieldKey const key{name, placement.selection.has_value(), placement.lattice.extents()};
    std::int64_t const site_bytes = rows.shape.site_bytes();
    Offsets row_bytes = shares->file_rows;
    for (std::int64_t& count : row_bytes) count *= site_bytes;
    auto const record = share_new<RecordAppender>(
        *io_, parts_.layout, key, shares->stream,
        Payloads::appended(crc_, key, parts_.layout, mark_.sizes, std::move(row_bytes)));
    // In the background, an owner could not know when the other ranks' rows are written.
    bool const by_holders = !queue_ && stride_ == 1 && shares->has_long_spans(site_bytes);
    RowTransfer transfer(comm_, rows, shares, by_holders, *buffers_, options_.buffer_bytes);
    fatal_on_failure([&] { append_record(record, transfer, by_holders, site_bytes, meter); });
    Offsets const& stops = record->payloads().stops();
    if (comm_.is_root()) index_.add(key, mark_.sizes, stops);
    Report report = meter.finish(comm_, Phase::write);
    report.total.bytes = payload_bytes_between(name, mark_.sizes, stops);
    mark_.sizes = stops;
    mark_.add(key);
    names_.add(name);
    has_unflushed_ = true;
    if (transfer.overflowed()) {
      report.notices.push_back(concat(parts_.folder, ": field ", quote_name(name),
                                      " has values too large for floats, stored as infinities"));
    }
    return report;
  }

  void flush() override {
    Kokkos::Profiling::ScopedRegion const region("latkit::FieldWriter::flush");
    require_usable();
    roll_call_.take();
    fatal_on_failure([&] {
      make_durable();
      if (replace_old_set()) attach_to_own_set();
    });
  }

  void close() override {
    if (!is_open()) return;
    bool const is_clean = !has_unflushed_ && !replacement_ && !failure_;
    if (auto const absence = error_of([this] { roll_call_.take(); })) {
      stop_writing();
      free_set();
      if (is_clean && !mpi_is_active()) return;
      throw Error(*absence);
    }
    auto const failure = error_of([this] {
      require_usable();
      make_durable();
      comm_.on_root([&] { index_.write_table(*files_, written_, options_.sync); });
      replace_old_set();
    });
    // No rank returns before all have stopped writing and the lock is free.
    roll_call_.dismiss();
    stop_writing();
    comm_.barrier();
    free_set();
    comm_.barrier();
    if (failure) throw Error(*failure);
  }

 private:
  void prepare(std::string const& path) {
    stride_ = io_stride(comm_.size(), options_.io_ranks);
    if (options_.layout) require_possible_layout(path, *options_.layout);
    if (options_.buffer_bytes < 1) fail(ErrorKind::usage, path, "buffer_bytes must be positive");
    if (!options_.asynchronous) return;
    if (options_.staging_bytes < 4096) {
      fail(ErrorKind::usage, path, "staging_bytes must be at least 4096");
    }
    check_background(*storage_, path, 1);
    queue_ = std::make_unique<StagingQueue>(options_.staging_bytes);
  }

  void open() {
    std::string folder;
    bool exists = false;
    comm_.on_root([&] {
      // The system cannot go up from a folder that is missing.
      if (path_.find("/..") != std::string::npos && !storage_->exists(path_)) {
        path_ = storage_->canonical(path_);
      }
      folder = set_folder(*storage_, path_);
      // Where a replacement has stopped, this finishes it.
      std::string const found = resolve_folder(*storage_, folder, set_format, Unfinished::finish);
      if (storage_->kind(found) == PathKind::file) fail(ErrorKind::usage, path_, "is not a folder");
      exists = holds_set(*through_archives(storage_), found);
      if (exists && options_.append) return;
      if (exists && !options_.overwrite) {
        fail(ErrorKind::usage, path_, "exists, and overwriting is not allowed");
      }
      if (!options_.layout) fail(ErrorKind::usage, path_, "a new set needs a layout");
    });
    comm_.broadcast(path_);
    comm_.broadcast(folder);
    comm_.broadcast(exists);
    if (exists && options_.append) return attach();
    using enum SetPublication::Beside;
    replacement_.emplace(comm_, storage_, OutputRequest{folder, options_.sync, exists},
                         *options_.layout, exists ? nothing : anything, options_.io_ranks);
    parts_ = {folder, *options_.layout};
    mark_ = FlushMark(parts_.files());
    write_to(replacement_->storage(), replacement_->parts());
    if (exists) {
      note_.emplace(comm_, storage_, parts_);
    } else if (replace_old_set()) {
      attach_to_own_set();
    }
  }

  void write_to(StoragePointer files, PartGrid const& parts) {
    files_ = std::move(files);
    written_ = parts;
    own_crcs_.resize(parts.files());
    io_.emplace(Direction::save, files_, written_);
  }

  /// Returns false if there is nothing to publish, or if every write has been refused.
  bool replace_old_set() {
    if (!replacement_ || (was_asked_to_write_ && names_.names().empty())) return false;
    comm_.on_root([&] { own_identity_ = files_->identity(written_.path(0)); });
    note_.reset();
    replacement_->commit(mark_.sizes, notices_);
    replacement_.reset();
    return true;
  }

  /// The set is free for a moment after it has been published.
  void attach_to_own_set() {
    attach([this](Catalog const& catalog) {
      if (catalog.location().storage->identity(catalog.parts().path(0)) != own_identity_ ||
          catalog.parts().layout != parts_.layout || catalog.names().names() != names_.names()) {
        fail(ErrorKind::io, path_, "another writer has just changed it");
      }
    });
  }

  /// Rank 0 runs `check` before anything is changed.
  void attach(std::function<void(Catalog const&)> const& check = {}) {
    locked_.emplace(comm_, storage_, path_, options_.io_ranks, true);
    for (std::string const& notice : locked_->notices()) {
      if (std::ranges::find(notices_, notice) == notices_.end()) notices_.push_back(notice);
    }
    Catalog catalog(locked_->location(), crc_, Scan::quick);
    if (check) comm_.on_root([&] { check(catalog); });
    parts_ = catalog.parts();
    recover(catalog);
    names_ = catalog.names();
    write_to(catalog.location().storage, parts_);
    note_.emplace(comm_, files_, parts_);
  }

  void make_durable() {
    if (!has_unflushed_) return;
    comm_.collectively([&] {
      if (queue_) queue_->drain();
      if (queue_) queue_->throw_if_failed();
      io_->finish_writes(options_.sync);
    });
    mark_.crcs = own_crcs_;
    comm_.all_reduce(std::span(mark_.crcs), MPI_BXOR);
    comm_.on_root([&] {
      write_mark(*files_, written_, mark_, options_.sync);
      index_.append_unwritten(*files_, written_);
    });
    has_unflushed_ = false;
  }

  void recover(Catalog& catalog) {
    refuse_problems(catalog);
    io::IndexState const index = catalog.contents().index;
    drop_unfinished_fields(catalog, HostWorkers());
    if (catalog.contents().flushed < 0 && !tail_is_small(catalog)) {
      fail(ErrorKind::corrupt, parts_.folder, total_of(tail_bytes(catalog)),
           " bytes follow the last whole field, more than a crash explains: a part file may be an "
           "unfinished copy; restore it, or run `latkit repair`");
    }
    Settled settled = settle(catalog, {.sync = options_.sync, .appends = true});
    mark_ = std::move(settled.mark);
    index_ = std::move(settled.index);
    for (auto const& notice : catalog.contents().notices) notices_.push_back(notice);
    if (settled.cut_bytes > 0) {
      notices_.push_back(concat(parts_.folder, ": a torn tail of ", settled.cut_bytes,
                                " bytes was cut, and is kept in ", settled.saved_in));
    }
    if (index == io::IndexState::stale || index == io::IndexState::damaged) {
      notices_.push_back(
          concat(parts_.inside(index_name), ": was ", to_string(index), ", and has been rebuilt"));
    }
    if (options_.layout && *options_.layout != parts_.layout) {
      notices_.push_back(concat(parts_.folder, ": keeps its layout ", to_string(parts_.layout)));
    }
  }

  void require_usable() const {
    if (!is_open()) fail(ErrorKind::usage, parts_.folder, "the writer is closed");
    if (failure_) throw Error(*failure_);
  }

  void check_field(std::string const& name, AnyRows const& rows) const {
    if (std::ssize(name) > io::fields_max_name_bytes) {
      fail(ErrorKind::usage, parts_.folder, "the name ", quote_name(name), " has ", name.size(),
           " bytes, more than ", io::fields_max_name_bytes);
    }
    rows.check(comm_, parts_, name);
    Coord<4> const& dims = rows.placement.lattice.extents();
    if (!divides(parts_.layout, dims)) {
      fail(ErrorKind::usage, parts_.folder, "field ", quote_name(name), ": the layout ",
           to_string(parts_.layout), " does not divide the lattice ", to_string(dims));
    }
  }

  void append_record(std::shared_ptr<RecordAppender> const& record, RowTransfer& transfer,
                     bool by_holders, std::int64_t site_bytes, Meter& meter) {
    comm_.collectively([&] { in_order(record->own_bytes(), [record] { record->begin(); }); });
    if (queue_ || (!by_holders && record->is_small())) {
      transfer.divert(
          *io_,
          [&](SiteChunk const& chunk) { put_copy(record, transfer, chunk, site_bytes, meter); },
          meter);
    } else {
      transfer.run(*io_, record->payloads(), meter);
    }
    if (by_holders) record->payloads().sum_over(comm_);
    comm_.collectively([&] { in_order(256, [this, record] { record->end(own_crcs_); }); });
  }

  /// After a failure of the storage, the files' ends are unknown, and a second sync would wrongly
  /// succeed.
  void fatal_on_failure(std::function<void()> const& work) {
    try {
      work();
    } catch (Error const& error) {
      failure_ = error.naming(parts_.folder);
      throw Error(*failure_);
    }
  }

  /// Runs `task` now, or queues it and counts `bytes` as staged.
  void in_order(std::int64_t bytes, std::function<void()> task) {
    if (!queue_) return task();
    queue_->throw_if_failed();
    queue_->claim(bytes);
    queue_->push(std::move(task));
  }

  /// Encodes a chunk into memory of the writer's own, and writes it from there, now or later.
  void put_copy(std::shared_ptr<RecordAppender> const& record, RowTransfer& transfer,
                SiteChunk const& chunk, std::int64_t site_bytes, Meter& meter) {
    constexpr std::int64_t task_bytes = 128;
    std::int64_t const bytes = chunk.sites * site_bytes;
    std::int64_t const step = queue_ ? queue_->max_task_bytes() / 64 * 64 - task_bytes : bytes;
    for (std::int64_t at = 0; at < bytes; at += step) {
      std::int64_t const count = std::min(step, bytes - at);
      std::span const copy(queue_ ? queue_->claim(count + task_bytes) : small_rows_.at_least(count),
                           count);
      transfer.encode(copy, chunk, at);
      auto const put = [record, file = chunk.file, first = chunk.first * site_bytes + at, copy] {
        record->put(file, first, copy);
      };
      if (queue_) {
        queue_->push(put);
      } else {
        Stopwatch clock;
        put();
        clock.lap(meter.phases()[Phase::write], count);
      }
    }
  }

  void stop_writing() {
    queue_.reset();
    io_.reset();
    buffers_.reset();
  }

  void free_set() {
    note_.reset();
    locked_.reset();
    replacement_.reset();
  }

  Communicator comm_;
  RollCall roll_call_;
  StoragePointer storage_;
  CrcFunction crc_;
  std::string path_;
  io::FieldWriterOptions options_;
  int exceptions_ = std::uncaught_exceptions();
  PartGrid parts_;
  /// Where the bytes go, and through what: to a draft, until that has replaced the old set.
  PartGrid written_;
  StoragePointer files_;
  /// Of the first part file of a set that this writer has made.
  std::uint64_t own_identity_ = 0;
  NameList names_;
  std::vector<std::string> notices_;
  /// As it will be after the next flush.
  FlushMark mark_;
  IndexWriter index_;
  int stride_ = 1;
  std::vector<int> owners_;
  std::vector<std::uint32_t> own_crcs_;
  bool was_asked_to_write_ = false;
  bool has_unflushed_ = false;
  std::optional<Error> failure_;
  std::shared_ptr<PlanCache> buffers_ = buffer_cache();
  HostBuffer small_rows_;
  // In this order, the thread ends before the files close, and those before the lock is freed.
  std::optional<NewSet> replacement_;
  std::optional<LockedSet> locked_;
  std::optional<WriterNote> note_;
  std::optional<PartIo> io_;
  std::unique_ptr<StagingQueue> queue_;
};

}  // namespace latkit::detail::fieldset
