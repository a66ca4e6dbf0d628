// The tests spend their time here, so a quick build optimises this file and not the next.
#include "support/mpi/distributed_solvers.hpp"

SUPPORT_DISTRIBUTED_SOLVERS(, residua::on_host, residua::jacobi);
