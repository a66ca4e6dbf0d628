// CG with a null space, over ranks. Its sums are global like any others. Only the test of the null vectors
// reads other ranks' elements outside a product, and those never change, so they are fetched once.
#pragma once

#include <cstddef>
#include <cuda/std/span>
#include <vector>

#include <residua/distributed/distributed_csr.hpp>
#include <residua/sparse/projected_cg.hpp>

namespace residua::detail {

template <class T, class Preconditioner, class NullSpace>
class projected_over_ranks : public projected_cg_method<distributed_csr<T>, Preconditioner, NullSpace> {
  using base = projected_cg_method<distributed_csr<T>, Preconditioner, NullSpace>;
  using value_type = native_t<T>;

 public:
  /// Collective, and to be called within `together`.
  template <class Side>
  projected_over_ranks(const base& method, const Side& side)
      : base(method), tested_(method.A.own_share().for_product_with(mixture(method, side), side)) {}

  template <class Use>
  [[nodiscard]] auto with_program(const Use& use) const {
    return base::with_program(use, tested_);
  }

 private:
  /// This rank's part of the `null_mixture`.
  template <class Side>
  static std::vector<value_type> mixture(const base& method, const Side& side) {
    if (method.N.order() != method.A.rows() || method.N.rows() != method.A.own_range().count)
      refuse_null_space("it must be built on the distributed matrix, or on one with the same ranges of rows");
    static_cast<void>(method.N.open(side_of(side)));
    auto Q = method.N.view();
    const std::vector<value_type> vectors =
        downloaded(cuda::std::span(Q.vectors, Q.vectors == nullptr ? 0 : Q.count * Q.rows), call_side(side));
    if (Q.vectors != nullptr) Q.vectors = vectors.data();
    std::vector<value_type> mixed(Q.rows);
    for (std::size_t i = 0; i < mixed.size(); ++i)
      mixed[i] = null_mixture<value_type, NullSpace::capacity>::of(Q, i);
    return mixed;
  }

  rows_with_ghosts<value_type> tested_;
};

}  // namespace residua::detail
