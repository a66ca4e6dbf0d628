// The ranks of an MPI communicator, whose calls fail on all of them or on none.
//
// Every collective call starts with a roll call, in which each rank says whether it has failed, and nothing
// that can throw lies between that and the communication. A rank that has thrown answers the next roll call
// from its handler in `together`, wherever the others are by then. So none is left waiting.
//
// The others may be within deeper calls, and catch the error there. But the failed rank has left the outer
// `together`, so until they have left it too, their roll calls throw that error again and send nothing.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <residua/distributed/detail/private_channel.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// Consecutive rows, images or members of a batch.
struct index_range {
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] std::size_t end() const noexcept { return first + count; }
  [[nodiscard]] bool contains(std::size_t index) const noexcept { return index - first < count; }
};

/// What every rank throws, with the same message, when any has failed. The message is that of the first rank
/// that failed, and names it unless all did.
class rank_error : public error {
 public:
  /// The first rank that failed.
  [[nodiscard]] int rank() const noexcept { return rank_; }
  /// What this rank itself threw, or null.
  [[nodiscard]] std::exception_ptr own_failure() const noexcept { return own_failure_; }

 private:
  friend class communicator;
  rank_error(const std::string& message, int rank, std::exception_ptr own_failure, MPI_Comm channel)
      : error(message), rank_(rank), own_failure_(std::move(own_failure)), channel_(channel) {}

  int rank_;
  std::exception_ptr own_failure_;
  MPI_Comm channel_;
};

/// The caller's ranks. residua's messages travel on a duplicate of their communicator, so they never meet the
/// caller's, and a failure of MPI itself ends the job. Every rank must make the *collective* calls on one
/// communicator in the same order, from a thread that may call MPI.
class communicator {
 public:
  /// Collective the first time that it is given `ranks`, which may be freed afterwards. Throws `usage_error`
  /// outside MPI_Init and MPI_Finalize, and for a null communicator or an inter-communicator.
  communicator(MPI_Comm ranks) : channel_(detail::private_channel::of(ranks)) {}

  /// This process's number, from 0, and the number of ranks.
  [[nodiscard]] int rank() const noexcept { return channel_->rank; }
  [[nodiscard]] int size() const noexcept { return channel_->size; }

  /// This rank's part when `count` things are dealt out in rank order, as evenly as runs of `granule` allow.
  /// With more ranks than things, the last get none.
  [[nodiscard]] index_range share_of(std::size_t count, std::size_t granule = 1) const {
    if (granule == 0) throw usage_error("share_of: the granule must be at least 1");
    const auto ranks = static_cast<std::size_t>(size());
    const auto own = static_cast<std::size_t>(rank());
    const std::size_t runs = count / granule + (count % granule == 0 ? 0 : 1);
    const auto start_of = [&](std::size_t other) {
      return std::min(count, (runs / ranks * other + std::min(other, runs % ranks)) * granule);
    };
    return {start_of(own), start_of(own + 1) - start_of(own)};
  }

  /// Collective. Returns `work()`, or throws `rank_error` on every rank if `work` throws on any. It may make
  /// residua's collective calls on this communicator. Put any MPI call of your own between two `together`.
  /// `work` may catch the `rank_error` of such a call and go on. If a rank failed outside that call, each
  /// further one throws the same error, and so does this.
  template <class Work>
  auto together(const Work& work) const {  // NOLINT(modernize-use-nodiscard): `work` may return nothing.
    if constexpr (std::is_void_v<decltype(work())>) {
      const detail::nested_scope within(*channel_);
      std::exception_ptr failure;
      try {
        work();
      } catch (...) {
        failure = std::current_exception();
      }
      roll_call(failure);
    } else {
      std::optional<decltype(work())> result;
      together([&] { result.emplace(work()); });
      return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): else it has thrown.
    }
  }

  /// Internal, like `handle`. Throws `rank_error` on every rank if any has a failure. That of the outermost
  /// `together` counts.
  void roll_call(const std::exception_ptr& failure = nullptr) const {
    if (channel_->failure) std::rethrow_exception(channel_->failure);
    constexpr std::int64_t nobody = std::numeric_limits<std::int64_t>::max();
    const std::int64_t depth = channel_->depth;
    // The outermost failure with its first rank, and minus the depth of the innermost.
    std::array<std::int64_t, 2> least{failure ? depth * size() + rank() : nobody, failure ? -depth : -nobody};
    MPI_Allreduce(MPI_IN_PLACE, least.data(), 2, MPI_INT64_T, MPI_MIN, handle());
    if (least[0] == nobody) return;

    channel_->failed_depth = static_cast<int>(least[0] / size());
    const bool all_failed = -least[1] == channel_->failed_depth;
    channel_->failure =
        std::make_exception_ptr(shared_error(static_cast<int>(least[0] % size()), all_failed, failure));
    std::rethrow_exception(channel_->failure);
  }
  [[nodiscard]] MPI_Comm handle() const noexcept { return channel_->handle; }

 private:
  /// Collective. The error of rank `first`. One that comes from a deeper call keeps its rank and message.
  [[nodiscard]] rank_error shared_error(int first, bool all_failed, const std::exception_ptr& failure) const {
    std::string message;
    int origin = first;
    std::exception_ptr own = failure;
    if (const std::optional<rank_error> deeper = as_own_error(failure)) {
      message = deeper->what();
      origin = deeper->rank();
      own = deeper->own_failure();
    } else if (rank() == first) {
      message = message_of(failure) + (all_failed ? "" : " (on rank " + std::to_string(first) + ")");
    }
    std::array<int, 2> head{origin, static_cast<int>(message.size())};
    MPI_Bcast(head.data(), 2, MPI_INT, first, handle());
    message.resize(static_cast<std::size_t>(head[1]));
    MPI_Bcast(message.data(), head[1], MPI_CHAR, first, handle());
    return {message, head[0], own, handle()};
  }

  [[nodiscard]] std::optional<rank_error> as_own_error(const std::exception_ptr& failure) const {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const rank_error& shared) {
      if (shared.channel_ == handle()) return shared;
    } catch (...) {
      return std::nullopt;
    }
    return std::nullopt;
  }

  static std::string message_of(const std::exception_ptr& failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const std::bad_alloc&) {
      return "not enough memory";
    } catch (const std::exception& known) {
      return known.what();
    } catch (...) {
      return "an exception that is no std::exception";
    }
  }

  std::shared_ptr<const detail::private_channel> channel_;
};

}  // namespace residua
