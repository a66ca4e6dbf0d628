// Parallel loops on the host: threads for tasks that are long, uneven or need scratch, and vectors.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cstddef>

namespace residua::detail {

/// The threads that a parallel loop would have now.
inline std::size_t host_threads() {
#ifdef _OPENMP
  return static_cast<std::size_t>(omp_get_max_threads());
#else
  return 1;
#endif
}

/// Calls `function(task, thread)`, which must not throw, for each task below `count`, on at most `threads`
/// threads. Together the tasks touch about `elements` elements.
template <class Function>
void for_each_task(std::size_t count, [[maybe_unused]] std::size_t elements,
                   [[maybe_unused]] std::size_t threads, const Function& function) {
#ifdef _OPENMP
  constexpr std::size_t elements_worth_a_thread = 8192;
  constexpr std::size_t shares_per_thread = 16;
  const std::size_t team = std::min({threads, host_threads(), count, elements / elements_worth_a_thread});
  if (team > 1) {
    // nvcc does not see that the pragma uses these.
    [[maybe_unused]] const std::size_t share = std::max<std::size_t>(count / (shares_per_thread * team), 1);
    [[maybe_unused]] const auto members = static_cast<int>(team);
#pragma omp parallel for schedule(dynamic, share) num_threads(members)
    for (std::size_t task = 0; task < count; ++task)
      function(task, static_cast<std::size_t>(omp_get_thread_num()));
    return;
  }
#endif
  for (std::size_t task = 0; task < count; ++task) function(task, std::size_t{0});
}

/// sums += weight values, in vectors. Left alone, the compiler would make them across the loop around it.
template <std::size_t Length, class Real>
void add_multiple(Real* sums, Real weight, const Real* values) {
#ifdef _OPENMP
#pragma omp simd
#endif
  for (std::size_t i = 0; i < Length; ++i) sums[i] += values[i] * weight;
}

}  // namespace residua::detail
