// Spreads a batch over the cores, where OpenMP is switched on.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cstddef>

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
template <class Work>
void share_out(std::size_t count, [[maybe_unused]] std::size_t elements, [[maybe_unused]] std::size_t workers,
               Work work) {
#ifdef _OPENMP
  if (workers > 1) {
    [[maybe_unused]] const auto threads = static_cast<int>(workers);  // nvcc does not read the pragma.
    // Small systems go several at a time, or the threads would spend their time on the shared counter.
    [[maybe_unused]] const std::size_t run =
        std::max<std::size_t>(std::min(32768 / elements, count / (8 * workers)), 1);
#pragma omp parallel for schedule(dynamic, run) num_threads(threads)
    for (std::size_t index = 0; index < count; ++index)
      work(index, static_cast<std::size_t>(omp_get_thread_num()));
    return;
  }
#endif
  for (std::size_t index = 0; index < count; ++index) work(index, 0);
}

}  // namespace residua::batched::detail
