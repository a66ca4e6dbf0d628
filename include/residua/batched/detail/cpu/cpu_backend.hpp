// The CPU back end: one thread per system, and with OpenMP as many systems at once as there are threads.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <string>
#include <string_view>

#include <residua/batched/detail/backend_interface.hpp>
#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/cpu/cpu_cg.hpp>
#include <residua/batched/detail/cpu/cpu_kernels.hpp>
#include <residua/batched/detail/cpu/cpu_preconditioners.hpp>
#include <residua/batched/detail/cpu/dense/aligned_rooms.hpp>
#include <residua/batched/detail/cpu/share_out.hpp>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>
#include <residua/block/detail/cholesky/refinement.hpp>
#include <residua/block/detail/pcg/restarted_cg.hpp>
#include <residua/core/detail/exact_host_math.hpp>
#include <residua/runtime/optional_stream.hpp>

namespace residua::batched::detail {

// Files may differ in OpenMP, and the linker then keeps either form of each member. Any mixture is right, as
// the layout is the same and no loop uses more than `workers_` threads.
//
// A `StateSize` other than `dynamic_size` only spares compiling kernels that it could never use.
template <class T, method Method, std::uint32_t StateSize = dynamic_size>
class cpu_backend final : public backend_interface<T> {
 public:
  // `choices.method` is not automatic, and `Method` has it. The processor has the set `widest`.
  cpu_backend(const shape& sizes, const options& choices, on_host side = {},
              instruction_set widest = widest_instruction_set())
      : sizes_(sizes),
        choices_(choices),
        side_(side),
        workers_(std::min(available_threads(), sizes.batch)),
        set_(instruction_set_for<T>(extent_of(sizes).state_size, widest)),
        kernels_(with_instruction_set(
            set_, [&](auto set) { return kernels_of<T, Method>(set, extent_of(sizes)); })) {
    residua::detail::require_exact_host_math<T>();
    if (choices.path != path::automatic) throw_usage_error("a path can be forced only on the GPU");
    const factor_layout<T> layout(extent_of(sizes), kernels_.lanes);
    std::size_t scratch = std::max(layout.scratch_elements(),
                                   preconditioner_scratch_elements(extent_of(sizes), kernels_.lanes));
    if (choices.method == method::cholesky) {
      if constexpr (may_use_lanes) in_lanes_ = lane_kernel_for(layout, sizes.batch, widest);
      if (in_lanes_.factor != nullptr) {
        systems_per_task_ =
            std::min(static_cast<std::size_t>(in_lanes_.lanes), ceil_div(sizes.batch, workers_));
        scratch =
            std::max(scratch, static_cast<std::size_t>(lane_scratch_registers(layout) * in_lanes_.lanes));
      }
      const std::size_t factors = choices.keep_factors ? sizes.matrices() : workers_ * systems_per_task_;
      matrices_ = {factors, layout.elements(), side, borrows_factors()};
      if (choices.keep_factors) failed_knots_ = {1, factors, side, borrows_factors()};
    } else if (forms_preconditioners()) {
      matrices_ = {sizes.shares_matrix ? 1 : workers_, sizes.matrix_elements(), side};
    }
    vectors_ = {workers_, cpu_cg_vectors * cpu_vector_pitch<T>(sizes.unknowns()), side};
    scratch_ = {workers_, scratch, side};
  }

  // The kernels read padding that they never write.
  void use_workspace(std::byte* lent, contents held) override {
    matrices_.place_at(lent);
    failed_knots_.place_at(lent + matrices_.bytes());
    if (held == contents::factors) return;
    failed_knots_.clear(0);
    detail::share_out({}, sizes_.matrices(), sizes_.matrix_elements(), workers_,
                      [&](std::size_t index, std::size_t /*worker*/) { matrices_.clear(index); });
  }

  void solve(batch_view<T> batch, optional_stream /*stream*/) override {
    if (forms_preconditioners() && sizes_.shares_matrix) {
      kernels_.form_preconditioner(choices_.preconditioner, matrices_[0], batch.first.S, batch.first.size,
                                   scratch_[0]);
      batch.first.Pinv = matrices_[0];
    }
    share_out(ceil_div(sizes_.batch, systems_per_task_), [&](std::size_t task, std::size_t worker) {
      const std::size_t first = task * systems_per_task_;
      const std::size_t end = std::min(first + systems_per_task_, sizes_.batch);
      const std::bitset<max_lanes> factored = factor_together(batch, first, end, worker);
      for (std::size_t index = first; index < end; ++index) {
        batch.store_result(index, batch.is_skipped(index)
                                      ? batch.skipped_result()
                                      : solve_one(batch, index, worker, factored[index - first]));
      }
    });
  }

  void factor(cuda::std::span<const T> S, optional_stream /*stream*/) override {
    const extent size = extent_of(sizes_);
    share_out(sizes_.matrices(), [&](std::size_t index, std::size_t worker) {
      const T* const strips = S.data() + index * sizes_.matrix_elements();
      failed_knots_[0][index] = kernels_.factor(strips, size, block::detail::definite_sign(strips, size),
                                                matrices_[index], scratch_[worker]);
    });
  }

  void build_preconditioner(preconditioner kind, cuda::std::span<T> Pinv, cuda::std::span<const T> S,
                            optional_stream /*stream*/) override {
    share_out(sizes_.matrices(), [&](std::size_t index, std::size_t worker) {
      const std::size_t first = index * sizes_.matrix_elements();
      kernels_.form_preconditioner(kind, Pinv.data() + first, S.data() + first, extent_of(sizes_),
                                   scratch_[worker]);
    });
  }

  [[nodiscard]] std::string_view path_name(const stop_rule<T>& /*stop*/) const override { return "cpu"; }
  [[nodiscard]] std::string reason() const override {
    return "one thread a system, " + std::to_string(workers_) + " at a time, with " + name_of(set_) +
           " instructions" + (in_lanes_.factor != nullptr ? ", factoring a system in each lane" : "");
  }
  [[nodiscard]] std::size_t workspace_bytes() const override {
    const std::size_t of_matrices = matrices_.bytes() + failed_knots_.bytes();
    if (choices_.borrows_workspace) return borrows_factors() ? of_matrices : 0;
    return vectors_.bytes() + scratch_.bytes() + of_matrices;
  }

 private:
  static constexpr bool may_use_lanes = Method != method::pcg && StateSize <= max_states_in_lanes<T>;

  // What belongs to a worker is never borrowed, so that the size of a loan does not depend on the threads.
  [[nodiscard]] bool borrows_factors() const { return choices_.borrows_workspace && choices_.keep_factors; }

  [[nodiscard]] bool forms_preconditioners() const {
    return choices_.method == method::pcg && choices_.preconditioner != preconditioner::given;
  }

  template <class Work>
  void share_out(std::size_t count, Work work) {
    detail::share_out(side_, count, sizes_.matrix_elements(), workers_, work);
  }

  // Returns which of a task's systems now have their factor. One that fails here is factored again alone,
  // which finds the knot. With a guess or a kept factor, a system may need no factor.
  std::bitset<max_lanes> factor_together(const batch_view<T>& batch, std::size_t first, std::size_t end,
                                         std::size_t worker) {
    std::bitset<max_lanes> factored;
    if (in_lanes_.factor == nullptr || batch.first.guess != nullptr || batch.uses_kept_factors())
      return factored;
    std::size_t members[max_lanes];
    std::size_t count = 0;
    for (std::size_t index = first; index < end; ++index) {
      if (!batch.is_skipped(index)) members[count++] = index;
    }
    if (count == 0) return factored;
    lane_systems<T> lanes;
    for (std::size_t lane = 0; lane < static_cast<std::size_t>(in_lanes_.lanes); ++lane) {
      const std::size_t index = members[std::min(lane, count - 1)];
      lanes.S[lane] = batch.system(index).S;
      lanes.factor[lane] = factor_of(index, worker);
      lanes.sign[lane] = block::detail::definite_sign(lanes.S[lane], batch.first.size);
    }
    in_lanes_.factor(&lanes, {batch.first.size, kernels_.lanes}, scratch_[worker]);
    for (std::size_t lane = 0; lane < count; ++lane)
      factored[members[lane] - first] = lanes.nan_if_failed[lane] == 0;
    return factored;
  }

  solve_result<T> solve_one(const batch_view<T>& batch, std::size_t index, std::size_t worker,
                            [[maybe_unused]] bool is_factored) {
    if constexpr (Method == method::pcg) {
      return solve_by_pcg(batch, index, worker);
    } else if constexpr (Method == method::cholesky) {
      return solve_directly(batch, index, worker, is_factored);
    } else {
      return choices_.method == method::pcg ? solve_by_pcg(batch, index, worker)
                                            : solve_directly(batch, index, worker, is_factored);
    }
  }

  solve_result<T> solve_by_pcg(const batch_view<T>& batch, std::size_t index, std::size_t worker) {
    system_view<T> system = batch.system(index);
    if (system.Pinv == nullptr) {
      kernels_.form_preconditioner(choices_.preconditioner, matrices_[worker], system.S, system.size,
                                   scratch_[worker]);
      system.Pinv = matrices_[worker];
    }
    cpu_cg<T, strip_preconditioner<T>> cg(kernels_, system, {}, vectors_[worker], side_);
    const solve_result<T> result =
        block::detail::solve_to_rule(cg, batch.rule(index), system.size.unknowns());
    cg.store_solution();
    return result;
  }

  solve_result<T> solve_directly(const batch_view<T>& batch, std::size_t index, std::size_t worker,
                                 bool is_factored) {
    using block::detail::factor_use;
    const system_view<T> system = batch.system(index);
    int unkept = 0;
    int& failed_knot = choices_.keep_factors ? failed_knots_[0][batch.matrix_of(index)] : unkept;
    factor_use use = factor_use::fresh;
    if (is_factored) {
      failed_knot = no_knot;
      use = factor_use::current;
    } else if (batch.job == job::solve_factored) {
      use = factor_use::current;
    } else if (batch.uses_kept_factors() && failed_knot == no_knot) {
      use = factor_use::stale_first;
    }
    cpu_cg<T, factor_preconditioner<T>> cg(
        kernels_, system, {factor_of(batch.matrix_of(index), worker), &failed_knot, scratch_[worker]},
        vectors_[worker], side_);
    const solve_result<T> result = block::detail::solve_by_factor(cg, system, batch.rule(index), use);
    cg.store_solution();
    return result;
  }

  // Substitution only reads a factor, so workers may share a kept one.
  T* factor_of(std::size_t index, std::size_t worker) {
    return matrices_[choices_.keep_factors ? index : worker * systems_per_task_ + index % systems_per_task_];
  }

  shape sizes_;
  options choices_;
  on_host side_;
  std::size_t workers_;
  instruction_set set_;
  cpu_kernels<T> kernels_;
  lane_kernel<T> in_lanes_;
  std::size_t systems_per_task_ = 1;  // More than one where they are factored in lanes.
  aligned_rooms<T> vectors_;
  aligned_rooms<T> scratch_;
  aligned_rooms<T> matrices_;        // A Pinv or a task's factors for each worker, or all the kept factors.
  aligned_rooms<int> failed_knots_;  // Of the kept factors. Each is 0 until its system has been factored.
};

}  // namespace residua::batched::detail
