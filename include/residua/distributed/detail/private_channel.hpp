// residua's duplicate of a communicator. MPI keeps it as an attribute of the original, so all that is built
// on one communicator shares one duplicate, and answers the same roll calls.
#pragma once

#include <mpi.h>

#include <exception>
#include <memory>

#include <residua/runtime/error.hpp>

namespace residua::detail {

inline bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

struct private_channel {
  using shared = std::shared_ptr<const private_channel>;

  MPI_Comm handle = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  /// The calls of `together` that this rank is within.
  mutable int depth = 0;
  /// The `rank_error` that ends the one at `failed_depth`, until this rank has left that.
  mutable std::exception_ptr failure;
  mutable int failed_depth = 0;

  explicit private_channel(MPI_Comm original) {
    if (MPI_Comm_dup(original, &handle) != MPI_SUCCESS) throw error("MPI cannot duplicate the communicator");
    // Once a message is lost the ranks can agree on nothing, so no call on the duplicate returns an error.
    MPI_Comm_set_errhandler(handle, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(handle, &rank);
    MPI_Comm_size(handle, &size);
  }
  private_channel(const private_channel&) = delete;
  private_channel& operator=(const private_channel&) = delete;
  ~private_channel() {
    if (mpi_is_running()) MPI_Comm_free(&handle);  // A matrix may outlive MPI_Finalize.
  }

  static shared of(MPI_Comm original) {
    if (!mpi_is_running()) throw usage_error("communicator: it needs MPI_Init first, and MPI_Finalize later");
    if (original == MPI_COMM_NULL) throw usage_error("communicator: it was given MPI_COMM_NULL");
    int is_inter = 0;
    MPI_Comm_test_inter(original, &is_inter);
    if (is_inter != 0) throw usage_error("communicator: it was given an inter-communicator");

    void* kept = nullptr;
    int found = 0;
    MPI_Comm_get_attr(original, key(), static_cast<void*>(&kept), &found);
    if (found == 0) {
      kept = new shared(std::make_shared<const private_channel>(original));
      MPI_Comm_set_attr(original, key(), kept);
    }
    return *static_cast<shared*>(kept);
  }

 private:
  static int drop(MPI_Comm /*original*/, int /*key*/, void* kept, void* /*context*/) {
    delete static_cast<shared*>(kept);
    return MPI_SUCCESS;
  }

  static int key() {
    static const int created = [] {
      int made = MPI_KEYVAL_INVALID;
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop, &made, nullptr);
      return made;
    }();
    return created;
  }
};

/// The stay of this rank within one `together`.
class nested_scope {
 public:
  explicit nested_scope(const private_channel& channel) : channel_(channel) { ++channel_.depth; }
  nested_scope(const nested_scope&) = delete;
  nested_scope& operator=(const nested_scope&) = delete;
  ~nested_scope() {
    if (--channel_.depth < channel_.failed_depth) channel_.failure = nullptr;
  }

 private:
  const private_channel& channel_;
};

}  // namespace residua::detail
