// The host entry point for batches of control problems.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory>
#include <string>
#include <type_traits>

#include <residua/control/detail/host/backend_interface.hpp>
#include <residua/control/detail/host/cpu_backend.hpp>
#include <residua/control/detail/host/validation.hpp>
#include <residua/control/options.hpp>
#include <residua/control/problem.hpp>
#include <residua/runtime/detail/lent_workspace.hpp>
#include <residua/runtime/optional_stream.hpp>
#include <residua/runtime/side.hpp>

namespace residua::control {

namespace detail {

// <residua/control.cuh> defines it.
template <class T, std::uint32_t States, std::uint32_t Inputs>
class gpu_backend;

}  // namespace detail

/// The settings of a call: one for all the members, or an array with one for each, on the solver's side.
template <class T>
struct batch_settings {
  settings<T> common{};                       ///< For every member, unless there is `each`.
  cuda::std::span<const settings<T>> each{};  ///< Optional, (batch). One that is invalid gives `non_finite`.
};

/// Solves batches of LQR problems, with or without limits. Building it plans and allocates; a solve does
/// neither. It computes in `double`, whatever T is.
///
/// With `States` and `Inputs` given, its kernel is compiled for those sizes. For `WithGpu`, see `cpu_solver`.
///
/// Calls that share a workspace must not run at the same time, and it must outlive any graph that they were
/// captured in. It is the solver's own, unless that has the option `borrows_workspace`.
template <class T, std::uint32_t States = dynamic_size, std::uint32_t Inputs = dynamic_size,
          bool WithGpu = true>
class solver {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "a control solver takes float or double");

 public:
  /// Plans for the CPU, or for the current device. Throws `usage_error` for a shape beyond its limits, and
  /// `cuda_error` where there is no GPU or too little memory.
  solver(const shape& sizes, on_host side, const options& choices = {});
  solver(const shape& sizes, const on_device& side, const options& choices = {});

  /// Solves each member. Each gets its own result, and none affects another. On every exit but `skipped`, the
  /// solution is finite and each u is inside its box.
  ///
  /// Given a stream, the call only enqueues a kernel, so it can be captured in a graph. Given none, it waits
  /// for the device before and after. On the CPU it returns when it is done. Throws `usage_error`, naming the
  /// array, before any work.
  void solve(const problem<T>& given, const limits<T>& bounds, const solution<T>& solved,
             cuda::std::span<result<T>> results, const batch_settings<T>& chosen = {},
             optional_stream stream = {}) {
    run({given, bounds, solved, results.data(), chosen.common, chosen.each.data(), false}, results.size(),
        chosen.each.size(), stream);
    has_terminal_rows_ = bounds.has_terminal_rows;
    has_solved_ = true;
  }

  /// Solves for other linear terms with each member's last factor: one substitution, and one more to check
  /// it. Needs `keep_factors`.
  ///
  /// After a solve with limits, the rows that were on a limit are held at zero and the others are free. So
  /// the result is the *change* of the solution for a small change of the terms, or an adjoint. If that solve
  /// did not converge, the rows are held as its last iteration left them, and the result has its status.
  void resolve(const linear_terms<T>& terms, const solution<T>& solved, cuda::std::span<result<T>> results,
               const batch_settings<T>& chosen = {}, optional_stream stream = {}) {
    if (!keeps_factors_) detail::throw_usage_error("resolve needs the option keep_factors");
    if (!has_solved_) detail::throw_usage_error("resolve must follow a solve");
    run({{.c = terms.c, .q = terms.q, .r = terms.r, .x0 = terms.x0},
         {.has_terminal_rows = has_terminal_rows_},
         solved,
         results.data(),
         chosen.common,
         chosen.each.data(),
         true},
        results.size(), chosen.each.size(), stream);
  }

  /// `solve` on the solver's own stream: that of its side, or the last given to `use_stream`.
  void solve_async(const problem<T>& given, const limits<T>& bounds, const solution<T>& solved,
                   cuda::std::span<result<T>> results, const batch_settings<T>& chosen = {}) {
    solve(given, bounds, solved, results, chosen, stream_);
  }
  /// `resolve`, likewise.
  void resolve_async(const linear_terms<T>& terms, const solution<T>& solved,
                     cuda::std::span<result<T>> results, const batch_settings<T>& chosen = {}) {
    resolve(terms, solved, results, chosen, stream_);
  }
  /// Sets the stream of those two.
  void use_stream(optional_stream stream) { stream_ = stream; }

  /// With `borrows_workspace`: the calls that follow work in these bytes, which may hold anything, and so
  /// have no factors. There must be at least `workspace_bytes()`, on the solver's side, and aligned to 16, or
  /// for full speed to 256. On the GPU each call enqueues what clearing it needs.
  void use_workspace(cuda::std::span<std::byte> bytes) { borrow(bytes, detail::contents::junk); }

  /// The same for bytes that a solve with that `has_terminal_rows` has left, or a copy of them. They must
  /// come from a solver of the same type, shape and options, on the same model of processor, which cannot be
  /// checked. `resolve` writes to them too, but leaves the factors as they are.
  void use_factored_workspace(cuda::std::span<std::byte> bytes, bool has_terminal_rows) {
    borrow(bytes, detail::contents::factors);
    has_terminal_rows_ = has_terminal_rows;
  }

  /// The order of elimination and the reason for it, for people.
  [[nodiscard]] std::string explain() const { return backend().explain(); }

  /// The memory that the solver has allocated, on the side where it runs, or with `borrows_workspace` what it
  /// must be lent. On the CPU that is only the kept factors, as each thread's scratch stays the solver's own.
  [[nodiscard]] std::size_t workspace_bytes() const { return backend().workspace_bytes(); }

 private:
  [[nodiscard]] detail::backend_interface<T>& backend() const {
    if (!backend_) detail::throw_usage_error("it was moved from");
    return *backend_;
  }

  void borrow(cuda::std::span<std::byte> bytes, detail::contents held) {
    const std::size_t needed = workspace_bytes();
    lent_.accept(bytes, needed);
    if (needed > 0) backend().use_workspace(bytes.data(), held);
    has_solved_ = held == detail::contents::factors;
  }

  void run(detail::call<T> arguments, std::size_t results, std::size_t own_settings, optional_stream stream) {
    const auto require_batch = [&](const std::string& name, std::size_t size) {
      if (size != sizes_.batch)
        detail::throw_usage_error(name + " has " + std::to_string(size) + " elements, but the batch has " +
                                  std::to_string(sizes_.batch));
    };
    require_batch("results", results);
    if (own_settings > 0) require_batch("settings", own_settings);
    if (own_settings == 0) arguments.own = nullptr;
    if (lent_.borrows()) lent_.require(workspace_bytes());
    detail::validate(arguments, sizes_, lent_);
    try {
      if (sizes_.batch > 0) backend().run(arguments, stream);
    } catch (const cancelled&) {
      has_solved_ = has_solved_ && arguments.resolves;
      throw;
    }
  }

  shape sizes_;
  bool keeps_factors_;
  bool has_solved_ = false;
  bool has_terminal_rows_ = false;
  optional_stream stream_;
  residua::detail::lent_workspace lent_;
  std::unique_ptr<detail::backend_interface<T>> backend_;
};

/// The solver without its GPU side: it holds no kernel, and g++ alone compiles it.
template <class T>
using cpu_solver = solver<T, dynamic_size, dynamic_size, false>;

// These are defined outside the class, so that `extern template` spares a file from compiling the back ends.

template <class T, std::uint32_t States, std::uint32_t Inputs, bool WithGpu>
solver<T, States, Inputs, WithGpu>::solver(const shape& sizes, on_host side, const options& choices)
    : sizes_(detail::validated(sizes, choices, States, Inputs)),
      keeps_factors_(choices.keep_factors),
      lent_("control solver", choices.borrows_workspace, residua::backend::cpu),
      backend_(std::make_unique<detail::cpu_backend<T>>(sizes_, choices, side)) {}

template <class T, std::uint32_t States, std::uint32_t Inputs, bool WithGpu>
solver<T, States, Inputs, WithGpu>::solver(const shape& sizes, const on_device& side, const options& choices)
    : sizes_(detail::validated(sizes, choices, States, Inputs)),
      keeps_factors_(choices.keep_factors),
      stream_(side.stream),
      lent_("control solver", choices.borrows_workspace, residua::backend::gpu) {
  if constexpr (WithGpu) {
    // A file without the kernel must not compile this: the linker could give its copy to the others.
    using on_gpu = detail::gpu_backend<T, States, Inputs>;
    constexpr bool has_kernel = requires { sizeof(on_gpu); };
    static_assert(
        has_kernel,
        "control::solver needs <residua/control.cuh> and nvcc. For the CPU alone, use control::cpu_solver");
    if constexpr (has_kernel) backend_ = std::make_unique<on_gpu>(sizes_, choices, side);
  } else {
    detail::throw_usage_error("a cpu_solver has no GPU side, so give it on_host");
  }
}

}  // namespace residua::control
