// Declares the solvers over ranks that residua_distributed_solvers holds.
#pragma once

#include <residua/distributed.hpp>

// `linkage` is `extern` or nothing.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SUPPORT_DISTRIBUTED_SOLVER(linkage, Side, M, T)                            \
  linkage template residua::distributed_cg_solver<T, M<T>>::distributed_cg_solver( \
      const residua::cg_method<residua::distributed_csr<T>, M<T>>&, const Side&)
#define SUPPORT_DISTRIBUTED_SOLVERS(linkage, Side, M)                    \
  SUPPORT_DISTRIBUTED_SOLVER(linkage, Side, M, float);                   \
  SUPPORT_DISTRIBUTED_SOLVER(linkage, Side, M, double);                  \
  SUPPORT_DISTRIBUTED_SOLVER(linkage, Side, M, residua::complex<float>); \
  SUPPORT_DISTRIBUTED_SOLVER(linkage, Side, M, residua::complex<double>)
#define SUPPORT_PROJECTED_SOLVER(linkage, Side, T)                                                        \
  linkage template residua::distributed_cg_solver<T, residua::any_preconditioner<T>,                      \
                                                  residua::null_space<T>>::                               \
      distributed_cg_solver(                                                                              \
          const residua::projected_cg_method<residua::distributed_csr<T>, residua::any_preconditioner<T>, \
                                             residua::null_space<T>>&,                                    \
          const Side&)
#define SUPPORT_PROJECTED_SOLVERS(linkage, Side)                    \
  SUPPORT_PROJECTED_SOLVER(linkage, Side, float);                   \
  SUPPORT_PROJECTED_SOLVER(linkage, Side, double);                  \
  SUPPORT_PROJECTED_SOLVER(linkage, Side, residua::complex<float>); \
  SUPPORT_PROJECTED_SOLVER(linkage, Side, residua::complex<double>)
// NOLINTEND(bugprone-macro-parentheses)

SUPPORT_DISTRIBUTED_SOLVERS(extern, residua::on_host, residua::jacobi);
SUPPORT_DISTRIBUTED_SOLVERS(extern, residua::on_host, residua::any_preconditioner);
SUPPORT_DISTRIBUTED_SOLVERS(extern, residua::on_device, residua::jacobi);
SUPPORT_DISTRIBUTED_SOLVERS(extern, residua::on_device, residua::any_preconditioner);
SUPPORT_PROJECTED_SOLVERS(extern, residua::on_host);
SUPPORT_PROJECTED_SOLVERS(extern, residua::on_device);
