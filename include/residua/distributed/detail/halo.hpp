// The halo exchange, in which each rank sends its neighbours the elements of x that are their ghosts.
#pragma once

#include <mpi.h>

#include <climits>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <residua/distributed/collectives.hpp>
#include <residua/distributed/detail/row_split.hpp>

namespace residua::detail {

/// One message: a run of bytes among the ghosts, or among the packed elements.
struct halo_message {
  int rank;
  std::size_t first_byte;
  int bytes;
};

struct halo_plan {
  std::vector<halo_message> receives;
  std::vector<halo_message> sends;
  std::vector<local_index> packed_rows;  ///< The elements that go out, message after message.
};

/// Collective. `starts` has the first row of each rank, and the order of the matrix.
inline halo_plan plan_halo(const communicator& ranks, const std::vector<std::size_t>& starts,
                           const std::vector<std::size_t>& ghosts, std::size_t element_bytes) {
  const auto messages = [&](const std::vector<std::size_t>& counts) {
    std::vector<halo_message> list;
    std::size_t first_byte = 0;
    for (std::size_t rank = 0; rank < counts.size(); ++rank) {
      const std::size_t bytes = counts[rank] * element_bytes;
      if (bytes > INT_MAX) refuse_csr("the halo shared with rank " + std::to_string(rank) + " exceeds 2 GiB");
      if (bytes > 0) list.push_back({static_cast<int>(rank), first_byte, static_cast<int>(bytes)});
      first_byte += bytes;
    }
    return list;
  };
  const std::vector<std::size_t> wanted = counts_by_owner(ghosts, starts);
  const parcels<std::size_t> asked = all_to_all(ranks, ghosts, wanted);
  halo_plan plan{messages(wanted), messages(asked.counts), {}};
  for (const std::size_t row : asked.values)
    plan.packed_rows.push_back(
        static_cast<local_index>(row - starts[static_cast<std::size_t>(ranks.rank())]));
  return plan;
}

/// The neighbours wait for every exchange that is due. So a rank that fails during a product still calls
/// `finish`, which takes whatever steps are left.
class halo_exchange {
 public:
  /// MPI reads `packed` and writes `received`.
  halo_exchange(const communicator& ranks, const halo_plan& plan, const void* packed, void* received)
      : channel_(ranks.handle()),
        plan_(&plan),
        packed_(static_cast<const std::byte*>(packed)),
        received_(static_cast<std::byte*>(received)),
        requests_(plan.receives.size() + plan.sends.size(), MPI_REQUEST_NULL) {}

  void fall_due() noexcept { state_ = state::due; }

  /// The elements are packed, and nothing reads the last ghosts any more.
  void start() noexcept {
    MPI_Request* request = requests_.data();
    for (const auto& [rank, first_byte, bytes] : plan_->receives)
      MPI_Irecv(received_ + first_byte, bytes, MPI_BYTE, rank, 0, channel_, request++);
    for (const auto& [rank, first_byte, bytes] : plan_->sends)
      MPI_Isend(packed_ + first_byte, bytes, MPI_BYTE, rank, 0, channel_, request++);
    state_ = state::under_way;
  }

  /// Most MPIs move a long message only while they are being called.
  void poll() noexcept {
    if (state_ != state::under_way) return;
    int done = 0;
    MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done != 0) state_ = state::idle;
  }

  void finish() noexcept {
    if (state_ == state::due) start();
    if (state_ == state::under_way)
      MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    state_ = state::idle;
  }

 private:
  enum class state : std::uint8_t { idle, due, under_way };

  MPI_Comm channel_;
  const halo_plan* plan_;
  const std::byte* packed_;
  std::byte* received_;
  std::vector<MPI_Request> requests_;
  state state_ = state::idle;
};

}  // namespace residua::detail
