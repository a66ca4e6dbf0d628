// The CPU back end: one thread per system, and with OpenMP as many systems at once as there are threads.
#pragma once

#ifdef _OPENMP
#include <omp.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cuda/std/span>
#include <string>
#include <string_view>
#include <vector>

#include <residua/batched/detail/backend_interface.hpp>
#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/cpu/cpu_cg.hpp>
#include <residua/batched/detail/cpu/cpu_kernels.hpp>
#include <residua/batched/detail/cpu/cpu_preconditioners.hpp>
#include <residua/batched/detail/cpu/dense/aligned_rooms.hpp>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>
#include <residua/block/detail/cholesky/refinement.hpp>
#include <residua/block/detail/pcg/restarted_cg.hpp>
#include <residua/core/detail/exact_host_math.hpp>
#include <residua/runtime/optional_stream.hpp>

namespace residua::batched::detail {

// Files may differ in OpenMP, and the linker then keeps either form of each member. Any mixture is right, as
// the layout is the same and no loop uses more than `workers_` threads.
template <class T, method Method>
class cpu_backend final : public backend_interface<T> {
 public:
  // `choices.method` is not automatic, and `Method` has it. The processor has the set `widest`.
  cpu_backend(const shape& sizes, const options& choices, instruction_set widest = widest_instruction_set())
      : sizes_(sizes),
        choices_(choices),
        workers_(std::min(available_threads(), sizes.batch)),
        set_(instruction_set_for<T>(extent_of(sizes).state_size, widest)),
        kernels_(with_instruction_set(set_,
                                      [&](auto set) { return kernels_of<T, Method>(set, extent_of(sizes)); })) {
    residua::detail::require_exact_host_math<T>();
    if (choices.path != path::automatic) throw_usage_error("a path can be forced only on the GPU");
    const factor_layout<T> layout(extent_of(sizes), kernels_.lanes);
    vectors_ = {workers_, cpu_cg_vectors * cpu_vector_pitch<T>(sizes.unknowns())};
    scratch_ = {workers_, std::max(layout.scratch_elements(),
                                   preconditioner_scratch_elements(extent_of(sizes), kernels_.lanes))};
    if (choices.method == method::cholesky) {
      const std::size_t factors = choices.keep_factors ? sizes.batch : workers_;
      matrices_ = {factors, layout.elements()};
      if (choices.keep_factors) failed_knots_.assign(factors, 0);
    } else if (choices.preconditioner != preconditioner::given) {
      matrices_ = {workers_, sizes.matrix_elements()};
    }
  }

  void solve(const systems<T>& /*memory*/, batch_view<T> batch, optional_stream /*stream*/) override {
    for_each_system([&](std::size_t index, std::size_t worker) {
      batch.store_result(index,
                         batch.is_skipped(index) ? batch.skipped_result() : solve_one(batch, index, worker));
    });
  }

  void build_preconditioner([[maybe_unused]] preconditioner kind, [[maybe_unused]] cuda::std::span<T> Pinv,
                            [[maybe_unused]] cuda::std::span<const T> S,
                            optional_stream /*stream*/) override {
    if constexpr (Method != method::cholesky) {
      for_each_system([&](std::size_t index, std::size_t worker) {
        const std::size_t first = index * sizes_.matrix_elements();
        kernels_.form_preconditioner(kind, Pinv.data() + first, S.data() + first, extent_of(sizes_),
                                     scratch_[worker]);
      });
    }
  }

  [[nodiscard]] std::string_view path_name() const override { return "cpu"; }
  [[nodiscard]] std::string reason() const override {
    return "one thread a system, " + std::to_string(workers_) + " at a time, with " + name_of(set_) +
           " instructions";
  }
  [[nodiscard]] std::size_t workspace_bytes() const override {
    return vectors_.bytes() + scratch_.bytes() + matrices_.bytes() + failed_knots_.size() * sizeof(int);
  }

 private:
  static std::size_t available_threads() {
#ifdef _OPENMP
    return static_cast<std::size_t>(omp_get_max_threads());
#else
    return 1;
#endif
  }

  // Calls work(index of a system, index of the worker).
  template <class Work>
  void for_each_system(Work work) {
#ifdef _OPENMP
    if (workers_ > 1) {
      [[maybe_unused]] const auto threads = static_cast<int>(workers_);  // nvcc does not read the pragma.
      // Small systems go several at a time, or the threads would spend their time on the shared counter.
      [[maybe_unused]] const std::size_t run =
          std::max<std::size_t>(std::min(32768 / sizes_.matrix_elements(), sizes_.batch / (8 * workers_)), 1);
#pragma omp parallel for schedule(dynamic, run) num_threads(threads)
      for (std::size_t index = 0; index < sizes_.batch; ++index)
        work(index, static_cast<std::size_t>(omp_get_thread_num()));
      return;
    }
#endif
    for (std::size_t index = 0; index < sizes_.batch; ++index) work(index, 0);
  }

  solve_result<T> solve_one(const batch_view<T>& batch, std::size_t index, std::size_t worker) {
    if constexpr (Method == method::pcg) {
      return solve_by_pcg(batch, index, worker);
    } else if constexpr (Method == method::cholesky) {
      return solve_directly(batch, index, worker);
    } else {
      return choices_.method == method::pcg ? solve_by_pcg(batch, index, worker)
                                            : solve_directly(batch, index, worker);
    }
  }

  solve_result<T> solve_by_pcg(const batch_view<T>& batch, std::size_t index, std::size_t worker) {
    system_view<T> system = batch.system(index);
    if (choices_.preconditioner != preconditioner::given) {
      kernels_.form_preconditioner(choices_.preconditioner, matrices_[worker], system.S, system.size,
                                   scratch_[worker]);
      system.Pinv = matrices_[worker];
    }
    cpu_cg<T, strip_preconditioner<T>> cg(kernels_, system, {}, vectors_[worker]);
    const solve_result<T> result = block::detail::solve_to_rule(cg, batch.rule(index), system.size.unknowns());
    cg.store_solution();
    return result;
  }

  solve_result<T> solve_directly(const batch_view<T>& batch, std::size_t index, std::size_t worker) {
    using block::detail::factor_use;
    const system_view<T> system = batch.system(index);
    int failed_knot = 0;
    const factor_preconditioner<T> factor =
        choices_.keep_factors ? kept_factor(index, worker)
                              : factor_preconditioner<T>{matrices_[worker], &failed_knot, scratch_[worker]};
    cpu_cg<T, factor_preconditioner<T>> cg(kernels_, system, factor, vectors_[worker]);
    const bool reuse = batch.uses_kept_factors && cg.failed_knot() == no_knot;
    const solve_result<T> result = block::detail::solve_by_factor(
        cg, system, batch.rule(index), reuse ? factor_use::stale_first : factor_use::fresh);
    cg.store_solution();
    return result;
  }

  // Solving only reads it, so workers may share one.
  factor_preconditioner<T> kept_factor(std::size_t index, std::size_t worker) {
    return {matrices_[index], &failed_knots_[index], scratch_[worker]};
  }

  shape sizes_;
  options choices_;
  std::size_t workers_;
  instruction_set set_;
  cpu_kernels<T> kernels_;
  aligned_rooms<T> vectors_;
  aligned_rooms<T> scratch_;
  aligned_rooms<T> matrices_;      // A factor or a Pinv for each worker, or a kept factor for each system.
  std::vector<int> failed_knots_;  // Of the kept factors. It is 0 until a system has been factored.
};

}  // namespace residua::batched::detail
