// Moves plain values in host memory between ranks. Each call is collective, and fails on all ranks or on
// none.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

#include <residua/distributed/communicator.hpp>
#include <residua/runtime/error.hpp>

namespace residua {

/// Every rank's `value`, in rank order.
template <class T>
[[nodiscard]] std::vector<T> all_gather(const communicator& ranks, const T& value) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>, "values are moved as bytes");
  return ranks.together([&] {
    std::vector<T> all(static_cast<std::size_t>(ranks.size()), value);
    ranks.roll_call();
    MPI_Allgather(&value, sizeof(T), MPI_BYTE, all.data(), sizeof(T), MPI_BYTE, ranks.handle());
    return all;
  });
}

namespace detail {

/// The values to or from each rank, one run after another.
template <class T>
struct parcels {
  std::vector<T> values;
  std::vector<std::size_t> counts;
};

/// 0, and the running totals of `counts`.
inline std::vector<std::size_t> starts_of(const std::vector<std::size_t>& counts) {
  std::vector<std::size_t> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

/// How many of the `ascending` positions lie in each rank's range.
inline std::vector<std::size_t> counts_by_owner(const std::vector<std::size_t>& ascending,
                                                const std::vector<std::size_t>& starts) {
  const auto first_from = [&](std::size_t start) { return std::ranges::lower_bound(ascending, start); };
  std::vector<std::size_t> counts(starts.size() - 1);
  for (std::size_t rank = 0; rank < counts.size(); ++rank)
    counts[rank] = static_cast<std::size_t>(first_from(starts[rank + 1]) - first_from(starts[rank]));
  return counts;
}

/// Counts and their starts, in MPI's type.
struct message_layout {
  std::vector<int> counts;
  std::vector<int> starts;
  std::size_t total = 0;

  explicit message_layout(const std::vector<std::size_t>& given) {
    for (const std::size_t count : given) {
      counts.push_back(static_cast<int>(count));
      starts.push_back(static_cast<int>(total));
      total += count;
    }
    if (total > INT_MAX)
      throw usage_error(std::to_string(total) + " values are more than MPI can move in one call");
  }
};

/// Sends rank r the r-th run of `values`, which has `counts[r]` of them.
template <class T>
parcels<T> all_to_all(const communicator& ranks, const std::vector<T>& values,
                      const std::vector<std::size_t>& counts) {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>, "values are moved as bytes");
  return ranks.together([&] {
    parcels<T> received{{}, counts};
    ranks.roll_call();
    MPI_Alltoall(counts.data(), sizeof(std::size_t), MPI_BYTE, received.counts.data(), sizeof(std::size_t),
                 MPI_BYTE, ranks.handle());
    const message_layout out(counts);
    const message_layout in(received.counts);
    received.values.resize(in.total);

    ranks.roll_call();
    MPI_Datatype element = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(sizeof(T), MPI_BYTE, &element);
    MPI_Type_commit(&element);
    MPI_Alltoallv(values.data(), out.counts.data(), out.starts.data(), element, received.values.data(),
                  in.counts.data(), in.starts.data(), element, ranks.handle());
    MPI_Type_free(&element);
    return received;
  });
}

}  // namespace detail

/// On rank 0, the `values` of all ranks in rank order. The others get none.
template <class T>
[[nodiscard]] std::vector<T> gather(const communicator& ranks, const std::vector<T>& values) {
  return ranks.together([&] {
    std::vector<std::size_t> counts(static_cast<std::size_t>(ranks.size()));
    counts.front() = values.size();
    return detail::all_to_all(ranks, values, counts).values;
  });
}

/// Deals out rank 0's `values` in rank order, `count` of them to this rank. The others' are not read.
template <class T>
[[nodiscard]] std::vector<T> scatter(const communicator& ranks, const std::vector<T>& values,
                                     std::size_t count) {
  return ranks.together([&] {
    std::vector<std::size_t> counts = all_gather(ranks, count);
    if (ranks.rank() != 0) {
      std::ranges::fill(counts, 0);
    } else if (const std::size_t wanted = detail::starts_of(counts).back(); wanted != values.size()) {
      throw usage_error("scatter: the ranks ask for " + std::to_string(wanted) + " values, but there are " +
                        std::to_string(values.size()));
    }
    return detail::all_to_all(ranks, values, counts).values;
  });
}

/// The elements at these ascending `positions` of the vector that the ranks' `own` parts make up.
template <class T>
[[nodiscard]] std::vector<T> fetch(const communicator& ranks, const std::vector<T>& own,
                                   const std::vector<std::size_t>& positions) {
  return ranks.together([&] {
    const std::vector<std::size_t> starts = detail::starts_of(all_gather(ranks, own.size()));
    if (!std::ranges::is_sorted(positions) || (!positions.empty() && positions.back() >= starts.back()))
      throw usage_error("fetch: the positions must ascend, and be below " + std::to_string(starts.back()));
    const auto asked = detail::all_to_all(ranks, positions, detail::counts_by_owner(positions, starts));
    std::vector<T> answers;
    answers.reserve(asked.values.size());
    for (const std::size_t position : asked.values)
      answers.push_back(own[position - starts[static_cast<std::size_t>(ranks.rank())]]);
    return detail::all_to_all(ranks, answers, asked.counts).values;
  });
}

}  // namespace residua
