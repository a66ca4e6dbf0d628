// The CPU back end: one thread a system, and with OpenMP as many systems at once as there are threads.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/host_engine.hpp>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>
#include <residua/block/detail/iteration.hpp>
#include <residua/block/detail/preconditioner_steps.hpp>
#include <residua/core/annotations.hpp>

namespace residua::batched::detail {

struct single_thread {
  static constexpr int rank = 0;
  static constexpr int size = 1;
  static RESIDUA_HOST_DEVICE void sync() {}
};

template <class T>
class cpu_backend {
 public:
  cpu_backend(const shape& sizes, const options& choices)
      : sizes_(sizes),
        kind_(choices.preconditioner),
        workers_(std::min(available_threads(), sizes.batch)),
        vector_elements_(host_engine<T>::vectors * sizes.unknowns()),
        worker_elements_(vector_elements_ + (kind_ == preconditioner::given ? 0 : sizes.matrix_elements())) {
    if (choices.path != path::automatic) refuse("a path can be forced only on the GPU");
    workspace_.resize(workers_ * worker_elements_);
  }

  void solve(const batch_view<T>& batch) {
    for_each_system([&](std::size_t index, T* scratch) {
      if (batch.is_skipped(index)) {
        batch.results[index] = batch.skipped_result();
        return;
      }
      system_view<T> system = batch.system(index);
      if (kind_ != preconditioner::given) {
        form(kind_, scratch + vector_elements_, system.S);
        system.Pinv = scratch + vector_elements_;
      }
      host_engine<T> engine(system, scratch);
      batch.results[index] = block::detail::solve_to_rule(engine, batch.rule(index), system.size.unknowns());
    });
  }

  void build_preconditioner(preconditioner kind, T* Pinv, const T* S) {
    for_each_system([&](std::size_t index, T* /*scratch*/) {
      form(kind, Pinv + index * sizes_.matrix_elements(), S + index * sizes_.matrix_elements());
    });
  }

  [[nodiscard]] static std::string_view path_name() { return "cpu"; }
  [[nodiscard]] std::string reason() const {
    return "one thread a system, " + std::to_string(workers_) + " at a time";
  }
  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_.size() * sizeof(T); }

 private:
  static std::size_t available_threads() {
#ifdef _OPENMP
    return static_cast<std::size_t>(omp_get_max_threads());
#else
    return 1;
#endif
  }

  // Calls work(index of a system, the worker's own scratch).
  template <class Work>
  void for_each_system(Work work) {
#ifdef _OPENMP
    const auto threads = static_cast<int>(workers_);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1)
    for (std::size_t index = 0; index < sizes_.batch; ++index) {
      work(index, workspace_.data() + omp_get_thread_num() * worker_elements_);
    }
#else
    for (std::size_t index = 0; index < sizes_.batch; ++index) work(index, workspace_.data());
#endif
  }

  void form(preconditioner kind, T* Pinv, const T* S) const {
    const extent size = extent_of(sizes_);
    const block::detail::knot_range all{0, size.knots};
    if (kind != preconditioner::none)
      block::detail::invert_diagonal_in_memory(single_thread{}, Pinv, S, size, all);
    if (kind == preconditioner::stair) {
      block::detail::couple_neighbours<0>(single_thread{}, Pinv, S, size, all);
    } else {
      block::detail::clear_couplings(single_thread{}, Pinv, size, all, kind == preconditioner::none);
    }
  }

  shape sizes_;
  preconditioner kind_;
  std::size_t workers_;
  std::size_t vector_elements_;
  std::size_t worker_elements_;
  std::vector<T> workspace_;
};

}  // namespace residua::batched::detail
