// Every writer of the library behind one signature.
#pragma once

#include "sets.hpp"

namespace latkit::test {

using Faulty = io::FaultyStorage<>;
using Notices = std::vector<std::string>;

struct Writer {
  std::string name;
  /// Makes `path`, with bytes that depend on `generation` alone. Some also make files whose names
  /// start with `path`.
  std::function<Notices(std::string const& path, int generation, Faulty const& storage,
                        ProgressCallback const& progress)>
      write;
  bool makes_folder = false;
  bool shows_progress = true;
};

class Writers {
 public:
  static constexpr int generations = 3;

  explicit Writers(MPI_Comm comm = MPI_COMM_WORLD) : comm_(comm), inputs_(comm) {
    for (int g = 0; g < generations; ++g) {
      FormulaSet const set{{2, 2, 2, 4, 1}, {2, 2, 2, 2, 1}, {1, 1, 1, 2}, 6, 1, 3, g + 1};
      systems_.push_back(tools::make_system(set, lattice_for(set, comm)));
      set_random_links(Exec(), links_.emplace_back("links", lattice_), g + 1);
      io::save_cevec(Exec(), input("cevec", g), systems_[g], {.nsingle = 1, .sync = false});
      io::save_gauge(Exec(), input("gauge", g), links_[g], {.sync = false});
      io::save_npy(Exec(), input("array.npy", g), links_[g], {.sync = false});
      io::save_bricks(Exec(), input("bricks", g), links_[g], {}, {.sync = false});
      write_fields(input("fields", g), g, Faulty());
    }
    add_sets();
    add_files();
    add_field_files();
    add_tables();
  }

  Writers(Writers const&) = delete;
  Writers& operator=(Writers const&) = delete;

  std::vector<Writer> const& all() const { return all_; }

 private:
  using Host = Kokkos::DefaultHostExecutionSpace;
  using Path = std::string const&;
  using Callback = ProgressCallback const&;

  std::string input(std::string const& name, int generation) const {
    return inputs_ / detail::concat(generation, name);
  }

  Notices write_fields(Path path, int g, Faulty const& storage) const {
    io::FieldWriter writer(comm_, path, {.layout = {{2, 1, 1, 1}}, .overwrite = true}, storage);
    writer.write("dense", links_[g]);
    writer.flush();
    writer.write_selected(Exec(), "sparse", links_[g],
                          Selection<4>::random_per_slice(lattice_, 2, g));
    writer.close();
    return writer.notices();
  }

  void add_sets() {
    all_.push_back({"save_cevec",
                    [this](Path path, int g, Faulty const& s, Callback progress) {
                      return io::save_cevec(
                                 Exec(), path, systems_[g],
                                 {.layout = {{1, 1, 1, 1}}, .nsingle = 1, .progress = progress}, s)
                          .notices;
                    },
                    true});
    all_.push_back({"repartition_cevec",
                    [this](Path path, int g, Faulty const& s, Callback progress) {
                      return io::repartition_cevec(Exec(), comm_, input("cevec", g), path,
                                                   {1, 1, 1, 2},
                                                   {.overwrite = true, .progress = progress}, s)
                          .notices;
                    },
                    true});
    all_.push_back(
        {"FieldWriter",
         [this](Path path, int g, Faulty const& s, Callback) { return write_fields(path, g, s); },
         true, false});
    all_.push_back({"repartition_fields",
                    [this](Path path, int g, Faulty const& s, Callback progress) {
                      return io::repartition_fields(Exec(), comm_, input("fields", g), path,
                                                    {1, 1, 1, 2},
                                                    {.overwrite = true, .progress = progress}, s)
                          .notices;
                    },
                    true});
    all_.push_back({"dump_cevec",
                    [this](Path path, int g, Faulty const& s, Callback progress) {
                      return io::dump_cevec(Exec(), comm_, input("cevec", g), path,
                                            {.overwrite = true, .progress = progress},
                                            io::PosixStorage(), s)
                          .notices;
                    },
                    true});
  }

  void add_files() {
    all_.push_back({"dump_field", [this](Path path, int g, Faulty const& s, Callback progress) {
                      return io::dump_field(Exec(), comm_, input("fields", g),
                                            g == 1 ? "dense" : "sparse", path,
                                            {.overwrite = true, .progress = progress},
                                            io::PosixStorage(), s)
                          .notices;
                    }});
    all_.push_back(
        {"save_gauge", [this](Path path, int g, Faulty const& s, Callback progress) {
           return io::save_gauge(Exec(), path, links_[g], {.progress = progress}, s).notices;
         }});
    all_.push_back({"convert_gauge", [this](Path path, int g, Faulty const& s, Callback progress) {
                      return io::convert_gauge(
                                 Exec(), comm_, input("gauge", g), path,
                                 {.format = io::GaugeFormat::ildg, .progress = progress}, {}, s)
                          .notices;
                    }});
    all_.push_back(
        {"convert_gauge to openQCD", [this](Path path, int g, Faulty const& s, Callback progress) {
           return io::convert_gauge(Exec(), comm_, input("gauge", g), path,
                                    {.format = io::GaugeFormat::openqcd, .progress = progress}, {},
                                    s)
               .notices;
         }});
    all_.push_back(
        {"save_npy", [this](Path path, int g, Faulty const& s, Callback progress) {
           return io::save_npy(Exec(), path, links_[g], {.progress = progress}, s).notices;
         }});
    all_.push_back(
        {"save_bricks", [this](Path path, int g, Faulty const& s, Callback progress) {
           return io::save_bricks(Exec(), path, links_[g], {.progress = progress}, {}, s).notices;
         }});
    all_.push_back({"compress_file", [this](Path path, int g, Faulty const& s, Callback progress) {
                      return io::compress_file(Host(), comm_, {input("array.npy", g)}, path,
                                               {.progress = progress}, {}, s)
                          .notices;
                    }});
    all_.push_back(
        {"decompress_file", [this](Path path, int g, Faulty const& s, Callback progress) {
           return io::decompress_file(Host(), comm_, input("bricks", g), {path},
                                      {.progress = progress}, {}, s)
               .notices;
         }});
  }

  void add_field_files() {
    for (auto const format : {io::FieldFileFormat::gpt, io::FieldFileFormat::scidac}) {
      all_.push_back({detail::concat("save_field as ", to_string(format)),
                      [this, format](Path path, int g, Faulty const& s, Callback progress) {
                        return io::save_field(Exec(), path, links_[g],
                                              {.format = format, .progress = progress}, {}, s)
                            .notices;
                      },
                      format == io::FieldFileFormat::gpt});
    }
  }

  void add_tables() {
    all_.push_back({"save_table",
                    [this](Path path, int g, Faulty const& s, Callback) {
                      auto const table = io::Table::of({}, std::array{g});
                      return io::save_table(comm_, path, table, {}, s).notices;
                    },
                    false, false});
  }

  MPI_Comm comm_;
  tools::Scratch inputs_;
  Lattice<4> lattice_{comm_, {2, 2, 2, 4}};
  std::vector<io::CevecSystem<>> systems_;
  std::vector<GaugeField<>> links_;
  std::vector<Writer> all_;
};

/// Local. The contents of every file below `folder` whose name there starts with `start`.
inline std::map<std::string, std::string> files_named(std::string const& folder,
                                                      std::string const& start = "") {
  std::map<std::string, std::string> files;
  for (auto const& entry : std::filesystem::recursive_directory_iterator(folder)) {
    std::string const name = entry.path().lexically_relative(folder);
    if (entry.is_regular_file() && name.starts_with(start)) files[name] = read_all(entry.path());
  }
  return files;
}

}  // namespace latkit::test
