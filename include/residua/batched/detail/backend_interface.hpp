// What a solver asks of the processor that it was planned for. Only the solver's constructor names a back
// end, so its other members are the same code in a file of g++ and in one of nvcc.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <string>
#include <string_view>

#include <residua/batched/detail/batch_view.hpp>
#include <residua/batched/problem.hpp>
#include <residua/runtime/detail/lent_workspace.hpp>
#include <residua/runtime/optional_stream.hpp>

namespace residua::batched::detail {

using residua::detail::contents;

// The arrays of a call have been validated, and its batch is not empty.
template <class T>
class backend_interface {
 public:
  virtual ~backend_interface() = default;

  // Only with `borrows_workspace`. There are `workspace_bytes()` of them, which is not 0.
  virtual void use_workspace(std::byte* lent, contents held) = 0;
  // Throws for an array that the processor cannot reach. It precedes a solve.
  virtual void check_arrays(const systems<T>& /*memory*/, optional_stream /*stream*/) const {}
  // The job is never `factor`. Systems share a factor only under `solve_factored`.
  virtual void solve(batch_view<T> batch, optional_stream stream) = 0;
  // Only with `keep_factors`.
  virtual void factor(cuda::std::span<const T> S, optional_stream stream) = 0;
  // Never called where PCG was left out.
  virtual void build_preconditioner(preconditioner kind, cuda::std::span<T> Pinv, cuda::std::span<const T> S,
                                    optional_stream stream) = 0;

  [[nodiscard]] virtual std::string_view path_name(const stop_rule<T>& stop) const = 0;
  [[nodiscard]] virtual std::string reason() const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

}  // namespace residua::batched::detail
