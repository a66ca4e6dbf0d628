// Spreads a batch over the cores, where OpenMP is switched on.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstddef>

#include <residua/runtime/detail/cancellation.hpp>

namespace residua::batched::detail {

// Static, as files may differ in OpenMP.
static inline std::size_t available_threads() {
#ifdef _OPENMP
  return static_cast<std::size_t>(omp_get_max_threads());
#else
  return 1;
#endif
}

// Calls work(index under `count`, worker under `workers`). Each index stands for that many matrix elements.
// The work may throw only `cancelled`.
template <class Work>
void share_out(const on_host& side, std::size_t count, [[maybe_unused]] std::size_t elements,
               [[maybe_unused]] std::size_t workers, Work work) {
  const auto unless_cancelled = [&](std::size_t index, std::size_t worker) {
    residua::detail::throw_if_cancelled(side);
    work(index, worker);
  };
#ifdef _OPENMP
  if (workers > 1) {
    [[maybe_unused]] const auto threads = static_cast<int>(workers);  // nvcc does not read the pragma.
    // Small systems go several at a time, or the threads would spend their time on the shared counter.
    [[maybe_unused]] const std::size_t run =
        std::max<std::size_t>(std::min(32768 / elements, count / (8 * workers)), 1);
    std::atomic<bool> was_cancelled = false;  // No exception may leave a parallel loop.
#pragma omp parallel for schedule(dynamic, run) num_threads(threads)
    for (std::size_t index = 0; index < count; ++index) {
      try {
        if (!was_cancelled) unless_cancelled(index, static_cast<std::size_t>(omp_get_thread_num()));
      } catch (const cancelled&) {
        was_cancelled = true;
      }
    }
    if (was_cancelled) throw cancelled();
    return;
  }
#endif
  for (std::size_t index = 0; index < count; ++index) unless_cancelled(index, 0);
}

}  // namespace residua::batched::detail
