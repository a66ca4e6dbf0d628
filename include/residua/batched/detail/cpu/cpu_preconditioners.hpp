// What a cpu_cg applies to its residual: z = Pinv r.
#pragma once

#include <residua/batched/detail/cpu/cpu_kernels.hpp>
#include <residua/block/detail/cholesky/factor_view.hpp>
#include <residua/block/detail/system.hpp>

namespace residua::batched::detail {

template <class T>
struct strip_preconditioner {
  static constexpr bool is_factor = false;

  void apply(const cpu_kernels<T>& kernels, const block::detail::system_view<T>& system, const T* r,
             T* z) const {
    kernels.multiply(system.Pinv, system.size, r, z);
  }
};

// A Cholesky factor, in memory that outlives the solve if it is kept.
template <class T>
struct factor_preconditioner {
  static constexpr bool is_factor = true;
  T* elements;
  int* failed_knot;
  T* scratch;

  void factor(const cpu_kernels<T>& kernels, const block::detail::system_view<T>& system) const {
    *failed_knot = kernels.factor(system.S, system.size, sign_of(system), elements, scratch);
  }

  void apply(const cpu_kernels<T>& kernels, const block::detail::system_view<T>& system, const T* r,
             T* z) const {
    kernels.substitute(elements, system.size, sign_of(system), r, z, scratch);
  }

 private:
  static T sign_of(const block::detail::system_view<T>& system) {
    return block::detail::definite_sign(system.S, system.size);
  }
};

}  // namespace residua::batched::detail
