#include "support/mpi/rank_solve_steps.hpp"

#ifdef RESIDUA_SPARES_GPU_PROGRAMS
// Nothing links this file then, and one type shows that it compiles.
SUPPORT_DISTRIBUTED_SOLVER(, residua::on_device, residua::jacobi, double);
SUPPORT_DISTRIBUTED_SOLVER(, residua::on_device, residua::any_preconditioner, double);
SUPPORT_PROJECTED_SOLVER(, residua::on_device, double);
#else
SUPPORT_DISTRIBUTED_SOLVERS(, residua::on_device, residua::jacobi);
SUPPORT_DISTRIBUTED_SOLVERS(, residua::on_device, residua::any_preconditioner);
SUPPORT_PROJECTED_SOLVERS(, residua::on_device);
SUPPORT_RANK_SOLVE(residua::on_device, float);
SUPPORT_RANK_SOLVE(residua::on_device, residua::complex<float>);
SUPPORT_RANK_SOLVE(residua::on_device, residua::complex<double>);
#endif
SUPPORT_RANK_SOLVE(residua::on_device, double);
