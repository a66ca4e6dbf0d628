#include "support/mpi/rank_solve_steps.hpp"

SUPPORT_DISTRIBUTED_SOLVERS(, residua::on_host, residua::any_preconditioner);
SUPPORT_PROJECTED_SOLVERS(, residua::on_host);
SUPPORT_RANK_SOLVE(residua::on_host, float);
SUPPORT_RANK_SOLVE(residua::on_host, double);
SUPPORT_RANK_SOLVE(residua::on_host, residua::complex<float>);
SUPPORT_RANK_SOLVE(residua::on_host, residua::complex<double>);
