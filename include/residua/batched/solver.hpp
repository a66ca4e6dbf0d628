// The host entry point for batches of block-tridiagonal systems.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory>
#include <string>
#include <string_view>

#include <residua/batched/detail/backend_interface.hpp>
#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/detail/cpu/cpu_backend.hpp>
#include <residua/batched/detail/validation.hpp>
#include <residua/batched/problem.hpp>
#include <residua/runtime/detail/lent_workspace.hpp>
#include <residua/runtime/detail/validate_rule.hpp>
#include <residua/runtime/optional_stream.hpp>
#include <residua/runtime/side.hpp>

namespace residua::batched {

namespace detail {

// <residua/batched.cuh> defines it.
template <class T, std::uint32_t StateSize, method Method, path Path>
class gpu_backend;

}  // namespace detail

/// Solves batches of one shape. Building it picks the method and kernel, and allocates; a solve does neither.
///
/// The type says which kernels are compiled. With `StateSize` given, they are a few for exactly that size.
/// With `dynamic_size`, they are about a hundred, which takes minutes. A `Method` other than `automatic`
/// leaves the other method out, and such a `Path` is the only one that a GPU takes, while the CPU ignores it.
/// For `WithGpu`, see `cpu_solver`.
///
/// Calls that share a workspace must not run at the same time, and it must outlive any graph that they were
/// captured in. It is the solver's own, unless that has the option `borrows_workspace`.
template <class T, std::uint32_t StateSize = dynamic_size, method Method = method::automatic,
          path Path = path::automatic, bool WithGpu = true>
class solver {
  static_assert(Method != method::cholesky || Path != path::streamed, "only method::pcg has path::streamed");
  static_assert(Method != method::pcg || Path != path::two_ended,
                "only method::cholesky has path::two_ended");

 public:
  /// Plans for the current device, or for the CPU. Throws `usage_error` for a shape beyond its limits, a
  /// forced path that does not fit, or a method, path or back end that the type leaves out. Throws
  /// `cuda_error` where there is no GPU or too little memory.
  explicit solver(const shape& sizes,
                  const options& choices = {.backend = WithGpu ? backend::gpu : backend::cpu})
      : solver(sizes, choices, unplanned{}) {
    if (choices.backend == backend::cpu) {
      plan(on_host{});
    } else {
      plan(on_device{});
    }
  }

  /// The same for a side, which replaces `choices.backend`, and may give the workspace a memory resource.
  /// These compile that side's back end alone.
  solver(const shape& sizes, on_host side, const options& choices = {})
      : solver(sizes, for_backend(choices, backend::cpu), unplanned{}) {
    plan(side);
  }
  solver(const shape& sizes, const on_device& side, const options& choices = {})
      : solver(sizes, for_backend(choices, backend::gpu), unplanned{}) {
    plan(side);
  }

  /// Factors each system, or forms its preconditioner, and solves it; each gets its own result, and no
  /// system affects another. Given a stream, the call only enqueues kernels, so it can be captured in a
  /// graph. Given none, it waits for the device before and after. On the CPU it ignores the stream and
  /// returns when it is done. Throws `usage_error`, naming the array, before any work.
  void solve(const systems<T>& memory, const stop_rule<T>& stop = {}, optional_stream stream = {}) {
    run(memory, stop, stream, detail::job::solve);
  }

  /// `solve` on the solver's own stream: that of its side, or the last given to `use_stream`.
  void solve_async(const systems<T>& memory, const stop_rule<T>& stop = {}) { solve(memory, stop, stream_); }
  void use_stream(optional_stream stream) { stream_ = stream; }

  /// With `borrows_workspace`: the calls that follow work in these bytes, which may hold anything, and so
  /// have no factors. There must be at least `workspace_bytes()`, on the solver's side, and aligned to 16, or
  /// for full speed to 256. On the GPU each call enqueues what clearing it needs.
  void use_workspace(cuda::std::span<std::byte> bytes) { borrow(bytes, detail::contents::junk); }

  /// The same for bytes that `solve_factored` could have used, or a copy of them. They must come from a
  /// solver of the same type, shape and options, on the same model of processor, which cannot be checked.
  void use_factored_workspace(cuda::std::span<std::byte> bytes) { borrow(bytes, detail::contents::factors); }

  /// Factors each matrix, for any number of calls of `solve_factored`, whose results report a pivot that
  /// failed. The stream is as for `solve`. Needs `keep_factors`.
  template <method Compiled = Method>  // A template, so that instantiating the whole class passes it over.
  void factor(cuda::std::span<const T> S, optional_stream stream = {}) {
    static_assert(Compiled != method::pcg,
                  "factor needs Cholesky, but this batched solver's type names method::pcg");
    run_factor(S, stream);
  }

  /// As `solve`, with the factors of the last `factor`, or of a `solve` that had no `guess` and no `skip`. S
  /// must be what that was given, as the residual is computed from it. A guess is not used.
  template <method Compiled = Method>
  void solve_factored(const systems<T>& memory, const stop_rule<T>& stop = {}, optional_stream stream = {}) {
    static_assert(Compiled != method::pcg,
                  "solve_factored needs Cholesky, but this batched solver's type names method::pcg");
    run(memory, stop, stream, detail::job::solve_factored);
  }

  /// As `solve`, by PCG from the guess with each system's last factor as its preconditioner. A system is
  /// factored again if it has no usable factor, or if it has not converged after eight steps or half the
  /// limit. A fixed budget of up to eight steps keeps the factor. Needs `keep_factors`, and a matrix for each
  /// system.
  template <method Compiled = Method>
  void solve_with_kept_factors(const systems<T>& memory, const stop_rule<T>& stop = {},
                               optional_stream stream = {}) {
    static_assert(Compiled != method::pcg,
                  "solve_with_kept_factors needs Cholesky, but this batched solver's type names method::pcg");
    run(memory, stop, stream, detail::job::solve_with_kept_factors);
  }

  /// Writes the preconditioners of S into Pinv, for solves with `preconditioner::given` that share them.
  /// The stream is as for `solve`.
  template <method Compiled = Method>
  void build_preconditioner(preconditioner kind, cuda::std::span<T> Pinv, cuda::std::span<const T> S,
                            optional_stream stream = {}) {
    static_assert(Compiled != method::cholesky,
                  "build_preconditioner needs PCG, but this batched solver's type names method::cholesky");
    form(kind, Pinv, S, stream);
  }

  /// `pcg` or `cholesky`.
  [[nodiscard]] method chosen_method() const { return choices_.method; }

  /// The name of the `path` that a call with this rule takes, or "cpu".
  [[nodiscard]] std::string_view path_name(const stop_rule<T>& stop = {}) const;

  /// The method, the path and the reasons for them, in sentences for people.
  [[nodiscard]] std::string explain() const;

  /// The memory that the solver has allocated, on the side where it runs, or with `borrows_workspace` what it
  /// must be lent. On the CPU that is only the kept factors, as each thread's scratch stays the solver's own.
  [[nodiscard]] std::size_t workspace_bytes() const;

 private:
  struct unplanned {};
  solver(const shape& sizes, const options& choices, unplanned /*tag*/);
  void plan(on_host side);
  void plan(const on_device& side);

  static options for_backend(options choices, backend side) {
    choices.backend = side;
    return choices;
  }

  void require_kept_factors() const {
    if (!choices_.keep_factors) detail::throw_usage_error("it was not planned with keep_factors");
  }
  void require_plan() const {
    if (!backend_) detail::throw_usage_error("it was moved from");
  }

  void borrow(cuda::std::span<std::byte> bytes, detail::contents held) {
    const std::size_t needed = workspace_bytes();
    lent_.accept(bytes, needed);
    if (needed > 0) backend_->use_workspace(bytes.data(), held);
    has_factored_ = held == detail::contents::factors;
  }

  void run(const systems<T>& memory, const stop_rule<T>& stop, optional_stream stream, detail::job job);
  void run_factor(cuda::std::span<const T> S, optional_stream stream);
  void form(preconditioner kind, cuda::std::span<T> Pinv, cuda::std::span<const T> S, optional_stream stream);

  shape sizes_;
  options choices_;
  bool method_was_asked_for_;
  bool has_factored_ = false;
  optional_stream stream_;
  residua::detail::lent_workspace lent_;
  std::unique_ptr<detail::backend_interface<T>> backend_;
};

/// The solver without its GPU side: it holds no kernel, and g++ alone compiles it. Options, where they are
/// given, must name `backend::cpu`. It is a type of its own, so a program may have it beside any other
/// `solver`.
template <class T, method Method = method::automatic>
using cpu_solver = solver<T, dynamic_size, Method, path::automatic, false>;

// These are defined outside the class, so that `extern template` spares a file from compiling the kernels.

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
solver<T, StateSize, Method, Path, WithGpu>::solver(const shape& sizes, const options& choices,
                                                    unplanned /*tag*/)
    : sizes_(sizes),
      choices_(detail::resolve_method(choices, Method, sizes)),
      method_was_asked_for_(choices.method != method::automatic || Method != method::automatic),
      lent_("batched solver", choices.borrows_workspace, choices.backend) {
  detail::validate_shape(sizes);
  if (StateSize != dynamic_size && sizes.state_size != StateSize) {
    detail::throw_usage_error("it was compiled for " + std::to_string(StateSize) + " states, but got " +
                              detail::describe(sizes));
  }
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
void solver<T, StateSize, Method, Path, WithGpu>::plan(on_host side) {
  backend_ = std::make_unique<detail::cpu_backend<T, Method, StateSize>>(sizes_, choices_, side);
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
void solver<T, StateSize, Method, Path, WithGpu>::plan(const on_device& side) {
  stream_ = side.stream;
  if constexpr (WithGpu) {
    if constexpr (Path != path::automatic) {
      if (choices_.path != path::automatic && choices_.path != Path)
        detail::throw_usage_error("its type names one path, but the options ask for another");
      choices_.path = Path;
    }
    // A file without the kernels must not compile this: the linker could give its copy to the others.
    using on_gpu = detail::gpu_backend<T, StateSize, Method, Path>;
    constexpr bool has_kernels = requires { sizeof(on_gpu); };
    static_assert(
        has_kernels,
        "batched::solver needs <residua/batched.cuh> and nvcc. For the CPU alone, use batched::cpu_solver");
    if constexpr (has_kernels) backend_ = std::make_unique<on_gpu>(sizes_, choices_, side);
  } else {
    detail::throw_usage_error("a cpu_solver has no GPU side, so its options must name backend::cpu");
  }
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
void solver<T, StateSize, Method, Path, WithGpu>::run(const systems<T>& memory, const stop_rule<T>& stop,
                                                      optional_stream stream, detail::job job) {
  if (job != detail::job::solve) require_kept_factors();
  lent_.require(workspace_bytes());
  if (job == detail::job::solve_with_kept_factors && sizes_.shares_matrix)
    detail::throw_usage_error("solve_with_kept_factors needs a matrix for each system");
  if (job == detail::job::solve_factored && !has_factored_)
    detail::throw_usage_error(
        "solve_factored must follow factor, or a solve that had no guess and skipped nothing");
  detail::validate_systems(sizes_, choices_.preconditioner, memory);
  if (lent_.borrows()) detail::require_apart(lent_, memory);
  residua::detail::validate_rule(stop, "batched solver");
  if (sizes_.batch > 0) {
    backend_->check_arrays(memory, stream);
    if (job != detail::job::solve_factored) has_factored_ = false;  // It may be cancelled halfway.
    if (job == detail::job::solve && sizes_.shares_matrix && choices_.method == method::cholesky) {
      backend_->factor(memory.S, stream);
      job = detail::job::solve_factored;
    }
    detail::batch_view<T> batch(sizes_, memory, stop);
    batch.job = job;
    if (job == detail::job::solve_factored) batch.first.guess = nullptr;
    backend_->solve(batch, stream);
  }
  // A system that is skipped, or whose guess is kept, gets no factor.
  const bool factors_all = job == detail::job::solve && memory.guess.empty() && memory.skip.empty();
  has_factored_ = factors_all || job == detail::job::solve_factored;
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
void solver<T, StateSize, Method, Path, WithGpu>::run_factor(cuda::std::span<const T> S,
                                                             optional_stream stream) {
  require_kept_factors();
  lent_.require(workspace_bytes());
  detail::require_strips({"S", S}, sizes_);
  lent_.require_apart("S", S.data(), S.size_bytes());
  if (sizes_.batch > 0) {
    // The GPU only refuses, and changes nothing. The CPU may be cancelled halfway.
    if (choices_.backend == backend::cpu) has_factored_ = false;
    backend_->factor(S, stream);
  }
  has_factored_ = true;
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
void solver<T, StateSize, Method, Path, WithGpu>::form(preconditioner kind, cuda::std::span<T> Pinv,
                                                       cuda::std::span<const T> S, optional_stream stream) {
  require_plan();
  if (kind == preconditioner::given)
    detail::throw_usage_error("preconditioner::given names no preconditioner to build");
  const detail::operand output("Pinv", Pinv);
  const detail::operand input("S", S);
  detail::require_strips(output, sizes_);
  detail::require_strips(input, sizes_);
  detail::require_apart(output, input);
  if (sizes_.batch == 0) return;
  backend_->build_preconditioner(kind, Pinv, S, stream);
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
std::string_view solver<T, StateSize, Method, Path, WithGpu>::path_name(const stop_rule<T>& stop) const {
  require_plan();
  return backend_->path_name(stop);
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
std::string solver<T, StateSize, Method, Path, WithGpu>::explain() const {
  require_plan();
  const bool direct = choices_.method == method::cholesky;
  const char* cause = direct ? "as it costs tens of iterations of PCG, which may need hundreds"
                             : "as a preconditioner was chosen";
  return std::string(direct ? "Block Cholesky, " : "PCG, ") + (method_was_asked_for_ ? "as asked" : cause) +
         ". The " + std::string(path_name()) + " path: " + backend_->reason();
}

template <class T, std::uint32_t StateSize, method Method, path Path, bool WithGpu>
std::size_t solver<T, StateSize, Method, Path, WithGpu>::workspace_bytes() const {
  require_plan();
  return backend_->workspace_bytes();
}

}  // namespace residua::batched
