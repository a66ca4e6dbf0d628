// Needs the headers and the library of MPI, which residua::mpi must bring.
#include <residua/distributed.hpp>

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  const int rank = residua::communicator(MPI_COMM_WORLD).rank();
  MPI_Finalize();
  return rank;
} catch (const residua::error&) {
  return 1;
}
