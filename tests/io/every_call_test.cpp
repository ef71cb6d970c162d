// A fault at every storage call of every reader and writer, on one rank at a time.
#include <latkit/latkit.hpp>

#include "../fuzz/seeds.hpp"
#include "support/sets.hpp"

namespace latkit::test {

namespace {

using Faulty = io::FaultyStorage<>;
using Files = std::map<std::string, std::string>;

/// What it returns stands for all that it has read.
using Operation = std::function<std::uint64_t(Faulty const&)>;

struct Sweep {
  tools::Scratch scratch;
  /// An operation's files change together, unless it says otherwise.
  bool file_by_file = false;
  /// Whether a checksum covers all that is read.
  bool flips_bits = true;

  /// Without what a stopped writer leaves beside its output, and the next one removes.
  Files files() const {
    Files all = snapshot(scratch.path());
    std::erase_if(all, [](auto const& file) {
      return file.first.find(".latkit-") != std::string::npos || file.first.ends_with(".partial") ||
             file.first.ends_with(".new");
    });
    return all;
  }

  void restore(Files const& wanted) const {
    if (snapshot(scratch.path()) == wanted) return;
    on_root([&] {
      std::filesystem::remove_all(scratch.path());
      std::filesystem::create_directory(scratch.path());
      for (auto const& [name, contents] : wanted) {
        auto const next = wanted.lower_bound(name + "/");
        bool const is_folder = next != wanted.end() && next->first.starts_with(name + "/");
        if (is_folder) continue;
        std::filesystem::create_directories(detail::parent_path(scratch / name));
        write_all(scratch / name, contents);
      }
    });
  }

  bool is_old_or_new(Files const& now, Files const& before, Files const& after) const {
    auto const in = [](Files const& all) {
      return [&all](auto const& file) {
        return all.contains(file.first) && all.at(file.first) == file.second;
      };
    };
    if (!file_by_file) return now == before || now == after;
    return std::ranges::all_of(
               now, [&](auto const& file) { return in(before)(file) || in(after)(file); }) &&
           std::ranges::all_of(before,
                               [&](auto const& file) { return !in(after)(file) || in(now)(file); });
  }

  /// One of the operation's own, or an archive of a folder above them, which readers look for.
  bool names_a_file(std::string const& message) const {
    for (std::filesystem::path above = scratch.path(); above.has_relative_path();
         above = above.parent_path()) {
      if (message.find(above.string() + ".qar") != std::string::npos) return true;
    }
    return message.find(scratch.path()) != std::string::npos;
  }

  void run(std::string const& name, Operation const& operation) const {
    Communicator const comm(MPI_COMM_WORLD);
    Files const before = files();
    Faulty const counter;
    std::uint64_t const expected = operation(counter);
    Files const after = files();
    int failures = 0;
    for (int const victim : std::set{0, world_size() - 1}) {
      std::int64_t calls = counter.calls();
      comm.broadcast(calls, victim);
      for (std::int64_t call = 0; call < calls; ++call) {
        for (io::Fault const fault :
             {io::Fault::error, io::Fault::partial, io::Fault::bit_flip, io::Fault::crash}) {
          if (fault == io::Fault::bit_flip && !flips_bits) continue;
          INFO(name << ": fault " << static_cast<int>(fault) << " at call " << call << " of rank "
                    << victim);
          restore(before);
          std::uint64_t result = 0;
          auto const error = detail::error_of([&] {
            result = operation(Faulty::at_call(world_rank() == victim ? call : -1, fault));
          });
          std::string message = error ? error->what() : "";
          comm.broadcast(message);
          CHECK(message == (error ? error->what() : ""));
          if (message.empty()) {
            CHECK(result == expected);
            CHECK((files() == after));
            continue;
          }
          ++failures;
          INFO(message);
          CHECK(fault != io::Fault::partial);
          CHECK(names_a_file(message));
          if (fault != io::Fault::crash) CHECK(is_old_or_new(files(), before, after));
          // Nothing that is left, not even by a crash, stands in the way of another try.
          if (before == after) continue;
          CHECK(operation(Faulty()) == expected);
          CHECK((files() == after));
        }
      }
    }
    CHECK(failures > 0);
    restore(after);
  }
};

/// For a writer, whose files are compared.
template <class Write>
Operation writing(Write const& write) {
  return [write](Faulty const& storage) {
    write(storage);
    return std::uint64_t{0};
  };
}

template <class Verdict>
std::uint64_t require_ok(Verdict const& verdict) {
  if (!verdict.ok()) throw Error(verdict.damage.front());
  return 0;
}

struct SomeLinks {
  Lattice<4> lattice{MPI_COMM_WORLD, {2, 2, 2, 4}};
  GaugeField<> links{"links", lattice};

  SomeLinks() { set_random_links(Exec(), links, 1); }

  Operation reading(std::function<void(GaugeField<> const&, Faulty const&)> const& read) const {
    return [this, read](Faulty const& storage) {
      GaugeField<> const target("target", lattice);
      read(target, storage);
      return fingerprint(target);
    };
  }
};

}  // namespace

TEST_SUITE_BEGIN("every-call");

TEST_CASE("faults in the calls on eigenvector sets") {
  FormulaSet const set{{2, 2, 2, 4, 1}, {2, 2, 2, 2, 1}, {1, 1, 1, 2}, 6, 1, 3};
  Sweep sweep;
  std::string const path = sweep.scratch / "set";
  auto const system = tools::make_system(set, lattice_for(set));
  // Users may edit the eigenvalues, so a load only gives a notice if they have changed.
  auto const heed = [](Report const& report) {
    if (mentions(report.notices, "has changed"))
      throw Error(ErrorKind::corrupt, "", report.notices[0]);
  };
  auto const summary = [&](auto const& loaded) {
    heed(loaded.report);
    return detail::digest(apply_formula(Action::compare, set, loaded), loaded.eigenvalues);
  };
  Operation const load = [&](Faulty const& storage) {
    return summary(io::load_cevec(Exec(), path, system.grid().fine(), {}, storage));
  };
  save_formula(path, set, gpt_options(set));
  sweep.flips_bits = false;  // nothing covers the eigenvalues of a set without an index
  sweep.run("index", writing([&](Faulty const& s) {
              io::index_cevec(Exec(), MPI_COMM_WORLD, path, {}, s);
            }));
  sweep.flips_bits = true;
  sweep.run("verify", [&](Faulty const& s) {
    return require_ok(io::verify_cevec(Exec(), MPI_COMM_WORLD, path, {}, s));
  });
  sweep.run(
      "save in the background", writing([&](Faulty const& s) {
        io::save_cevec_async(Exec(), path, system, {.layout = set.layout, .nsingle = 1}, s).wait();
      }));
  sweep.run("load in the background", [&](Faulty const& s) {
    return summary(io::load_cevec_async(Exec(), path, system.grid().fine(), {}, s).wait());
  });
  sweep.run("repartition", writing([&](Faulty const& s) {
              io::repartition_cevec(Exec(), MPI_COMM_WORLD, path, path, {1, 1, 1, 1}, {}, s);
            }));
  sweep.file_by_file = true;
  sweep.run("dump", writing([&](Faulty const& s) {
              io::dump_cevec(Exec(), MPI_COMM_WORLD, path, sweep.scratch / "dump", {}, s, s);
            }));

  std::string const name = "00/0000000000.compressed";
  on_root([&] {
    std::string const data = read_all(path + "/" + name);
    write_all(path + "/00.zip", fuzz::zip_of(name, data, 0, std::ssize(data), false));
    std::filesystem::remove_all(path + "/00");
  });
  sweep.run("load from zip", load);
  on_root([&] {
    std::string archive(detail::qar::magic);
    for (auto const& file : std::filesystem::directory_iterator(path)) {
      archive += detail::qar::Builder().add(file.path().filename().string(), read_all(file.path()));
    }
    write_all(path + ".qar", archive);
    std::filesystem::remove_all(path);
  });
  sweep.run("load from qar", load);
}

TEST_CASE("faults in the calls on gauge files and checkpoints") {
  using enum io::GaugeFormat;
  SomeLinks const some;
  Sweep sweep;
  std::string const path = sweep.scratch / "u";
  on_root([&] { write_all(path, "old"); });
  for (auto const format : {openqcd, nersc, ildg, milc}) {
    sweep.flips_bits = format != openqcd;  // it has no checksum
    sweep.run("save_gauge", writing([&](Faulty const& s) {
                io::save_gauge(Exec(), path, some.links, {.format = format}, s);
              }));
    sweep.run("load_gauge", some.reading([&](GaugeField<> const& to, Faulty const& s) {
      io::load_gauge(Exec(), path, to, {}, s);
    }));
    sweep.run("verify_gauge", [&](Faulty const& s) {
      return require_ok(io::verify_gauge(Exec(), MPI_COMM_WORLD, path, {}, s));
    });
  }
  sweep.run("convert_gauge", writing([&](Faulty const& s) {
              io::convert_gauge(Exec(), MPI_COMM_WORLD, path, path + ".cnfg", {openqcd}, {}, s);
            }));
  sweep.run("dump_gauge", writing([&](Faulty const& s) {
              io::dump_gauge(Exec(), MPI_COMM_WORLD, path, path, {.overwrite = true}, {}, s);
            }));
  sweep.run("save_npy",
            writing([&](Faulty const& s) { io::save_npy(Exec(), path, some.links, {}, s); }));
  sweep.run("load_npy", some.reading([&](GaugeField<> const& to, Faulty const& s) {
    io::load_npy(Exec(), path, to, {}, s);
  }));
  io::save_checkpoint(Exec(), path, some.links, {{"step", 7}});
  sweep.run("verify_checkpoint", [&](Faulty const& s) {
    return detail::digest(
        io::verify_checkpoint(MPI_COMM_WORLD, path, s).attributes.integer("step"));
  });
}

TEST_CASE("faults in the calls on brick streams") {
  SomeLinks const some;
  Sweep sweep;
  Kokkos::DefaultHostExecutionSpace const host;
  std::string const path = sweep.scratch / "u.lkb";
  std::string const array = sweep.scratch / "u.npy";
  Field<double, 4> const field("field", some.lattice, 1);
  set_gaussian(Exec(), field, 1);
  io::save_npy(Exec(), array, field);
  sweep.run("save_bricks",
            writing([&](Faulty const& s) { io::save_bricks(Exec(), path, field, {}, {}, s); }));
  sweep.run("load_bricks", [&](Faulty const& s) {
    Field<double, 4> const target("target", some.lattice, 1);
    io::load_bricks(Exec(), path, target, {}, s);
    return fingerprint(target);
  });
  sweep.run("verify_bricks", [&](Faulty const& s) {
    return require_ok(io::verify_bricks(Exec(), MPI_COMM_WORLD, path, {}, s));
  });
  sweep.run("decompress_file", writing([&](Faulty const& s) {
              io::decompress_file(host, MPI_COMM_WORLD, path, {sweep.scratch / "u.f64"}, {}, {}, s);
            }));
  auto const compress = [&](Faulty const& s) {
    io::compress_file(host, MPI_COMM_WORLD, {array}, path,
                      {.target = codec::ErrorTarget::absolute(0.1)}, {}, s);
  };
  sweep.flips_bits = false;  // a checkpoint's CRC is checked once, and its values are read again
  sweep.run("compress_file", writing(compress));
  flip_bit(array, 200);
  check_error(ErrorKind::corrupt, {array, "CRC"}, [&] { compress(Faulty()); });
}

TEST_CASE("faults in the upkeep of field sets") {
  SomeLinks const some;
  Sweep sweep;
  std::string const path = sweep.scratch / "set";
  io::FieldWriter(MPI_COMM_WORLD, path, {.layout = {{1, 1, 1, 2}}}).write("u", some.links);
  sweep.run("verify_fields", [&](Faulty const& s) {
    return require_ok(io::verify_fields(Exec(), MPI_COMM_WORLD, path, {}, s));
  });
  sweep.file_by_file = true;
  sweep.run("dump_field", writing([&](Faulty const& s) {
              io::dump_field(Exec(), MPI_COMM_WORLD, path, "u", sweep.scratch / "u",
                             {.overwrite = true}, s, s);
            }));
  on_root([&] {
    std::filesystem::remove(path + "/index.qar");
    std::filesystem::remove(path + "/index.qar.idx");
  });
  sweep.run("index_fields",
            writing([&](Faulty const& s) { io::index_fields(MPI_COMM_WORLD, path, s); }));
}

TEST_CASE("faults in the calls on field files") {
  using enum io::FieldFileFormat;
  SomeLinks const some;
  for (io::FieldFileWriterOptions const& options :
       std::vector<io::FieldFileWriterOptions>{{.format = gpt, .layout = {1, 1, 1, 2}},
                                               {.format = qlat_field},
                                               {.format = scidac, .layout = {1, 1, 1, 2}}}) {
    Sweep sweep;
    std::string const path = sweep.scratch / "f";
    io::save_field(Exec(), path, some.links, options, {.bits = 32});
    sweep.flips_bits = false;  // no checksum covers the headers
    sweep.file_by_file = options.format == scidac;
    sweep.run("save_field", writing([&](Faulty const& s) {
                io::save_field(Exec(), path, some.links, options, {}, s);
              }));
    sweep.run("load_field", [&](Faulty const& s) {
      GaugeField<> const loaded("loaded", some.lattice);
      io::load_field(Exec(), path, loaded, {}, s);
      return fingerprint(loaded);
    });
  }
}

TEST_CASE("faults in the calls on tables, point lists and their archives") {
  Sweep sweep;
  auto const table = io::Table::of({{"t", 2}}, std::array{1.5, -2.0});
  io::PointList const list{{{1, 2, 3, 4}}};
  on_root([&] { write_all(sweep.scratch / "t.lat", "old"); });
  sweep.flips_bits = false;  // no checksum covers names, labels or text
  sweep.run("save_table", writing([&](Faulty const& s) {
              io::save_table(MPI_COMM_WORLD, sweep.scratch / "t.lat", table, {}, s);
            }));
  sweep.run("save_points", writing([&](Faulty const& s) {
              io::save_points(MPI_COMM_WORLD, sweep.scratch / "p.txt", list, {}, s);
            }));
  sweep.run("load_points", [&](Faulty const& s) {
    return detail::digest(io::load_points(MPI_COMM_WORLD, sweep.scratch / "p.txt", {}, s).points);
  });
  sweep.file_by_file = true;
  for (std::string const name : {"old.lat", "t.lat"}) {
    sweep.run("TableArchiveWriter", writing([&](Faulty const& s) {
                io::TableArchiveWriter archive(MPI_COMM_WORLD, sweep.scratch / "a.qar", {}, s);
                archive.add(name, table);
                archive.close();
              }));
  }
  sweep.run("load_table", [&](Faulty const& s) {
    return xxh3(io::load_table(MPI_COMM_WORLD, sweep.scratch / "a/t.lat", {}, s).bytes());
  });
  sweep.run("verify_tables", [&](Faulty const& s) {
    return require_ok(io::verify_tables(MPI_COMM_WORLD, sweep.scratch / "a.qar", s));
  });
}

TEST_CASE("faults in a stream that is written slab by slab") {
  Sweep sweep;
  std::vector<float> slab(48, 1.5F);
  auto const write = [&](Faulty const& s) {
    io::BrickSlabWriter writer(Kokkos::DefaultHostExecutionSpace(), sweep.scratch / "s", {4, 4, 12},
                               {.brick = {4, 4, 4}}, {.buffer_bytes = 1}, s);
    while (writer.planes() < 12) writer.append(codec::BrickBuffer<>{slab.data(), {4, 4, 3}});
    writer.finish();
  };
  on_root([&] { write_all(sweep.scratch / "s", "old"); });
  sweep.run("BrickSlabWriter", writing([&](Faulty const& s) {
              Communicator(MPI_COMM_WORLD).on_root([&] { write(s); });
            }));
}

TEST_CASE("faults in the tuning cache and in model files") {
  Sweep sweep;
  Communicator const comm(MPI_COMM_WORLD);
  std::string const path = sweep.scratch / "cache";
  auto const model = io::load_brick_model(LATKIT_GOLDEN "/bricks/model-v1.lkm");
  sweep.run("a model", [&](Faulty const& s) {
    std::uint64_t hash = 0;
    comm.on_root([&] {
      io::save_brick_model(sweep.scratch / "m", *model, {}, s);
      hash = io::load_brick_model(sweep.scratch / "m", s)->hash();
    });
    return hash;
  });
  std::vector<std::string> notices;
  on_root([&] { io::tuning_file(path)->store({"old", "h", "v", "1", "a", 1}, notices); });
  sweep.flips_bits = false;  // it is text that users may edit
  sweep.run("the tuning cache", writing([&](Faulty const& s) {
              comm.on_root([&] {
                io::tuning_file(path, s)->store({"new", "h", "v", "1", "b", 2}, notices);
              });
            }));
}

TEST_SUITE_END();

}  // namespace latkit::test
