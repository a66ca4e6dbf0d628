// CG with CSR and Jacobi for each number type, compiled once for all programs that link
// residua_sparse_solvers.
#pragma once

#include <residua/sparse.hpp>

namespace support {

template <class T>
using sparse_method = residua::cg_method<residua::csr_operator<T>, residua::jacobi<T>>;

template <class T>
using sparse_solver = residua::cg_solver<residua::csr_operator<T>, residua::jacobi<T>>;

}  // namespace support

// `linkage` is `extern` or nothing.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SUPPORT_SPARSE_SOLVER(linkage, T)                                                       \
  linkage template residua::cg_solver<residua::csr_operator<T>, residua::jacobi<T>>::cg_solver( \
      const support::sparse_method<T>&, const residua::on_host&);                               \
  linkage template residua::cg_solver<residua::csr_operator<T>, residua::jacobi<T>>::cg_solver( \
      const support::sparse_method<T>&, const residua::on_device&);                             \
  linkage template residua::columns_solver<support::sparse_method<T>>::columns_solver(          \
      const support::sparse_method<T>&, const residua::in_columns<residua::on_host>&);          \
  linkage template residua::columns_solver<support::sparse_method<T>>::columns_solver(          \
      const support::sparse_method<T>&, const residua::in_columns<residua::on_device>&)
// NOLINTEND(bugprone-macro-parentheses)

SUPPORT_SPARSE_SOLVER(extern, float);
SUPPORT_SPARSE_SOLVER(extern, double);
SUPPORT_SPARSE_SOLVER(extern, residua::complex<float>);
SUPPORT_SPARSE_SOLVER(extern, residua::complex<double>);
