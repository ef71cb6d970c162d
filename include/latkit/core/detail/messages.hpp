// Sends and receives that are waited for together.
#pragma once

#include <latkit/core/communicator.hpp>
#include <vector>

namespace latkit::detail {

/// Its members are local, and throw if MPI fails.
class Messages {
 public:
  enum class Way { send, receive };

  void post(Way way, void* data, std::int64_t bytes, int peer, int tag, Communicator const& comm) {
    auto const count = static_cast<int>(bytes);
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(way == Way::send
                  ? MPI_Isend(data, count, MPI_BYTE, peer, tag, comm.handle(), &request)
                  : MPI_Irecv(data, count, MPI_BYTE, peer, tag, comm.handle(), &request));
    requests_.push_back(request);
    expected_.push_back(way == Way::send ? -1 : count);
  }

  /// It also throws if a message is shorter than its receive, which MPI allows.
  void wait() {
    statuses_.resize(requests_.size());
    auto const failure = error_of([this] {
      check(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), statuses_.data()));
    });
    // After a failure the others may be pending, and their buffers in use.
    for (std::size_t i = 0; failure && i < requests_.size(); ++i) {
      MPI_Wait(&requests_[i], MPI_STATUS_IGNORE);
    }
    requests_.clear();
    expected_.clear();
    if (failure) throw Error(*failure);
  }

  /// MPI may go on using their buffers.
  void abandon() {
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

 private:
  void check(int code) const {
    for (std::size_t i = 0; code == MPI_ERR_IN_STATUS && i < statuses_.size(); ++i) {
      if (statuses_[i].MPI_ERROR != MPI_ERR_PENDING) check_mpi(statuses_[i].MPI_ERROR);
    }
    check_mpi(code);
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      if (expected_[i] < 0) continue;
      int bytes = 0;
      check_mpi(MPI_Get_count(&statuses_[i], MPI_BYTE, &bytes));
      if (bytes == expected_[i]) continue;
      fail(ErrorKind::io, "", "MPI delivered ", bytes, " bytes from rank ", statuses_[i].MPI_SOURCE,
           " in place of ", expected_[i], "; do the ranks pass the same arguments?");
    }
  }

  std::vector<MPI_Request> requests_;
  /// The bytes of each receive, and -1 for a send.
  std::vector<int> expected_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace latkit::detail
