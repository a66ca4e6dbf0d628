// The work of a kernel that does one pass, for the two lowerings that make a graph. The block that finishes
// last adds up the sums, runs the scalar step and decides what comes next.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <cuda/atomic>
#include <type_traits>

#include <residua/core/annotations.hpp>
#include <residua/program/detail/lowering/thread_work.cuh>
#include <residua/program/detail/lowering/tuning.hpp>
#include <residua/runtime/gate.hpp>

namespace residua::program::detail {

/// The flag of a WHILE node, if there is one.
struct loop_flag {
  bool exists = false;
  cudaGraphConditionalHandle handle = 0;
};

struct no_branch {
  template <class Scope>
  RESIDUA_DEVICE void take(const Scope& /*scope*/) const {}
};

/// A loop's test, at its entry or after one of its passes.
template <class Test>
struct branch {
  Test test;
  bool entering;
  bool last_chance;  ///< No further copy of the loop's body was written out.
  std::uint32_t inside;
  std::uint32_t outside;
  loop_flag flag;

  template <class Scope>
  RESIDUA_DEVICE void take(const Scope& scope) const {
    const bool wanted = test.proceeds(scope, entering);
    const bool again = wanted && !last_chance;
    if (wanted && last_chance) scope.where.changing.cut_short = true;
    scope.where.changing.position = again ? inside : outside;
#ifdef __CUDA_ARCH__
    if (flag.exists) cudaGraphSetConditional(flag.handle, again ? 1 : 0);
#endif
  }
};

/// Adds the totals of `blocks` blocks to `totals`, which is zero. One block calls it, for its first thread.
template <class Totals>
RESIDUA_DEVICE void add_partials(Totals& totals, const Totals* partials, unsigned blocks, std::byte* shared) {
  RESIDUA_UNROLL_BY(4)
  for (unsigned block = threadIdx.x; block < blocks; block += blockDim.x) totals = totals + partials[block];
  totals = sum_over_block<pass_threads>(totals, shared);
}

template <class Pass, class Bindings, class State, class Branch>
struct pass_work {
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pass_blocks;
  static constexpr bool has_ending =
      has_sums<Pass> || !decltype(Pass::after)::empty || !std::is_same_v<Branch, no_branch>;
  /// The totals of the warps, and then the flag that marks the last block.
  static constexpr std::size_t shared_bytes = (pass_threads / warp_lanes + 1) * sizeof(totals_t<Pass>);

  Pass stage;
  Bindings fixed;
  State* shared_state;
  gate entry;
  barrier_memory barrier_state;
  Branch next;

  RESIDUA_DEVICE void operator()([[maybe_unused]] std::byte* shared) const {
    // Only the fields that are used are loaded, and all in one go with the gate.
    const State snapshot = *shared_state;
    if (entry.closed()) return;
    totals_t<Pass> totals = run_elements(stage, memory<Bindings, const State>{fixed, snapshot},
                                         whole_grid<std::size_t>(), {0, stage.length});
    if constexpr (has_ending) {
      if (!gather_in_last_block(totals, shared) || threadIdx.x != 0) return;
      const memory<Bindings, State> where{fixed, *shared_state};
      const step_scope<memory<Bindings, State>> scope{where, true};
      finish_pass(stage, scope, totals);
      next.take(scope);
    }
  }

 private:
  // Every thread of every block has read the state before this returns true, so the state may then change.
  RESIDUA_DEVICE bool gather_in_last_block(totals_t<Pass>& totals, std::byte* shared) const {
    auto* const partials = reinterpret_cast<totals_t<Pass>*>(barrier_state.partials);
    auto* const is_last = reinterpret_cast<bool*>(shared + shared_bytes - 1);
    if constexpr (has_sums<Pass>) {
      totals = sum_over_block<max_threads>(totals, shared);
    } else {
      __syncthreads();
    }
    if (gridDim.x == 1) return true;
    if (threadIdx.x == 0) {
      if constexpr (has_sums<Pass>) partials[blockIdx.x] = totals;
      // What this block wrote before its last barrier becomes visible to those that arrive later.
      const cuda::atomic_ref<unsigned, cuda::thread_scope_device> arrivals(*barrier_state.counter);
      *is_last = arrivals.fetch_add(1, cuda::memory_order_acq_rel) == gridDim.x - 1;
      if (*is_last) *barrier_state.counter = 0;
    }
    __syncthreads();
    if (!*is_last) return false;
    if constexpr (has_sums<Pass>) {
      totals = {};
      add_partials(totals, partials, gridDim.x, shared);
    }
    return true;
  }
};

/// The first kernel of a product that has two.
template <class Pass, class Bindings, class State>
struct first_pass_work {
  static constexpr unsigned max_threads = pass_threads;
  static constexpr unsigned min_blocks = min_pass_blocks;
  static constexpr std::size_t shared_bytes = 0;

  Pass stage;
  Bindings fixed;
  const State* shared_state;
  gate entry;

  RESIDUA_DEVICE void operator()(std::byte* /*shared*/) const {
    const State snapshot = *shared_state;
    if (!entry.closed())
      run_first_pass(stage, memory<Bindings, const State>{fixed, snapshot}, whole_grid<std::size_t>());
  }
};

/// Starts a launch. The state travels as a kernel's argument, so nothing is copied from the host's memory.
template <class State>
struct reset_work {
  static constexpr unsigned max_threads = 1;
  static constexpr unsigned min_blocks = 1;
  State initial;
  State* shared_state;

  RESIDUA_DEVICE void operator()(std::byte* /*shared*/) const { *shared_state = initial; }
};

}  // namespace residua::program::detail
