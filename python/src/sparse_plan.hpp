// CG on a CSR matrix, behind an interface that needs no nvcc.
#pragma once

#include <cuda/std/span>
#include <memory>

#include <residua/sparse.hpp>

namespace binding {

template <class T>
class sparse_plan {
 public:
  using real = residua::real_t<T>;

  /// `Side` is `on_host` or `on_device`. The matrix stays the caller's.
  template <class Side>
  static std::unique_ptr<sparse_plan> on(const Side& side, const residua::csr_view<T>& matrix, bool jacobi);

  sparse_plan() = default;
  sparse_plan(const sparse_plan&) = delete;
  sparse_plan& operator=(const sparse_plan&) = delete;
  virtual ~sparse_plan() = default;

  virtual void start(cuda::std::span<const T> b, cuda::std::span<T> x, const residua::stop_rule<real>& stop,
                     const residua::solve_options<real>& options, residua::optional_stream stream) = 0;
};

}  // namespace binding
