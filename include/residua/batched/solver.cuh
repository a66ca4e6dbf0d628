// The host entry point for batches of block-tridiagonal systems.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <memory>
#include <string>
#include <string_view>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/cpu_backend.hpp>
#include <residua/batched/detail/gpu_backend.cuh>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>

namespace residua::batched {

/// Solves batches of one shape by PCG. Building it picks the kernel and allocates; a solve does neither.
///
/// With `StateSize` given, a few kernels are compiled for exactly that size. With `dynamic_size`, a few dozen
/// are, which takes about a minute: instantiate it in one file and declare it `extern template` in the
/// others.
///
/// A solver owns a workspace, so its calls must not run at the same time, and it must outlive any graph that
/// they were captured in.
template <class T, std::uint32_t StateSize = dynamic_size>
class solver {
 public:
  /// Plans for the current device, or for the CPU. Throws `usage_error` for a shape beyond its limits or a
  /// forced path that does not fit, and `cuda_error` where there is no GPU or too little memory.
  explicit solver(const shape& sizes, const options& choices = {});

  /// Forms the preconditioner, unless it is given, and solves each system; each gets its own result, and no
  /// system affects another. On the GPU the call only enqueues kernels, so it can be captured in a graph. On
  /// the CPU it ignores the stream and returns when it is done. Throws `usage_error`, naming the array,
  /// before any work.
  void solve(const systems<T>& memory, const stop_rule<T>& stop = {},
             cuda::stream_ref stream = cudaStream_t{});

  /// Writes the preconditioners of S into Pinv, for solves with `preconditioner::given` that share them.
  void build_preconditioner(preconditioner kind, cuda::std::span<T> Pinv, cuda::std::span<const T> S,
                            cuda::stream_ref stream = cudaStream_t{});

  /// "resident", "streamed", "spilled" or "cpu".
  [[nodiscard]] std::string_view path_name() const;

  /// The path and the reason for it, in a sentence for people.
  [[nodiscard]] std::string explain() const;

  /// The memory that the solver has allocated, on the side where it runs.
  [[nodiscard]] std::size_t workspace_bytes() const;

 private:
  template <class Query>
  [[nodiscard]] auto ask_backend(Query query) const {
    require_plan();
    return gpu_ ? query(*gpu_) : query(*cpu_);
  }

  void require_plan() const {
    if (!gpu_ && !cpu_) detail::refuse("it was moved from");
  }

  shape sizes_;
  preconditioner kind_;
  std::unique_ptr<detail::cpu_backend<T>> cpu_;
  std::unique_ptr<detail::gpu_backend<T, StateSize>> gpu_;
};

// These are defined outside the class, so that `extern template` spares a file from compiling the kernels.

template <class T, std::uint32_t StateSize>
solver<T, StateSize>::solver(const shape& sizes, const options& choices)
    : sizes_(sizes), kind_(choices.preconditioner) {
  detail::validate_shape(sizes);
  if (StateSize != dynamic_size && sizes.state_size != StateSize) {
    detail::refuse("it was compiled for " + std::to_string(StateSize) + " states, but got " +
                   detail::describe(sizes));
  }
  if (choices.backend == backend::cpu) {
    cpu_ = std::make_unique<detail::cpu_backend<T>>(sizes, choices);
  } else {
    gpu_ = std::make_unique<detail::gpu_backend<T, StateSize>>(sizes, choices);
  }
}

template <class T, std::uint32_t StateSize>
void solver<T, StateSize>::solve(const systems<T>& memory, const stop_rule<T>& stop,
                                 cuda::stream_ref stream) {
  require_plan();
  detail::validate_systems(sizes_, kind_, memory);
  detail::validate_rule(stop);
  if (sizes_.batch == 0) return;
  const detail::batch_view<T> batch(sizes_, memory, stop);
  if (cpu_) {
    cpu_->solve(batch);
    return;
  }
  gpu_->require_reachable({{"S", memory.S},
                           {"b", memory.b},
                           {"x", memory.x},
                           {"results", memory.results},
                           {"guess", memory.guess},
                           {"Pinv", memory.Pinv},
                           {"stop_rules", memory.stop_rules},
                           {"skip", memory.skip}});
  gpu_->solve(batch, stream.get());
}

template <class T, std::uint32_t StateSize>
void solver<T, StateSize>::build_preconditioner(preconditioner kind, cuda::std::span<T> Pinv,
                                                cuda::std::span<const T> S, cuda::stream_ref stream) {
  require_plan();
  if (kind == preconditioner::given) detail::refuse("preconditioner::given names no preconditioner to build");
  const detail::operand output("Pinv", Pinv);
  const detail::operand input("S", S);
  detail::require_size(output, sizes_.matrix_elements(), sizes_);
  detail::require_size(input, sizes_.matrix_elements(), sizes_);
  detail::require_apart(output, input);
  if (sizes_.batch == 0) return;
  if (cpu_) {
    cpu_->build_preconditioner(kind, Pinv.data(), S.data());
    return;
  }
  gpu_->require_reachable({output, input});
  gpu_->build_preconditioner(kind, Pinv.data(), S.data(), nullptr, stream.get());
}

template <class T, std::uint32_t StateSize>
std::string_view solver<T, StateSize>::path_name() const {
  return ask_backend([](const auto& side) { return side.path_name(); });
}

template <class T, std::uint32_t StateSize>
std::string solver<T, StateSize>::explain() const {
  return "PCG on the " + std::string(path_name()) +
         " path: " + ask_backend([](const auto& side) { return side.reason(); });
}

template <class T, std::uint32_t StateSize>
std::size_t solver<T, StateSize>::workspace_bytes() const {
  return ask_backend([](const auto& side) { return side.workspace_bytes(); });
}

}  // namespace residua::batched
