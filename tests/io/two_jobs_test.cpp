// Two jobs on different machines use one path, in a seeded order, against a simple model. A job
// interrupts the other by acting in the middle of one of its storage calls. Each rank has its own
// seeds.
#include <omp.h>

#include <latkit/io/cevec/detail/folder_listing.hpp>
#include <latkit/io/fields/detail/set_format.hpp>

#include "support/field_sets.hpp"
#include "support/writers.hpp"

namespace latkit::test {
namespace {

/// For as long as it lives, this process passes for one on the machine of `job`.
class OnMachine {
 public:
  explicit OnMachine(int job)
      : before_(std::exchange(host(), std::string(8, job == 0 ? 'a' : 'b'))) {}
  OnMachine(OnMachine const&) = delete;
  OnMachine& operator=(OnMachine const&) = delete;
  ~OnMachine() { host() = before_; }

 private:
  static std::string& host() { return detail::TokenRegistry::get()->host; }

  std::string before_;
};

/// A job's storage, which can let something happen at one of its next calls.
struct Interruptible {
  std::thread::id thread = std::this_thread::get_id();
  std::atomic<int> countdown = -1;
  std::function<io::Fault()> event;
  Faulty storage;

  explicit Interruptible(io::ClusterMode mode)
      : storage(Faulty::on_cluster(mode, [this](io::StorageCall const&) {
          // The other job launches kernels, which cannot start inside one of this job's.
          if (std::this_thread::get_id() != thread || omp_in_parallel() != 0)
            return io::Fault::none;
          return countdown >= 0 && countdown-- == 0 ? event() : io::Fault::none;
        })) {}
};

constexpr std::array job_modes{io::ClusterMode::none, io::ClusterMode::no_locks,
                               io::ClusterMode::local_locks, io::ClusterMode::try_again};

/// Jobs that append to, overwrite, repair, repartition and rename a field set, and crash.
class FieldJobs {
 public:
  int flushes = 0;
  int refusals = 0;

  FieldJobs(unsigned seed, io::ClusterMode mode) : random_(seed), mode_(mode) {}

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      act(random_.between(0, 1), true);
      check();
    }
    for (int const job : {0, 1}) crash(job);
    check();
    if (!io::is_field_set(MPI_COMM_SELF, path_)) return;
    // Whatever has been left stands in nobody's way.
    io::FieldWriter(MPI_COMM_SELF, path_, {.append = true}, Faulty::on_cluster(mode_)).close();
    CHECK(io::verify_fields(Exec(), MPI_COMM_SELF, path_).ok());
    check();
  }

 private:
  struct Job {
    std::unique_ptr<Interruptible> machine;
    std::optional<io::FieldWriter<Faulty>> writer;
    /// Of the fields that it writes.
    int generation = 0;
    /// What its first flush may replace: the fields that were there when it opened.
    std::set<std::string> replaces;
    Lattice<4> lattice{MPI_COMM_SELF, {2, 2, 2, 2}};
  };

  /// A name is "GENERATION NUMBER", and gives the values.
  static Sample sample_of(std::string const& name) {
    return {name, std::stoi(name.substr(name.find(' '))), 8, 0, 0, {2, 2, 2, 2}};
  }

  static Names names_at(std::string const& path) {
    return io::is_field_set(MPI_COMM_SELF, path) ? io::list_fields(MPI_COMM_SELF, path) : Names();
  }

  void open(Job& job, bool appends) {
    job.writer.emplace(MPI_COMM_SELF, path_,
                       io::FieldWriterOptions{{{2, 1, 1, 1}}, appends, !appends, false},
                       job.machine->storage);
    Names const& own = job.writer->list();
    job.generation = own.empty() ? ++counter_ : std::stoi(own[0]);
    // Opening makes whole fields durable.
    flushed_[job.generation].insert(own.begin(), own.end());
    Names const old = appends ? Names() : names_at(path_);
    job.replaces = {old.begin(), old.end()};
  }

  void flush(Job& job, bool closes) {
    Names const names = job.writer->list();
    auto const error =
        detail::error_of([&] { closes ? job.writer->close() : job.writer->flush(); });
    replaceable_.merge(job.replaces);
    if (error) throw Error(*error);
    ++flushes;
    flushed_[job.generation].insert(names.begin(), names.end());
  }

  void crash(int number) {
    OnMachine const machine(number);
    Job& job = jobs_[number];
    if (job.machine) {
      job.machine->event = [] { return io::Fault::crash; };
      job.machine->countdown = 0;
    }
    job.writer.reset();
    job.machine.reset();
  }

  void take_step(Job& job) {
    Faulty const& storage = job.machine->storage;
    int const choice = random_.between(0, 9);
    history_ += detail::concat(job.writer ? " writer " : " idle ", choice);
    if (job.writer && choice < 5) {
      write_sample(*job.writer, sample_of(detail::concat(job.generation, " ", ++counter_)),
                   job.lattice);
    } else if (job.writer) {
      flush(job, choice == 9);
      if (choice == 9) job.writer.reset();
    } else if (choice < 8) {
      open(job, choice < 6);
    } else if (choice == 8) {
      io::repair_fields(Exec(), MPI_COMM_SELF, path_, {}, storage);
    } else {
      io::repartition_fields(Exec(), MPI_COMM_SELF, path_, path_, {1, 2, 1, 1},
                             {.overwrite = true, .sync = false}, storage);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): one job interrupts the other
  void act(int number, bool is_outermost) {
    int const luck = random_.between(0, 19);
    history_ += detail::concat(is_outermost ? "\n" : "\n  ", "job ", number, " luck ", luck);
    if (luck == 0) return crash(number);
    if (luck == 1 && is_outermost) {
      std::error_code missing;
      return std::filesystem::rename(
          path_, moved_.emplace_back(scratch_ / detail::concat(++counter_)), missing);
    }
    OnMachine const machine(number);
    Job& job = jobs_[number];
    if (!job.machine) job.machine = std::make_unique<Interruptible>(mode_);
    // A lock that keeps nobody out without saying so cannot stop a call that is under way.
    bool const is_interrupted = is_outermost && luck > 12 && mode_ != io::ClusterMode::local_locks;
    job.machine->event = [=, this] {
      for (int step = 0; is_interrupted && step < 4; ++step) act(1 - number, false);
      return is_interrupted ? io::Fault::none : io::Fault::crash;
    };
    if (is_interrupted || luck == 2) {
      job.machine->countdown = random_.between(0, job.writer ? 12 : 90);
    }
    auto const error = detail::error_of([&] { take_step(job); });
    job.machine->countdown = -1;
    if (error) ++refusals;
    if (error) history_ += detail::concat(" [job ", number, ": ", error->cause(), "]");
    if (error || luck == 2) crash(number);
  }

  /// Each set holds one generation, and no flushed field is lost unless an overwrite saw it.
  void check() {
    INFO(history_);
    std::set<std::string> found;
    Names places = moved_;
    places.push_back(path_);
    for (std::string const& place : places) {
      if (!io::is_field_set(MPI_COMM_SELF, place)) continue;
      io::FieldReader reader(MPI_COMM_SELF, place);
      for (std::string const& name : reader.list()) {
        CHECK(std::stoi(name) == std::stoi(reader.list()[0]));
        CHECK(reads_back(reader, name, sample_of(name)));
        found.insert(name);
      }
    }
    for (auto const& [generation, names] : flushed_) {
      auto const is_found = [&](std::string const& name) { return found.contains(name); };
      bool const is_replaced =
          std::ranges::none_of(names, is_found) && std::ranges::includes(replaceable_, names);
      CHECK((std::ranges::all_of(names, is_found) || is_replaced));
    }
    std::erase_if(replaceable_, [&](std::string const& name) { return found.contains(name); });
  }

  Random random_;
  io::ClusterMode mode_;
  tools::Scratch scratch_{MPI_COMM_SELF};
  std::string path_ = scratch_ / "set";
  Names moved_;
  std::array<Job, 2> jobs_;
  int counter_ = 0;
  /// Shown after a failure.
  std::string history_;
  std::map<int, std::set<std::string>> flushed_;
  std::set<std::string> replaceable_;
};

int job_rounds(int usual) {
  char const* const wanted = std::getenv("LATKIT_ROUNDS");
  return wanted != nullptr ? std::stoi(wanted) : usual;
}

}  // namespace

TEST_SUITE("two-jobs") {
  TEST_CASE("two saves to one path leave one whole generation") {
    Writers const first(MPI_COMM_SELF);
    Writers const second(MPI_COMM_SELF);
    Random random(world_size() * 10 + world_rank());
    int overlaps = 0;
    for (std::size_t kind = 0; kind < first.all().size(); ++kind) {
      Writer const& writer = first.all()[kind];
      // Its first flush publishes it, so it is whole only by FieldJobs' model.
      if (writer.name == "FieldWriter") continue;
      std::vector<std::map<std::string, std::string>> whole;
      int calls = 0;
      for (int generation = 0; generation < Writers::generations; ++generation) {
        tools::Scratch const plain(MPI_COMM_SELF);
        Faulty const counter;
        writer.write(plain / "out", generation, counter, {});
        whole.push_back(files_named(plain.path()));
        calls = static_cast<int>(counter.calls());
      }
      for (int round = 0; round < job_rounds(12); ++round) {
        io::ClusterMode const mode = job_modes[round % job_modes.size()];
        INFO(writer.name << ", round " << round);
        tools::Scratch const scratch(MPI_COMM_SELF);
        std::string const path = scratch / "out";
        bool const existed = random.between(0, 3) > 0;
        if (existed) writer.write(path, 0, Faulty(), {});
        Interruptible outer(mode);
        Interruptible inner(mode);
        std::array<bool, 3> succeeded{existed};
        inner.event = [] { return io::Fault::crash; };
        inner.countdown = random.between(0, 4 * calls);
        outer.countdown = random.between(0, calls + 10);
        outer.event = [&] {
          OnMachine const machine(1);
          ++overlaps;
          succeeded[2] =
              !detail::error_of([&] { second.all()[kind].write(path, 2, inner.storage, {}); });
          return random.between(0, 3) == 0 ? io::Fault::crash : io::Fault::none;
        };
        {
          OnMachine const machine(0);
          succeeded[1] = !detail::error_of([&] { writer.write(path, 1, outer.storage, {}); });
        }

        // This finishes a replacement that stopped between its two renames, as readers do.
        for (auto const* format : {&detail::cevec::set_format, &detail::fieldset::set_format}) {
          detail::resolve_folder(*detail::erase_storage(io::PosixStorage()), path, *format,
                                 detail::Unfinished::finish);
        }
        auto found = files_named(scratch.path());
        std::erase_if(found, [](auto const& file) {
          return file.first.find(".latkit-") != std::string::npos ||
                 file.first.ends_with("latkit.lock");
        });
        auto const generation = std::ranges::find(whole, found) - whole.begin();
        if (generation < 3) {
          CHECK((generation > 0 || !(succeeded[1] || succeeded[2])));
        } else if (writer.name.starts_with("dump")) {
          CHECK(std::ranges::any_of(
              whole, [&](auto const& all) { return std::ranges::includes(all, found); }));
        } else {
          CHECK((found.empty() && succeeded == std::array<bool, 3>{}));
        }
      }
    }
    CHECK(overlaps > 50);
  }

  TEST_CASE("two jobs on one field set lose no flushed field") {
    int flushes = 0;
    int refusals = 0;
    for (int round = 0; round < job_rounds(12); ++round) {
      unsigned const seed = 100000 * world_size() + 10000 * world_rank() + round;
      CAPTURE(seed);
      FieldJobs jobs(seed, job_modes[round % job_modes.size()]);
      jobs.run(50);
      flushes += jobs.flushes;
      refusals += jobs.refusals;
    }
    CHECK((flushes > 30 && refusals > 30));
  }
}

}  // namespace latkit::test
