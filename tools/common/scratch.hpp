// A temporary folder that all ranks share.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <latkit/core/communicator.hpp>
#include <string>

namespace latkit::tools {

/// It is made under TMPDIR. Making and dropping it are collective.
class Scratch {
 public:
  explicit Scratch(MPI_Comm comm = MPI_COMM_WORLD) : comm_(comm) {
    comm_.on_root([this] {
      path_ = (std::filesystem::temp_directory_path() / "latkit-XXXXXX").string();
      if (mkdtemp(path_.data()) == nullptr) throw Error(ErrorKind::io, path_, "cannot be created");
    });
    comm_.broadcast(path_);
  }

  Scratch(Scratch const&) = delete;
  Scratch& operator=(Scratch const&) = delete;

  ~Scratch() {
    if (std::uncaught_exceptions() == 0) MPI_Barrier(comm_.handle());
    std::error_code ignored;
    if (comm_.is_root()) std::filesystem::remove_all(path_, ignored);
  }

  std::string const& path() const { return path_; }
  std::string operator/(std::string const& name) const { return path_ + "/" + name; }

 private:
  Communicator comm_;
  std::string path_;
};

}  // namespace latkit::tools
