// Lets the ranks that share a handle learn that one of them has dropped it, instead of waiting for
// it.
#pragma once

#include <chrono>
#include <latkit/core/communicator.hpp>
#include <list>
#include <mutex>

namespace latkit::detail {

/// The answers of ranks that have left. They do not wait, as the others may be in any other call.
class PartingAnswers {
 public:
  static void post(Communicator const& comm) {
    // Never destroyed: MPI may be finalised by the destructor of another static.
    static auto* const answers = new PartingAnswers;
    std::scoped_lock const guard(answers->mutex_);
    answers->drop_delivered();
    Answer& answer = answers->pending_.emplace_back(Answer{comm, comm.rank()});
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &answer.rank, 1, MPI_INT, MPI_MIN, comm.handle(),
                             &answer.request));
  }

 private:
  struct Answer {
    Communicator comm;
    int rank;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  /// MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF.
  PartingAnswers() {
    int key = MPI_KEYVAL_INVALID;
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, &at_finalize, &key, nullptr));
    check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, this));
  }

  /// A rank that keeps its handle beyond MPI_Finalize never answers, so the wait is limited.
  static int at_finalize(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*extra*/) {
    auto& answers = *static_cast<PartingAnswers*>(value);
    auto const end = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    while (!answers.pending_.empty() && std::chrono::steady_clock::now() < end) {
      answers.drop_delivered();
    }
    return MPI_SUCCESS;
  }

  void drop_delivered() {
    pending_.remove_if([](Answer& answer) {
      int is_delivered = 0;
      return MPI_Test(&answer.request, &is_delivered, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
             is_delivered != 0;
    });
  }

  std::mutex mutex_;
  std::list<Answer> pending_;
};

/// Each collective call on a handle starts with `take`. The communicator is the handle's own.
class RollCall {
 public:
  /// `subject` is the path for messages.
  RollCall(Communicator comm, std::string subject)
      : comm_(std::move(comm)), subject_(std::move(subject)) {}

  RollCall(RollCall const&) = delete;
  RollCall& operator=(RollCall const&) = delete;

  ~RollCall() {
    if (is_over_ || absent_ < comm_.size() || comm_.size() == 1 || !mpi_is_active()) return;
    error_of([this] { PartingAnswers::post(comm_); });
  }

  /// Collective. Throws on all remaining ranks, now and from now on, if one has left.
  void take() {
    if (!mpi_is_active()) fail(ErrorKind::usage, subject_, "MPI has been finalised");
    if (comm_.size() > 1 && absent_ == comm_.size()) {
      // Ranks that are present give the number of ranks, and one that left has posted its own
      // number. MPI matches that non-blocking reduction only with another non-blocking one.
      MPI_Request request = MPI_REQUEST_NULL;
      check_mpi(
          MPI_Iallreduce(MPI_IN_PLACE, &absent_, 1, MPI_INT, MPI_MIN, comm_.handle(), &request));
      check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    if (absent_ == comm_.size()) return;
    fail(ErrorKind::usage, subject_, "rank ", absent_,
         " has dropped its handle, perhaps for an exception, so the others cannot go on");
  }

  /// All ranks are done with the handle, and none will call again.
  void dismiss() { is_over_ = true; }

 private:
  Communicator comm_;
  std::string subject_;
  /// The lowest rank that has left, or the number of ranks.
  int absent_ = comm_.size();
  bool is_over_ = false;
};

}  // namespace latkit::detail
